//! Finds, reads and opens files.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Fatal, Lexed, OpenFile, Preprocessor, Result, predefined};
use crate::diagnostic::Diagnostic;
use crate::lexer::{self, Kind, Token};
use crate::limits;
use crate::options::Loader;
use crate::source::{Origin, Span, Text};

/// What is known of the files of a compile.
pub(super) struct Headers<'a> {
    loader: &'a mut dyn Loader,
    folders: &'a [PathBuf],
    loaded: FxHashMap<PathBuf, Option<Rc<Lexed>>>,
    /// The files that have said `#pragma once`, or been named by `#import`.
    included_once: Vec<Rc<Lexed>>,
    openings: usize,
    bytes_opened: usize,
    tokens_opened: usize,
    names: usize,
    pub files_read: Vec<PathBuf>,
}

impl<'a> Headers<'a> {
    pub fn new(loader: &'a mut dyn Loader, folders: &'a [PathBuf]) -> Self {
        Self {
            loader,
            folders,
            loaded: FxHashMap::default(),
            included_once: Vec::new(),
            openings: 0,
            bytes_opened: 0,
            tokens_opened: 0,
            names: 0,
            files_read: Vec::new(),
        }
    }
}

/// The operand of `#include`.
pub(super) struct HeaderName {
    name: String,
    is_quoted: bool,
    span: Span,
}

fn too_much_source(at: Span) -> Fatal {
    let (mebibytes, tokens) = (limits::SOURCE_BYTES >> 20, limits::TOKENS);
    Fatal::new(at, format!("the script and its headers are past the limit of {mebibytes} MiB or {tokens} tokens"))
}

