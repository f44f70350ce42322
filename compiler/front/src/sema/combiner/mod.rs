//! Reductions that have no combiner, for which the accumulator function stands in.
//!
//! Android's CPU driver runs such a reduction on one thread, so a script like `*sum += v * v` works there, though it
//! squares partial sums when it is shared out. [`samples`] proves that for a warning, and [`sums`] writes the combiner
//! that was meant.

mod samples;
mod sums;

use rsc_ir::passes::Prepared;
use rsc_ir::{Builder, Module, Value};

use super::tree::Program;
use crate::diagnostic::Diagnostic;
use crate::session::Session;
use crate::warning::Warning;

/// Bounds the work on one script.
const MAX_REDUCTIONS: usize = 64;

/// `module` is what `program` was lowered to.
pub fn supply(program: &Program, module: &mut Module, session: &mut Session) {
    let reductions = program.exports.reductions.iter().zip(&module.reductions);
    let lacking: Vec<_> = reductions.filter(|(source, _)| source.combiner.is_none()).take(MAX_REDUCTIONS).collect();
    if lacking.is_empty() {
        return;
    }
    let with_samples = samples::with_constant_globals(module.clone());
    let (as_written, with_samples) = (Prepared::new(module, false), Prepared::new(&with_samples, false));
    let mut combiners = Vec::new();
    for (source, reduction) in lacking {
        let combiner = sums::combiner(&as_written, reduction);
        if let Some(proof) = samples::counterexample(&with_samples, reduction) {
            let (function, state) = (&program.functions[source.accumulator.function], program.types.show(source.state));
            let message = format!(
                "reduction '{}' has no combiner, and its accumulator '{}' cannot serve as one",
                source.name, function.name
            );
            let outcome = match combiner {
                Some(_) => "since it only adds, rsc adds the threads' results in its place",
                None => "so its result depends on the device",
            };
            let help = format!("add 'combiner(NAME)', with 'static void NAME({state} *total, const {state} *other)'");
            let warning = Diagnostic::warning(Warning::MissingCombiner, function.span, message);
            session.report(warning.note(proof).note(outcome).help(help));
        }
        combiners.extend(combiner.map(|function| (reduction.combine, function)));
    }
    for (id, function) in combiners {
        module.functions[id.index()] = function;
    }
}

fn displaced(b: &mut Builder<'_>, pointer: Value, offset: u32) -> Value {
    let offset = b.u32(offset);
    b.offset_pointer(pointer, offset)
}
