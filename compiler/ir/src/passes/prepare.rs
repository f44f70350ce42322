//! Optimises each function of a module once, when it is first needed.

use super::races::{self, CellOrder};
use super::simplify::simplify;
use super::switches::{CalleeFacts, share_calls};
use super::{effects, finish_optimizing};
use crate::{Assumptions, Effect, Function, FunctionId, Module, Op, Span};
use std::sync::OnceLock;

/// The largest function, in instructions, that is inlined wherever it is called.
const SMALL: usize = 48;

/// Which calls to inline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    /// Small functions, and built-in ones that touch memory, whose faults must name the caller's line.
    Sensible,
    /// All but recursive ones, until the function has grown by some 150,000 instructions.
    Everything,
}

struct Ready {
    function: Function,
    /// Whether [`Inlining::Sensible`] inlines it.
    is_inlined: bool,
    order: Option<CellOrder>,
    facts: CalleeFacts,
    /// What [`Inlining::Everything`] inlines in its place, if that comes out much smaller.
    with_shared_calls: OnceLock<Option<Function>>,
}

/// A module's functions with small calls inlined, locals promoted and dead code dropped. The adapter of a kernel or
/// of an accumulator also has the races between its cells remedied.
///
/// Passes recurse, so use it within [`with_deep_stack`](crate::with_deep_stack).
pub struct Prepared<'m> {
    assumptions: Assumptions<'m>,
    functions: Vec<OnceLock<Ready>>,
    may_collect: Vec<bool>,
    escaping_globals: Vec<bool>,
}

impl<'m> Prepared<'m> {
    /// Nothing is done until a function is asked for. `checked` keeps the checks of ranges.
    pub fn new(module: &'m Module, checked: bool) -> Self {
        Self {
            assumptions: Assumptions { checked, stops_endless_loops: true, ..Assumptions::new(module) },
            functions: module.functions.iter().map(|_| OnceLock::new()).collect(),
            may_collect: effects::may_collect(module),
            escaping_globals: effects::escaping_globals(module),
        }
    }

    /// Keeps each [`Op::Global`], by which analyses of a whole module and fusion know a global.
    pub fn naming_globals(mut self) -> Self {
        self.assumptions.names_globals = true;
        self
    }

    /// See [`Assumptions::slow_transcendentals`].
    pub fn with_slow_transcendentals(mut self) -> Self {
        self.assumptions.slow_transcendentals = true;
        self
    }

