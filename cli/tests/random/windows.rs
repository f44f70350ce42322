//! Random kernels that loop over a window of pixels, with its ends, its sums and its arrays written in many ways.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

/// The head of a loop of `i` round `at`, which lies below `end`.
fn header(rng: &Rng, i: &str, at: &str, end: &str) -> String {
    let form = rng.pick(&[
        "int I = AT - radius; I <= AT + radius; I++",
        "int I = AT + radius; I > AT - radius; I--",
        "int I = AT - 2 * radius; I < AT + 3; I += 3",
        "uint I = AT; I < AT + radius + 1; I++",
        "int I = AT * 2; I != AT * 2 + radius; I++",
        "int I = max(AT - radius, 0); I <= min(AT + radius, END - 1); I++",
        "int I = AT < radius ? 0 : AT - radius; I < (AT + radius > END ? END : AT + radius); I++",
    ]);
    format!("for ({})", form.replace("AT", at).replace("END", end).replace('I', i))
}

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 5), format!("w{seed}_"));
    let size @ [width, height] = [rng.pick(&[13, 48, 61]), rng.pick(&[3, 30])];
    let is_bright = rng.one_in(3);
    let picture = Buffer::new(format!("{prefix}picture"), Scalar::Uchar.times(4), &size, || {
        if is_bright { 255 } else { rng.bits() % 256 }
    });
    let votes = Buffer::new(format!("{prefix}votes"), Scalar::Int.times(1), &[256, height], || 0);
    let vote = format!("rsAtomicAdd((int *)rsGetElementAt({prefix}votes, p.x, y), p.y);");
    let vote_anywhere = format!("rsAtomicAdd((int *)rsGetElementAt({prefix}votes, p.x, p.z % height), p.y);");
    let work = rng.pick(&[
        "r += p.x; g += p.y; b += p.z;",
        "r += p.x; g += p.y; b += p.z; a += p.w;",
        "r += p.x + p.z; g += p.w + (int)i; b = p.z + b + p.y; a ^= r;",
        "kept[p.x % 12] += p.y * 3; r += kept[p.z % 12];",
        "int at = 11; for (; at > 0 && kept[at - 1] > p.x; at--) kept[at] = kept[at - 1]; kept[at] = p.x;",
        "r += (int)(exp2(((p.x & 3) * step - (p.y & 1) * -step + 1) * 2.0f) + 0.5f);",
        "r += p.x / (in - 50 | 1) + (p.y - 128) / (in - 50 | 1); g += (uint)-p.z % (j + 99u) + p.w / (j + 99u);",
        "int at = 0; while (at < 12 && kept[at] != 0 && kept[at] != p.x) at++; kept[at % 12] = p.x; r += at;",
        "int at = 0; do at++; while (!(at > radius + 4 || kept[at % 12] > p.y)); kept[at % 12] = p.x; g += at;",
        "kept[p.x % 6] = p.y; for (int m = 0; m < 5; m++) for (int n = m + 1; n < 6; n++) \
         if (kept[n] < kept[m]) { a = kept[n]; kept[n] = kept[m]; kept[m] = a; }",
        &vote,
        &vote_anywhere,
        &vote_anywhere,
    ]);
    let (rows, columns) = (header(rng, "j", "y", "height"), header(rng, "i", "x", "width"));
    let kept = rng.pick(&["uchar", "char", "short", "ushort"]);
    let guard = rng.pick(&["", "", "if (in < 80) return -in;", "if (in % 3 != 0 && x + in > 40)"]);
    let source = format!(
        "int {prefix}radius, {prefix}halves;
int RS_KERNEL {prefix}kernel(int in, int x, int y) {{
const int radius = {prefix}radius, width = {width}, height = rsAllocationGetDimY({prefix}picture);
const float step = {prefix}halves * 0.5f;
int r = in, g = 0, b = 0, a = 0;
{kept} kept[12] = {{0}};
{guard} {rows} {columns} {{
const uchar4 p = rsGetElementAt_uchar4({prefix}picture, clamp((int)i, 0, width - 1), clamp((int)j, 0, height - 1));
{work}
}}
return r ^ g * 3 ^ b * 5 ^ a * 7 ^ kept[in % 12];
}}
"
    );
    let cells = Buffer::new(format!("{prefix}cells"), Scalar::Int.times(1), &size, || rng.bits() % 100);
    let steps = vec![
        Step::Set(format!("{prefix}radius"), rng.pick(&[1, 2, 3, 8])),
        Step::Set(format!("{prefix}halves"), 1),
        Step::Launch(Launch::in_place(format!("{prefix}kernel"), &cells, rng)),
        Step::Print(cells.name.clone()),
        Step::Print(votes.name.clone()),
    ];
    Case { seed, source, buffers: vec![picture, votes, cells], steps, exact: true }
}
