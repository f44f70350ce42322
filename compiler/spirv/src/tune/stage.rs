//! Stages the operands of a product in workgroup memory.
//!
//! In a square workgroup, the threads of a row all load what depends on y alone, and those of a column what depends on
//! x alone. So of each chunk of rounds, a thread loads one round for its row and one for its column, while it works
//! through the chunk before. This is written for one cell; `widen` makes register tiles of it.

use super::Target;
use super::rounds::{
    Counted, Role, Roles, count, define, is_closed, loops, only_if, reached, with_ownership, within, words,
};
use crate::abi::Tiling;
use crate::cell::{Space, barrier, built_in, pointer};
use rsc_ir::analysis::AffineForms;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    Assumptions, BinaryOp, Builder, Effect, ExitKind, Function, GpuOp, Inst, KnownRegion, Op, Type, Value, Values,
};
use rustc_hash::FxHashSet;

/// The threads on each side of a workgroup, and the rounds in a chunk.
const SIDE: u32 = 16;
/// The words of a row of slots that one load takes.
const VECTOR: u32 = 4;
/// More would leave a compute unit one workgroup.
const MOST_BYTES: u32 = 32 << 10;
/// What the wrapper takes for the tiles that are not whole.
const EDGE_LIST_BYTES: u32 = 8 + 8 * SIDE * SIDE;
/// The most instructions for the rounds that a tile does at a time.
const MOST_SIZE: u32 = 512;

/// What depends on the round and on one coordinate.
struct Operands<'f> {
    values: Vec<Value>,
    feed: Vec<&'f Inst>,
    words: u32,
}

pub(super) struct Product<'f> {
    function: &'f Function,
    /// The loop's position in the function.
    position: usize,
    counted: Counted<'f>,
    /// By axis.
    operands: [Operands<'f>; 2],
    /// The rest of a round.
    rest: Vec<&'f Inst>,
}

impl<'f> Product<'f> {
    /// Finds a function's first loop, if nothing up to its end has an effect, and all that it loads can be staged.
    pub(super) fn of(target: &Target<'_, '_>, function: &'f Function) -> Option<Self> {
        let position = function.insts(Function::BODY).position(|inst| loops(function, inst))?;
        let (mut roles, insts): (_, Vec<_>) = (Roles::new(target, function), function.insts(Function::BODY).collect());
        let (before, repeat) = (&insts[..position], insts[position]);
        let is_inert = |inst: &Inst| within(function, inst).iter().all(|it| it.op.effect() <= Effect::Reads);
        // Atomics may have been gathered, which takes workgroups of another kind.
        let is_plain = insts.iter().all(|inst| is_closed(function, inst))
            && function.find(Function::BODY, &mut |inst| matches!(inst.op, Op::Atomic(_))).is_none()
            && insts[..=position].iter().all(|inst| is_inert(inst))
            && within(function, repeat).iter().filter(|it| it.op == Op::Loop).count() == 1
            && function[Function::BODY].exit.kind == ExitKind::Return;
        if !is_plain || repeat.op != Op::Loop || !function.locals.is_empty() {
            return None;
        }
        // No store of the cell's own comes before these loads, so whatever may alias them, any thread can make them.
        roles.forget_writes();
        before.iter().for_each(|inst| _ = roles.assign(inst, false));
        let counted = Counted::of(&mut roles, repeat)?;

        let varying = AffineForms::new(function).varying;
        let is_loaded = |inst: &Inst| reached(function, inst).iter().any(|it| matches!(it.0, KnownRegion::Bound(_)));
        let mut staged: FxHashSet<Value> = FxHashSet::default();
        for inst in counted.slice(function, &mut FxHashSet::default(), |_, role, _| role == Role::Round) {
            let has_load = is_loaded(inst) || inst.args.iter().any(|it| staged.contains(it));
            staged.extend(inst.results.iter().filter(|&&it| has_load && !varying.iter().all(|axis| axis.value(it))));
        }
        let mut wanted: FxHashSet<_> = counted.next.iter().copied().collect();
        let rest = counted.slice(function, &mut wanted, |inst, _, is_wanted| {
            is_wanted && !inst.results.iter().all(|it| staged.contains(it))
        });
        let operands = [0, 1].map(|axis| {
            let is_own = |value: &Value| staged.contains(value) && varying[0].value(*value) == (axis == 0);
            let mut values: Vec<_> = wanted.iter().copied().filter(is_own).collect();
            values.sort_unstable();
            let feed = counted.slice(function, &mut values.iter().copied().collect(), |_, _, is_wanted| is_wanted);
            Operands { words: values.iter().map(|&it| words::count(function.ty(it))).sum(), values, feed }
        });
        let is_staged = operands.iter().all(|it| it.words > 0) && !rest.iter().any(|inst| is_loaded(inst));
        is_staged.then_some(Self { function, position, counted, operands, rest })
    }

