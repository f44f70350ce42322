//! A script with its SPIR-V, for one profile.

use crate::abi::{Facts, Fallback, Options, Plan, Routine};
use crate::compile::{Compiled, Request, compile};
use rsc_ir::Module;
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
        let Compiled { spirv, plans } =
            compile_for_profile(&module, &module.routines().collect::<Vec<_>>(), options, None);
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

    /// How to run a routine of [`spirv`](Self::spirv), or why it runs on the host.
    pub fn plan(&self, routine: Routine) -> Result<&Plan, &Fallback> {
        match routine {
            Routine::Kernel(index) => &self.plans[index as usize],
            Routine::Reduction(index) => &self.plans[self.module.kernels.len() + index as usize],
        }
        .as_ref()
    }

    /// A program with only this kernel in its SPIR-V, under another entry name, for hosts that insist on `main`.
    pub fn only_kernel(&self, kernel: u32, entry_name: &str) -> Result<Self, Fallback> {
        let mut module = self.module.clone();
        module.kernels = vec![module.kernels.swap_remove(kernel as usize)];
        module.reductions.clear();
        module.invokables.clear();
        let options = self.options;
        let Compiled { spirv, mut plans } =
            compile_for_profile(&self.module, &[Routine::Kernel(kernel)], options, Some(entry_name));
        Ok(Self { module, options, spirv: spirv.into(), plans: vec![Ok(plans.remove(0)?)] })
    }
}

fn compile_for_profile(module: &Module, routines: &[Routine], options: Options, entry_name: Option<&str>) -> Compiled {
    let Options { optimize, source_lines, profile, .. } = options;
    let (device, facts) = (&profile.device(), &Facts::default());
    compile(module, routines, &Request { optimize, source_lines, device, facts, entry_name })
}
