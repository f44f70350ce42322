//! The C99 preprocessor, with the extensions of clang that scripts rely on.
//!
//! It turns a script and its headers into one list of tokens. This file holds its state and reads the open files;
//! `directive` obeys the lines that start with `#`, and `expand` replaces macros.

mod condition;
mod directive;
mod expand;
mod include;
mod macros;
mod pragma;
mod predefined;
mod print;

use std::cell::Cell;
use std::num::NonZeroU8;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::ast::Pragmas;
use crate::diagnostic::Diagnostic;
use crate::lexer::{Kind, Token};
use crate::limits;
use crate::options::{Loader, Options};
use crate::session::Session;
use crate::source::{Origin, Span, Text};
use crate::symbol::Symbol;

pub use print::print;

/// A preprocessed script.
pub struct Output {
    pub tokens: Vec<Token>,
    pub pragmas: Pragmas,
    pub has_version: bool,
    /// In order.
    pub pack_switches: Vec<PackSwitch>,
    /// The empty span at the start of the script.
    pub start: Span,
}

/// A `#pragma pack`.
pub struct PackSwitch {
    /// The first token that it applies to.
    pub at: usize,
    /// The most that a member is aligned to from there on.
    pub pack: Option<NonZeroU8>,
}

/// Preprocesses the script at `path`, and lists the files read. There is no output after a fatal error.
pub fn run(
    session: &mut Session,
    path: &Path,
    options: &Options,
    loader: &mut dyn Loader,
) -> (Option<Output>, Vec<PathBuf>) {
    let mut preprocessor = Preprocessor {
        session,
        headers: include::Headers::new(loader, &options.include_paths),
        open_files: Vec::new(),
        macros: macros::Table::default(),
        expansion: expand::State::default(),
        pragmas: pragma::State::default(),
        pushed_macros: FxHashMap::default(),
        output: Vec::new(),
        half_tokens: 0,
    };
    let output = match preprocessor.run(path, options) {
        Ok(start) => Some(preprocessor.pragmas.into_output(preprocessor.output, start)),
        Err(Fatal(diagnostic)) => {
            preprocessor.session.report(*diagnostic);
            None
        }
    };
    (output, preprocessor.headers.files_read)
}

/// An error that ends the compile.
struct Fatal(Box<Diagnostic>);

impl Fatal {
    fn new(span: Span, message: String) -> Self {
        Self(Box::new(Diagnostic::error(span, message)))
    }
}

type Result<T, E = Fatal> = std::result::Result<T, E>;

/// A text and its tokens, whose spans count from its first byte.
struct Lexed {
    path: PathBuf,
    text: Arc<Text>,
    tokens: Vec<Token>,
    was_opened: Cell<bool>,
}

/// A file that is being read.
struct OpenFile {
    lexed: Rc<Lexed>,
    base: u32,
    next: usize,
    conditionals: Vec<directive::Conditional>,
    /// What `#line` adds to `__LINE__`, and what it makes `__FILE__`.
    line_shift: i64,
    presumed_name: Option<Symbol>,
}

impl OpenFile {
    fn peek(&self) -> Option<Token> {
        self.lexed.tokens.get(self.next).map(|&token| Token { span: token.span.moved(0, self.base), ..token })
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        let mut line = Vec::new();
        while let Some(token) = self.peek().filter(|token| !token.starts_line) {
            line.push(token);
            self.next += 1;
        }
        line
    }
}

struct Preprocessor<'a> {
    session: &'a mut Session,
    headers: include::Headers<'a>,
    /// The script, then each header that the one before it is including.
    open_files: Vec<OpenFile>,
    macros: macros::Table,
    expansion: expand::State,
    pragmas: pragma::State,
    /// What `#pragma push_macro` has saved.
    pushed_macros: FxHashMap<Symbol, Vec<Option<Rc<macros::Macro>>>>,
    output: Vec<Token>,
    /// The size of `output`, as [`limits::CODE_TOKENS`] counts it.
    half_tokens: usize,
}

impl Preprocessor<'_> {
    fn run(&mut self, path: &Path, options: &Options) -> Result<Span> {
        for definition in &options.defines {
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            let line = format!("#define {name} {value}").replace(['\n', '\r'], " ");
            let lexed = self.lex("<command line>".into(), line.as_bytes(), Span::NONE)?;
            self.open(lexed, Origin::Given)?;
            self.read_to_end()?;
        }
        let script = self.load_script(path)?;
        // Android includes this in every script, so a project can put its own on the include path.
        if let Some(core) = self.find_in_folders("rs_core.rsh", Span::NONE)? {
            self.open(core, Origin::Given)?;
            self.read_to_end()?;
        }
        let base = self.open(script, Origin::Given)?;
        self.read_to_end()?;
        Ok(Span { start: base, end: base })
    }

    fn read_to_end(&mut self) -> Result<()> {
        while !self.open_files.is_empty() {
            while let Some(token) = self.next_expanded()? {
                self.emit(token)?;
            }
            for conditional in self.open_files.pop().into_iter().flat_map(|file| file.conditionals) {
                self.session.error(conditional.opened_at, "unterminated conditional directive; expected '#endif'");
            }
        }
        Ok(())
    }

    fn emit(&mut self, token: Token) -> Result<()> {
        self.half_tokens += if matches!(token.kind, Kind::Number | Kind::Comma) { 1 } else { 2 };
        if self.output.len() >= limits::TOKENS || self.half_tokens > 2 * limits::CODE_TOKENS {
            let (code, all) = (limits::CODE_TOKENS, limits::TOKENS);
            let message = format!("the preprocessed script is past the limit of {code} tokens, or {all} with tables");
            return Err(Fatal::new(token.span, message));
        }
        self.output.push(token);
        Ok(())
    }

    fn file(&mut self) -> &mut OpenFile {
        self.open_files.last_mut().expect("a file is open while tokens are read")
    }

    /// The next token of the current file that is no part of a directive or of a skipped group.
    fn next_in_file(&mut self) -> Result<Option<Token>> {
        loop {
            let file = self.file();
            let Some(token) = file.peek() else { return Ok(None) };
            file.next += 1;
            if token.kind == Kind::Hash && token.starts_line {
                let line = file.rest_of_line();
                self.directive(token, &line)?;
            } else if !self.is_skipping() {
                return Ok(Some(token));
            }
        }
    }

    fn spelling(&self, token: Token) -> &str {
        self.session.name(token.symbol)
    }

    /// The tokens as text, with one space wherever there was any.
    fn join(&self, tokens: &[Token]) -> String {
        let mut text = String::new();
        for &token in tokens {
            text.extend([if token.follows_space && !text.is_empty() { " " } else { "" }, self.spelling(token)]);
        }
        text
    }

    /// A token that takes the place of `original`.
    fn replacement(&mut self, original: Token, kind: Kind, spelling: &str) -> Token {
        Token { kind, symbol: self.session.intern(spelling), is_painted: false, ..original }
    }

    /// The tokens of a text that is in no file, each given the span `at`.
    fn tokens_of(&mut self, text: &str, at: Span) -> Vec<Token> {
        let tokens = crate::lexer::lex(self.session, &mut Text::new(text));
        tokens.into_iter().map(|token| Token { span: at, starts_line: false, ..token }).collect()
    }
}

/// `text` as a string literal.
fn quote(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

fn escape(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"")
}
