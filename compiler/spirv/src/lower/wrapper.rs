//! Maps a dispatch's threads to tiles of cells, as [`crate::grid`] lays them out, and runs the cells of a tile.
//!
//! A whole tile in the interior runs its cells side by side. The cells of any other run one at a time: in a loop, or,
//! where every edge of an image has such tiles, shared out over the workgroup so that no thread is left with many.

use super::cell::CellFunction;
use super::{Lowering, Space, barrier, built_in, pointer, region};
use crate::abi::{Grid, Word};
use crate::tune::{Guard, Tuning, widen};
use rsc_ir::passes::inline_into;
use rsc_ir::{
    AtomicOp, Axis, BinaryOp, Bounds, Builder, Comparison, ExitKind, GpuOp, MAX_DIMENSION, Op, Query, Type, Value,
    Values,
};

/// The threads in a workgroup, where the device allows as many.
const WORKGROUP_SIZE: u32 = 256;

/// What an entry point looks like from outside.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub grid: Grid,
    pub workgroup_size: u32,
    pub cells: [u32; 2],
    pub max_width_log2: u32,
}

impl Lowering<'_> {
    pub(crate) fn workgroup_size(&self) -> u32 {
        self.workgroup_size_up_to(WORKGROUP_SIZE)
    }

    pub(crate) fn workgroup_size_up_to(&self, threads: u32) -> u32 {
        threads.min(1 << self.script.device.max_workgroup_size.ilog2())
    }

    pub(super) fn shape(&self, grid: Grid, tuning: &Tuning) -> Shape {
        Shape {
            grid,
            workgroup_size: self.workgroup_size(),
            cells: tuning.cells,
            max_width_log2: tuning.max_width_log2,
        }
    }

    /// Runs the cell function, with `more` as its last arguments, on each of the thread's cells.
    pub(super) fn run_cells(
        &mut self,
        b: &mut Builder<'_>,
        shape: Shape,
        cell: &CellFunction,
        tuning: &Tuning,
        more: &[Value],
    ) {
        let layout = self.layout(b, shape);
        let mut run = |b: &mut Builder<'_>, group: [Value; 3]| {
            let corner = layout.corner(b, group);
            self.run_tile(b, &layout, shape, corner, Work { cell, tuning, more });
        };
        match shape.grid {
            Grid::Strided => {
                let groups = layout.groups;
                layout.for_each_share(b, groups.expect("a strided layout has a stride"), run);
            }
            Grid::Tiled | Grid::Single => {
                let group = Axis::ALL.map(|axis| built_in(b, GpuOp::Group(axis)));
                run(b, group);
            }
        }
    }

    fn layout(&mut self, b: &mut Builder<'_>, shape: Shape) -> Layout {
        let cells = [shape.cells[0], shape.cells[1], 1];
        let begin = Axis::ALL.map(|axis| self.word(b, Word::Begin(axis)));
        let end = Axis::ALL.map(|axis| self.word(b, Word::End(axis)));
        let origin = [0, 1, 2].map(|axis| b.binary_int(BinaryOp::And, begin[axis], -i64::from(cells[axis])));
        let (thread, width_log2) = (built_in(b, GpuOp::LocalIndex), self.word(b, Word::WidthLog2));
        let (size_log2, zero) = (b.u32(shape.workgroup_size.ilog2()), b.i32(0));
        let row = b.binary(BinaryOp::LShr, thread, width_log2);
        let row_start = b.binary(BinaryOp::Shl, row, width_log2);
        // Not a subtraction, which would have to be disguised in each clamp of a coordinate.
        let column_bits = b.binary_int(BinaryOp::Xor, row_start, -1);
        Layout {
            cells,
            begin,
            end,
            origin,
            threads_log2: [width_log2, b.sub(size_log2, width_log2), zero],
            thread: [b.binary(BinaryOp::And, thread, column_bits), row, zero],
            groups: (shape.grid == Grid::Strided).then(|| self.word(b, Word::Groups)),
        }
    }

    fn run_tile(&mut self, b: &mut Builder<'_>, layout: &Layout, shape: Shape, corner: [Value; 3], work: Work<'_>) {
        let Work { cell, tuning, more } = work;
        let [x, y, z] = corner;
        let [across, down] = tuning.cells.map(|count| count as i32);
        let places = (0..down).flat_map(|row| (0..across).map(move |column| (column, row)));
        let mut guard = Guard::default();
        let mut arguments = Vec::new();
        for (column, row) in places {
            let at = [b.add_i32(x, column), b.add_i32(y, row), z];
            for (axis, coordinate) in at.into_iter().enumerate().take(2) {
                if layout.cells[axis] > 1 {
                    guard.require(b, Comparison::SLe, layout.begin[axis], coordinate, false);
                }
                guard.require(b, Comparison::SLt, coordinate, layout.end[axis], true);
            }
            arguments.push(self.arguments(b, cell, at, more));
            if let Some(interior) = &tuning.interior {
                interior.require(b, &mut guard, at);
            }
        }
        let is_whole = guard.holds(b);
        let function = tuning.interior.as_ref().map_or(&cell.function, |interior| &interior.function);
        let side_by_side = |b: &mut Builder<'_>| {
            if arguments.len() > 1 && more.is_empty() {
                widen(b, function, tuning.cells, &arguments);
            } else {
                // Cells that share an accumulator must take turns.
                arguments.iter().for_each(|arguments| _ = inline_into(b, function, arguments));
            }
            Values::new()
        };
        let shares_out = tuning.interior.is_some() && shape.grid == Grid::Tiled;
        let list = shares_out.then(|| self.list_edge_tiles(b, layout, shape, corner, is_whole));
        let mut one_cell = |b: &mut Builder<'_>, x, y| {
            let arguments = self.arguments(b, cell, [x, y, z], more);
            inline_into(b, &cell.function, &arguments);
        };
        b.choose(is_whole, &[], side_by_side, |b| {
            if arguments.len() > 1 && list.is_none() {
                layout.for_each_inside(b, 1, y, |b, y| layout.for_each_inside(b, 0, x, |b, x| one_cell(b, x, y)));
            }
            Values::new()
        });
        if let Some(list) = list {
            layout.for_each_listed(b, list, shape.workgroup_size, one_cell);
        }
    }

    /// Makes a list, in workgroup memory, of the tiles that have cells but are not whole: their number, and from
    /// offset 8 the x and y of each. Gives its space.
    fn list_edge_tiles(
        &mut self,
        b: &mut Builder<'_>,
        layout: &Layout,
        shape: Shape,
        corner: [Value; 3],
        is_whole: Value,
    ) -> u32 {
        let list = self.space(Space::Workgroup(0, 8 + 8 * shape.workgroup_size));
        let (zero, one, thread) = (b.i32(0), b.i32(1), built_in(b, GpuOp::LocalIndex));
        let (count, is_first) = (pointer(b, list, zero), b.compare(Comparison::Eq, thread, zero));
        b.when(is_first, |b| b.store(count, zero));
        barrier(b);
        let starts_inside = [0, 1].map(|axis| b.compare(Comparison::SLt, corner[axis], layout.end[axis]));
        let is_edge = starts_inside.into_iter().fold(b.not(is_whole), |all, one| b.and(all, one));
        b.when(is_edge, |b| {
            let region = region(b, list);
            let position = b.emit(Op::Atomic(AtomicOp::Add), &[region, zero, one], Type::I32);
            let (entry, place) = (list_entry(b, list, position), b.construct(&corner[..2]));
            b.store(entry, place);
        });
        barrier(b);
        list
    }

    fn arguments(&mut self, b: &mut Builder<'_>, cell: &CellFunction, at: [Value; 3], more: &[Value]) -> Vec<Value> {
        let mut arguments = at.to_vec();
        for operand in &cell.operands {
            let mut offset = match self.object(operand.space).filter(|_| self.own_cells.contains(&operand.space)) {
                Some(object) => {
                    let (base, zero) = (self.word(b, Word::Base(object.clone())), b.i32(0));
                    b.sub(zero, base)
                }
                None => b.i32(0),
            };
            for (coordinate, query) in at.into_iter().zip([Query::CellBytes, Query::RowPitch, Query::SlicePitch]).rev()
            {
                let stride = match operand.bytes {
                    Some(bytes) if query == Query::CellBytes => b.u32(bytes),
                    _ => self.query(b, operand.space, query),
                };
                let step = b.mul(coordinate, stride);
                offset = b.add(offset, step);
            }
            arguments.push(offset);
        }
        arguments.extend(more);
        arguments
    }
}

