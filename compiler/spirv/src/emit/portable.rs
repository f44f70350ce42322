//! Other forms of the instructions that naga refuses, or that lose their meaning in WGSL, Metal or HLSL.

use super::module::{Id, TypeKey};
use super::writer::ShaderWriter;
use rsc_ir::Scalar::{self, Bool, F32, I32};
use spirv::{GlslStd450Op as Glsl, Op as Spv};

impl ShaderWriter<'_> {
    /// naga takes an operation's sign from its types, not from its name, and has no unordered comparison.
    pub(super) fn portable_operation(&mut self, op: Spv, args: &[Id]) -> Option<Id> {
        let signed = match op {
            Spv::SDiv | Spv::ShiftRightArithmetic => {
                let first = self.signed(args[0]);
                let second = if op == Spv::SDiv { self.signed(args[1]) } else { args[1] };
                self.verbatim(op, TypeKey::Signed, &[first, second])
            }
            Spv::ConvertFToS => self.verbatim(op, TypeKey::Signed, args),
            Spv::ConvertSToF => {
                let operand = self.signed(args[0]);
                return Some(self.verbatim(op, TypeKey::Scalar(F32), &[operand]));
            }
            Spv::FUnordNotEqual => {
                let equal = self.test(Spv::FOrdEqual, args);
                return Some(self.test(Spv::LogicalNot, &[equal]));
            }
            Spv::IsNan => {
                let (bits, infinity) = (self.op(Spv::Bitcast, I32, args), self.module.word(0xff00_0000));
                let without_sign = self.op(Spv::IAdd, I32, &[bits, bits]);
                return Some(self.op(Spv::UGreaterThan, Bool, &[without_sign, infinity]));
            }
            _ => return None,
        };
        Some(self.op(Spv::Bitcast, I32, &[signed]))
    }

    /// As [`portable_operation`](Self::portable_operation). naga also takes `NMin` for `FMin`.
    pub(super) fn portable_function(&mut self, op: Glsl, args: &[Id]) -> Option<Id> {
        match op {
            Glsl::SMin | Glsl::SMax | Glsl::SAbs => {
                let args: Vec<_> = args.iter().map(|&arg| self.signed(arg)).collect();
                let signed = self.verbatim_function(op, TypeKey::Signed, &args);
                Some(self.op(Spv::Bitcast, I32, &[signed]))
            }
            Glsl::NMin | Glsl::NMax => {
                let numbers = [(args[0], args[1]), (args[1], args[0])].map(|(own, other)| {
                    let is_nan = self.test(Spv::IsNan, &[own]);
                    self.select(F32, is_nan, other, own)
                });
                Some(self.glsl(if op == Glsl::NMin { Glsl::FMin } else { Glsl::FMax }, F32, &numbers))
            }
            _ => None,
        }
    }

    /// WGSL has no literal for an infinity or a NaN.
    pub(super) fn portable_constant(&mut self, scalar: Scalar, bits: u64) -> Option<Id> {
        (scalar == F32 && !scalar.float(bits).is_finite()).then(|| self.hidden_constant(scalar, bits as u32))
    }

    /// Stands in for `NoContraction`, which WGSL lacks: no compiler fuses or regroups through bits that it cannot know.
    pub(super) fn opaque(&mut self, float: Id) -> Id {
        let (bits, zero) = (self.op(Spv::Bitcast, I32, &[float]), self.hidden_constant(I32, 0));
        let same = self.op(Spv::BitwiseXor, I32, &[bits, zero]);
        self.op(Spv::Bitcast, F32, &[same])
    }

    fn signed(&mut self, word: Id) -> Id {
        self.verbatim(Spv::Bitcast, TypeKey::Signed, &[word])
    }
}
