//! What a script shows to its host: kernels, reductions, invokables, and the layout of their data.
//!
//! Layout is Android's 64-bit ABI. Each export's function is an adapter with the fixed signature given here, in which
//! coordinates are `i32` and every other parameter is a pointer.

use crate::{FunctionId, Scalar, Span};
use std::fmt;
use std::sync::Arc;

/// A numeric type of C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Number {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F16,
    F32,
    F64,
}

impl Number {
    /// In order of declaration.
    pub const ALL: [Self; 11] = {
        use Number::*;
        [I8, U8, I16, U16, I32, U32, I64, U64, F16, F32, F64]
    };

    /// RenderScript's name for it.
    pub const fn name(self) -> &'static str {
        ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"][self as usize]
    }

    /// The IR's type for it.
    pub const fn scalar(self) -> Scalar {
        use Scalar::*;
        [I8, I8, I16, I16, I32, I32, I64, I64, F16, F32, F64][self as usize]
    }

    /// Whether it is a signed integer.
    pub const fn is_signed_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// What a handle names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum ObjectKind {
    Allocation,
    Element,
    Type,
    Sampler,
    Script,
}

impl ObjectKind {
    /// RenderScript's name for the handle's type.
    pub const fn name(self) -> &'static str {
        ["rs_allocation", "rs_element", "rs_type", "rs_sampler", "rs_script"][self as usize]
    }
}

/// A type, as it lies in memory. An enumeration is the integer that holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum DataType {
    /// Anything: the cell of a kernel that takes `void *`, or what a pointer to an incomplete type, to a function or
    /// back to an enclosing struct points at.
    #[default]
    Void,
    /// One byte, 0 or 1.
    Bool,
    /// A scalar, or a vector of this many lanes. Three take the room of four.
    Number(Number, u8),
    /// `rs_matrix2x2` to `rs_matrix4x4`: floats, column by column.
    Matrix(u8),
    /// This many of a type.
    Array(Arc<DataType>, u32),
    /// A struct or a union.
    Struct(Arc<Struct>),
    /// Eight bytes: offset, then region.
    Pointer(Arc<DataType>),
    /// A handle: 32 bytes, which start with the pointer `[0, handle]`.
    Object(ObjectKind),
}

/// A struct or a union.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Struct {
    /// Its tag, else the typedef that names it, else empty.
    pub name: String,
    /// Whether the fields overlap.
    pub union: bool,
    /// In bytes.
    pub size: u32,
    /// In bytes.
    pub align: u32,
    /// The named members; those of an anonymous member stand in its place.
    pub fields: Vec<Field>,
    /// The comment before it.
    pub doc: String,
}

/// A member of a struct, or a parameter of an invokable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: DataType,
    /// In bytes from the start of the struct.
    pub offset: u32,
    /// For a bit-field, its first bit, counted from `offset`, and its width.
    pub bits: Option<(u8, u8)>,
    /// The comment before it.
    pub doc: String,
}

impl DataType {
    /// C's `sizeof`; 0 for `Void`.
    pub fn size(&self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::Number(number, lanes) => number.scalar().bytes() * u32::from(lanes.next_power_of_two()),
            Self::Matrix(order) => 4 * u32::from(order * order),
            Self::Array(element, count) => element.size() * count,
            Self::Struct(layout) => layout.size,
            Self::Pointer(_) => 8,
            Self::Object(_) => 32,
        }
    }

    /// C's `_Alignof`.
    pub fn align(&self) -> u32 {
        match self {
            Self::Void | Self::Bool => 1,
            Self::Number(..) => self.size().min(16),
            Self::Matrix(_) => 4,
            Self::Array(element, _) => element.align(),
            Self::Struct(layout) => layout.align,
            Self::Pointer(_) | Self::Object(_) => 8,
        }
    }

    /// Whether a pointer or a handle lies anywhere within.
    pub fn holds_pointers(&self) -> bool {
        match self {
            Self::Pointer(_) | Self::Object(_) => true,
            Self::Array(element, _) => element.holds_pointers(),
            Self::Struct(layout) => layout.fields.iter().any(|field| field.ty.holds_pointers()),
            _ => false,
        }
    }

    /// Visits each pointer and handle within, with its offset from `base`.
    pub fn for_each_pointer(&self, base: u32, visit: &mut dyn FnMut(u32, &DataType)) {
        match self {
            Self::Pointer(_) | Self::Object(_) => visit(base, self),
            Self::Array(element, count) if element.holds_pointers() => {
                (0..*count).for_each(|index| element.for_each_pointer(base + index * element.size(), visit));
            }
            Self::Struct(layout) => {
                layout.fields.iter().for_each(|field| field.ty.for_each_pointer(base + field.offset, visit));
            }
            _ => {}
        }
    }
}

/// Writes the type much as RenderScript spells it: `uchar4`, `Point`, `float[3]`, `int *`.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => write!(f, "void"),
            Self::Bool => write!(f, "bool"),
            Self::Number(number, 1) => write!(f, "{}", number.name()),
            Self::Number(number, lanes) => write!(f, "{}{lanes}", number.name()),
            Self::Matrix(order) => write!(f, "rs_matrix{order}x{order}"),
            Self::Array(..) => {
                let (mut element, mut sizes) = (self, String::new());
                while let Self::Array(inner, count) = element {
                    sizes += &format!("[{count}]");
                    element = inner;
                }
                write!(f, "{element}{sizes}")
            }
            Self::Struct(layout) if layout.name.is_empty() => write!(f, "struct"),
            Self::Struct(layout) => write!(f, "{}", layout.name),
            Self::Pointer(target) => write!(f, "{target} *"),
            Self::Object(kind) => write!(f, "{}", kind.name()),
        }
    }
}

/// An input of a kernel or a reduction.
#[derive(Clone, Debug)]
pub struct Input {
    /// The parameter's name.
    pub name: String,
    /// The type of each cell.
    pub ty: DataType,
}

/// A function that runs once for each cell of a launch.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// Its name.
    pub name: String,
    /// `(x, y, z, input cell, ..., [output cell], [user data])`.
    pub function: FunctionId,
    /// The inputs.
    pub inputs: Vec<Input>,
    /// The type of each output cell.
    pub output: Option<DataType>,
    /// What an old-style kernel's user data points at.
    pub user_data: Option<DataType>,
    /// The comment before it.
    pub doc: String,
    /// Its name in the source.
    pub span: Span,
}

impl Kernel {
    /// The most inputs of a kernel or a reduction.
    pub const MAX_INPUTS: usize = 8;
}

/// A `#pragma rs reduce`. The front end supplies the functions that the pragma leaves out.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// Its name.
    pub name: String,
    /// `(accumulator)`, which starts as zeros.
    pub initializer: FunctionId,
    /// `(x, y, z, accumulator, input cell, ...)`.
    pub accumulate: FunctionId,
    /// `(accumulator, another)`.
    pub combine: FunctionId,
    /// `(result, accumulator)`; the result starts as zeros.
    pub outconverter: FunctionId,
    /// The inputs.
    pub inputs: Vec<Input>,
    /// The type of the accumulator.
    pub accumulator: DataType,
    /// The type of the result.
    pub result: DataType,
    /// The comment before the pragma.
    pub doc: String,
    /// The pragma.
    pub span: Span,
}

/// A function that the host calls.
#[derive(Clone, Debug)]
pub struct Invokable {
    /// Its name.
    pub name: String,
    /// `(arguments)`.
    pub function: FunctionId,
    /// The parameters, laid out as a struct.
    pub parameters: Struct,
    /// The comment before it.
    pub doc: String,
    /// Its name in the source.
    pub span: Span,
}
