//! Each function of floats, with its reference in `f64`, its limits and the arguments to try.

use std::f64::consts::PI;

use super::error::Format;

const NATIVE_LIMIT: f64 = 8192.0;

/// Where an argument is drawn from.
#[derive(Clone, Copy)]
pub enum Domain {
    /// Every float, the special ones included.
    All,
    Between(f64, f64),
    /// Integers of this magnitude at most, small ones more often.
    Integers(f64),
}

use Domain::*;

/// One result of one function.
#[derive(Clone)]
pub struct Function {
    pub name: String,
    /// Statements that compute `r` from `a`, `b` and `c`, all of type `T`. `n` is `b` as integers; `s` and `i` take
    /// second results, and `TO_T` converts integers.
    pub code: String,
    pub reference: Reference,
    pub domains: Vec<Domain>,
    /// In ULP: in full precision, then relaxed.
    pub limits: [f64; 2],
    /// An absolute error that is allowed as well.
    pub slack: f64,
    /// Whether even full precision is judged as relaxed precision is.
    pub approximate: bool,
    /// Whether `code` works on scalars only.
    pub scalar: bool,
    pub has_half: bool,
}

type Reference = fn(f64, f64, f64) -> f64;

/// A function whose call names its arguments, as in `pow(a, b)`.
fn function(call: &str, limits: [u32; 2], reference: Reference) -> Function {
    let (name, arguments) = call.split_once('(').unwrap();
    let uses = |variable: &str| arguments.split(|c: char| !c.is_alphanumeric()).any(|word| word == variable);
    let second = if uses("n") { Some(Integers(2e9)) } else { uses("b").then_some(All) };
    Function {
        name: name.into(),
        code: format!("r = {call};"),
        reference,
        domains: [Some(All), second, uses("c").then_some(All)].into_iter().flatten().collect(),
        limits: limits.map(f64::from),
        slack: 0.0,
        approximate: false,
        scalar: arguments.contains("T3"),
        has_half: true,
    }
}

impl Function {
    /// A `half` overload has the full limit of the `float` one, in its own ULP, or 1 if that one is native.
    pub fn limit(&self, format: Format, relaxed: bool) -> f64 {
        match format {
            Format::Float => self.limits[usize::from(relaxed)],
            Format::Half if self.limits[0] >= NATIVE_LIMIT => 1.0,
            Format::Half => self.limits[0],
        }
    }

    /// The name of the function itself, without a prefix or a note on which result is meant.
    pub fn base(&self) -> &str {
        self.name.split(' ').next().unwrap().rsplit('_').next().unwrap()
    }

    fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    fn then(self, name: &str, code: &str) -> Self {
        Self { code: format!("{} {code};", self.code), ..self.named(name) }
    }

    fn over(self, domains: &[Domain]) -> Self {
        Self { domains: domains.into(), ..self }
    }

    fn approximate(self) -> Self {
        Self { approximate: true, ..self }
    }

    fn float_only(self) -> Self {
        Self { has_half: false, ..self }
    }

    /// The same function under a prefix that trades precision for speed.
    fn with_prefix(&self, prefix: &str) -> Self {
        let (name, code) = (format!("{prefix}{}", self.name), self.code.replacen("r = ", &format!("r = {prefix}"), 1));
        let has_half = self.has_half && prefix == "native_";
        let mut function = Self { name, code, limits: [NATIVE_LIMIT; 2], approximate: true, has_half, ..self.clone() };
        let base = self.base();
        let bounded = |bound: f64| vec![Between(-bound, bound)];
        match base {
            "sin" | "cos" | "sincos" | "tan" => function.domains = bounded(314.0),
            "sinpi" | "cospi" | "tanpi" => function.domains = bounded(100.0),
            "exp" => function.domains = bounded(86.0),
            "exp2" => (function.domains, function.limits) = (bounded(125.0), [13_000.0; 2]),
            "powr" => function.limits = [32_000.0; 2],
            _ => {}
        }
        if matches!(base, "sin" | "cos" | "sincos") {
            function.slack = 0.0005;
        }
        function
    }
}

fn sinpi(x: f64) -> f64 {
    let r = libm::remainder(x, 2.0);
    if r.fract() == 0.0 { x * 0.0 } else { (PI * if r.abs() > 0.5 { r.signum() - r } else { r }).sin() }
}

fn cospi(x: f64) -> f64 {
    (PI * (0.5 - libm::remainder(x, 2.0).abs())).sin()
}

fn rootn(x: f64, n: f64) -> f64 {
    let (root, odd) = (x.abs().powf(n.recip()), n % 2.0 != 0.0);
    match () {
        () if odd => root.copysign(x),
        () if n == 0.0 => f64::INFINITY,
        () if x < 0.0 => f64::NAN,
        () => root,
    }
}

fn logb(x: f64) -> f64 {
    if x.is_normal() { libm::ilogb(x).into() } else { x.abs().log2() }
}

/// The three bits of remquo's quotient that are promised, with its sign.
fn quotient_bits(a: f64, b: f64) -> f64 {
    (libm::remquo(a, b).1 % 8).into()
}

