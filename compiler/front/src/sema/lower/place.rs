//! Addresses, and reading and writing the places that have none: bit-fields and lanes.

use rsc_ir::{self as ir, BinaryOp, Comparison, Type, Value, Values};

use super::{Lowering, ir_type};
use crate::sema::record::Bits;
use crate::sema::tree::{Expr, ExprKind};
use crate::sema::types::Ty;

/// What `.hi` and `.odd` pick past the end of three lanes. It reads as zero, and a store to it is dropped.
const NO_LANE: u8 = u8::MAX;

/// Something that can be assigned to, with its operands evaluated.
pub enum Place {
    Whole(Value),
    BitField(Value, Bits),
    Lanes(Lanes),
    /// The one of the lanes that `index` picks.
    Lane {
        lanes: Lanes,
        index: Value,
        is_shared: bool,
    },
}

/// Lanes of the vector at `pointer`.
pub struct Lanes {
    pointer: Value,
    lane: Type,
    picked: Vec<u8>,
}

/// The part of a bit-field that lies in one unit.
struct Piece {
    /// In bytes from the first unit.
    offset: u32,
    /// Its lowest bit in the unit.
    in_unit: u32,
    /// Its lowest bit in the field.
    in_field: u32,
    width: u32,
}

fn pieces(bits: Bits) -> impl Iterator<Item = Piece> {
    let (unit, start, end) = (u32::from(bits.unit) * 8, u32::from(bits.shift), u32::from(bits.shift + bits.width));
    (0..end).step_by(unit as usize).map(move |base| {
        let first = start.max(base);
        Piece { offset: base / 8, in_unit: first - base, in_field: first - start, width: end.min(base + unit) - first }
    })
}

