//! A whole script: its functions, its globals and what it exports.

use crate::interface::{DataType, Invokable, Kernel, Reduction};
use crate::{Function, Precision, index_type};
use std::fmt;
use std::ops::Index;
use std::sync::Arc;

index_type! {
    /// A function of a module.
    FunctionId
}
index_type! {
    /// A global of a module.
    GlobalId
}
index_type! {
    /// A place in the source: an index into [`Module::locations`].
    Span
}

/// A kernel or a reduction, by its position in the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Routine {
    Kernel(u32),
    Reduction(u32),
}

impl Span {
    /// No place of the user's: built-in or generated code. Inlining replaces it with the call's span.
    pub const NONE: Self = Self(u32::MAX);

    /// This span, or `other` if this is [`NONE`](Self::NONE).
    pub fn or(self, other: Self) -> Self {
        if self == Self::NONE { other } else { self }
    }
}

impl Default for Span {
    fn default() -> Self {
        Self::NONE
    }
}

/// How regions are numbered. A region is never a host address.
pub mod region {
    /// The region of the null pointer. Globals follow, from 1.
    pub const NULL: u32 = 0;
    /// The region of function pointers, whose offset is a [`FunctionId`](crate::FunctionId).
    pub const FUNCTION: u32 = 0x0fff_ffff;
    /// The runtime gives objects their handles from here up to [`FIRST_LOCAL`].
    pub const FIRST_OBJECT: u32 = 0x1000_0000;
    /// Each engine numbers locals from here up to `i32::MAX`.
    pub const FIRST_LOCAL: u32 = 0x7000_0000;
}

impl GlobalId {
    /// The global's region.
    pub const fn region(self) -> u32 {
        self.0 + 1
    }

    /// The global that a region number would name; the module may have fewer.
    pub fn from_region(region: u32) -> Option<Self> {
        (1..region::FUNCTION).contains(&region).then(|| Self(region - 1))
    }
}

/// A line and a column of a file, both from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// An index into [`Module::files`].
    pub file: u32,
    /// The line.
    pub line: u32,
    /// The column.
    pub column: u32,
}

/// A variable that outlives calls: a global, a static local or a string literal. Each is a region of its own.
#[derive(Clone, Debug, Default)]
pub struct Global {
    /// Its name in the source; unique only among exported globals.
    pub name: String,
    /// Its type, which gives its size and where it holds pointers and handles.
    pub ty: DataType,
    /// Its first bytes when a script is created; the rest are zeros.
    pub initial: Vec<u8>,
    /// Whether it never changes. A store to it is dropped.
    pub constant: bool,
    /// Whether the host program sees it.
    pub exported: bool,
    /// The comment before it.
    pub doc: String,
    /// Its declaration.
    pub span: Span,
}

impl Global {
    /// The initial byte at an offset.
    pub fn initial_byte(&self, offset: u32) -> u8 {
        self.initial.get(offset as usize).copied().unwrap_or(0)
    }

    /// The pointers to globals within a value of this one: where the region is stored, and what it names.
    pub fn pointers_within(&self, bytes: &[u8]) -> Vec<(usize, GlobalId)> {
        let mut pointers = Vec::new();
        self.ty.for_each_pointer(0, &mut |offset, _| {
            let at = offset as usize + 4;
            let region = u32::from_le_bytes(std::array::from_fn(|index| bytes.get(at + index).copied().unwrap_or(0)));
            pointers.extend(GlobalId::from_region(region).map(|target| (at, target)));
        });
        pointers
    }

    /// The globals that its initialiser points at.
    pub fn initial_targets(&self) -> impl Iterator<Item = GlobalId> {
        self.pointers_within(&self.initial).into_iter().map(|(_, target)| target)
    }
}

/// Where each global lies in the one block of memory that holds an instance's globals, on either engine.
#[derive(Clone, Debug)]
pub struct GlobalLayout {
    /// By [`GlobalId`]; multiples of 16.
    pub offsets: Vec<u32>,
    /// The size of the block; a multiple of 16.
    pub bytes: u32,
}

