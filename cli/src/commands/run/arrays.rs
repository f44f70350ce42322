//! Globals that are arrays, as cells: `float table[16][256]` is `float[256x16]`.

use anyhow::{Result, ensure};
use rsc_ir::interface::DataType;
use rsc_runtime::RawAllocation;

use super::session::Session;
use crate::data::{Cells, Data, Wanted, shape};
use crate::value::{flatten, kind_of};

/// The innermost item of an array, and the lengths with x first.
fn cells_of(ty: &DataType) -> (&DataType, Vec<u64>) {
    let DataType::Array(item, length) = ty else { return (ty, Vec::new()) };
    let (element, mut lengths) = cells_of(item);
    lengths.push((*length).into());
    (element, lengths)
}

/// The DATA that is given for an array, unless the text is a list of its values.
pub fn data_for(ty: &DataType, text: &str) -> Option<Data> {
    if !matches!(ty, DataType::Array(..)) || ty.holds_pointers() || text.trim_start().starts_with('[') {
        return None;
    }
    let (leaf, _) = flatten(cells_of(ty).0);
    let first = text.split(',').next()?;
    text.parse()
        .ok()
        .filter(|_| kind_of(&leaf).is_none_or(|kind| kind.parse(first).is_err()))
        .filter(|data| !matches!(data, Data::File(_)) || !text.contains(',') || std::path::Path::new(text).exists())
}

impl Session<'_> {
    /// The bytes of an array, from DATA with as many cells.
    pub(super) fn array_from(&mut self, data: &Data, ty: &DataType) -> Result<Vec<u8>> {
        let (element, mut lengths) = cells_of(ty);
        let given = self.allocation(data, &Wanted::element(element))?.cells;
        let cells = Cells::download(&given)?;
        let mut own: Vec<_> = shape::lengths(cells.shape).collect();
        [&mut own, &mut lengths].into_iter().for_each(|lengths| lengths.retain(|&length| length > 1));
        let has_its_shape = own == lengths || own.len() == 1 || lengths.len() == 1;
        let fits = cells.element == *element && cells.bytes.len() == ty.size() as usize && has_its_shape;
        ensure!(fits, "`{data}` holds `{given}`, which does not fill a `{ty}`");
        Ok(cells.bytes)
    }

    /// A copy of the global `name`, if that is an array.
    pub(super) fn array_as_allocation(&self, name: &str) -> Result<Option<RawAllocation>> {
        let Some(slot) = self.plan.scripts.try_global(name)? else { return Ok(None) };
        let ty = &self.plan.scripts.module(slot.script).globals[slot.index].ty;
        let (element, lengths) = cells_of(ty);
        if lengths.is_empty() || ty.holds_pointers() {
            return Ok(None);
        }
        let lengths = if lengths.len() > 3 { vec![lengths.iter().product()] } else { lengths };
        let copy = self.create(element, shape::from_lengths(&lengths)?)?;
        copy.write(self.script(slot).get(slot.index)?.bytes())?;
        Ok(Some(copy))
    }
}
