//! Maps a dispatch's threads to tiles of cells, as [`Entry::dispatches`](crate::abi::Entry::dispatches) lays them out, and runs the cells of a tile.
//!
//! A whole tile in the interior runs its cells side by side. The cells of any other run one at a time: in a loop, or,
//! where every edge of an image has such tiles, shared out over the workgroup so that no thread is left with many.

use super::layout::CellLayout;
use super::{EntryShape, Stages};
use crate::abi::{Grid, Word};
use crate::cell::{CellFunction, List, barrier, built_in};
use crate::tune::{Tuning, widen};
use rsc_ir::analysis::Guard;
use rsc_ir::passes::inline_into;
use rsc_ir::{Axis, Builder, Comparison, GpuOp, Query, Value, Values};

impl Stages<'_> {
    /// Runs the cell function, with `more` as its last arguments, on each of the thread's cells.
    pub(super) fn run_cells(
        &mut self,
        b: &mut Builder<'_>,
        shape: EntryShape,
        cell: &CellFunction,
        tuning: &Tuning,
        more: &[Value],
    ) {
        let layout = CellLayout::new(&mut self.lowering, b, shape);
        let mut run = |b: &mut Builder<'_>, group: [Value; 3]| {
            let corner = layout.corner(b, group);
            if shape.team_log2 > 0 {
                return self.run_cell_or_stand_in(b, &layout, corner, cell);
            }
            let Some(sifting) = &tuning.sifting else {
                return self.run_tile(b, &layout, shape, corner, Work { cell, tuning, more });
            };
            let first_try = CellFunction { function: sifting.function.clone(), operands: cell.operands.clone() };
            sifting.list.clear(b);
            self.run_tile(b, &layout, shape, corner, Work { cell: &first_try, tuning, more });
            barrier(b);
            layout.for_each_listed(b, (sifting.list, [1, 1]), shape.workgroup_size, |b, x, y| {
                let arguments = self.arguments(b, cell, [x, y, corner[2]], more);
                inline_into(b, &cell.function, &arguments);
            });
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

    fn run_cell_or_stand_in(&mut self, b: &mut Builder<'_>, layout: &CellLayout, at: [Value; 3], cell: &CellFunction) {
        let mut is_own = b.bool(true);
        let at = [0, 1, 2].map(|axis| {
            let is_inside = b.compare(Comparison::SLt, at[axis], layout.end[axis]);
            is_own = b.and(is_own, is_inside);
            b.select(is_inside, at[axis], layout.begin[axis])
        });
        let arguments = self.arguments(b, cell, at, &[is_own]);
        inline_into(b, &cell.function, &arguments);
    }

    fn run_tile(
        &mut self,
        b: &mut Builder<'_>,
        layout: &CellLayout,
        shape: EntryShape,
        corner: [Value; 3],
        work: Work<'_>,
    ) {
        let Work { cell, tuning, more } = work;
        let [x, y, z] = corner;
        let [across, down] = tuning.tiling.cells.map(|count| count as i32);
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
        if let Some(staged) = &tuning.staged {
            let arguments: Vec<_> = arguments.iter().map(|arguments| [arguments, &[is_whole][..]].concat()).collect();
            widen(b, staged, &arguments);
        }
        let function = tuning.interior.as_ref().map_or(&cell.function, |interior| &interior.function);
        let side_by_side = |b: &mut Builder<'_>| {
            if tuning.staged.is_some() {
                return Values::new();
            } else if arguments.len() > 1 && more.is_empty() {
                widen(b, function, &arguments);
            } else {
                // Cells that share an accumulator must run one after another.
                arguments.iter().for_each(|arguments| _ = inline_into(b, function, arguments));
            }
            Values::new()
        };
        let shares_out =
            (tuning.interior.is_some() || tuning.staged.is_some()) && arguments.len() > 1 && shape.grid == Grid::Tiled;
        let list = shares_out.then(|| self.list_edge_tiles(b, layout, shape, corner, is_whole));
        let mut one_cell = |b: &mut Builder<'_>, x, y| {
            let arguments = self.arguments(b, cell, [x, y, z], more);
            inline_into(b, &cell.function, &arguments);
        };
        b.choose(is_whole, &[], side_by_side, |b| {
            if (arguments.len() > 1 || tuning.interior.is_some()) && list.is_none() {
                layout.for_each_inside(b, 1, y, |b, y| layout.for_each_inside(b, 0, x, |b, x| one_cell(b, x, y)));
            }
            Values::new()
        });
        if let Some(list) = list {
            layout.for_each_listed(b, (list, shape.cells), shape.workgroup_size, one_cell);
        }
    }

    /// Lists the tiles that have cells but are not whole.
    fn list_edge_tiles(
        &mut self,
        b: &mut Builder<'_>,
        layout: &CellLayout,
        shape: EntryShape,
        corner: [Value; 3],
        is_whole: Value,
    ) -> List {
        let list = List::new(&mut self.lowering.spaces, shape.workgroup_size);
        list.clear(b);
        let starts_inside = [0, 1].map(|axis| b.compare(Comparison::SLt, corner[axis], layout.end[axis]));
        let is_edge = starts_inside.into_iter().fold(b.not(is_whole), |all, one| b.and(all, one));
        b.when(is_edge, |b| list.add(b, [corner[0], corner[1]]));
        barrier(b);
        list
    }

    fn arguments(&mut self, b: &mut Builder<'_>, cell: &CellFunction, at: [Value; 3], more: &[Value]) -> Vec<Value> {
        let mut arguments = at.to_vec();
        for operand in &cell.operands {
            let mut offset = match self
                .lowering
                .spaces
                .object(operand.space)
                .filter(|_| self.lowering.own_cells.contains(&operand.space))
            {
                Some(object) => {
                    let (base, zero) = (self.lowering.word(b, Word::Base(object.clone())), b.i32(0));
                    b.sub(zero, base)
                }
                None => b.i32(0),
            };
            for (coordinate, query) in at.into_iter().zip([Query::CellBytes, Query::RowPitch, Query::SlicePitch]).rev()
            {
                let stride = match operand.bytes {
                    Some(bytes) if query == Query::CellBytes => b.u32(bytes),
                    _ => self.lowering.query(b, operand.space, query),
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
