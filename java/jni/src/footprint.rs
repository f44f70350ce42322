//! How much native memory is in use, which Java's collector cannot feel.
//!
//! It is measured, not reckoned from the sizes of Java's objects: a script also keeps alive what it made, its
//! temporaries, and allocations that Java has destroyed.

use crate::context;
use crate::failure::Result;
use jni::Env;
use jni::objects::JClass;
use jni::sys::jlong;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

natives! {
    fn footprint() -> jlong;
}

/// A guess at what a Vulkan driver keeps for an open device.
const CONTEXT_BYTES: u64 = 8 << 20;

static HEAP_BYTES: AtomicUsize = AtomicUsize::new(0);

fn footprint(_: &mut Env<'_>, _: JClass<'_>) -> Result<jlong> {
    let devices: u64 = context::all().iter().map(|context| CONTEXT_BYTES + context.counters().device_bytes).sum();
    Ok((devices + HEAP_BYTES.load(Relaxed) as u64).cast_signed())
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn counted(memory: *mut u8, gained: usize, lost: usize) -> *mut u8 {
    if !memory.is_null() {
        HEAP_BYTES.fetch_add(gained.wrapping_sub(lost), Relaxed);
    }
    memory
}

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(unsafe { System.alloc(layout) }, layout.size(), 0)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(unsafe { System.alloc_zeroed(layout) }, layout.size(), 0)
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        counted(unsafe { System.realloc(memory, layout, size) }, size, layout.size())
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HEAP_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}
