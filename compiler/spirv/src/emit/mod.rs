//! Legal shaders to one SPIR-V 1.3 module for Vulkan 1.1.
//!
//! The IR defines every operation for every operand, and SPIR-V does not. Whatever a shader's value ranges do not
//! rule out is guarded here, where no pass can take the guard for redundant.
//!
//! `WorkgroupSize` is never declared: it would override the `LocalSize` of every entry in the module.

mod control;
mod extremes;
mod float;
mod gpu;
mod instructions;
mod integer;
mod memory;
mod module;
mod portable;
mod scopes;
#[cfg(test)]
mod tests;
mod writer;

use crate::abi::{Device, Features};
use crate::shader::Shader;
use module::ModuleWriter;
use std::fmt;
use writer::ShaderWriter;

/// What the name of every entry point's function starts with.
const ENTRY_PREFIX: &str = "__rsov_entry_";

/// Writes a module with an entry point for each shader, and gives the optional features that each one uses.
///
/// The shaders' functions come from [`legalize`](crate::legalize::legalize), for the same device. With the `source`
/// that their spans refer to, instructions get their lines.
pub(crate) fn emit(
    shaders: &[Shader],
    device: &Device,
    source: Option<&rsc_ir::Module>,
) -> Result<(Vec<u32>, Vec<Features>), LimitError> {
    let mut module = ModuleWriter::new();
    source.inspect(|source| module.name_sources(source));
    let mut features = Vec::with_capacity(shaders.len());
    for (index, shader) in shaders.iter().enumerate() {
        let written = ShaderWriter::new(&mut module, shader, device).write();
        features.push(written.map_err(|limit| LimitError { shader: index, limit })?);
    }
    Ok((module.finish(), features))
}

/// A shader does not fit in the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct LimitError {
    /// The position of the first shader that does not fit.
    pub shader: usize,
    /// What it passes.
    pub limit: Limit,
}

/// The universal limits of SPIR-V (section 2.17 of its specification) that a script can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    Nesting,
    SwitchCases,
    InstructionWords,
    NameBytes,
    GlobalVariables,
    Ids,
}

impl Limit {
    /// The most that is allowed.
    const fn most(self) -> usize {
        match self {
            Self::Nesting => 1023,
            Self::SwitchCases => 16_383,
            Self::InstructionWords | Self::NameBytes | Self::GlobalVariables => 65_535,
            Self::Ids => 4_194_303,
        }
    }

    fn check(self, count: usize) -> Result<(), Self> {
        if count <= self.most() { Ok(()) } else { Err(self) }
    }
}

/// Completes "runs on the host because ...".
impl fmt::Display for LimitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.limit {
            Limit::Nesting => "levels of nested control flow",
            Limit::SwitchCases => "cases in a switch",
            Limit::InstructionWords => "words in one table or instruction",
            Limit::NameBytes => "bytes in a name",
            Limit::GlobalVariables => "variables in a module",
            Limit::Ids => "values in a module",
        };
        write!(f, "it passes SPIR-V's limit of {} {what}", self.limit.most())
    }
}
