//! Switches of many arms, which differ in their constants or in what they pass to a few large functions.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

const CELLS: usize = 512;

/// Each `#` is a constant of the arm's own, and each `$` the prefix.
const PLAIN_ARMS: [&str; 13] = [
    "return #;",
    "s = #; break;",
    "s = s * # + a; break;",
    "s += in.y * #; continue;",
    "s = min(s, #) ^ (b >> (# & 31)); break;",
    "w = w * #L + s; break;",
    "v += (int4){#, #, #, 7}; break;",
    "s ^= (int)((float)(a & 255) * #.0f); break;",
    "s = (short)(s + #) / (# % 5 * 2 + 3); t[1] = #; break;",
    "s += $rounds * #; break;",
    "t[a & 3] += #; break;",
    "s++;",
    "",
];
const CALLING_ARMS: [&str; 6] = [
    "s = $f(s + #, a); break;",
    "t[b & 3] = $f(t[a & 3], #) + t[a & 3]; break;",
    "s += $g(#, b); a = $f(s, a); continue;",
    "return $g(s, t[# & 3]);",
    "t[0] += #; s = $g(t[b & 3], a); break;",
    "s = $f(a, s) + s;",
];

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 3), format!("s{seed}_"));
    let calls = seed % 3 == 2;
    let all: &[&str] = if calls { &CALLING_ARMS } else { &PLAIN_ARMS };
    let (favourite, others) = (rng.pick(&all[..4]), rng.pick(&[1, 3, 3]));
    let (mut label, most_gap) = (rng.pick(&[0, -70, i64::from(i32::MIN), 1 << 30]), rng.pick(&[1, 3, 1 << 16]));
    let (count, mut labels, mut arms) = (if calls { 40 } else { 130 + rng.below(60) }, Vec::new(), String::new());
    let default = rng.below(count + count / 2);
    for position in 0..count {
        let form = match rng.one_in(if calls { 16 } else { others }) {
            true => rng.pick(all),
            false if calls => rng.pick(&all[..4]),
            false => favourite,
        };
        let constant = |part: &str| part.replace('#', &rng.below(20_000).to_string());
        let arm: String = form.split_inclusive('#').map(constant).collect();
        arms += &format!("{}case (int){label}L: {arm}\n", if position == default { "default: " } else { "" });
        labels.push(label);
        label += 1 + rng.below(most_gap) as i64;
    }
    let large = |name: &str| {
        let step = |_| format!("p = p * {} + (q >> {}); q ^= p;\n", 3 + 2 * rng.below(99), 1 + rng.below(9));
        format!("static int ${name}(int p, int q) {{\n{}return q;\n}}\n", (0..80).map(step).collect::<String>())
    };
    let source = format!(
        "int $rounds;
{}{}int RS_KERNEL $kernel(int4 in) {{
int a = in.y, b = in.z, s = in.w, t[4] = {{1, 2, 3, 4}};
long w = a;
int4 v = in;
for (int i = 0; i < $rounds; i++) {{
switch (in.x + i) {{\n{arms};}}
b += s;
}}
return s + b + t[0] + t[1] * 3 + t[2] * 5 + t[3] * 7 + (int)(w ^ w >> 32) + v.x + v.y * 3 + v.z * 5 + v.w;
}}
",
        large("f"),
        large("g")
    );
    let lane = || if rng.one_in(8) { rng.edgy_bits() } else { (rng.pick(&labels) - rng.within(0..2)) as u64 };
    let input = Buffer::new(format!("{prefix}in"), Scalar::Int.times(4), &[CELLS], lane);
    let output = Buffer::new(format!("{prefix}out"), Scalar::Int.times(1), &[CELLS], || 0);
    let launch = Launch::over_row(format!("{prefix}kernel"), &input, &output, 0);
    let steps = vec![Step::Set(format!("{prefix}rounds"), 2), Step::Launch(launch), Step::Print(output.name.clone())];
    Case { seed, source: source.replace('$', &prefix), buffers: vec![input, output], steps, ..Case::default() }
}
