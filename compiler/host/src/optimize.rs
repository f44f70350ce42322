//! What is done to an entry point's IR before it is translated.

use super::binning::Binning;
use super::clamps::unnest_clamps;
use super::code::{EntrySignature, Export};
use super::contract::fuse_products;
use super::devirtualize::devirtualize;
use super::factor::factor_sums;
use super::simd::{self, Kernel, Output, Vectorized};
use super::steering::Word;
use rsc_ir::named_passes::Pass;
use rsc_ir::passes::{Inlining, Prepared, split_exits};
use rsc_ir::{Assumptions, Function, FunctionId, Op};

/// Beyond this many instructions, inlining everything costs more time in Cranelift than it saves.
const MAX_INLINED_SIZE: usize = 6_000;
/// See [`Assumptions::unroll_budget`].
const UNROLL_BUDGET: usize = 400;

/// This crate's passes by name, for the file tests in `lit-tests/passes`.
pub const PASSES: &[(&str, Pass)] = &[
    ("unnest-clamps", |it, id| unnest_clamps(it.function(id), it.assumptions())),
    ("fuse-products", |it, id| fuse_products(it.function(id), it.assumptions())),
    ("groups", likeliest_groups),
];

fn likeliest_groups(prepared: &Prepared<'_>, id: FunctionId) -> Option<Function> {
    let kernel = prepared.module().kernels.iter().position(|kernel| kernel.function == id)?;
    let (shapes, _) = Export::Kernel(kernel).shapes(prepared.module());
    let (function, unchanging) = optimize_entry(prepared, &shapes[0], true);
    let (binning, shared) = (Binning::of(&function, &unchanging), vec![false; unchanging.len()]);
    let assumptions = late_assumptions(prepared, unchanging);
    Some(vectorize(&shared, &function, &shapes[0], &assumptions, &binning).into_iter().next()?.function)
}

/// An entry point's function, and by global whether it leaves it alone.
pub(crate) fn optimize_entry(prepared: &Prepared<'_>, shape: &EntrySignature, optimize: bool) -> (Function, Vec<bool>) {
    let function = prepared.function(shape.function);
    if !optimize {
        return (function.clone(), prepared.unchanging_globals(function));
    }
    let affordable = prepared.inlined_size(shape.function) <= MAX_INLINED_SIZE;
    let inlining = if affordable { Inlining::Everything } else { Inlining::Sensible };
    let mut assumptions = Assumptions { unroll_budget: UNROLL_BUDGET, ..prepared.assumptions().clone() };
    let mut inlined = prepared.optimize(function, inlining, &assumptions);
    if let Some(direct) = devirtualize(&inlined, &assumptions) {
        let mut size = 0;
        direct.walk(Function::BODY, &mut |inst| {
            size += if let Op::Call(callee) = inst.op { prepared.inlined_size(callee) } else { 1 }
        });
        if size <= MAX_INLINED_SIZE {
            inlined = prepared.optimize(&direct, inlining, &assumptions);
        }
    }
    assumptions.unchanging = prepared.unchanging_globals(&inlined);
    let optimized = prepared.optimize(&inlined, Inlining::Sensible, &assumptions);
    let optimized = split_exits(&optimized, &assumptions).unwrap_or(optimized);
    let optimized = unnest_clamps(&optimized, &assumptions).unwrap_or(optimized);
    let optimized = factor_sums(&optimized, &assumptions).unwrap_or(optimized);
    (fuse_products(&optimized, &assumptions).unwrap_or(optimized), assumptions.unchanging)
}

/// For the passes after [`optimize_entry`]. A cell's result must not depend on which of their functions runs it.
pub(crate) fn late_assumptions<'m>(prepared: &Prepared<'m>, unchanging: Vec<bool>) -> Assumptions<'m> {
    Assumptions { unchanging, keeps_approximations: true, ..prepared.assumptions().clone() }
}

/// A kernel's function for launches in which some words of globals hold these values.
pub(crate) fn specialize(function: &Function, assumptions: &Assumptions<'_>, words: &[(Word, u32)]) -> Function {
    let words = words.iter().copied().collect();
    let assumptions = Assumptions { words, unroll_budget: UNROLL_BUDGET, ..assumptions.clone() };
    let known = rsc_ir::passes::optimize(function, &assumptions);
    factor_sums(&known, &assumptions).unwrap_or(known)
}

/// The functions for groups of cells, if there can be any.
pub(crate) fn vectorize(
    shared: &[bool],
    function: &Function,
    shape: &EntrySignature,
    assumptions: &Assumptions<'_>,
    binning: &Binning,
) -> Vec<Vectorized> {
    let cells = shape.pointers.iter().filter(|pointer| pointer.steps || pointer.writable);
    let cell_bytes: &Vec<_> = &cells.map(|cell| cell.own_bytes).collect();
    let written = shape.pointers.iter().find(|pointer| pointer.writable);
    let output = written.map(|pointer| if pointer.steps { Output::Cell } else { Output::Accumulator });
    let tables = &binning.sites;
    let vectorized = simd::vectorize(Kernel { function, assumptions, shared, cell_bytes, output, tables });
    for groups in vectorized.iter().flatten() {
        log::trace!("for groups of {} cells:\n{}", groups.cells, groups.function);
    }
    vectorized
        .inspect_err(|reason| log::debug!("`{}` runs a cell at a time, for {reason}", function.name))
        .unwrap_or_default()
}
