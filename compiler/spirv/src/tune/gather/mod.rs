//! Gathers atomics whose results are unused in workgroup memory, and passes them on once for each workgroup.

mod bins;
mod columns;

use super::Target;
use super::rounds::is_closed;
use super::tile::written_size;
use crate::cell::{CellFunction, barrier, built_in, region};
use bins::Bins;
use columns::Columns;
use rsc_ir::analysis::{AffineForms, MemoryAccess, UnreadAtomics, accesses};
use rsc_ir::passes::sweep;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    Assumptions, AtomicOp, BinaryOp, Builder, Comparison, Function, GpuOp, Inst, KnownRegion, Op, Type, Value, Values,
};
use std::ops::Range;

/// The workgroup memory that every Vulkan device has.
const WORKGROUP_BYTES: u32 = 16 << 10;

/// Every workgroup clears a table and passes it on, so large tables call for few workgroups, of this many threads.
const LARGE_WORKGROUP: u32 = 1024;
const LARGE_TABLE_BYTES: u64 = 1 << 10;
/// The most instructions in a cell of a large workgroup, whose threads have few registers each.
const LIGHT_CELL: usize = 128;

/// The most cells that a strided thread takes: 256 tiles of 16.
const MAX_CELLS_OF_THREAD: u32 = 4096;

/// So many atomics on one table were most likely a loop.
const MANY_VOTES: usize = 16;

/// How many tables are considered. Each takes a pass over the accesses.
const MAX_TABLES: usize = 64;

/// A region whose atomics may be put off until the workgroup ends.
struct Table<'f> {
    counted: KnownRegion,
    op: AtomicOp,
    atomics: Vec<MemoryAccess<'f>>,
    /// How far into the region they may reach.
    bytes: u64,
}

enum Arrangement {
    Bins(Vec<Bins>),
    Columns(Columns),
}

pub(crate) struct Gathering {
    arrangement: Arrangement,
    /// The threads in a workgroup.
    pub threads: u32,
    /// Whether each atomic is under a condition, so that a launch may make next to none.
    pub may_idle: bool,
}

fn tables<'f>(target: &mut Target<'_, '_>, source: &'f Function) -> Vec<Table<'f>> {
    let (all, unread) = (accesses(source), UnreadAtomics::of(source));
    let unread_op = |access: &MemoryAccess<'_>| unread.op(access.inst);
    let (mut tables, mut seen, mut forms) = (Vec::new(), Vec::new(), AffineForms::new(source));
    for first in &all {
        if seen.len() == MAX_TABLES {
            break;
        }
        let Some(op) = unread_op(first).filter(|&op| !seen.contains(&(first.region, op))) else { continue };
        let counted = first.region;
        seen.push((counted, op));
        let atomics: Vec<_> =
            all.iter().filter(|it| it.region == counted && unread_op(it) == Some(op)).copied().collect();
        let mut is_direct =
            |it: &MemoryAccess<'_>| is_in_large_grid(target, source, it.offset) || is_apart(target, &mut forms, it);
        if op != AtomicOp::FAdd && atomics.iter().all(&mut is_direct) {
            continue;
        }
        let reaches: Vec<_> = atomics.iter().map(|it| it.reach(source)).collect();
        let meets = |other: Range<u64>| reaches.iter().any(|own| own.start < other.end && other.start < own.end);
        // Atomics of the same kind commute with these. Anything else must not expect to see them.
        let mut observers = all.iter().filter(|it| unread_op(it) != Some(op) && it.may_follow(first));
        if observers.clone().any(|it| it.region == counted && meets(it.reach(source))) {
            continue;
        }
        if observers.any(|it| it.space().zip(first.space()).is_some_and(|(a, b)| target.spaces.may_alias(a, b))) {
            target.wish_for_aliases();
            continue;
        }
        let size = match counted {
            KnownRegion::Global(id) => target.module.globals.get(id.index()).map(|global| global.ty.size()),
            KnownRegion::Bound(space) => target.spaces.counter_bytes(space),
            _ => None,
        };
        let Some(size) = size.filter(|&size| size > 0) else { continue };
        let reach = reaches.iter().map(|it| it.end).max().unwrap_or(0);
        tables.push(Table { counted, op, atomics, bytes: reach.min(size.into()).next_multiple_of(4) });
    }
    tables
}

/// Whether an offset may lie in any of many long rows, as a Hough transform's votes do. Only the first would fit.
fn is_in_large_grid(target: &Target<'_, '_>, function: &Function, offset: Value) -> bool {
    let most = |value| function.bounds(value).int().unsigned(Type::I32.scalar).1;
    let in_either_order = |value, op| {
        let args = function.op_of(value).filter(|it| it.0 == Op::Binary(op)).map(|it| [it.1[0], it.1[1]]);
        args.into_iter().flat_map(|[a, b]| [[a, b], [b, a]])
    };
    in_either_order(offset, BinaryOp::Add).any(|[rows, column]| {
        let has_many = |[row, pitch]: [Value; 2]| target.is_row_pitch(function, pitch) && most(row) >= 16;
        most(column) > LARGE_TABLE_BYTES && in_either_order(rows, BinaryOp::Mul).any(has_many)
    })
}

