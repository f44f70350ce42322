//! What the entry points of a module share: ids, types, constants, built-in variables and capabilities.

use super::instructions::{Instructions, string};
use super::{ENTRY_PREFIX, Limit};
use crate::abi::{Features, FloatModes};
use rsc_ir::{Location, Scalar, Span};
use rustc_hash::FxHashMap;
use spirv::{AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel};
use spirv::{MAGIC_NUMBER, Op, SourceLanguage, StorageClass};

/// SPIR-V 1.3.
const VERSION: u32 = 0x1_0300;

/// A result id.
pub(super) type Id = u32;

/// A type, by its structure. Integers are unsigned, since the operations carry the sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum TypeKey {
    Void,
    /// A function that takes and returns nothing.
    Procedure,
    Scalar(Scalar),
    /// A signed word, for [translators](super::portable).
    Signed,
    /// One word, or a vector of them.
    Words(u32),
    /// A byte or a short, which is only loaded, stored and converted.
    Narrow(Scalar),
    /// Any number of those, in a buffer.
    NarrowArray(Scalar),
    /// Two 16-bit floats.
    HalfPair,
    /// The result of `OpUMulExtended`.
    WordPair,
    /// Elements of `width` words, of unknown number if there is no length. Only an array in a buffer is `laid_out`.
    Array {
        width: u32,
        length: Option<u32>,
        laid_out: bool,
    },
    /// A buffer's structure, whose one member is an array.
    Block {
        array: Id,
        access: BufferPromises,
    },
    Pointer(StorageClass, Id),
}

/// What a shader promises about its use of a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct BufferPromises {
    pub non_writable: bool,
    pub non_readable: bool,
    pub coherent: bool,
}

impl BufferPromises {
    pub fn decorations(self) -> impl Iterator<Item = Decoration> {
        let all = [
            (self.non_writable, Decoration::NonWritable),
            (self.non_readable, Decoration::NonReadable),
            (self.coherent, Decoration::Coherent),
        ];
        all.into_iter().filter_map(|(applies, decoration)| applies.then_some(decoration))
    }
}

/// An entry point, once its function is written.
pub(super) struct EntryPoint<'a> {
    pub function: Id,
    pub name: &'a str,
    pub symbol: &'a str,
    pub workgroup_size: u32,
    /// The built-in variables that it reads.
    pub inputs: &'a [Id],
    pub features: Features,
}

/// A module in the making, with its sections in their order.
#[derive(Default)]
pub(super) struct ModuleWriter {
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
    entry_points: Instructions,
    modes: Instructions,
    sources: Instructions,
    /// These come first: of two names that look alike, a disassembler keeps the first as it is.
    entry_names: Instructions,
    names: Instructions,
    annotations: Instructions,
    declarations: Instructions,
    functions: Vec<u32>,
    variables: usize,
    next_id: Id,
    types: FxHashMap<TypeKey, Id>,
    constants: FxHashMap<(Scalar, u64), Id>,
    undefined: FxHashMap<Scalar, Id>,
    built_ins: FxHashMap<BuiltIn, Id>,
    /// By [`Span`], with the id of the file's name. It is empty unless lines are wanted.
    locations: Vec<Location>,
}

impl ModuleWriter {
    /// The id of the `GLSL.std.450` instruction set.
    pub const GLSL: Id = 1;

    pub fn new() -> Self {
        Self { capabilities: vec![Capability::Shader], next_id: Self::GLSL + 1, ..Self::default() }
    }

    pub fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Declares a script's files, for [`write_line`](Self::write_line) to refer to.
    pub fn name_sources(&mut self, source: &rsc_ir::Module) {
        let first = self.next_id;
        for name in &source.files {
            let id = self.id();
            self.sources.push_with(Op::String, &[id], &string(&name.replace('\0', "")));
        }
        for file in first..self.next_id {
            self.sources.push(Op::Source, &[SourceLanguage::Unknown as u32, 1, file]);
        }
        self.locations = source.locations.iter().map(|at| Location { file: first + at.file, ..*at }).collect();
    }

    /// Gives the instructions that follow their place in the source, if lines are wanted.
    pub fn write_line(&self, span: Span, code: &mut Instructions) {
        match self.locations.get(span.index()) {
            Some(at) => code.push(Op::Line, &[at.file, at.line, at.column]),
            None if self.locations.is_empty() => {}
            None => code.push(Op::NoLine, &[]),
        }
    }

    fn declare(&mut self, op: Op, ty: Option<Id>, operands: &[u32]) -> Id {
        let id = self.id();
        self.declarations.push_with(op, &[ty.as_slice(), &[id]].concat(), operands);
        id
    }

