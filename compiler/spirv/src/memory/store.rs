//! Stores and atomics. Stores in a row to one base are held back and merged into words and vectors of words.
//!
//! Another thread may own the rest of a word that is only partly written. If the device cannot store bytes, a cell's own
//! bytes take an atomic `and` and `or`. Two such stores to one byte could leave a mixture, so any other bytes are
//! compared and swapped.

use super::batch::Batch;
use super::load::index_of;
use super::place::{Limit, Part, Place, Sharing};
use super::{Address, MemoryLowering};
use crate::abi::Word;
use rsc_ir::{
    AtomicOp, BinaryOp, Builder, Comparison, ExitKind, FloatOp, GpuOp, MemoryId, Op, Precision, Query, Scalar, Type,
    Value, Values,
};
use std::collections::BTreeMap;

/// Stores that have not been written yet.
#[derive(Default)]
pub(super) struct PendingStores {
    /// Where they go; the address has no constant.
    target: Option<(Part, Address)>,
    /// By constant offset, a word's new bits and which those are.
    words: BTreeMap<i32, (Value, u32)>,
    /// Those that came before, already merged.
    batch: Batch,
}

fn writable(place: Place) -> Option<Part> {
    match place {
        Place::In(part) if matches!(part.sharing, Sharing::Private | Sharing::Shared) => Some(part),
        _ => None,
    }
}

/// A value's bytes in words, each with the bits that it fills.
fn to_words(b: &mut Builder<'_>, value: Value) -> Vec<(Value, u32)> {
    let ty = b.ty(value);
    if ty.bytes().is_multiple_of(4) {
        return b.split_units(value, Scalar::I32).into_iter().map(|word| (word, u32::MAX)).collect();
    }
    let width = ty.scalar.bytes();
    let mut words = vec![(b.i32(0), 0); ty.bytes().div_ceil(4) as usize];
    for (position, lane) in b.lanes(value).into_iter().enumerate() {
        let (word, shift) = (&mut words[position * width as usize / 4], position as u32 * width % 4 * 8);
        let bits = b.bitcast(lane, Scalar::int(width).into());
        let bits = b.resize_int(bits, Scalar::I32, false);
        let bits = b.binary_int(BinaryOp::Shl, bits, shift.into());
        *word = (b.or(word.0, bits), word.1 | (ty.scalar.mask() as u32) << shift);
    }
    words
}

/// Words moved `shift` bits toward higher addresses, as `count` words.
fn shifted(b: &mut Builder<'_>, words: &[Value], shift: Value, count: u32) -> Vec<Value> {
    let rest = b.binary_int(BinaryOp::Xor, shift, 31);
    let word = |i: usize| {
        let low = words.get(i).map(|&word| b.binary(BinaryOp::Shl, word, shift));
        // In two steps, so that a shift of 0 carries nothing over.
        let carried = i.checked_sub(1).map(|before| {
            let halved = b.binary_int(BinaryOp::LShr, words[before], 1);
            b.binary(BinaryOp::LShr, halved, rest)
        });
        let zero = b.i32(0);
        b.or(low.unwrap_or(zero), carried.unwrap_or(zero))
    };
    (0..count as usize).map(word).collect()
}

/// Replaces a word with what `change` makes of it, in one step. Gives the word that was replaced.
fn swap(b: &mut Builder<'_>, part: Part, index: Value, change: impl FnOnce(&mut Builder<'_>, Value) -> Value) -> Value {
    let guess = b.emit(Op::Gpu(GpuOp::Read(part.memory)), &[index], Type::I32);
    let (label, expected) = b.open_loop(&[guess], true);
    let new = change(b, expected[0]);
    let is_there = b.compare(Comparison::Eq, new, expected[0]);
    b.when(is_there, |b| b.exit(ExitKind::Break(label), &expected));
    let found =
        b.emit(Op::Gpu(GpuOp::Atomic(part.memory, AtomicOp::CompareSwap)), &[index, new, expected[0]], Type::I32);
    let swapped = b.compare(Comparison::Eq, found, expected[0]);
    b.when(swapped, |b| b.exit(ExitKind::Break(label), &expected));
    b.exit(ExitKind::Continue(label), &[found]);
    b.close_loop(&[Type::I32])[0]
}

