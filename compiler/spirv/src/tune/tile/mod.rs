//! Chooses a thread's tile and its workgroup's shape, from how addresses move with the coordinates, from the registers
//! that the device has, and from the size of the launch.

mod patterns;
mod work;

pub(super) use patterns::walks_columns;
pub(super) use work::{most_rounds, total_work, written_size};

use super::Target;
use super::contraction::is_reproducible;
use super::origins::{Origin, origins};
use crate::abi::{Alternative, SMALL_LOCAL_BYTES, Tiling};
use crate::cell::{CellFunction, Space};
use patterns::{Pattern, Step, memory_cost, shared_loads};
use rsc_ir::analysis::{AffineForms, accesses, use_counts};
use rsc_ir::{Function, Op};
use work::Work;

#[rustfmt::skip]
const TILES: [[u32; 2]; 17] = [
    [1, 1], [2, 1], [4, 1], [8, 1], [16, 1], [1, 2], [2, 2], [4, 2], [8, 2], [1, 4], [2, 4], [4, 4], [1, 8], [2, 8],
    [8, 4], [4, 8], [8, 8],
];

/// The share of a family's tile size that is allowed where cells share no loads, and so gain less.
const UNSHARED_SIZE: f32 = 0.15;
/// The size that any family allows where they do not.
const LEAST_SIZE: f32 = 500.0;
/// The work for one cell past which a thread's latency is its arithmetic, not its wait for memory.
const LONG_CELL: f32 = 100.0;
/// What finding its cells costs a thread.
const THREAD_COST: f32 = 40.0;
/// What doubling a tile costs in registers, and so in threads that hide latency.
const DOUBLING_PENALTY: f32 = 1.04;
/// The loads that a cell of a 7 x 7 window shares with the next.
const WIDE_WINDOW_LOADS: usize = 42;
/// With more, as in an unrolled search, cells side by side run out of registers for conditions.
const MANY_SELECTIONS: u32 = 100;
/// The registers that a thread needs for finding its cells, and for addresses.
const THREAD_REGISTERS: f32 = 6.0;
/// The warps that keep a compute unit issuing while each waits for its own last instruction.
const WARPS_PER_UNIT: u32 = 16;

/// What is known of a cell function, for judging tiles.
struct Model {
    work: Work,
    patterns: Vec<Pattern>,
    /// By axis, how many loads a cell shares with the next.
    shared: [usize; 2],
    has_atomics: bool,
    stores_bytes: bool,
    /// The size of the locals that workgroup memory would suit.
    local_bytes: u32,
}

impl Model {
    fn of(target: &Target<'_, '_>, cell: &CellFunction, function: &Function) -> Self {
        let mut forms = AffineForms::new(function);
        for (position, &offset) in function.params()[3..].iter().enumerate() {
            forms.define_own_cell(offset, cell.operands.get(position).and_then(|it| it.bytes));
        }
        let (all, mut work) = (accesses(function), Work::of(function, &forms.varying, target.module.precision));
        work.size += crate::floats::software_cost(function, target.device) as f32;
        let origins = origins(function, &forms.varying[0]);
        let is_nearby = |space| matches!(target.spaces[space], Space::Workgroup(..));
        let gathers = all.iter().any(|it| matches!(it.inst.op, Op::Atomic(_)) && it.space().is_some_and(is_nearby));
        let far = all.iter().zip(&work.apart).filter(|(it, _)| it.space().is_some());
        let patterns: Vec<_> = far
            .map(|(it, &apart)| {
                Pattern::of(target, function, &mut forms, it, origins[it.offset.index()], apart, gathers)
            })
            .collect();
        Self {
            shared: [0, 1].map(|axis| shared_loads(&patterns, axis).count()),
            has_atomics: all.iter().any(|it| matches!(it.inst.op, Op::Atomic(_))),
            stores_bytes: target.device.features.storage8,
            local_bytes: function
                .locals
                .iter()
                .map(|it| it.bytes.next_multiple_of(16))
                .filter(|&it| it > SMALL_LOCAL_BYTES)
                .sum(),
            work,
            patterns,
        }
    }

    fn shares(&self) -> bool {
        self.shared != [0; 2]
    }

