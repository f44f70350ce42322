//! Preprocessing tokens as the grammar's terminals.

use std::num::NonZeroU8;

use rustc_hash::FxHashMap;

use crate::ast::Ident;
use crate::diagnostic::Diagnostic;
use crate::lexer::{Kind, Token};
use crate::library;
use crate::limits;
use crate::preprocessor::PackSwitch;
use crate::session::Session;
use crate::source::Span;
use crate::symbol::Symbol;

/// A token of the grammar.
#[derive(Debug, Clone, Copy)]
pub struct Lexeme {
    pub terminal: Terminal,
    /// Its spelling, which tells apart the tokens that share a terminal.
    pub symbol: Symbol,
    pub span: Span,
    /// Whether it names a type if the script declares nothing of that name.
    pub is_builtin_type: bool,
    /// On `struct` and `union`, the `#pragma pack` that is in force.
    pub pack: Option<NonZeroU8>,
}

impl Lexeme {
    pub fn ident(self) -> Ident {
        Ident { symbol: self.symbol, span: self.span }
    }

    pub fn to(self, last: Self) -> Span {
        self.span.to(last.span)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Terminal {
    Name,
    /// Follows a name that is a typedef name.
    IsType,
    /// Follows any other name.
    IsVariable,
    /// A number or a character. One with no spelling stands for an expression that is missing.
    Constant,
    String,
    /// A keyword that names a type, or helps to.
    Basic,
    Qualifier,
    /// A storage class or a function specifier.
    Storage,
    /// `struct` or `union`
    Record,
    Enum,
    TypeOf,
    Attribute,
    AlignAs,
    StaticAssert,
    OffsetOf,
    TypesCompatible,
    ConvertVector,
    Generic,
    /// `sizeof` or `_Alignof`
    Measure,
    If,
    Else,
    Switch,
    Case,
    Default,
    While,
    Do,
    For,
    Goto,
    Continue,
    Break,
    Return,
    OpenParen,
    /// The `(` before the bare names of an old-style function definition. The parser's stream tells it from others.
    OpenNames,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Comma,
    Semicolon,
    Colon,
    Question,
    Dot,
    Arrow,
    Ellipsis,
    Equals,
    Star,
    /// `++` or `--`
    Step,
    Prefix,
    Infix,
    PrefixOrInfix,
    CompoundAssign,
}

impl Terminal {
    /// The terminal of a keyword or a punctuator.
    pub fn of(spelling: &str) -> Option<Self> {
        Some(match spelling {
            "void" | "_Bool" | "char" | "short" | "int" | "long" | "float" | "double" | "__fp16" | "_Float16" => {
                Self::Basic
            }
            "signed" | "__signed" | "__signed__" | "unsigned" => Self::Basic,
            "const" | "__const" | "__const__" | "volatile" | "__volatile" | "__volatile__" => Self::Qualifier,
            "restrict" | "__restrict" | "__restrict__" => Self::Qualifier,
            "typedef" | "extern" | "static" | "auto" | "register" => Self::Storage,
            "inline" | "__inline" | "__inline__" | "_Noreturn" => Self::Storage,
            "struct" | "union" => Self::Record,
            "enum" => Self::Enum,
            "__typeof" | "__typeof__" => Self::TypeOf,
            "__attribute" | "__attribute__" => Self::Attribute,
            "_Alignas" => Self::AlignAs,
            "_Static_assert" => Self::StaticAssert,
            "__builtin_offsetof" => Self::OffsetOf,
            "__builtin_types_compatible_p" => Self::TypesCompatible,
            "__builtin_convertvector" => Self::ConvertVector,
            "_Generic" => Self::Generic,
            "sizeof" | "_Alignof" | "__alignof" | "__alignof__" => Self::Measure,
            "if" => Self::If,
            "else" => Self::Else,
            "switch" => Self::Switch,
            "case" => Self::Case,
            "default" => Self::Default,
            "while" => Self::While,
            "do" => Self::Do,
            "for" => Self::For,
            "goto" => Self::Goto,
            "continue" => Self::Continue,
            "break" => Self::Break,
            "return" => Self::Return,
            "(" => Self::OpenParen,
            ")" => Self::CloseParen,
            "[" | "<:" => Self::OpenBracket,
            "]" | ":>" => Self::CloseBracket,
            "{" | "<%" => Self::OpenBrace,
            "}" | "%>" => Self::CloseBrace,
            "," => Self::Comma,
            ";" => Self::Semicolon,
            ":" => Self::Colon,
            "?" => Self::Question,
            "." => Self::Dot,
            "->" => Self::Arrow,
            "..." => Self::Ellipsis,
            "=" => Self::Equals,
            "*" => Self::Star,
            "++" | "--" => Self::Step,
            "!" | "~" => Self::Prefix,
            "+" | "-" | "&" => Self::PrefixOrInfix,
            "/" | "%" | "<<" | ">>" | "<" | ">" | "<=" | ">=" | "==" | "!=" | "^" | "|" | "&&" | "||" => Self::Infix,
            "*=" | "/=" | "%=" | "+=" | "-=" | "<<=" | ">>=" | "&=" | "^=" | "|=" => Self::CompoundAssign,
            _ => return None,
        })
    }

    pub fn opens(self) -> bool {
        matches!(self, Self::OpenParen | Self::OpenBracket | Self::OpenBrace)
    }

    pub fn closes(self) -> bool {
        matches!(self, Self::CloseParen | Self::CloseBracket | Self::CloseBrace)
    }

    pub fn brackets_open_after(self, before: usize) -> usize {
        (before + usize::from(self.opens())).saturating_sub(self.closes().into())
    }
}

/// What the parser makes of every token with one spelling.
#[derive(Clone, Copy)]
enum Class {
    Terminal(Terminal),
    BuiltinType,
    Ignored,
    OutOfPlace,
}

impl Class {
    fn of(kind: Kind, spelling: &str) -> Self {
        match (kind, spelling) {
            (Kind::Pragma, _) | (_, "__extension__") => Self::Ignored,
            (Kind::Char, _) => Self::Terminal(Terminal::Constant),
            (Kind::String, _) => Self::Terminal(Terminal::String),
            (_, "__asm" | "__asm__" | "__auto_type" | "__int128" | "__label__") => Self::OutOfPlace,
            (_, "_Atomic" | "_Complex" | "_Imaginary" | "_Thread_local") => Self::OutOfPlace,
            _ if let Some(terminal) = Terminal::of(spelling) => Self::Terminal(terminal),
            (Kind::Identifier, _) if library::is_type_name(spelling) => Self::BuiltinType,
            (Kind::Identifier, _) => Self::Terminal(Terminal::Name),
            _ => Self::OutOfPlace,
        }
    }
}

/// The lexemes of `tokens`, unless one is reported as having no place in the language.
pub fn classify(session: &mut Session, tokens: Vec<Token>, pack_switches: &[PackSwitch]) -> Option<Vec<Lexeme>> {
    let mut lexemes = Vec::with_capacity(tokens.len());
    let mut classes = FxHashMap::default();
    let mut is_valid = true;
    let mut depth = 0_usize;
    for (index, token) in tokens.into_iter().enumerate() {
        let class = match token.kind {
            // Most of a table's numbers are met once, so remembering them would only cost.
            Kind::Number => Class::Terminal(Terminal::Constant),
            kind => *classes.entry(token.symbol).or_insert_with(|| Class::of(kind, session.name(token.symbol))),
        };
        let (terminal, is_builtin_type) = match class {
            Class::Terminal(terminal) => (terminal, false),
            Class::BuiltinType => (Terminal::Name, true),
            Class::Ignored => continue,
            Class::OutOfPlace => {
                session.report(out_of_place(token, session.name(token.symbol)));
                if session.diagnostics.is_full_of_errors() {
                    return None;
                }
                is_valid = false;
                continue;
            }
        };
        depth = terminal.brackets_open_after(depth);
        if depth > limits::BRACKET_DEPTH {
            session.error(token.span, format!("brackets are nested past the limit of {}", limits::BRACKET_DEPTH));
            return None;
        }
        let in_force = || pack_switches[..pack_switches.partition_point(|switch| switch.at <= index)].last()?.pack;
        let pack = (terminal == Terminal::Record).then(in_force).flatten();
        lexemes.push(Lexeme { terminal, symbol: token.symbol, span: token.span, is_builtin_type, pack });
    }
    is_valid.then_some(lexemes)
}

fn out_of_place(token: Token, spelling: &str) -> Diagnostic {
    let error = |message| Diagnostic::error(token.span, message);
    match (token.kind, spelling.trim_start_matches('L').chars().next().unwrap_or_default()) {
        (Kind::Identifier, _) => error(format!("'{spelling}' is not supported in RenderScript")),
        (Kind::OpenQuote, quote) => error(format!("missing terminating {quote} character")),
        (Kind::Hash, _) => error("stray '#'".into()).help("a directive must start its line"),
        (_, char::REPLACEMENT_CHARACTER) => {
            error("bytes that are not UTF-8, outside a comment".into()).help("save the file as UTF-8")
        }
        (_, first) if first.is_ascii_graphic() => error(format!("stray '{spelling}'")),
        (_, first) => error(format!("stray '{spelling}' (U+{:04X})", u32::from(first))),
    }
}