/// What each thread runs.
#[derive(Clone, Copy)]
struct Work<'w> {
    cell: &'w CellFunction,
    tuning: &'w Tuning,
    /// The cell function's last arguments.
    more: &'w [Value],
}

fn list_entry(b: &mut Builder<'_>, list: u32, position: Value) -> Value {
    let offset = b.binary_int(BinaryOp::Mul, position, 8);
    let offset = b.add_i32(offset, 8);
    pointer(b, list, offset)
}

/// How a dispatch lies over its cells, by axis.
struct Layout {
    cells: [u32; 3],
    begin: [Value; 3],
    end: [Value; 3],
    /// The corner of the first tile.
    origin: [Value; 3],
    threads_log2: [Value; 3],
    /// The thread's place in its workgroup.
    thread: [Value; 3],
    /// The workgroups of a strided dispatch.
    groups: Option<Value>,
}

impl Layout {
    /// The first cell of the thread's tile, when its workgroup is at this place.
    fn corner(&self, b: &mut Builder<'_>, group: [Value; 3]) -> [Value; 3] {
        [0, 1, 2].map(|axis| {
            let first = b.binary(BinaryOp::Shl, group[axis], self.threads_log2[axis]);
            let thread = b.add(first, self.thread[axis]);
            let offset = b.binary_int(BinaryOp::Mul, thread, self.cells[axis].into());
            let corner = b.add(self.origin[axis], offset);
            // This changes no tile that has a cell to run, and shows that no coordinate near one wraps.
            b.binary_int(BinaryOp::UMin, corner, MAX_DIMENSION.into())
        })
    }

