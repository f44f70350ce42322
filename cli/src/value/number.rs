//! Single numbers, between text, memory and each other.

use std::fmt::{self, Display};

use anyhow::{Result, anyhow, bail, ensure};
use half::f16;
use rsc_ir::interface::Number;

/// A number of any of C's types, held exactly.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Exact {
    Int(i128),
    Float(f64),
}

impl Exact {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(int) => int as f64,
            Self::Float(float) => float,
        }
    }
}

impl Display for Exact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// The type of one number in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    /// `None` for `bool`.
    pub number: Option<Number>,
    /// The position of its lowest bit, which is 0 except in a bit-field.
    shift: u32,
    width: u32,
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.number.map_or("bool", Number::name))?;
        if self.is_bit_field() { write!(f, ":{}", self.width) } else { Ok(()) }
    }
}

impl Kind {
    pub const BOOL: Self = Self { number: None, shift: 0, width: 8 };

    pub fn of(number: Number) -> Self {
        Self { number: Some(number), shift: 0, width: number.scalar().bits() }
    }

    /// The same type as a bit-field, if `bits` gives a first bit and a width.
    pub fn with_bits(self, bits: Option<(u8, u8)>) -> Self {
        bits.map_or(self, |(shift, width)| Self { shift: shift.into(), width: width.into(), ..self })
    }

    /// The same type with whole bytes to itself.
    pub fn whole(self) -> Self {
        self.number.map_or(Self::BOOL, Self::of)
    }

    fn is_bit_field(self) -> bool {
        self != self.whole()
    }

    /// The bytes that hold it.
    pub fn bytes(self) -> usize {
        (self.shift + self.width).div_ceil(8) as usize
    }

    fn is_float(self) -> bool {
        self.number.is_some_and(|number| number.scalar().is_float())
    }

    fn is_signed(self) -> bool {
        self.number.is_some_and(Number::is_signed_int)
    }

    fn mask(self) -> u128 {
        (1 << self.width) - 1
    }

    fn load_word(self, bytes: &[u8]) -> u128 {
        let mut word = [0; 16];
        word[..self.bytes()].copy_from_slice(&bytes[..self.bytes()]);
        u128::from_le_bytes(word)
    }

    /// Reads the number at the start of `bytes`.
    pub fn load(self, bytes: &[u8]) -> Exact {
        self.decode((self.load_word(bytes) >> self.shift & self.mask()) as u64)
    }

    fn decode(self, bits: u64) -> Exact {
        match self.number {
            None => Exact::Int((bits != 0).into()),
            Some(Number::F16) => Exact::Float(f16::from_bits(bits as u16).into()),
            Some(Number::F32) => Exact::Float(f32::from_bits(bits as u32).into()),
            Some(Number::F64) => Exact::Float(f64::from_bits(bits)),
            _ if self.is_signed() => Exact::Int(i128::from(bits) << (128 - self.width) >> (128 - self.width)),
            _ => Exact::Int(bits.into()),
        }
    }

    /// Writes a number at the start of `bytes`. It is an error if the type cannot hold it, rounding of floats aside.
    pub fn store(self, value: Exact, bytes: &mut [u8]) -> Result<()> {
        let bits = u128::from(self.encode(value)?);
        let word = self.load_word(bytes) & !(self.mask() << self.shift) | bits << self.shift;
        bytes[..self.bytes()].copy_from_slice(&word.to_le_bytes()[..self.bytes()]);
        Ok(())
    }

    /// The bits that stand for a number.
    pub fn encode(self, value: Exact) -> Result<u64> {
        if self.is_float() {
            let float = match value {
                Exact::Int(int) if self.width == 32 => (int as f32).into(),
                Exact::Int(int) => int as f64,
                Exact::Float(float) => float,
            };
            let bits = match self.width {
                16 => f16::from_f64(float).to_bits().into(),
                32 => (float as f32).to_bits().into(),
                _ => float.to_bits(),
            };
            let overflows = float.is_finite() && matches!(self.decode(bits), Exact::Float(got) if got.is_infinite());
            ensure!(!overflows, "{value} is too large for `{self}`");
            return Ok(bits);
        }
        let int = match value {
            Exact::Int(int) => int,
            Exact::Float(float) if float.fract() == 0.0 => float as i128,
            Exact::Float(_) => bail!("{value} is not a whole number, as `{self}` needs"),
        };
        let (least, most) = match self.number {
            None => (0, 1),
            _ if self.is_signed() => (-(1 << (self.width - 1)), (1 << (self.width - 1)) - 1),
            _ => (0, self.mask() as i128),
        };
        ensure!((least..=most).contains(&int), "{value} does not fit `{self}`, which holds {least} to {most}");
        Ok((int as u128 & self.mask()) as u64)
    }

    /// Reads a number as people write it. A hexadecimal integer may give the bits of a signed one.
    pub fn parse(self, text: &str) -> Result<Exact> {
        let text = text.trim();
        let wrong = |what: &str| anyhow!("`{text}` is not {what}, as `{self}` needs");
        if self.number.is_none() {
            return match text {
                "true" | "1" => Ok(Exact::Int(1)),
                "false" | "0" => Ok(Exact::Int(0)),
                _ => Err(wrong("`true` or `false`")),
            };
        }
        if self.is_float() {
            let digits = text.strip_suffix('f').filter(|rest| !rest.ends_with('n')).unwrap_or(text);
            let wide: f64 = digits.parse().map_err(|_| wrong("a number"))?;
            ensure!(wide.is_finite() || !digits.ends_with(char::is_numeric), "{text} is too large for `{self}`");
            // Rounding to `double` first would round twice.
            let narrow = digits.parse::<f32>().ok().filter(|narrow| self.width == 32 && narrow.is_finite());
            return Ok(Exact::Float(narrow.map_or(wide, f64::from)));
        }
        match text.strip_prefix("0x").map(|digits| u64::from_str_radix(digits, 16)) {
            Some(Ok(bits)) if u128::from(bits) <= self.mask() => Ok(self.decode(bits)),
            Some(Ok(bits)) => Ok(Exact::Int(bits.into())),
            _ => text.parse().map(Exact::Int).map_err(|_| wrong("a whole number")),
        }
    }

    /// The bits that stand for a number as people write it.
    pub fn parse_bits(self, text: &str) -> Result<u64> {
        self.encode(self.parse(text)?)
    }

    /// The number at the start of `bytes`, as JSON.
    pub fn json(self, bytes: &[u8]) -> impl Display {
        let value = self.load(bytes);
        fmt::from_fn(move |f| match value {
            Exact::Int(int) if self.number.is_none() => write!(f, "{}", int != 0),
            Exact::Float(float) if float.is_nan() => f.write_str("\"nan\""),
            Exact::Float(float) if float.is_infinite() => write!(f, "\"{float}\""),
            Exact::Float(float) if self.width < 64 => write!(f, "{:?}", float as f32),
            _ => write!(f, "{value}"),
        })
    }
}
