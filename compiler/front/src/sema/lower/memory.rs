//! Variables, and the copying, clearing and initializing of objects in memory.

use rsc_ir::{self as ir, BinaryOp, Comparison, Op, Type, Value};

use super::{Lowering, Storage, ir_type};
use crate::sema::record::Record;
use crate::sema::tree::{Initializer, LocalId, PartValue};
use crate::sema::types::{Length, Ty, Types};

/// An aggregate of up to so many scalars and vectors is copied one by one, so that it can live in registers.
const MOST_PIECES: usize = 64;
/// The most bytes of globals that stand for constant local arrays.
const TABLE_BYTES: u32 = 16 << 20;

/// Adds the offset and type of each scalar and vector in an object, unless they are too many.
fn add_pieces(types: &Types, ty: Ty, offset: u32, pieces: &mut Vec<(u32, Type)>) -> Option<()> {
    let size = types.size(ty);
    if size == 0 {
        return Some(());
    } else if let Some((element, Length::Known(length))) = types.array(ty) {
        return (0..length)
            .try_for_each(|index| add_pieces(types, element, offset + index * types.size(element), pieces));
    }
    let mut add = |offset, ty| (pieces.len() < MOST_PIECES).then(|| pieces.push((offset, ty)));
    let overlaps =
        |record: &Record| record.is_union || record.fields.iter().take(MOST_PIECES).any(|field| field.bits.is_some());
    match types.record(ty) {
        None => add(offset, ir_type(ty)),
        Some(record) if record.is_object() => add(offset, Type::POINTER),
        Some(record) if overlaps(record) => {
            let unit = 1 << size.trailing_zeros().min(2);
            (0..size / unit).try_for_each(|index| add(offset + index * unit, ir::Scalar::int(unit).into()))
        }
        Some(record) if record.fields.len() > MOST_PIECES => None,
        Some(record) => {
            record.fields.iter().try_for_each(|field| add_pieces(types, field.ty, offset + field.offset, pieces))
        }
    }
}

impl Lowering<'_, '_> {
    fn add_local(&mut self, ty: Ty, span: ir::Span) -> ir::LocalId {
        let types = &self.program.types;
        let bytes = if types.is_variable(ty) { 0 } else { types.size(ty) };
        self.b.add_local(ir::Local { bytes, holds_objects: types.holds_objects(ty), span })
    }

    /// The address of a new variable.
    pub(super) fn temporary(&mut self, ty: Ty) -> Value {
        let local = self.add_local(ty, self.b.span());
        self.b.local_pointer(local)
    }

    fn storage(&mut self, id: LocalId) -> Storage {
        if let Some(&storage) = self.variables.get(&id) {
            return storage;
        }
        let local = &self.program.locals[id];
        let storage = Storage::Local(self.at(local.span, |this| this.add_local(local.ty, this.b.span())));
        self.variables.insert(id, storage);
        storage
    }

    /// The address of a variable.
    pub(super) fn variable(&mut self, id: LocalId) -> Value {
        match self.storage(id) {
            Storage::Local(local) => self.b.local_pointer(local),
            Storage::Table(global) => self.b.global_pointer(global),
            Storage::At(pointer) => pointer,
        }
    }

