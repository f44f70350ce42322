//! The self-test's shaders, each with its buffer before and after. Operands come from the buffer, so nothing folds.

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, GlslStd450Op, MemorySemantics, Op, Scope, StorageClass};

use super::assembler::Assembler;
use crate::types::{Check, DeviceInfo, FloatControls};

pub(crate) const GROUPS: u32 = 4;
/// The most that every device allows.
const GROUP_SIZE: u32 = 128;
const THREADS: u32 = GROUPS * GROUP_SIZE;

/// The maker whose instruction set defines a conversion that is out of range.
const NVIDIA: u32 = 0x10de;

/// The operands on which an operation is tried, if it is to be exact for all.
const SAMPLES: u32 = 128;

/// A shader that touches only the words of binding 0.
#[derive(Hash)]
pub(crate) struct Probe {
    pub code: Vec<u32>,
    pub initial: Vec<u32>,
    /// What a word must hold afterwards, by position.
    expected: Vec<(Check, usize, u32)>,
}

impl Probe {
    /// Everything but `DenormPreserve` and doubles, which take shaders of their own.
    pub fn general(device: &DeviceInfo) -> Self {
        let mut writer = Writer::new();
        writer.ask_for(FloatControls { denorm_preserve: false, ..device.features.float_controls32 }, 32);
        let thread = writer.thread();
        writer.integers();
        writer.atomics(thread);
        writer.byte_stores(thread);
        writer.workgroup_memory(thread);
        if device.subgroup.basic && device.subgroup.shuffle && device.subgroup.full {
            writer.subgroups();
        }
        writer.rounding();
        writer.division(thread);
        writer.specials();
        writer.subnormals(Check::Subnormals);
        if device.vendor_id == NVIDIA && device.features.int8 {
            writer.saturating_bytes();
        }
        writer.finish()
    }

    pub fn denorm_preserve() -> Self {
        let mut writer = Writer::new();
        writer.ask_for(FloatControls { denorm_preserve: true, ..FloatControls::default() }, 32);
        writer.subnormals(Check::DenormPreserve);
        writer.finish()
    }

    pub fn doubles(device: &DeviceInfo) -> Self {
        let mut writer = Writer::new();
        writer.code.capability(Capability::Float64);
        writer.ask_for(device.features.float_controls64, 64);
        let thread = writer.thread();
        let edges = [[f64::from_bits(3), 0.5], [1e-160, 1e-150], [1e300, 1e-300], [-0.0, 3.0], [f64::INFINITY, 7.0]];
        let pairs: Vec<_> = edges.into_iter().chain(irregular_pairs()).take(SAMPLES as usize).collect();
        for op in [Some(Op::FAdd), Some(Op::FMul), Some(Op::FDiv), None] {
            let rows = pairs.iter().map(|&[a, b]| [a, b, exact(op, a, b)].map(f64::to_bits));
            writer.expect_rows(Check::Doubles, thread, op, 64, rows);
        }
        writer.finish()
    }

    /// The checks that it makes and that these words pass.
    pub fn passed(&self, words: &[u32]) -> Vec<Check> {
        let passes = |&check: &Check| {
            let mut own = self.expected.iter().filter(|expected| expected.0 == check).peekable();
            own.peek().is_some() && own.all(|&(_, position, value)| words[position] == value)
        };
        Check::ALL.into_iter().filter(passes).collect()
    }
}

/// Operands whose quotients and roots are seldom exact.
fn irregular_pairs() -> impl Iterator<Item = [f64; 2]> {
    (1..=SAMPLES).map(f64::from).map(|n| [n * n / 7.0 + 0.1, 1000.0 / (n + 0.3)])
}

/// An operation's result; with none, the square root of the first operand.
fn exact(op: Option<Op>, a: f64, b: f64) -> f64 {
    match op {
        Some(Op::FAdd) => a + b,
        Some(Op::FMul) => a * b,
        Some(_) => a / b,
        None => a.sqrt(),
    }
}

