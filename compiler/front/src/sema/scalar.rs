//! The arithmetic types, and the names that RenderScript gives them and their vectors.

/// An arithmetic type. They are in order of rank, so the common type of two promoted operands is the greater.
///
/// `signed char`, `long long` and `long double` are the same types as `char`, `long` and `double`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

impl Scalar {
    /// The types that vectors are made of.
    const LANES: [Self; 11] = {
        use Scalar::*;
        [Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double]
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Char => "char",
            Self::UChar => "uchar",
            Self::Short => "short",
            Self::UShort => "ushort",
            Self::Int => "int",
            Self::UInt => "uint",
            Self::Long => "long",
            Self::ULong => "ulong",
            Self::Half => "half",
            Self::Float => "float",
            Self::Double => "double",
        }
    }

    /// The lane type and lane count that a built-in name such as `uchar4` or `size_t` stands for.
    pub fn named(name: &str) -> Option<(Self, u8)> {
        let scalar = match name {
            "_Bool" => Self::Bool,
            "int8_t" => Self::Char,
            "uint8_t" => Self::UChar,
            "int16_t" => Self::Short,
            "uint16_t" => Self::UShort,
            "int32_t" => Self::Int,
            "uint32_t" => Self::UInt,
            "int64_t" | "ssize_t" | "long long" => Self::Long,
            "uint64_t" | "size_t" | "unsigned long long" => Self::ULong,
            _ => {
                let (stem, lanes) = match name.as_bytes().last()? {
                    digit @ b'2'..=b'4' => (&name[..name.len() - 1], digit - b'0'),
                    _ => (name, 1),
                };
                return Self::LANES.into_iter().find(|scalar| scalar.name() == stem).map(|scalar| (scalar, lanes));
            }
        };
        Some((scalar, 1))
    }

    /// In bytes.
    pub fn size(self) -> u32 {
        match self {
            Self::Bool | Self::Char | Self::UChar => 1,
            Self::Short | Self::UShort | Self::Half => 2,
            Self::Int | Self::UInt | Self::Float => 4,
            Self::Long | Self::ULong | Self::Double => 8,
        }
    }

    pub fn in_ir(self) -> rsc_ir::Scalar {
        match self {
            Self::Half => rsc_ir::Scalar::F16,
            Self::Float => rsc_ir::Scalar::F32,
            Self::Double => rsc_ir::Scalar::F64,
            _ => rsc_ir::Scalar::int(self.size()),
        }
    }

    pub fn bits(self) -> u32 {
        self.size() * 8
    }

    pub fn is_float(self) -> bool {
        self >= Self::Half
    }

    /// Whether this is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Char | Self::Short | Self::Int | Self::Long)
    }

    /// After the integer promotions.
    pub fn promoted(self) -> Self {
        self.max(Self::Int)
    }

    /// The result of the usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        self.promoted().max(other.promoted())
    }

    /// The signed integer of the same width, which is the lane type of a vector comparison.
    pub fn mask(self) -> Self {
        match self.size() {
            1 => Self::Char,
            2 => Self::Short,
            4 => Self::Int,
            _ => Self::Long,
        }
    }

    /// The value of this integer type that has the low bits of `value`.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits();
        match self {
            Self::Bool => i128::from(value != 0),
            _ if self.is_signed() => value << spare >> spare,
            _ => ((value as u128) << spare >> spare) as i128,
        }
    }
}
