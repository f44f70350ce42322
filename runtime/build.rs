//! Compiles the intrinsics.

fn main() {
    rsc_build::Build::new().name("intrinsics").deny_warnings().compile(["intrinsics"]);
}
