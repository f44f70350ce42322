//! Small, dense integer expressions, of the kinds that a driver joins into one instruction.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

const CELLS: usize = 32;

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 2), format!("i{seed}_"));
    let idioms = Idioms { rng, prefix: &prefix, favourite: rng.below(Idioms::FORMS) };
    let steps: String =
        (0..1 + rng.below(3)).map(|_| format!("s = s * 31 ^ {}; a += s & 7;\n", idioms.tree(3))).collect();
    let body = match rng.below(4) {
        0 => format!("for (int i = 0; i < {prefix}rounds; i++) {{\n{steps}c ^= i;\n}}"),
        // A driver that unrolls this nests the operation.
        1 => format!(
            "for (int i = 0; i < 3 * {prefix}rounds; i++) {{\ns = {};\na = a * 5 % 97; b = b * 3 % 89; c += d;\n}}",
            idioms.join(idioms.favourite, "s", &idioms.leaf())
        ),
        _ => steps,
    };
    let source = format!(
        "int {prefix}rounds;
static int {prefix}least(int a, int b) {{ return a < b ? a : b; }}
static int {prefix}greatest(int a, int b) {{ if (b > a) a = b; return a; }}
int RS_KERNEL {prefix}kernel(int4 in) {{
int a = in.x, b = in.y, c = in.z, d = in.w, s = -{prefix}rounds;
{body}
return s;
}}
"
    );
    let is_small = !rng.one_in(4);
    let lane = || if is_small { rng.within(-150..300) as u64 } else { rng.edgy_bits() };
    let input = Buffer::new(format!("{prefix}in"), Scalar::Int.times(4), &[CELLS], lane);
    let output = Buffer::new(format!("{prefix}out"), Scalar::Int.times(1), &[CELLS], || 0);
    let launch = Launch::over_row(format!("{prefix}kernel"), &input, &output, 0);
    let steps = vec![Step::Set(format!("{prefix}rounds"), 3), Step::Launch(launch), Step::Print(output.name.clone())];
    Case { seed, source, buffers: vec![input, output], steps, ..Case::default() }
}

/// Writes expressions of type `int`.
struct Idioms<'a> {
    rng: &'a Rng,
    prefix: &'a str,
    /// The form that most operations take, since instructions join with their like.
    favourite: usize,
}

impl Idioms<'_> {
    const FORMS: usize = 18;

    fn tree(&self, depth: usize) -> String {
        let rng = self.rng;
        if depth == 0 || rng.one_in(7) {
            return self.leaf();
        }
        let form = if rng.one_in(3) { rng.below(Self::FORMS) } else { self.favourite };
        let mut operands = [self.tree(depth - 1), self.tree(rng.pick(&[0, 0, depth - 1]))];
        operands.rotate_left(rng.below(2));
        format!("{}({})", rng.pick(&["", "", "", "", "", "", "-", "~"]), self.join(form, &operands[0], &operands[1]))
    }

    fn join(&self, form: usize, a: &str, b: &str) -> String {
        let (rng, prefix) = (self.rng, self.prefix);
        match form {
            0..3 => format!("min({a}, {b})"),
            3..6 => format!("max({a}, {b})"),
            6 => format!("{prefix}least({a}, {b})"),
            7 => format!("{prefix}greatest({a}, {b})"),
            8 => format!("(int)min((uint){a}, (uint){b})"),
            9 => format!("(int)max((uint){a}, (uint){b})"),
            10 => format!("clamp({a} + {b}, 0, {})", rng.pick(&[127, 255, 65535])),
            11 => format!("(int)abs({a} - {b})"),
            12 => format!("{a} {} {b}", rng.pick(&["+", "-"])),
            13 => format!("{a} * {} + {b}", self.leaf()),
            14 => format!("{a} {} {b}", rng.pick(&["&", "|", "^"])),
            15 => format!("(int)((uint){a} << {}) + {b}", rng.below(32)),
            16 => format!("({a} & 255) | (int)((uint){b} << {})", rng.pick(&[8, 16, 24])),
            _ => format!("{a} {} {b} ? {} : {}", rng.pick(&["<", ">=", "=="]), self.leaf(), self.leaf()),
        }
    }

    fn leaf(&self) -> String {
        let rng = self.rng;
        let constant = rng.pick(&[0, 1, 255, rng.within(-9..99)]).to_string();
        let name =
            rng.pick(&["a", "b", "c", "d", "s", "(char)a", "(b >> 8 & 255)", "(short)c", "(d >> 16)", &constant]);
        let value = rng.pick(&["#", "#", "# * 75", "# + b", "# - c"]).replace('#', name);
        let forms = [
            "#",
            "#",
            "#",
            "-#",
            "-#",
            "(int)abs(#)",
            "~#",
            "1 - #",
            "# * -4",
            "~# + 1",
            "# - # * 2",
            "# < 0 ? -# : #",
        ];
        format!("({})", rng.pick(&forms).replace('#', &format!("({value} + 0)")))
    }
}
