//! What is worked out before the function is written. All of it is a guide to speed, and proves nothing.

use super::Kernel;
use super::form::{Form, may_prefer_whole};
use rsc_ir::analysis::{Varying, accesses, use_counts};
use rsc_ir::passes::{Counter, LoopShape};
use rsc_ir::{BinaryOp, BlockId, Conversion, Def, Function, Inst, Op, Query, Scalar, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Hints {
    /// Those that are worth trying.
    pub forms: Vec<Form>,
    /// By value: whether an offset is computed from it, or it ends a loop whose counter is such a value.
    pub steers: Vec<bool>,
    /// The values that start or end a loop.
    pub loop_bounds: FxHashSet<Value>,
    /// By value: whether every use cuts it to a byte. This is sure.
    pub only_low_byte: Vec<bool>,
    /// What may differ from cell to cell.
    pub varying: Varying,
    /// The likeliest first, and then the same without long runs.
    pub layouts: [MemoryGuess; 3],
    pub has_loop: bool,
    pub first_lessons: Lessons,
    /// Whether the kernel has a store that is no atomic. Unlike the rest, this is sure.
    pub stores: bool,
}

/// Guesses at how allocations lie in memory, which make neighbouring cells' accesses one.
#[derive(Default, PartialEq)]
pub(super) struct MemoryGuess {
    /// By input and output, the bytes from cell to cell.
    pub steps: Vec<Option<u32>>,
    /// By the result of a query.
    pub answers: FxHashMap<Value, u32>,
    /// The results of masks that are taken to be one less than the width of a tile, which is a power of two.
    pub wraps: FxHashSet<Value>,
    /// Whether x is divided by the width of an image, not of a small block, and reflected only at the borders.
    pub has_long_runs: bool,
}

/// Where hope has proved false. An attempt takes any other parameter or result to be as regular as the first value
/// that it gets, and any other loop or scope to be left by all cells together.
#[derive(Clone, Default)]
pub(super) struct Lessons {
    pub varying: FxHashSet<Value>,
    pub masked: FxHashSet<BlockId>,
    /// Whether the function is of use only with [`MemoryGuess::has_long_runs`].
    pub guesses_runs: bool,
}

/// About the instructions that four cells take.
pub(super) fn size(function: &Function) -> usize {
    let mut size = 0;
    function.walk(Function::BODY, &mut |inst| {
        if !matches!(inst.op, Op::Construct | Op::Extract(_)) {
            size += inst.results.first().map_or(1, |&result| usize::from(function.ty(result).lanes));
        }
    });
    size
}

impl Hints {
    pub fn of(kernel: Kernel<'_>) -> Self {
        let function = kernel.function;
        let own = &function.params()[3..][..kernel.cell_bytes.len()];
        let varying = Varying::across_cells(function, own.iter().copied().chain([function.params()[0]]));
        let first_lessons = foreseen(function, &varying);
        let (mut layouts, steers) = ([true, true, false].map(|likely| layout(kernel, likely)), steering(function));
        let mut loop_bounds = FxHashSet::default();
        function.walk(Function::BODY, &mut |inst| {
            if inst.op == Op::Loop {
                loop_bounds
                    .extend(inst.args.iter().copied().chain(LoopShape::of(function, inst).test.map(|it| it.limit)));
            }
            if let (Op::Binary(BinaryOp::And), &[a, b]) = (inst.op, &inst.args[..]) {
                let is_x = |value| function.base_and_offset(value).0 == function.params()[0];
                let is_mask = |value| !varying.value(value) && function.constant(value).is_none();
                if steers[inst.results[0].index()] && (is_x(a) && is_mask(b) || is_x(b) && is_mask(a)) {
                    layouts[0].wraps.insert(inst.results[0]);
                }
            }
        });
        layouts[0].has_long_runs = true;
        let mut forms = vec![Form { parts: parts(function, &varying), is_whole: false }];
        if may_prefer_whole(function, &varying) {
            forms.push(Form { parts: parts_for_shorts(function).unwrap_or(forms[0].parts.min(2)), is_whole: true });
        }
        let stores = function.find(Function::BODY, &mut |inst| inst.op == Op::Store).is_some();
        let has_loop = function.find(Function::BODY, &mut |inst| inst.op == Op::Loop).is_some();
        let mut uses = use_counts(function);
        function.walk(Function::BODY, &mut |inst| {
            // Cranelift inserts a byte straight from memory only if it is used once.
            if let (Op::Convert(Conversion::Truncate), &[byte]) = (inst.op, &inst.results[..])
                && (function.ty(byte).scalar, uses[byte.index()]) == (Scalar::I8, 1)
            {
                uses[inst.args[0].index()] -= 1;
            }
        });
        let only_low_byte = uses.into_iter().map(|uses| uses == 0).collect();
        Self { loop_bounds, only_low_byte, has_loop, forms, stores, steers, varying, layouts, first_lessons }
    }
}

/// More registers share the work of a loop among more cells, and give the processor several chains to overlap. They
/// pay until the values no longer fit.
fn parts(function: &Function, varying: &Varying) -> usize {
    let components = |value: &Value| if varying.value(*value) { usize::from(function.ty(*value).lanes) } else { 0 };
    let (mut work, mut widest, mut has_loop, mut has_branch) = (0, 1, false, false);
    function.walk(Function::BODY, &mut |inst| {
        has_loop |= inst.op == Op::Loop;
        has_branch |= inst.op.is_construct();
        if !matches!(inst.op, Op::Construct | Op::Extract(_)) {
            work += inst.results.iter().map(components).sum::<usize>();
            widest = inst.results.iter().map(components).fold(widest, usize::max);
        }
    });
    // A pixel that is used once is loaded where it is used.
    let uses = use_counts(function);
    let is_transient = |value: &Value| {
        let pixel = function.op_of(*value).filter(|it| it.0 == Op::Convert(Conversion::ZeroExtend));
        pixel.is_some_and(|(_, args)| matches!(function.op_of(args[0]), Some((Op::Load, _))))
            && uses[value.index()] == 1
    };
    let held = |value: &Value| if is_transient(value) { 0 } else { components(value) };
    let live = most_live(function, Function::BODY, &mut FxHashSet::default(), &held);
    match work {
        ..=40
            if !has_loop && (!has_branch || live <= 6) && accesses(function).iter().all(|access| access.bytes < 16) =>
        {
            4
        }
        ..=40 if widest == 1 && live <= 4 => 4,
        ..=300 if live <= 14 => 2,
        _ => 1,
    }
}

/// Whole vectors of `short`s take half the registers, so a kernel that sums them has room for more cells.
fn parts_for_shorts(function: &Function) -> Option<usize> {
    let is_short = |&value: &Value| function.ty(value).lanes > 2 && function.ty(value).scalar == Scalar::I16;
    let is_small = |value: &Value| function.ty(*value).lanes == 1 || is_short(value);
    let sums = &mut |inst: &Inst| inst.op == Op::Binary(BinaryOp::Add) && is_short(&inst.results[0]);
    let carries_one = &mut |inst: &Inst| {
        inst.op == Op::Loop && inst.args.iter().all(is_small) && inst.args.iter().filter(|it| is_short(it)).count() == 1
    };
    function
        .find(Function::BODY, sums)
        .map(|_| if function.find(Function::BODY, carries_one).is_some() { 4 } else { 2 })
}

/// About the most components that are live at once in a block. `live` goes from those after it to those before it.
fn most_live(
    function: &Function,
    block: BlockId,
    live: &mut FxHashSet<Value>,
    components: &dyn Fn(&Value) -> usize,
) -> usize {
    let mut most = 0;
    live.extend(function[block].exit.args.iter().filter(|&value| components(value) > 0));
    for inst in function.insts(block).rev() {
        most = most.max(live.iter().map(components).sum());
        inst.results.iter().for_each(|result| _ = live.remove(result));
        for &nested in &inst.blocks {
            most = most.max(most_live(function, nested, live, components));
            function[nested].params.iter().for_each(|param| _ = live.remove(param));
        }
        live.extend(inst.args.iter().filter(|&value| components(value) > 0));
    }
    most
}

/// What depends on the cells' data, rather than on their coordinates alone, is sure to vary.
fn foreseen(function: &Function, varying: &Varying) -> Lessons {
    let mut data = Vec::new();
    function.walk(Function::BODY, &mut |inst| {
        let is_data = |&result: &Value| inst.op == Op::Load || function.ty(result).scalar.is_float();
        data.extend(inst.results.iter().copied().filter(|result| is_data(result) && varying.value(*result)));
    });
    let from_data = Varying::across_cells(function, data);
    let mut lessons = Lessons::default();
    function.walk(Function::BODY, &mut |inst| {
        if !inst.op.is_construct() {
            return;
        }
        if from_data.diverges(inst) {
            lessons.masked.insert(inst.blocks[0]);
        }
        lessons.varying.extend(inst.results.iter().filter(|&&result| from_data.value(result)));
        if inst.op == Op::Loop {
            // The cells that are still in a loop have all counted alike.
            let params = function[inst.blocks[0]].params.iter().zip(LoopShape::of(function, inst).counters);
            let irregular = params.filter(|&(&param, counter)| counter == Counter::Varies && from_data.value(param));
            lessons.varying.extend(irregular.map(|(&param, _)| param));
        }
    });
    lessons
}

fn steering(function: &Function) -> Vec<bool> {
    let mut sources = FxHashMap::<Value, Vec<Value>>::default();
    function.for_each_flow(&mut |receiver, value| sources.entry(receiver).or_default().push(value));
    function.walk(Function::BODY, &mut |inst| {
        if let (Op::Compare(_), &[a, b]) = (inst.op, &inst.args[..]) {
            for (counter, limit) in [(a, b), (b, a)] {
                if matches!(function.def(counter), Def::Parameter(block, _) if block != Function::BODY) {
                    sources.entry(counter).or_default().push(limit);
                }
            }
        }
    });
    let mut steers = vec![false; function.value_count()];
    let mut pending: Vec<_> = accesses(function).iter().map(|access| access.offset).collect();
    while let Some(value) = pending.pop() {
        if function.ty(value).scalar == Scalar::I32 && !std::mem::replace(&mut steers[value.index()], true) {
            let computed = function.op_of(value).filter(|&(op, _)| op != Op::Load && !op.is_construct());
            pending.extend(computed.into_iter().flat_map(|(_, args)| args));
            pending.extend(sources.get(&value).into_iter().flatten());
        }
    }
    steers
}

/// With `likely`, cells of no declared type are as large as their accesses and chroma is interleaved, as in NV21.
fn layout(kernel: Kernel<'_>, likely: bool) -> MemoryGuess {
    let function = kernel.function;
    let all = accesses(function);
    let accessed_bytes = |is_region: &dyn Fn(Value) -> bool| {
        let ends = all.iter().filter(|access| is_region(access.region_value)).map(|access| {
            let field = function.base_and_offset(access.offset).1;
            u32::try_from(field).ok().filter(|&field| field < 16).unwrap_or(0) + access.bytes
        });
        ends.max().map(u32::next_power_of_two).filter(|_| likely)
    };
    let step = |(&bytes, &pointer): (&u32, &Value)| match bytes {
        0 => accessed_bytes(&|region| function.op_of(region) == Some((Op::Extract(1), &[pointer]))),
        _ => Some(bytes),
    };
    let steps = kernel.cell_bytes.iter().zip(&function.params()[3..]).map(step).collect();
    let mut answers = FxHashMap::default();
    function.walk(Function::BODY, &mut |inst| {
        let guess = match inst.op {
            Op::Query(Query::CellBytes) => accessed_bytes(&|region| region == inst.args[0]),
            Op::Query(Query::ChromaStep) => Some(if likely { 2 } else { 1 }),
            _ => None,
        };
        answers.extend(guess.map(|guess| (inst.results[0], guess)));
    });
    MemoryGuess { steps, answers, ..MemoryGuess::default() }
}
