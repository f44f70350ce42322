//! Removes the handling of edges from a cell function, for the tiles that are nowhere near one.
//!
//! Clamped coordinates hide that neighbouring cells read the same addresses, and tests for borders keep cells from
//! running side by side. Where such a clamp or test depends only on the coordinates and on what is uniform, it can be
//! settled for a whole tile beforehand. The outcome to expect is a guess, and a wrong one costs only speed: the tile
//! then runs the original function.

use crate::inspect::LoopShape;
use crate::passes::optimize;
use crate::rewrite::Rewriter;
use crate::{
    Assumptions, BinaryOp, BlockId, Builder, Comparison, Def, ExitKind, Function, GpuOp, Inst, Op, Type, UnaryOp, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A constant up to this is taken for the width of a border, and a greater one for the far edge of an image.
const BORDER: i64 = 64;

/// What a value depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Uniform,
    /// It follows x or y steadily, and is otherwise uniform.
    Coordinate,
    Other,
}

/// A comparison between a coordinate and a uniform value that is taken to hold.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Assumption {
    op: Comparison,
    operands: [Value; 2],
    coordinate_first: bool,
}

/// A function whose first three parameters are coordinates, as it is for cells away from the edges.
pub struct Interior {
    /// The cell function, given the assumptions.
    pub function: Function,
    assumed: Vec<Assumption>,
    /// A function that defines the assumptions' operands.
    definitions: Function,
}

impl Interior {
    /// The interior, if it is any simpler.
    pub fn of(source: &Function, assumptions: &Assumptions<'_>) -> Option<Self> {
        let mut guess = Guess {
            feeds_address: address_inputs(source),
            expected: FxHashMap::default(),
            kinds: Vec::new(),
            assumed: Vec::new(),
            seen: FxHashSet::default(),
        };
        guess.expect_busy_arms(source, Function::BODY);
        let is_choice = |op| {
            matches!(op, Op::Select | Op::Binary(BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax))
        };
        let feeds = &mut |inst: &Inst| is_choice(inst.op) && guess.feeds_address[inst.results[0].index()];
        if guess.expected.is_empty() && source.find(Function::BODY, feeds).is_none() {
            return None;
        }
        let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| match guess.outcome(to, inst) {
            Some(value) => to.define(inst.results[0], &[value]),
            None => to.copy(inst),
        };
        let definitions = Rewriter::new(source, Builder::like(source).assuming(assumptions)).run(pass);
        let assumed = guess.assumed;
        (!assumed.is_empty()).then(|| Self { function: optimize(&definitions, assumptions), assumed, definitions })
    }

    /// Adds to a guard what must hold for the cell at these coordinates.
    pub fn require(&self, b: &mut Builder<'_>, guard: &mut Guard, at: [Value; 3]) {
        let mut copies: FxHashMap<_, _> = self.definitions.params().iter().copied().zip(at).collect();
        for assumption in &self.assumed {
            let [left, right] = assumption.operands.map(|operand| self.recompute(b, operand, &mut copies));
            guard.require(b, assumption.op, left, right, assumption.coordinate_first);
        }
    }

    fn recompute(&self, b: &mut Builder<'_>, value: Value, copies: &mut FxHashMap<Value, Value>) -> Value {
        if let Some(&copy) = copies.get(&value) {
            return copy;
        }
        let source = &self.definitions;
        let copy = match (source.constant(value), source.op_of(value)) {
            (Some(constant), _) => b.constant(constant),
            (_, Some((op, args))) => {
                let args: Vec<_> = args.iter().map(|&arg| self.recompute(b, arg, copies)).collect();
                let copy = b.emit(op, &args, source.ty(value));
                b.inherit_bounds(op, copy, source.bounds(value));
                copy
            }
            _ => unreachable!("an assumption depends on no parameter but the coordinates"),
        };
        copies.insert(value, copy);
        copy
    }
}

/// By value: whether an offset, or an end of a counted loop, is computed from it.
fn address_inputs(function: &Function) -> Vec<bool> {
    let mut feeds = vec![false; function.value_count()];
    let mut pending = Vec::new();
    function.walk(Function::BODY, &mut |inst| {
        pending.extend(inst.op.accesses().iter().map(|it| inst.args[it.0 + 1]));
        let test = (inst.op == Op::Loop).then(|| LoopShape::of(function, inst).test).flatten();
        pending.extend(test.into_iter().flat_map(|test| [inst.args[test.parameter], test.limit]));
    });
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut feeds[value.index()], true) {
            pending.extend(
                function
                    .op_of(value)
                    .filter(|it| it.0 != Op::Load && !it.0.is_construct())
                    .into_iter()
                    .flat_map(|it| it.1),
            );
        }
    }
    feeds
}

