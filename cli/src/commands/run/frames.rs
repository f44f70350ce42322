//! `--frames`: the same steps for each raw frame on standard input.
//!
//! One thread reads ahead and one writes behind, each by a frame, so that the programs on either side keep working.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::{Context, Result, ensure};
use rsc_runtime::Shape;

use super::session::Session;
use super::steps::Step;
use crate::console::Progress;
use crate::data::{CellType, Cells, require_memory};

/// The frames that may be in the command's memory at once.
const FRAMES_HELD: u64 = 8;

pub fn run<'a>(
    session: &mut Session<'a>,
    steps: &'a [Step],
    (ty, shape): (CellType, Shape),
    progress: &Progress,
) -> Result<()> {
    let size = ty.raw_bytes(shape)?;
    require_memory(FRAMES_HELD * size as u64).context("--frames")?;
    let (outgoing, to_write) = mpsc::sync_channel::<Vec<u8>>(0);
    let writer = thread::spawn(move || {
        let mut out = io::stdout();
        to_write.iter().try_for_each(|bytes| out.write_all(&bytes).and_then(|()| out.flush()))
    });
    let mut number = 0;
    let result = read_frames(size).iter().try_for_each(|bytes| {
        number += 1;
        progress.show(format_args!("frame {number}"));
        let bytes = bytes.context("cannot read standard input")?;
        ensure!(bytes.len() == size, "the input ends after {} of its {size} bytes; is --frames right?", bytes.len());
        session.store.frame = Some(Cells::from_raw(ty.clone(), shape, bytes)?);
        steps.iter().try_for_each(|step| session.run(step))?;
        session.store.files.end_round()?.into_iter().try_for_each(|bytes| Ok(outgoing.send(bytes)?))
    });
    drop(outgoing);
    match writer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
        // The reader has all that it wants, and a camera's frames would never end.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(error) => Err(error).context("cannot write to standard output"),
        Ok(()) => result.with_context(|| format!("frame {number}")),
    }
}

/// Only the last may be short.
fn read_frames(size: usize) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = mpsc::sync_channel(0);
    thread::spawn(move || {
        loop {
            let mut bytes = Vec::with_capacity(size);
            let read = io::stdin().take(size as u64).read_to_end(&mut bytes);
            if matches!(read, Ok(0)) || sender.send(read.map(|_| bytes)).is_err() {
                break;
            }
        }
    });
    receiver
}
