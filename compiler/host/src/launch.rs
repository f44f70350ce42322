//! Kernels and reductions: cuts a launch into pieces, and runs each piece row by row.

use super::code::{Entry, Export};
use super::context::Cursor;
use super::thread::{Buffer, Run, Thread};
use super::{Access, Cause, Engine, Environment, Failure, workers};
use rsc_ir::Query;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

/// About as many instructions as it takes to wake another thread.
const WORK_FOR_A_THREAD: u64 = 50_000;
/// Enough pieces that threads finish together, though cells differ in cost.
const PIECES_FOR_A_THREAD: u64 = 64;
/// A reduction's pieces depend on nothing but its size, so a sum of floats is the same on every run and machine.
const MAX_ACCUMULATORS: u64 = 256;
/// What they may take together.
const MAX_ACCUMULATOR_BYTES: u64 = 64 << 20;

/// The cells that a kernel or a reduction runs over.
#[derive(Clone, Debug)]
pub struct Launch<'a> {
    /// The full size, with 0 for an absent axis.
    pub dimensions: [u32; 3],
    /// Within the size; `0..1` on an absent axis.
    pub ranges: [Range<u32>; 3],
    /// Handles. The engine asks the environment for their cells and pitches.
    pub inputs: &'a [u32],
    /// A handle, if and only if the kernel has an output.
    pub output: Option<u32>,
    /// With `None`, a kernel that takes user data gets a null pointer.
    pub user_data: Option<&'a [u8]>,
}

impl Engine {
    /// Runs the kernel of this index to its end.
    pub fn launch(
        &self,
        environment: &dyn Environment,
        kernel: usize,
        launch: &Launch<'_>,
        checked: bool,
    ) -> Result<(), Failure> {
        let code = self.code(Export::Kernel(kernel), checked)?;
        let run = Run::new(self, environment, &code, Some(launch.dimensions));
        let grid = Grid::new(environment, &code.entries[0], launch)?;
        let threads = grid.threads(&run);
        let pieces = if threads > 1 { threads as u64 * PIECES_FOR_A_THREAD } else { 1 };
        let user_bytes = self.module.kernels[kernel].user_data.as_ref().map(|ty| ty.size() as usize);
        let user_data = launch.user_data.zip(user_bytes);
        workers::with_stack_for(&code, || {
            grid.for_each_piece(&run, threads, pieces, &|thread, _, cells| {
                let mut copy = user_data.map(|(data, bytes)| Buffer::holding(data, bytes)).transpose()?;
                grid.run_cells(thread, cells, copy.as_mut())
            })
        })
    }

    /// Runs the reduction of this index, and gives the bytes of its result.
    pub fn reduce(
        &self,
        environment: &dyn Environment,
        reduction: usize,
        launch: &Launch<'_>,
        checked: bool,
    ) -> Result<Vec<u8>, Failure> {
        let code = self.code(Export::Reduction(reduction), checked)?;
        let [initializer, accumulate, combine, outconverter] = &code.entries[..] else {
            unreachable!("a reduction has four functions")
        };
        let run = Run::new(self, environment, &code, Some(launch.dimensions));
        let grid = Grid::new(environment, accumulate, launch)?;
        let reduction = &self.module.reductions[reduction];
        let bytes = u64::from(reduction.accumulator.size());
        // A piece must do enough to pay for making and combining its accumulator.
        let worthwhile = grid.cells / (WORK_FOR_A_THREAD / code.cost).max(bytes / 4).max(1);
        let pieces = worthwhile.min(MAX_ACCUMULATORS).min(MAX_ACCUMULATOR_BYTES / bytes.max(1));
        let fresh = |thread: &mut Thread<'_>| {
            let mut accumulator = Buffer::zeroed(bytes as usize)?;
            thread.call_with(initializer, &mut [&mut accumulator]).map(|()| accumulator)
        };
        workers::with_stack_for(&code, || {
            let partial = Mutex::new(Vec::new());
            grid.for_each_piece(&run, grid.threads(&run), pieces, &|thread, piece, cells| {
                let mut accumulator = fresh(thread)?;
                grid.run_cells(thread, cells, Some(&mut accumulator))?;
                partial.lock().unwrap_or_else(PoisonError::into_inner).push((piece, accumulator));
                Ok(())
            })?;
            let mut partial = partial.into_inner().unwrap_or_else(PoisonError::into_inner);
            partial.sort_by_key(|&(piece, _)| piece);
            let mut partial = partial.into_iter().map(|(_, accumulator)| accumulator);
            let mut thread = Thread::new(&run);
            let mut total = partial.next().map_or_else(|| fresh(&mut thread), Ok)?;
            partial.try_for_each(|mut other| thread.call_with(combine, &mut [&mut total, &mut other]))?;
            let mut result = Buffer::zeroed(reduction.result.size() as usize)?;
            thread.call_with(outconverter, &mut [&mut result, &mut total])?;
            Ok(result.contents().to_vec())
        })
    }
}

/// An input or the output.
struct Operand {
    /// Its place among the entry point's pointers.
    position: usize,
    /// At the first cell of the allocation.
    origin: Cursor,
    /// Bytes for a step along each axis.
    pitches: [usize; 3],
}

// SAFETY: The environment keeps the memory valid for the run, on any thread; only generated code touches it.
unsafe impl Sync for Operand {}

