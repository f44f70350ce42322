//! Records one launch: checks the device's limits, moves what is stale, and dispatches its cells slice by slice.

use super::object_paths::Found;
use super::offer::{Answer, Effort, refusal};
use super::pacing::Slices;
use super::recording::{Recording, user_data_size};
use super::shaders::Shaders;
use super::{Gpu, split};
use crate::engine::job::{Clock, Deferred, Job, Outcome};
use crate::memory::{Access, Stamp};
use crate::types::{AllocationType, BINDING_ALIGNMENT, CellBox, Error, Result};
use rsc_driver::Module;
use rsc_ir::{GlobalId, Span};
use rsc_spirv::Dispatch;
use rsc_spirv::abi::{Entry, Fallback, Grid, Object, Resource};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// About how much longer code takes if integers stand in for some of its floats.
const EMULATION_COST: f64 = 8.0;

type Pieces = SmallVec<[CellBox; 1]>;

impl Shaders {
    /// Starts on the pipelines, unless that has been done. Gives `None` once they are ready.
    pub fn await_pipelines(&mut self, gpu: &Gpu) -> Result<Option<Answer>> {
        use rsc_driver::Error::{OutOfMemory, Unsupported, Vulkan};
        let pipelines = self.pipelines.get_or_insert_with(|| {
            let (device, spirv) = (gpu.device.clone(), self.spirv.clone());
            Deferred::new(move || {
                spirv.iter().map(|words| device.pipeline(&Module::trusted(words)?, None, &[])).collect()
            })
        });
        match pipelines.get() {
            Err(preparation) => Ok(Some(Answer::Unprepared(preparation))),
            Ok(Ok(_)) => Ok(None),
            Ok(Err(Unsupported(reason))) => {
                Ok(Some(Answer::Rejected(Fallback { reason: reason.clone(), span: Span::NONE })))
            }
            // Some drivers call any failure of their compiler a lack of memory.
            Ok(Err(error @ (Vulkan { .. } | OutOfMemory(_)))) => Ok(Some(Answer::Rejected(Fallback {
                reason: format!("the driver refuses its code ({error})"),
                span: Span::NONE,
            }))),
            Ok(Err(error)) => {
                let error = error.clone();
                self.pipelines = None;
                Err(error.into())
            }
        }
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.pipelines.as_ref().and_then(Deferred::ready), Some(Ok(_)))
    }

    /// The objects that it may reach any cell of, and that need more bindings than it gives them, with how many.
    pub fn needing_banks(&self, gpu: &Gpu, found: &[Found]) -> Vec<(Object, u32)> {
        let (limit, mut needing) = (gpu.device.info().limits.storage_range, Vec::new());
        for (stage, entry) in self.stages.iter().zip(&self.plan.stages) {
            for (binding, &index) in entry.bindings.iter().zip(&stage.binding_objects) {
                let Resource::Object(object) = &binding.resource else { continue };
                let bytes = found[index].storage().map_or(0, |storage| storage.ty.bytes());
                let banks = bytes.div_ceil(gpu.bank_bytes());
                let is_short = match binding.bank {
                    Some(_) => !entry
                        .bindings
                        .iter()
                        .any(|it| it.resource == binding.resource && it.bank.is_some_and(|bank| bank + 1 >= banks)),
                    None => u64::from(bytes) > limit && (!binding.cells_only || entry.grid == Grid::Single),
                };
                if is_short && needing.iter().all(|(other, _)| other != object) {
                    needing.push((object.clone(), banks));
                }
            }
        }
        needing
    }

    pub fn record(&mut self, gpu: &Gpu, job: &Job<'_>, found: &[Found], effort: &mut Effort) -> Result<Answer> {
        if self.plan.emulates_floats {
            effort.estimate.operations *= EMULATION_COST;
            effort.estimate.least_operations *= EMULATION_COST;
        }
        for storage in self.bound.iter().filter_map(|&(index, _)| found[index].storage()) {
            match storage.buffer_on(&gpu.device) {
                Ok(Some(_)) => {}
                Ok(None) | Err(Error::OutOfMemory(_)) => {
                    return Ok(refusal(format!("the device has no room for {}", storage.ty)));
                }
                Err(error) => return Err(error),
            }
        }
        let limit = gpu.device.info().limits.storage_range;
        let pieces = match self.split_to_fit(job, found, limit) {
            Ok(pieces) => pieces,
            Err(reason) => return Ok(refusal(reason)),
        };
        let mut scratch = None;
        if self.uses(&Resource::Scratch) {
            let strided = self.plan.stages.iter().filter(|entry| entry.grid == Grid::Strided);
            let (mut slices, most) = (Slices::new(&pieces), effort.pace.cells_per_slice(&gpu.pacer, &effort.estimate));
            let groups = std::iter::from_fn(|| slices.take(most))
                .flat_map(|slice| strided.clone().flat_map(move |entry| dispatches(gpu, entry, slice)))
                .map(|dispatch| dispatch.groups[0]);
            let bytes = self.plan.scratch_bytes(groups.sum());
            if bytes > limit {
                return Ok(refusal(too_large("its working memory", bytes, limit)));
            }
            scratch = Some(gpu.device.buffer(bytes.next_multiple_of(16))?);
        }
        self.check_integrity(job, found)?;
        let report = self.uses(&Resource::Report).then(|| gpu.report.enter(gpu, job, self.prints)).transpose()?;
        let stamp = gpu.report.stamp(gpu);
        for &(index, access) in &self.bound {
            found[index].storage().map_or(Ok(()), |storage| storage.on_device(access))?;
        }
        let mut recording = Recording {
            gpu,
            job,
            found,
            globals: None,
            scratch,
            tag: report.as_ref().map_or(0, |(_, tag)| *tag),
            report: report.map(|(buffer, _)| buffer),
            seed: (gpu.launches.load(Relaxed) as u32).wrapping_add(1).wrapping_mul(0x9e37_79b9),
            groups_before: 0,
        };
        let recorded = self.record_stages(&mut recording, &pieces, effort);
        self.stamp_written(job, found, &recorded.as_ref().map_or_else(Stamp::failed, |()| stamp.clone()));
        // A pointer may lead a variant to a global that the host engine uses without asking, so that one comes back now.
        for (global, _) in self.shared_globals() {
            if !job.instance.program.kernels_write(global) {
                job.instance.on_host(global, Access::Write)?;
            }
        }
        recorded?;
        Ok(Answer::Recorded(recording.scratch.map_or(Outcome::NOTHING, |buffer| Outcome::OnDevice(buffer, stamp))))
    }

    /// Fails if the launch would use incomplete data. The job has checked its output, which it may be replacing.
    fn check_integrity(&self, job: &Job<'_>, found: &[Found]) -> Result<()> {
        let others = self.bound.iter().filter(|&&(index, _)| *self.paths.object(index) != Object::Output);
        others.filter_map(|&(index, _)| found[index].storage()).try_for_each(|storage| storage.check())?;
        self.shared_globals().try_for_each(|(global, _)| job.instance.check(global))
    }

    fn stamp_written(&self, job: &Job<'_>, found: &[Found], stamp: &Stamp) {
        let written = self.bound.iter().filter(|&&(_, access)| access == Access::Write);
        written.filter_map(|&(index, _)| found[index].storage()).for_each(|storage| storage.integrity().stamp(stamp));
        for (global, _) in self.shared_globals().filter(|&(_, writes)| writes) {
            job.instance.integrity[global.index()].stamp(stamp);
        }
    }

    fn shared_globals(&self) -> impl Iterator<Item = (GlobalId, bool)> {
        self.plan.stages.iter().flat_map(|entry| &entry.shared_globals).copied()
    }

    fn record_stages(&mut self, recording: &mut Recording<'_>, pieces: &Pieces, effort: &mut Effort) -> Result<()> {
        let Recording { gpu, job, .. } = *recording;
        for (stage, entry) in self.stages.iter_mut().zip(&self.plan.stages) {
            stage.take_tables(gpu, job.instance, entry)?;
            if entry.bindings.iter().any(|binding| binding.resource == Resource::Globals) {
                recording.globals = Some(job.instance.on_device(&gpu.device, &entry.shared_globals)?);
            }
        }
        let Some(Ok(Ok(pipelines))) = self.pipelines.as_ref().map(Deferred::get) else {
            unreachable!("pipelines are made before recording")
        };
        if job.resources.events.wants_timings() && !std::mem::replace(&mut self.warm, true) {
            // Lavapipe compiles a pipeline at its first dispatch, even an empty one. That is no part of a launch's time.
            for ((stage, entry), pipeline) in self.stages.iter_mut().zip(&self.plan.stages).zip(pipelines) {
                for dispatch in dispatches(gpu, entry, pieces[0]).take(1) {
                    recording.dispatch(pipeline, entry, stage, pieces[0], Dispatch { groups: [0; 3], ..dispatch })?;
                }
            }
        }
        let timer = job.resources.events.wants_timings().then(|| gpu.device.start_timer());
        let (Effort { estimate, pace, .. }, has_scratch) = (effort, recording.scratch.is_some());
        let planned = *pace;
        for ((stage, entry), pipeline) in self.stages.iter_mut().zip(&self.plan.stages).zip(pipelines) {
            let mut dispatch_over = |cells| {
                dispatches(gpu, entry, cells).try_for_each(|dispatch| {
                    recording.dispatch(pipeline, entry, stage, cells, dispatch)?;
                    recording.groups_before += if entry.grid == Grid::Strided { dispatch.groups[0] } else { 0 };
                    Ok::<_, Error>(())
                })
            };
            if entry.grid == Grid::Single {
                dispatch_over(job.cells)?;
                continue;
            }
            let mut slices = Slices::new(pieces);
            loop {
                // The scratch memory was sized for the slices as they were planned.
                let most = if has_scratch { planned } else { *pace }.cells_per_slice(&gpu.pacer, estimate);
                let Some(slice) = slices.take(most) else { break };
                gpu.pacer.make_room(&gpu.device, pace.operations(estimate) * slice.count() as f64)?;
                if pace.wants_timing(estimate) && job.cells.count() > most && slice.count() > most / 2 {
                    gpu.device.finish()?;
                    let started = Instant::now();
                    dispatch_over(slice)?;
                    gpu.device.finish()?;
                    pace.learn(
                        started
                            .elapsed()
                            .mul_f64(pace.cells_per_slice(&gpu.pacer, estimate) as f64 / slice.count() as f64),
                    );
                } else {
                    dispatch_over(slice)?;
                }
            }
        }
        timer.map_or(Ok(()), |timer| job.resources.events.timed(job.name(), Clock::Gpu(timer.stop())))
    }

    fn uses(&self, resource: &Resource) -> bool {
        self.plan.stages.iter().flat_map(|entry| &entry.bindings).any(|binding| binding.resource == *resource)
    }

    /// The boxes of cells for which every binding is within the limit, or why there are none.
    fn split_to_fit(&self, job: &Job<'_>, found: &[Found], limit: u64) -> Result<Pieces, String> {
        let program = &job.instance.program;
        let mut oversized: SmallVec<[&AllocationType; 4]> = SmallVec::new();
        for (stage, entry) in self.stages.iter().zip(&self.plan.stages) {
            for (binding, &index) in entry.bindings.iter().zip(&stage.binding_objects) {
                let (what, bytes) = match &binding.resource {
                    Resource::Object(Object::UserData) => ("its user data", user_data_size(job) as u64),
                    Resource::Globals => ("the block of its globals", program.layout().bytes.into()),
                    Resource::Tables => {
                        let sizes = entry.table_globals.iter().map(|&global| program.module()[global].ty.size());
                        ("the block of its tables", sizes.map(|size| u64::from(size).next_multiple_of(16)).sum())
                    }
                    Resource::Object(_) => {
                        let Some(storage) = found[index].storage() else { continue };
                        let (ty, bytes) = (&storage.ty, u64::from(storage.ty.bytes()));
                        if storage.start() % BINDING_ALIGNMENT != 0 {
                            return Err(format!("the view {ty} starts where the device cannot start a binding"));
                        }
                        oversized.extend((bytes > limit && binding.bank.is_none()).then_some(ty));
                        continue;
                    }
                    Resource::Uniforms | Resource::Scratch | Resource::Report => continue,
                };
                if bytes > limit {
                    return Err(too_large(what, bytes, limit));
                }
            }
        }
        let pieces = split::pieces(job.cells, &oversized, limit);
        let pieces =
            pieces.ok_or_else(|| format!("one of its cells is past the device's {limit} bytes for a binding"))?;
        if pieces.len() > 1 {
            let (name, count) = (job.name(), pieces.len());
            log::info!(
                "`{name}` runs in {count} parts, because {} is past the {limit} bytes of a binding",
                oversized[0]
            );
        }
        Ok(pieces)
    }
}

fn too_large(what: &str, bytes: u64, limit: u64) -> String {
    format!("{what} takes {bytes} bytes, and the device binds at most {limit}")
}

/// An entry's dispatches for some cells.
fn dispatches(gpu: &Gpu, entry: &Entry, cells: CellBox) -> impl Iterator<Item = Dispatch> {
    entry.dispatches(cells.begin, cells.end, gpu.compute_units())
}
