//! Generates the index of the built-in library.

use std::error::Error;
use std::path::{Path, PathBuf};

#[path = "src/library/index.rs"]
mod library_index;

fn main() -> Result<(), Box<dyn Error>> {
    let out_dir = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    library_index::generate(Path::new("library"), &out_dir)?;
    Ok(())
}
