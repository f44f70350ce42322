//! Finds what a loop adds up, and how two shares of it are joined.

use super::THREADS;
use crate::tune::rounds::{is_closed, writes};
use rsc_ir::analysis::use_counts;
use rsc_ir::passes::{ExitTest, LoopShape};
use rsc_ir::{BinaryOp, Comparison, ExitKind, FloatOp, Function, Inst, Op, Precision, Type, Value};
use rustc_hash::FxHashSet;

/// The counter and the totals of a loop that counts up, has no other way out, and carries nothing else.
#[expect(clippy::type_complexity, reason = "they are the fields of `Spread`")]
pub(super) fn totals_of(function: &Function, repeat: &Inst) -> Option<((ExitTest, Value), Vec<(usize, Op)>)> {
    let (shape, body) = (LoopShape::of(function, repeat), repeat.blocks[0]);
    let test = shape.test.filter(|it| shape.streams && !it.limit_first && it.offset == 0 && it.step > 0)?;
    let (params, next) = (&function[body].params, function[body].exit.args[test.parameter]);
    let (mut inner, mut ways_out) = (FxHashSet::default(), Vec::new());
    function.walk_blocks(body, &mut |block| {
        inner.insert(block);
        match function[block].exit.kind {
            ExitKind::Break(label) | ExitKind::Continue(label) if label != body && inner.contains(&label) => {}
            ExitKind::Yield | ExitKind::Unreachable => {}
            kind => ways_out.extend((kind != ExitKind::Continue(body)).then_some(&function[block].exit)),
        }
    });
    let [way_out] = ways_out[..] else { return None };
    let is_invariant = !function.is_defined_in(body, test.limit);
    let is_strict = matches!(test.goes_on, Comparison::SLt | Comparison::ULt);
    let long_step = test.step.saturating_mul(THREADS.into());
    // To an unsigned test, a negative limit is one at the very top.
    let least = if test.goes_on.is_signed() { -(1 << 20) } else { 0 };
    let has_room = function.bounds(test.limit).int().within(least, (1 << 31) - i64::from(!is_strict) - long_step);
    // A counter that starts low would have to run for millions of rounds before a short step could wrap.
    let cannot_wrap =
        has_room || test.step <= 64 && function.bounds(repeat.args[test.parameter]).int().within(0, 1 << 20);
    let suits = (way_out.kind == ExitKind::Break(body) && way_out.args.len() + 1 == params.len())
        && ends_without_writing(function, repeat, &test)
        && (function.ty(next) == Type::I32 && use_counts(function)[next.index()] == 1)
        && (is_invariant && cannot_wrap && !matches!(test.goes_on, Comparison::Eq | Comparison::Ne));
    let mut flows = Vec::new();
    function.for_each_flow(&mut |receiver, value| flows.push((receiver, value)));
    let total = |result: &Value| {
        let position = params.iter().position(|param| param == result).filter(|_| suits)?;
        Some((position, join_of(function, repeat, position, &flows)?))
    };
    let totals: Vec<_> = way_out.args.iter().map(total).collect::<Option<_>>()?;
    let positions: FxHashSet<_> = totals.iter().map(|it| it.0).chain([test.parameter]).collect();
    (suits && positions.len() == params.len()).then_some(((test, next), totals))
}

/// Whether the round that fails the test writes nothing. Every thread of a team has such a round.
fn ends_without_writing(function: &Function, repeat: &Inst, test: &ExitTest) -> bool {
    let first = function.insts(repeat.blocks[0]).find(|inst| !is_closed(function, inst) || writes(function, inst));
    first.is_some_and(|inst| {
        let leaving = || inst.blocks[usize::from(test.passed.1)];
        (inst.op == Op::If && inst.args[0] == test.passed.0)
            && (function[leaving()].exit.kind == ExitKind::Break(repeat.blocks[0]) && !function.may_write(leaving()))
    })
}

/// The one operation by which a loop joins further values to a parameter, if that is all that it does with it.
fn join_of(function: &Function, repeat: &Inst, position: usize, flows: &[(Value, Value)]) -> Option<Op> {
    use BinaryOp::*;
    let body = repeat.blocks[0];
    let param = function[body].params[position];
    let (mut carries, mut known) = (FxHashSet::from_iter([param]), 0);
    while known < carries.len() {
        known = carries.len();
        function.walk(body, &mut |inst| {
            if !inst.op.is_construct() && inst.args.iter().any(|arg| carries.contains(arg)) {
                carries.extend(&inst.results);
            }
        });
        for (receiver, value) in flows.iter().filter(|it| !repeat.results.contains(&it.0)) {
            if carries.contains(value) {
                carries.insert(*receiver);
            }
        }
    }
    let mut join = None;
    let misuse = function.find(body, &mut |inst| {
        let carried: Vec<_> = inst.args.iter().map(|arg| carries.contains(arg)).collect();
        match inst.op {
            _ if !carried.contains(&true) => false,
            Op::Loop => false,
            Op::Select => carried != [false, true, true],
            Op::Binary(Add | SMin | SMax | UMin | UMax | FMin | FMax | And | Or)
            | Op::Float(FloatOp::Add, Precision::Relaxed) => {
                carried[0] == carried[1] || *join.get_or_insert(inst.op) != inst.op
            }
            // What is taken from a total is a negative term.
            Op::Binary(Sub) | Op::Float(FloatOp::Sub, Precision::Relaxed) => {
                let sum = if inst.op == Op::Binary(Sub) {
                    Op::Binary(Add)
                } else {
                    Op::Float(FloatOp::Add, Precision::Relaxed)
                };
                carried != [true, false] || *join.get_or_insert(sum) != sum
            }
            _ => true,
        }
    });
    let keeps_to_itself = flows
        .iter()
        .all(|(receiver, value)| *receiver == param || !carries.contains(receiver) || carries.contains(value))
        && function[body].params.iter().all(|other| *other == param || !carries.contains(other))
        && carries.contains(&function[body].exit.args[position]);
    join.filter(|_| misuse.is_none() && keeps_to_itself && function.ty(param).scalar.bits() >= 8)
}
