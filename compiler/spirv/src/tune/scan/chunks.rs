//! Writes a scan as a loop over chunks of rounds. Each round has a slot in workgroup memory for each cell.

use super::phases::Scan;
use crate::cell::{Space, barrier, pointer};
use crate::tune::Target;
use crate::tune::rounds::{Team, count, define, only_if, run_only_if, within, words};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{BinaryOp, Builder, Comparison, Function, Inst, Scalar, Type, Value, Values};

/// The most rounds of a chunk that one thread takes, and that the leader does at a time.
const MOST_SHARE: u32 = 8;
pub(super) const MOST_AT_ONCE: u32 = 8;
/// Every device has this much. With more, a compute unit would not hold all of its workgroups at once.
const WORKGROUP_BYTES: u32 = 16 << 10;

/// The sizes of a scan's chunks.
#[derive(Clone, Copy)]
pub(super) struct Chunks {
    /// The rounds that each thread takes, and that the leader does at a time; powers of two.
    share: u32,
    at_once: u32,
    /// The words in each vector of a slot.
    width: u32,
    space: u32,
}

impl Chunks {
    /// For each scan of a function, unless some slot is too large. They take turns with one memory.
    pub(super) fn of(target: &mut Target<'_, '_>, function: &Function, scans: &[&Scan<'_>]) -> Option<Vec<Self>> {
        let count = |values: &[Value]| values.iter().map(|&it| words::count(function.ty(it))).sum::<u32>();
        let words_of = |scan: &&Scan<'_>| count(&scan.inputs).max(count(&scan.outputs)).max(1);
        let size = |insts: &[&Inst]| insts.iter().map(|inst| within(function, inst).len() as u32).sum::<u32>().max(1);
        let (width, family) = (scans.iter().map(words_of).max()?.next_power_of_two().min(4), target.device.family());
        let (budget, registers) = (family.unrolled_size as u32 / 4, family.registers);
        let (mut all, mut bytes) = (Vec::new(), 0);
        for scan in scans {
            let layer = 4 * words_of(scan).next_multiple_of(width) * target.workgroup_size();
            let shared = size(&scan.feed) + size(&scan.drain[0]) + size(&scan.drain[1]);
            let share = (budget / shared).min(registers / 8).clamp(1, MOST_SHARE).min(WORKGROUP_BYTES / layer);
            let at_once = (budget / size(&scan.recurrence)).min(registers / 4 / words_of(scan)).clamp(1, MOST_AT_ONCE);
            let (share, at_once) = (1 << share.checked_ilog2()?, 1 << at_once.ilog2());
            all.push((share, at_once));
            bytes = bytes.max(layer * share);
        }
        let space = target.spaces.number(Space::Workgroup(0, bytes));
        Some(all.into_iter().map(|(share, at_once)| Self { share, at_once, width, space }).collect())
    }
}

pub(super) struct Writer<'w, 'f> {
    pub scan: &'w Scan<'f>,
    pub chunks: Chunks,
    pub team: Team,
    /// Whether the thread's cell reaches the loop.
    pub is_active: Value,
}

/// One round of a chunk.
#[derive(Clone, Copy)]
struct Round {
    /// Counted from the start of the loop.
    number: Value,
    slot: Value,
}

impl Writer<'_, '_> {
    /// Writes the chunks, and then the loop itself for the rounds that are left over.
    pub(super) fn write(&self, to: &mut Rewriter<'_>) {
        let (scan @ Scan { counted, .. }, length) = (self.scan, self.length());
        let (rounds, is_leading) = (self.rounds(to), to.b.and(self.is_active, self.team.is_leader));
        let state = to.values(&counted.starts);
        let has_recurrence = !(state.is_empty() && scan.recurrence.is_empty() && scan.outputs.is_empty());
        barrier(&mut to.b);
        let state = count(to, (rounds, length), &state, |to, first, state| {
            let (left, most) = (to.b.sub(rounds, first), to.b.u32(length));
            let left = to.b.binary(BinaryOp::UMin, left, most);
            let mut state = Values::from_slice(state);
            if has_recurrence {
                only_if(to, self.is_active, &[], |to| self.feed(to, first, left));
                barrier(&mut to.b);
                let types: Vec<_> = state.iter().map(|&it| to.b.ty(it)).collect();
                let recur = |to: &mut Rewriter<'_>| {
                    count(to, (left, self.chunks.at_once), &state, |to, at, state| self.recur(to, first, at, state))
                };
                state = only_if(to, is_leading, &types, recur);
                // A thread's slots are its own from here until the next chunk's first barrier.
                barrier(&mut to.b);
            }
            only_if(to, self.is_active, &[], |to| self.drain(to, first, left));
            state
        });
        barrier(&mut to.b);
        run_only_if(to, is_leading, counted.repeat, |to| counted.resume(to, rounds, &state));
    }

