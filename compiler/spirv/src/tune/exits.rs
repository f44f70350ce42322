//! Gives a loop whose test is `a && b` an exit for each part.
//!
//! The first is then often a counted test, and what the second loads is at hand for the rest of the round.

use rsc_ir::analysis::use_counts;
use rsc_ir::passes::optimize;
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{Assumptions, Builder, ExitKind, Function, Inst, Op};

/// The most parts of a test that are taken off, one at a time.
const MOST_PARTS: usize = 3;

/// An `if` that gives a condition, and the one after it that leaves on that condition.
struct Test<'f> {
    parts: &'f Inst,
    exit: &'f Inst,
    /// The first part's value that settles it, and the condition's value that leaves.
    settling: bool,
    leaving: bool,
}

impl<'f> Test<'f> {
    fn of(function: &Function, uses: &[u32], [parts, exit]: [&'f Inst; 2]) -> Option<Self> {
        let is_pair = (parts.op == Op::If && exit.op == Op::If && exit.results.is_empty())
            && (parts.results[..] == exit.args[..] && uses[exit.args[0].index()] == 1)
            && uses[parts.args[0].index()] == 1;
        let arms =
            |inst: &Inst| [true, false].into_iter().zip(inst.blocks.clone()).map(|(on, arm)| (on, &function[arm]));
        let stays = arms(exit).any(|(_, arm)| arm.insts.is_empty() && arm.exit.kind == ExitKind::Yield);
        let (leaving, _) = arms(exit)
            .find(|(_, arm)| is_pair && stays && arm.insts.is_empty() && matches!(arm.exit.kind, ExitKind::Break(_)))?;
        let (settling, _) = arms(parts).find(|(_, arm)| {
            (arm.insts.is_empty() && arm.exit.kind == ExitKind::Yield)
                && function.constant_bits(arm.exit.args[0]) == Some(leaving.into())
        })?;
        Some(Self { parts, exit, settling, leaving })
    }
}

struct Split<'f>(Vec<Test<'f>>);

impl Rewrite for Split<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        to.copy(inst);
    }

    fn before(&mut self, to: &mut Rewriter<'_>, construct: &Inst) {
        let Some(test) = self.0.iter().find(|it| std::ptr::eq(it.parts, construct)) else { return };
        let first = to.value(construct.args[0]);
        let condition = if test.settling == test.leaving { first } else { to.b.not(first) };
        to.define(construct.results[0], &[condition]);
        to.copy_whole(test.exit);
        let unsettled = to.b.bool(!test.settling);
        to.define(construct.args[0], &[unsettled]);
    }
}

/// Gives the function with its loops' tests split, if it has such.
pub(crate) fn split_exits(source: &Function, assumptions: &Assumptions<'_>) -> Option<Function> {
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
