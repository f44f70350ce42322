//! Rewrites searches without branches, and accesses to small arrays so that each has a constant offset.

use super::choices::{self, fork, is_choice, outcomes};
use super::value_of;
use crate::tune::rounds::define;
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{BinaryOp, BlockId, Builder, Comparison, ExitKind, Function, Inst, KnownRegion, LocalId, Op, Type};
use rsc_ir::{UnaryOp, Value, Values};
use rustc_hash::FxHashSet;

/// A test of a search with fewer outcomes is cheap as it is.
const LEAST_OUTCOMES: u32 = 4;

pub(super) struct Selects {
    arrays: Vec<LocalId>,
    /// The `if`s that searches are made of, by their first arms.
    searches: FxHashSet<BlockId>,
    /// The results of the comparisons that test what a search found.
    tests: FxHashSet<Value>,
    /// Past so many instructions, the result is of no use.
    most_size: usize,
}

/// An element of an array, or several that may be meant.
#[derive(Clone, Copy)]
struct Element {
    region: Value,
    ty: Type,
    /// The last offset that is in range.
    last: i64,
}

impl Selects {
    /// `None` if there is nothing to rewrite.
    pub(super) fn new(function: &Function, arrays: Vec<LocalId>, most_size: usize) -> Option<Self> {
        let mut pass = Self { arrays, searches: FxHashSet::default(), tests: FxHashSet::default(), most_size };
        function.walk(Function::BODY, &mut |inst| {
            let is_test = matches!(inst.op, Op::Compare(_));
            let place = match inst.args[..] {
                [place, other] | [other, place] if is_test && function.constant(other).is_some() => place,
                [_, place, ..] if pass.array_of(function, inst).is_some() => place,
                _ => return,
            };
            let mut branches = Vec::new();
            let count = outcomes(function, place, &mut |branch| {
                branches.push(branch.blocks[0]);
                pass.only_moves(function, branch)
            });
            if count.is_some_and(|count| !is_test || count >= LEAST_OUTCOMES && function.ty(place).lanes == 1) {
                pass.searches.extend(branches);
                pass.tests.extend(inst.results.iter().filter(|_| is_test));
            }
        });
        (!pass.arrays.is_empty() || !pass.tests.is_empty()).then_some(pass)
    }

    fn array_of(&self, function: &Function, inst: &Inst) -> Option<LocalId> {
        match inst.args.first().filter(|_| matches!(inst.op, Op::Load | Op::Store)).map(|&it| function.region_of(it)) {
            Some(KnownRegion::Local(local)) if self.arrays.contains(&local) => Some(local),
            _ => None,
        }
    }

    /// Whether an `if` only compares and moves values, so that little is saved by going round it.
    fn only_moves(&self, function: &Function, branch: &Inst) -> bool {
        let moves = |inst: &Inst| match inst.op {
            Op::If => self.only_moves(function, inst),
            Op::Select | Op::Compare(_) | Op::Convert(_) | Op::Construct | Op::Extract(_) | Op::Local(_) => true,
            Op::Binary(BinaryOp::And | BinaryOp::Or) | Op::Unary(UnaryOp::Not | UnaryOp::FAbs) => true,
            _ => self.array_of(function, inst).is_some(),
        };
        branch.blocks.iter().all(|&arm| function[arm].exit.kind == ExitKind::Yield && function.insts(arm).all(moves))
    }

    /// Runs both arms of an `if`, whose stores count only where `guard` holds, and gives its results.
    fn flatten(&self, to: &mut Rewriter<'_>, branch: &Inst, guard: Value) -> Values {
        let (source, condition) = (to.source, to.value(branch.args[0]));
        let [if_true, if_false] = [(0, condition), (1, to.b.not(condition))].map(|(arm, taken)| {
            let (arm, guard) = (branch.blocks[arm], to.b.and(guard, taken));
            for inst in source.insts(arm) {
                if inst.op == Op::If {
                    let results = self.flatten(to, inst, guard);
                    define(to, &inst.results, &results);
                } else {
                    self.write(to, inst, guard);
                }
            }
            to.values(&source[arm].exit.args)
        });
        if_true.into_iter().zip(if_false).map(|(a, b)| to.b.select(condition, a, b)).collect()
    }

