//! A reduction's entry points.
//!
//! In general `NAME.accumulate` gives each thread an accumulator and each workgroup combines its own into one, which
//! `NAME.finish` combines and converts. An accumulator that is a table of counters is instead one for the whole launch,
//! set up by `NAME.init` and updated atomically: that is the same as accumulating every cell into it, in some order.

use super::{EntryShape, Stages};
use crate::abi::{Fallback, Grid, Word};
use crate::cell::{
    CellFunction, MAX_LOCAL_BYTES, Signature, Space, barrier, built_in, coordinate_function, pointer, region,
};
use crate::tune::{self, Tuning};
use rsc_ir::interface::Reduction;
use rsc_ir::passes::{inline_into, optimize};
use rsc_ir::{
    Assumptions, Axis, BinaryOp, Builder, Comparison, ExitKind, Function, FunctionId, GpuOp, Local, Op, Type, Value,
    Values,
};

/// The largest accumulator that passes between threads in registers and workgroup memory.
const SMALL_ACCUMULATOR: u32 = 64;

/// The threads of a workgroup whose accumulators are larger.
const LARGE_WORKGROUP_SIZE: u32 = 32;

/// A reduction's functions but the accumulator's, each taking the coordinates and then regions.
struct Steps {
    initialize: Function,
    combine: Function,
    convert: Function,
    /// Of an accumulator, rounded up to words.
    bytes: u32,
    /// Of the result, rounded up to 16.
    result_bytes: u32,
}

impl Steps {
    /// The bytes from one accumulator to the next in scratch memory.
    fn stride(&self) -> u32 {
        self.bytes.next_multiple_of(16)
    }

    fn is_small(&self) -> bool {
        self.bytes <= SMALL_ACCUMULATOR
    }
}

fn call(b: &mut Builder<'_>, function: &Function, regions: &[Value]) {
    let zero = b.i32(0);
    inline_into(b, function, &[&[zero; 3], regions].concat());
}

/// The pointer to a new local, and its region.
fn new_local(b: &mut Builder<'_>, bytes: u32) -> (Value, Value) {
    let local = b.add_local(Local { bytes, ..Local::default() });
    let pointer = b.local_pointer(local);
    (pointer, b.pointer_parts(pointer)[0])
}

fn in_first_thread(b: &mut Builder<'_>, body: impl FnOnce(&mut Builder<'_>)) {
    let thread = built_in(b, GpuOp::LocalIndex);
    let is_first = b.compare_int(Comparison::Eq, thread, 0);
    b.when(is_first, body);
}

