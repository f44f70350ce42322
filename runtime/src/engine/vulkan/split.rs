//! Splits a launch whose inputs or output are larger than one binding may be.

use crate::types::{AllocationType, BINDING_ALIGNMENT, CellBox};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// The bytes to bind for some cells of an allocation.
pub(super) fn bound_range(ty: &AllocationType, cells: CellBox) -> Range<u64> {
    let block = ty.block(cells);
    block.layout.offset - block.layout.offset % u64::from(BINDING_ALIGNMENT)..block.end().next_multiple_of(16)
}

/// Cuts `cells` into boxes that each take at most `limit` bytes of every allocation. Fails if one cell takes more.
pub(super) fn pieces(cells: CellBox, types: &[&AllocationType], limit: u64) -> Option<SmallVec<[CellBox; 1]>> {
    let mut pending: SmallVec<[CellBox; 1]> = smallvec![cells];
    let mut pieces = SmallVec::new();
    while let Some(cells) = pending.pop() {
        if types.iter().map(|ty| bound_range(ty, cells)).all(|range| range.end - range.start <= limit) {
            pieces.push(cells);
            continue;
        }
        let extents = cells.extents();
        let axis = (0..3).rev().find(|&axis| extents[axis] > 1)?;
        let middle = cells.begin[axis] + extents[axis] / 2;
        // A round place keeps each thread's tile of cells in one piece.
        let middle = Some(middle / 64 * 64).filter(|&round| round > cells.begin[axis]).unwrap_or(middle);
        let (mut first, mut second) = (cells, cells);
        (first.end[axis], second.begin[axis]) = (middle, middle);
        pending.extend([second, first]);
    }
    Some(pieces)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::Shape;

    #[test]
    fn pieces_cover_each_cell_once_and_fit() {
        for shape in [Shape::from(5000), (301, 77).into(), (700, 3).into(), (33, 9, 17).into()] {
            let ty = AllocationType::new("float4".parse().unwrap(), shape).unwrap();
            let cells = CellBox { begin: [3, 0, 0], end: shape.extents() };
            let mut seen = std::collections::HashSet::new();
            for piece in pieces(cells, &[&ty], 4096).unwrap() {
                let range = bound_range(&ty, piece);
                assert!(range.end - range.start <= 4096 && range.end <= ty.bytes().into());
                let along = |axis: usize| piece.begin[axis]..piece.end[axis];
                for cell in along(2).flat_map(|z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z]))) {
                    assert!(range.contains(&ty.offset(cell)) && seen.insert(cell));
                }
            }
            assert_eq!(seen.len() as u64, cells.count());
        }
    }

    #[test]
    fn a_cell_past_the_limit_cannot_be_split() {
        let ty = AllocationType::new("rs_matrix4x4".parse().unwrap(), 4).unwrap();
        assert_eq!(pieces(CellBox::whole(ty.shape()), &[&ty], 48), None);
    }
}
