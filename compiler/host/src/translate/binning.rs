//! The atomics that each thread collects by itself; see [`bins`](crate::bins).

use super::Translator;
use crate::context::{Context, View};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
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
        self.update_plainly(op, address, &[operand]);
        self.jump(done, &[]);

        self.builder.switch_to_block(shared);
        self.coldly(|t| t.atomic(op, args));
        self.jump(done, &[]);
        self.builder.switch_to_block(done);
    }
}
