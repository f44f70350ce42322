//! Finds the kernels and reductions that the GPU does not run exactly as written, for the tools to warn of.

use super::Program;
use crate::abi::{Fallback, Plan, Routine};
use rsc_ir::passes::CellOrder;
use rsc_ir::{Location, Span};

/// A way in which a kernel or a reduction does not run on the GPU as it is written.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compromise<'a> {
    /// The text of a diagnostic.
    pub message: String,
    /// The cause.
    pub location: Option<&'a Location>,
    /// What kind it is.
    pub concern: Concern,
}

/// The kinds of [`Compromise`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Concern {
    /// It runs on the host engine.
    Fallback,
    /// It does so if it has several cells.
    CellOrder,
    /// It has a loop with no way out.
    EndlessLoop,
    /// It computes `double` as `float`.
    NarrowedDouble,
}

impl Program {
    /// What the user should be told of the program's kernels and reductions.
    pub fn compromises(&self) -> impl Iterator<Item = Compromise<'_>> {
        let module = self.module();
        module.routines().filter_map(move |routine| {
            let what = match routine {
                Routine::Kernel(index) => format!("kernel '{}'", module.kernels[index as usize].name),
                Routine::Reduction(index) => format!("reduction '{}'", module.reductions[index as usize].name),
            };
            let (concern, span, how) = match self.plan(routine) {
                Err(Fallback { reason, span }) => {
                    (Concern::Fallback, *span, format!("runs on the host because {reason}"))
                }
                Ok(&Plan { endless_loop: Some(span), .. }) => {
                    (Concern::EndlessLoop, span, "has a loop that never ends; a launch that reaches it fails".into())
                }
                Ok(&Plan { cell_order: Some(CellOrder { axes: [true, true], span }), .. }) => {
                    let how = format!("runs on the host if it has several cells, because {}", Fallback::CELL_ORDER);
                    (Concern::CellOrder, span, how)
                }
                Ok(Plan { narrows_double: true, .. }) => {
                    let how = "computes in 'float' where C would use 'double', because the profile has no Float64";
                    (Concern::NarrowedDouble, Span::NONE, how.into())
                }
                Ok(_) => return None,
            };
            let location = module.location(span.or(module.span_of(routine)));
            Some(Compromise { message: format!("{what} {how}"), location, concern })
        })
    }
}