impl Stages<'_> {
    pub(super) fn reduction(&mut self, reduction: &Reduction) -> Result<(), Fallback> {
        let signature = Signature { accumulator: true, inputs: &reduction.inputs, ..Signature::default() };
        let CellFunction { function, operands } =
            self.lowering.call_adapter(&reduction.name, reduction.accumulate, &signature);
        let step = |adapter: FunctionId, regions: usize| {
            let mut b = coordinate_function(&reduction.name, regions);
            let (params, start) = (b.params(), b.i32(0));
            let pointers: Values = params[3..].iter().map(|&region| b.pointer(region, start)).collect();
            b.emit_many(Op::Call(adapter), &pointers, &[]);
            b.finish()
        };
        let mut functions =
            [function, step(reduction.initializer, 1), step(reduction.combine, 2), step(reduction.outconverter, 2)];
        let assumptions = self.lowering.bind(&mut functions)?;
        let [function, initialize, combine, convert] = functions;
        let bytes = reduction.accumulator.size().max(1).next_multiple_of(4);
        let steps =
            Steps { initialize, combine, convert, bytes, result_bytes: reduction.result.size().next_multiple_of(16) };
        let mut cell = CellFunction { function, operands };

        let is_table = self.lowering.script.tunes && !steps.is_small();
        let table = self
            .lowering
            .spaces
            .number(Space::InScratch(if is_plain_copy(&steps) { 0 } else { steps.result_bytes }, steps.stride()));
        if let Some(function) = is_table.then(|| tune::count_atomically(&cell.function, table, &assumptions)).flatten()
        {
            return self.by_counters(&reduction.name, CellFunction { function, ..cell }, &steps, table, &assumptions);
        }
        if u64::from(steps.bytes) * 2 + u64::from(steps.result_bytes) > MAX_LOCAL_BYTES {
            let reason = format!("its accumulator takes {bytes} bytes, which is too much for each thread of a GPU");
            return Err(self.lowering.fallback(reason, reduction.span));
        }
        self.by_threads(&reduction.name, &mut cell, &steps, &assumptions)
    }

    fn by_counters(
        &mut self,
        name: &str,
        cell: CellFunction,
        steps: &Steps,
        table: u32,
        assumptions: &Assumptions<'_>,
    ) -> Result<(), Fallback> {
        let converts = !is_plain_copy(steps);
        let scratch_bytes = steps.stride() + if converts { steps.result_bytes } else { 0 };
        self.lowering.plan.scratch = (scratch_bytes, 0);
        let single = EntryShape::new(Grid::Single, &Tuning::one_cell(&self.target()), self.lowering.facts());

        let mut b = Builder::new(&format!("{name}.init"), &[], &[]).assuming(assumptions);
        let thread = built_in(&mut b, GpuOp::LocalIndex);
        let words = [thread, b.u32(scratch_bytes / 4), b.u32(single.workgroup_size)];
        b.count(words, &[], |b, word, _| {
            let offset = b.binary_int(BinaryOp::Mul, word, 4);
            let (place, zero) = (pointer(b, self.lowering.spaces.number(Space::Scratch), offset), b.i32(0));
            b.store(place, zero);
            Values::new()
        });
        barrier(&mut b);
        let accumulator = region(&mut b, table);
        in_first_thread(&mut b, |b| call(b, &steps.initialize, &[accumulator]));
        self.add(b.finish(), single)?;

        self.for_each_cell(&format!("{name}.accumulate"), cell, assumptions)?;
        if !converts {
            return Ok(());
        }
        let mut b = Builder::new(&format!("{name}.finish"), &[], &[]).assuming(assumptions);
        let regions = [self.lowering.spaces.number(Space::InScratch(0, steps.result_bytes)), table]
            .map(|space| region(&mut b, space));
        in_first_thread(&mut b, |b| call(b, &steps.convert, &regions));
        self.add(b.finish(), single)
    }

    /// Scratch memory holds the result; then for the last stage, and for each workgroup of the first, a *share*: its
    /// accumulator, and room to exchange large ones.
    fn by_threads(
        &mut self,
        name: &str,
        cell: &mut CellFunction,
        steps: &Steps,
        assumptions: &Assumptions<'_>,
    ) -> Result<(), Fallback> {
        let tuning = self.tuning(cell, assumptions, tune::Order::InSequence);
        let workgroup_size = if steps.is_small() { self.target().workgroup_size() } else { LARGE_WORKGROUP_SIZE };
        let shape = EntryShape { workgroup_size, ..EntryShape::new(Grid::Strided, &tuning, self.lowering.facts()) };
        let share_bytes = steps.stride() * if steps.is_small() { 1 } else { shape.workgroup_size / 2 };
        self.lowering.plan.scratch = (steps.result_bytes + share_bytes, share_bytes);
        let scratch = self.lowering.spaces.number(Space::Scratch);
        let share = |b: &mut Builder<'_>, group: Value| {
            let offset = b.binary_int(BinaryOp::Mul, group, share_bytes.into());
            let offset = b.add_i32(offset, (steps.result_bytes + share_bytes) as i32);
            pointer(b, scratch, offset)
        };

        let mut b = Builder::new(&format!("{name}.accumulate"), &[], &[]).assuming(assumptions);
        let own = new_local(&mut b, steps.bytes);
        call(&mut b, &steps.initialize, &[own.1]);
        self.run_cells(&mut b, shape, cell, &tuning, &[own.1]);
        let (before, group) = (self.lowering.word(&mut b, Word::GroupsBefore), built_in(&mut b, GpuOp::Group(Axis::X)));
        let group = b.add(before, group);
        let own_share = share(&mut b, group);
        let other = new_local(&mut b, steps.bytes);
        self.combine_workgroup(&mut b, steps, shape, [own, other], own_share);
        in_first_thread(&mut b, |b| b.copy(own_share, own.0, steps.bytes));
        self.add(optimize(&b.finish(), assumptions), shape)?;

        let shape = EntryShape { grid: Grid::Single, cells: [1, 1], ..shape };
        let mut b = Builder::new(&format!("{name}.finish"), &[], &[]).assuming(assumptions);
        let [own, other] = [(); 2].map(|()| new_local(&mut b, steps.bytes));
        call(&mut b, &steps.initialize, &[own.1]);
        let groups = [
            built_in(&mut b, GpuOp::LocalIndex),
            self.lowering.word(&mut b, Word::GroupsBefore),
            b.u32(shape.workgroup_size),
        ];
        b.count(groups, &[], |b, group, _| {
            let theirs = share(b, group);
            b.copy(other.0, theirs, steps.bytes);
            call(b, &steps.combine, &[own.1, other.1]);
            Values::new()
        });
        let before_the_first = b.i32(-1);
        let own_share = share(&mut b, before_the_first);
        self.combine_workgroup(&mut b, steps, shape, [own, other], own_share);
        in_first_thread(&mut b, |b| {
            let (result, start) = (new_local(b, steps.result_bytes), b.i32(0));
            call(b, &steps.convert, &[result.1, own.1]);
            let destination = pointer(b, scratch, start);
            b.copy(destination, result.0, steps.result_bytes);
        });
        self.add(optimize(&b.finish(), assumptions), shape)
    }

    /// Combines the `own` accumulators of a workgroup into its first thread's.
    fn combine_workgroup(
        &mut self,
        b: &mut Builder<'_>,
        steps: &Steps,
        shape: EntryShape,
        [own, other]: [(Value, Value); 2],
        share: Value,
    ) {
        let thread = built_in(b, GpuOp::LocalIndex);
        let (mut rank, mut count) = (thread, b.u32(shape.workgroup_size));
        let (mut exchange, mut stride) = (share, steps.stride());
        if steps.is_small() {
            let (space, start) =
                (self.lowering.spaces.number(Space::Workgroup(0, steps.bytes * shape.workgroup_size / 2)), b.i32(0));
            (exchange, stride) = (pointer(b, space, start), steps.bytes);
        }
        let by_subgroups = steps.is_small() && self.lowering.script.device.features.subgroup_shuffle;
        if by_subgroups {
            let [size, lane, subgroup, subgroups] =
                [GpuOp::SubgroupSize, GpuOp::SubgroupLane, GpuOp::Subgroup, GpuOp::SubgroupCount]
                    .map(|op| built_in(b, op));
            halving(b, size, |b, distance| {
                for offset in (0..steps.bytes).step_by(4) {
                    let offset = b.u32(offset);
                    let [from, to] = [own.1, other.1].map(|region| b.pointer(region, offset));
                    let word = b.load(from, Type::I32);
                    let theirs = b.emit(Op::Gpu(GpuOp::ShuffleXor), &[word, distance], Type::I32);
                    b.store(to, theirs);
                }
                let keeps = b.compare(Comparison::ULt, lane, distance);
                b.when(keeps, |b| call(b, &steps.combine, &[own.1, other.1]));
            });
            let (leads, never) = (b.compare_int(Comparison::Eq, lane, 0), b.i32(i32::MAX));
            (rank, count) = (b.select(leads, subgroup, never), subgroups);
        }
        let slot = |b: &mut Builder<'_>, index: Value| {
            let offset = b.binary_int(BinaryOp::Mul, index, stride.into());
            b.offset_pointer(exchange, offset)
        };
        halving(b, count, |b, distance| {
            let partner = b.sub(rank, distance);
            let gives = b.compare(Comparison::ULt, partner, distance);
            b.when(gives, |b| {
                let slot = slot(b, partner);
                b.copy(slot, own.0, steps.bytes);
            });
            barrier(b);
            let takes = b.compare(Comparison::ULt, rank, distance);
            b.when(takes, |b| {
                let slot = slot(b, rank);
                b.copy(other.0, slot, steps.bytes);
                call(b, &steps.combine, &[own.1, other.1]);
            });
            barrier(b);
        });
        if by_subgroups {
            // Vulkan does not say which subgroup the first thread is in.
            let leads = b.compare_int(Comparison::Eq, rank, 0);
            b.when(leads, |b| b.copy(exchange, own.0, steps.bytes));
            barrier(b);
            b.copy(own.0, exchange, steps.bytes);
        }
    }
}

/// Loops over half of a power of two, a quarter, and so on down to 1.
fn halving(b: &mut Builder<'_>, count: Value, body: impl FnOnce(&mut Builder<'_>, Value)) {
    let (label, params) = b.open_loop(&[count], true);
    let distance = b.binary_int(BinaryOp::LShr, params[0], 1);
    let done = b.compare_int(Comparison::Eq, distance, 0);
    b.when(done, |b| b.exit(ExitKind::Break(label), &[]));
    body(b, distance);
    b.exit(ExitKind::Continue(label), &[distance]);
    b.close_loop(&[]);
}

/// Whether the outconverter only copies the whole accumulator.
fn is_plain_copy(steps: &Steps) -> bool {
    let function = &steps.convert;
    let (mut insts, params) = (function.insts(Function::BODY), function.params());
    let is_start = |offset| function.constant_bits(offset) == Some(0);
    let copies = insts.next().is_some_and(|inst| match (inst.op, &inst.args[..]) {
        (Op::Copy(bytes), &[to, at, from, from_at]) => {
            [to, from] == params[3..] && is_start(at) && is_start(from_at) && bytes == steps.bytes
        }
        _ => false,
    });
    copies && insts.next().is_none() && steps.result_bytes == steps.stride()
}
