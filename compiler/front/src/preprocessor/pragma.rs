//! `#pragma` and `_Pragma`: RenderScript's own, and those of clang that bear on meaning. Their words are not expanded.

use std::num::NonZeroU8;

use rustc_hash::FxHashMap;

use super::{Output, PackSwitch, Preprocessor, Result};
use crate::ast::{Ident, Pragmas, ReducePragma};
use crate::diagnostic::Diagnostic;
use crate::lexer::{Kind, Token};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::warning::{Policy, Warning, Warnings};

/// What a misspelt pragma may have been meant for.
const KNOWN: [&str; 8] = [
    "version",
    "rs java_package_name",
    "rs reduce",
    "rs set_reflect_license",
    "rs_fp_full",
    "rs_fp_relaxed",
    "rs_fp_imprecise",
    "once",
];
/// The first words of pragmas that are hints, or are meant for other tools.
const IGNORED: [&str; 10] = [
    "STDC",
    "unroll",
    "nounroll",
    "mark",
    "region",
    "endregion",
    "stateVertex",
    "stateFragment",
    "stateRaster",
    "stateStore",
];
const REDUCE_KEYWORDS: [&str; 6] = ["reduce", "initializer", "accumulator", "combiner", "outconverter", "halter"];
const FIRST_API_WITH_REDUCTIONS: u32 = 24;

#[derive(Default)]
pub(super) struct State {
    pragmas: Pragmas,
    has_version: bool,
    precision: Option<Token>,
    reduction_names: FxHashMap<Symbol, Span>,
    pack_switches: Vec<PackSwitch>,
    pushed_packing: Vec<Option<NonZeroU8>>,
    pushed_policies: Vec<Policy>,
}

impl State {
    pub fn into_output(self, tokens: Vec<Token>, start: Span) -> Output {
        let Self { pragmas, has_version, pack_switches, .. } = self;
        Output { tokens, pragmas, has_version, pack_switches, start }
    }
}

fn ident(token: Token) -> Ident {
    Ident { symbol: token.symbol, span: token.span }
}

