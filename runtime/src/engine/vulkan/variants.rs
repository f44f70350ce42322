//! Picks the code for a launch, compiling it when what is known calls for a new variant.
//!
//! A routine's variants form a tree. The root assumes nothing of the launch but what its plan lists. Each child knows
//! one thing more than its parent, and a launch walks down for as long as it has something to add. Every step compares
//! a few words, so the usual launch neither hashes nor allocates.

use super::Gpu;
use super::heat::{Heat, Values};
use super::object_paths::{Found, FoundObjects};
use super::offer::{Effort, Try, refusal};
use super::shaders::Shaders;
use crate::engine::job::{Deferred, Job, Outcome};
use crate::program::Program;
use crate::types::{Result, Tuning};
use rsc_ir::{GlobalId, Query, Routine};
use rsc_spirv::abi::{Facts, Fallback, Object, Pointee};
use rsc_spirv::{Profile, Variant};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// The children that a variant keeps; the one that has been idle longest makes way.
const MAX_CHILDREN: usize = 16;
/// Pointers that lead to further pointers end somewhere.
const MAX_DEPTH: usize = 24;

pub(super) struct Node {
    optimize: bool,
    facts: Facts,
    /// The objects that [`Facts::aliases`] speaks for, once it has been tried.
    compared: Option<Vec<Object>>,
    code: Code,
    /// Whether a launch has come this way.
    used: bool,
    /// The latest first.
    children: Vec<(Knowledge, Node)>,
    heat: Heat,
}

enum Code {
    /// A refusal comes with whether the compiler has warned of it.
    Lowering(Deferred<Result<Variant, (Fallback, bool)>>),
    Lowered(Box<Shaders>),
    Refused {
        fallback: Fallback,
        foreseen: bool,
    },
}

/// What a launch knows that a variant does not.
#[derive(Debug, PartialEq)]
enum Knowledge {
    /// These of the plan's pointers, by position, are not what it took them for.
    Pointers(SmallVec<[(usize, Pointee); 4]>),
    NoUserData,
    /// These objects are too large for one binding, and need so many.
    Banks(Vec<(Object, u32)>),
    /// The bytes in a cell of each input or output whose element is not the kernel's own type.
    ForeignCells(SmallVec<[(Object, u32); 2]>),
    Layout(LaunchLayout),
    /// The values of the plan's shaping words.
    Values(Values),
}

/// What seldom changes from one launch of a kernel to the next. A part that would gain nothing is left empty.
#[derive(Debug, Default, PartialEq)]
struct LaunchLayout {
    single_row: bool,
    cells_per_unit: Option<u32>,
    /// For each of the plan's `cell_sizes`.
    cell_bytes: SmallVec<[u32; 4]>,
    /// For each bound object, the position of the first that is the same allocation.
    aliases: SmallVec<[u16; 16]>,
}

impl Node {
    pub fn general(gpu: &Gpu, program: &Program, routine: Routine, checked: bool, optimize: bool) -> Self {
        Self::new(gpu, program, routine, optimize, Facts { checked, ..Facts::default() }, None)
    }

    fn new(
        gpu: &Gpu,
        program: &Program,
        routine: Routine,
        optimize: bool,
        facts: Facts,
        compared: Option<Vec<Object>>,
    ) -> Self {
        gpu.lowerings.fetch_add(1, Relaxed);
        let (module, target, known) = (program.module().clone(), gpu.target, facts.clone());
        let code = Code::Lowering(Deferred::new(move || {
            let lower = |target: &_, facts: &_| rsc_spirv::lower(&module, optimize, routine, target, facts);
            let foreseen = || lower(&Profile::Desktop.device(), &Facts::default()).is_err();
            lower(&target, &known).map_err(|fallback| (fallback, foreseen()))
        }));
        Self { optimize, facts, compared, code, used: false, children: Vec::new(), heat: Heat::default() }
    }