impl Lowering<'_, '_> {
    /// The address of an object, of a function, or of an aggregate value.
    pub(super) fn address(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Local(id) => self.variable(*id),
            ExprKind::Global(id) => self.b.global_pointer(self.script.global(*id)),
            ExprKind::Function(id) => {
                let (region, index) = (self.b.u32(ir::region::FUNCTION), self.b.u32(self.script.function(*id).0));
                self.b.pointer(region, index)
            }
            ExprKind::Literal(id, initializer) => {
                self.declare(*id, initializer);
                self.variable(*id)
            }
            ExprKind::Deref(pointer) => self.value(pointer),
            ExprKind::Member(whole, offset) | ExprKind::BitField(whole, offset, _) => {
                let whole = self.address(whole);
                self.displace(whole, *offset)
            }
            _ => self.value(expr),
        }
    }

    pub(super) fn place(&mut self, expr: &Expr) -> Place {
        match &expr.kind {
            ExprKind::BitField(_, _, bits) => Place::BitField(self.address(expr), *bits),
            ExprKind::Swizzle(..) => Place::Lanes(self.lanes_of(expr)),
            ExprKind::Lane(vector, index) => {
                let is_shared = !expr.containers().any(|whole| matches!(whole.kind, ExprKind::Local(_)));
                Place::Lane { lanes: self.lanes_of(vector), index: self.value(index), is_shared }
            }
            _ => Place::Whole(self.address(expr)),
        }
    }

    fn lanes_of(&mut self, vector: &Expr) -> Lanes {
        let ExprKind::Swizzle(whole, picked) = &vector.kind else {
            let ty = ir_type(vector.ty);
            return Lanes { pointer: self.address(vector), lane: ty.lane(), picked: (0..ty.lanes).collect() };
        };
        let whole = self.lanes_of(whole);
        Lanes {
            picked: picked
                .iter()
                .map(|&lane| whole.picked.get(usize::from(lane)).copied().unwrap_or(NO_LANE))
                .collect(),
            ..whole
        }
    }

    pub(super) fn load(&mut self, place: &Place, ty: Ty) -> Value {
        match place {
            Place::Whole(pointer) => self.read(*pointer, ty),
            Place::BitField(pointer, bits) => self.read_bits(*pointer, *bits, ty),
            Place::Lanes(lanes) => {
                let values = self.read_lanes(lanes);
                self.b.construct(&values)
            }
            Place::Lane { lanes, index, is_shared: true } => {
                let ((pointer, exists), zero) = (self.lane_pointer(lanes, *index), self.b.zero(lanes.lane));
                let value = self.b.load(pointer, lanes.lane);
                self.b.select(exists, value, zero)
            }
            Place::Lane { lanes, index, is_shared: false } => {
                let values = self.read_lanes(lanes);
                self.pick(&values, *index)
            }
        }
    }

    /// Stores a value, and gives what the place then holds.
    pub(super) fn store(&mut self, place: &Place, ty: Ty, value: Value) -> Value {
        match place {
            Place::Whole(pointer) => {
                self.write(*pointer, ty, value);
                return if ty.is_aggregate() { *pointer } else { value };
            }
            Place::BitField(pointer, bits) => {
                self.write_bits(*pointer, *bits, value);
                return self.fit_to_field(value, *bits, ty);
            }
            Place::Lanes(lanes) => {
                let values = self.b.lanes(value);
                self.write_lanes(lanes, &values);
            }
            // With its offset known, the variable can live in a register.
            Place::Lane { lanes, index, is_shared: false } => {
                let mut values = self.read_lanes(lanes);
                for (lane, old) in (0..).zip(&mut values) {
                    let is_picked = self.b.compare_int(Comparison::Eq, *index, lane);
                    *old = self.b.select(is_picked, value, *old);
                }
                self.write_lanes(lanes, &values);
            }
            Place::Lane { lanes, index, is_shared: true } => {
                let (pointer, exists) = self.lane_pointer(lanes, *index);
                self.when(exists, |this| this.b.store(pointer, value));
            }
        }
        value
    }

    /// The address of the lane that `index` picks, and whether there is one. If not, it is that of the vector.
    fn lane_pointer(&mut self, lanes: &Lanes, index: Value) -> (Value, Value) {
        let (mut offset, mut exists) = (self.b.u32(0), self.b.bool(false));
        for (position, &lane) in (0..).zip(&lanes.picked).filter(|&(_, &lane)| lane != NO_LANE) {
            let is_picked = self.b.compare_int(Comparison::Eq, index, position);
            let start = self.b.u32(u32::from(lane) * lanes.lane.bytes());
            (offset, exists) = (self.b.select(is_picked, start, offset), self.b.or(exists, is_picked));
        }
        (self.b.offset_pointer(lanes.pointer, offset), exists)
    }

    /// One of `values`, or zero if `index` is none of theirs.
    pub(super) fn pick(&mut self, values: &[Value], index: Value) -> Value {
        let zero = self.b.zero(self.b.ty(values[0]));
        (0..).zip(values).fold(zero, |otherwise, (lane, &value)| {
            let is_picked = self.b.compare_int(Comparison::Eq, index, lane);
            self.b.select(is_picked, value, otherwise)
        })
    }

    fn read_lanes(&mut self, lanes: &Lanes) -> Values {
        let read = |&lane: &u8| {
            if lane == NO_LANE {
                return self.b.zero(lanes.lane);
            }
            let pointer = self.displace(lanes.pointer, u32::from(lane) * lanes.lane.bytes());
            self.b.load(pointer, lanes.lane)
        };
        lanes.picked.iter().map(read).collect()
    }

    /// Stores only the lanes that are named, since other cells may be writing the rest; neighbours go together.
    fn write_lanes(&mut self, lanes: &Lanes, values: &[Value]) {
        let mut stores: Vec<_> = lanes.picked.iter().zip(values).filter(|&(&lane, _)| lane != NO_LANE).collect();
        stores.sort();
        for run in stores.chunk_by(|a, b| a.0 + 1 == *b.0) {
            let pointer = self.displace(lanes.pointer, u32::from(*run[0].0) * lanes.lane.bytes());
            let value = self.b.construct(&run.iter().map(|&(_, &value)| value).collect::<Values>());
            self.b.store(pointer, value);
        }
    }

    pub(super) fn read_bits(&mut self, pointer: Value, bits: Bits, ty: Ty) -> Value {
        let (unit, result) = (ir::Scalar::int(bits.unit.into()), ir_type(ty));
        let mut value = self.b.zero(result);
        for piece in pieces(bits) {
            let at = self.displace(pointer, piece.offset);
            let held = self.b.load(at, unit.into());
            let held = self.b.binary_int(BinaryOp::LShr, held, piece.in_unit.into());
            let held = self.b.resize_int(held, result.scalar, false);
            let held = self.b.binary_int(BinaryOp::Shl, held, piece.in_field.into());
            value = self.b.or(value, held);
        }
        self.fit_to_field(value, bits, ty)
    }

    /// Keeps as many low bits as the field has, and extends them as its type is.
    fn fit_to_field(&mut self, value: Value, bits: Bits, ty: Ty) -> Value {
        let spare = i64::from(ir_type(ty).scalar.bits() - u32::from(bits.width));
        if !ty.scalar().is_some_and(|scalar| scalar.is_signed()) {
            return self.b.binary_int(BinaryOp::And, value, low_bits(bits.width.into()));
        }
        let raised = self.b.binary_int(BinaryOp::Shl, value, spare);
        self.b.binary_int(BinaryOp::AShr, raised, spare)
    }

    pub(super) fn write_bits(&mut self, pointer: Value, bits: Bits, value: Value) {
        let unit = ir::Scalar::int(bits.unit.into());
        for piece in pieces(bits) {
            let mask = low_bits(piece.width) << piece.in_unit;
            let new = self.b.binary_int(BinaryOp::LShr, value, piece.in_field.into());
            let new = self.b.resize_int(new, unit, false);
            let new = self.b.binary_int(BinaryOp::Shl, new, piece.in_unit.into());
            let new = self.b.binary_int(BinaryOp::And, new, mask);
            let at = self.displace(pointer, piece.offset);
            let old = self.b.load(at, unit.into());
            let kept = self.b.binary_int(BinaryOp::And, old, !mask);
            let merged = self.b.or(kept, new);
            self.b.store(at, merged);
        }
    }
}

fn low_bits(count: u32) -> i64 {
    (u64::MAX >> (64 - count)) as i64
}
