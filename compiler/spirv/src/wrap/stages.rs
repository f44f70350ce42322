//! The entry points of one routine, as they are written.

use crate::abi::{Entry, Fallback, Grid, Tiling};
use crate::cell::Lowering;
use crate::memory::lower_memory;
use crate::shader::Shader;
use crate::tune::{Target, Tuning};
use rsc_ir::Function;

/// What an entry point looks like from outside.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub grid: Grid,
    pub workgroup_size: u32,
    pub cells: [u32; 2],
    pub max_width_log2: u32,
    pub is_spread: bool,
}

impl Shape {
    pub(super) fn new(grid: Grid, tuning: &Tuning) -> Self {
        let Tiling { cells, max_width_log2, workgroup_size } = tuning.tiling;
        Self { grid, workgroup_size, cells, max_width_log2, is_spread: tuning.is_spread }
    }
}

pub(super) struct Stages<'a> {
    pub lowering: Lowering<'a>,
    pub shaders: Vec<Shader>,
}

impl<'a> Stages<'a> {
    /// What tuning may know and ask for.
    pub(super) fn target(&mut self) -> Target<'_, 'a> {
        let Lowering { script, module, spaces, words, plan, .. } = &mut self.lowering;
        Target { module, device: script.device, facts: script.facts, words, spaces, plan }
    }

    /// Adds a finished wrapper to the plan, as a stage with the wrapper's name.
    pub(super) fn add(&mut self, wrapper: Function, shape: Shape) -> Result<(), Fallback> {
        let Shape { grid, workgroup_size, cells, max_width_log2, is_spread } = shape;
        let (name, max_width_log2) = (wrapper.name.clone(), max_width_log2.min(workgroup_size.ilog2()));
        let mut entry = Entry { name, workgroup_size, cells, max_width_log2, is_spread, grid, ..Entry::default() };
        self.shaders.push(lower_memory(&mut self.lowering, wrapper, &mut entry)?);
        self.lowering.plan.stages.push(entry);
        Ok(())
    }
}
