//! `rsc test`: runs the `RUN:` lines of files, as LLVM's lit would.

mod filecheck;
mod script;
mod tools;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use walkdir::WalkDir;

use crate::console::{self, Progress};
use crate::script::Reported;
use crate::syntax::assignment;
use crate::words::count;
use script::Settings;
pub use tools::act;

const EXAMPLES: &str = "\
A test is a script, or a .test file, with lines such as these. Each RUN line runs in Bash, in an empty folder.
  // RUN: %run --in %S/photo.png --out %t.png && rsc compare %t.png %S/expected.png --tolerance 1
  // RUN: %run --kernel ramp --size 3 --out @a --get @a | FileCheck %s
  // CHECK: [0,1,2]

Example:
  rsc test kernels";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The tests, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What %device stands for, each in turn [default: host, and vulkan if there is a Vulkan device]
    #[arg(long)]
    device: Vec<String>,
    /// Make %NAME stand for VALUE
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = assignment::<String, String>)]
    define: Vec<(String, String)>,
    /// Look for commands in this folder first
    #[arg(long, value_name = "DIR")]
    path: Vec<PathBuf>,
    /// The tests that run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Fail a RUN line that takes longer
    #[arg(long, value_name = "SECONDS", default_value = "600")]
    timeout: u32,
}

pub fn run(args: &Args) -> Result<()> {
    let files = test_files(&args.paths)?;
    let links = tempfile::tempdir().context("cannot make a temporary folder")?;
    tools::install(links.path()).context("cannot set up FileCheck")?;
    let mut folders = args.path.iter().map(std::path::absolute).collect::<Result<Vec<_>, _>>()?;
    folders.push(links.path().to_owned());
    folders.extend(env::var_os("PATH").iter().flat_map(env::split_paths).chain(["/usr/bin".into(), "/bin".into()]));
    let settings = Settings {
        devices: if args.device.is_empty() { usual_devices() } else { args.device.clone() },
        definitions: &args.define,
        path: env::join_paths(folders)?,
        time_limit: Duration::from_secs(args.timeout.into()),
    };

    let (progress, next, failures) = (Progress::start(), AtomicUsize::new(0), AtomicUsize::new(0));
    progress.count(files.len());
    let work = || {
        while let Some(file) = files.get(next.fetch_add(1, Relaxed)) {
            let report = match script::run(file, &settings) {
                Ok(()) => format!("PASS: {}", file.display()),
                Err(error) => {
                    failures.fetch_add(1, Relaxed);
                    format!("FAIL: {}\n{}\n", file.display(), format!("{error:#}").trim_end())
                }
            };
            // The total below reports a standard output that cannot be written.
            let _ = console::print(report);
            progress.advance(file.display());
        }
    };
    let jobs = args.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get).min(files.len());
    thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(work))));
    drop(progress);
    let failed = failures.into_inner();
    console::print(format_args!("{}: {} passed, {failed} failed", count(files.len(), "test"), files.len() - failed))?;
    ensure!(failed == 0, Reported);
    Ok(())
}

fn usual_devices() -> Vec<String> {
    if rsc_runtime::devices().iter().any(|device| device.vulkan.is_some()) {
        return vec!["host".into(), "vulkan".into()];
    }
    log::warn!("there is no Vulkan device, so the tests run on the host engine alone");
    vec!["host".into()]
}

/// The files that are named. In a folder, outside those called `Inputs`: `.test` files, and scripts with a `RUN:` line.
fn test_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        let (before, walk) = (files.len(), WalkDir::new(path).sort_by_file_name().into_iter());
        let is_left_out = |name: &[u8]| name == b"Inputs" || name.starts_with(b".");
        for entry in walk.filter_entry(|it| it.depth() == 0 || !is_left_out(it.file_name().as_encoded_bytes())) {
            let entry = entry?;
            let has_run_line = || fs::read(entry.path()).map_or(true, |text| text.windows(4).any(|it| it == b"RUN:"));
            let is_test = match entry.path().extension().and_then(|extension| extension.to_str()) {
                _ if entry.path().is_dir() => false,
                Some("rs" | "rscript" | "fs") if entry.depth() > 0 => has_run_line(),
                extension => entry.depth() == 0 || extension == Some("test"),
            };
            files.extend(is_test.then(|| entry.into_path()));
        }
        ensure!(files.len() > before, "{} holds no tests: no script there has a `RUN:` line", path.display());
    }
    Ok(files)
}
