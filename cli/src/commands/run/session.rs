//! What the steps of one run share. The modules for each kind of step add the methods.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rsc_runtime::{AllocationType, Group, RawAllocation, Script};

use super::plan::{Instances, Plan};
use super::pointers::Packed;
use super::scripts::Slot;
use super::steps::{Call, Step};
use crate::console;
use crate::data::picture::Picture;
use crate::data::{Cells, DataFile, Store};
use crate::value::json_cells;

pub struct Session<'a> {
    pub plan: &'a Plan<'a>,
    pub instances: &'a Instances,
    pub store: Store,
    /// The allocations named `@NAME` that no global holds.
    pub temporaries: BTreeMap<String, RawAllocation>,
    /// By the name of a global, a parameter or a temporary, the image that its cells came from.
    pub origins: BTreeMap<String, Arc<Picture>>,
    pub packed: Vec<Packed>,
    /// The group of each chain that has run, by its first call, with the types that it was built for.
    pub groups: Vec<(&'a Call, Vec<AllocationType>, Group)>,
}

/// An allocation, and the image that its cells came from.
#[derive(Clone)]
pub struct Held {
    pub cells: RawAllocation,
    pub picture: Option<Arc<Picture>>,
}

impl<'a> Session<'a> {
    pub fn new(plan: &'a Plan, instances: &'a Instances, store: Store) -> Result<Self> {
        let (temporaries, origins, packed, groups) = Default::default();
        let mut session = Self { plan, instances, store, temporaries, origins, packed, groups };
        session.conclude(Ok(())).context("init")?;
        Ok(session)
    }

    pub fn script(&self, slot: Slot) -> &'a Script {
        &self.instances.scripts[slot.script]
    }

    pub fn run(&mut self, step: &'a Step) -> Result<()> {
        let result = match step {
            Step::Set { name, value } => self.set(name, value),
            Step::Launch(calls) => self.launch(calls),
            Step::Reduce(call) => self.reduce(call),
            Step::Invoke(call) => self.invoke(call),
            Step::GetGlobal(name) => self.get(name),
            Step::GetAllocation(name) => self.named(name).and_then(|held| self.print_cells(&held.cells)),
            Step::Stats(name) => self.stats(name),
            Step::Save { name, file } => self.named(name).and_then(|held| self.save(&held, file)),
        };
        self.conclude(result).with_context(|| step.to_string())
    }

    /// Waits for a step, which lays a fault at the one that caused it.
    fn conclude(&mut self, result: Result<()>) -> Result<()> {
        match result.and_then(|()| Ok(self.plan.context.finish()?)) {
            Ok(()) => self.require_no_faults().and_then(|()| self.reconcile()),
            Err(error) if matches!(error.downcast_ref(), Some(rsc_runtime::Error::Fault(_))) => {
                // What was counted before the fault may well be its cause.
                let counted = self.instances.scripts.iter().try_for_each(|script| Ok(script.accept_incomplete()?));
                Err(match counted.and_then(|()| self.faults()) {
                    Ok(faults) if !faults.is_empty() => anyhow!("{}\nand then stopped at {error:#}", faults.join("\n")),
                    _ => error,
                })
            }
            Err(error) => Err(error),
        }
    }

    /// What `--checked` has counted.
    fn faults(&self) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        for (compiled, script) in self.plan.scripts.0.iter().zip(&self.instances.scripts) {
            if let Some((program, audit)) = &compiled.audited {
                faults.extend(audit.explain(program.module(), script.get(audit.table.index())?.bytes()));
            }
        }
        Ok(faults)
    }

    pub fn require_no_faults(&self) -> Result<()> {
        let faults = self.faults()?;
        if faults.is_empty() { Ok(()) } else { Err(anyhow!(faults.join("\n"))) }
    }

    /// Prints a result, on standard error if standard output is taken by cells.
    pub fn print(&self, result: impl Display) -> Result<()> {
        if self.plan.steps.iter().flat_map(Step::outputs).any(DataFile::is_standard) {
            console::note(result);
            return Ok(());
        }
        console::print(result)
    }

    pub fn print_cells(&self, allocation: &RawAllocation) -> Result<()> {
        let cells = Cells::download(allocation)?;
        self.print(json_cells(&cells.element, &cells.bytes))
    }
}