    /// Takes up the lowered code. Gives `None` once there are shaders.
    pub fn await_lowering(&mut self, gpu: &Gpu, program: &Program, routine: Routine) -> Option<Try> {
        let variant = match &self.code {
            Code::Lowered(_) => return None,
            Code::Refused { fallback, .. } => return Some(Try::Refused(fallback.clone())),
            Code::Lowering(lowering) => match lowering.get() {
                Ok(variant) => variant.clone(),
                Err(preparation) => return Some(Try::Unprepared(preparation)),
            },
        };
        self.code = match variant {
            Ok(variant) => Code::Lowered(Box::new(Shaders::new(program, routine, variant))),
            Err((fallback, foreseen)) => Code::Refused { fallback, foreseen },
        };
        if let (Code::Lowered(code), Some(known), Some(_)) = (&self.code, &self.compared, &self.facts.aliases)
            && code.bound.iter().any(|&(index, _)| !known.contains(code.paths.object(index)))
        {
            // It would take an object that nobody compared to be distinct from the rest.
            let facts = Facts { aliases: None, ..self.facts.clone() };
            *self = Self::new(gpu, program, routine, self.optimize, facts, self.compared.take());
        }
        self.await_lowering(gpu, program, routine)
    }

    fn shaders(&self) -> &Shaders {
        let Code::Lowered(shaders) = &self.code else { unreachable!("only lowered code is asked") };
        shaders
    }

    pub fn narrows_double(&self) -> bool {
        matches!(&self.code, Code::Lowered(shaders) if shaders.plan.narrows_double)
    }

    /// Whether it is refused, and the compiler has said so.
    pub fn was_warned_of(&self) -> bool {
        matches!(self.code, Code::Refused { foreseen: true, .. })
    }

    pub fn launch(&mut self, gpu: &Gpu, job: &Job<'_>, effort: &mut Effort, depth: usize) -> Result<Try> {
        if depth > MAX_DEPTH {
            return Ok(refusal("its pointers lead through too many others".into()));
        }
        if let Some(obstacle) = self.await_lowering(gpu, &job.instance.program, job.routine) {
            return Ok(obstacle);
        }
        let found = self.shaders().paths.find(job)?;
        if let Some(knowledge) = self.learn(gpu, job, &found) {
            let only_for_speed = matches!(knowledge, Knowledge::Layout(_) | Knowledge::Values(_));
            if job.rehearsal && !only_for_speed {
                // An invokable that the rehearsal left out may yet set them.
                return Ok(Try::Recorded(Outcome::NOTHING));
            }
            let child = self.child(gpu, job, knowledge);
            let tried = child.launch(gpu, job, effort, depth + 1)?;
            child.used |= !matches!(tried, Try::Unprepared(_));
            match tried {
                Try::Refused(_) | Try::Rejected(_) if only_for_speed => {}
                Try::Unprepared(preparation) if only_for_speed && !effort.waits && self.shaders().is_ready() => {
                    gpu.prepare_in_background(preparation);
                }
                tried => return Ok(tried),
            }
        }
        let Code::Lowered(code) = &mut self.code else { unreachable!("it was lowered above") };
        let mut bound = code.bound.iter().filter_map(|&(index, _)| found[index].storage());
        if code.plan.needs_plain_cells && bound.any(|storage| storage.ty.element().data_type().holds_pointers()) {
            return Ok(refusal(Fallback::STORED_POINTER.into()));
        }
        if let Some(order) = code.plan.cell_order.filter(|order| order.matters(job.cells.extents())) {
            return Ok(Try::Refused(Fallback { reason: Fallback::CELL_ORDER.into(), span: order.span }));
        }
        match code.await_pipelines(gpu)? {
            Some(obstacle) => Ok(obstacle),
            None if job.rehearsal => Ok(Try::Recorded(Outcome::NOTHING)),
            None => code.record(gpu, job, &found, effort),
        }
    }

