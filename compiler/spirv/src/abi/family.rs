//! What the GPUs of one maker have room for.

use super::Device;

/// Arrays up to this size are left to the driver, which can keep them in registers, unless stores go to any of their words.
pub(crate) const SMALL_LOCAL_BYTES: u32 = 32;

/// The limits that tuning keeps to on a family of GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Family {
    /// The 32-bit registers that a thread may use before it spills, or leaves too few threads to hide latency.
    pub registers: u32,
    /// The cells of a tile that the driver fits into them by reordering, however many values seem to be live.
    pub reordered_cells: u32,
    /// The threads that keep one compute unit busy while others wait for memory.
    pub threads_per_unit: u32,
    /// The most instructions, counted by lane, that the driver's compiler takes in good time for a tile.
    pub tile_size: u32,
    /// The most instructions that one loop unrolls to.
    pub unrolled_size: usize,
    /// Whether workgroup memory is faster than the cache. A Mali has none of its own.
    pub has_fast_workgroup_memory: bool,
}

/// NVIDIA's. A desktop of no known maker is taken for one.
const LARGE: Family = Family {
    registers: 255,
    reordered_cells: 16,
    threads_per_unit: 2048,
    tile_size: 16_000,
    unrolled_size: 3000,
    has_fast_workgroup_memory: true,
};
/// AMD's and Apple's, which are left with few threads if each takes all of its registers.
const MEDIUM: Family = Family { registers: 128, reordered_cells: 4, ..LARGE };
/// Intel's have 128 registers of 8 lanes, and run 16 lanes at a time.
const INTEL: Family = Family { registers: 64, reordered_cells: 2, tile_size: 6000, unrolled_size: 1500, ..LARGE };
/// A Mali has 64 registers and halves its threads above 32. Adreno and PowerVR have no more to spare.
const PHONE: Family = Family {
    registers: 40,
    reordered_cells: 1,
    threads_per_unit: 1024,
    tile_size: 800,
    unrolled_size: 400,
    has_fast_workgroup_memory: false,
};

impl Device {
    /// A device of no known maker is taken for a phone's, unless it has a desktop's features.
    pub(crate) fn family(&self) -> Family {
        match self.vendor {
            _ if self.is_nvidia() => LARGE,
            Some(0x1002 | 0x106b) => MEDIUM,
            Some(0x8086) => INTEL,
            Some(0x13b5 | 0x5143 | 0x1010) => PHONE,
            _ if self.features.int64 && self.max_workgroup_size >= 256 => LARGE,
            _ => PHONE,
        }
    }

    /// The largest workgroup whose threads' arrays, of so many bytes each, fit the workgroup memory that is not `taken`,
    /// if they are better kept there.
    pub(crate) fn threads_with_locals_nearby(&self, bytes: u32, taken: u32) -> Option<u32> {
        let gains = bytes > 0 && self.vendor.is_some() && self.family().has_fast_workgroup_memory;
        let threads = self.workgroup_bytes.saturating_sub(taken) / bytes.max(1);
        (gains && threads >= 32).then(|| 1 << threads.ilog2())
    }
}
