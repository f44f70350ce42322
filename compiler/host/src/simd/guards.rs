//! What a group must satisfy not to be given up on, and where that is tested.
//!
//! Nearly every requirement is that an integer lies in a range. If it moves steadily from round to round of a counted
//! loop, it is tested once before the loop, against a range that is narrower by as far as it will travel. At the loop
//! along the row it cuts the number of rounds instead. The sums are done in 64 bits, where nothing wraps; an `i32` that
//! is congruent to a number in its own range is that number.

use super::lanes::Lanes;
use super::{Result, Stop, UNSUITED, Vectorizer};
use rsc_ir::passes::{Counter, ExitTest, LoopShape};
use rsc_ir::{BinaryOp, BlockId, Comparison, HostOp, Inst, Op, Scalar, Type, Value, Values};
use rustc_hash::FxHashMap;

/// With at most 2^32 rounds, no travel comes near the limits of an `i64`.
const MAX_RATE: i64 = 1 << 20;
/// How far an offset is taken apart.
const MAX_TERM_DEPTH: u32 = 6;

/// A value in the first round of a loop, and what each round adds.
type Motion = (Value, i64);

#[derive(Default)]
pub(super) struct Guards {
    /// The open loops, from the one along the row inward.
    loops: Vec<OpenLoop>,
    /// The uniform conditions that lead here. A requirement that moves out from under one holds only if it does.
    pub path: Vec<Value>,
    /// Whether the group may have stored something, and so can no longer be given up on.
    pub has_stored: bool,
    /// The x of the group, and of the row's first.
    xs: Option<[Value; 2]>,
    /// How many groups the row has room for.
    groups: Option<Value>,
    /// Whether some requirement is tested within the row.
    pub tests_each_group: bool,
    /// That each guess at a layout is right.
    guesses: Vec<Value>,
}

struct OpenLoop {
    label: BlockId,
    /// An `i64` that counts from 0: cells along the row, and otherwise rounds.
    round: Value,
    /// The last round in which the instruction in hand can run.
    last_round: Option<Value>,
    motions: FxHashMap<Value, Option<Motion>>,
    /// These two are as they were before the loop.
    has_stored: bool,
    path_length: usize,
    /// What must hold before it.
    ranges: Vec<Range>,
    conditions: Vec<Value>,
}

/// If it `applies`, `value` lies between the limits, each of which is a value and a constant.
#[derive(Clone, Copy)]
struct Range {
    applies: Value,
    value: Value,
    /// What each round along the row adds to the value.
    rate: i64,
    limits: [(Option<Value>, i64); 2],
}

