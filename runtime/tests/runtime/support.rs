//! Contexts and scripts for the tests. Vulkan runs under the validation layers unless `RSC_VALIDATE=0`.

use rsc_runtime::{Context, ContextBuilder, DeviceChoice, Error, Program, Result, Script, Tuning};
use std::fmt::Debug;
use std::sync::LazyLock;

pub fn host_builder() -> ContextBuilder {
    Context::builder().device(DeviceChoice::Host)
}

pub fn vulkan_builder() -> ContextBuilder {
    let builder = Context::builder().device(DeviceChoice::Vulkan).tuning(Tuning::Immediate);
    if std::env::var_os("RSC_VALIDATE").is_some() { builder } else { builder.validate(true) }
}

pub fn staged_builder() -> ContextBuilder {
    vulkan_builder().staged(true)
}

/// The host engine, then Vulkan with the device's own kind of memory and with staged memory. Neither falls back.
pub fn builders() -> [ContextBuilder; 3] {
    [host_builder(), vulkan_builder().deny_fallback(true), staged_builder().deny_fallback(true)]
}

/// A context that tests share. One that provokes a fault or reads counters needs its own.
pub fn host() -> Context {
    static SHARED: LazyLock<Context> = LazyLock::new(|| host_builder().build().unwrap());
    SHARED.clone()
}

/// As [`host`], on Vulkan. A kernel that would fall back fails.
pub fn vulkan() -> Context {
    static SHARED: LazyLock<Context> = LazyLock::new(|| vulkan_builder().deny_fallback(true).build().unwrap());
    SHARED.clone()
}

pub fn engines() -> [Context; 2] {
    [host(), vulkan()]
}

/// Both engines, and staged memory too.
pub fn contexts() -> [Context; 3] {
    static STAGED: LazyLock<Context> = LazyLock::new(|| staged_builder().deny_fallback(true).build().unwrap());
    let [host, vulkan] = engines();
    [host, vulkan, STAGED.clone()]
}

/// Gives the bytes uploaded, the bytes downloaded and the waits from now on.
pub fn traffic_meter(context: &Context) -> impl Fn() -> [u64; 3] + use<> {
    // A software device is probed once for a limit on loops, which is no traffic of the test's.
    context.vulkan_device().unwrap().loop_limit().unwrap();
    let (context, start) = (context.clone(), context.counters());
    move || {
        let now = context.counters();
        [
            now.bytes_uploaded - start.bytes_uploaded,
            now.bytes_downloaded - start.bytes_downloaded,
            now.waits - start.waits,
        ]
    }
}

/// Compiles `source` as `test.rscript`, after a first line with the version pragma.
pub fn program(source: &str) -> Program {
    Program::compile("test.rscript", &format!("#pragma version(1)\n{source}")).unwrap_or_else(|error| panic!("{error}"))
}

pub fn script(context: &Context, source: &str) -> Script {
    Script::new(context, &program(source)).unwrap()
}

/// An instance of `source` in each of [`contexts`].
pub fn scripts(source: &str) -> [(Context, Script); 3] {
    let program = program(source);
    contexts().map(|context| (context.clone(), Script::new(&context, &program).unwrap()))
}

/// Asserts that `result` is an error whose message has all these parts.
#[track_caller]
pub fn assert_fails<T: Debug>(result: Result<T>, parts: &[&str]) -> Error {
    let error = result.expect_err("the call should fail");
    for part in parts {
        assert!(error.to_string().contains(part), "`{part}` is missing from: {error}");
    }
    error
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn next(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 32) as u32
    }

    pub fn below(&mut self, end: u32) -> u32 {
        self.next() % end
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        (0..count).map(|_| self.next() as u8).collect()
    }
}
