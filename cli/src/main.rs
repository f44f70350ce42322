//! The `rsc` command.

fn main() {}
