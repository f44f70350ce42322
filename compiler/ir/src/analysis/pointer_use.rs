//! Where a whole script's pointers come from and where they end up, whatever the order of its statements.

use crate::interface::DataType;
use crate::{
    BlockId, ExitKind, Function, FunctionId, GlobalId, Inst, LocalId, Module, Op, Query, Service, Type, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What a runtime must know of a script's pointers before it runs. In doubt, each is true.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PointerUse {
    /// By global: whether a kernel or a reduction may write it.
    pub written_by_kernels: Vec<bool>,
    /// Whether it follows a pointer or a handle that lay where no global's or parameter's type declares one.
    pub takes_pointers_from_bytes: bool,
    /// Whether a kernel leaves a pointer to one of its cells in memory that outlives the launch.
    pub keeps_pointers_to_cells: bool,
}

/// The memory that a value names, if it is used as a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Origin {
    Local(FunctionId, LocalId),
    Global(GlobalId),
    /// An input or the output of a launch.
    Cell,
    /// An invokable's parameters or a kernel's user data, whose type declares pointers.
    Arguments,
    /// Any object, by a handle that the runtime knows the place of.
    Object,
    /// Anything, by a value that came out of plain bytes.
    Bytes,
}

/// In order, each once.
#[derive(Clone, Default)]
struct Origins(SmallVec<[Origin; 2]>);

impl Origins {
    fn of(origin: Origin) -> Self {
        Self(SmallVec::from_slice(&[origin]))
    }

    /// Says whether it grew.
    fn absorb(&mut self, other: &Self) -> bool {
        let before = self.0.len();
        for &origin in &other.0 {
            if let Err(position) = self.0.binary_search(&origin) {
                self.0.insert(position, origin);
            }
        }
        self.0.len() > before
    }
}

/// What has been stored in a region. Words at known offsets are kept apart, so that a pointer's offset, which may well
/// come out of bytes, is not taken for its region.
#[derive(Default)]
struct Contents {
    words: FxHashMap<u64, Origins>,
    elsewhere: Origins,
    all: Origins,
}

/// Pointers that pass through memory and back take a round each time. Past this, the answer is the cautious one.
const MAX_ROUNDS: usize = 32;

impl PointerUse {
    /// Takes the front end's output. Needs the stack of [`with_deep_stack`](crate::with_deep_stack).
    pub fn of(module: &Module) -> Self {
        Self::within(module, (0..module.functions.len() as u32).map(FunctionId))
    }

    /// As [`of`](Self::of), as if nothing ran but these functions and those that they call.
    pub fn within(module: &Module, roots: impl IntoIterator<Item = FunctionId>) -> Self {
        let launched = module.routines().flat_map(|routine| module.entries_of(routine));
        let mut flow = Flow::new(module);
        let mut order = module.reachable_from(roots);
        order.reverse();
        let settled = (0..MAX_ROUNDS).any(|_| {
            flow.grew = false;
            order.iter().for_each(|&function| flow.block(function, Function::BODY, &[]));
            !flow.grew
        });
        let mut found = Self {
            written_by_kernels: module.globals.iter().map(|global| !settled && !global.constant).collect(),
            takes_pointers_from_bytes: !settled || flow.follows_bytes,
            keeps_pointers_to_cells: !settled
                || flow.memory.iter().any(|(holder, contents)| {
                    !matches!(holder, Origin::Local(..)) && contents.all.0.contains(&Origin::Cell)
                }),
        };
        let (mut pending, mut seen): (Vec<_>, _) = (launched.collect(), vec![false; module.functions.len()]);
        while let Some(id) = pending.pop() {
            if std::mem::replace(&mut seen[id.index()], true) {
                continue;
            }
            module[id].walk(Function::BODY, &mut |inst| {
                match inst.op {
                    Op::Call(callee) => pending.push(callee),
                    Op::CallIndirect => pending.extend(module.callees_of_type(&module[id], inst)),
                    _ => {}
                }
                let Some(&(region, true)) = inst.op.accesses().first() else { return };
                for origin in flow.origins(id, inst.args[region]).0 {
                    if let Origin::Global(global) = origin {
                        found.written_by_kernels[global.index()] = !module[global].constant;
                    }
                }
            });
        }
        found
    }
}

