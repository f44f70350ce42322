//! One instance of a script: its globals, and where the fresh copy of each one is.
//!
//! The host has all the globals in one block. A launch takes a snapshot of those that it only reads. Those that kernels
//! write also have a place in a buffer of the same layout, and move one by one. On unified memory the buffer is the
//! block.

use super::integrity::Integrity;
use super::mirror::{Fresh, Mirror};
use crate::program::Program;
use crate::types::{Result, lock};
use rsc_driver::{Access, Buffer, Device};
use rsc_ir::GlobalId;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;
use std::time::Instant;

pub(crate) struct Instance {
    pub program: Program,
    /// 0 until it is in the table of objects.
    pub handle: AtomicU32,
    /// When `rsGetDt` was last called.
    pub last_step: Mutex<Instant>,
    /// By [`GlobalId`].
    pub integrity: Vec<Integrity>,
    mirror: Mirror,
    /// By [`GlobalId`].
    fresh: Mutex<Vec<Fresh>>,
}

impl Instance {
    /// An instance whose globals have their initial values. `init` has yet to run.
    pub(super) fn new(device: Option<&Device>, program: &Program) -> Result<Self> {
        let (bytes, globals) = (program.layout().bytes, &program.module().globals);
        let shares_memory = |device: &&Device| {
            let (info, written) = (device.info(), program.global_ids().any(|id| program.kernels_write(id)));
            info.unified_memory && written && u64::from(bytes) <= info.limits.storage_range
        };
        let mirror = Mirror::new(device.filter(shares_memory), bytes)?;
        mirror.host_start(Access::Write)?;
        let instance = Self {
            program: program.clone(),
            handle: AtomicU32::new(0),
            last_step: Mutex::new(Instant::now()),
            integrity: globals.iter().map(|_| Integrity::default()).collect(),
            mirror,
            fresh: Mutex::new(vec![Fresh::Host; globals.len()]),
        };
        program.global_ids().zip(globals).for_each(|(id, global)| instance.poke(id, &global.initial));
        Ok(instance)
    }

    /// All the globals, as the host engine takes them.
    pub fn block(&self) -> NonNull<[u8]> {
        let start = self.mirror.host_start(Access::Write).expect("`new` made the host's place");
        NonNull::slice_from_raw_parts(start, self.program.layout().bytes as usize)
    }

    fn part(&self, global: GlobalId) -> Range<u32> {
        let start = self.program.layout().offsets[global.index()];
        start..start + self.program.module()[global].ty.size()
    }

    fn memory(&self, global: GlobalId) -> NonNull<[u8]> {
        let part = self.part(global);
        // SAFETY: the layout places every global within the block.
        NonNull::slice_from_raw_parts(unsafe { self.block().cast::<u8>().add(part.start as usize) }, part.len())
    }

    /// Shows the host's copy of a global, fresh or not. No kernel may be writing it on the host.
    pub fn peek<T>(&self, global: GlobalId, look: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: the memory is the global's. The order is held, so an invokable is at most waiting for a service.
        look(unsafe { self.memory(global).as_ref() })
    }

    /// Four bytes of the host's copy, with zeros past its end.
    pub fn word(&self, global: GlobalId, offset: u32) -> u32 {
        self.peek(global, |bytes| word_at(bytes, offset))
    }

    fn poke(&self, global: GlobalId, bytes: &[u8]) {
        // SAFETY: as in `peek`, and no other reference to the global is alive.
        let memory = unsafe { self.memory(global).as_mut() };
        let length = bytes.len().min(memory.len());
        memory[..length].copy_from_slice(&bytes[..length]);
    }

    /// Brings the host's copy of a global up to date.
    pub fn on_host(&self, global: GlobalId, access: Access) -> Result<()> {
        self.mirror.bring_to_host(self.part(global), &mut lock(&self.fresh)[global.index()], access).map(drop)
    }

    /// Whether the host has to wait before it can use a global.
    pub fn awaits_device(&self, global: GlobalId) -> bool {
        lock(&self.fresh)[global.index()] == Fresh::Device || self.integrity[global.index()].awaits_verdict()
    }

    /// Fails if a failed launch is known to have left a global incomplete.
    pub fn check(&self, global: GlobalId) -> Result<()> {
        self.integrity[global.index()].check(format_args!("the global `{}`", self.program.module()[global].name))
    }

    /// Gives each incomplete global its initial value.
    pub fn reset_incomplete(&self) -> Result<()> {
        for id in self.program.global_ids().filter(|id| self.integrity[id.index()].is_incomplete()) {
            let global = &self.program.module()[id];
            self.set(id, &(0..global.ty.size()).map(|at| global.initial_byte(at)).collect::<Vec<_>>())?;
        }
        Ok(())
    }

    /// Replaces a global whole.
    pub(super) fn set(&self, global: GlobalId, bytes: &[u8]) -> Result<()> {
        if self.mirror.is_unified() {
            self.on_host(global, Access::Write)?;
        }
        lock(&self.fresh)[global.index()] = Fresh::Host;
        self.poke(global, bytes);
        self.integrity[global.index()].clear();
        Ok(())
    }

    /// Brings these globals, each with whether it will be written, up to date in the buffer.
    pub fn on_device(&self, device: &Device, globals: &[(GlobalId, bool)]) -> Result<Buffer> {
        let (buffer, mut fresh) = (self.mirror.buffer_on(device)?, lock(&self.fresh));
        for &(global, writes) in globals {
            let access = if writes { Access::Write } else { Access::Read };
            self.mirror.bring_to_device(self.part(global), &mut fresh[global.index()], access)?;
        }
        Ok(buffer.clone())
    }

    /// Visits the region of each pointer and handle that the globals' types declare.
    pub fn for_each_region(&self, visit: &mut dyn FnMut(u32)) -> Result<()> {
        for (id, global) in self.program.global_ids().zip(&self.program.module().globals) {
            if !global.constant && global.ty.holds_pointers() {
                self.on_host(id, Access::Read)?;
                self.peek(id, |bytes| global.ty.for_each_pointer(0, &mut |at, _| visit(word_at(bytes, at + 4))));
            }
        }
        Ok(())
    }
}

/// The four bytes at an offset, with zeros past the end.
pub(crate) fn word_at(bytes: &[u8], offset: u32) -> u32 {
    let rest = bytes.get(offset as usize..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u32::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte)),
    }
}
