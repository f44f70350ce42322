//! Tests `rsc-build` from outside: the bindings at work, what they refuse, and what a build reads and writes.

mod bindings;
mod builds;
mod cargo;

#[test]
fn mismatched_types_do_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");
}
