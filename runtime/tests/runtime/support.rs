//! Contexts and scripts for the tests. Vulkan runs under the validation layers unless `RSC_VALIDATE=0`.

use rsc_runtime::{Context, ContextBuilder, DeviceChoice, Error, Program, Result, Script, Tuning};
use std::cell::RefCell;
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

pub fn random_bytes(seed: u64, count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// Runs `call`, and shows `on_line` what this thread logs meanwhile.
pub fn listening<T>(on_line: impl Fn(&str) + 'static, call: impl FnOnce() -> T) -> T {
    type Listener = Box<dyn Fn(&str)>;
    thread_local!(static LISTENER: RefCell<Option<Listener>> = None.into());
    struct Logger;
    impl log::Log for Logger {
        fn enabled(&self, _: &log::Metadata<'_>) -> bool {
            true
        }
        fn log(&self, record: &log::Record<'_>) {
            LISTENER.with_borrow(|listener| listener.iter().for_each(|it| it(&record.args().to_string())));
        }
        fn flush(&self) {}
    }
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Debug);
    }
    LISTENER.set(Some(Box::new(on_line)));
    let result = call();
    LISTENER.set(None);
    result
}

/// Functions `f0` to `f{depth}`, each of which calls the one before twice, so that inlining doubles their size.
pub fn doubling_calls(depth: u32) -> String {
    let twice = (1..=depth).map(|n| format!("static uint f{n}(uint s) {{ return f{}(f{0}(s)); }}\n", n - 1));
    format!("static uint f0(uint s) {{ return s * 3 + (s >> 7); }}\n{}", twice.collect::<String>())
}

/// Whether this is a process for the calling test alone. If not, runs one, which must succeed.
pub fn in_own_process() -> bool {
    if std::env::var_os("RSC_TEST_ALONE").is_some() {
        return true;
    }
    let mut words = std::env::var_os("RSC_EMULATOR").into_iter().chain([std::env::current_exe().unwrap().into()]);
    let mut command = std::process::Command::new(words.next().unwrap());
    command.args(words);
    let output = command.args(["--exact", std::thread::current().name().unwrap()]).env("RSC_TEST_ALONE", "1").output();
    let output = output.unwrap();
    assert!(output.status.success() && output.stdout.starts_with(b"\nrunning 1 test"), "{output:?}");
    false
}
