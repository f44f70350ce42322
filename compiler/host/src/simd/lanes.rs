//! What stands for a value of the source, and arithmetic on it.
//!
//! A vector of the source is taken apart, so that a register holds one component of four cells, unless it is
//! kept [whole](super::whole).

use super::halves::needs_words;
use super::whole::{any_whole, fits_register};
use super::{MAX_CELLS, Vectorizer, WIDTH};
use rsc_ir::{BinaryOp, Bounds, Constant, Conversion, Inst, Op, Scalar, Type, Value, Values};

/// Four cells' words.
pub(super) const WORDS: Type = across(Scalar::I32);

/// The type that holds a scalar of each of four cells.
pub(super) const fn across(scalar: Scalar) -> Type {
    Type::new(scalar, WIDTH as u8)
}

/// One component of a value, for every cell of the group.
#[derive(Clone, PartialEq)]
pub(super) enum Lanes {
    Uniform(Value),
    /// An `i32`: the first cell's value, and what the others add to it.
    Stepped(Value, Steps),
    /// A vector for each four cells.
    Varying(Values),
    /// One lane of a vector for each cell; see [`whole`](super::whole).
    Whole(Values, u8),
}

/// By cell, a constant times the scale, if there is one. The first is 0, and so are those past the group.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Steps {
    pub each: [i32; MAX_CELLS],
    pub scale: Option<Value>,
}

impl Steps {
    /// Whether they go forward, and not far but for their scale.
    pub fn is_short(&self) -> bool {
        matches!(self.reach(), [0, ..256])
    }

    /// The least and the greatest.
    pub fn reach(&self) -> [i64; 2] {
        self.each.iter().fold([0, 0], |[least, most], &step| [least.min(step.into()), most.max(step.into())])
    }
}