struct Writer {
    code: Assembler,
    uint: u32,
    float: u32,
    buffer: u32,
    initial: Vec<u32>,
    expected: Vec<(Check, usize, u32)>,
}

impl Writer {
    fn new() -> Self {
        let mut code = Assembler::new(GROUP_SIZE);
        let (uint, float, buffer) = (code.uint(), code.ty(Op::TypeFloat, &[32]), code.buffer());
        Self { code, uint, float, buffer, initial: Vec::new(), expected: Vec::new() }
    }

    fn finish(self) -> Probe {
        Probe { code: self.code.finish(), initial: self.initial, expected: self.expected }
    }

    fn ask_for(&mut self, controls: FloatControls, width: u32) {
        use {Capability as C, ExecutionMode as M};
        let modes = [
            (controls.round_to_even, C::RoundingModeRTE, M::RoundingModeRTE),
            (controls.signed_zero_inf_nan_preserve, C::SignedZeroInfNanPreserve, M::SignedZeroInfNanPreserve),
            (controls.denorm_preserve, C::DenormPreserve, M::DenormPreserve),
        ];
        for (_, capability, mode) in modes.into_iter().filter(|mode| mode.0) {
            self.code.float_control(capability, mode, width);
        }
    }

    fn thread(&mut self) -> u32 {
        let uint3 = self.code.ty(Op::TypeVector, &[self.uint, 3]);
        let coordinates = self.code.built_in(BuiltIn::GlobalInvocationId, uint3);
        self.code.value(Op::CompositeExtract, self.uint, &[coordinates, 0])
    }

    fn integers(&mut self) {
        for (op, a, b, result) in [
            (Op::IMul, 0x9e37_79b9, 0x0101_0101, 0x9e37_79b9_u32.wrapping_mul(0x0101_0101)),
            (Op::SDiv, -2_000_000_001_i32 as u32, 7, (-2_000_000_001_i32 / 7) as u32),
            (Op::UDiv, u32::MAX, 65_537, 65_535),
            (Op::ShiftRightArithmetic, 1 << 31, 31, u32::MAX),
        ] {
            let operands = [self.input(a), self.input(b)];
            let value = self.code.value(op, self.uint, &operands);
            self.expect(Check::Integers, value, result);
        }
    }

    fn atomics(&mut self, thread: u32) {
        let centred = self.with(Op::ISub, thread, 100);
        for (op, value, result) in [
            (Op::AtomicIAdd, thread, THREADS * (THREADS - 1) / 2),
            (Op::AtomicSMin, centred, -100_i32 as u32),
            (Op::AtomicUMax, thread, THREADS - 1),
        ] {
            let target = self.result(Check::Atomics, 0, result);
            self.atomic(op, target, value);
        }
        // Exactly one invocation swaps the 1 for a 0.
        let token = self.result(Check::Atomics, 1, 0);
        let [scope, zero, one] = [Scope::Device as u32, 0, 1].map(|value| self.code.constant(value));
        let taken = self.code.value(Op::AtomicCompareExchange, self.uint, &[token, scope, zero, zero, zero, one]);
        let winners = self.result(Check::Atomics, 0, 1);
        self.atomic(Op::AtomicIAdd, winners, taken);
    }

    fn byte_stores(&mut self, thread: u32) {
        let first = self.initial.len() as u32;
        for word in 0..THREADS / 4 {
            let bytes = [0, 1, 2, 3].map(|byte| (4 * word + byte) as u8);
            self.expected.push((Check::ByteStores, self.initial.len(), u32::from_le_bytes(bytes)));
            self.initial.push(0xa5a5_a5a5);
        }
        let (word, lane) = (self.with(Op::ShiftRightLogical, thread, 2), self.with(Op::BitwiseAnd, thread, 3));
        let (index, shift) = (self.with(Op::IAdd, word, first), self.with(Op::IMul, lane, 8));
        let bytes = [self.code.constant(0xff), self.with(Op::BitwiseAnd, thread, 0xff)];
        let [mask, value] = bytes.map(|byte| self.code.value(Op::ShiftLeftLogical, self.uint, &[byte, shift]));
        let (target, others) = (self.word(index), self.code.value(Op::Not, self.uint, &[mask]));
        self.atomic(Op::AtomicAnd, target, others);
        self.atomic(Op::AtomicOr, target, value);
    }

