//! What the values that differ from cell to cell are computed from.

use rsc_ir::analysis::Varying;
use rsc_ir::{Conversion, Function, Op};

/// Each takes in those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    /// Integer arithmetic on the coordinates, so that most neighbours reach neighbouring bytes.
    Coordinates,
    /// A float that is cut to an integer, as when a picture is scaled.
    Sampling,
    Data,
}

/// By value.
pub(super) fn origins(function: &Function, varying: &Varying) -> Vec<Origin> {
    let mut origins = vec![Origin::Coordinates; function.value_count()];
    function.walk(Function::BODY, &mut |inst| {
        let own = match inst.op {
            Op::Load | Op::Atomic(_) => Origin::Data,
            Op::Convert(Conversion::FloatToSigned | Conversion::FloatToUnsigned) => Origin::Sampling,
            _ => Origin::Coordinates,
        };
        let origin = inst.args.iter().map(|arg| origins[arg.index()]).fold(own, Origin::max);
        let values = inst.results.iter().chain(inst.blocks.iter().flat_map(|&block| &function[block].params));
        values.filter(|&&it| varying.value(it)).for_each(|it| origins[it.index()] = origin);
    });
    origins
}
