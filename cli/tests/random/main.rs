//! Seeded random kernels, which must give the same results under clang, on the host engine and on Vulkan, at `-O0`
//! and optimised, in both profiles.
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `RSC_RANDOM_COUNT` | How many kernels of each family to try |
//! | `RSC_RANDOM_SEED` | The first kernel's seed; the rest count up from it |
//! | `RSC_RANDOM_BATCH` | How many kernels share a script, and so the cost of starting a device |
//! | `RSC_RANDOM_ENGINES` | Keeps the engines whose names contain this, such as `host` or `android -O0` |
//! | `RSC_BIN` | The `rsc` to test, such as a release build |
//! | `RSC_RANDOM_REFERENCE=host` | Trusts the host engine at `-O0`, on a machine with a GPU but no clang |
//!
//! A kernel that fails is saved alone in a temporary folder, with the command that runs it.

mod case;
mod compare;
mod engines;
mod expressions;
mod groups;
mod histograms;
mod idioms;
mod launches;
mod operations;
mod picks;
#[expect(dead_code, reason = "these tests need no file of the repository")]
#[path = "../cli/places.rs"]
mod places;
mod products;
mod programs;
mod records;
mod reference;
mod rng;
mod scans;
mod settings;
mod switches;
mod types;
mod vectors;
mod votes;
mod windows;

/// Control flow, every type and pointers to locals, within one cell.
#[test]
fn programs_agree() {
    compare::check_family(programs::generate, 6);
}

/// Neighbours, scatters, atomics, aliases, sizes and ranges, across the cells of a launch.
#[test]
fn launches_agree() {
    compare::check_family(launches::generate, 12);
}

/// Divergent loops, coordinates and narrow arithmetic, in rows long enough for the host engine's SIMD across cells.
#[test]
fn groups_agree() {
    compare::check_family(groups::generate, 24);
}

/// Sums of pixels in floats and in fixed point, and copies, which the host engine does with a cell's vector kept whole.
#[test]
fn vectors_agree() {
    compare::check_family(vectors::generate, 24);
}

/// Tables of counters in every layout, which atomics reach through workgroup memory or bins for each thread.
#[test]
fn histograms_agree() {
    compare::check_family(histograms::generate, 12);
}

/// Atomics on a word for each column, block or line, which a tile joins or a team shares out.
#[test]
fn votes_agree() {
    compare::check_family(votes::generate, 18);
}

/// Records that are stored field by field, whose stores share their tests and merge.
#[test]
fn records_agree() {
    compare::check_family(records::generate, 12);
}

/// Recurrences along rows and columns, in place and under conditions, which teams of threads share.
#[test]
fn scans_agree() {
    compare::check_family(scans::generate, 18);
}

/// Products of matrices in every layout, whose operands pass through workgroup memory.
#[test]
fn products_agree() {
    compare::check_family(products::generate, 6);
}

/// Windows whose ends move with the cell, with sums of channels, small arrays, searches, divisions, weights and votes.
#[test]
fn windows_agree() {
    compare::check_family(windows::generate, 24);
}

/// Small arrays whose elements data picks, by sorts, pivots and searches, which are kept in registers.
#[test]
fn picks_agree() {
    compare::check_family(picks::generate, 12);
}

/// Loops, strides, divisors and modes that globals decide, and that change from launch to launch.
#[test]
fn settings_agree() {
    compare::check_family(settings::generate, 18);
}

/// Nested minima, negations and other integer idioms, where drivers' peephole optimisers go wrong.
#[test]
fn idioms_agree() {
    compare::check_family(idioms::generate, 24);
}

/// Large switches, whose arms are merged by tables or share their calls.
#[test]
fn switches_agree() {
    compare::check_family(switches::generate, 6);
}
