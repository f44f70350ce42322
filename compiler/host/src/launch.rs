//! Kernels and reductions: cuts a launch into pieces, and runs each piece row by row.

use super::code::{EntryPoint, Export, MachineCode};
use super::context::{Cursor, View};
use super::joining::Indexed;
use super::pieces::{Pieces, Share};
use super::thread::{Buffer, Run, Thread};
use super::{Access, Cause, Engine, Environment, Failure, workers};
use rsc_ir::{MAX_DIMENSION, Query};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Less work than this is done sooner than another thread can start on it.
const TIME_FOR_A_THREAD: Duration = Duration::from_micros(25);
/// A thread that set out alone then calls for others: the guess may be far too low, as when a loop's limit has grown.
const PATIENCE: Duration = TIME_FOR_A_THREAD.saturating_mul(8);
/// About as many instructions of single cells as take that long.
const WORK_FOR_A_THREAD: u64 = 50_000;
/// Enough pieces that threads finish together, though cells and cores differ in speed.
const PIECES_FOR_A_THREAD: u64 = 32;
/// Enough that a thread which set out alone soon notices that it needs help.
const PIECES_ALONE: u64 = 16;
/// In a piece of this many, starting and ending cost little.
const LONG_PIECE_CELLS: u64 = 256;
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
        let general = self.code(Export::Kernel(kernel), checked)?;
        let Some(settings) = self.settings(environment, &general) else {
            return self.launch_code(environment, kernel, launch, &general);
        };
        let (slot, start) = (self.slot(Export::Kernel(kernel), checked), Instant::now());
        let variant = slot.variants().favoured_code(&settings);
        let code = variant.as_ref().unwrap_or(&general);
        let result = self.launch_code(environment, kernel, launch, code);
        let picoseconds = code.picoseconds.load(Ordering::Relaxed);
        slot.variants().note_launch(&settings, start.elapsed(), variant.is_some(), picoseconds);
        result
    }

    fn launch_code(
        &self,
        environment: &dyn Environment,
        kernel: usize,
        launch: &Launch<'_>,
        code: &MachineCode,
    ) -> Result<(), Failure> {
        let run = Run::new(self, environment, code, Some(launch.dimensions));
        let mut grid = Grid::new(environment, &code.entries[0], launch)?;
        let is_packed = |&Indexed { holder, step }: &Indexed| {
            let ask = |query| environment.query(self.read_word(environment, holder), query);
            step.unwrap_or_else(|| ask(Query::CellBytes)).checked_mul(launch.ranges[0].end)
                == Some(ask(Query::RowPitch))
        };
        let joined_width = code.indexed.as_ref().filter(|it| it.iter().all(is_packed)).and_then(|_| grid.join_rows());
        let threads = grid.threads(&run);
        let size = if grid.most_threads(&run) == 1 { grid.cells } else { grid.piece_size(threads as u64) };
        let user_bytes = self.module.kernels[kernel].user_data.as_ref().map(|ty| ty.size() as usize);
        let user_data = launch.user_data.zip(user_bytes);
        let mut result = workers::with_stack_for(code, || {
            grid.for_each_piece(&run, threads, size, &|thread, _, cells| {
                let mut copy = user_data.map(|(data, bytes)| Buffer::holding(data, bytes)).transpose()?;
                grid.run_cells(thread, cells, copy.as_mut())
            })
        });
        if let (Err(Failure { cell: Some([x, y, _]), .. }), Some(width)) = (&mut result, joined_width) {
            (*x, *y) = (*x % width, *y + *x / width);
        }
        result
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
        // With one accumulator, the function for groups finds no room and gives up.
        let lanes = accumulate.groups.first().filter(|_| pieces > 1).map_or(1, |groups| groups.cells as usize);
        let fresh = |thread: &mut Thread<'_>| {
            let mut accumulator = Buffer::zeroed(bytes as usize)?;
            thread.call_with(initializer, &mut [&mut accumulator]).map(|()| accumulator)
        };
        workers::with_stack_for(&code, || {
            let partial = Mutex::new(Vec::new());
            grid.for_each_piece(
                &run,
                grid.threads(&run),
                grid.cells.div_ceil(pieces.max(1)),
                &|thread, piece, cells| {
                    let mut spread = Buffer::holding(&fresh(thread)?.contents().repeat(lanes), 0)?;
                    grid.run_cells(thread, cells, Some(&mut spread))?;
                    let lane =
                        |index| Buffer::holding(&spread.contents()[index * bytes as usize..][..bytes as usize], 0);
                    let mut accumulator = lane(0)?;
                    (1..lanes)
                        .try_for_each(|index| thread.call_with(combine, &mut [&mut accumulator, &mut lane(index)?]))?;
                    partial.lock().unwrap_or_else(PoisonError::into_inner).push((piece, accumulator));
                    Ok(())
                },
            )?;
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

impl MachineCode {
    /// How long so many cells should take on all threads, going by the last launch, or else by a low guess.
    pub(crate) fn time_for(&self, cells: u64) -> Duration {
        const PICOSECONDS_FOR_AN_INSTRUCTION: u64 = 30;
        let each = match self.picoseconds.load(Ordering::Relaxed) {
            0 => self.cost * PICOSECONDS_FOR_AN_INSTRUCTION,
            measured => measured,
        };
        Duration::from_nanos(cells.saturating_mul(each) / 1000 / cells.clamp(1, workers::count() as u64))
    }
}

/// An input or the output.
struct Operand {
    /// Its place among the entry point's pointers.
    position: usize,
    /// At the first cell of the allocation.
    origin: Cursor,
    bytes: u32,
    access: Access,
    /// Bytes for a step along each axis.
    pitches: [usize; 3],
}

// SAFETY: The environment keeps the memory valid for the run, on any thread; only generated code touches it.
unsafe impl Sync for Operand {}

/// Work on a piece, given its number and its cells.
type PieceWork<'w> = dyn Fn(&mut Thread<'_>, u64, Range<u64>) -> Result<(), Failure> + Sync + 'w;

/// A launch whose own cells are known to lie in their allocations. Cells are numbered in storage order.
struct Grid<'a> {
    entry: &'a EntryPoint,
    ranges: [Range<u32>; 3],
    cells: u64,
    /// The cells in a row, before any are joined.
    width: u64,
    operands: Vec<Operand>,
}

