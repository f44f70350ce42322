//! One instance of a script: its globals, and where the fresh copy of each one is.
//!
//! The host has all the globals in one block. A launch takes a snapshot of those that it only reads. Those that kernels
//! write also have a place in a buffer of the same layout, and move one by one. On unified memory the buffer is the
//! block. Every method but `new` runs within the context's turn.

use crate::context::Core;
use crate::gpu::{Gpu, Variants};
use crate::host::Access;
use crate::integrity::Integrity;
use crate::memory::{Fresh, HostBlock, device_access};
use crate::{Program, Result, lock};
use rsc_driver::Buffer;
use rsc_ir::GlobalId;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex};
use std::time::Instant;

pub(crate) struct Instance {
    pub program: Program,
    /// The program's code for the context's device, which its instances share.
    pub variants: Option<Arc<Variants>>,
    /// 0 until it is in the table of objects.
    pub handle: AtomicU32,
    /// When `rsGetDt` was last called.
    pub last_step: Mutex<Instant>,
    /// By [`GlobalId`].
    pub integrity: Vec<Integrity>,
    home: Home,
    copies: Mutex<Copies>,
}

/// The memory in which the host sees the globals.
enum Home {
    Heap(HostBlock),
    Mapped(Buffer, MappedStart),
}

struct MappedStart(NonNull<u8>);

// SAFETY: the address is that of a buffer, which any thread may use, and is only handed out as a raw pointer.
unsafe impl Send for MappedStart {}
// SAFETY: as above.
unsafe impl Sync for MappedStart {}

struct Copies {
    /// By [`GlobalId`].
    fresh: Vec<Fresh>,
    /// Made on first use.
    buffer: Option<Buffer>,
}

impl Instance {
    /// An instance whose globals have their initial values. `init` has yet to run.
    pub fn new(gpu: Option<&Gpu>, program: &Program) -> Result<Self> {
        let bytes = program.0.layout.bytes;
        let unified = gpu.filter(|gpu| {
            let info = gpu.device.info();
            info.unified_memory && program.0.shared.contains(&true) && u64::from(bytes) <= info.limits.storage_range
        });
        let buffer = unified.map(|gpu| gpu.device.buffer(bytes.into())).transpose()?;
        let home = match &buffer {
            Some(buffer) => {
                let start = buffer.map(rsc_driver::Access::Write)?.expect("unified memory can be mapped");
                Home::Mapped(buffer.clone(), MappedStart(start))
            }
            None => Home::Heap(HostBlock::new(bytes)?),
        };
        let globals = &program.module().globals;
        let instance = Self {
            program: program.clone(),
            variants: gpu.map(|gpu| gpu.variants_of(program)),
            handle: AtomicU32::new(0),
            last_step: Mutex::new(Instant::now()),
            integrity: globals.iter().map(|_| Integrity::default()).collect(),
            home,
            copies: Mutex::new(Copies { fresh: vec![Fresh::Host; globals.len()], buffer }),
        };
        for (id, global) in (0..).map(GlobalId).zip(globals) {
            instance.poke(id, &global.initial);
        }
        Ok(instance)
    }

    /// All the globals, as the host engine takes them.
    pub fn block(&self) -> NonNull<[u8]> {
        let start = match &self.home {
            Home::Heap(block) => block.start(),
            Home::Mapped(_, start) => start.0,
        };
        NonNull::slice_from_raw_parts(start, self.program.0.layout.bytes as usize)
    }

    fn offset(&self, global: GlobalId) -> u32 {
        self.program.0.layout.offsets[global.index()]
    }

    fn memory(&self, global: GlobalId) -> NonNull<[u8]> {
        // SAFETY: the layout places every global within the block.
        let start = unsafe { self.block().cast::<u8>().add(self.offset(global) as usize) };
        NonNull::slice_from_raw_parts(start, self.program.module()[global].ty.size() as usize)
    }

