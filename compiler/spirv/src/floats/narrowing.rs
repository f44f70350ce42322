//! Computes in `f32` what C has in `f64`, where that cannot change the result or the script does not mind.

use super::format::Format;
use super::scale::Scales;
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Comparison, Conversion, Function, Inst, Op, Precision, Scalar, Type, Value, Values};

/// The constants that relaxed arithmetic may round to `f32`: a product of three is still normal, and no whole number
/// is rounded.
const MODEST: std::ops::Range<f64> = 1e-12..8_388_608.0;

/// Narrows a function for a device without Float64. Returns whether a result may have changed.
///
/// That is so only at relaxed precision, in code that never names `double`, and for a whole formula that starts from
/// floats and small integers and ends in neither memory nor bits.
pub(crate) fn narrow_doubles(function: &mut Function) -> bool {
    let source = &*function;
    let is_double = |value: &Value| source.ty(*value).scalar == Scalar::F64;
    if source.find(Function::BODY, &mut |inst| inst.results.iter().any(is_double)).is_none() {
        return false;
    }
    let scales = Scales::of(source);
    let mut formulas = Formulas::of(source, &scales);
    // By value, whether an `f32` holds it.
    let mut single = vec![false; source.value_count()];
    let mut approximates = false;

    let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
        let Some(&result) = inst.results.first() else { return to.copy(inst) };
        let is_single = |arg: &Value| !is_double(arg) || single[arg.index()] || scales.get(*arg).fits(Format::SINGLE);
        if let Op::Convert(op) = inst.op {
            single[result.index()] = op == Conversion::FloatResize && !is_double(&inst.args[0]);
        } else if is_arithmetic(inst.op) && inst.args.iter().any(is_double) {
            let rounds = matches!(inst.op, Op::Float(..)) && !scales.get(result).fits(Format::SINGLE);
            let is_exact = !rounds && inst.args.iter().all(is_single);
            if let Some(holds) = compare_with_constant(to, inst, is_single) {
                return to.define(result, &[holds]);
            }
            if is_exact || formulas.may_round(inst) {
                approximates |= !is_exact;
                single[result.index()] = true;
                let narrowed = in_single_precision(to, inst);
                return to.define(result, &[narrowed]);
            }
        }
        to.copy(inst);
    };
    *function = rsc_ir::passes::apply(pass, source, None);
    approximates
}

fn is_arithmetic(op: Op) -> bool {
    let chooses = matches!(op, Op::Select | Op::Construct | Op::Extract(_));
    chooses || matches!(op, Op::Unary(_) | Op::Binary(_) | Op::Float(..) | Op::Clamp | Op::Compare(_))
}

fn single_type(ty: Type) -> Type {
    if ty.scalar == Scalar::F64 { ty.with_scalar(Scalar::F32) } else { ty }
}

fn to_single(to: &mut Rewriter<'_>, value: Value) -> Value {
    to.b.convert(Conversion::FloatResize, to.value(value), single_type(to.source.ty(value)))
}

/// The builder cancels the conversions between one such instruction and the next.
fn in_single_precision(to: &mut Rewriter<'_>, inst: &Inst) -> Value {
    let (args, ty): (Values, _) =
        (inst.args.iter().map(|&arg| to_single(to, arg)).collect(), to.source.ty(inst.results[0]));
    let narrow = to.b.emit(inst.op, &args, single_type(ty));
    to.b.convert(Conversion::FloatResize, narrow, ty)
}

/// No `f32` lies between a constant and its two neighbours, so `x < 0.3` can be asked of one of them.
fn compare_with_constant(to: &mut Rewriter<'_>, inst: &Inst, is_single: impl Fn(&Value) -> bool) -> Option<Value> {
    let Op::Compare(op @ (Comparison::FLt | Comparison::FLe)) = inst.op else { return None };
    let side = (0..2).find(|&side| to.source.constant(inst.args[side]).is_some() && is_single(&inst.args[1 - side]))?;
    let constant = f64::from_bits(to.source.constant_bits(inst.args[side])?);
    let nearest = constant as f32;
    let neighbour = match (op == Comparison::FLt) == (side == 1) {
        true if f64::from(nearest) < constant => nearest.next_up(),
        false if f64::from(nearest) > constant => nearest.next_down(),
        _ => nearest,
    };
    let mut args = [to_single(to, inst.args[1 - side]); 2];
    args[side] = to.b.float(to.b.ty(args[0]), neighbour.into());
    Some(to.b.compare(op, args[0], args[1]))
}

