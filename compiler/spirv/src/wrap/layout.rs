//! Where a thread's cells lie in a dispatch.

use super::EntryShape;
use crate::abi::{Grid, Word};
use crate::cell::{List, Lowering, built_in};
use rsc_ir::{Axis, BinaryOp, Bounds, Builder, Comparison, ExitKind, GpuOp, MAX_DIMENSION, Value, Values};

/// What a workgroup may span on one axis: 1024 threads of 16 cells.
const MOST_CELLS_ACROSS: u32 = 1 << 14;

/// How a dispatch lies over its cells, by axis.
pub(super) struct CellLayout {
    pub cells: [u32; 3],
    is_flat: bool,
    pub begin: [Value; 3],
    pub end: [Value; 3],
    /// The corner of the first tile.
    origin: [Value; 3],
    threads_log2: [Value; 3],
    /// The thread's place in its workgroup.
    thread: [Value; 3],
    /// The workgroups of a strided dispatch.
    pub groups: Option<Value>,
}

impl CellLayout {
    pub(super) fn new(lowering: &mut Lowering<'_>, b: &mut Builder<'_>, shape: EntryShape) -> Self {
        let cells = [shape.cells[0], shape.cells[1], 1];
        let is_flat = lowering.facts().is_flat;
        let [begin, end] = [(Word::Begin as fn(_) -> _, 0), (Word::End, 1)].map(|(word, flat)| {
            Axis::ALL.map(|axis| if is_flat && axis == Axis::Z { b.i32(flat) } else { lowering.word(b, word(axis)) })
        });
        let origin = [0, 1, 2].map(|axis| b.binary_int(BinaryOp::And, begin[axis], -i64::from(cells[axis])));
        let (thread, width_log2) = (built_in(b, GpuOp::LocalIndex), lowering.word(b, Word::WidthLog2));
        let width_log2 = if shape.has_fixed_width { b.u32(shape.max_width_log2) } else { width_log2 };
        let (tiles, zero) = (shape.workgroup_size >> shape.team_log2, b.i32(0));
        let thread = if shape.team_log2 > 0 { b.binary_int(BinaryOp::And, thread, (tiles - 1).into()) } else { thread };
        let (width_log2, size_log2) = (if tiles > 1 { width_log2 } else { zero }, b.u32(tiles.ilog2()));
        let row = b.binary(BinaryOp::LShr, thread, width_log2);
        let row_start = b.binary(BinaryOp::Shl, row, width_log2);
        // Not a subtraction, which would have to be disguised in each clamp of a coordinate.
        let column_bits = b.binary_int(BinaryOp::Xor, row_start, -1);
        Self {
            cells,
            is_flat,
            begin,
            end,
            origin,
            threads_log2: [width_log2, b.sub(size_log2, width_log2), zero],
            thread: [b.binary(BinaryOp::And, thread, column_bits), row, zero],
            groups: (shape.grid == Grid::Strided).then(|| lowering.word(b, Word::Groups)),
        }
    }

    /// The first cell of the thread's tile, when its workgroup is at this place.
    pub(super) fn corner(&self, b: &mut Builder<'_>, group: [Value; 3]) -> [Value; 3] {
        [0, 1, 2].map(|axis| {
            if self.is_flat && axis == 2 {
                return self.begin[axis];
            }
            let first = b.binary(BinaryOp::Shl, group[axis], self.threads_log2[axis]);
            let thread = b.add(first, self.thread[axis]);
            let offset = b.binary_int(BinaryOp::Mul, thread, self.cells[axis].into());
            let corner = b.add(self.origin[axis], offset);
            // No workgroup starts past the last cell, so no coordinate near a tile wraps.
            b.assume(corner, Bounds::i32(0, (MAX_DIMENSION + MOST_CELLS_ACROSS) as i32, self.cells[axis].ilog2()));
            corner
        })
    }

