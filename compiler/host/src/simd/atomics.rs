//! Atomics whose results are unused, as plain updates of the thread's own table; see [`bins`](crate::bins).

use super::lanes::Lanes;
use super::{Result, Stop, Vectorizer, WIDTH};
use rsc_ir::{AtomicOp, BinaryOp, Comparison, HostOp, Inst, KnownRegion, Op, Scalar, Type, Value, Values};

/// An atomic that has been checked, and is yet to be made.
pub(super) struct Update {
    op: AtomicOp,
    table: Value,
    offsets: Values,
    operand: Lanes,
}

impl Vectorizer<'_> {
    pub(super) fn atomic(&mut self, op: AtomicOp, inst: &Inst) -> Result<()> {
        let (Some(&table), Some(identity)) = (self.kernel.tables.get(&inst.results[0]), op.identity()) else {
            return Err(Stop::Refused("an atomic"));
        };
        if op == AtomicOp::FAdd {
            return Err(Stop::Refused("a sum of floats that cells share"));
        }
        let found = self.b.emit_many(Op::Host(HostOp::Table(table as u8)), &[], &[Type::I64, Type::I32]);
        let (offset, operand) = (self.lanes(inst.args[1]), self.lanes(inst.args[2]));
        let whole_words = Lanes::Uniform(self.b.i32(-4));
        let offset = self.binary(BinaryOp::And, &offset, &whole_words);
        // The table ends where the region does, or where the offsets do.
        let most = self.source.bounds(inst.args[1]).int().unsigned(Scalar::I32).1 & !3;
        let never_strays = matches!(self.source.region_of(inst.args[0]), KnownRegion::Global(id)
            if self.kernel.assumptions.module.globals.get(id.index()).is_some_and(|it| most + 4 <= it.ty.size().into()));
        let last = if never_strays { self.b.u32(most as u32) } else { self.b.add_i32(found[1], -4) };
        let fits = self.b.compare(Comparison::ULt, last, found[1]);
        if !self.require(fits) {
            return Err(Stop::Refused("an atomic"));
        }
        self.guards.has_stored = true;

        let safe = self.binary(BinaryOp::UMin, &offset, &Lanes::Uniform(last));
        let within = self.apply(Op::Compare(Comparison::Eq), &[&safe, &offset], Scalar::Bool);
        let within = self.vectors(&within);
        let (mask, identity) = (self.both(&self.flow.mask.clone(), &within), Lanes::Uniform(self.b.i32(identity)));
        let operand = self.blend(&mask, vec![operand], Some(vec![identity])).swap_remove(0);
        if let Lanes::Uniform(offset) = safe {
            let parts = self.vectors(&operand);
            let lanes = parts[1..].iter().fold(parts[0], |so_far, &part| self.combine(op, so_far, part));
            let lanes = self.b.lanes(lanes);
            let all = lanes[1..].iter().fold(lanes[0], |so_far, &lane| self.combine(op, so_far, lane));
            let offset = self.b.resize_int(offset, Scalar::I64, false);
            let address = self.b.add(found[0], offset);
            self.update(op, address, all);
        } else {
            let offsets = self.vectors(&safe);
            self.updates.push(Update { op, table: found[0], offsets, operand });
        }
        Ok(())
    }

    /// Goes cell by cell: in a real picture neighbours hit the same word, where each update waits for the last.
    pub(super) fn make_updates(&mut self) {
        let updates = std::mem::take(&mut self.updates);
        for cell in 0..self.cells() {
            for Update { op, table, offsets, operand } in &updates {
                let address = self.add_offsets(*table, offsets[cell / WIDTH], 1)[cell % WIDTH];
                let operand = self.of_cell(operand, cell);
                self.update(*op, address, operand);
            }
        }
    }

    fn update(&mut self, op: AtomicOp, address: Value, operand: Value) {
        let old = self.read(address, 0, 4, Type::I32);
        let new = self.combine(op, old, operand);
        self.write(address, 0, 4, new);
    }

    fn combine(&mut self, op: AtomicOp, a: Value, b: Value) -> Value {
        let op = match op {
            AtomicOp::Add => BinaryOp::Add,
            AtomicOp::And => BinaryOp::And,
            AtomicOp::Or => BinaryOp::Or,
            AtomicOp::Xor => BinaryOp::Xor,
            AtomicOp::SMin => BinaryOp::SMin,
            AtomicOp::SMax => BinaryOp::SMax,
            AtomicOp::UMin => BinaryOp::UMin,
            AtomicOp::UMax => BinaryOp::UMax,
            AtomicOp::CompareSwap | AtomicOp::FAdd => unreachable!("it is refused"),
        };
        self.b.binary(op, a, b)
    }
}