    fn workgroup_memory(&mut self, thread: u32) {
        let length = self.code.constant(GROUP_SIZE);
        let array = self.code.ty(Op::TypeArray, &[self.uint, length]);
        let shared = self.code.variable(StorageClass::Workgroup, array);
        let partner = self.with(Op::BitwiseXor, thread, GROUP_SIZE - 1);
        let [own, theirs] = [thread, partner].map(|thread| {
            let index = self.with(Op::BitwiseAnd, thread, GROUP_SIZE - 1);
            self.code.word_in(StorageClass::Workgroup, &[shared, index])
        });
        self.code.statement(Op::Store, &[own, thread]);
        let semantics = (MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY).bits();
        let operands = [Scope::Workgroup as u32, Scope::Workgroup as u32, semantics].map(|it| self.code.constant(it));
        self.code.statement(Op::ControlBarrier, &operands);
        let seen = self.code.value(Op::Load, self.uint, &[theirs]);
        self.expect_same(Check::WorkgroupMemory, seen, partner);
    }

    fn subgroups(&mut self) {
        self.code.capability(Capability::GroupNonUniform);
        self.code.capability(Capability::GroupNonUniformShuffle);
        let facts = [BuiltIn::SubgroupSize, BuiltIn::SubgroupLocalInvocationId];
        let [size, lane] = facts.map(|fact| self.code.built_in(fact, self.uint));
        let (scope, last) = (self.code.constant(Scope::Subgroup as u32), self.with(Op::ISub, size, 1));
        let seen = self.code.value(Op::GroupNonUniformShuffleXor, self.uint, &[scope, lane, last]);
        let opposite = self.code.value(Op::ISub, self.uint, &[last, lane]);
        self.expect_same(Check::Subgroups, seen, opposite);
    }

    fn rounding(&mut self) {
        const ULP: f32 = f32::EPSILON;
        // Ties go to the even side, down and up.
        self.expect_arithmetic(Check::Rounding, Op::FAdd, [1.0, ULP / 2.0], 1.0);
        self.expect_arithmetic(Check::Rounding, Op::FAdd, [1.0 + ULP, ULP / 2.0], 1.0 + 2.0 * ULP);
        self.expect_arithmetic(Check::Rounding, Op::FMul, [1.0 + ULP, 1.5], 1.5 + 2.0 * ULP);
        let whole = self.input((1 << 24) + 3);
        let converted = self.code.value(Op::ConvertUToF, self.float, &[whole]);
        self.expect_float(Check::Rounding, converted, 16_777_220.0);

        // The square of 1 + 2^-12 ends in 2^-24, which only a single rounding keeps.
        let terms = [1.0 + 1.0 / 4096.0, 1.0 + 1.0 / 4096.0, -1.0 - 1.0 / 2048.0];
        let [a, b, c] = terms.map(|term| self.float_input(term));
        let product = self.exactly(Op::FMul, [a, b]);
        let sum = self.exactly(Op::FAdd, [product, c]);
        self.expect_float(Check::Rounding, sum, 0.0);
        let operands = terms.map(|term| self.float_input(term));
        let fused = self.code.extended(GlslStd450Op::Fma as u32, self.float, &operands);
        self.code.decorate(fused, Decoration::NoContraction, &[]);
        self.expect_float(Check::FusedFma, fused, ULP / 2.0);
    }

