//! Turns a script's names into distinct Rust names.

use std::collections::BTreeSet;

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

/// Those of every edition, reserved ones included.
const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern \
    false final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct \
    super trait true try type typeof unsafe unsized use virtual where while yield";

#[derive(Clone, Copy)]
pub enum Case {
    Snake,
    Camel,
    Shouty,
}

impl Case {
    /// An ASCII identifier that is no keyword.
    fn convert(self, name: &str) -> String {
        let spelt_out = |c: char| if c.is_ascii() { c.to_string() } else { format!("_u{:x}_", u32::from(c)) };
        let name: String = name.chars().map(spelt_out).collect();
        let (name, prefix) = match self {
            Self::Snake => (name.to_snake_case(), "n"),
            Self::Camel => (name.to_upper_camel_case(), "N"),
            Self::Shouty => (name.to_shouty_snake_case(), "N"),
        };
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
            format!("{prefix}{name}")
        } else if KEYWORDS.split(' ').any(|keyword| keyword == name) {
            format!("{name}_")
        } else {
            name
        }
    }
}

/// The names taken in one Rust namespace.
pub struct Names {
    case: Case,
    taken: BTreeSet<String>,
}

impl Names {
    pub fn new(case: Case, reserved: &[&str]) -> Self {
        Self { case, taken: reserved.iter().map(|&name| name.to_owned()).collect() }
    }

    /// The Rust name for `name`, with a number after it if it is taken.
    pub fn take(&mut self, name: &str) -> String {
        self.take_or(name, "")
    }

    /// The Rust name for `name`, with `suffix` after it if it is taken.
    pub fn take_or(&mut self, name: &str, suffix: &str) -> String {
        let alternative = format!("{name}{suffix}");
        let case = self.case;
        let numbered = (2..).map(|number| format!("{alternative}_{number}"));
        let candidates = [name.to_owned(), alternative.clone()].into_iter().chain(numbered);
        let mut candidates = candidates.map(|candidate| case.convert(&candidate));
        candidates.find(|candidate| self.taken.insert(candidate.clone())).expect("the numbers do not run out")
    }

    /// The Rust names for several. Of two that collide, one that needs no converting keeps its spelling.
    pub fn take_all<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        self.take_all_or(names, "")
    }

    /// As [`Self::take_all`], with `suffix` after a name that is taken.
    pub fn take_all_or<'a>(&mut self, names: impl IntoIterator<Item = &'a str>, suffix: &str) -> Vec<String> {
        let unchanged = |name| {
            let is_kept = self.case.convert(name) == name && self.taken.insert(name.to_owned());
            (name, is_kept)
        };
        let names: Vec<_> = names.into_iter().map(unchanged).collect();
        names
            .into_iter()
            .map(|(name, is_kept)| if is_kept { name.to_owned() } else { self.take_or(name, suffix) })
            .collect()
    }
}
