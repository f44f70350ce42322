//! The GLSL ports, and the measurements of the device, through `glslc` and the same driver as rsc's own kernels.

use crate::data::contents;
use crate::measure::{Measured, SWEPT_BYTES, best_block, groups, median, sweep_launch};
use crate::tools;
use crate::workloads::{self, Cells, OUTPUT, Workload};
use anyhow::Result;
use rsc_driver::{Access, Binding, Buffer, Device, Extent, Layout, Module, Pipeline};
use std::collections::HashMap;
use std::sync::Mutex;

const WIDE: [u32; 2] = [256, 1];

/// What the device can do, for each millisecond.
#[derive(Clone, Copy)]
pub struct Peaks {
    /// Bytes read and written by a copy.
    pub copied: f64,
    pub read: f64,
    pub multiply_adds: f64,
}

pub struct Glsl {
    device: Device,
    swept: [Buffer; 2],
    pipelines: Mutex<HashMap<Vec<String>, Pipeline>>,
}

impl Glsl {
    pub fn new(device: &Device) -> Result<Self> {
        let swept = [device.buffer(SWEPT_BYTES as u64)?, device.buffer(SWEPT_BYTES as u64)?];
        swept[0].upload(0, &contents(workloads::given(Cells::Int, [SWEPT_BYTES as u32 / 4, 0, 0])))?;
        Ok(Self { device: device.clone(), swept, pipelines: Mutex::default() })
    }

    fn pipeline(&self, kernel: &str, block: [u32; 2], relaxed: bool) -> Result<Pipeline> {
        let exact = if relaxed { "" } else { "precise" };
        let flags = format!(
            "-O --target-env=vulkan1.1 -DKERNEL={kernel} -DBLOCK_X={} -DBLOCK_Y={} -DEXACT={exact}",
            block[0], block[1]
        );
        let flags: Vec<String> = flags.split(' ').map(String::from).collect();
        let mut pipelines = self.pipelines.lock().expect("no holder panics");
        if let Some(known) = pipelines.get(&flags) {
            return Ok(known.clone());
        }
        let spirv = tools::compile("glslc", &flags, "ports.comp", include_str!("../ports/ports.comp"))?;
        let pipeline = self.device.pipeline(&Module::from_bytes(&spirv)?, None, &[])?;
        Ok(pipelines.entry(flags).or_insert(pipeline).clone())
    }

    fn dispatch(&self, pipeline: &Pipeline, buffers: [&Buffer; 3], parameters: &[u8], groups: [u32; 3]) -> Result<()> {
        let bindings = [
            Binding::buffer(0, buffers[0], Access::Read),
            Binding::buffer(1, buffers[1], Access::Read),
            Binding::buffer(2, buffers[2], Access::Write),
            Binding::bytes(3, parameters),
        ];
        // SAFETY: every port ends, writes only binding 2, and stays within buffers of its workload's sizes.
        Ok(unsafe { self.device.dispatch(pipeline, &bindings, &[], groups) }?)
    }

    fn over_swept(&self, kernel: &str) -> Result<()> {
        let ((parameters, grid), [from, to]) = (sweep_launch(), &self.swept);
        self.dispatch(&self.pipeline(kernel, WIDE, true)?, [from, from, to], &parameters, groups(grid, WIDE))
    }

    /// Pushes everything out of the cache.
    pub fn sweep(&self) -> Result<()> {
        self.over_swept("sweep")
    }

    fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
        median(|| {
            self.sweep()?;
            let timer = self.device.start_timer();
            work()?;
            Ok(timer.stop().elapsed()?.as_secs_f64() * 1e3)
        })
    }

    /// The time of so many launches of one workgroup that has no cell, each of which waits for the one before.
    pub fn time_empty(&self, launches: usize) -> Result<f64> {
        let (pipeline, [from, to]) = (self.pipeline("copy", WIDE, true)?, &self.swept);
        self.time(|| (0..launches).try_for_each(|_| self.dispatch(&pipeline, [from, from, to], &[0; 4], [1; 3])))
    }

    pub fn peaks(&self) -> Result<Peaks> {
        let ([from, to], bytes, start) = (&self.swept, SWEPT_BYTES as f64, Layout::at(0));
        let by_command =
            self.time(|| Ok(self.device.copy(from, start, to, start, Extent::bytes(SWEPT_BYTES as u64))?))?;
        let by_kernel = self.time(|| self.over_swept("copy"))?;
        // The copy has filled this buffer, and the sweep before each run has not touched it.
        let (mut parameters, grid) = sweep_launch();
        let reader = self.pipeline("sweep", WIDE, true)?;
        let read = self.time(|| self.dispatch(&reader, [to, to, from], &parameters, groups(grid, WIDE)))?;
        let rounds = 16_u32;
        parameters[8..12].copy_from_slice(&rounds.to_le_bytes());
        parameters[16..20].copy_from_slice(&0.5_f32.to_le_bytes());
        let pipeline = self.pipeline("arithmetic", WIDE, true)?;
        let arithmetic = self.time(|| self.dispatch(&pipeline, [from, from, to], &parameters, groups(grid, WIDE)))?;
        Ok(Peaks {
            copied: 2.0 * bytes / by_command.min(by_kernel),
            read: bytes / read,
            multiply_adds: bytes / 16.0 * f64::from(128 * rounds) / arithmetic,
        })
    }

    pub fn measure(&self, workload: &Workload, data: &[Vec<u8>], relaxed: bool) -> Result<Measured> {
        let upload = |bytes: &Vec<u8>| {
            let buffer = self.device.buffer(bytes.len() as u64)?;
            buffer.upload(0, bytes)?;
            Ok(buffer)
        };
        let buffers = data.iter().map(upload).collect::<Result<Vec<_>>>()?;
        let parameters = workload.parameters();
        let run = |block: [u32; 2]| {
            workload.passes.iter().try_for_each(|&(kernel, used)| {
                let pipeline = self.pipeline(kernel, block, relaxed)?;
                self.dispatch(&pipeline, used.map(|it| &buffers[it]), &parameters, groups(workload.grid, block))
            })
        };
        run(WIDE)?;
        let mut result = vec![0; data[OUTPUT].len()];
        buffers[OUTPUT].download(0, &mut result)?;
        Ok(Measured { result, milliseconds: best_block(workload, |block| self.time(|| run(block)))? })
    }
}
