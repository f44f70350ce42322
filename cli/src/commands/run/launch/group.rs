//! Runs a chain as one script group.

use anyhow::{Result, ensure};
use rsc_runtime::{AllocationType, Group, GroupBuilder, Source, Strategy};

use super::stage::{Action, Stage};
use crate::commands::run::session::Session;

impl<'a> Session<'a> {
    pub(super) fn run_group(&mut self, stages: &[Stage<'a>]) -> Result<()> {
        let inputs: Vec<_> = stages.iter().flat_map(|stage| &stage.inputs).collect();
        let outputs: Vec<_> = stages.iter().flat_map(|stage| &stage.output).collect();
        let results = stages.iter().flat_map(|stage| &stage.result);
        let types: Vec<_> = inputs.iter().map(|input| input.allocation_type()).chain(results).cloned().collect();
        let call = stages[0].call;
        let known = self.groups.extract_if(.., |(other, ..)| std::ptr::eq(*other, call)).next();
        let group = match known {
            Some((_, known, group)) if known == types => group,
            _ => self.build_group(stages)?,
        };
        group.run(&inputs, &outputs)?;
        self.groups.push((call, types, group));
        Ok(())
    }

    fn build_group(&self, stages: &[Stage]) -> Result<Group> {
        let mut group = GroupBuilder::new(&self.plan.context);
        if !self.plan.may_fuse {
            group.strategy(Strategy::Split);
        }
        let mut fed: Option<(Source, &AllocationType)> = None;
        for stage in stages {
            let given = stage.inputs.iter().map(|input| (group.input(), input.allocation_type()));
            let (sources, range): (Vec<_>, _) = (fed.into_iter().chain(given).collect(), stage.call.cell_range());
            let step = match stage.action {
                Action::Kernel(script, slot, _) => {
                    ensure!(stage.call.arguments.is_empty(), "a kernel in a chain takes no user data, so no --arg");
                    let step = group.kernel(script, slot)?;
                    sources.iter().for_each(|&(source, _)| group.feed(source, step));
                    group.size(step, stage.shape);
                    group.range(step, range);
                    step
                }
                Action::Intrinsic(intrinsic, operation) => {
                    let result = stage.result.as_ref().expect("an intrinsic has a result");
                    intrinsic.add_to(&mut group, operation, &sources, result, range)?
                }
            };
            if stage.output.is_some() {
                group.output(step.output());
            }
            fed = stage.result.as_ref().map(|result| (step.output(), result));
        }
        Ok(group.build()?)
    }
}
