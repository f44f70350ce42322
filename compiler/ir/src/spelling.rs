//! The name of each operation and type, which the text form and packages share.
//!
//! A new operation needs one row here. Packages store these names, so a released one never changes its spelling, its
//! operands or its meaning. A name that starts with `gpu.` or `host.` belongs to that engine's own passes, and one with
//! `pass.` to those of both: no package holds it, and it may change freely.

use crate::interface::{DataType, Number, ObjectKind};
use crate::{
    AtomicOp, Axis, BinaryOp, BlockId, Comparison, Conversion, ExitKind, Fault, FloatOp, FunctionId, GlobalId, GpuOp,
    HostOp, LocalId, MemoryId, NarrowOp, Op, Precision, Query, Scalar, Service, Type, UnaryOp,
};

/// Each row is a name, a variable if the operation carries a number, and the operation as both pattern and expression.
macro_rules! operations {
    ($($name:literal $($number:ident)? => [$($op:tt)*],)*) => {
        // Most of the numbers are `u32` already.
        #[allow(clippy::useless_conversion)]
        impl Op {
            #[cfg(test)]
            const NAMES: &[&str] = &[$($name),*];

            /// The operation's name, and the number that it carries.
            pub fn spelling(self) -> (&'static str, Option<u32>) {
                match self {
                    $($($op)* => ($name, None $(.or(Some($number.into())))?),)*
                }
            }

            /// The operation of that name. It takes `number` if it carries one.
            pub(crate) fn named(name: &str, number: u32) -> Option<Self> {
                match name {
                    $($name => {
                        $(let $number = number.try_into().ok()?;)?
                        Some($($op)*)
                    })*
                    _ => None,
                }
            }
        }
    };
}

