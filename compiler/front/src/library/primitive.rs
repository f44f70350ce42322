//! The operations that the library's text is written over, and their lowering to IR.
//!
//! A primitive is declared like any other function, so overload resolution types it. Its signature then says which
//! instruction is meant: `min` of `uchar4` is an unsigned minimum. Conditions are C's integers.

use rsc_ir::interface::Number;
use rsc_ir::{
    AtomicOp, Axis, BinaryOp, Builder, Comparison, Conversion, DebugFormat, Fault, FloatOp, Op, Precision, Query,
    Scalar, Service, Type, UnaryOp, Value, region,
};

use super::{Overload, TypeName};

/// A built-in function that is a few IR instructions. Its parameters and result are scalars, vectors or pointers.
#[derive(Clone, Debug)]
pub struct Primitive {
    operation: Operation,
    parameters: Vec<TypeName>,
    result: TypeName,
    precision: Precision,
}

#[derive(Clone, Copy, Debug)]
enum Operation {
    Unary(UnaryOp),
    Float(FloatOp),
    Polynomial,
    MultiplyHigh,
    Abs,
    Min,
    Max,
    Clamp,
    Select,
    Any,
    Bitcast,
    Convert,
    Load,
    Store,
    StorePadded,
    PointerInto,
    ObjectHolding,
    Atomic(AtomicOp),
    Check(Fault),
    Query(Query),
    Launch(Axis),
    Service(Service),
    Debug,
    DebugMatrix,
}

impl Operation {
    fn named(name: &str) -> Self {
        match name {
            "clz" => Self::Unary(UnaryOp::LeadingZeros),
            "floor" => Self::Unary(UnaryOp::Floor),
            "ceil" => Self::Unary(UnaryOp::Ceil),
            "trunc" => Self::Unary(UnaryOp::Trunc),
            "round_even" => Self::Unary(UnaryOp::RoundEven),
            "exp2" => Self::Unary(UnaryOp::Exp2),
            "log2" => Self::Unary(UnaryOp::Log2),
            "sin" => Self::Unary(UnaryOp::Sin),
            "cos" => Self::Unary(UnaryOp::Cos),
            "rsqrt" => Self::Unary(UnaryOp::Rsqrt),
            "divide" => Self::Float(FloatOp::Div),
            "sqrt" => Self::Float(FloatOp::Sqrt),
            "muladd" => Self::Float(FloatOp::MulAdd),
            "polynomial" => Self::Polynomial,
            "multiply_high" => Self::MultiplyHigh,
            "abs" => Self::Abs,
            "min" => Self::Min,
            "max" => Self::Max,
            "clamp" => Self::Clamp,
            "select" => Self::Select,
            "any" => Self::Any,
            "bitcast" => Self::Bitcast,
            "convert" => Self::Convert,
            "load" => Self::Load,
            "store" => Self::Store,
            "store_padded" => Self::StorePadded,
            "pointer_into" => Self::PointerInto,
            "object_holding" => Self::ObjectHolding,
            "atomic_add" => Self::Atomic(AtomicOp::Add),
            "atomic_and" => Self::Atomic(AtomicOp::And),
            "atomic_or" => Self::Atomic(AtomicOp::Or),
            "atomic_xor" => Self::Atomic(AtomicOp::Xor),
            "atomic_smin" => Self::Atomic(AtomicOp::SMin),
            "atomic_smax" => Self::Atomic(AtomicOp::SMax),
            "atomic_umin" => Self::Atomic(AtomicOp::UMin),
            "atomic_umax" => Self::Atomic(AtomicOp::UMax),
            "atomic_compare_swap" => Self::Atomic(AtomicOp::CompareSwap),
            "check_null" => Self::Check(Fault::Null),
            "check_range" => Self::Check(Fault::OutOfRange),
            "query_dim_x" => Self::Query(Query::Dimension(Axis::X)),
            "query_dim_y" => Self::Query(Query::Dimension(Axis::Y)),
            "query_dim_z" => Self::Query(Query::Dimension(Axis::Z)),
            "query_row_pitch" => Self::Query(Query::RowPitch),
            "query_slice_pitch" => Self::Query(Query::SlicePitch),
            "query_cell_bytes" => Self::Query(Query::CellBytes),
            "query_element" => Self::Query(Query::Element),
            "query_data_type" => Self::Query(Query::DataType),
            "query_data_kind" => Self::Query(Query::DataKind),
            "query_vector_size" => Self::Query(Query::VectorSize),
            "query_sub_element_count" => Self::Query(Query::SubElementCount),
            "query_minification" => Self::Query(Query::Minification),
            "query_magnification" => Self::Query(Query::Magnification),
            "query_wrap_s" => Self::Query(Query::WrapS),
            "query_wrap_t" => Self::Query(Query::WrapT),
            "query_anisotropy" => Self::Query(Query::Anisotropy),
            "query_u_offset" => Self::Query(Query::UOffset),
            "query_v_offset" => Self::Query(Query::VOffset),
            "query_chroma_pitch" => Self::Query(Query::ChromaPitch),
            "query_chroma_step" => Self::Query(Query::ChromaStep),
            "query_last_level" => Self::Query(Query::LastLevel),
            "query_has_faces" => Self::Query(Query::HasFaces),
            "launch_x" => Self::Launch(Axis::X),
            "launch_y" => Self::Launch(Axis::Y),
            "launch_z" => Self::Launch(Axis::Z),
            "LaunchScript" => Self::Service(Service::LaunchScript),
            "CreateElement" => Self::Service(Service::CreateElement),
            "CreateType" => Self::Service(Service::CreateType),
            "CreateAllocation" => Self::Service(Service::CreateAllocation),
            "CopyRange" => Self::Service(Service::CopyRange),
            "SubElement" => Self::Service(Service::SubElement),
            "SubElementArraySize" => Self::Service(Service::SubElementArraySize),
            "SubElementOffset" => Self::Service(Service::SubElementOffset),
            "SubElementName" => Self::Service(Service::SubElementName),
            "Random" => Self::Service(Service::Random),
            "SendToClient" => Self::Service(Service::SendToClient),
            "WallClock" => Self::Service(Service::WallClock),
            "Uptime" => Self::Service(Service::Uptime),
            "TimeStep" => Self::Service(Service::TimeStep),
            "UtcOffset" => Self::Service(Service::UtcOffset),
            "debug" => Self::Debug,
            "debug_matrix" => Self::DebugMatrix,
            _ => panic!("the library names an unknown primitive, `{name}`"),
        }
    }
}

