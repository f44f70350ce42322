//! Checks the layout of data.

use crate::interface::{DataType, Field, Struct};
use rustc_hash::FxHashMap;

/// The largest type, local or copy.
pub(super) const MAX_BYTES: u32 = 1 << 30;
const MAX_ALIGNMENT: u32 = 4096;
/// Types are shared, so a small file can describe one that takes for ever to walk. These two bound the steps of a walk
/// over a type's members, and over the pointers in a value of it.
const MAX_MEMBERS: u64 = 1 << 24;
const MAX_POINTER_STEPS: u64 = 1 << 28;

/// What is known of a type that has passed.
#[derive(Clone, Copy)]
struct Measure {
    members: u64,
    pointer_steps: u64,
}

/// Checks types, and each struct only once.
#[derive(Default)]
pub(super) struct Layouts(FxHashMap<*const Struct, Measure>);

impl Layouts {
    /// Once this has passed, the type's size can be asked for.
    pub(super) fn check(&mut self, ty: &DataType) -> Result<(), String> {
        self.measure(ty).map(drop)
    }

    pub(super) fn check_struct(&mut self, layout: &Struct) -> Result<(), String> {
        self.measure_struct(layout).map(drop)
    }

    fn measure(&mut self, ty: &DataType) -> Result<Measure, String> {
        within_limits(match ty {
            DataType::Void | DataType::Bool | DataType::Number(_, 1..=4) | DataType::Matrix(2..=4) => {
                Measure { members: 1, pointer_steps: 0 }
            }
            DataType::Number(..) | DataType::Matrix(_) => return Err("a vector or a matrix has no such size".into()),
            DataType::Object(_) => Measure { members: 1, pointer_steps: 1 },
            DataType::Pointer(target) => Measure { pointer_steps: 1, ..self.measure(target)? },
            DataType::Array(element, count) => {
                let Measure { members, pointer_steps } = self.measure(element)?;
                if u64::from(element.size()) * u64::from(*count) > MAX_BYTES.into() {
                    return Err("an array is too large".into());
                }
                Measure { members, pointer_steps: pointer_steps * u64::from(*count).max(1) }
            }
            DataType::Struct(layout) => self.measure_struct(layout)?,
        })
    }

    fn measure_struct(&mut self, layout: &Struct) -> Result<Measure, String> {
        if let Some(&known) = self.0.get(&std::ptr::from_ref(layout)) {
            return Ok(known);
        }
        if layout.size > MAX_BYTES || !layout.align.is_power_of_two() || layout.align > MAX_ALIGNMENT {
            return Err(format!("struct {:?} has an impossible size or alignment", layout.name));
        }
        let mut total = Measure { members: 1, pointer_steps: 0 };
        for field in &layout.fields {
            let Measure { members, pointer_steps } = self.measure(&field.ty)?;
            if bytes_of(field).is_none_or(|bytes| u64::from(field.offset) + u64::from(bytes) > layout.size.into()) {
                return Err(format!("member {:?} does not fit struct {:?}", field.name, layout.name));
            }
            total.members += members;
            total.pointer_steps += pointer_steps;
            within_limits(total)?;
        }
        self.0.insert(layout, total);
        Ok(total)
    }
}

fn within_limits(measure: Measure) -> Result<Measure, String> {
    let fits = measure.members <= MAX_MEMBERS && measure.pointer_steps <= MAX_POINTER_STEPS;
    if fits { Ok(measure) } else { Err("a type has too many members".into()) }
}

/// The bytes that a member touches; `None` for a bit-field that its type cannot hold.
fn bytes_of(field: &Field) -> Option<u32> {
    let Some((first, width)) = field.bits else { return Some(field.ty.size()) };
    let is_integer = match field.ty {
        DataType::Number(number, lanes) => lanes == 1 && number.scalar().is_int(),
        _ => field.ty == DataType::Bool,
    };
    let (first, width) = (u32::from(first), u32::from(width));
    (is_integer && first < 64 && width <= 8 * field.ty.size()).then(|| (first + width).div_ceil(8))
}
