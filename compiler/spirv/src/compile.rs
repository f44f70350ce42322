//! The order of the steps from a script's IR to SPIR-V.

use crate::abi::{Device, Facts, Fallback, Plan, Routine};
use crate::cell::Script;
use crate::emit::{LimitError, emit};
use crate::floats::{complete_singles, suit_subnormal_mode, with_hardware_sine};
use crate::legalize::{for_translators, legalize};
use crate::memory::spread_over_banks;
use crate::shader::Shader;
use crate::tune::{balance_conversions, share_divisions};
use crate::wrap::shaders_of;
use rsc_ir::Module;
use std::sync::Arc;

/// The SPIR-V of one kernel or reduction, and how to run it.
#[derive(Clone, Debug)]
pub struct Variant {
    /// A module for each of the plan's stages.
    pub spirv: Arc<[Vec<u32>]>,
    /// How to run it.
    pub plan: Plan,
}

/// The best code for a routine on a device, given what is known of a launch. May take milliseconds: keep it.
pub fn lower(
    module: &Module,
    optimize: bool,
    routine: Routine,
    device: &Device,
    facts: &Facts,
) -> Result<Variant, Fallback> {
    rsc_ir::with_deep_stack(|| {
        let device = &device.for_precision(module.precision);
        let module = &*with_hardware_sine(module, device);
        let request = Request { optimize, source_lines: false, device, facts, entry_name: None };
        let (shaders, mut plan) = legal_shaders(&Script::new(module, optimize, device, facts), routine, &request)?;
        let modules = shaders.chunks(1).map(|alone| {
            let (words, used) = emit(alone, device, None).map_err(|error| too_large(module, routine, error))?;
            plan.needs = plan.needs.union(used[0]);
            Ok(words)
        });
        Ok(Variant { spirv: modules.collect::<Result<_, _>>()?, plan })
    })
}

/// One SPIR-V module for some routines, and for each its plan or why it is not there.
pub(crate) struct Compiled {
    pub spirv: Vec<u32>,
    pub plans: Vec<Result<Plan, Fallback>>,
}

/// What to compile routines for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub optimize: bool,
    pub source_lines: bool,
    pub device: &'a Device,
    pub facts: &'a Facts,
    /// A name for the entry point in place of the kernel's.
    pub entry_name: Option<&'a str>,
}

/// A name for a reduction's stage that is an identifier, which translators keep, and that no kernel has.
fn without_dot(module: &Module, name: &str) -> Option<String> {
    let (reduction, stage) = name.split_once('.')?;
    let mut names = (0..).map(|tries| format!("{reduction}_{}{stage}", "stage_".repeat(tries)));
    names.find(|name| module.kernels.iter().all(|kernel| kernel.name != *name))
}

fn legal_shaders(
    script: &Script<'_>,
    routine: Routine,
    request: &Request<'_>,
) -> Result<(Vec<Shader>, Plan), Fallback> {
    let device = request.device;
    let (mut stages, mut plan) = shaders_of(script, routine)?;
    for (shader, entry) in stages.iter_mut().zip(&mut plan.stages) {
        spread_over_banks(shader, entry, request.facts);
        shader.function = legalize(&shader.function, device);
        if device.is_nvidia() && device.features.float32_modes.subnormals {
            suit_subnormal_mode(&mut shader.function);
        }
        if request.optimize {
            share_divisions(&mut shader.function);
            balance_conversions(&mut shader.function, device);
        }
        complete_singles(&mut shader.function, device.arithmetic);
        if device.translated {
            for_translators(&mut shader.function);
        }
        let renamed = device.translated.then(|| without_dot(script.prepared.module(), &entry.name)).flatten();
        if let Some(name) = request.entry_name.map(String::from).or(renamed) {
            (shader.name, entry.name) = (name.clone(), name);
        }
    }
    Ok((stages, plan))
}

fn too_large(module: &Module, routine: Routine, error: LimitError) -> Fallback {
    Fallback { reason: error.to_string(), span: module.span_of(routine) }
}

pub(crate) fn compile(module: &Module, routines: &[Routine], request: &Request<'_>) -> Compiled {
    rsc_ir::with_deep_stack(|| {
        let device = &request.device.for_precision(module.precision);
        let script = Script::new(module, request.optimize, device, request.facts);
        // Each shader with the position of its routine.
        let (mut owners, mut shaders): (Vec<usize>, Vec<Shader>) = (Vec::new(), Vec::new());
        let mut lower = |(position, &routine): (usize, &Routine)| {
            let (stages, plan) = legal_shaders(&script, routine, &Request { device, ..*request })?;
            owners.extend(stages.iter().map(|_| position));
            shaders.extend(stages);
            Ok(plan)
        };
        let mut plans: Vec<Result<Plan, Fallback>> = routines.iter().enumerate().map(&mut lower).collect();
        let (spirv, features) = loop {
            match emit(&shaders, device, request.source_lines.then_some(module)) {
                Ok(emitted) => break emitted,
                Err(error) => {
                    let owner = owners[error.shader];
                    plans[owner] = Err(too_large(module, routines[owner], error));
                    (owners, shaders) = owners.into_iter().zip(shaders).filter(|it| it.0 != owner).unzip();
                }
            }
        };
        for (owner, used) in owners.into_iter().zip(features) {
            if let Ok(plan) = &mut plans[owner] {
                plan.needs = plan.needs.union(used);
            }
        }
        Compiled { spirv, plans }
    })
}
