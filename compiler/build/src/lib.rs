//! Compiles RenderScript from `build.rs` into typed Rust bindings.
//!
//! ```no_run
//! // In the `main` of build.rs:
//! rsc_build::compile("kernels");
//! ```
//!
//! The crate then says `rsc_runtime::include_scripts!();`, and has a type for each script in `kernels/`. [`Build`]
//! takes options.

#![forbid(unsafe_code)]

mod bindings;
#[doc(hidden)]
pub mod shared;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rsc_front::{ShownWarnings, Warnings};
pub use rsc_spirv::Profile;

/// Compiles a script, or all the scripts of a folder, with the default options. See [`Build::compile`].
pub fn compile(path: impl AsRef<Path>) {
    Build::new().compile([path]);
}

/// The options of a build.
///
/// ```no_run
/// rsc_build::Build::new()
///     .include("headers")
///     .define("RADIUS", 3)
///     .profile(rsc_build::Profile::Android)
///     .compile(["kernels/blur.rscript", "kernels/sharpen.rscript"]);
/// ```
#[derive(Debug, Clone)]
pub struct Build {
    name: String,
    front: rsc_front::Options,
    back: rsc_spirv::Options,
    deny_fallback: bool,
    ignored_warnings: Vec<String>,
}

impl Default for Build {
    fn default() -> Self {
        Self {
            name: "scripts".into(),
            front: Default::default(),
            back: Default::default(),
            deny_fallback: false,
            ignored_warnings: Vec::new(),
        }
    }
}

