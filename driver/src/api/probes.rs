//! What only running code shows of a driver: the self-test, and whether it cuts loops short.

use std::sync::Mutex;

use super::device::Device;
use super::dispatch::Binding;
use crate::spirv::self_test::{GROUPS, Probe};
use crate::spirv::{Module, Patched, loop_probe};
use crate::stream::{FREE_ROUNDS, LoopReport};
use crate::types::{Access, DeviceKind, Result, Verdict, Workaround, lock};
use crate::vulkan::{CacheFile, Placement, fingerprint};

const PROBE_ROUNDS: u32 = 100_000;

/// The verdicts of this process, by fingerprint: some programs open a device for every frame.
static VERDICTS: Mutex<Vec<(u64, Verdict)>> = Mutex::new(Vec::new());

impl Device {
    /// Runs the self-test, which takes up to three dispatches. It fails if the driver will not run them.
    pub fn self_test(&self) -> Result<Verdict> {
        let mut passed = Vec::new();
        for probe in self.probes() {
            passed.extend(probe.passed(&self.run_probe(&probe.code, &probe.initial, GROUPS)?));
        }
        Ok(passed.into_iter().collect())
    }

    /// The result of [`self_test`](Self::self_test), which is run once for each device and driver version, and kept in
    /// [`Options::cache_folder`](crate::Options).
    pub fn verdict(&self) -> Result<Verdict> {
        if let Some(&verdict) = self.0.verdict.get() {
            return Ok(verdict);
        }
        let gpu = &self.0.gpu;
        let key = fingerprint(gpu, self.probes());
        let file = CacheFile::new(gpu, key, "verdict");
        let verdict = match file.read(gpu).and_then(|bytes| bytes.try_into().ok()) {
            Some(bytes) => Verdict(u32::from_le_bytes(bytes)),
            None => {
                let known = lock(&VERDICTS).iter().find(|known| known.0 == key).map(|known| known.1);
                let verdict = known.map_or_else(|| self.self_test(), Ok)?;
                lock(&VERDICTS).extend(known.is_none().then_some((key, verdict)));
                file.write(gpu, verdict.0.to_le_bytes().into());
                verdict
            }
        };
        Ok(*self.0.verdict.get_or_init(|| verdict))
    }

    fn probes(&self) -> Vec<Probe> {
        let may_preserve =
            self.info().features.float_controls32.denorm_preserve || self.0.gpu.needs(Workaround::TryDenormPreserve);
        let doubles = self.info().features.float64.then(|| Probe::doubles(self.info()));
        [Probe::general(self.info())]
            .into_iter()
            .chain(may_preserve.then(Probe::denorm_preserve))
            .chain(doubles)
            .collect()
    }

    /// Runs one of this crate's own shaders on some words, and returns what it made of them.
    fn run_probe(&self, code: &[u32], words: &[u32], groups: u32) -> Result<Vec<u32>> {
        let entry = Module::trusted(code)?.entry_point(None)?.clone();
        let pipeline = self.compile_as_it_is(Patched { entry, words: code.to_vec(), added: Vec::new() }, &[])?;
        let mut bytes: Vec<_> = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
        let buffer = self.buffer(bytes.len() as u64)?;
        buffer.upload(0, &bytes)?;
        // SAFETY: each probe is valid, uses only what the device has, and touches only those words.
        unsafe { self.dispatch(&pipeline, &[Binding::buffer(0, &buffer, Access::Write)], &[], [groups, 1, 1]) }?;
        buffer.download(0, &mut bytes)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect())
    }

    /// After how many rounds in all the driver ends an invocation's loops, if it does.
    ///
    /// The first call runs a probe, except on the drivers of discrete and integrated GPUs, which have no such limit.
    pub fn loop_limit(&self) -> Result<Option<u32>> {
        let is_hardware = matches!(self.info().kind, DeviceKind::Discrete | DeviceKind::Integrated);
        if is_hardware && !self.0.gpu.needs(Workaround::WatchLoops) {
            return Ok(None);
        }
        if let Some(&limit) = self.0.loop_limit.get() {
            return Ok(limit);
        }
        let report = self.run_probe(&loop_probe(), &[PROBE_ROUNDS, 0, 0], 1)?;
        let (tag, rounds) = (report[1], report[2]);
        Ok(*self.0.loop_limit.get_or_init(|| (tag != 0).then(|| rounds - FREE_ROUNDS)))
    }

    /// Waits for all work, and names an entry point whose loops the driver has cut since the last call, if any.
    ///
    /// From a cut until this call, every read fails with [`Error::LoopCut`](crate::Error::LoopCut). After it, reads return whatever the cut
    /// work left behind. Where no loop can have been cut, it returns at once.
    pub fn take_loop_cut(&self) -> Result<Option<String>> {
        let Some(report) = self.0.loop_report.get() else { return Ok(None) };
        self.wait(self.latest())?;
        Ok(report.take_cut_entry())
    }

    pub(super) fn loop_report(&self) -> Result<&LoopReport> {
        match self.0.loop_report.get() {
            Some(report) => Ok(report),
            None => {
                self.allocate(12, Placement::Staging).map(|raw| self.0.loop_report.get_or_init(|| LoopReport::new(raw)))
            }
        }
    }
}
