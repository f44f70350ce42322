//! Chooses how many cells a thread takes, and in which direction, from a rough count of instructions for each cell.

use super::Target;
use crate::cell::CellFunction;
use rsc_ir::analysis::{Access, AffineForms, accesses};
use rsc_ir::{BinaryOp, BlockId, Function, Op, Scalar};
use rustc_hash::FxHashSet;
use std::hash::BuildHasher;

const TILES: [[u32; 2]; 14] =
    [[1, 1], [2, 1], [4, 1], [8, 1], [16, 1], [1, 2], [2, 2], [4, 2], [8, 2], [1, 4], [2, 4], [4, 4], [1, 8], [2, 8]];

/// The most instructions, counted by lane, in the cells of a tile together: if they share loads, and if not.
const MAX_SHARING_TILE_SIZE: f32 = 16_000.0;
const MAX_TILE_SIZE: f32 = 2_400.0;
/// The work for one cell past which a thread's latency is its arithmetic, not its wait for memory.
const LONG_CELL: f32 = 100.0;
/// What finding its cells costs a thread.
const THREAD_COST: f32 = 40.0;
/// What any one read or write of memory costs.
const ACCESS_COST: f32 = 8.0;
/// What a write of part of a word costs.
const PARTIAL_WRITE_COST: f32 = 120.0;
/// How much more a write costs when it fills only part of each 32-byte sector.
const SPLIT_WRITE_FACTOR: f32 = 4.0;
/// How many rounds a loop is taken to have.
const ROUNDS: f32 = 16.0;
/// What doubling a tile costs in registers, and so in threads that hide latency.
const DOUBLING_PENALTY: f32 = 1.04;

struct Model<'f> {
    function: &'f Function,
    forms: AffineForms<'f>,
}

/// How one access moves from cell to cell.
struct Pattern {
    fingerprint: u64,
    steps: [u64; 2],
    /// The bytes from one cell's to the next's along x, if that is a constant.
    stride: Option<u32>,
    bytes: u32,
    lanes: f32,
    writes: bool,
    /// Whether neighbouring cells' accesses can become one.
    merges: bool,
    /// How many times it runs.
    weight: f32,
}

impl Pattern {
    /// What one cell's access costs, in a tile this wide.
    fn cost(&self, across: u32) -> f32 {
        let Some(stride) = self.stride.filter(|stride| (1..=16).contains(stride)) else {
            return if self.writes && self.bytes < 4 { PARTIAL_WRITE_COST } else { ACCESS_COST };
        };
        let row_bytes = stride * across;
        let at_once = if self.merges { row_bytes.min(16) } else { stride };
        // A thread that takes several accesses for its row leaves gaps in each access of its warp.
        let pieces = (row_bytes / at_once) as f32;
        let base = match (self.writes, at_once < 4) {
            (true, true) => PARTIAL_WRITE_COST * pieces,
            (true, false) if pieces > 1.0 => ACCESS_COST * pieces * SPLIT_WRITE_FACTOR,
            _ => ACCESS_COST * if self.merges { pieces } else { pieces.sqrt() },
        };
        base * self.bytes.min(stride) as f32 / at_once as f32
    }
}

impl Model<'_> {
    fn pattern(&mut self, access: &Access<'_>, is_apart: bool) -> Pattern {
        let form = self.forms.form(access.offset);
        let stride = match form.step(0).terms[..] {
            [((None, None), bytes)] => u32::try_from(bytes).ok(),
            _ => None,
        };
        let is_aligned = form.terms.iter().all(|&((axis, factor), n)| match (axis, factor) {
            (Some(0), _) | (None, None) => true,
            (_, Some(offset)) if self.function.params()[3..].contains(&offset) => true,
            _ => n.trailing_zeros() + factor.map_or(0, |it| self.function.bounds(it).int().trailing_zeros()) >= 4,
        });
        let value = access.inst.results.first().or(access.inst.args.get(2));
        Pattern {
            fingerprint: form.fingerprint().wrapping_add(rustc_hash::FxBuildHasher.hash_one(access.region)),
            steps: [0, 1].map(|axis| form.step(axis).fingerprint()),
            stride,
            bytes: access.bytes,
            lanes: value.map_or(1.0, |&value| self.function.ty(value).lanes.into()),
            writes: access.writes,
            merges: is_aligned && !is_apart && !matches!(access.inst.op, Op::Atomic(_)),
            weight: if access.within_loop.is_some() { ROUNDS } else { 1.0 },
        }
    }

    /// Adds up a block's instructions by the axes along which they vary, and gives its size. With `apart`, the cells
    /// share nothing.
    fn work(&self, block: BlockId, weight: f32, apart: bool, work: &mut Work) -> f32 {
        let function = self.function;
        let mut size = 0.0;
        for inst in function.insts(block) {
            let diverges = inst.op.is_construct() && self.forms.varying.iter().any(|it| it.diverges(inst));
            work.has_divergent_loop |= inst.op == Op::Loop && (diverges || apart);
            work.apart.extend(inst.op.accesses().iter().map(|_| apart));
            let rounds = if inst.op == Op::Loop { ROUNDS } else { 1.0 };
            size += inst.blocks.iter().map(|&it| self.work(it, weight * rounds, apart || diverges, work)).sum::<f32>();
            let Some(&result) = inst.results.first().filter(|_| !matches!(inst.op, Op::Construct | Op::Extract(_)))
            else {
                continue;
            };
            let is_long_division = function.ty(result).scalar == Scalar::I64
                && matches!(inst.op, Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem));
            let lanes = f32::from(function.ty(result).lanes) * if is_long_division { 100.0 } else { 1.0 };
            let [x, y] = [0, 1].map(|axis| apart || self.forms.varying[axis].value(result));
            work.by_axes[usize::from(x) + 2 * usize::from(y)] += weight * lanes;
            size += lanes;
        }
        size
    }
}

