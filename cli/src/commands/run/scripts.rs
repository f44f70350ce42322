//! The scripts of a command, and what the names in its steps mean.
//!
//! A name may be written `SCRIPT.NAME`, and must be if several scripts have it.

use std::sync::OnceLock;

use anyhow::{Context, Result, bail, ensure};
use rsc_ir::interface::Input;
use rsc_ir::{FunctionId, Module};
use rsc_runtime::Program;

use super::steps::{Call, Step};
use crate::inspect::{Audit, Usage};
use crate::words::{self, count};

/// A script, and one of its globals, kernels, reductions or invokables.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    pub script: usize,
    pub index: usize,
}

pub struct Compiled {
    pub program: Program,
    /// Under `--checked`, what runs in its place.
    pub audited: Option<(Program, Audit)>,
    usage: OnceLock<Usage>,
}

impl Compiled {
    pub fn new(program: Program, audited: Option<(Program, Audit)>) -> Self {
        Self { program, audited, usage: OnceLock::new() }
    }
}

pub struct Scripts(pub Vec<Compiled>);

impl Scripts {
    pub fn module(&self, script: usize) -> &Module {
        self.0[script].program.module()
    }

    pub fn modules(&self) -> impl Iterator<Item = &Module> + Clone {
        self.0.iter().map(|script| &**script.program.module())
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.modules().position(|module| module.name == name)
    }

    /// The script that a name belongs to, which is the first if none `has` it, and the name within that.
    fn owner<'n>(&self, name: &'n str, has: impl Fn(&Module, &str) -> bool) -> Result<(usize, &'n str)> {
        if let Some((script, name)) = name.rsplit_once('.') {
            return Ok((words::find("script", script, self.modules().map(|module| &module.name))?, name));
        }
        let owners: Vec<_> = self.modules().enumerate().filter(|(_, module)| has(module, name)).collect();
        let spellings = words::list(owners.iter().map(|(_, module)| format!("{}.{name}", module.name)));
        ensure!(owners.len() < 2, "several scripts have `{name}`; write one of {spellings}");
        Ok((owners.first().map_or(0, |&(script, _)| script), name))
    }

    fn find(&self, noun: &str, name: &str, names: impl Fn(&Module) -> Vec<&str>) -> Result<Slot> {
        let (script, name) = self.owner(name, |module, name| names(module).contains(&name))?;
        Ok(Slot { script, index: words::find(noun, name, names(self.module(script)))? })
    }

    /// A global that the host can see.
    pub fn global(&self, name: &str) -> Result<Slot> {
        let (script, name) = self.owner(name, |module, name| find_global(module, name).is_ok())?;
        Ok(Slot { script, index: find_global(self.module(script), name)? })
    }

    /// As [`global`](Self::global), but it is no error if there is none.
    pub fn try_global(&self, name: &str) -> Result<Option<Slot>> {
        let (script, name) = self.owner(name, |module, name| find_global(module, name).is_ok())?;
        Ok(find_global(self.module(script), name).ok().map(|index| Slot { script, index }))
    }

    /// The kernel that a call names, else the first script's only kernel or its `root`.
    pub fn kernel(&self, call: &Call) -> Result<Slot> {
        fn names(module: &Module) -> Vec<&str> {
            module.kernels.iter().map(|kernel| &*kernel.name).collect()
        }
        let all = names(self.module(0));
        let index = match (&call.name, all.len()) {
            (Some(name), _) => return self.find("kernel", name, names),
            (None, 0) => bail!("the script has no kernels"),
            (None, 1) => Some(0),
            (None, _) => all.iter().position(|&name| name == "root"),
        };
        let index =
            index.with_context(|| format!("there is none; put --kernel and one of {} first", words::list(all)))?;
        Ok(Slot { script: 0, index })
    }

    pub fn reduction(&self, call: &Call) -> Result<Slot> {
        let name = call.name.as_deref().unwrap_or_default();
        self.find("reduction", name, |module| module.reductions.iter().map(|reduction| &*reduction.name).collect())
    }

    /// An invokable that takes the call's arguments.
    pub fn invokable(&self, call: &Call) -> Result<Slot> {
        let name = call.name.as_deref().unwrap_or_default();
        let slot = self.find("invokable", name, |module| module.invokables.iter().map(|it| &*it.name).collect())?;
        let parameters = &self.module(slot.script).invokables[slot.index].parameters.fields;
        let signature: Vec<_> = parameters.iter().map(|field| format!("{} {}", field.ty, field.name)).collect();
        ensure!(
            parameters.len() == call.arguments.len(),
            "`{name}({})` takes {}, but --arg gives {}",
            signature.join(", "),
            count(parameters.len(), "argument"),
            call.arguments.len()
        );
        Ok(slot)
    }

    /// How the parts of a script that the steps run read its allocations.
    pub fn usage(&self, script: usize, steps: &[Step]) -> &Usage {
        let module = self.module(script);
        let called = |step: &Step, call: &Call| -> Option<FunctionId> {
            let own = |slot: Result<Slot>| slot.ok().filter(|slot| slot.script == script).map(|slot| slot.index);
            match step {
                Step::Launch(_) => Some(module.kernels[own(self.kernel(call))?].function),
                Step::Reduce(_) => Some(module.reductions[own(self.reduction(call))?].accumulate),
                _ => Some(module.invokables[own(self.invokable(call))?].function),
            }
        };
        let roots = steps.iter().flat_map(|step| step.calls().iter().filter_map(move |call| called(step, call)));
        self.0[script].usage.get_or_init(|| Usage::of(module, roots.collect()))
    }
}

pub fn find_global(module: &Module, name: &str) -> Result<usize> {
    let (exported, hidden): (Vec<_>, Vec<_>) = module.globals.iter().enumerate().partition(|(_, g)| g.exported);
    match words::find("global", name, exported.iter().map(|(_, global)| &global.name)) {
        Err(_) if hidden.iter().any(|(_, global)| global.name == name) => {
            bail!("`{name}` is static, so only the script can see it")
        }
        found => Ok(exported[found?].0),
    }
}

pub fn require_inputs(name: &str, parameters: &[Input], call: &Call) -> Result<()> {
    if parameters.len() != call.inputs.len() {
        let wanted = words::list(parameters.iter().map(|input| format!("{} {}", input.ty, input.name)));
        let wanted = if wanted.is_empty() { wanted } else { format!(" ({wanted})") };
        let takes = count(parameters.len(), "input");
        bail!("`{name}` takes {takes}{wanted}, but is followed by {} --in", call.inputs.len());
    }
    Ok(())
}