    pub fn ty(&mut self, shape: TypeKey) -> Id {
        if shape == TypeKey::Words(1) {
            return self.ty(TypeKey::Scalar(Scalar::I32));
        }
        if let Some(&id) = self.types.get(&shape) {
            return id;
        }
        let (op, operands) = self.definition(shape);
        let id = self.declare(op, None, &operands);
        self.types.insert(shape, id);
        match shape {
            TypeKey::Array { width, laid_out: true, .. } => {
                self.decorate(id, Decoration::ArrayStride, &[4 * width]);
            }
            TypeKey::NarrowArray(unit) => self.decorate(id, Decoration::ArrayStride, &[unit.bytes()]),
            TypeKey::Block { access, .. } => {
                self.decorate(id, Decoration::Block, &[]);
                self.annotations.push(Op::MemberDecorate, &[id, 0, Decoration::Offset as u32, 0]);
                for promise in access.decorations() {
                    self.annotations.push(Op::MemberDecorate, &[id, 0, promise as u32]);
                }
            }
            _ => {}
        }
        id
    }

    fn definition(&mut self, shape: TypeKey) -> (Op, Vec<u32>) {
        match shape {
            TypeKey::Void => (Op::TypeVoid, vec![]),
            TypeKey::Procedure => (Op::TypeFunction, vec![self.ty(TypeKey::Void)]),
            TypeKey::Scalar(Scalar::Bool) => (Op::TypeBool, vec![]),
            TypeKey::Scalar(int @ (Scalar::I32 | Scalar::I64)) | TypeKey::Narrow(int) => {
                (Op::TypeInt, vec![int.bits(), 0])
            }
            TypeKey::Scalar(float @ (Scalar::F16 | Scalar::F32 | Scalar::F64)) => (Op::TypeFloat, vec![float.bits()]),
            TypeKey::Signed => (Op::TypeInt, vec![32, 1]),
            TypeKey::Scalar(narrow) => unreachable!("{narrow:?} is not a legal type"),
            TypeKey::Words(count) => (Op::TypeVector, vec![self.ty(TypeKey::Words(1)), count]),
            TypeKey::NarrowArray(unit) => (Op::TypeRuntimeArray, vec![self.ty(TypeKey::Narrow(unit))]),
            TypeKey::HalfPair => (Op::TypeVector, vec![self.ty(TypeKey::Scalar(Scalar::F16)), 2]),
            TypeKey::WordPair => (Op::TypeStruct, vec![self.ty(TypeKey::Words(1)); 2]),
            TypeKey::Array { width, length: None, .. } => (Op::TypeRuntimeArray, vec![self.ty(TypeKey::Words(width))]),
            TypeKey::Array { width, length: Some(length), .. } => {
                (Op::TypeArray, vec![self.ty(TypeKey::Words(width)), self.word(length)])
            }
            TypeKey::Block { array, .. } => (Op::TypeStruct, vec![array]),
            TypeKey::Pointer(class, pointee) => (Op::TypePointer, vec![class as u32, pointee]),
        }
    }

    pub fn pointer_to(&mut self, class: StorageClass, pointee: TypeKey) -> Id {
        let pointee = self.ty(pointee);
        self.ty(TypeKey::Pointer(class, pointee))
    }

    pub fn constant(&mut self, scalar: Scalar, bits: u64) -> Id {
        let bits = bits & scalar.mask();
        if let Some(&id) = self.constants.get(&(scalar, bits)) {
            return id;
        }
        let ty = self.ty(TypeKey::Scalar(scalar));
        let (op, words) = match scalar {
            Scalar::Bool => (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, 0),
            Scalar::I64 | Scalar::F64 => (Op::Constant, 2),
            _ => (Op::Constant, 1),
        };
        let id = self.declare(op, Some(ty), &[bits as u32, (bits >> 32) as u32][..words]);
        self.constants.insert((scalar, bits), id);
        id
    }

    pub fn word(&mut self, word: u32) -> Id {
        self.constant(Scalar::I32, word.into())
    }

    /// A constant vector or array.
    pub fn composite(&mut self, shape: TypeKey, parts: &[Id]) -> Result<Id, Limit> {
        Limit::InstructionWords.check(parts.len() + 3)?;
        let ty = self.ty(shape);
        Ok(self.declare(Op::ConstantComposite, Some(ty), parts))
    }

    pub fn undefined(&mut self, scalar: Scalar) -> Id {
        if let Some(&id) = self.undefined.get(&scalar) {
            return id;
        }
        let ty = self.ty(TypeKey::Scalar(scalar));
        let id = self.declare(Op::Undef, Some(ty), &[]);
        self.undefined.insert(scalar, id);
        id
    }

