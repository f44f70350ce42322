//! How each access to an allocation moves from cell to cell, and what a tile's accesses cost.

use crate::tune::Target;
use crate::tune::origins::Origin;
use rsc_ir::analysis::{Affine, AffineForms, MemoryAccess, accesses};
use rsc_ir::{BinaryOp, Function, Op};
use rustc_hash::FxHashSet;
use std::hash::BuildHasher;

/// What any one read or write of memory costs.
const ACCESS_COST: f32 = 8.0;
/// What a write of part of a word costs, if it takes atomics.
const PARTIAL_WRITE_COST: f32 = 120.0;
/// How much more a write costs when it fills only part of each 32-byte sector.
const SPLIT_WRITE_FACTOR: f32 = 4.0;
/// How much more an access costs when neighbouring threads reach different rows.
const ACROSS_ROWS_FACTOR: f32 = 3.0;

/// What one step along an axis does to an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Stays,
    /// It moves this many bytes, at most 16, in either direction.
    Near(u32),
    /// It moves steadily, but far: most likely to another row.
    Far,
    /// It depends on data, or on arithmetic that is not linear.
    Irregular,
}

pub(super) struct Pattern {
    fingerprint: u64,
    fingerprint_steps: [u64; 2],
    pub steps: [Step; 2],
    pub origin: Origin,
    /// The bytes that a step along x moves it, if they are at most a few lines of the cache.
    pub stride: Option<u32>,
    /// Whether a step along x may lead to any other row, as in a warp.
    pub crosses_rows: bool,
    /// Whether it writes words of an allocation irregularly. Those of neighbouring cells most likely still lie close.
    pub scatters: bool,
    pub is_atomic: bool,
    pub bytes: u32,
    pub lanes: f32,
    pub writes: bool,
    /// By axis, whether cells that lie along it reach the access one at a time, and so share nothing of it.
    apart: [bool; 2],
    /// Whether the accesses of cells that lie along the near axis can become one.
    merges: bool,
    /// How many times it runs.
    pub weight: f32,
}

/// The size of a step that is one number, and not zero.
fn constant(step: &Affine) -> Option<u32> {
    let mut terms = step.terms.iter().filter(|term| term.1 != 0);
    let (Some(&((_, None), bytes)), None) = (terms.next(), terms.next()) else { return None };
    bytes.unsigned_abs().try_into().ok()
}

fn step(forms: &AffineForms<'_>, step: &Affine) -> Step {
    let mut terms = step.terms.iter().filter(|term| term.1 != 0);
    match constant(step) {
        Some(bytes @ ..=16) => Step::Near(bytes),
        _ if terms.clone().next().is_none() => Step::Stays,
        _ if terms.any(|term| term.0.1.is_some_and(|by| forms.is_opaque(by))) => Step::Irregular,
        _ => Step::Far,
    }
}

impl Pattern {
    pub(super) fn of(
        target: &Target<'_, '_>,
        function: &Function,
        forms: &mut AffineForms<'_>,
        access: &MemoryAccess<'_>,
        origin: Origin,
        apart: [bool; 2],
        gathers: bool,
    ) -> Self {
        let form = forms.form(access.offset);
        let steps = [0, 1].map(|axis| step(forms, &form.step(axis)));
        let near_axis = u8::from(is_transposed(steps));
        let is_aligned = form.terms.iter().all(|&((axis, factor), n)| match (axis, factor) {
            (None, None) => true,
            (Some(axis), _) if axis == near_axis => true,
            (_, Some(offset)) if function.params()[3..].contains(&offset) => true,
            _ => n.trailing_zeros() + factor.map_or(0, |it| function.bounds(it).int().trailing_zeros()) >= 4,
        });
        let is_row = |factor| match function.op_of(factor) {
            Some((Op::Binary(BinaryOp::Mul), args)) => args.iter().any(|&it| target.is_row_pitch(function, it)),
            _ => false,
        };
        let is_atomic = matches!(access.inst.op, Op::Atomic(_));
        let is_object = access.space().is_some_and(|space| target.spaces.object(space).is_some());
        let crosses_rows = form.step(0).terms.iter().any(|term| term.0.1.is_some_and(is_row));
        let value = access.inst.results.first().or(access.inst.args.get(2));
        Self {
            fingerprint: form.fingerprint().wrapping_add(rustc_hash::FxBuildHasher.hash_one(access.region)),
            fingerprint_steps: [0, 1].map(|axis| form.step(axis).fingerprint()),
            steps,
            // Which way a warp runs depends on where it is, so no shape of tile suits it better.
            origin: if crosses_rows && origin == Origin::Sampling { Origin::Data } else { origin },
            stride: constant(&form.step(0)).filter(|&bytes| bytes <= 256),
            crosses_rows: crosses_rows && !is_atomic,
            scatters: steps[0] == Step::Irregular
                && access.writes
                && access.bytes >= 4
                && is_object
                && !(is_atomic && gathers),
            is_atomic,
            bytes: access.bytes,
            lanes: value.map_or(1.0, |&value| function.ty(value).lanes.into()),
            writes: access.writes,
            apart,
            merges: is_aligned && !(apart.contains(&true) && access.writes) && !is_atomic,
            weight: if access.within_loop.is_some() { super::work::ROUNDS } else { 1.0 },
        }
    }

