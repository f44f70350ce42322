//! Failures give their own error, lose no work that can be saved, and leak nothing.

use rsc_driver::{Access, Binding, Error, Fault};

use crate::{Affine, EXPECTS_ERRORS, bytes, each_device, open, options, upload, words};

#[test]
fn the_device_survives_a_lack_of_memory() {
    for device in each_device() {
        let (affine, input) = (Affine::new(&device), upload(&device, &[4; 64]));
        device.inject(Fault::Allocation);
        for size in [256, u64::MAX] {
            let error = device.buffer(size).unwrap_err();
            assert!(matches!(&error, Error::OutOfMemory(what) if what.contains(&size.to_string())), "{error}");
        }
        let output = device.buffer(256).unwrap();
        affine.run(&input, &output, 2, 0).unwrap();
        assert_eq!((words(&output), device.counters().live_buffers), (vec![8; 64], 2));
    }
}

#[test]
fn a_failed_submission_or_wait_reads_nothing_and_can_be_tried_again() {
    for device in each_device() {
        let affine = Affine::new(&device);
        for fault in [Fault::Submit, Fault::Wait] {
            let (input, output) = (upload(&device, &[4; 64]), device.buffer(256).unwrap());
            affine.run(&input, &output, 2, 0).unwrap();
            device.inject(fault);
            let mut read = [0xee; 256];
            let error = output.download(0, &mut read).unwrap_err();
            assert!(
                matches!((fault, &error), (Fault::Submit, Error::Submit(_)) | (Fault::Wait, Error::Wait(_))),
                "{error}"
            );
            assert_eq!(read, [0xee; 256]);
            affine.run(&output, &input, 1, 1).unwrap();
            assert_eq!(words(&input), [9; 64]);
        }
        assert_eq!(device.counters().live_buffers, 0);
    }
}

#[test]
fn a_dispatch_that_fails_has_no_effect() {
    let device = open(|_| {});
    let (affine, mut buffers) = (Affine::new(&device), [(); 2].map(|()| device.buffer(256).unwrap()));
    device.inject(Fault::Submit);
    let mut failures = 0;
    for _ in 0..400 {
        match affine.run(&buffers[0], &buffers[1], 1, 1) {
            Ok(()) => buffers.swap(0, 1),
            Err(_) => failures += 1,
        }
    }
    assert_eq!((failures, words(&buffers[0])), (1, vec![399; 64]));
}

#[test]
fn a_lost_device_stays_lost() {
    for device in each_device() {
        let (affine, input, output) = (Affine::new(&device), upload(&device, &[4; 64]), device.buffer(256).unwrap());
        affine.run(&input, &output, 2, 0).unwrap();
        device.flush().unwrap();
        device.inject(Fault::DeviceLost);
        let results =
            [device.finish(), bytes(&input).map(drop), affine.run(&input, &output, 1, 1), input.upload(0, &[1])];
        assert_eq!(results, [const { Err(Error::DeviceLost) }; 4]);
    }
}

#[test]
fn with_validation_an_undeclared_write_fails_the_next_wait() {
    let device = open(|_| {});
    let (affine, input, output) = (Affine::new(&device), upload(&device, &[4; 64]), upload(&device, &[0; 64]));
    let last = upload(&device, &[0; 64]);
    // With `RSC_VALIDATE=0` nothing would notice the race, so the write is declared and the wait must succeed.
    let validated = options().validate;
    let access = if validated { Access::Read } else { Access::Write };
    let race = move || {
        let bindings =
            [Binding::buffer(0, &input, Access::Read), Binding::buffer(1, &output, access), Binding::bytes(2, &[])];
        affine.dispatch(&bindings, 0, 1).unwrap();
        affine.run(&output, &last, 1, 0).unwrap();
        device.finish()
    };
    let result = std::thread::Builder::new().name(EXPECTS_ERRORS.into()).spawn(race).unwrap().join().unwrap();
    assert_eq!(
        matches!(&result, Err(Error::Validation(text)) if text.contains("READ-AFTER-WRITE")),
        validated,
        "{result:?}"
    );
}
