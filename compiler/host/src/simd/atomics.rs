//! Atomics whose results are unused, as plain updates of the thread's own table; see [`bins`](crate::bins).

use super::lanes::Lanes;
use super::memory::Extent;
use super::{Result, Stop, Vectorizer, WIDTH};
use rsc_ir::{AtomicOp, BinaryOp, Comparison, HostOp, Inst, KnownRegion, Op, Scalar, Type, Value, Values};

/// An atomic that has been checked, and is yet to be made.
pub(super) struct Update {
    op: AtomicOp,
    place: Place,
    operand: Lanes,
}

/// The words that a group updates.
enum Place {
    /// One, at this address.
    Shared(Value),
    /// One for each cell, from this address on.
    Run(Value),
    Scattered {
        table: Value,
        offsets: Values,
    },
}

impl Vectorizer<'_> {
    pub(super) fn atomic(&mut self, op: AtomicOp, inst: &Inst) -> Result<()> {
        let (Some(&table), Some(identity)) = (self.kernel.tables.get(&inst.results[0]), op.identity()) else {
            return Err(Stop::Refused("an atomic"));
        };
        if op == AtomicOp::FAdd {
            return Err(Stop::Refused("a sum of floats that cells share"));
        }
        let found = self.b.emit_many(Op::Host(HostOp::Table(table as u8)), &[], &[Type::I64, Type::I32, Type::I32]);
        let (offset, operand) = (self.lanes(inst.args[1]), self.lanes(inst.args[2]));
        let identity = Some(vec![Lanes::Uniform(self.b.i32(identity))]);
        let extent = Extent { address: found[0], bytes: self.b.resize_int(found[1], Scalar::I64, false) };
        if let Lanes::Stepped(base, _) = offset
            && self.is_run(&offset, 4)
            && let aligned = self.b.binary_int(BinaryOp::And, base, -4)
            && let Some(start) = self.address(extent, aligned, [0, 4 * self.cells() as i64])
        {
            let operand = self.blend(&self.flow.mask.clone(), vec![operand], identity).swap_remove(0);
            self.updates.push(Update { op, place: Place::Run(start), operand });
            return Ok(());
        }
        let whole_words = Lanes::Uniform(self.b.i32(-4));
        let offset = self.binary(BinaryOp::And, &offset, &whole_words);
        let (safe, mask) = self.within_table(inst, &offset, found[1], found[2]).ok_or(Stop::Refused("an atomic"))?;
        let operand = self.blend(&mask, vec![operand], identity).swap_remove(0);
        let place = if let Lanes::Uniform(offset) = safe {
            let offset = self.b.resize_int(offset, Scalar::I64, false);
            Place::Shared(self.b.add(found[0], offset))
        } else {
            Place::Scattered { table: found[0], offsets: self.vectors(&safe) }
        };
        self.updates.push(Update { op, place, operand });
        Ok(())
    }

    /// Offsets that lie in a table of so many bytes, and the mask of the cells whose atomics count.
    fn within_table(&mut self, inst: &Inst, offset: &Lanes, bytes: Value, whole: Value) -> Option<(Lanes, Values)> {
        let most = self.source.bounds(inst.args[1]).int().unsigned(Scalar::I32).1 & !3;
        let never_strays = matches!(self.source.region_of(inst.args[0]), KnownRegion::Global(id)
            if self.kernel.assumptions.module.globals.get(id.index()).is_some_and(|it| most + 4 <= it.ty.size().into()));
        // Once it is too late to give up, strays are dropped, which is right only if the table ends where the region does.
        let (may_give_up, mut mask) = (!self.guards.has_stored, self.flow.mask.clone());
        let bytes = if may_give_up { bytes } else { whole };
        let last = if never_strays { self.b.u32(most as u32) } else { self.b.add_i32(bytes, -4) };
        let fits = self.b.compare(Comparison::ULt, last, bytes);
        self.require(fits).then_some(())?;
        let safe = self.binary(BinaryOp::UMin, offset, &Lanes::Uniform(last));
        let within = self.apply(Op::Compare(Comparison::Eq), &[&safe, offset], Scalar::Bool);
        let within = self.vectors(&within);
        if may_give_up {
            self.require_of_running(&within).then_some(())?;
        } else {
            mask = self.both(&mask, &within);
        }
        Some((safe, mask))
    }

    /// Goes cell by cell: in a real picture neighbours hit the same word, where each update waits for the last.
    pub(super) fn make_updates(&mut self) {
        let updates = std::mem::take(&mut self.updates);
        self.guards.has_stored |= !updates.is_empty();
        for cell in 0..self.cells() {
            // The addresses come first, so that they can share what they load.
            let share = |update: &Update| Some((update.op, self.share_of(update, cell)?));
            for (op, [address, operand]) in updates.iter().filter_map(share).collect::<Vec<_>>() {
                let ty = self.b.ty(operand);
                let old = self.read(address, 0, ty.bytes() as usize, ty);
                let new = self.combine(op, old, operand);
                self.write(address, 0, ty.bytes() as usize, new);
            }
        }
    }

    /// The address and the operand of what a cell does for an update, unless another does it for both.
    fn share_of(&mut self, Update { op, place, operand }: &Update, cell: usize) -> Option<[Value; 2]> {
        Some(match *place {
            Place::Scattered { table, ref offsets } => {
                [self.add_offsets(table, offsets[cell / WIDTH], 1)[cell % WIDTH], self.of_cell(operand, cell)]
            }
            Place::Run(start) if cell.is_multiple_of(WIDTH) => {
                [self.b.add_i32(start, 4 * cell as i32), self.vectors(operand)[cell / WIDTH]]
            }
            Place::Shared(address) if cell == 0 => [address, self.combine_cells(*op, operand)],
            _ => return None,
        })
    }

    fn combine_cells(&mut self, op: AtomicOp, operand: &Lanes) -> Value {
        let parts = self.vectors(operand);
        let lanes = parts[1..].iter().fold(parts[0], |so_far, &part| self.combine(op, so_far, part));
        let lanes = self.b.lanes(lanes);
        lanes[1..].iter().fold(lanes[0], |so_far, &lane| self.combine(op, so_far, lane))
    }

    fn combine(&mut self, op: AtomicOp, a: Value, b: Value) -> Value {
        self.b.binary(op.binary().expect("any other is refused"), a, b)
    }
}
