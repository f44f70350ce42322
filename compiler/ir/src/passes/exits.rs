//! Gives a loop whose test is `a && b` an exit for each part.
//!
//! The first is then often a counted test, and what the second loads is at hand for the rest of the round.

use super::optimize;
use crate::inspect::use_counts;
use crate::rewrite::{Rewrite, Rewriter};
use crate::{Assumptions, BinaryOp, Builder, Def, ExitKind, Function, Inst, Op, Value};

/// The most parts of a test that are taken off, one at a time.
const MOST_PARTS: usize = 3;

/// An `if` that leaves a loop, and what its condition is made of.
struct Test<'f> {
    exit: &'f Inst,
    /// The condition's value that leaves.
    leaving: bool,
    /// The part that comes first, and its value that leaves.
    first: (Value, bool),
    rest: Rest<'f>,
}

enum Rest<'f> {
    /// The `if` on the first part that gives the condition.
    Branch(&'f Inst),
    /// The other part, which is computed anyway.
    Value(Value),
}

impl<'f> Test<'f> {
    fn of(function: &Function, uses: &[u32], [parts, exit]: [&'f Inst; 2]) -> Option<Self> {
        let is_pair = exit.op == Op::If && exit.results.is_empty() && parts.results[..] == exit.args[..];
        (is_pair && uses[exit.args[0].index()] == 1).then_some(())?;
        let empty_arms = |inst: &Inst| {
            let arms = [true, false].into_iter().zip(inst.blocks.clone()).map(|(on, arm)| (on, &function[arm]));
            arms.filter(|(_, arm)| arm.insts.is_empty()).map(|(on, arm)| (on, &arm.exit))
        };
        empty_arms(exit).find(|(_, end)| end.kind == ExitKind::Yield)?;
        let (leaving, _) = empty_arms(exit).find(|(_, end)| matches!(end.kind, ExitKind::Break(_)))?;
        let tests_parameter = |value| match function.op_of(value) {
            Some((Op::Compare(_), args)) => args.iter().any(|&arg| {
                matches!(function.def(arg), Def::Parameter(block, _) if block != Function::BODY)
                    && function.ty(arg).scalar.is_int()
            }),
            _ => false,
        };
        let (first, rest) = match (parts.op, &parts.args[..]) {
            (Op::If, &[first]) if uses[first.index()] == 1 => {
                let (settling, _) = empty_arms(parts).find(|(_, end)| {
                    end.kind == ExitKind::Yield && function.constant_bits(end.args[0]) == Some(leaving.into())
                })?;
                ((first, settling), Rest::Branch(parts))
            }
            // One that waits on floats, as Mandelbrot's does, is quicker with a single exit.
            (Op::Binary(BinaryOp::And), &[first, rest] | &[rest, first])
                if !leaving && tests_parameter(first) && compares_integers(function, rest) =>
            {
                ((first, false), Rest::Value(rest))
            }
            _ => return None,
        };
        Some(Self { exit, leaving, first, rest })
    }
}

fn compares_integers(function: &Function, condition: Value) -> bool {
    matches!(function.op_of(condition), Some((Op::Compare(_), &[a, _])) if function.ty(a).scalar.is_int())
}

struct Split<'f>(Vec<Test<'f>>);

impl Rewrite for Split<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        to.copy(inst);
    }

    fn before(&mut self, to: &mut Rewriter<'_>, construct: &Inst) {
        let starts_here = |test: &&Test<'_>| match test.rest {
            Rest::Branch(parts) => std::ptr::eq(parts, construct),
            Rest::Value(_) => std::ptr::eq(test.exit, construct),
        };
        let Some(&Test { exit, leaving, first: (first, settling), ref rest }) = self.0.iter().find(starts_here) else {
            return;
        };
        let condition = if settling == leaving { to.value(first) } else { to.b.not(to.value(first)) };
        to.define(exit.args[0], &[condition]);
        to.copy_whole(exit);
        let (decided, value) = match *rest {
            Rest::Branch(_) => (first, to.b.bool(!settling)),
            Rest::Value(rest) => (exit.args[0], to.value(rest)),
        };
        to.define(decided, &[value]);
    }
}

/// Gives the function with its loops' tests split, if it has such.
pub fn split_exits(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
    let once = |source: &Function| {
        source.find(Function::BODY, &mut |inst| inst.op == Op::Loop)?;
        let (uses, mut pass) = (use_counts(source), Split(Vec::new()));
        source.walk(Function::BODY, &mut |repeat| {
            if repeat.op == Op::Loop {
                let body = || source.insts(repeat.blocks[0]);
                pass.0.extend(body().zip(body().skip(1)).filter_map(|pair| Test::of(source, &uses, pair.into())));
            }
        });
        pass.0.first()?;
        Some(Rewriter::new(source, Builder::like(source).assuming(assumptions)).run(&mut pass))
    };
    let split = std::iter::successors(once(source), once).take(MOST_PARTS).last()?;
    Some(optimize(&split, assumptions))
}
