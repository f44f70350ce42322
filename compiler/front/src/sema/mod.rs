//! Syntax tree to IR: `check` gives the script its meaning as a typed tree, and `lower` writes that as a module.

mod check;
mod combiner;
mod constant;
mod lower;
mod record;
mod scalar;
mod tree;
mod types;
mod unset;

use crate::ast::TranslationUnit;
use crate::session::Session;

/// The limits on what a script declares. Each is far above what real scripts need.
mod limits {
    /// Bytes in one type.
    pub const TYPE_BYTES: u64 = 1 << 30;
    /// Bytes of all globals. What is left of the IR's limit is for the tables that locals and the library add.
    pub const GLOBAL_BYTES: u64 = rsc_ir::Module::MAX_GLOBAL_BYTES as u64 / 2;
    /// Bytes of all globals that come before the zeros at their ends.
    pub const INITIALIZED_BYTES: u64 = 64 << 20;
    /// Pointers, arrays and functions stacked up in one type; also records nested in one another.
    pub const TYPE_DEPTH: u32 = 256;
    /// Members of one record, counting those of the records in it.
    pub const RECORD_MEMBERS: u64 = 1 << 20;
    /// Elements that all `[first ... last]` designators fill.
    pub const RANGE_ELEMENTS: u64 = 1 << 20;
    /// Statements nested in one another. An `else if` does not nest.
    pub const STATEMENT_DEPTH: usize = 300;
    /// Operations evaluated in finding out which expressions are constant.
    pub const FOLDING_STEPS: u64 = 1 << 23;
    /// Functions of one name.
    pub const OVERLOADS: usize = 1000;
    pub const ALIGNMENT: i128 = 1 << 12;
    pub const KERNEL_INPUTS: usize = rsc_ir::interface::Kernel::MAX_INPUTS;
}

/// Checks and lowers a script. There is a module unless the session has errors.
pub fn lower(unit: &TranslationUnit, session: &mut Session) -> Option<rsc_ir::Module> {
    let program = check::check(unit, session);
    let mut module = (!session.has_errors()).then(|| lower::lower(&program, unit.pragmas.relaxed, session))?;
    if !session.diagnostics.is_full_of_warnings() {
        unset::check(&program, session);
    }
    combiner::supply(&program, &mut module, session);
    rsc_ir::passes::tabulate_switches(&mut module);
    Some(module)
}
