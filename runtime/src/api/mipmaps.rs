//! Filling an allocation's mip levels from its first.

use super::RawAllocation;
use crate::engine::job::Queue;
use crate::types::{CellRange, Element, Result, Shape, invalid};
use half::f16;
use rsc_ir::interface::{DataType, Number};

/// Writes the mean of some cells into another.
type Average = Box<dyn Fn(&[&[u8]], &mut [u8])>;

impl RawAllocation {
    /// Makes each mip level of each face from the level before, as the mean of two cells along each axis. Integers are
    /// rounded down, as on Android.
    pub fn generate_mipmaps(&self) -> Result<()> {
        let (ty, bytes) = (&self.storage.ty, self.element().size() as usize);
        let average = average(self.element()).ok_or_else(|| invalid!("the cells of {self} have no mean"))?;
        self.context().in_order(&[self], |scheduler| {
            scheduler.await_reports().and_then(|()| self.storage.check())?;
            for face in 0..ty.face_count() {
                let mut cells = vec![0; ty.shape().cells() as usize * bytes];
                let first = self.storage.view(0, face, CellRange::ALL)?;
                first.read(&first.ty.blocks(), &mut cells)?;
                for level in 1..ty.levels() {
                    cells = halve(&cells, ty.shape().at_level(level - 1), bytes, &average);
                    let view = self.storage.view(level, face, CellRange::ALL)?;
                    view.write(&view.ty.blocks(), &cells)?;
                }
            }
            Ok(())
        })
    }
}

fn halve(cells: &[u8], shape: Shape, bytes: usize, average: &Average) -> Vec<u8> {
    let [from, to] = [shape, shape.at_level(1)].map(|shape| shape.extents().map(|extent| extent as usize));
    let mut halved = vec![0; to.iter().product::<usize>() * bytes];
    let mut sources = Vec::new();
    for (index, cell) in halved.chunks_exact_mut(bytes).enumerate() {
        let at = [index % to[0], index / to[0] % to[1], index / to[0] / to[1]];
        let [xs, ys, zs] = [0, 1, 2].map(|axis| 2 * at[axis]..from[axis].min(2 * at[axis] + 2));
        sources.clear();
        for row in zs.flat_map(|z| ys.clone().map(move |y| z * from[1] + y)) {
            sources.extend(xs.clone().map(|x| &cells[(row * from[0] + x) * bytes..][..bytes]));
        }
        average(&sources, cell);
    }
    halved
}

fn average(element: &Element) -> Option<Average> {
    if let Some(masks) = element.channel_masks() {
        return Some(Box::new(move |cells, mean| {
            let sum = |mask| {
                cells.iter().map(|cell| u32::from(bytemuck::pod_read_unaligned::<u16>(cell) & mask)).sum::<u32>()
            };
            let pixel: u16 = masks.iter().map(|&mask| (sum(mask) / cells.len() as u32) as u16 & mask).sum();
            mean.copy_from_slice(&pixel.to_le_bytes());
        }));
    }
    let &DataType::Number(number, _) = element.data_type() else { return None };
    Some(match number {
        Number::U8 => by_lane(f64::from, |mean| mean.floor() as u8),
        Number::I8 => by_lane(f64::from, |mean| mean.floor() as i8),
        Number::U16 => by_lane(f64::from, |mean| mean.floor() as u16),
        Number::I16 => by_lane(f64::from, |mean| mean.floor() as i16),
        Number::U32 => by_lane(f64::from, |mean| mean.floor() as u32),
        Number::I32 => by_lane(f64::from, |mean| mean.floor() as i32),
        Number::F16 => by_lane(f64::from, f16::from_f64),
        Number::F32 => by_lane(f64::from, |mean| mean as f32),
        Number::F64 => by_lane(|lane| lane, |mean| mean),
        Number::I64 | Number::U64 => return None,
    })
}

fn by_lane<T: bytemuck::Pod>(widen: fn(T) -> f64, narrow: impl Fn(f64) -> T + 'static) -> Average {
    Box::new(move |cells, mean| {
        for (index, lane) in mean.chunks_exact_mut(size_of::<T>()).enumerate() {
            let value = |cell: &&[u8]| widen(bytemuck::pod_read_unaligned(&cell[index * lane.len()..][..lane.len()]));
            let total: f64 = cells.iter().map(value).sum();
            lane.copy_from_slice(bytemuck::bytes_of(&narrow(total / cells.len() as f64)));
        }
    })
}
