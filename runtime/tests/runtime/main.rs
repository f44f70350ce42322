//! Runs scripts on the host engine and on Vulkan, with unified and staged memory, against references in Rust.

mod allocations;
mod atomics;
mod background;
mod drivers;
mod groups;
mod incomplete;
mod intrinsics;
mod invokables;
mod launches;
mod library;
mod lifetimes;
mod limits;
mod reductions;
mod reports;
mod support;
mod threads;
mod views;
