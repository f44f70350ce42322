//! Random kernels that globals steer, launched again as those change, for the code that is made for their values.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

const NAMES: [&str; 4] = ["taps", "stride", "block", "mode"];

pub fn generate(seed: u64) -> Case {
    let (rng, p) = (&Rng::new(seed.rotate_left(32) ^ 11), format!("g{seed}_"));
    let size = [rng.pick(&[3, 16, 37, 130]), rng.pick(&[1, 2, 7])];
    // Rows may be joined only where the other picture's are as long as the launch's.
    let other_size = [size[0] + rng.pick(&[0, 0, 1, 4]), size[1]];
    let picture =
        |name, size: &[usize]| Buffer::new(format!("{p}{name}"), Scalar::Int.times(1), size, || rng.bits() % 500);
    let buffers = vec![picture("cells", &size), picture("other", &other_size), picture("line", &[1024])];
    let sums = Buffer::new(format!("{p}sums"), Scalar::Int.times(1), &[size[0] + 8], || 0);

    let has_like_cells_only = rng.one_in(3);
    let statement = |_| match if has_like_cells_only { rng.below(5) } else { rng.below(11) } {
        0 => "v += rsGetElementAt_int($other, x, y);",
        1 => "v ^= *(const int *)rsGetElementAt($other, x, y);",
        2 => "v = v / $block + v % $block;",
        3 => "if ($mode == 2) v = -v; else if ($mode && v > 99) v >>= 1;",
        4 => "for (int i = 0; i < $taps; i++) v += i * rsGetElementAt_int($line, i);",
        5 => "for (int i = 0; i < $taps && x + i < 20; i++) v += rsGetElementAt_int($line, x * $stride + i);",
        6 => "for (int i = x; i <= (int)x + $taps; i++) v -= rsGetElementAt_int($line, i << ($mode & 1));",
        7 => "v += rsGetElementAt_int($line, x / $block + y % $block * $stride);",
        8 => "if (x > 1 && rsGetElementAt_int($line, x) > 200 || y && rsGetElementAt_int($line, y) < 99) v++;",
        9 => "if (v & 2) rsAtomicAdd(&$counts[x + $mode], v);",
        _ => "rsAtomicMax(&$counts[(x + y) / $block % 8], v);",
    };
    let mut statements: Vec<_> = (0..1 + rng.below(4)).map(statement).collect();
    if statements.iter().any(|it| it.contains("rsAtomicAdd")) {
        // The two do not commute.
        statements.retain(|it| !it.contains("rsAtomicMax"));
    }
    let source = format!(
        "int $taps, $stride, $block;\nuchar $mode;\nint *$counts;\n\
         int RS_KERNEL $kernel(int v, uint32_t x, uint32_t y) {{\n{}\nreturn v;\n}}\n",
        statements.join("\n")
    );

    let mut steps = vec![Step::Bind { global: format!("{p}counts"), buffer: sums.name.clone() }];
    for round in 0..3 {
        let values = [rng.pick(&[-1, 0, 1, 3, 9]), rng.within(0..5), rng.pick(&[1, 2, 3, 7, 64]), rng.within(0..4)];
        let changes = NAMES.iter().zip(values).filter(|_| round == 0 || rng.one_in(3));
        steps.extend(changes.map(|(name, value)| Step::Set(format!("{p}{name}"), value)));
        steps.push(Step::Launch(Launch::in_place(format!("{p}kernel"), &buffers[0], rng)));
    }
    steps.extend([&buffers[0], &sums].map(|buffer| Step::Print(buffer.name.clone())));
    Case { seed, source: source.replace('$', &p), buffers: [buffers, vec![sums]].concat(), steps, exact: true }
}
