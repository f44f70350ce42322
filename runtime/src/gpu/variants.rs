//! Picks the code for a launch, compiling it when what is known calls for a new variant.
//!
//! A routine's variants form a tree. The root assumes nothing of the launch but what its plan lists. Each child knows
//! one thing more than its parent, and a launch walks down for as long as it has something to add. Every step compares
//! a few words, so the usual launch neither hashes nor allocates.

use super::Gpu;
use super::code::{Code, Found, FoundObjects};
use super::heat::{Heat, Values};
use crate::launch::{Job, Outcome};
use crate::{Error, Program, Result, lock};
use rsc_ir::{GlobalId, Query, Span};
use rsc_spirv::abi::{Facts, Fallback, Object, Pointee, Routine};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// The children that a variant keeps; the one that has been idle longest makes way.
const MAX_CHILDREN: usize = 16;
/// Pointers that lead to further pointers end somewhere.
const MAX_DEPTH: usize = 24;

/// A program's code for one device: the kernels, then the reductions.
pub(crate) struct Variants(Vec<Mutex<Tree>>);

#[derive(Default)]
struct Tree {
    root: Option<Node>,
    /// The engine that the log last named: the GPU, or the host for this reason.
    logged: Option<Option<Fallback>>,
}

struct Node {
    facts: Facts,
    /// The objects that [`Facts::aliases`] speaks for, once it has been tried.
    compared: Option<Vec<Object>>,
    code: Result<Code, Fallback>,
    /// The latest first.
    children: Vec<(Knowledge, Node)>,
    heat: Heat,
}

/// What a launch knows that a variant does not.
#[derive(Debug, PartialEq)]
enum Knowledge {
    /// These of the plan's pointers, by position, are not what it took them for.
    Pointers(SmallVec<[(usize, Pointee); 4]>),
    NoUserData,
    Layout(Layout),
    /// The values of the plan's shaping words.
    Values(Values),
}

/// What seldom changes from one launch of a kernel to the next. A part that would gain nothing is left empty.
#[derive(Debug, Default, PartialEq)]
struct Layout {
    single_row: bool,
    max_tile_cells: Option<u32>,
    /// For each of the plan's `cell_sizes`.
    cell_bytes: SmallVec<[u32; 4]>,
    /// For each bound object, the position of the first that is the same allocation.
    aliases: SmallVec<[u16; 16]>,
}

/// A recorded launch, or why the host must run it.
pub(super) type Attempt = Result<Outcome, Fallback>;

pub(super) fn refusal(reason: String) -> Fallback {
    Fallback { reason, span: Span::NONE }
}

impl Variants {
    pub fn new(program: &Program) -> Self {
        Self(program.0.spirv.routines().map(|_| Mutex::default()).collect())
    }

    pub fn launch(&self, gpu: &Gpu, job: &Job<'_>) -> Result<Option<Outcome>> {
        let program = &job.instance.program;
        let Tree { root, logged } = &mut *lock(match job.routine {
            Routine::Kernel(index) => &self.0[index as usize],
            Routine::Reduction(index) => &self.0[program.kernels().len() + index as usize],
        });
        let general = || Node::new(gpu, job, Facts { checked: job.core.checked, ..Facts::default() }, None);
        match root.get_or_insert_with(general).launch(gpu, job, 0)? {
            Ok(outcome) => {
                if logged.is_none() {
                    let narrows =
                        root.as_ref().is_some_and(|root| root.code.as_ref().is_ok_and(|code| code.plan.narrows_double));
                    let how = if narrows {
                        "lacks Float64, so `double` is computed as `float`"
                    } else {
                        "has all that it needs"
                    };
                    log::info!("`{}` runs on the gpu, which {how}", job.name());
                    *logged = Some(None);
                }
                Ok(Some(outcome))
            }
            Err(fallback) => {
                let (place, name) = (program.module().describe(fallback.span), job.name());
                if job.core.deny_fallback {
                    let reason = fallback.reason;
                    return Err(Error::Fallback(format!("{place}: `{name}` cannot run on the GPU because {reason}")));
                }
                if logged.as_ref().and_then(Option::as_ref) != Some(&fallback) {
                    // The compiler has warned of the fallbacks that it knew of.
                    let level =
                        if program.0.spirv.plan(job.routine).is_ok() { log::Level::Warn } else { log::Level::Info };
                    log::log!(level, "{place}: `{name}` runs on the host because {}", fallback.reason);
                    *logged = Some(Some(fallback));
                }
                Ok(None)
            }
        }
    }
}

impl Node {
    fn new(gpu: &Gpu, job: &Job<'_>, mut facts: Facts, compared: Option<Vec<Object>>) -> Self {
        let program = &job.instance.program;
        gpu.lowerings.fetch_add(1, Relaxed);
        let variant = program.0.spirv.lower(job.routine, &gpu.target, &facts);
        let code = variant.map(|variant| Code::new(program, job.routine, variant));
        if let (Ok(code), Some(known), Some(_)) = (&code, &compared, &facts.aliases)
            && code.bound.iter().any(|&(index, _)| !known.contains(code.recipes.object(index)))
        {
            // It would take an object that nobody compared to be distinct from the rest.
            facts.aliases = None;
            return Self::new(gpu, job, facts, compared);
        }
        Self { facts, compared, code, children: Vec::new(), heat: Heat::default() }
    }