    /// Whether cells share enough to be worth a long tile. A table that they all read is cheap to load again, and so is
    /// a window of wide cells, which need no conversion; the two together are not.
    fn repays_long_code(&self) -> bool {
        let is_table = |it: &Pattern| it.steps == [Step::Stays; 2];
        let has_window = [0, 1].into_iter().any(|axis| !shared_loads(&self.patterns, axis).all(is_table));
        let costs_more = |it: &Pattern| !it.writes && (it.bytes <= 8 || is_table(it));
        let [once, by_column, by_row, by_cell] = self.work.instructions.0;
        once + by_column + by_row > by_cell.max(LONG_CELL)
            || self.shares() && self.work.has_loop
            || has_window && self.patterns.iter().any(costs_more)
    }

    fn is_transposed(&self) -> bool {
        self.patterns.iter().any(Pattern::is_transposed)
    }

    /// Whether cells share so much in both directions that the squarest tile is best, however narrow its accesses.
    fn is_wide_window(&self) -> bool {
        self.shared.iter().all(|&loads| loads >= WIDE_WINDOW_LOADS) && !self.work.has_loop
    }

    /// Whether it is transposed by nothing but reads of whole words.
    fn turns_words(&self) -> bool {
        self.is_transposed() && self.patterns.iter().all(|it| it.turns_words() == it.is_transposed())
    }

    /// Whether what differs from one cell to the next in a row takes little time.
    fn is_light(&self) -> bool {
        self.work.instructions.in_tile([2, 1]) - self.work.instructions.in_tile([1, 1]) <= LONG_CELL
    }

    /// Whether a cell is light, and has loads enough in flight by itself: wide ones, or words that lie apart.
    fn streams_wide_cells(&self) -> bool {
        let is_wide = |it: &Pattern| {
            it.stride
                .is_some_and(|stride| stride == 16 && it.bytes > 8 || stride > it.bytes && it.bytes >= 4 && !it.writes)
        };
        self.is_light() && !self.work.has_loop && self.patterns.iter().any(is_wide)
    }

    /// Whether each cell stores a record field by field.
    fn writes_fields(&self) -> bool {
        let is_field = |it: &&Pattern| it.writes && !it.is_atomic && it.stride.is_some_and(|stride| stride > it.bytes);
        self.patterns.iter().filter(is_field).count() > 1
    }

    fn totals_columns(&self) -> bool {
        self.patterns.iter().any(Pattern::totals_column)
    }

    fn samples(&self) -> bool {
        self.patterns.iter().any(|it| it.origin == Origin::Sampling)
    }

    /// Whether a loop goes through the rows of a window, which the cells above and below then find in the cache.
    fn is_window_by_rows(&self) -> bool {
        shared_loads(&self.patterns, 0)
            .any(|it| it.weight > 1.0 && matches!(it.steps, [Step::Near(_), Step::Far | Step::Irregular]))
    }

    /// Whether much of a cell's work depends on x alone.
    fn shares_down_columns(&self) -> bool {
        let [_, by_column, _, by_cell] = self.work.instructions.0;
        by_column > (by_cell / 4.0).max(THREAD_COST)
    }

    fn is_warp(&self) -> bool {
        self.patterns.iter().any(|it| it.crosses_rows)
    }

    /// Whether each cell's loops read what its whole row or its whole column of cells does, as in a product.
    fn is_product(&self) -> bool {
        let looped = |steps: fn([Step; 2]) -> bool| self.patterns.iter().any(|it| it.weight > 1.0 && steps(it.steps));
        looped(|[x, y]| x == Step::Stays && y != Step::Stays) && looped(|[x, y]| x != Step::Stays && y == Step::Stays)
    }

    /// Whether so many cells side by side would leave gaps in a warp's accesses, and share nothing for it. A device that
    /// cannot store bytes must still fill words.
    fn leaves_gaps(&self, across: u32) -> bool {
        let is_gapped = |it: &Pattern| it.stride.is_some_and(|bytes| bytes >= 16 || it.writes && bytes * across > 16);
        let needs_words = !self.stores_bytes && self.patterns.iter().any(|it| it.writes && it.bytes < 4);
        let skips = |it: &Pattern| it.stride.is_some_and(|bytes| bytes > it.bytes && bytes * across > 16);
        (across > 1 && !self.is_transposed() && !needs_words)
            && self.patterns.iter().any(|it| {
                is_gapped(it) && (!self.shares() || self.streams_wide_cells()) || skips(it) && !self.is_product()
            })
    }

