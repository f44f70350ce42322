//! Gives each cell a team of threads, where a launch has few cells and each one adds up a long run of memory, in
//! variables or by atomics.
//!
//! Every thread computes the cell, but takes only its share of the loop's rounds. The totals are then joined in a fixed
//! order. Only the first thread writes outside the loop.

mod effects;
mod totals;

use super::Target;
use super::rounds::{Team, is_closed, run_only_if, with_ownership};
use super::tile::{most_rounds, walks_columns};
use crate::cell::{Space, barrier, pointer};
use effects::{summing_loop, voting_loop};
use rsc_ir::analysis::{Varying, accesses};
use rsc_ir::passes::{ExitTest, optimize};
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{Assumptions, BinaryOp, Builder, Function, Inst, Op, Type, Value, Values};
use totals::totals_of;

/// The threads of a cell that has a workgroup to itself. With more cells for each compute unit, a thread each is enough.
const THREADS: u32 = 64;
const MOST_CELLS_PER_UNIT: u32 = 64;
/// The cells of a workgroup where all load the same, so that a warp loads once for all its lanes.
const CELLS_ALIKE: u32 = 32;
/// From this many, cells that lie side by side in memory are better [scanned](super::scan), which loads them together.
const LEAST_COLUMNS_PER_UNIT: u32 = 8;
/// A loop that is known to be shorter is not worth a barrier.
const LEAST_ROUNDS: u32 = 4 * THREADS;
/// The most bytes of totals for each thread.
const MOST_BYTES: u32 = 128;

struct Spread<'f> {
    repeat: &'f Inst,
    /// The test of the counter, and its next value.
    counter: (ExitTest, Value),
    /// By result of the loop, the position of its parameter and what joins two shares of it.
    totals: Vec<(usize, Op)>,
    space: u32,
    team: Team,
    is_own: Value,
    /// Whether the leader writes, before or after the loop, what the loop does.
    exchanges: bool,
    is_in_loop: bool,
}

/// Gives the [cell function](with_ownership) with one loop spread, if that is right and pays, and the cells of a
/// workgroup and the threads for each.
pub(super) fn spread(
    target: &mut Target<'_, '_>,
    source: &Function,
    assumptions: &Assumptions<'_>,
) -> Option<(Function, [u32; 2])> {
    let cells_per_unit = target
        .facts
        .cells_per_unit
        .filter(|_| target.facts.has_few_cells(target.device) && source.locals.is_empty())?;
    let is_atomic = &mut |inst: &Inst| matches!(inst.op, Op::Atomic(_));
    let votes = source.find(Function::BODY, is_atomic).is_some();
    let (repeat, exchanged) = if votes { voting_loop(target, source)? } else { (summing_loop(source)?, Vec::new()) };
    let mut reached = source.insts(Function::BODY).take_while(|inst| is_closed(source, inst));
    let is_reached = reached.any(|inst| std::ptr::eq(inst, repeat));
    let [cells, threads] = match () {
        () if most_rounds(source, Function::BODY) < LEAST_ROUNDS => return None,
        () if is_reached && cells_per_unit >= CELLS_ALIKE && loads_alike(source, repeat)
            || is_reached && cells_per_unit >= LEAST_COLUMNS_PER_UNIT && votes && walks_columns(source) =>
        {
            [CELLS_ALIKE, target.workgroup_size() / CELLS_ALIKE]
        }
        () if votes => [1, THREADS],
        () if cells_per_unit < if walks_columns(source) { LEAST_COLUMNS_PER_UNIT } else { MOST_CELLS_PER_UNIT } => {
            [1, THREADS]
        }
        () => return None,
    };
    let (counter, totals) = totals_of(source, repeat)?;
    let bytes: u32 = repeat.results.iter().map(|&total| room(source.ty(total))).sum();
    if bytes > MOST_BYTES || bytes * cells * threads > target.device.workgroup_bytes {
        return None;
    }
    let space = target.spaces.number(Space::Workgroup(0, bytes * cells * threads));
    exchanged.iter().for_each(|&space| target.spaces.exchange(space));
    let function = with_ownership(source, assumptions, |to, is_own| {
        let (team, exchanges) = (Team::new(&mut to.b, [cells, threads]), !exchanged.is_empty());
        let mut pass = Spread { repeat, counter, totals, space, team, is_own, exchanges, is_in_loop: false };
        source.insts(Function::BODY).for_each(|inst| to.write(&mut pass, inst));
    });
    Some((optimize(&function, &Assumptions { unroll_budget: 0, ..assumptions.clone() }), [cells, threads]))
}

