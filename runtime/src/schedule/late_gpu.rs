//! A GPU that is opened only once there is work enough to repay that, which takes some 200 ms.

use crate::engine::job::{Background, Deferred, Job, Preparation};
use crate::engine::vulkan::Gpu;
use crate::types::lock;
use std::sync::{Arc, Mutex};

/// A launch of so many cells, or that would take the host engine so long, waits for the GPU.
const WAITING_CELLS: u64 = 4 << 20;
const WAITING_SECONDS: f64 = 0.2;
/// Once smaller launches come to this, the GPU is opened while they go on.
const OPENING_CELLS: u64 = 16 << 20;
const OPENING_SECONDS: f64 = 0.2;

/// Tells the user which device was chosen for them.
pub(crate) type Announcer = Arc<dyn Fn(&str) + Send + Sync>;

pub(crate) struct LateGpu {
    announce: Announcer,
    gpu: Deferred<Option<Gpu>>,
    opener: Background,
    /// The cells and the seconds that the host engine has been given meanwhile.
    host_work: Mutex<(u64, f64)>,
}

impl LateGpu {
    /// `open` gives `None` if there is no GPU to be had.
    pub fn new(open: impl FnOnce() -> Option<Gpu> + Send + 'static, announce: Announcer) -> Self {
        Self { announce, gpu: Deferred::new(open), opener: Background::default(), host_work: Mutex::default() }
    }

    pub fn decided(gpu: Option<Gpu>) -> Self {
        let decided = Self::new(|| gpu, Arc::new(|_| {}));
        decided.open_now();
        decided
    }

    /// The GPU, if it is open.
    pub fn get(&self) -> Option<&Gpu> {
        self.gpu.ready()?.as_ref()
    }

    /// Whether it is known that there is a GPU, or that there is none.
    pub fn is_decided(&self) -> bool {
        self.gpu.ready().is_some()
    }

    /// Opens the GPU now, unless that has been tried.
    pub fn open_now(&self) -> Option<&Gpu> {
        self.gpu.wait().as_ref()
    }

    /// Waits until no thread is opening the GPU or tuning for it.
    pub fn prepare_for_exit(&self) {
        self.opener.wait();
        self.get().inspect(|gpu| gpu.prepare_for_exit());
    }

    /// What a launch should wait for before an engine is chosen for it.
    pub fn preparation_for(&self, job: &Job<'_>) -> Option<Preparation> {
        let (open, cells) = (self.gpu.get().err()?, job.cells.count());
        if cells >= WAITING_CELLS {
            return Some(open);
        }
        let (seconds, (all_cells, all_seconds)) = match job.estimate() {
            Ok(estimate) => (job.host_seconds(estimate.likely_operations()), *lock(&self.host_work)),
            Err(preparation) => return Some(preparation),
        };
        if seconds >= WAITING_SECONDS {
            return Some(open);
        }
        if all_cells >= OPENING_CELLS || all_seconds >= OPENING_SECONDS {
            self.opener.start(|| drop(open()));
        }
        None
    }

    /// Counts a launch that the host engine ran.
    pub fn note_host_launch(&self, cells: u64, seconds: f64) {
        if !self.is_decided() {
            let (all_cells, all_seconds) = &mut *lock(&self.host_work);
            if *all_cells == 0 {
                log::info!("device: host engine, because the work is too small to repay opening a GPU");
                (self.announce)("the host engine, since the work is too small to repay opening a GPU");
            }
            (*all_cells, *all_seconds) = (*all_cells + cells, *all_seconds + seconds);
        }
    }
}
