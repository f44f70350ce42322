//! Declarations of structs, unions and enums.

use std::collections::hash_map::Entry;

use super::Checker;
use super::attribute::Attributes;
use super::scope::{Entity, Key};
use crate::ast::{self, EnumSpecifier, Ident, MemberDeclaration, MemberDeclarator, RecordSpecifier, TypeSpecifier};
use crate::diagnostic::Diagnostic;
use crate::sema::limits;
use crate::sema::record::{Field, Packing, Placer, Record};
use crate::sema::scalar::Scalar;
use crate::sema::types::{EnumId, Enumeration, Kind, Length, RecordId, Ty};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::warning::Warning;

/// A member before it has its place.
struct Member {
    name: Option<Ident>,
    ty: Ty,
    packing: Packing,
    width: Option<u8>,
    declaration: Span,
}

impl Checker<'_> {
    /// The type that `tag` already names. A definition looks only in its own scope.
    fn previous_tag(&mut self, tag: Ident, keyword: &str, defines: bool) -> Option<(Ty, Span)> {
        let key = Key::Tag(tag.symbol);
        let binding = if defines { self.scopes.get_innermost(key) } else { self.lookup(key) }?;
        let Entity::Type(ty) = binding.entity else { return None };
        let previous = self.program.types.record(ty).map_or("enum", Record::keyword);
        if previous == keyword {
            return Some((ty, binding.span));
        }
        let message =
            format!("'{}' is the tag of a type declared with '{previous}', not '{keyword}'", self.name(tag.symbol));
        self.report(Diagnostic::error(tag.span, message).note_at(binding.span, "previous use is here"));
        Some((Ty::ERROR, binding.span))
    }

    pub(super) fn declare_record(&mut self, specifier: &RecordSpecifier) -> RecordId {
        let id = self.program.types.records.alloc(Record {
            is_union: specifier.is_union,
            tag: specifier.tag.map(|tag| self.name(tag.symbol)),
            is_builtin: self.in_library,
            span: specifier.span,
            ..Record::default()
        });
        if let Some(tag) = specifier.tag {
            self.scopes.bind(Key::Tag(tag.symbol), Entity::Type(Kind::Record(id).into()), tag.span);
        }
        id
    }

    pub(super) fn record_specifier(&mut self, specifier: &RecordSpecifier, declaration: Span) -> Ty {
        let keyword = if specifier.is_union { "union" } else { "struct" };
        let previous =
            specifier.tag.and_then(|tag| Some((tag, self.previous_tag(tag, keyword, specifier.members.is_some())?)));
        let Some(members) = &specifier.members else {
            return previous.map_or_else(|| Kind::Record(self.declare_record(specifier)).into(), |(_, (ty, _))| ty);
        };
        let id = match previous {
            Some((tag, (Ty { kind: Kind::Record(id), .. }, span))) => match &self.program.types.records[id] {
                Record { layout: None, is_open: false, .. } => id,
                _ => {
                    self.redefinition(tag, "", span);
                    self.declare_record(specifier)
                }
            },
            _ => self.declare_record(specifier),
        };
        self.program.types.records[id].is_open = true;
        self.program.types.records[id].span = declaration;
        let packing = self.attributes(Attributes::default(), &specifier.attributes).packing;
        let packing = Packing { most: specifier.pack.map(|most| most.get().into()), ..packing };
        let members = members.iter().flat_map(|line| match line {
            ast::Member::Declaration(declaration) => self.members(declaration),
            ast::Member::StaticAssert(assertion) => {
                self.static_assert(assertion);
                Vec::new()
            }
        });
        let members = members.collect();
        self.complete_record(id, members, packing);
        Kind::Record(id).into()
    }

    fn members(&mut self, declaration: &MemberDeclaration) -> Vec<Member> {
        let base = self.specifiers(&declaration.specifiers);
        if !declaration.declarators.is_empty() {
            let member = |declarator| self.member_declarator(base, declarator, declaration.span);
            return declaration.declarators.iter().map(member).collect();
        }
        match &declaration.specifiers.ty {
            TypeSpecifier::Record(record) if record.tag.is_none() => {
                vec![Member {
                    name: None,
                    ty: base.0,
                    packing: base.1.packing,
                    width: None,
                    declaration: declaration.span,
                }]
            }
            _ => {
                self.warn(Warning::MissingDeclarations, declaration.span, "declaration does not declare a member");
                Vec::new()
            }
        }
    }

    fn member_declarator(&mut self, base: (Ty, Attributes), member: &MemberDeclarator, declaration: Span) -> Member {
        let (declared, attributes) = self.attributed_declarator(base, &member.declarator);
        let (name, mut ty) = (member.declarator.name, declared.ty);
        let span = name.map_or(declaration, |name| name.span);
        if self.program.types.is_variable(ty) {
            self.error(span, "a member must have a constant size");
            ty = Ty::ERROR;
        }
        let width = member.bit_width.as_ref().and_then(|width| {
            let bits = self.integer_constant(width, "the width of a bit-field")?;
            let room = if ty.is_bool() { 1 } else { ty.scalar().map_or(64, Scalar::bits) };
            let problem = match bits {
                _ if ty.is_error() => return None,
                _ if !ty.is_integer() => format!("bit-field has non-integral type '{}'", self.show(ty)),
                ..0 => format!("bit-field has negative width ({bits})"),
                0 if name.is_some() => "named bit-field has zero width".to_owned(),
                _ if bits > room.into() => {
                    format!("width of bit-field ({bits} bits) exceeds that of its type ({room})")
                }
                _ => return Some(bits as u8),
            };
            self.error(width.span, problem);
            None
        });
        Member { name, ty, packing: attributes.packing, width, declaration }
    }

    fn complete_record(&mut self, id: RecordId, members: Vec<Member>, packing: Packing) {
        let mut placer = Placer::new(self.program.types.records[id].is_union, packing);
        let (mut depth, mut weight) = (0, 0);
        let last = members.len().saturating_sub(1);
        for (position, mut member) in members.into_iter().enumerate() {
            let span = member.name.map_or(member.declaration, |name| name.span);
            if let Some((element, Length::Unknown)) = self.program.types.array(member.ty).filter(|_| position == last) {
                member.ty = self.program.types.array_of(element, Length::Known(0));
            }
            if !self.program.types.is_complete(member.ty) {
                let problem = if member.ty.is_function() { "function" } else { "incomplete" };
                self.error(span, format!("member has {problem} type '{}'", self.show(member.ty)));
                member.ty = Ty::ERROR;
            }
            let (inner_depth, inner_weight) = self.nesting(member.ty);
            if inner_depth >= limits::TYPE_DEPTH || weight + inner_weight >= limits::RECORD_MEMBERS {
                let (levels, most) = (limits::TYPE_DEPTH, limits::RECORD_MEMBERS);
                self.past_limit(
                    span,
                    format!("type is too complex: the limits are {levels} levels and {most} members in all"),
                );
                member.ty = Ty::ERROR;
            } else {
                (depth, weight) = (inner_depth.max(depth), weight + inner_weight + 1);
            }
            let layout = self.program.types.layout(member.ty).unwrap_or_default();
            let (offset, bits) = placer.place(layout, member.packing, member.width);
            if member.name.is_some() || bits.is_none() {
                let name = member.name.map(|name| name.symbol);
                self.add_field(id, Field { name, ty: member.ty, offset, bits, span: member.declaration }, span);
            }
        }
        let mut layout = placer.finish();
        if layout.size > limits::TYPE_BYTES {
            let record = &self.program.types.records[id];
            self.too_large(record.keyword(), record.span);
            layout.size = 0;
        }
        let record = &mut self.program.types.records[id];
        layout.holds_objects |= record.is_object();
        (record.layout, record.is_open, record.depth, record.weight) = (Some(layout), false, depth + 1, weight);
    }

    /// The depth and the weight of `ty`, as [`Record`] counts them.
    fn nesting(&self, ty: Ty) -> (u32, u64) {
        let types = &self.program.types;
        match types.array(ty) {
            Some((element, _)) => {
                let (depth, weight) = self.nesting(element);
                (depth + 1, weight)
            }
            None => types.record(ty).map_or((0, 0), |record| (record.depth, record.weight)),
        }
    }

    fn add_field(&mut self, id: RecordId, field: Field, span: Span) {
        let mut names: Vec<Symbol> = field.name.into_iter().collect();
        if let Some(inner) = self.program.types.record(field.ty).filter(|_| field.name.is_none()) {
            names.extend(inner.names.keys());
            names.sort();
        }
        self.program.types.records[id].fields.push(field);
        for name in names {
            let record = &mut self.program.types.records[id];
            match record.names.entry(name) {
                Entry::Vacant(entry) => drop(entry.insert(record.fields.len() - 1)),
                Entry::Occupied(entry) => {
                    let previous = record.fields[*entry.get()].span;
                    let error = Diagnostic::error(span, format!("duplicate member '{}'", self.name(name)));
                    self.report(error.note_at(previous, "previous declaration is here"));
                }
            }
        }
    }

    pub(super) fn enum_specifier(&mut self, specifier: &EnumSpecifier) -> Ty {
        let previous =
            specifier.tag.and_then(|tag| Some((tag, self.previous_tag(tag, "enum", specifier.enumerators.is_some())?)));
        let Some(enumerators) = &specifier.enumerators else {
            let ty = previous.map_or_else(|| self.declare_enum(specifier).1, |(_, (ty, _))| ty);
            return self.program.types.completed(ty);
        };
        let id = match previous {
            Some((_, (Ty { kind: Kind::Enum(id, _), .. }, _))) if self.program.types.enums[id].holder.is_none() => id,
            Some((tag, (Ty { kind: Kind::Enum(..), .. }, span))) => {
                self.redefinition(tag, "", span);
                self.declare_enum(specifier).0
            }
            _ => self.declare_enum(specifier).0,
        };
        let (mut next, mut least, mut greatest) = (0, 0, 0);
        let mut beyond_int = Vec::new();
        for enumerator in enumerators {
            let given =
                enumerator.value.as_ref().and_then(|value| self.integer_constant(value, "an enumerator's value"));
            let value = given.unwrap_or(next);
            let scalar = smallest_holding(&[Scalar::Int, Scalar::UInt, Scalar::Long, Scalar::ULong], value, value);
            self.define(enumerator.name, Entity::Enumerator(scalar.wrap(value), scalar.into()));
            beyond_int.extend((scalar != Scalar::Int).then_some((enumerator.name, value)));
            (next, least, greatest) = (value + 1, least.min(value), greatest.max(value));
        }
        let holders = {
            use Scalar::*;
            [UChar, Char, UShort, Short, UInt, Int, ULong, Long]
        };
        let is_packed = self.attributes(Attributes::default(), &specifier.attributes).packing.is_packed;
        let holder = smallest_holding(&holders[if is_packed { 0 } else { 4 }..], least, greatest);
        self.program.types.enums[id].holder = Some(holder);
        for (name, value) in beyond_int {
            self.scopes.bind(Key::Name(name.symbol), Entity::Enumerator(holder.wrap(value), holder.into()), name.span);
        }
        Kind::Enum(id, holder).into()
    }

    /// Until it is defined, an enum is taken to be a `uint`, as most are.
    fn declare_enum(&mut self, specifier: &EnumSpecifier) -> (EnumId, Ty) {
        let name = specifier.tag.map(|tag| format!("enum {}", self.name(tag.symbol)).into());
        let id = self.program.types.enums.alloc(Enumeration { name, holder: None });
        let ty = Kind::Enum(id, Scalar::UInt).into();
        if let Some(tag) = specifier.tag {
            self.scopes.bind(Key::Tag(tag.symbol), Entity::Type(ty), tag.span);
        }
        (id, ty)
    }
}

fn smallest_holding(choices: &[Scalar], least: i128, greatest: i128) -> Scalar {
    let holds = |scalar: &Scalar| scalar.wrap(least) == least && scalar.wrap(greatest) == greatest;
    choices.iter().copied().find(holds).unwrap_or(Scalar::Long)
}