struct Flow<'m> {
    module: &'m Module,
    /// By function and value.
    values: Vec<Vec<Origins>>,
    /// By function, for all its results together.
    returned: Vec<Origins>,
    memory: FxHashMap<Origin, Contents>,
    follows_bytes: bool,
    grew: bool,
}

impl<'m> Flow<'m> {
    fn new(module: &'m Module) -> Self {
        let values = module.functions.iter().map(|function| vec![Origins::default(); function.value_count()]).collect();
        let returned = vec![Origins::default(); module.functions.len()];
        let mut flow =
            Self { module, values, returned, memory: FxHashMap::default(), follows_bytes: false, grew: false };
        for kernel in &module.kernels {
            let cells = kernel.inputs.len() + kernel.output.iter().len();
            for (position, &pointer) in module[kernel.function].params()[3..].iter().enumerate() {
                flow.add(
                    kernel.function,
                    pointer,
                    &Origins::of(if position < cells { Origin::Cell } else { Origin::Arguments }),
                );
            }
        }
        for reduction in &module.reductions {
            for &pointer in &module[reduction.accumulate].params()[4..] {
                flow.add(reduction.accumulate, pointer, &Origins::of(Origin::Cell));
            }
        }
        for function in module.invokables.iter().map(|invokable| invokable.function) {
            module[function]
                .params()
                .iter()
                .for_each(|&pointer| flow.add(function, pointer, &Origins::of(Origin::Arguments)));
        }
        for (id, global) in (0..).map(GlobalId).zip(&module.globals) {
            for target in global.initial_targets().filter(|it| it.index() < module.globals.len()) {
                flow.store(&Origins::of(Origin::Global(id)), None, &Origins::of(Origin::Global(target)));
            }
        }
        flow
    }

    fn origins(&self, function: FunctionId, value: Value) -> Origins {
        self.values[function.index()][value.index()].clone()
    }

    fn add(&mut self, function: FunctionId, value: Value, origins: &Origins) {
        let scalar = self.module[function].ty(value).scalar;
        if scalar.is_int() {
            self.grew |= self.values[function.index()][value.index()].absorb(origins);
        }
    }

    /// Lets each of some values flow into another.
    fn pass(&mut self, (from, values): (FunctionId, &[Value]), (to, targets): (FunctionId, &[Value])) {
        for (&value, &target) in values.iter().zip(targets) {
            self.add(to, target, &self.origins(from, value));
        }
    }