impl Preprocessor<'_> {
    pub(super) fn pragma_operator(&mut self, word: Token, operand: &[Token]) -> Result<()> {
        let [literal @ Token { kind: Kind::String, .. }] = operand else {
            self.session.error(word.span, "'_Pragma' takes one string literal");
            return Ok(());
        };
        let quoted = self.spelling(*literal).trim_start_matches('L');
        let pieces: Vec<_> =
            quoted[1..quoted.len() - 1].split(r"\\").map(|piece| piece.replace("\\\"", "\"")).collect();
        let words = self.tokens_of(&pieces.join(r"\"), word.span);
        self.pragma(word, &words)
    }

    pub(super) fn pragma(&mut self, directive: Token, line: &[Token]) -> Result<()> {
        let Some(&first) = line.first() else { return Ok(()) };
        let in_namespace = self.spelling(first) == "rs" && line.len() > 1;
        let words = &line[usize::from(in_namespace)..];
        let (word, name) = (words[0], self.session.shared_name(words[0].symbol));
        let outcome = match (in_namespace, &*name) {
            (_, "rs_fp_full" | "rs_fp_relaxed" | "rs_fp_imprecise") => self.precision(word),
            (true, "reduce") => self.reduce(directive.span, words),
            (true, "java_package_name") => {
                self.java_package_name(words);
                Ok(())
            }
            (true, "set_reflect_license") => Ok(()),
            (false, "version") => self.version(words),
            (false, "pack") => self.pack(words),
            (false, "message") => {
                Err(Diagnostic::warning(Warning::UserMessage, word.span, format!("#pragma {}", self.join(words))))
            }
            (false, "once") => {
                self.include_only_once();
                return Ok(());
            }
            (false, "push_macro" | "pop_macro") => self.push_or_pop_macro(words),
            (false, "clang" | "GCC") => {
                self.switch_warnings(directive.span, &words[1..]);
                Ok(())
            }
            (false, name) if IGNORED.contains(&name) => Ok(()),
            _ if self.session.diagnostics.is_full_of_warnings() => Ok(()),
            _ => Err(unknown(in_namespace, &name, first.span.to(word.span))),
        };
        if let Err(diagnostic) = outcome {
            self.session.report(diagnostic);
        }
        let kept = self.replacement(directive, Kind::Pragma, &format!("#pragma {}", self.join(line)));
        self.emit(kept)
    }

    /// `diagnostic push`, `diagnostic pop` or `diagnostic ignored "-WNAME"`. The rest are for clang and GCC alone, as
    /// are the names that rsc lacks.
    fn switch_warnings(&mut self, at: Span, words: &[Token]) -> Option<()> {
        let mut policy = self.session.diagnostics.last_policy()?;
        let words: Vec<_> = words.iter().map(|word| self.session.name(word.symbol)).collect();
        match words[..] {
            ["diagnostic", "push"] => self.pragmas.pushed_policies.push(policy),
            ["diagnostic", "pop"] => policy = self.pragmas.pushed_policies.pop()?,
            ["diagnostic", verb, flag] => {
                let fates = [("ignored", Warnings::Ignore), ("warning", Warnings::Report), ("error", Warnings::Deny)];
                let kind: Warning = flag.strip_prefix("\"-W")?.strip_suffix('"')?.parse().ok()?;
                policy[kind as usize] = fates.into_iter().find(|it| it.0 == verb)?.1;
            }
            _ => return None,
        }
        self.session.diagnostics.switch(at, policy, &self.session.sources);
        Some(())
    }

    /// Splits `keyword(operand) rest`.
    fn operand<'t>(&self, words: &'t [Token]) -> Result<(&'t [Token], &'t [Token]), Diagnostic> {
        if words.get(1).is_none_or(|open| open.kind != Kind::OpenParen) {
            let message = format!("expected '(' after '{}'", self.spelling(words[0]));
            return Err(Diagnostic::error(words[0].span.after(), message));
        }
        match words.iter().position(|token| token.kind == Kind::CloseParen) {
            Some(close) => Ok((&words[2..close], &words[close + 1..])),
            None => Err(Diagnostic::error(words[words.len() - 1].span.after(), "expected ')' in the pragma")),
        }
    }

    fn version(&mut self, words: &[Token]) -> Result<(), Diagnostic> {
        self.pragmas.has_version = true;
        let (operand, _) = self.operand(words)?;
        match self.join(operand).as_str() {
            "1" => Ok(()),
            _ => Err(Diagnostic::error(operand.first().unwrap_or(&words[0]).span, "the version of a script must be 1")),
        }
    }

    /// Only Java has a use for the name, so it is checked when that is asked for.
    fn java_package_name(&mut self, words: &[Token]) {
        let operand = self.operand(words).map_or(&words[1..], |(operand, _)| operand);
        let name = self.join(operand).replace(" .", ".").replace(". ", ".");
        self.session.java_package = Some((name, words[0].span.to(words[words.len() - 1].span)));
    }

    fn precision(&mut self, word: Token) -> Result<(), Diagnostic> {
        let is_relaxed = self.spelling(word) != "rs_fp_full";
        match self.pragmas.precision.replace(word) {
            Some(earlier) if self.pragmas.pragmas.relaxed != is_relaxed => {
                let message = format!("'{}' conflicts with '{}'", self.spelling(word), self.spelling(earlier));
                Err(Diagnostic::error(word.span, message).note_at(earlier.span, "the precision is already given here"))
            }
            _ => {
                self.pragmas.pragmas.relaxed = is_relaxed;
                Ok(())
            }
        }
    }

    fn reduce(&mut self, directive: Span, mut words: &[Token]) -> Result<(), Diagnostic> {
        let span = directive.to(words[words.len() - 1].span);
        let mut given = [None; REDUCE_KEYWORDS.len()];
        while let Some(&keyword) = words.first() {
            let spelling = self.spelling(keyword);
            let Some(slot) = REDUCE_KEYWORDS.iter().position(|&known| known == spelling) else {
                let error = Diagnostic::error(keyword.span, format!("unexpected '{spelling}' in '#pragma rs reduce'"));
                let help = "the keywords are 'initializer', 'accumulator', 'combiner' and 'outconverter'";
                return Err(error.suggest(spelling, REDUCE_KEYWORDS).help(help));
            };
            let (operand, rest) = self.operand(words)?;
            let &[name @ Token { kind: Kind::Identifier, .. }] = operand else {
                return Err(Diagnostic::error(words[1].span.after(), format!("expected a name after '{spelling}('")));
            };
            if given[slot].replace(ident(name)).is_some() {
                return Err(Diagnostic::error(
                    keyword.span,
                    format!("more than one '{spelling}' in '#pragma rs reduce'"),
                ));
            }
            words = rest;
        }
        let [Some(name), initializer, Some(accumulator), combiner, outconverter, halter] = given else {
            return Err(Diagnostic::error(span, "missing 'accumulator' in '#pragma rs reduce'"));
        };
        if self.session.api_level() < FIRST_API_WITH_REDUCTIONS {
            return Err(Diagnostic::error(span, format!("reductions need target API {FIRST_API_WITH_REDUCTIONS}")));
        }
        if let Some(halter) = halter.filter(|_| self.session.target_api != Some(0)) {
            return Err(Diagnostic::error(halter.span, "'halter' needs the development API level, target API 0"));
        }
        if let Some(earlier) = self.pragmas.reduction_names.insert(name.symbol, name.span) {
            let message = format!("reduction '{}' is declared twice", self.session.name(name.symbol));
            return Err(Diagnostic::error(name.span, message).note_at(earlier, "previous declaration is here"));
        }
        let doc = self.session.doc(span);
        let reduction = ReducePragma { name, initializer, accumulator, combiner, outconverter, halter, doc, span };
        self.pragmas.pragmas.reductions.push(reduction);
        Ok(())
    }

    /// What is not understood is refused, since ignoring it would get a layout wrong.
    fn pack(&mut self, words: &[Token]) -> Result<(), Diagnostic> {
        let (operand, _) = self.operand(words)?;
        let previous = self.pragmas.pack_switches.last().and_then(|switch| switch.pack);
        let mut pack = previous.filter(|_| !operand.is_empty());
        for &token in operand {
            match self.session.name(token.symbol) {
                "," => {}
                "push" => self.pragmas.pushed_packing.push(previous),
                "pop" => pack = self.pragmas.pushed_packing.pop().unwrap_or(previous),
                number @ ("0" | "1" | "2" | "4" | "8" | "16") => pack = number.parse().ok(),
                other => {
                    let error =
                        Diagnostic::error(token.span, format!("'#pragma pack' with '{other}' is not supported"));
                    return Err(error.help("it takes 'push', 'pop' and one of 1, 2, 4, 8 and 16"));
                }
            }
        }
        self.pragmas.pack_switches.push(PackSwitch { at: self.output.len(), pack });
        Ok(())
    }

    fn push_or_pop_macro(&mut self, words: &[Token]) -> Result<(), Diagnostic> {
        let name = self.join(self.operand(words)?.0);
        let name = self.session.intern(name.trim_matches('"'));
        if self.spelling(words[0]) == "push_macro" {
            let definition = self.lookup(name);
            self.pushed_macros.entry(name).or_default().push(definition);
        } else if let Some(definition) = self.pushed_macros.get_mut(&name).and_then(Vec::pop) {
            self.macros.set(name, definition);
        }
        Ok(())
    }
}

fn unknown(in_namespace: bool, word: &str, span: Span) -> Diagnostic {
    let name = if in_namespace { format!("rs {word}") } else { word.to_owned() };
    let warning = Diagnostic::warning(Warning::UnknownPragmas, span, format!("unknown pragma '{name}' ignored"));
    match word {
        "reduce" => warning.help("did you mean 'rs reduce'?"),
        "relaxed" | "fp_relaxed" => warning.help("did you mean 'rs_fp_relaxed'?"),
        _ => warning.suggest(&name, KNOWN),
    }
}
