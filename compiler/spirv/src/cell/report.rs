//! What a kernel asks of the runtime and a GPU can do by itself: reporting faults, `rsDebug` and random numbers.
//!
//! A function that needs none of them is left as it is, and its shader binds no report.

use super::bind::is_invalid;
use super::regions::is_dynamic;
use super::{Lowering, Space, pointer, region};
use crate::abi::{Word, report};
use rsc_ir::passes::optimize;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{
    Assumptions, AtomicOp, BinaryOp, Builder, Comparison, Fault, Function, Inst, Local, LocalId, Op, Query, Service,
    Type, Value,
};

impl Lowering<'_> {
    /// Rewrites a function whose first three parameters are coordinates.
    pub(super) fn report(&mut self, function: &mut Function, assumptions: &Assumptions<'_>) {
        let source = &*function;
        let is_suspect = |it: &Self, region| is_dynamic(source, region) || is_invalid(it, source, region);
        let needed = source.find(Function::BODY, &mut |inst| {
            let mut regions = inst.op.accesses().iter().map(|&(region, _)| inst.args[region]);
            matches!(inst.op, Op::Check(_) | Op::Service(_))
                || regions.any(|it| assumptions.checked || is_suspect(self, it))
        });
        if needed.is_none() {
            return;
        }
        let mut rewriter = Rewriter::new(source, Builder::like(source).assuming(assumptions));
        let draws = rewriter.b.add_local(Local { bytes: 4, ..Local::default() });
        let reported = rewriter.run(&mut |to: &mut Rewriter<'_>, inst: &Inst| {
            let args = to.values(&inst.args);
            match inst.op {
                Op::Check(fault) => self.check(&mut to.b, fault, args[0]),
                Op::Service(Service::Debug) => self.debug(&mut to.b, &args),
                Op::Service(_) => {
                    let bits = self.random(&mut to.b, draws);
                    to.define(inst.results[0], &[bits]);
                }
                // A handle that was traced to no object must not pass for an empty allocation.
                Op::Query(Query::Dimension(_)) if is_dynamic(source, inst.args[0]) => {
                    let is_set = to.b.compare_int(Comparison::Ne, args[0], 0);
                    to.b.when(is_set, |b| self.check_access(b, [args[0]; 2], true, None));
                    to.copy(inst);
                }
                _ => {
                    for &(region, _) in inst.op.accesses() {
                        let suspect = is_suspect(self, inst.args[region]);
                        let bytes = assumptions.checked.then(|| source.bytes_in_range(inst));
                        self.check_access(&mut to.b, [args[region], args[region + 1]], suspect, bytes);
                    }
                    to.copy(inst);
                }
            }
        });
        *function = optimize(&reported, assumptions);
    }

    /// Checks that a `suspect` region exists, and that it holds the `bytes` at the offset.
    fn check_access(&mut self, b: &mut Builder<'_>, [region, offset]: [Value; 2], suspect: bool, bytes: Option<u32>) {
        let size = self.known_query(b, region, Query::Bytes);
        let size = size.unwrap_or_else(|| b.emit(Op::Query(Query::Bytes), &[region], Type::I32));
        if suspect {
            let exists = b.compare_int(Comparison::Ne, size, 0);
            self.check(b, Fault::Null, exists);
        }
        if let Some(bytes) = bytes {
            let (bytes, starts_inside) = (b.u32(bytes), b.compare(Comparison::ULt, offset, size));
            let room = b.sub(size, offset);
            let ends_inside = b.compare(Comparison::ULe, bytes, room);
            let inside = b.and(starts_inside, ends_inside);
            self.check(b, Fault::OutOfRange, inside);
        }
    }

    /// Records the fault if it is the first.
    fn check(&mut self, b: &mut Builder<'_>, fault: Fault, holds: Value) {
        let fails = b.not(holds);
        b.when(fails, |b| {
            let (code, none) = (b.u32(fault as u32 + 1), b.i32(0));
            let earlier = self.update_report(b, report::FAULT, AtomicOp::CompareSwap, &[code, none]);
            let is_first = b.compare(Comparison::Eq, earlier, none);
            b.when(is_first, |b| {
                let (span, tag, at) = (b.u32(b.span().0), self.word(b, Word::Tag), b.params());
                let start = b.u32(report::FAULT + 1);
                self.write_report(b, start, &[span, tag, at[0], at[1], at[2]]);
            });
        });
    }

    fn debug(&mut self, b: &mut Builder<'_>, operands: &[Value]) {
        let (length, room) = (operands.len() as u32 + 1, report::WORDS - report::LINES);
        let (length_value, last_start) = (b.u32(length), b.u32(room - length));
        let start = self.update_report(b, report::USED, AtomicOp::Add, &[length_value]);
        let fits = b.compare(Comparison::ULe, start, last_start);
        b.when(fits, |b| {
            let start = b.add_i32(start, report::LINES as i32);
            self.write_report(b, start, &[&[length_value], operands].concat());
        });
        let overflows = b.not(fits);
        b.when(overflows, |b| {
            // Left to grow, the count would wrap and let new lines over the old.
            let (room, one) = (b.u32(room), b.i32(1));
            self.update_report(b, report::USED, AtomicOp::UMin, &[room]);
            self.update_report(b, report::DROPPED, AtomicOp::Add, &[one]);
        });
    }

    fn update_report(&mut self, b: &mut Builder<'_>, word: u32, op: AtomicOp, operands: &[Value]) -> Value {
        let place = [region(b, self.spaces.number(Space::Report)), b.u32(4 * word)];
        b.emit(Op::Atomic(op), &[&place, operands].concat(), Type::I32)
    }

    fn write_report(&mut self, b: &mut Builder<'_>, first_word: Value, words: &[Value]) {
        let start = b.binary_int(BinaryOp::Mul, first_word, 4);
        for (position, &word) in words.iter().enumerate() {
            let offset = b.add_i32(start, 4 * position as i32);
            let place = pointer(b, self.spaces.number(Space::Report), offset);
            b.store(place, word);
        }
    }

    /// Hashes the launch's seed, the cell and how many numbers the cell has drawn. The cell enters twice, so that two
    /// cells whose counters meet still differ.
    fn random(&mut self, b: &mut Builder<'_>, draws: LocalId) -> Value {
        const GOLDEN_RATIO: i64 = 0x9e37_79b9;
        let (counter, at) = (b.local_pointer(draws), b.params());
        let drawn = b.load(counter, Type::I32);
        let next = b.binary_int(BinaryOp::Add, drawn, GOLDEN_RATIO);
        b.store(counter, next);
        let seed = self.word(b, Word::Seed);
        let cell = [at[2], at[1], at[0]].into_iter().fold(seed, |state, word| mix(b, state, word));
        let state = b.add(cell, next);
        let state = mix(b, state, seed);
        let row = b.binary_int(BinaryOp::Mul, at[1], GOLDEN_RATIO);
        let place = b.add(row, at[0]);
        mix(b, state, place)
    }
}

/// A bijection of `state ^ word` in which every bit reaches every other, with the constants of MurmurHash3's finaliser.
fn mix(b: &mut Builder<'_>, state: Value, word: Value) -> Value {
    let joined = b.binary(BinaryOp::Xor, state, word);
    [(16, 0x85eb_ca6b), (13, 0xc2b2_ae35), (16, 1)].into_iter().fold(joined, |bits, (shift, factor)| {
        let high = b.binary_int(BinaryOp::LShr, bits, shift);
        let folded = b.binary(BinaryOp::Xor, bits, high);
        b.binary_int(BinaryOp::Mul, folded, factor)
    })
}
