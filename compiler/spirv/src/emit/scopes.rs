//! Finds the scopes that need no construct of their own.
//!
//! An inlined `if (a) return x; ...; return y;` is a scope that is left early. If what follows the `if` is written in
//! its other arm, every way out of the scope is the end of an arm, and plain selections are enough.

use rsc_ir::{BlockId, ExitKind, Function, Inst, InstId, Op};

/// The most selections that one scope may nest so. Some drivers allow only a few dozen levels.
const MOST_SELECTIONS: usize = 12;

/// The selections that take in the code after them if the scope with this body is dissolved; `None` if it cannot be.
pub(super) fn selections_that_dissolve(function: &Function, body: BlockId) -> Option<Vec<InstId>> {
    let mut selections = Vec::new();
    leaves(function, body, body, &mut selections)?;
    Some(selections)
}

/// Whether a block may break out of the scope; `None` if it does so from a place that cannot become the end of an arm.
fn leaves(function: &Function, block: BlockId, scope: BlockId, selections: &mut Vec<InstId>) -> Option<bool> {
    let mut found = function[block].exit.kind == ExitKind::Break(scope);
    for &id in &function[block].insts {
        let inst = &function[id];
        let mut inside = false;
        for &nested in &inst.blocks {
            inside |= leaves(function, nested, scope, selections)?;
        }
        if inside {
            if !can_take_in_what_follows(function, inst) || selections.len() == MOST_SELECTIONS {
                return None;
            }
            selections.push(id);
            found = true;
        }
    }
    Some(found)
}

fn can_take_in_what_follows(function: &Function, inst: &Inst) -> bool {
    let yielding = inst.blocks.iter().filter(|&&arm| function[arm].exit.kind == ExitKind::Yield);
    matches!(inst.op, Op::If | Op::Switch) && yielding.count() <= 1
}