    pub fn variable(&mut self, class: StorageClass, shape: TypeKey, initial: Option<Id>) -> Id {
        let pointer = self.pointer_to(class, shape);
        self.variables += 1;
        self.declare(Op::Variable, Some(pointer), &[&[class as u32], initial.as_slice()].concat())
    }

    pub fn built_in(&mut self, built_in: BuiltIn, shape: TypeKey) -> Id {
        if let Some(&id) = self.built_ins.get(&built_in) {
            return id;
        }
        let id = self.variable(StorageClass::Input, shape, None);
        self.decorate(id, Decoration::BuiltIn, &[built_in as u32]);
        self.name(id, &format!("{built_in:?}"));
        self.built_ins.insert(built_in, id);
        id
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operands: &[u32]) {
        self.annotations.push_with(Op::Decorate, &[id, decoration as u32], operands);
    }

    /// Names anything but an entry's function. The name is only a hint, so it may be cut, and it never has the prefix.
    pub fn name(&mut self, id: Id, name: &str) {
        const MOST_CHARS: usize = 200;
        let name: String = name.trim_start_matches('_').chars().take(MOST_CHARS).collect();
        if !name.is_empty() {
            self.names.push_with(Op::Name, &[id], &string(&name));
        }
    }

    /// Adds an entry point with its function.
    pub fn entry(&mut self, entry: EntryPoint, code: [Instructions; 2]) -> Result<(), Limit> {
        let symbol = format!("{ENTRY_PREFIX}{}", entry.symbol);
        Limit::NameBytes.check(symbol.len().max(entry.name.len()))?;
        let start = [ExecutionModel::GLCompute as u32, entry.function];
        self.entry_points.push_with(Op::EntryPoint, &start, &[&string(entry.name), entry.inputs].concat());
        self.modes
            .push(Op::ExecutionMode, &[entry.function, ExecutionMode::LocalSize as u32, entry.workgroup_size, 1, 1]);
        self.entry_names.push_with(Op::Name, &[entry.function], &string(&symbol));

        self.enable(entry.features);
        self.ask_for_modes(entry.function, entry.features.float32_modes, 32);
        self.ask_for_modes(entry.function, entry.features.float64_modes, 64);

        for part in code {
            Limit::InstructionWords.check(part.longest)?;
            self.functions.extend(part.words);
        }
        Limit::GlobalVariables.check(self.variables)?;
        Limit::Ids.check(self.next_id as usize)
    }

    fn enable(&mut self, features: Features) {
        let Features { int64, float64, subgroup_shuffle, storage8, storage16, .. } = features;
        let capabilities = [
            (int64, Capability::Int64),
            (float64, Capability::Float64),
            (features.float16, Capability::Float16),
            (features.saturating_bytes, Capability::Int8),
            (storage8, Capability::StorageBuffer8BitAccess),
            (storage16, Capability::StorageBuffer16BitAccess),
            (subgroup_shuffle, Capability::GroupNonUniform),
            (subgroup_shuffle, Capability::GroupNonUniformShuffle),
        ];
        for (_, capability) in capabilities.into_iter().filter(|&(used, _)| used) {
            add_once(&mut self.capabilities, capability);
        }
        if storage8 {
            add_once(&mut self.extensions, "SPV_KHR_8bit_storage");
        }
    }

    fn ask_for_modes(&mut self, function: Id, modes: FloatModes, width: u32) {
        let all = [
            (modes.specials, Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
            (modes.subnormals, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
            (modes.nearest_even, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
        ];
        for (_, capability, mode) in all.into_iter().filter(|&(wanted, ..)| wanted) {
            add_once(&mut self.capabilities, capability);
            self.modes.push(Op::ExecutionMode, &[function, mode as u32, width]);
            add_once(&mut self.extensions, "SPV_KHR_float_controls");
        }
    }

    pub fn finish(mut self) -> Vec<u32> {
        if self.functions.is_empty() {
            // Only a library may lack an entry point.
            add_once(&mut self.capabilities, Capability::Linkage);
        }
        let mut head = Instructions { words: vec![MAGIC_NUMBER, VERSION, 0, self.next_id, 0], longest: 0 };
        self.capabilities.iter().for_each(|&capability| head.push(Op::Capability, &[capability as u32]));
        self.extensions.iter().for_each(|extension| head.push(Op::Extension, &string(extension)));
        head.push_with(Op::ExtInstImport, &[Self::GLSL], &string("GLSL.std.450"));
        head.push(Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]);
        let Self { entry_points, modes, sources, entry_names, names, annotations, declarations, .. } = self;
        let sections = [head, entry_points, modes, sources, entry_names, names, annotations, declarations];
        sections.into_iter().flat_map(|section| section.words).chain(self.functions).collect()
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}
