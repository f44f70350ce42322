//! Finds which values and which constructs may differ between cells, or between threads.

use crate::{BlockId, ExitKind, Function, GpuOp, Inst, Op, Value};

/// What may differ from one run of a function to another beside it.
pub struct Varying {
    values: Vec<bool>,
    /// By a construct's first block: whether cells may take different ways through it.
    diverges: Vec<bool>,
}

impl Varying {
    /// For runs of a function that differ in these parameters, and have locals of their own.
    pub fn across_cells(function: &Function, parameters: impl IntoIterator<Item = Value>) -> Self {
        let mut it =
            Self { values: vec![false; function.value_count()], diverges: vec![false; function.block_count()] };
        parameters.into_iter().for_each(|parameter| it.values[parameter.index()] = true);
        let mut flows = Vec::new();
        function.for_each_flow(&mut |receiver, value| flows.push((receiver, value)));
        flows.sort_unstable();
        let mut analysis = Analysis { function, flows, found: it, around: Vec::new(), changed: true };
        while std::mem::take(&mut analysis.changed) {
            analysis.block(Function::BODY);
        }
        analysis.found
    }

    /// For the threads of a workgroup.
    pub fn across_threads(wrapper: &Function) -> Self {
        Self::across_cells(wrapper, [])
    }

    /// Whether a value may differ.
    pub fn value(&self, value: Value) -> bool {
        self.values[value.index()]
    }

    /// Whether runs may take different ways through a construct.
    pub fn diverges(&self, construct: &Inst) -> bool {
        self.diverges[construct.blocks[0].index()]
    }
}

struct Analysis<'f> {
    function: &'f Function,
    /// Receiver and value, sorted.
    flows: Vec<(Value, Value)>,
    found: Varying,
    /// The first blocks of the enclosing constructs.
    around: Vec<BlockId>,
    changed: bool,
}

impl Analysis<'_> {
    fn receives_varying(&self, receiver: Value) -> bool {
        let first = self.flows.partition_point(|&(it, _)| it < receiver);
        self.flows[first..].iter().take_while(|it| it.0 == receiver).any(|&(_, value)| self.found.value(value))
    }

    fn mark(&mut self, value: Value) {
        self.changed |= !std::mem::replace(&mut self.found.values[value.index()], true);
    }

    fn mark_divergent(&mut self, construct: BlockId) {
        self.changed |= !std::mem::replace(&mut self.found.diverges[construct.index()], true);
    }

    fn block(&mut self, block: BlockId) {
        let function = self.function;
        for inst in function.insts(block) {
            if inst.op.is_construct() {
                self.construct(inst);
                continue;
            }
            let own = matches!(
                inst.op,
                Op::Local(_)
                    | Op::Atomic(_)
                    | Op::Gpu(GpuOp::Read(_) | GpuOp::Atomic(..))
                    | Op::Gpu(GpuOp::LocalIndex | GpuOp::SubgroupLane | GpuOp::Subgroup | GpuOp::ShuffleXor)
            );
            if own || inst.args.iter().any(|&arg| self.found.value(arg)) {
                inst.results.iter().for_each(|&result| self.found.values[result.index()] = true);
            }
        }
        // An exit that only some cells take splits them for as far as it reaches.
        if let ExitKind::Break(label) | ExitKind::Continue(label) = function[block].exit.kind {
            let target = self.around.iter().rposition(|&construct| construct == label).unwrap_or(0);
            if let Some(innermost) = self.around[target..].iter().rposition(|it| self.found.diverges[it.index()]) {
                (target..target + innermost).for_each(|depth| self.mark_divergent(self.around[depth]));
            }
        }
    }

    fn construct(&mut self, inst: &Inst) {
        let (function, first) = (self.function, inst.blocks[0]);
        if matches!(inst.op, Op::If | Op::Switch) && self.found.value(inst.args[0]) {
            self.found.diverges[first.index()] = true;
        }
        for &param in &function[first].params {
            if self.found.diverges(inst) || self.receives_varying(param) {
                self.found.values[param.index()] = true;
            }
        }
        self.around.push(first);
        inst.blocks.iter().for_each(|&nested| self.block(nested));
        self.around.pop();
        for &param in &function[first].params {
            if self.receives_varying(param) {
                self.mark(param);
            }
        }
        for &result in &inst.results {
            if self.found.diverges(inst) || self.receives_varying(result) {
                self.found.values[result.index()] = true;
            }
        }
    }
}