    /// Loops over the coordinates of a tile, on one axis, that lie in the dispatch's range.
    pub(super) fn for_each_inside(
        &self,
        b: &mut Builder<'_>,
        axis: usize,
        corner: Value,
        mut body: impl FnMut(&mut Builder<'_>, Value),
    ) {
        if self.cells[axis] == 1 {
            let inside = b.compare(Comparison::SLt, corner, self.end[axis]);
            return b.when(inside, |b| body(b, corner));
        }
        let (first, beyond) =
            (b.binary(BinaryOp::SMax, corner, self.begin[axis]), b.add_i32(corner, self.cells[axis] as i32));
        let range = [first, b.binary(BinaryOp::SMin, beyond, self.end[axis]), b.i32(1)];
        b.count(range, &[], |b, coordinate, _| {
            b.assume(coordinate, Bounds::i32(0, MAX_DIMENSION as i32, 0));
            body(b, coordinate);
            Values::new()
        });
    }

    /// Loops over the thread's share of the cells that lie in the dispatch's range, of listed tiles of this size.
    pub(super) fn for_each_listed(
        &self,
        b: &mut Builder<'_>,
        (list, cells): (List, [u32; 2]),
        threads: u32,
        mut body: impl FnMut(&mut Builder<'_>, Value, Value),
    ) {
        let (tiles, [across, down]) = (list.length(b), cells.map(i64::from));
        let range = [built_in(b, GpuOp::LocalIndex), b.binary_int(BinaryOp::Mul, tiles, across * down), b.u32(threads)];
        let run = |b: &mut Builder<'_>, number, _: &[Value]| {
            let (tile, row) =
                (b.binary_int(BinaryOp::UDiv, number, across * down), b.binary_int(BinaryOp::UDiv, number, across));
            let within = [b.binary_int(BinaryOp::URem, number, across), b.binary_int(BinaryOp::URem, row, down)];
            let (corner, mut inside) = (list.get(b, tile), b.bool(true));
            let [x, y] = [0, 1].map(|axis| {
                let first = b.extract(corner, axis as u8);
                let coordinate = b.add(first, within[axis]);
                let conditions = [
                    b.compare(Comparison::SLe, self.begin[axis], coordinate),
                    b.compare(Comparison::SLt, coordinate, self.end[axis]),
                ];
                inside = conditions.into_iter().fold(inside, |all, one| b.and(all, one));
                b.binary_int(BinaryOp::UMin, coordinate, MAX_DIMENSION.into())
            });
            b.when(inside, |b| body(b, x, y));
            Values::new()
        };
        // What is lifted out of the loop stays under this test, which most threads fail.
        let has_work = b.compare(Comparison::ULt, range[0], range[1]);
        b.when(has_work, |b| _ = b.count(range, &[], run));
    }

    /// Loops over every `stride`th place of a workgroup, from this one's own. The place is kept as three digits, so
    /// that the loop needs no division.
    pub(super) fn for_each_share(
        &self,
        b: &mut Builder<'_>,
        stride: Value,
        mut body: impl FnMut(&mut Builder<'_>, [Value; 3]),
    ) {
        let counts = [0, 1, 2].map(|axis| {
            let length = b.sub(self.end[axis], self.origin[axis]);
            let (last, shift) =
                (b.add_i32(length, -1), b.add_i32(self.threads_log2[axis], self.cells[axis].ilog2() as i32));
            let last_group = b.binary(BinaryOp::LShr, last, shift);
            b.add_i32(last_group, 1)
        });
        let digits = |b: &mut Builder<'_>, number: Value| {
            let (rows, x) = (b.binary(BinaryOp::UDiv, number, counts[0]), b.binary(BinaryOp::URem, number, counts[0]));
            [x, b.binary(BinaryOp::URem, rows, counts[1]), b.binary(BinaryOp::UDiv, rows, counts[1])]
        };
        let own = built_in(b, GpuOp::Group(Axis::X));
        let (first, step) = (digits(b, own), digits(b, stride));
        let (label, place) = b.open_loop(&first, true);
        let done = b.compare(Comparison::ULe, counts[2], place[2]);
        b.when(done, |b| b.exit(ExitKind::Break(label), &[]));
        body(b, [place[0], place[1], place[2]]);
        let mut next = [0, 1, 2].map(|axis| b.add(place[axis], step[axis]));
        for axis in 0..2 {
            let carries = b.compare(Comparison::ULe, counts[axis], next[axis]);
            let (wrapped, raised) = (b.sub(next[axis], counts[axis]), b.add_i32(next[axis + 1], 1));
            next[axis] = b.select(carries, wrapped, next[axis]);
            next[axis + 1] = b.select(carries, raised, next[axis + 1]);
        }
        b.exit(ExitKind::Continue(label), &next);
        b.close_loop(&[]);
    }
}