    /// Whether it runs along a row as y grows, and across rows as x does.
    pub(super) fn is_transposed(&self) -> bool {
        is_transposed(self.steps)
    }

    /// Whether it is such a read, and so wide that a few threads down a column use up a sector between them.
    pub(super) fn turns_words(&self) -> bool {
        self.is_transposed() && !self.writes && self.bytes >= 4 && self.weight == 1.0
    }

    /// Whether it is an atomic on a word that all the cells of its column share, and no others.
    pub(super) fn totals_column(&self) -> bool {
        self.is_atomic && self.stride.is_some() && self.steps[1] == Step::Stays
    }

    /// What one cell's access costs in a tile.
    fn cost(&self, tile: [u32; 2], stores_bytes: bool) -> f32 {
        let partial_write = if stores_bytes { ACCESS_COST } else { PARTIAL_WRITE_COST };
        let axis = usize::from(self.is_transposed());
        let Step::Near(stride) = self.steps[axis] else {
            // These never merge, so the wider a tile, the more lines each access of a warp is spread over.
            let run_bytes = (self.bytes * tile[0]) as f32;
            let spread = match (self.steps[0], self.origin) {
                // Cells that lie together most likely vote for one word, as in a sum over blocks.
                (_, Origin::Coordinates) if self.is_atomic => 1.0,
                _ if self.scatters => SPLIT_WRITE_FACTOR * tile[0] as f32,
                (Step::Irregular, Origin::Sampling) => 0.75 + 0.25 * tile[0] as f32,
                (Step::Irregular, Origin::Coordinates) => (run_bytes / 16.0).max(1.0),
                _ => 1.0,
            };
            return spread * if self.writes && self.bytes < 4 { partial_write } else { ACCESS_COST };
        };
        let run_bytes = stride * tile[axis];
        let at_once = if self.merges { run_bytes.min(16) } else { stride };
        // A thread that takes several accesses for its run leaves gaps in each access of its warp.
        let pieces = (run_bytes / at_once) as f32;
        let base = match (self.writes, at_once < 4) {
            (true, true) if stores_bytes => partial_write * pieces.sqrt().sqrt(),
            (true, true) => partial_write * pieces,
            (true, false) if pieces > 1.0 => ACCESS_COST * pieces * SPLIT_WRITE_FACTOR,
            _ => ACCESS_COST * if self.merges { pieces } else { pieces.sqrt() },
        };
        base * self.bytes.min(stride) as f32 / at_once as f32
            * if axis == 1 && !self.turns_words() { ACROSS_ROWS_FACTOR } else { 1.0 }
    }
}

/// Whether the loops of neighbouring cells reach neighbouring bytes.
pub(in crate::tune) fn walks_columns(function: &Function) -> bool {
    let mut forms = AffineForms::new(function);
    let mut looped = accesses(function).into_iter().filter(|it| it.within_loop.is_some() && it.space().is_some());
    looped.any(|access| {
        let across = forms.form(access.offset).step(0);
        matches!(step(&forms, &across), Step::Near(_))
    })
}

fn is_transposed(steps: [Step; 2]) -> bool {
    matches!(steps, [Step::Far, Step::Near(_)])
}

/// What a tile's accesses cost, less what sharing loads saves of the work that was counted for each cell.
pub(super) fn memory_cost(patterns: &[Pattern], tile @ [across, down]: [u32; 2], stores_bytes: bool) -> f32 {
    let mut seen = FxHashSet::default();
    let mut cost = 0.0;
    for pattern in patterns {
        let (each, steps) = (pattern.cost(tile, stores_bytes), pattern.fingerprint_steps);
        let is_apart = [0, 1].into_iter().any(|axis| pattern.apart[axis] && tile[axis] > 1);
        for (column, row) in
            (0..down).flat_map(|row| (0..across).map(move |column| (u64::from(column), u64::from(row))))
        {
            let moved = steps[0].wrapping_mul(column).wrapping_add(steps[1].wrapping_mul(row));
            if pattern.writes && !pattern.is_atomic || is_apart || seen.insert(pattern.fingerprint.wrapping_add(moved))
            {
                cost += pattern.weight * each;
            } else if !steps.contains(&0) {
                // The load, its address, and most likely a conversion of each lane.
                cost -= pattern.weight * (2.0 + 2.0 * pattern.lanes);
            }
        }
    }
    cost
}

/// The loads of a cell that the next along an axis makes too.
pub(super) fn shared_loads(patterns: &[Pattern], axis: usize) -> impl Iterator<Item = &Pattern> {
    let loads = move || patterns.iter().filter(move |it| !it.writes && !it.apart[axis]);
    let own: FxHashSet<_> = loads().map(|it| it.fingerprint).collect();
    loads().filter(move |it| own.contains(&it.fingerprint.wrapping_add(it.fingerprint_steps[axis])))
}
