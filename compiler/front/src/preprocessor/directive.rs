//! Obeys the lines that start with `#`, and tracks which groups of `#if` are skipped.

use super::{Fatal, Preprocessor, Result};
use crate::diagnostic::Diagnostic;
use crate::lexer::{Kind, Token};
use crate::source::Span;
use crate::warning::Warning;

const DIRECTIVES: [&str; 13] = [
    "define", "undef", "include", "if", "ifdef", "ifndef", "elif", "else", "endif", "line", "error", "warning",
    "pragma",
];

/// An `#if` whose `#endif` is yet to come.
pub(super) struct Conditional {
    pub opened_at: Span,
    else_at: Option<Span>,
    progress: Progress,
}

#[derive(Clone, Copy, PartialEq)]
enum Progress {
    /// No group has been taken yet.
    Seeking,
    Taking,
    /// A group has been taken, or the whole lies in a skipped group.
    Done,
}

impl Preprocessor<'_> {
    pub(super) fn is_skipping(&mut self) -> bool {
        self.file().conditionals.last().is_some_and(|conditional| conditional.progress != Progress::Taking)
    }

    pub(super) fn directive(&mut self, hash: Token, line: &[Token]) -> Result<()> {
        let Some((&word, operands)) = line.split_first() else { return Ok(()) };
        let name = self.session.shared_name(word.symbol);
        match &*name {
            "if" | "ifdef" | "ifndef" => {
                let progress = if self.is_skipping() { Progress::Done } else { self.test(word, operands)? };
                self.file().conditionals.push(Conditional { opened_at: word.span, else_at: None, progress });
            }
            "elif" | "else" | "endif" if self.file().conditionals.is_empty() => {
                self.session.error(word.span, format!("'#{name}' without '#if'"));
            }
            "elif" | "else" => self.next_group(word, operands)?,
            "endif" => {
                self.file().conditionals.pop();
                if !self.is_skipping() {
                    self.ignore_extra(word, operands);
                }
            }
            _ if self.is_skipping() => {}
            "define" => self.define(word, operands),
            "undef" => {
                if let Some(name) = self.macro_name(word, operands) {
                    self.macros.set(name.symbol, None);
                    self.ignore_extra(word, &operands[1..]);
                }
            }
            "include" | "import" if self.expansion.is_reading_arguments => {
                return Err(Fatal::new(word.span, "'#include' within the arguments of a macro".into()));
            }
            "include" | "import" => self.include(word, operands)?,
            "line" => self.set_line(word, operands)?,
            _ if word.kind == Kind::Number => self.set_line(word, line)?,
            "error" => self.session.error(word.span, format!("#{}", self.join(line))),
            "warning" => self.session.warn(Warning::UserMessage, word.span, format!("#{}", self.join(line))),
            "pragma" => self.pragma(Token { span: hash.span.to(word.span), ..hash }, operands)?,
            "ident" => {}
            _ if self.session.diagnostics.is_full_of_errors() => {}
            _ => {
                let error = Diagnostic::error(word.span, format!("invalid preprocessing directive '{name}'"));
                self.session.report(error.suggest(&name, DIRECTIVES));
            }
        }
        Ok(())
    }

    /// Warns of what follows a whole directive, as in `#else if X` or `#ifdef A || B`.
    fn ignore_extra(&mut self, word: Token, extra: &[Token]) {
        if let Some((first, last)) = extra.first().zip(extra.last()) {
            let message = format!("extra tokens after '#{}' are ignored", self.spelling(word));
            self.session.warn(Warning::ExtraTokens, first.span.to(last.span), message);
        }
    }

    fn test(&mut self, word: Token, operands: &[Token]) -> Result<Progress> {
        let holds = match self.spelling(word) {
            "else" => true,
            "if" | "elif" => self.condition(word, operands)?,
            name => {
                let wanted = name == "ifdef";
                self.ignore_extra(word, operands.get(1..).unwrap_or_default());
                self.macro_name(word, operands).is_some_and(|name| self.lookup(name.symbol).is_some() == wanted)
            }
        };
        Ok(if holds { Progress::Taking } else { Progress::Seeking })
    }

    fn next_group(&mut self, word: Token, operands: &[Token]) -> Result<()> {
        let Some(mut conditional) = self.file().conditionals.pop() else { return Ok(()) };
        if let Some(earlier) = conditional.else_at {
            let error = Diagnostic::error(word.span, format!("'#{}' after '#else'", self.spelling(word)));
            self.session.report(error.note_at(earlier, "the '#else' is here"));
        } else if self.spelling(word) == "else" {
            conditional.else_at = Some(word.span);
            if !self.is_skipping() {
                self.ignore_extra(word, operands);
            }
        }
        conditional.progress = match conditional.progress {
            Progress::Seeking => self.test(word, operands)?,
            Progress::Taking | Progress::Done => Progress::Done,
        };
        self.file().conditionals.push(conditional);
        Ok(())
    }

    /// `#line` changes `__LINE__` and `__FILE__`. Diagnostics keep to the real lines, which they quote.
    fn set_line(&mut self, word: Token, operands: &[Token]) -> Result<()> {
        let last = operands.last().unwrap_or(&word).span.after();
        let operands = self.expand_all(operands)?;
        let Some(number) = operands.first().and_then(|&number| self.spelling(number).parse::<u32>().ok()) else {
            self.session.error(word.span, "'#line' requires a line number");
            return Ok(());
        };
        let next_line = self.session.sources.position(last).map_or(0, |position| position.line) + 1;
        let file = self.file();
        file.line_shift = i64::from(number) - i64::from(next_line);
        if let Some(name) = operands.get(1).filter(|name| name.kind == Kind::String) {
            file.presumed_name = Some(name.symbol);
        }
        Ok(())
    }
}
