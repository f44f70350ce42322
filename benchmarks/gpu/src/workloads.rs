//! The workloads: their buffers, their parameters and the passes that a port makes.

/// The buffer that holds a workload's input, and the one that gets its result. Further ones are tables or temporaries.
pub const INPUT: usize = 0;
pub const OUTPUT: usize = 1;

/// What a buffer holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cells {
    Uchar,
    Uchar4,
    Int,
    Float,
    Float4,
    Nv21,
}

#[derive(Clone, Copy)]
pub struct Buffer {
    pub cells: Cells,
    /// 0 on an axis that it lacks.
    pub shape: [u32; 3],
    /// Whether it starts with random data, as against zeros.
    pub is_given: bool,
}

impl Buffer {
    pub fn bytes(self) -> usize {
        let count: usize = self.shape.iter().map(|&length| length.max(1) as usize).product();
        match self.cells {
            Cells::Uchar => count,
            Cells::Nv21 => count * 3 / 2,
            Cells::Uchar4 | Cells::Int | Cells::Float => count * 4,
            Cells::Float4 => count * 16,
        }
    }
}

/// A kernel, and the buffers that are its input, its other input and its output.
pub type Pass = (&'static str, [usize; 3]);

/// The ports that a workload has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ports {
    Both,
    /// GLSL has no built-in that is as precise as RenderScript's full precision.
    GlslIfRelaxed,
    Cuda,
}

/// What an expert would use in place of a plain port.
#[derive(Clone, Copy)]
pub enum Expert {
    /// A kernel of `experts.cu`, each of whose threads computes so many cells along x and y.
    Kernel([u32; 2]),
    /// cuBLAS's product of square matrices, in single precision throughout.
    Sgemm,
}

#[derive(Clone)]
pub struct Workload {
    pub name: &'static str,
    pub source: &'static str,
    pub buffers: Vec<Buffer>,
    pub passes: Vec<Pass>,
    /// The cells of each pass.
    pub grid: [u32; 3],
    pub count: i32,
    pub weights: Vec<f32>,
    /// The multiply-adds that it cannot do without, given its result.
    pub arithmetic: fn(&Workload, &[u8]) -> f64,
    pub ports: Ports,
    pub expert: Option<Expert>,
    /// The share of result bytes that may differ by more than 1: a chaotic loop magnifies rounding.
    pub may_differ: f64,
}

impl Workload {
    pub fn cells(&self) -> f64 {
        self.grid.iter().map(|&length| f64::from(length)).product()
    }

    /// What the ports' `Parameters` hold.
    pub fn parameters(&self) -> Vec<u8> {
        let [columns, rows, _] = self.buffers[INPUT].shape;
        let header = [self.grid[0], self.grid[1], self.count as u32, columns];
        let weights = self.weights.iter().map(|weight| weight.to_bits()).chain(std::iter::repeat(0)).take(51);
        header.into_iter().chain(weights).chain([rows]).flat_map(u32::to_le_bytes).collect()
    }

    /// The bytes that its passes must read and write.
    pub fn traffic(&self) -> f64 {
        let touched = |&(_, [input, other, output]): &Pass| {
            let reads = [Some(input), (other != input).then_some(other)];
            reads.into_iter().flatten().chain([output]).map(|buffer| self.buffers[buffer].bytes() as f64).sum::<f64>()
        };
        self.passes.iter().map(touched).sum()
    }
}

/// Weights that sum to 1 and are all different, so that no port can fold them.
fn bell(count: usize) -> Vec<f32> {
    let heights: Vec<f32> =
        (0..count).map(|i| (-((i as f32 + 0.3) / count as f32 - 0.5).powi(2) * 9.0).exp()).collect();
    heights.iter().map(|height| height / heights.iter().sum::<f32>()).collect()
}

