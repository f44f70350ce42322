//! Binds allocations to pointers. A script indexes a pointer as `y * width + x`, but an allocation pads its rows, so
//! the pointer gets a copy in one dimension. Where steps use the allocation itself too, the two are kept alike.

use anyhow::Result;
use rsc_ir::interface::DataType;
use rsc_runtime::{RawAllocation, Shape};

use super::session::Session;
use crate::data::{Cells, shape};

/// What an allocation's rows are padded to, in bytes.
const ROW_ALIGNMENT: u32 = 16;

pub struct Packed {
    row: RawAllocation,
    shape: Shape,
    /// The allocation in its own shape, and the bytes that both had after the last step.
    original: Option<(RawAllocation, Vec<u8>)>,
}

impl Session<'_> {
    /// What a pointer is bound to in place of an allocation. If that `has_a_name`, it sees what the script writes.
    pub(super) fn bindable(&mut self, allocation: &RawAllocation, has_a_name: bool) -> Result<RawAllocation> {
        let shape = allocation.shape();
        let is_yuv = allocation.allocation_type().yuv_format().is_some();
        if shape.y == 0 || (shape.x * allocation.element().size()).is_multiple_of(ROW_ALIGNMENT) && !is_yuv {
            return Ok(allocation.clone());
        }
        let is_for_it = |packed: &&Packed| packed.original.as_ref().is_some_and(|(own, _)| own.same_as(allocation));
        if let Some(packed) = self.packed.iter().find(is_for_it) {
            return Ok(packed.row.clone());
        }
        let Cells { element, bytes, .. } = Cells::download(allocation)?;
        let row = self.create(&element, shape::from_lengths(&[bytes.len() as u64 / u64::from(element.size())])?)?;
        row.write(&bytes)?;
        // A camera frame has no shape but this one in which its chroma can be seen.
        if !is_yuv {
            let original = has_a_name.then(|| (allocation.clone(), bytes));
            self.packed.push(Packed { row: row.clone(), shape, original });
        }
        Ok(row)
    }

    /// The allocation that was given, for one that [`bindable`](Self::bindable) made.
    pub(super) fn in_its_own_shape(&mut self, held: RawAllocation) -> Result<RawAllocation> {
        let Some(packed) = self.packed.iter_mut().find(|packed| packed.row.same_as(&held)) else { return Ok(held) };
        if let Some((original, _)) = &packed.original {
            return Ok(original.clone());
        }
        let cells = Cells { shape: packed.shape, ..Cells::download(&held)? };
        Ok(packed.original.insert((cells.upload(&self.plan.context)?, cells.bytes)).0.clone())
    }

    /// Gives each of a pair what the last step wrote to the other, and forgets the pairs that no pointer has any more.
    pub(super) fn reconcile(&mut self) -> Result<()> {
        if self.packed.is_empty() {
            return Ok(());
        }
        for Packed { row, original, .. } in &mut self.packed {
            let Some((original, before)) = original else { continue };
            let (in_row, in_original) = (row.to_bytes()?, original.to_bytes()?);
            for ((byte, &in_row), &in_original) in before.iter_mut().zip(&in_row).zip(&in_original) {
                *byte = if in_original == *byte { in_row } else { in_original };
            }
            for (allocation, bytes) in [(row, in_row), (original, in_original)] {
                if bytes != *before {
                    allocation.write(before)?;
                }
            }
        }
        let mut bound = Vec::new();
        for script in &self.instances.scripts {
            for global in script.program().globals().filter(|global| global.ty.holds_pointers()) {
                let value = script.get(global.slot)?;
                global.ty.for_each_pointer(0, &mut |offset, ty| {
                    let object = value.object(offset).filter(|_| matches!(ty, DataType::Pointer(_)));
                    bound.extend(object.cloned().and_then(|object| RawAllocation::try_from(object).ok()));
                });
            }
        }
        self.packed.retain(|packed| bound.iter().any(|allocation| allocation.same_as(&packed.row)));
        Ok(())
    }
}