impl TypeName {
    /// The lane type and the lanes of a scalar or a vector.
    fn number(self) -> Option<(Number, u8)> {
        let (lane, lanes) = match self.name {
            _ if self.is_pointer => return None,
            "long long" => ("long", 1),
            "unsigned long long" => ("ulong", 1),
            name => match name.strip_suffix(['2', '3', '4']) {
                Some(lane) => (lane, name.as_bytes()[lane.len()] - b'0'),
                None => (name, 1),
            },
        };
        Number::ALL.into_iter().find(|number| number.name() == lane).map(|number| (number, lanes))
    }

    /// Whether this is the member `p` of a handle, of which the IR takes only the region.
    fn is_object(self) -> bool {
        self.is_pointer && self.name == "long"
    }
}

impl Primitive {
    pub(super) fn new(operation: &str, overload: &Overload) -> Self {
        Self {
            operation: Operation::named(operation),
            parameters: overload.parameters.clone(),
            result: overload.result,
            precision: if overload.relaxed_arithmetic { Precision::Relaxed } else { Precision::Full },
        }
    }

    /// Writes the operation on arguments that already have the parameters' types. Gives `None` if it returns `void`.
    pub fn lower(&self, b: &mut Builder, args: &[Value]) -> Option<Value> {
        match self.operation {
            Operation::Unary(op) => Some(b.unary(op, args[0])),
            Operation::Float(op) => Some(b.float_op(op, self.precision, args)),
            Operation::Polynomial => polynomial(b, args[0], &args[1..]),
            Operation::MultiplyHigh => Some(b.binary(BinaryOp::MulHigh, args[0], args[1])),
            Operation::Abs => Some(abs(b, args[0])),
            Operation::Min => Some(self.extreme(b, MINIMUM, args[0], args[1])),
            Operation::Max => Some(self.extreme(b, MAXIMUM, args[0], args[1])),
            Operation::Clamp => Some(self.clamp(b, args)),
            Operation::Select => {
                let condition = is_nonzero(b, args[0]);
                Some(b.select(condition, args[1], args[2]))
            }
            Operation::Any => Some(any(b, args[0])),
            Operation::Bitcast => Some(b.bitcast(args[0], self.result_type()?)),
            Operation::Convert => Some(convert(b, args[0], self.parameters[0].number()?.0, self.result.number()?.0)),
            Operation::Load => {
                let pointer = pointer_into(b, args[0], args[1]);
                Some(b.load(pointer, self.result_type()?))
            }
            Operation::Store | Operation::StorePadded => {
                let pointer = pointer_into(b, args[0], args[1]);
                let value = if matches!(self.operation, Operation::Store) { args[2] } else { padded(b, args[2]) };
                b.store(pointer, value);
                None
            }
            Operation::PointerInto => Some(pointer_into(b, args[0], args[1])),
            Operation::ObjectHolding => Some(object_holding(b, args[0])),
            Operation::Atomic(op) => Some(atomic(b, op, args)),
            Operation::Check(fault) => {
                let subject = self.operands(b, args)[0];
                let holds = is_nonzero(b, subject);
                b.check(fault, holds);
                None
            }
            Operation::Query(query) => self.request(b, Op::Query(query), args),
            Operation::Launch(axis) => Some(b.emit(Op::Launch(axis), &[], Type::I32)),
            Operation::Service(service) => self.request(b, Op::Service(service), args),
            Operation::Debug | Operation::DebugMatrix => {
                self.debug(b, args[0], args[1]);
                None
            }
        }
    }

