//! RenderScript's numbers and vectors.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Char,
    Uchar,
    Short,
    Ushort,
    Int,
    Uint,
    Long,
    Ulong,
    Half,
    Float,
    Double,
}

impl Scalar {
    pub const INTEGERS: [Self; 8] =
        [Self::Char, Self::Uchar, Self::Short, Self::Ushort, Self::Int, Self::Uint, Self::Long, Self::Ulong];

    pub fn bits(self) -> u32 {
        match self {
            Self::Char | Self::Uchar => 8,
            Self::Short | Self::Ushort | Self::Half => 16,
            Self::Int | Self::Uint | Self::Float => 32,
            Self::Long | Self::Ulong | Self::Double => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::Float | Self::Double)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Uchar | Self::Ushort | Self::Uint | Self::Ulong)
    }

    /// The signed integer of the same width.
    pub fn signed(self) -> Self {
        Self::INTEGERS[2 * (self.bits() / 8).ilog2() as usize]
    }

    /// The unsigned integer of the same width.
    pub fn unsigned(self) -> Self {
        Self::INTEGERS[2 * (self.bits() / 8).ilog2() as usize + 1]
    }

    pub const fn times(self, lanes: usize) -> Type {
        Type { scalar: self, lanes }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Type {
    /// One lane of a value of this type.
    pub fn lane(self, value: &str, lane: usize) -> String {
        if self.lanes == 1 { value.into() } else { format!("{value}.{}", &"xyzw"[lane..=lane]) }
    }

    /// A value with as many lanes, converted to this type.
    pub fn convert(self, value: &str) -> String {
        if self.lanes == 1 { format!("(({self})({value}))") } else { format!("convert_{self}({value})") }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.scalar)?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}
