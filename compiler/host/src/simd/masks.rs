//! Masks, which say which cells are running, and how components pass into parameters and results.

use super::Vectorizer;
use super::lanes::{Lanes, Steps, across};
use rsc_ir::{HostOp, Op, Scalar, Type, Value, Values};

/// The form of a component, without its values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Uniform,
    Stepped(Steps),
    Varying,
}

/// The parameters or the results of a construct.
#[derive(Clone)]
pub(super) struct Receivers {
    /// By component, the value of the source that it belongs to and its type.
    components: Vec<(Value, Scalar)>,
    /// Settled by the first values to be passed.
    shapes: Option<Vec<Shape>>,
}

impl Lanes {
    fn shape(&self) -> Shape {
        match *self {
            Self::Uniform(_) => Shape::Uniform,
            Self::Stepped(_, steps) => Shape::Stepped(steps),
            Self::Varying(_) => Shape::Varying,
        }
    }
}

impl Receivers {
    /// Makes them take anything.
    pub fn varying(self) -> Self {
        Self { shapes: Some(vec![Shape::Varying; self.components.len()]), ..self }
    }

    fn shapes(&self) -> impl Iterator<Item = (Shape, Scalar)> {
        self.shapes.iter().flatten().zip(&self.components).map(|(&shape, &(_, scalar))| (shape, scalar))
    }
}

impl Vectorizer<'_> {
    pub(super) fn mask_of(&mut self, is_set: bool) -> Values {
        Values::from_elem(self.b.bits(across(Scalar::Bool), is_set.into()), self.parts)
    }

    /// Whether a mask is known to be all set, or all clear.
    pub(super) fn is_constant(&self, mask: &[Value], is_set: bool) -> bool {
        mask.iter().all(|&part| self.b.function().constant_bits(part) == Some(is_set.into()))
    }

    pub(super) fn both(&mut self, a: &[Value], b: &[Value]) -> Values {
        a.iter().zip(b).map(|(&a, &b)| self.b.and(a, b)).collect()
    }

    pub(super) fn either(&mut self, a: &[Value], b: &[Value]) -> Values {
        a.iter().zip(b).map(|(&a, &b)| self.b.or(a, b)).collect()
    }

    pub(super) fn without(&mut self, a: &[Value], b: &[Value]) -> Values {
        let others: Values = b.iter().map(|&part| self.b.not(part)).collect();
        self.both(a, &others)
    }

    pub(super) fn any(&mut self, mask: &[Value]) -> Value {
        let merged = mask[1..].iter().fold(mask[0], |merged, &part| self.b.or(merged, part));
        match self.b.function().constant(merged) {
            Some(known) => self.b.bool(known.lanes().contains(&1)),
            None => self.b.emit(Op::Host(HostOp::Any), &[merged], Type::BOOL),
        }
    }

    /// Takes `new` where the mask is set. With no `old`, the other cells do not matter.
    pub(super) fn blend(&mut self, mask: &[Value], new: Vec<Lanes>, old: Option<Vec<Lanes>>) -> Vec<Lanes> {
        let (Some(old), mask) = (old, Lanes::Varying(mask.into())) else { return new };
        let blend = |(new, old): (Lanes, Lanes)| {
            if new == old { new } else { self.apply(Op::Select, &[&mask, &new, &old], self.scalar_of(&new)) }
        };
        new.into_iter().zip(old).map(blend).collect()
    }

    pub(super) fn receivers(&self, values: &[Value]) -> Receivers {
        let of = |&value: &Value| {
            let ty = self.source.ty(value);
            std::iter::repeat_n((value, ty.scalar), ty.lanes.into())
        };
        Receivers { components: values.iter().flat_map(of).collect(), shapes: None }
    }

    /// Receivers that will get these components and no others.
    pub(super) fn receivers_of(&self, values: &[Value], components: &[Lanes]) -> Receivers {
        let shape = |lanes: &Lanes| self.lasting_shape(lanes);
        Receivers { shapes: Some(components.iter().map(shape).collect()), ..self.receivers(values) }
    }

    /// A scale must be in sight wherever the component goes.
    fn lasting_shape(&self, lanes: &Lanes) -> Shape {
        match lanes.shape() {
            Shape::Stepped(Steps { scale: Some(scale), .. }) if !self.is_fixed_for_row(scale) => Shape::Varying,
            shape => shape,
        }
    }

    /// The values to pass for some components. One that does not fit the receiver's shape spoils the attempt.
    pub(super) fn pass(&mut self, to: &mut Receivers, components: &[Lanes]) -> Values {
        let hoped = |(lanes, (value, _))| {
            if self.lessons.varying.contains(value) { Shape::Varying } else { self.lasting_shape(lanes) }
        };
        let pairs = components.iter().zip(to.components.iter().map(|(value, scalar)| (value, scalar)));
        let shapes = to.shapes.get_or_insert_with(|| pairs.map(hoped).collect());
        let mut values = Values::new();
        for ((&shape, lanes), &(receiver, scalar)) in shapes.iter().zip(components).zip(&to.components) {
            match *lanes {
                _ if shape == Shape::Varying => values.extend(self.vectors(lanes)),
                Lanes::Uniform(base) | Lanes::Stepped(base, _) if lanes.shape() == shape => values.push(base),
                _ => {
                    self.lessons.varying.insert(receiver);
                    self.is_spoilt = true;
                    values.push(self.b.zero(scalar.into()));
                }
            }
        }
        values
    }

    /// The types of what [`pass`](Self::pass) gives.
    pub(super) fn types(&self, receivers: &Receivers) -> Vec<Type> {
        let types = |(shape, scalar): (Shape, Scalar)| match shape {
            Shape::Varying => std::iter::repeat_n(across(scalar), self.parts),
            _ => std::iter::repeat_n(scalar.into(), 1),
        };
        receivers.shapes().flat_map(types).collect()
    }

    /// What to pass where no cell arrives.
    pub(super) fn placeholders(&mut self, receivers: &Receivers) -> Values {
        self.types(receivers).into_iter().map(|ty| self.b.zero(ty)).collect()
    }

    /// The inverse of [`pass`](Self::pass); takes what it needs from the front of `values`.
    pub(super) fn receive(&self, receivers: &Receivers, values: &mut impl Iterator<Item = Value>) -> Vec<Lanes> {
        let component = |(shape, _)| {
            let parts: Values = values.take(if shape == Shape::Varying { self.parts } else { 1 }).collect();
            match shape {
                Shape::Uniform => Lanes::Uniform(parts[0]),
                Shape::Stepped(steps) => Lanes::Stepped(parts[0], steps),
                Shape::Varying => Lanes::Varying(parts),
            }
        };
        receivers.shapes().map(component).collect()
    }
}
