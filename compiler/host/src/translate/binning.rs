//! Finds the atomics of a kernel that each thread can collect by itself; see [`bins`](crate::bins).

use super::Translator;
use super::unit::parameter_lane;
use crate::bins::{Binning, Origin, Use, identity};
use crate::context::{Context, MAX_TABLES};
use crate::thread::View;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder};
use rsc_ir::{AtomicOp, Function, Inst, KnownRegion, Op, Scalar, Service, Type, Value};
use std::mem::offset_of;

impl Binning {
    /// For a kernel's entry point. It is empty unless a launch can tell beforehand where each access leads.
    pub(super) fn of(function: &Function, unchanging: &[bool]) -> Self {
        let mut is_used = vec![false; function.value_count()];
        function.walk_blocks(Function::BODY, &mut |block| {
            let operands = function.insts(block).flat_map(|inst| &inst.args).chain(&function[block].exit.args);
            operands.for_each(|value| is_used[value.index()] = true);
        });
        let mut binning = Self::default();
        let opaque = function.find(Function::BODY, &mut |inst| {
            let blind = match inst.op {
                Op::Service(Service::Random) => None,
                Op::Call(_) | Op::CallIndirect | Op::Service(_) => return true,
                Op::Atomic(op) if !is_used[inst.results[0].index()] && identity(op).is_some() => Some(op),
                _ => None,
            };
            for &(position, _) in inst.op.accesses() {
                let [region, offset] = [inst.args[position], inst.args[position + 1]];
                if matches!(function.region_of(region), KnownRegion::Local(_) | KnownRegion::Null) {
                    continue;
                }
                let Some(origin) = origin(function, region, unchanging) else { return true };
                let (lowest, highest) = function.bounds(offset).int().unsigned(Scalar::I32);
                // An atomic takes the whole word that holds its offset.
                let reach = lowest / 4 * 4..highest + u64::from(bytes(function, inst));
                binning.note(Use { origin, reach, blind }, inst);
            }
            false
        });
        if opaque.is_some() { Self::default() } else { binning }
    }

    fn note(&mut self, new: Use, inst: &Inst) {
        if new.blind.is_some() && !matches!(new.origin, Origin::Parameter(_)) {
            let known = self.tables.iter().position(|it| it.origin == new.origin && it.blind == new.blind);
            if let Some(index) = known.or((self.tables.len() < MAX_TABLES).then_some(self.tables.len())) {
                match self.tables.get_mut(index) {
                    Some(Use { reach, .. }) => *reach = reach.start.min(new.reach.start)..reach.end.max(new.reach.end),
                    None => self.tables.push(new.clone()),
                }
                self.sites.insert(inst.results[0], index);
            }
        }
        self.uses.insert(new);
    }
}

fn origin(function: &Function, region: Value, unchanging: &[bool]) -> Option<Origin> {
    if let KnownRegion::Global(global) = function.region_of(region) {
        return Some(Origin::Global(global));
    }
    if let Some(position) = parameter_lane(function, region, 1) {
        // The coordinates come first.
        return Some(Origin::Parameter(position - 3));
    }
    let (loaded, lane) = match function.op_of(region)? {
        (Op::Extract(1), &[pointer]) if function.ty(pointer) == Type::POINTER => (pointer, 1),
        _ => (region, 0),
    };
    let (Op::Load, &[holder, offset]) = function.op_of(loaded)? else { return None };
    let KnownRegion::Global(global) = function.region_of(holder) else { return None };
    let offset = (function.constant_bits(offset)? as u32).checked_add(4 * lane)?;
    unchanging.get(global.index())?.then_some(Origin::Held(global, offset))
}

/// How many bytes an access touches.
fn bytes(function: &Function, inst: &Inst) -> u32 {
    match inst.op {
        Op::Copy(bytes) | Op::Zero(bytes) => bytes,
        Op::Store => function.ty(inst.args[2]).bytes(),
        _ => function.ty(inst.results[0]).bytes(),
    }
}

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
