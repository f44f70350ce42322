//! A kernel's one entry point.

use super::Lowering;
use super::cell::{CellFunction, Signature};
use super::wrapper::Shape;
use crate::abi::{Fallback, Grid};
use crate::tune::{self, Gathering, Tuning};
use rsc_ir::interface::Kernel;
use rsc_ir::{Assumptions, Builder};

impl Lowering<'_> {
    pub(super) fn kernel(&mut self, kernel: &Kernel) -> Result<(), Fallback> {
        let (inputs, output, user_data) = (&kernel.inputs, kernel.output.as_ref(), kernel.user_data.as_ref());
        let signature = Signature { inputs, output, user_data, ..Signature::default() };
        let mut cell = self.call_adapter(&kernel.name, kernel.function, &signature);
        let assumptions = self.bind(std::slice::from_mut(&mut cell.function))?;
        if self.script.tunes && output.is_some() {
            tune::keep_output_in_registers(self, &mut cell, &assumptions);
        }
        self.for_each_cell(&kernel.name, cell, &assumptions)
    }

    /// Adds a stage that runs a cell function on every cell.
    pub(super) fn for_each_cell(
        &mut self,
        name: &str,
        mut cell: CellFunction,
        assumptions: &Assumptions<'_>,
    ) -> Result<(), Fallback> {
        let gathering = if self.script.tunes { Gathering::plan(self, &mut cell, assumptions) } else { None };
        let tuning = self.tuning(&mut cell, assumptions, false);
        let shape = match &gathering {
            Some(gathering) => Shape { workgroup_size: gathering.threads, ..self.shape(Grid::Strided, &tuning) },
            None => self.shape(Grid::Tiled, &tuning),
        };
        let mut b = Builder::new(name, &[], &[]).assuming(assumptions);
        gathering.iter().for_each(|it| it.start(&mut b));
        self.run_cells(&mut b, shape, &cell, &tuning, &[]);
        gathering.iter().for_each(|it| it.finish(&mut b));
        self.add_stage(b.finish(), shape)
    }

    /// Decides how a thread runs a cell function. With `takes_turns`, its cells cannot run side by side.
    pub(super) fn tuning(
        &mut self,
        cell: &mut CellFunction,
        assumptions: &Assumptions<'_>,
        takes_turns: bool,
    ) -> Tuning {
        self.note_own_cells(cell);
        if self.script.tunes { Tuning::choose(self, cell, assumptions, takes_turns) } else { Tuning::ONE_CELL }
    }
}
