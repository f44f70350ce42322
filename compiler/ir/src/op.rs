//! The operations, and what each one means for every operand.
//!
//! Arithmetic works lane by lane, on operands of one type unless it says otherwise. Parentheses list the operands.

use crate::interface::Number;
use crate::{FunctionId, GlobalId, HostOp, LocalId, index_type};

/// What an instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `(a)`.
    Unary(UnaryOp),
    /// `(a, b)`.
    Binary(BinaryOp),
    /// Float arithmetic that rounds.
    Float(FloatOp, Precision),
    /// `(value, low, high)`, floats: `value < low ? low : value > high ? high : value`, so a NaN passes through.
    Clamp,
    /// `(a, b)`, giving a `Bool` for each lane.
    Compare(Comparison),
    /// `(condition, if true, if false)`. The condition is one `Bool`, or one for each lane.
    Select,
    /// `(value)`, to the type of the result.
    Convert(Conversion),
    /// `(lane, ...)`: a vector from scalars. Splats, swizzles and insertions are all written so.
    Construct,
    /// `(vector)`: one lane.
    Extract(u8),

    /// `()`: the region of a local in this call, as an `i32`.
    Local(LocalId),
    /// `()`: the region of a global, as an `i32`. Passes fold it to [`GlobalId::region`].
    Global(GlobalId),
    /// `(bytes)`: gives a run-time-sized local that many zero bytes, in place of those it had.
    Reserve(LocalId),
    /// `(region, offset)`.
    Load,
    /// `(region, offset, value)`.
    Store,
    /// `(to region, to offset, from region, from offset)`: copies this many bytes. The two are the same or disjoint.
    Copy(u32),
    /// `(region, offset)`: clears this many bytes.
    Zero(u32),
    /// `(region, offset, value)` or, to compare and swap, `(region, offset, value, expected)`; on the aligned `i32`
    /// that holds the offset. Gives the old value, or zero if that word starts outside the region.
    /// The cell's other accesses stay on their side of it, as other cells' atomics see them.
    Atomic(AtomicOp),

    /// `(handle)`: a fact about an object, as an `i32`. It is 0 for null, and for an object that has no such fact.
    Query(Query),
    /// `()`: the full size of the running launch on an axis, 0 if it has no such axis.
    Launch(Axis),
    /// `(condition)`: fails the run unless the condition holds.
    Check(Fault),
    /// A request to the runtime.
    Service(Service),
    /// `(argument, ...)`.
    Call(FunctionId),
    /// `(region, offset, argument, ...)`: calls through a function pointer. Fails unless it names a function with
    /// these types.
    CallIndirect,

    /// `(condition)`, with two blocks: then and else.
    If,
    /// `(i32 selector)`: runs the block whose [`cases`](crate::Block::cases) hold the selector, else the last.
    Switch,
    /// `(initial value, ...)`, with one block, which takes those values and runs again on each `Continue` that names
    /// it.
    Loop,
    /// `()`, with one block, for a `Break` to name.
    Scope,

    /// An operation of a compute shader. Only the SPIR-V back end makes these.
    Gpu(GpuOp),
    /// An operation of a processor. Only the host engine makes these.
    Host(HostOp),
}

/// Operations on one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum UnaryOp {
    /// Of integers or `Bool`s.
    Not,
    /// The width, for zero.
    LeadingZeros,
    FNeg,
    FAbs,
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// This and the rest are the hardware's approximations, of `f32` only, as precise as Vulkan requires.
    Exp2,
    Log2,
    Sin,
    Cos,
    Rsqrt,
}

/// Operations on two values that need no rounding. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    /// The upper half of the unsigned product, of `i32` only.
    MulHigh,
    /// Truncates. `x / 0` is 0, and the least integer over -1 is itself.
    SDiv,
    UDiv,
    /// `a - a / b * b`, so `x % 0` is `x`.
    SRem,
    URem,
    /// These three take `Bool`s too.
    And,
    Or,
    Xor,
    /// Shift counts are taken modulo the width.
    Shl,
    LShr,
    AShr,
    SMin,
    SMax,
    UMin,
    UMax,
    /// A NaN is dropped in favour of the other operand. Of two zeros, either may come out.
    FMin,
    FMax,
}

