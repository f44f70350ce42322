//! Random expressions with no side effect, whose values C defines once signed integers wrap.
//!
//! Floats are kept *tame*, between 1e-6 and 1e6 in magnitude, wherever they are stored or multiplied. So no subnormal
//! or NaN is ever seen, and each converts to an integer.

use crate::case::join;
use crate::rng::Rng;
use crate::types::{Scalar, Type};

/// Something that can be read.
#[derive(Clone)]
pub struct Place {
    /// Each `#` stands for any unsigned expression.
    pub text: String,
    pub ty: Type,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Kind {
    ReadOnly,
    /// A bit-field, a `bool` or a lane.
    Assignable,
    Addressable,
}

/// What the expressions of one function may name.
pub struct Scope<'a> {
    pub rng: &'a Rng,
    /// Starts the names of the [`support`] functions, and of the global `setting`.
    pub prefix: &'a str,
    pub places: Vec<Place>,
    /// `float`, and perhaps `double`.
    pub floats: &'a [Scalar],
}

/// The functions that the expressions call.
pub fn support(prefix: &str, floats: &[Scalar]) -> String {
    let divisors = [Scalar::Int, Scalar::Uint, Scalar::Long, Scalar::Ulong]
        .map(|ty| format!("static {ty} {prefix}divisor_{ty}({ty} d) {{ return d == 0 || d == -1 ? 7 : d; }}\n"));
    let tamers = floats.iter().map(|ty| {
        let body = format!("{ty} m = f < 0 ? -f : f; return m >= 1e-6f && m <= 1e6f ? f : 1.5f;");
        format!("static {ty} {prefix}tame_{ty}({ty} f) {{ {body} }}\n")
    });
    join(divisors.into_iter().chain(tamers), "")
}

pub fn literal(rng: &Rng, scalar: Scalar) -> String {
    match scalar {
        Scalar::Float => format!("{:?}f", rng.within(1..4000) as f32 / rng.pick(&[1.0, -8.0, 10.0, 255.0])),
        Scalar::Double => format!("{:?}", rng.within(1..4000) as f64 / rng.pick(&[1.0, -8.0, 10.0, 255.0])),
        _ if rng.one_in(3) => rng.below(100).to_string(),
        _ => format!("({scalar}){:#x}", rng.edgy_bits() << (64 - scalar.bits()) >> (64 - scalar.bits())),
    }
}