    /// The module.
    pub fn module(&self) -> &'m Module {
        self.assumptions.module
    }

    /// What holds for every function.
    pub fn assumptions(&self) -> &Assumptions<'m> {
        &self.assumptions
    }

    /// By global, whether a pointer may lead to it.
    pub fn escaping_globals(&self) -> &[bool] {
        &self.escaping_globals
    }

    /// A function with [`Inlining::Sensible`].
    pub fn function(&self, id: FunctionId) -> &Function {
        &self.ready(id).function
    }

    /// The instructions of a function with every call inlined, save those that recurse.
    pub fn inlined_size(&self, id: FunctionId) -> usize {
        self.ready(id).facts.inlined_size
    }

    /// The order that the cells of an adapter's launches must keep, if any.
    pub fn cell_order(&self, adapter: FunctionId) -> Option<CellOrder> {
        self.ready(adapter).order
    }

    fn ready(&self, id: FunctionId) -> &Ready {
        if self.functions[id.index()].get().is_none() {
            for id in self.module().reachable_short_of([id], |it| self.functions[it.index()].get().is_some()) {
                self.functions[id.index()].get_or_init(|| self.prepare(id));
            }
        }
        self.functions[id.index()].get_or_init(|| self.prepare(id))
    }

    /// Optimises a function that calls this module's, whether it is one of them or was built around them.
    pub fn optimize(&self, function: &Function, inlining: Inlining, assumptions: &Assumptions<'_>) -> Function {
        let callees = &mut |id: FunctionId| {
            let callee = self.ready(id);
            if inlining == Inlining::Sensible {
                return callee.is_inlined.then_some(&callee.function);
            }
            let shared = callee.with_shared_calls.get_or_init(|| share_calls(&callee.function, &|id| self.facts(id)));
            Some(shared.as_ref().unwrap_or(&callee.function))
        };
        let (function, progress) = simplify(function, assumptions, callees);
        finish_optimizing(function, progress, assumptions)
    }

    /// By global: whether neither a function nor any that it calls may write it. The more has been inlined, the more
    /// pointers are seen through.
    pub fn unchanging_globals(&self, function: &Function) -> Vec<bool> {
        let module = self.module();
        let mut unchanging = vec![true; module.globals.len()];
        for function in self.with_callees(function) {
            effects::note_written_globals(module, function, &self.escaping_globals, &mut unchanging);
        }
        unchanging
    }

    /// A function, and all that it may call.
    fn with_callees<'s>(&'s self, function: &'s Function) -> impl Iterator<Item = &'s Function> {
        let mut callees = Vec::new();
        function.walk(Function::BODY, &mut |inst| {
            if let Op::Call(callee) = inst.op {
                callees.push(callee);
            }
        });
        self.module().reachable_from(callees).into_iter().map(|id| self.function(id)).chain([function])
    }

    /// Remedies the races between the cells of an adapter.
    fn forgive_races(&self, adapter: &mut Function) -> Option<CellOrder> {
        if !races::may_race(self.with_callees(adapter)) {
            return None;
        }
        let inlined = self.optimize(adapter, Inlining::Everything, &self.assumptions);
        if inlined.find(Function::BODY, &mut |inst| matches!(inst.op, Op::Call(_) | Op::CallIndirect)).is_some() {
            return races::order_across_calls(self.with_callees(&inlined));
        }
        let assumptions = Assumptions { unchanging: self.unchanging_globals(&inlined), ..self.assumptions.clone() };
        let written = effects::written_globals(self.module(), &self.escaping_globals);
        let globals = races::Globals { escaping: &self.escaping_globals, written: &written };
        let (forgiven, order) = races::forgive(&super::optimize(&inlined, &assumptions), &assumptions, &globals);
        forgiven.into_iter().for_each(|function| *adapter = function);
        order
    }

    fn prepare(&self, id: FunctionId) -> Ready {
        let source = &self.module()[id];
        // A callee that is not ready is on a cycle with this function.
        let callees =
            &mut |id: FunctionId| self.functions[id.index()].get().filter(|it| it.is_inlined).map(|it| &it.function);
        let (mut function, progress) = simplify(source, &self.assumptions, callees);
        if !self.may_collect[id.index()] {
            function.locals.iter_mut().for_each(|local| local.holds_objects = false);
        }
        let mut function = finish_optimizing(function, progress, &self.assumptions);
        let Module { kernels, reductions, .. } = self.module();
        let runs_cells = kernels.iter().any(|it| it.function == id) || reductions.iter().any(|it| it.accumulate == id);
        let order = if runs_cells { self.forgive_races(&mut function) } else { None };
        let (mut size, mut effect) = (0, Effect::Pure);
        function.walk(Function::BODY, &mut |inst| {
            size += usize::from(!matches!(inst.op, Op::Construct | Op::Extract(_)));
            effect = effect.max(inst.op.effect());
        });
        let is_built_in = source.span == Span::NONE;
        let (is_inlined, facts) =
            (size <= SMALL || is_built_in && effect > Effect::Pure, CalleeFacts::of(&function, &|id| self.facts(id)));
        Ready { function, is_inlined, order, facts, with_shared_calls: OnceLock::new() }
    }

    fn facts(&self, id: FunctionId) -> Option<CalleeFacts> {
        self.functions[id.index()].get().map(|ready| ready.facts)
    }
}
