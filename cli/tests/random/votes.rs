//! Random kernels whose atomics go to places that follow from their coordinates.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 11), format!("o{seed}_"));
    let mut case = Case { seed, exact: true, ..Case::default() };
    let (launch, table_size) =
        if rng.one_in(2) { by_lines(rng, &prefix, &mut case) } else { by_cells(rng, &prefix, &mut case) };
    let table = Buffer::new(format!("{prefix}table"), Scalar::Int.times(1), &table_size, || rng.bits() % 99);
    let printed = [Some(table.name.clone()), launch.output.clone()];
    case.steps.push(Step::Launch(launch));
    case.steps.extend(printed.into_iter().flatten().map(Step::Print));
    case.buffers.push(table);
    case
}

fn operation(rng: &Rng) -> &'static str {
    rng.pick(&["Add", "Add", "Add", "Sub", "Min", "Max", "Or", "And", "Xor"])
}

/// An atomic on the table, with an operand from `p`, at times under a condition.
fn vote(rng: &Rng, prefix: &str, operation: &str, place: &str) -> String {
    let condition = rng.pick(&["", "", "if (p > 200)", "if (p & 1)"]);
    let operand = rng.pick(&["1", "p", "p - 128", "p * x"]);
    format!("{condition} rsAtomic{operation}((int *)rsGetElementAt({prefix}table, {place}), (int)({operand}));\n")
}

/// Each cell of a picture votes for its column, its row or its block.
fn by_cells(rng: &Rng, prefix: &str, case: &mut Case) -> (Launch, [usize; 2]) {
    let size = [rng.pick(&[1, 7, 67, 130]), rng.pick(&[1, 9, 35])];
    let input = Buffer::new(format!("{prefix}in"), Scalar::Uchar.times(1), &size, || rng.bits());
    let places = ["x, 0", "x, 0", "0, y", "x / 8, y / 8", "x / 12, y >> 1", "(x + 3) / 4, (y + 2) / 6", "x, p & 1"];
    let (operation, place) = (operation(rng), rng.pick(&places));
    let votes: String = (0..rng.pick(&[1, 1, 2]))
        .map(|_| vote(rng, prefix, operation, rng.pick(&[place, place, rng.pick(&places)])))
        .collect();
    case.source += &format!("void RS_KERNEL {prefix}kernel(uchar p, int x, int y) {{\n{votes}}}\n");
    let launch = Launch { output: None, ..Launch::in_place(format!("{prefix}kernel"), &input, rng) };
    case.buffers.push(input);
    (launch, [size[0], size[1] + 1])
}

/// Each of a few cells walks along a line and votes in a line of the table, which it may store to before and after.
fn by_lines(rng: &Rng, prefix: &str, case: &mut Case) -> (Launch, [usize; 2]) {
    const BINS: usize = 16;
    let (lines, length) = (rng.pick(&[1, 3, 40, 70]), rng.pick(&[9, 130, 301]));
    let (size, place) = rng.pick(&[([length, lines], "i, x"), ([lines, length], "x, i")]);
    let (table_size, bin) = rng.pick(&[([BINS, lines], "BIN, x"), ([lines, BINS], "x, BIN")]);
    let source = Buffer::new(format!("{prefix}source"), Scalar::Uchar.times(1), &size, || rng.bits());
    let [order, totals] =
        ["order", "totals"].map(|name| Buffer::new(format!("{prefix}{name}"), Scalar::Int.times(1), &[lines], || 0));
    let bin = |index: &str| bin.replace("BIN", index);
    let set = |index: &str, value: &str| format!("rsSetElementAt_int({prefix}table, {value}, {});", bin(index));
    let aside = || {
        rng.pick(&[
            String::new(),
            String::new(),
            format!("for (int i = 0; i < {BINS}; i++) {}", set("i", "i")),
            set("3", "sum"),
            format!("{{ const int p = 201; {} }}", vote(rng, prefix, operation(rng), &bin("5"))),
            format!("sum += rsGetElementAt_int({prefix}table, {});", bin("2")),
        ])
    };
    let usual = operation(rng);
    let votes: String = (0..rng.pick(&[1, 1, 2]))
        .map(|_| vote(rng, prefix, rng.pick(&[usual, usual, operation(rng)]), &bin(rng.pick(&["p >> 4", "i & 15"]))))
        .collect();
    let (first, more) = (rng.pick(&["", "", "if (x % 3 == 1) return -1;"]), rng.pick(&["", "sum += p;", "sum ^= p;"]));
    let round = format!("const int p = rsGetElementAt_uchar({}, {place});\n{votes}{more}\n", source.name);
    let last = format!("const int p = 201; {}", vote(rng, prefix, usual, &bin("7")));
    let repeat = match rng.pick(&["top", "top", "top", "top", "bottom", "parting vote"]) {
        "top" => format!("for (int i = 0; i < {prefix}length; i++) {{\n{round}}}"),
        "bottom" => format!("{{ int i = 0; do {{\n{round}}} while (i++ < {prefix}length - 1); }}"),
        _ => format!("for (int i = 0;; i++) {{\nif (i >= {prefix}length) {{ {last} break; }}\n{round}}}"),
    };
    case.source += &format!(
        "int {prefix}length;\nint RS_KERNEL {prefix}kernel(int in, int x) {{\nint sum = in;\n{first}\n{}\n\
         {repeat}\n{}\nreturn sum;\n}}\n",
        aside(),
        aside()
    );
    let launch = Launch::over_row(format!("{prefix}kernel"), &order, &totals, 1);
    case.steps.push(Step::Set(format!("{prefix}length"), length as i64));
    case.buffers.extend([source, order, totals]);
    (launch, table_size)
}
