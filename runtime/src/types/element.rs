//! Elements: the type of an allocation's cells, with the numbers that Android's headers give it.

use super::error::{Error, Result, invalid, require};
use rsc_ir::Query;
use rsc_ir::interface::{DataType, Field, Number, ObjectKind};
use std::fmt;
use std::str::FromStr;

/// The type of each cell of an allocation. It parses from a name such as `uchar4`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Element {
    ty: DataType,
    /// `rs_data_type`.
    code: u32,
    /// `rs_data_kind`.
    kind: u32,
    lanes: u8,
}

/// The values of `rs_data_kind`.
mod kind {
    pub const USER: u32 = 0;
    pub const LUMINANCE: u32 = 7;
    pub const ALPHA: u32 = 8;
    pub const LUMINANCE_ALPHA: u32 = 9;
    pub const RGB: u32 = 10;
    pub const RGBA: u32 = 11;
    pub const DEPTH: u32 = 12;
    pub const YUV: u32 = 13;
}

/// The values of `rs_data_type`.
mod code {
    pub const NONE: u32 = 0;
    pub const UCHAR: u32 = 8;
    pub const USHORT: u32 = 9;
    pub const BOOL: u32 = 12;
    pub const PACKED_565: u32 = 13;
    pub const PACKED_5551: u32 = 14;
    pub const PACKED_4444: u32 = 15;
}

/// Each `rs_data_type` that stands for a type of the language.
const CODES: [(u32, DataType); 20] = {
    use DataType::{Bool, Matrix, Number as N, Object};
    use Number::*;
    [
        (1, N(F16, 1)),
        (2, N(F32, 1)),
        (3, N(F64, 1)),
        (4, N(I8, 1)),
        (5, N(I16, 1)),
        (6, N(I32, 1)),
        (7, N(I64, 1)),
        (code::UCHAR, N(U8, 1)),
        (code::USHORT, N(U16, 1)),
        (10, N(U32, 1)),
        (11, N(U64, 1)),
        (code::BOOL, Bool),
        (16, Matrix(4)),
        (17, Matrix(3)),
        (18, Matrix(2)),
        (1000, Object(ObjectKind::Element)),
        (1001, Object(ObjectKind::Type)),
        (1002, Object(ObjectKind::Allocation)),
        (1003, Object(ObjectKind::Sampler)),
        (1004, Object(ObjectKind::Script)),
    ]
};

impl Element {
    /// The element whose cells have this type.
    pub fn new(ty: DataType) -> Self {
        let (scalar, lanes) = match &ty {
            &DataType::Number(number, lanes) => (DataType::Number(number, 1), lanes),
            other => (other.clone(), 1),
        };
        let code = CODES.into_iter().find(|(_, known)| *known == scalar).map_or(code::NONE, |(code, _)| code);
        Self { ty, code, kind: kind::USER, lanes }
    }

    /// Untyped bytes.
    pub(crate) fn byte() -> Self {
        Self::new(DataType::Number(Number::U8, 1))
    }

    /// The element that Android makes from an `rs_data_type`, an `rs_data_kind` and a vector size. A kind of pixel
    /// implies its own size.
    pub fn from_codes(data_type: u32, data_kind: u32, lanes: u32) -> Result<Self> {
        if data_kind != kind::USER {
            return Self::pixel(data_type, data_kind);
        }
        let scalar = CODES.into_iter().find(|(code, _)| *code == data_type);
        let (_, scalar) = scalar.ok_or_else(|| invalid!("{data_type} is not the rs_data_type of an element"))?;
        require!((1..=4).contains(&lanes), "a vector has 2 to 4 lanes, not {lanes}");
        let lanes = lanes as u8;
        let ty = match scalar {
            scalar if lanes == 1 => scalar,
            DataType::Number(number, _) => DataType::Number(number, lanes),
            DataType::Bool => DataType::Number(Number::U8, lanes),
            other => return Err(invalid!("there is no vector of {other}")),
        };
        Ok(Self { ty, code: data_type, kind: kind::USER, lanes })
    }