    /// The rounds in a chunk.
    fn length(&self) -> u32 {
        self.team.threads * self.chunks.share
    }

    /// The rounds that chunks take: none if two of them might store to one place.
    fn rounds(&self, to: &mut Rewriter<'_>) -> Value {
        let (rounds, mut conditions) = (self.scan.counted.start(to), Vec::new());
        for (terms, span) in &self.scan.strides {
            let mut stride = to.b.i32(0);
            for (number, factors) in terms {
                let (factors, b) = (to.values(factors), &mut to.b);
                let product = factors.into_iter().fold(b.int(Type::I32, *number), |all, one| b.mul(all, one));
                stride = b.add(stride, product);
            }
            let b = &mut to.b;
            let (opposite, span) = (b.binary_int(BinaryOp::Mul, stride, -1), b.int(Type::I32, *span));
            let stride = b.binary(BinaryOp::SMax, stride, opposite);
            let wraps = b.binary(BinaryOp::MulHigh, stride, rounds);
            conditions.extend([b.compare(Comparison::ULe, span, stride), b.compare_int(Comparison::Eq, wraps, 0)]);
        }
        let is_safe = conditions.into_iter().fold(to.b.bool(true), |all, one| to.b.and(all, one));
        let none = to.b.i32(0);
        let rounds = to.b.select(is_safe, rounds, none);
        to.b.binary_int(BinaryOp::And, rounds, i64::from(i32::MAX) & -i64::from(self.chunks.at_once))
    }

    /// A round by its place in the chunk.
    fn round(&self, b: &mut Builder<'_>, first: Value, place: Value) -> Round {
        let row = b.binary_int(BinaryOp::Mul, place, self.team.cells.into());
        let slot = b.add(row, self.team.cell);
        Round { number: b.add(first, place), slot: b.binary_int(BinaryOp::Mul, slot, (4 * self.chunks.width).into()) }
    }

    /// The thread's rounds in a chunk of `left` rounds, each with whether it exists. One that does not stands for the
    /// last that does, so that its loads need no branch.
    fn share(&self, b: &mut Builder<'_>, first: Value, left: Value) -> Vec<(Value, Round)> {
        let last = b.add_i32(left, -1);
        let of = |index: u32| {
            let place = b.add_i32(self.team.member, (index * self.team.threads) as i32);
            let (exists, place) = (b.compare(Comparison::ULt, place, left), b.binary(BinaryOp::UMin, place, last));
            (exists, self.round(b, first, place))
        };
        (0..self.chunks.share).map(of).collect()
    }

    fn plane(&self, b: &mut Builder<'_>, round: Round, plane: usize) -> Value {
        let bytes = 4 * self.chunks.width * self.length() * self.team.cells;
        let offset = b.add_i32(round.slot, plane as i32 * bytes as i32);
        pointer(b, self.chunks.space, offset)
    }

    fn put(&self, b: &mut Builder<'_>, round: Round, values: &[Value]) {
        let (mut words, width): (Vec<_>, _) =
            (values.iter().flat_map(|&it| words::split(b, it)).collect(), self.chunks.width as usize);
        words.resize(words.len().next_multiple_of(width), b.i32(0));
        for (plane, words) in words.chunks(width).enumerate() {
            let (place, vector) = (self.plane(b, round, plane), b.construct(words));
            b.store(place, vector);
        }
    }

