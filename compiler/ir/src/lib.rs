//! The intermediate representation that both of rsc's engines run, its passes, and a script's interface.
//!
//! This crate is a detail of the toolchain: only [`interface`] and the format of a [`package`] are promises, and the
//! rest changes with the exact version.
//!
//! # Evaluation
//!
//! A [`Function`] is a tree of [`Block`]s in SSA form. A block runs its instructions in order and then takes its
//! [`Exit`]. Four instructions, the *constructs*, hold blocks: [`Op::If`], [`Op::Switch`], [`Op::Loop`] and
//! [`Op::Scope`]. A value is visible from its definition to the end of its block, nested blocks included, so it leaves
//! a construct only as one of its results. Constants are visible everywhere.
//!
//! Nothing is undefined: each [`Op`] says what it gives for every operand, so the engines agree.
//!
//! # Memory
//!
//! Memory is bytes, little-endian, in *regions*: a local, a global or an allocation. A pointer is the `i32x2` value
//! `[offset, region]`, and region 0 is null. No access needs to be aligned. Outside its region a load gives zero or
//! other bytes of that region, and a store does nothing. An object handle is stored as the pointer `[0, handle]` at
//! the start of 32 bytes, and an allocation's handle is the region of its cells. See [`region`] for the numbering.

#![forbid(unsafe_code)]

pub mod analysis;
mod assemble;
mod bounds;
mod builder;
mod constant;
mod function;
pub mod fuse;
mod host_op;
mod inspect;
pub mod interface;
mod module;
pub mod named_passes;
mod op;
pub mod package;
pub mod passes;
pub mod rewrite;
mod spelling;
mod text;
mod types;
mod verify;
pub mod workload;

pub use bounds::{Bounds, FloatBounds, IntBounds, MAX_DIMENSION};
pub use builder::{Assumptions, Builder, KnownRegion};
pub use constant::Constant;
pub use function::{Block, BlockId, Def, Exit, ExitKind, Function, Inst, InstId, Local, LocalId, Value, Values};
pub use host_op::{HostOp, NarrowOp};
pub use module::{FunctionId, Global, GlobalId, GlobalLayout, Location, Module, Routine, Span, region};
pub use op::*;
pub use text::ParseError;
pub use types::{Scalar, Type};
pub use verify::{VerifyError, verify, verify_function};

/// Runs `work` on a thread whose stack holds the deepest nesting that the toolchain's limits allow.
///
/// Parsers and passes recurse, and a test or a build script may call them with as little as 2 MiB. The stack is only
/// address space until it is used. A system that refuses so much gets a smaller request, which still holds any script
/// written by hand.
pub fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let (mut work, mut result) = (Some(work), None);
    run_on_deep_stack(&mut || result = work.take().map(|work| work()));
    result.expect("the work has run")
}

/// Not generic, since the code for a thread is large.
fn run_on_deep_stack(work: &mut (dyn FnMut() + Send)) {
    let on_thread = [256 << 20, 16 << 20].into_iter().find_map(|stack_bytes| {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().name("rsc compiler".into()).stack_size(stack_bytes);
            let running = thread.spawn_scoped(scope, &mut *work).ok()?;
            Some(running.join())
        })
    });
    on_thread.map_or_else(work, |ended| ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
}

/// Declares a 32-bit index type, so that one kind of index cannot stand in for another.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in the list that this indexes.
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use index_type;