    /// The next thing worth telling the compiler: first what the code wrongly assumes, then what would make it faster.
    fn learn(&mut self, gpu: &Gpu, job: &Job<'_>, found: &FoundObjects) -> Option<Knowledge> {
        let (code, facts) = (self.shaders(), &self.facts);
        let (plan, program) = (&code.plan, &job.instance.program);
        if job.user_data.is_none() && !facts.no_user_data && program.signature(job.routine).user_data.is_some() {
            return Some(Knowledge::NoUserData);
        }
        let mut foreign = foreign_cells(job);
        foreign.retain(|cell| !facts.cell_bytes.contains(cell));
        if !foreign.is_empty() {
            return Some(Knowledge::ForeignCells(foreign));
        }
        let exception = |(position, &index): (usize, &usize)| {
            let pointee = match &found[index] {
                found if position < plan.pointers.len() => pointee(program, found)?,
                found => found.held.as_ref().map(|_| Pointee::Inside)?,
            };
            facts.pointers.iter().all(|(slot, _)| slot != code.slot(position)).then_some((position, pointee))
        };
        let exceptions: SmallVec<_> = code.pointers.iter().enumerate().filter_map(exception).collect();
        if !exceptions.is_empty() {
            return Some(Knowledge::Pointers(exceptions));
        }
        let oversized = code.needing_banks(gpu, found);
        if !oversized.is_empty() {
            return Some(Knowledge::Banks(oversized));
        }
        if !self.optimize {
            return None;
        }
        let layout = self.layout(gpu, code, job, found);
        if layout != LaunchLayout::default() {
            return Some(Knowledge::Layout(layout));
        }
        if plan.shaping_words.is_empty() || !facts.values.is_empty() || job.rehearsal {
            return None;
        }
        let values: Values =
            plan.shaping_words.iter().map(|&(global, offset)| job.instance.word(global, offset)).collect();
        match self.children.iter().find(|(known, _)| matches!(known, Knowledge::Values(known) if *known == values)) {
            Some((_, child)) if child.used => self.heat.reused(job.cells.count()),
            None if gpu.tuning != Tuning::Eager && !self.heat.is_hot(&values, job.cells.count()) => return None,
            _ => {}
        }
        Some(Knowledge::Values(values))
    }

    fn layout(&self, gpu: &Gpu, code: &Shaders, job: &Job<'_>, found: &FoundObjects) -> LaunchLayout {
        let tall = code.plan.stages.iter().any(|entry| entry.cells[1] > 1);
        let single_row = tall && !self.facts.single_row && job.cells.extents()[1..] == [1, 1];
        let mut layout = LaunchLayout { single_row, ..LaunchLayout::default() };
        if let (Some(needed), None) = (code.plan.cells_per_unit, self.facts.cells_per_unit) {
            layout.cells_per_unit = gpu
                .cells_per_unit(job.cells.count(), job.cells.extents()[1..] == [1, 1])
                .filter(|&cells| cells < needed);
        }
        if code.plan.cell_sizes.iter().all(|object| self.facts.cell_bytes.iter().all(|(known, _)| known != object)) {
            let cell_bytes = |held| job.resources.heap.objects.query(held, Query::CellBytes);
            layout
                .cell_bytes
                .extend(code.cell_sizes.iter().map(|&index| found[index].held.as_ref().map_or(0, cell_bytes)));
        }
        // Two views may overlap without being one object, which no fact can say.
        let has_view = || code.bound.iter().filter_map(|&(index, _)| found[index].storage()).any(|it| it.is_view());
        if code.plan.gains_from_aliases && self.compared.is_none() && !has_view() {
            let address = |&(index, _): &(usize, _)| found[index].storage().map(Arc::as_ptr);
            let first_alike = |(position, object)| {
                let own = address(object);
                own.and_then(|_| code.bound.iter().position(|other| address(other) == own)).unwrap_or(position) as u16
            };
            layout.aliases.extend(code.bound.iter().enumerate().map(first_alike));
        }
        layout
    }

    fn child(&mut self, gpu: &Gpu, job: &Job<'_>, knowledge: Knowledge) -> &mut Self {
        match self.children.iter().position(|(known, _)| *known == knowledge) {
            Some(0) => {}
            Some(position) => self.children[..=position].rotate_right(1),
            None => {
                let child = self.refine(gpu, job, &knowledge);
                self.children.truncate(MAX_CHILDREN - 1);
                self.children.insert(0, (knowledge, child));
            }
        }
        &mut self.children[0].1
    }