/// Work on a piece, given its number and its cells.
type PieceWork<'w> = dyn Fn(&mut Thread<'_>, u64, Range<u64>) -> Result<(), Failure> + Sync + 'w;

/// A launch whose own cells are known to lie in their allocations. Cells are numbered in storage order.
struct Grid<'a> {
    entry: &'a Entry,
    ranges: [Range<u32>; 3],
    cells: u64,
    operands: Vec<Operand>,
}

impl<'a> Grid<'a> {
    fn new(environment: &dyn Environment, entry: &'a Entry, launch: &Launch<'_>) -> Result<Self, Cause> {
        let ranges = launch.ranges.clone();
        let cells = ranges.iter().fold(1u64, |cells, range| cells.saturating_mul(range.len() as u64));
        let inputs = launch.inputs.iter().map(|&input| (input, Access::Read));
        let mut handles = inputs.chain(launch.output.map(|output| (output, Access::Write)));
        let mut operands = Vec::new();
        for (position, pointer) in entry.shape.pointers.iter().enumerate().filter(|(_, pointer)| pointer.steps) {
            let (region, access) = handles.next().ok_or(Cause::Null)?;
            let memory = environment.region(region, access)?.ok_or(Cause::Dangling)?;
            let pitches = [Query::CellBytes, Query::RowPitch, Query::SlicePitch];
            let pitches = pitches.map(|query| environment.query(region, query) as usize);
            let to_last =
                |(range, pitch): (&Range<u32>, usize)| u128::from(range.end.saturating_sub(1)) * pitch as u128;
            let last: u128 = ranges.iter().zip(pitches).map(to_last).sum();
            if last + u128::from(pointer.own_bytes) > memory.len() as u128 {
                return Err(Cause::OutOfRange);
            }
            let origin = Cursor { base: memory.as_ptr().cast(), offset: 0, step: pitches[0], region };
            operands.push(Operand { position, origin, pitches });
        }
        Ok(Self { entry, ranges, cells, operands })
    }

    fn threads(&self, run: &Run<'_>) -> usize {
        match (self.cells.saturating_mul(run.code.cost) / WORK_FOR_A_THREAD).min(self.cells) {
            0 | 1 => 1,
            worthwhile => worthwhile.min(workers::count() as u64) as usize,
        }
    }

    /// Runs at most `pieces` pieces. Of several failures it gives that of the first cell, whatever the threads did.
    fn for_each_piece(&self, run: &Run<'_>, threads: usize, pieces: u64, work: &PieceWork<'_>) -> Result<(), Failure> {
        let size = self.cells.div_ceil(pieces.max(1)).max(1);
        let pieces = self.cells.div_ceil(size);
        let next = AtomicU64::new(0);
        let failures = Mutex::new(Vec::new());
        let regions: Vec<_> = self.operands.iter().map(|operand| operand.origin.region).collect();
        let note = |piece: u64, result: Result<(), Failure>| {
            if let Err(failure) = result {
                next.fetch_max(pieces, Ordering::Relaxed);
                failures.lock().unwrap_or_else(PoisonError::into_inner).push((piece, failure));
            }
        };
        workers::share(threads.min(pieces as usize), &|| {
            let mut thread = Thread::new(run);
            note(0, thread.open_bins(&regions, self.cells / threads as u64).map_err(Failure::from));
            while let Some(piece) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&piece| piece < pieces) {
                let start = piece * size;
                note(piece, work(&mut thread, piece, start..start + size.min(self.cells - start)));
            }
            note(pieces, thread.merge_bins().map_err(Failure::from));
        });
        let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
        failures.into_iter().min_by_key(|&(piece, _)| piece).map_or(Ok(()), |(_, failure)| Err(failure))
    }

    /// `buffer` is for the one pointer that does not step: user data or an accumulator.
    fn run_cells(
        &self,
        thread: &mut Thread<'_>,
        mut cells: Range<u64>,
        mut buffer: Option<&mut Buffer>,
    ) -> Result<(), Failure> {
        let buffer_bytes = buffer.as_ref().map_or(0, |buffer| buffer.contents().len());
        thread.with_buffers(buffer.as_mut_slice(), |thread, cursors| {
            for (pointer, cursor) in self.entry.shape.pointers.iter().zip(&mut thread.context.cursors) {
                assert!(pointer.steps || pointer.own_bytes as usize <= buffer_bytes);
                *cursor = cursors.first().copied().unwrap_or(Cursor::NULL);
            }
            let [width, height] = [0, 1].map(|axis| self.ranges[axis].len() as u64);
            let row = cells.start / width;
            let mut at = [cells.start % width, row % height, row / height];
            while !cells.is_empty() {
                let count = (width - at[0]).min(cells.end - cells.start);
                let cell = [0, 1, 2].map(|axis| self.ranges[axis].start + at[axis] as u32);
                thread.context.cell = cell;
                thread.context.row_end = cell[0] + count as u32;
                for operand in &self.operands {
                    let offset = (0..3).map(|axis| cell[axis] as usize * operand.pitches[axis]).sum();
                    thread.context.cursors[operand.position] = Cursor { offset, ..operand.origin };
                }
                // SAFETY: `Grid::new` checked the last cell of each operand, and the assertion above the buffer.
                unsafe { thread.call(self.entry) }?;
                cells.start += count;
                at = if at[1] + 1 < height { [0, at[1] + 1, at[2]] } else { [0, 0, at[2] + 1] };
            }
            Ok(())
        })
    }
}
