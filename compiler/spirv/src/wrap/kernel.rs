//! A kernel's one entry point.

use super::{EntryShape, Stages};
use crate::abi::{Alternative, Fallback, Grid};
use crate::cell::{CellFunction, Signature, Spaces};
use crate::tune::{self, Gathering, Order, Tuning};
use rsc_ir::analysis::{MemoryAccess, accesses};
use rsc_ir::interface::Kernel;
use rsc_ir::passes::CellOrder;
use rsc_ir::{Assumptions, AtomicOp, Builder, Function, Op, Span};

/// Sums of floats that all fall within this many bytes are too slow on a GPU, unless they are gathered.
const CONTENDED_BYTES: u64 = 64;

impl Stages<'_> {
    pub(super) fn kernel(&mut self, kernel: &Kernel) -> Result<(), Fallback> {
        let (inputs, output, user_data) = (&kernel.inputs, kernel.output.as_ref(), kernel.user_data.as_ref());
        let signature = Signature { inputs, output, user_data, ..Signature::default() };
        let mut cell = self.lowering.call_adapter(&kernel.name, kernel.function, &signature);
        let assumptions = self.lowering.bind(std::slice::from_mut(&mut cell.function))?;
        if self.lowering.script.tunes && output.is_some() {
            let returns_cell = rsc_ir::fuse::fills_output(self.lowering.module, kernel);
            tune::keep_output_in_registers(&mut self.target(), &mut cell, returns_cell, &assumptions);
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
        // Threads that all add floats to one word would each try again as often as there are threads.
        let is_optional = float_sum(&cell.function, &self.lowering.spaces, u64::MAX).is_none();
        let (tunes, alternative) = (self.lowering.script.tunes, self.lowering.facts().alternative);
        let may_sift = tunes && is_optional && tune::may_sift(&self.target(), &cell);
        let gathers = !is_optional || tunes && !matches!(alternative, Some(Alternative::Sifted | Alternative::Plain));
        let gathering = gathers
            .then(|| Gathering::plan(&mut self.target(), &mut cell, assumptions, is_optional, may_sift))
            .flatten();
        if let Some(span) = float_sum(&cell.function, &self.lowering.spaces, CONTENDED_BYTES) {
            self.lowering.plan.cell_order = Some(CellOrder { axes: [true; 2], span });
        }
        // Votes come from scattered cells. Other work may as well be under a mask, whose cells fill their warps anyway.
        let votes =
            gathering.is_none() && accesses(&cell.function).iter().any(|it| matches!(it.inst.op, Op::Atomic(_)));
        let sifts = may_sift && alternative.map_or(votes, |it| it == Alternative::Sifted);
        let tuning = self.tuning(&mut cell, assumptions, if sifts { Order::Sifted } else { Order::Free });
        let plan = &mut self.lowering.plan;
        if let Some(gathering) = &gathering {
            let plain = plan.alternatives.iter().copied().find(|it| !matches!(it, Alternative::Tiling(_)));
            plan.keep_to_one_tiling();
            plan.alternatives.extend(plain.filter(|_| is_optional && gathering.may_idle));
        }
        if may_sift && !sifts && tune::is_reproducible(&cell.function) {
            plan.alternatives.insert(0, Alternative::Sifted);
        }
        let shape = match &gathering {
            Some(gathering) => EntryShape {
                workgroup_size: gathering.threads,
                ..EntryShape::new(Grid::Strided, &tuning, self.lowering.facts())
            },
            None => EntryShape::new(Grid::Tiled, &tuning, self.lowering.facts()),
        };
        let mut b = Builder::new(name, &[], &[]).assuming(assumptions);
        gathering.iter().for_each(|it| it.start(&mut b));
        self.run_cells(&mut b, shape, &cell, &tuning, &[]);
        gathering.iter().for_each(|it| it.finish(&mut b));
        self.add(b.finish(), shape)
    }

    /// Decides how a thread runs a cell function.
    pub(super) fn tuning(&mut self, cell: &mut CellFunction, assumptions: &Assumptions<'_>, order: Order) -> Tuning {
        self.lowering.note_own_cells(cell);
        if self.lowering.script.tunes {
            Tuning::choose(&mut self.target(), cell, assumptions, order)
        } else {
            Tuning::one_cell(&self.target())
        }
    }
}

/// An atomic sum of floats that stays within so many bytes of memory that the whole device shares.
fn float_sum(function: &Function, spaces: &Spaces<'_>, most_bytes: u64) -> Option<Span> {
    let is_one = |it: &MemoryAccess<'_>| {
        it.inst.op == Op::Atomic(AtomicOp::FAdd)
            && it.space().is_none_or(|space| spaces.counter_bytes(space).is_some())
            && it.reach(function).end - it.reach(function).start <= most_bytes
    };
    accesses(function).into_iter().find(is_one).map(|it| it.inst.span)
}