impl Preprocessor<'_> {
    pub(super) fn load_script(&mut self, path: &Path) -> Result<Rc<Lexed>> {
        let missing = || Fatal::new(Span::NONE, format!("cannot read '{}': no such file", path.display()));
        self.load(path.to_owned(), Span::NONE)?.ok_or_else(missing)
    }

    fn load(&mut self, path: PathBuf, at: Span) -> Result<Option<Rc<Lexed>>> {
        if let Some(known) = self.headers.loaded.get(&path) {
            return Ok(known.clone());
        }
        let lexed = match self.headers.loader.load(&path) {
            Ok(bytes) => {
                self.headers.files_read.push(path.clone());
                Some(self.lex(path.clone(), &bytes, at)?)
            }
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => None,
            Err(error) => return Err(Fatal::new(at, format!("cannot read '{}': {error}", path.display()))),
        };
        self.headers.loaded.insert(path, lexed.clone());
        Ok(lexed)
    }

    pub(super) fn lex(&mut self, path: PathBuf, bytes: &[u8], at: Span) -> Result<Rc<Lexed>> {
        // A byte that is not UTF-8 grows threefold when it is replaced.
        let decoded = (bytes.len() <= limits::SOURCE_BYTES).then(|| String::from_utf8_lossy(bytes));
        let decoded = decoded.filter(|text| text.len() <= limits::SOURCE_BYTES).ok_or_else(|| too_much_source(at))?;
        let mut text = Text::new(&decoded);
        let tokens = lexer::lex_counting(self.session, &mut text, &mut self.headers.names);
        if self.headers.names > limits::NAMES {
            let message = format!(
                "the script and its headers are past the limit of {} different names and strings",
                limits::NAMES
            );
            return Err(Fatal::new(at, message));
        }
        Ok(Rc::new(Lexed { path, text: Arc::new(text), tokens, was_opened: false.into() }))
    }

    /// Makes `lexed` the current file, and gives the number of its first byte.
    pub(super) fn open(&mut self, lexed: Rc<Lexed>, origin: Origin) -> Result<u32> {
        self.headers.bytes_opened += lexed.text.as_str().len() + lexed.path.as_os_str().len();
        self.headers.tokens_opened += lexed.tokens.len();
        if self.headers.bytes_opened > limits::SOURCE_BYTES || self.headers.tokens_opened > limits::TOKENS {
            return Err(too_much_source(if let Origin::Included(at) = origin { at } else { Span::NONE }));
        }
        let base = self.session.sources.add_file(lexed.path.display().to_string(), lexed.text.clone(), origin);
        if let Some(comment) = lexed.tokens.last().filter(|token| token.kind == Kind::OpenComment) {
            let opener = Span { end: comment.span.start + 2, ..comment.span };
            return Err(Fatal::new(opener.moved(0, base), "unterminated /* comment".into()));
        }
        lexed.was_opened.set(true);
        let conditionals = Vec::new();
        self.open_files.push(OpenFile { lexed, base, next: 0, conditionals, line_shift: 0, presumed_name: None });
        Ok(base)
    }

    pub(super) fn include(&mut self, directive: Token, operands: &[Token]) -> Result<()> {
        let header = match self.header_name(operands) {
            Some(header) => Some(header),
            None => self.expand_all(operands).map(|expanded| self.header_name(&expanded))?,
        };
        let malformed = || Fatal::new(directive.span, "expected \"FILE\" or <FILE> after '#include'".into());
        let header = header.ok_or_else(malformed)?;
        let Some(lexed) = self.find(&header)? else { return Err(self.not_found(&header)) };

        self.headers.openings += 1;
        if self.headers.openings > limits::INCLUDES {
            let message = format!("files are included more than the limit of {} times", limits::INCLUDES);
            return Err(Fatal::new(header.span, message));
        }
        // The loader cannot say whether two paths lead to one file, so go by the name and the contents.
        let is_same = |other: &Rc<Lexed>| {
            Rc::ptr_eq(other, &lexed)
                || (other.text.as_str() == lexed.text.as_str() && other.path.file_name() == lexed.path.file_name())
        };
        if self.headers.included_once.iter().any(is_same) {
            return Ok(());
        }
        if self.spelling(directive) == "import" {
            self.headers.included_once.push(lexed.clone());
            if lexed.was_opened.get() {
                return Ok(());
            }
        }
        if self.open_files.len() > limits::INCLUDE_DEPTH {
            let message = format!("'#include' is nested past the limit of {} files", limits::INCLUDE_DEPTH);
            let help = "a header that includes itself needs an include guard or '#pragma once'";
            return Err(Fatal(Box::new(Diagnostic::error(header.span, message).help(help))));
        }
        self.open(lexed, Origin::Included(header.span)).map(drop)
    }

    pub(super) fn include_only_once(&mut self) {
        let lexed = self.file().lexed.clone();
        if !self.headers.included_once.last().is_some_and(|last| Rc::ptr_eq(last, &lexed)) {
            self.headers.included_once.push(lexed);
        }
    }

    pub(super) fn header_name(&self, operands: &[Token]) -> Option<HeaderName> {
        let (&first, rest) = operands.split_first()?;
        if first.kind == Kind::String {
            let name = self.spelling(first).strip_prefix('"')?.strip_suffix('"')?.to_owned();
            return Some(HeaderName { name, is_quoted: true, span: first.span });
        }
        let close = rest.iter().position(|&token| self.spelling(token) == ">")?;
        let span = first.span.to(rest[close].span);
        (self.spelling(first) == "<").then(|| HeaderName { name: self.join(&rest[..close]), is_quoted: false, span })
    }

    /// Looks beside the current file if the name is quoted, then among the standard headers, then in the folders.
    ///
    /// The standard headers come before the folders so that a path to Android's own, left from an old build, is harmless.
    pub(super) fn find(&mut self, header: &HeaderName) -> Result<Option<Rc<Lexed>>> {
        if header.is_quoted {
            let beside = self.file().lexed.path.parent().unwrap_or(Path::new("")).join(&header.name);
            if let Some(found) = self.load(beside, header.span)? {
                return Ok(Some(found));
            }
        }
        if let Some(text) = predefined::header(&header.name) {
            return self.lex(format!("<{}>", header.name).into(), text.as_bytes(), header.span).map(Some);
        }
        self.find_in_folders(&header.name, header.span)
    }

    pub(super) fn find_in_folders(&mut self, name: &str, at: Span) -> Result<Option<Rc<Lexed>>> {
        for folder in self.headers.folders {
            if let Some(found) = self.load(folder.join(name), at)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn not_found(&mut self, header: &HeaderName) -> Fatal {
        let mut error = Diagnostic::error(header.span, format!("'{}' file not found", header.name));
        let beside = self.file().lexed.path.parent().map(Path::to_owned).filter(|_| header.is_quoted);
        let searched: Vec<_> = (beside.iter().chain(self.headers.folders))
            .map(|folder| format!("'{}'", if folder == "" { Path::new(".") } else { folder }.display()))
            .collect();
        if matches!(&*header.name, "math.h" | "stdio.h" | "stdlib.h" | "string.h" | "assert.h" | "time.h") {
            error = error.help("RenderScript has no C library; its built-in functions need no header");
        } else if !searched.is_empty() {
            error = error.note(format!("searched {}", searched.join(", ")));
        }
        Fatal(Box::new(error))
    }
}