/// Whether the threads of a warp never meet: each column of cells has a word to itself, for which a tall tile does
/// better, or each of a few cells has a part of the table, for which a team does.
fn is_apart(target: &Target<'_, '_>, forms: &mut AffineForms<'_>, atomic: &MemoryAccess<'_>) -> bool {
    let form = forms.form(atomic.offset);
    let moving: Vec<_> = form.terms.iter().filter_map(|&((axis, factor), _)| Some((axis?, factor))).collect();
    let follows_x = |&(axis, factor): &(u8, Option<Value>)| axis == 0 && factor.is_none_or(|it| !forms.is_opaque(it));
    moving == [(0, None)] || target.facts.has_few_cells(target.device) && moving.iter().any(follows_x)
}

fn is_light(function: &Function) -> bool {
    written_size(function) <= LIGHT_CELL && function.locals.is_empty()
}

impl Gathering {
    /// Redirects the atomics of a cell function, if any can be gathered.
    pub(crate) fn plan(
        target: &mut Target<'_, '_>,
        cell: &mut CellFunction,
        assumptions: &Assumptions<'_>,
        is_optional: bool,
        may_sift: bool,
    ) -> Option<Self> {
        let source = &cell.function;
        source.find(Function::BODY, &mut |inst| matches!(inst.op, Op::Atomic(_))).filter(|_| !cell.is_opaque())?;
        // An atomic that announces a store must not be put off.
        if cell.is_fenced() {
            return None;
        }
        // A thread that gathers takes many cells, whose loops a driver may count together.
        let is_cut = |limit| super::tile::most_rounds(source, Function::BODY) > limit / MAX_CELLS_OF_THREAD;
        if is_optional && target.device.loop_limit.is_some_and(is_cut) {
            return None;
        }
        let tables = Some(tables(target, source)).filter(|tables| !tables.is_empty())?;
        // A few cells that each vote all over a large table gain more by being sifted.
        let is_voted =
            |it: &Table<'_>| it.atomics.len() >= MANY_VOTES || it.atomics.iter().any(|it| it.within_loop.is_some());
        if may_sift && tables.iter().any(|it| it.bytes > WORKGROUP_BYTES.into() && is_voted(it)) {
            return None;
        }
        let is_large = tables.iter().map(|it| it.bytes).sum::<u64>() >= LARGE_TABLE_BYTES && is_light(source);
        let threads = if is_large { target.workgroup_size_up_to(LARGE_WORKGROUP) } else { target.workgroup_size() };
        // A launch of few cells must still reach every compute unit.
        let threads = threads.min(target.facts.cells_per_unit.map_or(u32::MAX, |cells| 1 << cells.max(32).ilog2()));

        let is_atomic = |inst: &Inst| matches!(inst.op, Op::Atomic(_));
        let may_idle = !source.insts(Function::BODY).take_while(|inst| is_closed(source, inst)).any(is_atomic);

        let rewriter = Rewriter::new(source, Builder::like(source).assuming(assumptions));
        // Columns take so much memory that smaller workgroups would leave a compute unit short of threads.
        let columns = (threads == LARGE_WORKGROUP).then(|| columns::gather(target, &tables, source)).flatten();
        let (arrangement, function) = match columns {
            Some(mut pass) => {
                let function = rewriter.run(&mut pass);
                (Arrangement::Columns(pass.columns), function)
            }
            None => {
                let mut pass = bins::gather(target, &tables, threads);
                let function = rewriter.run(&mut pass);
                (Arrangement::Bins(pass.bins), function)
            }
        };
        cell.function = function;
        sweep(&mut cell.function);
        Some(Self { arrangement, threads, may_idle })
    }

    /// What comes before the workgroup's cells.
    pub(crate) fn start(&self, b: &mut Builder<'_>) {
        match &self.arrangement {
            Arrangement::Bins(all) => all.iter().for_each(|bins| bins.clear(b, self.threads)),
            Arrangement::Columns(columns) => columns.clear(b, self.threads),
        }
        barrier(b);
    }

    /// What comes after them.
    pub(crate) fn finish(&self, b: &mut Builder<'_>) {
        barrier(b);
        match &self.arrangement {
            Arrangement::Bins(all) => all.iter().for_each(|bins| bins.pass_on(b, self.threads)),
            Arrangement::Columns(columns) => columns.pass_on(b, self.threads),
        }
    }
}

/// Shares the offsets below `bytes` that are multiples of `step` out over the workgroup.
fn for_each_offset(
    b: &mut Builder<'_>,
    threads: u32,
    [bytes, step]: [u32; 2],
    body: impl FnOnce(&mut Builder<'_>, Value),
) {
    let indices = [built_in(b, GpuOp::LocalIndex), b.u32(bytes / step), b.u32(threads)];
    b.count(indices, &[], |b, index, _| {
        let offset = b.binary_int(BinaryOp::Mul, index, step.into());
        body(b, offset);
        Values::new()
    });
}

/// Applies what a workgroup has gathered for one word to the word itself.
fn apply(b: &mut Builder<'_>, counted: KnownRegion, op: AtomicOp, offset: Value, gathered: Value) {
    let matters = b.compare_int(Comparison::Ne, gathered, op.identity().unwrap_or(0).into());
    let counted = match counted {
        KnownRegion::Bound(space) => region(b, space),
        KnownRegion::Global(global) => b.u32(global.region()),
        _ => unreachable!("only objects and globals are gathered"),
    };
    b.when(matters, |b| _ = b.emit(Op::Atomic(op), &[counted, offset, gathered], Type::I32));
}
