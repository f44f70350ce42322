//! Cuts a variable into the parts that are set one by one: lanes and members.

use std::ops::Range;

use crate::sema::types::{Ty, Types};
use crate::session::Session;

/// A set of one variable's cells, a bit for each.
pub type Cells = u64;

/// A cell that every store sets. A read that may not need every cell, such as the copy of a struct, reads only this.
pub const ANY: Cells = 1 << 63;

pub struct Cell {
    pub bytes: Range<u32>,
    /// The members that lead to it, as in `.corner.at`.
    pub members: String,
    pub lane: Option<u8>,
}

/// An array, a union and a struct with bit-fields or very many members are one cell each. A handle has none, since
/// RenderScript starts it as null.
pub fn cells_of(ty: Ty, types: &Types, session: &Session) -> Vec<Cell> {
    const MOST_MEMBERS: u64 = 63;
    let mut cutter = Cutter { types, session, cells: Vec::new() };
    let is_small = types.record(ty).is_none_or(|record| record.weight <= MOST_MEMBERS);
    if is_small {
        cutter.cut(ty, 0, String::new());
    }
    if is_small && cutter.cells.len() as u64 <= MOST_MEMBERS {
        return cutter.cells;
    }
    Vec::from_iter((!types.holds_objects(ty)).then(|| Cell { bytes: 0..u32::MAX, members: String::new(), lane: None }))
}

struct Cutter<'a> {
    types: &'a Types,
    session: &'a Session,
    cells: Vec<Cell>,
}

impl Cutter<'_> {
    fn cut(&mut self, ty: Ty, offset: u32, members: String) {
        if let Some((scalar, lanes @ 2..)) = ty.lanes() {
            let start = |lane: u8| offset + u32::from(lane) * scalar.size();
            let cell = |lane| Cell { bytes: start(lane)..start(lane + 1), members: members.clone(), lane: Some(lane) };
            self.cells.extend((0..lanes).map(cell));
        } else if let Some(record) = self.types.record(ty)
            && !(record.is_union || record.is_object() || record.fields.iter().any(|field| field.bits.is_some()))
        {
            for field in &record.fields {
                let name = field.name.map_or(String::new(), |name| format!(".{}", self.session.name(name)));
                self.cut(field.ty, offset + field.offset, format!("{members}{name}"));
            }
        } else if !self.types.holds_objects(ty) {
            self.cells.push(Cell { bytes: offset..offset + self.types.size(ty), members, lane: None });
        }
    }
}
