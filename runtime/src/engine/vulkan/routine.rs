//! Which code a launch gets: the untuned, which is quick to make, the tuned, or none, so that the host engine runs it.

use super::Gpu;
use super::offer::{Answer, Effort, refusal};
use super::pacing::Pace;
use super::variants::VariantTree;
use crate::engine::job::{Attempt, Job};
use crate::program::Program;
use crate::types::{Error, Result, Tuning, lock};
use rsc_ir::Routine;
use rsc_ir::workload::Estimate;
use rsc_spirv::abi::Fallback;
use std::sync::Mutex;
use std::time::Instant;

/// Tuning starts in the background once a routine's earlier launches come to so many cells, or so much time.
const WARM_CELLS: u64 = 1 << 20;
const WARM_SECONDS: f64 = 0.01;
/// A launch that is expected to take this long untuned waits for the tuned code.
const WAITING_SECONDS: f64 = 1.0;
/// A routine that the driver would take longer over is bulky. The host engine runs it until it has been in use for as
/// long as that, so that neither a launch nor the end of the process waits much longer than the work has taken.
const BULKY_SECONDS: f64 = 1.5;
/// No driver is known to end loops sooner.
const LEAST_LOOP_LIMIT: f64 = 65_535.0;

/// A program's code for one device: the kernels, then the reductions.
pub(super) struct ProgramCode(Vec<Mutex<RoutineCode>>);

#[derive(Default)]
struct RoutineCode {
    untuned: Option<VariantTree>,
    tuned: Option<VariantTree>,
    /// What its launches have come to.
    cells: u64,
    seconds: f64,
    first_offer: Option<Instant>,
    pace: Pace,
    /// The engine that the log last named: the GPU, or the host for this reason.
    logged: Option<Option<Fallback>>,
}

impl ProgramCode {
    pub fn new(program: &Program) -> Self {
        Self(program.module().routines().map(|_| Mutex::default()).collect())
    }

    /// Why the device cannot run a routine, whatever the launch. It compiles, so the order should not be held.
    pub fn objection(&self, gpu: &Gpu, program: &Program, routine: Routine, checked: bool) -> Option<String> {
        let optimize = program.is_optimized() && gpu.tuning != Tuning::Background;
        loop {
            let mut code = lock(&self.0[program.position(routine)]);
            match code.root(gpu, program, routine, checked, optimize).await_lowering(gpu, program, routine) {
                Some(Answer::Unprepared(prepare)) => {
                    drop(code);
                    prepare().ok()?;
                }
                Some(Answer::Refused(fallback)) => return Some(fallback.reason),
                _ => return None,
            }
        }
    }

    pub fn attempt(&self, gpu: &Gpu, job: &Job<'_>) -> Result<Attempt> {
        let program = &job.instance.program;
        let estimate = match job.estimate() {
            Ok(estimate) => estimate,
            Err(preparation) => return Ok(Attempt::Unprepared(preparation)),
        };
        let code = &mut *lock(&self.0[program.position(job.routine)]);
        let tried = match gpu.unfitness(program.module().precision).or(too_long(gpu, &estimate)?) {
            Some(reason) => refusal(reason),
            None => code.launch(gpu, job, estimate)?,
        };
        match tried {
            Answer::Unprepared(preparation) => Ok(Attempt::Unprepared(preparation)),
            Answer::Recorded(outcome) => {
                code.note_launch(gpu, job, &estimate);
                Ok(Attempt::Issued(outcome))
            }
            Answer::NotYet => {
                let reason = "it is so large that the driver would take seconds to compile it".into();
                code.fall_back(gpu, job, Fallback { reason, span: program.module().span_of(job.routine) }, true)
            }
            Answer::Refused(fallback) | Answer::Rejected(fallback) => {
                let is_expected = code.roots().any(VariantTree::was_warned_of);
                code.fall_back(gpu, job, fallback, is_expected)
            }
        }
    }
}

/// Why the host engine is the safer place for cells of this length. With no fallback, the device has its try.
fn too_long(gpu: &Gpu, estimate: &Estimate) -> Result<Option<String>> {
    if gpu.deny_fallback {
        return Ok(None);
    }
    if estimate.counted_rounds >= LEAST_LOOP_LIMIT
        && let Some(limit) = gpu.device.loop_limit()?.filter(|&limit| estimate.counted_rounds >= limit.into())
    {
        return Ok(Some(format!("the driver would cut its loops short after {limit} rounds")));
    }
    Ok(gpu.pacer.is_too_long(estimate).then(|| "a single cell could outlast the GPU's watchdog".into()))
}

