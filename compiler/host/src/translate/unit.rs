//! The functions that are compiled together, and what is true of them as a whole.

use super::values::parts;
use crate::Engine;
use crate::binning::Binning;
use crate::code::EntrySignature;
use crate::devirtualize::candidates;
use crate::environment::moves_memory;
use crate::executable::Symbol;
use crate::joining::{Indexed, indexed_allocations};
use crate::optimize::{late_assumptions, optimize_entry, specialize, vectorize};
use crate::simd::Vectorized;
use crate::steering::{Word, steering_words};
use cranelift_codegen::ir::{AbiParam, Signature, types};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use rsc_ir::passes::Prepared;
use rsc_ir::{Function, FunctionId, Inst, Op, Query, Type};

/// Some entry points, and every function that they may call.
pub(crate) struct Unit<'u> {
    pub engine: &'u Engine,
    pub isa: &'u dyn TargetIsa,
    pub checked: bool,
    /// The function of each [`EntrySignature`], optimised for being entered.
    pub entries: Vec<Function>,
    /// For the entry point that is for cells.
    pub groups: Vec<Vectorized>,
    /// By [`FunctionId`].
    pub callees: Vec<Option<&'u Function>>,
    /// What the functions ask of objects, in the order of [`Facts::values`](crate::context::Facts::values).
    pub queries: Vec<Query>,
    pub recursive: bool,
    /// By global: whether it stays as it is during a run.
    pub unchanging: Vec<bool>,
    /// Empty unless the one entry point is a kernel's.
    pub binning: Binning,
    /// These two are as in [`MachineCode`](crate::code::MachineCode).
    pub steering: Vec<Word>,
    pub indexed: Option<Vec<Indexed>>,
    /// Whether the runtime may take back what it has said of regions during a run.
    pub memory_moves: bool,
}

impl<'u> Unit<'u> {
    /// See [`miss_stub`](super::miss_stub).
    pub const MISS: Symbol = Symbol(0);

    pub fn callee_symbol(id: FunctionId) -> Symbol {
        Symbol(1 + id.0)
    }

    pub fn entry_symbol(index: usize) -> Symbol {
        Symbol(u32::MAX - index as u32)
    }

    pub fn new(
        engine: &'u Engine,
        isa: &'u dyn TargetIsa,
        prepared: &'u Prepared<'u>,
        shapes: &[EntrySignature],
        words: &[(Word, u32)],
    ) -> Self {
        let mut entries = Vec::new();
        let mut unchanging = vec![true; engine.module.globals.len()];
        for shape in shapes {
            let (function, unwritten) = optimize_entry(prepared, shape, engine.optimize);
            unchanging.iter_mut().zip(unwritten).for_each(|(so_far, here)| *so_far &= here);
            entries.push(function);
        }
        let assumptions = late_assumptions(prepared, unchanging.clone());
        let is_kernel = matches!(shapes, [kernel] if kernel.for_cells);
        let is_tuned_kernel = is_kernel && engine.optimize;
        let mut steering = Vec::new();
        if !words.is_empty() {
            entries[0] = specialize(&entries[0], &assumptions, words);
        } else if is_tuned_kernel && !assumptions.checked {
            steering = steering_words(&entries[0], &assumptions, &engine.shared);
        }
        let indexed = is_kernel.then(|| indexed_allocations(&entries[0], &assumptions, &engine.shared)).flatten();
        let count = engine.module.functions.len();
        let (mut callees, mut calls) = (vec![None; count], vec![Vec::new(); count]);
        let mut pending: Vec<_> = entries.iter().flat_map(|entry| called_by(engine, entry)).collect();
        while let Some(id) = pending.pop() {
            if callees[id.index()].is_none() {
                calls[id.index()] = called_by(engine, callees[id.index()].insert(prepared.function(id)));
                pending.extend(&calls[id.index()]);
            }
        }
        let binning = if is_tuned_kernel { Binning::of(&entries[0], &unchanging) } else { Binning::default() };
        // An x86-64 with no instruction to round has none to shuffle or to multiply words either.
        let may_group = engine.optimize && !prepared.assumptions().checked && isa.has_round();
        let for_cells = shapes.iter().zip(&entries).find(|(shape, _)| shape.for_cells && may_group);
        let for_cells = for_cells.filter(|(shape, _)| prepared.cell_order(shape.function).is_none());
        let groups =
            for_cells.map(|(shape, function)| vectorize(&engine.shared, function, shape, &assumptions, &binning));
        let mut unit = Self {
            engine,
            checked: prepared.assumptions().checked,
            entries,
            groups: groups.unwrap_or_default(),
            callees,
            queries: Vec::new(),
            isa,
            recursive: has_cycle(&calls),
            unchanging,
            binning,
            steering,
            indexed,
            memory_moves: false,
        };
        unit.queries = unit.find_queries();
        let moves = &mut |inst: &Inst| matches!(inst.op, Op::Service(service) if moves_memory(service));
        if !shapes.iter().any(|shape| shape.for_cells)
            && unit.functions().any(|it| it.find(Function::BODY, moves).is_some())
        {
            unit.memory_moves = true;
            unit.unchanging.fill(false);
        }
        unit
    }

