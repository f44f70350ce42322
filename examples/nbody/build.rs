//! Compiles the scripts.

fn main() {
    rsc_build::compile("kernels");
}