    /// Gives the [cell function](with_ownership) for tiles of so many cells, and their tiling, if the slots fit.
    pub(super) fn stage(
        &self,
        target: &mut Target<'_, '_>,
        cells: [u32; 2],
        assumptions: &Assumptions<'_>,
    ) -> Option<(Function, Tiling)> {
        // The padding puts the slots of successive rounds in other banks.
        let pitches = cells.map(|count| 4 * (SIDE * count + VECTOR));
        let bytes = [0, 1].map(|axis| pitches[axis] * SIDE * self.operands[axis].words);
        if bytes[0] + bytes[1] > (target.device.workgroup_bytes - EDGE_LIST_BYTES).min(MOST_BYTES)
            || target.workgroup_size() < SIDE * SIDE
        {
            return None;
        }
        let spaces = [0, 1].map(|axis| target.spaces.number(Space::Workgroup(axis as u32, bytes[axis])));
        let function = with_ownership(self.function, assumptions, |to, is_own| {
            let mut insts = self.function.insts(Function::BODY);
            insts.by_ref().take(self.position).for_each(|inst| to.copy_whole(inst));
            let slots = [0, 1].map(|axis| Slots::new(&mut to.b, axis, cells[axis], pitches[axis], spaces[axis]));
            let rounds = self.counted.start(to);
            let rounds = to.b.binary_int(BinaryOp::And, rounds, i64::from(i32::MAX) & -i64::from(SIDE));
            let state = self.chunks(to, rounds, slots, cells[0] * cells[1]);
            only_if(to, is_own, &[], |to| {
                self.counted.resume(to, rounds, &state);
                insts.skip(1).for_each(|inst| to.copy_whole(inst));
                Values::new()
            });
        });
        Some((function, Tiling { cells, max_width_log2: SIDE.ilog2(), workgroup_size: SIDE * SIDE }))
    }

