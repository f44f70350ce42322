//! Reads a routine's formula from its code.

use super::formula::{CounterLimit, LoopCost, Term, TermId, Workload};
use crate::passes::Prepared;
use crate::{
    Axis, BinaryOp, BlockId, Comparison, Conversion, Def, Effect, ExitKind, FloatOp, Function, FunctionId, Inst,
    KnownRegion, Module, Op, Routine, Scalar, UnaryOp, Value, with_deep_stack,
};
use rustc_hash::FxHashMap;

/// These keep the formula quick to evaluate. What lies past them is guessed.
const MAX_TERMS: usize = 256;
const MAX_LOOPS: usize = 1024;
/// The arms of one switch that the threads of a subgroup are taken to part into.
const MAX_ARMS_TAKEN: f64 = 16.0;

impl Workload {
    /// The formula for a kernel, or for a reduction's accumulator. With loops it takes about as long as optimising.
    pub fn of(module: &Module, routine: Routine) -> Self {
        let root = match routine {
            Routine::Kernel(index) => module.kernels[index as usize].function,
            Routine::Reduction(index) => module.reductions[index as usize].accumulate,
        };
        with_deep_stack(|| {
            let mut summaries = FxHashMap::default();
            for id in module.reachable_from([root]) {
                summaries.insert(id, summarize(&module[id], Function::BODY, &summaries));
            }
            let prepared = Prepared::new(module, false);
            let mut counter =
                Counter { prepared: &prepared, summaries, running: Vec::new(), share: 1.0, workload: Self::default() };
            let coordinates = Axis::ALL.map(Argument::Coordinate).into();
            counter.call(root, coordinates, None);
            counter.workload
        })
    }
}

/// A function's operations if each loop ran once, and whether it has any loop.
#[derive(Clone, Copy, Default)]
struct Summary {
    operations: f64,
    loops: bool,
}

fn summarize(function: &Function, block: BlockId, callees: &FxHashMap<FunctionId, Summary>) -> Summary {
    let mut summary = Summary::default();
    for inst in function.insts(block) {
        let callee = if let Op::Call(callee) = inst.op { callees.get(&callee).copied() } else { None };
        summary.operations += weight(function, inst);
        summary.loops |= inst.op == Op::Loop;
        for part in inst.blocks.iter().map(|&nested| summarize(function, nested, callees)).chain(callee) {
            summary.operations += share_of_arms(inst) * part.operations;
            summary.loops |= part.loops;
        }
    }
    summary
}

/// How much each block of an instruction counts for.
fn share_of_arms(inst: &Inst) -> f64 {
    MAX_ARMS_TAKEN / MAX_ARMS_TAKEN.max(inst.blocks.len() as f64)
}

/// Roughly what an instruction costs a GPU, against an addition.
fn weight(function: &Function, inst: &Inst) -> f64 {
    let ty = inst.results.first().or(inst.args.last()).map(|&value| function.ty(value));
    let is_variable = || matches!(function.region_of(inst.args[0]), KnownRegion::Local(_) | KnownRegion::Global(_));
    let each = match inst.op {
        Op::Construct | Op::Extract(_) | Op::Local(_) | Op::Global(_) | Op::Scope | Op::Zero(_) => return 0.0,
        Op::Load | Op::Store => return if is_variable() { 2.0 } else { 16.0 },
        Op::Copy(bytes) => return f64::from(bytes),
        Op::Atomic(_) => return 64.0,
        Op::Float(FloatOp::Div | FloatOp::Sqrt, _)
        | Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem)
        | Op::Unary(UnaryOp::Exp2 | UnaryOp::Log2 | UnaryOp::Sin | UnaryOp::Cos | UnaryOp::Rsqrt) => 12.0,
        _ => 1.0,
    };
    ty.map_or(each, |ty| each * f64::from(ty.lanes) * if ty.scalar == Scalar::F64 { 16.0 } else { 1.0 })
}

#[derive(Clone, Copy)]
enum Argument {
    Coordinate(Axis),
    Term(Option<TermId>),
}

/// One call of a function.
struct Frame<'f> {
    function: &'f Function,
    arguments: Vec<Argument>,
    terms: FxHashMap<Value, Option<TermId>>,
}

struct Counter<'p> {
    prepared: &'p Prepared<'p>,
    summaries: FxHashMap<FunctionId, Summary>,
    running: Vec<FunctionId>,
    /// The [`share_of_arms`] of the switches around.
    share: f64,
    workload: Workload,
}

