//! Decides which of a shader's memories each region lives in, and what the launch must bind and pass.

use crate::abi::{Binding, Entry, Fallback, Features, Holder, Object, Resource, Word};
use crate::cell::{Lowering, Source, Space, Tracer, intern, is_dynamic};
use crate::shader::Memory;
use rsc_ir::analysis::{Varying, accesses};
use rsc_ir::{Builder, Function, GlobalId, GpuOp, KnownRegion, MemoryId, Op, Scalar, Span, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};

/// The push constants and the uniform buffer that every Vulkan device has.
const PUSH_WORDS: usize = 32;
const UNIFORM_BYTES: u32 = 16 << 10;
/// The part of the uniform buffer for whole globals; the rest is for single words.
const UNIFORM_GLOBAL_BYTES: u32 = 12 << 10;
/// The most single words of globals.
const GLOBAL_WORDS: usize = 512;
/// The largest constant table that goes in the module. Drivers tend to serialise lookups in larger ones.
const EMBEDDED_BYTES: u32 = 256;

/// Where a region lives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Nowhere: reads give zero.
    Nothing,
    /// Word by word among the launch's parameters.
    Words(GlobalId),
    In(Part),
}

/// Part of a memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Part {
    pub memory: MemoryId,
    /// Where the region starts; a multiple of 16.
    pub start: u32,
    pub limit: Limit,
    pub sharing: Sharing,
}

/// What keeps an access inside its region.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Limit {
    /// Whoever computed the offset has seen to it.
    Proven,
    /// A size that is known, and a multiple of 16.
    Bytes(u32),
    /// The size of the object in this space.
    Object(u32),
}

/// Who may write a memory while the shader runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sharing {
    Nobody,
    /// This thread.
    Private,
    /// Any thread.
    Shared,
    /// Any thread, but only through another binding.
    Elsewhere,
}

/// One of the shader's memories, before it is known how it is used.
#[derive(Clone, PartialEq)]
enum Kind {
    Bound(Resource),
    Push,
    Fixed(Memory),
}

pub(super) struct Memories {
    memories: Vec<(String, Kind)>,
    places: FxHashMap<Source, Place>,
    /// The spaces whose region numbers the shader looks at.
    compared: FxHashSet<u32>,
    /// The globals and the locals that a pointer chosen at run time may reach. Each kind shares one memory.
    pub pooled: BTreeSet<Source>,
    /// The table of where those lie; see [`dispatch`](super::dispatch).
    pub extents: Option<MemoryId>,
    /// The sizes of the memory of pooled locals and of that of the globals.
    pub pool_bytes: u32,
    pub global_bytes: u32,
    words: Vec<Word>,
    /// How many of those are push constants at most.
    push_words: usize,
    uniform_globals: Vec<GlobalId>,
    uniform_global_bytes: u32,
    table_globals: Vec<GlobalId>,
    shared_globals: Vec<(GlobalId, bool)>,
}

/// How a shader uses one region.
#[derive(Default)]
struct Usage {
    writes: bool,
    /// The constant offsets, while all are.
    offsets: Option<FxHashSet<u32>>,
    /// Whether neighbouring threads may use different offsets.
    scatters: bool,
}

