//! Fills in one dispatch's parameters and bindings as its plan says.

use super::object_paths::Found;
use super::shaders::Stage;
use super::{Gpu, split};
use crate::engine::job::Job;
use crate::memory::{Access, Instance, Storage};
use crate::types::{CellBox, Result};
use rsc_driver::{Binding, Buffer, Pipeline};
use rsc_ir::{GlobalId, Query, region};
use rsc_spirv::Dispatch;
use rsc_spirv::abi::{Entry, Object, Resource, Word};
use smallvec::SmallVec;
use std::ops::Range;

/// Tables up to this size travel with each launch. Larger ones stay in a buffer, and move only when they change.
const MAX_SNAPSHOT_BYTES: usize = 16 << 10;

/// What all the dispatches of a launch share.
pub(super) struct Recording<'a> {
    pub gpu: &'a Gpu,
    pub job: &'a Job<'a>,
    pub found: &'a [Found],
    pub globals: Option<Buffer>,
    pub scratch: Option<Buffer>,
    pub report: Option<Buffer>,
    pub tag: u32,
    pub seed: u32,
    pub groups_before: u32,
}

/// The bytes of the user data as it is bound.
pub(super) fn user_data_size(job: &Job<'_>) -> usize {
    job.user_data.map_or(0, |bytes| bytes.len().max(1).next_multiple_of(16))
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
    pub fn take_tables(&mut self, gpu: &Gpu, instance: &Instance, entry: &Entry) -> Result<()> {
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
    pub fn dispatch(
        &self,
        pipeline: &Pipeline,
        entry: &Entry,
        stage: &mut Stage,
        piece: CellBox,
        dispatch: Dispatch,
    ) -> Result<()> {
        let word = |(word, &index): (&Word, &usize)| self.word(entry, word, index, piece, dispatch);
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
                    Some((storage, Some(buffer)))
                        if let Some(range) = self.bound_range(storage, binding.bank, piece) =>
                    {
                        let start = u64::from(storage.start());
                        Binding::range(number, buffer, start + range.start..start + range.end, access)
                    }
                    _ if binding.bank.is_some_and(|bank| bank > 0) => whole(None),
                    other => whole(other.and_then(|(_, buffer)| buffer)),
                },
            });
        }
        // SAFETY: the code is the compiler's own, which stays within its bindings when they and its parameters are as
        // its plan says, and `Variants` has checked what the plan assumes.
        unsafe { self.gpu.device.dispatch(pipeline, &bindings, bytemuck::cast_slice(&push), dispatch.groups) }?;
        Ok(())
    }

    /// The part of an allocation to bind, unless that is all of its buffer or, for a bank past its end, nothing.
    fn bound_range(&self, storage: &Storage, bank: Option<u32>, piece: CellBox) -> Option<Range<u64>> {
        let (bytes, bank_bytes) = (u64::from(storage.ty.bytes()), u64::from(self.gpu.bank_bytes()));
        match bank.map(|bank| u64::from(bank) * bank_bytes) {
            Some(start) => (start < bytes).then(|| start..bytes.min(start + bank_bytes)),
            None if self.is_oversized(storage) => Some(split::bound_range(&storage.ty, piece)),
            None => storage.is_view().then_some(0..bytes),
        }
    }

    fn is_oversized(&self, storage: &Storage) -> bool {
        u64::from(storage.ty.bytes()) > self.gpu.device.info().limits.storage_range
    }

    fn word(&self, entry: &Entry, word: &Word, index: usize, piece: CellBox, dispatch: Dispatch) -> u32 {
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
            Word::Base(ref object)
                if entry
                    .bindings
                    .iter()
                    .any(|it| it.bank.is_some() && matches!(&it.resource, Resource::Object(own) if own == object)) =>
            {
                0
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
