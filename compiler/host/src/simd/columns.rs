//! Offsets that are a column, which varies, in a row that the group shares, as when an image is resampled.
//!
//! A clamp, or else one test, says how far the column can reach, so one test of the row serves every cell, and the taps of several rows
//! share the work of taking the columns out of their register. A table that a byte indexes is required to be that long.

use super::memory::Extent;
use super::shuffle::origin;
use super::{Vectorizer, WIDTH};
use rsc_ir::{BinaryOp, Comparison, HostOp, Op, Query, Scalar, Type, Value, Values};

const MAX_CELL_BYTES: i64 = 256;
/// How far an offset is taken apart.
const MAX_DEPTH: u32 = 6;

/// A vector that is `column * stride + row`.
struct Split {
    column: Value,
    stride: i64,
    row: Value,
}

impl Vectorizer<'_> {
    /// Each cell's address, if all can be required to have so many bytes.
    pub(super) fn column_addresses(&mut self, extent: Extent, offsets: &[Value], bytes: usize) -> Option<Vec<Value>> {
        let mut addresses = Vec::new();
        for (part, &offsets) in offsets.iter().enumerate() {
            let Split { mut column, stride, row } = self.split(offsets, MAX_DEPTH);
            (1..=MAX_CELL_BYTES).contains(&stride).then_some(())?;
            let last = match self.b.function().constant_bits(row) {
                _ if self.loaded_bytes(column).is_some() => {
                    let end = self.b.bounds(row).int().max + 255 * stride + bytes as i64;
                    self.b.function().constant_bits(extent.bytes).is_none_or(|size| end <= size as i64).then_some(())?;
                    self.b.i32(255)
                }
                // A clamp that is one too generous fails only the last row of an image, but all of a table.
                Some(_) => return None,
                None if let Some(last) = self.last_column(column) => last,
                None => self.keep_in_row(&mut column, stride, row, part)?,
            };
            let last = self.b.resize_int(last, Scalar::I64, false);
            let reach = self.b.binary_int(BinaryOp::Mul, last, stride);
            let limits = [self.b.zero(Type::I64), self.b.sub(extent.bytes, reach)];
            let start = self.require_within(row, [0, bytes as i64], limits, Some(extent.address))?;
            addresses.extend(self.add_offsets(start, column, stride));
        }
        Some(addresses)
    }

    /// Gives up on the group unless each running cell's column lies in its row of an image, and gives the last there.
    fn keep_in_row(&mut self, column: &mut Value, stride: i64, row: Value, part: usize) -> Option<Value> {
        let pitch = self.pitch_in(row, MAX_DEPTH).filter(|_| stride > 1)?;
        let columns = self.b.binary_int(BinaryOp::UDiv, pitch, stride);
        let last = self.b.add_i32(columns, -1);
        let limit = self.b.splat(last, WIDTH as u8);
        let safe = self.b.binary(BinaryOp::UMin, *column, limit);
        let fits = self.b.compare(Comparison::Eq, safe, *column);
        let strays = self.without(&[self.flow.mask[part]], &[fits]);
        let any_strays = self.any(&strays);
        let none_strays = self.b.not(any_strays);
        self.require(none_strays).then_some(())?;
        *column = if self.is_constant(&self.flow.mask, true) { *column } else { safe };
        Some(last)
    }

    /// The pitch of rows that an offset is computed from.
    fn pitch_in(&self, offset: Value, depth: u32) -> Option<Value> {
        match self.b.function().op_of(offset)? {
            (Op::Query(Query::RowPitch), _) => Some(offset),
            (Op::Binary(BinaryOp::Add | BinaryOp::Mul), args) if depth > 0 => {
                args.iter().find_map(|&arg| self.pitch_in(arg, depth - 1))
            }
            _ => None,
        }
    }

    /// As [`add_offsets`](Self::add_offsets), where a table is indexed by bytes that were loaded. Loading each afresh is
    /// quicker than taking it out of its register.
    pub(super) fn indexed_by_bytes(&mut self, address: Value, offsets: Value, scale: i64) -> Option<Values> {
        (!self.guards.has_stored || !self.hints.stores).then_some(())?;
        let Split { column, stride, row } = self.split(offsets, MAX_DEPTH);
        let row = self.b.function().constant_bits(row).filter(|&row| row < 1 << 30 && stride <= MAX_CELL_BYTES)? as i64;
        let places = self.loaded_bytes(column)?;
        let of_cell = |(start, byte): (Value, u8)| {
            // Loads are what limits a look-up, so two indices share one.
            let pair = self.read(start, (byte & !1).into(), 2, Scalar::I16.into());
            let index = if byte % 2 == 0 {
                let low = self.b.resize_int(pair, Scalar::I8, false);
                self.b.resize_int(low, Scalar::I64, false)
            } else {
                let pair = self.b.resize_int(pair, Scalar::I64, false);
                self.b.binary_int(BinaryOp::LShr, pair, 8)
            };
            let offset = self.b.binary_int(BinaryOp::Mul, index, stride * scale);
            let place = self.b.add(address, offset);
            self.b.binary_int(BinaryOp::Add, place, row * scale)
        };
        Some(places.into_iter().map(of_cell).collect())
    }

    pub(super) fn is_indexed_by_bytes(&mut self, offsets: Value) -> bool {
        let column = self.split(offsets, MAX_DEPTH).column;
        self.loaded_bytes(column).is_some()
    }

    /// Where each word of a vector was loaded from, if it is one byte: an address, and how far past it.
    fn loaded_bytes(&self, words: Value) -> Option<[(Value, u8); 4]> {
        let function = self.b.function();
        let place = |cell: u8| {
            let [Some((register, byte)), None, None, None] =
                [0, 1, 2, 3].map(|at| origin(function, (words, 4 * cell + at)))
            else {
                return None;
            };
            let (Op::Host(HostOp::Read(length)), &[start]) = function.op_of(register)? else { return None };
            (byte | 1 < length).then_some((start, byte))
        };
        Some([place(0)?, place(1)?, place(2)?, place(3)?])
    }

    /// The scalar that is in every lane of a vector.
    pub(super) fn shared(&mut self, vector: Value) -> Option<Value> {
        self.b.function().is_splat(vector).then(|| self.b.extract(vector, 0))
    }

    /// The operation that defines a vector, if one operand is shared: the other, and that one's scalar.
    fn with_shared(&mut self, vector: Value) -> Option<(BinaryOp, Value, Value)> {
        let (Op::Binary(op), &[a, b]) = self.b.function().op_of(vector)? else { return None };
        let swapped = if op.commutes() { self.shared(a).map(|a| (op, b, a)) } else { None };
        self.shared(b).map(|b| (op, a, b)).or(swapped)
    }

    fn split(&mut self, vector: Value, depth: u32) -> Split {
        if let Some((op, inner, scalar)) = self.with_shared(vector).filter(|_| depth > 0) {
            let factor = match (op, self.b.function().constant_bits(scalar)) {
                (BinaryOp::Add, _) => Some(1),
                (BinaryOp::Mul, Some(by @ ..256)) => Some(by as i64),
                (BinaryOp::Shl, Some(by @ ..8)) => Some(1 << by),
                _ => None,
            };
            if let Some(factor) = factor {
                let Split { column, stride, row } = self.split(inner, depth - 1);
                return Split { column, stride: stride * factor, row: self.b.binary(op, row, scalar) };
            }
        }
        Split { column: vector, stride: 1, row: self.b.i32(0) }
    }

    /// A scalar that no lane exceeds, both read as unsigned.
    fn last_column(&mut self, column: Value) -> Option<Value> {
        let is_natural = |this: &Self, value| this.b.bounds(value).int().non_negative();
        match self.with_shared(column)? {
            (BinaryOp::UMin, _, last) => Some(last),
            // A negative limit is then the result.
            (BinaryOp::SMin, inner, last) if is_natural(self, inner) => Some(last),
            (BinaryOp::SMax, inner, first) if is_natural(self, first) => match self.with_shared(inner)? {
                (BinaryOp::SMin, _, last) => Some(self.b.binary(BinaryOp::SMax, last, first)),
                _ => None,
            },
            _ => None,
        }
    }
}