    fn launch(&mut self, gpu: &Gpu, job: &Job<'_>, depth: usize) -> Result<Attempt> {
        let found = match &self.code {
            Ok(_) if depth > MAX_DEPTH => return Ok(Err(refusal("its pointers lead through too many others".into()))),
            Ok(code) => code.recipes.find(job)?,
            Err(fallback) => return Ok(Err(fallback.clone())),
        };
        if let Some(knowledge) = self.learn(gpu, job, &found) {
            let only_for_speed = !matches!(knowledge, Knowledge::Pointers(_) | Knowledge::NoUserData);
            match self.child(gpu, job, knowledge).launch(gpu, job, depth + 1)? {
                Err(_) if only_for_speed => {}
                attempt => return Ok(attempt),
            }
        }
        let code = self.code.as_mut().expect("checked above");
        let mut bound = code.bound.iter().filter_map(|&(index, _)| found[index].storage());
        if code.plan.needs_plain_cells && bound.any(|storage| storage.ty.element().data_type().holds_pointers()) {
            return Ok(Err(refusal(Fallback::STORED_POINTER.into())));
        }
        if let Err(fallback) = code.make_pipelines(gpu)? {
            self.code = Err(fallback.clone());
            return Ok(Err(fallback));
        }
        code.record(gpu, job, &found)
    }

    /// The next thing worth telling the compiler: first what the code wrongly assumes, then what would make it faster.
    fn learn(&mut self, gpu: &Gpu, job: &Job<'_>, found: &FoundObjects) -> Option<Knowledge> {
        let (code, facts) = (self.code.as_ref().ok()?, &self.facts);
        let (plan, program) = (&code.plan, &job.instance.program);
        if job.user_data.is_none() && !facts.no_user_data && program.signature(job.routine).user_data.is_some() {
            return Some(Knowledge::NoUserData);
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
        if !program.0.spirv.options().optimize {
            return None;
        }
        let layout = self.layout(gpu, code, job, found);
        if layout != Layout::default() {
            return Some(Knowledge::Layout(layout));
        }
        if plan.shaping_words.is_empty() || !facts.values.is_empty() {
            return None;
        }
        let values: Values =
            plan.shaping_words.iter().map(|&(global, offset)| job.instance.word(global, offset)).collect();
        if self.children.iter().any(|(known, _)| matches!(known, Knowledge::Values(known) if *known == values)) {
            self.heat.reused(job.cells.count());
        } else if !gpu.tunes_eagerly && !self.heat.is_hot(&values, job.cells.count()) {
            return None;
        }
        Some(Knowledge::Values(values))
    }

    fn layout(&self, gpu: &Gpu, code: &Code, job: &Job<'_>, found: &FoundObjects) -> Layout {
        let tall = code.plan.stages.iter().any(|entry| entry.cells[1] > 1);
        let single_row = tall && !self.facts.single_row && job.cells.extents()[1..] == [1, 1];
        let mut layout = Layout { single_row, ..Layout::default() };
        if let (Some(threads), None) = (code.plan.threads_per_unit, self.facts.max_tile_cells) {
            let smaller = |&most: &u32| code.plan.stages.iter().any(|entry| most < entry.cells[0] * entry.cells[1]);
            layout.max_tile_cells = gpu.max_tile_cells(job.cells.count(), threads).filter(smaller);
        }
        if self.facts.cell_bytes.is_empty() {
            let cell_bytes = |held| job.core.objects.query(held, Query::CellBytes);
            layout
                .cell_bytes
                .extend(code.cell_sizes.iter().map(|&index| found[index].held.as_ref().map_or(0, cell_bytes)));
        }
        if code.plan.gains_from_aliases && self.compared.is_none() {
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
        let code = self.code.as_ref().expect("only code has children");
        let (mut facts, mut compared) = (self.facts.clone(), self.compared.clone());
        let reason = match knowledge {
            Knowledge::Pointers(exceptions) => {
                let slots = exceptions.iter().map(|&(position, pointee)| (code.slot(position).clone(), pointee));
                facts.pointers.extend(slots);
                "a pointer or a handle is null, or does not name what it usually does".into()
            }
            Knowledge::NoUserData => {
                facts.no_user_data = true;
                "it has no user data".into()
            }
            Knowledge::Layout(Layout { single_row, max_tile_cells, cell_bytes, aliases }) => {
                let mut reasons = Vec::new();
                if *single_row {
                    facts.single_row = true;
                    reasons.push("the launch is a single row");
                }
                if max_tile_cells.is_some() {
                    facts.max_tile_cells = *max_tile_cells;
                    reasons.push("the launch is too small to fill the device with so many cells for each thread");
                }
                if !cell_bytes.is_empty() {
                    facts.cell_bytes = code.plan.cell_sizes.iter().cloned().zip(cell_bytes.iter().copied()).collect();
                    reasons.push("the sizes of its cells are known");
                }
                if !aliases.is_empty() {
                    let objects: Vec<_> =
                        code.bound.iter().map(|&(index, _)| code.recipes.object(index).clone()).collect();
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
        Self::new(gpu, job, facts, compared)
    }
}

/// What a slot names, unless that is the start of an object.
fn pointee(program: &Program, found: &Found) -> Option<Pointee> {
    match (&found.held, GlobalId::from_region(found.region)) {
        (Some(_), _) => (found.offset != 0).then_some(Pointee::Inside),
        (None, Some(global)) if global.index() < program.module().globals.len() => Some(Pointee::Global(global)),
        (None, _) => Some(Pointee::Null),
    }
}
