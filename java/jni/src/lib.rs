//! The native methods of the Java library, which `Native.java` declares and describes.
//!
//! Java never holds an address of an object: it names each by a number that is not used again, so a call that races
//! with `destroy` gets an exception. Errors and panics become exceptions too. The methods are registered when the
//! library loads, on whichever class asks, so one library serves every Java package.

/// Lists a module's native methods with their Java signatures, which the compiler checks against the functions.
macro_rules! natives {
    ($(fn $name:ident $parameters:tt $(-> $result:tt)?;)+) => {
        use crate::failure::Throw;

        pub const NATIVES: &[jni::NativeMethod] = &[$(jni::native_method! {
            error_policy = Throw,
            static fn $name $parameters $(-> $result)?
        }),+];
    };
}

mod allocation;
mod arguments;
mod context;
mod copy;
mod failure;
mod footprint;
mod group;
mod handles;
mod intrinsic;
mod java;
mod logging;
mod script;
mod types;

use jni::JavaVM;
use jni::sys::{self, jint};
use std::ffi::c_void;
#[cfg(all(target_os = "android", feature = "own-unwinder"))]
use unwinding as _;

/// Registers the native methods.
///
/// # Safety
///
/// `vm` is the virtual machine that is loading this library, on this thread.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn JNI_OnLoad(vm: *mut sys::JavaVM, _reserved: *mut c_void) -> jint {
    logging::install();
    // SAFETY: the caller's promise.
    let vm = unsafe { JavaVM::from_raw(vm) };
    let natives = [
        allocation::NATIVES,
        context::NATIVES,
        copy::NATIVES,
        footprint::NATIVES,
        group::NATIVES,
        handles::NATIVES,
        intrinsic::NATIVES,
        script::NATIVES,
        types::NATIVES,
    ];
    match vm.attach_current_thread(|env| java::connect(env, &natives.concat())) {
        Ok(()) => sys::JNI_VERSION_1_6,
        Err(error) => {
            log::error!("the Java library and librsc_jni are not of one version: {error}");
            sys::JNI_ERR
        }
    }
}