    fn result_type(&self) -> Option<Type> {
        self.result.number().map(|(number, lanes)| Type::new(number.scalar(), lanes))
    }

    /// The second operand may be a scalar beside a vector.
    fn extreme(&self, b: &mut Builder, [signed, unsigned, float]: [BinaryOp; 3], first: Value, second: Value) -> Value {
        let op = match self.result.number() {
            Some((number, _)) if number.scalar().is_float() => float,
            Some((number, _)) if number.is_signed_int() => signed,
            _ => unsigned,
        };
        let second = as_wide_as(b, second, first);
        b.binary(op, first, second)
    }

    fn clamp(&self, b: &mut Builder, args: &[Value]) -> Value {
        let [value, low, high] = [0, 1, 2].map(|i| as_wide_as(b, args[i], args[0]));
        // Passing a NaN through doubles the cost, and relaxed precision does not promise NaNs.
        if b.ty(value).scalar.is_float() && self.precision == Precision::Full {
            return b.emit(Op::Clamp, &[value, low, high], b.ty(value));
        }
        let raised = self.extreme(b, MAXIMUM, value, low);
        self.extreme(b, MINIMUM, raised, high)
    }

    /// The arguments as the IR's queries and services take them: a handle as its region, a pointer in two parts.
    fn operands(&self, b: &mut Builder, args: &[Value]) -> Vec<Value> {
        let mut operands = Vec::new();
        for (parameter, &arg) in self.parameters.iter().zip(args) {
            match parameter {
                _ if parameter.is_object() => operands.push(b.pointer_parts(arg)[0]),
                _ if parameter.is_pointer => operands.extend(b.pointer_parts(arg)),
                _ => operands.push(arg),
            }
        }
        operands
    }

    fn request(&self, b: &mut Builder, op: Op, args: &[Value]) -> Option<Value> {
        let operands = self.operands(b, args);
        if self.result.is_object() {
            let handle = b.emit(op, &operands, Type::I32);
            return Some(object(b, handle));
        }
        b.emit_many(op, &operands, self.result_type().as_slice()).first().copied()
    }

    fn debug(&self, b: &mut Builder, label: Value, subject: Value) {
        let parameter = self.parameters[1];
        let (format, words) = match (self.operation, parameter.number()) {
            (Operation::DebugMatrix, _) => {
                let order = parameter.name.bytes().last().map_or(0, |digit| digit - b'0');
                require_pointer(b, subject);
                let load = |i: u8| {
                    let offset = b.u32(4 * u32::from(i));
                    let pointer = b.offset_pointer(subject, offset);
                    b.load(pointer, Type::I32)
                };
                (DebugFormat::Matrix(order), (0..order * order).map(load).collect())
            }
            (_, Some((number, lanes))) => (DebugFormat::Number(number, lanes), words(b, subject, number)),
            (_, None) => (DebugFormat::Pointer, b.lanes(subject).to_vec()),
        };
        let operands = [&b.pointer_parts(label)[..], &[b.u32(format.code())], &words].concat();
        b.emit_many(Op::Service(Service::Debug), &operands, &[]);
    }
}

const MINIMUM: [BinaryOp; 3] = [BinaryOp::SMin, BinaryOp::UMin, BinaryOp::FMin];
const MAXIMUM: [BinaryOp; 3] = [BinaryOp::SMax, BinaryOp::UMax, BinaryOp::FMax];

fn is_nonzero(b: &mut Builder, value: Value) -> Value {
    b.compare_int(Comparison::Ne, value, 0)
}

fn as_wide_as(b: &mut Builder, value: Value, model: Value) -> Value {
    if b.ty(value) == b.ty(model) { value } else { b.splat(value, b.ty(model).lanes) }
}