impl<'a> Grid<'a> {
    fn new(environment: &dyn Environment, entry: &'a EntryPoint, launch: &Launch<'_>) -> Result<Self, Cause> {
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
            operands.push(Operand {
                position,
                origin,
                bytes: u32::try_from(memory.len()).unwrap_or(u32::MAX),
                access,
                pitches,
            });
        }
        Ok(Self { entry, width: ranges[0].len() as u64, ranges, cells, operands })
    }

    /// Makes one row of each slice's, if they follow one another in every operand. Gives the width that they had.
    fn join_rows(&mut self) -> Option<u32> {
        let [across, down, _] = &mut self.ranges;
        let width = across.end;
        let is_packed = |operand: &Operand| operand.pitches[1] == width as usize * operand.pitches[0];
        (across.start == 0 && self.cells > 0 && self.operands.iter().all(is_packed)).then_some(())?;
        across.end = width.checked_mul(down.len() as u32).filter(|&cells| cells <= MAX_DIMENSION)?;
        down.end = down.start + 1;
        Some(width)
    }

    /// The most threads that the launch may have.
    fn most_threads(&self, run: &Run<'_>) -> usize {
        let is_ordered = run.code.order.is_some_and(|it| it.matters(self.ranges.clone().map(|axis| axis.len() as u32)));
        self.cells.min(if is_ordered { 1 } else { workers::count() as u64 }) as usize
    }

    /// How many it deserves, going by the last launch of the same code, or else by a guess.
    fn threads(&self, run: &Run<'_>) -> usize {
        let worthwhile = match run.code.picoseconds.load(Ordering::Relaxed) {
            0 => self.cells.saturating_mul(run.code.cost) / WORK_FOR_A_THREAD,
            each => self.cells.saturating_mul(each) / (1000 * TIME_FOR_A_THREAD.as_nanos() as u64),
        };
        if worthwhile < 2 { 1 } else { worthwhile.min(self.most_threads(run) as u64) as usize }
    }

    /// The cells in each of a kernel's pieces: whole rows, or else whole groups, where that leaves enough pieces.
    fn piece_size(&self, threads: u64) -> u64 {
        let least = if threads > 1 { self.cells / (4 * threads) } else { self.cells }.min(LONG_PIECE_CELLS);
        let pieces = if threads > 1 { threads * PIECES_FOR_A_THREAD } else { PIECES_ALONE };
        let (size, width) = ((self.cells / pieces).max(least), self.width);
        let unit = match size {
            _ if 8 * size >= width && self.cells >= threads * width => width,
            16.. => 16,
            _ => 1,
        };
        size.next_multiple_of(unit.max(1))
    }

    /// Runs pieces of `size` cells. Of several failures it gives that of the first cell, whatever the threads did.
    fn for_each_piece(&self, run: &Run<'_>, threads: usize, size: u64, work: &PieceWork<'_>) -> Result<(), Failure> {
        let size = size.max(1);
        let pieces = Pieces::new(self.cells.div_ceil(size));
        let (failures, grouped) = (Mutex::new(Vec::new()), AtomicU64::new(0));
        let note = |piece: u64, result: Result<(), Failure>| {
            if let Err(failure) = result {
                pieces.cancel_from(piece);
                failures.lock().unwrap_or_else(PoisonError::into_inner).push((piece, failure));
            }
        };
        let take_part = |share: Share<'_>, is_alone: bool| {
            let mut thread = self.new_thread(run);
            thread.context.is_alone = is_alone.into();
            let regions: Vec<_> = self.operands.iter().map(|operand| operand.origin.region).collect();
            note(0, thread.open_bins(&regions, self.cells / threads as u64).map_err(Failure::from));
            let (start, mut cells_run) = (Instant::now(), 0);
            for piece in share {
                let cells = piece * size..self.cells.min((piece + 1).saturating_mul(size));
                cells_run += cells.end - cells.start;
                let result = work(&mut thread, piece, cells);
                // A thread that has failed would fail again, at a cell that is innocent.
                let must_stop = result.is_err() || is_alone && start.elapsed() > PATIENCE;
                note(piece, result);
                if must_stop {
                    break;
                }
            }
            if let Some(each) = (1000 * start.elapsed().as_nanos() as u64).checked_div(cells_run) {
                run.code.picoseconds.store(each.max(1), Ordering::Relaxed);
            }
            note(u64::MAX, thread.merge_bins().map_err(Failure::from));
            grouped.fetch_add(thread.grouped_cells, Ordering::Relaxed);
        };
        let mut threads = threads;
        if threads == 1 {
            take_part(pieces.first_share(), true);
            threads = if pieces.are_left() { self.most_threads(run) } else { 1 };
        }
        if pieces.are_left() {
            let caller = std::thread::current().id();
            let share =
                || if std::thread::current().id() == caller { pieces.first_share() } else { pieces.new_share() };
            workers::share(threads, &|| take_part(share(), false));
        }
        log::debug!("{} of {} cells ran in groups, on {threads} threads", grouped.into_inner(), self.cells);
        let failures = failures.into_inner().unwrap_or_else(PoisonError::into_inner);
        failures.into_iter().min_by_key(|&(piece, _)| piece).map_or(Ok(()), |(_, failure)| Err(failure))
    }

    fn new_thread<'r>(&self, run: &'r Run<'r>) -> Box<Thread<'r>> {
        let mut thread = Thread::new(run);
        for &Operand { origin: Cursor { base, region, .. }, bytes, access, .. } in &self.operands {
            for access in [Access::Read, access] {
                thread.remember(region, access, View { base, bytes });
            }
        }
        thread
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
                for operand in &self.operands {
                    let offset = (0..3).map(|axis| cell[axis] as usize * operand.pitches[axis]).sum();
                    thread.context.cursors[operand.position] = Cursor { offset, ..operand.origin };
                }
                // SAFETY: `Grid::new` checked the last cell of each operand, and the assertion above the buffer.
                unsafe { thread.run_row(self.entry, cell[0] + count as u32) }?;
                cells.start += count;
                at = if at[1] + 1 < height { [0, at[1] + 1, at[2]] } else { [0, 0, at[2] + 1] };
            }
            Ok(())
        })
    }
}
