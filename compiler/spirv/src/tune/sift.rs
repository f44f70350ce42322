//! Sifts out the cells whose data sends them into long work, as the edges of a picture do that vote in a Hough
//! transform, and packs them into whole warps.
//!
//! Each cell first runs up to that work. One that gets there has had no effect yet, so it joins a list in workgroup
//! memory and stops. The workgroup then shares out the list, and runs those cells from their start.

use super::Target;
use super::origins::{Origin, origins};
use super::rounds::{is_closed, with_ownership, within};
use super::tile::total_work;
use crate::abi::Tiling;
use crate::cell::{CellFunction, List};
use rsc_ir::analysis::Varying;
use rsc_ir::passes::{inline_into, optimize};
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{Assumptions, Builder, Effect, ExitKind, Function, Inst, KnownRegion, Op, Value};

/// The most cells that a thread looks at. They lie in a column, so that those of a warp are neighbours in the list too.
const CELLS: u32 = 2;
/// Fewer instructions are not worth the barriers.
const LONG_WORK: u32 = 200;
/// The most rounds that a loop is taken to have.
const ROUNDS: u32 = 16;
/// What a driver makes of one atomic.
const ATOMIC_WORK: u32 = 10;
/// The most instructions by which a first try goes on past one test, to make another.
const FURTHER_WORK: u32 = 48;

/// About how many instructions some take.
fn work(function: &Function, insts: &[&Inst]) -> u32 {
    let own = |inst: &Inst| if matches!(inst.op, Op::Atomic(_)) { ATOMIC_WORK } else { 1 };
    insts.iter().map(|inst| total_work(function, inst, ROUNDS, &own)).fold(0, u32::saturating_add)
}

/// Where long work starts that data keeps some cells from, if they have no effect before it.
fn guarded_work(function: &Function) -> Option<&Inst> {
    let ends_try = |inst: &Inst| match inst.op {
        Op::Store | Op::Zero(_) | Op::Copy(_) => !matches!(function.region_of(inst.args[0]), KnownRegion::Local(_)),
        op => op == Op::Loop || op.effect() > Effect::Reads,
    };
    let origins = origins(function, &Varying::across_cells(function, function.params().iter().copied()));
    let long_block =
        |block| Some(function.insts(block).collect::<Vec<_>>()).filter(|it| work(function, it) >= LONG_WORK);
    let (mut insts, mut position) = (long_block(Function::BODY)?, 0);
    let (mut start, mut further) = (None, 0);
    while let Some(&inst) = insts.get(position).filter(|it| !ends_try(it) && further < FURTHER_WORK) {
        let is_test = matches!(inst.op, Op::If | Op::Switch) && origins[inst.args[0].index()] == Origin::Data;
        let is_guard = if let Some(long) = inst.blocks.iter().find_map(|&block| long_block(block)) {
            (insts, position) = (long, 0);
            is_test
        } else if within(function, inst).into_iter().any(ends_try) {
            break;
        } else {
            position += 1;
            is_test && !is_closed(function, inst) && work(function, &insts[position..]) >= LONG_WORK
        };
        further += u32::from(start.is_some());
        start = if is_guard { Some(insts[position]) } else { start };
    }
    start
}

/// Whether sifting may gain. Only a launch can tell how many cells pass.
pub(crate) fn may_sift(target: &Target<'_, '_>, cell: &CellFunction) -> bool {
    let device = target.device;
    let has_room = device.family().has_fast_workgroup_memory && device.loop_limit.is_none();
    has_room
        && !cell.is_opaque()
        && !cell.is_fenced()
        && !target.facts.has_few_cells(device)
        && guarded_work(&cell.function).is_some()
}

/// The code for a cell's first try, and the list that it may join.
pub(crate) struct Sifting {
    pub function: Function,
    pub list: List,
}

struct Cut<'f> {
    start: &'f Inst,
    list: List,
    stops: Value,
}

impl Rewrite for Cut<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        self.before(to, inst);
        to.copy(inst);
    }

    fn before(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        if std::ptr::eq(inst, self.start) {
            let at = to.b.params();
            to.b.when(self.stops, |b| {
                self.list.add(b, [at[0], at[1]]);
                b.exit(ExitKind::Return, &[]);
            });
        }
    }
}

pub(super) fn sift(
    target: &mut Target<'_, '_>,
    source: &Function,
    assumptions: &Assumptions<'_>,
) -> Option<(Sifting, Tiling)> {
    let (start, workgroup_size) = (guarded_work(source)?, target.workgroup_size());
    let threads = target.device.family().threads_per_unit / 2;
    target.plan.cells_per_unit = Some(CELLS * threads);
    let cells = target.facts.cells_per_unit.map_or(CELLS, |cells| 1 << (cells / threads).clamp(1, CELLS).ilog2());
    let list = List::new(target.spaces, cells * workgroup_size);
    let cut = with_ownership(source, assumptions, |to, stops| {
        source.insts(Function::BODY).for_each(|inst| to.write(&mut Cut { start, list, stops }, inst));
    });
    let mut b = Builder::like(source).assuming(assumptions);
    let arguments = [&b.params()[..], &[b.bool(true)]].concat();
    inline_into(&mut b, &cut, &arguments);
    let cells = if target.facts.single_row { [cells, 1] } else { [1, cells] };
    let tiling = Tiling { cells, max_width_log2: 5, workgroup_size };
    Some((Sifting { function: optimize(&b.finish(), assumptions), list }, tiling))
}
