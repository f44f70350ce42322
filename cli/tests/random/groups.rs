//! Random kernels for the host engine's SIMD across cells: loops that neighbouring cells leave at different times and
//! by different ways, tests and wraps of coordinates, arrays, and bytes whose arithmetic fits narrow lanes.

use crate::case::{Buffer, Case, Launch, Step, join};
use crate::rng::Rng;
use crate::types::Scalar;
use std::cell::Cell;

const VARIABLES: [&str; 3] = ["a", "b", "c"];
const HEIGHT: usize = 3;

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed ^ 0x51d), format!("g{seed}_"));
    let (width, lanes) = (rng.pick(&[24, 37, 64, 83, 211]), rng.pick(&[1, 4, 4]));
    let image = |name: &str| {
        Buffer::new(prefix.clone() + name, Scalar::Uchar.times(lanes), &[width, HEIGHT], || rng.bits() % 256)
    };
    let (input, other, mut output) = (image("in"), image("other"), image("out"));
    let kernel = Kernel { rng, prefix: &prefix, lanes, names: Cell::new(0) };
    let body = if rng.one_in(3) {
        if rng.one_in(4) {
            let short = rng.pick(&[Scalar::Short, Scalar::Ushort]).times(lanes);
            output = Buffer::new(output.name, short, &[width, HEIGHT], || 0);
            format!("return {} * ({short})200 - {};", short.convert(&kernel.bytes(2)), short.convert(&kernel.bytes(1)))
        } else {
            format!("return {};", kernel.bytes(3))
        }
    } else {
        output = Buffer::new(output.name, Scalar::Int.times(1), &[width, HEIGHT], || 0);
        let array = if rng.one_in(3) { rng.pick(&["int t[5] = {1, x};", "int t[5] = {0};"]) } else { "" };
        let place = Place { counters: Vec::new(), has_array: !array.is_empty(), can_break: false };
        let first = if lanes == 1 { "in" } else { "in.g" };
        format!("int a = {first}, b = x, c = y; {array}\n{}\nend: return a + 7 * b + 131 * c;", kernel.block(&place, 3))
    };
    let source = format!(
        "int {prefix}n, {prefix}width;\n{} RS_KERNEL {prefix}kernel({} in, int x, int y) {{\nint n = {prefix}n, width = {prefix}width;\n{body}\n}}\n",
        output.element, input.element
    );
    let range = vec![rng.pick(&[0, 0, 3])..width, 0..HEIGHT];
    let steps = vec![
        Step::Set(format!("{prefix}n"), rng.within(0..5)),
        Step::Set(format!("{prefix}width"), width as i64),
        Step::Launch(Launch { range, ..Launch::over_row(format!("{prefix}kernel"), &input, &output, 2) }),
        Step::Print(output.name.clone()),
    ];
    Case { seed, source, buffers: vec![input, other, output], steps, exact: true }
}

struct Kernel<'a> {
    rng: &'a Rng,
    prefix: &'a str,
    lanes: usize,
    names: Cell<usize>,
}

/// What is in sight of a statement.
#[derive(Clone)]
struct Place {
    counters: Vec<String>,
    has_array: bool,
    can_break: bool,
}

