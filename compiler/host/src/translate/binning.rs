//! The atomics that each thread collects by itself; see [`bins`](crate::bins).

use super::Translator;
use crate::context::{Context, View};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder};
use rsc_ir::{AtomicOp, Value};
use std::mem::offset_of;

impl Translator<'_> {
    /// An atomic whose result is unused: a plain update of the thread's table if that covers the offset.
    pub(super) fn binned_atomic(&mut self, op: AtomicOp, args: &[Value], table: usize) {
        let view = offset_of!(Context, tables) + table * size_of::<View>();
        let [base, bytes] = [(I64, offset_of!(View, base)), (I32, offset_of!(View, bytes))]
            .map(|(ty, field)| self.fixed(ty, view + field));
        let [offset, operand] = [args[1], args[2]].map(|value| self.scalar(value));
        let [binned, shared, done] = [self.builder.create_block(), self.cold_block(), self.builder.create_block()];
        let is_covered = self.ins().icmp(IntCC::UnsignedLessThan, offset, bytes);
        self.branch(is_covered, binned, &[], shared, &[]);

        self.builder.switch_to_block(binned);
        let aligned = self.ins().band_imm_s(offset, -4);
        let aligned = self.ins().uextend(I64, aligned);
        let address = self.ins().iadd(base, aligned);
        let old = self.ins().load(I32, super::TRUSTED, address, 0);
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
            AtomicOp::CompareSwap => unreachable!("it has no identity"),
        };
        self.ins().store(super::TRUSTED, new, address, 0);
        self.jump(done, &[]);

        self.builder.switch_to_block(shared);
        let (mark, first_block) = (self.known.mark(), self.builder.func.dfg.num_blocks());
        self.atomic(op, args);
        self.known.forget_since(mark);
        self.jump(done, &[]);
        // Otherwise the usual path would have to jump over them.
        for block in first_block..self.builder.func.dfg.num_blocks() {
            self.builder.set_cold_block(Block::from_u32(block as u32));
        }
        self.builder.switch_to_block(done);
    }
}
