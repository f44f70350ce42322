//! Runs the example on both engines, against a simulation in `f64`.

use std::array::from_fn;
use std::process::Command;

fn final_positions() -> [[f64; 3]; 256] {
    let radius = |index: usize| 1.0 + index as f64 / 256.0;
    let mut positions = from_fn(|i| [radius(i) * (i as f64).cos(), radius(i) * (i as f64).sin(), radius(i) - 1.5]);
    let mut velocities: [_; 256] = from_fn(|i| [-(i as f64).sin() / 2.0, (i as f64).cos() / 2.0, 0.0]);
    for _ in 0..20 {
        for (velocity, position) in velocities.iter_mut().zip(&positions) {
            for (index, other) in positions.iter().enumerate() {
                let toward: [f64; 3] = from_fn(|axis| other[axis] - position[axis]);
                let pull = radius(index) / 256.0 * (toward.iter().map(|d| d * d).sum::<f64>() + 0.01).powf(-1.5);
                *velocity = from_fn(|axis| velocity[axis] + toward[axis] * pull * 0.01);
            }
        }
        positions = from_fn(|i| from_fn(|axis| positions[i][axis] + velocities[i][axis] * 0.01));
    }
    positions
}

#[test]
fn bodies_end_where_they_should() {
    let expected: Vec<_> = final_positions().into_iter().step_by(32).flatten().collect();
    for device in ["host", "vulkan"] {
        let output = Command::new(env!("CARGO_BIN_EXE_nbody")).env("RSC_DEVICE", device).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8_lossy(&output.stdout);
        let coordinates: Vec<_> = text.lines().flat_map(|line| line.split_whitespace().skip(4)).collect();
        assert_eq!(coordinates.len(), expected.len());
        for (printed, expected) in coordinates.iter().zip(&expected) {
            assert!((printed.parse::<f64>().unwrap() - expected).abs() < 5e-5, "{printed} for {expected} on {device}");
        }
    }
}