/// A compiled script.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// The source's file name, without folders or extension.
    pub name: String,
    /// The comment at the head of the source.
    pub doc: String,
    /// What the script's pragma asks for. Each instruction carries its own.
    pub precision: Precision,
    /// By [`FunctionId`].
    pub functions: Vec<Function>,
    /// By [`GlobalId`]. Together they take at most [`Self::MAX_GLOBAL_BYTES`].
    pub globals: Vec<Global>,
    /// In source order.
    pub kernels: Vec<Kernel>,
    /// In source order.
    pub reductions: Vec<Reduction>,
    /// In source order, without `init`.
    pub invokables: Vec<Invokable>,
    /// `()`: runs once, when an instance is created.
    pub init: Option<FunctionId>,
    /// The names of the source files.
    pub files: Vec<Arc<str>>,
    /// By [`Span`].
    pub locations: Vec<Location>,
}

impl Module {
    /// The limit on a script's globals, padding included.
    pub const MAX_GLOBAL_BYTES: u32 = 1 << 30;

    /// The layout of an instance's globals.
    pub fn global_layout(&self) -> GlobalLayout {
        let mut bytes = 0;
        let mut place = |global: &Global| {
            let end = bytes + global.ty.size().next_multiple_of(16);
            std::mem::replace(&mut bytes, end)
        };
        let offsets = self.globals.iter().map(&mut place).collect();
        GlobalLayout { offsets, bytes }
    }

    /// The kernels, then the reductions.
    pub fn routines(&self) -> impl Iterator<Item = Routine> + use<> {
        let kernels = (0..self.kernels.len() as u32).map(Routine::Kernel);
        kernels.chain((0..self.reductions.len() as u32).map(Routine::Reduction))
    }

    /// Where a routine is declared.
    pub fn span_of(&self, routine: Routine) -> Span {
        match routine {
            Routine::Kernel(index) => self.kernels[index as usize].span,
            Routine::Reduction(index) => self.reductions[index as usize].span,
        }
    }

    /// The functions that an engine calls for a routine.
    pub fn entries_of(&self, routine: Routine) -> Vec<FunctionId> {
        match routine {
            Routine::Kernel(index) => vec![self.kernels[index as usize].function],
            Routine::Reduction(index) => {
                let reduction = &self.reductions[index as usize];
                vec![reduction.initializer, reduction.accumulate, reduction.combine, reduction.outconverter]
            }
        }
    }

    /// The place that a span stands for.
    pub fn location(&self, span: Span) -> Option<&Location> {
        self.locations.get(span.index())
    }

    /// A span as `file:line:column`.
    pub fn describe(&self, span: Span) -> impl fmt::Display {
        fmt::from_fn(move |f| match self.location(span) {
            Some(at) => write!(f, "{}:{}:{}", self.files[at.file as usize], at.line, at.column),
            None => write!(f, "{}", self.name),
        })
    }

    /// The functions that `roots` may call directly or through others, themselves included, callees first wherever
    /// there is no recursion.
    pub fn reachable_from(&self, roots: impl IntoIterator<Item = FunctionId>) -> Vec<FunctionId> {
        self.reachable_short_of(roots, |_| false)
    }

    /// The functions that have the type of an indirect call.
    pub fn callees_of_type(&self, caller: &Function, call: &crate::Inst) -> impl Iterator<Item = FunctionId> {
        let (params, results) = (caller.types_of(&call.args[2..]), caller.types_of(&call.results));
        let fits = move |callee: &Function| callee.results == *results && callee.types_of(callee.params()) == params;
        (0..).map(FunctionId).zip(&self.functions).filter(move |(_, callee)| fits(callee)).map(|(id, _)| id)
    }

    /// As [`reachable_from`](Self::reachable_from), but neither including nor passing through what is `excluded`.
    pub fn reachable_short_of(
        &self,
        roots: impl IntoIterator<Item = FunctionId>,
        excluded: impl Fn(FunctionId) -> bool,
    ) -> Vec<FunctionId> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut order = Vec::new();
        let mut pending: Vec<_> = roots.into_iter().map(|root| (root, false)).collect();
        while let Some((id, callees_done)) = pending.pop() {
            if callees_done {
                order.push(id);
            } else if !excluded(id) && seen.insert(id) {
                pending.push((id, true));
                self[id].walk(Function::BODY, &mut |inst| {
                    if let crate::Op::Call(callee) = inst.op {
                        pending.push((callee, false));
                    }
                });
            }
        }
        order
    }
}

impl Index<FunctionId> for Module {
    type Output = Function;

    fn index(&self, function: FunctionId) -> &Function {
        &self.functions[function.index()]
    }
}

impl Index<GlobalId> for Module {
    type Output = Global;

    fn index(&self, global: GlobalId) -> &Global {
        &self.globals[global.index()]
    }
}
