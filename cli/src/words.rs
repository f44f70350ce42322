//! Phrases that many messages share.

use std::fmt::Display;

use anyhow::{Result, bail};

/// `1 input`, `2 inputs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The items in backquotes, with commas between.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ")
}

/// The position of `name` among `names`. The error lists them.
pub fn find(noun: &str, name: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<usize> {
    let names: Vec<_> = names.into_iter().collect();
    let names = || names.iter().map(AsRef::as_ref);
    match (names().position(|other| other == name), names().len()) {
        (Some(position), _) => Ok(position),
        (None, 0) => bail!("no {noun} is named `{name}`; there are no {noun}s"),
        (None, 1) => bail!("no {noun} is named `{name}`; the only one is {}", list(names())),
        (None, _) => bail!("no {noun} is named `{name}`; the {noun}s are {}", list(names())),
    }
}
