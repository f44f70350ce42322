//! Replaces the handles and pointers that a function reads from globals with the objects that a launch binds, and its
//! questions about them with words that the launch supplies.

use super::regions::{Source, Tracer, is_dynamic, plain_source};
use super::{Lowering, intern, region};
use crate::abi::{Fallback, Word};
use crate::floats::{narrow_doubles, software_cost};
use rsc_ir::passes::{Inlining, optimize};
use rsc_ir::rewrite::Rewriter;
use rsc_ir::{Assumptions, Builder, Fault, Function, Inst, KnownRegion, Op, Query, Service, Type, Value};

/// One round may show where the next pointer lies: in a struct behind a bound pointer, or in an array once a loop is
/// unrolled.
const MAX_ROUNDS: usize = 3;

/// The operands that name a region or an object.
fn region_operands(inst: &Inst) -> impl Iterator<Item = Value> {
    let queried = matches!(inst.op, Op::Query(_)).then_some(0);
    inst.op.accesses().iter().map(|&(region, _)| region).chain(queried).map(|position| inst.args[position])
}

impl<'a> Lowering<'a> {
    /// Inlines, binds and optimises the functions of one routine. Gives what holds while any of them runs.
    pub(crate) fn bind(&mut self, functions: &mut [Function]) -> Result<Assumptions<'a>, Fallback> {
        let prepared = &self.script.prepared;
        let mut assumptions = prepared.assumptions().clone();
        for function in functions.iter_mut() {
            *function = prepared.optimize(function, Inlining::Everything, &assumptions);
            self.refuse_operations(function)?;
            self.narrow_doubles(function);
        }
        // The budget is for the instructions that the device gets.
        let growth = |function: &Function| software_cost(function, self.script.device) / function.inst_count().max(1);
        let growth = 1 + functions.iter().map(growth).max().unwrap_or(0);
        assumptions.unroll_budget =
            if self.script.tunes { self.script.device.family().unrolled_size / growth } else { 0 };
        // A tile of cells shares more of a row than of a whole window, whose code would outgrow the instruction cache.
        if !self.facts().has_few_cells(self.script.device) {
            assumptions.window_budget = assumptions.unroll_budget / 4;
        }
        for _ in 0..MAX_ROUNDS {
            self.find_writes(functions);
            assumptions.unchanging = self.written_globals.iter().map(|written| !written).collect();
            let unchanging = self.facts().values.iter().filter(|((id, _), _)| assumptions.unchanging[id.index()]);
            assumptions.words = unchanging.copied().collect();
            for function in functions.iter_mut() {
                *function = self.bind_function(function, &assumptions);
            }
            if functions.iter().all(|function| first_dynamic(function).is_none()) {
                break;
            }
        }
        // Checks are lowered next, so no pass may add one after that.
        assumptions.stops_endless_loops = false;
        for function in functions.iter_mut() {
            self.refuse_spinning(function)?;
            let endless = function.find(Function::BODY, &mut |inst| inst.op == Op::Check(Fault::EndlessLoop));
            self.plan.endless_loop = self.plan.endless_loop.or(endless.map(|inst| inst.span));
            if super::fences::fence_atomics(function, &self.spaces, &assumptions) {
                if self.script.device.translated {
                    let reason = "its cells pass data through atomics, which order nothing in WGSL";
                    return Err(self.fallback(reason, function.span));
                }
                self.plan.gains_from_aliases |= self.facts().aliases.is_none();
            }
            self.refuse_stored_pointers(function)?;
            self.narrow_doubles(function);
            self.refuse_excess(function)?;
            self.report(function, &assumptions);
        }
        Ok(assumptions)
    }

    fn narrow_doubles(&mut self, function: &mut Function) {
        self.plan.narrows_double |= !self.script.device.features.float64 && narrow_doubles(function);
    }

    /// Finds what the functions write. A pointer read from written memory may lead anywhere, so it starts from nothing
    /// and goes on until no more is found.
    fn find_writes(&mut self, functions: &[Function]) {
        self.written_globals.fill(false);
        self.written_spaces.clear();
        let count = |it: &Self| it.written_spaces.len() + it.written_globals.iter().filter(|&&written| written).count();
        loop {
            let before = count(self);
            for function in functions {
                let mut tracer = Tracer::new(function);
                function.walk(Function::BODY, &mut |inst| {
                    if let Some(&(region, true)) = inst.op.accesses().first() {
                        tracer.sources(self, inst.args[region]).iter().for_each(|&source| self.note_write(source));
                    }
                });
            }
            if count(self) == before {
                return;
            }
        }
    }

    fn note_write(&mut self, source: Source) {
        match source {
            Source::Global(id) => self.written_globals[id.index()] = !self.module[id].constant,
            Source::Space(space) => _ = intern(&mut self.written_spaces, space),
            Source::Stored => {
                let escapes = self.script.prepared.escaping_globals();
                for ((written, global), escapes) in
                    self.written_globals.iter_mut().zip(&self.module.globals).zip(escapes)
                {
                    *written |= *escapes && !global.constant;
                }
            }
            Source::Local(_) | Source::Parameter => {}
        }
    }

    fn bind_function(&mut self, source: &Function, assumptions: &Assumptions<'_>) -> Function {
        let mut tracer = Tracer::new(source);
        source.walk(Function::BODY, &mut |inst| region_operands(inst).for_each(|it| _ = tracer.sources(self, it)));
        let slots = tracer.slots;
        let pass = &mut |to: &mut Rewriter<'_>, inst: &Inst| {
            let args = to.values(&inst.args);
            let b = &mut to.b;
            let replacement = match inst.op {
                Op::Launch(axis) => Some(self.word(b, Word::Dimension(axis))),
                Op::Query(query) => self.known_query(b, args[0], query),
                Op::Load if source.ty(inst.results[0]) == Type::I32 => {
                    let holder = plain_source(self, b.function().region_of(args[0]));
                    holder.zip(b.function().constant_bits(args[1])).and_then(|(holder, at)| {
                        match (slots.get(&(holder, at as u32)), slots.get(&(holder, (at as u32).wrapping_sub(4)))) {
                            (_, Some(slot)) => Some(match slot.names {
                                Some(Source::Space(space)) => region(b, space),
                                Some(Source::Global(global)) => b.u32(global.region()),
                                _ => b.i32(0),
                            }),
                            (Some(slot), _) if slot.at_start => Some(b.i32(0)),
                            _ => None,
                        }
                    })
                }
                _ => None,
            };
            match replacement {
                Some(value) => to.define(inst.results[0], &[value]),
                None => to.copy(inst),
            }
        };
        let mut bound = Rewriter::new(source, Builder::like(source).assuming(assumptions)).run(pass);
        rsc_ir::passes::sweep(&mut bound);
        let has_work =
            bound.find(Function::BODY, &mut |inst| inst.op.is_construct()).is_some() || !bound.locals.is_empty();
        if has_work { optimize(&bound, assumptions) } else { bound }
    }

    /// The answer to a query, unless its region is decided while the shader runs.
    pub(super) fn known_query(&mut self, b: &mut Builder<'_>, region: Value, query: Query) -> Option<Value> {
        let bytes = match plain_source(self, b.function().region_of(region)) {
            Some(Source::Space(space)) => return Some(self.query(b, space, query)),
            Some(Source::Global(global)) => self.module[global].ty.size(),
            Some(Source::Local(local)) => b.function()[local].bytes,
            _ => b.function().constant(region).map(|_| 0)?,
        };
        Some(b.u32(if query == Query::Bytes { bytes } else { 0 }))
    }

    fn refuse_stored_pointers(&mut self, function: &Function) -> Result<(), Fallback> {
        let mut tracer = Tracer::new(function);
        let stored = function.find(Function::BODY, &mut |inst| {
            let label = (inst.op == Op::Service(Service::Debug)).then(|| inst.args[0]);
            let mut chosen = region_operands(inst).chain(label).filter(|&it| is_dynamic(function, it));
            chosen.any(|it| tracer.sources(self, it).contains(&Source::Stored))
        });
        self.plan.needs_plain_cells |= tracer.has_guessed();
        stored.map_or(Ok(()), |inst| Err(self.fallback(Fallback::STORED_POINTER, inst.span)))
    }
}

/// The first access or query whose region is decided while the shader runs.
pub(crate) fn first_dynamic(function: &Function) -> Option<&Inst> {
    function.find(Function::BODY, &mut |inst| region_operands(inst).any(|it| is_dynamic(function, it)))
}

/// Whether a region is known to be none that exists.
pub(super) fn is_invalid(lowering: &Lowering<'_>, function: &Function, region: Value) -> bool {
    let known = function.region_of(region);
    known == KnownRegion::Null || function.constant(region).is_some() && plain_source(lowering, known).is_none()
}
