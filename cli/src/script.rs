//! Turns a script's file into a module or a program, and prints the diagnostics.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use rsc_build::shared::{has_script_extension, read_source, report_compromises, scripts};
use rsc_front::{Format, Message, Report, Severity, ShownWarnings};
use rsc_ir::Module;
use rsc_ir::package::{self, Package};
use rsc_spirv::{Options, Program};
use serde_json::json;

use crate::options::{CodeOptions, MessageFormat, SourceOptions};
use crate::{console, files};

/// A failure whose diagnostics have been printed.
#[derive(Debug, thiserror::Error)]
#[error("the script has errors")]
pub struct Reported;

/// The scripts that arguments name, and options with which, as in Android's build, each folder is searched for headers.
pub fn find_all(paths: &[PathBuf], source: &SourceOptions) -> Result<(Vec<PathBuf>, SourceOptions)> {
    let mut source = source.clone();
    source.include.extend(paths.iter().filter(|path| path.is_dir()).cloned());
    Ok((scripts(paths, |file| !is_in_another_language(file)).map_err(anyhow::Error::msg)?, source))
}

/// Rust's files end in `.rs` too, and fragment shaders in `.fs`. Where there is doubt, a file counts as a script.
fn is_in_another_language(file: &Path) -> bool {
    let mut start = Vec::new();
    // A file that cannot be read is reported when it is compiled.
    let _ = File::open(file).and_then(|file| file.take(1 << 16).read_to_end(&mut start));
    let text = String::from_utf8_lossy(&start);
    let starts_a_line =
        |marks: &[&str]| text.lines().any(|line| marks.iter().any(|it| line.trim_start().starts_with(it)));
    let marks = ["fn ", "pub ", "use ", "mod ", "#[", "#![", "#version", "precision ", "uniform ", "gl_Frag"];
    starts_a_line(&marks) && !["#pragma version", "#pragma rs", "#include"].iter().any(|mark| text.contains(mark))
}

/// A script's IR, from its source or from a package.
pub struct Loaded {
    /// There is one unless the report has errors.
    pub module: Option<Module>,
    pub report: Report,
    /// For the back end. A package that was compiled with `-O0` keeps to that.
    pub options: Options,
}

impl Loaded {
    /// A file is a package if it starts as one or is named as one.
    pub fn from_file(file: &Path, source: &SourceOptions, code: &CodeOptions) -> Result<Self> {
        let (front, mut options, bytes) = (source.for_front_end(), code.for_back_end(), read_source(file));
        if file.extension() == Some("rspkg".as_ref()) || bytes.as_deref().is_ok_and(package::is_package) {
            let bytes = bytes.with_context(|| format!("cannot read {}", file.display()))?;
            let Package { module, optimize, .. } = package::read(&bytes).with_context(|| file.display().to_string())?;
            options.optimize &= optimize;
            return Ok(Self { module: Some(module), report: Report::for_package(file, &front), options });
        }
        // The script may be a pipe, which cannot be read twice.
        let mut unread = Some(bytes);
        let loader = |path: &Path| unread.take_if(|_| path == file).unwrap_or_else(|| read_source(path));
        let (module, report) = rsc_front::compile(file, &front, loader);
        Ok(Self { module, report, options })
    }
}

/// Compiles a script in order to run it, and prints its diagnostics.
pub fn to_run(file: &Path, source: &SourceOptions, code: &CodeOptions, may_use_gpu: bool) -> Result<(Module, Options)> {
    let Loaded { module, mut report, options } = Loaded::from_file(file, source, code)?;
    let mut untuned = options;
    untuned.optimize = false;
    if let Some(module) = module.as_ref().filter(|_| may_use_gpu && !source.no_warnings)
        // Tuning every kernel would delay the first launch, and matters only where it may remove a compromise.
        && Program::new(module.clone(), untuned).compromises().next().is_some()
    {
        // The runtime denies a fallback, since a kernel that no step launches does no harm.
        report_compromises(&Program::new(module.clone(), options), false, &mut report);
    }
    Ok((conclude(module, &report, source)?, options))
}

/// Refuses an output that would overwrite one of the files that were read.
pub fn protect_sources(output: &Path, sources: &[PathBuf]) -> Result<()> {
    let target = files::destination(output)?;
    let is_source = sources.iter().any(|source| source.canonicalize().is_ok_and(|source| source == target));
    ensure!(!is_source, "cannot write {}: it is a source of this script", output.display());
    // `-o *.rs`, or a slip of the tab key, must cost no script.
    let is_header = target.extension().is_some_and(|extension| extension == "rsh" || extension == "h");
    let is_script = target.is_file() && (is_header || has_script_extension(&target));
    ensure!(!is_script, "cannot write {}: it would replace a script; delete that first", output.display());
    Ok(())
}

/// Prints the diagnostics that no earlier script has had, and gives the result unless one of them is an error.
pub fn conclude<T>(result: Option<T>, report: &Report, options: &SourceOptions) -> Result<T> {
    static SHOWN: LazyLock<Mutex<ShownWarnings>> = LazyLock::new(Mutex::default);
    let render = |message: Message<'_>| match options.message_format {
        MessageFormat::Json => json_line(&message),
        MessageFormat::Human => message.render(if console::has_color() { Format::Color } else { Format::Plain }),
    };
    let mut shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let messages = report.messages().filter(|message| shown.is_new(message, Path::canonicalize));
    console::note_text(&messages.map(render).collect::<String>());
    Ok(result.filter(|_| !report.has_errors()).ok_or(Reported)?)
}

fn json_line(message: &Message<'_>) -> String {
    let notes = message.notes().map(|(place, text)| match place {
        Some(at) => json!({"message": text, "file": at.file, "line": at.line, "column": at.column}),
        None => json!({"message": text}),
    });
    let at = message.position();
    let object = json!({
        "severity": if message.severity() == Severity::Error { "error" } else { "warning" },
        "message": message.text(),
        "file": at.file,
        "line": at.line,
        "column": at.column,
        "notes": notes.collect::<Vec<_>>(),
        "help": message.help(),
        "name": message.warning().map(|kind| kind.to_string()),
        "rendered": message.render(Format::Plain),
    });
    format!("{object}\n")
}
