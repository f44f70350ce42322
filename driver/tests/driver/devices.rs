//! Devices' facts, pipeline caches, timers and the loop limit.

use std::time::{Duration, Instant};

use rsc_driver::{Access, Binding, Device, DeviceKind, Error, Extent, Layout, Module, Profile, Selector};

use crate::{Affine, bytes, each_device, kernels, open, options, upload, words};

#[test]
fn every_listed_device_opens_by_index_and_by_name() {
    let devices = rsc_driver::devices().unwrap();
    assert!(!devices.is_empty());
    for listed in devices {
        assert!(!listed.driver.is_empty() && listed.memory_bytes > 0 && listed.subgroup.basic, "{listed:?}");
        if listed.kind == DeviceKind::Software {
            assert_eq!(listed.compute_units, Some(std::thread::available_parallelism().unwrap().get() as u32));
        }
        assert_eq!(open(|options| options.device = Selector::Index(listed.index)).info().index, listed.index);
        assert_eq!(open(|options| options.device = Selector::Name(listed.name.clone())).info().name, listed.name);
    }
    let mut options = options();
    options.device = Selector::Name("abacus".into());
    assert!(matches!(Device::open(&options), Err(Error::NoDevice(message)) if message.contains("`abacus`")));
}

#[test]
fn options_hide_what_the_device_has() {
    let device = open(|options| (options.profile, options.staged) = (Profile::Android, true));
    let (info, limits) = (device.info(), device.info().limits);
    assert!(!(info.features.int64 || info.features.float64 || info.features.storage8 || info.unified_memory));
    assert_eq!((limits.workgroup_invocations, limits.push_constant_size, limits.storage_range), (128, 128, 128 << 20));
    assert_eq!(device.buffer(4).unwrap().map(Access::Read), Ok(None));
}

#[test]
fn a_pipeline_is_made_once_for_each_entry() {
    let device = open(|_| {});
    let module = Module::from_words(&kernels::triangle()).unwrap();
    for name in [None, Some("triangle"), None] {
        assert_eq!(device.pipeline(&module.clone(), name, &[]).unwrap().entry_point().name, "triangle");
    }
    assert_eq!(device.counters().pipelines, 1);
}

#[test]
fn saved_damaged_and_foreign_caches_all_give_a_working_device() {
    let saved = Affine::new(&open(|_| {})).0.pipeline_cache().unwrap();
    assert!(saved.len() > 32, "a cache has at least Vulkan's header");
    let flip = |position: usize| (0..saved.len()).map(|i| saved[i] ^ u8::from(i == position)).collect();
    for cache in [saved.clone(), flip(8), flip(saved.len() - 9), saved[..saved.len() / 2].to_vec(), b"hello".to_vec()] {
        let device = open(|options| options.pipeline_cache = cache);
        let output = device.buffer(256).unwrap();
        Affine::new(&device).run(&upload(&device, &[2; 64]), &output, 3, 1).unwrap();
        assert_eq!(words(&output), [7; 64]);
    }
}

#[test]
fn timers_count_dispatches_and_copies_but_not_transfers() {
    for device in each_device() {
        let affine = Affine::new(&device);
        let [a, b] = [(); 2].map(|()| device.buffer(1 << 20).unwrap());
        let started = Instant::now();
        let outer = device.start_timer();
        let mut parts = Vec::new();
        let mut time = |work: &dyn Fn()| {
            let timer = device.start_timer();
            work();
            parts.push(timer.stop());
        };
        time(&|| a.upload(0, &bytes(&b).unwrap()).unwrap());
        time(&|| device.copy(&a, Layout::at(0), &b, Layout::at(0), Extent::bytes(1 << 20)).unwrap());
        time(&|| {
            affine.run(&a, &b, 1, 1).unwrap();
            device.flush().unwrap();
            affine.run(&b, &a, 1, 1).unwrap();
        });
        let whole = outer.stop().elapsed().unwrap();
        let parts: Vec<_> = parts.iter().map(|part| part.elapsed().unwrap()).collect();
        assert!(parts[0].is_zero() && !parts[1].is_zero() && !parts[2].is_zero(), "{parts:?}");
        assert!(whole.abs_diff(parts.iter().sum()) < Duration::from_nanos(4) && whole <= started.elapsed());
    }
}

#[test]
fn more_timers_than_fit_a_batch_all_report() {
    let device = open(|_| {});
    let (affine, [a, b]) = (Affine::new(&device), [(); 2].map(|()| device.buffer(256).unwrap()));
    let time = |_| {
        let timer = device.start_timer();
        affine.run(&a, &b, 1, 1).unwrap();
        timer.stop()
    };
    let timings: Vec<_> = (0..600).map(time).collect();
    assert!(timings.iter().all(|timing| !timing.elapsed().unwrap().is_zero()));
}

#[test]
fn a_long_loop_is_whole_or_reported() {
    for device in each_device() {
        let pipeline = device.pipeline(&Module::from_words(&kernels::triangle()).unwrap(), None, &[]).unwrap();
        let run = |longest: u32| {
            let mut rounds = [10; 64];
            rounds[37] = longest;
            let buffer = upload(&device, &rounds);
            // SAFETY: the kernel touches only this buffer.
            unsafe { device.dispatch(&pipeline, &[Binding::buffer(0, &buffer, Access::Write)], &[], [1; 3]) }.unwrap();
            buffer
        };
        assert_eq!(words(&run(65_000))[36..38], [55, 65_000 / 2 * 65_001]);
        let long = run(90_000);
        match device.loop_limit().unwrap() {
            None => assert_eq!(words(&long)[37], 90_000 / 2 * 90_001),
            Some(limit) => {
                let cut = Err(Error::LoopCut { entry: "triangle".into(), limit: 65_535 });
                assert_eq!((limit, bytes(&long), bytes(&long)), (65_535, cut.clone(), cut));
                assert_eq!(device.take_loop_cut(), Ok(Some("triangle".into())));
            }
        }
        assert_eq!(words(&run(100))[37], 5050);
        assert_eq!(device.take_loop_cut(), Ok(None));
    }
}