    /// Whether a region may lie elsewhere after an operation, or a handle name another object.
    pub fn unsettles(&self, op: Op) -> bool {
        match op {
            Op::Reserve(_) => true,
            Op::Service(service) => self.memory_moves && moves_memory(service),
            Op::Call(_) | Op::CallIndirect => self.memory_moves,
            _ => false,
        }
    }

    fn functions(&self) -> impl Iterator<Item = &Function> {
        self.entries.iter().chain(self.callees.iter().flatten().copied())
    }

    fn find_queries(&self) -> Vec<Query> {
        let mut queries = Vec::new();
        for function in self.functions() {
            function.walk(Function::BODY, &mut |inst| match inst.op {
                Op::Query(query) if !queries.contains(&query) => queries.push(query),
                _ => {}
            });
        }
        queries
    }

    /// A guess at the instructions that one cell runs; at least 1.
    pub fn cost(&self) -> u64 {
        /// A loop may run for any time, so even a few such cells deserve threads.
        const LOOP_COST: u64 = 2_000;
        let mut cost = if self.recursive { LOOP_COST } else { 1 };
        for function in self.functions() {
            function.walk(Function::BODY, &mut |inst| cost += if inst.op == Op::Loop { LOOP_COST } else { 1 });
        }
        cost
    }
}

/// The functions that one may call.
fn called_by(engine: &Engine, function: &Function) -> Vec<FunctionId> {
    let mut called = Vec::new();
    function.walk(Function::BODY, &mut |inst| match inst.op {
        Op::Call(callee) => called.push(callee),
        Op::CallIndirect => called.extend(candidates(&engine.module, function, inst)),
        _ => {}
    });
    called
}

/// The context, then the parts of each parameter.
pub(super) fn signature(convention: CallConv, function: &Function) -> Signature {
    let lower = |types: &[Type]| types.iter().flat_map(|&ty| parts(ty)).map(AbiParam::new).collect::<Vec<_>>();
    let params = [vec![AbiParam::new(types::I64)], lower(&function.param_types())].concat();
    Signature { params, returns: lower(&function.results), call_conv: convention }
}

/// Strikes out functions that nothing left calls; only cycles, and what they call, remain.
fn has_cycle(calls: &[Vec<FunctionId>]) -> bool {
    let mut callers = vec![0_usize; calls.len()];
    calls.iter().flatten().for_each(|callee| callers[callee.index()] += 1);
    let mut uncalled: Vec<_> = (0..calls.len()).filter(|&index| callers[index] == 0).collect();
    while let Some(index) = uncalled.pop() {
        for callee in &calls[index] {
            callers[callee.index()] -= 1;
            uncalled.extend((callers[callee.index()] == 0).then_some(callee.index()));
        }
    }
    callers.iter().any(|&count| count > 0)
}
