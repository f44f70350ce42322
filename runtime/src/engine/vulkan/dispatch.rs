//! Records one launch: checks the device's limits, moves what is stale, and fills in each dispatch as its plan says.

use super::object_paths::Found;
use super::shaders::{Shaders, Stage};
use super::variants::{Try, refusal};
use super::{Gpu, split};
use crate::engine::job::{Clock, Deferred, Job, Outcome};
use crate::memory::{Access, Instance, Stamp, Storage};
use crate::types::{AllocationType, BINDING_ALIGNMENT, CellBox, Result};
use rsc_driver::{Binding, Buffer, Module, Pipeline};
use rsc_ir::{GlobalId, Query, region};
use rsc_spirv::Dispatch;
use rsc_spirv::abi::{Entry, Grid, Object, Resource, Word};
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

/// Tables up to this size travel with each launch. Larger ones stay in a buffer, and move only when they change.
const MAX_SNAPSHOT_BYTES: usize = 16 << 10;

type Pieces = SmallVec<[CellBox; 1]>;

/// What all the dispatches of a launch share.
struct Recording<'a> {
    gpu: &'a Gpu,
    job: &'a Job<'a>,
    found: &'a [Found],
    globals: Option<Buffer>,
    scratch: Option<Buffer>,
    report: Option<Buffer>,
    tag: u32,
    seed: u32,
    groups_before: u32,
}

impl Shaders {
    /// Starts on the pipelines, unless that has been done. Gives `None` once they are ready.
    pub fn await_pipelines(&mut self, gpu: &Gpu) -> Result<Option<Try>> {
        let pipelines = self.pipelines.get_or_insert_with(|| {
            let (device, spirv) = (gpu.device.clone(), self.spirv.clone());
            let names: Vec<_> = self.plan.stages.iter().map(|entry| entry.name.clone()).collect();
            Deferred::new(move || {
                let module = Module::from_words(&spirv)?;
                names.iter().map(|name| device.pipeline(&module, Some(name), &[])).collect()
            })
        });
        match pipelines.get() {
            Err(preparation) => Ok(Some(Try::Unprepared(preparation))),
            Ok(Ok(_)) => Ok(None),
            Ok(Err(rsc_driver::Error::Unsupported(reason))) => Ok(Some(refusal(reason.clone()))),
            Ok(Err(error)) => {
                // Memory may be found by the next launch.
                let error = error.clone();
                self.pipelines = None;
                Err(error.into())
            }
        }
    }

