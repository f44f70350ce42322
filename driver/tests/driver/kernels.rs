//! Small kernels built in memory, so that tests and benchmarks need no shader compiler.

use rspirv::binary::Assemble;
use rspirv::dr::{Builder, Operand};
use rspirv::spirv::{
    AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, FunctionControl, LoopControl,
    MemoryModel, StorageClass,
};

/// The invocations in each kernel's workgroup.
pub const GROUP: u32 = 64;

/// `output[i] = input[i] * factor + addend`, on words.
///
/// `input` is binding 0 and `output` binding 1. `factor` is binding 2 of `factor_set`, in the storage class given, and
/// `addend` is a push constant.
pub fn affine(factor_class: StorageClass, factor_set: u32) -> Vec<u32> {
    kernel("affine", |k, index| {
        let input = k.word(StorageClass::StorageBuffer, Some((0, 0)), Some(index));
        let output = k.word(StorageClass::StorageBuffer, Some((0, 1)), Some(index));
        let factor = k.word(factor_class, Some((factor_set, 2)), None);
        let addend = k.word(StorageClass::PushConstant, None, None);
        let [input, factor, addend] = [input, factor, addend].map(|pointer| k.load(pointer));
        let product = k.builder.i_mul(k.uint, None, input, factor).unwrap();
        let sum = k.builder.i_add(k.uint, None, product, addend).unwrap();
        k.builder.store(output, sum, None, []).unwrap();
    })
}

/// Replaces each word `n` of binding 0 with the sum of `1..=n`, by a loop. `n` is at least 1.
pub fn triangle() -> Vec<u32> {
    kernel("triangle", |k, index| {
        let cell = k.word(StorageClass::StorageBuffer, Some((0, 0)), Some(index));
        let rounds = k.load(cell);
        let (uint, b) = (k.uint, &mut k.builder);
        let (zero, one, boolean) = (b.constant_bit32(uint, 0), b.constant_bit32(uint, 1), b.type_bool());
        let [before, round, after, next_count, next_sum] = [(); 5].map(|()| b.id());
        b.branch(before).unwrap();
        b.begin_block(Some(before)).unwrap();
        b.branch(round).unwrap();
        b.begin_block(Some(round)).unwrap();
        let count = b.phi(uint, None, [(zero, before), (next_count, round)]).unwrap();
        let sum = b.phi(uint, None, [(zero, before), (next_sum, round)]).unwrap();
        b.i_add(uint, Some(next_count), count, one).unwrap();
        b.i_add(uint, Some(next_sum), sum, next_count).unwrap();
        let more = b.u_less_than(boolean, None, next_count, rounds).unwrap();
        b.loop_merge(after, round, LoopControl::NONE, []).unwrap();
        b.branch_conditional(more, round, after, []).unwrap();
        b.begin_block(Some(after)).unwrap();
        b.store(cell, next_sum, None, []).unwrap();
    })
}

struct Kernel {
    builder: Builder,
    uint: u32,
}

impl Kernel {
    /// Declares a block of one word or, with `index`, an array of them, and returns a pointer to the word.
    fn word(&mut self, class: StorageClass, place: Option<(u32, u32)>, index: Option<u32>) -> u32 {
        let b = &mut self.builder;
        let [array, block, variable] = [(); 3].map(|()| b.id());
        if index.is_some() {
            b.type_runtime_array_id(Some(array), self.uint);
            b.decorate(array, Decoration::ArrayStride, [4u32.into()]);
        }
        b.type_struct_id(Some(block), [if index.is_some() { array } else { self.uint }]);
        b.decorate(block, Decoration::Block, []);
        b.member_decorate(block, 0, Decoration::Offset, [0u32.into()]);
        if let Some((set, binding)) = place {
            b.decorate(variable, Decoration::DescriptorSet, [set.into()]);
            b.decorate(variable, Decoration::Binding, [binding.into()]);
        }
        let pointer = b.type_pointer(None, class, block);
        let selected = b.selected_block();
        b.select_block(None).unwrap();
        b.variable(pointer, Some(variable), class, None);
        b.select_block(selected).unwrap();
        let (word, zero) = (b.type_pointer(None, class, self.uint), b.constant_bit32(self.uint, 0));
        b.access_chain(word, None, variable, [zero].into_iter().chain(index)).unwrap()
    }

    fn load(&mut self, pointer: u32) -> u32 {
        self.builder.load(self.uint, None, pointer, None, []).unwrap()
    }
}

/// A module with one entry point, whose body is given the invocation's global index along x.
fn kernel(name: &str, body: impl FnOnce(&mut Kernel, u32)) -> Vec<u32> {
    let mut b = Builder::new();
    b.set_version(1, 3);
    b.capability(Capability::Shader);
    b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    let (void, uint) = (b.type_void(), b.type_int(32, 0));
    let (signature, uint3) = (b.type_function(void, []), b.type_vector(uint, 3));
    let pointer = b.type_pointer(None, StorageClass::Input, uint3);
    let invocation = b.variable(pointer, None, StorageClass::Input, None);
    b.decorate(invocation, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::GlobalInvocationId)]);
    let function = b.begin_function(void, None, FunctionControl::NONE, signature).unwrap();
    b.entry_point(ExecutionModel::GLCompute, function, name, [invocation]);
    b.execution_mode(function, ExecutionMode::LocalSize, [GROUP, 1, 1]);
    b.begin_block(None).unwrap();
    let coordinates = b.load(uint3, None, invocation, None, []).unwrap();
    let index = b.composite_extract(uint, None, coordinates, [0]).unwrap();
    let mut kernel = Kernel { builder: b, uint };
    body(&mut kernel, index);
    kernel.builder.ret().unwrap();
    kernel.builder.end_function().unwrap();
    kernel.builder.module().assemble()
}
