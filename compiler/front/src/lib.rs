//! The RenderScript front end of rsc: source text to IR.
//!
//! [`compile`] preprocesses, parses, checks and lowers a script. The crate does no I/O: a [`Loader`] gives it files.
//!
//! ```
//! use std::path::Path;
//!
//! use rsc_front::{Format, Options};
//!
//! let source = "#pragma version(1)\nfloat RS_KERNEL twice(float in) { return 2 * in }";
//! let loader = |_: &Path| Ok(source.into());
//! let (module, report) = rsc_front::compile(Path::new("twice.rs"), &Options::default(), loader);
//! assert!(module.is_none());
//! assert!(report.render(Format::Plain).contains("twice.rs:2:48"));
//! ```

#![forbid(unsafe_code)]

mod ast;
mod diagnostic;
mod lexer;
mod library;
mod limits;
mod literal;
mod options;
mod parser;
mod preprocessor;
mod render;
mod report;
mod sema;
mod session;
mod source;
mod symbol;
mod warning;

use std::path::Path;

use ast::TranslationUnit;
use diagnostic::Diagnostic;
pub use diagnostic::Severity;
pub use limits::SOURCE_BYTES as MAX_SOURCE_BYTES;
pub use options::{Loader, Options};
pub use report::{Format, Message, Report, ShownWarnings};
use session::Session;
pub use source::Position;
use source::Span;
pub use warning::{Warning, Warnings};

/// Compiles the script at `path`. There is a module unless the report has errors.
///
/// A script whose name ends in `.fs` is FilterScript.
pub fn compile(path: &Path, options: &Options, loader: impl Loader) -> (Option<rsc_ir::Module>, Report) {
    let (module, mut report) = run(path, options, loader, |session, mut script| {
        if !script.has_version {
            let error = Diagnostic::error(script.start, "missing pragma for version in source file");
            session.report(error.help("start the script with '#pragma version(1)'"));
        }
        script.pragmas.relaxed |= path.extension().is_some_and(|extension| extension == "fs");
        let items = parser::parse(session, script.tokens, &script.pack_switches)?;
        let module = sema::lower(&TranslationUnit { items, pragmas: script.pragmas }, session)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Some(rsc_ir::Module { name, doc: session.sources.file_doc(script.start).unwrap_or_default(), ..module })
    });
    report.module_files = module.as_ref().map(|module| module.files.clone()).unwrap_or_default();
    (module, report)
}

/// Preprocesses the script at `path`. There is text unless the report has errors.
pub fn preprocess(path: &Path, options: &Options, loader: impl Loader) -> (Option<String>, Report) {
    run(path, options, loader, |session, script| preprocessor::print(session, &script.tokens))
}

/// Preprocesses a script and hands it to `finish`, all on a stack that is deep enough for any tree.
fn run<T: Send>(
    path: &Path,
    options: &Options,
    mut loader: impl Loader,
    finish: impl FnOnce(&mut Session, preprocessor::Output) -> Option<T> + Send,
) -> (Option<T>, Report) {
    rsc_ir::with_deep_stack(move || {
        let mut session = Session::new(options);
        let levels = Options::OLDEST_API..=Options::NEWEST_API;
        let (script, files) = match options.target_api {
            Some(level) if level != 0 && !levels.contains(&level) => {
                let (oldest, newest) = levels.into_inner();
                let message = format!("target API {level} is not one of {oldest} to {newest}, or 0 for development");
                session.error(Span::NONE, message);
                Default::default()
            }
            _ => preprocessor::run(&mut session, path, options, &mut loader),
        };
        let result = script.and_then(|script| finish(&mut session, script)).filter(|_| !session.has_errors());
        (result, Report::new(path.display().to_string(), session, files))
    })
}