impl Build {
    /// The default options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a folder to search for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.front.include_paths.push(within_package(folder.as_ref()));
        self
    }

    /// Defines a macro before each script.
    pub fn define(&mut self, name: &str, value: impl fmt::Display) -> &mut Self {
        self.front.defines.push(format!("{name}={value}"));
        self
    }

    /// Chooses the devices that the SPIR-V must load on. The default is [`Profile::Desktop`].
    pub fn profile(&mut self, profile: Profile) -> &mut Self {
        self.back.profile = profile;
        self
    }

    /// Compiles for an Android API level from 11 to 24, or 0 for the development level.
    ///
    /// By default `RS_VERSION` is 24, and each call resolves as at the newest level that accepts it.
    pub fn target_api(&mut self, level: u32) -> &mut Self {
        self.front.target_api = Some(level);
        self
    }

    /// Turns the optimiser on or off. It is on by default, whatever Cargo's profile.
    pub fn optimize(&mut self, optimize: bool) -> &mut Self {
        self.back.optimize = optimize;
        self
    }

    /// Drops all warnings.
    pub fn ignore_warnings(&mut self) -> &mut Self {
        self.front.warnings = Warnings::Ignore;
        self
    }

    /// Drops one kind of warning, by the name that it shows: `"double-promotion"` for `[-Wdouble-promotion]`.
    pub fn ignore_warning(&mut self, name: &str) -> &mut Self {
        self.ignored_warnings.push(name.to_owned());
        self
    }

    /// Makes every warning an error.
    pub fn deny_warnings(&mut self) -> &mut Self {
        self.front.warnings = Warnings::Deny;
        self
    }

    /// Makes it an error for a kernel or a reduction to run on the host engine.
    pub fn deny_fallback(&mut self) -> &mut Self {
        self.deny_fallback = true;
        self
    }

    /// Names the output, for `include_scripts!("name")`. A `build.rs` that compiles twice needs two names.
    pub fn name(&mut self, name: &str) -> &mut Self {
        self.name = name.to_owned();
        self
    }

    /// Compiles scripts into Cargo's `OUT_DIR`, and tells Cargo the warnings and the files to watch.
    ///
    /// Each path is a script, or a folder in which every `.rscript`, `.rs` and `.fs` file is one, at any depth. After
    /// errors, this prints them and ends the process, which fails the build.
    pub fn compile(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        match self.cargo_out_dir().and_then(|out_dir| self.compile_into(paths, out_dir)) {
            Ok(output) => {
                for path in output.inputs() {
                    // A line break would start another instruction to Cargo. Without it the path names no file,
                    // which makes Cargo run the build every time.
                    println!("cargo::rerun-if-changed={}", path.display().to_string().replace(['\n', '\r'], " "));
                }
                for line in output.warnings().iter().flat_map(|warning| warning.trim_end().lines()) {
                    println!("cargo::warning={line}");
                }
            }
            Err(error) => {
                eprintln!("{error}");
                std::process::exit(1);
            }
        }
    }

    fn cargo_out_dir(&self) -> Result<PathBuf, Error> {
        static NAMES_USED: Mutex<Vec<String>> = Mutex::new(Vec::new());
        let mut used = NAMES_USED.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if used.contains(&self.name) {
            let cure = "give all the paths to one call, or give each build a name of its own with `Build::name`";
            return Err(Error::new(format_args!("this build would overwrite '{}': {cure}", self.name)));
        }
        used.push(self.name.clone());
        let out_dir = std::env::var_os("OUT_DIR").map(PathBuf::from);
        out_dir.ok_or_else(|| Error::new("OUT_DIR is not set: call this from build.rs, or use `Build::compile_into`"))
    }

    /// As [`Self::compile`], for other build systems: it writes `out_dir/rsc/NAME.rs` and prints nothing.
    ///
    /// # Errors
    ///
    /// If a script has errors, in which case nothing is written, or a file cannot be read or written.
    pub fn compile_into(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        out_dir: impl AsRef<Path>,
    ) -> Result<Output, Error> {
        if self.name.is_empty() || !self.name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-')) {
            return Err(Error::new(format_args!("the name {:?} must be letters, digits, '_' and '-'", self.name)));
        }
        let mut front = self.front.clone();
        for name in &self.ignored_warnings {
            front.named_warnings.push((name.parse().map_err(Error::new)?, Warnings::Ignore));
        }
        let mut shown = ShownWarnings::default();
        let mut inputs: Vec<_> = paths.into_iter().map(|path| within_package(path.as_ref())).collect();
        let (mut programs, mut warnings, mut failures) = (Vec::new(), Vec::new(), String::new());
        for path in shared::scripts(&inputs, |_| true).map_err(Error::new)? {
            let (module, mut report) = rsc_front::compile(&path, &front, shared::read_source);
            let program = module.map(|module| rsc_spirv::Program::new(module, self.back));
            program.iter().for_each(|program| shared::report_compromises(program, self.deny_fallback, &mut report));
            inputs.extend_from_slice(report.files());
            let messages = report.messages().filter(|message| shown.is_new(message, Path::canonicalize));
            let messages = messages.map(|message| message.render(rsc_front::Format::Plain));
            match program.filter(|_| !report.has_errors()) {
                Some(program) => {
                    programs.push(program);
                    warnings.extend(messages);
                }
                None => failures.extend(messages),
            }
        }
        if !failures.is_empty() {
            return Err(Error(failures.trim_end().to_owned()));
        }
        inputs.sort();
        inputs.dedup();

        let folder = out_dir.as_ref().join("rsc");
        let bindings = folder.join(format!("{}.rs", self.name));
        let embedded_as = |index: usize| format!("{}.{index}.rspkg", self.name);
        for (index, program) in programs.iter().enumerate() {
            write(&folder, &embedded_as(index), &rsc_ir::package::write(program.module(), self.back.optimize))?;
        }
        let modules = programs.iter().enumerate().map(|(index, program)| (program.module(), embedded_as(index)));
        let code = rsc_ir::with_deep_stack(|| bindings::generate(modules));
        write(&folder, &format!("{}.rs", self.name), code.as_bytes())?;
        Ok(Output { bindings, inputs, warnings })
    }
}

/// `path` from the package's folder, where Cargo runs a build script, if it lies within that.
fn within_package(path: &Path) -> PathBuf {
    match std::env::current_dir().ok().and_then(|package| path.strip_prefix(package).ok()) {
        Some(relative) if relative == "" => ".".into(),
        relative => relative.unwrap_or(path).to_owned(),
    }
}

fn write(folder: &Path, name: &str, bytes: &[u8]) -> Result<(), Error> {
    let path = folder.join(name);
    let written = std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, bytes));
    written.map_err(|error| Error::new(format_args!("cannot write '{}': {error}", path.display())))
}

/// What a build made, and from what.
#[derive(Debug)]
pub struct Output {
    bindings: PathBuf,
    inputs: Vec<PathBuf>,
    warnings: Vec<String>,
}

impl Output {
    /// The Rust file to include.
    pub fn bindings(&self) -> &Path {
        &self.bindings
    }

    /// The folders that were listed, and the scripts and headers that were read.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    /// Each warning, with its source lines.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

/// Why a build failed. It displays as diagnostics with their source lines.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(message: impl fmt::Display) -> Self {
        Self(format!("error: {message}"))
    }
}
