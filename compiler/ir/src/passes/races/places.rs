//! Judges which cells may meet at an address.
//!
//! An address that moves steadily with the coordinates, as `y * width + x` does, is taken to be the cell's own.

use super::{Globals, is_argument};
use crate::inspect::{Counter, LoopShape, MemoryAccess, Varying};
use crate::{Assumptions, BinaryOp, Def, Function, Inst, KnownRegion, Op, Value};
use rustc_hash::FxHashMap;

/// How many values are looked at in one address.
const MAX_STEPS: u32 = 64;
/// With no bounds to go by, a stride this many times another is taken to step over a whole run of it.
const RUN: u64 = 8;

/// A coordinate or a loop's counter, times a constant, times perhaps some uniform values.
#[derive(Clone, Debug)]
struct Term {
    variable: Value,
    coefficient: i64,
    factors: Vec<Value>,
}

/// Where an access goes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub region: Value,
    pub offset: Value,
    pub bytes: u32,
}

impl Place {
    pub(super) fn of(access: &MemoryAccess<'_>) -> Self {
        Self { region: access.region_value, offset: access.offset, bytes: access.bytes }
    }
}

pub(super) struct Places<'f> {
    pub function: &'f Function,
    pub assumptions: &'f Assumptions<'f>,
    pub globals: &'f Globals<'f>,
    pub varying: Varying,
    /// By a loop's parameter that steps, its first value and its step.
    counters: FxHashMap<Value, [Value; 2]>,
}

impl<'f> Places<'f> {
    pub(super) fn of(function: &'f Function, assumptions: &'f Assumptions<'f>, globals: &'f Globals<'f>) -> Self {
        let mut counters = FxHashMap::default();
        function.walk(Function::BODY, &mut |inst: &Inst| {
            if inst.op == Op::Loop {
                let params = function[inst.blocks[0]].params.iter().zip(&inst.args);
                for ((&param, &first), counter) in params.zip(LoopShape::of(function, inst).counters) {
                    if let Counter::Steps(step) = counter {
                        counters.insert(param, [first, step]);
                    }
                }
            }
        });
        let varying = Varying::across_cells(function, function.params().iter().copied());
        Self { function, assumptions, globals, varying, counters }
    }

    /// Whether a region may be one that cells share, as against a local, or an input or the output.
    pub(super) fn is_shared(&self, region: Value) -> bool {
        match self.function.region_of(region) {
            KnownRegion::Global(id) => self.assumptions.module.globals.get(id.index()).is_some_and(|it| !it.constant),
            KnownRegion::Unknown => !is_argument(self.function, region) && self.function.constant(region).is_none(),
            _ => false,
        }
    }

    /// Whether two accesses of one cell may touch the same bytes.
    pub(super) fn may_overlap(&self, a: Place, b: Place) -> bool {
        let function = self.function;
        if a.region == b.region {
            let ((base, first), (other, second)) = (function.linear_parts(a.offset), function.linear_parts(b.offset));
            return base != other || first < second + i64::from(b.bytes) && second < first + i64::from(a.bytes);
        }
        let may_lead_to = |pointer: Value, target: Value| match function.region_of(target) {
            _ if function.region_of(pointer) != KnownRegion::Unknown => false,
            KnownRegion::Global(id) => self.globals.escaping.get(id.index()) == Some(&true),
            KnownRegion::Local(_) => self.varying.value(pointer) && !is_argument(function, pointer),
            _ => true,
        };
        may_lead_to(a.region, b.region) || may_lead_to(b.region, a.region)
    }

    /// Whether every cell goes through the same addresses here.
    pub(super) fn is_common(&self, place: Place) -> bool {
        let is_counter = |term: &Term| self.counters.contains_key(&term.variable);
        !self.varying.value(place.region) && self.terms(place.offset).is_some_and(|terms| terms.iter().all(is_counter))
    }

    /// Whether the data decides the address, so that any cells may meet there.
    pub(super) fn is_scattered(&self, place: Place) -> bool {
        self.terms(place.offset).is_none()
    }

    /// Whether a loop walks along a row or a column that one of the cell's inputs numbers, as in a stack blur.
    pub(super) fn walks_numbered_line(&self, place: Place) -> bool {
        let terms = self.terms_over(place.offset, true).unwrap_or_default();
        matches!(&terms[..], [a, b] | [b, a] if self.is_input(a.variable) && self.counters.contains_key(&b.variable))
    }

    fn is_input(&self, value: Value) -> bool {
        matches!(self.function.op_of(value), Some((Op::Load, &[region, _])) if is_argument(self.function, region))
    }

    /// Whether this is one address for every cell and every round.
    pub(super) fn is_fixed(&self, place: Place) -> bool {
        !self.varying.value(place.region) && self.terms(place.offset).is_some_and(|terms| terms.is_empty())
    }

