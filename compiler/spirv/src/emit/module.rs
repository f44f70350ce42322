//! What the entry points of a module share: ids, types, constants, built-in variables and capabilities.

use super::{ENTRY_PREFIX, Limit};
use crate::abi::{Features, FloatModes};
use rsc_ir::{Location, Scalar, Span};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel};
use rspirv::spirv::{Op, SourceLanguage, StorageClass};
use rustc_hash::FxHashMap;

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

/// A module in the making.
pub(super) struct ModuleWriter {
    /// Every section before the functions.
    head: dr::Module,
    /// The functions, assembled.
    code: Vec<u32>,
    entries: usize,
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
        let mut head = dr::Module::new();
        let glsl = Instruction::new(Op::ExtInstImport, None, Some(Self::GLSL), vec!["GLSL.std.450".into()]);
        head.ext_inst_imports.push(glsl);
        let model = vec![AddressingModel::Logical.into(), MemoryModel::GLSL450.into()];
        head.memory_model = Some(statement(Op::MemoryModel, model));
        let mut module = Self {
            head,
            code: Vec::new(),
            entries: 0,
            variables: 0,
            next_id: Self::GLSL + 1,
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            undefined: FxHashMap::default(),
            built_ins: FxHashMap::default(),
            locations: Vec::new(),
        };
        module.require(Capability::Shader);
        module
    }

    pub fn id(&mut self) -> Id {
        self.next_id += 1;
        self.next_id - 1
    }

    /// Declares a script's files, for [`line`](Self::line) to refer to.
    pub fn name_sources(&mut self, source: &rsc_ir::Module) {
        let first = self.next_id;
        for name in &source.files {
            let string = Instruction::new(Op::String, None, Some(self.id()), vec![name.replace('\0', "").into()]);
            self.head.debug_string_source.push(string);
        }
        for file in first..self.next_id {
            let operands = vec![SourceLanguage::Unknown.into(), literal(1), Operand::IdRef(file)];
            self.head.debug_string_source.push(statement(Op::Source, operands));
        }
        self.locations = source.locations.iter().map(|at| Location { file: first + at.file, ..*at }).collect();
    }

    /// What gives the instructions after it their place in the source, if lines are wanted.
    pub fn line(&self, span: Span) -> Option<Instruction> {
        let line =
            |at: &Location| statement(Op::Line, vec![Operand::IdRef(at.file), literal(at.line), literal(at.column)]);
        let none = || (!self.locations.is_empty()).then(|| statement(Op::NoLine, vec![]));
        self.locations.get(span.index()).map(line).or_else(none)
    }

    fn require(&mut self, capability: Capability) {
        if self.head.capabilities.iter().all(|known| known.operands[0] != capability.into()) {
            self.head.capabilities.push(statement(Op::Capability, vec![capability.into()]));
        }
    }

    fn declare(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let id = self.id();
        self.head.types_global_values.push(Instruction::new(op, ty, Some(id), operands));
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
        let id = self.declare(op, None, operands);
        self.types.insert(shape, id);
        match shape {
            TypeKey::Array { width, laid_out: true, .. } => {
                self.decorate(id, Decoration::ArrayStride, Some(literal(4 * width)));
            }
            TypeKey::NarrowArray(unit) => self.decorate(id, Decoration::ArrayStride, Some(literal(unit.bytes()))),
            TypeKey::Block { access, .. } => {
                self.decorate(id, Decoration::Block, None);
                let offset = vec![Operand::IdRef(id), literal(0), Decoration::Offset.into(), literal(0)];
                let promises = access.decorations().map(|promise| vec![Operand::IdRef(id), literal(0), promise.into()]);
                let all = [offset].into_iter().chain(promises);
                self.head.annotations.extend(all.map(|operands| statement(Op::MemberDecorate, operands)));
            }
            _ => {}
        }
        id
    }

    fn definition(&mut self, shape: TypeKey) -> (Op, Vec<Operand>) {
        match shape {
            TypeKey::Void => (Op::TypeVoid, vec![]),
            TypeKey::Procedure => (Op::TypeFunction, ids(&[self.ty(TypeKey::Void)])),
            TypeKey::Scalar(Scalar::Bool) => (Op::TypeBool, vec![]),
            TypeKey::Scalar(int @ (Scalar::I32 | Scalar::I64)) => (Op::TypeInt, vec![literal(int.bits()), literal(0)]),
            TypeKey::Scalar(float @ (Scalar::F16 | Scalar::F32 | Scalar::F64)) => {
                (Op::TypeFloat, vec![literal(float.bits())])
            }
            TypeKey::Signed => (Op::TypeInt, vec![literal(32), literal(1)]),
            TypeKey::Scalar(narrow) => unreachable!("{narrow:?} is not a legal type"),
            TypeKey::Words(count) => (Op::TypeVector, vec![Operand::IdRef(self.ty(TypeKey::Words(1))), literal(count)]),
            TypeKey::Narrow(int) => (Op::TypeInt, vec![literal(int.bits()), literal(0)]),
            TypeKey::NarrowArray(unit) => (Op::TypeRuntimeArray, ids(&[self.ty(TypeKey::Narrow(unit))])),
            TypeKey::HalfPair => {
                (Op::TypeVector, vec![Operand::IdRef(self.ty(TypeKey::Scalar(Scalar::F16))), literal(2)])
            }
            TypeKey::WordPair => (Op::TypeStruct, ids(&[self.ty(TypeKey::Words(1)); 2])),
            TypeKey::Array { width, length: None, .. } => {
                (Op::TypeRuntimeArray, ids(&[self.ty(TypeKey::Words(width))]))
            }
            TypeKey::Array { width, length: Some(length), .. } => {
                (Op::TypeArray, ids(&[self.ty(TypeKey::Words(width)), self.word(length)]))
            }
            TypeKey::Block { array, .. } => (Op::TypeStruct, ids(&[array])),
            TypeKey::Pointer(class, pointee) => (Op::TypePointer, vec![class.into(), Operand::IdRef(pointee)]),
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
        let (op, operands) = match scalar {
            Scalar::Bool => (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, vec![]),
            Scalar::I64 | Scalar::F64 => (Op::Constant, vec![Operand::LiteralBit64(bits)]),
            _ => (Op::Constant, vec![literal(bits as u32)]),
        };
        let id = self.declare(op, Some(ty), operands);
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
        Ok(self.declare(Op::ConstantComposite, Some(ty), ids(parts)))
    }

    pub fn undefined(&mut self, scalar: Scalar) -> Id {
        if let Some(&id) = self.undefined.get(&scalar) {
            return id;
        }
        let ty = self.ty(TypeKey::Scalar(scalar));
        let id = self.declare(Op::Undef, Some(ty), vec![]);
        self.undefined.insert(scalar, id);
        id
    }

    pub fn variable(&mut self, class: StorageClass, shape: TypeKey, initial: Option<Id>) -> Id {
        let pointer = self.pointer_to(class, shape);
        self.variables += 1;
        let operands = [class.into()].into_iter().chain(initial.map(Operand::IdRef)).collect();
        self.declare(Op::Variable, Some(pointer), operands)
    }

    pub fn built_in(&mut self, built_in: BuiltIn, shape: TypeKey) -> Id {
        if let Some(&id) = self.built_ins.get(&built_in) {
            return id;
        }
        let id = self.variable(StorageClass::Input, shape, None);
        self.decorate(id, Decoration::BuiltIn, Some(built_in.into()));
        self.name(id, &format!("{built_in:?}"));
        self.built_ins.insert(built_in, id);
        id
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, operand: Option<Operand>) {
        let operands = [Operand::IdRef(id), decoration.into()].into_iter().chain(operand).collect();
        self.head.annotations.push(statement(Op::Decorate, operands));
    }

    /// Names anything but an entry's function. The name is only a hint, so it may be cut, and it never has the prefix.
    pub fn name(&mut self, id: Id, name: &str) {
        const MOST_CHARS: usize = 200;
        let name: String = name.trim_start_matches('_').chars().take(MOST_CHARS).collect();
        if !name.is_empty() {
            self.head.debug_names.push(statement(Op::Name, vec![Operand::IdRef(id), name.into()]));
        }
    }

    /// Adds an entry point with its function.
    pub fn entry<'a>(&mut self, entry: EntryPoint, code: impl Iterator<Item = &'a Instruction>) -> Result<(), Limit> {
        let symbol = format!("{ENTRY_PREFIX}{}", entry.symbol);
        Limit::NameBytes.check(symbol.len().max(entry.name.len()))?;
        let function = Operand::IdRef(entry.function);

        let mut operands = vec![ExecutionModel::GLCompute.into(), function.clone(), entry.name.into()];
        operands.extend(ids(entry.inputs));
        self.head.entry_points.push(statement(Op::EntryPoint, operands));
        let mut size = vec![function.clone(), ExecutionMode::LocalSize.into()];
        size.extend([entry.workgroup_size, 1, 1].map(literal));
        self.head.execution_modes.push(statement(Op::ExecutionMode, size));
        // Of two names that look alike, a disassembler keeps the first as it is.
        self.head.debug_names.insert(self.entries, statement(Op::Name, vec![function.clone(), symbol.into()]));
        self.entries += 1;

        self.enable(entry.features);
        self.ask_for_modes(entry.function, entry.features.float32_modes, 32);
        self.ask_for_modes(entry.function, entry.features.float64_modes, 64);

        for instruction in code {
            let start = self.code.len();
            instruction.assemble_into(&mut self.code);
            Limit::InstructionWords.check(self.code.len() - start)?;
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
            self.require(capability);
        }
        if storage8 {
            self.extend_with("SPV_KHR_8bit_storage");
        }
    }

    fn extend_with(&mut self, extension: &str) {
        if self.head.extensions.iter().all(|known| known.operands[0] != extension.into()) {
            self.head.extensions.push(statement(Op::Extension, vec![extension.into()]));
        }
    }

    fn ask_for_modes(&mut self, function: Id, modes: FloatModes, width: u32) {
        let all = [
            (modes.specials, Capability::SignedZeroInfNanPreserve, ExecutionMode::SignedZeroInfNanPreserve),
            (modes.subnormals, Capability::DenormPreserve, ExecutionMode::DenormPreserve),
            (modes.nearest_even, Capability::RoundingModeRTE, ExecutionMode::RoundingModeRTE),
        ];
        for (_, capability, mode) in all.into_iter().filter(|&(wanted, ..)| wanted) {
            self.require(capability);
            let operands = vec![Operand::IdRef(function), mode.into(), literal(width)];
            self.head.execution_modes.push(statement(Op::ExecutionMode, operands));
            self.extend_with("SPV_KHR_float_controls");
        }
    }

    pub fn finish(mut self) -> Vec<u32> {
        if self.entries == 0 {
            // Only a library may lack an entry point.
            self.require(Capability::Linkage);
        }
        let mut header = dr::ModuleHeader::new(self.next_id);
        header.set_version(1, 3);
        self.head.header = Some(header);
        let mut words = self.head.assemble();
        words.append(&mut self.code);
        words
    }
}

/// An instruction with no result.
pub(super) fn statement(op: Op, operands: Vec<Operand>) -> Instruction {
    Instruction::new(op, None, None, operands)
}

pub(super) fn ids(ids: &[Id]) -> Vec<Operand> {
    ids.iter().map(|&id| Operand::IdRef(id)).collect()
}

pub(super) fn literal(word: u32) -> Operand {
    Operand::LiteralBit32(word)
}
