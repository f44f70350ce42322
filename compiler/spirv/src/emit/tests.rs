//! What no script reaches on demand: every shape of jump, every use of memory, and SPIR-V's limits.

use super::{Limit, emit};
use crate::abi::{Device, Features, Profile};
use crate::shader::{Memory, Shader};
use rsc_ir::{AtomicOp, BlockId, Builder, Comparison, ExitKind, FloatOp, GpuOp, MemoryId, Op, Precision, Type, Value};
use spirv_tools::TargetEnv;
use spirv_tools::assembler::{Assembler, DisassembleOptions};
use spirv_tools::val::Validator;

const STORAGE: Memory = Memory::Storage { binding: 0, aliased: false, exchanged: true };

fn shader(name: &str, memories: &[Memory], write: impl FnOnce(&mut Builder<'_>)) -> Shader {
    let mut b = Builder::new(name, &[], &[]);
    write(&mut b);
    let memories = memories.iter().enumerate().map(|(i, memory)| (format!("memory{i}"), memory.clone())).collect();
    Shader { name: name.into(), symbol: name.into(), workgroup_size: 64, memories, function: b.finish() }
}

fn gpu(b: &mut Builder<'_>, op: GpuOp, args: &[Value], results: usize) -> Vec<Value> {
    b.emit_many(Op::Gpu(op), args, &vec![Type::I32; results]).into_vec()
}

fn thread(b: &mut Builder<'_>) -> Value {
    gpu(b, GpuOp::LocalIndex, &[], 1)[0]
}

fn store(b: &mut Builder<'_>, word: Value) {
    let index = thread(b);
    gpu(b, GpuOp::Write(MemoryId(0)), &[index, word], 0);
}

fn disassemble(words: &[u32]) -> String {
    let options = DisassembleOptions { color: false, use_friendly_names: true, ..DisassembleOptions::default() };
    spirv_tools::assembler::create(Some(TargetEnv::Vulkan_1_1)).disassemble(words, options).unwrap().unwrap()
}

/// The text of a module, once the validator has passed it.
fn checked_text(shaders: &[Shader], device: &Device) -> String {
    let (words, _) = emit(shaders, device, None).unwrap();
    let text = disassemble(&words);
    if let Err(error) = spirv_tools::val::create(Some(TargetEnv::Vulkan_1_1)).validate(&words, None) {
        panic!("{error}\n{text}");
    }
    text
}

fn text_of(shader: Shader) -> String {
    checked_text(&[shader], &Profile::Desktop.device())
}

/// Writes random nests of constructs, each of which takes and gives one word.
struct Nests {
    random: fastrand::Rng,
    /// The enclosing loops and scopes, each with whether it is a loop.
    labels: Vec<(BlockId, bool)>,
}

impl Nests {
    fn below(&mut self, end: usize) -> usize {
        self.random.usize(..end)
    }

    fn arm(&mut self, b: &mut Builder<'_>, value: Value, depth: u32) -> BlockId {
        b.open_block();
        let value = self.sequence(b, value, depth);
        if self.below(2) == 0 {
            let position = self.below(self.labels.len() + 1);
            match self.labels.get(position).copied() {
                Some((label, true)) if self.below(2) == 0 => b.exit(ExitKind::Continue(label), &[value]),
                Some((label, _)) => b.exit(ExitKind::Break(label), &[value]),
                None => b.exit(ExitKind::Return, &[]),
            }
        }
        b.close_block(&[value])
    }

    fn sequence(&mut self, b: &mut Builder<'_>, mut value: Value, depth: u32) -> Value {
        let Some(depth) = depth.checked_sub(1) else { return value };
        for _ in 0..self.below(4) {
            value = gpu(b, GpuOp::Atomic(MemoryId(0), AtomicOp::Add), &[value, value], 1)[0];
            value = match self.below(6) {
                0..3 => {
                    let condition = b.compare_int(Comparison::SLt, value, 7);
                    let [then, otherwise] = [(); 2].map(|()| self.arm(b, value, depth));
                    b.if_else(condition, then, otherwise, &[Type::I32])[0]
                }
                3 => {
                    let arms = vec![(vec![1], self.arm(b, value, depth)), (vec![2, 5], self.arm(b, value, depth))];
                    let default = self.arm(b, value, depth);
                    b.switch(value, arms, default, &[Type::I32])[0]
                }
                4 => {
                    self.labels.push((b.open_block(), false));
                    let result = self.sequence(b, value, depth);
                    self.labels.pop();
                    b.close_scope(&[result], &[Type::I32])[0]
                }
                _ => {
                    let (label, params) = b.open_loop(&[value], true);
                    self.labels.push((label, true));
                    let next = self.sequence(b, params[0], depth);
                    self.labels.pop();
                    b.exit(if self.below(4) == 0 { ExitKind::Yield } else { ExitKind::Continue(label) }, &[next]);
                    b.close_loop(&[Type::I32])[0]
                }
            };
        }
        value
    }
}

#[test]
fn any_nest_of_jumps_is_valid() {
    let nest = |seed: u64| {
        shader(&format!("nest{seed}"), &[STORAGE], |b| {
            let start = thread(b);
            let result = Nests { random: fastrand::Rng::with_seed(seed), labels: Vec::new() }.sequence(b, start, 5);
            store(b, result);
        })
    };
    for profile in [Profile::Android, Profile::Portable] {
        let text = checked_text(&(0..60).map(nest).collect::<Vec<_>>(), &profile.device());
        assert!(text.contains("OpPhi %bool"), "no jump needed a flag");
    }
}

#[test]
fn every_memory_takes_every_width() {
    let memories = [
        STORAGE,
        Memory::Workgroup { words: 64 },
        Memory::Private { words: 9 },
        Memory::Uniform { binding: 1, words: 16 },
        Memory::Push { words: 8 },
        Memory::Constant((0..10).collect()),
    ];
    let with_widths = |widths: &[usize]| {
        shader(&format!("widths{}", widths.len()), &memories, |b| {
            for (position, memory) in (0..).zip(&memories) {
                let id = MemoryId(position);
                let index = if matches!(memory, Memory::Push { .. }) { b.i32(1) } else { thread(b) };
                for &width in widths {
                    let words = gpu(b, GpuOp::Read(id), &[index], width);
                    gpu(b, GpuOp::Write(MemoryId(position % 3)), &[&[index], &words[..]].concat(), 0);
                }
                if position < 3 && widths.contains(&1) {
                    gpu(b, GpuOp::Atomic(id, AtomicOp::CompareSwap), &[index; 3], 1);
                }
            }
        })
    };
    let text = checked_text(&[&[4][..], &[2, 4], &[1, 2, 4]].map(with_widths), &Profile::Android.device());
    assert!(text.contains("OpDecorate %memory0 Restrict"), "{text}");
    assert!(text.contains("OpDecorate %memory0_x4 Aliased"), "{text}");
}

#[test]
fn a_buffer_promises_only_what_holds_under_aliasing() {
    let promises = |aliased: bool, read: fn(MemoryId) -> GpuOp| {
        let text =
            text_of(shader("copy", &[STORAGE, Memory::Storage { binding: 1, aliased, exchanged: false }], |b| {
                let index = thread(b);
                let word = gpu(b, read(MemoryId(1)), &[index], 1)[0];
                store(b, word);
            }));
        assert!(text.contains("OpDecorate %memory0 NonReadable"), "{text}");
        let decorations = text.lines().filter_map(|line| line.trim().strip_prefix("OpDecorate %memory1 "));
        decorations.filter(|decoration| !decoration.contains(' ')).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(promises(false, GpuOp::Read), "NonWritable Restrict");
    assert_eq!(promises(true, GpuOp::Fetch), "NonWritable Restrict");
    assert_eq!(promises(true, GpuOp::Read), "Aliased");
}

#[test]
fn a_buffer_that_is_read_at_a_fixed_place_is_not_declared_non_writable() {
    let text =
        text_of(shader("fixed", &[STORAGE, Memory::Storage { binding: 1, aliased: false, exchanged: false }], |b| {
            let index = b.i32(3);
            let word = gpu(b, GpuOp::Fetch(MemoryId(1)), &[index], 1)[0];
            store(b, word);
        }));
    assert!(text.contains("OpDecorate %memory1 Restrict") && !text.contains("NonWritable"), "{text}");
}

#[test]
fn storage_that_crosses_a_barrier_is_coherent() {
    let text = text_of(shader("exchange", &[STORAGE], |b| {
        let (index, first) = (thread(b), b.i32(0));
        store(b, index);
        gpu(b, GpuOp::Barrier, &[], 0);
        let word = gpu(b, GpuOp::Read(MemoryId(0)), &[first], 1)[0];
        store(b, word);
    }));
    assert!(text.contains("OpDecorate %memory0 Coherent"), "{text}");
    assert!(text.contains("OpControlBarrier %uint_2 %uint_2 %uint_328"), "{text}");
}

fn dividing(name: &str, precision: Precision, divisors: &[f32]) -> Shader {
    shader(name, &[STORAGE], |b| {
        let index = thread(b);
        let mut quotient = b.bitcast(index, Type::F32);
        for divisor in divisors {
            let divisor = b.bits(Type::F32, divisor.to_bits().into());
            quotient = b.float_op(FloatOp::Div, precision, &[quotient, divisor]);
        }
        let bits = b.bitcast(quotient, Type::I32);
        store(b, bits);
    })
}

#[test]
fn each_entry_has_only_the_features_that_it_uses() {
    let device = Profile::Desktop.device();
    let shuffling = shader("shuffle", &[STORAGE], |b| {
        let args = [thread(b), gpu(b, GpuOp::SubgroupSize, &[], 1)[0]];
        let word = gpu(b, GpuOp::ShuffleXor, &args, 1)[0];
        store(b, word);
    });
    let shaders = [dividing("full", Precision::Full, &[3.0]), shuffling];
    let (none, float32_modes) = (Features::default(), device.features.float32_modes);
    let expected = [Features { float32_modes, ..none }, Features { subgroup_shuffle: true, ..none }];
    assert_eq!(emit(&shaders, &device, None).unwrap().1, expected);
    let text = checked_text(&shaders, &device);
    assert_eq!(text.matches("SignedZeroInfNanPreserve 32").count(), 1);
    assert_eq!(text.matches("RoundingModeRTE 32").count(), 1);
}

#[test]
fn awkward_constants_and_names_are_valid() {
    let divisors = [0.1, -0.0, 1e30, 1e-45, -3e-39, f32::INFINITY, f32::NEG_INFINITY, f32::NAN, f32::from_bits(!0)];
    let mut shader = dividing("k", Precision::Relaxed, &divisors);
    shader.name = r#"a "quoted\" é"#.into();
    shader.memories[0].0 = "__rsov_entry_k".into();
    let text = text_of(shader);
    assert!(text.contains("%__rsov_entry_k = OpFunction"), "{text}");
    assert_eq!(text.matches("\"__rsov_entry_").count(), 1);
}

#[test]
fn a_module_may_have_no_entry_point() {
    let (words, _) = emit(&[], &Profile::Desktop.device(), None).unwrap();
    spirv_tools::val::create(Some(TargetEnv::Universal_1_3)).validate(&words, None).unwrap();
    assert!(!disassemble(&words).contains("OpEntryPoint"));
}

#[test]
fn a_shader_past_a_limit_is_named() {
    fn nest(b: &mut Builder<'_>, depth: i64) {
        let index = thread(b);
        let deeper = b.compare_int(Comparison::Ne, index, depth % 1000);
        store(b, index);
        if depth > 0 {
            b.when(deeper, |b| nest(b, depth - 1));
        }
    }
    let table = shader("table", &[STORAGE, Memory::Constant(vec![1; 70_000])], |b| {
        let index = thread(b);
        let word = gpu(b, GpuOp::Fetch(MemoryId(1)), &[index], 1)[0];
        store(b, word);
    });
    rsc_ir::with_deep_stack(|| {
        let deep = |depth| shader("deep", &[STORAGE], |b| nest(b, depth));
        for (shader, limit) in [(deep(1100), Limit::Nesting), (table, Limit::InstructionWords)] {
            let error = emit(&[deep(1000), shader], &Profile::Desktop.device(), None).unwrap_err();
            assert_eq!((error.shader, error.limit), (1, limit));
            assert!(error.to_string().contains(&limit.most().to_string()));
        }
    });
}