/// Horner's rule, for scalar coefficients from the constant term up.
fn polynomial(b: &mut Builder, x: Value, coefficients: &[Value]) -> Option<Value> {
    let terms: Vec<_> = coefficients.iter().rev().map(|&coefficient| as_wide_as(b, coefficient, x)).collect();
    terms.into_iter().reduce(|sum, term| b.float_op(FloatOp::MulAdd, Precision::Full, &[sum, x, term]))
}

fn abs(b: &mut Builder, value: Value) -> Value {
    if b.ty(value).scalar.is_float() {
        return b.unary(UnaryOp::FAbs, value);
    }
    let zero = b.zero(b.ty(value));
    let negated = b.sub(zero, value);
    b.binary(BinaryOp::SMax, value, negated)
}

fn any(b: &mut Builder, conditions: Value) -> Value {
    let (conditions, none) = (is_nonzero(b, conditions), b.bool(false));
    let some = b.lanes(conditions).into_iter().fold(none, |some, lane| b.or(some, lane));
    let (one, zero) = (b.i32(1), b.i32(0));
    b.select(some, one, zero)
}

/// C's cast, in each lane. A float saturates to 32 bits, or 64 for `long`, and then narrows.
fn convert(b: &mut Builder, value: Value, from: Number, to: Number) -> Value {
    let ty = b.ty(value).with_scalar(to.scalar());
    match (from.scalar().is_float(), to.scalar().is_float()) {
        (false, false) => b.resize_int(value, to.scalar(), from.is_signed_int()),
        (true, true) => b.convert(Conversion::FloatResize, value, ty),
        (false, true) if from.is_signed_int() => b.convert(Conversion::SignedToFloat, value, ty),
        (false, true) => b.convert(Conversion::UnsignedToFloat, value, ty),
        (true, false) => {
            let op = if matches!(to, Number::U32 | Number::U64) {
                Conversion::FloatToUnsigned
            } else {
                Conversion::FloatToSigned
            };
            let whole = b.convert(op, value, ty.with_scalar(to.scalar().max(Scalar::I32)));
            b.resize_int(whole, to.scalar(), false)
        }
    }
}

/// Three lanes as four, so that a whole cell is stored at once.
pub fn padded(b: &mut Builder, value: Value) -> Value {
    let ty = b.ty(value);
    if ty.lanes != 3 {
        return value;
    }
    let mut lanes = b.lanes(value);
    lanes.push(b.zero(ty.lane()));
    b.construct(&lanes)
}

fn object(b: &mut Builder, handle: Value) -> Value {
    let start = b.i32(0);
    b.pointer(handle, start)
}

fn pointer_into(b: &mut Builder, object: Value, offset: Value) -> Value {
    let [region, _] = b.pointer_parts(object);
    b.pointer(region, offset)
}

/// The allocation that a pointer leads into, or null if it leads to a variable.
fn object_holding(b: &mut Builder, pointer: Value) -> Value {
    let [region, _] = b.pointer_parts(pointer);
    let index = b.binary_int(BinaryOp::Sub, region, region::FIRST_OBJECT.into());
    let is_object = b.compare_int(Comparison::ULt, index, (region::FIRST_LOCAL - region::FIRST_OBJECT).into());
    let null = b.u32(region::NULL);
    let handle = b.select(is_object, region, null);
    object(b, handle)
}

fn require_pointer(b: &mut Builder, pointer: Value) {
    let [region, _] = b.pointer_parts(pointer);
    let holds = is_nonzero(b, region);
    b.check(Fault::Null, holds);
}

/// Takes `(pointer, value)` or `(pointer, expected, value)`.
fn atomic(b: &mut Builder, op: AtomicOp, args: &[Value]) -> Value {
    require_pointer(b, args[0]);
    let operands: Vec<_> = b.pointer_parts(args[0]).into_iter().chain(args[1..].iter().rev().copied()).collect();
    b.emit(Op::Atomic(op), &operands, Type::I32)
}

/// A number's lanes as [`DebugFormat`] wants them.
fn words(b: &mut Builder, value: Value, number: Number) -> Vec<Value> {
    let mut words = Vec::new();
    for lane in b.lanes(value) {
        let bytes = number.scalar().bytes();
        if bytes == 8 {
            let pair = b.bitcast(lane, Type::new(Scalar::I32, 2));
            words.extend(b.lanes(pair));
        } else {
            let bits = b.bitcast(lane, Scalar::int(bytes).into());
            words.push(b.resize_int(bits, Scalar::I32, number.is_signed_int()));
        }
    }
    words
}
