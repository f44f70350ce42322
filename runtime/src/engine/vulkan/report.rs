//! The buffer in which kernels leave their faults and `rsDebug` lines, and the wait that reads it.

use super::Gpu;
use crate::engine::job::{Events, Job, debug};
use crate::memory::{Batch, Instance, Stamp};
use crate::program::Program;
use crate::types::{Error, Fault, Result, lock};
use rsc_driver::{Buffer, Device};
use rsc_host::Cause;
use rsc_ir::{GlobalId, Routine, Span};
use rsc_spirv::abi::report;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

/// The different routines that may have unread reports, which each launch searches.
const MAX_UNREAD: usize = 64;

pub(crate) struct Report(Mutex<Unread>);

struct Unread {
    device: Device,
    /// The launches since the last wait, if there are any.
    batch: Option<Batch>,
    /// Made on first use.
    buffer: Option<Buffer>,
    /// What has run since the buffer was last read, by tag, with the number of its first launch.
    routines: Vec<(Program, Routine, u64)>,
    /// Whose globals the labels of the lines point into.
    printer: Option<Arc<Instance>>,
}

impl Report {
    pub(super) fn new(device: &Device) -> Self {
        let (batch, buffer, routines, printer) = Default::default();
        Self(Mutex::new(Unread { device: device.clone(), batch, buffer, routines, printer }))
    }

    /// For what the launch that is being recorded writes.
    pub(super) fn stamp(&self, gpu: &Gpu) -> Stamp {
        lock(&self.0).batch.get_or_insert_default().stamp(gpu.launches.load(Relaxed))
    }

    /// The buffer and the tag for a launch that may write a report.
    pub(super) fn enter(&self, gpu: &Gpu, job: &Job<'_>, prints: bool) -> Result<(Buffer, u32)> {
        let mut unread = lock(&self.0);
        let other_printer = prints && unread.printer.as_ref().is_some_and(|other| !Arc::ptr_eq(other, job.instance));
        if other_printer || unread.routines.len() == MAX_UNREAD {
            unread.drain(job.resources.events)?;
        }
        let buffer = match &unread.buffer {
            Some(buffer) => buffer.clone(),
            None => unread.buffer.insert(gpu.device.buffer(u64::from(report::WORDS) * 4)?).clone(),
        };
        if prints && unread.printer.is_none() {
            unread.printer = Some(job.instance.clone());
        }
        let program = &job.instance.program;
        let same = |(known, routine, _): &(Program, Routine, u64)| known.same_as(program) && *routine == job.routine;
        let tag = unread.routines.iter().position(same).unwrap_or_else(|| {
            unread.routines.push((program.clone(), job.routine, gpu.launches.load(Relaxed)));
            unread.routines.len() - 1
        });
        Ok((buffer, tag as u32))
    }

    /// Waits for the launches that may have reported, prints their lines, and fails with the first fault.
    pub fn drain(&self, events: &Events) -> Result<()> {
        lock(&self.0).drain(events)
    }

    /// Drains if there may be lines, which must come out before a later line from the host.
    pub fn drain_lines(&self, events: &Events) -> Result<()> {
        let mut unread = lock(&self.0);
        if unread.printer.is_some() { unread.drain(events) } else { Ok(()) }
    }
}

impl Unread {
    fn drain(&mut self, events: &Events) -> Result<()> {
        if self.batch.is_none() {
            return Ok(());
        }
        if let Some(entry) = self.device.take_loop_cut()? {
            let limit = self.device.loop_limit()?.unwrap_or_default();
            // The driver does not say which launch it cut.
            let error = Error::from(rsc_driver::Error::LoopCut { entry, limit });
            self.judge(Some((0, error.clone())));
            return self.read(events).and(Err(error));
        }
        let fault = self.read(events)?;
        self.judge(fault.clone());
        fault.map_or(Ok(()), |(_, error)| Err(error))
    }

    fn judge(&mut self, failure: Option<(u64, Error)>) {
        if let Some(batch) = self.batch.take() {
            batch.judge(failure);
        }
    }

    /// Prints the lines, and gives the fault with the first launch that may have had it.
    fn read(&mut self, events: &Events) -> Result<Option<(u64, Error)>> {
        let Some(buffer) = self.buffer.as_ref().filter(|_| !self.routines.is_empty()) else { return Ok(None) };
        let mut header = [0u32; report::LINES as usize];
        buffer.download(0, bytemuck::bytes_of_mut(&mut header))?;
        let mut lines = vec![0u32; header[report::USED as usize].min(report::WORDS - report::LINES) as usize];
        if !lines.is_empty() {
            buffer.download(size_of_val(&header) as u64, bytemuck::cast_slice_mut(&mut lines))?;
        }
        if header.iter().any(|&word| word != 0) {
            buffer.upload(0, &vec![0; size_of_val(&header) + size_of_val(&lines[..])])?;
        }
        // Only now is it forgotten, so a failure above loses nothing.
        let (routines, printer) = (std::mem::take(&mut self.routines), self.printer.take());
        if let Some(printer) = printer {
            print_lines(events, &printer, &lines);
        }
        if let dropped @ 1.. = header[report::DROPPED as usize] {
            events.debug(&format!("rsDebug: {dropped} more lines were dropped, because the GPU's buffer was full"));
        }
        let &[number, span, tag, x, y, z] =
            header[report::FAULT as usize..].first_chunk().expect("the header has a fault");
        let Some(index) = number.checked_sub(1) else { return Ok(None) };
        let (program, routine, first) = routines.get(tag as usize).unwrap_or(&routines[0]);
        let cause = match rsc_ir::Fault::ALL.get(index as usize) {
            Some(rsc_ir::Fault::Null) => Cause::Null.to_string(),
            Some(rsc_ir::Fault::EndlessLoop) => Cause::EndlessLoop.to_string(),
            _ => Cause::OutOfRange.to_string(),
        };
        let location = program.module().describe(Span(span)).to_string();
        let fault = Fault { function: program.signature(*routine).name.into(), location, cell: Some([x, y, z]), cause };
        Ok(Some((*first, fault.into())))
    }
}

fn print_lines(events: &Events, printer: &Instance, mut words: &[u32]) {
    while let Some(&[_, region, offset, code, ref values @ ..]) =
        words.first().and_then(|&length| words.split_off(..length as usize))
    {
        let globals = printer.program.module().globals.len();
        let label = GlobalId::from_region(region).filter(|global| global.index() < globals).map(|global| {
            printer.peek(global, |bytes| {
                bytes.iter().copied().skip(offset as usize).take_while(|&byte| byte != 0).collect()
            })
        });
        debug::print(events, &label.unwrap_or_else(|| b"(null)".to_vec()), code, values);
    }
}
