//! Random kernels in which each cell stores the fields of a record of its own, one by one.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 12), format!("d{seed}_"));
    let (size, fields) = ([rng.pick(&[1, 6, 37]), rng.pick(&[1, 2, 7])], rng.pick(&[2, 3, 4, 8, 9, 20]));
    let input = Buffer::new(format!("{prefix}in"), Scalar::Uchar.times(4), &size, || rng.bits());
    let field = rng.pick(&[Scalar::Uchar, Scalar::Short, Scalar::Int, Scalar::Float]).times(1);
    let records = Buffer::new(format!("{prefix}records"), field, &[size[0] * fields, size[1]], || 0);
    // A remainder hides from the compiler that the place moves steadily.
    let column = rng.pick(&["x".into(), format!("(x + 1) % {}", size[0])]);
    let place = |index: usize| format!("{fields} * ({column}) + {index}, y");
    let store = |index: usize| {
        let value = match rng.below(8) {
            0 => format!("rsGetElementAt_{field}({}, {}) + 1", records.name, place(rng.below(fields))),
            1 => format!("rsGetElementAt_uchar4({}, 0, y).z", input.name),
            _ => format!("in.{} + {index}", rng.pick(&["x", "y", "z", "w"])),
        };
        let condition = if rng.one_in(8) { "if (in.x & 1)" } else { "" };
        let index = if rng.one_in(8) { rng.below(fields) } else { index };
        format!("{condition} rsSetElementAt_{field}({}, ({field})({value}), {});\n", records.name, place(index))
    };
    let stores: String = (0..fields).map(store).collect();
    let launch = Launch { output: None, ..Launch::in_place(format!("{prefix}kernel"), &input, rng) };
    Case {
        seed,
        source: format!("void RS_KERNEL {prefix}kernel(uchar4 in, int x, int y) {{\n{stores}}}\n"),
        steps: vec![Step::Launch(launch), Step::Print(records.name.clone())],
        buffers: vec![input, records],
        exact: true,
    }
}