operations! {
    "not" => [Op::Unary(UnaryOp::Not)],
    "leading_zeros" => [Op::Unary(UnaryOp::LeadingZeros)],
    "fneg" => [Op::Unary(UnaryOp::FNeg)],
    "fabs" => [Op::Unary(UnaryOp::FAbs)],
    "floor" => [Op::Unary(UnaryOp::Floor)],
    "ceil" => [Op::Unary(UnaryOp::Ceil)],
    "trunc" => [Op::Unary(UnaryOp::Trunc)],
    "round_even" => [Op::Unary(UnaryOp::RoundEven)],
    "exp2" => [Op::Unary(UnaryOp::Exp2)],
    "log2" => [Op::Unary(UnaryOp::Log2)],
    "sin" => [Op::Unary(UnaryOp::Sin)],
    "cos" => [Op::Unary(UnaryOp::Cos)],
    "rsqrt" => [Op::Unary(UnaryOp::Rsqrt)],
    "add" => [Op::Binary(BinaryOp::Add)],
    "sub" => [Op::Binary(BinaryOp::Sub)],
    "mul" => [Op::Binary(BinaryOp::Mul)],
    "mul_high" => [Op::Binary(BinaryOp::MulHigh)],
    "sdiv" => [Op::Binary(BinaryOp::SDiv)],
    "udiv" => [Op::Binary(BinaryOp::UDiv)],
    "srem" => [Op::Binary(BinaryOp::SRem)],
    "urem" => [Op::Binary(BinaryOp::URem)],
    "and" => [Op::Binary(BinaryOp::And)],
    "or" => [Op::Binary(BinaryOp::Or)],
    "xor" => [Op::Binary(BinaryOp::Xor)],
    "shl" => [Op::Binary(BinaryOp::Shl)],
    "lshr" => [Op::Binary(BinaryOp::LShr)],
    "ashr" => [Op::Binary(BinaryOp::AShr)],
    "smin" => [Op::Binary(BinaryOp::SMin)],
    "smax" => [Op::Binary(BinaryOp::SMax)],
    "umin" => [Op::Binary(BinaryOp::UMin)],
    "umax" => [Op::Binary(BinaryOp::UMax)],
    "fmin" => [Op::Binary(BinaryOp::FMin)],
    "fmax" => [Op::Binary(BinaryOp::FMax)],
    "fadd" => [Op::Float(FloatOp::Add, Precision::Full)],
    "fadd.relaxed" => [Op::Float(FloatOp::Add, Precision::Relaxed)],
    "fsub" => [Op::Float(FloatOp::Sub, Precision::Full)],
    "fsub.relaxed" => [Op::Float(FloatOp::Sub, Precision::Relaxed)],
    "fmul" => [Op::Float(FloatOp::Mul, Precision::Full)],
    "fmul.relaxed" => [Op::Float(FloatOp::Mul, Precision::Relaxed)],
    "fdiv" => [Op::Float(FloatOp::Div, Precision::Full)],
    "fdiv.relaxed" => [Op::Float(FloatOp::Div, Precision::Relaxed)],
    "fsqrt" => [Op::Float(FloatOp::Sqrt, Precision::Full)],
    "fsqrt.relaxed" => [Op::Float(FloatOp::Sqrt, Precision::Relaxed)],
    "fmuladd" => [Op::Float(FloatOp::MulAdd, Precision::Full)],
    "fmuladd.relaxed" => [Op::Float(FloatOp::MulAdd, Precision::Relaxed)],
    "clamp" => [Op::Clamp],
    "eq" => [Op::Compare(Comparison::Eq)],
    "ne" => [Op::Compare(Comparison::Ne)],
    "slt" => [Op::Compare(Comparison::SLt)],
    "sle" => [Op::Compare(Comparison::SLe)],
    "ult" => [Op::Compare(Comparison::ULt)],
    "ule" => [Op::Compare(Comparison::ULe)],
    "feq" => [Op::Compare(Comparison::FEq)],
    "fne" => [Op::Compare(Comparison::FNe)],
    "flt" => [Op::Compare(Comparison::FLt)],
    "fle" => [Op::Compare(Comparison::FLe)],
    "select" => [Op::Select],
    "zero_extend" => [Op::Convert(Conversion::ZeroExtend)],
    "sign_extend" => [Op::Convert(Conversion::SignExtend)],
    "truncate" => [Op::Convert(Conversion::Truncate)],
    "float_resize" => [Op::Convert(Conversion::FloatResize)],
    "signed_to_float" => [Op::Convert(Conversion::SignedToFloat)],
    "unsigned_to_float" => [Op::Convert(Conversion::UnsignedToFloat)],
    "float_to_signed" => [Op::Convert(Conversion::FloatToSigned)],
    "float_to_unsigned" => [Op::Convert(Conversion::FloatToUnsigned)],
    "bitcast" => [Op::Convert(Conversion::Bitcast)],
    "construct" => [Op::Construct],
    "extract" n => [Op::Extract(n)],

    "local" n => [Op::Local(LocalId(n))],
    "global" n => [Op::Global(GlobalId(n))],
    "reserve" n => [Op::Reserve(LocalId(n))],
    "load" => [Op::Load],
    "store" => [Op::Store],
    "copy" n => [Op::Copy(n)],
    "zero" n => [Op::Zero(n)],
    "atomic.add" => [Op::Atomic(AtomicOp::Add)],
    "atomic.and" => [Op::Atomic(AtomicOp::And)],
    "atomic.or" => [Op::Atomic(AtomicOp::Or)],
    "atomic.xor" => [Op::Atomic(AtomicOp::Xor)],
    "atomic.smin" => [Op::Atomic(AtomicOp::SMin)],
    "atomic.smax" => [Op::Atomic(AtomicOp::SMax)],
    "atomic.umin" => [Op::Atomic(AtomicOp::UMin)],
    "atomic.umax" => [Op::Atomic(AtomicOp::UMax)],
    "atomic.compare_swap" => [Op::Atomic(AtomicOp::CompareSwap)],

    "query.dimension_x" => [Op::Query(Query::Dimension(Axis::X))],
    "query.dimension_y" => [Op::Query(Query::Dimension(Axis::Y))],
    "query.dimension_z" => [Op::Query(Query::Dimension(Axis::Z))],
    "query.row_pitch" => [Op::Query(Query::RowPitch)],
    "query.slice_pitch" => [Op::Query(Query::SlicePitch)],
    "query.cell_bytes" => [Op::Query(Query::CellBytes)],
    "query.bytes" => [Op::Query(Query::Bytes)],
    "query.element" => [Op::Query(Query::Element)],
    "query.data_type" => [Op::Query(Query::DataType)],
    "query.data_kind" => [Op::Query(Query::DataKind)],
    "query.vector_size" => [Op::Query(Query::VectorSize)],
    "query.sub_element_count" => [Op::Query(Query::SubElementCount)],
    "query.minification" => [Op::Query(Query::Minification)],
    "query.magnification" => [Op::Query(Query::Magnification)],
    "query.wrap_s" => [Op::Query(Query::WrapS)],
    "query.wrap_t" => [Op::Query(Query::WrapT)],
    "query.anisotropy" => [Op::Query(Query::Anisotropy)],
    "query.u_offset" => [Op::Query(Query::UOffset)],
    "query.v_offset" => [Op::Query(Query::VOffset)],
    "query.chroma_pitch" => [Op::Query(Query::ChromaPitch)],
    "query.chroma_step" => [Op::Query(Query::ChromaStep)],
    "query.last_level" => [Op::Query(Query::LastLevel)],
    "query.has_faces" => [Op::Query(Query::HasFaces)],
    "launch.x" => [Op::Launch(Axis::X)],
    "launch.y" => [Op::Launch(Axis::Y)],
    "launch.z" => [Op::Launch(Axis::Z)],
    "check.range" => [Op::Check(Fault::OutOfRange)],
    "check.null" => [Op::Check(Fault::Null)],
    "service.launch" n => [Op::Service(Service::Launch(n))],
    "service.launch_script" => [Op::Service(Service::LaunchScript)],
    "service.create_element" => [Op::Service(Service::CreateElement)],
    "service.create_type" => [Op::Service(Service::CreateType)],
    "service.create_allocation" => [Op::Service(Service::CreateAllocation)],
    "service.copy_range" => [Op::Service(Service::CopyRange)],
    "service.sub_element" => [Op::Service(Service::SubElement)],
    "service.sub_element_array_size" => [Op::Service(Service::SubElementArraySize)],
    "service.sub_element_offset" => [Op::Service(Service::SubElementOffset)],
    "service.sub_element_name" => [Op::Service(Service::SubElementName)],
    "service.debug" => [Op::Service(Service::Debug)],
    "service.random" => [Op::Service(Service::Random)],
    "service.send_to_client" => [Op::Service(Service::SendToClient)],
    "service.wall_clock" => [Op::Service(Service::WallClock)],
    "service.uptime" => [Op::Service(Service::Uptime)],
    "service.time_step" => [Op::Service(Service::TimeStep)],
    "service.utc_offset" => [Op::Service(Service::UtcOffset)],
    "call" n => [Op::Call(FunctionId(n))],
    "call_indirect" => [Op::CallIndirect],

    "if" => [Op::If],
    "switch" => [Op::Switch],
    "loop" => [Op::Loop],
    "scope" => [Op::Scope],

    "gpu.local_index" => [Op::Gpu(GpuOp::LocalIndex)],
    "gpu.group_x" => [Op::Gpu(GpuOp::Group(Axis::X))],
    "gpu.group_y" => [Op::Gpu(GpuOp::Group(Axis::Y))],
    "gpu.group_z" => [Op::Gpu(GpuOp::Group(Axis::Z))],
    "gpu.subgroup_size" => [Op::Gpu(GpuOp::SubgroupSize)],
    "gpu.subgroup_lane" => [Op::Gpu(GpuOp::SubgroupLane)],
    "gpu.subgroup" => [Op::Gpu(GpuOp::Subgroup)],
    "gpu.subgroup_count" => [Op::Gpu(GpuOp::SubgroupCount)],
    "gpu.shuffle_xor" => [Op::Gpu(GpuOp::ShuffleXor)],
    "gpu.hidden" => [Op::Gpu(GpuOp::Hidden)],
    "gpu.byte" => [Op::Gpu(GpuOp::Byte)],
    "gpu.saturated_byte" => [Op::Gpu(GpuOp::SaturatedByte)],
    "gpu.lesser_halves" => [Op::Gpu(GpuOp::LesserHalves)],
    "gpu.greater_halves" => [Op::Gpu(GpuOp::GreaterHalves)],
    "pass.atomic.fadd" => [Op::Atomic(AtomicOp::FAdd)],
    "pass.check.endless_loop" => [Op::Check(Fault::EndlessLoop)],
    "gpu.atomic.fadd" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::FAdd))],
    "gpu.fence" => [Op::Gpu(GpuOp::Fence)],
    "gpu.barrier" => [Op::Gpu(GpuOp::Barrier)],
    "gpu.parameter" n => [Op::Gpu(GpuOp::Parameter(n))],
    "gpu.region" n => [Op::Gpu(GpuOp::Region(n))],
    "gpu.read" n => [Op::Gpu(GpuOp::Read(MemoryId(n)))],
    "gpu.fetch" n => [Op::Gpu(GpuOp::Fetch(MemoryId(n)))],
    "gpu.write" n => [Op::Gpu(GpuOp::Write(MemoryId(n)))],
    "gpu.atomic.add" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::Add))],
    "gpu.atomic.and" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::And))],
    "gpu.atomic.or" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::Or))],
    "gpu.atomic.xor" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::Xor))],
    "gpu.atomic.smin" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::SMin))],
    "gpu.atomic.smax" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::SMax))],
    "gpu.atomic.umin" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::UMin))],
    "gpu.atomic.umax" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::UMax))],
    "gpu.atomic.compare_swap" n => [Op::Gpu(GpuOp::Atomic(MemoryId(n), AtomicOp::CompareSwap))],
    "host.require" => [Op::Host(HostOp::Require)],
    "host.any" => [Op::Host(HostOp::Any)],
    "host.shuffle" => [Op::Host(HostOp::Shuffle)],
    "host.saturate" => [Op::Host(HostOp::Saturate)],
    "host.pair" n => [Op::Host(HostOp::Pair(n))],
    "host.readable" => [Op::Host(HostOp::Readable)],
    "host.writable" => [Op::Host(HostOp::Writable)],
    "host.table" n => [Op::Host(HostOp::Table(n))],
    "host.read" n => [Op::Host(HostOp::Read(n))],
    "host.gather" n => [Op::Host(HostOp::Gather(n))],
    "host.write" n => [Op::Host(HostOp::Write(n))],
    "host.fill" => [Op::Host(HostOp::Fill)],
    "host.move" => [Op::Host(HostOp::Move)],
    "host.narrow.add" n => [Op::Host(HostOp::Narrow(n, NarrowOp::Add))],
    "host.narrow.sub" n => [Op::Host(HostOp::Narrow(n, NarrowOp::Sub))],
    "host.narrow.mul" n => [Op::Host(HostOp::Narrow(n, NarrowOp::Mul))],
    "host.narrow.saturating_add" n => [Op::Host(HostOp::Narrow(n, NarrowOp::SaturatingAdd))],
    "host.narrow.saturating_sub" n => [Op::Host(HostOp::Narrow(n, NarrowOp::SaturatingSub))],
    "host.narrow.mul_round" n => [Op::Host(HostOp::Narrow(n, NarrowOp::MulRound))],
    "host.narrow.pack" n => [Op::Host(HostOp::Narrow(n, NarrowOp::Pack))],
    "host.narrow.shl" n => [Op::Host(HostOp::Narrow(n, NarrowOp::Shl))],
    "host.narrow.lshr" n => [Op::Host(HostOp::Narrow(n, NarrowOp::LShr))],
    "host.narrow.ashr" n => [Op::Host(HostOp::Narrow(n, NarrowOp::AShr))],
    "host.narrow.smin" n => [Op::Host(HostOp::Narrow(n, NarrowOp::SMin))],
    "host.narrow.smax" n => [Op::Host(HostOp::Narrow(n, NarrowOp::SMax))],
    "host.narrow.umin" n => [Op::Host(HostOp::Narrow(n, NarrowOp::UMin))],
    "host.narrow.umax" n => [Op::Host(HostOp::Narrow(n, NarrowOp::UMax))],
}

