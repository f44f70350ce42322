//! Makes each `rsDebug` of a kernel or an accumulator say which cell it is for.

use std::collections::HashMap;

use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    Axis, BinaryOp, Builder, Comparison, DebugFormat, Function, FunctionId, Inst, Module, Op, Service, Type, Value,
};

/// Gives those exports their own copy of each function that prints, which takes the coordinates as further parameters.
pub fn locate_debug_lines(module: &mut Module) {
    let kernels = module.kernels.iter().map(|kernel| kernel.function);
    let roots: Vec<_> = kernels.chain(module.reductions.iter().map(|reduction| reduction.accumulate)).collect();
    let reachable = module.reachable_from(roots.clone());
    let mut copies: HashMap<FunctionId, FunctionId> = HashMap::new();
    // Callees come first, so only recursion takes more than one round.
    loop {
        let before = copies.len();
        for &id in &reachable {
            let prints = &mut |inst: &Inst| match inst.op {
                Op::Call(callee) => copies.contains_key(&callee),
                op => op == Op::Service(Service::Debug),
            };
            if !copies.contains_key(&id) && module[id].find(Function::BODY, prints).is_some() {
                copies.insert(id, FunctionId((module.functions.len() + copies.len()) as u32));
            }
        }
        if copies.len() == before {
            break;
        }
    }
    if copies.is_empty() {
        return;
    }
    let mut order: Vec<_> = copies.keys().copied().collect();
    order.sort_by_key(|id| copies[id]);
    rsc_ir::with_deep_stack(|| {
        let rewritten: Vec<_> = order.iter().map(|id| rewrite(&module[*id], roots.contains(id), &copies)).collect();
        module.functions.extend(rewritten);
    });
    let kernels = module.kernels.iter_mut().map(|kernel| &mut kernel.function);
    for function in kernels.chain(module.reductions.iter_mut().map(|reduction| &mut reduction.accumulate)) {
        *function = copies.get(function).copied().unwrap_or(*function);
    }
}

/// An adapter has the coordinates as its first parameters already.
fn rewrite(source: &Function, is_adapter: bool, copies: &HashMap<FunctionId, FunctionId>) -> Function {
    let (own, further) = (source.params().len(), if is_adapter { 0 } else { 3 });
    let mut b = Builder::new(&source.name, &[source.param_types(), vec![Type::I32; further]].concat(), &source.results);
    (b.function_mut().span, b.function_mut().spells_double) = (source.span, source.spells_double);
    let cell: Vec<Value> = b.params()[if is_adapter { 0 } else { own }..][..3].to_vec();
    Rewriter::new(source, b).run(&mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let mut args = to.values(&inst.args);
        match inst.op {
            Op::Call(callee) if copies.contains_key(&callee) => {
                args.extend_from_slice(&cell);
                to.copy_with(&Inst { op: Op::Call(copies[&callee]), ..inst.clone() }, &args);
            }
            Op::Service(Service::Debug) => {
                args[2] = to.b.binary_int(BinaryOp::Or, args[2], DebugFormat::WITH_CELL.into());
                for (axis, &coordinate) in Axis::ALL.into_iter().zip(&cell) {
                    let (length, absent) = (to.b.emit(Op::Launch(axis), &[], Type::I32), to.b.u32(u32::MAX));
                    let exists = to.b.compare_int(Comparison::Ne, length, 0);
                    args.push(to.b.select(exists, coordinate, absent));
                }
                to.copy_with(inst, &args);
            }
            _ => to.copy(inst),
        }
    })
}
