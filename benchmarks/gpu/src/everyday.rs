//! Workloads of the kinds that apps are full of: turns, scans, warps, scatters, small launches and planes of bytes.

use crate::workloads::{Buffer, Cells, Expert, INPUT, OUTPUT, Ports, Workload, given, made, plain};

/// The suite, for pictures of this size.
pub fn everyday(width: u32, height: u32) -> Vec<Workload> {
    let (image, turned) = ([width, height, 0], [height, width, 0]);
    let (smaller, blocks) = ([width * 2 / 5, height * 2 / 5, 0], [width / 20, height / 20, 0]);
    let side = (width * height / 3).isqrt().next_multiple_of(64);
    let matrix = [side, side, 0];
    let nv21 = [width * height * 3 / 2, 0, 0];
    let from = |cells, workload: Workload| Workload {
        buffers: vec![given(cells, image), workload.buffers[OUTPUT]],
        ..workload
    };
    let with = |buffers: &[Buffer], workload| Workload { buffers: buffers.into(), ..workload };
    let with_expert = |cells, workload| Workload { expert: Some(Expert::Kernel(cells)), ..workload };
    let suite = [
        with_expert([1, 4], from(Cells::Uchar4, plain!("turn", turned, Uchar4 => Uchar4))),
        with_expert([4, 16], from(Cells::Uchar, plain!("turn_plane", turned, Uchar => Uchar))),
        Workload { grid: [height, 1, 1], count: 25, ..plain!("running_sum", image, Uchar4 => Uchar4) },
        with_expert([1, 1], plain!("median", image, Uchar4 => Uchar4)),
        Workload {
            weights: vec![0.05, 0.0001],
            arithmetic: |it, _| it.cells() * 81.0 * 11.0,
            expert: Some(Expert::Kernel([1, 1])),
            ..plain!("bilateral", image, Uchar4 => Uchar4)
        },
        from(Cells::Uchar4, Workload { weights: vec![2.5], ..plain!("shrink", smaller, Uchar4 => Uchar4) }),
        plain!("demosaic", image, Uchar => Uchar4),
        Workload {
            buffers: vec![given(Cells::Float, matrix), made(Cells::Float, matrix), given(Cells::Float, matrix)],
            passes: vec![("product", [INPUT, 2, OUTPUT])],
            arithmetic: |it, _| it.cells() * f64::from(it.grid[0]),
            expert: Some(Expert::Sgemm),
            ..plain!("product", matrix, Float => Float)
        },
        Workload {
            buffers: vec![given(Cells::Uchar, image), made(Cells::Int, image), made(Cells::Int, image)],
            passes: vec![("scan_rows", [INPUT, INPUT, 2]), ("scan_columns", [2, 2, OUTPUT])],
            grid: [width.max(height), 1, 1],
            ..plain!("integral", image, Uchar => Int)
        },
        Workload { grid: [width, 1, 1], weights: vec![0.2], ..plain!("smooth_up", image, Uchar => Uchar) },
        from(Cells::Uchar4, plain!("row_sums", [height, 0, 0], Uchar4 => Int)),
        from(Cells::Uchar4, Workload { count: 20, ..plain!("thumbnail", blocks, Uchar4 => Uchar4) }),
        Workload { weights: vec![0.8, 0.6], ..plain!("warp", image, Uchar4 => Uchar4) },
        plain!("oil", image, Uchar => Uchar),
        plain!("wide_median", image, Uchar => Uchar),
        plain!("mirror", image, Uchar4 => Uchar4),
        with(&[given(Cells::Uchar, image), made(Cells::Uchar, turned)], plain!("scatter_turn", image, Uchar => Uchar)),
        Workload {
            buffers: vec![given(Cells::Uchar, nv21), made(Cells::Uchar4, image)],
            passes: vec![("yuv", [INPUT, INPUT, OUTPUT])],
            ..plain!("from_nv21", image, Uchar => Uchar4)
        },
        with(&[given(Cells::Uchar4, image), made(Cells::Uchar, nv21)], plain!("to_nv21", image, Uchar4 => Uchar)),
    ];
    suite.into_iter().map(|workload| Workload { ports: Ports::Cuda, ..workload }).collect()
}