impl Memories {
    pub(super) fn plan(lowering: &mut Lowering<'_>, wrapper: &Function, tracer: &mut Tracer<'_>) -> Self {
        let layout = lowering.module.global_layout();
        let mut it = Self {
            pool_bytes: 0,
            global_bytes: layout.bytes,
            memories: Vec::new(),
            places: FxHashMap::default(),
            compared: FxHashSet::default(),
            pooled: BTreeSet::new(),
            extents: None,
            words: Vec::new(),
            push_words: if lowering.script.device.translated { 0 } else { PUSH_WORDS },
            uniform_globals: Vec::new(),
            uniform_global_bytes: 0,
            table_globals: Vec::new(),
            shared_globals: Vec::new(),
        };
        let usages = it.survey(lowering, wrapper, tracer);
        let (mut global_words, mut table_bytes, mut pool) = (0, 0, None);
        let shared_is_written =
            usages.iter().any(|(source, usage)| matches!(source, Source::Global(_)) && usage.writes);
        for (&source, usage) in &usages {
            let within =
                |memory, start, bytes, sharing| Place::In(Part { memory, start, limit: Limit::Bytes(bytes), sharing });
            let place = match source {
                Source::Space(space) => it.place_space(lowering, space, &usages),
                Source::Local(local) if it.pooled.contains(&source) => {
                    let (start, bytes) = (it.pool_bytes, wrapper[local].bytes.max(1).next_multiple_of(16));
                    it.pool_bytes += bytes;
                    let memory =
                        pool.get_or_insert_with(|| it.memory("locals", Kind::Fixed(Memory::Private { words: 0 })));
                    within(*memory, start, bytes, Sharing::Private)
                }
                Source::Local(local) => {
                    let bytes = wrapper[local].bytes.max(1).next_multiple_of(16);
                    // It is surely new, and a search for each of many locals would take quadratic time.
                    let memory = MemoryId(it.memories.len() as u32);
                    it.memories.push((format!("local_{}", local.0), Kind::Fixed(Memory::Private { words: bytes / 4 })));
                    within(memory, 0, bytes, Sharing::Private)
                }
                Source::Global(id) => {
                    let global = &lowering.module[id];
                    let bytes = global.ty.size().next_multiple_of(16);
                    let few_words =
                        usage.offsets.as_ref().map(FxHashSet::len).filter(|it| global_words + it <= GLOBAL_WORDS);
                    let on_device = lowering.written_globals[id.index()] || lowering.script.kept_on_device[id.index()];
                    if bytes == 0 {
                        Place::Nothing
                    } else if on_device || it.pooled.contains(&source) {
                        it.shared_globals.push((id, usage.writes && !global.constant));
                        let sharing = match (shared_is_written, global.constant) {
                            (false, _) => Sharing::Nobody,
                            (true, true) => Sharing::Elsewhere,
                            (true, false) => Sharing::Shared,
                        };
                        within(
                            it.memory("globals", Kind::Bound(Resource::Globals)),
                            layout.offsets[id.index()],
                            bytes,
                            sharing,
                        )
                    } else if global.constant && bytes <= EMBEDDED_BYTES {
                        let word =
                            |word: u32| u32::from_le_bytes([0, 1, 2, 3].map(|i| global.initial_byte(4 * word + i)));
                        let table = Memory::Constant((0..bytes / 4).map(word).collect());
                        within(it.memory(&format!("constant_{}", id.0), Kind::Fixed(table)), 0, bytes, Sharing::Nobody)
                    } else if let Some(words) = few_words {
                        global_words += words;
                        Place::Words(id)
                    } else if !usage.scatters && it.uniform_global_bytes + bytes <= UNIFORM_GLOBAL_BYTES {
                        it.uniform_globals.push(id);
                        it.uniform_global_bytes += bytes;
                        within(it.uniforms(), it.uniform_global_bytes - bytes, bytes, Sharing::Nobody)
                    } else {
                        it.table_globals.push(id);
                        table_bytes += bytes;
                        within(
                            it.memory("tables", Kind::Bound(Resource::Tables)),
                            table_bytes - bytes,
                            bytes,
                            Sharing::Nobody,
                        )
                    }
                }
                Source::Parameter | Source::Stored => Place::Nothing,
            };
            it.places.insert(source, place);
        }
        if let Some(pool) = pool {
            it.memories[pool.index()].1 = Kind::Fixed(Memory::Private { words: it.pool_bytes / 4 });
        }
        it
    }

