//! Covers a range of cells with dispatches.
//!
//! A thread computes a tile of [`Entry::cells`] that is aligned to multiples of that size, and a workgroup lays its
//! threads out `1 << width_log2` wide.

use super::{Entry, Grid};

/// The workgroups on one axis that every Vulkan device allows.
const MAX_GROUPS: u32 = 65_535;

/// Enough threads to hide the latency of memory on one compute unit.
const THREADS_PER_UNIT: u32 = 2048;

/// The most tiles for a strided thread. It keeps clear of drivers that cut loops short, and of long waits.
const MAX_ROUNDS: u64 = 256;

/// One `vkCmdDispatch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// The first cell on each axis.
    pub begin: [u32; 3],
    /// One past the last; 1 on an axis that the launch lacks.
    pub end: [u32; 3],
    /// The logarithm of a workgroup's threads along x.
    pub width_log2: u32,
    /// The workgroups.
    pub groups: [u32; 3],
}

impl Entry {
    /// The dispatches that cover the cells from `begin` up to `end`, which is greater on every axis.
    ///
    /// They touch different cells, so they need no barrier between them.
    pub fn dispatches(&self, begin: [u32; 3], end: [u32; 3], compute_units: u32) -> impl Iterator<Item = Dispatch> {
        let cells = [self.cells[0], self.cells[1], 1];
        let origin = [0, 1, 2].map(|axis| begin[axis] - begin[axis] % cells[axis]);
        let threads = [0, 1, 2].map(|axis| (end[axis] - origin[axis]).div_ceil(cells[axis]));
        let width_log2 = self.width_log2(threads);
        let group_threads = [1 << width_log2, self.workgroup_size >> self.team_log2 >> width_log2, 1];
        let tiles = [0, 1, 2].map(|axis| threads[axis].div_ceil(group_threads[axis]));
        let pieces = match self.grid {
            Grid::Tiled => tiles.map(|count| count.div_ceil(MAX_GROUPS)),
            Grid::Strided | Grid::Single => [1; 3],
        };
        let (grid, workgroup_size) = (self.grid, self.workgroup_size);
        (0..pieces.iter().product()).map(move |piece: u32| {
            let mut dispatch = Dispatch { begin, end, width_log2, groups: [1; 3] };
            match grid {
                Grid::Single => {}
                Grid::Strided => {
                    let total: u64 = tiles.iter().map(|&count| u64::from(count)).product();
                    let resident = u64::from(compute_units.max(1) * (THREADS_PER_UNIT / workgroup_size));
                    let groups = total.div_ceil(MAX_ROUNDS).next_multiple_of(resident);
                    dispatch.groups[0] = groups.min(total).min(MAX_GROUPS.into()) as u32;
                }
                Grid::Tiled => {
                    let position = [piece % pieces[0], piece / pieces[0] % pieces[1], piece / pieces[0] / pieces[1]];
                    for axis in 0..3 {
                        let first = position[axis] * MAX_GROUPS;
                        let group_cells = group_threads[axis] * cells[axis];
                        let start = origin[axis] + first * group_cells;
                        dispatch.groups[axis] = (tiles[axis] - first).min(MAX_GROUPS);
                        dispatch.begin[axis] = start.max(begin[axis]);
                        dispatch.end[axis] = start.saturating_add(dispatch.groups[axis] * group_cells).min(end[axis]);
                    }
                }
            }
            dispatch
        })
    }

    /// As wide as the entry likes and the rows fill, and wider if there are too few rows for the rest of the threads.
    fn width_log2(&self, threads: [u32; 3]) -> u32 {
        if self.has_fixed_width {
            return self.max_width_log2;
        }
        let size_log2 = self.workgroup_size.ilog2() - self.team_log2;
        let [across, down, _] = threads.map(|count| count.next_power_of_two().ilog2());
        let mut width_log2 = across.min(self.max_width_log2).min(size_log2);
        while width_log2 > 5 && threads[0].next_multiple_of(1 << width_log2) - threads[0] > threads[0] / 32 {
            width_log2 -= 1;
        }
        width_log2.max(size_log2.saturating_sub(down))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(cells: [u32; 2]) -> Entry {
        Entry { workgroup_size: 256, cells, max_width_log2: 5, grid: Grid::Tiled, ..Entry::default() }
    }

    #[test]
    fn dispatches_cover_a_range_once_within_the_limit_on_groups() {
        let ranges = [
            ([0; 3], [1; 3]),
            ([3, 5, 1], [67, 41, 4]),
            ([7, 0, 0], [2_000_000_001, 1, 1]),
            ([0; 3], [1, 90_000_000, 1]),
            ([0; 3], [2, 2, 70_000]),
        ];
        for (cells, (begin, end)) in
            [[1, 1], [16, 1], [4, 4]].into_iter().flat_map(|cells| ranges.map(|range| (cells, range)))
        {
            let volume =
                |begin: [u32; 3], end: [u32; 3]| (0..3).map(|axis| u64::from(end[axis] - begin[axis])).product::<u64>();
            let mut covered = 0;
            for dispatch in entry(cells).dispatches(begin, end, 132) {
                let tile = [cells[0], cells[1], 1];
                let threads = [1 << dispatch.width_log2, 256 >> dispatch.width_log2, 1];
                for axis in 0..3 {
                    let origin = dispatch.begin[axis] / tile[axis] * tile[axis];
                    assert!(dispatch.groups[axis] <= MAX_GROUPS);
                    assert!(origin + dispatch.groups[axis] * threads[axis] * tile[axis] >= dispatch.end[axis]);
                    assert!(begin[axis] <= dispatch.begin[axis] && dispatch.end[axis] <= end[axis]);
                }
                covered += volume(dispatch.begin, dispatch.end);
            }
            assert_eq!(covered, volume(begin, end));
        }
    }
}