    fn division(&mut self, thread: u32) {
        for op in [Some(Op::FDiv), None] {
            // A double has the digits to be rounded again without harm.
            let pairs = irregular_pairs().map(|pair| pair.map(|operand| f64::from(operand as f32)));
            let rows = pairs.map(|[a, b]| [a, b, exact(op, a, b)].map(|number| (number as f32).to_bits().into()));
            self.expect_rows(Check::Division, thread, op, 32, rows);
        }
    }

    /// Shares out [`SAMPLES`] rows among the invocations: the bits of two floats, and of their [`exact`] result.
    fn expect_rows(
        &mut self,
        check: Check,
        thread: u32,
        op: Option<Op>,
        width: u32,
        rows: impl Iterator<Item = [u64; 3]>,
    ) {
        let (first, words) = (self.initial.len() as u32, width / 32);
        let split = |bits: u64| (0..words).map(move |word| (bits >> (32 * word)) as u32);
        for [a, b, result] in rows {
            self.initial.extend(split(a).chain(split(b)));
            split(result).for_each(|word| {
                self.expected.push((check, self.initial.len(), word));
                self.initial.push(!word);
            });
        }
        let row = self.with(Op::BitwiseAnd, thread, SAMPLES - 1);
        let start = self.with(Op::IMul, row, 3 * words);
        let pointer = |offset| {
            let index = self.with(Op::IAdd, start, first + offset);
            self.word(index)
        };
        let pointers: Vec<_> = (0..3 * words).map(pointer).collect();

        let (code, uint, words) = (&mut self.code, self.uint, words as usize);
        let (float, bits) =
            (code.ty(Op::TypeFloat, &[width]), if words == 1 { uint } else { code.ty(Op::TypeVector, &[uint, 2]) });
        let [a, b] = [0, words].map(|at| {
            let loaded: Vec<_> = pointers[at..at + words].iter().map(|&it| code.value(Op::Load, uint, &[it])).collect();
            let whole = if words == 1 { loaded[0] } else { code.value(Op::CompositeConstruct, bits, &loaded) };
            code.value(Op::Bitcast, float, &[whole])
        });
        let result = match op {
            Some(op) => code.value(op, float, &[a, b]),
            None => code.extended(GlslStd450Op::Sqrt as u32, float, &[a]),
        };
        code.decorate(result, Decoration::NoContraction, &[]);
        let result = code.value(Op::Bitcast, bits, &[result]);
        for (lane, &pointer) in (0..).zip(&pointers[2 * words..]) {
            let word = if words == 1 { result } else { code.value(Op::CompositeExtract, uint, &[result, lane]) };
            code.statement(Op::Store, &[pointer, word]);
        }
    }

    fn specials(&mut self) {
        let boolean = self.code.ty(Op::TypeBool, &[]);
        let [infinity, another, negative_zero, zero] =
            [f32::INFINITY, f32::INFINITY, -0.0, 0.0].map(|value| self.float_input(value));
        let sum = self.exactly(Op::FAdd, [negative_zero, zero]);
        self.expect_float(Check::Specials, sum, 0.0);
        for (op, other) in [(Op::FMul, zero), (Op::FSub, another)] {
            let nan = self.exactly(op, [infinity, other]);
            let unordered = self.code.value(Op::FUnordNotEqual, boolean, &[nan, nan]);
            let [yes, no] = [1, 0].map(|value| self.code.constant(value));
            let answer = self.code.value(Op::Select, self.uint, &[unordered, yes, no]);
            self.expect(Check::Specials, answer, 1);
        }
    }

    fn subnormals(&mut self, check: Check) {
        let least = f32::from_bits(1);
        self.expect_arithmetic(check, Op::FMul, [f32::MIN_POSITIVE, 0.5], f32::MIN_POSITIVE / 2.0);
        self.expect_arithmetic(check, Op::FMul, [least, 8_388_608.0], f32::MIN_POSITIVE);
        self.expect_arithmetic(check, Op::FAdd, [least, least], 2.0 * least);
    }