fn norm(a: f64, b: f64, c: f64) -> f64 {
    (a * a + b * b + c * c).sqrt()
}

const MODERATE: Domain = Between(-1e4, 1e4);
const POSITIVE: Domain = Between(0.01, 100.0);
const UNIT: Domain = Between(-1.0, 1.0);

fn ordinary() -> Vec<Function> {
    let f = function;
    vec![
        f("acos(a)", [4, 128], |a, _, _| a.acos()),
        f("acosh(a)", [4, 128], |a, _, _| if a < 1.0 { f64::NAN } else { libm::acosh(a) }),
        f("acospi(a)", [5, 128], |a, _, _| a.acos() / PI),
        f("asin(a)", [4, 128], |a, _, _| a.asin()),
        f("asinh(a)", [4, 128], |a, _, _| libm::asinh(a)),
        f("asinpi(a)", [5, 128], |a, _, _| a.asin() / PI),
        f("atan(a)", [5, 128], |a, _, _| a.atan()),
        f("atan2(a, b)", [6, 128], |a, b, _| a.atan2(b)),
        f("atan2pi(a, b)", [6, 128], |a, b, _| a.atan2(b) / PI),
        f("atanh(a)", [5, 128], |a, _, _| libm::atanh(a)),
        f("atanpi(a)", [5, 128], |a, _, _| a.atan() / PI),
        f("cbrt(a)", [2, 128], |a, _, _| a.cbrt()),
        f("ceil(a)", [0, 1], |a, _, _| a.ceil()),
        f("clamp(a, b, c)", [0, 0], |a, b, c| a.clamp(b, c)).over(&[All, UNIT, Between(1.0, 9.0)]),
        f("copysign(a, b)", [0, 0], |a, b, _| a.copysign(b)),
        f("cos(a)", [4, 128], |a, _, _| a.cos()),
        f("cosh(a)", [4, 128], |a, _, _| a.cosh()),
        f("cospi(a)", [4, 128], |a, _, _| cospi(a)),
        f("cross((T3){a, b, c}, (T3){c, -a, b}).z", [3, 12], |a, b, c| -a * a - b * c).over(&[POSITIVE; 3]),
        f("degrees(a)", [3, 3], |a, _, _| a.to_degrees()),
        f("distance((T3){a, b, c}, -(T3){b, c, a})", [4, 4], |a, b, c| norm(a + b, b + c, c + a)).over(&[POSITIVE; 3]),
        f("dot((T3){a, b, c}, (T3){b, c, a})", [3, 12], |a, b, c| a * b + b * c + c * a).over(&[POSITIVE; 3]),
        f("erf(a)", [16, 128], |a, _, _| libm::erf(a)),
        f("erfc(a)", [16, 128], |a, _, _| libm::erfc(a)),
        f("exp(a)", [3, 16], |a, _, _| a.exp()),
        f("exp10(a)", [3, 32], |a, _, _| 10f64.powf(a)),
        f("exp2(a)", [3, 16], |a, _, _| a.exp2()),
        f("expm1(a)", [3, 16], |a, _, _| a.exp_m1()),
        f("fabs(a)", [0, 0], |a, _, _| a.abs()),
        f("fdim(a, b)", [1, 1], |a, b, _| if a <= b { 0.0 } else { a - b }),
        f("floor(a)", [0, 0], |a, _, _| a.floor()),
        f("fma(a, b, c)", [1, 1], f64::mul_add),
        f("fmax(a, b)", [0, 0], |a, b, _| a.max(b)).over(&[All, MODERATE]),
        f("fmin(a, b)", [0, 0], |a, b, _| a.min(b)).over(&[MODERATE, All]),
        f("fmod(a, b)", [1, 1], |a, b, _| a % b),
        f("fract(a, &s)", [1, 1], |a, _, _| a - a.floor()),
        f("fract(a, &s)", [0, 0], |a, _, _| a.floor()).then("fract (floor)", "r = s"),
        f("frexp(a, &i)", [0, 0], |a, _, _| libm::frexp(a).0),
        f("frexp(a, &i)", [0, 0], |a, _, _| libm::frexp(a).1.into()).then("frexp (exponent)", "r = TO_T(i)"),
        f("hypot(a, b)", [4, 4], |a, b, _| a.hypot(b)),
        f("TO_T(ilogb(a))", [0, 0], |a, _, _| logb(a)).named("ilogb").over(&[Between(1e-7, 6e4)]),
        f("ldexp(a, n)", [1, 1], |a, n, _| libm::ldexp(a, n as i32)),
        f("length((T3){a, b, c})", [3, 3], norm).over(&[MODERATE, MODERATE, POSITIVE]),
        f("lgamma(a)", [16, 128], |a, _, _| libm::lgamma(a)).over(&[Between(-2.0, 3e38)]),
        // Relative error means little near the zeros between the poles, so Android's test allows an interval.
        f("lgamma(a)", [16, 128], |a, _, _| libm::lgamma(a)).named("lgamma (any sign)").approximate(),
        f("lgamma(a, &i)", [0, 0], |a, _, _| libm::lgamma_r(a).1.into()).then("lgamma (sign)", "r = TO_T(i)"),
        f("log(a)", [3, 16], |a, _, _| a.ln()),
        f("log10(a)", [3, 16], |a, _, _| a.log10()),
        f("log1p(a)", [2, 16], |a, _, _| a.ln_1p()),
        f("log2(a)", [3, 128], |a, _, _| a.log2()),
        f("logb(a)", [0, 0], |a, _, _| logb(a)),
        f("mad(a, b, c)", [2, 8], f64::mul_add).over(&[POSITIVE; 3]),
        f("max(a, b)", [0, 0], |a, b, _| a.max(b)).over(&[MODERATE, All]),
        f("min(a, b)", [0, 0], |a, b, _| a.min(b)).over(&[All, MODERATE]),
        f("mix(a, b, c)", [3, 12], |a, b, c| a + (b - a) * c).over(&[Between(0.01, 1.0), Between(1.0, 9.0), POSITIVE]),
        f("modf(a, &s)", [0, 0], |a, _, _| libm::modf(a).0),
        f("modf(a, &s)", [0, 0], |a, _, _| a.trunc()).then("modf (whole)", "r = s"),
        f("normalize((T3){a, b, c}).y", [4, 4], |a, b, c| b / norm(a, b, c)).over(&[MODERATE, MODERATE, POSITIVE]),
        f("pow(a, b)", [16, 128], |a, b, _| a.powf(b)),
        f("pown(a, n)", [16, 128], |a, n, _| a.powf(n)),
        f("powr(a, b)", [16, 128], |a, b, _| a.powf(b)).over(&[Between(0.0, 256.0), Between(-15.0, 15.0)]),
        f("radians(a)", [3, 3], |a, _, _| a.to_radians()),
        f("remainder(a, b)", [0, 0], |a, b, _| libm::remainder(a, b)),
        f("remquo(a, b, &i)", [0, 0], |a, b, _| quotient_bits(a, b)).then("remquo", "r = TO_T(i % 8)"),
        f("rint(a)", [0, 0], |a, _, _| a.round_ties_even()),
        f("rootn(a, n)", [16, 16], |a, n, _| rootn(a, n)),
        f("round(a)", [0, 0], |a, _, _| a.round()),
        f("rsqrt(a)", [2, 2], |a, _, _| a.sqrt().recip()),
        f("sign(a)", [0, 0], |a, _, _| if a == 0.0 { a } else { a.signum() }),
        f("sin(a)", [4, 128], |a, _, _| a.sin()),
        f("sincos(a, &s)", [4, 128], |a, _, _| a.sin()),
        f("sincos(a, &s)", [4, 128], |a, _, _| a.cos()).then("sincos (cosine)", "r = s"),
        f("sinh(a)", [4, 128], |a, _, _| a.sinh()),
        f("sinpi(a)", [4, 128], |a, _, _| sinpi(a)),
        f("sqrt(a)", [3, 3], |a, _, _| a.sqrt()),
        f("step(a, b)", [0, 0], |a, b, _| if b < a { 0.0 } else { 1.0 }),
        f("tan(a)", [5, 128], |a, _, _| a.tan()),
        f("tanh(a)", [5, 128], |a, _, _| a.tanh()),
        f("tanpi(a)", [4, 128], |a, _, _| sinpi(a) / cospi(a)),
        f("tgamma(a)", [16, 128], |a, _, _| libm::tgamma(a)),
        f("trunc(a)", [0, 0], |a, _, _| a.trunc()),
        f("nextafter(a, b)", [0, 0], |a, b, _| libm::nextafterf(a as f32, b as f32).into()).float_only(),
    ]
}