impl Op {
    /// Whether only an engine's own passes make this operation, so that a script's module never holds it.
    pub(crate) fn belongs_to_engine(self) -> bool {
        let (name, _) = self.spelling();
        ["gpu.", "host.", "pass."].iter().any(|prefix| name.starts_with(prefix))
    }
}

impl ExitKind {
    /// The exit's name, without its label.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Yield => "yield",
            Self::Break(_) => "break",
            Self::Continue(_) => "continue",
            Self::Return => "return",
            Self::Unreachable => "unreachable",
        }
    }

    /// The exit of that name. It takes `label` if it has one.
    pub(crate) fn named(name: &str, label: BlockId) -> Option<Self> {
        let all = [Self::Yield, Self::Break(label), Self::Continue(label), Self::Return, Self::Unreachable];
        all.into_iter().find(|kind| kind.name() == name)
    }
}

impl Type {
    /// The type that displays as `name`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        use Scalar::*;
        let (lane, lanes) = match name.split_once('x') {
            Some((lane, lanes)) => (lane, lanes.parse().ok().filter(|lanes| (2..=4).contains(lanes))?),
            None => (name, 1),
        };
        let mut scalars = [Bool, I8, I16, I32, I64, F16, F32, F64].into_iter();
        scalars.find(|&scalar| Self::from(scalar).to_string() == lane).map(|scalar| Self::new(scalar, lanes))
    }
}

impl DataType {
    /// The type that displays as `name`, among those that hold no other.
    pub(crate) fn named(name: &str) -> Option<Self> {
        use ObjectKind::*;
        let numbers = Number::ALL.into_iter().filter(|number| name.starts_with(number.name()));
        (numbers.flat_map(|number| (1..=4).map(move |lanes| Self::Number(number, lanes))))
            .chain([Self::Void, Self::Bool])
            .chain([Allocation, Element, Type, Sampler, Script].map(Self::Object))
            .chain((2..=4).map(Self::Matrix))
            .find(|ty| ty.to_string() == name)
    }
}

#[cfg(test)]
mod tests {
    use super::Op;

    #[test]
    fn each_name_has_an_operation_of_its_own() {
        for &name in Op::NAMES {
            let (spelt, number) = Op::named(name, 3).unwrap().spelling();
            assert_eq!((spelt, number.unwrap_or(3)), (name, 3));
        }
    }
}
