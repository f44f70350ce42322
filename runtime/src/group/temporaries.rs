//! The allocations that a group makes for itself, and when one may be used again.

use crate::memory::{Heap, Storage};
use crate::types::{AllocationType, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A run's temporaries whose contents it no longer needs.
pub(super) struct Spares {
    /// Left by the last run. Those that this one has no use for are dropped with it.
    old: Vec<Arc<Storage>>,
    free: Vec<Arc<Storage>>,
    /// Those that a global or a cell still names. The next run may find that it no longer does.
    named: Vec<Arc<Storage>>,
}

impl Spares {
    pub fn new(old: Vec<Arc<Storage>>) -> Self {
        Self { old, free: Vec::new(), named: Vec::new() }
    }

    pub fn put(&mut self, storage: Arc<Storage>) {
        self.free.push(storage);
    }

    /// One of this type that neither Rust nor a script holds.
    pub fn take(&mut self, heap: &Heap, ty: &AllocationType) -> Result<Option<Arc<Storage>>> {
        for pool in [&mut self.free, &mut self.old] {
            while let Some(position) = pool.iter().position(|spare| spare.ty == *ty) {
                let storage = pool.swap_remove(position);
                match storage.handle.load(Relaxed) {
                    0 => return Ok(Some(storage)),
                    // The second owner is the table of objects.
                    _ if Arc::strong_count(&storage) > 2 => {}
                    // Searching every byte for its handle would cost more than a new one.
                    _ if heap.objects.searches_bytes() => heap.objects.note_garbage(storage.ty.bytes().into()),
                    handle if heap.objects.is_named(handle)? => self.named.push(storage),
                    _ => return Ok(Some(storage)),
                }
            }
        }
        Ok(None)
    }

    pub fn for_next_run(mut self) -> Vec<Arc<Storage>> {
        self.free.append(&mut self.named);
        self.free
    }
}
