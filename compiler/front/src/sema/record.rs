//! Structs and unions, laid out as the procedure call standard for 64-bit Arm has it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::types::{Ty, TypeLayout};
use crate::source::Span;
use crate::symbol::Symbol;

/// A struct or a union.
#[derive(Debug, Default)]
pub struct Record {
    pub is_union: bool,
    pub tag: Option<Rc<str>>,
    /// The first typedef that names it.
    pub alias: Option<Rc<str>>,
    /// Whether the built-in library declares it.
    pub is_builtin: bool,
    pub span: Span,
    /// Unnamed bit-fields are left out.
    pub fields: Vec<Field>,
    /// For each member's name, the field that is the member or, being anonymous, holds it.
    pub names: FxHashMap<Symbol, usize>,
    /// `None` until it is complete.
    pub layout: Option<TypeLayout>,
    /// Whether its members are being read, so that it must not be defined again among them.
    pub is_open: bool,
    /// How many records are nested in it, itself included.
    pub depth: u32,
    /// How many fields it has, with those of nested records.
    pub weight: u64,
}

#[derive(Debug, Clone, Copy)]
pub struct Field {
    /// `None` for an anonymous struct or union.
    pub name: Option<Symbol>,
    pub ty: Ty,
    /// In bytes. For a bit-field, that of its first unit.
    pub offset: u32,
    pub bits: Option<Bits>,
    /// The declaration that it stands in.
    pub span: Span,
}

/// Where a bit-field lies in the integers through which it is read and written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Bits {
    /// The size of those integers in bytes. Only a packed field may run over several.
    pub unit: u8,
    /// The position of its lowest bit in the first of them.
    pub shift: u8,
    pub width: u8,
}

impl Record {
    /// The names of the library's handles.
    pub const OBJECTS: [&str; 5] = ["rs_element", "rs_type", "rs_allocation", "rs_sampler", "rs_script"];

    pub fn keyword(&self) -> &'static str {
        if self.is_union { "union" } else { "struct" }
    }

    pub fn name(&self) -> Option<&str> {
        self.alias.as_deref().or(self.tag.as_deref())
    }

    /// The name of a record of the library.
    pub fn builtin_name(&self) -> Option<&str> {
        self.name().filter(|_| self.is_builtin)
    }

    pub fn is_object(&self) -> bool {
        self.builtin_name().is_some_and(|name| Self::OBJECTS.contains(&name))
    }

    pub fn spelling(&self) -> String {
        match &self.alias {
            Some(alias) => alias.to_string(),
            None => format!("{} {}", self.keyword(), self.tag.as_deref().unwrap_or("(unnamed)")),
        }
    }
}

/// What attributes say about the place of a member or of a whole record.
#[derive(Debug, Clone, Copy, Default)]
pub struct Packing {
    pub is_packed: bool,
    pub align: Option<u32>,
    /// Of a record, the most that `#pragma pack` lets a member be aligned to.
    pub most: Option<u32>,
}

/// Places the members of a record, one after another.
pub struct Placer {
    is_union: bool,
    packing: Packing,
    /// In bits.
    end: u64,
    layout: TypeLayout,
}

impl Placer {
    pub fn new(is_union: bool, packing: Packing) -> Self {
        Self {
            is_union,
            packing,
            end: 0,
            layout: TypeLayout { align: packing.align.unwrap_or(1), ..TypeLayout::default() },
        }
    }

    /// Gives the offset of a member, which is a bit-field if it has a `width`.
    pub fn place(&mut self, member: TypeLayout, packing: Packing, width: Option<u8>) -> (u32, Option<Bits>) {
        let is_packed = (self.packing.is_packed || packing.is_packed) && width != Some(0);
        let most = self.packing.most.filter(|_| width != Some(0));
        let align = packing.align.unwrap_or(1).max(if is_packed { 1 } else { member.align });
        let align = align.min(most.unwrap_or(align));
        let may_straddle = is_packed || most.is_some();
        let size = member.size * 8;
        let next = if self.is_union { 0 } else { self.end };
        let fits_here = |width: u8| {
            width > 0 && packing.align.is_none() && (may_straddle || next % size + u64::from(width) <= size)
        };
        let start = if width.is_some_and(fits_here) { next } else { next.next_multiple_of(u64::from(align) * 8) };

        self.end = self.end.max(start + width.map_or(size, u64::from));
        self.layout.align = self.layout.align.max(align);
        self.layout.holds_objects |= member.holds_objects;
        self.layout.holds_const |= member.holds_const;
        self.layout.holds_double |= member.holds_double;

        let Some(width) = width else { return ((start / 8) as u32, None) };
        let unit = if may_straddle || u64::from(member.align) != member.size { 1 } else { member.size };
        let shift = start % (unit * 8);
        (((start - shift) / 8) as u32, Some(Bits { unit: unit as u8, shift: shift as u8, width }))
    }

    pub fn finish(self) -> TypeLayout {
        TypeLayout { size: self.end.div_ceil(8).next_multiple_of(self.layout.align.into()), ..self.layout }
    }
}
