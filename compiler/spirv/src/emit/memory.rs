//! A shader's memories: their variables, declared from how they are used, and accesses to them.
//!
//! SPIR-V has no casts between pointers, so a storage buffer gets one variable, a *view*, for each width of access, all
//! on one binding. Any other memory has one view, and a wider access is split.

use super::Limit;
use super::module::{BufferPromises, Id, TypeKey};
use super::writer::{Ids, ShaderWriter};
use crate::shader::Memory;
use rsc_ir::{AtomicOp, Function, GpuOp, MemoryId, Op, Scalar, Value};
use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, GlslStd450Op as Glsl, MemorySemantics, Op as Spv, Scope, StorageClass};

/// The variables of one memory, from narrow to wide; none if it is not used.
#[derive(Default)]
pub(super) struct Views {
    views: SmallVec<[View; 3]>,
    /// Whether threads may pass data through this storage buffer across a barrier.
    pub coherent: bool,
}

/// A variable that shows a memory as an array of `width` words each.
#[derive(Clone, Copy)]
struct View {
    variable: Id,
    class: StorageClass,
    width: u32,
    /// The element, if it is less than a word.
    narrow: Option<Scalar>,
}

/// What a shader does to one memory.
#[derive(Clone, Copy, Default)]
struct Usage {
    /// The widths of the accesses, which are powers of two, or-ed together.
    widths: u32,
    reads: bool,
    fetches: bool,
    writes: bool,
    /// Whether some access has a constant index.
    at_fixed_place: bool,
    /// How many [`Memory::Narrow`]s of it are used.
    narrow_views: usize,
}

impl Usage {
    fn widths(self) -> impl Iterator<Item = u32> {
        [1, 2, 4].into_iter().filter(move |width| self.widths & width != 0)
    }
}

/// An index, kept as a number while it is one.
#[derive(Clone, Copy)]
enum Index {
    Known(u32),
    Computed(Id),
}

