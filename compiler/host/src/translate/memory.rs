//! Loads, stores, copies and atomics: the bytes of each type, at an address that [`regions`](super::regions) found.

use super::Translator;
use super::values::{Parts, is_packed, is_paired, packed_type, scalar_type};
use crate::context::Context;
use crate::{Access, callbacks};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I16, I16X8, I32, I32X4, I64};
use cranelift_codegen::ir::{self, AtomicRmwOp, InstBuilder, MemFlagsData};
use rsc_ir::{AtomicOp, Function, Inst, Op, Scalar, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::smallvec;
use std::mem::offset_of;

/// For a script's memory.
pub(super) const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();
/// A longer copy calls Rust.
const MAX_INLINE_BYTES: u32 = 128;
/// Up to this many are cleared in a loop, since a call would drive values out of their registers on every path.
const MAX_LOOP_BYTES: u32 = 4096;

/// An address whose bytes are there to touch.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub address: ir::Value,
    pub displacement: i32,
}

impl Place {
    pub fn at(address: ir::Value) -> Self {
        Self { address, displacement: 0 }
    }

    /// Globals, locals and cells are all under 2 GiB.
    pub fn plus(self, bytes: u32) -> Self {
        Self { displacement: self.displacement + bytes as i32, ..self }
    }
}

/// Cuts a length into offsets and types, the widest first, so that each piece is a lane of its own width.
fn pieces(bytes: u32) -> impl Iterator<Item = (u32, ir::Type)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let size = (1u32 << (bytes - done).checked_ilog2()?).min(16);
        done += size;
        Some((done - size, if size == 16 { I8X16 } else { scalar_type(Scalar::int(size)) }))
    })
}

/// The 128-bit vector of this type of lane.
pub(super) fn vector_of(lane: ir::Type) -> ir::Type {
    lane.by(16 / lane.bytes()).expect("every scalar has a vector")
}

/// The integer type in which to carry each short vector that is loaded only to be stored, and so need not be unpacked.
pub(super) fn carried_types(function: &Function, mut uses: Vec<u32>) -> FxHashMap<Value, Type> {
    let mut types = FxHashMap::default();
    function.walk(Function::BODY, &mut |inst| {
        if let (Op::Store, &[_, _, value]) = (inst.op, &inst.args[..]) {
            uses[value.index()] -= 1;
            let (ty, is_loaded) = (function.ty(value), matches!(function.op_of(value), Some((Op::Load, _))));
            if uses[value.index()] == 0 && is_loaded && is_packed(ty) && matches!(ty.bytes(), 2 | 4 | 8) {
                types.insert(value, Scalar::int(ty.bytes()).into());
            }
        }
    });
    types
}