    /// For an address that moves steadily, the axes along which cells meet at it or at one of its `neighbours`.
    pub(super) fn shared_along(&self, place: Place, neighbours: &[Place]) -> Option<[bool; 2]> {
        let (terms, function) = (self.terms(place.offset)?, self.function);
        let is_coordinate = |term: &Term| !self.counters.contains_key(&term.variable);
        let steps_over = |outer: &Term, inner: &Term| {
            let bounds = function.bounds(inner.variable).int();
            let run = if is_coordinate(inner) { RUN } else { bounds.max.abs_diff(bounds.min).clamp(2, RUN) };
            outer.coefficient.unsigned_abs() >= inner.coefficient.unsigned_abs().saturating_mul(run)
        };
        let clash = |a: &Term, b: &Term| {
            a.variable != b.variable && a.factors == b.factors && !steps_over(a, b) && !steps_over(b, a)
        };
        let (base, constant) = function.linear_parts(place.offset);
        let reaches = |term: &Term, other: &Place| {
            let (other_base, other_constant) = function.linear_parts(other.offset);
            let is_a_step_away = term.factors.is_empty()
                && constant.abs_diff(other_constant) >= term.coefficient.unsigned_abs().max(place.bytes.into());
            other.region == place.region && (other_base != base || is_a_step_away)
        };
        let mut coordinates = terms.iter().filter(|term| is_coordinate(term));
        if coordinates.any(|a| terms.iter().any(|b| clash(a, b)) || neighbours.iter().any(|it| reaches(a, it))) {
            return None;
        }
        Some([0, 1].map(|axis| terms.iter().all(|term| term.variable != function.params()[axis])))
    }

    /// Whether an offset is sure to be a multiple of a power of two.
    pub(super) fn is_aligned(&self, offset: Value, bytes: u32) -> bool {
        self.is_aligned_within(offset, bytes, 6)
    }

    fn is_aligned_within(&self, offset: Value, bytes: u32, depth: u32) -> bool {
        let function = self.function;
        function.bounds(offset).int().trailing_zeros() >= bytes.ilog2()
            || match function.op_of(offset) {
                Some((Op::Binary(BinaryOp::Add | BinaryOp::Sub), args)) if depth > 0 => {
                    args.iter().all(|&arg| self.is_aligned_within(arg, bytes, depth - 1))
                }
                // Only the host sets this pointer, and it binds the start of an allocation.
                Some((Op::Load, &[region, at])) if let KnownRegion::Global(id) = function.region_of(region) => {
                    let is_bound = |global: &crate::Global| {
                        matches!(global.ty, crate::interface::DataType::Pointer(_))
                            && global.initial.iter().all(|&byte| byte == 0)
                    };
                    self.globals.written.get(id.index()) == Some(&false)
                        && function.constant_bits(at) == Some(0)
                        && is_bound(&self.assumptions.module[id])
                }
                _ => false,
            }
    }

    /// An offset less what is uniform in it, if it moves steadily.
    fn terms(&self, offset: Value) -> Option<Vec<Term>> {
        self.terms_over(offset, false)
    }

    fn terms_over(&self, offset: Value, takes_inputs: bool) -> Option<Vec<Term>> {
        let (function, mut terms) = (self.function, Vec::new());
        let mut pending = vec![Term { variable: offset, coefficient: 1, factors: Vec::new() }];
        for _ in 0..MAX_STEPS {
            let Some(term) = pending.pop() else { return Some(terms) };
            let part = |variable, times: i64| Term {
                variable,
                coefficient: term.coefficient.wrapping_mul(times),
                factors: term.factors.clone(),
            };
            let scaled = |variable, by: Value| match function.linear_parts(by) {
                (None, times) => part(variable, times),
                _ => Term { factors: [&term.factors[..], &[by]].concat(), ..part(variable, 1) },
            };
            let value = term.variable;
            match (function.def(value), function.op_of(value)) {
                (Def::Parameter(Function::BODY, 0..3), _) => terms.push(term),
                _ if takes_inputs && self.is_input(value) => terms.push(term),
                _ if let Some(&[first, step]) = self.counters.get(&value).filter(|it| !self.varying.value(it[1])) => {
                    pending.push(part(first, 1));
                    terms.push(scaled(value, step));
                }
                (_, Some((Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[a, b]))) => {
                    pending.extend([part(a, 1), part(b, if op == BinaryOp::Add { 1 } else { -1 })]);
                }
                (_, Some((Op::Binary(BinaryOp::Shl), &[a, b]))) if let Some(bits) = function.constant_bits(b) => {
                    pending.push(part(a, 1 << (bits & 31)));
                }
                (_, Some((Op::Binary(BinaryOp::Mul), &[a, b]))) if !self.varying.value(a) || !self.varying.value(b) => {
                    let moves =
                        |it| self.varying.value(it) || self.counters.contains_key(&function.base_and_offset(it).0);
                    let is_reversed = self.varying.value(b) || !moves(a) && moves(b);
                    pending.push(if is_reversed { scaled(b, a) } else { scaled(a, b) });
                }
                (_, Some((Op::Convert(_), &[a]))) if function.ty(a).scalar.is_int() && function.ty(a).bytes() >= 4 => {
                    pending.push(part(a, 1));
                }
                _ if self.varying.value(value) => return None,
                _ => {}
            }
        }
        None
    }
}
