//! Writes the small straight-line shaders that probe a device.

use spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, MAGIC_NUMBER, MemoryModel, Op,
    StorageClass,
};

use super::listing::{instruction, string_words};

const ENTRY: u32 = 1;

/// A module with one entry point, by section.
pub(super) struct Assembler {
    bound: u32,
    capabilities: Vec<u32>,
    extensions: Vec<u32>,
    interface: Vec<u32>,
    modes: Vec<u32>,
    decorations: Vec<u32>,
    /// Types and constants, each once: the operation, the operands before the result's ID, those after it, and that ID.
    globals: Vec<(Op, Option<u32>, Vec<u32>, u32)>,
    body: Vec<u32>,
}

impl Assembler {
    pub fn new(workgroup_size: u32) -> Self {
        Self {
            bound: ENTRY + 1,
            capabilities: instruction(Op::Capability, &[Capability::Shader as u32]),
            extensions: Vec::new(),
            interface: Vec::new(),
            modes: instruction(Op::ExecutionMode, &[ENTRY, ExecutionMode::LocalSize as u32, workgroup_size, 1, 1]),
            decorations: Vec::new(),
            globals: Vec::new(),
            body: Vec::new(),
        }
    }

    fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    pub fn capability(&mut self, capability: Capability) {
        self.capabilities.extend(instruction(Op::Capability, &[capability as u32]));
    }

    /// Sets a mode for floats of one width.
    pub fn float_control(&mut self, capability: Capability, mode: ExecutionMode, width: u32) {
        self.capability(capability);
        self.modes.extend(instruction(Op::ExecutionMode, &[ENTRY, mode as u32, width]));
        if self.extensions.is_empty() {
            self.extensions = instruction(Op::Extension, &string_words("SPV_KHR_float_controls"));
        }
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, arguments: &[u32]) {
        self.decorations.extend(instruction(Op::Decorate, &[&[id, decoration as u32], arguments].concat()));
    }

    fn global(&mut self, op: Op, ty: Option<u32>, operands: &[u32]) -> u32 {
        let same = self
            .globals
            .iter()
            .find(|known| op != Op::Variable && (known.0, known.1, &known.2[..]) == (op, ty, operands));
        same.map(|known| known.3).unwrap_or_else(|| {
            let id = self.id();
            self.globals.push((op, ty, operands.to_vec(), id));
            id
        })
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.global(op, None, operands)
    }

    pub fn uint(&mut self) -> u32 {
        self.ty(Op::TypeInt, &[32, 0])
    }

    pub fn constant(&mut self, value: u32) -> u32 {
        let uint = self.uint();
        self.global(Op::Constant, Some(uint), &[value])
    }

    pub fn variable(&mut self, class: StorageClass, ty: u32) -> u32 {
        let pointer = self.ty(Op::TypePointer, &[class as u32, ty]);
        self.global(Op::Variable, Some(pointer), &[class as u32])
    }

    /// Declares binding 0, an array of words.
    pub fn buffer(&mut self) -> u32 {
        let uint = self.uint();
        let array = self.ty(Op::TypeRuntimeArray, &[uint]);
        let block = self.ty(Op::TypeStruct, &[array]);
        let variable = self.variable(StorageClass::StorageBuffer, block);
        self.decorate(array, Decoration::ArrayStride, &[4]);
        self.decorate(block, Decoration::Block, &[]);
        self.decorations.extend(instruction(Op::MemberDecorate, &[block, 0, Decoration::Offset as u32, 0]));
        self.decorate(variable, Decoration::DescriptorSet, &[0]);
        self.decorate(variable, Decoration::Binding, &[0]);
        variable
    }

    pub fn built_in(&mut self, built_in: BuiltIn, ty: u32) -> u32 {
        let variable = self.variable(StorageClass::Input, ty);
        self.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        self.interface.push(variable);
        self.value(Op::Load, ty, &[variable])
    }

    /// A pointer to a word within a variable.
    pub fn word_in(&mut self, class: StorageClass, chain: &[u32]) -> u32 {
        let uint = self.uint();
        let pointer = self.ty(Op::TypePointer, &[class as u32, uint]);
        self.value(Op::AccessChain, pointer, chain)
    }

    pub fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.statement(op, &[&[ty, id], operands].concat());
        id
    }

    /// An instruction of GLSL.std.450.
    pub fn extended(&mut self, number: u32, ty: u32, operands: &[u32]) -> u32 {
        let set = self.global(Op::ExtInstImport, None, &string_words("GLSL.std.450"));
        self.value(Op::ExtInst, ty, &[&[set, number], operands].concat())
    }

    pub fn statement(&mut self, op: Op, operands: &[u32]) {
        self.body.extend(instruction(op, operands));
    }

    pub fn finish(mut self) -> Vec<u32> {
        let void = self.ty(Op::TypeVoid, &[]);
        let (signature, label) = (self.ty(Op::TypeFunction, &[void]), self.id());
        let globals = |imports: bool| {
            let section = self.globals.iter().filter(|global| (global.0 == Op::ExtInstImport) == imports);
            section
                .flat_map(|(op, ty, operands, id)| instruction(*op, &[ty.as_slice(), &[*id], operands].concat()))
                .collect()
        };
        let entry = [&[ExecutionModel::GLCompute as u32, ENTRY][..], &string_words("probe"), &self.interface].concat();
        let (imports, declarations) = (globals(true), globals(false));
        [
            vec![MAGIC_NUMBER, 0x1_0300, 0, self.bound, 0],
            self.capabilities,
            self.extensions,
            imports,
            instruction(Op::MemoryModel, &[AddressingModel::Logical as u32, MemoryModel::GLSL450 as u32]),
            instruction(Op::EntryPoint, &entry),
            self.modes,
            self.decorations,
            declarations,
            instruction(Op::Function, &[void, ENTRY, 0, signature]),
            instruction(Op::Label, &[label]),
            self.body,
            instruction(Op::Return, &[]),
            instruction(Op::FunctionEnd, &[]),
        ]
        .concat()
    }
}
