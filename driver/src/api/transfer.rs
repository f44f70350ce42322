//! Uploads, downloads and copies.
//!
//! On unified memory the host copies in place. Otherwise a large transfer goes in chunks through reused staging
//! buffers, so that the host's copy of one chunk overlaps the bus's copy of another, and a very large one is shared
//! among a few threads, since one core copies more slowly than the bus does.

use std::ops::Range;
use std::sync::{Arc, PoisonError};

use ash::vk;

use super::buffer::Buffer;
use super::device::Device;
use crate::stream::{BLOCK_BYTES, Batch, Site, Timed, TrackedBuffer, Use};
use crate::types::{Access, Extent, Layout, Region, Result, lock, overlap, pieces, require};
use crate::vulkan::Placement;

const CHUNK_BYTES: u64 = 4 << 20;
/// With this many chunks in use, an upload waits for one.
const MOST_CHUNKS: usize = 16;
const MOST_THREADS: usize = 4;
/// The least that is worth a thread.
const THREAD_BYTES: usize = 16 << 20;

impl Device {
    /// Copies a box of bytes on the device. Source and destination may overlap.
    pub fn copy(&self, source: &Buffer, from: Layout, destination: &Buffer, to: Layout, extent: Extent) -> Result<()> {
        require!(self.same_as(&source.0.device), "the source of a copy belongs to another device");
        require!(self.same_as(&destination.0.device), "the destination of a copy belongs to another device");
        let (read, written) = (Region::new(from, extent, source.size())?, Region::new(to, extent, destination.size())?);
        let all = 0..read.size();
        if all.is_empty() {
            return Ok(());
        }
        let uses = [source.transfer(&read, &all, Access::Read), destination.transfer(&written, &all, Access::Write)];
        if source.same_as(destination) && overlap(&uses[0].range, &uses[1].range) {
            let between = self.buffer(read.size())?;
            let packed = Layout { offset: 0, row_pitch: extent.row_bytes, slice_pitch: extent.row_bytes * extent.rows };
            self.copy(source, from, &between, packed, extent)?;
            return self.copy(&between, packed, destination, to, extent);
        }
        let runs = pieces(all, read.run.min(written.run));
        let runs = runs.map(|run| (read.locate(run.start), written.locate(run.start), run));
        record_copy(self.stream()?.record(&uses, Timed::Yes)?, source.0.raw.raw, destination.0.raw.raw, runs);
        Ok(())
    }

    /// Takes a staging chunk that nothing else uses. With `patient`, waits for one in preference to making too many.
    fn chunk(&self, patient: bool) -> Result<Arc<TrackedBuffer>> {
        loop {
            let mut stream = lock(&self.0.stream);
            stream.poll()?;
            let completed = stream.completed();
            drop(stream);
            let chunks = lock(&self.0.chunks);
            if let Some(free) = chunks.iter().find(|chunk| Arc::strong_count(chunk) == 1) {
                return Ok(free.clone());
            }
            let busy = chunks.iter().map(|chunk| lock(&chunk.usage).last_use).filter(|&serial| serial > completed);
            let oldest = busy.min().filter(|_| patient && chunks.len() >= MOST_CHUNKS);
            drop(chunks);
            match oldest {
                Some(serial) => self.wait(serial)?,
                None => break,
            }
        }
        let chunk = TrackedBuffer::new(self.allocate(CHUNK_BYTES, Placement::Bulk)?, None);
        lock(&self.0.chunks).push(chunk.clone());
        Ok(chunk)
    }
}

impl Buffer {
    /// Writes `bytes` at `offset`, in order with the recorded work and without waiting for it.
    pub fn upload(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.upload_strided(Layout::at(offset), Extent::bytes(bytes.len() as u64), bytes)
    }

    /// Fills `bytes` from `offset`, once the work that writes this buffer is done.
    pub fn download(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.download_strided(Layout::at(offset), Extent::bytes(bytes.len() as u64), bytes)
    }

