//! Counts a loop's rounds from zero if both its ends move with the cell, as in `for (i = x - 3; i <= x + 3; i++)`.
//!
//! All cells are then seen to go through it alike, so that they can run side by side and share their loads.

use rsc_ir::passes::{ExitTest, LoopShape, apply};
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{Assumptions, BinaryOp, BlockId, Bounds, Builder, Comparison, Function, Inst, Op, Type, Value, Values};

const MOST_ROUNDS: usize = 1 << 12;

/// A loop whose ends lie a constant apart.
struct Window<'f> {
    repeat: &'f Inst,
    test: ExitTest,
    rounds: i32,
    /// The number of the round that is being written, and of the one that is to come.
    now: Option<Value>,
    next: Option<Value>,
}

impl<'f> Window<'f> {
    fn of(function: &Function, repeat: &'f Inst) -> Option<Self> {
        let test = LoopShape::of(function, repeat).test.filter(|it| function.ty(it.limit) == Type::I32)?;
        let [(base, start), (other, limit)] =
            [repeat.args[test.parameter], test.limit].map(|it| function.base_and_offset(it));
        let rounds = test.passes(start, limit, MOST_ROUNDS)? as i64;
        let is_unsigned = matches!(test.goes_on, Comparison::ULt | Comparison::ULe);
        let (range, least) = (function.bounds(base).int(), if is_unsigned { 0 } else { i32::MIN.into() });
        let does_not_wrap = |offset: i64| range.within(least - offset, i64::from(i32::MAX) - offset);
        let tested = [start + test.offset, start + test.offset + rounds * test.step, limit];
        // The counter is redefined at the top of the body, and the test must be made there too.
        let is_plain = function.insts(repeat.blocks[0]).next().is_some_and(|it| it.results[..] == [test.passed.0]);
        (base == other && function.constant(base).is_none() && is_plain && tested.into_iter().all(does_not_wrap))
            .then_some(Self { repeat, test, rounds: rounds as i32, now: None, next: None })
    }
}

struct Rebase<'f>(Vec<Window<'f>>);

impl Rewrite for Rebase<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let Some(window) = self.0.iter_mut().find(|it| inst.results[..] == [it.test.passed.0]) else {
            return to.copy(inst);
        };
        let (Window { repeat, test, rounds, .. }, round) = (&*window, window.now.expect("the loop has been entered"));
        to.b.assume(round, Bounds::i32(0, *rounds, 0));
        let moved = to.b.binary_int(BinaryOp::Mul, round, test.step);
        let counter = to.b.add(to.value(repeat.args[test.parameter]), moved);
        let old_counter = to.source[repeat.blocks[0]].params[test.parameter];
        to.define(old_counter, &[counter]);
        let goes_on = to.b.compare_int(Comparison::SLt, round, (*rounds).into());
        let condition = if test.passed.1 { goes_on } else { to.b.not(goes_on) };
        to.define(test.passed.0, &[condition]);
        window.next = Some(to.b.add_i32(round, 1));
    }

    fn carried(&mut self, b: &mut Builder<'_>, construct: BlockId) -> Values {
        let own = self.0.iter().filter(|it| it.repeat.blocks[0] == construct);
        own.map(|it| it.next.unwrap_or_else(|| b.i32(0))).collect()
    }

    fn resume(&mut self, construct: BlockId, values: &[Value]) {
        for window in self.0.iter_mut().filter(|it| it.repeat.blocks[0] == construct) {
            window.now = Some(values[0]);
        }
    }
}

/// Gives the function with such loops rewritten, if it has any.
pub(crate) fn rebase_loops(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let mut pass = Rebase(Vec::new());
    source.walk(Function::BODY, &mut |inst| {
        pass.0.extend((inst.op == Op::Loop).then(|| Window::of(source, inst)).flatten());
    });
    pass.0.first()?;
    Some(apply(&mut pass, source, Some(assumptions)))
}
