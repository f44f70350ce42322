//! The processor: whether code can be generated for it, and with which of its instructions.

use super::executable::Image;
use super::fault::{Cause, refusal};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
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
    let mut isa = isa::lookup(target_lexicon::HOST).map_err(refusal)?;
    for (name, _) in extensions().into_iter().filter(|&(_, is_there)| is_there) {
        isa.enable(name).map_err(refusal)?;
    }
    isa.finish(settings::Flags::new(flags)).map_err(refusal)
}

/// Cranelift's settings for the instructions that generated code can use, and whether the processor has them.
fn extensions() -> Vec<(&'static str, bool)> {
    macro_rules! detect {
        ($test:ident: $($name:tt => $setting:literal),*) => { vec![$(($setting, std::arch::$test!($name))),*] };
    }
    cfg_select! {
        target_arch = "x86_64" => {
            detect!(is_x86_feature_detected:
                "sse3" => "has_sse3", "ssse3" => "has_ssse3", "sse4.1" => "has_sse41", "sse4.2" => "has_sse42",
                "popcnt" => "has_popcnt", "lzcnt" => "has_lzcnt", "bmi1" => "has_bmi1", "bmi2" => "has_bmi2",
                "avx" => "has_avx", "avx2" => "has_avx2", "fma" => "has_fma", "avx512f" => "has_avx512f",
                "avx512vl" => "has_avx512vl", "avx512dq" => "has_avx512dq", "avx512vbmi" => "has_avx512vbmi")
        }
        // Return addresses go unsigned: Android's kernels differ in which keys they enable.
        target_arch = "aarch64" => { detect!(is_aarch64_feature_detected: "lse" => "has_lse") }
        _ => { Vec::new() }
    }
}
