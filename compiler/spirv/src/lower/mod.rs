//! Lowers a kernel or a reduction to compute shaders.
//!
//! First the script's own code becomes a *cell function*, which computes one cell, has no calls, and names each object
//! by how a launch finds it ([`cell`], [`bind`], [`report`]). Then [`crate::tune`] decides how many cells a thread
//! takes, a wrapper maps threads to cells ([`wrapper`], [`kernel`], [`reduction`]), and last every access becomes
//! reads and writes of words in the shader's memories ([`memory`]).

mod bind;
pub(crate) mod cell;
mod kernel;
mod memory;
mod obstacles;
mod reduction;
mod regions;
mod report;
mod wrapper;

use crate::abi::{Device, Facts, Fallback, Object, Plan, Routine, Word};
use crate::shader::Shader;
use rsc_ir::passes::Prepared;
use rsc_ir::{Bounds, Builder, Function, GpuOp, KnownRegion, MAX_DIMENSION, Module, Op, Query, Span, Type, Value};

/// What every routine of one module is lowered with.
pub(crate) struct Script<'a> {
    prepared: Prepared<'a>,
    device: &'a Device,
    facts: &'a Facts,
    /// Whether optional passes run.
    tunes: bool,
    /// By global, whether some kernel plainly writes it. It then stays on the device for those that only read it too.
    kept_on_device: Vec<bool>,
}

impl<'a> Script<'a> {
    pub(crate) fn new(module: &'a Module, optimize: bool, device: &'a Device, facts: &'a Facts) -> Self {
        let prepared = Prepared::new(module, facts.checked);
        let mut kept_on_device = vec![false; module.globals.len()];
        for id in module.reachable_from(module.kernels.iter().map(|kernel| kernel.function)) {
            let function = prepared.function(id);
            function.walk(Function::BODY, &mut |inst| {
                if let Some(&(region, true)) = inst.op.accesses().first()
                    && let KnownRegion::Global(global) = function.region_of(inst.args[region])
                    && let Some(flag) = kept_on_device.get_mut(global.index())
                {
                    *flag = !module[global].constant;
                }
            });
        }
        Self { prepared, device, facts, tunes: optimize && !facts.checked, kept_on_device }
    }

    /// The shaders of a routine, one for each stage of its plan.
    pub(crate) fn lower(&self, routine: Routine) -> Result<(Vec<Shader>, Plan), Fallback> {
        let module = self.prepared.module();
        let mut lowering = Lowering {
            script: self,
            module,
            span: crate::compile::span_of(module, routine),
            spaces: Vec::new(),
            own_cells: Vec::new(),
            pointer_operands: Vec::new(),
            words: Vec::new(),
            written_globals: vec![false; module.globals.len()],
            written_spaces: Vec::new(),
            plan: Plan::default(),
            shaders: Vec::new(),
        };
        match routine {
            Routine::Kernel(index) => lowering.kernel(&module.kernels[index as usize])?,
            Routine::Reduction(index) => lowering.reduction(&module.reductions[index as usize])?,
        }
        Ok((lowering.shaders, lowering.plan))
    }
}

/// What a [`GpuOp::Region`] stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Object(Object),
    /// A reduction's working memory, which only generated code indexes.
    Scratch,
    /// This many bytes of the scratch memory, from this offset, which the script indexes.
    InScratch(u32, u32),
    Report,
    /// This many bytes that a workgroup shares. The number tells one such array from another.
    Workgroup(u32, u32),
}

/// The lowering of one routine.
pub(crate) struct Lowering<'a> {
    script: &'a Script<'a>,
    pub module: &'a Module,
    span: Span,
    /// By [`GpuOp::Region`].
    spaces: Vec<Space>,
    /// The inputs and the output in which each cell touches only its own.
    own_cells: Vec<u32>,
    /// The inputs, output and user data whose types have pointers or handles in them.
    pointer_operands: Vec<u32>,
    /// By [`GpuOp::Parameter`].
    words: Vec<Word>,
    written_globals: Vec<bool>,
    written_spaces: Vec<u32>,
    pub plan: Plan,
    shaders: Vec<Shader>,
}

/// The position of an item in a list, at whose end it is added if need be.
fn intern<T: PartialEq>(list: &mut Vec<T>, item: T) -> u32 {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u32
}

