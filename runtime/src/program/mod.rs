//! Compiled scripts, and finding what they export.

mod cache;

pub(crate) use cache::ProgramCache;

use crate::types::{Error, Result, invalid, listed};
use rsc_ir::analysis::{Footprint, PointerUse};
use rsc_ir::interface::{DataType, Input, Invokable, Kernel, Reduction};
use rsc_ir::workload::Workload;
use rsc_ir::{Function, GlobalId, GlobalLayout, Module, Op, Routine};
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A compiled script, of which any context can make [`Script`](crate::Script)s. Clones share its code.
#[derive(Clone)]
pub struct Program(Arc<Compiled>);

struct Compiled {
    module: Arc<Module>,
    /// Whether the engines tune it.
    optimize: bool,
    layout: GlobalLayout,
    pointer_use: PointerUse,
    /// By kernel.
    footprints: Vec<OnceLock<Footprint>>,
    /// By [`Program::position`].
    workloads: Vec<OnceLock<Workload>>,
    /// It serves every context of the process.
    host_code: rsc_host::Engine,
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
    /// The bytes of its initialiser, which `init()` may replace. Any that are left out at the end are zeros.
    pub initial: &'a [u8],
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

impl Program {
    /// Takes the IR of this exact version. Each engine makes its code when a kernel is first launched.
    #[doc(hidden)]
    pub fn from_module(module: Module, optimize: bool) -> Self {
        let (layout, pointer_use) = (module.global_layout(), rsc_ir::with_deep_stack(|| PointerUse::of(&module)));
        let footprints = module.kernels.iter().map(|_| OnceLock::new()).collect();
        let workloads = module.routines().map(|_| OnceLock::new()).collect();
        let module = Arc::new(module);
        let host_code = rsc_host::Engine::new(module.clone(), pointer_use.written_by_kernels.clone(), optimize);
        Self(Arc::new(Compiled { module, optimize, layout, pointer_use, footprints, workloads, host_code }))
    }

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
        Ok(Self::from_module(module, true))
    }

    /// Loads and verifies a package, as `rsc compile --emit package` of this version or an earlier one wrote it.
    ///
    /// One that is damaged, truncated or too new gives [`Error::Compile`], which says so.
    pub fn from_package(bytes: &[u8]) -> Result<Self> {
        let package = rsc_ir::package::read(bytes).map_err(|error| Error::Compile(error.to_string()))?;
        Ok(Self::from_module(package.module, package.optimize))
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

    /// Whether any code, or any global's initialiser, names a global. If not, its value changes nothing.
    pub fn uses_global<'k>(&self, global: impl Into<Key<'k>>) -> Result<bool> {
        let (module, id) = (self.module(), self.find_global(global.into())?);
        let names_it = |function: &Function| function.find(Function::BODY, &mut |it| it.op == Op::Global(id)).is_some();
        let region = id.region().to_le_bytes();
        let points_at_it = |other: &rsc_ir::Global| other.initial.chunks(4).any(|word| region.starts_with(word));
        Ok(module.functions.iter().any(names_it) || module.globals.iter().any(points_at_it))
    }

    /// The globals that are not `static`, in source order.
    pub fn globals(&self) -> impl Iterator<Item = Global<'_>> + Clone {
        let exported = self.module().globals.iter().enumerate().filter(|(_, global)| global.exported);
        exported.map(|(slot, global)| Global {
            slot,
            name: &global.name,
            ty: &global.ty,
            constant: global.constant,
            initial: &global.initial,
        })
    }

    /// The IR, which changes with the exact version.
    #[doc(hidden)]
    pub fn module(&self) -> &Arc<Module> {
        &self.0.module
    }

    pub(crate) fn is_optimized(&self) -> bool {
        self.0.optimize
    }

    pub(crate) fn host_code(&self) -> &rsc_host::Engine {
        &self.0.host_code
    }

    pub(crate) fn layout(&self) -> &GlobalLayout {
        &self.0.layout
    }

    pub(crate) fn pointer_use(&self) -> &PointerUse {
        &self.0.pointer_use
    }

    /// What a kernel touches. The first call optimises it.
    pub(crate) fn footprint(&self, kernel: usize) -> &Footprint {
        let find = || rsc_ir::with_deep_stack(|| Footprint::of(self.module(), &self.kernels()[kernel]));
        self.0.footprints[kernel].get_or_init(find)
    }

    /// A routine's place among the kernels followed by the reductions.
    pub(crate) fn position(&self, routine: Routine) -> usize {
        match routine {
            Routine::Kernel(index) => index as usize,
            Routine::Reduction(index) => self.kernels().len() + index as usize,
        }
    }

    /// The cost of a routine's cells, once [`find_workload`](Self::find_workload) has run.
    pub(crate) fn workload(&self, routine: Routine) -> Option<&Workload> {
        self.0.workloads[self.position(routine)].get()
    }

    pub(crate) fn find_workload(&self, routine: Routine) {
        self.0.workloads[self.position(routine)].get_or_init(|| Workload::of(self.module(), routine));
    }

    /// Whether kernels write the global. Its fresh copy may then be the device's, so the host asks before each use.
    pub(crate) fn kernels_write(&self, global: GlobalId) -> bool {
        self.0.pointer_use.written_by_kernels[global.index()]
    }

    pub(crate) fn kernels_write_pointers(&self) -> bool {
        self.global_ids().any(|global| self.kernels_write(global) && self.module()[global].ty.holds_pointers())
    }

    pub(crate) fn global_ids(&self) -> impl Iterator<Item = GlobalId> + use<> {
        (0..self.module().globals.len() as u32).map(GlobalId)
    }

    pub(crate) fn same_as(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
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
        let names = listed(all.map(|(_, name)| name));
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

impl Signature<'_> {
    pub fn require_input_count(&self, given: usize) -> Result<()> {
        if given == self.inputs.len() {
            return Ok(());
        }
        let list: Vec<_> = self.inputs.iter().map(|input| format!("{} {}", input.ty, input.name)).collect();
        let takes = match list.len() {
            0 => "no input".to_owned(),
            1 => format!("1 input ({})", list[0]),
            count => format!("{count} inputs ({})", list.join(", ")),
        };
        Err(invalid!("`{}` takes {takes}, but was given {given}", self.name))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Program").field(&self.name()).finish()
    }
}