    fn write(&self, to: &mut Rewriter<'_>, inst: &Inst, guard: Value) {
        let args = to.values(&inst.args);
        if let Some(local) = self.array_of(to.source, inst) {
            let ty = to.source.ty(value_of(inst));
            let element =
                Element { region: args[0], ty, last: i64::from(to.source[local].bytes) - i64::from(ty.bytes()) };
            return match inst.op {
                Op::Store => element.store(&mut to.b, args[1], args[2], guard),
                _ => {
                    let value = element.load(&mut to.b, args[1]);
                    to.define(inst.results[0], &[value]);
                }
            };
        }
        let open = args.iter().position(|&arg| to.b.function().constant(arg).is_none());
        match (inst.op, open) {
            (Op::Compare(op), Some(open))
                if self.tests.contains(&inst.results[0]) && is_choice(to.b.function(), args[open]) =>
            {
                let holds = choices::map(&mut to.b, args[open], &|b, outcome| match open {
                    0 => b.compare(op, outcome, args[1]),
                    _ => b.compare(op, args[0], outcome),
                });
                to.define(inst.results[0], &[holds]);
            }
            _ => to.copy(inst),
        }
    }

    fn has_room(&self, to: &Rewriter<'_>) -> bool {
        to.b.function().inst_count() <= self.most_size
    }
}

impl Rewrite for Selects {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        let always = to.b.bool(true);
        if self.has_room(to) { self.write(to, inst, always) } else { to.copy(inst) }
    }

    fn conditional(&mut self, to: &mut Rewriter<'_>, inst: &Inst) -> Option<Values> {
        let always = to.b.bool(true);
        (self.searches.contains(&inst.blocks[0]) && self.has_room(to)).then(|| self.flatten(to, inst, always))
    }
}

impl Element {
    /// The offsets in range that an offset may be, each with its test.
    fn places(self, b: &mut Builder<'_>, offset: Value) -> Vec<[Value; 2]> {
        let bounds = b.bounds(offset).int();
        let all = (0..=self.last).step_by(self.ty.bytes() as usize).filter(|&at| bounds.contains(at));
        all.map(|at| [b.i32(at as i32), b.compare_int(Comparison::Eq, offset, at)]).collect()
    }

    /// A stray load gives zero or another element.
    fn load(self, b: &mut Builder<'_>, offset: Value) -> Value {
        let among_places = |b: &mut Builder<'_>, offset| {
            let mut found = None;
            for [at, is_meant] in self.places(b, offset) {
                let value = b.emit(Op::Load, &[self.region, at], self.ty);
                found = Some(found.map_or(value, |other| b.select(is_meant, value, other)));
            }
            found.unwrap_or_else(|| b.zero(self.ty))
        };
        if is_choice(b.function(), offset) { choices::map(b, offset, &among_places) } else { among_places(b, offset) }
    }

    /// A stray store is dropped.
    fn store(self, b: &mut Builder<'_>, offset: Value, value: Value, guard: Value) {
        if is_choice(b.function(), offset)
            && let Some([condition, if_true, if_false]) = fork(b, offset)
        {
            for (outcome, taken) in [(if_true, condition), (if_false, b.not(condition))] {
                let guard = b.and(guard, taken);
                self.store(b, outcome, value, guard);
            }
            return;
        }
        for [at, is_meant] in self.places(b, offset) {
            let (old, is_taken) = (b.emit(Op::Load, &[self.region, at], self.ty), b.and(guard, is_meant));
            let new = b.select(is_taken, value, old);
            b.emit_many(Op::Store, &[self.region, at, new], &[]);
        }
    }
}
