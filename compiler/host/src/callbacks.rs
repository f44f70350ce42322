//! The Rust functions that generated code calls. None unwinds: a failure or a panic waits in the thread, and the
//! generated code returns.

use super::context::{Context, LocalRecord};
use super::environment::moves_memory;
use super::fault::Stop;
use super::thread::{Pending, Thread};
use super::{Access, Cause, ScriptMemory};
use cranelift_codegen::ir::LibCall;
use rsc_ir::Service;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What [`miss`] is to fetch.
#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Missing {
    RegionToRead,
    RegionToWrite,
    /// These two only if nothing need be fetched.
    ReadyToRead,
    ReadyToWrite,
    Facts,
}

/// Runs a callback's work on the thread that owns `context`.
///
/// # Safety
///
/// `context` must be the pointer that [`Thread::call`] gave to the generated code that is calling.
unsafe fn on_thread<T: Default>(context: *mut Context, work: impl FnOnce(&mut Thread<'_>) -> Result<T, Cause>) -> T {
    // SAFETY: The pointer was made from a whole thread, which nothing else uses until the generated code returns.
    let thread = unsafe { &mut *context.cast::<Thread<'_>>() };
    thread.pending = Some(match catch_unwind(AssertUnwindSafe(|| work(thread))) {
        Ok(Ok(result)) => return result,
        Ok(Err(cause)) => Pending::Cause(cause),
        Err(payload) => Pending::Panic(payload),
    });
    thread.context.stop = Stop::Callback;
    T::default()
}

/// Fills an entry of one of the context's caches.
pub(crate) unsafe extern "C" fn miss(context: *mut Context, region: u32, missing: Missing) {
    let fetch = |thread: &mut Thread<'_>| match missing {
        Missing::RegionToRead => thread.cache_region(region, Access::Read),
        Missing::RegionToWrite => thread.cache_region(region, Access::Write),
        Missing::ReadyToRead => thread.cache_if_ready(region, Access::Read),
        Missing::ReadyToWrite => thread.cache_if_ready(region, Access::Write),
        Missing::Facts => {
            thread.cache_facts(region);
            Ok(())
        }
    };
    // SAFETY: Generated code passes its own context.
    unsafe { on_thread(context, fetch) }
}

/// Serves the request of this index in [`MachineCode::services`](super::code::MachineCode::services).
pub(crate) unsafe extern "C" fn service(context: *mut Context, index: u32, arguments: *const u32, count: u32) -> u64 {
    // SAFETY: Generated code has stored that many arguments in its frame.
    let arguments = unsafe { std::slice::from_raw_parts(arguments, count as usize) };
    let serve = |thread: &mut Thread<'_>| {
        let run = thread.run;
        match run.code.services[index as usize] {
            Service::Random => Ok(thread.random().into()),
            service => {
                let result = run.environment.service(service, arguments, &mut ScriptMemory::new(thread));
                if moves_memory(service) {
                    thread.forget();
                }
                result
            }
        }
    };
    // SAFETY: Generated code passes its own context.
    unsafe { on_thread(context, serve) }
}

/// See [`Thread::reserve`].
pub(crate) unsafe extern "C" fn reserve(context: *mut Context, local: *mut LocalRecord, bytes: u32) {
    // SAFETY: Generated code passes its own context, and a record in its frame.
    unsafe { on_thread(context, |thread| thread.reserve(&mut *local, bytes)) }
}

/// See [`Thread::release`].
pub(crate) unsafe extern "C" fn release(context: *mut Context, local: *mut LocalRecord) {
    // SAFETY: Generated code passes its own context, and a record in its frame.
    unsafe { (*context.cast::<Thread<'_>>()).release(&mut *local) }
}

/// Copies bytes, which may overlap.
pub(crate) unsafe extern "C" fn copy(to: *mut u8, from: *const u8, bytes: u32) {
    // SAFETY: Generated code has checked both ranges.
    unsafe { to.copy_from(from, bytes as usize) }
}

/// Sets bytes to the lowest of a word.
pub(crate) unsafe extern "C" fn fill(start: *mut u8, word: u32, bytes: u32) {
    // SAFETY: Generated code has checked the range.
    unsafe { start.write_bytes(word as u8, bytes as usize) }
}

/// What stands in for an instruction on an x86-64 that lacks SSE4.1 or SSSE3.
pub(crate) fn missing_instruction(call: LibCall) -> Option<*const ()> {
    macro_rules! rounding {
        ($float:ty, $method:ident) => {{
            extern "C" fn $method(x: $float) -> $float {
                x.$method()
            }
            $method as *const ()
        }};
    }
    Some(match call {
        LibCall::CeilF32 => rounding!(f32, ceil),
        LibCall::CeilF64 => rounding!(f64, ceil),
        LibCall::FloorF32 => rounding!(f32, floor),
        LibCall::FloorF64 => rounding!(f64, floor),
        LibCall::TruncF32 => rounding!(f32, trunc),
        LibCall::TruncF64 => rounding!(f64, trunc),
        LibCall::NearestF32 => rounding!(f32, round_ties_even),
        LibCall::NearestF64 => rounding!(f64, round_ties_even),
        #[cfg(target_arch = "x86_64")]
        LibCall::X86Pshufb => pshufb as *const (),
        _ => return None,
    })
}

#[cfg(target_arch = "x86_64")]
#[expect(improper_ctypes_definitions, reason = "the C convention passes these in registers, as Cranelift does")]
extern "C" fn pshufb(
    bytes: std::arch::x86_64::__m128i,
    order: std::arch::x86_64::__m128i,
) -> std::arch::x86_64::__m128i {
    let [bytes, order]: [[u8; 16]; 2] = bytemuck::cast([bytes, order]);
    bytemuck::cast(order.map(|index| if index < 0x80 { bytes[usize::from(index % 16)] } else { 0 }))
}
