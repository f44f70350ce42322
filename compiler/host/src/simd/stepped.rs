//! Keeps coordinates and offsets regular, since only regular offsets make whole-register loads and stores.

use super::Vectorizer;
use super::lanes::{Lanes, Steps};
use rsc_ir::{BinaryOp, Comparison, Inst, IntBounds, Op, Scalar, Type, Value};

/// A constant divisor below this is taken for a pattern's period, and any other for the width of an image.
const LEAST_WIDTH: u64 = 64;
/// A period must hold so many groups to pay for stopping at its end: in a kernel with a loop, and in one without.
const LEAST_GROUPS: [i64; 2] = [3, 12];
/// The most by which a coordinate is taken to be multiplied where it bounds a loop.
const MAX_SCALE: i64 = 1 << 16;
/// Hardly any coordinate is greater.
const LEAST_WIDE_MASK: u64 = 0xff00;

/// The least and the greatest `i32`, read as signed or as unsigned.
fn range(signed: bool) -> [i64; 2] {
    if signed { [i32::MIN.into(), i32::MAX.into()] } else { [0, u32::MAX.into()] }
}

impl Vectorizer<'_> {
    /// The result of an operation, if it is regular for any operands of these forms.
    pub(super) fn keep_steps(&mut self, op: Op, args: &[&Lanes]) -> Option<Lanes> {
        use {BinaryOp::*, Lanes::*};
        let constant = |this: &Self, value| this.b.function().constant_bits(value).map(|bits| bits as i32);
        let (op, a, b) = match (op, args) {
            (Op::Select, &[&Uniform(condition), yes, no]) => {
                return match (constant(self, condition), yes, no) {
                    (Some(known), ..) => Some(if known != 0 { yes } else { no }.clone()),
                    (_, &Stepped(yes, steps), &Stepped(no, others)) if steps == others => {
                        Some(Stepped(self.b.select(condition, yes, no), steps))
                    }
                    _ => None,
                };
            }
            (Op::Binary(op), &[a @ Uniform(_), b]) if op.commutes() => (op, b, a),
            (Op::Binary(op), &[a, b]) => (op, a, b),
            _ => return None,
        };
        Some(match (op, a, b) {
            (Add | Sub, &Stepped(a, steps), &Uniform(b)) => Stepped(self.b.binary(op, a, b), steps),
            (Sub, &Uniform(a), &Stepped(b, Steps { each, scale })) => {
                let base = self.b.sub(a, b);
                self.stepped(base, scale, |cell| each[cell].wrapping_neg())
            }
            (Add | Sub, &Stepped(a, left), &Stepped(b, right)) if left.scale == right.scale => {
                let (base, sign) = (self.b.binary(op, a, b), if op == Add { 1 } else { -1 });
                self.stepped(base, left.scale, |cell| left.each[cell].wrapping_add(right.each[cell].wrapping_mul(sign)))
            }
            (Mul | Shl, &Stepped(a, Steps { each, scale }), &Uniform(b)) if let Some(by) = constant(self, b) => {
                let (base, factor) = (self.b.binary(op, a, b), if op == Mul { by } else { 1 << (by & 31) });
                self.stepped(base, scale, |cell| each[cell].wrapping_mul(factor))
            }
            (Mul, &Stepped(a, Steps { each, scale }), &Uniform(b)) => {
                let scale = scale.map_or(b, |scale| self.b.mul(scale, b));
                Stepped(self.b.mul(a, b), Steps { each, scale: Some(scale) })
            }
            (_, &Stepped(a, steps @ Steps { scale: None, .. }), &Uniform(b)) => {
                return self.within_alignment(op, a, steps, constant(self, b)?);
            }
            _ => return None,
        })
    }

    /// An operation with a constant that treats the base's low zeros, where the steps lie, apart from its other bits.
    fn within_alignment(&mut self, op: BinaryOp, base: Value, steps: Steps, bits: i32) -> Option<Lanes> {
        use BinaryOp::*;
        let (root, offset) = self.b.function().base_and_offset(base);
        let bounds = self.b.bounds(root).int();
        let zeros = bounds.trailing_zeros().min(30);
        let low = (1 << zeros) - 1;
        let step = |cell: usize| steps.each[cell].wrapping_add(offset as i32);
        let [least, most] = steps.reach().map(|step| step + offset);
        let [least, most] = [least + bounds.min, most + bounds.max];
        let fits = IntBounds::full(Scalar::I32).contains(least) && IntBounds::full(Scalar::I32).contains(most);
        let is_natural = fits && least >= 0 && bounds.non_negative();
        Some(match op {
            And if bits & !low == 0 => {
                let zero = self.b.i32(0);
                self.stepped(zero, None, |cell| step(cell) & bits)
            }
            And if bits | low == -1 => self.stepped(root, None, |cell| step(cell) & bits),
            Or if bits & !low == 0 => self.stepped(root, None, |cell| step(cell) | bits),
            Xor if bits & !low == 0 => self.stepped(root, None, |cell| step(cell) ^ bits),
            AShr | LShr if bits as u32 <= zeros && (is_natural || fits && op == AShr) => {
                let base = self.b.binary_int(op, root, bits.into());
                self.stepped(base, None, |cell| step(cell) >> bits)
            }
            SDiv | SRem if is_natural && bits > 0 && bits.count_ones() == 1 => {
                let (op, bits) = if op == SDiv { (LShr, bits.ilog2() as i32) } else { (And, bits - 1) };
                return self.within_alignment(op, base, steps, bits);
            }
            _ => return None,
        })
    }

    /// The result of a clamp, a test or a wrap of a coordinate, for a group that lies wholly on one side of the edge.
    /// Other groups are given up on.
    pub(super) fn in_interior(&mut self, inst: &Inst, args: &[&Lanes]) -> Option<Lanes> {
        use {BinaryOp::*, Lanes::*};
        let steers = self.hints.steers[inst.results[0].index()];
        // A bound of a loop that falls as x rises, such as `max(radius - x, 0)`, trims a window at the border.
        let bounds_loop = self.hints.loop_bounds.contains(&inst.results[0]);
        let is_plain = |steps: Steps| steps.scale.is_none();
        match (inst.op, args) {
            (Op::Binary(op @ (SMin | SMax | UMin | UMax)), &[&Stepped(base, steps), &Uniform(edge)])
            | (Op::Binary(op @ (SMin | SMax | UMin | UMax)), &[&Uniform(edge), &Stepped(base, steps)])
                if steers && is_plain(steps) =>
            {
                self.first_in_row(base).is_none_or(|(_, rate)| rate != 0).then_some(())?;
                let signed = matches!(op, SMin | SMax);
                let mut limits = range(signed).map(|limit| self.b.int(Type::I64, limit));
                let is_edge = bounds_loop && steps.reach()[0] < 0;
                limits[usize::from(matches!(op, SMin | UMin) != is_edge)] =
                    self.b.resize_int(edge, Scalar::I64, signed);
                let result = if is_edge { Uniform(edge) } else { Stepped(base, steps) };
                self.require_within(base, steps.reach(), limits, None).map(|_| result)
            }
            (Op::Compare(op), &[&Stepped(base, steps), &Uniform(edge)]) if is_plain(steps) => {
                self.settle(op, base, steps, edge, true)
            }
            (Op::Compare(op), &[&Uniform(edge), &Stepped(base, steps)]) if is_plain(steps) => {
                self.settle(op, base, steps, edge, false)
            }
            (Op::Compare(op), &[&Stepped(a, steps), &Stepped(b, others)]) if steps == others => {
                if !matches!(op, Comparison::Eq | Comparison::Ne) {
                    let mut reach = steps.reach();
                    if let Some(scale) = steps.scale {
                        let is_small = self.b.compare_int(Comparison::ULe, scale, MAX_SCALE);
                        reach = reach.map(|step| step * MAX_SCALE);
                        (steps.is_short() && self.require(is_small)).then_some(())?;
                    }
                    let signed = op.is_signed();
                    let limits = range(signed).map(|limit| self.b.int(Type::I64, limit));
                    self.require_within(a, reach, limits, None)?;
                    self.require_within(b, reach, limits, None)?;
                }
                Some(Uniform(self.b.compare(op, a, b)))
            }
            (Op::Select, &[&Uniform(condition), yes, no]) if steers && self.hints.varying.value(inst.args[0]) => {
                let rank = |arm: &Lanes| match arm {
                    Stepped(_, steps) if steps.reach()[0] == 0 => 2,
                    Uniform(_) if bounds_loop => 1,
                    _ => 0,
                };
                let is_open = self.b.function().constant(condition).is_none() && self.is_fixed_for_row(condition);
                (is_open && rank(yes) != rank(no)).then_some(())?;
                let (condition, arm) =
                    if rank(yes) > rank(no) { (condition, yes) } else { (self.b.not(condition), no) };
                if matches!((yes, no), (Stepped(..), Stepped(..))) {
                    self.guess_reflection_at_border(condition)?;
                }
                self.require(condition).then(|| arm.clone())
            }
            (Op::Binary(op @ (SDiv | UDiv | SRem | URem)), &[&Stepped(base, steps), &Uniform(width)])
                if steers && is_plain(steps) =>
            {
                self.within_period(op, base, steps, width)
            }
            // A mask with too few high ones, such as 0xfffffe, is meant to clear only low bits.
            (Op::Binary(And), &[&Stepped(base, steps), &Uniform(mask)])
                if let Some(mask @ LEAST_WIDE_MASK..0x8000_0000) = self.b.function().constant_bits(mask)
                    && is_plain(steps) =>
            {
                let most = u32::MAX >> (mask as u32).leading_zeros();
                let lanes = self.within_alignment(And, base, steps, (mask as u32 | !most) as i32)?;
                let limits = [0, most].map(|limit| self.b.int(Type::I64, limit.into()));
                self.require_within(base, steps.reach(), limits, None).map(|_| lanes)
            }
            (Op::Binary(And), &[&Stepped(base, steps), &Uniform(mask)] | &[&Uniform(mask), &Stepped(base, steps)])
                if self.layout.wraps.contains(&inst.results[0]) && is_plain(steps) && self.is_fixed_for_row(mask) =>
            {
                let width = self.b.add_i32(mask, 1);
                let overlap = self.b.and(width, mask);
                self.guess(overlap, Some(0));
                self.within_period(URem, base, steps, width)
            }
            _ => None,
        }
    }

    /// A kernel that reflects x far from both ends of the row draws a mirror, and is better off with another layout.
    fn guess_reflection_at_border(&mut self, goes_forward: Value) -> Option<()> {
        self.layout.has_long_runs.then_some(())?;
        let [x, end] = [0, 1].map(|index| self.b.params()[index]);
        let left = self.b.sub(end, x);
        let nearest = self.b.binary(BinaryOp::UMin, x, left);
        let (borders, zero) = (self.b.binary_int(BinaryOp::UDiv, nearest, LEAST_WIDTH as i64), self.b.i32(0));
        let borders = self.b.select(goes_forward, zero, borders);
        self.guess(borders, Some(0));
        self.lessons.guesses_runs = true;
        Some(())
    }

    /// A comparison with an edge goes as it does for the first cell, and the row stops where that would change.
    fn settle(&mut self, op: Comparison, base: Value, steps: Steps, edge: Value, base_first: bool) -> Option<Lanes> {
        use Comparison::*;
        let (first, _) = self.first_in_row(base).filter(|&(_, rate)| rate != 0 && self.is_fixed_for_row(edge))?;
        let signed = !matches!(op, ULt | ULe);
        let as_signed = self.b.resize_int(first, Scalar::I64, true);
        let [first, edge] = [first, edge].map(|value| self.b.resize_int(value, Scalar::I64, signed));
        // Requirements read a value as signed.
        let excess = self.b.sub(first, as_signed);
        // The last value below the edge and the first above it; for an equality, the edge itself is neither.
        let gap = match (op, base_first) {
            (Eq | Ne, _) => [-1, 1],
            (SLt | ULt, true) | (SLe | ULe, false) => [-1, 0],
            _ => [0, 1],
        };
        let [last_below, first_above] = gap.map(|gap| self.b.add_i32(edge, gap));
        let below = self.b.compare(SLe, first, last_below);
        let [least, most] = range(signed).map(|limit| self.b.int(Type::I64, limit));
        let limits = [self.b.select(below, least, first_above), self.b.select(below, last_below, most)];
        let limits = limits.map(|limit| self.b.sub(limit, excess));
        self.require_within(base, steps.reach(), limits, None)?;
        Some(Lanes::Uniform(match op {
            Eq | Ne => self.b.bool(op == Ne),
            _ if base_first => below,
            _ => self.b.not(below),
        }))
    }

    /// A quotient stays that of the first cell, and the row stops where it would change.
    fn within_period(&mut self, op: BinaryOp, base: Value, steps: Steps, width: Value) -> Option<Lanes> {
        (self.layout.has_long_runs && self.is_fixed_for_row(width)).then_some(())?;
        let (first, rate) = self.first_in_row(base).filter(|it| it.1 != 0)?;
        let least = rate.abs() * if self.hints.has_loop { LEAST_GROUPS[0] } else { LEAST_GROUPS[1] };
        if let Some(width) = self.b.function().constant_bits(width) {
            (width >= LEAST_WIDTH.max(least as u64)).then_some(())?;
        } else {
            let capped = self.b.binary_int(BinaryOp::SMin, width, least);
            self.guess(capped, Some(least as u32));
            self.lessons.guesses_runs = true;
        }
        let quotient = self.b.binary(BinaryOp::UDiv, first, width);
        let start = self.b.mul(quotient, width);
        // Only what is positive divides alike with and without a sign. For the rest the range is empty.
        let (least, length) =
            (self.b.resize_int(start, Scalar::I64, false), self.b.resize_int(width, Scalar::I64, true));
        let end = self.b.add(least, length);
        let most = self.b.add_i32(end, -1);
        let most = self.b.binary_int(BinaryOp::SMin, most, i32::MAX.into());
        self.require_within(base, steps.reach(), [least, most], None)?;
        Some(match op {
            BinaryOp::SDiv | BinaryOp::UDiv => Lanes::Uniform(quotient),
            _ => Lanes::Stepped(self.b.sub(base, start), steps),
        })
    }
}
