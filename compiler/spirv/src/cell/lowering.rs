//! The state of one routine's lowering, and the words that its launches will supply.

use super::spaces::{Space, Spaces, intern, region};
use crate::abi::{Device, Facts, Fallback, Object, Plan, Routine, Word};
use rsc_ir::passes::Prepared;
use rsc_ir::{
    Bounds, Builder, Function, GpuOp, Inst, KnownRegion, MAX_DIMENSION, Module, Op, Query, Span, Type, Value,
};

/// What every routine of one module is lowered with.
pub(crate) struct Script<'a> {
    pub prepared: Prepared<'a>,
    pub device: &'a Device,
    pub facts: &'a Facts,
    /// Whether optional passes run.
    pub tunes: bool,
    /// By global, whether some kernel plainly writes it. It then stays on the device for those that only read it too.
    pub kept_on_device: Vec<bool>,
}

impl<'a> Script<'a> {
    pub(crate) fn new(module: &'a Module, optimize: bool, device: &'a Device, facts: &'a Facts) -> Self {
        let prepared = Prepared::new(module, facts.checked);
        let mut kept_on_device = vec![false; module.globals.len()];
        for id in module.reachable_from(module.kernels.iter().map(|kernel| kernel.function)) {
            // Each lowering comes here, so it must not optimise all the other kernels.
            if !may_write_globals(&module[id], prepared.escaping_globals()) {
                continue;
            }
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
}

/// Whether a function stores to a global, or takes the address of one.
fn may_write_globals(function: &Function, escapes: &[bool]) -> bool {
    let mut writes = |inst: &Inst| match (inst.op, inst.op.accesses().first()) {
        (Op::Global(global), _) => escapes[global.index()],
        (_, Some(&(region, true))) => matches!(function.region_of(inst.args[region]), KnownRegion::Global(_)),
        _ => false,
    };
    function.find(Function::BODY, &mut writes).is_some()
}

/// The lowering of one routine.
pub(crate) struct Lowering<'a> {
    pub script: &'a Script<'a>,
    pub module: &'a Module,
    pub routine: Routine,
    span: Span,
    pub spaces: Spaces<'a>,
    /// The inputs and the output in which each cell touches only its own.
    pub own_cells: Vec<u32>,
    /// The inputs, output and user data whose types have pointers or handles in them.
    pub(super) pointer_operands: Vec<u32>,
    /// By [`GpuOp::Parameter`].
    pub words: Vec<Word>,
    pub written_globals: Vec<bool>,
    pub(super) written_spaces: Vec<u32>,
    pub plan: Plan,
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(script: &'a Script<'a>, routine: Routine) -> Self {
        let module = script.prepared.module();
        Self {
            script,
            module,
            routine,
            span: module.span_of(routine),
            spaces: Spaces::new(script.facts),
            own_cells: Vec::new(),
            pointer_operands: Vec::new(),
            words: Vec::new(),
            written_globals: vec![false; module.globals.len()],
            written_spaces: Vec::new(),
            plan: Plan::default(),
        }
    }

    pub(crate) fn facts(&self) -> &Facts {
        self.script.facts
    }

    /// A word that the launch supplies.
    pub(crate) fn word(&mut self, b: &mut Builder<'_>, word: Word) -> Value {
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
    pub(crate) fn query(&mut self, b: &mut Builder<'_>, space: u32, query: Query) -> Value {
        let Some(object) = self.spaces.object(space).cloned() else { return b.i32(0) };
        match query {
            Query::Element => region(b, self.spaces.number(Space::Object(Object::ElementOf(object.into())))),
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

    pub(crate) fn fallback(&self, reason: impl Into<String>, span: Span) -> Fallback {
        Fallback { reason: reason.into(), span: span.or(self.span) }
    }
}
