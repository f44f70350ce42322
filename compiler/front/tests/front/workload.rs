//! The estimate of a cell's work follows loops as people write them.

use rsc_ir::workload::{Estimate, LaunchFacts, Workload};
use rsc_ir::{Axis, GlobalId, Module, Query, Routine};

/// A launch of 1,000 cells with `n = 300`, `step = 3` and `dt = 0.01`, where `image` is 640 wide.
struct Launch(Module);

impl LaunchFacts for Launch {
    fn cells(&self) -> ([u32; 3], [u32; 3]) {
        ([0; 3], [1000, 1, 1])
    }

    fn size(&self, axis: Axis) -> u32 {
        [1000, 0, 0][axis as usize]
    }

    fn word(&self, global: GlobalId, _: u32) -> Option<u32> {
        [("n", 300), ("step", 3), ("dt", 0.01f32.to_bits()), ("image", 1)]
            .into_iter()
            .find(|it| it.0 == self.0[global].name)
            .map(|it| it.1)
    }

    fn query(&self, _: u32, _: Query) -> u32 {
        640
    }
}

fn estimate(body: &str) -> Estimate {
    let source = format!(
        "#pragma version(1)
        #pragma rs java_package_name(a)
        int n, step; float dt; rs_allocation image;
        #define WORK s = s * s + 1;
        #define MUCH WORK WORK WORK WORK WORK WORK WORK WORK WORK WORK WORK WORK WORK WORK WORK WORK
        static uint far(uint s, int rounds) {{ while (rounds-- > 0) {{ MUCH MUCH }} return s; }}
        uint RS_KERNEL k(uint s, int x) {{ {body} return s; }}"
    );
    let (module, report) = crate::compile(source);
    let launch = Launch(module.unwrap_or_else(|| panic!("{report:?}")));
    Workload::of(&launch.0, Routine::Kernel(0)).estimate(&launch)
}

#[test]
fn counted_loops_are_counted() {
    for (body, rounds) in [
        ("", 0),
        ("for (int i = 0; i < n; i++) WORK", 300),
        ("for (int i = n; i >= 0; i -= step) WORK", 101),
        ("for (uint i = 0; i != n; i += 2) { if (s & 1) continue; WORK }", 150),
        ("for (long i = 0; i < n; i++) WORK", 300),
        ("for (float t = 0; t < 2; t += dt) WORK", 200),
        ("int i = 0; do { WORK } while (++i < n);", 300),
        ("for (int i = max(x - n, 0); i <= min(x + n, 999); i++) WORK", 601),
        ("for (int i = 0; i < x; i++) WORK", 999),
        ("for (int i = 0; i < rsAllocationGetDimX(image); i++) WORK", 640),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) WORK", 300 + 300 * 150),
        ("s = far(s, n) + far(s, 2 * n);", 900),
    ] {
        let estimate = estimate(body);
        assert!(
            (estimate.counted_rounds - f64::from(rounds)).abs() <= 2.0 && !estimate.is_guess(),
            "{body}: {estimate:?}"
        );
        assert!(estimate.operations > 2.0 * f64::from(rounds), "{body}: {estimate:?}");
    }
}

#[test]
fn a_loop_that_the_data_ends_is_guessed_at_its_longest() {
    for (body, counted, guessed) in [
        ("for (int i = 0; s > 9 && i < n; i++) WORK", 300, 300),
        ("for (int i = 0; i < n; i++) { if (s < 9) break; WORK }", 300, 300),
        ("int i = 0; while (1) { if (s < 9 || i >= n) return i; i++; WORK }", 300, 300),
        ("for (int i = s & 255; i > 0; i--) WORK", 0, 255),
        ("while (s > 9) WORK", 0, 65_536),
        ("for (int i = 0; i < 2000000000 && s > 9; i++) WORK", 0, 65_536),
        ("for (int i = 0; i < n; i++) while (s > i) WORK", 300, 65_536),
    ] {
        let estimate = estimate(body);
        let each_round = estimate.operations / f64::from(guessed);
        assert!(estimate.is_guess() && (2.0..20.0).contains(&each_round), "{body}: {estimate:?}");
        assert_eq!(estimate.counted_rounds, f64::from(counted), "{body}");
    }
}