struct Guess {
    feeds_address: Vec<bool>,
    /// The outcomes of the source's comparisons that lead to the busier arm of a branch.
    expected: FxHashMap<Value, bool>,
    /// By value of the copy.
    kinds: Vec<Kind>,
    assumed: Vec<Assumption>,
    /// The same, to find repeats.
    seen: FxHashSet<Assumption>,
}

impl Guess {
    /// Gives the number of accesses in a block.
    fn expect_busy_arms(&mut self, function: &Function, block: BlockId) -> usize {
        let mut after = 0;
        for inst in function.insts(block).rev() {
            let arms: Vec<_> = inst.blocks.iter().map(|&arm| self.expect_busy_arms(function, arm)).collect();
            if inst.op == Op::If {
                let leaves = |arm: usize| function[inst.blocks[arm]].exit.kind != ExitKind::Yield;
                let [then, otherwise] =
                    [0, 1].map(|arm| arms[arm] + if leaves(1 - arm) && !leaves(arm) { after } else { 0 });
                if then.max(otherwise) > 2 * then.min(otherwise) {
                    self.expect(function, inst.args[0], then > otherwise);
                } else if let (Some((Op::Binary(op @ (BinaryOp::And | BinaryOp::Or)), _)), 1..) =
                    (function.op_of(inst.args[0]), then)
                {
                    // A script with its own code for the interior says so with a test on both sides.
                    self.expect(function, inst.args[0], op == BinaryOp::And);
                }
            }
            let is_object = |&(region, _): &(usize, bool)| function.constant(inst.args[region]).is_none();
            after += inst.op.accesses().iter().filter(|it| is_object(it)).count() + arms.iter().sum::<usize>();
        }
        after
    }

    fn expect(&mut self, function: &Function, condition: Value, outcome: bool) {
        if self.expected.insert(condition, outcome).is_some() {
            return;
        }
        match (function.op_of(condition), outcome) {
            (Some((Op::Unary(UnaryOp::Not), &[opposite])), _) => self.expect(function, opposite, !outcome),
            (Some((Op::Binary(BinaryOp::And), parts)), true) | (Some((Op::Binary(BinaryOp::Or), parts)), false) => {
                parts.iter().for_each(|&part| self.expect(function, part, outcome));
            }
            _ => {}
        }
    }

    fn kind(&mut self, b: &Builder<'_>, value: Value) -> Kind {
        use BinaryOp::*;
        let function = b.function();
        for index in self.kinds.len()..=value.index() {
            let value = Value(index as u32);
            let kind = |arg: &Value| self.kinds[arg.index()];
            self.kinds.push(match (function.def(value), function.op_of(value)) {
                (Def::Constant(_) | Def::Parameter(Function::BODY, 2), _) => Kind::Uniform,
                (Def::Parameter(Function::BODY, 0 | 1), _) => Kind::Coordinate,
                (_, Some((op, args))) if op.is_construct() || args.iter().any(|it| kind(it) == Kind::Other) => {
                    Kind::Other
                }
                (_, Some((op, args))) if args.iter().all(|it| kind(it) == Kind::Uniform) => {
                    let is_fixed =
                        op.effect() == crate::Effect::Pure && !matches!(op, Op::Local(_) | Op::Gpu(GpuOp::LocalIndex));
                    if is_fixed || op == Op::Load && b.is_unchanging(args[0]) { Kind::Uniform } else { Kind::Other }
                }
                (_, Some((Op::Binary(Add | Sub), _))) => Kind::Coordinate,
                (_, Some((Op::Binary(Mul), [a, b]))) if kind(a) != kind(b) => Kind::Coordinate,
                (_, Some((Op::Binary(Shl | LShr | AShr | SDiv | UDiv), [_, b]))) if kind(b) == Kind::Uniform => {
                    Kind::Coordinate
                }
                _ => Kind::Other,
            });
        }
        self.kinds[value.index()]
    }