impl BinaryOp {
    /// Whether the operands may change places.
    pub fn commutes(self) -> bool {
        use BinaryOp::*;
        !matches!(self, Sub | SDiv | UDiv | SRem | URem | Shl | LShr | AShr)
    }
}

/// Float operations that round. `f16` is rounded after each one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum FloatOp {
    Add,
    Sub,
    Mul,
    Div,
    /// `(a)`.
    Sqrt,
    /// `(a, b, c)`: `a * b + c`, rounded once or twice as the engine pleases.
    MulAdd,
}

/// How freely a float operation may be computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Precision {
    /// As IEEE 754 rounds it: never fused or reassociated.
    #[default]
    Full,
    /// May be fused or regrouped with its neighbours; division and square root may be the hardware's approximations.
    Relaxed,
}

/// Comparisons. For "greater", swap the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Comparison {
    /// Of integers.
    Eq,
    Ne,
    SLt,
    SLe,
    ULt,
    ULe,
    FEq,
    /// The only one that holds for a NaN.
    FNe,
    FLt,
    FLe,
}

impl Comparison {
    /// The comparison that, with the operands swapped, holds just when this one does not.
    pub fn opposite(self) -> Option<Self> {
        use Comparison::*;
        let pairs = [(Eq, Ne), (SLt, SLe), (ULt, ULe), (FEq, FNe)];
        pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|&(a, _)| a == self).map(|(_, b)| b)
    }

    /// Whether it orders integers as signed.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::SLt | Self::SLe)
    }
}

/// Conversions. All but `Bitcast` keep the number of lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Conversion {
    ZeroExtend,
    SignExtend,
    Truncate,
    /// Between floats, to nearest even.
    FloatResize,
    SignedToFloat,
    UnsignedToFloat,
    /// To `i32` or `i64` only. Truncates and saturates; NaN gives 0.
    FloatToSigned,
    FloatToUnsigned,
    /// Between types of as many bytes, as through memory.
    Bitcast,
}

/// Atomic updates of an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum AtomicOp {
    Add,
    And,
    Or,
    Xor,
    SMin,
    SMax,
    UMin,
    UMax,
    CompareSwap,
    /// Adds the words as `f32`s. Only passes make it.
    FAdd,
}

/// An axis of a launch or an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Axis {
    X,
    Y,
    Z,
}

impl Axis {
    /// In order.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// Facts about objects, which never change. Enumerations have the numbers of Android's headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Query {
    /// An allocation's cells on an axis, at most [`MAX_DIMENSION`](crate::MAX_DIMENSION); 0 if it has no such axis.
    Dimension(Axis),
    /// Bytes from row to row: a multiple of 16. For YUV, of the Y plane, which starts at offset 0.
    RowPitch,
    /// Bytes from slice to slice: a multiple of 16.
    SlicePitch,
    /// Bytes from cell to cell; of an element, its size.
    CellBytes,
    /// Bytes in the region; for an allocation, a multiple of 16.
    Bytes,
    /// The handle of an allocation's element.
    Element,
    /// Of an element: its `rs_data_type`.
    DataType,
    DataKind,
    VectorSize,
    SubElementCount,
    /// Of a sampler: an `rs_sampler_value`.
    Minification,
    Magnification,
    WrapS,
    WrapT,
    /// The bits of an `f32`.
    Anisotropy,
    /// Of a YUV allocation: where the U plane starts.
    UOffset,
    VOffset,
    /// Bytes from one row of U or V to the next.
    ChromaPitch,
    /// Bytes from one sample of U or V to the next.
    ChromaStep,
    /// The number of an allocation's smallest mip level. Each level follows the one before at a multiple of 256 bytes.
    LastLevel,
    /// 1 if an allocation has cube faces.
    HasFaces,
}

/// Why a [`Op::Check`] failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// An access lay outside its allocation or variable. Only checked runs keep these checks.
    OutOfRange,
    /// A handle or a pointer was null. The condition is always `region != 0`.
    Null,
    /// A loop that has no way out was entered. The condition is always false.
    EndlessLoop,
}

