//! NumPy's `.npy` arrays, with the axes `([[z,] y,] x[, lanes])`. Structs are records, matched by their fields' names.
//!
//! Numbers are converted to the element's type, so NumPy's default `float64` and `int64` serve anywhere they fit.

use anyhow::{Context, Result, anyhow, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, TypeStr, WriteOptions, WriterBuilder};
use rsc_ir::interface::{DataType, Field, Number, Struct};

use super::cells::{Cells, require_memory};
use super::shape;
use super::wanted::Wanted;
use crate::value::{Kind, flatten, kind_of};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's code for each type, without the byte order.
fn code(kind: Kind) -> String {
    let letter = match kind.number {
        None => 'b',
        Some(number) if number.scalar().is_float() => 'f',
        Some(number) if number.is_signed_int() => 'i',
        Some(_) => 'u',
    };
    format!("{letter}{}", kind.whole().bytes())
}

fn stored_kind(ty: &TypeStr) -> Option<Kind> {
    let given = format!("{}{}", ty.type_char().to_str(), ty.size_field());
    Number::ALL.map(Kind::of).into_iter().chain([Kind::BOOL]).find(|&kind| code(kind) == given)
}

/// One number of a cell.
struct Leaf {
    /// The fields and indices that lead to it.
    path: String,
    offset: usize,
    kind: Kind,
    big_endian: bool,
}

/// The numbers of a type, in order.
fn leaves_of_cell(ty: &DataType, bits: Option<(u8, u8)>, path: &str, offset: usize) -> Result<Vec<Leaf>> {
    let (item, offsets) = flatten(ty);
    let mut leaves = Vec::new();
    for (index, within) in offsets.iter().enumerate() {
        let path = if offsets.len() > 1 { format!("{path}[{index}]") } else { path.to_owned() };
        let offset = offset + within;
        match (&item, kind_of(&item)) {
            (_, Some(kind)) => leaves.push(Leaf { path, offset, kind: kind.with_bits(bits), big_endian: false }),
            (DataType::Struct(layout), _) => {
                for field in &layout.fields {
                    let path = format!("{path}.{}", field.name);
                    leaves.extend(leaves_of_cell(&field.ty, field.bits, &path, offset + field.offset as usize)?);
                }
            }
            _ => bail!("a file cannot hold `{item}`"),
        }
    }
    Ok(leaves)
}

/// The offset and the type of each number of a cell.
pub fn leaves_of(ty: &DataType) -> Result<Vec<(usize, Kind)>> {
    Ok(leaves_of_cell(ty, None, "", 0)?.into_iter().map(|leaf| (leaf.offset, leaf.kind)).collect())
}

/// The numbers of a record, named as [`leaves_of_cell`] names them. Padding and text have none.
fn leaves_of_record(mut dtype: &DType, path: &str, mut offset: usize, leaves: &mut Vec<Leaf>) {
    let mut count = 1;
    while let DType::Array(length, item) = dtype {
        (count, dtype) = (count * length, item);
    }
    let size = dtype.num_bytes().unwrap_or(0);
    for index in 0..if size == 0 { 0 } else { count } {
        let path = if count > 1 { format!("{path}[{index}]") } else { path.to_owned() };
        if let DType::Record(fields) = dtype {
            let mut offset = offset;
            for field in fields {
                leaves_of_record(&field.dtype, &format!("{path}.{}", field.name), offset, leaves);
                offset += field.dtype.num_bytes().unwrap_or(0);
            }
        } else if let DType::Plain(ty) = dtype
            && let Some(kind) = stored_kind(ty)
        {
            leaves.push(Leaf { path, offset, kind, big_endian: ty.endianness() == Endianness::Big });
        }
        offset += size;
    }
}

/// A struct with a field for each number of a record.
fn struct_of(stored: &[Leaf]) -> DataType {
    let field = |(leaf, offset): (&Leaf, u32)| {
        let ty = leaf.kind.number.map_or(DataType::Bool, |number| DataType::Number(number, 1));
        Field { name: leaf.path.trim_start_matches('.').to_owned(), ty, offset, ..Field::default() }
    };
    let fields = stored.iter().zip((0..).step_by(8)).map(field).collect();
    DataType::Struct(Struct { size: 8 * stored.len() as u32, align: 8, fields, ..Struct::default() }.into())
}

