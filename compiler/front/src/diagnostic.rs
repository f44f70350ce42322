//! Errors and warnings as the phases raise them, and the sink that gathers them.

use rustc_hash::FxHashSet;

use crate::limits;
use crate::options::Options;
use crate::source::{SourceMap, Span};
use crate::warning::{Policy, Warning, Warnings};

/// How serious a diagnostic is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The script compiles, but may not do what its author meant.
    Warning,
    /// The script does not compile.
    Error,
}

/// One error or warning. Traces of macros and includes are added when it is rendered.
#[derive(Debug, Clone)]
pub struct Diagnostic {
    pub severity: Severity,
    /// What it was raised as, even if the options have made it an error.
    pub warning: Option<Warning>,
    /// In clang's manner: lower case, no full stop, code in 'single quotes'.
    pub message: String,
    pub span: Span,
    /// Related places. One whose span is [`Span::NONE`] is shown as text alone.
    pub notes: Vec<(Span, String)>,
    /// What to do about it.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, warning: None, message: message.into(), span, notes: Vec::new(), help: None }
    }

    pub fn warning(kind: Warning, span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, warning: Some(kind), ..Self::error(span, message) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// For a warning, the file where its cause is written, and what tells it from that file's other warnings. A macro's
    /// every use and a header's every inclusion give the same.
    pub fn identity<'s>(&self, sources: &'s SourceMap) -> Option<(&'s str, String)> {
        let kind = self.warning?;
        let written = sources.macro_trace(self.span).last().map_or(self.span, |&(_, in_body)| in_body);
        let (file, bytes) = sources.locate(written)?;
        let text = if kind.names_any_kernel() { "" } else { &self.message };
        Some((&file.name, format!("{} {kind} {text}", bytes.start)))
    }

    /// Adds a note at a related place.
    #[must_use]
    pub fn note_at(mut self, span: Span, message: impl Into<String>) -> Self {
        self.notes.push((span, message.into()));
        self
    }

    /// Adds a note of text alone.
    #[must_use]
    pub fn note(self, message: impl Into<String>) -> Self {
        self.note_at(Span::NONE, message)
    }

    #[must_use]
    pub fn help(mut self, message: impl Into<String>) -> Self {
        self.help = Some(message.into());
        self
    }

    /// Adds "did you mean" to the message if one of `candidates` is close to `name`.
    #[must_use]
    pub fn suggest<'a>(mut self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        if let Some(candidate) = closest(name, &mut candidates.into_iter()) {
            self.message += &format!("; did you mean '{candidate}'?");
        }
        self
    }
}

/// The candidate that `name` is most likely a misspelling of. The order of the candidates does not matter.
pub fn closest<'a>(name: &str, candidates: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_NAME: usize = 64;
    if name.len() > LONGEST_NAME {
        return None;
    }
    let allowed = name.len() / 3;
    let distance = |candidate: &str| match candidate.eq_ignore_ascii_case(name) {
        true => 0,
        false => strsim::osa_distance(name, candidate),
    };
    candidates
        .filter(|&candidate| candidate != name && candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (distance(candidate), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

/// The diagnostics of one compile, in the order raised.
#[derive(Debug)]
pub struct Diagnostics {
    entries: Vec<Diagnostic>,
    /// What the options ask for, unless they drop every warning.
    policy: Option<Policy>,
    /// What each `#pragma clang diagnostic` leaves in force, after its [`SourceMap::reading_order`].
    switches: Vec<(Vec<u32>, Policy)>,
    /// The [`Diagnostic::identity`] of each warning.
    identities: FxHashSet<(String, String)>,
    errors: usize,
    warnings: usize,
}

impl Diagnostics {
    pub fn new(options: &Options) -> Self {
        let mut policy: Policy = [options.warnings; _];
        options.named_warnings.iter().for_each(|&(kind, fate)| policy[kind as usize] = fate);
        let policy = (options.warnings != Warnings::Ignore).then_some(policy);
        Self {
            entries: Vec::new(),
            policy,
            switches: Vec::new(),
            identities: FxHashSet::default(),
            errors: 0,
            warnings: 0,
        }
    }

    /// What is in force after the last pragma.
    pub fn last_policy(&self) -> Option<Policy> {
        Some(self.switches.last().map_or(self.policy?, |&(_, policy)| policy))
    }

    /// Changes what becomes of the warnings after a place, which follows those of earlier calls.
    pub fn switch(&mut self, at: Span, policy: Policy, sources: &SourceMap) {
        self.switches.push((sources.reading_order(at), policy));
    }

    /// What a diagnostic is shown as, if it is shown.
    pub fn severity_of(&self, diagnostic: &Diagnostic, sources: &SourceMap) -> Option<Severity> {
        let Some(kind) = diagnostic.warning else { return Some(diagnostic.severity) };
        let (initial, place) = (self.policy?, sources.reading_order(diagnostic.span));
        let passed = &self.switches[..self.switches.partition_point(|(start, _)| *start <= place)];
        match passed.last().map_or(&initial, |(_, policy)| policy)[kind as usize] {
            Warnings::Ignore => None,
            Warnings::Report => Some(Severity::Warning),
            Warnings::Deny => Some(Severity::Error),
        }
    }

    /// Records a diagnostic, unless it is switched off or repeats an earlier one, or there are already too many.
    pub fn push(&mut self, mut diagnostic: Diagnostic, sources: &SourceMap) {
        let Some(severity) = self.severity_of(&diagnostic, sources) else { return };
        diagnostic.severity = severity;
        let (count, limit, kind) = match diagnostic.severity {
            Severity::Error => (&mut self.errors, limits::ERRORS, "errors"),
            Severity::Warning => (&mut self.warnings, limits::WARNINGS, "warnings"),
        };
        let repeats = |earlier: &Diagnostic| earlier.span == diagnostic.span && earlier.message == diagnostic.message;
        if *count > limit || self.entries.iter().any(repeats) {
            return;
        }
        // A pragma may make one use of a macro an error, after another has been a warning.
        let identity = diagnostic.identity(sources).map(|(file, key)| (file.to_owned(), format!("{kind} {key}")));
        if identity.is_some_and(|identity| !self.identities.insert(identity)) {
            return;
        }
        *count += 1;
        if *count > limit {
            let message = format!("too many {kind}; only the first {limit} are shown");
            diagnostic = Diagnostic { severity: diagnostic.severity, ..Diagnostic::error(Span::NONE, message) };
        }
        self.entries.push(diagnostic);
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether further ones go unshown, so that work on them (a search for a likely spelling, say) is wasted.
    pub fn is_full_of_errors(&self) -> bool {
        self.errors > limits::ERRORS
    }

    /// Likewise.
    pub fn is_full_of_warnings(&self) -> bool {
        let may_fail = |policy: &Policy| policy.contains(&Warnings::Deny);
        self.is_full_of_errors()
            || self
                .policy
                .is_none_or(|it| self.warnings > limits::WARNINGS && self.switches.is_empty() && !may_fail(&it))
    }

    pub fn entries(&self) -> &[Diagnostic] {
        &self.entries
    }
}
