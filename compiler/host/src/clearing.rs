//! Finds where a local can get its zeros as late as possible, so that a cell which leaves early never pays for them.

use rsc_ir::{BlockId, Function, Inst, KnownRegion, LocalId, Op};

/// An instruction outside every loop that comes before all accesses to a local, which no pointer may name.
pub(crate) fn before_first_use(function: &Function, local: LocalId) -> Option<&Inst> {
    let accesses = &mut |inst: &Inst| {
        inst.op.accesses().iter().any(|&(region, _)| function.region_of(inst.args[region]) == KnownRegion::Local(local))
    };
    let mut block = Function::BODY;
    loop {
        let mut arms = |inst: &Inst| -> (Vec<BlockId>, bool) {
            (
                inst.blocks.iter().copied().filter(|&arm| function.find(arm, accesses).is_some()).collect(),
                accesses(inst),
            )
        };
        let users = function.insts(block).map(|inst| (inst, arms(inst)));
        let mut users = users.filter(|(_, (arms, is_access))| *is_access || !arms.is_empty());
        match (users.next()?, users.next()) {
            ((inst, (arms, _)), None) if inst.op != Op::Loop && arms.len() == 1 => block = arms[0],
            ((inst, _), _) => return Some(inst),
        }
    }
}
