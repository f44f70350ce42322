//! Uploads, downloads and copies, against the same operations on a vector.

use fastrand::Rng;
use rsc_driver::{Error, Extent, Layout};

use crate::{bytes, each_device, open, random_bytes};

/// The position in the buffer of each packed byte.
fn positions(layout: Layout, extent: Extent) -> impl Iterator<Item = usize> {
    let slices = (0..extent.slices).map(move |slice| layout.offset + slice * layout.slice_pitch);
    let rows = slices.flat_map(move |start| (0..extent.rows).map(move |row| start + row * layout.row_pitch));
    rows.flat_map(move |start| start as usize..(start + extent.row_bytes) as usize)
}

#[test]
fn buffers_start_as_zeros_even_in_used_memory() {
    for device in each_device() {
        for size in [0, 1, 7, 4096, 1 << 20, 5 << 20] {
            device.buffer(size).unwrap().upload(0, &vec![0xff; size as usize]).unwrap();
            device.finish().unwrap();
            let (buffer, mut expected) = (device.buffer(size).unwrap(), vec![0; size as usize]);
            if size > 7 {
                buffer.upload(5, &[9]).unwrap();
                expected[5] = 9;
            }
            assert_eq!(bytes(&buffer).unwrap(), expected);
        }
    }
}

#[test]
fn random_boxes_match_a_model() {
    for device in each_device() {
        let mut random = Rng::with_seed(0xb0c5);
        let (buffers, mut model) = ([(); 2].map(|()| device.buffer(1001).unwrap()), [[0; 1001]; 2]);
        for _ in 0..300 {
            let extent = Extent { row_bytes: random.u64(..20), rows: 1 + random.u64(..5), slices: 1 + random.u64(..4) };
            let [from, to] = [(); 2].map(|()| {
                let row_pitch = extent.row_bytes + random.u64(..2) * random.u64(..9);
                let slice_pitch = row_pitch * extent.rows + random.u64(..2) * random.u64(..30);
                Layout { offset: random.u64(..300), row_pitch, slice_pitch }
            });
            let (a, b) = (random.u64(..2) as usize, random.u64(..2) as usize);
            let mut packed: Vec<_> = positions(from, extent).map(|position| model[a][position]).collect();
            match random.u64(..3) {
                0 => {
                    let mut read = vec![0xee; packed.len()];
                    buffers[a].download_strided(from, extent, &mut read).unwrap();
                    assert_eq!(read, packed);
                    continue;
                }
                1 => device.copy(&buffers[a], from, &buffers[b], to, extent).unwrap(),
                _ => {
                    packed = random_bytes(&mut random, packed.len() as u64);
                    buffers[b].upload_strided(to, extent, &packed).unwrap();
                }
            }
            positions(to, extent).zip(packed).for_each(|(position, byte)| model[b][position] = byte);
        }
        assert_eq!(buffers.each_ref().map(|buffer| bytes(buffer).unwrap()), model.map(Vec::from));
    }
}

#[test]
fn large_transfers_cross_chunks_and_threads_in_mid_row() {
    let device = open(|options| options.staged = true);
    let extent = Extent { row_bytes: 1_000_003, rows: 40, slices: 2 };
    let layout = Layout { offset: 5, row_pitch: 1_000_016, slice_pitch: 41 * 1_000_016 };
    let mut packed = random_bytes(&mut Rng::with_seed(7), 10_007).repeat(8_000);
    packed.truncate(80 * 1_000_003);
    let buffer = device.buffer(82 * 1_000_016).unwrap();
    buffer.upload_strided(layout, extent, &packed).unwrap();

    let mut expected = vec![0; buffer.size() as usize];
    for (row, bytes) in packed.chunks(1_000_003).enumerate() {
        expected[5 + (row + row / 40) * 1_000_016..][..bytes.len()].copy_from_slice(bytes);
    }
    assert!(bytes(&buffer).unwrap() == expected);
    let mut read = vec![0; packed.len()];
    buffer.download_strided(layout, extent, &mut read).unwrap();
    assert!(read == packed);
}

#[test]
fn a_box_that_does_not_fit_is_refused() {
    let device = open(|_| {});
    let (buffer, stranger) = (device.buffer(10).unwrap(), open(|_| {}).buffer(10).unwrap());
    let two_rows = Extent { row_bytes: 2, rows: 2, slices: 1 };
    let pitch = |row_pitch| Layout { row_pitch, ..Layout::at(0) };
    for result in [
        buffer.upload(7, &[1; 4]),
        buffer.download(u64::MAX, &mut [0; 2]),
        buffer.upload_strided(pitch(1), two_rows, &[1; 4]),
        buffer.upload_strided(pitch(u64::MAX), two_rows, &[1; 4]),
        buffer.upload_strided(pitch(4), two_rows, &[1; 5]),
        device.copy(&buffer, pitch(4), &buffer, pitch(9), two_rows),
        device.copy(&stranger, pitch(4), &buffer, pitch(4), two_rows),
    ] {
        assert!(matches!(result, Err(Error::InvalidArgument(_))), "{result:?}");
    }
    assert_eq!(bytes(&buffer).unwrap(), [0; 10]);
}
