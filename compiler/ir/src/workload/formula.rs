//! The formula, and its value for one launch.

use crate::{Axis, Constant, GlobalId, Op, Query, Type};
use smallvec::SmallVec;

/// What a nest of loops is taken to run in all if the data decides, and the least for each such loop by itself.
const GUESSED_ROUNDS: f64 = 65_536.0;
const LEAST_GUESS: f64 = 16.0;
/// A limit past this on a loop that can leave early is a safeguard, and says nothing of its length.
const MOST_LIKELY_ROUNDS: f64 = 1_048_576.0;

/// The cost of one cell of a routine.
#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// The operations outside any loop.
    pub(super) operations: f64,
    /// Each after those that it names.
    pub(super) terms: Vec<Term>,
    /// Each after the one that holds it.
    pub(super) loops: Vec<LoopCost>,
}

/// A position in [`Workload::terms`].
pub(super) type TermId = usize;

/// A value that does not depend on the cells' data.
#[derive(Clone, Debug)]
pub(super) enum Term {
    Constant(Constant),
    Coordinate(Axis),
    LaunchSize(Axis),
    /// Read at an offset.
    Global(GlobalId, TermId, Type),
    Query(Query, TermId),
    Compute(Op, SmallVec<[TermId; 3]>, Type),
    /// A counter's usual value, between its start and its limit.
    Midway(TermId, TermId),
}

#[derive(Clone, Debug, Default)]
pub(super) struct LoopCost {
    pub parent: Option<usize>,
    /// In each round, without those of the loops within.
    pub operations: f64,
    pub limits: Vec<CounterLimit>,
    /// The most rounds that the types of a counter and its limit allow.
    pub most_rounds: Option<f64>,
    /// Whether anything but one limit can end it.
    pub leaves_early: bool,
}

/// A loop goes on while `counter + offset` has not reached `limit`.
#[derive(Clone, Copy, Debug)]
pub(super) struct CounterLimit {
    pub start: TermId,
    pub step: TermId,
    pub counts_down: bool,
    pub offset: f64,
    pub limit: TermId,
    pub inclusive: bool,
    pub unsigned: bool,
}

/// What a launch knows when it is issued.
pub trait LaunchFacts {
    /// The first cell, and one past the last on each axis.
    fn cells(&self) -> ([u32; 3], [u32; 3]);
    /// As [`Op::Launch`].
    fn size(&self, axis: Axis) -> u32;
    /// Four bytes of a global, unless a kernel may have changed them.
    fn word(&self, global: GlobalId, offset: u32) -> Option<u32>;
    /// As [`Op::Query`].
    fn query(&self, handle: u32, query: Query) -> u32;
}

/// The work of the heaviest among a launch's first, middle and last cell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// In simple operations on one lane.
    pub operations: f64,
    /// As `operations`, if each loop that the data ends were short.
    pub least_operations: f64,
    /// The rounds of all the loops that have a known limit.
    pub counted_rounds: f64,
    /// Whether `operations` takes a number of rounds for granted, for want of any limit.
    pub has_unlimited_loop: bool,
}

impl Estimate {
    /// Between the least and the most, for decisions that cost as much either way.
    pub fn likely_operations(&self) -> f64 {
        (self.operations * self.least_operations).sqrt()
    }

    /// Whether the data may make the work far less, or more.
    pub fn is_guess(&self) -> bool {
        self.operations > 4.0 * self.least_operations
    }
}

impl Workload {
    /// The formula's value. It is quick, and needs no deep stack.
    pub fn estimate(&self, launch: &impl LaunchFacts) -> Estimate {
        let (begin, end) = launch.cells();
        let last = end.map(|end| end.saturating_sub(1));
        let middle = std::array::from_fn(|axis| begin[axis].midpoint(last[axis]));
        let samples = if self.terms.iter().any(|term| matches!(term, Term::Coordinate(_))) { 3 } else { 1 };
        let estimates = [middle, begin, last].into_iter().take(samples).map(|cell| self.at(cell, launch));
        estimates.max_by(|a, b| a.operations.total_cmp(&b.operations)).unwrap_or_default()
    }