impl Lowering<'_> {
    pub(crate) fn facts(&self) -> &Facts {
        self.script.facts
    }

    pub(crate) fn space(&mut self, space: Space) -> u32 {
        intern(&mut self.spaces, space)
    }

    /// The object that a space is, if it is one.
    pub(crate) fn object(&self, space: u32) -> Option<&Object> {
        match &self.spaces[space as usize] {
            Space::Object(object) => Some(object),
            _ => None,
        }
    }

    /// The most bytes that a space may have, if the script keeps counters in it.
    pub(crate) fn counter_bytes(&self, space: u32) -> Option<u32> {
        match self.spaces[space as usize] {
            Space::Object(_) => Some(u32::MAX),
            Space::InScratch(_, bytes) => Some(bytes),
            Space::Scratch | Space::Report | Space::Workgroup(..) => None,
        }
    }

    /// Whether two different spaces may be the same memory.
    pub(crate) fn may_alias(&self, a: u32, b: u32) -> bool {
        match (self.object(a), self.object(b), &self.script.facts.aliases) {
            _ if a == b => false,
            (None | Some(Object::UserData), ..) | (_, None | Some(Object::UserData), _) => false,
            (Some(a), Some(b), Some(sets)) => sets.iter().any(|set| set.contains(a) && set.contains(b)),
            (.., None) => true,
        }
    }

    /// Notes that knowing what aliases would have allowed something better.
    pub(crate) fn wish_for_aliases(&mut self) {
        self.plan.gains_from_aliases |= self.script.facts.aliases.is_none();
    }

    /// A word that the launch supplies.
    fn word(&mut self, b: &mut Builder<'_>, word: Word) -> Value {
        let bounds = match word {
            Word::Begin(_) | Word::End(_) | Word::Dimension(_) | Word::Query(_, Query::Dimension(_)) => {
                Bounds::i32(0, MAX_DIMENSION as i32, 0)
            }
            Word::Base(_) | Word::Query(_, Query::RowPitch | Query::SlicePitch) => Bounds::i32(i32::MIN, i32::MAX, 4),
            Word::WidthLog2 => Bounds::i32(0, 10, 0),
            Word::Groups => Bounds::i32(1, 65_535, 0),
            _ => Bounds::i32(i32::MIN, i32::MAX, 0),
        };
        let value = b.emit(Op::Gpu(GpuOp::Parameter(intern(&mut self.words, word))), &[], Type::I32);
        b.assume(value, bounds);
        value
    }

    /// A fact about the object in a space.
    fn query(&mut self, b: &mut Builder<'_>, space: u32, query: Query) -> Value {
        let Some(object) = self.object(space).cloned() else { return b.i32(0) };
        match query {
            Query::Element => region(b, self.space(Space::Object(Object::ElementOf(object.into())))),
            Query::CellBytes if !matches!(object, Object::ElementOf(_)) => {
                if let Some(&(_, bytes)) = self.facts().cell_bytes.iter().find(|(known, _)| *known == object) {
                    return b.u32(bytes);
                }
                intern(&mut self.plan.cell_sizes, object.clone());
                self.word(b, Word::Query(object, query))
            }
            _ => self.word(b, Word::Query(object, query)),
        }
    }

    fn fallback(&self, reason: impl Into<String>, span: Span) -> Fallback {
        Fallback { reason: reason.into(), span: span.or(self.span) }
    }
}

/// The region of a space.
pub(crate) fn region(b: &mut Builder<'_>, space: u32) -> Value {
    b.emit(Op::Gpu(GpuOp::Region(space)), &[], Type::I32)
}

/// The pointer to an offset in a space.
pub(crate) fn pointer(b: &mut Builder<'_>, space: u32, offset: Value) -> Value {
    let region = region(b, space);
    b.pointer(region, offset)
}

/// A shader's built-in input.
pub(crate) fn built_in(b: &mut Builder<'_>, op: GpuOp) -> Value {
    b.emit(Op::Gpu(op), &[], Type::I32)
}

/// Waits for the workgroup.
pub(crate) fn barrier(b: &mut Builder<'_>) {
    b.emit_many(Op::Gpu(GpuOp::Barrier), &[], &[]);
}
