//! The objects that scripts can name, by handle, and the tracing that frees them.
//!
//! Generated code counts no references. An object lives while Rust holds it, or while a handle or a pointer to it lies
//! in a running invokable's locals, or in the globals or cells of an object that lives. A handle carries its slot's
//! generation, so one that outlives its object names nothing.
//!
//! Types say where handles lie. Once a script may take one out of plain bytes, every byte is searched instead.

use super::instance::{Instance, word_at};
use super::storage::Storage;
use crate::types::{AllocationType, CellBox, CellRange, Element, Error, Result, Sampler, lock};
use rsc_driver::Access;
use rsc_ir::{Query, region};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

const INDEX_BITS: u32 = 22;
const GENERATIONS: u32 = (region::FIRST_LOCAL - region::FIRST_OBJECT) >> INDEX_BITS;

/// The handle, for the length of one launch, of its argument at this position if no script can name that otherwise.
/// These are generation 0, which the table never uses.
pub(crate) const fn argument_handle(position: usize) -> u32 {
    handle_of(0, position as u32)
}

const fn handle_of(generation: u32, index: u32) -> u32 {
    region::FIRST_OBJECT + (generation << INDEX_BITS) + index
}

/// Tracing waits until it may win this many bytes, and as many again for each step that it took the last time.
const MIN_GARBAGE: u64 = 32 << 10;
const GARBAGE_PER_STEP: u64 = 256;
/// What any object is reckoned to weigh, beyond its cells.
const OBJECT_BYTES: u64 = 1 << 10;

/// Visits the handles of a running invokable.
type Roots<'a> = &'a dyn Fn(&mut dyn FnMut(u32));

/// An object, without its context.
#[derive(Clone)]
pub(crate) enum Held {
    Allocation(Arc<Storage>),
    Element(Element),
    Type(Box<AllocationType>),
    Sampler(Sampler),
    Script(Arc<Instance>),
}

#[derive(Default)]
pub(crate) struct Objects {
    table: Mutex<Table>,
    live: AtomicU64,
    /// The bytes that may have become unreachable since the last trace.
    possible_garbage: AtomicU64,
    last_steps: AtomicU64,
    /// The bytes that only scripts kept alive at the last trace.
    script_bytes: AtomicU64,
    /// Whether handles may lie where no type declares one.
    searches_bytes: AtomicBool,
}

#[derive(Default)]
struct Table {
    slots: Vec<Slot>,
    /// Oldest first, which keeps a stale handle stale for longest.
    free: VecDeque<usize>,
    /// Equal elements share one handle for ever. There are few, and a query may give one at any time.
    elements: FxHashMap<Element, u32>,
    /// The handles that paused calls may have in their locals.
    pins: Vec<Weak<[u32]>>,
}

struct Slot {
    generation: u32,
    object: Option<Held>,
}

impl Held {
    /// Where the object remembers its handle, if it has an identity.
    fn handle(&self) -> Option<&AtomicU32> {
        match self {
            Self::Allocation(storage) => Some(&storage.handle),
            Self::Script(instance) => Some(&instance.handle),
            _ => None,
        }
    }

    /// Whether it lives whatever scripts hold.
    fn is_root(&self) -> bool {
        match self {
            Self::Allocation(storage) => Arc::strong_count(storage) > 1,
            Self::Script(instance) => Arc::strong_count(instance) > 1,
            Self::Element(_) => true,
            Self::Type(_) | Self::Sampler(_) => false,
        }
    }

