//! Modules from another compiler: glslang, with spirv-link.

use std::process::Command;

use rsc_driver::{Access, Binding, BindingKind, ConstantKind, Device, Error, Module, Profile};
use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use rspirv::spirv::BuiltIn;

use crate::{each_device, modules, open, upload, words};

/// Runs a tool in a folder that holds `inputs`, whose names end its arguments, and returns the file `out`.
fn tool(command: &str, inputs: &[(String, Vec<u8>)]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    inputs.iter().for_each(|(name, bytes)| std::fs::write(folder.path().join(name), bytes).unwrap());
    let mut parts = command.split(' ').chain(inputs.iter().map(|(name, _)| name.as_str()));
    let program = parts.next().unwrap();
    let output = Command::new(program).args(parts).current_dir(&folder).output();
    let output = output.unwrap_or_else(|cause| panic!("cannot run {program}: {cause}"));
    assert!(
        output.status.success(),
        "{command}: {}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    std::fs::read(folder.path().join("out")).unwrap_or_default()
}

pub fn glslang(source: &str, options: &str) -> Vec<u8> {
    tool(&format!("glslangValidator -V -o out {options}"), &[("in.comp".into(), source.into())])
}

fn to_bytes(words: Vec<u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// Links `red`, `green` and `blue`, which write 1, 2 and 3 to bindings 0, 1 and 2. `blue` computes in `double`.
fn colours(sizes: [u32; 3], keep_built_in: [bool; 3]) -> Vec<u8> {
    let compile = |(n, (name, ty)): (usize, (&str, &str))| {
        let defines = format!("-DSIZE={} -DBINDING={n} -DVALUE={} -DTYPE={ty}", sizes[n], n + 1);
        let bytes = glslang(include_str!("glsl/fill.comp"), &format!("{defines} -e {name} --source-entrypoint main"));
        let mut module = rspirv::dr::load_bytes(bytes).unwrap();
        let built_in = Operand::BuiltIn(BuiltIn::WorkgroupSize);
        module.annotations.retain(|annotation| keep_built_in[n] || !annotation.operands.contains(&built_in));
        (format!("{name}.spv"), to_bytes(module.assemble()))
    };
    let parts: Vec<_> =
        [("red", "uint"), ("green", "int"), ("blue", "double")].into_iter().enumerate().map(compile).collect();
    tool("spirv-link --target-env vulkan1.1 -o out", &parts)
}

/// Runs one workgroup with three buffers of 16 words bound, and returns them.
fn fill(device: &Device, module: &Module, entry: Option<&str>) -> rsc_driver::Result<[Vec<u32>; 3]> {
    let pipeline = device.pipeline(module, entry, &[])?;
    let buffers = [(); 3].map(|()| device.buffer(64).unwrap());
    let bindings = [0, 1, 2].map(|n| Binding::buffer(n, &buffers[n as usize], Access::Write));
    // SAFETY: `fill.comp` touches only its binding.
    unsafe { device.dispatch(&pipeline, &bindings, &[], [1; 3]) }?;
    Ok(buffers.each_ref().map(words))
}

fn filled(binding: usize, count: u32) -> [Vec<u32>; 3] {
    [0, 1, 2].map(|n| (0..16).map(|i| if n == binding && i < count { n as u32 + 1 } else { 0 }).collect())
}

#[test]
fn three_linked_entries_run_by_name_each_with_its_own_size() {
    let device = open(|options| options.profile = Profile::Desktop);
    for (sizes, built_in) in [([8, 8, 8], true), ([1, 4, 16], false)] {
        let module = Module::from_bytes(&colours(sizes, [built_in; 3])).unwrap();
        for (n, name) in ["red", "green", "blue"].into_iter().enumerate() {
            assert_eq!(fill(&device, &module, Some(name)).unwrap(), filled(n, sizes[n]), "{name}");
        }
        for name in [None, Some("main")] {
            let error = fill(&device, &module, name).unwrap_err();
            assert!(matches!(&error, Error::NoEntryPoint(text) if text.ends_with("`red`, `green`, `blue`")), "{error}");
        }
    }
}

#[test]
fn conflicting_workgroup_sizes_are_refused() {
    for built_in in [[true; 3], [false, true, false]] {
        let error = Module::from_bytes(&colours([1, 4, 16], built_in)).unwrap_err().to_string();
        assert!(error.contains("WorkgroupSize") && error.contains("1x1x1") && error.contains("4x1x1"), "{error}");
    }
}

#[test]
fn an_entry_needs_only_its_own_capabilities_and_limits() {
    let device = open(|options| options.profile = Profile::Android);
    let module = Module::from_bytes(&colours([2, 256, 2], [false; 3])).unwrap();
    assert_eq!(fill(&device, &module, Some("red")).unwrap(), filled(0, 2));
    for (name, need) in [("blue", "the capability Float64"), ("green", "256 invocations along x, and the limit is 128")]
    {
        let error = fill(&device, &module, Some(name)).unwrap_err();
        assert!(matches!(&error, Error::Unsupported(text) if text.ends_with(need)), "{error}");
    }

    let alone = to_bytes(module.extract(Some("red"), "main").unwrap());
    tool("spirv-val --target-env vulkan1.1", &[("red.spv".into(), alone.clone())]);
    assert_eq!(rspirv::dr::load_bytes(&alone).unwrap().capabilities.len(), 1);
    assert_eq!(fill(&device, &Module::from_bytes(&alone).unwrap(), Some("main")).unwrap(), filled(0, 2));
}

#[test]
fn images_are_refused() {
    let source =
        "#version 450\nlayout(binding = 0, r32f) uniform image2D i; void main() { imageStore(i, ivec2(0), vec4(1)); }";
    let module = Module::from_bytes(&glslang(source, "--quiet")).unwrap();
    assert!(open(|_| {}).pipeline(&module, None, &[]).unwrap_err().to_string().contains("an image or a sampler"));
}

#[test]
fn the_interface_is_read_from_the_module() {
    let bytes = glslang(include_str!("glsl/interface.comp"), "-g");
    let module = Module::from_bytes(&bytes).unwrap();
    let entry = module.entry_point(None).unwrap();
    let bindings = entry.bindings.iter().map(|b| (b.to_string(), b.count, b.kind, b.writable, b.min_size));
    let expected = [
        ("binding 0 (`terms`)".to_owned(), 2, BindingKind::Storage, false, 4),
        ("binding 3 (`results`)".to_owned(), 1, BindingKind::Storage, true, 4),
        ("binding 0 in set 1 (`table`)".to_owned(), 1, BindingKind::Uniform, false, 108),
    ];
    assert_eq!(bindings.collect::<Vec<_>>(), expected);
    let constants: Vec<_> = entry.constants.iter().map(|c| (c.id, c.name.as_deref(), c.kind, c.default)).collect();
    let expected = [
        (0, None, ConstantKind::Unsigned, 2),
        (1, Some("BIAS"), ConstantKind::Signed, (-3i32 as u32).into()),
        (2, Some("DOUBLED"), ConstantKind::Bool, 0),
        (5, Some("SCALE"), ConstantKind::Float, 1.5f32.to_bits().into()),
    ];
    assert_eq!((constants, entry.push_constant_size, entry.workgroup_size), (expected.into(), 44, [2, 1, 1]));

    let words: Vec<_> = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect();
    assert!(modules::damage(&words, 1000) > 100);
}

#[test]
fn constants_arrays_sets_and_push_constants_reach_the_kernel() {
    let versions =
        ["--target-env vulkan1.0 -g", "--target-env vulkan1.1", "--target-env vulkan1.2", "--target-env vulkan1.3"];
    let modules =
        versions.map(|options| Module::from_bytes(&glslang(include_str!("glsl/interface.comp"), options)).unwrap());
    for device in each_device() {
        for module in &modules[..=device.info().api_version[1].min(3) as usize] {
            let constants = [(0, 4), (1, -20i64 as u64), (2, 1), (5, 0.5f32.to_bits().into())];
            let pipeline = device.pipeline(module, None, &constants).unwrap();
            assert_eq!(pipeline.entry_point().workgroup_size, [4, 1, 1]);
            let (ten, results) = (upload(&device, &[10]), device.buffer(24).unwrap());
            let (mut table, mut push) = ([[0; 4]; 27], [[0; 4]; 11]);
            (table[26], push[0], push[10]) = (2000f32.to_ne_bytes(), 3i32.to_ne_bytes(), 7f32.to_ne_bytes());
            let bindings = [
                Binding::buffer(0, &ten, Access::Read),
                Binding::bytes(0, table.as_flattened()).in_set(1),
                Binding::bytes(0, &[1]),
                Binding::buffer(3, &results, Access::Write),
            ];
            // SAFETY: `interface.comp` writes only binding 3.
            unsafe { device.dispatch(&pipeline, &bindings, push.as_flattened(), [1; 3]) }.unwrap();
            let result = 2 * (3 * 4 * 11 - 20) + 1007;
            assert_eq!(words(&results), [0, result, result, result, result, 0]);
            let error = device.pipeline(module, None, &[(9, 0)]).unwrap_err().to_string();
            assert_eq!(error, "`main` has no specialisation constant 9; its IDs are [0, 1, 2, 5]");
        }
    }
}
