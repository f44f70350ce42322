//! One thread's share of a run: it calls entry points, and finds the regions that they name.

use super::bins::Bins;
use super::code::{EntryPoint, Generated, MachineCode};
use super::context::{Context, Cursor, FACT_SLOTS, Facts, LocalRecord, REGION_SLOTS, RegionEntry, View, slot};
use super::executable::discard_prefetched_code;
use super::fault::Stop;
use super::{Access, Cause, Engine, Environment, Failure, MAX_LOCAL_BYTES, MAX_STACK_BYTES};
use rsc_ir::{GlobalId, Span, region};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::any::Any;
use std::ptr;
use std::sync::atomic::{AtomicU64, Ordering};

/// Kernels number their locals from here, so that a pointer to an invokable's local names nothing in a kernel.
const FIRST_KERNEL_LOCAL: u32 = region::FIRST_LOCAL + 0x0800_0000;

/// What the threads of one run have in common.
pub(crate) struct Run<'a> {
    pub engine: &'a Engine,
    pub environment: &'a dyn Environment,
    pub code: &'a MachineCode,
    /// `None` for an invokable.
    pub dimensions: Option<[u32; 3]>,
    /// Tells this run's random numbers from every other's.
    serial: u64,
}

impl<'a> Run<'a> {
    pub fn new(
        engine: &'a Engine,
        environment: &'a dyn Environment,
        code: &'a MachineCode,
        dimensions: Option<[u32; 3]>,
    ) -> Self {
        static RUNS: AtomicU64 = AtomicU64::new(0);
        Self { engine, environment, code, dimensions, serial: RUNS.fetch_add(1, Ordering::Relaxed) }
    }
}

/// Bytes on the heap that a script may use as a region.
pub(crate) struct Buffer {
    /// Of this type for its alignment.
    words: Vec<u128>,
    bytes: usize,
}

impl Buffer {
    pub fn zeroed(bytes: usize) -> Result<Self, Cause> {
        if bytes > MAX_LOCAL_BYTES {
            return Err(Cause::LocalsTooLarge);
        }
        let words = bytemuck::try_zeroed_vec(bytes.div_ceil(16)).map_err(|()| Cause::OutOfMemory)?;
        Ok(Self { words, bytes })
    }

    /// A copy of `contents`, padded with zeros to `at_least` bytes.
    pub fn holding(contents: &[u8], at_least: usize) -> Result<Self, Cause> {
        let mut buffer = Self::zeroed(contents.len().max(at_least))?;
        bytemuck::cast_slice_mut(&mut buffer.words)[..contents.len()].copy_from_slice(contents);
        Ok(buffer)
    }

    pub fn contents(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.bytes]
    }

    fn view(&mut self) -> View {
        View { base: self.words.as_mut_ptr().cast(), bytes: self.bytes as u32 }
    }
}

/// Why a callback failed.
pub(crate) enum Pending {
    Cause(Cause),
    Panic(Box<dyn Any + Send>),
}

/// The context comes first, so that a pointer to it is a pointer to the thread.
#[repr(C)]
pub(crate) struct Thread<'a> {
    pub context: Context,
    pub run: &'a Run<'a>,
    pub pending: Option<Pending>,
    /// The memory of the context's tables.
    pub bins: Vec<Bins>,
    /// How many of the entry's functions for groups were made for other layouts than this launch's.
    pub unsuited: usize,
    /// Whether it has run a cell of an entry point that has no groups.
    pub has_begun: bool,
    /// The cells that it has run in groups.
    pub grouped_cells: u64,
    /// These two stand behind the context's caches, so that regions which share a slot do not contend for the runtime.
    views: FxHashMap<(u32, Access), View>,
    facts: FxHashMap<u32, Facts>,
    /// Locals that are too large for the stack or sized at run time, by region.
    heap: FxHashMap<u32, Buffer>,
    heap_bytes: usize,
    /// The cell that last drew a random number, and the state of its stream.
    random: Option<([u32; 3], u64)>,
}

impl<'a> Thread<'a> {
    /// Call this where [`with_stack_for`](super::workers::with_stack_for) or a worker has provided the stack.
    pub fn new(run: &'a Run<'a>) -> Box<Self> {
        discard_prefetched_code();
        let globals = run.environment.globals();
        assert!(globals.len() >= run.engine.layout.bytes as usize, "the globals are another script's");
        let mut context = Context::new(globals.as_ptr().cast(), run.dimensions.unwrap_or_default());
        if run.code.needs_deep_stack() {
            // A function checks its frame once it has made it.
            let budget = MAX_STACK_BYTES.saturating_sub(run.code.largest_frame);
            context.stack_limit = ptr::from_ref(&context).addr().saturating_sub(budget);
        }
        let (bins, views, facts, heap) = Default::default();
        Box::new(Self {
            context,
            run,
            pending: None,
            bins,
            unsuited: 0,
            has_begun: false,
            grouped_cells: 0,
            views,
            facts,
            heap,
            heap_bytes: 0,
            random: None,
        })
    }