/// A workload of one pass from an image to another, named after its script.
macro_rules! plain {
    ($name:literal, $size:expr, $from:ident => $to:ident) => {
        Workload {
            name: $name,
            source: include_str!(concat!("../workloads/", $name, ".rscript")),
            buffers: vec![given(Cells::$from, $size), made(Cells::$to, $size)],
            passes: vec![($name, [INPUT, INPUT, OUTPUT])],
            grid: $size.map(|length: u32| length.max(1)),
            count: 0,
            weights: Vec::new(),
            arithmetic: |_, _| 0.0,
            ports: Ports::Both,
            expert: None,
            may_differ: 0.0,
        }
    };
}

pub(crate) use plain;

pub fn given(cells: Cells, shape: [u32; 3]) -> Buffer {
    Buffer { cells, shape, is_given: true }
}

pub fn made(cells: Cells, shape: [u32; 3]) -> Buffer {
    Buffer { cells, shape, is_given: false }
}

/// The classic filters and simulations, for images of this size. Widths must be multiples of 16, so that rows have no padding.
pub fn classic(width: u32, height: u32) -> Vec<Workload> {
    let image = [width, height, 0];
    let bodies = [(width * height).isqrt() * 16, 0, 0];
    let features = [width / 4, height / 4, 4];
    let taps: fn(&Workload, &[u8]) -> f64 = |it, _| it.cells() * (4 * it.weights.len() * it.passes.len()) as f64;
    vec![
        Workload { weights: vec![1.4], ..plain!("saturation", image, Uchar4 => Uchar4) },
        Workload {
            weights: vec![12.0, 1.0 / 230.0, 0.8, 5.0, 245.0],
            ports: Ports::GlslIfRelaxed,
            ..plain!("levels", image, Uchar4 => Uchar4)
        },
        Workload { weights: vec![1.3, 131.0], ..plain!("contrast", image, Uchar => Uchar) },
        plain!("yuv", image, Nv21 => Uchar4),
        Workload { weights: bell(9), arithmetic: taps, ..plain!("convolve3", image, Uchar4 => Uchar4) },
        Workload { weights: bell(25), arithmetic: taps, ..plain!("convolve5", image, Uchar4 => Uchar4) },
        Workload {
            buffers: vec![given(Cells::Uchar4, image), made(Cells::Uchar4, image), made(Cells::Uchar4, image)],
            passes: vec![("blur_rows", [INPUT, INPUT, 2]), ("blur_columns", [2, 2, OUTPUT])],
            count: 25,
            weights: bell(51),
            arithmetic: taps,
            ..plain!("blur", image, Uchar4 => Uchar4)
        },
        plain!("sobel", image, Uchar => Uchar),
        Workload {
            buffers: vec![given(Cells::Uchar4, image), made(Cells::Int, [256, 0, 0])],
            ..plain!("histogram", image, Uchar4 => Int)
        },
        Workload {
            buffers: vec![given(Cells::Uchar4, [4, 0, 0]), made(Cells::Uchar4, image)],
            count: 255,
            arithmetic: |_, pixels| 5.0 * pixels.iter().step_by(4).map(|&rounds| f64::from(rounds)).sum::<f64>(),
            may_differ: 0.01,
            ..plain!("mandelbrot", image, Uchar4 => Uchar4)
        },
        Workload { arithmetic: |it, _| it.cells().powi(2) * 12.0, ..plain!("nbody", bodies, Float4 => Float4) },
        Workload {
            buffers: vec![
                given(Cells::Float4, features),
                made(Cells::Float4, features),
                given(Cells::Float4, [576, 0, 0]),
            ],
            passes: vec![("layer", [INPUT, 2, OUTPUT])],
            count: 4,
            arithmetic: |it, _| it.cells() * 576.0,
            ..plain!("layer", features, Float4 => Float4)
        },
        Workload {
            buffers: [
                vec![given(Cells::Uchar4, image), made(Cells::Uchar4, image)],
                vec![made(Cells::Uchar, image); 2],
            ]
            .concat(),
            passes: vec![
                ("to_grey", [INPUT, INPUT, 2]),
                ("find_detail", [2, 2, 3]),
                ("add_detail", [INPUT, 3, OUTPUT]),
            ],
            weights: vec![1.5],
            ..plain!("sharpen", image, Uchar4 => Uchar4)
        },
    ]
}