    /// Like [`upload`](Self::upload), for a box whose rows lie end to end in `packed`.
    pub fn upload_strided(&self, layout: Layout, extent: Extent, packed: &[u8]) -> Result<()> {
        let region = self.region(layout, extent, packed.len())?;
        if packed.is_empty() {
            return Ok(());
        }
        let raw = &self.0.raw;
        let skips_zeros = region.size() == raw.size && std::mem::take(&mut lock(&raw.usage).needs_zeros);
        let result = self.write(&region, packed);
        match result {
            Ok(()) => raw.gpu.tallies.bytes_uploaded.add(region.size()),
            // What the memory held before it was this buffer's must not show.
            Err(_) if skips_zeros => lock(&raw.usage).needs_zeros = true,
            Err(_) => {}
        }
        result
    }

    /// Like [`download`](Self::download), for a box whose rows will lie end to end in `packed`.
    pub fn download_strided(&self, layout: Layout, extent: Extent, packed: &mut [u8]) -> Result<()> {
        let region = self.region(layout, extent, packed.len())?;
        if self.map(Access::Read)?.is_some() {
            let _guard = self.0.host_copies.read().unwrap_or_else(PoisonError::into_inner);
            for run in pieces(0..region.size(), region.run) {
                let (from, to) = (self.0.raw.host(region.locate(run.start)), &mut packed[indices(&run, 0)]);
                // SAFETY: the run is within the buffer, whose recorded writers have finished.
                unsafe { from.as_ptr().copy_to_nonoverlapping(to.as_mut_ptr(), to.len()) };
            }
        } else {
            let share = share(packed.len());
            in_parallel(packed.chunks_mut(share), |index, part| self.unstage(&region, (index * share) as u64, part))?;
        }
        self.0.raw.gpu.tallies.bytes_downloaded.add(region.size());
        Ok(())
    }

    fn region(&self, layout: Layout, extent: Extent, given: usize) -> Result<Region> {
        let region = Region::new(layout, extent, self.size())?;
        require!(region.size() == given as u64, "{extent:?} has {} bytes, but {given} were given", region.size());
        Ok(region)
    }

