//! Gives each cell a team of threads, where a launch has few cells and each one walks along a line of memory.
//!
//! A chunk of rounds at a time, the team loads and computes what no earlier round bears on, its leader runs the bare
//! recurrence over that in workgroup memory, and the team finishes the rounds and stores. Nothing is regrouped, so this
//! suits any recurrence at any precision.
//!
//! Every thread of a workgroup must reach the barriers, so the branches around such a loop become conditions on what
//! is in them. Only the leader stores outside it.

mod chunks;
mod phases;
mod regroup;

use super::Target;
use super::rounds::{Role, Roles, Team, is_closed, loops, reached, run_only_if, with_ownership};
use super::tile::most_rounds;
use chunks::{Chunks, MOST_AT_ONCE, Writer};
use phases::Scan;
use rsc_ir::analysis::use_counts;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, BlockId, Effect, ExitKind, Function, Inst, KnownRegion, Op, Value};

/// A function that is known to have fewer rounds is not worth a barrier.
const LEAST_ROUNDS: u32 = 64;
/// The cells of a workgroup. Their leaders share the lanes of one warp.
const LEAST_CELLS: u32 = 4;
const MOST_CELLS: u32 = 32;
/// The most instructions in a function that is looked into.
const MOST_SIZE: usize = 4000;

/// How a team runs an instruction.
enum Step<'f> {
    Whole(&'f Inst, Role),
    Scan(Box<Scan<'f>>),
    /// An `if` with a scan in it.
    Branch(&'f Inst, [Vec<Step<'f>>; 2]),
}

/// Gives the [cell function](with_ownership) for teams, if that is right and pays, and the cells of a
/// workgroup and the threads for each.
pub(super) fn scan(
    target: &mut Target<'_, '_>,
    source: &Function,
    assumptions: &Assumptions<'_>,
) -> Option<(Function, [u32; 2])> {
    let cells_per_unit =
        target.facts.cells_per_unit.filter(|&cells| cells < target.device.family().threads_per_unit / 16)?;
    let is_unusual = &mut |inst: &Inst| match inst.op {
        Op::Zero(_) => !matches!(source.region_of(inst.args[0]), KnownRegion::Local(_)),
        op => op != Op::Store && op.effect() > Effect::Reads,
    };
    let uses = use_counts(source);
    let is_line = source.params()[..2].iter().any(|it| uses[it.index()] == 0);
    let is_long = most_rounds(source, Function::BODY) >= LEAST_ROUNDS;
    if !(is_line && is_long) || source.inst_count() > MOST_SIZE || source.find(Function::BODY, is_unusual).is_some() {
        return None;
    }
    let source = &regroup::add_to_sums_last(source, assumptions);
    let steps = plan(target, &mut Roles::new(target, source), Function::BODY)?;
    let scans = scans_of(&steps);
    let chunks = Chunks::of(target, source, &scans)?;
    scans.iter().flat_map(|scan| &scan.exchanged).for_each(|&space| target.spaces.exchange(space));

    let cells =
        1 << (cells_per_unit / 2).clamp(LEAST_CELLS, MOST_CELLS).min(target.workgroup_size() / MOST_AT_ONCE).ilog2();
    let threads = target.workgroup_size() / cells;
    let function = with_ownership(source, assumptions, |to, is_own| {
        let team = Team::new(&mut to.b, [cells, threads]);
        write(to, &steps, (team, is_own), &mut chunks.into_iter());
    });
    Some((function, [cells, threads]))
}

/// `None` if a jump leaves the block early.
fn plan<'f>(target: &Target<'_, '_>, roles: &mut Roles<'f>, block: BlockId) -> Option<Vec<Step<'f>>> {
    let function = roles.function;
    let step = |inst: &'f Inst| {
        let role = is_closed(function, inst).then(|| roles.assign(inst, false))?;
        if inst.op == Op::Loop
            && let Some(scan) = Scan::of(target, roles, inst)
        {
            roles.set(&inst.results, Role::Serial);
            return Some(Step::Scan(scan.into()));
        }
        if inst.op == Op::If
            && loops(function, inst)
            && roles.is_at_most(inst.args[0], Role::Cell)
            && let [Some(then), Some(otherwise)] = [0, 1].map(|arm| plan(target, roles, inst.blocks[arm]))
            && !(scans_of(&then).is_empty() && scans_of(&otherwise).is_empty())
        {
            roles.set(&inst.results, Role::Serial);
            return Some(Step::Branch(inst, [then, otherwise]));
        }
        Some(Step::Whole(inst, role))
    };
    let ends = if block == Function::BODY { ExitKind::Return } else { ExitKind::Yield };
    function.insts(block).map(step).collect::<Option<_>>().filter(|_| function[block].exit.kind == ends)
}

fn scans_of<'s, 'f>(steps: &'s [Step<'f>]) -> Vec<&'s Scan<'f>> {
    let of = |step: &'s Step<'f>| match step {
        Step::Whole(..) => Vec::new(),
        Step::Scan(scan) => vec![&**scan],
        Step::Branch(_, arms) => arms.iter().flat_map(|arm| scans_of(arm)).collect(),
    };
    steps.iter().flat_map(of).collect()
}

fn write(
    to: &mut Rewriter<'_>,
    steps: &[Step<'_>],
    (team, is_active): (Team, Value),
    chunks: &mut std::vec::IntoIter<Chunks>,
) {
    let (source, is_leading) = (to.source, to.b.and(is_active, team.is_leader));
    for step in steps {
        match *step {
            Step::Whole(inst, Role::Serial) if loops(source, inst) || !reached(source, inst).is_empty() => {
                run_only_if(to, is_leading, inst, |to| to.copy_whole(inst));
            }
            Step::Whole(inst, _) if loops(source, inst) => run_only_if(to, is_active, inst, |to| to.copy_whole(inst)),
            Step::Whole(inst, _) => to.copy_whole(inst),
            Step::Scan(ref scan) => {
                let chunks = chunks.next().expect("each scan has chunks");
                Writer { scan, chunks, team, is_active }.write(to);
            }
            Step::Branch(inst, ref arms) => {
                let condition = to.value(inst.args[0]);
                let conditions = [condition, to.b.not(condition)];
                let [then, otherwise] = [0, 1].map(|arm| {
                    let is_active = to.b.and(is_active, conditions[arm]);
                    write(to, &arms[arm], (team, is_active), chunks);
                    to.values(&source[inst.blocks[arm]].exit.args)
                });
                for (position, &result) in inst.results.iter().enumerate() {
                    let value = to.b.select(condition, then[position], otherwise[position]);
                    to.define(result, &[value]);
                }
            }
        }
    }
}
