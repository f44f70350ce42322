//! Generates the Java face of compiled scripts, for `rsc java`: the classes of Android's `llvm-rs-cc`, with its names
//! and types. Each `ScriptC_*` carries its script's package, and the library checks every call against that.

#![forbid(unsafe_code)]

mod class;
mod code;
mod functions;
mod globals;
mod names;
mod packing;
mod reductions;
mod script;
mod structs;
mod types;
mod unpacking;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use rsc_ir::{Module, Span};

use class::Class;
pub use names::JavaPackage;

/// A class holds 65,535 constants, and an export takes up to 14.
const MAX_EXPORTS: usize = 4096;
/// The class's initialiser, like any method, holds 64 KiB of code, and names each part of the package.
const MAX_PACKAGE_BYTES: usize = 32 << 20;

/// A compiled script, and where its classes go.
pub struct Script<'a> {
    /// Its source, for messages.
    pub path: &'a Path,
    /// What it exports.
    pub module: &'a Module,
    /// The module as `rsc_ir::package` writes it.
    pub package: &'a [u8],
    /// The Java package of its classes.
    pub java_package: &'a JavaPackage,
}

/// An export that has no method in Java. Android's compiler refuses a script that has one.
pub struct Omission {
    /// Its name in the source.
    pub span: Span,
    /// What is left out, and why.
    pub message: String,
}

/// What one script added to the [`Sources`].
pub struct Added {
    /// The file of its `ScriptC` class.
    pub file: PathBuf,
    /// What that leaves out.
    pub omissions: Vec<Omission>,
}

/// The Java files of some scripts.
pub struct Sources {
    api: JavaPackage,
    /// Each with the first script that needed it.
    files: BTreeMap<PathBuf, (String, PathBuf)>,
}

impl Sources {
    /// None yet. Their classes will import the RenderScript API from `api`.
    pub fn new(api: JavaPackage) -> Self {
        Self { api, files: BTreeMap::new() }
    }

    /// Adds a script's classes. Scripts that define a struct alike share its class.
    ///
    /// # Errors
    ///
    /// If the script is too large for a class, or another script needs a different class of the same name.
    pub fn add(&mut self, script: &Script) -> Result<Added, String> {
        let (classes, omissions) = rsc_ir::with_deep_stack(|| generate(script))?;
        let mut files = Vec::new();
        for class in classes {
            let path = script.java_package.folder().join(format!("{}.java", class.name));
            let name = class.name.clone();
            let text = class.into_source(script.java_package, &self.api);
            match self.files.entry(path.clone()) {
                Entry::Vacant(entry) => drop(entry.insert((text, script.path.to_owned()))),
                Entry::Occupied(entry) if class::code_lines(&entry.get().0).eq(class::code_lines(&text)) => {}
                Entry::Occupied(entry) if entry.get().1 == script.path => {
                    return Err(format!("two different structs would both be the class '{name}'; rename one"));
                }
                Entry::Occupied(entry) => {
                    let other = entry.get().1.display();
                    let cure = "rename one, or give it another 'java_package_name'";
                    return Err(format!("'{other}' needs a different class '{name}' in the same package; {cure}"));
                }
            }
            files.push(path);
        }
        Ok(Added { file: files.swap_remove(0), omissions })
    }

    /// Each file's path below the root of the Java packages, and its text, which is ASCII.
    pub fn files(&self) -> impl Iterator<Item = (&Path, &str)> {
        self.files.iter().map(|(path, (text, _))| (path.as_path(), text.as_str()))
    }
}

fn generate(script: &Script) -> Result<(Vec<Class>, Vec<Omission>), String> {
    let module = script.module;
    let globals = module.globals.iter().filter(|global| global.exported).count();
    let exports = globals + module.kernels.len() + module.reductions.len() + module.invokables.len();
    if exports > MAX_EXPORTS {
        let cure = "make 'static' what Java does not use";
        return Err(format!("the script has {exports} exports, and a Java class has room for {MAX_EXPORTS}; {cure}"));
    } else if script.package.len() > MAX_PACKAGE_BYTES {
        let (size, limit) = (script.package.len().div_ceil(1 << 20), MAX_PACKAGE_BYTES >> 20);
        let cure = "pass large tables in allocations";
        return Err(format!("the compiled script takes {size} MiB, and a Java class has room for {limit}; {cure}"));
    }
    let mut types = types::Types::default();
    let mut classes = vec![script::class(module, script.package, &mut types)];
    classes.extend(types.structs.iter().map(|layout| structs::class(layout)));
    Ok((classes, types.omissions))
}
