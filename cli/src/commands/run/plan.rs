//! What a command has settled before its first step, and the instances that the steps act on.

use anyhow::{Context as _, Result};
use rsc_runtime::intrinsics::Intrinsic;
use rsc_runtime::{Context, Script};

use super::scripts::Scripts;
use super::steps::{Call, Step};
use crate::data::picture::Alpha;
use crate::data::{Store, Types};

/// It stays the same for every file of `--each`.
pub struct Plan<'a> {
    pub context: Context,
    pub scripts: Scripts,
    /// The built-in filter that stands in for a script, and is the only one of `scripts`.
    pub intrinsic: Option<&'a str>,
    pub steps: &'a [Step],
    pub types: Types,
    pub alpha: Option<Alpha>,
    /// False if each chain is built once for every file, so that fusing costs more than it saves, or is checked.
    pub may_fuse: bool,
}

impl Plan<'_> {
    pub fn store(&self) -> Store {
        Store { types: self.types.clone(), alpha: self.alpha, ..Store::default() }
    }
}

/// The name in `intrinsic:NAME`.
pub fn intrinsic_name(text: &str) -> Option<&str> {
    text.strip_prefix("intrinsic:")
}

/// The intrinsic, and perhaps the operation, of a call that is written `intrinsic:NAME[.OPERATION]`.
pub fn intrinsic_of(call: &Call) -> Option<(&str, Option<&str>)> {
    let text = intrinsic_name(call.name.as_deref()?)?;
    Some(text.split_once('.').map_or((text, None), |(name, operation)| (name, Some(operation))))
}

/// One instance of each script, and of each intrinsic however its name is spelt.
pub struct Instances {
    pub scripts: Vec<Script>,
    intrinsics: Vec<Intrinsic>,
    spellings: Vec<(String, usize)>,
    /// Whether the first intrinsic stands in for the script.
    replaces_script: bool,
}

impl Instances {
    /// Runs each script's `init()`.
    pub fn new(plan: &Plan) -> Result<Self> {
        let (scripts, intrinsics, spellings) = Default::default();
        let mut all = Self { scripts, intrinsics, spellings, replaces_script: plan.intrinsic.is_some() };
        if let Some(name) = plan.intrinsic {
            all.add(&plan.context, name)?;
            all.scripts.push(all.intrinsics[0].script().clone());
        }
        for step in plan.steps {
            let owner = match step {
                Step::Set { name, .. } | Step::GetGlobal(name) => name.rsplit_once('.').map(|(owner, _)| owner),
                _ => None,
            };
            let called = step.calls().iter().filter_map(intrinsic_of).map(|(name, _)| name);
            for name in called.chain(owner.filter(|owner| plan.scripts.named(owner).is_none())) {
                all.add(&plan.context, name).with_context(|| step.to_string())?;
            }
        }
        for script in &plan.scripts.0[all.scripts.len()..] {
            let program = script.audited.as_ref().map_or(&script.program, |(program, _)| program);
            all.scripts.push(Script::new(&plan.context, program)?);
        }
        Ok(all)
    }

    fn add(&mut self, context: &Context, spelling: &str) -> Result<()> {
        if self.intrinsic(spelling).is_none() {
            let new = Intrinsic::new(context, spelling)?;
            let index = self.intrinsics.iter().position(|known| known.name() == new.name()).unwrap_or_else(|| {
                self.intrinsics.push(new);
                self.intrinsics.len() - 1
            });
            self.spellings.push((spelling.to_owned(), index));
        }
        Ok(())
    }

    /// By a name that the steps use.
    pub fn intrinsic(&self, spelling: &str) -> Option<&Intrinsic> {
        self.spellings.iter().find(|(known, _)| known == spelling).map(|&(_, index)| &self.intrinsics[index])
    }

    /// The intrinsic and the operation that a call means, unless it means a script's kernel.
    pub fn called_by<'a>(&'a self, call: &'a Call) -> Option<(&'a Intrinsic, &'a str)> {
        let (intrinsic, operation) = match intrinsic_of(call) {
            Some((name, operation)) => (self.intrinsic(name)?, operation),
            None => (self.intrinsics.first().filter(|_| self.replaces_script)?, call.name.as_deref()),
        };
        Some((intrinsic, operation.unwrap_or(intrinsic.operations()[0])))
    }
}
