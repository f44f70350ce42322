//! Macro replacement (C99 6.10.3).
//!
//! Replacements wait on a stack to be rescanned, and a macro is switched off while its replacement is there. Only the
//! expansion of arguments recurses. All work is charged to budgets, so a macro that explodes is refused early.

use std::ffi::OsStr;
use std::path::Path;
use std::rc::Rc;

use super::macros::Macro;
use super::predefined::Operator;
use super::{Fatal, Preprocessor, Result, escape, quote};
use crate::diagnostic::Diagnostic;
use crate::lexer::{self, Kind, Token};
use crate::library;
use crate::limits;
use crate::source::Span;

/// What one expansion is charged, in tokens, for its record in the source map.
const EXPANSION_COST: usize = 4;
/// The bytes of a pasted or quoted spelling that are charged as one token.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Default)]
pub(super) struct State {
    pending: Vec<Pending>,
    /// How many of `pending` are fences.
    depth: usize,
    pub is_reading_arguments: bool,
    /// Whether `defined` is an operator.
    pub is_in_condition: bool,
    spent: usize,
    /// What had been spent when the outermost macro was met, and where it was.
    outermost: (usize, Span),
    counter: u32,
}

/// Tokens to be read before the file's.
struct Pending {
    tokens: std::vec::IntoIter<Token>,
    /// The macro that they replace. With none, they are a fence: nothing past them is read.
    source: Option<Rc<Macro>>,
}

