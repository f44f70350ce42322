//! Initializers, flattened to stores at offsets (C99 6.7.8).
//!
//! A list is read with a path from its object down to the subobject that comes next. Designators set the path, and
//! braces that are left out lengthen it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Checker;
use super::convert::Context;
use crate::ast::{self, Designator, InitializerList};
use crate::diagnostic::Diagnostic;
use crate::sema::limits;
use crate::sema::record::Bits;
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Expr, ExprKind, Initializer, Origin, Part, PartValue};
use crate::sema::types::{Kind, Length, Ty};
use crate::source::Span;
use crate::warning::Warning;

#[derive(Clone, Copy)]
struct Object {
    ty: Ty,
    offset: u32,
    bits: Option<Bits>,
}

/// An aggregate, and which of its elements or fields the path goes through.
#[derive(Clone, Copy)]
struct Step {
    aggregate: Object,
    index: usize,
}

/// `[first ... last]` at a step of the path.
struct Repeat {
    step: usize,
    /// How many elements follow the first.
    more: u32,
    stride: u32,
}

#[derive(Default)]
struct Stores {
    initializer: Initializer,
    /// Nothing has been stored at or past this offset.
    end: u32,
    /// By the offset and the type of each union, the member that was last given a value.
    union_members: FxHashMap<(u32, Kind), usize>,
}

impl Stores {
    fn push(&mut self, offset: u32, size: u32, value: PartValue) {
        self.end = self.end.max(offset.saturating_add(size));
        self.initializer.parts.push(Part { offset, value });
    }
}