    fn survey(
        &mut self,
        lowering: &mut Lowering<'_>,
        wrapper: &Function,
        tracer: &mut Tracer<'_>,
    ) -> BTreeMap<Source, Usage> {
        let mut usages: BTreeMap<Source, Usage> = BTreeMap::new();
        let mut varying = None;
        for access in accesses(wrapper) {
            for &source in tracer.sources(lowering, access.region_value).iter() {
                let usage = usages
                    .entry(source)
                    .or_insert_with(|| Usage { offsets: Some(FxHashSet::default()), ..Usage::default() });
                usage.writes |= access.writes;
                match (wrapper.constant_bits(access.offset), &mut usage.offsets, source) {
                    (Some(start), Some(words), Source::Global(_)) if access.inst.op == Op::Load => {
                        words.extend(start as u32 / 4..(start as u32).saturating_add(access.bytes).div_ceil(4));
                    }
                    (.., Source::Global(_)) => {
                        usage.offsets = None;
                        usage.scatters |=
                            varying.get_or_insert_with(|| Varying::across_threads(wrapper)).value(access.offset);
                    }
                    _ => {}
                }
            }
        }
        let mut looks_at = |lowering: &mut Lowering<'_>, value: Value, selects: bool| {
            if selects && is_dynamic(wrapper, value) {
                for &source in tracer.sources(lowering, value).iter() {
                    match source {
                        Source::Space(space) => _ = self.compared.insert(space),
                        Source::Local(_) | Source::Global(_) => {
                            usages.entry(source).or_default();
                            self.pooled.insert(source);
                        }
                        Source::Parameter | Source::Stored => {}
                    }
                }
            } else if let (false, KnownRegion::Bound(space)) = (selects, wrapper.region_of(value)) {
                self.compared.insert(space);
            }
        };
        wrapper.walk_blocks(Function::BODY, &mut |block| {
            for inst in wrapper.insts(block) {
                for (position, &arg) in inst.args.iter().enumerate() {
                    let is_region =
                        inst.op.accesses().iter().any(|it| it.0 == position) || matches!(inst.op, Op::Query(_));
                    looks_at(lowering, arg, is_region);
                }
            }
            wrapper[block].exit.args.iter().for_each(|&arg| looks_at(lowering, arg, false));
        });
        usages
    }

    fn place_space(&mut self, lowering: &Lowering<'_>, space: u32, usages: &BTreeMap<Source, Usage>) -> Place {
        let shared = |memory, start, limit| Place::In(Part { memory, start, limit, sharing: Sharing::Shared });
        match lowering.spaces[space] {
            Space::Object(Object::ElementOf(_)) => Place::Nothing,
            Space::Object(ref object) => {
                let memory = self.memory(&name_of(lowering, object), Kind::Bound(Resource::Object(object.clone())));
                let written_as = |(&source, usage): (&Source, &Usage)| {
                    usage.writes && matches!(source, Source::Space(other) if lowering.spaces.may_alias(space, other))
                };
                let sharing = match usages[&Source::Space(space)].writes && *object != Object::UserData {
                    true => Sharing::Shared,
                    false if usages.iter().any(written_as) => Sharing::Elsewhere,
                    false => Sharing::Nobody,
                };
                let limit = if lowering.own_cells.contains(&space) { Limit::Proven } else { Limit::Object(space) };
                Place::In(Part { memory, start: 0, limit, sharing })
            }
            Space::Scratch => shared(self.memory("scratch", Kind::Bound(Resource::Scratch)), 0, Limit::Proven),
            Space::InScratch(start, bytes) => {
                shared(self.memory("scratch", Kind::Bound(Resource::Scratch)), start, Limit::Bytes(bytes))
            }
            Space::Report => shared(self.memory("report", Kind::Bound(Resource::Report)), 0, Limit::Proven),
            Space::Workgroup(number, bytes) => {
                let array = Kind::Fixed(Memory::Workgroup { words: bytes / 4 });
                shared(self.memory(&format!("workgroup_{number}"), array), 0, Limit::Proven)
            }
        }
    }

    fn memory(&mut self, name: &str, kind: Kind) -> MemoryId {
        MemoryId(intern(&mut self.memories, (name.into(), kind)))
    }

    fn uniforms(&mut self) -> MemoryId {
        self.memory("uniforms", Kind::Bound(Resource::Uniforms))
    }

    /// A storage buffer as an array of bytes or of shorts, if the device can reach those.
    pub(super) fn narrow(&mut self, features: Features, of: MemoryId, unit: Scalar) -> Option<MemoryId> {
        let (name, kind) = &self.memories[of.index()];
        let is_storage = matches!(kind, Kind::Bound(resource) if *resource != Resource::Uniforms);
        let name = format!("{name}_{}", Type::from(unit));
        (is_storage && features.storage8 && (unit == Scalar::I8 || features.storage16))
            .then(|| self.memory(&name, Kind::Fixed(Memory::Narrow { of, unit })))
    }

    /// A table in the module.
    pub(super) fn constant_table(&mut self, name: &str, words: Vec<u32>) -> MemoryId {
        self.memory(name, Kind::Fixed(Memory::Constant(words)))
    }

    pub(super) fn place(&self, source: Source) -> Place {
        self.places.get(&source).copied().unwrap_or(Place::Nothing)
    }

    /// The space of the object that a memory holds, if it holds one.
    pub(super) fn space_in(&self, lowering: &Lowering<'_>, memory: MemoryId) -> Option<u32> {
        let Kind::Bound(Resource::Object(object)) = &self.memories[memory.index()].1 else { return None };
        lowering.spaces.find(object)
    }

    pub(super) fn is_used_as_value(&self, space: u32) -> bool {
        self.compared.contains(&space)
    }

    /// The memories that hold locals, with their sizes.
    pub(super) fn private_memories(&self) -> Vec<(Place, u32)> {
        let private = |(index, (_, kind)): (usize, &(String, Kind))| {
            let Kind::Fixed(Memory::Private { words }) = *kind else { return None };
            let whole =
                Part { memory: MemoryId(index as u32), start: 0, limit: Limit::Proven, sharing: Sharing::Private };
            Some((Place::In(whole), 4 * words))
        };
        self.memories.iter().enumerate().filter_map(private).collect()
    }

    /// Reads a word that the launch supplies.
    pub(super) fn word(&mut self, b: &mut Builder<'_>, word: Word) -> Value {
        let position = intern(&mut self.words, word);
        let (memory, index) = match position.checked_sub(self.push_words as u32) {
            None => (self.memory("parameters", Kind::Push), position),
            Some(index) => (self.uniforms(), self.uniform_global_bytes / 4 + index),
        };
        let index = b.u32(index);
        b.emit(Op::Gpu(GpuOp::Fetch(memory)), &[index], Type::I32)
    }

    /// Numbers the bindings that the lowered function uses, and says in `entry` what goes in them.
    pub(super) fn finish(
        mut self,
        lowering: &mut Lowering<'_>,
        function: &Function,
        entry: &mut Entry,
    ) -> Result<Vec<(String, Memory)>, Fallback> {
        let mut uses = vec![(false, false); self.memories.len()];
        function.walk(Function::BODY, &mut |inst| match inst.op {
            Op::Gpu(GpuOp::Read(memory) | GpuOp::Fetch(memory)) => uses[memory.index()].0 = true,
            Op::Gpu(GpuOp::Write(memory)) => uses[memory.index()].1 = true,
            Op::Gpu(GpuOp::Atomic(memory, _)) => uses[memory.index()] = (true, true),
            _ => {}
        });
        for (index, (_, kind)) in self.memories.iter().enumerate() {
            if let Kind::Fixed(Memory::Narrow { of, .. }) = kind {
                uses[of.index()] = (uses[of.index()].0 || uses[index].0, uses[of.index()].1 || uses[index].1);
            }
        }
        entry.uniform_words = self.words.split_off(self.words.len().min(self.push_words));
        let uniform_bytes = self.uniform_global_bytes + 4 * entry.uniform_words.len().next_multiple_of(4) as u32;
        let spaces: Vec<_> = (0..uses.len() as u32).map(|it| self.space_in(lowering, MemoryId(it))).collect();
        let used = spaces.iter().zip(&uses).filter(|&(_, &(reads, writes))| reads || writes);
        let used_spaces: Vec<_> = used.filter_map(|(&space, &(_, writes))| Some((space?, writes))).collect();
        let is_fenced = function.find(Function::BODY, &mut |inst| inst.op == Op::Gpu(GpuOp::Fence)).is_some();
        let mut memories = Vec::new();
        for (((name, kind), (reads, writes)), space) in self.memories.into_iter().zip(uses).zip(spaces) {
            let binding = entry.bindings.len() as u32;
            let memory = match kind {
                Kind::Push => Memory::Push { words: self.words.len() as u32 },
                Kind::Fixed(memory) => memory,
                Kind::Bound(_) if !reads && !writes => Memory::Constant(Vec::new()),
                Kind::Bound(resource) => {
                    let clashes = |&(other, written): &(u32, bool)| {
                        (writes || written) && space.is_some_and(|space| lowering.spaces.may_alias(space, other))
                    };
                    let memory = match resource {
                        Resource::Uniforms => Memory::Uniform { binding, words: uniform_bytes / 4 },
                        _ => Memory::Storage {
                            binding,
                            aliased: used_spaces.iter().any(clashes),
                            exchanged: is_fenced
                                || resource == Resource::Scratch
                                || space.is_some_and(|space| lowering.spaces.is_exchanged(space)),
                        },
                    };
                    let cells_only = space.is_some_and(|space| lowering.own_cells.contains(&space));
                    entry.bindings.push(Binding { resource, reads, writes, cells_only, bank: None });
                    memory
                }
            };
            memories.push((name, memory));
        }
        entry.push_words = self.words;
        (entry.uniform_globals, entry.table_globals) = (self.uniform_globals, self.table_globals);
        entry.shared_globals = self.shared_globals;

        let buffers = entry.bindings.iter().filter(|binding| binding.resource != Resource::Uniforms).count();
        let allowed = lowering.script.device.max_storage_buffers;
        if buffers > allowed as usize {
            let reason = format!("it needs {buffers} storage buffers, and the device allows {allowed}");
            return Err(lowering.fallback(reason, Span::NONE));
        }
        if uniform_bytes > UNIFORM_BYTES {
            let reason = format!("it needs {uniform_bytes} bytes of parameters, and the limit is {UNIFORM_BYTES}");
            return Err(lowering.fallback(reason, Span::NONE));
        }
        Ok(memories)
    }
}

/// A name for the disassembly. The prefixes keep a script's own names from those of entry points.
fn name_of(lowering: &Lowering<'_>, object: &Object) -> String {
    match object {
        Object::Input(index) => format!("input_{index}"),
        Object::Output => "output".into(),
        Object::UserData => "user_data".into(),
        Object::ElementOf(of) => format!("element_of_{}", name_of(lowering, of)),
        Object::Held(slot) => match &slot.holder {
            Holder::Global(id) if slot.offset == 0 => format!("bound_{}", lowering.module[*id].name),
            Holder::Global(id) => format!("bound_{}_{}", lowering.module[*id].name, slot.offset),
            Holder::Object(holder) => format!("{}_{}", name_of(lowering, holder), slot.offset),
        },
    }
}