/// Whether every cell loads the same in a loop.
fn loads_alike(function: &Function, repeat: &Inst) -> bool {
    let varying = Varying::across_cells(function, function.params().iter().copied());
    let mut looped = accesses(function).into_iter().filter(|it| it.within_loop == Some(repeat.blocks[0]));
    looped.all(|it| !varying.value(it.offset))
}

fn room(ty: Type) -> u32 {
    ty.bytes().next_power_of_two().max(4)
}

impl Rewrite for Spread<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let (ExitTest { parameter: position, step, .. }, next) = self.counter;
        if inst.results.first() == Some(&next) {
            let counter = to.value(to.source[self.repeat.blocks[0]].params[position]);
            let further = to.b.binary_int(BinaryOp::Add, counter, step * i64::from(self.team.threads));
            return to.define(next, &[further]);
        }
        if !matches!(inst.op, Op::Store | Op::Atomic(_)) {
            return to.copy(inst);
        }
        let writes = if self.is_in_loop { self.is_own } else { to.b.and(self.is_own, self.team.is_leader) };
        run_only_if(to, writes, inst, |to| to.copy(inst));
    }

    fn reshapes(&mut self, b: &mut Builder<'_>, repeat: &Inst, initial: &mut [Value]) -> bool {
        if !std::ptr::eq(repeat, self.repeat) {
            return false;
        }
        self.is_in_loop = true;
        if self.exchanges {
            barrier(b);
        }
        let ExitTest { parameter: position, step, .. } = self.counter.0;
        let (lead, is_first) = (b.binary_int(BinaryOp::Mul, self.team.member, step), self.team.is_leader);
        // A counter that starts past its limit, as an unsigned `x - 3` may, must not wrap round to below it.
        let (start, is_signed) = (initial[position], self.counter.0.goes_on.is_signed());
        let (moved, greater) = (b.add(start, lead), if is_signed { BinaryOp::SMax } else { BinaryOp::UMax });
        initial[position] = b.binary(greater, start, moved);
        // Only a sum would count its first value more than once.
        for &(position, join) in &self.totals {
            let ty = b.ty(initial[position]);
            let nothing = match join {
                Op::Binary(BinaryOp::Add) => b.zero(ty),
                Op::Float(..) => b.float(ty, -0.0),
                _ => continue,
            };
            initial[position] = b.select(is_first, initial[position], nothing);
        }
        true
    }

    fn after_reshaped(&mut self, b: &mut Builder<'_>, results: &mut [Value]) {
        self.is_in_loop = false;
        if results.is_empty() && !self.exchanges {
            return;
        }
        let types: Vec<_> = results.iter().map(|&total| b.ty(total)).collect();
        let Team { cells, threads, cell, member, .. } = self.team;
        let slot = |b: &mut Builder<'_>, total: usize, thread: Value| {
            let start: u32 = types[..total].iter().map(|&ty| room(ty) * cells * threads).sum();
            let row = b.binary_int(BinaryOp::Mul, thread, cells.into());
            let position = b.add(row, cell);
            let offset = b.binary_int(BinaryOp::Mul, position, room(types[total]).into());
            let offset = b.add_i32(offset, start as i32);
            pointer(b, self.space, offset)
        };
        let first = b.i32(0);
        for (total, &share) in results.iter().enumerate() {
            let own = slot(b, total, member);
            b.store(own, share);
        }
        barrier(b);
        let share = |b: &mut Builder<'_>, total: usize, thread: Value| {
            let theirs = slot(b, total, thread);
            b.load(theirs, types[total])
        };
        let firsts: Values = (0..types.len()).map(|total| share(b, total, first)).collect();
        let others = [b.i32(1), b.u32(threads), b.i32(1)];
        results.copy_from_slice(&b.count(others, &firsts, |b, thread, so_far| {
            let joined = |total: usize| {
                let theirs = share(b, total, thread);
                b.emit(self.totals[total].1, &[so_far[total], theirs], types[total])
            };
            (0..types.len()).map(joined).collect()
        }));
    }
}
