//! Errors and warnings as the phases raise them, and the sink that gathers them.

use crate::limits;
use crate::options::Warnings;
use crate::source::Span;

/// How serious a diagnostic is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
        Self { severity: Severity::Error, message: message.into(), span, notes: Vec::new(), help: None }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message) }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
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
        if let Some(candidate) = closest(name, candidates) {
            self.message += &format!("; did you mean '{candidate}'?");
        }
        self
    }
}

/// The candidate that `name` is most likely a misspelling of. The order of the candidates does not matter.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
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
        .into_iter()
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
    policy: Warnings,
    errors: usize,
    warnings: usize,
}

impl Diagnostics {
    pub fn new(policy: Warnings) -> Self {
        Self { entries: Vec::new(), policy, errors: 0, warnings: 0 }
    }

    /// Records a diagnostic, unless it repeats an earlier one or there are already too many.
    pub fn push(&mut self, mut diagnostic: Diagnostic) {
        match (diagnostic.severity, self.policy) {
            (Severity::Warning, Warnings::Ignore) => return,
            (Severity::Warning, Warnings::Deny) => diagnostic.severity = Severity::Error,
            _ => {}
        }
        let (count, limit, kind) = match diagnostic.severity {
            Severity::Error => (&mut self.errors, limits::ERRORS, "errors"),
            Severity::Warning => (&mut self.warnings, limits::WARNINGS, "warnings"),
        };
        let repeats = |earlier: &Diagnostic| earlier.span == diagnostic.span && earlier.message == diagnostic.message;
        if *count > limit || self.entries.iter().any(repeats) {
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
    pub fn is_full_of(&self, severity: Severity) -> bool {
        match (severity, self.policy) {
            (Severity::Warning, Warnings::Ignore) => true,
            (Severity::Warning, Warnings::Report) => self.warnings > limits::WARNINGS,
            _ => self.errors > limits::ERRORS,
        }
    }

    pub fn entries(&self) -> &[Diagnostic] {
        &self.entries
    }
}