impl Counter<'_> {
    fn add(&mut self, within: Option<usize>, operations: f64) {
        *within.map_or(&mut self.workload.operations, |index| &mut self.workload.loops[index].operations) +=
            self.share * operations;
    }

    fn call(&mut self, id: FunctionId, arguments: Vec<Argument>, within: Option<usize>) {
        let summary = self.summaries.get(&id).copied().unwrap_or_default();
        if !summary.loops || self.running.contains(&id) || self.workload.loops.len() >= MAX_LOOPS {
            return self.add(within, summary.operations);
        }
        self.running.push(id);
        let mut frame = Frame { function: self.prepared.function(id), arguments, terms: FxHashMap::default() };
        self.block(&mut frame, Function::BODY, within);
        self.running.pop();
    }

    fn block(&mut self, frame: &mut Frame<'_>, block: BlockId, within: Option<usize>) {
        for inst in frame.function.insts(block) {
            let within = if inst.op == Op::Loop { self.enter_loop(frame, inst, within) } else { within };
            self.add(within, weight(frame.function, inst));
            if let Op::Call(callee) = inst.op {
                let loops = self.summaries.get(&callee).is_some_and(|summary| summary.loops);
                let arguments = inst.args.iter().filter(|_| loops).map(|&arg| Argument::Term(self.term(frame, arg)));
                let arguments = arguments.collect();
                self.call(callee, arguments, within);
            }
            let outer = self.share;
            self.share *= share_of_arms(inst);
            inst.blocks.iter().for_each(|&nested| self.block(frame, nested, within));
            self.share = outer;
        }
    }

    fn enter_loop(&mut self, frame: &mut Frame<'_>, inst: &Inst, parent: Option<usize>) -> Option<usize> {
        let (function, body) = (frame.function, inst.blocks[0]);
        let (mut continues, mut inner, mut exits) = (Vec::new(), Vec::new(), 0);
        function.walk_blocks(body, &mut |block| {
            inner.push(block);
            match function[block].exit.kind {
                ExitKind::Continue(target) if target == body => continues.push(&function[block].exit.args),
                ExitKind::Break(target) | ExitKind::Continue(target) if target != body && inner.contains(&target) => {}
                ExitKind::Yield if block != body => {}
                ExitKind::Unreachable => {}
                _ => exits += 1,
            }
        });
        if continues.is_empty() {
            return parent;
        }
        let mut tests = Vec::new();
        tests_to_go_on(function, body, body, &mut tests);
        let mut cost = LoopCost { parent, leaves_early: exits > 1 || tests.len() > 1, ..LoopCost::default() };
        let mut usual_values = Vec::new();
        for (test, holds) in tests {
            let Some((Op::Compare(comparison), &[left, right])) = function.op_of(test) else { continue };
            for (counted, limit) in [(left, right), (right, left)] {
                let Some(counter) = stepping(function, inst, &continues, counted) else { continue };
                cost.most_rounds =
                    cost.most_rounds.into_iter().chain(most_rounds(function, &counter, limit)).reduce(f64::min);
                let [Some(start), Some(step), Some(limit)] =
                    [counter.start, counter.step, limit].map(|it| self.term(frame, it))
                else {
                    continue;
                };
                use Comparison::*;
                // A failed `a < b` is `b <= a`.
                let inclusive =
                    if holds { matches!(comparison, SLe | ULe | FLe) } else { matches!(comparison, SLt | ULt | FLt) };
                let Stepping { counts_down, offset, zero_extended, .. } = counter;
                let unsigned = zero_extended || matches!(comparison, ULt | ULe);
                cost.limits.push(CounterLimit { start, step, counts_down, offset, limit, inclusive, unsigned });
                usual_values.push((counter.parameter, self.push(Term::Midway(start, limit))));
            }
        }
        frame.terms.extend(usual_values);
        self.workload.loops.push(cost);
        Some(self.workload.loops.len() - 1)
    }

    fn push(&mut self, term: Term) -> Option<TermId> {
        let terms = &mut self.workload.terms;
        (terms.len() < MAX_TERMS).then(|| {
            terms.push(term);
            terms.len() - 1
        })
    }

    /// The value as a term, unless it depends on the data.
    fn term(&mut self, frame: &mut Frame<'_>, value: Value) -> Option<TermId> {
        if let Some(&known) = frame.terms.get(&value) {
            return known;
        }
        let term = self.new_term(frame, value);
        frame.terms.insert(value, term);
        term
    }

    fn new_term(&mut self, frame: &mut Frame<'_>, value: Value) -> Option<TermId> {
        let (function, ty) = (frame.function, frame.function.ty(value));
        let term = match function.def(value) {
            Def::Constant(_) => Term::Constant(function.constant(value)?),
            Def::Parameter(Function::BODY, position) => match *frame.arguments.get(position as usize)? {
                Argument::Coordinate(axis) => Term::Coordinate(axis),
                Argument::Term(term) => return term,
            },
            Def::Parameter(..) => return None,
            Def::Result(..) => match function.op_of(value)? {
                (Op::Launch(axis), _) => Term::LaunchSize(axis),
                (Op::Query(query), &[handle]) => Term::Query(query, self.term(frame, handle)?),
                (Op::Load, &[region, offset]) => match function.region_of(region) {
                    KnownRegion::Global(global) if global.index() < self.prepared.module().globals.len() => {
                        Term::Global(global, self.term(frame, offset)?, ty)
                    }
                    _ => return None,
                },
                (op, args) if op.effect() == Effect::Pure && !op.is_construct() && !args.is_empty() => {
                    Term::Compute(op, args.iter().map(|&arg| self.term(frame, arg)).collect::<Option<_>>()?, ty)
                }
                _ => return None,
            },
        };
        self.push(term)
    }
}

