//! Random kernels that sort, search and index a small array, with keys of many types.

use crate::case::{Buffer, Case, Launch, Step};
use crate::rng::Rng;
use crate::types::Scalar;

/// Statements over the array `a` of `N` elements of type `T`, its companion `w`, and the integer `r`. `<?` compares keys.
const WORK: &[&str] = &[
    "for (int i = 1; i < N; i++) { T v = a[i]; int p = i - 1; while (p >= 0 && v <? a[p]) { a[p + 1] = a[p]; p--; } \
     a[p + 1] = v; r += p; }",
    "{ T v = r; int p = N - 1; for (; p > 0 && v <? a[p - 1]; p--) { a[p] = a[p - 1]; w[p] = w[p - 1]; } \
     a[p] = v; w[p] = x; }",
    "for (int i = 0; i < N / 2; i++) { int m = i; for (int j = i + 1; j < N; j++) if (a[j] <? a[m]) m = j; \
     T t = a[i]; a[i] = a[m]; a[m] = t; }",
    "{ int low = 0, high = 0; for (int j = 1; j < N; j++) { if (a[j] <? a[low]) low = j; else if (a[high] <? a[j]) \
     high = j; } w[low] += a[high]; a[high] = w[N - 1 - low]; }",
    "{ int n = 0; while (n < N && a[n] <? (T)r) n++; if (n == N) r ^= 99; if (3 > n) r += 5; else w[n - 1] = y; }",
    "{ int n = N; do n--; while (n > 0 && a[n] != a[0]); r += w[n] + (n != 1); }",
    "{ int p; if (a[0] <? a[1]) { a[1] = x; p = a[2] <? a[1] ? 0 : 2; } else { w[0] = a[1]; a[0] = y; p = 1; } \
     r += a[p]; a[2 - p] = w[p]; }",
    "{ int low = 0, high = N - 1; for (int i = 0; i < 2; i++) { int m = (low + high) / 2; \
     if (a[m] <? (T)r) low = m; else high = m; } w[low] = a[high]; }",
    "for (int i = 0; i < 20 + in.x % 4; i++) { r += w[i & 1] + rsGetElementAt_uchar4(CELLS, i % 16, 0).y; w[i & 1] = r; }",
    "w[(uint)in.y % N] += a[(uint)r % N];",
    "{ int p = (r & 15) - 3; if (p >= 0 && p < N) a[p] = in.z; }",
    "if (in.w > 100) r += a[in.x > 50 ? 1 : in.y > 70 ? 2 : 0]++;",
    "for (int i = 0; i < N; i++) { int below = 0; for (int j = 0; j < N; j++) below += a[j] <? a[i]; \
     if (below == N / 2) { r += w[i]; break; } }",
];

pub fn generate(seed: u64) -> Case {
    let (rng, prefix) = (&Rng::new(seed.rotate_left(32) ^ 21), format!("k{seed}_"));
    let (key, length) = (rng.pick(&["int", "uint", "uchar", "char", "short", "long"]), rng.pick(&[3, 4, 5, 9, 14]));
    // Few distinct keys make ties, which show a sort that is no longer stable.
    let (size, keys) = ([rng.pick(&[16, 37]), 5], rng.pick(&[4, 256]));
    let cells = Buffer::new(format!("{prefix}cells"), Scalar::Uchar.times(4), &size, || rng.bits() % keys * 85 % 256);
    let mut work = String::new();
    for _ in 0..1 + rng.below(3) {
        let around = rng.pick(&["", "", "", "if (in.x > 60)", "for (int k = 0; k < in.y % 3; k++)"]);
        work += &format!("{around} {}\n", rng.pick(WORK).replace("<?", rng.pick(&["<", ">", "<="])));
    }
    let table = Buffer::new(format!("{prefix}table"), Scalar::Uchar.times(4), &[16, 1], || rng.bits() % 256);
    let work = work.replace("CELLS", &table.name).replace('T', key).replace('N', &length.to_string());
    // The room that is never used is cut off.
    let room = length + rng.pick(&[0, 0, 1, 90]);
    let source = format!(
        "uchar4 RS_KERNEL {prefix}kernel(uchar4 in, int x, int y) {{
{key} a[{room}];
int w[{room}] = {{0}}, r = in.w;
for (int i = 0; i < {length}; i++) a[i] = in[i % 4] * (1 + i / 4 * 2) - 100;
{work}for (int i = 0; i < {length}; i++) r = r * 31 + (int)a[i] + w[i] * 7;
return (uchar4){{r, r >> 8, r >> 16, r >> 24}};
}}
"
    );
    let launch = Launch::in_place(format!("{prefix}kernel"), &cells, rng);
    let steps = vec![Step::Launch(launch), Step::Print(cells.name.clone())];
    Case { seed, source, buffers: vec![table, cells], steps, exact: true }
}
