//! A kernel with all that it takes to run it, in a form that both `rsc run` and a C program can follow.

use crate::rng::Rng;
use crate::types::Type;
use std::ops::Range;

/// Every name at file scope starts with a prefix of the case's own, so cases can share a script.
#[derive(Default)]
pub struct Case {
    pub seed: u64,
    /// Valid as RenderScript, and as C after the reference's prelude.
    pub source: String,
    pub buffers: Vec<Buffer>,
    pub steps: Vec<Step>,
    /// Whether all its float arithmetic is exact, so that `rs_fp_relaxed` must change nothing.
    pub exact: bool,
}

/// An allocation, held by the `rs_allocation` global of its name.
#[derive(Clone)]
pub struct Buffer {
    pub name: String,
    pub element: Type,
    /// The cells on each axis that it has, x first.
    pub size: Vec<usize>,
    /// The bits of each lane of each cell, x fastest.
    pub lanes: Vec<u64>,
}

impl Buffer {
    pub fn new(name: String, element: Type, size: &[usize], lane: impl FnMut() -> u64) -> Self {
        let lanes = std::iter::repeat_with(lane).take(size.iter().product::<usize>() * element.lanes).collect();
        Self { name, element, size: size.into(), lanes }
    }

    /// The contents of a NumPy file, whose header takes 128 bytes.
    pub fn npy(&self) -> Vec<u8> {
        let scalar = self.element.scalar;
        let bytes = scalar.bits() as usize / 8;
        let kind = match scalar {
            _ if scalar.is_float() => 'f',
            _ if scalar.is_unsigned() => 'u',
            _ => 'i',
        };
        let axes = self.size.iter().rev().chain(Some(&self.element.lanes).filter(|&&lanes| lanes > 1));
        let shape: String = axes.map(|axis| format!("{axis},")).collect();
        let order = if bytes == 1 { '|' } else { '<' };
        let header = format!("{{'descr': '{order}{kind}{bytes}', 'fortran_order': False, 'shape': ({shape})}}");
        let mut file = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
        file.extend(self.lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(bytes)));
        file
    }
}

pub enum Step {
    /// Sets a global that is a number.
    Set(String, i64),
    /// Sets a global that is an array.
    SetArray(String, Vec<f64>),
    /// Makes an `rs_allocation` global hold a buffer.
    Alias {
        global: String,
        buffer: String,
    },
    /// Points a global at a buffer.
    Bind {
        global: String,
        buffer: String,
    },
    Launch(Launch),
    /// Prints a buffer.
    Print(String),
    /// Prints a global that is an array of this many integers.
    PrintArray(String, usize),
}

#[derive(Clone)]
pub struct Launch {
    pub kernel: String,
    /// Whether the kernel takes pointers to its cells.
    pub old_style: bool,
    pub inputs: Vec<String>,
    pub output: Option<String>,
    /// How many of `x`, `y` and `z` it takes.
    pub coordinates: usize,
    /// The cells to visit, on each axis of the buffers.
    pub range: Vec<Range<usize>>,
}

impl Launch {
    /// Updates a picture's cells in place, at times only those past some corner.
    pub fn in_place(kernel: String, cells: &Buffer, rng: &Rng) -> Self {
        let range = cells.size.iter().map(|&extent| rng.pick(&[0, 0, rng.below(extent)])..extent).collect();
        Self { range, ..Self::over_row(kernel, cells, cells, 2) }
    }

    /// Maps every cell of a one-dimensional input to the output.
    pub fn over_row(kernel: String, input: &Buffer, output: &Buffer, coordinates: usize) -> Self {
        let (inputs, range) = (vec![input.name.clone()], std::iter::once(0..input.size[0]).collect());
        Self { kernel, old_style: false, inputs, output: Some(output.name.clone()), coordinates, range }
    }
}

impl Case {
    pub fn buffer(&self, name: &str) -> &Buffer {
        self.buffers.iter().find(|buffer| buffer.name == name).expect("steps name only the case's buffers")
    }

    /// The names of what it prints, a line each.
    pub fn printed(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| match step {
            Step::Print(name) | Step::PrintArray(name, _) => Some(&name[..]),
            _ => None,
        })
    }

    /// The declarations of its buffers, then its source.
    pub fn text(&self) -> String {
        let globals: String = self.buffers.iter().map(|buffer| format!("rs_allocation {};\n", buffer.name)).collect();
        globals + &self.source
    }

    /// Its steps for `rsc run`, in a folder that has its buffers' files.
    pub fn arguments(&self) -> Vec<String> {
        let loads =
            self.buffers.iter().map(|Buffer { name, element, .. }| format!("--set {name}={element}:{name}.npy"));
        let steps = self.steps.iter().map(|step| match step {
            Step::Set(global, value) => format!("--set {global}={value}"),
            Step::SetArray(global, values) => format!("--set {global}={}", join(values, ",")),
            Step::Alias { global, buffer } | Step::Bind { global, buffer } => format!("--set {global}=@{buffer}"),
            Step::Launch(Launch { kernel, inputs, output, range, .. }) => {
                let inputs: String = inputs.iter().map(|input| format!(" --in @{input}")).collect();
                let output: String = output.iter().map(|output| format!(" --out @{output}")).collect();
                let range = join(range.iter().map(|axis| format!("{}:{}", axis.start, axis.end)), ",");
                format!("--kernel {kernel}{inputs}{output} --range {range}")
            }
            Step::Print(buffer) => format!("--get @{buffer}"),
            Step::PrintArray(global, _) => format!("--get {global}"),
        });
        join(loads.chain(steps), " ").split(' ').map(String::from).collect()
    }
}

pub fn join(items: impl IntoIterator<Item: ToString>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}