/// Collects conditions, each with the value that it must have for the loop with this body to go on from `block`.
fn tests_to_go_on(function: &Function, body: BlockId, block: BlockId, tests: &mut Vec<(Value, bool)>) {
    let leaves = |arm: BlockId| {
        let stays = |kind| {
            kind == ExitKind::Continue(body)
                || kind == ExitKind::Yield && function[body].exit.kind == ExitKind::Continue(body)
        };
        let mut ends = true;
        function.walk_blocks(arm, &mut |inner| ends &= function[inner].exit.kind != ExitKind::Continue(body));
        ends && !stays(function[arm].exit.kind)
    };
    for branch in function.insts(block).filter(|inst| inst.op == Op::If) {
        let (then_leaves, else_leaves) = (leaves(branch.blocks[0]), leaves(branch.blocks[1]));
        if then_leaves != else_leaves {
            split_test(function, branch.args[0], else_leaves, tests);
            tests_to_go_on(function, body, branch.blocks[usize::from(then_leaves)], tests);
        }
    }
}

/// Takes `a && b` apart, in each of the forms that it and its opposite can have.
fn split_test(function: &Function, test: Value, holds: bool, tests: &mut Vec<(Value, bool)>) {
    let mut choice = |condition, arms: [Value; 2]| {
        let failing = arms.iter().position(|&arm| function.constant_bits(arm) == Some((!holds).into()))?;
        split_test(function, condition, failing == 1, tests);
        split_test(function, arms[1 - failing], holds, tests);
        Some(())
    };
    let split = match (function.op_of(test), function.def(test)) {
        (Some((Op::Select, &[condition, a, b])), _) => choice(condition, [a, b]),
        (Some((Op::If, &[condition])), Def::Result(branch, position)) => {
            let exits = [0, 1].map(|arm| &function[function[branch].blocks[arm]].exit);
            let yields = exits.iter().all(|exit| exit.kind == ExitKind::Yield);
            yields.then(|| exits.map(|exit| exit.args[position as usize])).and_then(|arms| choice(condition, arms))
        }
        (Some((Op::Unary(UnaryOp::Not), &[opposite])), _) => return split_test(function, opposite, !holds, tests),
        (Some((Op::Binary(op), parts)), _) if op == if holds { BinaryOp::And } else { BinaryOp::Or } => {
            return parts.iter().for_each(|&part| split_test(function, part, holds, tests));
        }
        _ => None,
    };
    tests.extend(split.is_none().then_some((test, holds)));
}

/// A loop's parameter that moves by the same step in every round, as a test sees it.
struct Stepping {
    parameter: Value,
    start: Value,
    step: Value,
    counts_down: bool,
    offset: f64,
    zero_extended: bool,
}

fn stepping(function: &Function, inst: &Inst, continues: &[&crate::Values], counted: Value) -> Option<Stepping> {
    let (counted, zero_extended) = match function.op_of(counted) {
        Some((Op::Convert(conversion), &[inner])) => (inner, conversion == Conversion::ZeroExtend),
        _ => (counted, false),
    };
    let (parameter, offset) =
        if function.ty(counted).scalar.is_int() { function.base_and_offset(counted) } else { (counted, 0) };
    let position = function[inst.blocks[0]].params.iter().position(|&own| own == parameter)?;
    let next = continues[0][position];
    let (step, counts_down) =
        match function.op_of(next).filter(|_| continues.iter().all(|args| args[position] == next))? {
            (Op::Binary(BinaryOp::Add) | Op::Float(FloatOp::Add, _), &[a, b]) if b == parameter => (a, false),
            (Op::Binary(BinaryOp::Add) | Op::Float(FloatOp::Add, _), &[a, b]) if a == parameter => (b, false),
            (Op::Binary(BinaryOp::Sub) | Op::Float(FloatOp::Sub, _), &[a, b]) if a == parameter => (b, true),
            _ => return None,
        };
    Some(Stepping { parameter, start: inst.args[position], step, counts_down, offset: offset as f64, zero_extended })
}

/// The farthest that an integer counter can be from its limit.
fn most_rounds(function: &Function, counter: &Stepping, limit: Value) -> Option<f64> {
    let [start, limit] = [counter.start, limit].map(|value| function.bounds(value).int());
    let farthest = (limit.max as f64 - start.min as f64).max(start.max as f64 - limit.min as f64);
    function.constant_bits(counter.step).map(|_| farthest + 1.0)
}