    pub fn record(&mut self, gpu: &Gpu, job: &Job<'_>, found: &[Found]) -> Result<Try> {
        let limit = gpu.device.info().limits.storage_range;
        let pieces = match self.split_to_fit(job, found, limit) {
            Ok(pieces) => pieces,
            Err(reason) => return Ok(refusal(reason)),
        };
        let mut scratch = None;
        if self.uses(&Resource::Scratch) {
            let strided = self.plan.stages.iter().filter(|entry| entry.grid == Grid::Strided);
            let groups = strided.flat_map(|entry| dispatches(gpu, job, entry, &pieces)).map(|(_, one)| one.groups[0]);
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
        let recorded = self.record_stages(&mut recording, &pieces);
        self.stamp_written(job, found, &recorded.as_ref().map_or_else(Stamp::failed, |()| stamp.clone()));
        // A pointer may lead a variant to a global that the host engine uses without asking, so that one comes back now.
        for (global, _) in self.shared_globals() {
            if !job.instance.program.kernels_write(global) {
                job.instance.on_host(global, Access::Write)?;
            }
        }
        recorded?;
        Ok(Try::Recorded(recording.scratch.map_or(Outcome::NOTHING, |buffer| Outcome::OnDevice(buffer, stamp))))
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

    fn record_stages(&mut self, recording: &mut Recording<'_>, pieces: &Pieces) -> Result<()> {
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
                for (piece, dispatch) in dispatches(gpu, job, entry, pieces).take(1) {
                    recording.dispatch(pipeline, entry, stage, piece, Dispatch { groups: [0; 3], ..dispatch })?;
                }
            }
        }
        let timer = job.resources.events.wants_timings().then(|| gpu.device.start_timer());
        for ((stage, entry), pipeline) in self.stages.iter_mut().zip(&self.plan.stages).zip(pipelines) {
            for (piece, dispatch) in dispatches(gpu, job, entry, pieces) {
                recording.dispatch(pipeline, entry, stage, piece, dispatch)?;
                if entry.grid == Grid::Strided {
                    recording.groups_before += dispatch.groups[0];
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
                        let (ty, bytes) = (&storage.ty, storage.ty.bytes().into());
                        if storage.buffer().is_none() {
                            return Err(format!("{ty} is larger than the device's largest buffer"));
                        }
                        if storage.start() % BINDING_ALIGNMENT != 0 {
                            return Err(format!("the view {ty} starts where the device cannot start a binding"));
                        }
                        if bytes > limit && (!binding.cells_only || entry.grid == Grid::Single) {
                            return Err(too_large(&format!("it may reach any cell of {ty}, which"), bytes, limit));
                        }
                        oversized.extend((bytes > limit).then_some(ty));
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

/// The bytes of the user data as it is bound.
fn user_data_size(job: &Job<'_>) -> usize {
    job.user_data.map_or(0, |bytes| bytes.len().max(1).next_multiple_of(16))
}

fn too_large(what: &str, bytes: u64, limit: u64) -> String {
    format!("{what} takes {bytes} bytes, and the device binds at most {limit}")
}

/// An entry's dispatches, each with the piece that it lies in.
fn dispatches<'a>(
    gpu: &Gpu,
    job: &'a Job<'_>,
    entry: &'a Entry,
    pieces: &'a Pieces,
) -> impl Iterator<Item = (CellBox, Dispatch)> + 'a {
    let units = gpu.compute_units();
    let pieces = if entry.grid == Grid::Single { std::slice::from_ref(&job.cells) } else { pieces };
    pieces.iter().flat_map(move |&piece| entry.dispatches(piece.begin, piece.end, units).map(move |one| (piece, one)))
}

/// Appends the host's copy of each global, padded to 16 bytes.
fn append_globals(bytes: &mut Vec<u8>, instance: &Instance, globals: &[GlobalId]) {
    for &global in globals {
        instance.peek(global, |value| bytes.extend_from_slice(value));
        bytes.resize(bytes.len().next_multiple_of(16), 0);
    }
}

impl Stage {
    /// Takes the snapshot of [`Resource::Tables`].
    fn take_tables(&mut self, gpu: &Gpu, instance: &Instance, entry: &Entry) -> Result<()> {
        let mut offset = 0;
        let unchanged = |&global: &GlobalId| {
            instance.peek(global, |value| {
                let old = &self.tables[offset..][..value.len()];
                offset += value.len().next_multiple_of(16);
                old == value
            })
        };
        if self.table_buffer.is_some() && entry.table_globals.iter().all(unchanged) {
            return Ok(());
        }
        // Taken out first, so that a failure leaves no buffer that seems to match.
        let old_buffer = self.table_buffer.take();
        self.tables.clear();
        append_globals(&mut self.tables, instance, &entry.table_globals);
        if self.tables.len() > MAX_SNAPSHOT_BYTES {
            let buffer = old_buffer.map_or_else(|| gpu.device.buffer(self.tables.len() as u64), Ok)?;
            buffer.upload(0, &self.tables)?;
            self.table_buffer = Some(buffer);
        }
        Ok(())
    }
}

impl Recording<'_> {
    fn dispatch(
        &self,
        pipeline: &Pipeline,
        entry: &Entry,
        stage: &mut Stage,
        piece: CellBox,
        dispatch: Dispatch,
    ) -> Result<()> {
        let word = |(word, &index): (&Word, &usize)| self.word(word, index, piece, dispatch);
        let push: SmallVec<[u32; 32]> = entry.push_words.iter().zip(&stage.push_objects).map(word).collect();
        stage.uniforms.clear();
        append_globals(&mut stage.uniforms, self.job.instance, &entry.uniform_globals);
        for value in entry.uniform_words.iter().zip(&stage.uniform_objects).map(word) {
            stage.uniforms.extend_from_slice(&value.to_le_bytes());
        }
        stage.uniforms.resize(stage.uniforms.len().next_multiple_of(16), 0);

        let mut user_data: SmallVec<[u8; 64]> = SmallVec::new();
        if let Some(bytes) = self.job.user_data {
            user_data.extend_from_slice(bytes);
            user_data.resize(user_data_size(self.job), 0);
        }
        let mut bindings: SmallVec<[Binding<'_>; 12]> = SmallVec::new();
        for (number, (binding, &index)) in (0..).zip(entry.bindings.iter().zip(&stage.binding_objects)) {
            let access = if binding.writes { Access::Write } else { Access::Read };
            let whole = |buffer| Binding::buffer(number, Option::unwrap_or(buffer, &self.gpu.placeholder), access);
            bindings.push(match &binding.resource {
                Resource::Uniforms => Binding::bytes(number, &stage.uniforms),
                Resource::Tables if stage.table_buffer.is_none() => Binding::bytes(number, &stage.tables),
                Resource::Tables => whole(stage.table_buffer.as_ref()),
                Resource::Globals => whole(self.globals.as_ref()),
                Resource::Scratch => whole(self.scratch.as_ref()),
                Resource::Report => whole(self.report.as_ref()),
                Resource::Object(Object::UserData) if !user_data.is_empty() => Binding::bytes(number, &user_data),
                Resource::Object(_) => match self.found[index].storage().map(|storage| (storage, storage.buffer())) {
                    Some((storage, Some(buffer))) if self.is_oversized(storage) || storage.is_view() => {
                        let start = u64::from(storage.start());
                        let range = match self.is_oversized(storage) {
                            true => split::bound_range(&storage.ty, piece),
                            false => 0..storage.ty.bytes().into(),
                        };
                        Binding::range(number, buffer, start + range.start..start + range.end, access)
                    }
                    other => whole(other.and_then(|(_, buffer)| buffer)),
                },
            });
        }
        // SAFETY: the code is the compiler's own, which stays within its bindings when they and its parameters are as
        // its plan says, and `Variants` has checked what the plan assumes.
        unsafe { self.gpu.device.dispatch(pipeline, &bindings, bytemuck::cast_slice(&push), dispatch.groups) }?;
        Ok(())
    }

    fn is_oversized(&self, storage: &Storage) -> bool {
        u64::from(storage.ty.bytes()) > self.gpu.device.info().limits.storage_range
    }

    fn word(&self, word: &Word, index: usize, piece: CellBox, dispatch: Dispatch) -> u32 {
        let job = self.job;
        match *word {
            Word::Begin(axis) => dispatch.begin[axis as usize],
            Word::End(axis) => dispatch.end[axis as usize],
            Word::WidthLog2 => dispatch.width_log2,
            Word::Groups => dispatch.groups[0],
            Word::GroupsBefore => self.groups_before,
            Word::Dimension(axis) => job.shape.dimensions()[axis as usize],
            Word::Global(global, offset) => job.instance.word(global, offset),
            Word::Region(Object::UserData) => self.found[index].region,
            Word::Region(_) => self.found[index].held.as_ref().map_or(region::NULL, |_| self.found[index].region),
            Word::Query(Object::UserData, Query::Bytes) => user_data_size(job) as u32,
            Word::Query(_, query) => {
                self.found[index].held.as_ref().map_or(0, |held| job.resources.heap.objects.query(held, query))
            }
            Word::Base(_) => match self.found[index].storage() {
                Some(storage) if self.is_oversized(storage) => split::bound_range(&storage.ty, piece).start as u32,
                _ => 0,
            },
            Word::Seed => self.seed,
            Word::Tag => self.tag,
        }
    }
}