    fn refine(&self, gpu: &Gpu, job: &Job<'_>, knowledge: &Knowledge) -> Self {
        let code = self.shaders();
        let (mut facts, mut compared) = (self.facts.clone(), self.compared.clone());
        let reason = match knowledge {
            Knowledge::Pointers(exceptions) => {
                let slots = exceptions.iter().map(|&(position, pointee)| (code.slot(position).clone(), pointee));
                facts.pointers.extend(slots);
                "a pointer or a handle is null, or does not name what it usually does".into()
            }
            Knowledge::ForeignCells(cells) => {
                facts.cell_bytes.extend(cells.iter().cloned());
                "its cells are of another type than it takes".into()
            }
            Knowledge::NoUserData => {
                facts.no_user_data = true;
                "it has no user data".into()
            }
            Knowledge::Banks(oversized) => {
                facts.banks.retain(|(object, _)| oversized.iter().all(|(other, _)| other != object));
                facts.banks.extend(oversized.iter().cloned());
                facts.bank_bytes = gpu.bank_bytes();
                "an allocation is too large for one binding".into()
            }
            Knowledge::Layout(LaunchLayout { single_row, cells_per_unit, cell_bytes, aliases }) => {
                let mut reasons = Vec::new();
                if *single_row {
                    facts.single_row = true;
                    reasons.push("the launch is a single row");
                }
                if cells_per_unit.is_some() {
                    facts.cells_per_unit = *cells_per_unit;
                    reasons.push("the launch is too small to fill the device");
                }
                if !cell_bytes.is_empty() {
                    facts.cell_bytes.extend(code.plan.cell_sizes.iter().cloned().zip(cell_bytes.iter().copied()));
                    reasons.push("the sizes of its cells are known");
                }
                if !aliases.is_empty() {
                    let objects: Vec<_> =
                        code.bound.iter().map(|&(index, _)| code.paths.object(index).clone()).collect();
                    let set_of = |first: u16| {
                        let members = objects.iter().zip(aliases).filter(|&(_, &its_first)| its_first == first);
                        members.map(|(object, _)| object.clone()).collect::<Vec<_>>()
                    };
                    let sets: Vec<_> = (0..aliases.len() as u16).map(set_of).filter(|set| set.len() > 1).collect();
                    reasons.push(if sets.is_empty() {
                        "its allocations are distinct"
                    } else {
                        "its allocations alias"
                    });
                    (facts.aliases, compared) = (Some(sets), Some(objects));
                }
                reasons.join(" and ")
            }
            Knowledge::Values(values) => {
                facts.values = code.plan.shaping_words.iter().copied().zip(values.iter().copied()).collect();
                let module = job.instance.program.module();
                let bounds =
                    facts.values.iter().map(|&((global, _), value)| format!("{} = {value}", module[global].name));
                format!("it is hot with the loop bounds {}", bounds.collect::<Vec<_>>().join(", "))
            }
        };
        log::info!("`{}` gets a variant, because {reason}", job.name());
        Self::new(gpu, &job.instance.program, job.routine, self.optimize, facts, compared)
    }
}

fn foreign_cells(job: &Job<'_>) -> SmallVec<[(Object, u32); 2]> {
    let signature = job.instance.program.signature(job.routine);
    let inputs = (0..).zip(signature.inputs).map(|(index, input)| (Object::Input(index), &input.ty));
    let operands = inputs.chain(signature.output.map(|ty| (Object::Output, ty))).zip(job.allocations());
    let foreign = operands.filter(|((_, ty), storage)| !storage.ty.element().fits(ty));
    foreign.map(|((object, _), storage)| (object, storage.ty.element().size())).collect()
}

/// What a slot names, unless that is the start of an object.
fn pointee(program: &Program, found: &Found) -> Option<Pointee> {
    match (&found.held, GlobalId::from_region(found.region)) {
        (Some(_), _) => (found.offset != 0).then_some(Pointee::Inside),
        (None, Some(global)) if global.index() < program.module().globals.len() => Some(Pointee::Global(global)),
        (None, _) => Some(Pointee::Null),
    }
}