    /// `around` holds the constructs that the block lies in, the innermost last.
    fn block(&mut self, id: FunctionId, block: BlockId, around: &[&'m Inst]) {
        let function = &self.module[id];
        for inst in function.insts(block) {
            self.inst(id, inst);
            if !inst.blocks.is_empty() {
                let around = [around, &[inst]].concat();
                inst.blocks.iter().for_each(|&nested| self.block(id, nested, &around));
            }
        }
        let exit = &function[block].exit;
        let targets = match exit.kind {
            ExitKind::Yield => around.last().map(|construct| &construct.results),
            ExitKind::Break(body) => around.iter().rfind(|it| it.blocks[0] == body).map(|construct| &construct.results),
            ExitKind::Continue(body) => Some(&function[body].params),
            ExitKind::Return | ExitKind::Unreachable => None,
        };
        match targets {
            Some(targets) => self.pass((id, &exit.args), (id, targets)),
            None => exit.args.iter().for_each(|value| {
                self.grew |= self.returned[id.index()].absorb(&self.values[id.index()][value.index()]);
            }),
        }
    }

    fn inst(&mut self, id: FunctionId, inst: &Inst) {
        let (module, function, args) = (self.module, &self.module[id], &inst.args[..]);
        let word =
            |offset: Value, value: Value| function.constant_bits(offset).filter(|_| function.ty(value) == Type::I32);
        let handles = inst.op.accesses().iter().map(|&(region, _)| region).chain(match inst.op {
            Op::Query(_) => 0..1,
            Op::Service(service) => handle_operands(service, args.len()),
            _ => 0..0,
        });
        self.follows_bytes |=
            { handles }.any(|at| self.values[id.index()][args[at].index()].0.contains(&Origin::Bytes));
        let mut result = Origins::default();
        match inst.op {
            Op::Local(local) => result = Origins::of(Origin::Local(id, local)),
            Op::Global(global) => result = Origins::of(Origin::Global(global)),
            Op::Query(Query::Element) => result = Origins::of(Origin::Object),
            Op::Service(service) if service.may_collect() => result = Origins::of(Origin::Object),
            Op::Load => result = self.load(&self.origins(id, args[0]), word(args[1], inst.results[0])),
            Op::Store => self.store(&self.origins(id, args[0]), word(args[1], args[2]), &self.origins(id, args[2])),
            Op::Copy(_) => self.store(&self.origins(id, args[0]), None, &self.load(&self.origins(id, args[2]), None)),
            Op::Loop => self.pass((id, args), (id, &function[inst.blocks[0]].params)),
            Op::Call(callee) => {
                self.pass((id, args), (callee, module[callee].params()));
                result = self.returned[callee.index()].clone();
            }
            Op::CallIndirect => {
                let callees =
                    (0..).map(FunctionId).zip(&module.functions).filter(|it| it.1.params().len() + 2 == args.len());
                for (callee, code) in callees {
                    self.pass((id, &args[2..]), (callee, code.params()));
                    result.absorb(&self.returned[callee.index()]);
                }
            }
            // Of a pointer, only the region counts. No script computes with a region, unless as part of a `long`.
            Op::Construct if function.ty(inst.results[0]) == Type::POINTER => result = self.origins(id, args[1]),
            Op::Extract(0) if function.ty(args[0]) == Type::POINTER => {}
            Op::Binary(_) if function.ty(args[0]) == Type::I32 => {}
            Op::Construct | Op::Extract(_) | Op::Select | Op::Convert(_) | Op::Binary(_) => {
                args.iter().for_each(|&arg| _ = result.absorb(&self.values[id.index()][arg.index()]));
            }
            _ => {}
        }
        inst.results.iter().for_each(|&value| self.add(id, value, &result));
    }

    fn load(&self, regions: &Origins, word: Option<u64>) -> Origins {
        let mut loaded = Origins::default();
        for region in &regions.0 {
            let declares = |ty: &DataType| if ty.holds_pointers() { Origin::Object } else { Origin::Bytes };
            // What the host program may have put there.
            let given = match *region {
                Origin::Local(..) => None,
                Origin::Global(global) => Some(declares(&self.module[global].ty)),
                Origin::Arguments => Some(Origin::Object),
                Origin::Cell | Origin::Object | Origin::Bytes => Some(Origin::Bytes),
            };
            loaded.absorb(&given.map(Origins::of).unwrap_or_default());
            // `Bytes` stands for whatever was stored among bytes, which would otherwise taint every number read.
            let Some(contents) = self.memory.get(region).filter(|_| given != Some(Origin::Bytes)) else { continue };
            match word {
                Some(offset) => contents
                    .words
                    .get(&offset)
                    .into_iter()
                    .chain([&contents.elsewhere])
                    .for_each(|it| _ = loaded.absorb(it)),
                None => _ = loaded.absorb(&contents.all),
            }
        }
        loaded
    }

    fn store(&mut self, regions: &Origins, word: Option<u64>, stored: &Origins) {
        for &region in regions.0.iter().filter(|_| !stored.0.is_empty()) {
            let contents = self.memory.entry(region).or_default();
            let place = match word {
                Some(offset) => contents.words.entry(offset).or_default(),
                None => &mut contents.elsewhere,
            };
            self.grew |= place.absorb(stored);
            contents.all.absorb(stored);
        }
    }
}

/// The operands of a request that may be handles of scripts or allocations.
fn handle_operands(service: Service, count: usize) -> std::ops::Range<usize> {
    match service {
        Service::Launch(_) => 2..count,
        Service::LaunchScript => 0..3,
        _ => 0..0,
    }
}
