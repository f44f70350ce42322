//! Types as the host sees them.

use std::sync::Arc;

use rsc_ir::interface::{DataType, Field, Number, ObjectKind, Struct};

use super::ScriptLowering;
use crate::sema::record::Record;
use crate::sema::scalar::Scalar;
use crate::sema::types::{Kind, Length, Ty};

fn builtin_record(name: &str) -> Option<DataType> {
    use ObjectKind::*;
    let object = [Allocation, Element, Type, Sampler, Script].into_iter().find(|kind| kind.name() == name);
    object.map(DataType::Object).or_else(|| (2..=4).map(DataType::Matrix).find(|matrix| matrix.to_string() == name))
}

impl ScriptLowering<'_> {
    pub(super) fn data_type(&mut self, ty: Ty) -> DataType {
        self.describe(ty, Nesting::Outside)
    }

    fn describe(&mut self, ty: Ty, nesting: Nesting) -> DataType {
        let types = &self.program.types;
        if let Some((scalar, lanes)) = ty.lanes() {
            let number = Number::ALL.into_iter().find(|number| number.name() == scalar.name());
            return number
                .filter(|_| scalar != Scalar::Bool)
                .map_or(DataType::Bool, |number| DataType::Number(number, lanes));
        } else if let Some(pointee) = types.pointee(ty) {
            let nesting = if nesting == Nesting::Outside { nesting } else { Nesting::BehindMember };
            return DataType::Pointer(Arc::new(self.describe(pointee, nesting)));
        } else if let Some((element, Length::Known(length))) = types.array(ty) {
            return DataType::Array(Arc::new(self.describe(element, nesting)), length);
        }
        let Kind::Record(id) = ty.kind else { return DataType::Void };
        let record = &types.records[id];
        let Some(layout) = record.layout.filter(|_| nesting != Nesting::BehindMember) else { return DataType::Void };
        if let Some(known) = self.records.get(&id) {
            return known.clone();
        }
        let described = record.builtin_name().and_then(builtin_record).unwrap_or_else(|| {
            let mut fields = Vec::new();
            self.add_fields(record, 0, &mut fields);
            DataType::Struct(Arc::new(Struct {
                name: record.tag.as_deref().or(record.name()).unwrap_or_default().to_owned(),
                union: record.is_union,
                size: layout.size as u32,
                align: layout.align,
                fields,
                doc: self.doc(record.span),
            }))
        });
        self.records.insert(id, described.clone());
        described
    }

    fn add_fields(&mut self, record: &Record, start: u32, fields: &mut Vec<Field>) {
        for field in &record.fields {
            let offset = start + field.offset;
            match (field.name, self.program.types.record(field.ty)) {
                (None, Some(anonymous)) => self.add_fields(anonymous, offset, fields),
                (name, _) => fields.push(Field {
                    name: name.map_or("", |name| self.session.name(name)).to_owned(),
                    ty: self.describe(field.ty, Nesting::Member),
                    offset,
                    bits: field.bits.map(|bits| (bits.shift, bits.width)),
                    doc: self.doc(field.span),
                }),
            }
        }
    }
}

/// Where a type stands. A record that a member points at is not described, since it may lead on without end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Nesting {
    Outside,
    Member,
    BehindMember,
}