impl Translator<'_> {
    fn carried_type(&self, value: Value) -> Type {
        self.carried_types.get(&value).copied().unwrap_or(self.function.ty(value))
    }

    pub(super) fn load(&mut self, inst: &Inst) -> Parts {
        let ty = self.carried_type(inst.results[0]);
        self.access(&inst.args, ty.bytes(), Access::Read, |t, place| t.read(place, ty))
    }

    pub(super) fn store(&mut self, args: &[Value]) {
        let (ty, parts) = (self.carried_type(args[2]), self.parts(args[2]));
        self.access(args, ty.bytes(), Access::Write, |t, place| {
            t.write(place, ty, &parts);
            Parts::new()
        });
    }

    pub(super) fn copy(&mut self, args: &[Value], bytes: u32) {
        let source = self.access(&args[2..], bytes, Access::Read, |t, place| smallvec![t.address_of(place)])[0];
        self.access(args, bytes, Access::Write, |t, to| {
            // A stray source has the address 0, and reads as zeros.
            let [present, stray, done] = [t.builder.create_block(), t.cold_block(), t.builder.create_block()];
            if t.is_proven(&args[2..], bytes, Access::Read) {
                t.jump(present, &[]);
            } else {
                t.branch(source, present, &[], stray, &[]);
                t.builder.switch_to_block(stray);
                t.clear(to, bytes);
                t.jump(done, &[]);
            }
            t.builder.switch_to_block(present);
            t.copy_bytes(to, Place::at(source), bytes);
            t.jump(done, &[]);
            t.builder.switch_to_block(done);
            Parts::new()
        });
    }

    pub(super) fn zero(&mut self, args: &[Value], bytes: u32) {
        self.access(args, bytes, Access::Write, |t, place| {
            t.clear(place, bytes);
            Parts::new()
        });
    }

    pub(super) fn atomic(&mut self, op: AtomicOp, args: &[Value]) -> ir::Value {
        let operands = self.flatten(&args[2..]);
        self.access_word(args, |t, place| {
            let (address, is_alone) = (t.address_of(place), t.field(I32, offset_of!(Context, is_alone)));
            let [plain, shared, done] = [(); 3].map(|()| t.builder.create_block());
            t.branch(is_alone, plain, &[], shared, &[]);
            t.builder.switch_to_block(plain);
            let old = t.update_plainly(op, address, &operands);
            t.jump(done, &[old]);
            t.builder.switch_to_block(shared);
            let old = t.update_atomically(op, address, &operands);
            t.jump(done, &[old]);
            t.builder.switch_to_block(done);
            smallvec![t.builder.append_block_param(done, I32)]
        })[0]
    }

    /// Does an atomic's work on a word that no other thread touches. Gives what the word held.
    pub(super) fn update_plainly(&mut self, op: AtomicOp, address: ir::Value, operands: &[ir::Value]) -> ir::Value {
        let (old, operand) = (self.ins().load(I32, super::TRUSTED, address, 0), operands[0]);
        let new = match op {
            AtomicOp::Add => self.ins().iadd(old, operand),
            AtomicOp::And => self.ins().band(old, operand),
            AtomicOp::Or => self.ins().bor(old, operand),
            AtomicOp::Xor => self.ins().bxor(old, operand),
            AtomicOp::SMin => self.ins().smin(old, operand),
            AtomicOp::SMax => self.ins().smax(old, operand),
            AtomicOp::UMin => self.ins().umin(old, operand),
            AtomicOp::UMax => self.ins().umax(old, operand),
            AtomicOp::FAdd => self.add_float_bits(old, operand),
            AtomicOp::CompareSwap => {
                let is_expected = self.ins().icmp(ir::condcodes::IntCC::Equal, old, operands[1]);
                self.ins().select(is_expected, operand, old)
            }
        };
        self.ins().store(super::TRUSTED, new, address, 0);
        old
    }

    fn update_atomically(&mut self, op: AtomicOp, address: ir::Value, operands: &[ir::Value]) -> ir::Value {
        let op = match op {
            AtomicOp::CompareSwap => return self.ins().atomic_cas(super::TRUSTED, address, operands[1], operands[0]),
            AtomicOp::FAdd => return self.add_float_atomically(address, operands[0]),
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
        };
        self.ins().atomic_rmw(I32, super::TRUSTED, op, address, operands[0])
    }

    fn add_float_atomically(&mut self, address: ir::Value, operand: ir::Value) -> ir::Value {
        let [attempt, done] = [self.builder.create_block(), self.builder.create_block()];
        self.jump(attempt, &[]);
        self.builder.switch_to_block(attempt);
        let expected = self.ins().atomic_load(I32, super::TRUSTED, address);
        let sum = self.add_float_bits(expected, operand);
        let found = self.ins().atomic_cas(super::TRUSTED, address, expected, sum);
        let is_done = self.ins().icmp(ir::condcodes::IntCC::Equal, found, expected);
        self.branch(is_done, done, &[], attempt, &[]);
        self.builder.switch_to_block(done);
        found
    }

    /// Adds two words as floats.
    fn add_float_bits(&mut self, a: ir::Value, b: ir::Value) -> ir::Value {
        let [a, b] = [a, b].map(|bits| self.ins().bitcast(ir::types::F32, MemFlagsData::new(), bits));
        let sum = self.ins().fadd(a, b);
        self.ins().bitcast(I32, MemFlagsData::new(), sum)
    }

    pub(super) fn read(&mut self, place: Place, ty: Type) -> Parts {
        if is_packed(ty) {
            if ty.bytes() == 16 {
                return smallvec![self.get(packed_type(ty.scalar), place)];
            }
            let bytes = self.read_register(place, ty.bytes());
            return smallvec![self.spread_lanes(ty.scalar, bytes)];
        }
        if is_paired(ty) {
            return [0, 16].into_iter().map(|offset| self.get(F64X2, place.plus(offset))).collect();
        }
        self.by_lanes(ty, |t, lane| {
            let place = place.plus(u32::from(lane) * ty.scalar.bytes());
            if ty.scalar != Scalar::F16 {
                return t.get(scalar_type(ty.scalar), place);
            }
            let word = t.ins().uload16(I32, UNALIGNED, place.address, place.displacement);
            let words = t.ins().scalar_to_vector(I32X4, word);
            let halves = t.decode_halves(words);
            t.ins().extractlane(halves, 0)
        })
    }

    pub(super) fn write(&mut self, place: Place, ty: Type, parts: &[ir::Value]) {
        if ty.bytes() == 16 && is_packed(ty) {
            self.put(place, parts[0]);
        } else if is_packed(ty) {
            let bytes = self.gather_lanes(ty.scalar, parts[0]);
            self.write_register(place, bytes, ty.bytes());
        } else if is_paired(ty) {
            self.put(place, parts[0]);
            self.put(place.plus(16), parts[1]);
        } else {
            for (lane, mut part) in (0..).zip(parts.iter().copied()) {
                if ty.scalar == Scalar::F16 {
                    let halves = self.ins().splat(F32X4, part);
                    let words = self.encode_halves(halves);
                    let word = self.ins().extractlane(words, 0);
                    part = self.ins().ireduce(I16, word);
                }
                self.put(place.plus(lane * ty.scalar.bytes()), part);
            }
        }
    }

    /// Words that start with so many bytes of memory.
    pub(super) fn read_register(&mut self, place: Place, bytes: u32) -> ir::Value {
        let mut vector = None;
        for (offset, piece) in pieces(bytes) {
            let bits = self.get(if piece == I8X16 { I32X4 } else { piece }, place.plus(offset));
            vector = Some(match vector {
                None if piece == I8X16 => bits,
                // x86-64 moves no less than a word into a vector.
                None if piece == I16 => {
                    let word = self.ins().uextend(I32, bits);
                    self.ins().scalar_to_vector(I32X4, word)
                }
                None => self.ins().scalar_to_vector(vector_of(piece), bits),
                Some(vector) => {
                    let vector = self.reinterpret(vector_of(piece), vector);
                    self.ins().insertlane(vector, bits, (offset / piece.bytes()) as u8)
                }
            });
        }
        self.reinterpret(I32X4, vector.expect("a vector has bytes"))
    }

    /// Stores the first bytes of a register.
    pub(super) fn write_register(&mut self, place: Place, register: ir::Value, bytes: u32) {
        if bytes == 16 {
            return self.put(place, register);
        }
        for (offset, piece) in pieces(bytes) {
            let lanes = self.reinterpret(vector_of(piece), register);
            let bits = self.ins().extractlane(lanes, (offset / piece.bytes()) as u8);
            self.put(place.plus(offset), bits);
        }
    }

    /// A packed vector from its bytes in memory, which are at the start of a register.
    pub(super) fn spread_lanes(&mut self, scalar: Scalar, bytes: ir::Value) -> ir::Value {
        let width = scalar.bytes() as u8;
        let words = if width == 4 {
            bytes
        } else if self.isa().has_x86_pshufb_lowering() {
            let source = |byte: u8| if byte % 4 < width { byte / 4 * width + byte % 4 } else { 0x80 };
            self.pick_bytes(bytes, std::array::from_fn(|byte| source(byte as u8)))
        } else {
            let mut lanes = self.reinterpret(if width == 1 { I8X16 } else { I16X8 }, bytes);
            while self.type_of(lanes) != I32X4 {
                lanes = self.ins().uwiden_low(lanes);
            }
            lanes
        };
        if scalar == Scalar::F16 {
            let words = self.reinterpret(I32X4, words);
            return self.decode_halves(words);
        }
        self.reinterpret(packed_type(scalar), words)
    }

    /// The inverse of [`spread_lanes`](Self::spread_lanes).
    pub(super) fn gather_lanes(&mut self, scalar: Scalar, vector: ir::Value) -> ir::Value {
        let width = scalar.bytes() as u8;
        let words = if scalar == Scalar::F16 { self.encode_halves(vector) } else { vector };
        let order = std::array::from_fn(|byte| (byte as u8 / width * 4 + byte as u8 % width) % 16);
        match width {
            4 => words,
            _ if self.isa().has_x86_pshufb_lowering() => self.pick_bytes(words, order),
            _ => self.shuffle(words, order),
        }
    }

    /// One `pshufb`, where Cranelift's `shuffle` would take three instructions.
    fn pick_bytes(&mut self, vector: ir::Value, order: [u8; 16]) -> ir::Value {
        let (bytes, order) = (self.reinterpret(I8X16, vector), self.vector_constant(I8X16, &order));
        self.ins().x86_pshufb(bytes, order)
    }

    fn copy_bytes(&mut self, to: Place, from: Place, bytes: u32) {
        if bytes > MAX_INLINE_BYTES {
            let arguments = [self.address_of(to), self.address_of(from), self.uniform(I32, bytes.into())];
            self.call_rust(callbacks::copy as _, &arguments, &[]);
            return;
        }
        for (offset, piece) in pieces(bytes) {
            let bits = self.get(piece, from.plus(offset));
            self.put(to.plus(offset), bits);
        }
    }

    pub(super) fn clear(&mut self, place: Place, bytes: u32) {
        if bytes > MAX_LOOP_BYTES {
            let arguments = [self.address_of(place), self.uniform(I32, 0), self.uniform(I32, bytes.into())];
            self.call_rust(callbacks::fill as _, &arguments, &[]);
            return;
        }
        if bytes > MAX_INLINE_BYTES {
            let (rest, looped) = (bytes % MAX_INLINE_BYTES, bytes - bytes % MAX_INLINE_BYTES);
            let [round, done] = [(); 2].map(|()| self.builder.create_block());
            let [first, end] = [place, place.plus(looped)].map(|place| self.address_of(place));
            let address = self.builder.append_block_param(round, I64);
            self.jump(round, &[first]);
            self.builder.switch_to_block(round);
            self.clear(Place::at(address), MAX_INLINE_BYTES);
            let next = self.ins().iadd_imm_u(address, i64::from(MAX_INLINE_BYTES));
            let more = self.ins().icmp(ir::condcodes::IntCC::NotEqual, next, end);
            self.branch(more, round, &[next], done, &[]);
            self.builder.switch_to_block(done);
            return self.clear(place.plus(looped), rest);
        }
        for (offset, piece) in pieces(bytes) {
            let zeros = self.uniform(piece, 0);
            self.put(place.plus(offset), zeros);
        }
    }

    fn get(&mut self, ty: ir::Type, place: Place) -> ir::Value {
        self.ins().load(ty, UNALIGNED, place.address, place.displacement)
    }

    fn put(&mut self, place: Place, value: ir::Value) {
        self.ins().store(UNALIGNED, value, place.address, place.displacement);
    }

    fn address_of(&mut self, place: Place) -> ir::Value {
        let displacement = self.uniform(I64, place.displacement as u64);
        self.ins().iadd(place.address, displacement)
    }
}
