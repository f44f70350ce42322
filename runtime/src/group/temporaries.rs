//! The allocations that a group makes for itself, and when one may be used again.

use super::graph::Graph;
use crate::storage::Storage;
use crate::{AllocationType, Result};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// A run's temporaries whose contents it no longer needs.
pub(super) struct Spares {
    /// Left by the last run. Those that this one has no use for are dropped with it.
    old: Vec<Arc<Storage>>,
    free: Vec<Arc<Storage>>,
    /// Those that a global still names. The next run may find that it no longer does.
    named: Vec<Arc<Storage>>,
}

impl Spares {
    pub fn new(old: Vec<Arc<Storage>>) -> Self {
        Self { old, free: Vec::new(), named: Vec::new() }
    }

    pub fn put(&mut self, storage: Arc<Storage>) {
        self.free.push(storage);
    }

    /// One of this type that neither Rust nor a global of the group's scripts holds.
    pub fn take(&mut self, graph: &Graph, ty: &AllocationType) -> Result<Option<Arc<Storage>>> {
        for pool in [&mut self.free, &mut self.old] {
            while let Some(position) = pool.iter().position(|spare| spare.ty == *ty) {
                let storage = pool.swap_remove(position);
                match storage.handle.load(Relaxed) {
                    0 => return Ok(Some(storage)),
                    // The second owner is the table of objects.
                    _ if Arc::strong_count(&storage) > 2 => {}
                    handle if is_named(graph, handle)? => self.named.push(storage),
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

fn is_named(graph: &Graph, handle: u32) -> Result<bool> {
    let mut found = false;
    graph.nodes.iter().try_for_each(|node| node.script.instance.trace(&mut |region| found |= region == handle))?;
    Ok(found)
}
