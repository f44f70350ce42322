//! A script with its SPIR-V: what the compiler hands to the runtime.

use crate::abi::{Device, Entry, Facts, Fallback, Options, Plan, Routine};
use crate::compile::{Compiled, Request, Variant, compile, lower};
use rsc_ir::{Module, Precision};
use std::sync::Arc;

/// A compiled script: its IR, and one SPIR-V module with every kernel and reduction that a GPU can run.
#[derive(Clone, Debug)]
pub struct Program {
    module: Module,
    options: Options,
    spirv: Arc<[u32]>,
    plans: Vec<Result<Plan, Fallback>>,
}

impl Program {
    /// Compiles a module's kernels and reductions.
    pub fn new(module: Module, options: Options) -> Self {
        let request = Request {
            optimize: options.optimize,
            source_lines: options.source_lines,
            device: &options.profile.device(),
            facts: &Facts::default(),
            entry_name: None,
        };
        let Compiled { spirv, plans } = compile(&module, &module.routines().collect::<Vec<_>>(), &request);
        Self { module, options, spirv: spirv.into(), plans }
    }

    /// The IR.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// How it was compiled.
    pub fn options(&self) -> Options {
        self.options
    }

    /// The SPIR-V module. It has no entry point if nothing runs on the GPU.
    pub fn spirv(&self) -> &Arc<[u32]> {
        &self.spirv
    }

    /// The kernels, then the reductions.
    pub fn routines(&self) -> impl Iterator<Item = Routine> + use<> {
        self.module.routines()
    }

    /// How to run a routine of [`spirv`](Self::spirv), or why it runs on the host.
    pub fn plan(&self, routine: Routine) -> Result<&Plan, &Fallback> {
        match routine {
            Routine::Kernel(index) => &self.plans[index as usize],
            Routine::Reduction(index) => &self.plans[self.module.kernels.len() + index as usize],
        }
        .as_ref()
    }

    /// The best code for a routine on a device, given what is known of a launch. May take milliseconds: keep it.
    pub fn lower(&self, routine: Routine, device: &Device, facts: &Facts) -> Result<Variant, Fallback> {
        if let Some(plan) =
            self.plan(routine).ok().filter(|plan| *facts == Facts::default() && self.suits(routine, plan, device))
        {
            return Ok(Variant { spirv: self.spirv.clone(), plan: plan.clone() });
        }
        lower(&self.module, self.options.optimize, routine, device, facts)
    }

    /// Whether a device can run a routine as it was compiled, and has nothing that would make it better.
    fn suits(&self, routine: Routine, plan: &Plan, device: &Device) -> bool {
        let offered = device.features;
        let fits = |entry: &Entry| {
            entry.workgroup_size <= device.max_workgroup_size
                && entry.bindings.len() <= device.max_storage_buffers as usize
        };
        let floats = |it: &Device| (it.arithmetic, it.features.float32_modes, it.features.float64_modes);
        let computes_alike = floats(device) == floats(&self.options.profile.device());
        let would_gain = device.is_nvidia()
            || plan.gains_from_large_workgroups
                && device.max_workgroup_size > self.options.profile.device().max_workgroup_size
            || offered.float64 && (plan.narrows_double || plan.emulates_floats)
            || self.module.precision == Precision::Full && !computes_alike
            || offered.subgroup_shuffle && matches!(routine, Routine::Reduction(_));
        offered.union(plan.needs) == offered && plan.stages.iter().all(fits) && !would_gain
    }

    /// A program with only this kernel in its SPIR-V, under another entry name, for hosts that insist on `main`.
    pub fn only_kernel(&self, kernel: u32, entry_name: &str) -> Result<Self, Fallback> {
        let mut module = self.module.clone();
        module.kernels = vec![module.kernels.swap_remove(kernel as usize)];
        module.reductions.clear();
        module.invokables.clear();
        let (options, entry_name) = (self.options, Some(entry_name));
        let request = Request {
            optimize: options.optimize,
            source_lines: options.source_lines,
            device: &options.profile.device(),
            facts: &Facts::default(),
            entry_name,
        };
        let Compiled { spirv, mut plans } = compile(&self.module, &[Routine::Kernel(kernel)], &request);
        Ok(Self { module, options, spirv: spirv.into(), plans: vec![Ok(plans.remove(0)?)] })
    }
}
