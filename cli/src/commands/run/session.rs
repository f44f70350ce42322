//! What the steps of one run share. The modules for each kind of step add the methods.

use std::collections::BTreeMap;

use rsc_ir::Module;
use rsc_runtime::{RawAllocation, Script};

use super::intrinsic::Intrinsics;
use crate::data::Types;
use crate::files::Files;

pub struct Session<'a> {
    pub script: &'a Script,
    pub intrinsics: &'a Intrinsics,
    pub module: &'a Module,
    pub types: Types,
    /// The allocations named `@NAME` that no global holds.
    pub temporaries: BTreeMap<String, RawAllocation>,
    pub files: Files,
}

impl<'a> Session<'a> {
    pub fn new(script: &'a Script, intrinsics: &'a Intrinsics) -> Self {
        let module = script.program().module();
        Self {
            script,
            intrinsics,
            module,
            types: Types::of(module),
            temporaries: BTreeMap::new(),
            files: Files::default(),
        }
    }
}
