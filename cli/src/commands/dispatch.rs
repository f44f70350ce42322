//! `rsc dispatch`: one entry point of any SPIR-V module, straight through the driver.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use rsc_driver::{Access, Binding, Buffer, ConstantKind, Device, EntryPoint, Module, Options, Selector};
use rsc_ir::interface::Number;
use rsc_runtime::{DeviceChoice, Shape};

use crate::console::{self, Progress};
use crate::data::{Cells, Data, DataFile, Store, Wanted, shape};
use crate::options::device_choice;
use crate::syntax::{At, assignment, parse};
use crate::value::{Kind, json_cells};
use crate::words::{count, list};

const EXAMPLES: &str = "\
DATA is an image, a .npy file, or zeros such as float[1024]; see `rsc run --help`. A buffer holds the cells
in a row, 3-vectors as 4 lanes. The module is trusted, as any program that you start is.

Example:
  rsc dispatch scale.spv --groups 16 --bind 0=in.npy --bind 1='float[1024]' --push 1024,0.5 --get @1";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The SPIR-V module
    file: PathBuf,
    /// The entry point [default: the only one, else main]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The number of workgroups
    #[arg(long, value_name = "X[xY[xZ]]", default_value = "1", value_parser = shape::parse)]
    groups: Shape,
    /// Fill binding N of set 0
    #[arg(long, value_name = "N=DATA", value_parser = assignment::<u32, Data>)]
    bind: Vec<(u32, Data)>,
    /// The push constants, 32 bits each: an integer, or a float such as 2.0
    #[arg(long, value_name = "WORD,...", value_delimiter = ',', allow_hyphen_values = true)]
    push: Vec<String>,
    /// Set a specialisation constant, by its ID or its name
    #[arg(long, value_name = "ID=VALUE", value_parser = assignment::<String, String>)]
    spec: Vec<(String, String)>,
    /// auto or vulkan (the best Vulkan device), or an index or a name from `rsc devices`
    #[arg(long)]
    device: Option<String>,
    /// Print a binding afterwards
    #[arg(long, value_name = "@N", value_parser = parse::<At<u32>>)]
    get: Vec<At<u32>>,
    /// Write a binding to an image or a .npy file
    #[arg(long, value_name = "@N=FILE", value_parser = assignment::<At<u32>, DataFile>)]
    save: Vec<(At<u32>, DataFile)>,
}

pub fn run(args: &Args) -> Result<()> {
    let mut store = Store::default();
    let module = Module::from_bytes(&store.files.read(&args.file)?).with_context(|| args.file.display().to_string())?;
    let entry = module.entry_point(args.entry.as_deref())?;
    let push = push_constants(&args.push, entry)?;
    let constants = args.spec.iter().map(|(key, text)| constant(key, text, entry).context(format!("--spec {key}")));
    let constants = constants.collect::<Result<Vec<_>>>()?;
    for At(number) in args.get.iter().chain(args.save.iter().map(|(binding, _)| binding)) {
        ensure!(args.bind.iter().any(|(bound, _)| bound == number), "`@{number}` has no `--bind {number}=DATA`");
    }
    args.save.iter().try_for_each(|(_, file)| store.check_destination(file).map(drop))?;

    let device = open(args.device.as_deref())?;
    let progress = Progress::start();
    progress.show(&entry.name);
    let mut bound: BTreeMap<u32, (Buffer, Cells)> = BTreeMap::new();
    for (number, data) in &args.bind {
        let cells = match data {
            Data::File(file) => store.load(file, &Wanted::default())?.cells,
            Data::New { element, shape, values: None } => Cells::zeros(store.types.of_cells(element)?, *shape)?,
            Data::New { element, shape, values: Some(text) } => {
                Cells::literal(store.types.of_cells(element)?, *shape, text)?
            }
            Data::Named(_) => bail!("`--bind {number}={data}`: a binding takes a file, or zeros such as float[16]"),
        };
        // Shaders mostly reach bytes through words, so the last word must be whole.
        let buffer = device.buffer(cells.bytes.len().next_multiple_of(4) as u64)?;
        buffer.upload(0, &cells.bytes)?;
        ensure!(bound.insert(*number, (buffer, cells)).is_none(), "binding {number} is given twice");
    }

    let pipeline = device.pipeline(&module, Some(&entry.name), &constants)?;
    let bindings = bound.iter().map(|(&number, (buffer, _))| Binding::buffer(number, buffer, Access::Write));
    // SAFETY: The user vouches for the module by running it, as for any program, and the help says so.
    unsafe { device.dispatch(&pipeline, &bindings.collect::<Vec<_>>(), &push, shape::extents(args.groups)) }?;
    device.finish()?;
    for (buffer, cells) in bound.values_mut() {
        buffer.download(0, &mut cells.bytes)?;
    }
    for At(number) in &args.get {
        let (_, cells) = &bound[number];
        console::print(json_cells(&cells.element, &cells.bytes))?;
    }
    for (At(number), file) in &args.save {
        store.save(bound[number].1.clone(), file, None)?;
    }
    store.files.commit()
}

fn open(argument: Option<&str>) -> Result<Device> {
    let mut options = Options::from_env()?;
    let choice = device_choice(argument);
    let is_automatic = matches!(choice, DeviceChoice::Auto);
    options.device = match choice {
        DeviceChoice::Host => bail!("the host engine runs scripts, not SPIR-V; use `--device vulkan`"),
        DeviceChoice::Index(index) => Selector::Index(index),
        DeviceChoice::Name(name) => Selector::Name(name),
        _ => Selector::Best,
    };
    let device = Device::open(&options)?;
    if is_automatic {
        console::note(format_args!("device: {}", device.info().name));
    }
    Ok(device)
}

/// Words that are left out at the end are zeros.
fn push_constants(words: &[String], entry: &EntryPoint) -> Result<Vec<u8>> {
    let room = entry.push_constant_size.div_ceil(4) as usize;
    let takes = count(room, "word");
    ensure!(words.len() <= room, "`{}` takes {takes} of push constants, but --push has {}", entry.name, words.len());
    let words = words.iter().map(|text| {
        let number = match text.trim() {
            text if text.starts_with("0x") || text.bytes().all(|byte| byte.is_ascii_digit()) => Number::U32,
            text if text.parse::<i128>().is_ok() => Number::I32,
            _ => Number::F32,
        };
        Ok((Kind::of(number).parse_bits(text).context("--push")? as u32).to_le_bytes())
    });
    Ok(words.collect::<Result<Vec<_>>>()?.concat())
}

/// The ID and the bits of a specialisation constant.
fn constant(key: &str, text: &str, entry: &EntryPoint) -> Result<(u32, u64)> {
    let found = entry.constants.iter().find(|known| key.parse() == Ok(known.id) || known.name.as_deref() == Some(key));
    let Some(constant) = found else {
        ensure!(!entry.constants.is_empty(), "`{}` has no specialisation constants", entry.name);
        let ids = list(entry.constants.iter().map(|known| known.id));
        bail!("`{}` has no such specialisation constant; it has {ids}", entry.name);
    };
    let fits = |number: &Number| {
        let is_float = number.scalar().is_float();
        number.scalar().bits() == constant.bits
            && match constant.kind {
                ConstantKind::Bool => false,
                ConstantKind::Float => is_float,
                ConstantKind::Signed => number.is_signed_int(),
                _ => !is_float && !number.is_signed_int(),
            }
    };
    Ok((constant.id, Number::ALL.into_iter().find(fits).map_or(Kind::BOOL, Kind::of).parse_bits(text)?))
}
