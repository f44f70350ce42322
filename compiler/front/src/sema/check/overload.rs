//! Overload resolution, with C++'s ranking as clang applies it to `overloadable` functions.
//!
//! The library's overloads differ from one API level to the next. Unless a level is asked for, a call resolves as at
//! the newest one that accepts it.

use std::rc::Rc;

use super::convert::PointerFit;
use super::{Checker, counted};
use crate::ast::Ident;
use crate::diagnostic::Diagnostic;
use crate::library::Overload;
use crate::options::Options;
use crate::sema::scalar::Scalar;
use crate::sema::tree::{Expr, FunctionId};
use crate::sema::types::{Kind, Signature, Ty};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::warning::Warning;

/// How many candidates a diagnostic lists.
const CANDIDATES_SHOWN: usize = 6;

#[derive(Clone)]
pub struct Candidate {
    pub signature: Rc<Signature>,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    Script(FunctionId),
    Library(Rc<Overload>),
}

/// How well an argument suits a parameter, best first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Exact,
    AddsQualifiers,
    Promotion,
    Conversion,
    PointerToBool,
    Splat,
    /// What C allows with a warning, and C++ not at all.
    Doubtful,
    Ellipsis,
}

/// All that the choice among the library's overloads of a name depends on.
#[derive(PartialEq, Eq, Hash)]
pub struct LibraryCall {
    name: Symbol,
    in_library: bool,
    /// The type of each argument, the type that it is promoted to, and whether it is a null pointer constant.
    arguments: Vec<(Ty, Ty, bool)>,
}

struct Viable<'c> {
    candidate: &'c Candidate,
    ranks: Vec<Rank>,
}

impl Candidate {
    fn exists_at(&self, level: u32) -> bool {
        match &self.source {
            Source::Script(_) => true,
            Source::Library(overload) => overload.api.contains(&level),
        }
    }

    fn takes(&self, arguments: usize) -> bool {
        let parameters = self.signature.parameters.len();
        arguments == parameters || arguments > parameters && self.signature.is_variadic
    }
}

impl Viable<'_> {
    /// Of two with the same parameters, such as the script's and the library's, either may stand for both.
    fn is_at_least_as_good_as(&self, other: &Self) -> bool {
        self.ranks.iter().zip(&other.ranks).all(|(own, other)| own <= other)
            && (self.ranks != other.ranks
                || self.candidate.signature.parameters == other.candidate.signature.parameters)
    }
}

/// The first candidate at `level` that no other matches or beats.
fn best<'v, 'c>(viable: &'v [Viable<'c>], level: u32) -> Option<&'v Viable<'c>> {
    let mut present = viable.iter().filter(|viable| viable.candidate.exists_at(level));
    let leader =
        present.clone().reduce(|leader, next| if leader.is_at_least_as_good_as(next) { leader } else { next })?;
    present.all(|other| leader.is_at_least_as_good_as(other)).then_some(leader)
}

