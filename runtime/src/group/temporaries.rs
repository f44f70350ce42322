//! The allocations that a group makes for itself, and when one may be used again.

use super::graph::{Edge, Graph};
use crate::instance::word_at;
use crate::storage::Storage;
use crate::{AllocationType, Result, Script};
use rsc_ir::GlobalId;
use rustc_hash::FxHashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// Temporaries whose contents are no longer needed.
#[derive(Default)]
pub(super) struct Spares {
    /// Those that no script has had a handle to, which serve for any edge.
    unnamed: Vec<Arc<Storage>>,
    /// The others serve only for the same edge in the next run, since a global may still name them.
    named: FxHashMap<Edge, Arc<Storage>>,
}

impl Spares {
    pub fn put(&mut self, edge: Edge, storage: Arc<Storage>) {
        match storage.handle.load(Relaxed) {
            0 => self.unnamed.push(storage),
            _ => drop(self.named.insert(edge, storage)),
        }
    }

    pub fn take(&mut self, graph: &Graph, edge: Edge, ty: &AllocationType) -> Result<Option<Arc<Storage>>> {
        if let Some(storage) = self.named.remove(&edge)
            && storage.ty == *ty
            && !is_kept(graph, &storage)?
        {
            return Ok(Some(storage));
        }
        Ok(self.unnamed.iter().position(|spare| spare.ty == *ty).map(|position| self.unnamed.swap_remove(position)))
    }
}

/// Whether Rust holds a temporary, or one of the group's scripts does in a global that the group does not bind.
fn is_kept(graph: &Graph, storage: &Arc<Storage>) -> Result<bool> {
    // The other owner is the table of objects.
    let mut kept = Arc::strong_count(storage) > 2;
    let handle = storage.handle.load(Relaxed);
    let is_bound = |script: &Script, id: GlobalId| {
        let steps = graph.nodes.iter().filter(|node| Arc::ptr_eq(&node.script.instance, &script.instance));
        steps.flat_map(|node| &node.bound).any(|&(global, _)| global == id)
    };
    for script in graph.nodes.iter().map(|node| &node.script) {
        for (id, global) in (0..).map(GlobalId).zip(&script.program().module().globals) {
            if global.ty.holds_pointers() && !is_bound(script, id) {
                script.instance.on_host(id, crate::host::Access::Read)?;
                script.instance.peek(id, |bytes| {
                    global.ty.for_each_pointer(0, &mut |at, _| kept |= word_at(bytes, at + 4) == handle);
                });
            }
        }
    }
    Ok(kept)
}
