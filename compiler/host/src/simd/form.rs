//! The ways in which a group's values can lie in registers, and what a function that is written in one costs.

use super::whole::fits_register;
use rsc_ir::analysis::Varying;
use rsc_ir::{BlockId, Conversion, Function, HostOp, Inst, Op};

/// How many rounds an inner loop is taken to have.
const ROUNDS: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Form {
    /// The registers that a varying scalar takes.
    pub parts: usize,
    /// Whether the vectors that are loaded stay [whole](super::whole).
    pub is_whole: bool,
}

/// Whether whole vectors may pay: a kernel moves wide ones, works on several pixels, or chooses between pixels.
pub(super) fn may_prefer_whole(function: &Function, varying: &Varying) -> bool {
    let mut weight = 0;
    weigh(function, Function::BODY, 1, &mut |inst, rounds| {
        let moved = match inst.op {
            Op::Load => inst.results[0],
            Op::Store => inst.args[2],
            Op::If | Op::Scope if let [result] = inst.results[..] => result,
            _ => return,
        };
        if fits_register(function.ty(moved)) && varying.value(moved) {
            weight += rounds * function.ty(moved).bytes() as usize * (1 + usize::from(inst.op.is_construct()));
        }
    });
    weight >= 16
}

/// About how long a group takes, in halves of an operation on a register.
pub(super) fn cost(groups: &Function) -> usize {
    let mut cost = 0;
    weigh(groups, Function::BODY, 1, &mut |inst, rounds| {
        let is_wide = inst.results.first().is_some_and(|&result| groups.ty(result).lanes > 1);
        let each = match inst.op {
            Op::Convert(Conversion::Bitcast | Conversion::ZeroExtend | Conversion::Truncate) => 0,
            Op::Host(HostOp::Gather(_)) => 10,
            Op::Host(HostOp::Read(_)) => 1,
            // Two registers that are not merely interleaved take three instructions.
            Op::Host(HostOp::Shuffle) if inst.args[0] != inst.args[1] => 3,
            _ => 1 + usize::from(is_wide),
        };
        cost += rounds / ROUNDS * each;
    });
    cost
}

/// Visits each instruction, with about how often it runs.
fn weigh(function: &Function, block: BlockId, rounds: usize, visit: &mut dyn FnMut(&Inst, usize)) {
    for inst in function.insts(block) {
        visit(inst, rounds);
        let rounds = if inst.op == Op::Loop { (rounds * ROUNDS).min(ROUNDS.pow(4)) } else { rounds };
        inst.blocks.iter().for_each(|&nested| weigh(function, nested, rounds, visit));
    }
}
