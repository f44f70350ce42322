//! How far a result is from the truth, in units in the last place.

use super::functions::{Domain, Function};

/// 2⁻¹²³. The quick sine divides by 2π first, which may flush anything smaller.
const LEAST_RELAXED_ARGUMENT: f64 = 8.0 * f32::MIN_POSITIVE as f64;

/// A binary floating-point format.
#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Float,
    Half,
}

impl Format {
    pub fn round(self, value: f64) -> f64 {
        match self {
            Self::Float => (value as f32).into(),
            Self::Half => half::f16::from_f64(value).into(),
        }
    }

    pub fn largest(self) -> f64 {
        if self == Self::Float { f32::MAX.into() } else { half::f16::MAX.into() }
    }

    pub fn least_normal(self) -> f64 {
        if self == Self::Float { f32::MIN_POSITIVE.into() } else { half::f16::MIN_POSITIVE.into() }
    }

    pub fn ulp(self, value: f64) -> f64 {
        let fraction_bits = if self == Self::Float { 23 } else { 10 };
        libm::ldexp(1.0, libm::ilogb(value.abs().clamp(self.least_normal(), self.largest())) - fraction_bits)
    }
}

/// The rules that a function's results are judged by.
pub struct Judge<'a> {
    pub function: &'a Function,
    pub format: Format,
    pub limit: f64,
    /// Android's rule for relaxed and native functions: an error of n ULP lets each argument move by n ULP too.
    /// Infinities, NaNs, subnormals, tiny arguments and the sign of zero are not promised.
    pub approximate: bool,
}

impl Judge<'_> {
    /// The error of `result`, or, if that is no more than `known`, any figure up to `known`.
    pub fn error(&self, arguments: [f64; 3], result: f64, known: f64) -> f64 {
        let flushable = |value: f64| self.approximate && value != 0.0 && value.abs() < self.format.least_normal();
        // Which way remquo's quotient rounds can hang on a subnormal remainder.
        if self.function.name == "remquo" && flushable(arguments[1] / 2.0) {
            return 0.0;
        }
        let subnormal: u32 = (0..3).map(|i| u32::from(flushable(arguments[i])) << i).sum();
        let flushed = |mask: u32| std::array::from_fn(|i| arguments[i] * if mask >> i & 1 == 1 { 0.0 } else { 1.0 });
        let errors =
            (0..8).filter(|mask| mask & !subnormal == 0).map(|mask| self.measure(flushed(mask), result, known));
        let error = errors.fold(f64::INFINITY, f64::min);
        // A subnormal that only passed through keeps its bits, though the device takes it for zero.
        if flushable(result) { error.min(self.error(arguments, result * 0.0, known)) } else { error }
    }

    fn reference(&self, [a, b, c]: [f64; 3]) -> f64 {
        (self.function.reference)(a, b, c)
    }

    fn measure(&self, arguments: [f64; 3], result: f64, known: f64) -> f64 {
        let truth = self.reference(arguments);
        let rounded = self.format.round(truth);
        let ordinary = |value: &f64| *value == 0.0 || value.is_finite() && value.abs() >= LEAST_RELAXED_ARGUMENT;
        let product_overflows = self.function.name == "fma" && (arguments[0] * arguments[1]).abs() > f32::MAX.into();
        if self.approximate && (!rounded.is_finite() || !arguments.iter().all(ordinary) || product_overflows) {
            return 0.0;
        }
        if truth.is_nan() || result.is_nan() {
            return if truth.is_nan() == result.is_nan() { 0.0 } else { f64::INFINITY };
        }
        // Out here the allowance spans most of a period.
        if self.approximate && arguments[0].abs() > 65_536.0 {
            match self.function.base() {
                "sin" | "cos" | "sincos" | "sinpi" | "cospi" if result.abs() <= 1.0 => return 0.0,
                "tan" if result.is_finite() => return 0.0,
                _ => {}
            }
        }
        let zero_has_sign = !self.approximate && truth == 0.0 && !self.mixes_zeros(arguments);
        if zero_has_sign && result == 0.0 && result.is_sign_negative() != truth.is_sign_negative() {
            return f64::INFINITY;
        }
        if result == rounded && (self.limit == 0.0 || result.is_infinite()) {
            return 0.0;
        }
        let plain = self.distance(result, truth, truth);
        if !self.approximate || plain <= known || self.limit == 0.0 {
            return plain;
        }
        // The least allowance that passes, to within a few percent.
        let steps =
            std::iter::successors(Some(known.clamp(0.5, self.limit.max(0.5))), |allowance| Some(allowance * 1.04));
        let mut allowances = steps.take_while(|&allowance| allowance < plain.min(4.0 * self.limit));
        allowances.find(|&allowance| self.passes_within(arguments, result, allowance)).unwrap_or(plain)
    }

    /// Of two zeros with different signs, a minimum or a maximum may be either.
    fn mixes_zeros(&self, [a, b, _]: [f64; 3]) -> bool {
        a == 0.0 && b == 0.0 && ["min", "max", "fmin", "fmax", "clamp"].contains(&self.function.base())
    }

    /// How far the result lies outside the range from `low` to `high`.
    fn distance(&self, result: f64, low: f64, high: f64) -> f64 {
        let past_largest = self.format.largest() + self.format.ulp(self.format.largest());
        let result = result.clamp(-past_largest, past_largest);
        let nearest = result.clamp(low, high);
        let gap = if self.approximate && result == 0.0 {
            nearest.abs() - self.format.least_normal()
        } else {
            (result - nearest).abs()
        };
        (gap - self.function.slack).max(0.0) / self.format.ulp(nearest)
    }

    fn passes_within(&self, arguments: [f64; 3], result: f64, allowance: f64) -> bool {
        let movable = |i: usize| matches!(self.function.domains.get(i), Some(Domain::All | Domain::Between(..)));
        let reach = |i: usize| if movable(i) { allowance * self.format.ulp(arguments[i]) } else { 0.0 };
        // Enough points for a periodic function of one argument; otherwise the ends and the middle.
        let (steps, others) = if self.function.domains.len() == 1 { (64, 0) } else { (1, 1) };
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for first in -steps..=steps {
            for (second, third) in (-others..=others).flat_map(|second| (-others..=others).map(move |t| (second, t))) {
                let moves = [f64::from(first) / f64::from(steps), second.into(), third.into()];
                let value = self.reference(std::array::from_fn(|i| arguments[i] + moves[i] * reach(i)));
                (low, high) = (low.min(value), high.max(value));
            }
        }
        let spans_pole = self.function.base() == "tan" && low < -100.0 && high > 100.0;
        spans_pole && result.is_finite() || self.distance(result, low, high) <= allowance
    }
}
