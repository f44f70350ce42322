//! What takes SPIR-V's grammar: checking a module from anywhere, and finding what each of its entry points needs.

use rspirv::binary::{Consumer, ParseAction};
use rspirv::dr::{self, Operand};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op};

use super::listing::{Instruction, Listing, frame, invalid, string};
use super::slice::{Slice, is_workgroup_size};
use crate::types::Result;

/// What the grammar says of each instruction of a listing.
#[derive(Default)]
pub(super) struct Grammar(Vec<Parsed>);

struct Parsed {
    op: Op,
    result: Option<u32>,
    /// The IDs that it mentions, its type first.
    ids: SmallVec<[u32; 4]>,
    /// The capabilities that the grammar ties to it and its operands. Any one may be enough.
    capabilities: Vec<Capability>,
    /// Likewise, the extensions.
    extensions: Vec<&'static str>,
}

impl Grammar {
    /// Checks that every instruction has its operands, and that every ID is defined.
    pub fn parse(words: &[u32]) -> Result<(Listing, Self)> {
        let (ranges, mut grammar) = (frame(words)?, Self::default());
        rspirv::binary::parse_words(words, &mut grammar).or_else(|cause| invalid(cause.to_string()))?;
        let code = Listing::new(words, ranges.into_iter().zip(grammar.0.iter().map(|it| (it.op, it.result))))?;
        match grammar.0.iter().flat_map(|parsed| &parsed.ids).find(|id| !code.definitions.contains_key(id)) {
            Some(id) => invalid(format!("ID {id} is used but never defined")),
            None => Ok((code, grammar)),
        }
    }

    /// Follows references from an `OpEntryPoint`. Of the module's `WorkgroupSize` built-ins, only `size` stays one.
    pub fn slice(&self, code: &Listing, entry: usize, size: Option<u32>) -> Slice {
        let function = self.0[entry].ids[0];
        let mut pending = vec![code.definitions[&function]];
        pending.extend(size.map(|id| code.definitions[&id]));
        pending.extend(code.instructions.iter().enumerate().filter_map(
            |(position, instruction)| match instruction.op {
                Op::ExecutionMode | Op::ExecutionModeId => (self.0[position].ids[0] == function).then_some(position),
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
            pending.extend(self.0[position].ids.iter().map(|id| code.definitions[id]));
            pending.extend(instruction.result.and_then(|id| code.annotations.get(&id)).into_iter().flatten());
        }
        live[entry] = true;
        let kept = (0..live.len()).filter(|&position| live[position]).collect();
        let mut slice = Slice { entry, kept, capabilities: Vec::new(), extensions: Vec::new() };
        slice.capabilities = self.needed_capabilities(code, &slice);
        slice.extensions = self.needed_extensions(code, &slice);
        slice
    }

    fn needed_capabilities(&self, code: &Listing, slice: &Slice) -> Vec<Capability> {
        use Capability as C;
        let mentioned: FxHashSet<_> = slice.kept.iter().flat_map(|&kept| &self.0[kept].capabilities).copied().collect();
        let scalars = slice.instructions(code).filter(|kept| matches!(kept.op, Op::TypeInt | Op::TypeFloat));
        let scalars: Vec<_> = scalars.map(|scalar| (scalar.op, code.words(scalar)[2])).collect();
        let (int, float) =
            (|bits| scalars.contains(&(Op::TypeInt, bits)), |bits| scalars.contains(&(Op::TypeFloat, bits)));
        let has_atomics = || {
            let atomics = Op::AtomicLoad as u32..=Op::AtomicXor as u32;
            slice.instructions(code).any(|kept| atomics.contains(&(kept.op as u32)))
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

    fn needed_extensions(&self, code: &Listing, slice: &Slice) -> Vec<String> {
        let mut mentioned: FxHashSet<_> =
            slice.kept.iter().flat_map(|&kept| &self.0[kept].extensions).copied().collect();
        mentioned
            .extend(slice.capabilities.iter().flat_map(|&needed| Operand::Capability(needed).required_extensions()));
        let declarations = code.instructions.iter().filter(|instruction| instruction.op == Op::Extension);
        let declared = declarations.map(|declaration| string(&code.words(declaration)[1..]));
        declared.filter(|name| mentioned.contains(name.as_str())).collect()
    }
}

/// Whether an instruction has no effect, and would only bring in extensions or code that the entry point does not use.
fn is_dispensable(code: &Listing, instruction: &Instruction, size: Option<u32>) -> bool {
    match instruction.op {
        Op::Line | Op::NoLine | Op::DecorateString | Op::MemberDecorateString => true,
        Op::DecorateId => code.words(instruction)[2] == Decoration::CounterBuffer as u32,
        Op::Decorate => is_workgroup_size(code, instruction) && Some(code.words(instruction)[1]) != size,
        Op::ExtInst => {
            string(&code.words(code.definition(code.words(instruction)[3]))[2..]).starts_with("NonSemantic.")
        }
        _ => false,
    }
}

impl Consumer for Grammar {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, parsed: dr::Instruction) -> ParseAction {
        let (class, operands) = (parsed.class, &parsed.operands);
        let capabilities = operands.iter().flat_map(Operand::required_capabilities);
        let extensions = operands.iter().flat_map(Operand::required_extensions);
        self.0.push(Parsed {
            op: class.opcode,
            result: parsed.result_id,
            ids: parsed.result_type.into_iter().chain(operands.iter().filter_map(Operand::id_ref_any)).collect(),
            capabilities: capabilities.chain(class.capabilities.iter().copied()).collect(),
            extensions: extensions.chain(class.extensions.iter().copied()).collect(),
        });
        ParseAction::Continue
    }
}