impl RoutineCode {
    fn root(
        &mut self,
        gpu: &Gpu,
        program: &Program,
        routine: Routine,
        checked: bool,
        optimize: bool,
    ) -> &mut VariantTree {
        let root = if optimize { &mut self.tuned } else { &mut self.untuned };
        root.get_or_insert_with(|| VariantTree::general(gpu, program, routine, checked, optimize))
    }

    fn launch(&mut self, gpu: &Gpu, job: &Job<'_>, estimate: Estimate) -> Result<Answer> {
        let program = &job.instance.program;
        let mut compile_seconds = 0.0;
        if gpu.tuning == Tuning::Background {
            let untuned = self.root(gpu, program, job.routine, job.resources.checked, false);
            match untuned.await_lowering(gpu, program, job.routine) {
                Some(unprepared @ Answer::Unprepared(_)) => return Ok(unprepared),
                Some(_) => {}
                None => compile_seconds = gpu.compile_seconds(untuned.words()),
            }
        }
        let is_bulky = compile_seconds > BULKY_SECONDS;
        let is_new =
            is_bulky && self.first_offer.get_or_insert_with(Instant::now).elapsed().as_secs_f64() < compile_seconds;
        let waits = gpu.tuning != Tuning::Background || !is_bulky && seconds(gpu, job, &estimate) >= WAITING_SECONDS;
        let is_warm = !is_new && (self.cells >= WARM_CELLS || self.seconds >= WARM_SECONDS);
        // A processor would be no quicker than the host engine.
        let repays =
            || !gpu.device.info().runs_on_cpu() && job.host_seconds(estimate.least_operations) > compile_seconds;
        let host_can_start = is_bulky && !gpu.deny_fallback && self.cells == 0 && !repays();
        let mut offer = |optimize, waits| {
            let mut effort = Effort { estimate, pace: self.pace, waits };
            let tried =
                self.root(gpu, program, job.routine, job.resources.checked, optimize).launch(gpu, job, &mut effort, 0);
            self.pace = effort.pace;
            tried
        };
        if host_can_start {
            match (!is_new).then(|| offer(false, false)).transpose()? {
                Some(Answer::Unprepared(preparation)) => gpu.prepare_in_background(preparation),
                Some(tried) => return Ok(tried),
                None => {}
            }
            return Ok(Answer::NotYet);
        }
        if !program.is_optimized() {
            return offer(false, true);
        }
        if waits || is_warm {
            match offer(true, waits)? {
                Answer::Unprepared(preparation) if !waits => gpu.prepare_in_background(preparation),
                Answer::Rejected(_) => return offer(false, true),
                Answer::Refused(_) if !waits => {}
                tried => return Ok(tried),
            }
        }
        match offer(false, true)? {
            // Optimising may be what makes it fit the device.
            Answer::Refused(_) => offer(true, true),
            tried => Ok(tried),
        }
    }

    fn note_launch(&mut self, gpu: &Gpu, job: &Job<'_>, estimate: &Estimate) {
        self.cells = self.cells.saturating_add(job.cells.count());
        self.seconds += seconds(gpu, job, estimate);
        if self.logged.is_none() {
            let narrows = self.roots().any(VariantTree::narrows_double);
            let how = if narrows {
                "lacks Float64, so relaxed `double` is computed as `float`"
            } else {
                "has all that it needs"
            };
            log::info!("`{}` runs on the gpu, which {how}", job.name());
            self.logged = Some(None);
        }
    }

    fn fall_back(&mut self, gpu: &Gpu, job: &Job<'_>, fallback: Fallback, is_expected: bool) -> Result<Attempt> {
        let (place, name) = (job.instance.program.module().describe(fallback.span), job.name());
        if gpu.deny_fallback {
            let reason = fallback.reason;
            return Err(Error::Fallback(format!("{place}: `{name}` cannot run on the GPU because {reason}")));
        }
        if self.logged.as_ref().and_then(Option::as_ref) != Some(&fallback) {
            let level = if is_expected { log::Level::Info } else { log::Level::Warn };
            log::log!(level, "{place}: `{name}` runs on the host because {}", fallback.reason);
            self.logged = Some(Some(fallback));
        }
        Ok(Attempt::Declined)
    }

    fn roots(&self) -> impl Iterator<Item = &VariantTree> {
        self.untuned.iter().chain(&self.tuned)
    }
}

fn seconds(gpu: &Gpu, job: &Job<'_>, estimate: &Estimate) -> f64 {
    gpu.pacer.seconds(estimate.likely_operations() * job.cells.count() as f64)
}
