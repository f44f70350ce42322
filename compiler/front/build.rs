//! Generates the parser and the index of the built-in library.

use std::error::Error;
use std::path::{Path, PathBuf};

#[path = "src/library/index.rs"]
mod library_index;

fn main() -> Result<(), Box<dyn Error>> {
    let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    // lalrpop compares a hash of the grammar, so a change to the library alone does not make the tables again.
    lalrpop::Configuration::new()
        .set_in_dir("src")
        .set_out_dir(&out_dir)
        .emit_rerun_directives(false)
        .emit_whitespace(false)
        .process()?;
    println!("cargo::rerun-if-changed=src/parser/grammar.lalrpop");
    library_index::generate(Path::new("library"), &out_dir)?;
    Ok(())
}