    /// Gives the copies of these values of the source.
    fn get(&self, to: &mut Rewriter<'_>, round: Round, values: &[Value]) -> Values {
        let (count, width) = (values.iter().map(|&it| words::count(to.source.ty(it))).sum::<u32>(), self.chunks.width);
        let plane = |plane| {
            let place = self.plane(&mut to.b, round, plane);
            let vector = to.b.load(place, Type::new(Scalar::I32, width as u8));
            to.b.lanes(vector)
        };
        let loaded: Vec<_> = (0..count.div_ceil(width) as usize).flat_map(plane).collect();
        words::join_all(to, &loaded, values)
    }

    fn feed(&self, to: &mut Rewriter<'_>, first: Value, left: Value) -> Values {
        let rounds = self.share(&mut to.b, first, left);
        let inputs = |(_, round): (_, Round)| {
            self.scan.counted.enter(to, round.number);
            self.scan.feed.iter().for_each(|inst| to.copy_whole(inst));
            to.values(&self.scan.inputs)
        };
        let inputs: Vec<_> = rounds.into_iter().map(inputs).collect();
        // A round that does not exist keeps to its own slot: another thread may still be draining the one it stands for.
        for (index, inputs) in (0..).zip(inputs) {
            let place = to.b.add_i32(self.team.member, index * self.team.threads as i32);
            let round = self.round(&mut to.b, first, place);
            self.put(&mut to.b, round, &inputs);
        }
        Values::new()
    }

    /// Takes the state through several rounds, loads first.
    fn recur(&self, to: &mut Rewriter<'_>, first: Value, place: Value, state: &[Value]) -> Values {
        let (scan, params) = (self.scan, &self.scan.counted.state);
        params.iter().zip(state).for_each(|(&old, &new)| to.b.assume(new, to.source.bounds(old)));
        let round = |more| {
            let place = to.b.add_i32(place, more);
            self.round(&mut to.b, first, place)
        };
        let rounds: Vec<_> = (0..self.chunks.at_once as i32).map(round).collect();
        let inputs: Vec<_> = rounds.iter().map(|&round| self.get(to, round, &scan.inputs)).collect();
        let mut state = Values::from_slice(state);
        for (&round, inputs) in rounds.iter().zip(inputs) {
            self.scan.counted.enter(to, round.number);
            define(to, params, &state);
            define(to, &scan.inputs, &inputs);
            scan.recurrence.iter().for_each(|inst| to.copy_whole(inst));
            let outputs = to.values(&scan.outputs);
            self.put(&mut to.b, round, &outputs);
            state = to.values(&scan.counted.next);
        }
        state
    }

    fn drain(&self, to: &mut Rewriter<'_>, first: Value, left: Value) -> Values {
        let (Scan { drain: [harmless, rest], outputs, .. }, rounds) = (self.scan, self.share(&mut to.b, first, left));
        let made: Vec<_> = harmless.iter().flat_map(|inst| &inst.results).chain(outputs).copied().collect();
        // The leader's own invariants are among the outputs, and it needs them again.
        let invariants: Values = outputs.iter().filter(|&&it| !to.parts(it).is_empty()).copied().collect();
        let kept = to.values(&invariants);
        let start = |&(_, round): &(_, Round)| {
            let received = self.get(to, round, outputs);
            self.scan.counted.enter(to, round.number);
            define(to, outputs, &received);
            harmless.iter().for_each(|inst| to.copy_whole(inst));
            to.values(&made)
        };
        let started: Vec<_> = rounds.iter().map(start).collect();
        for ((exists, round), values) in rounds.into_iter().zip(started) {
            only_if(to, exists, &[], |to| {
                self.scan.counted.enter(to, round.number);
                define(to, &made, &values);
                rest.iter().for_each(|inst| to.copy_whole(inst));
                Values::new()
            });
        }
        define(to, &invariants, &kept);
        Values::new()
    }
}