impl Checker<'_> {
    /// The API levels at which to try a call, in order.
    fn levels(&self) -> impl Iterator<Item = u32> + Clone + use<> {
        let (oldest, newest) = match self.session.target_api {
            _ if self.in_library => (Options::NEWEST_API, Options::NEWEST_API),
            None => (Options::OLDEST_API, Options::NEWEST_API),
            Some(_) => (self.session.api_level(), self.session.api_level()),
        };
        (oldest..=newest).rev()
    }

    fn rank(&self, argument: &Expr, parameter: Ty) -> Option<Rank> {
        let from = argument.ty;
        Some(match (from.kind, parameter.kind) {
            (from, to) if from == to => Rank::Exact,
            (Kind::Scalar(Scalar::Float), Kind::Scalar(Scalar::Double)) => Rank::Promotion,
            _ if from.is_integer() && self.promoted_type(argument) == parameter => Rank::Promotion,
            _ if from.is_arithmetic() && parameter.is_arithmetic() => Rank::Conversion,
            _ if from.is_arithmetic() && parameter.is_vector() => Rank::Splat,
            _ if from.is_pointer() && parameter.is_bool() => Rank::PointerToBool,
            _ if parameter.is_pointer() && self.is_null(argument) => Rank::Conversion,
            _ => match self.pointer_fit(from, parameter)? {
                PointerFit::Same => Rank::Exact,
                PointerFit::AddsQualifiers => Rank::AddsQualifiers,
                PointerFit::ThroughVoid => Rank::Conversion,
                PointerFit::DropsQualifiers | PointerFit::Incompatible => Rank::Doubtful,
            },
        })
    }

    fn ranks(&self, candidate: &Candidate, arguments: &[Expr]) -> impl Iterator<Item = Option<Rank>> {
        let parameters = &candidate.signature.parameters;
        let rank = |(at, argument)| parameters.get(at).map_or(Some(Rank::Ellipsis), |&ty| self.rank(argument, ty));
        arguments.iter().enumerate().map(rank)
    }

    /// Chooses among the overloads of `name`, or reports why it cannot.
    pub(super) fn resolve(&mut self, name: Ident, candidates: &[Candidate], arguments: &[Expr]) -> Option<Candidate> {
        // The library has up to a hundred overloads of a name, and a script makes the same call of it again and again.
        let call = matches!(candidates[0].source, Source::Library(_)).then(|| self.library_call(name, arguments));
        if let Some(chosen) = call.as_ref().and_then(|call| self.script.choices.get(call)) {
            return Some(chosen.clone());
        }
        let mut viable: Vec<_> = candidates
            .iter()
            .filter(|candidate| candidate.takes(arguments.len()))
            .filter_map(|candidate| {
                Some(Viable { candidate, ranks: self.ranks(candidate, arguments).collect::<Option<_>>()? })
            })
            .collect();
        // Android's older compilers did not consider doubtful conversions at all, so they are only a last resort.
        let is_sound = |viable: &Viable| !viable.ranks.contains(&Rank::Doubtful);
        if viable.iter().any(|viable| is_sound(viable) && self.levels().any(|level| viable.candidate.exists_at(level)))
        {
            viable.retain(is_sound);
        }
        if let Some(chosen) = self.levels().find_map(|level| best(&viable, level)) {
            match self.truncation(name, chosen.candidate, &viable, arguments) {
                Some(warning) => self.report(warning),
                None => self.script.choices.extend(call.map(|call| (call, chosen.candidate.clone()))),
            }
            return Some(chosen.candidate.clone());
        }
        let error = match self.levels().find(|&level| viable.iter().any(|viable| viable.candidate.exists_at(level))) {
            _ if self.has_stopped => Diagnostic::error(name.span, "no matching function"),
            Some(level) => self.ambiguous(name, &viable, level, arguments),
            None => self.unmatched(name, candidates, &viable, arguments),
        };
        self.report(error);
        None
    }

    fn library_call(&self, name: Ident, arguments: &[Expr]) -> LibraryCall {
        let describe = |argument: &Expr| (argument.ty, self.promoted_type(argument), self.is_null(argument));
        LibraryCall {
            name: name.symbol,
            in_library: self.in_library,
            arguments: arguments.iter().map(describe).collect(),
        }
    }

    /// A warning, if a float goes to an integer parameter though another overload would have kept its fraction.
    fn truncation(&self, name: Ident, chosen: &Candidate, viable: &[Viable], arguments: &[Expr]) -> Option<Diagnostic> {
        let takes_float = |candidate: &Candidate, at: usize| {
            candidate.signature.parameters.get(at).and_then(|ty| ty.lane()).map(Scalar::is_float)
        };
        for (at, argument) in arguments.iter().enumerate() {
            if argument.ty.scalar().is_some_and(Scalar::is_float)
                && takes_float(chosen, at) == Some(false)
                && viable.iter().any(|other| takes_float(other.candidate, at) == Some(true))
            {
                let (from, to) = (self.show(argument.ty), self.show(chosen.signature.parameters[at]));
                let message = format!(
                    "this '{from}' is truncated to '{to}', because the call resolves to '{}'",
                    self.prototype(name, chosen)
                );
                let help = "make every argument a 'float', as in '0.f' and '0.5f', or cast this one to an integer";
                return Some(Diagnostic::warning(Warning::OverloadTruncates, argument.span, message).help(help));
            }
        }
        None
    }

    fn prototype(&self, name: Ident, candidate: &Candidate) -> String {
        let parameters = self.show_list(candidate.signature.parameters.iter().copied());
        self.program.types.declare(candidate.signature.result, format!("{}({parameters})", self.name(name.symbol)))
    }

    fn show_list(&self, types: impl Iterator<Item = Ty>) -> String {
        types.map(|ty| self.show(ty)).collect::<Vec<_>>().join(", ")
    }

    fn call_text(&self, name: Ident, arguments: &[Expr]) -> String {
        format!("{}({})", self.name(name.symbol), self.show_list(arguments.iter().map(|argument| argument.ty)))
    }

    fn list_candidates(
        &self,
        mut error: Diagnostic,
        name: Ident,
        list: &[&Candidate],
        why: impl Fn(&Candidate) -> String,
    ) -> Diagnostic {
        for candidate in list.iter().take(CANDIDATES_SHOWN) {
            let span = match candidate.source {
                Source::Script(id) => self.program.functions[id].span,
                Source::Library(_) => Span::NONE,
            };
            error = error.note_at(span, format!("candidate '{}'{}", self.prototype(name, candidate), why(candidate)));
        }
        match list.len().saturating_sub(CANDIDATES_SHOWN) {
            0 => error,
            more => error.note(format!("and {}", counted(more, "other candidate"))),
        }
    }

    fn ambiguous(&self, name: Ident, viable: &[Viable], level: u32, arguments: &[Expr]) -> Diagnostic {
        let present = || viable.iter().filter(|viable| viable.candidate.exists_at(level));
        let is_beaten =
            |own: &Viable| present().any(|other| other.ranks != own.ranks && other.is_at_least_as_good_as(own));
        let tied: Vec<_> = present().filter(|own| !is_beaten(own)).map(|own| own.candidate).collect();
        let error = Diagnostic::error(name.span, format!("call to '{}' is ambiguous", self.call_text(name, arguments)));
        self.list_candidates(error, name, &tied, |_| String::new())
            .help("cast the arguments to the types of one candidate")
    }

    fn unmatched(&self, name: Ident, candidates: &[Candidate], elsewhere: &[Viable], arguments: &[Expr]) -> Diagnostic {
        let call = self.call_text(name, arguments);
        if let Some(Source::Library(overload)) =
            elsewhere.iter().min_by_key(|viable| &viable.ranks).map(|best| &best.candidate.source)
        {
            let (first, last) = (*overload.api.start(), *overload.api.end());
            let when = if self.session.api_level() < first {
                format!("needs API level {first}")
            } else {
                format!("was retired after API level {last}")
            };
            return Diagnostic::error(name.span, format!("'{call}' {when}"))
                .help("leave the target API unset to accept calls from all levels");
        }
        let mut list: Vec<_> =
            candidates.iter().filter(|candidate| self.levels().any(|level| candidate.exists_at(level))).collect();
        list.sort_by_cached_key(|candidate| {
            let count = |wanted| self.ranks(candidate, arguments).filter(|&rank| rank == wanted).count();
            (
                candidate.signature.parameters.len().abs_diff(arguments.len()),
                count(None),
                usize::MAX - count(Some(Rank::Exact)),
            )
        });
        let why = |candidate: &Candidate| {
            let parameters = &candidate.signature.parameters;
            match self
                .ranks(candidate, arguments)
                .position(|rank| rank.is_none())
                .filter(|_| candidate.takes(arguments.len()))
            {
                Some(at) => format!(" cannot take '{}' as argument {}", self.show(arguments[at].ty), at + 1),
                None => format!(" takes {}", counted(parameters.len(), "argument")),
            }
        };
        let error = Diagnostic::error(name.span, format!("no matching function for call to '{call}'"));
        self.list_candidates(error, name, &list, why)
    }
}