impl Checker<'_> {
    /// Checks the initializer of an object, and gives its type, now with the length of an array that had none.
    pub(super) fn initializer(&mut self, ty: Ty, syntax: &ast::Initializer, name: Span) -> (Ty, Initializer) {
        self.initialize(ty, name, |this, object, stores| match syntax {
            ast::Initializer::List(list) => this.list(object, list, stores),
            ast::Initializer::Expr(expr) => {
                let value = this.expr(expr);
                this.single(object, value, stores)
            }
        })
    }

    pub(super) fn list_initializer(&mut self, ty: Ty, list: &InitializerList) -> (Ty, Initializer) {
        self.initialize(ty, list.span, |this, object, stores| this.list(object, list, stores))
    }

    fn initialize(
        &mut self,
        ty: Ty,
        span: Span,
        fill: impl FnOnce(&mut Self, Object, &mut Stores) -> u32,
    ) -> (Ty, Initializer) {
        let errors = self.errors;
        let open_array = self.program.types.array(ty).filter(|&(_, length)| length == Length::Unknown);
        let mut ty = if open_array.is_some() { ty } else { self.object_type(ty, span) };
        if self.program.types.is_variable(ty) {
            self.error(span, "a variable-length array cannot have an initializer");
            ty = Ty::ERROR;
        }
        let mut stores = Stores::default();
        let length = fill(self, Object { ty, offset: 0, bits: None }, &mut stores);
        if let Some((element, _)) = open_array {
            ty = self.array_of(element, Length::Known(length), span);
        }
        stores.initializer.has_errors |= self.errors > errors || ty.is_error();
        (ty, stores.initializer)
    }

    /// Initializes an object from one expression. For a string, gives the length that the array needs.
    fn single(&mut self, object: Object, value: Expr, stores: &mut Stores) -> u32 {
        if let Some(text) = self.string_for(object.ty, &value) {
            return self.string(object, &text, value.span, stores);
        }
        let value = match object.ty.is_array() && !value.is_error() {
            // As an extension, an array may be initialized by a compound literal.
            true if self.is_literal_of(object.ty, &value) => value,
            true => self.invalid(value.span, "an array must be initialized by a list in braces, or by a string"),
            false => self.coerce(value, object.ty, Context::Initializing),
        };
        stores.initializer.has_errors |= value.is_error();
        let length = match self.program.types.array(value.ty) {
            Some((_, Length::Known(length))) => length,
            _ => 0,
        };
        match object.bits {
            Some(bits) => {
                let size = u32::from(bits.shift + bits.width).div_ceil(8);
                stores.push(object.offset, size, PartValue::BitField(Rc::new(value), bits));
            }
            None => stores.push(object.offset, self.program.types.size(value.ty), PartValue::Expr(Rc::new(value))),
        }
        length
    }

    fn is_literal_of(&self, ty: Ty, value: &Expr) -> bool {
        let is_literal = match value.kind {
            ExprKind::Global(id) => self.program.globals[id].origin == Origin::Literal,
            _ => matches!(value.kind, ExprKind::Literal(..)),
        };
        is_literal && self.program.types.compatible_unqualified(ty, value.ty)
    }

    /// The characters of `value` with their terminator, if it is a string and `ty` an array that one can fill.
    fn string_for(&self, ty: Ty, value: &Expr) -> Option<Vec<u8>> {
        let ExprKind::Global(id) = value.kind else { return None };
        let global = &self.program.globals[id];
        let is_text = matches!(self.program.types.array(ty)?.0.scalar()?, Scalar::Char | Scalar::UChar);
        global.data.as_ref().filter(|_| is_text && global.origin == Origin::String).map(|data| data.bytes.clone())
    }

    fn string(&mut self, array: Object, text: &[u8], span: Span, stores: &mut Stores) -> u32 {
        let room = match self.program.types.array(array.ty) {
            Some((_, Length::Known(length))) => length as usize,
            _ => text.len(),
        };
        if room == 0 {
            self.refuse_flexible(span);
        } else if text.len() - 1 > room {
            self.warn(Warning::ExcessInitializers, span, format!("string is too long for '{}'", self.show(array.ty)));
        }
        self.clear_if_stored(array, stores);
        let kept = &text[..text.len().min(room)];
        stores.push(array.offset, kept.len() as u32, PartValue::Bytes(kept.into()));
        text.len() as u32
    }

    fn clear_if_stored(&self, object: Object, stores: &mut Stores) {
        if object.offset < stores.end {
            stores.push(object.offset, 0, PartValue::Clear(object.ty));
        }
    }

    /// Initializes an object from a list. For an array, gives the length that it needs.
    fn list(&mut self, object: Object, list: &InitializerList, stores: &mut Stores) -> u32 {
        if !object.ty.is_aggregate() {
            let value = self.braced_value(object.ty, list);
            return self.single(object, value, stores);
        }
        self.clear_if_stored(object, stores);
        let mut path = vec![Step { aggregate: object, index: 0 }];
        let mut length = 0;
        for (position, entry) in list.entries.iter().enumerate() {
            if self.has_stopped {
                break;
            }
            let mut repeats = Vec::new();
            if !entry.designators.is_empty() && self.designate(&mut path, &entry.designators, &mut repeats).is_none() {
                stores.initializer.has_errors = true;
                break;
            }
            let first_part = stores.initializer.parts.len();
            let placed = match &entry.value {
                ast::Initializer::List(inner) => self.next_object(&mut path).map(|next| {
                    self.choose_union_members(&path, stores);
                    self.list(next, inner, stores)
                }),
                ast::Initializer::Expr(expr) => {
                    let value = self.expr(expr);
                    if position == 0 && entry.designators.is_empty() && self.string_for(object.ty, &value).is_some() {
                        return self.single(object, value, stores);
                    }
                    self.object_for(&value, &mut path).map(|next| {
                        self.choose_union_members(&path, stores);
                        self.single(next, value, stores)
                    })
                }
            };
            if placed.is_none() {
                if self.has_no_elements(object.ty) {
                    self.refuse_flexible(entry.value.span());
                } else if self.program.types.is_complete(object.ty) {
                    self.warn(
                        Warning::ExcessInitializers,
                        entry.value.span(),
                        format!("excess elements in the initializer of '{}'", self.show(object.ty)),
                    );
                } else {
                    self.too_large("array", entry.value.span());
                }
                continue;
            }
            for repeat in repeats.iter().rev() {
                self.repeat(repeat, first_part, entry.value.span(), stores);
                // What follows goes on from the last element of the range.
                path[repeat.step].index += repeat.more as usize;
                for step in &mut path[repeat.step + 1..] {
                    step.aggregate.offset += repeat.more * repeat.stride;
                }
            }
            length = length.max(path[0].index as u32 + 1);
            self.advance(&mut path);
        }
        length
    }

    /// Forgets what other members of the unions on `path` were given.
    fn choose_union_members(&self, path: &[Step], stores: &mut Stores) {
        for &Step { aggregate: Object { ty, offset, .. }, index } in path {
            if self.program.types.record(ty).is_some_and(|record| record.is_union)
                && stores.union_members.insert((offset, ty.kind), index).is_some_and(|previous| previous != index)
            {
                stores.push(offset, 0, PartValue::Clear(ty));
            }
        }
    }

    fn has_no_elements(&self, ty: Ty) -> bool {
        matches!(self.program.types.array(ty), Some((_, Length::Known(0))))
    }

    /// Clang makes room for such values after the struct, so dropping them as excess would change the script.
    fn refuse_flexible(&mut self, span: Span) {
        let error = Diagnostic::error(span, "a flexible array member or an array of size 0 cannot be given elements");
        self.report(error.help("give the array a size"));
    }

    /// The value that a list gives a scalar or a vector.
    fn braced_value(&mut self, ty: Ty, list: &InitializerList) -> Expr {
        let (lane, count) =
            ty.lanes().filter(|_| ty.is_vector()).map_or((ty, 1), |(scalar, count)| (scalar.into(), count));
        let mut lanes = Vec::new();
        for entry in &list.entries {
            let span = entry.value.span();
            let value = match &entry.value {
                ast::Initializer::Expr(expr) => self.value(expr),
                ast::Initializer::List(inner) => self.braced_value(lane, inner),
            };
            if ty.is_error() {
                continue;
            } else if !entry.designators.is_empty() {
                return self.invalid(span, format!("a designator cannot be used to initialize '{}'", self.show(ty)));
            } else if value.ty.is_vector() && ty.is_vector() && list.entries.len() == 1 && value.ty.kind == ty.kind {
                return value;
            } else if value.ty.is_vector() && ty.is_vector() {
                let message = format!("each lane of '{}' takes a scalar, not '{}'", self.show(ty), self.show(value.ty));
                let error = Diagnostic::error(span, message);
                return self.reject(error.help("list the lanes one by one, as in '{v.x, v.y, v.z, 1}'"));
            } else if lanes.len() == usize::from(count) {
                self.warn(
                    Warning::ExcessInitializers,
                    span,
                    format!("excess elements in the initializer of '{}'", self.show(ty)),
                );
                break;
            }
            lanes.push(self.coerce(value, lane, Context::Initializing));
        }
        if ty.is_error() || lanes.iter().any(Expr::is_error) {
            Expr::error(list.span)
        } else if ty.is_vector() {
            Expr::new(ExprKind::Vector(lanes), ty.unqualified(), list.span)
        } else {
            lanes.pop().unwrap_or(Expr::new(ExprKind::Int(0), Ty::INT, list.span))
        }
    }

    fn subobject(&self, Step { aggregate, index }: Step) -> Option<Object> {
        let types = &self.program.types;
        if let Some((ty, length)) = types.array(aggregate.ty) {
            let offset = u64::from(aggregate.offset) + index as u64 * u64::from(types.size(ty));
            let is_past_end = matches!(length, Length::Known(length) if index >= length as usize);
            return (!is_past_end && offset < limits::TYPE_BYTES).then_some(Object {
                ty,
                offset: offset as u32,
                bits: None,
            });
        }
        let field = types.record(aggregate.ty)?.fields.get(index)?;
        Some(Object { ty: field.ty, offset: aggregate.offset.saturating_add(field.offset), bits: field.bits })
    }

    fn advance(&self, path: &mut [Step]) {
        if let Some(step) = path.last_mut() {
            let union = self.program.types.record(step.aggregate.ty).filter(|record| record.is_union);
            step.index = union.map_or(step.index + 1, |union| union.fields.len());
        }
    }

    /// The subobject that comes next, after leaving the aggregates that are full.
    fn next_object(&self, path: &mut Vec<Step>) -> Option<Object> {
        loop {
            let next = self.subobject(*path.last()?);
            if next.is_some() || path.len() == 1 {
                return next;
            }
            path.pop();
            self.advance(path);
        }
    }

    /// The subobject that an expression initializes, entering those whose braces are left out.
    fn object_for(&self, value: &Expr, path: &mut Vec<Step>) -> Option<Object> {
        let types = &self.program.types;
        loop {
            let next = self.next_object(path)?;
            let takes_whole = !next.ty.is_array() && types.compatible_unqualified(next.ty, value.ty)
                || self.string_for(next.ty, value).is_some();
            if takes_whole || !next.ty.is_aggregate() || types.size(next.ty) == 0 {
                return Some(next);
            }
            path.push(Step { aggregate: next, index: 0 });
        }
    }

    fn designate(&mut self, path: &mut Vec<Step>, designators: &[Designator], repeats: &mut Vec<Repeat>) -> Option<()> {
        let mut aggregate = path[0].aggregate;
        path.clear();
        for designator in designators {
            let (first, last) = match designator {
                Designator::Member(name) => {
                    for index in self.member_path(aggregate.ty, *name)? {
                        path.push(Step { aggregate, index });
                        aggregate = self.subobject(Step { aggregate, index })?;
                    }
                    continue;
                }
                Designator::Index(index) => (index, None),
                Designator::Range(first, last) => (first, Some(last)),
            };
            let index = self.designated_index(aggregate, first)?;
            path.push(Step { aggregate, index });
            let element = self.subobject(Step { aggregate, index })?;
            if let Some(last) = last {
                let Some(more) = self.designated_index(aggregate, last)?.checked_sub(index) else {
                    self.error(first.span.to(last.span), "the range of a designator is empty");
                    return None;
                };
                repeats.push(Repeat {
                    step: path.len() - 1,
                    more: more as u32,
                    stride: self.program.types.size(element.ty),
                });
            }
            aggregate = element;
        }
        Some(())
    }

    fn designated_index(&mut self, aggregate: Object, syntax: &ast::Expr) -> Option<usize> {
        let value = self.integer_constant(syntax, "the index of a designator").filter(|_| !aggregate.ty.is_error())?;
        if !aggregate.ty.is_array() {
            self.error(syntax.span, format!("an index cannot designate a part of '{}'", self.show(aggregate.ty)));
            return None;
        }
        let is_inside =
            |&index: &usize| index as u64 <= limits::TYPE_BYTES && self.subobject(Step { aggregate, index }).is_some();
        let index = usize::try_from(value).ok().filter(is_inside);
        if index.is_none() {
            self.error(syntax.span, format!("index {value} is outside the bounds of '{}'", self.show(aggregate.ty)));
        }
        index
    }

    /// Repeats the stores from `first_part` on over the rest of a range.
    fn repeat(&mut self, repeat: &Repeat, first_part: usize, span: Span, stores: &mut Stores) {
        let parts = stores.initializer.parts[first_part..].to_vec();
        self.script.range_elements += u64::from(repeat.more) * parts.len().max(1) as u64;
        if self.script.range_elements > limits::RANGE_ELEMENTS {
            return self
                .past_limit(span, format!("range designators fill more than {} elements", limits::RANGE_ELEMENTS));
        }
        let varies = |part: &Part| match &part.value {
            PartValue::Expr(value) | PartValue::BitField(value, _) => {
                !value.is_error() && self.program.fold(value).is_err()
            }
            PartValue::Bytes(_) | PartValue::Clear(_) => false,
        };
        if parts.iter().any(varies) {
            return self.error(span, "the value of a range designator must be constant");
        }
        for distance in (1..=repeat.more).map(|element| element * repeat.stride) {
            for part in &parts {
                stores.push(part.offset + distance, repeat.stride, part.value.clone());
            }
        }
    }
}