impl Preprocessor<'_> {
    /// The tokens that are read next, or `None` if those are the file's.
    fn pending(&mut self) -> Option<&mut std::vec::IntoIter<Token>> {
        let pending = &mut self.expansion.pending;
        while let Some(finished) = pending.pop_if(|top| top.tokens.len() == 0 && top.source.is_some()) {
            finished.source.inspect(|source| source.is_expanding.set(false));
        }
        pending.last_mut().map(|top| &mut top.tokens)
    }

    fn next_unexpanded(&mut self) -> Result<Option<Token>> {
        let Some(pending) = self.pending() else { return self.next_in_file() };
        let Some(mut token) = pending.next() else { return Ok(None) };
        if token.kind == Kind::Identifier {
            token.is_painted |= self.lookup(token.symbol).is_some_and(|definition| definition.is_expanding.get());
        }
        Ok(Some(token))
    }

    fn next_is_open_paren(&mut self) -> bool {
        let next = match self.pending() {
            Some(pending) => pending.as_slice().first().copied(),
            None => self.file().peek(),
        };
        next.is_some_and(|token| token.kind == Kind::OpenParen)
    }

    /// The next token that is no macro, or `None` at a fence or the end of the current file.
    pub(super) fn next_expanded(&mut self) -> Result<Option<Token>> {
        let mut follows_space = false;
        while let Some(mut token) = self.next_unexpanded()? {
            token.follows_space |= follows_space;
            if token.kind != Kind::Identifier || token.is_painted {
                return Ok(Some(token));
            }
            if self.expansion.is_in_condition && self.spelling(token) == "defined" {
                return self.defined(token).map(Some);
            }
            let Some(definition) = self.lookup(token.symbol) else { return Ok(Some(token)) };
            if self.expansion.pending.is_empty() {
                self.expansion.outermost = (self.expansion.spent, token.span);
            }
            if let Some(operator) = definition.operator {
                if let Some(result) = self.operate(operator, token)? {
                    return Ok(Some(result));
                }
            } else if definition.parameters.is_none() {
                self.replace(definition, token.span, &[])?;
            } else if !self.next_is_open_paren() {
                return Ok(Some(token));
            } else {
                let (arguments, call) = self.arguments(token, &definition)?;
                self.replace(definition, call, &arguments)?;
            }
            follows_space = token.follows_space;
        }
        Ok(None)
    }

    /// Expands `tokens` as if nothing followed them.
    pub(super) fn expand_all(&mut self, tokens: &[Token]) -> Result<Vec<Token>> {
        let Some(first) = tokens.first() else { return Ok(Vec::new()) };
        if self.expansion.depth >= limits::MACRO_DEPTH {
            let message = format!("macro calls are nested past the limit of {}", limits::MACRO_DEPTH);
            return Err(Fatal::new(first.span, message));
        }
        if self.expansion.pending.is_empty() && !self.expansion.is_reading_arguments {
            self.expansion.outermost = (self.expansion.spent, first.span);
        }
        self.expansion.depth += 1;
        self.expansion.pending.push(Pending { tokens: Vec::from(tokens).into_iter(), source: None });
        let mut expanded = Vec::with_capacity(tokens.len());
        while let Some(token) = self.next_expanded()? {
            expanded.push(token);
        }
        self.expansion.pending.pop();
        self.expansion.depth -= 1;
        Ok(expanded)
    }

    fn charge(&mut self, tokens: usize) -> Result<()> {
        self.expansion.spent += tokens;
        let (spent_before, span) = self.expansion.outermost;
        let message = if self.expansion.spent - spent_before > limits::MACRO_TOKENS_PER_USE {
            format!("the expansion of this macro is past the limit of {} tokens", limits::MACRO_TOKENS_PER_USE)
        } else if self.expansion.spent > limits::MACRO_TOKENS {
            format!("the expansion of all macros is past the limit of {} tokens", limits::MACRO_TOKENS)
        } else {
            return Ok(());
        };
        Err(Fatal::new(span, message))
    }

    /// Reads a parenthesised list, split at its commas into at most `most` parts. Also gives the span of the call.
    fn parenthesized(&mut self, name: Token, most: usize) -> Result<(Vec<Vec<Token>>, Span)> {
        let was_reading = std::mem::replace(&mut self.expansion.is_reading_arguments, true);
        self.next_unexpanded()?;
        let (mut parts, mut part) = (Vec::new(), Vec::new());
        let mut depth = 0_usize;
        while let Some(token) = self.next_unexpanded()? {
            self.charge(1)?;
            match token.kind {
                Kind::CloseParen if depth == 0 => {
                    self.expansion.is_reading_arguments = was_reading;
                    parts.push(part);
                    return Ok((parts, name.span.to(token.span)));
                }
                Kind::Comma if depth == 0 && parts.len() + 1 < most => {
                    parts.push(std::mem::take(&mut part));
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
            part.push(token);
        }
        Err(Fatal::new(name.span, format!("unterminated call of macro '{}'; expected ')'", self.spelling(name))))
    }

    /// The arguments of a call, one for each parameter, and the span of the call.
    fn arguments(&mut self, name: Token, definition: &Macro) -> Result<(Vec<Vec<Token>>, Span)> {
        let wanted = definition.parameters.as_ref().map_or(0, Vec::len);
        let (mut arguments, call) =
            self.parenthesized(name, if definition.is_variadic { wanted } else { usize::MAX })?;
        if wanted == 0 && matches!(&arguments[..], [only] if only.is_empty()) {
            arguments.clear();
        } else if definition.is_variadic && arguments.len() + 1 == wanted {
            arguments.push(Vec::new());
        }
        if arguments.len() == wanted {
            return Ok((arguments, call));
        }
        let (given, name) = (arguments.len(), self.spelling(name));
        let (amount, at_least) = match (given < wanted, definition.is_variadic) {
            (true, true) => ("few", format!("at least {}", wanted - 1)),
            (true, false) => ("few", wanted.to_string()),
            (false, _) => ("many", wanted.to_string()),
        };
        let message = format!("too {amount} arguments to macro '{name}': expected {at_least}, have {given}");
        let defined_at = definition.site.map_or(Span::NONE, |site| site.name);
        Err(Fatal(Box::new(Diagnostic::error(call, message).note_at(defined_at, format!("'{name}' is defined here")))))
    }

    /// Substitutes arguments in a macro's body, and puts the result up for rescanning.
    fn replace(&mut self, definition: Rc<Macro>, call: Span, arguments: &[Vec<Token>]) -> Result<()> {
        self.charge(EXPANSION_COST + definition.body.len())?;
        let shift = match definition.site {
            Some(site) => {
                let exhausted = || Fatal::new(call, "the expansion of all macros is past the limit of 3 GiB".into());
                Some((site.body.start, self.session.sources.add_expansion(site, call).ok_or_else(exhausted)?))
            }
            None => None,
        };
        let placed =
            |token: Token| Token { span: shift.map_or(call, |(from, to)| token.span.moved(from, to)), ..token };

        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut result: Vec<Token> = Vec::with_capacity(definition.body.len());
        let mut paste: Option<Token> = None;
        // Where the operands joined by `##` so far start in `result`. They may all have been empty.
        let mut chain_start = 0;
        let mut body = definition.body.iter().peekable();
        while let Some(&(token, parameter)) = body.next() {
            let token = placed(token);
            if token.kind == Kind::HashHash {
                paste = Some(token);
                continue;
            }
            let single;
            let operand: &[Token] = if let Some(parameter) = parameter {
                let is_pasted = paste.is_some() || body.peek().is_some_and(|next| next.0.kind == Kind::HashHash);
                match &mut expanded[parameter] {
                    _ if is_pasted => &arguments[parameter],
                    Some(known) => known,
                    slot => slot.insert(self.expand_argument(&arguments[parameter])?),
                }
            } else if token.kind == Kind::Hash
                && let Some(&(_, Some(parameter))) = body.next_if(|next| next.1.is_some())
            {
                single = [self.stringize(token, &arguments[parameter])?];
                &single
            } else {
                single = [token];
                &single
            };
            self.charge(if parameter.is_some() { operand.len() } else { 0 })?;

            let start = result.len();
            result.extend_from_slice(operand);
            match paste.take() {
                None => chain_start = start,
                Some(_) if chain_start == start => {}
                // GNU C's `, ## __VA_ARGS__` pastes nothing, and drops the comma if there are no such arguments.
                Some(_)
                    if definition.is_variadic
                        && parameter == Some(arguments.len() - 1)
                        && result[start - 1].kind == Kind::Comma =>
                {
                    result.truncate(result.len() - usize::from(operand.is_empty()));
                    continue;
                }
                Some(operator) if !operand.is_empty() => {
                    if let Some(joined) = self.paste(result[start - 1], operator, result[start])? {
                        result[start - 1] = joined;
                        result.remove(start);
                    }
                    continue;
                }
                Some(_) => {}
            }
            if let Some(first) = result.get_mut(start) {
                first.follows_space = token.follows_space;
            }
        }
        if let Some(first) = result.first_mut() {
            first.follows_space = false;
        }
        definition.is_expanding.set(true);
        self.expansion.pending.push(Pending { tokens: result.into_iter(), source: Some(definition) });
        Ok(())
    }

    fn expand_argument(&mut self, argument: &[Token]) -> Result<Vec<Token>> {
        let was_reading = std::mem::replace(&mut self.expansion.is_reading_arguments, true);
        let expanded = self.expand_all(argument);
        self.expansion.is_reading_arguments = was_reading;
        expanded
    }

    fn stringize(&mut self, hash: Token, argument: &[Token]) -> Result<Token> {
        let mut text = String::from('"');
        for (index, &token) in argument.iter().enumerate() {
            self.charge(1 + self.spelling(token).len() / BYTES_PER_TOKEN)?;
            if index > 0 && token.follows_space {
                text.push(' ');
            }
            match token.kind {
                Kind::String | Kind::Char | Kind::OpenQuote => text += &escape(self.spelling(token)),
                _ => text += self.spelling(token),
            }
        }
        text.push('"');
        let is_whole = lexer::first_token(&text) == Some((Kind::String, text.len()));
        Ok(self.replacement(hash, if is_whole { Kind::String } else { Kind::OpenQuote }, &text))
    }

    fn paste(&mut self, left: Token, operator: Token, right: Token) -> Result<Option<Token>> {
        let text = [self.spelling(left), self.spelling(right)].concat();
        self.charge(text.len() / BYTES_PER_TOKEN)?;
        match lexer::first_token(&text) {
            Some((kind, length)) if length == text.len() && !matches!(kind, Kind::Comment | Kind::OpenComment) => {
                Ok(Some(self.replacement(Token { span: operator.span, ..left }, kind, &text)))
            }
            _ => {
                self.session.error(operator.span, format!("pasting formed '{text}', which is not a token"));
                Ok(None)
            }
        }
    }

    fn defined(&mut self, word: Token) -> Result<Token> {
        let operand = match self.next_is_open_paren() {
            true => self.parenthesized(word, 1)?.0.concat(),
            false => self.next_unexpanded()?.into_iter().collect(),
        };
        let is_defined = self.macro_name(word, &operand).is_some_and(|name| self.lookup(name.symbol).is_some());
        Ok(self.replacement(word, Kind::Number, if is_defined { "1" } else { "0" }))
    }

    /// Carries out a built-in macro, and gives the token that replaces it, if any.
    fn operate(&mut self, operator: Operator, word: Token) -> Result<Option<Token>> {
        let number = match operator {
            Operator::Line => {
                let line = self.session.sources.position(word.span.after()).map_or(0, |position| position.line);
                i64::from(line) + self.file().line_shift
            }
            Operator::File => {
                let name = match self.file().presumed_name {
                    Some(name) => self.session.name(name).to_owned(),
                    None => quote(&without_machine_folders(&self.file().lexed.path).to_string_lossy()),
                };
                self.charge(name.len() / BYTES_PER_TOKEN)?;
                return Ok(Some(self.replacement(word, Kind::String, &name)));
            }
            Operator::Counter => {
                self.expansion.counter += 1;
                i64::from(self.expansion.counter) - 1
            }
            // It acts when the argument that holds it is rescanned: as often as that is used, and in order.
            Operator::Pragma if self.expansion.depth > 0 => return Ok(Some(word)),
            _ if !self.next_is_open_paren() => {
                self.session.error(word.span.after(), format!("expected '(' after '{}'", self.spelling(word)));
                return Ok(None);
            }
            Operator::Pragma => {
                let operand = self.parenthesized(word, 1)?.0.concat();
                let operand = self.expand_argument(&operand)?;
                self.charge(operand.iter().map(|&token| self.spelling(token).len()).sum())?;
                return self.pragma_operator(word, &operand).map(|()| None);
            }
            Operator::HasInclude => {
                let operand = self.parenthesized(word, 1)?.0.concat();
                let header = self.header_name(&operand);
                let malformed = || Fatal::new(word.span, "expected \"FILE\" or <FILE> in '__has_include'".into());
                self.find(&header.ok_or_else(malformed)?)?.is_some().into()
            }
            Operator::HasBuiltin => {
                let operand = self.parenthesized(word, 1)?.0.concat();
                library::is_compiler_builtin(&self.join(&operand)).into()
            }
            Operator::Has(supported) => {
                let operand = self.parenthesized(word, 1)?.0.concat();
                supported.contains(&self.join(&operand).trim_matches('_')).into()
            }
        };
        Ok(Some(self.replacement(word, Kind::Number, &number.to_string())))
    }
}

/// Of an absolute path `__FILE__` gives only the name, so that the output does not depend on where it was built.
fn without_machine_folders(path: &Path) -> &OsStr {
    path.file_name().filter(|_| path.is_absolute()).unwrap_or(path.as_os_str())
}
