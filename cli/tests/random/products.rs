//! Random kernels whose loops load along a row of one matrix and a column of another, for the pass that stages them.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 3), format!("p{seed}_"));
    let size = [rng.pick(&[1, 8, 21, 136]), rng.pick(&[2, 16, 19, 133])];
    let depth = rng.pick(&[5, 147, 160, 160]);
    let mut case = Case { seed, exact: true, ..Case::default() };
    let mut operand = |name: &str, axis: usize| {
        let element =
            rng.pick(&[Scalar::Uchar, Scalar::Short, Scalar::Int, Scalar::Int]).times(rng.pick(&[1, 1, 1, 2]));
        let (shape, place) = rng.pick(&[
            (vec![depth, size[axis]], "i, AT"),
            (vec![size[axis], depth], "AT, i"),
            (vec![size[axis] * depth], "AT * depth + i"),
        ]);
        case.buffers.push(Buffer::new(format!("{prefix}{name}"), element, &shape, || rng.bits() % 16));
        let cell = format!("rsGetElementAt_{element}({prefix}{name}, {})", place.replace("AT", ["x", "y"][axis]));
        format!("const {element} {name} = {cell}; const int {name}0 = {};", element.lane(name, element.lanes - 1))
    };
    let operands = [operand("a", 0), operand("b", 1)].join(" ");
    let term = rng.pick(&[
        "sum += a0 * b0;",
        "sum += (a0 - x) * (b0 + i);",
        "f += a0 * 0.25f * b0;",
        "sum = max(sum, a0 + b0 - i); f += b0;",
        "if (a0 > b0) sum = sum * 3 % 1001 + in;",
    ]);
    let header =
        rng.pick(&["int i = 0; i < depth; i++", "int i = 0; i < depth; i++", "int i = depth - 1; i >= 2; i -= 2"]);
    let result = rng.pick(&["return sum + (int)f;", "if (sum & 1) return x; return sum - y + (int)f;"]);
    case.source += &format!(
        "int {prefix}depth;\nint RS_KERNEL {prefix}kernel(int in, int x, int y) {{\n\
         const int depth = {prefix}depth; int sum = in; float f = 0;\nfor ({header}) {{ {operands} {term} }}\n{result}\n}}\n"
    );
    let cells = Buffer::new(format!("{prefix}cells"), Scalar::Int.times(1), &size, || rng.bits() % 100);
    case.steps.extend([
        Step::Set(format!("{prefix}depth"), depth as i64),
        Step::Launch(Launch::in_place(format!("{prefix}kernel"), &cells, rng)),
        Step::Print(cells.name.clone()),
    ]);
    case.buffers.push(cells);
    case
}
