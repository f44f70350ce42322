//! Picks the code for a launch, compiling it when what is known calls for a new variant.
//!
//! A routine's variants form a tree. The root assumes nothing of the launch but what its plan lists. Each child knows
//! one thing more than its parent, and a launch walks down for as long as it has something to add. Every step compares
//! a few words, so the usual launch neither hashes nor allocates.

use super::Gpu;
use super::heat::{Heat, Values};
use super::knowledge::{Knowledge, LaunchLayout};
use super::object_paths::Found;
use super::offer::{Answer, Effort, refusal};
use super::shaders::Shaders;
use super::trial::{Choice, Trial};
use crate::engine::job::{Deferred, Job};
use crate::program::Program;
use crate::types::{Result, Tuning};
use rsc_ir::Routine;
use rsc_spirv::abi::{Alternative, Facts, Fallback, Object};
use rsc_spirv::{Profile, Variant};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// The children that a variant keeps; the one that has been idle longest makes way.
const MAX_CHILDREN: usize = 16;
/// What each cell counts for toward being hot, in a launch of few cells that loop.
const FEW_CELLS_WEIGHT: u64 = 1024;
/// Pointers that lead to further pointers end somewhere.
const MAX_DEPTH: usize = 24;

pub(super) struct VariantTree {
    optimize: bool,
    facts: Facts,
    /// The objects that [`Facts::aliases`] speaks for, once it has been tried.
    compared: Option<Vec<Object>>,
    code: Progress,
    /// Whether a launch has come this way.
    used: bool,
    /// The latest first.
    children: Vec<(Knowledge, VariantTree)>,
    heat: Heat,
    trial: Trial,
}

enum Progress {
    /// A refusal comes with whether the compiler has warned of it.
    Lowering(Deferred<Result<Variant, (Fallback, bool)>>),
    Lowered(Box<Shaders>),
    Refused {
        fallback: Fallback,
        foreseen: bool,
    },
}

impl VariantTree {
    pub fn general(gpu: &Gpu, program: &Program, routine: Routine, checked: bool, optimize: bool) -> Self {
        Self::new(gpu, program, routine, optimize, Facts { checked, is_flat: optimize, ..Facts::default() }, None)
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
        let code = Progress::Lowering(Deferred::new(move || {
            let lower = |target: &_, facts: &_| rsc_spirv::lower(&module, optimize, routine, target, facts);
            let foreseen = || lower(&Profile::Desktop.device(), &Facts::default()).is_err();
            let started = Instant::now();
            let lowered = lower(&target, &known).map_err(|fallback| (fallback, foreseen()));
            log::debug!("lowered {routine:?} of `{}` in {:.1?}", module.name, started.elapsed());
            lowered
        }));
        Self {
            optimize,
            facts,
            compared,
            code,
            used: false,
            children: Vec::new(),
            heat: Heat::default(),
            trial: Trial::default(),
        }
    }

    /// Takes up the lowered code. Gives `None` once there are shaders.
    pub fn await_lowering(&mut self, gpu: &Gpu, program: &Program, routine: Routine) -> Option<Answer> {
        let variant = match &self.code {
            Progress::Lowered(_) => return None,
            Progress::Refused { fallback, .. } => return Some(Answer::Refused(fallback.clone())),
            Progress::Lowering(lowering) => match lowering.get() {
                Ok(variant) => variant.clone(),
                Err(preparation) => return Some(Answer::Unprepared(preparation)),
            },
        };
        self.code = match variant {
            Ok(variant) => Progress::Lowered(Box::new(Shaders::new(program, routine, variant))),
            Err((fallback, foreseen)) => Progress::Refused { fallback, foreseen },
        };
        if let (Progress::Lowered(code), Some(known), Some(_)) = (&self.code, &self.compared, &self.facts.aliases)
            && code.bound.iter().any(|&(index, _)| !known.contains(code.paths.object(index)))
        {
            // It would take an object that nobody compared to be distinct from the rest.
            let facts = Facts { aliases: None, ..self.facts.clone() };
            *self = Self::new(gpu, program, routine, self.optimize, facts, self.compared.take());
        }
        self.await_lowering(gpu, program, routine)
    }

    fn shaders(&self) -> &Shaders {
        let Progress::Lowered(shaders) = &self.code else { unreachable!("only lowered code is asked") };
        shaders
    }

    fn shaders_mut(&mut self) -> &mut Shaders {
        let Progress::Lowered(shaders) = &mut self.code else { unreachable!("only lowered code is asked") };
        shaders
    }

    /// The size of its SPIR-V, once it is lowered.
    pub fn words(&self) -> usize {
        self.shaders().spirv.iter().map(Vec::len).sum()
    }

    pub fn narrows_double(&self) -> bool {
        matches!(&self.code, Progress::Lowered(shaders) if shaders.plan.narrows_double)
    }

    /// Whether it is refused, and the compiler has said so.
    pub fn was_warned_of(&self) -> bool {
        matches!(self.code, Progress::Refused { foreseen: true, .. })
    }