impl Vectorizer<'_> {
    pub(super) fn open_row(&mut self, label: BlockId, round: Value, xs: [Value; 2], groups: Value) {
        (self.guards.xs, self.guards.groups) = (Some(xs), Some(groups));
        self.push_loop(label, round, None, vec![(xs[0], (xs[1], self.cells() as i64))]);
    }

    /// Gives how many of the row's groups satisfy what has been required of all of them.
    pub(super) fn allowed_groups(&mut self) -> Value {
        let mut groups = self.guards.groups.expect("the row is open");
        let moving: Vec<_> = self.guards.loops[0].ranges.iter().copied().filter(|range| range.rate != 0).collect();
        for Range { applies, value, rate, limits } in moving {
            let limit = self.sum(limits[usize::from(rate > 0)]);
            let room = if rate > 0 { self.b.sub(limit, value) } else { self.b.sub(value, limit) };
            let further = self.b.binary_int(BinaryOp::UDiv, room, rate.abs());
            let allowed = self.b.add_i32(further, 1);
            let fewer = self.b.binary(BinaryOp::UMin, groups, allowed);
            groups = self.b.select(applies, fewer, groups);
        }
        groups
    }

    fn push_loop(&mut self, label: BlockId, round: Value, last_round: Option<Value>, counters: Vec<(Value, Motion)>) {
        self.guards.loops.push(OpenLoop {
            label,
            round,
            last_round,
            motions: counters.into_iter().map(|(counter, motion)| (counter, Some(motion))).collect(),
            has_stored: self.guards.has_stored,
            path_length: self.guards.path.len(),
            ranges: Vec::new(),
            conditions: Vec::new(),
        });
    }

    /// Notes how a loop counts. Its parameters have been defined. Gives
    /// the condition of the test that ends it, if that settles the number of rounds.
    pub(super) fn open_guarded_loop(&mut self, inst: &Inst, label: BlockId, round: Value) -> Option<Value> {
        let (source, shape) = (self.source, LoopShape::of(self.source, inst));
        let mut counters = Vec::new();
        for ((&param, &initial), counter) in source[inst.blocks[0]].params.iter().zip(&inst.args).zip(&shape.counters) {
            if let (Type::I32, &Counter::Steps(step)) = (source.ty(param), counter)
                && let Some(step) = source.constant_bits(step)
                && let (Some(param), Some(initial)) = (self.first_cell(param), self.first_cell(initial))
            {
                counters.push((param, (initial, (step as i32).into())));
            }
        }
        let rounds = shape.test.and_then(|test| self.rounds(inst, test, label));
        self.push_loop(label, round, rounds, counters);
        let is_local = |region| matches!(source.region_of(region), rsc_ir::KnownRegion::Local(_));
        let stores = &mut |inst: &Inst| matches!(inst.op, Op::Store | Op::Atomic(_)) && !is_local(inst.args[0]);
        self.guards.has_stored |= source.find(inst.blocks[0], stores).is_some();
        rounds.and(shape.test).map(|test| test.passed.0)
    }

    /// What follows the test that ends the innermost loop runs one round fewer.
    pub(super) fn pass_exit_test(&mut self) {
        let Some(OpenLoop { last_round: Some(last), .. }) = self.guards.loops.last_mut() else { return };
        self.guards.path.push(self.b.compare_int(Comparison::Ne, *last, 0));
        *last = self.b.add_i32(*last, -1);
    }

    /// Adds the innermost loop, which has ended, after a test of what has moved out of it.
    pub(super) fn close_guarded_loop(&mut self, types: &[Type]) -> Values {
        let body = self.b.close_loop_body();
        let OpenLoop { path_length, ranges, mut conditions, .. } = self.guards.loops.pop().expect("it is open");
        self.guards.path.truncate(path_length);
        let [mut x, first] = self.guards.xs.expect("the row is open");
        if self.guards.loops.is_empty() {
            let (guesses, unsuited) = (std::mem::take(&mut self.guards.guesses), self.b.u32(UNSUITED));
            self.give_up_unless(guesses, unsuited);
            x = first;
        }
        conditions.extend(ranges.iter().map(|range| self.holds(range)));
        self.give_up_unless(conditions, x);
        self.b.add_loop(body, types)
    }

    fn give_up_unless(&mut self, conditions: Vec<Value>, result: Value) {
        let all = conditions.into_iter().reduce(|all, condition| self.b.and(all, condition));
        if let Some(all) = all.filter(|&all| self.b.function().constant_bits(all) != Some(1)) {
            self.b.emit_many(Op::Host(HostOp::Require), &[all, result], &[]);
        }
    }

    fn first_cell(&mut self, value: Value) -> Option<Value> {
        match self.components(&[value]).first()? {
            Lanes::Uniform(base) | Lanes::Stepped(base, _) => Some(*base),
            Lanes::Varying(_) | Lanes::Whole(..) => None,
        }
    }

    /// How many times the first cell passes a loop's test, which no other cell does more often.
    fn rounds(&mut self, inst: &Inst, test: ExitTest, label: BlockId) -> Option<Value> {
        use Comparison::*;
        let param = self.source[inst.blocks[0]].params[test.parameter];
        let steps_alike = match (&self.components(&[param])[..], &self.components(&[test.limit])[..]) {
            ([Lanes::Uniform(_)], [Lanes::Uniform(_)]) => true,
            // The comparison is then that of the first cell, unless it is too late to require that nothing wraps.
            ([Lanes::Stepped(_, steps)], [Lanes::Stepped(_, others)]) => {
                steps == others && (steps.scale.is_none() || steps.is_short())
            }
            _ => false,
        };
        let approaches = matches!(test.goes_on, SLt | SLe | ULt | ULe) && test.limit_first == (test.step < 0);
        (steps_alike && approaches && test.step != 0 && self.source.ty(param) == Type::I32).then_some(())?;
        let (start, limit) = (self.first_cell(inst.args[test.parameter])?, self.first_cell(test.limit)?);
        self.b.is_invariant(limit, label).then_some(())?;
        let (signed, stride) = (test.goes_on.is_signed(), test.step.abs());
        let start = self.b.binary_int(BinaryOp::Add, start, test.offset);
        let [start, limit] = [start, limit].map(|value| self.b.resize_int(value, Scalar::I64, signed));
        let distance = if test.step > 0 { self.b.sub(limit, start) } else { self.b.sub(start, limit) };
        let overshoot = stride - i64::from(matches!(test.goes_on, SLt | ULt));
        let distance = self.b.binary_int(BinaryOp::Add, distance, overshoot);
        let distance = self.b.binary_int(BinaryOp::SMax, distance, 0);
        let rounds = self.b.binary_int(BinaryOp::UDiv, distance, stride);
        // A counter that wraps round its limit goes on, and no value that moves with it stays in any range.
        let (least, most): (i64, i64) = if signed { (i32::MIN.into(), i32::MAX.into()) } else { (0, u32::MAX.into()) };
        let edge = self.b.int(Type::I64, if test.step > 0 { most - overshoot } else { least + overshoot });
        let stops = if test.step > 0 { self.b.compare(SLe, limit, edge) } else { self.b.compare(SLe, edge, limit) };
        let endless = self.b.int(Type::I64, 1 << 34);
        Some(self.b.select(stops, rounds, endless))
    }

    fn motion(&mut self, value: Value, level: usize) -> Option<Motion> {
        use BinaryOp::*;
        if self.b.is_invariant(value, self.guards.loops[level].label) {
            return Some((value, 0));
        }
        if let Some(&known) = self.guards.loops[level].motions.get(&value) {
            return known.filter(|(_, rate)| rate.abs() <= MAX_RATE);
        }
        let inst = self.b.function().inst_of(value).filter(|inst| !inst.op.is_construct())?.clone();
        let by = inst.args.get(1).and_then(|&arg| self.b.function().constant_bits(arg)).map(|bits| bits as i32);
        let mut motion = || {
            matches!(inst.op, Op::Select | Op::Binary(Add | Sub | Mul | Shl | LShr | AShr)).then_some(())?;
            let motions = inst.args.iter().map(|&arg| self.motion(arg, level)).collect::<Option<Vec<_>>>()?;
            let (firsts, rates): (Vec<_>, Vec<_>) = motions.into_iter().unzip();
            let rate = match (inst.op, &rates[..], by) {
                (Op::Binary(Add), [a, b], _) => a + b,
                (Op::Binary(Sub), [a, b], _) => a - b,
                (Op::Binary(Mul), [a, _], Some(by)) => a * i64::from(by),
                (Op::Binary(Shl), [a, _], Some(by)) => a << (by & 31),
                // What is never negative cannot wrap by such small steps.
                (Op::Binary(LShr | AShr), [a, _], Some(by @ 0..32))
                    if a % (1 << by) == 0 && self.b.bounds(inst.args[0]).int().non_negative() =>
                {
                    a >> by
                }
                (Op::Select, [0, yes, no], _) if yes == no => *yes,
                _ => return None,
            };
            (rate.abs() <= MAX_RATE).then(|| (self.b.emit(inst.op, &firsts, self.b.ty(value)), rate))
        };
        let motion = motion();
        self.guards.loops[level].motions.insert(value, motion);
        motion
    }

    /// What each round of a loop adds to those terms of a sum that move steadily. Deeper terms are left out.
    fn steady_rate(&mut self, value: Value, level: usize, depth: u32) -> i64 {
        if let Some((_, rate)) = self.motion(value, level) {
            return rate;
        }
        let Some((Op::Binary(op), &[a, b])) = self.b.function().op_of(value).filter(|_| depth > 0) else { return 0 };
        let by = self.b.function().constant_bits(b).map(|bits| bits as i32);
        let mut rate = |term| self.steady_rate(term, level, depth - 1);
        match (op, by) {
            (BinaryOp::Add, _) => rate(a).saturating_add(rate(b)),
            (BinaryOp::Sub, _) => rate(a).saturating_sub(rate(b)),
            (BinaryOp::Mul, Some(by)) => rate(a).saturating_mul(by.into()),
            (BinaryOp::Shl, Some(by)) => rate(a).saturating_mul(1 << (by & 31)),
            _ => 0,
        }
    }

    /// Gives up on the group if the inner loops that move a value by less than `stride` a round move it by more than
    /// `room` in all. Says whether it could.
    pub(super) fn require_travel_within(&mut self, value: Value, stride: i64, room: i64) -> bool {
        let mut travel = self.b.zero(Type::I64);
        for level in 1..self.guards.loops.len() {
            let rate = self.steady_rate(value, level, MAX_TERM_DEPTH).saturating_abs();
            if (1..stride.min(MAX_RATE)).contains(&rate) {
                let Some(last) = self.guards.loops[level].last_round.filter(|_| rate <= room) else { return false };
                let distance = self.b.binary_int(BinaryOp::Mul, last, rate);
                travel = self.b.add(travel, distance);
            }
        }
        let stays = self.b.compare_int(Comparison::SLe, travel, room);
        self.b.function().constant_bits(stays).map_or_else(|| self.require(stays), |holds| holds != 0)
    }

    /// A value in the first round of every loop, and what each round along the row adds.
    pub(super) fn first_in_row(&mut self, value: Value) -> Option<Motion> {
        (0..self.guards.loops.len()).rev().try_fold((value, 0), |(value, _), level| self.motion(value, level))
    }

    pub(super) fn is_in_inner_loop(&self) -> bool {
        self.guards.loops.len() > 1
    }

    pub(super) fn is_fixed_for_row(&self, value: Value) -> bool {
        self.b.is_invariant(value, self.guards.loops[0].label)
    }

    /// Whether the path leads here, as far as can be told before the loop of this level. `None` if it is too late
    /// there to give up.
    fn applies_before(&mut self, level: usize) -> Option<Value> {
        let mut applies = self.b.bool(true);
        let Some(open) = self.guards.loops.get(level) else { return (!self.guards.has_stored).then_some(applies) };
        for &condition in &self.guards.path[open.path_length..] {
            if self.b.is_invariant(condition, open.label) {
                applies = self.b.and(applies, condition);
            }
        }
        (!open.has_stored).then_some(applies)
    }

    /// Gives up on the group unless a condition holds. Says whether it could.
    pub(super) fn require(&mut self, condition: Value) -> bool {
        let loops = &self.guards.loops;
        let level = loops.iter().position(|it| self.b.is_invariant(condition, it.label)).unwrap_or(loops.len());
        let Some(applies) = self.applies_before(level) else { return false };
        let exempt = self.b.not(applies);
        let condition = self.b.or(exempt, condition);
        match self.guards.loops.get_mut(level) {
            Some(open) if open.conditions.contains(&condition) => {}
            Some(open) => open.conditions.push(condition),
            None => self.require_here(condition),
        }
        true
    }

    /// Gives up on the group unless each cell that is running is in a mask. Says whether it could.
    pub(super) fn require_of_running(&mut self, passes: &[Value]) -> bool {
        let fails = self.without(&self.flow.mask.clone(), passes);
        let any_fails = self.any(&fails);
        let holds = self.b.not(any_fails);
        self.require(holds)
    }

    fn require_here(&mut self, condition: Value) {
        let [x, _] = self.guards.xs.expect("the row is open");
        self.guards.tests_each_group |= self.b.function().constant_bits(condition) != Some(1);
        self.give_up_unless(vec![condition], x);
    }

    /// Gives up on the group unless an `i32`, plus anything in `reach`, is congruent to a number between two `i64`s.
    /// Gives that number, plus `origin`, or `None` if it is too late.
    pub(super) fn require_within(
        &mut self,
        mut value: Value,
        reach: [i64; 2],
        mut limits: [Value; 2],
        origin: Option<Value>,
    ) -> Option<Value> {
        let (mut level, mut travels, mut row_rate) = (self.guards.loops.len(), Vec::new(), 0);
        while let Some(outer) = level.checked_sub(1) {
            let OpenLoop { label, round, last_round, .. } = self.guards.loops[outer];
            let is_fixed = limits.iter().all(|&limit| self.b.is_invariant(limit, label));
            let Some((first, rate)) = self.motion(value, outer).filter(|_| is_fixed) else { break };
            match last_round {
                _ if outer == 0 || rate == 0 => row_rate = rate,
                Some(last) => {
                    let (travel, side) = (self.b.binary_int(BinaryOp::Mul, last, rate), usize::from(rate > 0));
                    limits[side] = self.b.sub(limits[side], travel);
                }
                None => break,
            }
            let unit = if outer == 0 { self.cells() as i64 } else { 1 };
            let common = 1 << rate.trailing_zeros().min(unit.ilog2());
            let count = self.b.binary_int(BinaryOp::UDiv, round, unit / common);
            travels.push(self.b.binary_int(BinaryOp::Mul, count, rate / common));
            (value, level) = (first, outer);
        }
        let applies = self.applies_before(level)?;
        let (root, constant) = self.b.function().linear_parts(value);
        let zero = self.b.zero(Type::I64);
        let root = root.map_or(zero, |root| self.b.resize_int(root, Scalar::I64, true));
        let limits = [0, 1].map(|side| {
            let (limit, added) = self.b.function().linear_parts(limits[side]);
            (limit, added - constant - reach[side])
        });
        let range = Range { applies, value: root, rate: row_rate, limits };
        match self.guards.loops.get_mut(level) {
            Some(open) => open.add(range),
            None => {
                let holds = self.holds(&range);
                self.require_here(holds);
            }
        }
        let sum = origin.into_iter().chain(travels.into_iter().rev()).fold(root, |sum, term| self.b.add(sum, term));
        Some(self.b.binary_int(BinaryOp::Add, sum, constant))
    }

    fn holds(&mut self, range: &Range) -> Value {
        let [least, most] = range.limits.map(|limit| self.sum(limit));
        let sides = [(least, range.value), (range.value, most)].map(|(a, b)| self.b.compare(Comparison::SLe, a, b));
        let (within, exempt) = (self.b.and(sides[0], sides[1]), self.b.not(range.applies));
        self.b.or(exempt, within)
    }

    fn sum(&mut self, (value, constant): (Option<Value>, i64)) -> Value {
        let constant = self.b.int(Type::I64, constant);
        value.map_or(constant, |value| self.b.add(value, constant))
    }

    /// The guess in place of a fact about a layout, for a row where it is right.
    pub(super) fn guess(&mut self, fact: Value, guess: Option<u32>) -> Value {
        let Some(guess) = guess.filter(|_| self.is_fixed_for_row(fact)) else { return fact };
        let guess = self.b.u32(guess);
        let applies = self.applies_before(0).expect("nothing is stored before the row");
        let (is_right, exempt) = (self.b.compare(Comparison::Eq, fact, guess), self.b.not(applies));
        self.guards.guesses.push(self.b.or(exempt, is_right));
        guess
    }

    /// Leaves a cell that fails a check to the code that can report it.
    pub(super) fn check(&mut self, condition: Lanes) -> Result<()> {
        let is_in_time = match condition {
            Lanes::Uniform(holds) if self.b.function().constant_bits(holds) != Some(0) => self.require(holds),
            lanes => {
                let passes = self.vectors(&lanes);
                self.require_of_running(&passes)
            }
        };
        if is_in_time { Ok(()) } else { Err(Stop::Refused("a check that follows a store")) }
    }
}

impl OpenLoop {
    /// Ranges that differ only in their constants become one.
    fn add(&mut self, new: Range) {
        let key = |it: &Range| (it.applies, it.value, it.rate, it.limits.map(|limit| limit.0));
        match self.ranges.iter_mut().find(|range| key(range) == key(&new)) {
            Some(Range { limits: [least, most], .. }) => {
                least.1 = least.1.max(new.limits[0].1);
                most.1 = most.1.min(new.limits[1].1);
            }
            None => self.ranges.push(new),
        }
    }
}