impl Fault {
    /// In the order of their numbers in a device's report.
    pub const ALL: [Self; 3] = [Self::OutOfRange, Self::Null, Self::EndlessLoop];
}

/// Requests to the runtime. Operands and results are `i32` unless marked; a pointer is `region, offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Service {
    /// `(pointer to rs_script_call_t or null, input handle, ..., [output handle])`: launches this script's kernel of
    /// that index.
    Launch(u32),
    /// `(script, input, output, pointer to user data, its bytes, pointer to rs_script_call_t)`: launches a script's
    /// `root`. Any but the script may be null. With 0 bytes, the user data is the rest of its region.
    LaunchScript,
    /// `(rs_data_type, rs_data_kind, vector size) -> handle`.
    CreateElement,
    /// `(element, x, y, z, mipmaps, faces, rs_yuv_format) -> handle`.
    CreateType,
    /// `(type, rs_allocation_mipmap_control, usage) -> handle`.
    CreateAllocation,
    /// `(to, x, y, level, face, width, height, from, x, y, level, face)`.
    CopyRange,
    /// `(element, index) -> handle`.
    SubElement,
    /// `(element, index) -> cells`.
    SubElementArraySize,
    /// `(element, index) -> bytes`.
    SubElementOffset,
    /// `(element, index, pointer, capacity) -> bytes written`; with a null pointer, the bytes needed with the NUL.
    SubElementName,
    /// `(pointer to a label, DebugFormat::code, word, ...)`: prints a line. Runs on the GPU too.
    Debug,
    /// `() -> 32 random bits`, from a stream of the cell's own. Runs on the GPU too.
    Random,
    /// `(id, pointer, bytes)`.
    SendToClient,
    /// `() -> i64`: nanoseconds since 1970.
    WallClock,
    /// `() -> i64`: nanoseconds since some moment in the past, never decreasing.
    Uptime,
    /// `() -> f32`: seconds since this script last asked.
    TimeStep,
    /// `(low, high) -> offset`: at that many seconds since 1970, twice the seconds by which local time is ahead of UTC,
    /// plus 1 in summer time.
    UtcOffset,
}

impl Service {
    /// Whether the runtime may look for unreachable objects during the request.
    pub fn may_collect(self) -> bool {
        matches!(self, Self::CreateElement | Self::CreateType | Self::CreateAllocation)
    }
}

/// How [`Service::Debug`] prints its words. A lane is one word, extended as its type is, or two, low first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DebugFormat {
    /// A scalar or a vector of this many lanes. A `half` is passed as its bits.
    Number(Number, u8),
    /// A matrix of this order, in storage order.
    Matrix(u8),
    /// Offset, then region.
    Pointer,
}

impl DebugFormat {
    /// Added to a code, it says that the last three words are a cell's coordinates, with all ones for an absent axis.
    pub const WITH_CELL: u32 = 1 << 16;

    /// The count times 256, plus the position in [`Number::ALL`], or 16 for a matrix, or 17 for a pointer.
    pub fn code(self) -> u32 {
        match self {
            Self::Number(number, lanes) => u32::from(lanes) << 8 | number as u32,
            Self::Matrix(order) => u32::from(order) << 8 | 16,
            Self::Pointer => 1 << 8 | 17,
        }
    }

    /// The words that it prints.
    pub fn words(self) -> usize {
        match self {
            Self::Number(number, lanes) => usize::from(lanes) * number.scalar().bytes().div_ceil(4) as usize,
            Self::Matrix(order) => usize::from(order * order),
            Self::Pointer => 2,
        }
    }

    /// The inverse of [`code`](Self::code).
    pub fn from_code(code: u32) -> Option<Self> {
        let count = u8::try_from(code >> 8).ok().filter(|count| (1..=4).contains(count))?;
        match code & 255 {
            16 => Some(Self::Matrix(count)),
            17 => Some(Self::Pointer),
            kind => Some(Self::Number(*Number::ALL.get(kind as usize)?, count)),
        }
    }
}

