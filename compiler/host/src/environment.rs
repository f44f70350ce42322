//! What the engine asks of the runtime around it.

use super::{Cause, ScriptMemory};
use rsc_ir::{GlobalId, Query, Service};
use std::ptr::NonNull;

/// What a script is about to do with memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// It only reads.
    Read,
    /// It may read too.
    Write,
}

/// The runtime, as one run of one instance of a script sees it. Every method may be called from any thread.
///
/// A run is one call of [`Engine::invoke`](super::Engine::invoke), `launch` or `reduce`. The engine remembers what
/// [`region`](Self::region) and [`acquire_global`](Self::acquire_global) answered until the run ends. An invokable
/// also forgets at each service that may move memory or free an object.
///
/// # Safety
///
/// Memory given by `globals` and `region` must stay valid to read (and, for `globals` and [`Access::Write`], to write)
/// while the engine remembers it, and no Rust reference to it may be in use meanwhile, except within a service that an
/// invokable asked for. An object keeps its address and its size for as long, whatever the access.
pub unsafe trait Environment: Sync {
    /// The instance's globals, laid out by [`Module::global_layout`](rsc_ir::Module::global_layout) and aligned to 16.
    fn globals(&self) -> NonNull<[u8]>;

    /// Brings a global that the engine was told is shared up to date in [`globals`](Self::globals).
    fn acquire_global(&self, global: GlobalId, access: Access) -> Result<(), Cause>;

    /// An allocation's up-to-date cells: [`Query::Bytes`] bytes, aligned to 16. `None` if the script may not name such
    /// an allocation.
    fn region(&self, handle: u32, access: Access) -> Result<Option<NonNull<[u8]>>, Cause>;

    /// Whether [`region`](Self::region) would move no data, outdate no copy and not fail. The engine may then ask for
    /// an allocation that the script has not touched yet.
    fn is_at_hand(&self, _handle: u32, _access: Access) -> bool {
        false
    }

    /// Answers [`Op::Query`](rsc_ir::Op::Query). It may be asked of any number, and moves no data.
    fn query(&self, handle: u32, query: Query) -> u32;

    /// Serves any request but [`Service::Random`]. A float result is its bits. It may run the engine again.
    fn service(&self, service: Service, arguments: &[u32], memory: &mut ScriptMemory<'_>) -> Result<u64, Cause>;
}

/// Whether a service may move an allocation or a global to the device, change it, or free an object.
pub(crate) fn moves_memory(service: Service) -> bool {
    use Service::*;
    service.may_collect() || matches!(service, Launch(_) | LaunchScript | CopyRange | SendToClient)
}
