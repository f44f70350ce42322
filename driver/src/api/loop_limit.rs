//! Finding out whether the driver cuts loops short, and whether it has.

use super::device::Device;
use super::dispatch::Binding;
use crate::spirv::loop_check::{add_last_loop, empty_module};
use crate::spirv::{BindingKind, EntryPoint, Module, support};
use crate::stream::{FREE_ROUNDS, LoopReport};
use crate::types::{Access, DeviceKind, Error, Result};
use crate::vulkan::Placement;

const PROBE_ROUNDS: u32 = 100_000;

impl Device {
    /// After how many rounds in all the driver ends an invocation's loops, if it does.
    ///
    /// The first call runs a probe, except on discrete and integrated GPUs, which have no such limit.
    pub fn loop_limit(&self) -> Result<Option<u32>> {
        if matches!(self.info().kind, DeviceKind::Discrete | DeviceKind::Integrated) {
            return Ok(None);
        }
        if let Some(&limit) = self.0.loop_limit.get() {
            return Ok(limit);
        }
        let module = Module::from_words(&add_last_loop(&empty_module(), 0, 1))?;
        let pipeline = self.compile(&module, 0, &[], false)?;
        let words = self.buffer(12)?;
        let mut bytes = [PROBE_ROUNDS, 0, 0].map(u32::to_ne_bytes);
        words.upload(0, bytes.as_flattened())?;
        // SAFETY: the module is the one made here, and touches only those words.
        unsafe { self.dispatch(&pipeline, &[Binding::buffer(0, &words, Access::Write)], &[], [1; 3]) }?;
        words.download(0, bytes.as_flattened_mut())?;
        let [_, tag, rounds] = bytes.map(u32::from_ne_bytes);
        Ok(*self.0.loop_limit.get_or_init(|| (tag != 0).then(|| rounds - FREE_ROUNDS)))
    }

    /// Waits for all work, and names an entry point whose loops the driver has cut since the last call, if any.
    ///
    /// From a cut until this call, every read fails with [`Error::LoopCut`]. After it, reads return whatever the cut
    /// work left behind. Where no loop can have been cut, it returns at once.
    pub fn take_loop_cut(&self) -> Result<Option<String>> {
        let Some(report) = self.0.loop_report.get() else { return Ok(None) };
        self.wait(self.latest())?;
        Ok(report.take_cut_entry())
    }

    /// Makes the one entry point of `words` report a cut, and returns the binding of set 0 that it needs for that.
    pub(super) fn watch_loops(&self, entry: &EntryPoint, words: &mut Vec<u32>) -> Result<u32> {
        let real = &self.0.gpu.adapter.info;
        if support::descriptors(entry, BindingKind::Storage) >= real.limits.storage_buffers.into() {
            return Err(Error::Unsupported(format!(
                "`{}` cannot run on {}, which may cut its loops: no storage buffer is left to report that",
                entry.name, real.name
            )));
        }
        let report = match self.0.loop_report.get() {
            Some(report) => report,
            None => self
                .allocate(12, Placement::Staging)
                .map(|raw| self.0.loop_report.get_or_init(|| LoopReport::new(raw)))?,
        };
        let binding = entry.bindings.iter().rfind(|last| last.set == 0).map_or(0, |last| last.binding + 1);
        *words = add_last_loop(words, binding, report.tag(&entry.name));
        Ok(binding)
    }
}
