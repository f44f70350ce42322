//! The driver's behaviour on the best Vulkan device.
//!
//! The validation layers are on, and any message fails, unless `RSC_VALIDATE=0`. Only the tests in `foreign` need
//! other programs: `glslangValidator`, `spirv-link` and `spirv-val`.

mod devices;
mod faults;
mod foreign;
mod kernels;
mod lifetimes;
mod modules;
mod ordering;
mod transfers;
mod workarounds;

use fastrand::Rng;
use rsc_driver::{Access, Binding, Buffer, Device, Module, Options, Pipeline, Result};
use rspirv::spirv::StorageClass;

/// Fails on the errors that no call can return, such as the layers' list of leaks when a device closes.
struct AbortOnError;

impl log::Log for AbortOnError {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.level() == log::Level::Error && std::thread::current().name() != Some(EXPECTS_ERRORS)
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            // The harness would swallow `eprintln!`.
            let message = format!("{:?}: {}\n", std::thread::current().name(), record.args());
            std::io::Write::write_all(&mut std::io::stderr(), message.as_bytes()).unwrap();
            std::process::abort();
        }
    }

    fn flush(&self) {}
}

/// The name of a thread that may log errors.
const EXPECTS_ERRORS: &str = "expects errors";

fn options() -> Options {
    if log::set_logger(&AbortOnError).is_ok() {
        log::set_max_level(log::LevelFilter::Error);
    }
    let mut options = Options::from_env().unwrap();
    options.cache_folder = None;
    options.validate |= std::env::var_os("RSC_VALIDATE").is_none();
    options
}

fn open(change: impl FnOnce(&mut Options)) -> Device {
    let mut options = options();
    change(&mut options);
    Device::open(&options).unwrap()
}

/// The device as it is, with staged memory, and with nothing optional either.
fn each_device() -> impl Iterator<Item = Device> {
    let modes = [(false, false), (true, false), (true, true)];
    modes.into_iter().map(|mode| open(|options| (options.staged, options.portable) = mode))
}

fn upload(device: &Device, words: &[u32]) -> Buffer {
    let buffer = device.buffer(4 * words.len() as u64).unwrap();
    buffer.upload(0, &words.iter().flat_map(|word| word.to_ne_bytes()).collect::<Vec<_>>()).unwrap();
    buffer
}

fn bytes(buffer: &Buffer) -> Result<Vec<u8>> {
    let mut bytes = vec![0xee; buffer.size() as usize];
    buffer.download(0, &mut bytes).map(|()| bytes)
}

fn words(buffer: &Buffer) -> Vec<u32> {
    bytes(buffer).unwrap().as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
}

/// [`kernels::affine`] on a device.
#[derive(Clone)]
struct Affine(Device, Pipeline);

impl Affine {
    fn new(device: &Device) -> Self {
        let module = Module::from_words(&kernels::affine(StorageClass::Uniform, 0)).unwrap();
        Self(device.clone(), device.pipeline(&module, None, &[]).unwrap())
    }

    fn run(&self, input: &Buffer, output: &Buffer, factor: u32, addend: u32) -> Result<()> {
        let factor = factor.to_ne_bytes();
        let bindings = [
            Binding::buffer(0, input, Access::Read),
            Binding::buffer(1, output, Access::Write),
            Binding::bytes(2, &factor),
        ];
        self.dispatch(&bindings, addend, (output.size() / 4) as u32 / kernels::GROUP)
    }

    fn dispatch(&self, bindings: &[Binding<'_>], addend: u32, groups: u32) -> Result<()> {
        // SAFETY: the kernel writes only binding 1, which each caller declares, and has no arrays of its own.
        unsafe { self.0.dispatch(&self.1, bindings, &addend.to_ne_bytes(), [groups, 1, 1]) }
    }
}

fn random_bytes(random: &mut Rng, count: u64) -> Vec<u8> {
    (0..count).map(|_| random.u8(..)).collect()
}
