//! The built-in filters of a command: the one that it runs in place of a script, and those that its steps name.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use rsc_runtime::Context;
use rsc_runtime::intrinsics::Intrinsic;

use super::steps::{Call, Step};

/// The name in `intrinsic:NAME`.
pub fn strip_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("intrinsic:")
}

/// The intrinsic, and perhaps the operation, of a call that is written `intrinsic:NAME[.OPERATION]`.
pub fn of_call(call: &Call) -> Option<(&str, Option<&str>)> {
    let text = strip_prefix(call.name.as_deref()?)?;
    Some(text.split_once('.').map_or((text, None), |(name, operation)| (name, Some(operation))))
}

/// The intrinsic and the parameter of a global that is written `NAME.PARAMETER`.
pub fn of_global(name: &str) -> Option<(&str, &str)> {
    name.split_once('.')
}

/// One instance of each intrinsic, however its name is spelt.
#[derive(Default)]
pub struct Intrinsics {
    instances: Vec<Intrinsic>,
    by_spelling: BTreeMap<String, usize>,
    /// Whether the first stands in for the script.
    replaces_script: bool,
}

impl Intrinsics {
    pub fn new(context: &Context, in_place_of_script: Option<&str>, steps: &[Step]) -> Result<Self> {
        let mut all = Self { replaces_script: in_place_of_script.is_some(), ..Self::default() };
        in_place_of_script.map(|name| all.add(context, name)).transpose()?;
        for step in steps {
            let names = match step {
                Step::Launch(calls) => calls.iter().filter_map(of_call).map(|(name, _)| name).collect(),
                Step::Set { name, .. } | Step::GetGlobal(name) => Vec::from_iter(of_global(name).map(|(name, _)| name)),
                _ => Vec::new(),
            };
            names.iter().try_for_each(|name| all.add(context, name)).with_context(|| step.to_string())?;
        }
        Ok(all)
    }

    fn add(&mut self, context: &Context, spelling: &str) -> Result<()> {
        let new = Intrinsic::new(context, spelling)?;
        let index = self.instances.iter().position(|known| known.name() == new.name()).unwrap_or_else(|| {
            self.instances.push(new);
            self.instances.len() - 1
        });
        self.by_spelling.insert(spelling.to_owned(), index);
        Ok(())
    }

    fn in_place_of_script(&self) -> Option<&Intrinsic> {
        self.instances.first().filter(|_| self.replaces_script)
    }

    /// By a name that the steps use.
    pub fn get(&self, spelling: &str) -> &Intrinsic {
        &self.instances[self.by_spelling[spelling]]
    }

    /// The intrinsic and the operation that a call means, unless it means a script's kernel.
    pub fn called_by<'a>(&'a self, call: &'a Call) -> Option<(&'a Intrinsic, &'a str)> {
        let (intrinsic, operation) = match of_call(call) {
            Some((name, operation)) => (self.get(name), operation),
            None => (self.in_place_of_script()?, call.name.as_deref()),
        };
        Some((intrinsic, operation.unwrap_or(intrinsic.operations()[0])))
    }
}
