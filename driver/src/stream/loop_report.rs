//! Where entry points report that the driver cut their loops.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::hazard::TrackedBuffer;
use crate::types::lock;
use crate::vulkan::RawBuffer;

/// Mesa moves the first round of a loop out of it, where it is not counted.
pub(crate) const FREE_ROUNDS: u32 = 1;
const LAST_LOOP_ROUNDS: u32 = FREE_ROUNDS + 3;

pub(crate) struct LoopReport {
    /// Three words: the rounds for the last loop to run, then the tag of an entry point that was cut and how far the
    /// loop got. The compiler cannot know the first, so it has to keep the loop.
    pub buffer: Arc<TrackedBuffer>,
    /// The name for each tag, from tag 1.
    names: Mutex<Vec<String>>,
}

impl LoopReport {
    pub fn new(buffer: RawBuffer) -> Self {
        assert!(buffer.size >= 12);
        let report = Self { buffer: TrackedBuffer::new(buffer, None), names: Mutex::default() };
        report.words().iter().zip([LAST_LOOP_ROUNDS, 0, 0]).for_each(|(word, value)| word.store(value, Relaxed));
        report
    }

    pub fn tag(&self, entry: &str) -> u32 {
        let mut names = lock(&self.names);
        let position = names.iter().position(|name| name == entry).unwrap_or_else(|| {
            names.push(entry.into());
            names.len() - 1
        });
        position as u32 + 1
    }

    /// An entry point of finished work that was cut.
    pub fn cut_entry(&self) -> Option<String> {
        self.name(self.words()[1].load(Relaxed))
    }

    pub fn take_cut_entry(&self) -> Option<String> {
        self.name(self.words()[1].swap(0, Relaxed))
    }

    fn words(&self) -> &[AtomicU32; 3] {
        // SAFETY: the buffer is mapped, aligned and large enough, and the host touches it in no other way.
        unsafe { self.buffer.host(0).cast().as_ref() }
    }

    fn name(&self, tag: u32) -> Option<String> {
        lock(&self.names).get((tag as usize).checked_sub(1)?).cloned()
    }
}