    /// Runs an entry point that is not for cells, with a pointer to each buffer.
    pub fn call_with(&mut self, entry: &EntryPoint, buffers: &mut [&mut Buffer]) -> Result<(), Failure> {
        assert!(!entry.shape.for_cells);
        self.with_buffers(buffers, |thread, cursors| {
            assert!(entry.shape.pointers.len() <= cursors.len());
            thread.context.cursors[..cursors.len()].copy_from_slice(cursors);
            for (pointer, cursor) in entry.shape.pointers.iter().zip(cursors) {
                assert!(pointer.own_bytes <= thread.local(cursor.region).map_or(0, |view| view.bytes));
            }
            // SAFETY: Each pointer has its own bytes, as just asserted.
            unsafe { thread.call(entry) }
        })
    }

    /// Makes each buffer a region while `work` runs, and gives it a cursor at the start of each.
    pub fn with_buffers<T>(&mut self, buffers: &mut [&mut Buffer], work: impl FnOnce(&mut Self, &[Cursor]) -> T) -> T {
        let first = if self.run.dimensions.is_some() { FIRST_KERNEL_LOCAL } else { region::FIRST_LOCAL };
        // An empty record ends the list, so that generated code always has an older one to count from.
        let views = [View::EMPTY].into_iter().chain(buffers.iter_mut().map(|b| b.view()));
        let mut records: SmallVec<[_; 4]> = (first..)
            .zip(views)
            .map(|(region, View { base, bytes })| LocalRecord { older: ptr::null(), base, bytes, region })
            .collect();
        let cursor = |local: &LocalRecord| Cursor { base: local.base, offset: 0, step: 0, region: local.region };
        let cursors: SmallVec<[_; 4]> = records[1..].iter().map(cursor).collect();
        for record in &mut records {
            record.older = self.context.locals;
            self.context.locals = record;
        }
        let result = work(self, &cursors);
        self.context.locals = ptr::null();
        for Cursor { region, .. } in cursors {
            self.context.regions[slot(region, REGION_SLOTS)].tags = [region ^ 1; 2];
        }
        result
    }

    /// Runs an entry point of this run's code. After a failure the thread is of no more use.
    ///
    /// # Safety
    ///
    /// It must be called within [`with_buffers`](Self::with_buffers). At each step up to the row's end, each cursor
    /// must point at as many valid bytes as the entry's shape says that it owns.
    pub unsafe fn call(&mut self, entry: &EntryPoint) -> Result<(), Failure> {
        // SAFETY: The caller vouches for it.
        unsafe { self.enter(entry, entry.function) }.map(drop)
    }

    /// As [`call`](Self::call), for any of the entry's functions.
    pub unsafe fn enter(&mut self, entry: &EntryPoint, function: Generated) -> Result<u32, Failure> {
        // SAFETY: The code lives as long as the run, and checks every access but those that the caller vouches for.
        let result = unsafe { function(ptr::from_mut(self).cast()) };
        let cause = match self.context.stop {
            Stop::Running => return Ok(result),
            Stop::OutOfRange => Cause::OutOfRange,
            Stop::Null => Cause::Null,
            Stop::EndlessLoop => Cause::EndlessLoop,
            Stop::NotAFunction => Cause::NotAFunction,
            Stop::TooDeep => Cause::TooDeep,
            Stop::Callback => match self.pending.take().expect("a callback that fails says why") {
                Pending::Cause(cause) => cause,
                Pending::Panic(payload) => std::panic::resume_unwind(payload),
            },
        };
        let span = Span::or(self.context.span, entry.span);
        Err(Failure { cause, span, cell: entry.shape.for_cells.then_some(self.context.cell) })
    }

    /// Finds a region and makes it ready for an access.
    pub fn view(&mut self, region: u32, access: Access) -> Result<View, Cause> {
        if region >= region::FIRST_LOCAL {
            return self.local(region).ok_or(Cause::Dangling);
        }
        if let Some(&view) = self.views.get(&(region, access)) {
            return Ok(view);
        }
        let view = match GlobalId::from_region(region) {
            Some(global) => self.global(global, access)?,
            None if region == region::NULL => return Err(Cause::Null),
            None if region == region::FUNCTION => return Err(Cause::Dangling),
            None => {
                let cells = self.run.environment.region(region, access)?.ok_or(Cause::Dangling)?;
                View { base: cells.as_ptr().cast(), bytes: u32::try_from(cells.len()).unwrap_or(u32::MAX) }
            }
        };
        self.views.insert((region, access), view);
        Ok(view)
    }