    /// What one cell of a tile costs.
    fn cost(&self, tile: [u32; 2]) -> f32 {
        let cells = (tile[0] * tile[1]) as f32;
        let total =
            THREAD_COST + self.work.instructions.in_tile(tile) + memory_cost(&self.patterns, tile, self.stores_bytes);
        // Cells that loop apart gain nothing from each other, and a thread waits for the sum of them.
        let penalty = |axis: usize| {
            if self.work.loops_apart[axis] { 1.15 } else { DOUBLING_PENALTY }.powi(tile[axis].ilog2() as i32)
        };
        total.max(cells) / cells * penalty(0) * penalty(1)
    }

    /// What is live at once, and the part of a window that is kept for the cells that have yet to use it.
    fn registers(&self, tile @ [across, down]: [u32; 2]) -> f32 {
        let window = |axis| shared_loads(&self.patterns, axis).filter(move |it| it.steps[axis] != Step::Stays);
        let lanes = |axis| window(axis).map(|it| it.lanes).fold(0.0, f32::max);
        let width = if lanes(0) > 0.0 { (window(0).count() as f32).sqrt() } else { 0.0 };
        let kept = lanes(0) * (across - 1) as f32 + lanes(1) * (down - 1) as f32 * (across as f32 + width);
        THREAD_REGISTERS + self.work.registers(tile) + kept
    }

    /// The threads that a compute unit needs, if cells take long. One that loops hides latency by itself, the more so
    /// if it loads what other threads do.
    fn threads_per_unit(&self, target: &Target<'_, '_>) -> Option<u32> {
        let full = target.device.family().threads_per_unit;
        let threads =
            |it: &Pattern| if it.steps == [Step::Stays; 2] || self.is_product() { full * 3 / 16 } else { full / 2 };
        let looped = self.patterns.iter().filter(|it| it.weight > 1.0).map(threads).max();
        // Cells that share nothing gain little from a tile, and its longer code takes a short launch longer to fetch.
        let straight = if self.shares() { full * 3 / 4 } else { full * 3 };
        let is_long = self.work.instructions.in_tile([1, 1]) > LONG_CELL || looped.is_some();
        (is_long || self.samples()).then_some(looped.unwrap_or(straight))
    }

    /// A device that cannot store bytes must fill words.
    fn least_cells(&self) -> u32 {
        let partial_writes = self.patterns.iter().filter(|it| it.writes && !self.stores_bytes);
        partial_writes.map(|it| 4 / it.bytes.max(1).next_power_of_two()).fold(1, u32::max)
    }

    fn most_cells(&self, target: &Target<'_, '_>, function: &Function) -> u32 {
        // Locals that stay in memory are indexed at run time, and cost a GPU more the more of them a thread has.
        if !function.locals.is_empty() {
            return 1;
        }
        let mut most = match () {
            () if self.work.selections > MANY_SELECTIONS => self.least_cells(),
            () if self.streams_wide_cells() => self.least_cells().max(2),
            () if self.turns_words() && !self.shares() => 4,
            () if self.is_product() || self.is_transposed() => 64,
            // Each load of a warp then lies in few enough lines of the cache.
            () if self.patterns.iter().filter(|it| it.crosses_rows).count() >= 4 => 4,
            () if self.samples() => 8,
            () => 16,
        };
        if let Some((cells, threads)) = target.facts.cells_per_unit.zip(self.threads_per_unit(target)) {
            // With few waves of threads, the last one's wait for four scattered words or more is much of the launch.
            let sampled = self.patterns.iter().filter(|it| it.origin == Origin::Sampling && !it.writes);
            let waits = sampled.map(|it| it.bytes).sum::<u32>() >= 16
                && !self.work.has_loop
                && cells < 8 * target.device.family().threads_per_unit;
            most = most.min(self.least_cells().max(if waits { 1 } else { (cells + threads / 2) / threads }));
        }
        // Atomics keep the unit that serves loads busy, so it has no time for loads that use half of each line.
        if self.has_atomics && !self.shares() && !self.totals_columns() {
            let strides = self.patterns.iter().map(|it| if let Step::Near(stride) = it.steps[0] { stride } else { 1 });
            most = most.min(16 / strides.fold(1, u32::max));
        }
        most
    }