    /// Shows the host's copy of a global, fresh or not. No kernel may be writing it on the host.
    pub fn peek<T>(&self, global: GlobalId, look: impl FnOnce(&[u8]) -> T) -> T {
        // SAFETY: the memory is the global's. The turn is held, so an invokable is at most waiting for a service.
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
        let Copies { fresh, buffer } = &mut *lock(&self.copies);
        let fresh = &mut fresh[global.index()];
        match (&self.home, buffer, *fresh) {
            (_, _, Fresh::Host) => {}
            (Home::Mapped(..), _, Fresh::Both) if access == Access::Read => {}
            (Home::Mapped(buffer, _), ..) => drop(buffer.map(device_access(access))?),
            (Home::Heap(_), Some(buffer), Fresh::Device) => {
                // SAFETY: the memory is the global's. Nothing uses a stale copy, and the lock keeps other threads out.
                buffer.download(self.offset(global).into(), unsafe { self.memory(global).as_mut() })?;
            }
            (Home::Heap(_), ..) => {}
        }
        *fresh = fresh.after(Fresh::Host, access);
        Ok(())
    }

    /// Brings a global to the host for reading. If that means a wait, the device's report is read first.
    pub fn fetch(&self, core: &Core, global: GlobalId) -> Result<()> {
        if self.awaits_device(global) {
            core.settle()?;
            self.on_host(global, Access::Read)?;
        }
        self.check(global)
    }

    /// Whether the host has to wait before it can use a global.
    pub fn awaits_device(&self, global: GlobalId) -> bool {
        lock(&self.copies).fresh[global.index()] == Fresh::Device || self.integrity[global.index()].is_unsettled()
    }

    /// Fails if a failed launch is known to have left a global incomplete.
    pub fn check(&self, global: GlobalId) -> Result<()> {
        self.integrity[global.index()].check(format_args!("the global `{}`", self.program.module()[global].name))
    }

    /// Gives each incomplete global its initial value.
    pub fn reset_incomplete(&self) -> Result<()> {
        for ((id, global), integrity) in (0..).map(GlobalId).zip(&self.program.module().globals).zip(&self.integrity) {
            if integrity.is_incomplete() {
                self.set(id, &(0..global.ty.size()).map(|at| global.initial_byte(at)).collect::<Vec<_>>())?;
            }
        }
        Ok(())
    }

    /// Replaces a global whole.
    pub fn set(&self, global: GlobalId, bytes: &[u8]) -> Result<()> {
        match self.home {
            Home::Mapped(..) => self.on_host(global, Access::Write)?,
            Home::Heap(_) => lock(&self.copies).fresh[global.index()] = Fresh::Host,
        }
        self.poke(global, bytes);
        self.integrity[global.index()].clear();
        Ok(())
    }

    /// Brings these globals, each with whether it will be written, up to date in the buffer.
    pub fn on_device(&self, gpu: &Gpu, globals: &[(GlobalId, bool)]) -> Result<Buffer> {
        let Copies { fresh, buffer } = &mut *lock(&self.copies);
        let buffer = match buffer {
            Some(buffer) => buffer,
            None => buffer.insert(gpu.device.buffer(self.program.0.layout.bytes.into())?),
        };
        for &(global, writes) in globals {
            let fresh = &mut fresh[global.index()];
            if let (Home::Heap(_), Fresh::Host) = (&self.home, *fresh) {
                self.peek(global, |bytes| buffer.upload(self.offset(global).into(), bytes))?;
            }
            *fresh = fresh.after(Fresh::Device, if writes { Access::Write } else { Access::Read });
        }
        Ok(buffer.clone())
    }

    /// Visits the region of each pointer and handle in the globals.
    pub fn trace(&self, visit: &mut dyn FnMut(u32)) -> Result<()> {
        for (id, global) in (0..).map(GlobalId).zip(&self.program.module().globals) {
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
