//! The lanes of a pixel, as fractions of full intensity.

use anyhow::{Result, bail};
use half::f16;
use rsc_ir::interface::{DataType, Number};

/// How cells hold pixels.
#[derive(Clone, Copy)]
pub struct Lanes {
    pub number: Number,
    pub count: usize,
}

impl Lanes {
    pub fn of(element: &DataType) -> Result<Self> {
        use Number::{F16, F32, F64, U8, U16};
        match *element {
            DataType::Number(number @ (U8 | U16 | F16 | F32 | F64), count) => Ok(Self { number, count: count.into() }),
            _ => {
                bail!(
                    "pixels are 1 to 4 lanes of `uchar`, `ushort` or a floating-point type, not `{element}`; use .npy"
                )
            }
        }
    }

    pub fn is_float(self) -> bool {
        self.number.scalar().is_float()
    }

    /// The lane that holds alpha.
    pub fn alpha(self) -> Option<usize> {
        self.count.is_multiple_of(2).then_some(self.count - 1)
    }

    pub fn get(self, cell: &[u8], lane: usize) -> f64 {
        match self.number {
            Number::U8 => f64::from(cell[lane]) / 255.0,
            Number::U16 => f64::from(u16::from_le_bytes(cell.as_chunks().0[lane])) / 65535.0,
            Number::F16 => f16::from_le_bytes(cell.as_chunks().0[lane]).into(),
            Number::F32 => f32::from_le_bytes(cell.as_chunks().0[lane]).into(),
            _ => f64::from_le_bytes(cell.as_chunks().0[lane]),
        }
    }

    /// Integers are rounded and saturated, and take 0 for a NaN.
    pub fn set(self, cell: &mut [u8], lane: usize, value: f64) {
        match self.number {
            Number::U8 => cell[lane] = (value * 255.0 + 0.5) as u8,
            Number::U16 => cell.as_chunks_mut().0[lane] = ((value * 65535.0 + 0.5) as u16).to_le_bytes(),
            Number::F16 => cell.as_chunks_mut().0[lane] = f16::from_f64(value).to_le_bytes(),
            Number::F32 => cell.as_chunks_mut().0[lane] = (value as f32).to_le_bytes(),
            _ => cell.as_chunks_mut().0[lane] = value.to_le_bytes(),
        }
    }
}
