//! Floats as IEEE 754 has them, on devices that offer less: no doubles, rough division, or flushed subnormals.
//!
//! Everything rests on [`scale`], which shows where a case cannot arise, so that ordinary kernels pay for few of them.

mod doubles;
mod flushing;
mod format;
mod narrowing;
mod scale;
mod sine;
mod singles;
mod soft;
mod term;
#[cfg(test)]
mod tests;

pub(crate) use doubles::emulate_doubles;
pub(crate) use narrowing::narrow_doubles;
pub(crate) use sine::with_hardware_sine;
pub(crate) use singles::{complete_singles, suit_subnormal_mode};

use crate::abi::Device;
use rsc_ir::{FloatOp, Function, Op};

/// About how many instructions a device needs for a function's arithmetic beyond one for each lane of each operation,
/// because it lacks doubles or subnormals.
pub(crate) fn software_cost(function: &Function, device: &Device) -> usize {
    let flushes = device.arithmetic.flushes_subnormals;
    let spoilt = flushes.then(|| flushing::spoilt_by_flushing(function, &scale::Scales::of(function)));
    let mut cost = 0;
    function.walk(Function::BODY, &mut |inst| {
        let Some(&result) = inst.results.first() else { return };
        let is_emulated = !device.features.float64 && doubles::computes_with_doubles(function, inst);
        let is_guarded = spoilt.as_ref().is_some_and(|spoilt| spoilt.contains(&result));
        let each = match inst.op {
            Op::Float(FloatOp::Div | FloatOp::Sqrt, _) if is_emulated => 150,
            Op::Float(..) if is_emulated => 90,
            Op::Float(..) if is_guarded => 40,
            _ if is_emulated => 25,
            _ if is_guarded => 10,
            _ => 0,
        };
        cost += each * usize::from(function.ty(result).lanes);
    });
    cost
}