    /// Visits the region of each pointer and handle that the types of its memory declare.
    fn for_each_region(&self, visit: &mut dyn FnMut(u32)) -> Result<()> {
        match self {
            Self::Script(instance) => instance.for_each_region(visit),
            Self::Allocation(storage) if storage.ty.element().data_type().holds_pointers() => {
                // Once on the host, it need not be fetched for the next trace.
                storage.on_host(Access::Read)?;
                let ty = storage.ty.element().data_type();
                for image in 0..storage.ty.face_count() * storage.ty.levels() {
                    let levels = storage.ty.levels();
                    let image = storage.view(image % levels, image / levels, CellRange::ALL)?;
                    let block = image.ty.block(CellBox::whole(image.ty.shape()));
                    let mut cells = vec![0; block.len()];
                    image.read(&[block], &mut cells)?;
                    for cell in cells.chunks_exact(ty.size() as usize) {
                        ty.for_each_pointer(0, &mut |at, _| visit(word_at(cell, at + 4)));
                    }
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Visits each four bytes of its memory, at any alignment, that could be a handle. Gives the bytes searched.
    fn search_bytes(&self, visit: &mut dyn FnMut(u32)) -> Result<usize> {
        let memory = match self {
            Self::Script(instance) => {
                instance.program.global_ids().try_for_each(|global| instance.on_host(global, Access::Read))?;
                instance.block()
            }
            Self::Allocation(storage) => storage.on_host(Access::Read)?,
            _ => return Ok(0),
        };
        // SAFETY: tracing runs while no kernel does, and an invokable is at most waiting for a service.
        let words = unsafe { memory.as_ref() }.array_windows().map(|bytes| u32::from_le_bytes(*bytes));
        words.filter(|word| (region::FIRST_OBJECT..region::FIRST_LOCAL).contains(word)).for_each(visit);
        Ok(memory.len())
    }

    fn bytes(&self) -> u64 {
        self.storage().map_or(0, |storage| storage.ty.bytes().into())
    }

    pub fn storage(&self) -> Option<&Arc<Storage>> {
        match self {
            Self::Allocation(storage) => Some(storage),
            _ => None,
        }
    }
}

impl Table {
    fn index(&self, handle: u32) -> Option<usize> {
        let number = handle.checked_sub(region::FIRST_OBJECT)?;
        let index = (number % (1 << INDEX_BITS)) as usize;
        let slot = self.slots.get(index)?;
        (slot.generation == number >> INDEX_BITS && slot.object.is_some()).then_some(index)
    }

    fn insert(&mut self, object: Held) -> Result<u32> {
        let index = self.free.pop_front().unwrap_or(self.slots.len());
        if index == 1 << INDEX_BITS {
            return Err(Error::OutOfMemory(format!("making an object: scripts already hold {index}")));
        }
        if index == self.slots.len() {
            self.slots.push(Slot { generation: 0, object: None });
        }
        let generation = self.slots[index].generation % (GENERATIONS - 1) + 1;
        let handle = handle_of(generation, index as u32);
        if let Held::Element(element) = &object {
            self.elements.insert(element.clone(), handle);
        } else if let Some(own) = object.handle() {
            own.store(handle, Relaxed);
        }
        self.slots[index] = Slot { generation, object: Some(object) };
        Ok(handle)
    }
}

impl Objects {
    /// The object's handle. It lives at least until the next collection.
    pub fn publish(&self, object: Held) -> Result<u32> {
        let mut table = lock(&self.table);
        let known = match &object {
            Held::Element(element) => table.elements.get(element).copied(),
            other => other.handle().map(|own| own.load(Relaxed)).filter(|&handle| handle != 0),
        };
        if let Some(handle) = known {
            return Ok(handle);
        }
        self.note_garbage(object.bytes());
        let handle = table.insert(object)?;
        self.live.fetch_add(1, Relaxed);
        Ok(handle)
    }

    pub fn get(&self, handle: u32) -> Option<Held> {
        let table = lock(&self.table);
        table.slots[table.index(handle)?].object.clone()
    }

    /// Makes every handle to an allocation name another instead.
    pub fn redirect(&self, old: &Storage, new: &Arc<Storage>) {
        let mut table = lock(&self.table);
        let handle = old.handle.swap(0, Relaxed);
        if let Some(index) = table.index(handle) {
            new.handle.store(handle, Relaxed);
            table.slots[index].object = Some(Held::Allocation(new.clone()));
        }
    }

    /// Keeps every object that there is now for as long as the result lives.
    pub fn pin_all(&self) -> Arc<[u32]> {
        let mut table = lock(&self.table);
        let pinned = table.slots.iter().zip(0..).map(|(slot, index)| handle_of(slot.generation, index)).collect();
        table.pins.retain(|pin| pin.strong_count() > 0);
        table.pins.push(Arc::downgrade(&pinned));
        pinned
    }

    /// From now on, looks for handles in all bytes.
    pub(super) fn search_bytes(&self) {
        self.searches_bytes.store(true, Relaxed);
    }

    pub fn searches_bytes(&self) -> bool {
        self.searches_bytes.load(Relaxed)
    }

    /// Whether the types of any global or cell declare a place that now holds this handle.
    pub fn is_named(&self, handle: u32) -> Result<bool> {
        let mut found = false;
        for object in lock(&self.table).slots.iter().flat_map(|slot| &slot.object) {
            object.for_each_region(&mut |region| found |= region == handle)?;
        }
        Ok(found)
    }

    pub fn count(&self) -> u64 {
        self.live.load(Relaxed)
    }

    /// Answers [`rsc_ir::Op::Query`].
    pub fn query(&self, object: &Held, query: Query) -> u32 {
        match (object, query) {
            (Held::Allocation(storage), Query::Element) => {
                self.publish(Held::Element(storage.ty.element().clone())).unwrap_or(region::NULL)
            }
            (Held::Allocation(storage), _) => storage.ty.query(query),
            (Held::Element(element), _) => element.query(query),
            (Held::Sampler(sampler), _) => sampler.query(query),
            (Held::Type(_) | Held::Script(_), _) => 0,
        }
    }

    /// Notes that an object of this size may have become unreachable.
    pub fn note_garbage(&self, bytes: u64) {
        self.possible_garbage.fetch_add(bytes + OBJECT_BYTES, Relaxed);
    }

    /// Notes that any object may have become unreachable.
    pub fn note_any_garbage(&self) {
        self.note_garbage(MIN_GARBAGE.max(self.script_bytes.load(Relaxed)));
    }

    /// Notes that a handle is being overwritten.
    pub fn note_overwritten(&self, handle: u32) {
        let table = lock(&self.table);
        if table.index(handle).and_then(|index| table.slots[index].object.as_ref()).is_some_and(|held| !held.is_root())
        {
            self.note_any_garbage();
        }
    }

    /// Notes that an invokable has run, which may have let go of anything that scripts hold, but seldom does.
    pub fn note_invokable(&self) {
        self.possible_garbage.fetch_add(self.script_bytes.load(Relaxed) / 16, Relaxed);
    }

    /// Whether tracing is worth its cost.
    pub fn is_due(&self) -> bool {
        self.possible_garbage.load(Relaxed)
            >= MIN_GARBAGE + GARBAGE_PER_STEP * self.last_steps.load(Relaxed).saturating_sub(1024)
    }

    pub fn collect_if_due(&self, roots: Roots<'_>) {
        if self.is_due() {
            self.collect(roots);
        }
    }

    /// Frees what is not reachable from Rust or from `roots`, the handles of a running invokable. No kernel may be
    /// running on the host.
    pub fn collect(&self, roots: Roots<'_>) {
        self.possible_garbage.store(0, Relaxed);
        let mut table = lock(&self.table);
        let mut marked: Vec<bool> =
            table.slots.iter().map(|slot| slot.object.as_ref().is_some_and(Held::is_root)).collect();
        let mut pending: Vec<usize> = (0..marked.len()).filter(|&index| marked[index]).collect();
        let (mut steps, mut searched) = (marked.len() as u64, 0);
        let mut mark = |handle: u32, pending: &mut Vec<usize>| {
            pending.extend(table.index(handle).filter(|&index| !std::mem::replace(&mut marked[index], true)));
        };
        roots(&mut |handle| mark(handle, &mut pending));
        for pinned in table.pins.iter().filter_map(Weak::upgrade) {
            pinned.iter().for_each(|&handle| mark(handle, &mut pending));
        }
        while let Some(index) = pending.pop() {
            let object = table.slots[index].object.as_ref().expect("only objects are marked");
            let traced = if self.searches_bytes() {
                object.search_bytes(&mut |handle| mark(handle, &mut pending)).map(|bytes| searched += bytes as u64)
            } else {
                object.for_each_region(&mut |handle| {
                    steps += 1;
                    mark(handle, &mut pending);
                })
            };
            if let Err(error) = traced {
                // The failure is the device's, and the next read meets it too.
                return log::debug!("nothing is freed, because tracing failed: {error}");
            }
        }
        self.last_steps.store(steps + searched / GARBAGE_PER_STEP, Relaxed);
        for index in (0..marked.len()).filter(|&index| !marked[index]) {
            if table.slots[index].object.take().is_some() {
                table.free.push_back(index);
                self.live.fetch_sub(1, Relaxed);
            }
        }
        let held_by_scripts = table.slots.iter().flat_map(|slot| &slot.object).filter(|held| !held.is_root());
        self.script_bytes.store(held_by_scripts.map(Held::bytes).sum(), Relaxed);
    }
}
