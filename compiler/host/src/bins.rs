//! A thread's own copies of the tables that a kernel only counts into, such as histograms.
//!
//! An atomic whose result is unused commutes with others of its kind. If nothing else in the launch touches those
//! bytes, a thread may collect its share in plain memory and pass it on at the end, so that no cores contend.

use super::binning::{Binning, Origin};
use super::context::View;
use super::thread::Thread;
use super::{Access, Cause};
use rsc_ir::{AtomicOp, GlobalId, Query, region};
use std::sync::atomic::{AtomicI32, AtomicU32, Ordering::Relaxed};

/// The most of a table that a thread copies. Atomics past that go straight to it.
const MAX_TABLE_BYTES: u64 = 1 << 20;
/// Filling and passing on this many bytes costs about what one cell's atomic does.
const BYTES_FOR_A_CELL: u64 = 16;

/// What one thread has collected for the first words of a region.
pub(crate) struct Bins {
    region: u32,
    op: AtomicOp,
    identity: u32,
    words: Vec<u32>,
}

impl Thread<'_> {
    /// Makes the tables for about `cells` cells of a launch over these inputs and this output.
    pub fn open_bins(&mut self, parameters: &[u32], cells: u64) -> Result<(), Cause> {
        let Binning { tables, uses, .. } = &self.run.code.binning;
        for (index, table) in tables.iter().enumerate() {
            let (region, op) = (self.find(table.origin, parameters)?, table.blind.expect("a table is for atomics"));
            let mut is_observed = false;
            for other in uses.iter().filter(|other| other.may_observe(table)) {
                is_observed |= self.find(other.origin, parameters)? == region;
            }
            if is_observed {
                continue;
            }
            let worthwhile = cells.saturating_mul(BYTES_FOR_A_CELL).min(MAX_TABLE_BYTES);
            let reached = table.reach.end.min(self.writable_bytes(region).into());
            let length = reached.min(worthwhile) as usize / 4;
            self.context.whole_tables[index] = if reached <= worthwhile { 4 * length as u32 } else { 0 };
            let identity = op.identity().expect("a table is for atomics that have one").cast_unsigned();
            let mut words = vec![identity; length];
            self.context.tables[index] = View { base: words.as_mut_ptr().cast(), bytes: 4 * length as u32 };
            self.bins.push(Bins { region, op, identity, words });
        }
        Ok(())
    }

    /// Passes on what the thread has collected.
    pub fn merge_bins(&mut self) -> Result<(), Cause> {
        self.context.tables.fill(View::EMPTY);
        self.context.whole_tables.fill(0);
        for Bins { region, op, identity, words } in std::mem::take(&mut self.bins) {
            if words.iter().all(|&word| word == identity) {
                continue;
            }
            let view = self.view(region, Access::Write)?;
            let within = words.into_iter().take(view.bytes as usize / 4).enumerate();
            for (index, word) in within.filter(|&(_, word)| word != identity) {
                // SAFETY: The word lies in the view, and every region is aligned. During the launch only atomics of
                // this size touch it.
                unsafe { update(view.base.cast::<u32>().add(index), op, word) }
            }
        }
        Ok(())
    }

    /// The region, or null for one that is the thread's own.
    fn find(&mut self, origin: Origin, parameters: &[u32]) -> Result<u32, Cause> {
        Ok(match origin {
            Origin::Global(global) => global.region(),
            Origin::Parameter(index) => parameters.get(index).copied().unwrap_or(region::NULL),
            Origin::Held(global, offset) => match self.view(global.region(), Access::Read)? {
                // SAFETY: The word lies in the view, and the kernel does not write that global.
                view if u64::from(offset) + 4 <= view.bytes.into() => unsafe {
                    view.base.add(offset as usize).cast::<u32>().read_unaligned()
                },
                _ => region::NULL,
            },
        })
    }

    /// The size of a global or an allocation, without fetching it; 0 for any other region.
    fn writable_bytes(&self, region: u32) -> u32 {
        match GlobalId::from_region(region) {
            Some(id) => {
                self.run.engine.module.globals.get(id.index()).filter(|it| !it.constant).map_or(0, |it| it.ty.size())
            }
            None => self.run.environment.query(region, Query::Bytes),
        }
    }
}

/// # Safety
///
/// `word` must be aligned and valid to write, and other threads may touch it only atomically.
unsafe fn update(word: *mut u32, op: AtomicOp, operand: u32) {
    // SAFETY: The caller vouches for it.
    let (unsigned, signed) = unsafe { (AtomicU32::from_ptr(word), AtomicI32::from_ptr(word.cast())) };
    match op {
        AtomicOp::Add => _ = unsigned.fetch_add(operand, Relaxed),
        AtomicOp::And => _ = unsigned.fetch_and(operand, Relaxed),
        AtomicOp::Or => _ = unsigned.fetch_or(operand, Relaxed),
        AtomicOp::Xor => _ = unsigned.fetch_xor(operand, Relaxed),
        AtomicOp::SMin => _ = signed.fetch_min(operand.cast_signed(), Relaxed),
        AtomicOp::SMax => _ = signed.fetch_max(operand.cast_signed(), Relaxed),
        AtomicOp::UMin => _ = unsigned.fetch_min(operand, Relaxed),
        AtomicOp::UMax => _ = unsigned.fetch_max(operand, Relaxed),
        AtomicOp::FAdd => {
            let add = |old| Some((f32::from_bits(old) + f32::from_bits(operand)).to_bits());
            _ = unsigned.fetch_update(Relaxed, Relaxed, add);
        }
        AtomicOp::CompareSwap => unreachable!("it has no identity"),
    }
}
