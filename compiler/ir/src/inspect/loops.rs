//! Recognises what a loop's parameters do from round to round, and the test that ends it.

use crate::{BinaryOp, BlockId, Comparison, Def, ExitKind, Function, Inst, KnownRegion, Op, Value};

/// How a parameter changes on every `Continue`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// It keeps its initial value.
    Invariant,
    /// This value is added to it, which may or may not be invariant.
    Steps(Value),
    /// In some other way.
    Varies,
}

/// A test that every round reaches unless it leaves first: the loop goes on while `parameter + offset` compares so
/// with `limit`.
#[derive(Clone, Copy, Debug)]
pub struct ExitTest {
    /// The position of the parameter.
    pub parameter: usize,
    /// What is added to it.
    pub offset: i64,
    /// The constant that it steps by.
    pub step: i64,
    /// The comparison that must hold to go on.
    pub goes_on: Comparison,
    /// Whether the limit is its left operand.
    pub limit_first: bool,
    /// The other operand, which may or may not be invariant.
    pub limit: Value,
    /// The branch's condition, and its value when the loop goes on.
    pub passed: (Value, bool),
}

/// What is plain to see of a loop.
#[derive(Clone, Debug)]
pub struct LoopShape {
    /// By parameter.
    pub counters: Vec<Counter>,
    /// Whether any exit continues it.
    pub repeats: bool,
    /// Whether nothing leaves it, and it neither calls anything nor asks anything of the runtime.
    pub is_endless: bool,
    /// Whether it holds another loop or a call.
    pub nests: bool,
    /// Whether it loads from a region that is not a variable's, and so waits for memory.
    pub streams: bool,
    /// Its instructions, at any depth.
    pub size: usize,
    /// The first test of a counter in its outermost block.
    pub test: Option<ExitTest>,
}

impl LoopShape {
    /// Looks at a loop.
    pub fn of(function: &Function, inst: &Inst) -> Self {
        let body = inst.blocks[0];
        let (mut continues, mut nests, mut size) = (Vec::new(), false, 0);
        let (mut inner, mut may_end) = (rustc_hash::FxHashSet::default(), false);
        function.walk_blocks(body, &mut |block| {
            inner.insert(block);
            may_end |= match function[block].exit.kind {
                ExitKind::Yield => block == body,
                ExitKind::Break(label) => label == body || !inner.contains(&label),
                ExitKind::Continue(label) => !inner.contains(&label),
                ExitKind::Return => true,
                ExitKind::Unreachable => false,
            };
            may_end |= function.insts(block).any(|it| matches!(it.op, Op::Call(_) | Op::CallIndirect | Op::Service(_)));
            size += function[block].insts.len();
            nests |= function.insts(block).any(|inst| matches!(inst.op, Op::Loop | Op::Call(_)));
            if function[block].exit.kind == ExitKind::Continue(body) {
                continues.push(&function[block].exit.args);
            }
        });
        let counter = |(position, &param): (usize, &Value)| {
            if continues.iter().all(|next| next[position] == param || next[position] == inst.args[position]) {
                return Counter::Invariant;
            }
            let alike = continues.iter().all(|next| next[position] == continues[0][position]);
            match function.op_of(continues[0][position]) {
                Some((Op::Binary(BinaryOp::Add), &[a, b])) if alike && (a == param || b == param) => {
                    Counter::Steps(if a == param { b } else { a })
                }
                _ => Counter::Varies,
            }
        };
        let counters: Vec<_> = function[body].params.iter().enumerate().map(counter).collect();

        // Nothing before the test may continue the loop, or a round could pass it by.
        let only_continue_is_last = continues.len() == 1 && function[body].exit.kind == ExitKind::Continue(body);
        let test_in = |branch: &Inst| {
            let (Op::If, Some((Op::Compare(op), &[left, right]))) = (branch.op, function.op_of(*branch.args.first()?))
            else {
                return None;
            };
            let leaves = |arm: usize| !matches!(function[branch.blocks[arm]].exit.kind, ExitKind::Yield);
            let (goes_on, left, right) = match (leaves(0), leaves(1)) {
                (true, false) => (op.opposite()?, right, left),
                (false, true) => (op, left, right),
                _ => return None,
            };
            [(left, right, false), (right, left, true)].into_iter().find_map(|(counted, limit, limit_first)| {
                let (base, offset) = function.base_and_offset(counted);
                let Def::Parameter(block, parameter) = function.def(base) else { return None };
                let Counter::Steps(step) = *counters.get(parameter as usize).filter(|_| block == body)? else {
                    return None;
                };
                let step = function.ty(step).scalar.signed(function.constant_bits(step)?);
                Some(ExitTest {
                    parameter: parameter as usize,
                    offset,
                    step,
                    goes_on,
                    limit_first,
                    limit,
                    passed: (branch.args[0], leaves(1)),
                })
            })
        };
        let test = function.insts(body).find_map(test_in).filter(|_| only_continue_is_last);
        let is_far = |region| !matches!(function.region_of(region), KnownRegion::Local(_) | KnownRegion::Global(_));
        let streams = function.find(body, &mut |inst| inst.op == Op::Load && is_far(inst.args[0])).is_some();
        Self { repeats: !continues.is_empty(), is_endless: !may_end, counters, nests, streams, size, test }
    }
}

impl Function {
    /// Whether a loop with this body defines a value, which may then change from round to round.
    pub fn is_defined_in(&self, body: BlockId, value: Value) -> bool {
        match self.def(value) {
            Def::Constant(_) => false,
            Def::Parameter(block, _) => block == body,
            Def::Result(..) => self.find(body, &mut |inst| inst.results.contains(&value)).is_some(),
        }
    }
}

impl ExitTest {
    /// How many times the test passes, for a parameter and a limit that start at these numbers and do not wrap.
    pub fn passes(&self, start: i64, limit: i64, at_most: usize) -> Option<usize> {
        (0..=at_most).find(|&round| {
            let counted = i128::from(start) + i128::from(self.offset) + round as i128 * i128::from(self.step);
            let (left, right) = if self.limit_first { (limit.into(), counted) } else { (counted, limit.into()) };
            !match self.goes_on {
                Comparison::Eq => left == right,
                Comparison::Ne => left != right,
                Comparison::SLt | Comparison::ULt => left < right,
                _ => left <= right,
            }
        })
    }
}
