//! Where the tests find the command and the repository, also on a machine that they were not built on.

use std::env;
use std::path::{Path, PathBuf};

/// The `rsc` under test: `RSC_BIN`, else the one that Cargo built.
pub fn rsc() -> PathBuf {
    let path = env::var_os("RSC_BIN").unwrap_or(env!("CARGO_BIN_EXE_rsc").into());
    std::path::absolute(path).expect("RSC_BIN is a path")
}

/// The checkout that the tests were built in, else the one around the current folder.
pub fn repository() -> PathBuf {
    let current = env::current_dir().expect("there is a current folder");
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().chain(current.ancestors());
    folders.find(|folder| folder.join("lit-tests").is_dir()).expect("the tests run inside a checkout").to_owned()
}

/// The value of `RSC_VALIDATE`: the validation layers are on unless the caller turns them off.
pub fn validation() -> String {
    env::var("RSC_VALIDATE").unwrap_or("1".to_owned())
}