    fn saturating_bytes(&mut self) {
        self.code.capability(Capability::Int8);
        let byte = self.code.ty(Op::TypeInt, &[8, 0]);
        for value in [-3.0, 0.9, 254.9, 256.0, 1e30, f32::NEG_INFINITY, f32::NAN] {
            let float = self.float_input(value);
            let narrow = self.code.value(Op::ConvertFToU, byte, &[float]);
            let word = self.code.value(Op::UConvert, self.uint, &[narrow]);
            self.expect(Check::SaturatingBytes, word, (value as u8).into());
        }
    }

    fn word(&mut self, index: u32) -> u32 {
        let member = self.code.constant(0);
        self.code.word_in(StorageClass::StorageBuffer, &[self.buffer, member, index])
    }

    fn new_word(&mut self, initial: u32) -> u32 {
        let index = self.code.constant(self.initial.len() as u32);
        self.initial.push(initial);
        self.word(index)
    }

    fn input(&mut self, bits: u32) -> u32 {
        let pointer = self.new_word(bits);
        self.code.value(Op::Load, self.uint, &[pointer])
    }

    fn float_input(&mut self, value: f32) -> u32 {
        let bits = self.input(value.to_bits());
        self.code.value(Op::Bitcast, self.float, &[bits])
    }

    /// A pointer to a new word, which must end up as `expected`.
    fn result(&mut self, check: Check, initial: u32, expected: u32) -> u32 {
        self.expected.push((check, self.initial.len(), expected));
        self.new_word(initial)
    }

    fn with(&mut self, op: Op, value: u32, constant: u32) -> u32 {
        let constant = self.code.constant(constant);
        self.code.value(op, self.uint, &[value, constant])
    }

    fn exactly(&mut self, op: Op, operands: [u32; 2]) -> u32 {
        let value = self.code.value(op, self.float, &operands);
        self.code.decorate(value, Decoration::NoContraction, &[]);
        value
    }

    fn atomic(&mut self, op: Op, pointer: u32, value: u32) {
        let [scope, relaxed] = [Scope::Device as u32, 0].map(|value| self.code.constant(value));
        self.code.value(op, self.uint, &[pointer, scope, relaxed, value]);
    }

    /// Every invocation stores the same value.
    fn expect(&mut self, check: Check, value: u32, expected: u32) {
        let pointer = self.result(check, !expected, expected);
        self.code.statement(Op::Store, &[pointer, value]);
    }

    fn expect_float(&mut self, check: Check, value: u32, expected: f32) {
        let bits = self.code.value(Op::Bitcast, self.uint, &[value]);
        self.expect(check, bits, expected.to_bits());
    }

    fn expect_arithmetic(&mut self, check: Check, op: Op, operands: [f32; 2], expected: f32) {
        let operands = operands.map(|operand| self.float_input(operand));
        let value = self.exactly(op, operands);
        self.expect_float(check, value, expected);
    }

    /// The two values are equal in every invocation, of which at least one runs.
    fn expect_same(&mut self, check: Check, a: u32, b: u32) {
        let difference = self.code.value(Op::BitwiseXor, self.uint, &[a, b]);
        let marked = self.with(Op::BitwiseOr, difference, 1 << 31);
        let target = self.result(check, 0, 1 << 31);
        self.atomic(Op::AtomicOr, target, marked);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_word_fails_its_own_check_and_a_shader_that_never_ran_fails_all() {
        let probe = Probe::general(&DeviceInfo::default());
        let mut right = probe.initial.clone();
        probe.expected.iter().for_each(|&(_, position, value)| right[position] = value);
        let all = probe.passed(&right);
        assert_eq!(all.len(), Check::ALL.len() - 4, "all but subgroups, doubles, bytes and DenormPreserve are tried");
        for &(check, position, _) in &probe.expected {
            let mut words = right.clone();
            words[position] ^= 1;
            assert!(probe.passed(&words).iter().eq(all.iter().filter(|&&other| other != check)));
        }
        assert_eq!(probe.passed(&probe.initial), []);
    }
}
