//! The CUDA ports, through `nvcc` and CUDA's driver API, which is loaded at run time.

use crate::measure::{Measured, SWEPT_BYTES, best_block, groups, median, sweep_launch};
use crate::tools;
use crate::workloads::{Expert, OUTPUT, Workload};
use anyhow::{Context, Result, ensure};
use libloading::Library;
use std::cell::Cell;
use std::ffi::{CString, c_void};
use std::ptr::{from_ref, null_mut};

type Handle = *mut c_void;

/// Calls a function of `cuda.h` or `cublas_api.h`, whose parameter types are given beside the arguments.
macro_rules! call {
    ($library:expr, $name:literal($($argument:expr => $type:ty),*)) => {{
        // SAFETY: each use gives the types that the header declares, pointers to memory that outlives the call, and sizes
        // that lie within it.
        let status = unsafe { $library.get::<unsafe extern "C" fn($($type),*) -> i32>($name.as_bytes())?($($argument),*) };
        ensure!(status == 0, "{} failed with error {status}", $name);
    }};
}

pub struct Cuda {
    library: Library,
    /// In full precision, then relaxed.
    modules: [Cell<Handle>; 2],
    events: [Handle; 2],
    swept: u64,
}

impl Cuda {
    pub fn new() -> Result<Self> {
        // SAFETY: NVIDIA's driver library is meant to be loaded so.
        let library = unsafe { Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" }) }?;
        let mut cuda = Self { library, modules: Default::default(), events: [null_mut(); 2], swept: 0 };
        let mut context: Handle = null_mut();
        call!(cuda.library, "cuInit"(0 => u32));
        call!(cuda.library, "cuDevicePrimaryCtxRetain"(&raw mut context => *mut Handle, 0 => i32));
        call!(cuda.library, "cuCtxSetCurrent"(context => Handle));
        for event in &mut cuda.events {
            call!(cuda.library, "cuEventCreate"(event => *mut Handle, 0 => u32));
        }
        cuda.swept = cuda.upload(&vec![1; SWEPT_BYTES])?;
        Ok(cuda)
    }

    fn module(&self, relaxed: bool) -> Result<Handle> {
        let module = &self.modules[usize::from(relaxed)];
        if module.get().is_null() {
            let flags = ["-O3", "-cubin", "-arch=native", if relaxed { "--use_fast_math" } else { "--fmad=false" }];
            let source = concat!(
                include_str!("../ports/ports.cu"),
                include_str!("../ports/everyday.cu"),
                include_str!("../ports/experts.cu")
            );
            let image = tools::compile("nvcc", &flags.map(String::from), "ports.cu", source)?;
            call!(self.library, "cuModuleLoadData"(module.as_ptr() => *mut Handle, image.as_ptr() => *const u8));
        }
        Ok(module.get())
    }

    fn upload(&self, bytes: &[u8]) -> Result<u64> {
        let mut buffer = 0;
        call!(self.library, "cuMemAlloc_v2"(&raw mut buffer => *mut u64, bytes.len() => usize));
        call!(self.library, "cuMemcpyHtoD_v2"(buffer => u64, bytes.as_ptr() => *const u8, bytes.len() => usize));
        Ok(buffer)
    }

    fn launch(
        &self,
        kernel: &str,
        relaxed: bool,
        buffers: [u64; 3],
        parameters: &[u8],
        grid: [u32; 3],
        block: [u32; 2],
    ) -> Result<()> {
        let (name, mut function, [x, y, z]) = (CString::new(kernel)?, null_mut(), groups(grid, block));
        let module = self.module(relaxed)?;
        call!(self.library, "cuModuleGetFunction"(&raw mut function => *mut Handle, module => Handle, name.as_ptr() => *const _));
        let [a, b, c] = buffers.each_ref().map(|buffer| from_ref(buffer).cast::<u8>());
        let arguments = [a, b, c, parameters.as_ptr()];
        call!(self.library, "cuLaunchKernel"(
            function => Handle, x => u32, y => u32, z => u32, block[0] => u32, block[1] => u32, 1 => u32, 0 => u32,
            null_mut() => Handle, arguments.as_ptr() => *const *const u8, null_mut() => Handle
        ));
        Ok(())
    }

    /// The sweep keeps the device busy while the host queues the work, so no wait for the host is timed.
    fn time(&self, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
        let ((parameters, grid), [start, end]) = (sweep_launch(), self.events);
        median(|| {
            self.launch("sweep", true, [self.swept; 3], &parameters, grid, [256, 1])?;
            call!(self.library, "cuEventRecord"(start => Handle, null_mut() => Handle));
            work()?;
            call!(self.library, "cuEventRecord"(end => Handle, null_mut() => Handle));
            call!(self.library, "cuEventSynchronize"(end => Handle));
            let mut milliseconds = 0.0;
            call!(self.library, "cuEventElapsedTime"(&raw mut milliseconds => *mut f32, start => Handle, end => Handle));
            Ok(milliseconds.into())
        })
    }

    /// The time of so many launches of one block that has no cell.
    pub fn time_empty(&self, launches: usize) -> Result<f64> {
        let parameters = vec![0; sweep_launch().0.len()];
        let launch = |_| self.launch("mirror", true, [self.swept; 3], &parameters, [1; 3], [256, 1]);
        self.time(|| (0..launches).try_for_each(launch))
    }

    /// Runs work over copies of the data: once for its result, and then as `time` does.
    fn measure_work(
        &self,
        data: &[Vec<u8>],
        once: impl Fn(&[u64]) -> Result<()>,
        time: impl Fn(&[u64]) -> Result<f64>,
    ) -> Result<Measured> {
        let buffers = data.iter().map(|bytes| self.upload(bytes)).collect::<Result<Vec<_>>>()?;
        once(&buffers)?;
        let mut result = vec![0_u8; data[OUTPUT].len()];
        call!(self.library, "cuMemcpyDtoH_v2"(result.as_mut_ptr() => *mut u8, buffers[OUTPUT] => u64, result.len() => usize));
        let milliseconds = time(&buffers)?;
        for buffer in buffers {
            call!(self.library, "cuMemFree_v2"(buffer => u64));
        }
        Ok(Measured { result, milliseconds })
    }

    pub fn measure(&self, workload: &Workload, data: &[Vec<u8>], relaxed: bool) -> Result<Measured> {
        let parameters = workload.parameters();
        let run = |buffers: &[u64], block: [u32; 2]| {
            workload.passes.iter().try_for_each(|&(kernel, used)| {
                self.launch(kernel, relaxed, used.map(|it| buffers[it]), &parameters, workload.grid, block)
            })
        };
        let time = |buffers: &[u64]| best_block(workload, |block| self.time(|| run(buffers, block)));
        self.measure_work(data, |buffers| run(buffers, [256, 1]), time)
    }

    pub fn measure_expert(&self, workload: &Workload, data: &[Vec<u8>], expert: Expert) -> Result<Measured> {
        let (parameters, (kernel, used), [width, height, _]) =
            (workload.parameters(), workload.passes[0], workload.grid);
        let measure = |run: &dyn Fn([u64; 3]) -> Result<()>| {
            let once = |buffers: &[u64]| run(used.map(|it| buffers[it]));
            self.measure_work(data, once, |buffers| self.time(|| once(buffers)))
        };
        match expert {
            Expert::Kernel([across, down]) => {
                let (name, grid) = (format!("{kernel}_expert"), [width.div_ceil(across), height.div_ceil(down), 1]);
                measure(&|buffers| self.launch(&name, true, buffers, &parameters, grid, [32, 8]))
            }
            Expert::Sgemm => {
                let blas = Blas::new()?;
                measure(&|buffers| blas.multiply(buffers, width as i32))
            }
        }
    }
}

/// cuBLAS in its default mode, which takes no TF32 for single precision. It stays loaded.
struct Blas(&'static Library, Handle);

impl Blas {
    fn new() -> Result<Self> {
        let names = ["libcublas.so.13", "libcublas.so.12", "cublas64_13.dll", "cublas64_12.dll"];
        // SAFETY: the library is meant to be loaded so.
        let library = names.iter().find_map(|name| unsafe { Library::new(name) }.ok()).context("cuBLAS is missing")?;
        let mut blas = Self(Box::leak(Box::new(library)), null_mut());
        call!(blas.0, "cublasCreate_v2"(&raw mut blas.1 => *mut Handle));
        Ok(blas)
    }

    /// cuBLAS lays matrices out by columns, so the factors change places.
    fn multiply(&self, [left, right, product]: [u64; 3], side: i32) -> Result<()> {
        call!(self.0, "cublasSgemm_v2"(
            self.1 => Handle, 0 => i32, 0 => i32, side => i32, side => i32, side => i32, &1.0 => *const f32,
            right => u64, side => i32, left => u64, side => i32, &0.0 => *const f32, product => u64, side => i32
        ));
        Ok(())
    }
}
