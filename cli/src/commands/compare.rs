//! `rsc compare`: whether two images or arrays are the same, and where they are not.

use anyhow::{Result, bail, ensure};
use rsc_ir::interface::{DataType, Number};

use crate::console;
use crate::data::{Cells, DataFile, Loaded, PIXEL, Store, Wanted, leaves_of, shape};
use crate::script::Reported;
use crate::value::Exact;
use crate::words::count;

const DEEP_PIXEL: DataType = DataType::Number(Number::U16, 4);

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rsc compare expected.png actual.png --tolerance 1 --diff where.png")]
pub struct Args {
    /// An image, a .npy array, or raw cells as `TYPE[WxH]:FILE`
    a: DataFile,
    /// The other
    b: DataFile,
    /// The largest difference allowed in any number. Pixels count to 255, or to 65535 if either image has 16 bits
    #[arg(long, value_name = "N", default_value = "0", value_parser = tolerance)]
    tolerance: f64,
    /// Write a picture in which the cells that differ are red, and the brighter the more they do
    #[arg(long, short = 'o', value_name = "IMAGE", visible_alias = "out")]
    diff: Option<DataFile>,
}

fn tolerance(text: &str) -> Result<f64> {
    let tolerance: f64 = text.parse()?;
    ensure!(tolerance >= 0.0, "it must be 0 or more");
    Ok(tolerance)
}

pub fn run(args: &Args) -> Result<()> {
    let mut store = Store::default();
    let [a, b] = load(&mut store, [&args.a, &args.b])?;
    let [in_a, in_b] = [leaves_of(&a.element)?, leaves_of(&b.element)?];
    if shape::extents(a.shape) != shape::extents(b.shape) || in_a.len() != in_b.len() || a.yuv != b.yuv {
        let [a, b] = [&a, &b].map(|cells| cells.ty().allocation_type(cells.shape));
        console::print(format_args!("the shapes differ: {} against {}", a?, b?))?;
        bail!(Reported);
    }
    // A camera frame's chroma counts as further cells.
    let cells = a.bytes.chunks_exact(a.element.size() as usize).zip(b.bytes.chunks_exact(b.element.size() as usize));
    let mut largest: Option<(f64, usize, usize, [Exact; 2])> = None;
    let mut distances = Vec::new();
    for (index, (a, b)) in cells.enumerate() {
        let mut of_cell = 0.0_f64;
        for (lane, (&(at_a, kind_a), &(at_b, kind_b))) in in_a.iter().zip(&in_b).enumerate() {
            let pair = [kind_a.load(&a[at_a..]), kind_b.load(&b[at_b..])];
            let distance = distance(pair);
            of_cell = of_cell.max(distance);
            if distance > largest.map_or(0.0, |(most, ..)| most) {
                largest = Some((distance, index, lane, pair));
            }
        }
        distances.push(if of_cell > args.tolerance { of_cell } else { 0.0 });
    }
    let differing = distances.iter().filter(|&&distance| distance > 0.0).count();
    if let Some(file) = &args.diff {
        let written = store.check_destination(file)?;
        let is_input = |input| store.locate(input).is_ok_and(|it| it.path.canonicalize().is_ok_and(|it| it == written));
        ensure!(!is_input(&args.a) && !is_input(&args.b), "the picture would replace {}", written.display());
        store.save(picture_of(&distances, &a)?, file, None)?;
        store.files.commit()?;
    }
    let Some((distance, index, lane, [from, to])) = largest else { return console::print("the same") };
    let lane = if in_a.len() > 1 { format!(", lane {lane}") } else { String::new() };
    let worst = format!("{distance}, at {}{lane}: {from} against {to}", a.position(index));
    let Some(first) = distances.iter().position(|&distance| distance > 0.0) else {
        return console::print(format_args!("within the tolerance; the largest difference is {worst}"));
    };
    let (all, verb) = (count(distances.len(), "cell"), if differing == 1 { "differs" } else { "differ" });
    console::print(format_args!(
        "{differing} of {all} {verb} by more than {}, first at {}",
        args.tolerance,
        a.position(first)
    ))?;
    console::print(format_args!("the largest difference is {worst}"))?;
    bail!(Reported)
}

/// An image is read as the array or the prefix beside it is, and else as deep as the deeper of the two.
fn load(store: &mut Store, files: [&DataFile; 2]) -> Result<[Cells; 2]> {
    let mut loaded = Vec::new();
    for file in files {
        let Loaded { cells, picture } = store.load(file, &Wanted::as_stored())?;
        loaded.push((cells, picture.filter(|_| store.locate(file).is_ok_and(|file| file.ty.is_none()))));
    }
    let fixed = loaded.iter().find(|(_, picture)| picture.is_none()).map(|(cells, _)| cells.ty());
    let is_deep = loaded.iter().flat_map(|(_, picture)| picture).any(|picture| picture.is_deep());
    let ty = fixed.unwrap_or(if is_deep { DEEP_PIXEL } else { PIXEL }.into());
    let mut all = loaded.into_iter().map(|(cells, picture)| match picture {
        Some(picture) if cells.ty() != ty => store.cells_of(&picture, ty.clone()),
        _ => Ok(cells),
    });
    Ok([all.next().expect("there are two")?, all.next().expect("there are two")?])
}

/// A NaN equals another, and is infinitely far from any number.
fn distance([a, b]: [Exact; 2]) -> f64 {
    match (a, b, a.to_f64(), b.to_f64()) {
        (Exact::Int(a), Exact::Int(b), ..) => a.abs_diff(b) as f64,
        (.., a, b) if a == b || a.is_nan() && b.is_nan() => 0.0,
        (.., a, b) if a.is_nan() || b.is_nan() => f64::INFINITY,
        (.., a, b) => (a - b).abs(),
    }
}

/// Black where the cells agree. Slices follow one another downwards.
fn picture_of(distances: &[f64], like: &Cells) -> Result<Cells> {
    let [width, height, depth] = shape::extents(like.shape).map(u64::from);
    let mut picture = Cells::zeros(PIXEL, shape::from_lengths(&[width, height * depth])?)?;
    let most = distances.iter().copied().filter(|distance| distance.is_finite()).fold(f64::MIN_POSITIVE, f64::max);
    for (pixel, &distance) in picture.bytes.as_chunks_mut().0.iter_mut().zip(distances) {
        *pixel = [if distance > 0.0 { (128.0 + 127.0 * distance / most) as u8 } else { 0 }, 0, 0, 255];
    }
    Ok(picture)
}