    fn tiling(&self, target: &Target<'_, '_>, cells: [u32; 2]) -> Tiling {
        let max_width_log2 = match () {
            () if self.patterns.iter().any(|it| it.writes && it.is_transposed() && it.weight == 1.0) => 2,
            // Cells close together tend to loop alike, and a squarish warp reads few rows either way.
            () if self.work.loops_apart[0] && !self.samples() || self.is_transposed() || self.is_warp() => 3,
            () if self.is_product() || self.is_wide_window() || self.is_window_by_rows() => 4,
            () if self.shared[1] > 0 || cells[0] == 1 || self.samples() => 5,
            () => 8,
        };
        // A launch of few threads is cut small enough that every unit gets several workgroups.
        let threads = target.facts.cells_per_unit.map_or(u32::MAX, |count| count / (cells[0] * cells[1]));
        let workgroup_size = (1 << (threads / 4).max(32).ilog2()).min(target.workgroup_size());
        let workgroup_size = workgroup_size.min(if self.turns_words() { 128 } else { u32::MAX });
        // Where all threads are resident at once anyway, this tells a driver that each may take more registers.
        let is_resident = self.work.has_loop && threads < target.device.family().threads_per_unit / 4;
        let workgroup_size = match () {
            // A warp waits for its slowest cell in every round, so a unit's few cells are better dealt over many. On
            // lavapipe, the lanes that such a workgroup leaves empty would loop too, perhaps for ever.
            () if self.work.has_divergent_loop() && is_resident && !target.device.may_be_lavapipe() => {
                1 << (threads / WARPS_PER_UNIT).clamp(1, 32).ilog2()
            }
            () if is_resident => 32,
            () => workgroup_size,
        };
        let with_locals = target.device.threads_with_locals_nearby(self.local_bytes, 0);
        let workgroup_size = workgroup_size.min(with_locals.unwrap_or(u32::MAX));
        Tiling { cells, max_width_log2, workgroup_size }
    }

    /// What might beat the best tiling, where caches and occupancy decide, which the model knows little of.
    fn alternatives(&self, target: &Target<'_, '_>, best: Tiling, other_tiles: [Option<[u32; 2]>; 2]) -> Vec<Tiling> {
        let is_irregular = self.is_transposed() || self.is_warp() || self.is_product();
        let is_gather = self.patterns.iter().any(|it| it.steps.contains(&Step::Irregular));
        let is_steered = |it: &Pattern| it.steps[0] == Step::Irregular && (it.writes || it.origin != Origin::Data);
        let mut alternatives = Vec::new();
        if is_irregular || is_gather || self.shares() || self.work.has_divergent_loop() {
            alternatives.extend(other_tiles.into_iter().flatten().map(|cells| self.tiling(target, cells)));
        }
        if is_irregular {
            let widths = [best.max_width_log2 - 1, best.max_width_log2 + 1];
            alternatives.extend(widths.map(|max_width_log2| Tiling { max_width_log2, ..best }));
        } else if self.work.has_divergent_loop() || self.patterns.iter().any(is_steered) {
            let widths = [3, 5, 8].into_iter().filter(|&it| it != best.max_width_log2);
            alternatives.extend(widths.map(|max_width_log2| Tiling { max_width_log2, ..best }));
        }
        if self.local_bytes > 0 && best.workgroup_size > 64 {
            alternatives.push(Tiling { workgroup_size: 64, ..best });
        }
        if !is_irregular && self.shares() && best.max_width_log2 > 4 {
            alternatives.push(Tiling { max_width_log2: 4, workgroup_size: best.workgroup_size.min(128), ..best });
        }
        if (is_irregular || (is_gather || self.shares()) && best.cells != [1, 1]) && best.workgroup_size > 1 {
            alternatives.push(Tiling { workgroup_size: best.workgroup_size / 2, ..best });
        }
        alternatives
    }
}