    fn transfer(&self, region: &Region, packed: &Range<u64>, access: Access) -> Use<'_> {
        Use { buffer: &self.0.raw, range: region.span(packed.clone()), access, site: Site::Transfer }
    }

    fn write(&self, region: &Region, packed: &[u8]) -> Result<()> {
        let (raw, device) = (&self.0.raw, &self.0.device);
        let all = 0..region.size();
        if device.info().unified_memory && self.is_idle()? && self.map(Access::Write)?.is_some() {
            let _guard = self.0.host_copies.write().unwrap_or_else(PoisonError::into_inner);
            for run in pieces(all, region.run) {
                let from = &packed[indices(&run, 0)];
                // SAFETY: the run is within the buffer, whose recorded users have finished.
                unsafe {
                    raw.host(region.locate(run.start)).as_ptr().copy_from_nonoverlapping(from.as_ptr(), from.len())
                };
            }
            Ok(())
        } else if region.size() <= BLOCK_BYTES {
            let mut stream = device.stream()?;
            let batch = stream.record(&[self.transfer(region, &all, Access::Write)], Timed::No)?;
            let (source, start) = batch.arena.stage(&raw.gpu, packed)?;
            let runs = pieces(all, region.run).map(|run| (start + run.start, region.locate(run.start), run));
            record_copy(batch, source, raw.raw, runs);
            Ok(())
        } else {
            let share = share(packed.len());
            in_parallel(packed.chunks(share), |index, part| self.stage(region, (index * share) as u64, part))
        }
    }

    fn is_idle(&self) -> Result<bool> {
        let mut stream = lock(&self.0.device.0.stream);
        stream.poll()?;
        Ok(lock(&self.0.raw.usage).last_use <= stream.completed())
    }

    /// Uploads the packed bytes from `start` on, a chunk at a time.
    fn stage(&self, region: &Region, start: u64, part: &[u8]) -> Result<()> {
        for piece in pieces(start..start + part.len() as u64, CHUNK_BYTES) {
            let (chunk, bytes) = (self.0.device.chunk(true)?, &part[indices(&piece, start)]);
            // SAFETY: the piece is no larger than the chunk, which neither the device nor another thread uses.
            unsafe { chunk.host(0).as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            chunk.flush(bytes.len() as u64)?;
            self.submit_chunk(region, &piece, &chunk, Access::Write)?;
        }
        Ok(())
    }

    /// Downloads the packed bytes from `start` on. The next chunk is on its way while the last is copied out.
    fn unstage(&self, region: &Region, start: u64, part: &mut [u8]) -> Result<()> {
        let mut requests = pieces(start..start + part.len() as u64, CHUNK_BYTES).map(|piece| {
            let chunk = self.0.device.chunk(false)?;
            self.submit_chunk(region, &piece, &chunk, Access::Read).map(|serial| (piece, chunk, serial))
        });
        let mut next = requests.next().transpose()?;
        while let Some((piece, chunk, serial)) = next {
            next = requests.next().transpose()?;
            self.0.device.wait_to_read(serial)?;
            let bytes = &mut part[indices(&piece, start)];
            chunk.invalidate(bytes.len() as u64)?;
            // SAFETY: the device has filled that much of the chunk, and only this thread has taken it.
            unsafe { chunk.host(0).as_ptr().copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        }
        Ok(())
    }

    /// Submits a copy between packed bytes of this buffer and the start of a chunk, and returns the batch's number.
    fn submit_chunk(
        &self,
        region: &Region,
        piece: &Range<u64>,
        chunk: &Arc<TrackedBuffer>,
        access: Access,
    ) -> Result<u64> {
        let mut stream = self.0.device.stream()?;
        let batch = stream.record(&[self.transfer(region, piece, access)], Timed::No)?;
        // A chunk is reused only after its batch has retired, so it has no hazards.
        batch.hold(chunk, &mut lock(&chunk.usage));
        let runs =
            pieces(piece.clone(), region.run).map(|run| (run.start - piece.start, region.locate(run.start), run));
        match access {
            Access::Write => record_copy(batch, chunk.raw, self.0.raw.raw, runs),
            Access::Read => record_copy(batch, self.0.raw.raw, chunk.raw, runs.map(|(to, from, run)| (from, to, run))),
        }
        stream.flush()?;
        Ok(stream.latest())
    }
}

/// Records copies, each given by its source offset, its destination offset and its packed bytes.
fn record_copy(batch: &Batch, from: vk::Buffer, to: vk::Buffer, runs: impl Iterator<Item = (u64, u64, Range<u64>)>) {
    let describe = |(src_offset, dst_offset, run): (_, _, Range<u64>)| vk::BufferCopy {
        src_offset,
        dst_offset,
        size: run.end - run.start,
    };
    // The validation layers compare each region of a command with every other.
    let mut regions = runs.map(describe).peekable();
    while regions.peek().is_some() {
        let group: smallvec::SmallVec<[_; 4]> = regions.by_ref().take(256).collect();
        // SAFETY: the batch is recording and holds both buffers; `Region` keeps the runs within them and apart.
        unsafe { batch.gpu.raw.cmd_copy_buffer(batch.commands, from, to, &group) };
    }
}

fn indices(range: &Range<u64>, origin: u64) -> Range<usize> {
    (range.start - origin) as usize..(range.end - origin) as usize
}

/// How many bytes of a transfer each thread takes.
fn share(size: usize) -> usize {
    let threads = match size / THREAD_BYTES {
        0 | 1 => 1,
        wanted => wanted.min(MOST_THREADS).min(std::thread::available_parallelism().map_or(1, usize::from)),
    };
    size.max(1).div_ceil(threads).next_multiple_of(CHUNK_BYTES as usize)
}

/// Runs `work` on each part: on this thread for the first, and on a new one for each of the others.
fn in_parallel<T: Send>(
    mut parts: impl Iterator<Item = T>,
    work: impl Fn(usize, T) -> Result<()> + Sync,
) -> Result<()> {
    let Some(first) = parts.next() else { return Ok(()) };
    std::thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (1..).zip(parts).map(|(index, part)| scope.spawn(move || work(index, part))).collect();
        let mut result = work(0, first);
        for thread in threads {
            result = result.and(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        result
    })
}