    fn global(&self, id: GlobalId, access: Access) -> Result<View, Cause> {
        let engine = self.run.engine;
        let global = engine.module.globals.get(id.index()).ok_or(Cause::Dangling)?;
        if engine.shared[id.index()] {
            self.run.environment.acquire_global(id, access)?;
        }
        let bytes = if global.constant && access == Access::Write { 0 } else { global.ty.size() };
        Ok(View { base: self.context.globals.wrapping_add(engine.layout.offsets[id.index()] as usize), bytes })
    }

    fn local(&self, region: u32) -> Option<View> {
        let record = self.locals().find(|record| record.region <= region)?;
        (record.region == region).then_some(View { base: record.base, bytes: record.bytes })
    }

    /// The live locals that have a region, newest first.
    pub fn locals(&self) -> impl Iterator<Item = &LocalRecord> {
        // SAFETY: Whoever links a record into the list unlinks it before its memory goes.
        let follow = |record: *const LocalRecord| unsafe { record.as_ref() };
        std::iter::successors(follow(self.context.locals), move |record| follow(record.older))
    }

    /// Puts a region in the context's cache.
    pub fn cache_region(&mut self, region: u32, access: Access) -> Result<(), Cause> {
        let View { base, bytes } = self.view(region, access)?;
        let entry = &mut self.context.regions[slot(region, REGION_SLOTS)];
        if !entry.tags.contains(&region) {
            entry.tags = [region ^ 1; 2];
        }
        entry.base = base;
        entry.tags[access as usize] = region;
        entry.bytes[access as usize] = bytes;
        Ok(())
    }

    /// As [`cache_region`](Self::cache_region), but leaves alone what would have to be fetched, or could fail.
    pub fn cache_if_ready(&mut self, region: u32, access: Access) -> Result<(), Cause> {
        let is_plain = |global: GlobalId| self.run.engine.shared.get(global.index()) == Some(&false);
        let is_own = region >= region::FIRST_LOCAL && self.local(region).is_some();
        let is_object = (region::FIRST_OBJECT..region::FIRST_LOCAL).contains(&region);
        if is_own
            || GlobalId::from_region(region).is_some_and(is_plain)
            || self.views.contains_key(&(region, access))
            || is_object && self.run.environment.is_at_hand(region, access)
        {
            self.cache_region(region, access)?;
        }
        Ok(())
    }

    /// Notes a region that the environment has given for this run.
    pub fn remember(&mut self, region: u32, access: Access, view: View) {
        self.views.insert((region, access), view);
    }

    /// Puts an object's facts in the context's cache.
    pub fn cache_facts(&mut self, handle: u32) {
        let environment = self.run.environment;
        let answer = |index| self.run.code.queries.get(index).map_or(0, |&query| environment.query(handle, query));
        let ask = || Facts { handle, values: std::array::from_fn(answer) };
        self.context.facts[slot(handle, FACT_SLOTS)] = if (region::FIRST_OBJECT..region::FIRST_LOCAL).contains(&handle)
        {
            *self.facts.entry(handle).or_insert_with(ask)
        } else {
            Facts { handle, ..Facts::default() }
        };
    }

    /// Forgets all that the environment has said: memory may have moved, and a handle may name a new object.
    pub fn forget(&mut self) {
        self.views.clear();
        self.facts.clear();
        self.context.regions = RegionEntry::empty_cache();
        self.context.facts.fill(Facts::default());
    }

    /// Gives a local `bytes` zeros on the heap, in place of those that it had.
    pub fn reserve(&mut self, local: &mut LocalRecord, bytes: u32) -> Result<(), Cause> {
        self.release(local);
        if self.heap_bytes + bytes as usize > MAX_LOCAL_BYTES {
            return Err(Cause::LocalsTooLarge);
        }
        let buffer = Buffer::zeroed(bytes as usize)?;
        self.heap_bytes += buffer.bytes;
        View { base: local.base, bytes: local.bytes } = self.heap.entry(local.region).or_insert(buffer).view();
        Ok(())
    }

    /// Frees what a local has on the heap.
    pub fn release(&mut self, local: &mut LocalRecord) {
        self.heap_bytes -= self.heap.remove(&local.region).map_or(0, |buffer| buffer.bytes);
        local.bytes = 0;
        self.context.regions[slot(local.region, REGION_SLOTS)].tags = [local.region ^ 1; 2];
    }

    /// The next number of the running cell's stream: SplitMix64, seeded with the run and the coordinates.
    pub fn random(&mut self) -> u32 {
        const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
        let mix = |state: u64| {
            let state = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let state = (state ^ state >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            state ^ state >> 31
        };
        let cell = self.context.cell;
        let state = match self.random {
            Some((drawn_by, state)) if drawn_by == cell => state,
            _ => cell.iter().fold(mix(self.run.serial), |seed, &at| mix(seed.wrapping_add(GAMMA) ^ u64::from(at))),
        };
        let state = state.wrapping_add(GAMMA);
        self.random = Some((cell, state));
        (mix(state) >> 32) as u32
    }
}