impl Kernel<'_> {
    fn block(&self, place: &Place, depth: usize) -> String {
        format!("{{ {} }}", join((0..=self.rng.below(3)).map(|_| self.statement(place, depth)), "\n"))
    }

    fn statement(&self, place: &Place, depth: usize) -> String {
        let (rng, variable) = (self.rng, self.rng.pick(&VARIABLES));
        match rng.below(if depth == 0 { 4 } else { 10 }) {
            0 if place.has_array => format!("t[{}] = {};", self.index(place), self.number(place, 1)),
            0..3 => format!("{variable} {}= {};", rng.pick(&["", "+", "+", "^"]), self.number(place, 2)),
            3 => {
                let mut exits = vec![format!("return {variable};"), "goto end;".into()];
                exits.extend(place.counters.iter().flat_map(|_| ["continue;".into(), "continue;".into()]));
                exits.extend(std::iter::repeat_n("break;".into(), 4 * usize::from(place.can_break)));
                format!("if ({}) {{ {variable}++; {} }}", self.condition(place), rng.pick(&exits))
            }
            4 => format!("if ({}) {}", self.condition(place), self.block(place, depth - 1)),
            5 => {
                format!("if ({}) {} else {}", self.condition(place), self.block(place, depth - 1), self.block(place, 0))
            }
            6 => {
                let inside = Place { can_break: true, ..place.clone() };
                let arm = |label| format!("{label}: {} {}", self.block(&inside, depth - 1), rng.pick(&["", "break;"]));
                format!(
                    "switch ({} & 3) {{ {} }}",
                    self.number(place, 0),
                    join(["case 0", "case 2", "default"].map(arm), " ")
                )
            }
            _ => {
                let i = format!("i{}", self.names.replace(self.names.get() + 1));
                let limit = format!("({} & 3)", self.number(place, 0));
                let header = match rng.below(9) {
                    7 => format!("{i} = max(n - x, 0); {i} < min(n + 2, width - x); {i}++"),
                    8 => format!("{i} = x < n ? n - x : 0; {i} < 5 && x + {i} < width; {i}++"),
                    6 => format!("{i} = x * (n - 1); {i} < x * (n - 1) + n; {i}++"),
                    0 => format!("{i} = 0, {i}_end = {limit}; {i} < {i}_end; {i}++"),
                    1 => format!("{i} = -n; {i} <= n; {i}++"),
                    2 => format!("{i} = x - n; {i} <= x + n; {i} += {}", rng.within(1..3)),
                    3 => format!("{i} = max(x - n, 0); {i} < min(x + 2, width); {i}++"),
                    4 => format!("{i} = n; {i} > -2; {i} -= {}", rng.within(1..4)),
                    _ => format!("{i} = {limit}; {i} < 4; {i}++"),
                };
                let mut inside = Place { can_break: true, ..place.clone() };
                inside.counters.push(i);
                let body = self.block(&inside, depth - 1);
                if rng.one_in(3) {
                    // The last round's values leave the loop by its test.
                    let (i, last) = (&inside.counters[place.counters.len()], self.neighbour(&inside));
                    let last = format!("{last}{}", if self.lanes == 1 { "" } else { ".b" });
                    return format!("{{ int {i} = 0; do {body} while ({variable} += {last}, {i}++ < (x * 3 & 3)); }}");
                }
                format!("for (int {header}) {body}")
            }
        }
    }

    fn condition(&self, place: &Place) -> String {
        let (rng, relation) = (self.rng, self.rng.pick(&["<", "<=", ">", ">=", "==", "!="]));
        match rng.below(6) {
            0 => format!("{} {relation} {}", rng.pick(&["n", "y"]), rng.below(3)),
            1 | 2 => format!(
                "{}({}) {relation} {}",
                rng.pick(&["", "", "(uint)"]),
                self.coordinate(place),
                rng.pick(&["0", "9", "width - 2", "n"])
            ),
            3 => format!("{} {} {}", self.condition(place), rng.pick(&["&&", "||"]), self.condition(place)),
            _ => format!("({} & 7) {relation} {}", self.number(place, 1), rng.below(8)),
        }
    }

    /// A number that follows x, or a counter.
    fn coordinate(&self, place: &Place) -> String {
        let rng = self.rng;
        let counter = rng.pick(&[&place.counters[..], &["n".into(), "1".into(), "-3".into()]].concat());
        match rng.below(10) {
            0 | 1 => counter,
            2 => format!("width - x + {counter}"),
            3 => format!(
                "(x + {}) {}",
                rng.within(-2..3),
                rng.pick(&["/ 2", ">> 1", "& ~1", "| 1", "^ 2", "% 4", "& 3", ">> 2", "& 0xfffffe", "/ 3", "% 5"])
            ),
            4 => format!("x * {} + {counter}", rng.pick(&["2", "3", "n"])),
            _ => format!("x + {counter}"),
        }
    }

    fn neighbour(&self, place: &Place) -> String {
        let at = format!("({})", self.coordinate(place));
        let column = match self.rng.below(10) {
            6 => format!("x < {} ? x : width - 1 - x", self.rng.pick(&["width / 2", "width - n"])),
            4 => format!("(uint)x / (n * {0} + 1) * (n * {0} + 1)", self.rng.pick(&[1, 15])),
            5 => format!("max((int)(x * 0.75f) - {}, 0)", self.rng.below(3)),
            0 => format!("(uint){at} % width"),
            1 => format!("{at} < 0 ? 0 : {at} >= width ? width - 1 : {at}"),
            2 => format!("min(max({at} * 3 / 4, 0), width - 1)"),
            3 => format!("(x + {}) & ({})", self.rng.within(-1..2), self.rng.pick(&["(4 << n % 3) - 1", "n + 13"])),
            _ => format!("clamp({at}, 0, width - 1)"),
        };
        format!("rsGetElementAt_{}({}other, {column}, y)", Scalar::Uchar.times(self.lanes), self.prefix)
    }

    fn index(&self, place: &Place) -> String {
        format!("(uint){} % 5", self.number(place, 0))
    }

    fn number(&self, place: &Place, depth: usize) -> String {
        let rng = self.rng;
        match rng.below(if depth == 0 { 4 } else { 9 }) {
            0 | 1 => rng.pick(&VARIABLES).into(),
            2 => format!("({})", self.coordinate(place)),
            3 => rng.pick(&[&place.counters[..], &["n".into(), "y".into()]].concat()),
            4 if place.has_array => format!("t[{}]", self.index(place)),
            4..7 => format!("{}{}", self.neighbour(place), if self.lanes == 1 { "" } else { ".b" }),
            7 => format!(
                "({} {})",
                self.number(place, depth - 1),
                rng.pick(&[
                    "/ 3",
                    "% 7",
                    "/ (b & 5 | 1)",
                    "/ 8",
                    ">> 2",
                    "/ (n + 1)",
                    "% width",
                    "/ (n | -3)",
                    "% (n + 2u)"
                ])
            ),
            _ => format!(
                "({} {} {})",
                self.number(place, depth - 1),
                rng.pick(&["+", "-", "*", "&"]),
                self.number(place, depth - 1)
            ),
        }
    }

    /// An expression of the input's type.
    fn bytes(&self, depth: usize) -> String {
        let (rng, byte, int) = (self.rng, Scalar::Uchar.times(self.lanes), Scalar::Int.times(self.lanes));
        let (operand, wide) = (|| self.bytes(depth - 1), || int.convert(&self.bytes(depth - 1)));
        let place = Place { counters: Vec::new(), has_array: false, can_break: false };
        byte.convert(&match rng.below(if depth == 0 { 4 } else { 17 }) {
            14..17 if self.lanes == 1 => {
                let relation = rng.pick(&["<", "<=", ">", ">=", "==", "!="]);
                let (magnitude, change) = (rng.pick(&["", "abs"]), rng.pick(&["", "- 100", "- 100", "/ 64", "* 200"]));
                let left = format!("{magnitude}({} {change})", wide());
                let right = rng.pick(&[wide(), "128".into(), "2".into(), "n * 90 - 90".into(), "n * 60u".into()]);
                format!("({left} {relation} {right} ? {} : {})", operand(), operand())
            }
            12 | 13 => {
                let tap = |_| {
                    let pixel = int.convert(&self.bytes(0));
                    format!("{} {} * {pixel}", rng.pick(&["+", "+", "+", "-"]), rng.pick(&[1, 2, 2, 5, 5, 40]))
                };
                format!("({}) / {}", join((0..3 + rng.below(7)).map(tap), " "), rng.pick(&[9, 159]))
            }
            0 if self.lanes == 4 => format!("in.{}", rng.pick(&["bgra", "aaaa", "rrga"])),
            0 | 1 => "in".into(),
            2 => self.neighbour(&place),
            3 => format!("({byte})(uchar)({})", rng.pick(&["n * 60", "255", "128", "3"])),
            4 => format!("{}({}, {})", rng.pick(&["min", "max"]), operand(), operand()),
            5 => format!("{} {} {}", operand(), rng.pick(&["+", "-", "*", "^", "&"]), operand()),
            6 => format!("({} * {} + {}) >> {}", wide(), wide(), rng.pick(&[0, 128, 600]), rng.pick(&[4, 8, 9])),
            7 if rng.one_in(2) => {
                let (extreme, sign, limit) = rng.pick(&[("min", '+', 255), ("max", '-', 0), ("min", '+', 254)]);
                let other = rng.pick(&[wide(), format!("({} * {} >> 8)", wide(), wide()), format!("{} * 2", wide())]);
                format!("{extreme}({} {sign} {other}, ({int}){limit})", wide())
            }
            7 => format!("clamp({} {} {} * 2, ({int})0, ({int})255)", wide(), rng.pick(&["+", "-"]), wide()),
            8 => format!("({} - {} - {}) >> {}", wide(), wide(), wide(), rng.within(0..3)),
            9 => format!("{} * {} / {}", wide(), wide(), rng.pick(&["255", "3", "100", "(n * 2 + 1)", "width"])),
            10 if rng.one_in(2) => {
                let raised = format!("({} * {} + {})", wide(), wide(), rng.pick(&[128, 1]));
                format!("({raised} + ({raised} >> 8)) >> 8")
            }
            10 => format!("~{}", operand()),
            _ => {
                let float = Scalar::Float.times(self.lanes);
                format!("clamp({} * 1.25f - 20.f, ({float})0, ({float})255)", float.convert(&operand()))
            }
        })
    }
}