/// The sets of doubles that are computed from one another. Constants and conversions start a formula, and may start
/// several.
struct Formulas<'f> {
    function: &'f Function,
    /// By value, a link towards the one that stands for its formula.
    parents: Vec<Value>,
    /// This and the next are by the value that stands for a formula.
    needs_double: Vec<bool>,
    is_relaxed: Vec<bool>,
}

impl<'f> Formulas<'f> {
    fn of(function: &'f Function, scales: &Scales<'_>) -> Self {
        let count = function.value_count();
        let parents = (0..count as u32).map(Value).collect();
        let mut formulas = Self { function, parents, needs_double: vec![false; count], is_relaxed: vec![false; count] };
        if function.spells_double.is_some() {
            return formulas;
        }
        function.for_each_flow(&mut |receiver, value| formulas.join(&[receiver, value], None, scales));
        function.walk(Function::BODY, &mut |inst| {
            let precision = match inst.op {
                Op::Float(_, precision) => Some(precision),
                Op::Convert(Conversion::Bitcast) => Some(Precision::Full),
                op if is_arithmetic(op) || op.is_construct() || matches!(op, Op::Convert(_)) => None,
                _ => Some(Precision::Full),
            };
            if !inst.op.is_construct() {
                formulas.join(&[&inst.results[..], &inst.args].concat(), precision, scales);
            }
        });
        formulas
    }

    fn is_start(&self, value: Value) -> bool {
        let converted = matches!(self.function.op_of(value), Some((Op::Convert(op), _)) if op != Conversion::Bitcast);
        converted || self.function.constant(value).is_some()
    }

    /// Whether a constant or a conversion needs a double.
    fn is_large(&self, start: Value, scales: &Scales<'_>) -> bool {
        let Some(constant) = self.function.constant(start) else {
            let from_float = matches!(self.function.op_of(start), Some((Op::Convert(Conversion::FloatResize), _)));
            return !from_float && !scales.get(start).fits(Format::SINGLE);
        };
        let mut numbers = constant.lanes().iter().map(|&bits| f64::from_bits(bits));
        numbers.any(|number| f64::from(number as f32) != number && !MODEST.contains(&number.abs()))
    }

    fn root(&mut self, mut value: Value) -> usize {
        while self.parents[value.index()] != value {
            self.parents[value.index()] = self.parents[self.parents[value.index()].index()];
            value = self.parents[value.index()];
        }
        value.index()
    }

    /// Puts the doubles among some values in one formula, which has an operation of this precision.
    fn join(&mut self, values: &[Value], precision: Option<Precision>, scales: &Scales<'_>) {
        let doubles = values.iter().copied().filter(|&value| self.function.ty(value).scalar == Scalar::F64);
        let (starts, members): (Values, Values) = doubles.partition(|&value| self.is_start(value));
        let Some(root) = members.first().map(|&first| self.root(first)) else { return };
        let starts_large = starts.iter().any(|&start| self.is_large(start, scales));
        self.needs_double[root] |= starts_large || precision == Some(Precision::Full);
        self.is_relaxed[root] |= precision == Some(Precision::Relaxed);
        for member in members {
            let other = self.root(member);
            self.parents[other] = Value(root as u32);
            self.needs_double[root] |= self.needs_double[other];
            self.is_relaxed[root] |= self.is_relaxed[other];
        }
    }

    fn may_round(&mut self, inst: &Inst) -> bool {
        let is_member = |&&value: &&Value| self.function.ty(value).scalar == Scalar::F64 && !self.is_start(value);
        let Some(&member) = inst.results.iter().chain(&inst.args).find(is_member) else { return false };
        let root = self.root(member);
        self.is_relaxed[root] && !self.needs_double[root]
    }
}