impl Scope<'_> {
    /// One of the places that suit, with its indices filled in.
    pub fn place(&self, depth: usize, suits: impl Fn(&Place) -> bool) -> Option<Place> {
        let usable = |place: &&Place| suits(place) && (depth > 0 || !place.text.contains('#'));
        let places: Vec<&Place> = self.places.iter().filter(usable).collect();
        let place = (!places.is_empty()).then(|| self.rng.pick(&places))?;
        let mut pieces = place.text.split('#');
        let first = pieces.next()?.to_string();
        let text = pieces.fold(first, |text, piece| format!("{text}(uint){}{piece}", self.integer(depth - 1)));
        Some(Place { text, ..*place })
    }

    /// A value that may be assigned to the type. A float is tame.
    pub fn value(&self, ty: Type, depth: usize) -> String {
        match ty.scalar {
            _ if ty.lanes > 1 => self.vector(ty, depth),
            scalar if scalar.is_float() => self.tame(scalar, depth),
            _ => self.integer(depth),
        }
    }

    /// An expression of any integer type, which may follow a cast.
    pub fn integer(&self, depth: usize) -> String {
        let rng = self.rng;
        let ty = rng.pick(&Scalar::INTEGERS);
        if depth == 0 || rng.one_in(6) {
            let place = self.place(depth, |place| place.ty.lanes == 1 && !place.ty.scalar.is_float());
            return place.filter(|_| !rng.one_in(5)).map_or_else(|| literal(rng, ty), |place| place.text);
        }
        let operand = || self.integer(depth - 1);
        let promoted = if ty.bits() < 32 { Scalar::Int } else { ty };
        match rng.below(24) {
            0..8 => format!("({} {} {})", operand(), rng.pick(&["+", "+", "-", "*", "&", "|", "^"]), operand()),
            8 | 9 => format!("({ty}){}", operand()),
            10 => format!("({}{})", rng.pick(&["-", "~", "!"]), operand()),
            11 => {
                let divisor = format!("{}divisor_{promoted}(({ty}){})", self.prefix, operand());
                format!("(({ty}){} {} {divisor})", operand(), rng.pick(&["/", "%"]))
            }
            12 => {
                format!("({} {} {})", operand(), rng.pick(&["/", "%"]), rng.pick(&[2, 3, 4, 7, 10, 255, 256, -2, -5]))
            }
            13 => {
                format!("(({ty}){} {} ({} & {}))", operand(), rng.pick(&["<<", ">>"]), operand(), promoted.bits() - 1)
            }
            14 | 15 => {
                format!("(({ty}){} {} {})", operand(), rng.pick(&["<<", ">>"]), rng.within(0..promoted.bits().into()))
            }
            16 => self.condition(depth - 1),
            17 => format!("({} ? {} : {})", self.condition(depth - 1), operand(), operand()),
            18 => format!("{}(({ty}){}, ({ty}){})", rng.pick(&["min", "max"]), operand(), operand()),
            19 => format!("clamp((int){}, {}, {})", operand(), rng.within(-300..1), rng.within(1..300)),
            20 => format!("{}{})", rng.pick(&["abs((int)", "clz((uint)"]), operand()),
            21 => {
                let float = self.tame(rng.pick(self.floats), depth - 1);
                rng.pick(&[format!("(int){float}"), format!("(long)({float} * 1e12f)"), format!("(uint)fabs({float})")])
            }
            _ => {
                let vector = ty.times(rng.pick(&[2, 3, 4]));
                vector.lane(&self.vector(vector, depth - 1), rng.below(vector.lanes))
            }
        }
    }

    pub fn condition(&self, depth: usize) -> String {
        let rng = self.rng;
        let comparison = rng.pick(&["<", "<", "<=", ">", ">", ">=", "==", "!="]);
        match rng.below(9) {
            // The same for every cell.
            8 => format!("({}setting {comparison} {})", self.prefix, rng.pick(&["i0", "i1", "0", "2"])),
            0 | 1 if depth > 0 => {
                format!("({} {} {})", self.condition(depth - 1), rng.pick(&["&&", "||"]), self.condition(depth - 1))
            }
            2 => format!(
                "({} {comparison} {})",
                self.float(rng.pick(self.floats), depth),
                self.float(Scalar::Float, depth)
            ),
            3 | 4 => format!("(({} & {}) == 0)", self.integer(depth), rng.pick(&[1, 2, 3, 8])),
            _ => format!("({} {comparison} {})", self.integer(depth), self.integer(depth)),
        }
    }

    fn tame(&self, ty: Scalar, depth: usize) -> String {
        if depth > 0 {
            return format!("{}tame_{ty}({})", self.prefix, self.float(ty, depth));
        }
        let place = self.place(0, |place| place.ty == ty.times(1)).filter(|_| !self.rng.one_in(4));
        place.map_or_else(|| format!("({})", literal(self.rng, ty)), |place| place.text)
    }

    fn float(&self, ty: Scalar, depth: usize) -> String {
        let rng = self.rng;
        let Some(depth) = depth.checked_sub(1) else { return self.tame(ty, 0) };
        match rng.below(11) {
            0..3 => format!("({} {} {})", self.float(ty, depth), rng.pick(&["+", "-"]), self.float(ty, depth)),
            3..5 => format!("({} {} {})", self.tame(ty, depth), rng.pick(&["*", "/"]), self.tame(ty, depth)),
            5 => format!("({ty}){}", self.integer(depth)),
            6 => format!("(({ty}){} / ({}))", self.integer(depth), literal(rng, ty)),
            7 => format!("({ty}){}", self.float(rng.pick(self.floats), depth)),
            8 => format!("{}{}))", rng.pick(&["sqrt(fabs(", "floor((", "(-("]), self.tame(Scalar::Float, depth)),
            9 => {
                // A clamp that is written out, and whose limits may cross.
                let value = self.tame(ty, 0);
                (0..2).fold(value.clone(), |inner, _| {
                    let limit = format!("({})", literal(rng, ty));
                    let (yes, no) = if rng.one_in(2) { (&limit, &inner) } else { (&inner, &limit) };
                    format!("({value} {} {limit} ? {yes} : {no})", rng.pick(&["<", "<=", ">", ">="]))
                })
            }
            _ => format!("({} ? {} : {})", self.condition(depth), self.float(ty, depth), self.float(ty, depth)),
        }
    }

    /// An integer vector, which a swizzle may follow.
    fn vector(&self, ty: Type, depth: usize) -> String {
        let rng = self.rng;
        let scalar = ty.scalar;
        let Some(depth) = depth.checked_sub(1) else {
            let any = self.place(0, |place| place.ty.lanes > 1);
            let Some(Place { text, ty: from, .. }) = any else {
                return format!("(({ty})({scalar}){})", self.integer(0));
            };
            return match from {
                _ if from == ty => text,
                _ if from.scalar == scalar => self.swizzle(&text, from, ty.lanes),
                _ => ty.convert(&self.swizzle(&text, from, ty.lanes)),
            };
        };
        let operand = || self.vector(ty, depth);
        let number = |value: i64| format!("({scalar}){value}");
        match rng.below(13) {
            0..3 => format!("({} {} {})", operand(), rng.pick(&["+", "-", "*", "&", "|", "^"]), operand()),
            3 => format!("({} {} ({scalar}){})", operand(), rng.pick(&["+", "-", "*", "^"]), self.integer(depth)),
            4 => {
                let negate = if scalar.is_unsigned() { "" } else { rng.pick(&["", "-"]) };
                let divisor = format!("{negate}(({} & {}) + {})", operand(), number(63), number(2));
                format!("({} {} {divisor})", operand(), rng.pick(&["/", "%"]))
            }
            5 => format!(
                "({} {} ({} & {}))",
                operand(),
                rng.pick(&["<<", ">>"]),
                operand(),
                number((scalar.bits() - 1).into())
            ),
            6 => format!("({}{})", rng.pick(&["-", "~"]), operand()),
            7 => ty.convert(&self.vector(rng.pick(&Scalar::INTEGERS).times(ty.lanes), depth)),
            8 => {
                // Adding zero gives the comparison's result a type that has a name.
                let mask = format!("{} {} {}", operand(), rng.pick(&["<", ">=", "==", "!="]), operand());
                ty.convert(&format!("({})0 + ({mask})", scalar.signed().times(ty.lanes)))
            }
            9 => format!("(({ty}){{{}}})", join((0..ty.lanes).map(|_| self.integer(depth)), ", ")),
            10 => format!("{}({}, {})", rng.pick(&["min", "max"]), operand(), operand()),
            11 => format!("({} ? {} : {})", self.condition(depth), operand(), operand()),
            _ => {
                let floats = Scalar::Float.times(ty.lanes).convert(&self.vector(Scalar::Short.times(ty.lanes), depth));
                let scaled =
                    format!("{floats} {} {}f + 0.5f", rng.pick(&["*", "/"]), rng.pick(&["0.3", "1.7", "255.0"]));
                ty.convert(&Scalar::Int.times(ty.lanes).convert(&scaled))
            }
        }
    }

    fn swizzle(&self, vector: &str, ty: Type, lanes: usize) -> String {
        format!("{vector}.{}", join((0..lanes).map(|_| self.rng.pick(&["x", "y", "z", "w"][..ty.lanes])), ""))
    }
}
