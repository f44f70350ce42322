//! Random kernels that count the lanes of pixels, for the passes that gather atomics.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

/// Room for any index below.
const BINS: usize = 1300;

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 1), format!("h{seed}_"));
    let size = [rng.pick(&[1, 5, 67, 261, 1030]), rng.pick(&[1, 3, 9])];
    let spread = rng.pick(&[2, 256, 256]);
    let input = Buffer::new(format!("{prefix}in"), Scalar::Uchar.times(4), &size, || 255 - rng.bits() % spread);
    let launch = Launch {
        kernel: format!("{prefix}kernel"),
        old_style: false,
        inputs: vec![input.name.clone()],
        output: None,
        coordinates: 2,
        range: size.iter().map(|&extent| rng.pick(&[0, 0, rng.below(extent)])..extent).collect(),
    };
    let mut case = Case { seed, exact: true, buffers: vec![input], ..Case::default() };
    let mut prints = Vec::new();
    let tables: Vec<_> =
        (0..rng.pick(&[1, 1, 2, 4])).map(|i| table(rng, &mut case, &mut prints, format!("{prefix}bins{i}"))).collect();

    let layout = rng.below(3);
    let statements = (0..rng.pick(&[1, 3, 4, 4, 4, 4, 5])).map(|i| {
        let value = format!("in.{}", &"xyzwx"[i..=i]);
        let index = match if rng.one_in(4) { rng.below(6) } else { layout } {
            0 => value,
            1 => format!("{value} + {}", 256 * i),
            2 => format!("{value} * 4 + {}", i % 4),
            3 => format!("({value} >> {}) * {} + 7", rng.within(3..6), rng.pick(&[1, 3, 32])),
            4 => format!("(char){value} + 128"),
            _ => format!("min({value} + in.y, {})", rng.pick(&[255, 256])),
        };
        let bin = format!("&{}[{index}]", tables[i % tables.len()]);
        match rng.below(16) {
            0 => format!("if (in.z & 1) rsAtomicInc({bin});\n"),
            1 => format!("rsAtomicSub({bin}, (int)x);\n"),
            2 => format!("rsAtomicAdd({bin}, in.w - 100);\n"),
            _ => format!("rsAtomicInc({bin});\n"),
        }
    });
    let statements: String = statements.collect();
    let around = rng.pick(&["", "", "", "if (in.x & 1)", "for (int i = 0; i < in.y % 3; i++)"]);
    case.source += &format!(
        "void RS_KERNEL {prefix}kernel(uchar4 in, uint32_t x, uint32_t y) {{\n{around} {{\n{statements}}}\n}}\n"
    );
    case.steps.extend([Step::Launch(launch.clone()), Step::Launch(launch)]);
    case.steps.append(&mut prints);
    case
}

/// Declares a table of counters: an array, or a pointer to a new buffer or to one that another table has.
fn table(rng: &Rng, case: &mut Case, prints: &mut Vec<Step>, name: String) -> String {
    if rng.one_in(3) {
        case.source += &format!("int {name}[{BINS}];\n");
        prints.push(Step::PrintArray(name.clone(), BINS));
        return name;
    }
    if case.buffers.len() == 1 || !rng.one_in(4) {
        case.buffers.push(Buffer::new(format!("{name}_cells"), Scalar::Int.times(1), &[BINS], || rng.bits() % 9));
        prints.push(Step::Print(format!("{name}_cells")));
    }
    case.source += &format!("int *{name};\n");
    case.steps.push(Step::Bind { global: name.clone(), buffer: case.buffers[case.buffers.len() - 1].name.clone() });
    name
}