    pub fn launch(&mut self, gpu: &Gpu, job: &Job<'_>, effort: &mut Effort, depth: usize) -> Result<Answer> {
        if depth > MAX_DEPTH {
            return Ok(refusal("its pointers lead through too many others".into()));
        }
        if let Some(obstacle) = self.await_lowering(gpu, &job.instance.program, job.routine) {
            return Ok(obstacle);
        }
        let found = self.shaders().paths.find(job)?;
        if let Some(knowledge) = self.learn(gpu, job, &found) {
            let only_for_speed =
                matches!(knowledge, Knowledge::Layout(_) | Knowledge::Values(_) | Knowledge::Alternative(_));
            let child = self.child(gpu, job, knowledge);
            let tried = child.launch(gpu, job, effort, depth + 1)?;
            child.used |= !matches!(tried, Answer::Unprepared(_));
            match tried {
                Answer::Refused(_) | Answer::Rejected(_) if only_for_speed => {}
                Answer::Unprepared(preparation) if only_for_speed && !effort.waits && self.shaders().is_ready() => {
                    gpu.prepare_in_background(preparation);
                }
                tried => return Ok(tried),
            }
        }
        let Progress::Lowered(code) = &mut self.code else { unreachable!("it was lowered above") };
        let mut bound = code.bound.iter().filter_map(|&(index, _)| found[index].storage());
        if code.plan.needs_plain_cells && bound.any(|storage| storage.ty.element().data_type().holds_pointers()) {
            return Ok(refusal(Fallback::STORED_POINTER.into()));
        }
        if let Some(order) = code.plan.cell_order.filter(|order| order.matters(job.cells.extents())) {
            return Ok(Answer::Refused(Fallback { reason: Fallback::CELL_ORDER.into(), span: order.span }));
        }
        match code.await_pipelines(gpu)? {
            Some(obstacle) => Ok(obstacle),
            None if code.plan.alternatives.is_empty() || self.facts.alternative.is_some() || !gpu.holds_trials() => {
                code.record(gpu, job, &found, effort)
            }
            None => self.launch_candidate(gpu, job, &found, effort, depth),
        }
    }

    /// Records a launch with this variant's code or with one of its alternatives, as the trial says.
    fn launch_candidate(
        &mut self,
        gpu: &Gpu,
        job: &Job<'_>,
        found: &[Found],
        effort: &mut Effort,
        depth: usize,
    ) -> Result<Answer> {
        self.trial.read_times(effort.waits)?;
        let (count, kind) =
            (1 + self.shaders().plan.alternatives.len(), (job.cells.extents(), effort.estimate.operations as u64));
        let Choice { candidate, timed } = self.trial.choose(count, kind, job.name());
        let timer = timed.then(|| gpu.device.start_timer());
        let alternative = candidate.checked_sub(1).map(|index| self.shaders().plan.alternatives[index]);
        let tried = match alternative.map(Knowledge::Alternative) {
            Some(knowledge) => self.child(gpu, job, knowledge).launch(gpu, job, effort, depth + 1)?,
            None => self.shaders_mut().record(gpu, job, found, effort)?,
        };
        match tried {
            Answer::Recorded(_) => {
                timer.into_iter().for_each(|timer| self.trial.issued(candidate, timer.stop()));
                return Ok(tried);
            }
            Answer::Unprepared(preparation) if !effort.waits => gpu.prepare_in_background(preparation),
            Answer::Refused(_) | Answer::Rejected(_) if candidate > 0 => self.trial.withdraw(candidate),
            tried => return Ok(tried),
        }
        self.shaders_mut().record(gpu, job, found, effort)
    }

    /// The next thing worth telling the compiler: first what the code wrongly assumes, then what would make it faster.
    fn learn(&mut self, gpu: &Gpu, job: &Job<'_>, found: &[Found]) -> Option<Knowledge> {
        let (code, facts) = (self.shaders(), &self.facts);
        let plan = &code.plan;
        if let Some(correction) = Knowledge::correction(gpu, job, code, facts, found) {
            return Some(correction);
        }
        if !self.optimize || facts.alternative.is_some() {
            return None;
        }
        if let Some((least, tiling)) = plan.for_few_cells
            && gpu.cells_per_unit(job.cells.count(), false).is_some_and(|cells| cells < least)
        {
            return Some(Knowledge::Alternative(Alternative::Tiling(tiling)));
        }
        let layout = LaunchLayout::of(gpu, job, code, facts, self.compared.is_some(), found);
        if layout != LaunchLayout::default() {
            return Some(Knowledge::Layout(layout));
        }
        if plan.shaping_words.is_empty() || !facts.values.is_empty() {
            return None;
        }
        let values: Values =
            plan.shaping_words.iter().map(|&(global, offset)| job.instance.word(global, offset)).collect();
        // A launch that leaves most of the device idle takes as long as one that fills it many times.
        let cells = job.cells.count() * if facts.has_few_cells(&gpu.target) { FEW_CELLS_WEIGHT } else { 1 };
        match self.children.iter().find(|(known, _)| matches!(known, Knowledge::Values(known) if *known == values)) {
            Some((_, child)) if child.used => self.heat.reused(cells),
            None if gpu.tuning != Tuning::Eager && !self.heat.is_hot(&values, cells) => return None,
            _ => {}
        }
        Some(Knowledge::Values(values))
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
        let reason = knowledge.add_to(gpu, job, code, &mut facts, &mut compared);
        log::info!("`{}` gets a variant, because {reason}", job.name());
        let optimize = self.optimize && *knowledge != Knowledge::Alternative(Alternative::Untuned);
        Self::new(gpu, &job.instance.program, job.routine, optimize, facts, compared)
    }
}