    fn at(&self, cell: [u32; 3], launch: &impl LaunchFacts) -> Estimate {
        let mut values: SmallVec<[Option<Constant>; 16]> = SmallVec::new();
        for term in &self.terms {
            values.push(term.evaluate(&values, cell, launch));
        }
        let mut estimate =
            Estimate { operations: self.operations, least_operations: self.operations, ..Estimate::default() };
        // For each loop, how often its body runs: likely, at least, and whether every limit on the way is known.
        let mut runs: SmallVec<[(f64, f64, bool); 8]> = SmallVec::new();
        for cost in &self.loops {
            let (likely, least, counted) = cost.parent.map_or((1.0, 1.0, true), |parent| runs[parent]);
            let known = cost.limits.iter().filter_map(|limit| limit.rounds(&values)).reduce(f64::min);
            let is_exact = known.is_some() && !cost.leaves_early;
            let limit = known.or(cost.most_rounds).filter(|&rounds| is_exact || rounds <= MOST_LIKELY_ROUNDS);
            let rounds =
                limit.unwrap_or(if counted { (GUESSED_ROUNDS / likely.max(1.0)).max(LEAST_GUESS) } else { 1.0 });
            let fewest = if is_exact { rounds } else { rounds.min(LEAST_GUESS) };
            let run = (likely * rounds, least * fewest, counted && limit.is_some());
            estimate.operations += run.0 * cost.operations;
            estimate.least_operations += run.1 * cost.operations;
            estimate.counted_rounds += if run.2 && known.is_some() { run.0 } else { 0.0 };
            estimate.has_unlimited_loop |= limit.is_none();
            runs.push(run);
        }
        estimate
    }
}

impl Term {
    fn evaluate(&self, values: &[Option<Constant>], cell: [u32; 3], launch: &impl LaunchFacts) -> Option<Constant> {
        let word = |word: u32| Constant::from_fn(Type::I32, |_| word.into());
        let bits = |term: TermId| Some(values[term]?.lanes()[0] as u32);
        match *self {
            Self::Constant(constant) => Some(constant),
            Self::Coordinate(axis) => Some(word(cell[axis as usize])),
            Self::LaunchSize(axis) => Some(word(launch.size(axis))),
            Self::Query(query, handle) => Some(word(launch.query(bits(handle)?, query))),
            Self::Global(global, offset, ty) => {
                let offset = bits(offset)?;
                let words = (0..ty.bytes()).step_by(4).map(|at| launch.word(global, offset.checked_add(at)?));
                let words: SmallVec<[u32; 8]> = words.collect::<Option<_>>()?;
                Some(Constant::from_bytes(ty, |at| words[at as usize / 4].to_le_bytes()[at as usize % 4]))
            }
            Self::Compute(op, ref args, ty) => {
                let args: SmallVec<[Constant; 4]> = args.iter().map(|&arg| values[arg]).collect::<Option<_>>()?;
                Constant::evaluate(op, &args, ty)
            }
            Self::Midway(start, limit) => {
                let (ty, middle) =
                    (values[start]?.ty, number(values[start]?, false).midpoint(number(values[limit]?, false)));
                Some(Constant::from_fn(ty, |_| {
                    if ty.scalar.is_float() { ty.scalar.float_bits(middle) } else { middle as i64 as u64 }
                }))
            }
        }
    }
}

impl CounterLimit {
    fn rounds(&self, values: &[Option<Constant>]) -> Option<f64> {
        let (start, limit) = (number(values[self.start]?, self.unsigned), number(values[self.limit]?, self.unsigned));
        let step = number(values[self.step]?, false) * if self.counts_down { -1.0 } else { 1.0 };
        let steps = (limit - start - self.offset) / step;
        steps.is_finite().then(|| if self.inclusive { steps.floor() + 1.0 } else { steps.ceil() }.max(0.0))
    }
}

fn number(constant: Constant, unsigned: bool) -> f64 {
    match (constant.ty.scalar, constant.lanes()[0]) {
        (ty, bits) if ty.is_float() => ty.float(bits),
        (_, bits) if unsigned => bits as f64,
        (ty, bits) => ty.signed(bits) as f64,
    }
}
