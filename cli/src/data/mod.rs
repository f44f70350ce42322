//! DATA: the ways in which a command line names an allocation, and the files that hold one.

mod cells;
mod npy;
pub mod picture;
pub mod shape;
mod store;
mod syntax;
mod types;
mod wanted;
mod yuv;

pub use cells::{CellType, Cells, PIXEL, require_memory};
pub use npy::leaves_of;
pub use store::{Loaded, Pictures, Store};
pub use syntax::{Data, DataFile};
pub use types::Types;
pub use wanted::Wanted;
