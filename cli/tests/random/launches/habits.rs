//! What kernels written for phones often do: scan lines, sum pixels as integers, and race.

use super::{BINS, Kernel};
use crate::case::Step;
use crate::types::Scalar;

impl Kernel<'_> {
    /// A weighted sum of pixels, which may or may not fit 16 bits a lane.
    pub(super) fn sum_pixels(&mut self) {
        let (rng, pixels) = (self.rng, self.buffer(Scalar::Uchar.times(4), &[37]));
        let wide = rng.pick(&["int4", "uint4", "ushort4"]);
        let mut sum = format!("({wide}){}", rng.below(200));
        for tap in 0..2 + rng.below(6) {
            let pixel = format!("convert_{wide}(rsGetElementAt_uchar4({pixels}, (x + {tap}) % 37))");
            sum += &match rng.below(4) {
                0 => format!(" + {pixel}"),
                1 => format!(" + ({pixel} << ({wide}){})", rng.below(7)),
                _ => format!(" + {pixel} * ({wide}){}", rng.below(70)),
            };
        }
        let scalar = self.sum.scalar;
        self.lines
            .push(format!("{{ {wide} p = {sum}; sum += ({scalar})((p.x + 3 * p.y + 5 * p.z + 7 * p.w) % 251); }}"));
    }

    /// Minima and maxima of pixels, as in a median or a dilation.
    pub(super) fn rank_pixels(&mut self) {
        let (rng, pixel) = (self.rng, Scalar::Uchar.times(self.rng.pick(&[3, 4, 4])));
        let pixels = self.buffer(pixel, &[37]);
        let tap = |tap| format!("rsGetElementAt_{pixel}({pixels}, (x + {tap}) % 37)");
        let mut lines = format!("{pixel} p = {}, q = {};", tap(0), tap(1));
        for index in 2..4 + rng.below(5) {
            let other = rng.pick(&[tap(index), tap(index), "q".into(), format!("({pixel})(uchar)99")]);
            lines += &format!(" {} = {}(p, {other});", rng.pick(&["p", "p", "q"]), rng.pick(&["min", "max"]));
        }
        self.lines
            .push(format!("{{ {lines} sum += ({})((p.x + 3 * p.y + 5 * p.z + 7 * q.y) % 251); }}", self.sum.scalar));
    }

    /// A total over a long run of a table.
    pub(super) fn total_run(&mut self) {
        let (rng, sum) = (self.rng, self.sum);
        let table = self.buffer(self.element(), &[rng.pick(&[5, 64, 200, 333])]);
        let cell = sum.convert(&format!("rsGetElementAt_{}({table}, i)", self.case.buffer(&table).element));
        let join = rng.pick(&["sum += CELL", "sum = max(sum, CELL)", "if ((i + x) % 3 == 0) sum += CELL"]);
        let (first, step) = (rng.pick(&["0", "0", "3", "x % 7"]), rng.pick(&[1, 1, 3]));
        let header = format!("int i = {first}; i < (int)rsAllocationGetDimX({table}); i += {step}");
        self.lines.push(format!("for ({header}) {{ {}; }}", join.replace("CELL", &cell)));
    }

    /// A running sum along the cell's own row or column of an allocation, in place or from another.
    pub(super) fn scan(&mut self) -> String {
        let (rng, element) = (self.rng, self.element());
        let (length, lines) = (rng.pick(&[3, 16, 21, 37]), self.size.iter().product());
        let line = ["x", "y * width + x", "(z * height + y) * width + x"][self.size.len() - 1];
        let (size, at, extent) = match rng.one_in(2) {
            true => ([length, lines], format!("i, {line}"), "X"),
            false => ([lines, length], format!("{line}, i"), "Y"),
        };
        let target = self.buffer(element, &size);
        self.prints.push(Step::Print(target.clone()));
        let source = match rng.below(3) {
            0 => target.clone(),
            1 => self.alias(&target, false),
            _ => self.buffer(element, &size),
        };
        let end = format!("(int)rsAllocationGetDim{extent}({target})");
        let header = match rng.below(3) {
            0 => format!("int i = {end} - 1; i >= 0; i--"),
            _ => format!("int i = {}; i < {end}; i += {}", rng.below(2), rng.pick(&[1, 1, 2])),
        };
        let condition = rng.pick(&["", "", "if (i % 3 != 1) "]);
        let add = self.accumulate(&format!("rsGetElementAt_{element}({source}, {at})"), &target, "1");
        format!(
            "for ({header}) {{ {condition}{add} rsSetElementAt_{element}({target}, {}, {at}); }}",
            self.result(element)
        )
    }

    /// Updates of one kind, which commute, written with no atomics.
    pub(super) fn count_plainly(&mut self) -> String {
        let (rng, scalar) = (self.rng, self.rng.pick(&[Scalar::Int, Scalar::Uint]));
        let key = if rng.one_in(5) { "1".into() } else { self.key(&BINS.to_string()) };
        let bins = if rng.one_in(2) {
            self.global_array(scalar)
        } else {
            let bins = self.buffer(scalar.times(1), &[BINS]);
            self.prints.push(Step::Print(bins.clone()));
            self.alias(&bins, true)
        };
        let update = rng.pick(&[
            "BIN++",
            "BIN += v",
            "BIN -= v",
            "BIN |= v",
            "BIN ^= v",
            "BIN = min(BIN, v)",
            "if (v > BIN) BIN = v",
        ]);
        format!("{scalar} v = {} - 300, k = {key}; {};", self.key("1000"), update.replace("BIN", &format!("{bins}[k]")))
    }

    /// Passes the sum through a global array, with a global counter.
    pub(super) fn use_as_scratch(&mut self) -> String {
        let (name, sum) = (format!("{}scratch{}", self.prefix, self.lines.len()), self.sum);
        self.case.source += &format!("static {sum} {name}[3];\nstatic int {name}_i;\n");
        let count = format!("for ({name}_i = 0; {name}_i < 3; {name}_i++)");
        format!("{count} {name}[{name}_i] = sum + ({}){name}_i; sum = {name}[{}];", sum.scalar, self.key("3"))
    }
}
