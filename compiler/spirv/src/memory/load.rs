//! Loads: whole words are read, as many at once as the shader wants from one aligned 16 bytes, and then cut to size.

use super::place::{Limit, Part, Place, Sharing};
use super::{Address, MAX_TERMS, MemoryLowering};
use crate::abi::Word;
use rsc_ir::{BinaryOp, Bounds, Builder, Function, GpuOp, Inst, MemoryId, Op, Scalar, Type, Value, Values};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Sixteen aligned bytes: their region, their base and their position from it.
type Line = (Value, Option<Value>, i32);

/// Which words of each line a function loads.
pub(super) struct Neighbours(Rc<FxHashMap<Line, u8>>);

impl Neighbours {
    pub(super) fn of(function: &Function) -> Self {
        let mut masks: FxHashMap<_, u8> = FxHashMap::default();
        function.walk(Function::BODY, &mut |inst| {
            let Some(address) = (inst.op == Op::Load).then(|| Address::parse(function, inst.args[1])) else { return };
            for word in (0..address.words_touched(function.access_bytes(inst)) as i32).filter(|_| address.zeros >= 3) {
                let offset = address.plus(4 * word).constant;
                *masks.entry((inst.args[0], address.base, offset >> 4)).or_default() |= 1 << (offset >> 2 & 3);
            }
        });
        Self(masks.into())
    }

    /// For a constant offset from a load's base, the words wanted from the 16 bytes around it.
    pub(super) fn around(&self, function: &Function, load: &Inst) -> impl Fn(i32) -> u8 + use<> {
        let (masks, region, base) = (self.0.clone(), load.args[0], Address::parse(function, load.args[1]).base);
        move |offset| masks.get(&(region, base, offset >> 4)).copied().unwrap_or(0)
    }
}

impl MemoryLowering<'_, '_, '_> {
    pub(super) fn load(
        &mut self,
        b: &mut Builder<'_>,
        place: Place,
        address: Address,
        ty: Type,
        wanted: &dyn Fn(i32) -> u8,
    ) -> Value {
        self.flush_before_reading(b, place);
        // Where the place in the word is known, neighbouring bytes can share one read of it.
        if let Place::In(part) = place
            && (address.zeros < 2 && ty.bytes() <= address.alignment())
            && let Some(memory) = self.narrow(part, Scalar::int(ty.bytes()))
        {
            let index = index_of(b, part, address, ty.bytes(), true);
            let op = if part.sharing == Sharing::Nobody { GpuOp::Fetch(memory) } else { GpuOp::Read(memory) };
            let word = b.emit(Op::Gpu(op), &[index], Type::I32);
            b.assume(word, Bounds::i32(0, Scalar::int(ty.bytes()).mask() as i32, 0));
            return cut_lanes(b, &[word], ty);
        }
        let (first, shift) = address.word_and_shift(b);
        let count = address.words_touched(ty.bytes()) as i32;
        let read_word = |i| {
            // A word that may not be needed could lie past the buffer's end, and `robustBufferAccess` may then spoil
            // the reads within 16 bytes of it.
            let is_in_doubt = address.zeros < 2 && i > 0 && i == count - 1;
            let word =
                if is_in_doubt { address.plus(ty.bytes() as i32 - 1).word_and_shift(b).0 } else { first.plus(4 * i) };
            self.read_word(b, place, word, wanted)
        };
        let read: Vec<_> = (0..count).map(read_word).collect();
        let align = |i: usize| {
            let low = b.binary(BinaryOp::LShr, read[i], shift);
            let Some(&next) = read.get(i + 1) else { return low };
            let high = shift_left_by_complement(b, next, shift);
            b.or(low, high)
        };
        let words: Vec<_> = (0..ty.bytes().div_ceil(4) as usize).map(align).collect();
        if ty.bytes().is_multiple_of(4) {
            return b.join_units(&words, ty);
        }
        cut_lanes(b, &words, ty)
    }

    /// A part's memory as an array of bytes or of shorts, if it can be had so.
    pub(super) fn narrow(&mut self, part: Part, unit: Scalar) -> Option<MemoryId> {
        let is_in_one_binding = self.lowering.facts().banks.is_empty();
        is_in_one_binding.then(|| self.memories.narrow(self.lowering.script.device.features, part.memory, unit))?
    }

    /// Reads the word at an aligned address.
    pub(super) fn read_word(
        &mut self,
        b: &mut Builder<'_>,
        place: Place,
        address: Address,
        wanted: &dyn Fn(i32) -> u8,
    ) -> Value {
        let part = match place {
            Place::Words(global) if (address.constant as u32) < self.lowering.module[global].ty.size() => {
                return self.memories.word(b, Word::Global(global, address.constant as u32));
            }
            Place::Nothing | Place::Words(_) => return b.i32(0),
            Place::In(part) => part,
        };
        let (mask, position) = (wanted(address.constant), address.constant >> 2 & 3);
        let width = match address.zeros {
            _ if part.sharing == Sharing::Private => 1,
            4.. if mask & 0b0011 != 0 && mask & 0b1100 != 0 => 4,
            3.. if mask >> (position & 2) & 0b11 == 0b11 => 2,
            _ => 1,
        };
        let start = Address { constant: address.constant & -(4 * width), ..address };
        let mut index = index_of(b, part, start, 4 * width as u32, true);
        // Vulkan lets a stray read of four words give (0, 0, 0, 1). NVIDIA's hardware gives zeros.
        if let (Limit::Object(space), 4, false) = (part.limit, width, self.lowering.script.device.is_nvidia()) {
            let bytes = self.size_of(b, space);
            let lines = b.binary_int(BinaryOp::LShr, bytes, 4);
            let last = b.add_i32(lines, -1);
            index = b.binary(BinaryOp::UMin, index, last);
        }
        let op = if part.sharing == Sharing::Nobody { GpuOp::Fetch(part.memory) } else { GpuOp::Read(part.memory) };
        b.emit_many(Op::Gpu(op), &[index], &[Type::I32; 4][..width as usize])[(position % width) as usize]
    }
}

