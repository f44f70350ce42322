//! Masks, which say which cells are running, and how components pass into parameters and results.

use super::Vectorizer;
use super::lanes::{Lanes, Steps, WORDS, across};
use super::whole::{components_of, fits_register, leading_vector};
use rsc_ir::{HostOp, Op, Scalar, Type, Value, Values};

/// The form of a component, without its values.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Variation {
    Uniform,
    Stepped(Steps),
    Varying,
    /// This lane of a vector of so many. The first has the registers, which narrow vectors share.
    Whole(u8, u8),
}

/// The parameters or the results of a construct.
#[derive(Clone)]
pub(super) struct Receivers {
    /// By component, the value of the source that it belongs to and its type.
    components: Vec<(Value, Scalar)>,
    /// By component, the shape that it has whatever is passed.
    fixed: Vec<Option<Variation>>,
    /// Settled by the first values to be passed.
    shapes: Option<Vec<Variation>>,
}

fn is_narrow(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::I8 | Scalar::I16)
}

impl Lanes {
    fn shape(&self) -> Variation {
        match *self {
            Self::Uniform(_) => Variation::Uniform,
            Self::Stepped(_, steps) => Variation::Stepped(steps),
            Self::Varying(_) | Self::Whole(..) => Variation::Varying,
        }
    }
}

impl Receivers {
    /// Makes them take anything.
    pub fn varying(self) -> Self {
        Self { shapes: Some(self.fixed.iter().map(|fixed| fixed.unwrap_or(Variation::Varying)).collect()), ..self }
    }

    fn shapes(&self) -> impl Iterator<Item = (Variation, Scalar)> {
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
        let mut blended = Vec::new();
        while blended.len() < new.len() {
            let [new, old] = [&new, &old].map(|components| &components[blended.len()..]);
            let scalar = self.scalar_of(&new[0]);
            match leading_vector(new).or_else(|| leading_vector(old)) {
                _ if new[0] == old[0] => blended.push(new[0].clone()),
                Some((_, count @ 3..)) => {
                    let args = [std::slice::from_ref(&mask), &new[..count], &old[..count]];
                    blended.extend(self.apply_whole(Op::Select, &args, Type::new(scalar, count as u8)));
                }
                _ => blended.push(self.apply(Op::Select, &[&mask, &new[0], &old[0]], scalar)),
            }
        }
        blended
    }

    pub(super) fn receivers(&self, values: &[Value]) -> Receivers {
        let of = |&value: &Value| {
            let ty = self.source.ty(value);
            std::iter::repeat_n((value, ty.scalar), ty.lanes.into())
        };
        let fixed = |&value: &Value| {
            let ty = self.source.ty(value);
            let is_whole = self.keeps_whole && fits_register(ty) && self.hints.varying.value(value);
            (0..ty.lanes).map(move |lane| is_whole.then_some(Variation::Whole(lane, ty.lanes)))
        };
        let (components, fixed) = (values.iter().flat_map(of).collect(), values.iter().flat_map(fixed).collect());
        Receivers { components, fixed, shapes: None }
    }

    /// Receivers that will get these components and no others.
    pub(super) fn receivers_of(&self, values: &[Value], components: &[Lanes]) -> Receivers {
        let receivers = self.receivers(values);
        let shape = |(lanes, fixed): (&Lanes, &Option<Variation>)| fixed.unwrap_or_else(|| self.lasting_shape(lanes));
        Receivers { shapes: Some(components.iter().zip(&receivers.fixed).map(shape).collect()), ..receivers }
    }

    /// A scale must be in sight wherever the component goes.
    fn lasting_shape(&self, lanes: &Lanes) -> Variation {
        match lanes.shape() {
            Variation::Stepped(Steps { scale: Some(scale), .. }) if !self.is_fixed_for_row(scale) => Variation::Varying,
            shape => shape,
        }
    }

    /// The values to pass for some components. One that does not fit the receiver's shape spoils the attempt.
    pub(super) fn pass(&mut self, to: &mut Receivers, components: &[Lanes]) -> Values {
        let hoped = |((lanes, &(value, _)), fixed): ((_, &(Value, _)), &Option<Variation>)| match *fixed {
            Some(shape) => shape,
            None if self.lessons.varying.contains(&value) => Variation::Varying,
            None => self.lasting_shape(lanes),
        };
        let pairs = components.iter().zip(&to.components).zip(&to.fixed);
        let shapes = to.shapes.get_or_insert_with(|| pairs.map(hoped).collect());
        let mut values = Values::new();
        for (index, ((&shape, lanes), &(receiver, scalar))) in
            shapes.iter().zip(components).zip(&to.components).enumerate()
        {
            match *lanes {
                _ if let (Variation::Whole(0, count), true) = (shape, is_narrow(scalar)) => {
                    values.extend(self.whole_run(&components[index..][..count.into()]))
                }
                _ if let Variation::Whole(0, count) = shape => {
                    values.extend(self.whole(&components[index..][..count.into()]))
                }
                _ if let Variation::Whole(..) = shape => {}
                _ if shape == Variation::Varying => values.extend(self.vectors(lanes)),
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
        let types = |(shape, scalar): (Variation, Scalar)| match shape {
            Variation::Varying => std::iter::repeat_n(across(scalar), self.parts),
            Variation::Whole(0, _) if is_narrow(scalar) => {
                std::iter::repeat_n(WORDS, self.parts * scalar.bytes() as usize)
            }
            Variation::Whole(lane, _) => std::iter::repeat_n(across(scalar), if lane == 0 { self.cells() } else { 0 }),
            _ => std::iter::repeat_n(scalar.into(), 1),
        };
        receivers.shapes().flat_map(types).collect()
    }

    /// What to pass where no cell arrives.
    pub(super) fn placeholders(&mut self, receivers: &Receivers) -> Values {
        self.types(receivers).into_iter().map(|ty| self.b.zero(ty)).collect()
    }

    /// The inverse of [`pass`](Self::pass); takes what it needs from the front of `values`.
    pub(super) fn receive(&mut self, receivers: &Receivers, values: &mut impl Iterator<Item = Value>) -> Vec<Lanes> {
        let mut components = Vec::new();
        for (shape, scalar) in receivers.shapes() {
            let mut take = |count| values.take(count).collect::<Values>();
            match shape {
                Variation::Uniform => components.push(Lanes::Uniform(take(1)[0])),
                Variation::Stepped(steps) => components.push(Lanes::Stepped(take(1)[0], steps)),
                Variation::Varying => components.push(Lanes::Varying(take(self.parts))),
                Variation::Whole(0, count) if is_narrow(scalar) => {
                    let cells = self.cells_of_run(&take(self.parts * scalar.bytes() as usize), scalar);
                    components.extend(components_of(&cells, count.into()));
                }
                Variation::Whole(0, count) => components.extend(components_of(&take(self.cells()), count.into())),
                Variation::Whole(..) => {}
            }
        }
        components
    }
}
