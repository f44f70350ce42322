//! One order of events, with as few barriers, submissions and waits as it allows.

use fastrand::Rng;
use rsc_driver::{Access, Binding, Error, Extent, Layout, Module};
use rspirv::spirv::StorageClass;

use crate::{Affine, each_device, kernels, open, upload, words};

#[test]
fn dependent_launches_are_batched_and_only_the_read_waits() {
    for device in each_device() {
        let affine = Affine::new(&device);
        let buffers = [upload(&device, &[1; 64]), upload(&device, &[0; 64])];
        let mut expected = 1u32;
        for round in 0..1000 {
            // Each launch must see its own factor, though the bytes that it came from are long gone.
            affine
                .run(&buffers[round as usize % 2], &buffers[(round as usize + 1) % 2], round / 3 * 2 + 1, round)
                .unwrap();
            expected = expected.wrapping_mul(round / 3 * 2 + 1).wrapping_add(round);
        }
        let counters = device.counters();
        assert_eq!((counters.dispatches, counters.waits, counters.submits), (1000, 0, 3));
        assert_eq!((counters.bytes_uploaded, counters.bytes_downloaded), (512, 0));
        assert_eq!(words(&buffers[0]), [expected; 64]);
        assert_eq!((device.counters().waits, device.counters().bytes_downloaded), (1, 256));
    }
}

#[test]
fn barriers_go_only_where_there_is_a_hazard() {
    for device in each_device() {
        let affine = Affine::new(&device);
        let [input, a, b, c] = [(); 4].map(|()| upload(&device, &[5; 128]));
        affine.run(&input, &a, 1, 0).unwrap();
        let barriers = |work: &dyn Fn() -> rsc_driver::Result<()>| {
            let before = device.counters().barriers;
            work().unwrap();
            device.counters().barriers - before
        };
        let half = |start: u64| {
            let output = Binding::range(1, &c, start..start + 256, Access::Write);
            affine.dispatch(&[output, Binding::bytes(2, &[2]), Binding::buffer(0, &input, Access::Read)], 0, 1)
        };
        assert_eq!(barriers(&|| affine.run(&input, &b, 1, 0)), 0, "a shared input");
        assert_eq!(barriers(&|| half(0).and(half(256))), 0, "separate halves");
        assert_eq!(barriers(&|| half(256)), 1, "write after write");
        assert_eq!(barriers(&|| affine.run(&c, &a, 1, 1)), 1, "read after write");
        assert_eq!(barriers(&|| affine.run(&b, &c, 1, 2)), 1, "write after read");
        assert_eq!((words(&a), words(&c)), (vec![11; 128], vec![7; 128]));
    }
}

#[test]
fn random_work_matches_a_model() {
    const WORDS: usize = 256;
    for device in each_device() {
        let affine = Affine::new(&device);
        let mut random = Rng::with_seed(0x5eed);
        let fresh = || device.buffer(4 * WORDS as u64).unwrap();
        let (mut buffers, mut model) = ([(); 4].map(|()| fresh()), [[0u32; WORDS]; 4]);
        for _ in 0..2000 {
            let a = random.u64(..4) as usize;
            let b = (a + 1 + random.u64(..3) as usize) % 4;
            let (from, to, value) = (random.u64(..192), random.u64(..192), random.u64(..1 << 32) as u32);
            match random.u64(..12) {
                0 => assert_eq!(words(&buffers[a]), model[a]),
                1 => (buffers[a], model[a]) = (fresh(), [0; WORDS]),
                2 => device.flush().unwrap(),
                3 | 4 => {
                    buffers[a].upload(4 * to, &value.to_ne_bytes().repeat(64)).unwrap();
                    model[a][to as usize..][..64].fill(value);
                }
                5 | 6 => {
                    device
                        .copy(&buffers[a], Layout::at(4 * from), &buffers[b], Layout::at(4 * to), Extent::bytes(256))
                        .unwrap();
                    let source = model[a];
                    model[b][to as usize..][..64].copy_from_slice(&source[from as usize..][..64]);
                }
                _ => {
                    // The factor is the first word of a buffer, read as a uniform.
                    let c = (b + 1) % 4;
                    let bindings = [(0, a, Access::Read), (1, b, Access::Write), (2, c, Access::Read)];
                    affine
                        .dispatch(&bindings.map(|(n, i, access)| Binding::buffer(n, &buffers[i], access)), value, 4)
                        .unwrap();
                    model[b] = model[a].map(|word| word.wrapping_mul(model[c][0]).wrapping_add(value));
                }
            }
        }
        assert_eq!(buffers.each_ref().map(words), model.map(Vec::from));
    }
}

