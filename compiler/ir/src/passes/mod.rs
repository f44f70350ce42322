//! The passes that both engines share.
//!
//! [`Prepared`] is the way in: it gives a module's functions in good order, ready for an engine's own lowering.

mod effects;
mod exits;
mod prepare;
mod promote;
mod races;
mod simplify;
mod sweep;
mod switches;

pub use crate::inspect::{Counter, ExitTest, LoopShape};
pub use effects::escaping_globals;
pub use exits::split_exits;
pub use prepare::{Inlining, Prepared};
pub(crate) use promote::promote;
pub use races::CellOrder;
pub(crate) use simplify::simplify;
pub use simplify::{AtOnce, inline_into, unroll_partly};
pub use sweep::sweep;
pub use switches::tabulate_switches;

use crate::rewrite::{Rewrite, Rewriter};
use crate::{Assumptions, Builder, Function};

/// One pass uncovers work for another: a pointer to a local is seen through, an inner loop unrolls. Deeper chains than
/// this stay as they are, which is slower but right.
const MAX_ROUNDS: usize = 12;

/// Copies a function through a pass, and drops what that leaves unused.
pub fn apply(pass: &mut dyn Rewrite, source: &Function, assumptions: Option<&Assumptions<'_>>) -> Function {
    let b = assumptions.into_iter().fold(Builder::like(source), |b, known| b.assuming(known));
    let mut function = Rewriter::new(source, b).run(pass);
    sweep(&mut function);
    function
}

/// Folds, promotes locals to SSA values, unrolls and drops dead code, until little is left to gain.
pub fn optimize(function: &Function, assumptions: &Assumptions<'_>) -> Function {
    let (function, progress) = simplify::simplify(function, assumptions, &mut |_| None);
    finish_optimizing(function, progress, assumptions)
}

/// Goes on with a function that has been simplified once, with or without `progress` to follow up.
fn finish_optimizing(mut function: Function, mut progress: bool, assumptions: &Assumptions<'_>) -> Function {
    for _ in 0..MAX_ROUNDS {
        sweep(&mut function);
        if let Some(promoted) = promote::promote(&function, assumptions) {
            function = promoted;
            // Only a construct leaves anything for the simplifier to find.
            progress |= function.block_count() > 1;
            continue;
        }
        if !progress {
            break;
        }
        (function, progress) = simplify::simplify(&function, assumptions, &mut |_| None);
    }
    sweep(&mut function);
    #[cfg(debug_assertions)]
    if let Err(error) = crate::verify_function(&function) {
        panic!("{error}");
    }
    function
}