const NATIVE: &str = "acos acosh acospi asin asinh asinpi atan atan2 atan2pi atanh atanpi cbrt cos cosh cospi distance \
    divide exp exp10 exp2 expm1 hypot length log log10 log1p log2 normalize powr recip rootn rsqrt sin sincos sinh \
    sinpi sqrt tan tanh tanpi";

/// Every function of floats.
pub fn all() -> Vec<Function> {
    let mut functions = ordinary();
    let wide = Between(-1e18, 1e18);
    let only_prefixed = [
        function("divide(a, b)", [0, 0], |a, b, _| a / b).over(&[wide; 2]),
        function("recip(a)", [0, 0], |a, _, _| a.recip()).over(&[wide]),
    ];
    let bases = [&functions[..], &only_prefixed].concat();
    let prefixed = [("native_", NATIVE), ("half_", "recip rsqrt sqrt"), ("fast_", "distance length normalize")];
    for (prefix, names) in prefixed {
        for name in names.split_whitespace() {
            let results = bases.iter().filter(|function| function.base() == name);
            let variants = results.map(|function| function.with_prefix(prefix));
            functions.extend(variants.map(|f| if name == "hypot" { f.over(&[wide, Between(1e-9, 1e18)]) } else { f }));
        }
    }
    functions
}
