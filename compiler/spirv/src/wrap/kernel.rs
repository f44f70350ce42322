//! A kernel's one entry point.

use super::{Shape, Stages};
use crate::abi::{Fallback, Grid};
use crate::cell::{CellFunction, Signature};
use crate::tune::{self, Gathering, Tuning};
use rsc_ir::interface::Kernel;
use rsc_ir::{Assumptions, Builder};

impl Stages<'_> {
    pub(super) fn kernel(&mut self, kernel: &Kernel) -> Result<(), Fallback> {
        let (inputs, output, user_data) = (&kernel.inputs, kernel.output.as_ref(), kernel.user_data.as_ref());
        let signature = Signature { inputs, output, user_data, ..Signature::default() };
        let mut cell = self.lowering.call_adapter(&kernel.name, kernel.function, &signature);
        let assumptions = self.lowering.bind(std::slice::from_mut(&mut cell.function))?;
        if self.lowering.script.tunes && output.is_some() {
            tune::keep_output_in_registers(&mut self.target(), &mut cell, &assumptions);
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
        let gathering =
            if self.lowering.script.tunes { Gathering::plan(&mut self.target(), &mut cell, assumptions) } else { None };
        let tuning = self.tuning(&mut cell, assumptions, false);
        let shape = match &gathering {
            Some(gathering) => Shape { workgroup_size: gathering.threads, ..self.shape(Grid::Strided, &tuning) },
            None => self.shape(Grid::Tiled, &tuning),
        };
        let mut b = Builder::new(name, &[], &[]).assuming(assumptions);
        gathering.iter().for_each(|it| it.start(&mut b));
        self.run_cells(&mut b, shape, &cell, &tuning, &[]);
        gathering.iter().for_each(|it| it.finish(&mut b));
        self.add(b.finish(), shape)
    }

    /// Decides how a thread runs a cell function. With `in_sequence`, its cells cannot run side by side.
    pub(super) fn tuning(
        &mut self,
        cell: &mut CellFunction,
        assumptions: &Assumptions<'_>,
        in_sequence: bool,
    ) -> Tuning {
        self.lowering.note_own_cells(cell);
        if self.lowering.script.tunes {
            Tuning::choose(&mut self.target(), cell, assumptions, in_sequence)
        } else {
            Tuning::ONE_CELL
        }
    }
}
