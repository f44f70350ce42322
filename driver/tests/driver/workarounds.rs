//! The self-test, the cache folder, and the ways round drivers' faults.

use std::sync::Barrier;

use rsc_driver::{Access, Binding, Check, Device, Error, Fault, Module};

use crate::foreign::glslang;
use crate::{Affine, each_device, kernels, open, upload, words};

fn computes(device: &Device) {
    let output = device.buffer(256).unwrap();
    Affine::new(device).run(&upload(device, &[2; 64]), &output, 3, 1).unwrap();
    assert_eq!(words(&output), [7; 64]);
}

#[test]
fn the_self_test_passes_what_vulkan_requires_and_what_the_device_advertises() {
    for device in each_device() {
        let (verdict, info) = (device.self_test().unwrap(), device.info());
        let controls = info.features.float_controls32;
        for check in Check::ALL {
            let promised = match check {
                Check::Subgroups => info.subgroup.full && info.subgroup.shuffle,
                Check::Rounding => controls.round_to_even,
                Check::Specials => controls.signed_zero_inf_nan_preserve,
                Check::DenormPreserve => controls.denorm_preserve,
                _ => check.is_required(),
            };
            assert!(verdict.passed(check) || !promised, "{check}: {verdict:?}");
        }
        assert_eq!(device.verdict(), Ok(verdict));
    }
}

#[test]
fn the_cache_folder_is_filled_and_its_damage_is_mended() {
    let folder = tempfile::tempdir().unwrap();
    let run = || {
        let device = open(|options| options.cache_folder = Some(folder.path().join("made/on demand")));
        let verdict = device.verdict().unwrap();
        let tested = device.counters().dispatches > 0;
        computes(&device);
        (verdict, tested)
    };
    let (verdict, _) = run();
    let files: Vec<_> =
        std::fs::read_dir(folder.path().join("made/on demand")).unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!((files.len(), run()), (2, (verdict, false)));
    for file in files {
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[0] ^= 1;
        std::fs::write(&file, &bytes).unwrap();
        assert_eq!(run().0, verdict);
        assert_ne!(std::fs::read(&file).unwrap(), bytes);
    }
}

#[test]
fn a_cache_folder_that_cannot_be_made_does_no_harm() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let device = open(|options| options.cache_folder = Some(file.path().join("below a file")));
    assert!(device.verdict().unwrap().passed(Check::Integers));
    computes(&device);
}

#[test]
fn sixteen_threads_open_and_close_devices_at_once() {
    let start = Barrier::new(16);
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                start.wait();
                assert!(!rsc_driver::devices().unwrap().is_empty());
                drop(open(|options| options.validate = false));
                computes(&open(|options| options.validate = false));
            });
        }
    });
}

#[test]
fn a_refused_pipeline_leaves_the_device_usable() {
    let device = open(|_| {});
    device.inject(Fault::Pipeline);
    let module = Module::from_words(&kernels::affine(rspirv::spirv::StorageClass::Uniform, 0)).unwrap();
    assert!(matches!(device.pipeline(&module, None, &[]), Err(Error::Vulkan { .. })));
    computes(&device);
}

#[test]
fn foreign_views_of_one_binding_and_stray_indices_work_when_patched() {
    let source = "#version 450
        layout(local_size_x = 1) in;
        layout(binding = 0) readonly buffer Words { uint words[]; };
        layout(binding = 0) readonly buffer Quads { uvec4 quads[]; };
        layout(binding = 1) buffer Results { uint results[]; };
        layout(binding = 2) uniform Table { uvec4 table[2]; };
        void main() {
            int far = int(words[0]);
            results[0] = words[1] + quads[1].y;
            results[1] = words[far];
            results[2] = table[-far].x;
            results[far] = 99;
        }";
    let module = Module::from_bytes(&glslang(source, "--target-env vulkan1.1")).unwrap();
    let device = open(|options| options.portable = true);
    let (input, results) = (upload(&device, &[1000, 1, 2, 3, 4, 50, 6, 7]), upload(&device, &[8; 4]));
    let table = [10u32, 0, 0, 0, 20, 0, 0, 0].map(u32::to_ne_bytes);
    let bindings = [
        Binding::buffer(0, &input, Access::Read),
        Binding::buffer(1, &results, Access::Write),
        Binding::bytes(2, table.as_flattened()),
    ];
    // SAFETY: the kernel writes only binding 1, and has no arrays of its own.
    unsafe { device.dispatch(&device.pipeline(&module, None, &[]).unwrap(), &bindings, &[], [1; 3]) }.unwrap();
    assert_eq!(words(&results), [51, 7, 20, 8]);
}