index_type! {
    /// One of a shader's arrays of 32-bit words.
    MemoryId
}

/// Operations of a compute shader. Every operand and result is an `i32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GpuOp {
    /// `()`: the thread's place in its workgroup.
    LocalIndex,
    /// `()`: the workgroup's place in the dispatch.
    Group(Axis),
    /// `()`: the number of threads in a subgroup.
    SubgroupSize,
    /// `()`: the thread's place in its subgroup.
    SubgroupLane,
    /// `()`: the subgroup's place in its workgroup.
    Subgroup,
    /// `()`: the number of subgroups in the workgroup.
    SubgroupCount,
    /// `(value, mask)`: the value in the subgroup's lane whose index differs by `mask`.
    ShuffleXor,
    /// `(constant)`: the same, kept out of the driver's sight and so in a register.
    Hidden,
    /// `(word, shift)`: the eight bits from there.
    Byte,
    /// `(bits of an f32)`: truncates it to a number from 0 to 255, and saturates; NaN gives 0.
    SaturatedByte,
    /// `(a, b)`, each two normal `f16`s: the lesser in each half.
    LesserHalves,
    /// The same for the greater.
    GreaterHalves,
    /// `()`: waits for the workgroup, and makes its writes to workgroup and storage memory visible within it.
    Barrier,
    /// `()`: keeps the thread's accesses to storage memory on their side of it, for the whole device.
    Fence,
    /// `()`: a word that the launch supplies. It becomes a `Fetch` before emission.
    Parameter(u32),
    /// `()`: the region that a launch binds for an object. It becomes a `Fetch` before emission.
    Region(u32),
    /// `(index)`: reads 1, 2 or 4 words, one for each result. The index counts in units of that many words.
    Read(MemoryId),
    /// As `Read`, from memory that does not change during the dispatch.
    Fetch(MemoryId),
    /// `(index, word, ...)`: writes 1, 2 or 4 words. The index counts in units of that many words.
    Write(MemoryId),
    /// `(index, value)` or `(index, value, expected)`, as [`Op::Atomic`].
    Atomic(MemoryId, AtomicOp),
}

/// What an operation does beyond computing its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// Nothing: it may be moved, shared or dropped.
    Pure,
    /// It reads memory, and may be dropped.
    Reads,
    /// It changes no memory, but must run where it stands.
    Observable,
    /// It may write memory.
    Writes,
}

impl Op {
    /// Whether the instruction holds blocks.
    pub fn is_construct(self) -> bool {
        matches!(self, Self::If | Self::Switch | Self::Loop | Self::Scope)
    }

    /// The effect of the operation itself; a construct adds those of its blocks.
    pub fn effect(self) -> Effect {
        match self {
            Self::Load | Self::Gpu(GpuOp::Read(_)) => Effect::Reads,
            Self::Check(_) | Self::Service(Service::Debug | Service::Random) | Self::Gpu(GpuOp::ShuffleXor) => {
                Effect::Observable
            }
            Self::Reserve(_) | Self::Store | Self::Copy(_) | Self::Zero(_) | Self::Atomic(_) => Effect::Writes,
            Self::Service(_) | Self::Call(_) | Self::CallIndirect => Effect::Writes,
            Self::Gpu(GpuOp::Barrier | GpuOp::Fence | GpuOp::Write(_) | GpuOp::Atomic(..)) => Effect::Writes,
            Self::Host(HostOp::Read(_) | HostOp::Gather(_)) => Effect::Reads,
            Self::Host(HostOp::Require) => Effect::Observable,
            Self::Host(HostOp::Write(_) | HostOp::Move | HostOp::Fill) => Effect::Writes,
            _ => Effect::Pure,
        }
    }

    /// The positions of the operands that name a region to access, each with whether it is written. The offset is the
    /// operand after it.
    pub fn accesses(self) -> &'static [(usize, bool)] {
        match self {
            Self::Load => &[(0, false)],
            Self::Store | Self::Zero(_) | Self::Atomic(_) => &[(0, true)],
            Self::Copy(_) => &[(0, true), (2, false)],
            _ => &[],
        }
    }
}