    /// Gives the state after so many rounds.
    fn chunks(&self, to: &mut Rewriter<'_>, rounds: Value, slots: [Slots; 2], cells: u32) -> Values {
        let size: usize = self.rest.iter().map(|inst| within(self.function, inst).len()).sum();
        let at_once = 1 << (MOST_SIZE / cells / size.max(1) as u32).clamp(1, SIDE).ilog2();
        let (zero, starts) = (to.b.i32(0), to.values(&self.counted.starts));
        let carried = [&starts[..], &self.load(to, zero, slots)].concat();
        let mut results = count(to, (rounds, SIDE), &carried, |to, first, carried| {
            let (state, mut loaded) = (&carried[..starts.len()], carried[starts.len()..].iter());
            barrier(&mut to.b);
            for (operands, slots) in self.operands.iter().zip(slots) {
                for (word, &value) in (0..operands.words).zip(&mut loaded) {
                    let place = slots.of(&mut to.b, slots.member, word);
                    to.b.store(place, value);
                }
            }
            barrier(&mut to.b);
            // The last chunk is loaded twice, which spares a branch.
            let (next, last) = (to.b.add_i32(first, SIDE as i32), to.b.add_i32(rounds, -(SIDE as i32)));
            let next = to.b.binary(BinaryOp::UMin, next, last);
            let loaded = self.load(to, next, slots);
            let several = |to: &mut Rewriter<'_>, place: Value, state: &[Value]| {
                (0..at_once).fold(state.into(), |state: Values, more| {
                    let place = to.b.add_i32(place, more as i32);
                    self.round(to, (first, place), slots, &state)
                })
            };
            let side = to.b.u32(SIDE);
            let state =
                if at_once == SIDE { several(to, zero, state) } else { count(to, (side, at_once), state, several) };
            state.into_iter().chain(loaded).collect()
        });
        results.truncate(starts.len());
        results
    }

    /// The words that the thread contributes to a chunk.
    fn load(&self, to: &mut Rewriter<'_>, first: Value, slots: [Slots; 2]) -> Values {
        let mut loaded = Values::new();
        for (operands, slots) in self.operands.iter().zip(slots) {
            let number = to.b.add(first, slots.member);
            self.counted.enter(to, number);
            operands.feed.iter().for_each(|inst| to.copy_whole(inst));
            to.values(&operands.values).into_iter().for_each(|value| loaded.extend(words::split(&mut to.b, value)));
        }
        loaded
    }

    fn round(
        &self,
        to: &mut Rewriter<'_>,
        (first, place): (Value, Value),
        slots: [Slots; 2],
        state: &[Value],
    ) -> Values {
        let number = to.b.add(first, place);
        self.counted.enter(to, number);
        define(to, &self.counted.state, state);
        for (operands, slots) in self.operands.iter().zip(slots) {
            let word = |word| {
                let place = slots.of(&mut to.b, place, word);
                to.b.load(place, Type::I32)
            };
            let loaded: Vec<_> = (0..operands.words).map(word).collect();
            let values = words::join_all(to, &loaded, &operands.values);
            define(to, &operands.values, &values);
        }
        self.rest.iter().for_each(|inst| to.copy_whole(inst));
        to.values(&self.counted.next)
    }
}

/// The workgroup memory for one axis: by word and by round, a row with a slot for each of the workgroup's coordinates.
#[derive(Clone, Copy)]
struct Slots {
    space: u32,
    pitch: u32,
    /// Where the cell's slot lies in a row.
    offset: Value,
    /// The round of each chunk that the thread loads.
    member: Value,
}

impl Slots {
    fn new(b: &mut Builder<'_>, axis: usize, cells: u32, pitch: u32, space: u32) -> Self {
        let (coordinate, thread) = (b.params()[axis], built_in(b, GpuOp::LocalIndex));
        let places = [
            b.binary_int(BinaryOp::And, thread, (SIDE - 1).into()),
            b.binary_int(BinaryOp::LShr, thread, SIDE.ilog2().into()),
        ];
        // The vectors that the threads load at once lie side by side.
        let run = cells.min(VECTOR);
        let lane = b.binary_int(BinaryOp::And, coordinate, (run - 1).into());
        let vector = b.binary_int(BinaryOp::And, coordinate, (cells - 1).into());
        let vector = b.binary_int(BinaryOp::UDiv, vector, run.into());
        let terms = [(places[axis], run), (vector, SIDE * run), (lane, 1)];
        let offset = terms.into_iter().fold(b.i32(0), |sum, (value, words)| {
            let term = b.binary_int(BinaryOp::Mul, value, (4 * words).into());
            b.add(sum, term)
        });
        Self { space, pitch, offset, member: places[1 - axis] }
    }

    fn of(self, b: &mut Builder<'_>, round: Value, word: u32) -> Value {
        let row = b.add_i32(round, (word * SIDE) as i32);
        let row = b.binary_int(BinaryOp::Mul, row, self.pitch.into());
        let offset = b.add(row, self.offset);
        pointer(b, self.space, offset)
    }
}