impl ShaderWriter<'_> {
    pub(super) fn declare_memories(&mut self) -> Result<(), Limit> {
        let mut usages = vec![Usage::default(); self.shader.memories.len()];
        let mut has_barrier = false;
        self.function.walk(Function::BODY, &mut |inst| {
            let Op::Gpu(op) = inst.op else { return };
            has_barrier |= matches!(op, GpuOp::Barrier | GpuOp::Fence);
            let (memory, width) = match op {
                GpuOp::Read(memory) | GpuOp::Fetch(memory) => (memory, inst.results.len()),
                GpuOp::Write(memory) => (memory, inst.args.len() - 1),
                GpuOp::Atomic(memory, _) => (memory, 1),
                _ => return,
            };
            let usage = &mut usages[memory.index()];
            usage.widths |= width as u32;
            usage.at_fixed_place |= self.function.constant(inst.args[0]).is_some();
            usage.reads |= matches!(op, GpuOp::Read(_) | GpuOp::Atomic(..));
            usage.fetches |= matches!(op, GpuOp::Fetch(_));
            usage.writes |= matches!(op, GpuOp::Write(_) | GpuOp::Atomic(..));
        });

        for (index, (_, memory)) in self.shader.memories.iter().enumerate() {
            if let (&Memory::Narrow { of, .. }, own @ Usage { widths: 1, .. }) = (memory, usages[index]) {
                let whole = &mut usages[of.index()];
                (whole.reads, whole.fetches) = (whole.reads || own.reads, whole.fetches || own.fetches);
                (whole.writes, whole.at_fixed_place) =
                    (whole.writes || own.writes, whole.at_fixed_place || own.at_fixed_place);
                whole.narrow_views += 1;
            }
        }

        for ((name, memory), &usage) in self.shader.memories.iter().zip(&usages) {
            let (whole, usage_of_whole, narrow) = match *memory {
                Memory::Narrow { of, unit } => (&self.shader.memories[of.index()].1, usages[of.index()], Some(unit)),
                _ => (memory, usage, None),
            };
            let views = match (whole, usage.widths().next()) {
                (_, None) => Views::default(),
                (&Memory::Storage { binding, .. }, Some(narrowest)) if self.device.translated => {
                    // WGSL has one variable for each binding, which is read-only or not.
                    let access = BufferPromises { non_writable: !usage.writes, ..BufferPromises::default() };
                    let view = self.declare_buffer(StorageClass::StorageBuffer, narrowest, None, access);
                    self.bind_descriptor(view, binding);
                    let exchanges = matches!(memory, Memory::Storage { exchanged: true, .. }) && usage.writes;
                    Views { views: smallvec![view], coherent: exchanges && has_barrier }
                }
                (&Memory::Storage { binding, aliased, exchanged }, _) => {
                    self.declare_storage(binding, aliased, usage_of_whole, exchanged && has_barrier, narrow)
                }
                (_, Some(narrowest)) => Views { views: smallvec![self.declare(memory, narrowest)?], coherent: false },
            };
            for view in &views.views {
                let suffix = if views.views.len() > 1 { format!("_x{}", view.width) } else { String::new() };
                self.module.name(view.variable, &format!("{name}{suffix}"));
            }
            self.memories.push(views);
        }
        Ok(())
    }

    fn declare_storage(
        &mut self,
        binding: u32,
        aliased: bool,
        usage: Usage,
        exchanged: bool,
        narrow: Option<Scalar>,
    ) -> Views {
        // A driver may read a `NonWritable` buffer through a cache that misses writes made under another name.
        let changes = usage.writes || (aliased && usage.reads);
        let access = BufferPromises {
            // With it, NVIDIA's driver 580 miscompiles some long chains of arithmetic on words from fixed places.
            non_writable: !changes && !usage.at_fixed_place,
            non_readable: !usage.reads && !usage.fetches,
            // Writes alone count too: a barrier must order two threads' writes to one word.
            coherent: exchanged && usage.writes,
        };
        let shares = changes && (aliased || usage.widths().count() + usage.narrow_views > 1);
        let widths = if narrow.is_some() { Usage { widths: 1, ..usage } } else { usage }.widths();
        let views = widths.map(|width| {
            let view = match narrow {
                Some(unit) => self.declare_narrow(unit, access),
                None => self.declare_buffer(StorageClass::StorageBuffer, width, None, access),
            };
            self.bind_descriptor(view, binding);
            // Drivers differ in whether they look at the variable or at its block's member.
            for decoration in
                access.decorations().chain([if shares { Decoration::Aliased } else { Decoration::Restrict }])
            {
                self.module.decorate(view.variable, decoration, &[]);
            }
            view
        });
        Views { views: views.collect(), coherent: access.coherent }
    }

    /// Declares the one view of a memory that is not a storage buffer.
    fn declare(&mut self, memory: &Memory, narrowest: u32) -> Result<View, Limit> {
        let width = narrowest;
        let array = |words: u32| TypeKey::Array { width, length: Some(words.div_ceil(width).max(1)), laid_out: false };
        let (class, variable) = match *memory {
            Memory::Storage { .. } | Memory::Narrow { .. } => unreachable!("a storage buffer may have several views"),
            Memory::Uniform { binding, words } => {
                let view =
                    self.declare_buffer(StorageClass::Uniform, 4, Some((words / 4).max(1)), BufferPromises::default());
                self.bind_descriptor(view, binding);
                return Ok(view);
            }
            Memory::Push { words } => {
                return Ok(self.declare_buffer(StorageClass::PushConstant, 1, Some(words), BufferPromises::default()));
            }
            Memory::Workgroup { words } => {
                (StorageClass::Workgroup, self.module.variable(StorageClass::Workgroup, array(words), None))
            }
            Memory::Private { words } => {
                let class = StorageClass::Function;
                let (pointer, variable) = (self.module.pointer_to(class, array(words)), self.module.id());
                self.prologue.push(Spv::Variable, &[pointer, variable, class as u32]);
                (class, variable)
            }
            Memory::Constant(ref words) => {
                let shape = array(words.len() as u32);
                let table = self.table(shape, width, words)?;
                (StorageClass::Private, self.module.variable(StorageClass::Private, shape, Some(table)))
            }
        };
        Ok(View { variable, class, width, narrow: None })
    }

    fn table(&mut self, shape: TypeKey, width: u32, words: &[u32]) -> Result<Id, Limit> {
        let mut elements: Vec<Id> = words.iter().map(|&word| self.module.word(word)).collect();
        elements.resize(words.len().max(1).next_multiple_of(width as usize), self.module.word(0));
        if width > 1 {
            let vectors =
                elements.chunks(width as usize).map(|lanes| self.module.composite(TypeKey::Words(width), lanes));
            elements = vectors.collect::<Result<_, _>>()?;
        }
        self.module.composite(shape, &elements)
    }

    fn declare_buffer(&mut self, class: StorageClass, width: u32, length: Option<u32>, access: BufferPromises) -> View {
        let array = self.module.ty(TypeKey::Array { width, length, laid_out: true });
        View {
            variable: self.module.variable(class, TypeKey::Block { array, access }, None),
            class,
            width,
            narrow: None,
        }
    }

    fn declare_narrow(&mut self, unit: Scalar, access: BufferPromises) -> View {
        *if unit == Scalar::I8 { &mut self.features.storage8 } else { &mut self.features.storage16 } = true;
        let (array, class) = (self.module.ty(TypeKey::NarrowArray(unit)), StorageClass::StorageBuffer);
        let variable = self.module.variable(class, TypeKey::Block { array, access }, None);
        View { variable, class, width: 1, narrow: Some(unit) }
    }

    fn narrow_unit(&self, memory: MemoryId) -> Option<Scalar> {
        self.memories[memory.index()].views[0].narrow
    }

    fn bind_descriptor(&mut self, view: View, binding: u32) {
        self.module.decorate(view.variable, Decoration::DescriptorSet, &[0]);
        self.module.decorate(view.variable, Decoration::Binding, &[binding]);
    }

    pub(super) fn read(&mut self, memory: MemoryId, index: Value, width: u32) -> Ids {
        let (pointers, piece) = self.pointers(memory, index, width);
        if let Some(unit) = self.narrow_unit(memory) {
            let loaded = self.shaped(Spv::Load, TypeKey::Narrow(unit), &pointers);
            return smallvec![self.op(Spv::UConvert, Scalar::I32, &[loaded])];
        }
        let mut words = Ids::new();
        for pointer in pointers {
            let loaded = self.shaped(Spv::Load, TypeKey::Words(piece), &[pointer]);
            words.extend((0..piece).map(|lane| if piece == 1 { loaded } else { self.extract(loaded, lane) }));
        }
        words
    }

    pub(super) fn write_words(&mut self, memory: MemoryId, index: Value, words: &[Value]) {
        let (pointers, piece) = self.pointers(memory, index, words.len() as u32);
        let words = self.values(words);
        for (pointer, lanes) in pointers.into_iter().zip(words.chunks(piece as usize)) {
            let stored = match *lanes {
                [word] if let Some(unit) = self.narrow_unit(memory) => {
                    self.shaped(Spv::UConvert, TypeKey::Narrow(unit), &[word])
                }
                [word] => word,
                _ => self.shaped(Spv::CompositeConstruct, TypeKey::Words(piece), lanes),
            };
            self.code.push(Spv::Store, &[pointer, stored]);
        }
    }

    pub(super) fn atomic(&mut self, memory: MemoryId, op: AtomicOp, args: &[Value]) -> Id {
        let pointer = self.pointers(memory, args[0], 1).0[0];
        let values = self.values(&args[1..]);
        let scope = match self.memories[memory.index()].views[0].class {
            StorageClass::StorageBuffer => Scope::Device,
            StorageClass::Workgroup => Scope::Workgroup,
            _ => return self.unshared_atomic(op, pointer, &values),
        };
        let relaxed = self.module.word(MemorySemantics::RELAXED.bits());
        let mut operands: SmallVec<[Id; 6]> = smallvec![pointer, self.module.word(scope as u32), relaxed];
        let op = match op {
            AtomicOp::Add => Spv::AtomicIAdd,
            AtomicOp::And => Spv::AtomicAnd,
            AtomicOp::Or => Spv::AtomicOr,
            AtomicOp::Xor => Spv::AtomicXor,
            AtomicOp::SMin => Spv::AtomicSMin,
            AtomicOp::SMax => Spv::AtomicSMax,
            AtomicOp::UMin => Spv::AtomicUMin,
            AtomicOp::UMax => Spv::AtomicUMax,
            AtomicOp::FAdd => unreachable!("it becomes a loop when memory is lowered"),
            AtomicOp::CompareSwap => {
                operands.push(relaxed);
                Spv::AtomicCompareExchange
            }
        };
        operands.extend(values);
        self.op(op, Scalar::I32, &operands)
    }

    /// Vulkan has no atomics on a thread's own memory, and needs none.
    fn unshared_atomic(&mut self, op: AtomicOp, pointer: Id, values: &[Id]) -> Id {
        const WORD: Scalar = Scalar::I32;
        let old = self.op(Spv::Load, WORD, &[pointer]);
        let both = [old, values[0]];
        let new = match op {
            AtomicOp::Add => self.op(Spv::IAdd, WORD, &both),
            AtomicOp::And => self.op(Spv::BitwiseAnd, WORD, &both),
            AtomicOp::Or => self.op(Spv::BitwiseOr, WORD, &both),
            AtomicOp::Xor => self.op(Spv::BitwiseXor, WORD, &both),
            AtomicOp::SMin => self.glsl(Glsl::SMin, WORD, &both),
            AtomicOp::SMax => self.glsl(Glsl::SMax, WORD, &both),
            AtomicOp::UMin => self.glsl(Glsl::UMin, WORD, &both),
            AtomicOp::UMax => self.glsl(Glsl::UMax, WORD, &both),
            AtomicOp::FAdd => unreachable!("it becomes a loop when memory is lowered"),
            AtomicOp::CompareSwap => {
                let expected = self.test(Spv::IEqual, &[old, values[1]]);
                self.select(WORD, expected, values[0], old)
            }
        };
        self.code.push(Spv::Store, &[pointer, new]);
        old
    }

    /// Pointers to the pieces of an access, in order, and the words in each piece.
    fn pointers(&mut self, memory: MemoryId, index: Value, width: u32) -> (Ids, u32) {
        let views = &self.memories[memory.index()].views;
        let view = *views.iter().find(|view| view.width == width).unwrap_or(&views[0]);
        let index = match self.function.constant_bits(index) {
            Some(known) => Index::Known(known as u32),
            None => Index::Computed(self.value(index)),
        };
        // An access narrower than the view reaches the lanes of an element one by one.
        let piece = if width < view.width { 1 } else { view.width };
        let first = self.adjust(index, Spv::IMul, width / piece);
        let pointers = (0..width / piece).map(|position| {
            let index = self.adjust(first, Spv::IAdd, position);
            if piece == view.width {
                return self.access_chain(view, piece, &[index]);
            }
            let element = self.adjust(index, Spv::ShiftRightLogical, view.width.ilog2());
            let lane = self.adjust(index, Spv::BitwiseAnd, view.width - 1);
            self.access_chain(view, piece, &[element, lane])
        });
        (pointers.collect(), piece)
    }

    fn adjust(&mut self, index: Index, op: Spv, by: u32) -> Index {
        match (index, op, by) {
            (_, Spv::IMul, 1) | (_, Spv::IAdd, 0) => index,
            (Index::Computed(index), ..) => {
                let by = self.module.word(by);
                Index::Computed(self.op(op, Scalar::I32, &[index, by]))
            }
            (Index::Known(index), Spv::IMul, _) => Index::Known(index.wrapping_mul(by)),
            (Index::Known(index), Spv::IAdd, _) => Index::Known(index.wrapping_add(by)),
            (Index::Known(index), Spv::ShiftRightLogical, _) => Index::Known(index >> by),
            (Index::Known(index), Spv::BitwiseAnd, _) => Index::Known(index & by),
            _ => unreachable!("no index is adjusted by {op:?}"),
        }
    }

    /// The same index as a value that no phi takes or gives. lavapipe reads the index of a thread's own array at the
    /// access, when it has left SSA and a phi's register may already hold the next round's.
    fn copy_of_index(&mut self, index: Id) -> Id {
        let past_any_array = self.module.word(1 << 30);
        self.glsl(Glsl::UMin, Scalar::I32, &[index, past_any_array])
    }

    fn access_chain(&mut self, view: View, piece: u32, indices: &[Index]) -> Id {
        let mut operands: Ids = smallvec![view.variable];
        if matches!(view.class, StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::PushConstant) {
            operands.push(self.module.word(0));
        }
        let is_threads_own = matches!(view.class, StorageClass::Function | StorageClass::Private);
        operands.extend(indices.iter().map(|&index| match index {
            Index::Known(known) => self.module.word(known),
            Index::Computed(id) if is_threads_own && self.device.may_be_lavapipe() => self.copy_of_index(id),
            Index::Computed(id) => id,
        }));
        let pointer = self.module.pointer_to(view.class, view.narrow.map_or(TypeKey::Words(piece), TypeKey::Narrow));
        self.define(Spv::AccessChain, pointer, &operands)
    }
}