pub fn decode(mut bytes: &[u8], wanted: &Wanted) -> Result<Cells> {
    let header = NpyHeader::from_reader(&mut bytes).context("its header is damaged")?;
    let dtype = header.dtype();
    ensure!(!header.uses_pickled_array(), "it holds Python objects, not numbers");
    let item_size = dtype.num_bytes().unwrap_or(usize::MAX);
    let size = header.shape().iter().fold(item_size as u64, |size, &length| size.saturating_mul(length));
    ensure!(size > 0, "it has no cells: its shape is {:?}", header.shape());
    ensure!(size <= bytes.len() as u64, "it is cut short: it has {} of its {size} bytes of data", bytes.len());
    let mut stored = Vec::new();
    leaves_of_record(&dtype, "", 0, &mut stored);
    ensure!(!stored.is_empty(), "its dtype is {}, but must be of booleans, integers or real numbers", dtype.descr());

    // From the fastest axis of a cell to the slowest: each one's length, and its stride in bytes.
    let axes = header.shape().iter().zip(header.strides()).rev();
    let mut axes: Vec<_> = axes.map(|(&length, &stride)| (length, stride as usize * item_size)).collect();
    let is_record = matches!(dtype, DType::Record(_));
    let own = match (stored[0].kind.number, &axes[..]) {
        _ if is_record => struct_of(&stored),
        (Some(number), &[(lanes @ 2..=4, _), _, ..]) => DataType::Number(number, lanes as u8),
        (Some(number), _) => DataType::Number(number, 1),
        (None, _) => DataType::Bool,
    };
    let element = wanted.for_array(own, axes.len())?;
    let wanted = leaves_of_cell(&element, None, "", 0)?;
    ensure!(
        is_record == matches!(flatten(&element).0, DataType::Struct(_)),
        "its dtype is {}, which cannot give `{element}`: records are for structs, and numbers for all else",
        dtype.descr()
    );
    if !is_record && wanted.len() > 1 {
        let lanes = wanted.len();
        let fits = axes.first().is_some_and(|&(length, _)| length == lanes as u64);
        ensure!(fits, "its shape is {:?}, but `{element}` needs a last axis of {lanes}", header.shape());
        let (_, stride) = axes.remove(0);
        let lane = |(lane, leaf): (usize, &Leaf)| Leaf { path: leaf.path.clone(), offset: lane * stride, ..stored[0] };
        stored = wanted.iter().enumerate().map(lane).collect();
    }
    if axes.is_empty() {
        axes.push((1, 0));
    }
    let shape = shape::from_lengths(&axes.iter().map(|&(length, _)| length).collect::<Vec<_>>())?;
    let sources = wanted.iter().map(|leaf| {
        let source = stored.iter().find(|source| source.path == leaf.path);
        source.ok_or_else(|| anyhow!("its dtype is {}, which lacks `{element}{}`", dtype.descr(), leaf.path))
    });
    let pairs: Vec<_> = sources.collect::<Result<Vec<_>>>()?.into_iter().zip(&wanted).collect();

    let mut cells = Cells::zeros(element, shape)?;
    let is_same =
        |(from, to): &(&Leaf, &Leaf)| (from.offset, from.kind, from.big_endian) == (to.offset, to.kind, false);
    if header.order() == Order::C && cells.bytes.len() as u64 == size && pairs.iter().all(is_same) {
        cells.bytes.copy_from_slice(&bytes[..size as usize]);
        return Ok(cells);
    }
    for (index, cell) in cells.bytes.chunks_exact_mut(cells.element.size() as usize).enumerate() {
        let step = |(rest, start): (usize, usize), &(length, stride): &(u64, usize)| {
            (rest / length as usize, start + rest % length as usize * stride)
        };
        let (_, start) = axes.iter().fold((index, 0), step);
        for (from, to) in &pairs {
            let mut number = [0; 8];
            let number = &mut number[..from.kind.bytes()];
            number.copy_from_slice(&bytes[start + from.offset..][..from.kind.bytes()]);
            if from.big_endian {
                number.reverse();
            }
            to.kind.store(from.kind.load(number), &mut cell[to.offset..]).with_context(|| format!("cell {index}"))?;
        }
    }
    Ok(cells)
}

/// The dtype of the innermost items of a type, and their number.
fn dtype_of(ty: &DataType) -> Result<(DType, Option<u64>)> {
    let (item, offsets) = flatten(ty);
    let dtype = match (&item, kind_of(&item)) {
        (_, Some(kind)) => {
            DType::Plain(format!("{}{}", if kind.bytes() == 1 { '|' } else { '<' }, code(kind)).parse()?)
        }
        (DataType::Struct(layout), _) => {
            let fields = layout.fields.iter().map(|field| {
                let (item, count) = dtype_of(&field.ty)?;
                let dtype = count.into_iter().fold(item, |item, count| DType::Array(count, Box::new(item)));
                Ok(npyz::Field { name: field.name.clone(), dtype })
            });
            DType::Record(fields.collect::<Result<_>>()?)
        }
        _ => bail!("a file cannot hold `{item}`"),
    };
    Ok((dtype, (offsets.len() > 1).then_some(offsets.len() as u64)))
}

/// A camera frame is one row of bytes.
pub fn encode(cells: &Cells) -> Result<Vec<u8>> {
    let (dtype, lanes) = dtype_of(&cells.element)?;
    let shape: Vec<u64> = match cells.yuv {
        Some(_) => vec![cells.bytes.len() as u64],
        None => shape::lengths(cells.shape).rev().chain(lanes).collect(),
    };
    require_memory(2 * cells.bytes.len() as u64)?;
    let mut bytes =
        WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(Vec::new()).write_header_only()?;
    if matches!(cells.element, DataType::Number(_, 1 | 2 | 4)) {
        bytes.extend_from_slice(&cells.bytes);
        return Ok(bytes);
    }
    let leaves = leaves_of_cell(&cells.element, None, "", 0)?;
    for cell in cells.bytes.chunks_exact(cells.element.size() as usize) {
        for leaf in &leaves {
            let kind = leaf.kind.whole();
            let bits = kind.encode(leaf.kind.load(&cell[leaf.offset..]))?;
            bytes.extend_from_slice(&bits.to_le_bytes()[..kind.bytes()]);
        }
    }
    Ok(bytes)
}
