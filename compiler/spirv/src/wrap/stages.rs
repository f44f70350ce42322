//! The entry points of one routine, as they are written.

use crate::abi::{Entry, Facts, Fallback, Grid, Tiling};
use crate::cell::Lowering;
use crate::memory::lower_memory;
use crate::shader::Shader;
use crate::tune::{Target, Tuning};
use rsc_ir::Function;

/// What an entry point looks like from outside.
#[derive(Clone, Copy)]
pub(super) struct EntryShape {
    pub grid: Grid,
    pub workgroup_size: u32,
    pub cells: [u32; 2],
    pub max_width_log2: u32,
    pub has_fixed_width: bool,
    pub team_log2: u32,
}

impl EntryShape {
    pub(super) fn new(grid: Grid, tuning: &Tuning, facts: &Facts) -> Self {
        let Tiling { cells, max_width_log2, workgroup_size } = tuning.tiling;
        let max_width_log2 = max_width_log2.min(workgroup_size.ilog2());
        // A thread finds its cells sooner if it knows the width, and a broad launch has room for a squarish workgroup.
        let spans = [cells[0] << max_width_log2, cells[1] * (workgroup_size >> max_width_log2)];
        let fits = facts.is_broad
            && grid == Grid::Tiled
            && tuning.team_log2 == 0
            && max_width_log2 <= 5
            && spans.iter().all(|&it| it <= Facts::BROAD);
        Self {
            grid,
            workgroup_size,
            cells,
            max_width_log2,
            has_fixed_width: tuning.staged.is_some() || fits,
            team_log2: tuning.team_log2,
        }
    }
}

pub(super) struct Stages<'a> {
    pub lowering: Lowering<'a>,
    pub shaders: Vec<Shader>,
}

impl<'a> Stages<'a> {
    /// What tuning may know and ask for.
    pub(super) fn target(&mut self) -> Target<'_, 'a> {
        let Lowering { script, module, routine, spaces, words, plan, .. } = &mut self.lowering;
        Target { module, routine: *routine, device: script.device, facts: script.facts, words, spaces, plan }
    }

    /// Adds a finished wrapper to the plan, as a stage with the wrapper's name.
    pub(super) fn add(&mut self, wrapper: Function, shape: EntryShape) -> Result<(), Fallback> {
        let EntryShape { grid, workgroup_size, cells, max_width_log2, has_fixed_width, team_log2 } = shape;
        let (name, max_width_log2) = (wrapper.name.clone(), max_width_log2.min(workgroup_size.ilog2()));
        let mut entry =
            Entry { name, workgroup_size, cells, max_width_log2, has_fixed_width, team_log2, grid, ..Entry::default() };
        self.shaders.push(lower_memory(&mut self.lowering, wrapper, &mut entry)?);
        self.lowering.plan.stages.push(entry);
        Ok(())
    }
}
