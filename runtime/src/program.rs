//! Compiled scripts, and finding what they export.

use crate::{Error, Result, host};
use rsc_ir::interface::{DataType, Input, Invokable, Kernel, Reduction};
use rsc_ir::{GlobalId, GlobalLayout, Module};
use rsc_spirv::abi::Routine;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A compiled script, of which any context can make [`Script`](crate::Script)s. Clones share its code.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Compiled>);

pub(crate) struct Compiled {
    pub spirv: rsc_spirv::Program,
    pub layout: GlobalLayout,
    /// By [`GlobalId`]: whether kernels reach the global in device memory, so that the host must ask before each use.
    pub shared: Vec<bool>,
    engine: OnceLock<host::Engine>,
}

/// A global that the host can see.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Global<'a> {
    /// Its number, for a [`Key`].
    pub slot: usize,
    /// Its name.
    pub name: &'a str,
    /// Its type.
    pub ty: &'a DataType,
    /// Whether it is `const`.
    pub constant: bool,
}

/// A global, kernel, reduction or invokable. It converts from a `&str` and from a `usize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key<'a> {
    /// Its name in the source.
    Name(&'a str),
    /// A [`Global::slot`], or a position in the program's list, which saves the search.
    Slot(usize),
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

impl<'a> From<&'a String> for Key<'a> {
    fn from(name: &'a String) -> Self {
        Self::Name(name)
    }
}

impl From<usize> for Key<'_> {
    fn from(slot: usize) -> Self {
        Self::Slot(slot)
    }
}

impl From<rsc_spirv::Program> for Program {
    fn from(spirv: rsc_spirv::Program) -> Self {
        let mut shared = vec![false; spirv.module().globals.len()];
        let entries = spirv.routines().filter_map(|routine| spirv.plan(routine).ok()).flat_map(|plan| &plan.stages);
        for (global, _) in entries.flat_map(|entry| &entry.shared_globals) {
            shared[global.index()] = true;
        }
        let layout = spirv.module().global_layout();
        Self(Arc::new(Compiled { spirv, layout, shared, engine: OnceLock::new() }))
    }
}

impl Program {
    /// Compiles a script from text. `name` stands for its file in messages. It can include only the standard headers.
    ///
    /// The error holds the diagnostics, with their source lines. Warnings go to the log.
    #[cfg(feature = "compile")]
    pub fn compile(name: &str, source: &str) -> Result<Self> {
        use std::path::Path;
        let load = |path: &Path| -> std::io::Result<Vec<u8>> {
            if path == Path::new(name) { Ok(source.into()) } else { Err(std::io::ErrorKind::NotFound.into()) }
        };
        let (module, report) = rsc_front::compile(Path::new(name), &rsc_front::Options::default(), load);
        let diagnostics = report.render(rsc_front::Format::Plain).trim_end().to_owned();
        let Some(module) = module else { return Err(Error::Compile(diagnostics)) };
        if !diagnostics.is_empty() {
            log::warn!("{diagnostics}");
        }
        Ok(rsc_spirv::Program::new(module, rsc_spirv::Options::default()).into())
    }

    /// Loads and verifies a package, as `rsc compile --emit package` of this version or an earlier one wrote it.
    ///
    /// One that is damaged, truncated or too new gives [`Error::Compile`], which says so.
    pub fn from_package(bytes: &[u8]) -> Result<Self> {
        let package = rsc_ir::package::read(bytes).map_err(|error| Error::Compile(error.to_string()))?;
        let mut options = rsc_spirv::Options::default();
        options.optimize = package.optimize;
        Ok(rsc_spirv::Program::new(package.module, options).into())
    }

    /// The source's file name, without folders or extension.
    pub fn name(&self) -> &str {
        &self.module().name
    }

    /// The kernels, in source order.
    pub fn kernels(&self) -> &[Kernel] {
        &self.module().kernels
    }

    /// The reductions, in source order.
    pub fn reductions(&self) -> &[Reduction] {
        &self.module().reductions
    }

    /// The invokables, in source order.
    pub fn invokables(&self) -> &[Invokable] {
        &self.module().invokables
    }

    /// The globals that are not `static`, in source order.
    pub fn globals(&self) -> impl Iterator<Item = Global<'_>> + Clone {
        let exported = self.module().globals.iter().enumerate().filter(|(_, global)| global.exported);
        exported.map(|(slot, global)| Global { slot, name: &global.name, ty: &global.ty, constant: global.constant })
    }

    /// The IR, which changes with the exact version.
    #[doc(hidden)]
    pub fn module(&self) -> &Module {
        self.0.spirv.module()
    }

    pub(crate) fn engine(&self) -> &host::Engine {
        self.0.engine.get_or_init(|| {
            let shared: Vec<_> =
                (0..).map(GlobalId).zip(&self.0.shared).filter(|pair| *pair.1).map(|pair| pair.0).collect();
            host::Engine::new(Arc::new(self.module().clone()), &shared, self.0.spirv.options().optimize)
        })
    }

    pub(crate) fn find_global(&self, key: Key<'_>) -> Result<GlobalId> {
        match key {
            Key::Slot(slot) if self.module().globals.get(slot).is_some_and(|global| global.exported) => Ok(slot),
            _ => self.find("global", key, self.globals().map(|global| (global.slot, global.name))),
        }
        .map(|slot| GlobalId(slot as u32))
    }

    pub(crate) fn find_kernel(&self, key: Key<'_>) -> Result<usize> {
        self.find("kernel", key, self.kernels().iter().map(|kernel| &*kernel.name).enumerate())
    }

    pub(crate) fn find_reduction(&self, key: Key<'_>) -> Result<usize> {
        self.find("reduction", key, self.reductions().iter().map(|reduction| &*reduction.name).enumerate())
    }

    pub(crate) fn find_invokable(&self, key: Key<'_>) -> Result<usize> {
        self.find("invokable", key, self.invokables().iter().map(|invokable| &*invokable.name).enumerate())
    }

    fn find<'a>(&self, kind: &str, key: Key<'_>, all: impl Iterator<Item = (usize, &'a str)> + Clone) -> Result<usize> {
        if let Some((slot, _)) = all.clone().find(|&(slot, name)| key == Key::Slot(slot) || key == Key::Name(name)) {
            return Ok(slot);
        }
        let given = match key {
            Key::Name(name) => format!("`{name}`"),
            Key::Slot(slot) => format!("in slot {slot}"),
        };
        let names: Vec<_> = all.map(|(_, name)| format!("`{name}`")).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        Err(Error::NotFound(format!("the script `{}` has no {kind} {given}; it has {names}", self.name())))
    }

    pub(crate) fn signature(&self, routine: Routine) -> Signature<'_> {
        match routine {
            Routine::Kernel(index) => {
                let Kernel { name, inputs, output, user_data, .. } = &self.kernels()[index as usize];
                Signature { name, inputs, output: output.as_ref(), user_data: user_data.as_ref() }
            }
            Routine::Reduction(index) => {
                let Reduction { name, inputs, .. } = &self.reductions()[index as usize];
                Signature { name, inputs, output: None, user_data: None }
            }
        }
    }
}

/// What a kernel or a reduction takes.
#[derive(Clone, Copy)]
pub(crate) struct Signature<'a> {
    pub name: &'a str,
    pub inputs: &'a [Input],
    pub output: Option<&'a DataType>,
    pub user_data: Option<&'a DataType>,
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.name()).finish()
    }
}