impl Vectorizer<'_> {
    /// The components of some values, in order.
    pub(super) fn components(&mut self, values: &[Value]) -> Vec<Lanes> {
        let mut components = Vec::new();
        for &value in values {
            match self.source.constant(value) {
                Some(constant) => components
                    .extend(constant.lanes().iter().map(|&bits| Lanes::Uniform(self.b.bits(constant.ty.lane(), bits)))),
                None => components.extend_from_slice(&self.values[value.index()]),
            }
        }
        components
    }

    /// What stands for a scalar.
    pub(super) fn lanes(&mut self, value: Value) -> Lanes {
        self.components(&[value]).swap_remove(0)
    }

    /// Deals out components to values, in order.
    pub(super) fn define(&mut self, values: &[Value], components: Vec<Lanes>) {
        let mut components = components.into_iter();
        for &value in values {
            self.values[value.index()] = components.by_ref().take(self.source.ty(value).lanes.into()).collect();
        }
    }

    pub(super) fn stepped(&mut self, base: Value, scale: Option<Value>, step: impl Fn(usize) -> i32) -> Lanes {
        let first = step(0);
        debug_assert!(first == 0 || scale.is_none());
        let base = self.b.add_i32(base, first);
        let each = std::array::from_fn(|cell| if cell < self.cells() { step(cell).wrapping_sub(first) } else { 0 });
        if each == [0; MAX_CELLS] { Lanes::Uniform(base) } else { Lanes::Stepped(base, Steps { each, scale }) }
    }

    pub(super) fn vectors(&mut self, lanes: &Lanes) -> Values {
        match *lanes {
            Lanes::Uniform(value) => Values::from_elem(self.b.splat(value, WIDTH as u8), self.parts),
            Lanes::Stepped(base, Steps { each, scale }) => {
                let [base, scale] = [Some(base), scale].map(|it| it.map(|value| self.b.splat(value, WIDTH as u8)));
                let part = |each: &[i32]| {
                    let steps = self.b.constant(Constant::from_fn(WORDS, |cell| each[cell] as u64));
                    let steps = scale.map_or(steps, |scale| self.b.mul(scale, steps));
                    base.map_or(steps, |base| self.b.add(base, steps))
                };
                each.chunks(WIDTH).take(self.parts).map(part).collect()
            }
            Lanes::Varying(ref parts) => parts.clone(),
            Lanes::Whole(ref cells, lane) => cells.chunks(WIDTH).map(|cells| self.column(cells, lane)).collect(),
        }
    }

    /// The value of one cell.
    pub(super) fn of_cell(&mut self, lanes: &Lanes, cell: usize) -> Value {
        match *lanes {
            Lanes::Uniform(value) => value,
            Lanes::Stepped(base, Steps { each, scale }) => {
                let step = self.b.i32(each[cell]);
                let step = scale.map_or(step, |scale| self.b.mul(scale, step));
                self.b.add(base, step)
            }
            Lanes::Varying(ref parts) => self.b.extract(parts[cell / WIDTH], (cell % WIDTH) as u8),
            Lanes::Whole(ref cells, lane) => self.b.extract(cells[cell], lane),
        }
    }

    /// Components from a function that gives one cell's whole value.
    pub(super) fn cell_by_cell(&mut self, mut value: impl FnMut(&mut Self, usize) -> Value) -> Vec<Lanes> {
        let cells: Vec<_> = (0..self.cells()).map(|cell| value(self, cell)).collect();
        let count = self.b.ty(cells[0]).lanes;
        let mut part = |cells: &[Value], component| {
            let scalars: Values = cells.iter().map(|&cell| self.b.extract(cell, component)).collect();
            self.b.construct(&scalars)
        };
        (0..count)
            .map(|component| Lanes::Varying(cells.chunks(WIDTH).map(|it| part(it, component)).collect()))
            .collect()
    }

    pub(super) fn arithmetic(&mut self, inst: &Inst) -> Vec<Lanes> {
        let ty = self.source.ty(inst.results[0]);
        let mut args: Vec<_> = inst.args.iter().map(|&arg| self.components(&[arg])).collect();
        if needs_words(inst.op) {
            args.iter_mut().for_each(|arg| self.compute_in_halves(arg));
        }
        if inst.op == Op::Convert(Conversion::Bitcast) && args[0].len() != usize::from(ty.lanes) {
            return self.regroup(&args[0], self.source.ty(inst.args[0]), ty);
        }
        if fits_register(ty) && args.iter().any(|arg| arg.len() > 1 && any_whole(arg)) {
            return self.apply_whole(inst.op, &args.iter().map(Vec::as_slice).collect::<Vec<_>>(), ty);
        }
        let component = |index: usize| {
            let args: Vec<_> = args.iter().map(|arg| &arg[index.min(arg.len() - 1)]).collect();
            self.in_interior(inst, &args).unwrap_or_else(|| self.apply(inst.op, &args, ty.scalar))
        };
        (0..ty.lanes.into()).map(component).collect()
    }

    /// An operation on scalars, for every cell.
    pub(super) fn apply(&mut self, op: Op, args: &[&Lanes], result: Scalar) -> Lanes {
        let uniform = |lanes: &&Lanes| if let Lanes::Uniform(value) = lanes { Some(*value) } else { None };
        if let Some(args) = args.iter().map(uniform).collect::<Option<Values>>() {
            return Lanes::Uniform(self.b.emit(op, &args, result.into()));
        }
        if let Some(lanes) = self.keep_steps(op, args) {
            return lanes;
        }
        if let (Op::Binary(op), &[dividend, divisor]) = (op, args)
            && let Some(lanes) = self.divide(op, dividend, divisor)
        {
            return lanes;
        }
        let args: Vec<_> = args.iter().map(|arg| self.vectors(arg)).collect();
        let part = |part| self.b.emit(op, &args.iter().map(|arg| arg[part]).collect::<Values>(), across(result));
        let parts: Values = (0..self.parts).map(part).collect();
        if op == Op::Binary(BinaryOp::SMax) && result == Scalar::I32 {
            parts.iter().for_each(|&part| self.note_magnitude(part));
        }
        Lanes::Varying(parts)
    }

    /// Bounds alone cannot tell that the greater of a number and its negation is not negative.
    fn note_magnitude(&mut self, value: Value) {
        let (function, bounds) = (self.b.function(), self.b.bounds(value).int());
        let negates = |a, b| {
            matches!(function.op_of(a), Some((Op::Binary(BinaryOp::Sub), &[zero, negated]))
                if negated == b && function.constant_bits(zero) == Some(0))
        };
        if let Some((Op::Binary(BinaryOp::SMax), &[a, b])) = function.op_of(value)
            && (negates(a, b) || negates(b, a))
            && bounds.min > i32::MIN.into()
        {
            self.b.assume(value, Bounds::i32(0, bounds.max as i32, 0));
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: &Lanes, b: &Lanes) -> Lanes {
        self.apply(Op::Binary(op), &[a, b], self.scalar_of(a))
    }

    pub(super) fn scalar_of(&self, lanes: &Lanes) -> Scalar {
        match lanes {
            Lanes::Uniform(value) | Lanes::Stepped(value, _) => self.b.ty(*value).scalar,
            Lanes::Varying(parts) | Lanes::Whole(parts, _) => self.b.ty(parts[0]).scalar,
        }
    }

    /// The same bytes, as another number of components.
    fn regroup(&mut self, components: &[Lanes], from: Type, to: Type) -> Vec<Lanes> {
        let whole = |this: &mut Self, cell| {
            let scalars: Values = components.iter().map(|component| this.of_cell(component, cell)).collect();
            let value = this.b.construct(&scalars);
            this.b.bitcast(value, to)
        };
        if components.iter().all(|component| matches!(component, Lanes::Uniform(_))) {
            let value = whole(self, 0);
            return self.b.lanes(value).into_iter().map(Lanes::Uniform).collect();
        }
        let (from_bytes, to_bytes) = (from.scalar.bytes() as usize, to.scalar.bytes() as usize);
        if from_bytes.max(to_bytes) > 4 {
            return self.cell_by_cell(whole);
        }
        let words: Vec<_> = components.iter().map(|component| self.words(component)).collect();
        let mut part = |component: usize, part: usize| {
            let word = self.shuffle(std::array::from_fn(|byte| {
                let at = component * to_bytes + byte % 4;
                (byte % 4 < to_bytes).then(|| (words[at / from_bytes][part], (byte / 4 * 4 + at % from_bytes) as u8))
            }));
            self.word_as(word, to.scalar)
        };
        let parts = words[0].len();
        (0..to.lanes.into())
            .map(|component| Lanes::Varying((0..parts).map(|it| part(component, it)).collect()))
            .collect()
    }

    /// The bits of a component of at most four bytes, zero-extended.
    pub(super) fn words(&mut self, lanes: &Lanes) -> Values {
        self.vectors(lanes).into_iter().map(|vector| self.as_words(vector)).collect()
    }

    /// Likewise, of one vector.
    pub(super) fn as_words(&mut self, vector: Value) -> Value {
        let bits = self.b.bitcast(vector, across(Scalar::int(self.b.ty(vector).scalar.bytes())));
        self.b.resize_int(bits, Scalar::I32, false)
    }

    /// The inverse of [`as_words`](Self::as_words).
    pub(super) fn word_as(&mut self, word: Value, scalar: Scalar) -> Value {
        let bits = self.b.resize_int(word, Scalar::int(scalar.bytes()), false);
        self.b.bitcast(bits, across(scalar))
    }
}