#[derive(Default)]
struct Work {
    /// Uniform, varying along x, along y, along both.
    by_axes: [f32; 4],
    has_divergent_loop: bool,
    /// By access, in source order: whether cells reach it one at a time.
    apart: Vec<bool>,
}

/// What a tile's accesses cost, less what sharing loads saves of the work that was counted for each cell.
fn memory_cost(patterns: &[Pattern], [across, down]: [u32; 2]) -> f32 {
    let mut seen = FxHashSet::default();
    let mut cost = 0.0;
    for pattern in patterns {
        let each = pattern.cost(across);
        for (column, row) in
            (0..down).flat_map(|row| (0..across).map(move |column| (u64::from(column), u64::from(row))))
        {
            let moved = pattern.steps[0].wrapping_mul(column).wrapping_add(pattern.steps[1].wrapping_mul(row));
            if pattern.writes || seen.insert(pattern.fingerprint.wrapping_add(moved)) {
                cost += pattern.weight * each;
            } else if !pattern.steps.contains(&0) {
                // The load, its address, and most likely a conversion of each lane.
                cost -= pattern.weight * (2.0 + 2.0 * pattern.lanes);
            }
        }
    }
    cost
}

/// Whether a cell loads anything that the next along an axis does too.
fn shares_loads(patterns: &[Pattern], axis: usize) -> bool {
    let loads = || patterns.iter().filter(|it| !it.writes);
    let own: FxHashSet<_> = loads().map(|it| it.fingerprint).collect();
    loads().any(|it| own.contains(&it.fingerprint.wrapping_add(it.steps[axis])))
}

/// Gives the tile for `function`, which is the cell function or its interior, and how wide a workgroup may lie.
pub(super) fn choose(
    target: &mut Target<'_, '_>,
    cell: &CellFunction,
    function: &Function,
    in_sequence: bool,
) -> ([u32; 2], u32) {
    let mut model = Model { function, forms: AffineForms::new(function) };
    for (position, &offset) in function.params()[3..].iter().enumerate() {
        model.forms.define_own_cell(offset, cell.operands.get(position).and_then(|it| it.bytes));
    }
    let all = accesses(function);
    let mut work = Work::default();
    let emulation = crate::floats::software_cost(function, target.device) as f32;
    let size = model.work(Function::BODY, 1.0, false, &mut work) + emulation;
    let far = all.iter().zip(&work.apart).filter(|(it, _)| it.space().is_some());
    let patterns: Vec<_> = far.map(|(it, &is_apart)| model.pattern(it, is_apart && it.writes)).collect();

    let cost = |tile @ [across, down]: [u32; 2]| {
        let cells = (across * down) as f32;
        let [uniform, along_x, along_y, along_both] = work.by_axes;
        let arithmetic = uniform + along_x * across as f32 + along_y * down as f32 + along_both * cells;
        // Cells that loop apart gain nothing from each other, and a thread waits for the sum of them.
        let penalty = if work.has_divergent_loop { 1.15 } else { DOUBLING_PENALTY };
        (THREAD_COST + arithmetic + memory_cost(&patterns, tile)).max(cells) / cells * penalty.powf(cells.log2())
    };
    let shares_rows = shares_loads(&patterns, 1);
    let shares = shares_rows || shares_loads(&patterns, 0);
    let is_long = work.by_axes.iter().sum::<f32>() > LONG_CELL;
    let facts = target.facts;
    let to_fill_a_word = patterns.iter().filter(|it| it.writes).map(|it| 4 / it.bytes.max(1)).fold(1, u32::max);
    // Locals that stay in memory are indexed at run time, and cost a GPU more the more of them a thread has.
    let most_cells = if function.locals.is_empty() {
        facts.max_tile_cells.filter(|_| is_long).map_or(u32::MAX, |most| most.max(to_fill_a_word))
    } else {
        1
    };
    // Atomics keep the unit that serves loads busy, so it has no time for loads that use half of each line.
    let counts = !shares && all.iter().any(|it| matches!(it.inst.op, Op::Atomic(_)));
    let widest_stride = patterns.iter().filter_map(|it| it.stride).fold(1, u32::max);
    let most_cells = if counts { most_cells.min(16 / widest_stride) } else { most_cells };
    let is_allowed = |&[across, down]: &[u32; 2]| {
        let cells = across * down;
        let fits = size * cells as f32 <= if shares { MAX_SHARING_TILE_SIZE } else { MAX_TILE_SIZE };
        cells == 1 || fits && cells <= most_cells && (down == 1 || shares_rows && !in_sequence && !facts.single_row)
    };
    let tile = TILES.into_iter().filter(is_allowed).map(|tile| (cost(tile), tile)).min_by(|a, b| a.0.total_cmp(&b.0));
    let tile = tile.map_or([1, 1], |it| it.1);
    let max_width_log2 = match (work.has_divergent_loop, shares_rows || tile == [1, 1]) {
        // Cells close together tend to loop alike.
        (true, _) => 3,
        (false, true) => 5,
        (false, false) => 8,
    };
    if is_long && tile != [1, 1] {
        // A thread that loops hides latency by itself, the more so if it loads what every other thread does.
        let threads = |it: &Pattern| if it.steps == [0; 2] { 384 } else { 1024 };
        let looped = patterns.iter().filter(|it| it.weight > 1.0);
        target.plan.threads_per_unit = looped.map(threads).max().or(Some(2048));
    }
    (tile, max_width_log2)
}
