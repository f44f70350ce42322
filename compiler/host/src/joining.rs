//! Finds out when a kernel cannot tell its rows from one long row, which costs less to start and to end.
//!
//! That is so if its coordinates only ever name the like cell of an allocation whose rows are as long as the launch's.

use super::steering::Word;
use rsc_ir::analysis::use_counts;
use rsc_ir::{Assumptions, BinaryOp, Function, Op, Query, Value};

/// An allocation that a kernel indexes with both coordinates.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Indexed {
    /// Where its handle is.
    pub holder: Word,
    /// What x is multiplied by, unless that is the size of the allocation's cells.
    pub step: Option<u32>,
}

/// `None` if x or y has any other use. The host must hold the globals that are not `shared`.
pub(crate) fn indexed_allocations(
    function: &Function,
    assumptions: &Assumptions<'_>,
    shared: &[bool],
) -> Option<Vec<Indexed>> {
    let [x, y] = [0, 1].map(|axis| function.params()[axis]);
    let factor = |product: Value, coordinate: Value| match function.op_of(product)? {
        (Op::Binary(BinaryOp::Mul), &[a, b] | &[b, a]) if a == coordinate => Some(b),
        _ => None,
    };
    let index = |across: Value, down: Value| {
        let (Op::Query(Query::RowPitch), &[handle]) = function.op_of(factor(down, y)?)? else { return None };
        let (global, bytes) = assumptions.unchanging_bytes(function, handle).filter(|it| !shared[it.0.index()])?;
        let step = match factor(across, x) {
            _ if across == x => Some(1),
            Some(size) if function.op_of(size) == Some((Op::Query(Query::CellBytes), &[handle])) => None,
            step => Some(function.constant_bits(step?)? as u32),
        };
        (bytes.len() == 4).then_some(Indexed { holder: (global, bytes.start), step })
    };
    let (mut uses, mut found, mut terms) = (use_counts(function), Vec::new(), vec![x, y]);
    function.walk(Function::BODY, &mut |inst| {
        if let (Op::Binary(BinaryOp::Add), &[a, b]) = (inst.op, &inst.args[..])
            && let Some(indexed) = index(a, b).or_else(|| index(b, a))
        {
            found.extend((!found.contains(&indexed)).then_some(indexed));
            for term in [a, b] {
                uses[term.index()] -= 1;
                if !terms.contains(&term) {
                    terms.push(term);
                    uses[if factor(term, x).is_some() { x } else { y }.index()] -= 1;
                }
            }
        }
    });
    terms.iter().all(|term| uses[term.index()] == 0).then_some(found)
}
