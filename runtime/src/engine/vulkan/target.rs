//! What the compiler may assume of a device: what it advertises, as far as the self-test bears that out.

use rsc_driver::{Check, DeviceInfo, FloatControls, Verdict};
use rsc_ir::Precision;
use rsc_spirv::abi;

/// The rounds after which lavapipe ends loops. Asking the device would cost every context a pipeline.
const SOFTWARE_LOOP_LIMIT: u32 = 65_535;

/// With `is_eager`, a processor gets the code that a GPU would, so that tests reach it.
pub(super) fn target(info: &DeviceInfo, verdict: Verdict, is_eager: bool) -> abi::Device {
    let modes = |controls: FloatControls| abi::FloatModes {
        specials: controls.signed_zero_inf_nan_preserve,
        subnormals: controls.denorm_preserve,
        nearest_even: controls.round_to_even,
    };
    // Samples alone cannot show that a quotient is always right, but a processor has an instruction that is.
    let division = match verdict.passed(Check::FusedFma) {
        _ if info.runs_on_cpu() && verdict.passed(Check::Division) => abi::Division::Exact,
        true => abi::Division::Fused,
        false => abi::Division::Estimated,
    };
    // NVIDIA's driver passes the test unasked and still flushes elsewhere, so only a processor is taken at its word.
    let keeps_subnormals = info.runs_on_cpu() && verdict.passed(Check::Subnormals);
    let asks_for_subnormals = verdict.passed(Check::DenormPreserve);
    abi::Device {
        arithmetic: abi::Arithmetic { flushes_subnormals: !asks_for_subnormals && !keeps_subnormals, division },
        features: abi::Features {
            int64: info.features.int64,
            float64: verdict.passed(Check::Doubles),
            float32_modes: abi::FloatModes { subnormals: asks_for_subnormals, ..modes(info.features.float_controls32) },
            float64_modes: modes(info.features.float_controls64),
            subgroup_shuffle: verdict.passed(Check::Subgroups),
            storage8: info.features.storage8,
            storage16: info.features.storage16,
            float16: info.features.float16,
            saturating_bytes: verdict.passed(Check::SaturatingBytes),
        },
        max_storage_buffers: info.limits.storage_buffers,
        max_workgroup_size: info.limits.workgroup_invocations.min(info.limits.workgroup_size[0]),
        workgroup_bytes: info.limits.workgroup_memory,
        vendor: Some(info.vendor_id),
        translated: false,
        loop_limit: (info.runs_on_cpu() && !is_eager).then_some(SOFTWARE_LOOP_LIMIT),
    }
}

/// Why no code for the device can be trusted with scripts of this precision.
pub(crate) fn unfitness(verdict: &rsc_driver::Result<Verdict>, precision: Precision) -> Option<String> {
    let verdict = match verdict {
        Ok(verdict) => verdict,
        Err(error) => return Some(format!("the driver cannot run the self-test ({error})")),
    };
    let matters = |check: Check| {
        check.is_required() || precision == Precision::Full && matches!(check, Check::Rounding | Check::Specials)
    };
    let failed = Check::ALL.into_iter().find(|&check| matters(check) && !verdict.passed(check))?;
    Some(format!("the driver fails the self-test of {failed}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_check_rules_out_the_scripts_that_rely_on_it() {
        for (failed, fit) in [
            (Check::ByteStores, [false, false]),
            (Check::Rounding, [true, false]),
            (Check::FusedFma, [true, true]),
            (Check::Subgroups, [true, true]),
            (Check::Doubles, [true, true]),
        ] {
            let verdict: Verdict = Check::ALL.into_iter().filter(|&check| check != failed).collect();
            let is_fit = |precision| unfitness(&Ok(verdict), precision).is_none();
            assert_eq!([Precision::Relaxed, Precision::Full].map(is_fit), fit, "{failed}");
            assert_eq!(
                target(&DeviceInfo::default(), verdict, false).features.subgroup_shuffle,
                failed != Check::Subgroups
            );
            assert_eq!(target(&DeviceInfo::default(), verdict, false).features.float64, failed != Check::Doubles);
        }
    }
}
