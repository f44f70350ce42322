//! The part of a module that one entry point needs.

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Capability, Decoration, Op};
use rustc_hash::FxHashSet;

use super::listing::{Instruction, Listing, instruction, string, string_words};

pub(crate) struct Slice {
    /// The position of the `OpEntryPoint`.
    entry: usize,
    /// The positions of the instructions that stay, in order, but for capabilities and extensions.
    kept: Vec<usize>,
    pub capabilities: Vec<Capability>,
    extensions: Vec<String>,
}

impl Slice {
    /// Follows references from an `OpEntryPoint`. Of the module's `WorkgroupSize` built-ins, only `size` stays one.
    pub(super) fn new(code: &Listing, entry: usize, size: Option<u32>) -> Self {
        let function = code.instructions[entry].ids[0];
        let mut pending = vec![code.definitions[&function]];
        pending.extend(size.map(|id| code.definitions[&id]));
        pending.extend(code.instructions.iter().enumerate().filter_map(
            |(position, instruction)| match instruction.op {
                Op::ExecutionMode | Op::ExecutionModeId => (instruction.ids[0] == function).then_some(position),
                Op::MemoryModel => Some(position),
                _ => None,
            },
        ));

        let mut live = vec![false; code.instructions.len()];
        while let Some(position) = pending.pop() {
            let instruction = &code.instructions[position];
            if live[position] || is_dispensable(code, instruction, size) {
                continue;
            }
            live[position] = true;
            if instruction.op == Op::Function {
                let body = code.instructions[position..].iter().take_while(|next| next.op != Op::FunctionEnd).count();
                pending.extend(position + 1..=position + body);
            }
            pending.extend(instruction.ids.iter().map(|id| code.definitions[id]));
            pending.extend(instruction.result.and_then(|id| code.annotations.get(&id)).into_iter().flatten());
        }
        live[entry] = true;
        let kept = (0..live.len()).filter(|&position| live[position]).collect();
        let mut slice = Self { entry, kept, capabilities: Vec::new(), extensions: Vec::new() };
        slice.capabilities = slice.needed_capabilities(code);
        slice.extensions = slice.needed_extensions(code);
        slice
    }

    pub(super) fn instructions<'a>(&'a self, code: &'a Listing) -> impl Iterator<Item = &'a Instruction> {
        self.kept.iter().map(|&position| &code.instructions[position])
    }

    fn needed_capabilities(&self, code: &Listing) -> Vec<Capability> {
        use Capability as C;
        let mentioned: FxHashSet<_> = self.instructions(code).flat_map(|kept| &kept.capabilities).copied().collect();
        let scalars = self.instructions(code).filter(|kept| matches!(kept.op, Op::TypeInt | Op::TypeFloat));
        let scalars: Vec<_> = scalars.map(|scalar| (scalar.op, code.words(scalar)[2])).collect();
        let (int, float) =
            (|bits| scalars.contains(&(Op::TypeInt, bits)), |bits| scalars.contains(&(Op::TypeFloat, bits)));
        let has_atomics = || {
            let atomics = Op::AtomicLoad as u32..=Op::AtomicXor as u32;
            self.instructions(code).any(|kept| atomics.contains(&(kept.op as u32)))
        };
        let is_needed = |&capability: &C| match capability {
            // The grammar does not say what needs these.
            C::Int8 | C::StorageBuffer8BitAccess | C::UniformAndStorageBuffer8BitAccess | C::StoragePushConstant8 => {
                int(8)
            }
            C::StorageBuffer16BitAccess | C::UniformAndStorageBuffer16BitAccess | C::StoragePushConstant16 => {
                int(16) || float(16)
            }
            C::Int16 => int(16),
            C::Int64 => int(64),
            C::Float16 => float(16),
            C::Float64 => float(64),
            C::Int64Atomics => int(64) && has_atomics(),
            C::Shader
            | C::VariablePointers
            | C::VariablePointersStorageBuffer
            | C::VulkanMemoryModelDeviceScope
            | C::StorageBufferArrayDynamicIndexing
            | C::UniformBufferArrayDynamicIndexing => true,
            _ => mentioned.contains(&capability),
        };

        let declarations = code.instructions.iter().filter(|instruction| instruction.op == Op::Capability);
        let mut declared: Vec<_> =
            declarations.filter_map(|declaration| C::from_u32(code.words(declaration)[1])).collect();
        // A capability declares those that it depends on, which may be needed though it is not.
        let mut next = 0;
        while let Some(&capability) = declared.get(next) {
            declared.extend(Operand::Capability(capability).required_capabilities());
            next += 1;
        }
        declared.retain(|&capability| capability != C::Matrix && is_needed(&capability));
        declared.sort_by_key(|&capability| capability as u32);
        declared.dedup();
        declared
    }

    fn needed_extensions(&self, code: &Listing) -> Vec<String> {
        let mut mentioned: FxHashSet<_> = self.instructions(code).flat_map(|kept| &kept.extensions).copied().collect();
        mentioned
            .extend(self.capabilities.iter().flat_map(|&needed| Operand::Capability(needed).required_extensions()));
        let declarations = code.instructions.iter().filter(|instruction| instruction.op == Op::Extension);
        let declared = declarations.map(|declaration| string(&code.words(declaration)[1..]));
        declared.filter(|name| mentioned.contains(name.as_str())).collect()
    }

    /// Writes the slice as a module whose entry point has this name.
    pub(super) fn write(&self, code: &Listing, name: &str) -> Vec<u32> {
        let mut words = code.header().to_vec();
        words
            .extend(self.capabilities.iter().flat_map(|&capability| instruction(Op::Capability, &[capability as u32])));
        words.extend(self.extensions.iter().flat_map(|name| instruction(Op::Extension, &string_words(name))));
        for &position in &self.kept {
            let kept = &code.instructions[position];
            if position == self.entry {
                let is_kept = |id: &&u32| self.kept.binary_search(&code.definitions[id]).is_ok();
                let mut operands = [&code.words(kept)[1..3], &string_words(name)].concat();
                operands.extend(kept.ids[1..].iter().filter(is_kept));
                words.extend(instruction(Op::EntryPoint, &operands));
            } else {
                words.extend(code.words(kept));
            }
        }
        words
    }
}

/// Whether an instruction has no effect, and would only bring in extensions or code that the entry point does not use.
fn is_dispensable(code: &Listing, instruction: &Instruction, size: Option<u32>) -> bool {
    match instruction.op {
        Op::Line | Op::NoLine | Op::DecorateString | Op::MemberDecorateString => true,
        Op::DecorateId => code.words(instruction)[2] == Decoration::CounterBuffer as u32,
        Op::Decorate => is_workgroup_size(code, instruction) && Some(instruction.ids[0]) != size,
        Op::ExtInst => string(&code.words(code.definition(instruction.ids[1]))[2..]).starts_with("NonSemantic."),
        _ => false,
    }
}

pub(super) fn is_workgroup_size(code: &Listing, instruction: &Instruction) -> bool {
    instruction.op == Op::Decorate
        && code.words(instruction)[2..] == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]
}
