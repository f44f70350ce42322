//! Seeded input data, and the comparison of results.

use crate::workloads::{Buffer, Cells};
use anyhow::{Result, ensure};

/// A buffer's first contents: random bytes, floats from -1 to 1, or zeros.
pub fn contents(buffer: Buffer) -> Vec<u8> {
    let mut bytes = vec![0; buffer.bytes()];
    let mut random = fastrand::Rng::with_seed(1);
    let are_floats = matches!(buffer.cells, Cells::Float | Cells::Float4);
    for word in bytes.chunks_exact_mut(4).filter(|_| buffer.is_given) {
        let bits = if are_floats { (2.0 * random.f32() - 1.0).to_bits() } else { random.u32(..) };
        word.copy_from_slice(&bits.to_le_bytes());
    }
    bytes
}

/// Fails unless two results agree: bytes within 1, but for a share that `may_differ`; floats within a thousandth of
/// the largest; counters exactly.
pub fn compare(cells: Cells, ours: &[u8], theirs: &[u8], may_differ: f64) -> Result<()> {
    ensure!(ours.iter().any(|&byte| byte != 0), "the result is all zeros");
    let differing = match cells {
        Cells::Int => usize::from(ours != theirs),
        Cells::Float | Cells::Float4 => {
            let floats = |bytes| <[u8]>::as_chunks::<4>(bytes).0.iter().map(|&word| f32::from_le_bytes(word));
            let tolerance = floats(theirs).fold(0.0, |largest, value| value.abs().max(largest)) / 1000.0;
            floats(ours).zip(floats(theirs)).filter(|(a, b)| a.is_nan() || (a - b).abs() > tolerance).count()
        }
        _ => ours.iter().zip(theirs).filter(|(a, b)| a.abs_diff(**b) > 1).count(),
    };
    ensure!(differing as f64 <= may_differ * ours.len() as f64, "the results differ in {differing} places");
    Ok(())
}
