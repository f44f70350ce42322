//! A loop whose rounds are as many for every cell, and can be written in any order and by parts.

use super::roles::{Role, Roles, is_closed, operands};
use rsc_ir::passes::{Counter, ExitTest, LoopShape};
use rsc_ir::rewrite::{Rewrite, Rewriter};
use rsc_ir::{BinaryOp, Builder, Comparison, Function, Inst, Op, Type, Value, Values};
use rustc_hash::FxHashSet;

/// Fewer rounds than this are left to the loop itself, and so are more than the other.
const LEAST_ROUNDS: u32 = 16;
pub(super) const MOST_ROUNDS: u32 = 1 << 30;

pub(in crate::tune) struct Counted<'f> {
    pub repeat: &'f Inst,
    test: ExitTest,
    /// The parameters that step, each with its start and its step.
    pub counters: Vec<[Value; 3]>,
    /// The other parameters, their starts, and their values for the next round.
    pub state: Values,
    pub starts: Values,
    pub next: Values,
    /// The body, less its test.
    insts: Vec<(&'f Inst, Role)>,
}

/// Whether a loop's counter moves toward its limit, and cannot step over it.
fn counts(function: &Function, test: &ExitTest) -> bool {
    let arrives = match test.goes_on {
        Comparison::SLt | Comparison::SLe | Comparison::ULt | Comparison::ULe => test.limit_first == (test.step < 0),
        goes_on => goes_on == Comparison::Ne && test.step.abs() == 1,
    };
    arrives && test.step != 0 && function.ty(test.limit) == Type::I32
}

impl<'f> Counted<'f> {
    /// Gives roles to the values of the loop's body too.
    pub(in crate::tune) fn of(roles: &mut Roles<'f>, repeat: &'f Inst) -> Option<Self> {
        let (function, shape) = (roles.function, LoopShape::of(roles.function, repeat));
        let (test, body) = (shape.test.filter(|test| counts(function, test))?, &function[repeat.blocks[0]]);
        let (counters, state, starts, next, insts) = Default::default();
        let mut it = Self { repeat, test, counters, state, starts, next, insts };
        for (position, (&param, &start)) in body.params.iter().zip(&repeat.args).enumerate() {
            match shape.counters[position] {
                Counter::Steps(step)
                    if function.ty(step) == Type::I32
                        && [step, start].iter().all(|&it| roles.is_at_most(it, Role::Cell)) =>
                {
                    it.counters.push([param, start, step]);
                }
                _ => {
                    it.state.push(param);
                    it.starts.push(start);
                    it.next.push(body.exit.args[position]);
                }
            }
        }
        roles.set(&body.params, Role::Round);
        roles.set(&it.state, Role::Serial);
        let (insts, exits): (Vec<_>, Vec<_>) =
            function.insts(repeat.blocks[0]).partition(|inst| is_closed(function, inst));
        it.insts = insts.into_iter().map(|inst| (inst, roles.assign(inst, true))).collect();
        let is_test = |exit: &Inst| {
            exit.op == Op::If
                && exit.args[0] == test.passed.0
                && function[exit.blocks[usize::from(!test.passed.1)]].insts.is_empty()
        };
        let is_uniform =
            [test.limit, repeat.args[test.parameter]].iter().all(|&it| roles.is_at_most(it, Role::Uniform));
        (is_uniform && matches!(exits[..], [exit] if is_test(exit))).then_some(it)
    }

    /// The instructions that are taken, by role and by whether a result is wanted. What they take becomes wanted.
    pub(in crate::tune) fn slice(
        &self,
        function: &Function,
        wanted: &mut FxHashSet<Value>,
        takes: impl Fn(&'f Inst, Role, bool) -> bool,
    ) -> Vec<&'f Inst> {
        let mut taken = Vec::new();
        for &(inst, role) in self.insts.iter().rev().filter(|it| it.1 >= Role::Round) {
            if takes(inst, role, inst.results.iter().any(|it| wanted.contains(it))) {
                wanted.extend(operands(function, inst));
                taken.push(inst);
            }
        }
        taken.reverse();
        taken
    }

    /// Writes what gives the same in every round, and gives the number of rounds, or 0 if they are too few or too many.
    pub(in crate::tune) fn start(&self, to: &mut Rewriter<'_>) -> Value {
        self.insts.iter().filter(|it| it.1 <= Role::Cell).for_each(|it| to.copy_whole(it.0));
        let test = self.test;
        let (start, limit, b) = (to.value(self.repeat.args[test.parameter]), to.value(test.limit), &mut to.b);
        let start = b.binary_int(BinaryOp::Add, start, test.offset);
        let (low, high) = if test.step < 0 { (limit, start) } else { (start, limit) };
        let (is_entered, distance) = (b.compare(test.goes_on, low, high), b.sub(high, low));
        let last = b.add_i32(distance, -i32::from(!matches!(test.goes_on, Comparison::SLe | Comparison::ULe)));
        let last = b.binary_int(BinaryOp::UDiv, last, test.step.abs());
        let (rounds, past_least) = (b.add_i32(last, 1), b.add_i32(last, 1 - LEAST_ROUNDS as i32));
        let is_fit = b.compare_int(Comparison::ULe, past_least, (MOST_ROUNDS - LEAST_ROUNDS).into());
        let (is_fit, none) = (b.and(is_entered, is_fit), b.i32(0));
        b.select(is_fit, rounds, none)
    }

    /// Sets the counters as they are after so many rounds.
    pub(in crate::tune) fn enter(&self, to: &mut Rewriter<'_>, rounds: Value) {
        for &[counter, start, step] in &self.counters {
            let moved = to.b.mul(rounds, to.value(step));
            let value = to.b.add(to.value(start), moved);
            to.define(counter, &[value]);
        }
    }

    /// Copies the loop itself, to go on from so many rounds and their state.
    pub(in crate::tune) fn resume(&self, to: &mut Rewriter<'_>, rounds: Value, state: &[Value]) {
        self.enter(to, rounds);
        super::define(to, &self.state, state);
        let initial = to.values(&to.source[self.repeat.blocks[0]].params);
        to.write(&mut Resumed { repeat: self.repeat, initial }, self.repeat);
    }
}

struct Resumed<'f> {
    repeat: &'f Inst,
    initial: Values,
}

impl Rewrite for Resumed<'_> {
    fn instruction(&mut self, to: &mut Rewriter<'_>, inst: &Inst) {
        to.copy(inst);
    }

    fn reshapes(&mut self, _: &mut Builder<'_>, repeat: &Inst, initial: &mut [Value]) -> bool {
        let is_own = std::ptr::eq(repeat, self.repeat);
        if is_own {
            initial.copy_from_slice(&self.initial);
        }
        is_own
    }
}
