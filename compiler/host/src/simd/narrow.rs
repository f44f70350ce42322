//! Computes bytes that are about to be stored in lanes of 8 or 16 bits, where their ranges allow.
//!
//! It works back from a store, through several words that are computed alike, until it comes to loads and to what is
//! the same for the row. What it has replaced is left for the sweep.

use super::Vectorizer;
use super::lanes::WORDS;
use super::shuffle::{Picks, origin};
use rsc_ir::{BinaryOp, Bounds, Conversion, HostOp, IntBounds, NarrowOp, Op, Scalar, UnaryOp, Value, Values};
use rustc_hash::FxHashMap;

/// How the lanes of two or four vectors share a register.
#[derive(Default)]
pub(super) struct Narrowing {
    /// Whether the vectors follow one another, or take turns in each word.
    pub in_sequence: bool,
    pub done: FxHashMap<Values, Option<Value>>,
}

impl Vectorizer<'_> {
    /// The words of four cells, from their four bytes.
    pub(super) fn narrow_channels(&mut self, [r, g, b, a]: [Value; 4]) -> Option<Value> {
        let narrowing = &mut Narrowing { in_sequence: false, done: FxHashMap::default() };
        let mut pixels = |this: &mut Self, last| {
            this.narrow(narrowing, &[r, g, b, last]).or_else(|| this.through_halves(narrowing, [r, g, b, last]))
        };
        pixels(self, a).or_else(|| {
            // Alpha often goes its own way.
            let colour = pixels(self, g).filter(|_| r != g)?;
            let colour = self.b.binary_int(BinaryOp::And, colour, 0xff_ffff);
            let alpha = self.shuffle(std::array::from_fn(|byte| (byte % 4 == 3).then(|| (a, byte as u8 - 3))));
            Some(self.b.or(colour, alpha))
        })
    }

    /// Four vectors that hold no more than bytes, from two registers of halves.
    fn through_halves(&mut self, narrowing: &mut Narrowing, [a, b, c, d]: [Value; 4]) -> Option<Value> {
        if narrowing.in_sequence {
            let halves = [self.narrow(narrowing, &[a, b])?, self.narrow(narrowing, &[c, d])?];
            return Some(self.b.emit(Op::Host(HostOp::Narrow(2, NarrowOp::Pack)), &halves, WORDS));
        }
        let (even, odd) = (self.narrow(narrowing, &[a, c])?, self.narrow(narrowing, &[b, d])?);
        let odd = self.shift_halves(NarrowOp::Shl, odd, 8);
        Some(match self.b.function().with_constant(odd, BinaryOp::And) {
            Some((unmasked, 0xff00_ff00)) => {
                self.shuffle(std::array::from_fn(|byte| Some(([even, unmasked][byte % 2], byte as u8))))
            }
            _ => self.b.or(even, odd),
        })
    }

    /// `min(x + y, 255)` or `max(x - y, 0)` of bytes, given the extreme's operation and operands.
    fn saturated(&mut self, narrowing: &mut Narrowing, op: BinaryOp, a: &[Value], limits: &[Value]) -> Option<Value> {
        let (inner, limit, saturating) = match op {
            BinaryOp::SMin | BinaryOp::UMin => (BinaryOp::Add, 255, NarrowOp::SaturatingAdd),
            BinaryOp::SMax => (BinaryOp::Sub, 0, NarrowOp::SaturatingSub),
            _ => return None,
        };
        let is_wide = self.b.ty(a[0]).scalar > Scalar::I8;
        (is_wide && limits.iter().all(|&it| self.b.function().constant_bits(it) == Some(limit))).then_some(())?;
        let operands = self.operands(a, Op::Binary(inner))?;
        operands.iter().flatten().all(|&value| self.b.bounds(value).int().within(0, 255)).then_some(())?;
        let mut bytes = |values: &[Value]| {
            self.narrow(narrowing, values).or_else(|| self.through_halves(narrowing, values.try_into().ok()?))
        };
        let args = [bytes(&operands[0])?, bytes(&operands[1])?];
        Some(self.b.emit(Op::Host(HostOp::Narrow(1, saturating)), &args, WORDS))
    }

    /// The bytes of some vectors of words, which hold no more, in order.
    pub(super) fn narrow_run(&mut self, parts: &[Value]) -> Option<Value> {
        let narrowing = &mut Narrowing { in_sequence: true, done: FxHashMap::default() };
        let four: Values = parts.iter().copied().cycle().take(4).collect();
        (parts.len() > 1).then_some(())?;
        self.narrow(narrowing, &four).or_else(|| {
            let mut halves = |words: &[Value]| {
                let unclamped: Values = words.iter().map(|&word| self.without_clamp(word)).collect();
                let is_int = unclamped.iter().all(|&value| self.b.ty(value) == WORDS);
                is_int
                    .then(|| self.exact(narrowing, &unclamped, true))
                    .flatten()
                    .or_else(|| self.narrow(narrowing, words))
            };
            let halves = [halves(&four[..2])?, halves(&four[2..])?];
            Some(self.b.emit(Op::Host(HostOp::Narrow(2, NarrowOp::Pack)), &halves, WORDS))
        })
    }

    /// The halves of one vector of words and then of another, which hold no more.
    pub(super) fn narrow_pair(&mut self, words: [Value; 2]) -> Value {
        let narrowing = &mut Narrowing { in_sequence: true, done: FxHashMap::default() };
        self.narrow(narrowing, &words).unwrap_or_else(|| {
            self.shuffle(std::array::from_fn(|byte| Some((words[byte / 8], (byte % 8 / 2 * 4 + byte % 2) as u8))))
        })
    }

    /// A register with as many of the low bits of each of the values' lanes as fit. Above a narrower type's own bits
    /// there may be anything.
    pub(super) fn narrow(&mut self, narrowing: &mut Narrowing, values: &[Value]) -> Option<Value> {
        if let Some(&done) = narrowing.done.get(values) {
            return done;
        }
        let register = (self.narrow_leaf(narrowing, values))
            .or_else(|| self.narrow_choice(narrowing, values))
            .or_else(|| self.narrow_threshold(narrowing, values))
            .or_else(|| self.narrow_operation(narrowing, values));
        narrowing.done.insert(values.into(), register);
        register
    }

    fn narrow_leaf(&mut self, narrowing: &Narrowing, values: &[Value]) -> Option<Value> {
        let is_fixed = values.iter().all(|&value| self.is_fixed_for_row(value))
            || values.iter().all(|&value| value == values[0]) && self.shared(values[0]).is_some();
        let is_loaded = |&value: &Value| {
            matches!(self.b.function().op_of(value), Some((Op::Host(HostOp::Shuffle | HostOp::Read(_)), _)))
        };
        (self.b.ty(values[0]).scalar.is_int() && (is_fixed || values.iter().all(is_loaded))).then_some(())?;
        let words: Values = values.iter().map(|&value| self.b.resize_int(value, Scalar::I32, false)).collect();
        let width = 4 / values.len();
        let picks: Picks = std::array::from_fn(|byte| {
            let lane = byte / width;
            let (index, cell) =
                if narrowing.in_sequence { (lane / 4, lane % 4) } else { (lane % words.len(), byte / 4) };
            Some((words[index], (4 * cell + byte % width) as u8))
        });
        if is_fixed { Some(self.shuffle(picks)) } else { self.shortcut(&picks).or_else(|| self.in_one_read(&picks)) }
    }

    /// Bytes of reads that overlap, if the first has them all.
    fn in_one_read(&mut self, picks: &Picks) -> Option<Value> {
        let function = self.b.function();
        let place = |register| match function.op_of(register)? {
            (Op::Host(HostOp::Read(16)), &[address]) => Some(function.base_and_offset(address)),
            _ => None,
        };
        let mut origins = picks.map(|pick| origin(function, pick?));
        let first = origins.iter().flatten().next().filter(|_| !self.guards.has_stored)?.0;
        let (base, start) = place(first)?;
        for (register, byte) in origins.iter_mut().flatten() {
            let distance = place(*register).filter(|place| place.0 == base)?.1 - start;
            (*register, *byte) = (first, u8::try_from(distance + i64::from(*byte)).ok().filter(|&byte| byte < 16)?);
        }
        Some(self.shuffle(origins))
    }

    /// The operands of an operation that defines each value. What the cells share comes second, if it may.
    fn operands(&self, values: &[Value], op: Op) -> Option<[Values; 2]> {
        let mut operands = [Values::new(), Values::new()];
        for &value in values {
            let (_, args) = self.b.function().op_of(value).filter(|defining| defining.0 == op)?;
            let is_shared =
                |arg| self.is_fixed_for_row(arg) || matches!(self.b.function().op_of(arg), Some((Op::Construct, _)));
            let swaps = matches!(op, Op::Binary(op) if op.commutes() && is_shared(args[0]) && !is_shared(args[1]));
            args.iter().take(2).enumerate().for_each(|(index, &arg)| operands[index ^ usize::from(swaps)].push(arg));
        }
        Some(operands)
    }

    /// The product of fractions that have 15 bits, rounded, if that is what a shift by 15 of these sums is.
    fn rounded_product(&mut self, narrowing: &mut Narrowing, sums: &[Value]) -> Option<Value> {
        let product = |&sum| self.b.function().with_constant(sum, BinaryOp::Add).filter(|it| it.1 == 1 << 14);
        let products: Values = sums.iter().map(|sum| Some(product(sum)?.0)).collect::<Option<_>>()?;
        let factors = self.operands(&products, Op::Binary(BinaryOp::Mul))?;
        let is_above_least = |factors: &Values| factors.iter().all(|&it| self.b.bounds(it).int().min > i16::MIN.into());
        (self.b.ty(sums[0]) == WORDS && factors.iter().any(is_above_least)).then_some(())?;
        let args = [self.exact(narrowing, &factors[0], true)?, self.exact(narrowing, &factors[1], true)?];
        Some(self.b.emit(Op::Host(HostOp::Narrow(2, NarrowOp::MulRound)), &args, WORDS))
    }

    /// One choice for a cell's channels is a choice between words. A channel may be the same either way.
    fn narrow_choice(&mut self, narrowing: &mut Narrowing, values: &[Value]) -> Option<Value> {
        let function = self.b.function();
        let choice = |&value: &Value| {
            let inner = match function.op_of(value) {
                Some((Op::Convert(Conversion::ZeroExtend), &[inner])) => inner,
                _ => value,
            };
            if let Some((Op::Select, &[condition, yes, no])) = function.op_of(inner) {
                (Some(condition), [yes, no])
            } else {
                (None, [value; 2])
            }
        };
        let (conditions, arms): (Vec<_>, Vec<_>) = values.iter().map(choice).unzip();
        let condition = conditions.iter().flatten().copied().next().filter(|_| !narrowing.in_sequence)?;
        let scalar = function.ty(values[0]).scalar;
        (scalar.is_int() && conditions.iter().flatten().all(|&other| other == condition)).then_some(())?;
        let mut arm = |side: usize| {
            let values: Values = arms.iter().map(|arms| self.b.resize_int(arms[side], scalar, false)).collect();
            self.narrow(narrowing, &values)
        };
        let [yes, no] = [arm(0)?, arm(1)?];
        Some(self.b.select(condition, yes, no))
    }

    fn narrow_operation(&mut self, narrowing: &mut Narrowing, values: &[Value]) -> Option<Value> {
        use BinaryOp::*;
        let function = self.b.function();
        let insts: Vec<_> = values.iter().map(|&value| function.inst_of(value)).collect::<Option<_>>()?;
        let (op, scalar) = (insts[0].op, function.ty(*insts[0].args.first()?).scalar);
        let is_alike = insts.iter().all(|inst| inst.op == op && function.ty(inst.args[0]).scalar == scalar);
        (is_alike && scalar.is_int() && scalar != Scalar::I64).then_some(())?;
        let ([a, b], lane) = (self.operands(values, op)?, Scalar::int(4 / values.len() as u32));
        let emit = |this: &mut Self, op, args: [Value; 2]| {
            Some(this.b.emit(Op::Host(HostOp::Narrow(lane.bytes() as u8, op)), &args, WORDS))
        };
        let op = match op {
            Op::Convert(Conversion::Truncate) => {
                let is_byte = self.b.ty(values[0]).scalar < lane;
                return is_byte
                    .then(|| self.middle_byte(narrowing, &a))
                    .flatten()
                    .or_else(|| self.narrow(narrowing, &a));
            }
            Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend) if scalar >= lane => {
                return self.narrow(narrowing, &a);
            }
            Op::Convert(Conversion::ZeroExtend) => return self.exact(narrowing, &a, false),
            Op::Unary(UnaryOp::Not) => return self.narrow(narrowing, &a).map(|a| self.b.not(a)),
            Op::Binary(op) => op,
            _ => return None,
        };
        match op {
            Add if let Some(args) = self.regrouped_sum(narrowing, &a, &b) => emit(self, NarrowOp::Add, args),
            And | Or | Xor | Add | Sub | Mul if op != Mul || lane == Scalar::I16 => {
                let mut both =
                    |a: &[Value], b: &[Value]| Some([self.narrow(narrowing, a)?, self.narrow(narrowing, b)?]);
                let args = both(&a, &b).or_else(|| match (&a[..], &b[..]) {
                    // The builder puts the older operand first, and a neighbour's tap may be the older.
                    (&[a, c], &[b, d]) if op.commutes() => both(&[a, d], &[b, c]),
                    _ => None,
                })?;
                match op {
                    Add => emit(self, NarrowOp::Add, args),
                    Sub => emit(self, NarrowOp::Sub, args),
                    Mul => emit(self, NarrowOp::Mul, args),
                    _ => Some(self.b.binary(op, args[0], args[1])),
                }
            }
            Shl | LShr | AShr if lane == Scalar::I16 && b.iter().all(|&count| count == b[0]) => {
                let count =
                    self.b.function().constant_bits(b[0]).filter(|&count| count < scalar.bits().min(16).into())?;
                let (op, a) = match op {
                    // The two kinds of shift differ only above the lane.
                    LShr | AShr
                        if count == 15
                            && let Some(product) = self.rounded_product(narrowing, &a) =>
                    {
                        return Some(product);
                    }
                    Shl => (NarrowOp::Shl, self.narrow(narrowing, &a)?),
                    LShr => (NarrowOp::LShr, self.exact(narrowing, &a, false)?),
                    _ => (NarrowOp::AShr, self.exact(narrowing, &a, true)?),
                };
                Some(self.shift_halves(op, a, count))
            }
            _ if lane == Scalar::I8
                && let Some(register) = self.saturated(narrowing, op, &a, &b) =>
            {
                Some(register)
            }
            SMin | SMax | UMin | UMax => {
                let is_natural = a.iter().chain(&b).all(|&value| self.b.bounds(value).int().non_negative());
                let signed = matches!(op, SMin | SMax) && !is_natural;
                let args = [self.exact(narrowing, &a, signed)?, self.exact(narrowing, &b, signed)?];
                let ops = if signed { [NarrowOp::SMin, NarrowOp::SMax] } else { [NarrowOp::UMin, NarrowOp::UMax] };
                emit(self, ops[usize::from(matches!(op, SMax | UMax))], args)
            }
            _ => None,
        }
    }

    /// The terms of `(x + y) + c` as `(x + c) + y`, where `y` needs that sum anyway. The builder moves constants outward.
    fn regrouped_sum(&mut self, narrowing: &mut Narrowing, sums: &[Value], constants: &[Value]) -> Option<[Value; 2]> {
        self.b.function().constant(constants[0])?;
        let [xs, ys] = self.operands(sums, Op::Binary(BinaryOp::Add))?;
        let raised: Values = xs.iter().zip(constants).map(|(&x, &constant)| self.b.add(x, constant)).collect();
        let y = self.narrow(narrowing, &ys)?;
        Some([(*narrowing.done.get(&raised)?)?, y])
    }

    /// The low byte of a short shift to the right needs only 16 bits of what is shifted, whatever its range.
    fn middle_byte(&mut self, narrowing: &mut Narrowing, values: &[Value]) -> Option<Value> {
        let function = self.b.function();
        let shift =
            |&value| [BinaryOp::LShr, BinaryOp::AShr].into_iter().find_map(|op| function.with_constant(value, op));
        let (shifted, counts): (Values, Vec<_>) = values.iter().map(shift).collect::<Option<_>>()?;
        counts.iter().all(|&count| count == counts[0] && count <= 8).then_some(())?;
        let register = self.narrow(narrowing, &shifted)?;
        Some(self.shift_halves(NarrowOp::LShr, register, counts[0]))
    }

    fn shift_halves(&mut self, op: NarrowOp, register: Value, count: u64) -> Value {
        let by = self.b.u32(count as u32);
        if let (NarrowOp::Shl, Some((Op::Host(HostOp::Narrow(2, NarrowOp::LShr)), &[inner, before]))) =
            (op, self.b.function().op_of(register))
            && before == by
        {
            return self.b.binary_int(BinaryOp::And, inner, (0xffff >> count << count) * 0x1_0001);
        }
        let shifted = self.b.emit(Op::Host(HostOp::Narrow(2, op)), &[register, by], WORDS);
        if op == NarrowOp::LShr {
            let ones = (0xffff >> count) * 0x1_0001;
            self.b.assume(shifted, Bounds::Int(IntBounds::new(Scalar::I32, i128::MIN, i128::MAX, ones)));
        }
        shifted
    }

    /// As [`narrow`](Self::narrow), if each lane can then be read as the value itself.
    pub(super) fn exact(&mut self, narrowing: &mut Narrowing, values: &[Value], signed: bool) -> Option<Value> {
        let (scalar, lane) = (self.b.ty(values[0]).scalar, Scalar::int(4 / values.len() as u32));
        let half = (lane.mask() / 2) as i64;
        let fits = |&value: &Value| match self.b.bounds(value).int() {
            bounds if signed => scalar >= lane && bounds.within(-half - 1, half),
            bounds => bounds.unsigned(scalar).1 <= lane.mask(),
        };
        values.iter().all(fits).then_some(())?;
        let register = self.narrow(narrowing, values)?;
        Some(if scalar < lane { self.b.binary_int(BinaryOp::And, register, 0x00ff_00ff) } else { register })
    }
}