impl MemoryLowering<'_, '_, '_> {
    pub(super) fn store(&mut self, b: &mut Builder<'_>, place: Place, address: Address, value: Value) {
        let Some(part) = writable(place) else { return };
        let (first, shift) = address.word_and_shift(b);
        let (bits, masks): (Vec<_>, Vec<_>) = to_words(b, value).into_iter().unzip();
        let mask_values: Vec<_> = masks.iter().map(|&mask| b.u32(mask)).collect();
        let bytes = b.ty(value).bytes();
        let count = address.words_touched(bytes);
        let moved = |b: &mut Builder<'_>, shift| {
            shifted(b, &bits, shift, count).into_iter().zip(shifted(b, &mask_values, shift, count))
        };
        if address.zeros >= 2 {
            let (bits, mask) = match b.function().constant_bits(shift) {
                Some(0) => (bits.clone(), mask_values.clone()),
                _ => moved(b, shift).unzip(),
            };
            for (i, (bits, mask)) in bits.into_iter().zip(mask).enumerate() {
                let mask = b.function().constant_bits(mask).unwrap_or(0) as u32;
                self.hold(b, part, first.plus(4 * i as i32), bits, mask);
            }
            return;
        }
        if masks[0] != u32::MAX && self.narrow(part, Scalar::I8).is_some() {
            self.merge_pending(b);
            return self.write_in_pieces(b, part, address, &bits, bytes);
        }
        self.flush(b);
        // Most offsets that cannot be shown to be aligned are, and whole words then need no atomics.
        let aligned = if masks[0] == u32::MAX { b.compare_int(Comparison::Eq, shift, 0) } else { b.bool(false) };
        b.when(aligned, |b| {
            for (i, (&bits, &mask)) in bits.iter().zip(&masks).enumerate() {
                self.hold(b, part, first.plus(4 * i as i32), bits, mask);
            }
            self.flush(b);
        });
        let misaligned = b.not(aligned);
        b.when(misaligned, |b| {
            if self.narrow(part, Scalar::I8).is_some() {
                self.write_in_pieces(b, part, address, &bits, bytes);
                return self.flush(b);
            }
            for (i, (bits, mask)) in moved(b, shift).enumerate() {
                self.write_part_of_word(b, part, first.plus(4 * i as i32), bits, mask);
            }
        });
    }

    /// Writes the first bytes of these words one by one, or two by two.
    fn write_in_pieces(&mut self, b: &mut Builder<'_>, part: Part, address: Address, words: &[Value], bytes: u32) {
        let in_shorts = address.alignment() == 2 && bytes.is_multiple_of(2) && self.narrow(part, Scalar::I16).is_some();
        let unit = if in_shorts { Scalar::I16 } else { Scalar::I8 };
        for at in (0..bytes).step_by(unit.bytes() as usize) {
            self.write_narrow(b, part, address.plus(at as i32), unit, (words[at as usize / 4], at % 4));
        }
    }

    fn hold(&mut self, b: &mut Builder<'_>, part: Part, address: Address, bits: Value, mask: u32) {
        let target = Some((part, Address { constant: 0, ..address }));
        if self.pending.target != target {
            self.merge_pending(b);
            self.pending.target = target;
        }
        let merged = match self.pending.words.get(&address.constant) {
            Some(&(earlier, earlier_mask)) => {
                let kept = if earlier_mask & mask == 0 {
                    earlier
                } else {
                    b.binary_int(BinaryOp::And, earlier, (!mask).into())
                };
                (b.or(kept, bits), earlier_mask | mask)
            }
            None => (bits, mask),
        };
        self.pending.words.insert(address.constant, merged);
    }

    /// Writes the pending stores if a read of this place might see them.
    pub(super) fn flush_before_reading(&mut self, b: &mut Builder<'_>, place: Place) {
        if matches!(place, Place::In(read) if read.sharing != Sharing::Nobody) {
            self.pending.batch.write(b);
        }
        let (Place::In(read), Some((written, _))) = (place, self.pending.target) else { return };
        let both_objects = [read, written].map(|part| self.memories.space_in(self.lowering, part.memory));
        let through_alias = matches!(both_objects, [Some(a), Some(b)] if self.lowering.spaces.may_alias(a, b));
        if through_alias || read.memory == written.memory {
            self.flush(b);
        }
    }

    pub(super) fn flush(&mut self, b: &mut Builder<'_>) {
        self.merge_pending(b);
        self.pending.batch.write(b);
    }

    /// Turns the stores to one base into as few writes as may be.
    fn merge_pending(&mut self, b: &mut Builder<'_>) {
        let Some((part, base)) = self.pending.target.take() else { return };
        let mut words = std::mem::take(&mut self.pending.words);
        while let Some((&offset, &(bits, mask))) = words.first_key_value() {
            let address = base.plus(offset);
            let whole =
                |i: u32| words.get(&offset.wrapping_add(4 * i as i32)).filter(|it| it.1 == u32::MAX).map(|it| it.0);
            let widest = if part.sharing == Sharing::Private { 1 } else { address.alignment() / 4 };
            let vector = [4, 2, 1]
                .into_iter()
                .filter(|&it| it <= widest)
                .find_map(|it| (0..it).map(whole).collect::<Option<Values>>());
            (0..vector.as_ref().map_or(1, Values::len)).for_each(|_| _ = words.pop_first());
            match vector {
                Some(vector) => self.write_if_inside(b, (part, address), part.memory, 4 * vector.len() as u32, &vector),
                None if self.narrow(part, Scalar::I8).is_some() => {
                    let mut rest = mask;
                    while rest != 0 {
                        let byte = rest.trailing_zeros() / 8;
                        let is_short = byte.is_multiple_of(2) && rest >> (8 * byte) & 0xffff == 0xffff;
                        let unit =
                            if is_short && self.narrow(part, Scalar::I16).is_some() { Scalar::I16 } else { Scalar::I8 };
                        self.write_narrow(b, part, address.plus(byte as i32), unit, (bits, byte));
                        rest &= !((unit.mask() as u32) << (8 * byte));
                    }
                }
                None => {
                    let mask = b.u32(mask);
                    self.write_part_of_word(b, part, address, bits, mask);
                }
            }
        }
    }

    /// Writes the byte or the short that starts at a byte of a word.
    fn write_narrow(
        &mut self,
        b: &mut Builder<'_>,
        part: Part,
        address: Address,
        unit: Scalar,
        (word, byte): (Value, u32),
    ) {
        let memory = self.narrow(part, unit).expect("the caller has asked for it");
        let bits = b.binary_int(BinaryOp::LShr, word, (8 * byte).into());
        self.write_if_inside(b, (part, address), memory, unit.bytes(), &[bits]);
    }

    /// Writes an aligned unit of so many bytes, through one of the part's memories.
    fn write_if_inside(
        &mut self,
        b: &mut Builder<'_>,
        (part, address): (Part, Address),
        memory: MemoryId,
        bytes: u32,
        words: &[Value],
    ) {
        let operands = |b: &mut Builder<'_>| [&[index_of(b, part, address, bytes, false)], words].concat();
        let device = self.lowering.script.device;
        let is_lonely = self.lowering.facts().has_few_cells(device);
        if is_lonely || self.lowering.script.tunes && matches!(part.limit, Limit::Object(_)) {
            if !is_lonely && self.pending.batch.words() + words.len() > device.family().registers as usize / 8 {
                self.pending.batch.write(b);
            }
            let is_inside = self.is_inside(b, part, address);
            return self.pending.batch.add(is_inside, memory, operands(b));
        }
        self.when_inside(b, part, address, &[], |b| {
            let operands = operands(b);
            b.emit_many(Op::Gpu(GpuOp::Write(memory)), &operands, &[])
        });
    }

    fn write_part_of_word(&mut self, b: &mut Builder<'_>, part: Part, address: Address, bits: Value, mask: Value) {
        self.when_inside(b, part, address, &[], |b| {
            let (index, others) = (index_of(b, part, address, 4, false), b.not(mask));
            if part.sharing == Sharing::Private {
                let old = b.emit(Op::Gpu(GpuOp::Read(part.memory)), &[index], Type::I32);
                let kept = b.and(old, others);
                let new = b.or(kept, bits);
                return b.emit_many(Op::Gpu(GpuOp::Write(part.memory)), &[index, new], &[]);
            }
            if part.limit != Limit::Proven {
                swap(b, part, index, |b, old| {
                    let kept = b.and(old, others);
                    b.or(kept, bits)
                });
                return Values::new();
            }
            for (op, operand) in [(AtomicOp::And, others), (AtomicOp::Or, bits)] {
                b.emit(Op::Gpu(GpuOp::Atomic(part.memory, op)), &[index, operand], Type::I32);
            }
            Values::new()
        });
    }

    pub(super) fn atomic(
        &mut self,
        b: &mut Builder<'_>,
        place: Place,
        address: Address,
        op: AtomicOp,
        operands: &[Value],
    ) -> Value {
        self.flush(b);
        let (address, _) = address.word_and_shift(b);
        let Some(part) = writable(place) else { return self.read_word(b, place, address, &|_| 0) };
        self.when_inside(b, part, address, &[Type::I32], |b| {
            let index = index_of(b, part, address, 4, false);
            if op == AtomicOp::FAdd {
                return Values::from_slice(&[swap(b, part, index, |b, old| {
                    let terms = [old, operands[0]].map(|bits| b.bitcast(bits, Type::F32));
                    let sum = b.float_op(FloatOp::Add, Precision::Full, &terms);
                    b.bitcast(sum, Type::I32)
                })]);
            }
            b.emit_many(Op::Gpu(GpuOp::Atomic(part.memory, op)), &[&[index], operands].concat(), &[Type::I32])
        })[0]
    }

    /// The bytes of the object in a space.
    pub(super) fn size_of(&mut self, b: &mut Builder<'_>, space: u32) -> Value {
        match self.lowering.spaces.object(space) {
            Some(object) => self.memories.word(b, Word::Query(object.clone(), Query::Bytes)),
            None => b.i32(0),
        }
    }

    /// Writes `access` if an aligned address lies in its region; else the results are zeros. Sizes are multiples of 16,
    /// so the rest of the access then does too.
    fn when_inside(
        &mut self,
        b: &mut Builder<'_>,
        part: Part,
        address: Address,
        types: &[Type],
        access: impl FnOnce(&mut Builder<'_>) -> Values,
    ) -> Values {
        self.pending.batch.write(b);
        let inside = self.is_inside(b, part, address);
        b.choose(inside, types, access, |b| b.zeros(types))
    }

    fn is_inside(&mut self, b: &mut Builder<'_>, part: Part, address: Address) -> Value {
        let size = match part.limit {
            Limit::Proven => return b.bool(true),
            Limit::Bytes(bytes) => b.u32(bytes),
            Limit::Object(space) => self.size_of(b, space),
        };
        let offset = address.value(b);
        b.compare(Comparison::ULt, offset, size)
    }
}
