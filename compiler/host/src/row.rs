//! Runs a row of cells: in groups wherever a [`simd`](crate::simd) function takes them, and the rest one at a time.

use super::Failure;
use super::code::EntryPoint;
use super::race::STRETCH;
use super::simd::{ALIGNMENT, UNSUITED};
use super::thread::Thread;
use std::time::Instant;

impl Thread<'_> {
    /// Runs the cells from the context's up to `end`.
    ///
    /// # Safety
    ///
    /// As for [`call`](Self::call), with `end` for the row's end.
    pub unsafe fn run_row(&mut self, entry: &EntryPoint, end: u32) -> Result<(), Failure> {
        let x = self.context.cell[0];
        let Some(race) = entry.race.as_ref().filter(|_| end - x >= 3 * STRETCH) else {
            // SAFETY: The caller vouches for it.
            return unsafe { self.run_span(entry, end, true) };
        };
        let mut time = |end, in_groups| {
            let start = Instant::now();
            // SAFETY: Each span goes on from the last, and lies in the row that the caller vouches for.
            unsafe { self.run_span(entry, end, in_groups) }.map(|()| start.elapsed())
        };
        if race.is_due() {
            let middle = x.midpoint(end) / ALIGNMENT * ALIGNMENT;
            time(middle - STRETCH, race.favours_groups())?;
            race.note_trial([time(middle, false)?, time(middle + STRETCH, true)?]);
        }
        race.note_row(time(end, race.favours_groups())?);
        Ok(())
    }

    /// As [`run_row`](Self::run_row), and in a race leaves the context at `end`.
    unsafe fn run_span(&mut self, entry: &EntryPoint, end: u32, in_groups: bool) -> Result<(), Failure> {
        // Each attempt that gets nowhere doubles the wait for the next, so a wrong guess costs next to nothing.
        let mut pause = ALIGNMENT;
        while self.context.cell[0] < end {
            let mut x = self.context.cell[0];
            self.context.row_end = end;
            if entry.groups.is_empty() && !std::mem::replace(&mut self.has_begun, true) {
                // What the first cell fetches is then ready before the loop over the others.
                self.context.row_end = x + 1;
            } else if let Some(groups) = entry.groups.get(self.unsuited).filter(|_| in_groups) {
                if x.is_multiple_of(ALIGNMENT) && end - x >= groups.cells {
                    // SAFETY: It checks every access, and the conditions above are those that it needs.
                    let reached = unsafe { self.enter(entry, groups.function) }?;
                    if reached == UNSUITED {
                        self.unsuited += 1;
                        continue;
                    }
                    pause = if reached > x { ALIGNMENT } else { pause };
                    self.grouped_cells += u64::from(reached - x);
                    if reached == end && entry.race.is_none() {
                        break;
                    }
                    self.move_along_row(entry, reached - x);
                    x = reached;
                }
                let resumption = x.saturating_add(pause) / ALIGNMENT * ALIGNMENT;
                if end.saturating_sub(resumption) >= groups.cells {
                    self.context.row_end = resumption;
                }
                pause = pause.saturating_mul(2);
            }
            if x < end {
                // SAFETY: The cursors have moved only along the row that the caller vouches for.
                unsafe { self.call(entry) }?;
                self.context.cell[0] = x;
                self.move_along_row(entry, self.context.row_end - x);
            }
        }
        Ok(())
    }

    fn move_along_row(&mut self, entry: &EntryPoint, cells: u32) {
        self.context.cell[0] += cells;
        let cursors = &mut self.context.cursors[..entry.shape.pointers.len()];
        cursors.iter_mut().for_each(|cursor| cursor.offset += cells as usize * cursor.step);
    }
}