    pub(super) fn displace(&mut self, pointer: Value, bytes: u32) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.b.u32(bytes);
        self.b.offset_pointer(pointer, bytes)
    }

    /// The value of the object at `pointer`. That of an aggregate is its address.
    pub(super) fn read(&mut self, pointer: Value, ty: Ty) -> Value {
        match ty.is_void() {
            true => self.nothing(),
            false if ty.is_aggregate() => pointer,
            false => self.b.load(pointer, ir_type(ty)),
        }
    }

    pub(super) fn write(&mut self, pointer: Value, ty: Ty, value: Value) {
        if !ty.is_aggregate() {
            return self.b.store(pointer, value);
        }
        let mut pieces = Vec::new();
        if add_pieces(&self.program.types, ty, 0, &mut pieces).is_none() {
            return self.b.copy(pointer, value, self.program.types.size(ty));
        }
        let load = |(offset, ty)| {
            let from = self.displace(value, offset);
            (offset, self.b.load(from, ty))
        };
        for (offset, piece) in pieces.into_iter().map(load).collect::<Vec<_>>() {
            let to = self.displace(pointer, offset);
            self.b.store(to, piece);
        }
    }

    /// A value that later stores cannot change: for an aggregate, the address of a copy.
    pub(super) fn snapshot(&mut self, value: Value, ty: Ty) -> Value {
        if !ty.is_aggregate() {
            return value;
        }
        let copy = self.temporary(ty);
        self.write(copy, ty, value);
        copy
    }

    pub(super) fn clear(&mut self, pointer: Value, ty: Ty) {
        match self.program.types.size(ty) {
            0 => {}
            size if ty.is_aggregate() => self.b.clear(pointer, size),
            _ => {
                let zero = self.b.zero(ir_type(ty));
                self.b.store(pointer, zero);
            }
        }
    }

    /// The size of a type as an `i32`, or the greatest there is if it does not fit.
    pub(super) fn size_of(&mut self, ty: Ty) -> Value {
        let types = &self.program.types;
        let (element, length) = match types.array(ty).filter(|_| types.is_variable(ty)) {
            Some((element, Length::Known(length))) => (element, self.b.u32(length)),
            Some((element, Length::Variable(length))) => {
                let length = self.variable(length);
                (element, self.b.load(length, Type::I32))
            }
            _ => return self.b.u32(types.size(ty)),
        };
        let element = self.size_of(element);
        let (low, high) = (self.b.mul(element, length), self.b.binary(BinaryOp::MulHigh, element, length));
        let (fits, most) = (self.b.compare_int(Comparison::Eq, high, 0), self.b.u32(u32::MAX));
        self.b.select(fits, low, most)
    }

    /// As [`Self::declare`], but a variable that only names a value gets no storage.
    pub(super) fn declare_or_name(&mut self, id: LocalId, initializer: &Initializer) {
        let local = &self.program.locals[id];
        let Some(value) = initializer.whole(local.ty).filter(|_| local.is_plain_value()) else {
            return self.declare(id, initializer);
        };
        let value = self.value(value);
        self.values.insert(id, value);
    }

    /// Starts the life of a variable.
    pub(super) fn declare(&mut self, id: LocalId, initializer: &Initializer) {
        if self.make_table(id, initializer) {
            return;
        }
        let ty = self.program.locals[id].ty;
        if let Storage::Local(local) = self.storage(id)
            && self.program.types.is_variable(ty)
        {
            let bytes = self.size_of(ty);
            self.b.emit_many(Op::Reserve(local), &[bytes], &[]);
            return;
        }
        let pointer = self.variable(id);
        // A local starts as zeros, so only a later round of a loop finds anything else in it.
        if self.b.in_loop() && initializer.whole(ty).is_none() {
            self.clear(pointer, ty);
        }
        for part in &initializer.parts {
            let at = self.displace(pointer, part.offset);
            match &part.value {
                PartValue::Expr(expr) => {
                    let value = self.value(expr);
                    self.write(at, expr.ty, value);
                }
                PartValue::BitField(expr, bits) => {
                    let value = self.value(expr);
                    self.write_bits(at, *bits, value);
                }
                PartValue::Bytes(bytes) => {
                    for (offset, &byte) in (0..).zip(bytes.iter()) {
                        let (at, byte) = (self.displace(at, offset), self.b.bits(Type::I8, byte.into()));
                        self.b.store(at, byte);
                    }
                }
                PartValue::Clear(ty) => self.clear(at, *ty),
            }
        }
    }

    /// Makes a constant global of an array whose contents are known and stay so, rather than fill it in every call.
    fn make_table(&mut self, id: LocalId, initializer: &Initializer) -> bool {
        let local = &self.program.locals[id];
        let size = self.program.types.size(local.ty).next_multiple_of(16);
        if !local.ty.is_array()
            || local.may_change
            || initializer.parts.is_empty()
            || self.script.table_bytes + size > TABLE_BYTES
        {
            return false;
        }
        // Trying costs as much as succeeding.
        self.script.table_bytes += size;
        let Ok(data) = self.program.fold_initializer(initializer) else { return false };
        let table = ir::Global {
            name: local.name.as_deref().unwrap_or("literal").to_owned(),
            ty: self.script.data_type(local.ty),
            initial: self.script.initial_bytes(&data),
            constant: true,
            span: self.b.span(),
            ..ir::Global::default()
        };
        self.variables.insert(id, Storage::Table(ir::GlobalId(self.script.module.globals.len() as u32)));
        self.script.module.globals.push(table);
        true
    }
}