#[test]
fn large_snapshots_work_as_storage_in_a_second_set() {
    for device in each_device() {
        let module = Module::from_words(&kernels::affine(StorageClass::StorageBuffer, 2)).unwrap();
        let affine = Affine(device.clone(), device.pipeline(&module, None, &[]).unwrap());
        let run = |round: u8| {
            let (input, output) = (vec![round; 100_096 * usize::from(round)], device.buffer(100_096).unwrap());
            let factor = Binding::bytes(2, &[2]).in_set(2);
            affine
                .dispatch(&[Binding::bytes(0, &input), Binding::buffer(1, &output, Access::Write), factor], 0, 391)
                .unwrap();
            output
        };
        for (round, output) in (1..).zip((1..=16).map(run).collect::<Vec<_>>()) {
            assert_eq!(words(&output), [round * 0x0202_0202; 25_024]);
        }
    }
}

#[test]
fn mapping_waits_only_for_work_on_that_buffer() {
    let device = open(|_| {});
    let [input, output, other] = [(); 3].map(|()| device.buffer(256).unwrap());
    let Some(start) = input.map(Access::Write).unwrap() else { return assert!(!device.info().unified_memory) };
    // SAFETY: the buffer has 256 bytes and no work uses it.
    unsafe { start.write_bytes(1, 256) };
    Affine::new(&device).run(&input, &output, 3, 0).unwrap();
    assert!(input.map(Access::Read).unwrap().is_some() && other.map(Access::Write).unwrap().is_some());
    assert_eq!(device.counters().waits, 0);
    let result = output.map(Access::Read).unwrap().unwrap();
    // SAFETY: the buffer has 256 bytes and its writer has finished.
    assert_eq!(unsafe { result.cast::<[u8; 256]>().read() }, [3; 256]);
    let counters = device.counters();
    assert_eq!((counters.waits, counters.bytes_uploaded, counters.bytes_downloaded), (1, 0, 0));
}

#[test]
fn threads_share_a_device() {
    for device in each_device() {
        let (affine, shared) = (Affine::new(&device), upload(&device, &[3; 64]));
        let work = |thread: u32| {
            for round in 0..100 {
                let [a, b] = [(); 2].map(|()| device.buffer(256).unwrap());
                affine.run(&shared, &a, thread, round).unwrap();
                affine.run(&a, &b, 2, 1).unwrap();
                assert_eq!(words(&b), [(3 * thread + round) * 2 + 1; 64]);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|thread| drop(scope.spawn(move || work(thread)))));
    }
}

#[test]
fn wrong_bindings_are_named_and_record_nothing() {
    let (device, stranger) = (open(|_| {}), open(|_| {}).buffer(256).unwrap());
    let (affine, buffer) = (Affine::new(&device), device.buffer(1024).unwrap());
    let too_long = vec![0; device.info().limits.uniform_range.min(1 << 20) as usize + 1];
    let mut cases = vec![
        (Binding::bytes(7, &[]), "binding 2 of `affine` is not bound"),
        (Binding::range(2, &buffer, 0..2, Access::Read), "needs 4 bytes, but has 2"),
        (Binding::range(2, &buffer, 256..2048, Access::Read), "is given bytes 256..2048 of 1024"),
        (Binding::range(2, &buffer, 1..9, Access::Read), "starts at 1, not at a multiple of"),
        (Binding::buffer(2, &stranger, Access::Read), "another device"),
    ];
    if too_long.len() <= 1 << 20 {
        cases.push((Binding::bytes(2, &too_long), "past the device's limit"));
    }
    let fine = [Binding::bytes(0, &[]), Binding::buffer(1, &buffer, Access::Write), Binding::bytes(2, &[])];
    for (factor, expected) in cases {
        let message = affine.dispatch(&[fine[0], fine[1], factor], 9, 1).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    if let Some(too_many) = device.info().limits.workgroup_count[0].checked_add(1) {
        assert!(matches!(affine.dispatch(&fine, 9, too_many), Err(Error::Unsupported(_))));
    }
    assert_eq!(device.counters().dispatches, 0);
    affine.dispatch(&fine, 9, 0).unwrap();
    assert_eq!(words(&buffer), [0; 256]);
}