    /// What an instruction gives in the interior, if that is simpler.
    fn outcome(&mut self, to: &mut Rewriter<'_>, inst: &Inst) -> Option<Value> {
        let (result, args) = (*inst.results.first()?, to.values(&inst.args));
        let b = &mut to.b;
        match inst.op {
            Op::Compare(op) => {
                let outcome = *self.expected.get(&result)?;
                self.assume(b, op, [args[0], args[1]], outcome).then(|| b.bool(outcome))
            }
            _ if !self.feeds_address[result.index()] => None,
            Op::Binary(op @ (BinaryOp::SMin | BinaryOp::SMax | BinaryOp::UMin | BinaryOp::UMax)) => {
                let kept = usize::from(self.kind(b, args[0]) != Kind::Coordinate);
                let at_most =
                    if matches!(op, BinaryOp::SMin | BinaryOp::SMax) { Comparison::SLe } else { Comparison::ULe };
                let least = if matches!(op, BinaryOp::SMin | BinaryOp::UMin) { kept } else { 1 - kept };
                self.assume(b, at_most, [args[least], args[1 - least]], true).then_some(args[kept])
            }
            Op::Select => {
                let (Op::Compare(op), &[left, right]) = b.function().op_of(args[0])? else { return None };
                let follows = [args[1], args[2]].map(|arm| self.kind(b, arm) == Kind::Coordinate);
                let unmoved = [args[1], args[2]].map(|arm| arm == left || arm == right);
                let far_edge_first = self.kind(b, left) == Kind::Uniform;
                let guess = match (follows, op) {
                    ([true, false] | [false, true], _) => follows[0],
                    (_, Comparison::Eq | Comparison::Ne) => op == Comparison::Ne,
                    // A mirror or a wrap keeps the value that it tests. A step to a neighbour keeps it only at the edge.
                    _ if unmoved[0] != unmoved[1] && !is_step(b.function(), args[1], args[2]) => unmoved[0],
                    _ => !far_edge_first,
                };
                let outcome =
                    [guess, !guess].into_iter().find(|&outcome| self.assume(b, op, [left, right], outcome))?;
                Some(args[if outcome { 1 } else { 2 }])
            }
            _ => None,
        }
    }

    /// Takes a comparison to have an outcome, if it is of a coordinate and that outcome is plausible for most cells.
    fn assume(&mut self, b: &Builder<'_>, op: Comparison, [left, right]: [Value; 2], outcome: bool) -> bool {
        let (op, operands) = match op.opposite() {
            _ if b.ty(left) != Type::I32 => return false,
            _ if outcome => (op, [left, right]),
            Some(opposite) => (opposite, [right, left]),
            None => return false,
        };
        let coordinate_first = match operands.map(|operand| self.kind(b, operand)) {
            [Kind::Coordinate, Kind::Uniform] => true,
            [Kind::Uniform, Kind::Coordinate] => false,
            _ => return false,
        };
        let edge = b.function().constant_bits(operands[usize::from(coordinate_first)]).map(|bits| bits as i32);
        let is_plausible = match (op, edge) {
            (Comparison::Eq, _) => false,
            (Comparison::Ne, _) | (_, None) => true,
            (Comparison::ULt | Comparison::ULe, Some(edge)) => (i64::from(edge as u32) > BORDER) == coordinate_first,
            (_, Some(edge)) => (i64::from(edge) > BORDER) == coordinate_first,
        };
        let assumption = Assumption { op, operands, coordinate_first };
        if is_plausible && self.seen.insert(assumption) {
            self.assumed.push(assumption);
        }
        is_plausible
    }
}

/// Whether two values differ by a constant.
fn is_step(function: &Function, a: Value, b: Value) -> bool {
    function.base_and_offset(a).0 == function.base_and_offset(b).0
}

/// Conditions that must all hold. Of those that differ only in a constant added to the coordinate, the outermost two
/// stand for the rest.
#[derive(Default)]
pub struct Guard {
    families: Vec<(Family, [i64; 2])>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Family {
    op: Comparison,
    base: Value,
    uniform: Value,
    coordinate_first: bool,
}

impl Guard {
    /// Adds a comparison between a coordinate and a uniform value, in either order.
    pub fn require(&mut self, b: &Builder<'_>, op: Comparison, left: Value, right: Value, coordinate_first: bool) {
        let (coordinate, uniform) = if coordinate_first { (left, right) } else { (right, left) };
        let (base, offset) = b.function().base_and_offset(coordinate);
        let family = Family { op, base, uniform, coordinate_first };
        match self.families.iter_mut().find(|it| it.0 == family) {
            Some((_, [least, most])) => (*least, *most) = (offset.min(*least), offset.max(*most)),
            None => self.families.push((family, [offset; 2])),
        }
    }

    /// Computes whether they all hold.
    pub fn holds(&self, b: &mut Builder<'_>) -> Value {
        let mut all = b.bool(true);
        for &(Family { op, base, uniform, coordinate_first }, offsets) in &self.families {
            let [least, most] = offsets.map(|offset| b.binary_int(BinaryOp::Add, base, offset));
            let conditions = if op == Comparison::Ne {
                let (distance, width) = (b.sub(uniform, least), b.int(Type::I32, offsets[1] - offsets[0]));
                [b.compare(Comparison::ULt, width, distance); 2]
            } else {
                // The coordinates between the two follow them only if they do not wrap round on the way.
                let in_order = if op.is_signed() { Comparison::SLe } else { Comparison::ULe };
                let outermost =
                    if coordinate_first { b.compare(op, most, uniform) } else { b.compare(op, uniform, least) };
                [b.compare(in_order, least, most), outermost]
            };
            all = conditions.into_iter().fold(all, |all, condition| b.and(all, condition));
        }
        all
    }
}