    /// Loops over the coordinates of a tile, on one axis, that lie in the dispatch's range.
    fn for_each_inside(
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

    /// Loops over the thread's share of the cells of the listed tiles that lie in the dispatch's range.
    fn for_each_listed(
        &self,
        b: &mut Builder<'_>,
        list: u32,
        threads: u32,
        mut body: impl FnMut(&mut Builder<'_>, Value, Value),
    ) {
        let (start, [across, down, _]) = (b.i32(0), self.cells.map(i64::from));
        let count = pointer(b, list, start);
        let tiles = b.load(count, Type::I32);
        let range = [built_in(b, GpuOp::LocalIndex), b.binary_int(BinaryOp::Mul, tiles, across * down), b.u32(threads)];
        let run = |b: &mut Builder<'_>, number, _: &[Value]| {
            let (tile, row) =
                (b.binary_int(BinaryOp::UDiv, number, across * down), b.binary_int(BinaryOp::UDiv, number, across));
            let within = [b.binary_int(BinaryOp::URem, number, across), b.binary_int(BinaryOp::URem, row, down)];
            let entry = list_entry(b, list, tile);
            let (corner, mut inside) = (b.load(entry, Type::POINTER), b.bool(true));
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
    fn for_each_share(&self, b: &mut Builder<'_>, stride: Value, mut body: impl FnMut(&mut Builder<'_>, [Value; 3])) {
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
