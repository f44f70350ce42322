//! Chooses the element that a file is read as, when no `TYPE:` names it.

use anyhow::{Result, bail, ensure};
use rsc_ir::Scalar;
use rsc_ir::interface::{DataType, Number};
use rsc_runtime::YuvFormat;

use super::cells::{CellType, PIXEL};
use crate::words::list;

/// How a script is going to read some cells.
#[derive(Default)]
pub struct Wanted {
    /// Those of its kernels' parameters and its typed accessors.
    elements: Vec<DataType>,
    /// The numbers that it reads through untyped pointers, which have no sign and no certain count of lanes.
    scalars: Vec<Scalar>,
    pub is_camera_frame: bool,
    pub is_sampled: bool,
    /// Whether the file's own element is right whatever it is, even a struct that its records make up.
    is_as_stored: bool,
}

impl Wanted {
    /// This element, unless it is `void`.
    pub fn element(element: &DataType) -> Self {
        let mut wanted = Self::default();
        wanted.add_element(element);
        wanted
    }

    /// Whatever the file holds.
    pub fn as_stored() -> Self {
        Self { is_as_stored: true, ..Self::default() }
    }

    pub fn add_element(&mut self, element: &DataType) {
        match self.elements.iter_mut().find(|known| are_alike(known, element)) {
            Some(known) if matches!(known, DataType::Number(_, 3)) => *known = element.clone(),
            None if *element != DataType::Void => self.elements.push(element.clone()),
            _ => {}
        }
    }

    pub fn add_scalar(&mut self, scalar: Scalar) {
        self.scalars.push(scalar);
    }

    pub(super) fn for_image(&self, is_grey: bool) -> Result<CellType> {
        if self.is_camera_frame {
            return Ok(CellType::camera_frame(YuvFormat::Nv21));
        }
        if is_grey && self.elements.is_empty() && !self.scalars.is_empty() {
            log::warn!("a grey image is read as `uchar4` for the script's pointers; `uchar:FILE` reads it as bytes");
        }
        match self.choose(PIXEL)? {
            packed @ DataType::Number(Number::I32 | Number::U32, 1) => {
                bail!("the script reads `{packed}`, which is no pixel; `uchar4:FILE` gives each one a pixel's bytes")
            }
            element => Ok(element.into()),
        }
    }

    /// For an array of so many axes, whose `own` element takes a short last axis for lanes.
    pub(super) fn for_array(&self, own: DataType, axes: usize) -> Result<DataType> {
        match own {
            _ if !self.elements.is_empty() || self.is_as_stored => {}
            DataType::Struct(_) => bail!("it holds records; name their struct, as in `Particle:FILE`"),
            DataType::Number(number, 2..) if axes == 2 => {
                let grid = number.name();
                ensure!(
                    self.scalars.is_empty(),
                    "it may be a row of `{own}` or a grid of `{grid}`; say which, as in `{own}:FILE`"
                );
                log::warn!("an array is read as a row of `{own}`; `{grid}:FILE` reads it as a grid");
            }
            _ => {}
        }
        match own {
            _ if self.is_camera_frame => bail!("the script takes a camera frame; write `nv21[WxH]:FILE` for raw bytes"),
            DataType::Number(Number::F64, lanes) if self.is_sampled => {
                self.choose(DataType::Number(Number::F32, lanes))
            }
            DataType::Number(Number::I64, lanes) if self.is_sampled => self.choose(DataType::Number(Number::U8, lanes)),
            _ => self.choose(own),
        }
    }

    fn choose(&self, own: DataType) -> Result<DataType> {
        match &self.elements[..] {
            [] => self.for_pointers(own),
            [only] => Ok(only.clone()),
            all if all.iter().any(|element| are_alike(element, &own)) => {
                log::warn!(
                    "a file is read as `{own}`, though the script takes it as {}; `TYPE:FILE` chooses",
                    list(all)
                );
                Ok(own)
            }
            all => bail!("the script takes it as {}; say which it is, as in `{}:FILE`", list(all), all[0]),
        }
    }

    fn for_pointers(&self, own: DataType) -> Result<DataType> {
        let DataType::Number(number, lanes) = own else { return Ok(own) };
        let narrower = match number {
            Number::F64 => Some(Number::F32),
            Number::I64 => Some(Number::I32),
            Number::U64 => Some(Number::U32),
            _ => None,
        };
        let is_read = |number: Number| self.scalars.contains(&number.scalar());
        match narrower {
            _ if self.scalars.is_empty() || is_read(number) => Ok(own),
            Some(narrower) if is_read(narrower) => Ok(DataType::Number(narrower, lanes)),
            // Scripts often move a pixel as one integer.
            None if !self.scalars.iter().any(|scalar| scalar.is_float()) => Ok(own),
            _ => {
                bail!("it holds `{own}`, but the script's pointers read other numbers; say which, as in `float4:FILE`")
            }
        }
    }
}

/// Whether cells of one type serve as the other: they differ at most in sign, or in three lanes against four.
fn are_alike(a: &DataType, b: &DataType) -> bool {
    match (a, b) {
        (DataType::Number(m, _), DataType::Number(n, _)) => m.scalar() == n.scalar() && a.size() == b.size(),
        _ => a == b,
    }
}
