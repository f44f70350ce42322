//! Random kernels that treat a vector's lanes alike, or nearly so, which the host engine keeps whole in registers: sums of
//! taps in floats and in fixed point, through loops and branches, and plain copies and look-ups.

use crate::case::{Buffer, Case, Launch, Step, join};
use crate::rng::Rng;
use crate::types::{Scalar, Type};

const HEIGHT: usize = 3;
const CELLS: [Scalar; 5] = [Scalar::Uchar, Scalar::Uchar, Scalar::Short, Scalar::Int, Scalar::Float];

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed ^ 0x7ec), format!("v{seed}_"));
    let (width, is_copy) = (rng.pick(&[24, 37, 64, 83]), rng.one_in(8));
    let cell = rng.pick(&CELLS).times(if is_copy { rng.pick(&[1, 2, 4]) } else { rng.pick(&[3, 4, 4, 4]) });
    let result = if is_copy { cell } else { rng.pick(&CELLS).times(cell.lanes) };
    let image = |name: &str, ty: Type| {
        Buffer::new(prefix.clone() + name, ty, &[width, HEIGHT], || match ty.scalar {
            Scalar::Float => (rng.below(256) as f32).to_bits().into(),
            Scalar::Short => rng.bits() % 0x1_0000,
            _ => rng.bits() % 256,
        })
    };
    let (input, other, output) = (image("in", cell), image("other", cell), image("out", result));
    let sum = rng.pick(&[Scalar::Short, Scalar::Short, Scalar::Int, Scalar::Float]).times(cell.lanes);
    let kernel = Kernel { rng, prefix: &prefix, cell, sum };
    let body = if is_copy { format!("return {};", kernel.pixel("n")) } else { kernel.body(result) };
    let source = format!(
        "int {prefix}n, {prefix}width; short {prefix}table[256];\n{result} RS_KERNEL {prefix}kernel({cell} in, int x, int y) {{\nint n = {prefix}n, width = {prefix}width;\n{body}\n}}\n"
    );
    let range = vec![rng.pick(&[0, 0, 3])..width, 0..HEIGHT];
    let entry = |index| if index < 4 && rng.one_in(3) { -32768.0 } else { rng.within(-32768..32768) as f64 };
    let steps = vec![
        Step::Set(format!("{prefix}n"), rng.within(0..4)),
        Step::Set(format!("{prefix}width"), width as i64),
        Step::SetArray(format!("{prefix}table"), (0..256).map(entry).collect()),
        Step::Launch(Launch { range, ..Launch::over_row(format!("{prefix}kernel"), &input, &output, 2) }),
        Step::Print(output.name.clone()),
    ];
    Case { seed, source, buffers: vec![input, other, output], steps, exact: false }
}

struct Kernel<'a> {
    rng: &'a Rng,
    prefix: &'a str,
    cell: Type,
    /// The type of `sum`. As floats, its lanes stay whole numbers that an `int` holds.
    sum: Type,
}

impl Kernel<'_> {
    fn body(&self, result: Type) -> String {
        let (rng, sum, int) = (self.rng, self.sum, Scalar::Int.times(self.sum.lanes));
        let statements = join((0..2 + rng.below(3)).map(|_| self.statement()), "\n");
        let whole = int.convert("sum");
        let value = match rng.below(4) {
            0 => format!("clamp({whole}, ({int})0, ({int})255)"),
            1 => format!("({whole} + 64) >> 7"),
            _ => whole,
        };
        let alpha =
            if rng.one_in(4) { format!("{} = n;", result.lane("out", result.lanes - 1)) } else { String::new() };
        format!(
            "{sum} sum = {};\n{statements}\n{result} out = {};\n{alpha} return out;",
            self.term("0"),
            result.convert(&value)
        )
    }

    fn statement(&self) -> String {
        let (rng, sum) = (self.rng, self.sum);
        let add = |step| format!("sum {}= {};", rng.pick(&["+", "+", "-"]), self.term(step));
        let condition = || rng.pick(&["n > 1", "x > 9", "x & 1", "(int)in.y & 4", "sum.x > 99"]);
        match rng.below(10) {
            0 | 1 => format!("for (int i = -n; i <= n; i++) {}", add("i")),
            2 => format!("for (int i = -1; i < 2; i++) {}", add("i")),
            3 => format!("for (int i = 0; i < 3; i++) {{ {} if ({}) break; }}", add("i"), condition()),
            4 => format!("if ({}) {} else {}", condition(), add("1"), add("-2")),
            5 => format!("if ({}) return {};", condition(), rng.below(9)),
            6 => format!("sum = {}(sum, {});", rng.pick(&["min", "max"]), self.term("n")),
            7 => rng.pick(&["sum.xyz = sum.zxy;", "sum.y = x;", "sum.z += sum.x;"]).into(),
            8 if rng.one_in(2) => format!("sum += {};", sum.convert(&format!("sum < {}", self.term("2")))),
            _ => add("-1"),
        }
    }

    fn pixel(&self, step: &str) -> String {
        let (rng, prefix) = (self.rng, self.prefix);
        let column = match rng.below(8) {
            0 => return "in".into(),
            1 => format!("clamp(x * 3 / 4 + {step}, 0, width - 1)"),
            2 => format!("(uint)(x + {step}) % width"),
            3 => "x".into(),
            _ => format!("clamp(x + {step}, 0, width - 1)"),
        };
        let row = rng.pick(&["y".into(), format!("clamp(y + {step}, 0, {HEIGHT} - 1)")]);
        format!("rsGetElementAt_{}({prefix}other, {column}, {row})", self.cell)
    }

    fn term(&self, step: &str) -> String {
        let (rng, sum, table) = (self.rng, self.sum, format!("{}table", self.prefix));
        let [short, int] = [Scalar::Short, Scalar::Int].map(|scalar| scalar.times(sum.lanes));
        let pixel = || sum.convert(&self.pixel(step));
        match rng.below(7) {
            0..3 if sum.scalar == Scalar::Short => {
                let value =
                    rng.pick(&[pixel(), format!("{} << ({short})7", pixel()), format!("{} + {}", pixel(), pixel())]);
                let fraction = format!("max((int){table}[{step} & 3], {})", rng.pick(&[-32767, -32767, -32768]));
                let half = rng.pick(&[0x4000, 0x4000, 0x4000, 0x4001]);
                short.convert(&format!("({} * {fraction} + {half}) >> 15", int.convert(&value)))
            }
            0 | 1 => format!("{} * ({})({step} + 3)", pixel(), sum.scalar),
            2 | 3 => format!("{} * ({})(x & 3)", pixel(), sum.scalar),
            4 if self.cell.scalar == Scalar::Uchar => format!("{} + ({}){table}[in.z]", pixel(), sum.scalar),
            _ => pixel(),
        }
    }
}
