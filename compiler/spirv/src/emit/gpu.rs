//! The operations of a compute shader: a thread's place, subgroups, barriers and parts of words.

use super::module::{Id, TypeKey};
use super::writer::{Ids, ShaderWriter};
use rsc_ir::{Axis, GpuOp, Inst, Scalar, Type};
use smallvec::smallvec;
use spirv::{BuiltIn, GlslStd450Op as Glsl, MemorySemantics, Op as Spv, Scope};

impl ShaderWriter<'_> {
    /// Writes the operation, and gives its results.
    pub(super) fn gpu(&mut self, op: GpuOp, inst: &Inst) -> Ids {
        let args = &inst.args[..];
        match op {
            GpuOp::LocalIndex => {
                let place = self.read_built_in(BuiltIn::LocalInvocationId, TypeKey::Words(3));
                smallvec![self.extract(place, 0)]
            }
            GpuOp::Group(axis) => smallvec![self.group(axis)],
            GpuOp::SubgroupSize => self.subgroup_fact(BuiltIn::SubgroupSize),
            GpuOp::SubgroupLane => self.subgroup_fact(BuiltIn::SubgroupLocalInvocationId),
            GpuOp::Subgroup => self.subgroup_fact(BuiltIn::SubgroupId),
            GpuOp::SubgroupCount => self.subgroup_fact(BuiltIn::NumSubgroups),
            GpuOp::ShuffleXor => {
                self.features.subgroup_shuffle = true;
                let operands = [self.module.word(Scope::Subgroup as u32), self.value(args[0]), self.value(args[1])];
                smallvec![self.op(Spv::GroupNonUniformShuffleXor, Scalar::I32, &operands)]
            }
            GpuOp::Hidden => match self.function.constant_bits(args[0]) {
                Some(bits) => smallvec![self.hidden_constant(Scalar::I32, bits as u32)],
                None => self.values(args),
            },
            GpuOp::Byte => {
                let operands = [self.value(args[0]), self.value(args[1]), self.module.word(8)];
                smallvec![self.op(Spv::BitFieldUExtract, Scalar::I32, &operands)]
            }
            GpuOp::SaturatedByte => {
                self.features.saturating_bytes = true;
                let float = self.apply(Spv::Bitcast, Type::F32, args);
                let byte = self.shaped(Spv::ConvertFToU, TypeKey::Narrow(Scalar::I8), &[float]);
                smallvec![self.op(Spv::UConvert, Scalar::I32, &[byte])]
            }
            GpuOp::LesserHalves | GpuOp::GreaterHalves => {
                self.features.float16 = true;
                let words = self.values(args);
                let pairs: Ids = words.iter().map(|&it| self.shaped(Spv::Bitcast, TypeKey::HalfPair, &[it])).collect();
                let function = if op == GpuOp::LesserHalves { Glsl::FMin } else { Glsl::FMax };
                let pair = self.verbatim_function(function, TypeKey::HalfPair, &pairs);
                smallvec![self.op(Spv::Bitcast, Scalar::I32, &[pair])]
            }
            GpuOp::Barrier => {
                self.barrier();
                Ids::new()
            }
            GpuOp::Fence => {
                let semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::UNIFORM_MEMORY;
                let operands = [self.module.word(Scope::Device as u32), self.module.word(semantics.bits())];
                self.code.push(Spv::MemoryBarrier, &operands);
                Ids::new()
            }
            GpuOp::Read(memory) | GpuOp::Fetch(memory) => self.read(memory, args[0], inst.results.len() as u32),
            GpuOp::Write(memory) => {
                self.write_words(memory, args[0], &args[1..]);
                Ids::new()
            }
            GpuOp::Atomic(memory, op) => smallvec![self.atomic(memory, op, args)],
            GpuOp::Parameter(_) | GpuOp::Region(_) => unreachable!("{op:?} becomes a fetch before emission"),
        }
    }

    pub(super) fn group(&mut self, axis: Axis) -> Id {
        let place = self.read_built_in(BuiltIn::WorkgroupId, TypeKey::Words(3));
        self.extract(place, axis as u32)
    }

    fn subgroup_fact(&mut self, built_in: BuiltIn) -> Ids {
        self.features.subgroup_shuffle = true;
        smallvec![self.read_built_in(built_in, TypeKey::Words(1))]
    }

    fn read_built_in(&mut self, built_in: BuiltIn, shape: TypeKey) -> Id {
        let variable = self.module.built_in(built_in, shape);
        if !self.inputs.contains(&variable) {
            self.inputs.push(variable);
        }
        self.shaped(Spv::Load, shape, &[variable])
    }

    fn barrier(&mut self) {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(MemorySemantics::UNIFORM_MEMORY, self.memories.iter().any(|views| views.coherent));
        let (scope, semantics) = (self.module.word(Scope::Workgroup as u32), self.module.word(semantics.bits()));
        self.code.push(Spv::ControlBarrier, &[scope, scope, semantics]);
    }
}
