//! The order of the steps from a script's IR to SPIR-V.

use crate::Options;
use crate::abi::{Device, Facts, Fallback, Plan, Routine};
use rsc_ir::{Module, Span};

pub(crate) fn routines(module: &Module) -> impl Iterator<Item = Routine> + use<> {
    let kernels = (0..module.kernels.len() as u32).map(Routine::Kernel);
    kernels.chain((0..module.reductions.len() as u32).map(Routine::Reduction))
}

fn unsupported() -> Fallback {
    Fallback { reason: "the back end has no lowering for it".into(), span: Span::NONE }
}

pub(crate) fn whole_module(module: &Module, _: Options) -> (Vec<u32>, Vec<Result<Plan, Fallback>>) {
    (Vec::new(), routines(module).map(|_| Err(unsupported())).collect())
}

pub(crate) fn one_routine(
    _: &Module,
    _: Routine,
    _: bool,
    _: &Device,
    _: &Facts,
    _: Option<&str>,
) -> Result<(Vec<u32>, Plan), Fallback> {
    Err(unsupported())
}
