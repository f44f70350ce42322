//! The processor: whether code can be generated for it, and with which of its instructions.

use super::executable::Image;
use super::fault::{Cause, refusal};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

/// Says why the engine cannot run here, if it cannot: the processor is not one that it knows, or the system forbids
/// generated code. It takes microseconds, and compiles nothing.
pub fn probe() -> Result<(), Cause> {
    host_isa()?;
    Image::default().load().map(drop)
}

pub(crate) fn host_isa() -> Result<OwnedTargetIsa, Cause> {
    if !cfg!(all(target_pointer_width = "64", any(target_arch = "x86_64", target_arch = "aarch64"))) {
        let process = format!("{}-bit {}", usize::BITS, std::env::consts::ARCH);
        return Err(Cause::Unavailable(format!("it needs 64-bit x86 or ARM, and this process is {process}")));
    }
    let mut flags = settings::builder();
    for (name, value) in [
        // The IR's passes have done that work. Cranelift's would place each value at its first use, and so sink
        // invariants back into any loop that has an early exit.
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("enable_multi_ret_implicit_sret", "true"),
        // Windows grows a stack one page at a time.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
        // Calls go by absolute address, the one relocation that `Image` knows.
        ("use_colocated_libcalls", "false"),
        ("is_pic", "false"),
    ] {
        flags.set(name, value).map_err(refusal)?;
    }
    let mut isa = cranelift_native::builder().map_err(refusal)?;
    if cfg!(target_arch = "aarch64") {
        // Nothing unwinds through generated code, and Android kernels differ in which keys they enable.
        for name in ["has_pauth", "sign_return_address"] {
            isa.set(name, "false").map_err(refusal)?;
        }
    }
    isa.finish(settings::Flags::new(flags)).map_err(refusal)
}
