//! What the command finds in a script's IR or adds to it: the types that allocations are read as, `--checked`'s counts,
//! and coordinates for `rsDebug`.
//!
//! The first two start from [`unfold`], which makes each export one function. Most pointers and handles then lead
//! straight to their source, and each instruction's span says through which calls it was reached.

mod audit;
mod cells;
mod explain;
mod holders;
mod record;
mod unfold;
mod usage;

pub use cells::locate_debug_lines;
pub use holders::Holder;
pub use record::Audit;
pub use usage::Usage;
