//! Dropping things, in any order and with work in flight.

use crate::{Affine, each_device, open, upload, words};

#[test]
fn any_handle_may_be_the_last() {
    for last in 0..4 {
        for device in each_device() {
            let (affine, input, output) =
                (Affine::new(&device), upload(&device, &[1; 64]), device.buffer(256).unwrap());
            let timer = device.start_timer();
            affine.run(&input, &output, 2, 0).unwrap();
            device.flush().unwrap();
            affine.run(&output, &input, 2, 0).unwrap();
            let check = move || assert_eq!(words(&input), [4; 64]);
            let mut handles: Vec<Box<dyn FnOnce()>> =
                vec![Box::new(move || drop((device, timer))), Box::new(|| drop(affine)), Box::new(|| drop(output))];
            handles.insert(last, Box::new(check));
            handles.into_iter().for_each(|finish| finish());
        }
    }
}

#[test]
fn a_hundred_thousand_cycles_hold_memory_flat() {
    // The layers would take minutes over this; the shorter tests show them the same calls.
    let device = open(|options| options.validate = false);
    let (affine, mut total) = (Affine::new(&device), device.buffer(256).unwrap());
    let mut most_buffers = 0;
    for _ in 0..100_000 {
        // Each buffer is made, launched on twice and dropped, and nothing here waits.
        let next = device.buffer(256).unwrap();
        affine.run(&total, &next, 1, 1).unwrap();
        total = next;
        most_buffers = most_buffers.max(device.counters().live_buffers);
    }
    assert!(most_buffers <= 4100, "{most_buffers}");
    assert_eq!(words(&total), [100_000; 64]);
    device.finish().unwrap();
    assert_eq!((device.counters().live_buffers, device.counters().live_bytes), (1, 256));
}

#[test]
fn large_temporaries_do_not_pile_up() {
    let device = open(|_| {});
    let (affine, output) = (Affine::new(&device), device.buffer(256).unwrap());
    for round in 0..12 {
        affine.run(&device.buffer(64 << 20).unwrap(), &output, 1, round).unwrap();
        assert!(device.counters().live_bytes <= (9 * 64 + 1) << 20);
    }
    assert_eq!(words(&output), [11; 64]);
}