/// Gives the tiling for `function`, which is the cell function or its interior. With `in_sequence`, the cells of a
/// tile run one after another.
pub(super) fn choose(
    target: &mut Target<'_, '_>,
    cell: &CellFunction,
    function: &Function,
    in_sequence: bool,
) -> Tiling {
    let (model, family) = (Model::of(target, cell, function), target.device.family());
    let within_loop_limit = target.device.loop_limit.map_or(u32::MAX, |limit| {
        // A reduction's thread takes many tiles, and its own loops count too.
        let rounds = most_rounds(&cell.function, Function::BODY).saturating_add(1);
        if in_sequence && rounds > 1 { 1 } else { limit / 2 / rounds }
    });
    let most_cells = model.most_cells(target, function).min(within_loop_limit);
    let tile_size = family.tile_size as f32;
    let most_size = if model.repays_long_code() { tile_size } else { (tile_size * UNSHARED_SIZE).max(LEAST_SIZE) };
    // A kernel that never looks at y is most likely launched over one row.
    let uses_y = use_counts(function)[function.params()[1].index()] > 0 || model.totals_columns();
    let may_be_tall = uses_y && !in_sequence && !target.facts.single_row;
    let fits = |tile: [u32; 2], most_cells: u32| {
        let (cells, down) = (tile[0] * tile[1], tile[1]);
        cells == 1
            || (cells <= most_cells && (down == 1 || may_be_tall))
                && !model.leaves_gaps(tile[0])
                && (tile[0] <= 2 || !model.is_wide_window())
                && model.work.size * cells as f32 <= most_size
                && (in_sequence || cells <= family.reordered_cells || model.registers(tile) <= family.registers as f32)
    };
    let is_likely = |tile: &[u32; 2]| {
        tile[1] == 1
            || model.shared[1] > 0
            || model.is_transposed()
            || model.samples()
            || model.shares_down_columns()
            || model.totals_columns()
            || tile[1] == 2 && model.writes_fields()
            || model.patterns.iter().any(|it| it.scatters && it.is_atomic)
    };
    let likely = TILES.into_iter().filter(is_likely).filter(|&tile| fits(tile, most_cells));
    let mut tiles: Vec<_> = likely.map(|tile| (model.cost(tile), tile)).collect();
    tiles.sort_by(|a, b| a.0.total_cmp(&b.0));
    let best = model.tiling(target, tiles[0].1);
    let cells = best.cells[0] * best.cells[1];
    if cells > 1 || model.work.has_loop {
        target.plan.cells_per_unit = model.threads_per_unit(target).map(|threads| threads.saturating_mul(cells));
    }
    if in_sequence {
        return best;
    }
    if target.plan.cells_per_unit.is_none() && best.cells[0] > model.least_cells() {
        let tiling = model.tiling(target, [model.least_cells(), 1]);
        target.plan.for_few_cells = Some((family.threads_per_unit / 2, tiling));
    }
    // How many samples a thread best takes depends on the speed of memory, and on which way they run.
    let is_open = (model.samples() || model.is_warp()) && function.locals.is_empty();
    let most_offered = if is_open { 2 * most_cells } else { most_cells };
    let is_offered = |tile: &[u32; 2]| TILES.contains(tile) && fits(*tile, most_offered.min(within_loop_limit));
    let other_tiles = match best.cells {
        [1, 1] => [[[4, 1], [2, 1]], [[1, 4], [1, 2]]].map(|tiles| tiles.into_iter().find(is_offered)),
        [across, down] => [
            tiles.iter().map(|it| it.1).find(|tile| tile[0] * tile[1] < cells),
            [[across, 2 * down], [across / 2, 2 * down]].into_iter().find(is_offered),
        ],
    };
    let may_retile = is_reproducible(&cell.function);
    let mut alternatives = model.alternatives(target, best, if may_retile { other_tiles } else { [None; 2] });
    // Four records fill whole vectors, which may outweigh the gaps between them.
    if may_retile && model.writes_fields() && best.cells[0] < 4 && most_cells >= 4 && model.work.size * 4.0 <= most_size
    {
        alternatives.push(model.tiling(target, [4, 1]));
    }
    target.plan.alternatives.extend(alternatives.into_iter().map(Alternative::Tiling));
    if let Some(Alternative::Tiling(tiling)) = target.facts.alternative { tiling } else { best }
}
