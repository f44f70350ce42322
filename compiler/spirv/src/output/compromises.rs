//! Finds the kernels and reductions that the GPU does not run exactly as written, for the tools to warn of.

use super::Program;
use crate::abi::{Fallback, Plan, Routine};
use rsc_ir::Location;
use rsc_ir::passes::CellOrder;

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
            let (what, declared) = match routine {
                Routine::Kernel(index) => {
                    let kernel = &module.kernels[index as usize];
                    (format!("kernel '{}'", kernel.name), kernel.span)
                }
                Routine::Reduction(index) => {
                    let reduction = &module.reductions[index as usize];
                    (format!("reduction '{}'", reduction.name), reduction.span)
                }
            };
            match self.plan(routine) {
                Err(fallback) => Some(Compromise {
                    message: format!("{what} runs on the host because {}", fallback.reason),
                    location: module.location(fallback.span.or(declared)),
                    concern: Concern::Fallback,
                }),
                Ok(&Plan { endless_loop: Some(span), .. }) => Some(Compromise {
                    message: format!("{what} has a loop that never ends; a launch that reaches it fails"),
                    location: module.location(span.or(declared)),
                    concern: Concern::EndlessLoop,
                }),
                Ok(&Plan { cell_order: Some(CellOrder { axes: [true, true], span }), .. }) => Some(Compromise {
                    message: format!(
                        "{what} runs on the host if it has several cells, because {}",
                        Fallback::CELL_ORDER
                    ),
                    location: module.location(span.or(declared)),
                    concern: Concern::CellOrder,
                }),
                Ok(plan) => plan.narrows_double.then(|| Compromise {
                    message: format!(
                        "{what} computes in 'float' where C would use 'double', because the profile has no Float64"
                    ),
                    location: module.location(declared),
                    concern: Concern::NarrowedDouble,
                }),
            }
        })
    }
}
