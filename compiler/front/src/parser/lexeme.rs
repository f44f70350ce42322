//! Preprocessing tokens as the grammar's terminals.

use crate::ast::Ident;
use crate::diagnostic::Diagnostic;
use crate::lexer::{Kind, Token};
use crate::library;
use crate::limits;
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
    /// Whether `#pragma pack(1)` is in force.
    pub is_packed: bool,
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
}

/// The lexemes of `tokens`, unless one is reported as having no place in the language.
pub fn classify(session: &mut Session, tokens: Vec<Token>, pack_switches: &[usize]) -> Option<Vec<Lexeme>> {
    let mut lexemes = Vec::with_capacity(tokens.len());
    let mut is_valid = true;
    let mut depth = 0_usize;
    for (index, token) in tokens.into_iter().enumerate() {
        let spelling = session.name(token.symbol);
        let terminal = match (token.kind, spelling) {
            (Kind::Pragma, _) | (_, "__extension__") => continue,
            (Kind::Number | Kind::Char, _) => Some(Terminal::Constant),
            (Kind::String, _) => Some(Terminal::String),
            (_, "__asm" | "__asm__" | "_Atomic" | "_Complex" | "_Generic" | "_Imaginary" | "_Thread_local") => None,
            (Kind::Identifier, _) => Some(Terminal::of(spelling).unwrap_or(Terminal::Name)),
            _ => Terminal::of(spelling),
        };
        let Some(terminal) = terminal else {
            session.report(out_of_place(token, spelling));
            if session.diagnostics.is_full() {
                return None;
            }
            is_valid = false;
            continue;
        };
        depth = (depth + usize::from(terminal.opens())).saturating_sub(terminal.closes().into());
        if depth > limits::BRACKET_DEPTH {
            session.error(token.span, format!("brackets are nested past the limit of {}", limits::BRACKET_DEPTH));
            return None;
        }
        let is_builtin_type = terminal == Terminal::Name && library::is_type_name(spelling);
        let is_packed = terminal == Terminal::Record && pack_switches.partition_point(|&at| at <= index) % 2 == 1;
        lexemes.push(Lexeme { terminal, symbol: token.symbol, span: token.span, is_builtin_type, is_packed });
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
