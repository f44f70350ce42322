//! Writes in a row share one test of their ranges.
//!
//! With a branch round each, a driver moves every load down to the write that needs it, and a thread that runs alone
//! then waits for them one by one. A cache also merges writes to one line only if they come one straight after another.

use rsc_ir::{Builder, GpuOp, MemoryId, Op, Value, Values};

/// Fewer writes gain too little to be written twice.
const LEAST_WRITES: usize = 3;

/// Writes that are held back, in order. Each has whether it lies in its region, its memory, and its operands.
#[derive(Default)]
pub(super) struct Batch(Vec<(Value, MemoryId, Vec<Value>)>);

impl Batch {
    pub(super) fn add(&mut self, is_inside: Value, memory: MemoryId, operands: Vec<Value>) {
        self.0.push((is_inside, memory, operands));
    }

    /// The words that it keeps in registers.
    pub(super) fn words(&self) -> usize {
        self.0.iter().map(|(.., operands)| operands.len() - 1).sum()
    }

    pub(super) fn write(&mut self, b: &mut Builder<'_>) {
        let writes = std::mem::take(&mut self.0);
        let each = |b: &mut Builder<'_>, are_inside: bool| {
            for (is_inside, memory, operands) in &writes {
                let is_inside = if are_inside { b.bool(true) } else { *is_inside };
                b.when(is_inside, |b| _ = b.emit_many(Op::Gpu(GpuOp::Write(*memory)), operands, &[]));
            }
            Values::new()
        };
        let is_many = b.bool(writes.len() >= LEAST_WRITES);
        let are_inside = writes.iter().fold(is_many, |all, write| b.and(all, write.0));
        b.choose(are_inside, &[], |b| each(b, true), |b| each(b, false));
    }
}
