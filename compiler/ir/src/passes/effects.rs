//! What a module's functions may do to its globals and its objects.

use crate::{Function, FunctionId, Global, KnownRegion, Module, Op, Service, Value};

/// By global: whether its address goes anywhere but straight into an access, so that a pointer may lead to it.
pub fn escaping_globals(module: &Module) -> Vec<bool> {
    let mut escapes = vec![false; module.globals.len()];
    let targets = module.globals.iter().flat_map(Global::initial_targets);
    targets.filter(|it| it.index() < module.globals.len()).for_each(|target| escapes[target.index()] = true);
    for function in &module.functions {
        // A pointer is often put together only to be taken apart, so it counts where it is used.
        let mut note = |value: Value| {
            let lanes = function.op_of(value).filter(|&(op, _)| op == Op::Construct).map(|(_, lanes)| lanes);
            for &lane in lanes.unwrap_or(&[value]) {
                if let Some((Op::Global(global), _)) = function.op_of(lane) {
                    escapes[global.index()] = true;
                }
            }
        };
        function.walk_blocks(Function::BODY, &mut |block| {
            for inst in function.insts(block).filter(|inst| inst.op != Op::Construct) {
                let is_access = |position| inst.op.accesses().iter().any(|&(region, _)| region == position);
                inst.args.iter().enumerate().filter(|it| !is_access(it.0)).for_each(|(_, &arg)| note(arg));
            }
            function[block].exit.args.iter().for_each(|&arg| note(arg));
        });
    }
    escapes
}

/// By global: whether any function may write it. `escapes` is from [`escaping_globals`].
pub(super) fn written_globals(module: &Module, escapes: &[bool]) -> Vec<bool> {
    let mut written = escapes.to_vec();
    for function in &module.functions {
        function.walk(Function::BODY, &mut |inst| {
            if let Some(&(region, true)) = inst.op.accesses().first()
                && let KnownRegion::Global(id) = function.region_of(inst.args[region])
                && let Some(flag) = written.get_mut(id.index())
            {
                *flag = true;
            }
        });
    }
    written
}

/// Clears the flag of each global that a function may itself write. `escapes` is from [`escaping_globals`].
pub(super) fn note_written_globals(module: &Module, function: &Function, escapes: &[bool], unchanging: &mut [bool]) {
    let (mut through_pointers, mut any) = (false, false);
    function.walk(Function::BODY, &mut |inst| {
        any |= matches!(inst.op, Op::Service(Service::Launch(_) | Service::LaunchScript))
            || inst.op == Op::CallIndirect
                && function.constant_bits(inst.args[1]).is_none_or(|index| index < module.functions.len() as u64);
        through_pointers |= inst.op == Op::Service(Service::SubElementName);
        for &(region, _) in inst.op.accesses().iter().filter(|&&(_, writes)| writes) {
            match function.region_of(inst.args[region]) {
                KnownRegion::Global(id) if id.index() < unchanging.len() => {
                    unchanging[id.index()] = module[id].constant
                }
                KnownRegion::Unknown => through_pointers = true,
                _ => {}
            }
        }
    });
    if any || through_pointers {
        for ((flag, global), &escapes) in unchanging.iter_mut().zip(&module.globals).zip(escapes) {
            *flag &= global.constant || !(any || escapes);
        }
    }
}

/// By function: whether the runtime may look for unreachable objects while a call of it is under way.
pub(super) fn may_collect(module: &Module) -> Vec<bool> {
    let mut callers = vec![Vec::new(); module.functions.len()];
    let (mut creators, mut opaque) = (Vec::new(), Vec::new());
    for (index, function) in module.functions.iter().enumerate() {
        let id = FunctionId(index as u32);
        function.walk(Function::BODY, &mut |inst| match inst.op {
            Op::Call(callee) => callers[callee.index()].push(id),
            Op::Service(service) if service.may_collect() => creators.push(id),
            Op::CallIndirect | Op::Service(Service::Launch(_) | Service::LaunchScript) => opaque.push(id),
            _ => {}
        });
    }
    let mut pending = if creators.is_empty() { Vec::new() } else { [creators, opaque].concat() };
    let mut collects = vec![false; module.functions.len()];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut collects[id.index()], true) {
            pending.extend(&callers[id.index()]);
        }
    }
    collects
}
