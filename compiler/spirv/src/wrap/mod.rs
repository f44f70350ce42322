//! Wraps cell functions in entry points, which map a dispatch's threads to cells.

mod kernel;
mod layout;
mod reduction;
mod stages;
mod tiles;

use crate::abi::{Fallback, Plan, Routine};
use crate::cell::{Lowering, Script};
use crate::shader::Shader;
use stages::{EntryShape, Stages};

/// The shaders of a routine, one for each stage of its plan.
pub(crate) fn shaders_of(script: &Script<'_>, routine: Routine) -> Result<(Vec<Shader>, Plan), Fallback> {
    let module = script.prepared.module();
    let mut stages = Stages { lowering: Lowering::new(script, routine), shaders: Vec::new() };
    match routine {
        Routine::Kernel(index) => stages.kernel(&module.kernels[index as usize])?,
        Routine::Reduction(index) => stages.reduction(&module.reductions[index as usize])?,
    }
    Ok((stages.shaders, stages.lowering.plan))
}
