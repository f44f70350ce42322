//! Random kernels whose few cells each walk along a line, for the pass that gives them teams of threads.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::{Scalar, Type};

/// A kernel's allocations have `lines` lines of `length` cells.
struct Kernel<'a> {
    rng: &'a Rng,
    prefix: String,
    case: Case,
    lines: usize,
    length: usize,
}

/// An allocation, and the coordinates of place `AT` on the cell's line.
#[derive(Clone)]
struct Lines {
    name: String,
    element: Type,
    place: &'static str,
}

impl Lines {
    fn get(&self, at: &str) -> String {
        let cell = format!("rsGetElementAt_{}({}, {})", self.element, self.name, self.place.replace("AT", at));
        format!("(int){}", self.element.lane(&cell, self.element.lanes - 1))
    }

    fn set(&self, at: &str, value: &str) -> String {
        let Self { name, element, place } = self;
        let cell = format!("({element})({})(({value}) & 255)", element.scalar);
        format!("rsSetElementAt_{element}({name}, {cell}, {});", place.replace("AT", at))
    }
}

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 2), format!("s{seed}_"));
    let (lines, length) = (rng.pick(&[1, 3, 8, 13, 40]), rng.pick(&[9, 16, 37, 128, 301, 700]));
    let case = Case { seed, exact: true, ..Case::default() };
    let mut kernel = Kernel { rng, prefix: prefix.clone(), case, lines, length };
    let (source, target) = (kernel.allocation(), kernel.allocation());
    let loops: String = (0..rng.pick(&[1, 1, 2])).map(|_| kernel.walk(&source, &target)).collect();

    let mut numbers = (0..lines as u64).rev();
    let order = Buffer::new(format!("{prefix}order"), Scalar::Int.times(1), &[lines], || numbers.next().unwrap());
    let totals = Buffer::new(format!("{prefix}totals"), Scalar::Int.times(1), &[lines], || 0);
    let mut launch = Launch::over_row(format!("{prefix}kernel"), &order, &totals, 1);
    launch.range[0].start = rng.pick(&[0, 0, rng.below(lines)]);
    let (line, first) = (rng.pick(&["x", "in"]), rng.pick(&["", "", "if (x % 3 == 1) return -1;"]));
    let last = rng.pick(&["".into(), "".into(), format!("a += {};", target.get("length / 2"))]);
    let mut case = kernel.case;
    case.source += &format!(
        "int {prefix}length, {prefix}stride;\nint RS_KERNEL {prefix}kernel(int in, int x) {{\n\
         const int line = {line}, length = {prefix}length, stride = {prefix}stride;\n{first}\n\
         int a = in, b = 0, ring[8] = {{0}}; float f = 1; long wide = 5; short4 v = 0; bool seen = false;\n\
         {loops}{last}\nreturn a + 3 * b + (int)f + (int)(wide >> 9) + v.y + seen + ring[x & 7];\n}}\n"
    );
    let settings = [("length", length as i64), ("stride", rng.pick(&[0, 1, 1]))];
    case.steps.extend(settings.map(|(name, value)| Step::Set(format!("{prefix}{name}"), value)));
    case.steps.extend([Step::Launch(launch), Step::Print(totals.name.clone()), Step::Print(target.name)]);
    case.buffers.extend([order, totals]);
    case
}

impl Kernel<'_> {
    fn allocation(&mut self) -> Lines {
        let (rng, name) = (self.rng, format!("{}lines{}", self.prefix, self.case.buffers.len()));
        let element =
            rng.pick(&[Scalar::Uchar, Scalar::Uchar, Scalar::Ushort, Scalar::Int]).times(rng.pick(&[1, 1, 4]));
        let (size, place) = rng.pick(&[
            (vec![self.length, self.lines], "AT, line"),
            (vec![self.lines, self.length], "line, AT"),
            (vec![self.lines * self.length], "line * length + AT"),
        ]);
        self.case.buffers.push(Buffer::new(name.clone(), element, &size, || rng.bits() % 256));
        Lines { name, element, place }
    }

    /// One loop along the line. Most can be shared, and the rest must be seen not to be.
    fn walk(&self, source: &Lines, target: &Lines) -> String {
        let rng = self.rng;
        let header = rng.pick(&[
            "int i = 0; i < length; i++",
            "int i = 0; i < length; i++",
            "int i = length - 1; i >= 0; i--",
            "int i = 2; i <= length - 1; i += 3",
            "int i = 1; i != length; i++",
            "int i = 0; i + 1 < length; i++",
            "int i = line % 3; i < length; i++",
            "int i = line; i < length; i += stride + 1",
            "int i = line; i < length; i += 100",
        ]);
        let input = rng.pick(&[
            source.get("i"),
            source.get("i"),
            format!("{} - {}", source.get("min(i + 3, length - 1)"), source.get("max(i - 3, 0)")),
            format!("i % 5 ? {} : line", source.get("i")),
            source.get(&format!("{} % length", source.get("i"))),
            target.get("i"),
            target.get("i"),
            target.get("max(i - 1, 0)"),
            format!("{} + (i ? {} : 3)", source.get("i"), target.get("i - 1")),
        ]);
        let update = |_| {
            rng.pick(&[
                "a += p;",
                "a = (a * 3 + p) >> 2;",
                "a = p > 200 ? 0 : min(a + 1, 99);",
                "if (p > b) { b = p; a = i; }",
                "b += a & 15;",
                "b = p;",
                "f = fmin(f + p * 0.25f, 999.f);",
                "wide += (long)p << 20;",
                "v = v / (short)2 + (short)p;",
                "seen ^= p > 100;",
                "a += ring[i & 7]; ring[p & 7] = p;",
                "for (int j = 0; j < (p & 3); j++) b += j * p;",
            ])
        };
        let updates: String = (0..rng.pick(&[0, 1, 1, 2, 3])).map(update).collect();
        let value =
            rng.pick(&["a", "a / 7 + p", "a + b + i", "(int)f + seen + v.x", "(int)(wide >> 20) + ring[a & 7]"]);
        let store = rng.pick(&[
            String::new(),
            target.set("i", value),
            target.set("i", value),
            target.set("i", value),
            format!("if (a & 1) {}", target.set("i", value)),
            target.set("length - 1 - i", value),
            target.set("i * stride", value),
            target.set("(b & 255) % length", value),
            target.set("i / 2", value),
            format!("{} if (a > 900) break;", target.set("i", value)),
            format!("{} i += p & 3;", target.set("i", value)),
        ]);
        if rng.one_in(4) {
            let (header, before) =
                rng.pick(&[("i = 1; i < length; i++", "i - 1"), ("i = length - 3; i >= 0; i -= 2", "i + 2")]);
            let (input, store) = (source.get("i"), target.set("i", &format!("p + {}", target.get(before))));
            return format!("for (int {header}) {{ const int p = {input}; {updates} {store} }}\n");
        }
        let around = rng.pick(&["", "", "", "if (line % 4 != 2)", "if (a & 2)"]);
        let body = rng.pick(&[format!("{updates} {store}"), format!("{store} {updates}")]);
        format!("{around} for ({header}) {{ const int p = {input}; {body} }}\n")
    }
}