    fn pixel(code: u32, kind: u32) -> Result<Self> {
        let (number, lanes, stored_lanes) = match (code, kind) {
            (code::UCHAR, kind::LUMINANCE | kind::ALPHA | kind::YUV) => (Number::U8, 1, 1),
            (code::UCHAR, kind::LUMINANCE_ALPHA | kind::DEPTH) => (Number::U8, 2, 2),
            (code::UCHAR, kind::RGB) => (Number::U8, 3, 3),
            (code::UCHAR, kind::RGBA) => (Number::U8, 4, 4),
            (code::USHORT, kind::DEPTH) => (Number::U16, 2, 2),
            (code::PACKED_565, kind::RGB) => (Number::U16, 3, 1),
            (code::PACKED_5551 | code::PACKED_4444, kind::RGBA) => (Number::U16, 4, 1),
            _ => return Err(invalid!("no pixel has rs_data_type {code} and rs_data_kind {kind}")),
        };
        Ok(Self { ty: DataType::Number(number, stored_lanes), code, kind, lanes })
    }

    /// One sample of a YUV image.
    pub(crate) fn yuv() -> Self {
        Self { kind: kind::YUV, ..Self::byte() }
    }

    /// The type of a cell in the language.
    pub fn data_type(&self) -> &DataType {
        &self.ty
    }

    /// The bytes of a cell. A 3-vector takes four lanes.
    pub fn size(&self) -> u32 {
        self.ty.size()
    }

    /// The bytes of a cell when a 3-vector takes three lanes.
    pub fn packed_size(&self) -> u32 {
        match self.ty {
            DataType::Number(number, lanes) => number.scalar().bytes() * u32::from(lanes),
            _ => self.size(),
        }
    }

    /// Whether these cells can stand for cells of type `ty`: the same numbers at the same places, whatever the names.
    pub(crate) fn fits(&self, ty: &DataType) -> bool {
        *ty == DataType::Void || same_layout(&self.ty, ty)
    }

    /// The bits of each channel, if this is a pixel packed into 16.
    pub(crate) fn channel_masks(&self) -> Option<[u16; 4]> {
        match self.code {
            code::PACKED_565 => Some([0xf800, 0x07e0, 0x001f, 0]),
            code::PACKED_5551 => Some([0xf800, 0x07c0, 0x003e, 0x0001]),
            code::PACKED_4444 => Some([0xf000, 0x0f00, 0x00f0, 0x000f]),
            _ => None,
        }
    }

    pub(crate) fn fields(&self) -> &[Field] {
        match &self.ty {
            DataType::Struct(layout) => &layout.fields,
            _ => &[],
        }
    }

    pub(crate) fn query(&self, query: Query) -> u32 {
        match query {
            Query::CellBytes => self.size(),
            Query::DataType => self.code,
            Query::DataKind => self.kind,
            Query::VectorSize => self.lanes.into(),
            Query::SubElementCount => self.fields().len() as u32,
            _ => 0,
        }
    }
}

fn same_layout(a: &DataType, b: &DataType) -> bool {
    match (a, b) {
        (DataType::Pointer(_), DataType::Pointer(_)) => true,
        // Java's elements have arrays of one dimension only, and none of one item.
        (DataType::Array(item, _), _) => a.size() == b.size() && same_layout(innermost(item), innermost(b)),
        (_, DataType::Array(..)) => same_layout(b, a),
        (DataType::Struct(a), DataType::Struct(b)) => {
            let same = |(a, b): (&Field, &Field)| a.offset == b.offset && a.bits == b.bits && same_layout(&a.ty, &b.ty);
            a.size == b.size && a.fields.len() == b.fields.len() && a.fields.iter().zip(&b.fields).all(same)
        }
        _ => a == b,
    }
}

fn innermost(ty: &DataType) -> &DataType {
    if let DataType::Array(item, _) = ty { innermost(item) } else { ty }
}

impl From<DataType> for Element {
    fn from(ty: DataType) -> Self {
        Self::new(ty)
    }
}

impl FromStr for Element {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let vectors = Number::ALL.into_iter().flat_map(|number| (2..=4).map(move |n| DataType::Number(number, n)));
        let found = CODES.into_iter().map(|(_, ty)| ty).chain(vectors).find(|ty| ty.to_string() == name);
        found.map(Self::new).ok_or_else(|| {
            let numbers = Number::ALL.map(Number::name).join(", ");
            invalid!("`{name}` is not an element; give bool, or one of {numbers}, alone or followed by 2, 3 or 4")
        })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ty.fmt(f)
    }
}
