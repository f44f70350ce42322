//! The operations that [`simd`](crate::simd) adds to the IR.

use super::Translator;
use super::memory::{Place, UNALIGNED};
use super::values::{Parts, is_packed, scalar_type};
use crate::context::{Context, View};
use crate::{Access, callbacks};
use cranelift_codegen::ir::types::{F32, F32X4, I8X16, I16, I16X8, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, InstBuilder};
use rsc_ir::{Constant, Function, HostOp, Inst, NarrowOp, Scalar, Value};
use smallvec::smallvec;
use std::mem::offset_of;

impl Translator<'_> {
    pub(super) fn host_op(&mut self, op: HostOp, inst: &Inst) -> Parts {
        let (function, args) = (self.function, &inst.args[..]);
        smallvec![match op {
            HostOp::Require => {
                self.give_up_unless(args[0], args[1]);
                return Parts::new();
            }
            HostOp::Move | HostOp::Fill => {
                let arguments = self.flatten(args);
                let callback = if op == HostOp::Move { callbacks::copy as _ } else { callbacks::fill as _ };
                self.call_rust(callback, &arguments, &[]);
                return Parts::new();
            }
            HostOp::Any => {
                let mask = self.scalar(args[0]);
                self.ins().vany_true(mask)
            }
            HostOp::Shuffle => {
                let [a, b] = [args[0], args[1]].map(|arg| self.scalar(arg));
                let shuffled = self.shuffle_bytes(a, b, function.constant(args[2]).expect("an order is constant"));
                self.reinterpret(I32X4, shuffled)
            }
            HostOp::Saturate => self.saturate_to_bytes(args),
            HostOp::Narrow(bytes, op) => self.narrow_arithmetic(op, if bytes == 1 { I8X16 } else { I16X8 }, args),
            HostOp::Pair(half) => {
                let words = self.scalar(args[0]);
                let halves = self.reinterpret(I64X2, words);
                self.ins().extractlane(halves, half)
            }
            HostOp::Readable => return self.extent_if_ready(args[0], Access::Read)[..].into(),
            HostOp::Writable => return self.extent_if_ready(args[0], Access::Write)[..].into(),
            HostOp::Table(index) => {
                let view = offset_of!(Context, tables) + usize::from(index) * size_of::<View>();
                let whole = offset_of!(Context, whole_tables) + 4 * usize::from(index);
                let fields =
                    [(I64, view + offset_of!(View, base)), (I32, view + offset_of!(View, bytes)), (I32, whole)];
                return fields.into_iter().map(|(ty, offset)| self.field(ty, offset)).collect();
            }
            HostOp::Read(bytes) => match (function.ty(inst.results[0]), self.place(args[0])) {
                (ty, Place { address, displacement }) if ty == Scalar::I16.into() => {
                    // Cranelift would extend it twice where it is an index.
                    let wide = self.ins().uload16(I64, UNALIGNED, address, displacement);
                    self.ins().ireduce(I16, wide)
                }
                (ty, place) if !is_packed(ty) => return self.read(place, ty),
                (_, place) => self.read_register(place, bytes.into()),
            },
            HostOp::Gather(bytes) => self.gather(args, Scalar::int(bytes.into())),
            HostOp::Write(bytes) => {
                let (ty, place, value) = (function.ty(args[1]), self.place(args[0]), self.scalar(args[1]));
                if is_packed(ty) {
                    self.write_register(place, value, bytes.into())
                } else {
                    self.write(place, ty, &[value])
                }
                return Parts::new();
            }
        }]
    }

    fn give_up_unless(&mut self, condition: Value, result: Value) {
        let [holds, fails] = [self.builder.create_block(), self.cold_block()];
        self.expect(condition, holds, fails);
        self.builder.switch_to_block(fails);
        let result = self.scalar(result);
        self.jump(self.targets.end_of(Function::BODY), &[result]);
        self.builder.switch_to_block(holds);
    }

    fn place(&mut self, address: Value) -> Place {
        match self.function.base_and_offset(address) {
            (base, offset) if offset.abs() < 1 << 30 => {
                Place { address: self.scalar(base), displacement: offset as i32 }
            }
            _ => Place::at(self.scalar(address)),
        }
    }

    fn gather(&mut self, addresses: &[Value], scalar: Scalar) -> ir::Value {
        let (lane, Place { address, displacement }) = (scalar_type(scalar), self.place(addresses[0]));
        let mut first = self.ins().load(lane, UNALIGNED, address, displacement);
        if lane != I32 {
            first = self.ins().uextend(I32, first);
        }
        let words = self.ins().scalar_to_vector(I32X4, first);
        // Cranelift inserts a float straight from memory, but not an `i32`.
        let lane = if lane == I32 { F32 } else { lane };
        let mut lanes = self.reinterpret(super::memory::vector_of(lane), words);
        for (cell, &address) in (1..).zip(&addresses[1..]) {
            let Place { address, displacement } = self.place(address);
            let loaded = self.ins().load(lane, UNALIGNED, address, displacement);
            lanes = self.ins().insertlane(lanes, loaded, cell * 4 / scalar.bytes() as u8);
        }
        self.reinterpret(I32X4, lanes)
    }

    fn shuffle_bytes(&mut self, a: ir::Value, b: ir::Value, order: Constant) -> ir::Value {
        let order: [u8; 16] = std::array::from_fn(|byte| order.byte(byte as u32));
        let is_zero = |byte: usize| order[byte] == HostOp::ZERO_BYTE;
        // More of a processor's units can mask and shift than can shuffle.
        if (0..16).all(|byte| is_zero(byte) || usize::from(order[byte]) == byte) && a == b {
            let mask: [u8; 16] = std::array::from_fn(|byte| if is_zero(byte) { 0 } else { 0xff });
            let mask = self.vector_constant(I32X4, &mask);
            return self.ins().band(a, mask);
        }
        let is_shift = |by: usize| {
            (0..16).all(|byte| if byte % 4 + by < 4 { usize::from(order[byte]) == byte + by } else { is_zero(byte) })
        };
        if let Some(by) = (1..4).find(|&by| is_shift(by)) {
            return self.ins().ushr_imm_u(a, 8 * by as i64);
        }
        let moves_words = order.chunks(4).all(|word| word[0] % 4 == 0 && (word[0]..).take(4).eq(word.iter().copied()));
        let [a_bytes, b_bytes] = [a, b].map(|register| self.reinterpret(I8X16, register));
        if !moves_words && (0..16).all(|byte| usize::from(order[byte] & !16) == byte) {
            let mask = self.vector_constant(I8X16, &order.map(|pick| if pick < 16 { 0xff } else { 0 }));
            return match self.isa().has_blendv_lowering(I8X16) {
                true => self.ins().blendv(mask, a_bytes, b_bytes),
                false => self.ins().bitselect(mask, a_bytes, b_bytes),
            };
        }
        if a != b || moves_words {
            let order = self.builder.func.dfg.immediates.push(order.as_slice().into());
            return self.ins().shuffle(a_bytes, b_bytes, order);
        }
        let order = self.vector_constant(I8X16, &order);
        if self.isa().has_x86_pshufb_lowering() {
            self.ins().x86_pshufb(a_bytes, order)
        } else {
            self.ins().swizzle(a_bytes, order)
        }
    }

    fn saturate_to_bytes(&mut self, args: &[Value]) -> ir::Value {
        let mut words: Vec<ir::Value> = Vec::new();
        for (index, &arg) in args.iter().enumerate() {
            let mut register = self.scalar(arg);
            words.push(match args[..index].iter().position(|&earlier| earlier == arg) {
                Some(earlier) => words[earlier],
                None if self.type_of(register) == I32X4 => register,
                None if self.isa().name() != "x64" => self.ins().fcvt_to_sint_sat(I32X4, register),
                None => {
                    // What x86-64 cannot convert becomes the least integer, which is wrong only for a large number.
                    if self.function.bounds(arg).float().max > 1e9 {
                        let most = self.float(F32X4, 255.0);
                        register = self.lesser(most, register);
                    }
                    self.ins().x86_cvtt2dq(I32X4, register)
                }
            });
        }
        let low = self.ins().snarrow(words[0], words[1]);
        let high = if words[..2] == words[2..] { low } else { self.ins().snarrow(words[2], words[3]) };
        let bytes = self.ins().unarrow(low, high);
        self.reinterpret(I32X4, bytes)
    }

    fn narrow_arithmetic(&mut self, op: NarrowOp, ty: ir::Type, args: &[Value]) -> ir::Value {
        let [a, b] = [args[0], args[1]].map(|arg| self.scalar(arg));
        let [a, b] = [a, b].map(|arg| if self.type_of(arg).is_vector() { self.reinterpret(ty, arg) } else { arg });
        let result = match op {
            NarrowOp::Add => self.ins().iadd(a, b),
            NarrowOp::Sub => self.ins().isub(a, b),
            NarrowOp::SaturatingAdd => self.ins().uadd_sat(a, b),
            NarrowOp::SaturatingSub => self.ins().usub_sat(a, b),
            NarrowOp::Mul => self.ins().imul(a, b),
            NarrowOp::MulRound if self.isa().has_x86_pmulhrsw_lowering() => self.ins().x86_pmulhrsw(a, b),
            NarrowOp::MulRound => self.ins().sqmul_round_sat(a, b),
            NarrowOp::Pack => self.ins().unarrow(a, b),
            NarrowOp::Shl => self.ins().ishl(a, b),
            NarrowOp::LShr => self.ins().ushr(a, b),
            NarrowOp::AShr => self.ins().sshr(a, b),
            NarrowOp::SMin => self.ins().smin(a, b),
            NarrowOp::SMax => self.ins().smax(a, b),
            NarrowOp::UMin => self.ins().umin(a, b),
            NarrowOp::UMax => self.ins().umax(a, b),
        };
        self.reinterpret(I32X4, result)
    }
}
