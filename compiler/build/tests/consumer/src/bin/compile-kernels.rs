//! The body of a build script. The tests' crates run it from theirs, which saves building the compiler for each.

fn main() {
    rsc_build::Build::new().include("headers").compile(["kernels"]);
}
