//! What the passes have in common that share out a loop's rounds among the threads of a workgroup.

mod counted;
mod roles;
mod team;
pub(super) mod words;
mod writing;

pub(super) use counted::Counted;
pub(super) use roles::{Role, Roles, is_closed, loops, operands, overlap, reached, within, writes};
pub(super) use team::Team;
pub(super) use writing::{count, define, only_if, run_only_if, with_ownership};