/// The value whose narrow lanes lie at the start of these words.
fn cut_lanes(b: &mut Builder<'_>, words: &[Value], ty: Type) -> Value {
    let width = ty.scalar.bytes();
    let lane = |lane: u32| {
        let bits = b.binary_int(BinaryOp::LShr, words[(lane * width / 4) as usize], (lane * width % 4 * 8).into());
        let bits = b.resize_int(bits, Scalar::int(width), false);
        b.bitcast(bits, ty.lane())
    };
    let lanes: Values = (0..ty.lanes.into()).map(lane).collect();
    b.construct(&lanes)
}

/// `word << (32 - shift)`, which is 0 for a shift of 0.
fn shift_left_by_complement(b: &mut Builder<'_>, word: Value, shift: Value) -> Value {
    let (doubled, rest) = (b.binary_int(BinaryOp::Shl, word, 1), b.binary_int(BinaryOp::Xor, shift, 31));
    b.binary(BinaryOp::Shl, doubled, rest)
}

/// The index of an aligned address in units of `unit` bytes. For a read, it is kept within a known size.
pub(super) fn index_of(b: &mut Builder<'_>, part: Part, address: Address, unit: u32, reads: bool) -> Value {
    let (offset, shift) = (address.value(b), unit.ilog2());
    // A write is checked by its offset, so its index must be that very offset's.
    let is_free = matches!((part.limit, reads), (Limit::Proven, _) | (Limit::Object(_), true));
    let index = (is_free && shift > 0).then(|| scaled_down(b, offset, shift, MAX_TERMS)).flatten();
    let mut index = index.unwrap_or_else(|| b.binary_int(BinaryOp::LShr, offset, shift.into()));
    if let (Limit::Bytes(bytes), true) = (part.limit, reads) {
        index = b.binary_int(BinaryOp::UMin, index, ((bytes >> shift) - 1).into());
    }
    b.add_i32(index, (part.start >> shift) as i32)
}

/// `offset >> shift` with the shift moved into the terms of the sum, where it mostly cancels a multiplication and lets
/// the driver see neighbouring indices as such. The two differ only for an offset that has wrapped round.
fn scaled_down(b: &mut Builder<'_>, offset: Value, shift: u32, depth: u32) -> Option<Value> {
    let (function, bounds) = (b.function(), b.bounds(offset).int());
    let zeros = |value| function.bounds(value).int().trailing_zeros();
    // A pitch or a base, which is unsigned, is the only parameter known to be aligned.
    let is_pitch =
        |value| matches!(function.op_of(value), Some((Op::Gpu(GpuOp::Fetch(_)), _))) && zeros(value) >= shift;
    if zeros(offset) < shift || depth == 0 {
        return None;
    }
    let constant = |value| function.constant_bits(value).map(|bits| bits as i32);
    match (function.op_of(offset), constant(offset)) {
        (_, Some(near @ -0x100_0000..=0x100_0000)) => Some(b.i32(near >> shift)),
        (Some((Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[left, right])), _) => {
            let (left, right) = (scaled_down(b, left, shift, depth - 1)?, scaled_down(b, right, shift, depth - 1)?);
            Some(b.binary(op, left, right))
        }
        (Some((Op::Binary(BinaryOp::Mul), &[left, right])), _) if is_pitch(left) || is_pitch(right) => {
            let (count, pitch) = if is_pitch(right) { (left, right) } else { (right, left) };
            let pitch = b.binary_int(BinaryOp::LShr, pitch, shift.into());
            Some(b.mul(count, pitch))
        }
        // With a stride of 2 or more, an index within 4 GiB is below 2³¹, so it may be read as signed.
        (Some((Op::Binary(BinaryOp::Mul), &[count, stride])), _) if constant(stride).is_some_and(|it| it % 2 == 0) => {
            let (stride, own) = (constant(stride)?, zeros(stride).min(shift));
            let count = b.binary_int(BinaryOp::AShr, count, (shift - own).into());
            Some(b.binary_int(BinaryOp::Mul, count, (stride >> own).into()))
        }
        (_, Some(_)) => None,
        _ if bounds.non_negative() || is_pitch(offset) => Some(b.binary_int(BinaryOp::LShr, offset, shift.into())),
        _ => None,
    }
}
