//! Each intrinsic as its plain formula in double precision, before the result is saturated and truncated.

use rsc_runtime::intrinsics::BlendMode;
use std::array::from_fn;

/// Four lanes on the scale of bytes.
pub struct Image {
    pub size: (u32, u32),
    pub cells: Vec<[f64; 4]>,
}

impl Image {
    pub fn from_fn(size: (u32, u32), mut cell: impl FnMut(i32, i32) -> [f64; 4]) -> Self {
        Self { size, cells: (0..size.0 * size.1).map(|i| cell((i % size.0) as i32, (i / size.0) as i32)).collect() }
    }

    /// Edges are clamped.
    pub fn at(&self, x: i32, y: i32) -> [f64; 4] {
        let (width, height) = (self.size.0 as i32, self.size.1 as i32);
        self.cells[(y.clamp(0, height - 1) * width + x.clamp(0, width - 1)) as usize]
    }

    pub fn map(&self, change: impl Fn([f64; 4]) -> [f64; 4]) -> Self {
        Self { size: self.size, cells: self.cells.iter().copied().map(change).collect() }
    }

    pub fn plus(&self, amount: f64) -> Self {
        self.map(|cell| cell.map(|value| value + amount))
    }

    pub fn first_lanes(&self, count: usize) -> Self {
        self.map(|cell| from_fn(|lane| if lane < count { cell[lane] } else { 0.0 }))
    }
}

fn weighted_sum(terms: impl Iterator<Item = (f64, [f64; 4])>) -> [f64; 4] {
    terms.fold([0.0; 4], |sum, (weight, cell)| from_fn(|lane| sum[lane] + weight * cell[lane]))
}

pub fn blur(image: &Image, radius: f64) -> Image {
    let (reach, sigma) = (radius.ceil() as i32, 0.4 * radius + 0.6);
    let bell: Vec<_> = (-reach..=reach).map(|i| (i, (-f64::from(i * i) / (2.0 * sigma * sigma)).exp())).collect();
    let total: f64 = bell.iter().map(|(_, height)| height).sum();
    let pass = |image: &Image, (dx, dy): (i32, i32)| {
        let taps = |x, y| bell.iter().map(move |&(i, height)| (height / total, image.at(x + i * dx, y + i * dy)));
        Image::from_fn(image.size, |x, y| weighted_sum(taps(x, y)))
    };
    pass(&pass(image, (0, 1)), (1, 0))
}

pub fn convolve(image: &Image, weights: &[f32]) -> Image {
    let side = weights.len().isqrt() as i32;
    Image::from_fn(image.size, |x, y| {
        let neighbour = |i: i32| image.at(x + i % side - side / 2, y + i / side - side / 2);
        weighted_sum((0..).zip(weights).map(|(i, &weight)| (weight.into(), neighbour(i))))
    })
}

pub fn color_matrix(image: &Image, matrix: [f32; 16], add: [f32; 4]) -> Image {
    let columns = matrix.as_chunks::<4>().0.iter().chain([&add]).map(|column| column.map(f64::from));
    image.map(|cell| weighted_sum(cell.into_iter().chain([255.0]).zip(columns.clone())))
}

pub fn blend(mode: BlendMode, source: &Image, destination: &Image) -> Image {
    Image::from_fn(source.size, |x, y| {
        let [source, destination] = [source, destination].map(|image| image.at(x, y).map(|value| value as u32));
        let (sa, da) = (source[3], destination[3]);
        from_fn(|lane| {
            let (s, d) = (source[lane], destination[lane]);
            let scaled = |product: u32| (f64::from(product) / 255.0).round() as u32;
            let result = match mode {
                BlendMode::Clear => 0,
                BlendMode::Src => s,
                BlendMode::Dst => d,
                BlendMode::SrcOver => s + scaled(d * (255 - sa)),
                BlendMode::DstOver => d + scaled(s * (255 - da)),
                BlendMode::SrcIn => scaled(s * da),
                BlendMode::DstIn => scaled(d * sa),
                BlendMode::SrcOut => scaled(s * (255 - da)),
                BlendMode::DstOut => scaled(d * (255 - sa)),
                BlendMode::SrcAtop if lane == 3 => da,
                BlendMode::SrcAtop => scaled(s * da + d * (255 - sa)),
                BlendMode::DstAtop if lane == 3 => sa,
                BlendMode::DstAtop => scaled(d * sa + s * (255 - da)),
                BlendMode::Xor => s ^ d,
                BlendMode::Multiply => scaled(s * d),
                BlendMode::Add => s + d,
                BlendMode::Subtract => d.saturating_sub(s),
                _ => unreachable!("{mode:?} has no reference"),
            };
            result.min(255).into()
        })
    })
}

pub fn lut3d(image: &Image, table: &[u8], sides: [u32; 3]) -> Image {
    image.map(|cell| {
        let position: [f64; 3] = from_fn(|axis| cell[axis] * f64::from(sides[axis] - 1) / 255.0);
        let corner = |bits: u32| {
            let at: [f64; 3] = from_fn(|axis| position[axis].floor() + f64::from(bits >> axis & 1));
            let weight = (0..3).map(|axis| 1.0 - (at[axis] - position[axis]).abs()).product();
            let index =
                (0..3).rev().fold(0, |index, axis| index * sides[axis] + (at[axis] as u32).min(sides[axis] - 1));
            (weight, table.as_chunks::<4>().0[index as usize].map(f64::from))
        };
        let [r, g, b, _] = weighted_sum((0..8).map(corner)).map(|value| value + 0.5);
        [r, g, b, cell[3]]
    })
}

pub fn resize(image: &Image, size: (u32, u32)) -> Image {
    // Keys's cubic with a = -1/2.
    let cubic = |distance: f64| match distance.abs() {
        d if d <= 1.0 => 1.5 * d.powi(3) - 2.5 * d.powi(2) + 1.0,
        d => -0.5 * d.powi(3) + 2.5 * d.powi(2) - 4.0 * d + 2.0,
    };
    let taps = |coordinate: i32, from: u32, to: u32| {
        let centre = (f64::from(coordinate) + 0.5) * f64::from(from) / f64::from(to) - 0.5;
        [-1.0, 0.0, 1.0, 2.0].map(|step| centre.floor() + step).map(|tap| (cubic(tap - centre), tap as i32))
    };
    Image::from_fn(size, |x, y| {
        let row =
            |v| weighted_sum(taps(x, image.size.0, size.0).into_iter().map(|(weight, u)| (weight, image.at(u, v))));
        weighted_sum(taps(y, image.size.1, size.1).into_iter().map(|(weight, v)| (weight, row(v))))
    })
}

/// The lanes are Y, U and V, and U and V have half the resolution.
pub fn yuv_to_rgb(image: &Image) -> Image {
    Image::from_fn(image.size, |x, y| {
        let ([luma, ..], [_, u, v, _]) = (image.at(x, y), image.at(x / 2, y / 2));
        let (base, u, v) = (298.0 * (luma - 16.0) + 128.0, u - 128.0, v - 128.0);
        [(base + 409.0 * v) / 256.0, (base - 100.0 * u - 208.0 * v) / 256.0, (base + 516.0 * u) / 256.0, 255.0]
    })
}
