//! Turns a script's names into Java's.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

/// With the literals, which are no names either.
const KEYWORDS: &str = "_ abstract assert boolean break byte case catch char class const continue default do double \
    else enum extends false final finally float for goto if implements import instanceof int interface long native new \
    null package private protected public return short static strictfp super switch synchronized this throw throws \
    transient true try void volatile while";

fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|keyword| keyword == name)
}

fn is_name_part(character: char) -> bool {
    // The gaps hold symbols that Unicode calls alphabetic and Java does not.
    let is_letter = matches!(character, '\0'..'\u{2000}' | '\u{3041}'..'\u{d7a4}') && character.is_alphabetic();
    is_letter || matches!(character, '0'..='9' | '_' | '$')
}

/// `name` as it may follow a prefix such as `set_`.
pub fn suffix(name: &str) -> String {
    name.chars().map(|c| if is_name_part(c) { c.to_string() } else { format!("_u{:x}_", u32::from(c)) }).collect()
}

/// The class of the script whose file has this stem. Like Android, it drops what a name cannot hold.
pub fn script_class(stem: &str) -> String {
    "ScriptC_".chars().chain(stem.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '_')).collect()
}

/// Distinct names for the fields or parameters `wanted`. One that is a keyword or `is_reserved` gains underscores.
pub fn variables<'a>(wanted: impl IntoIterator<Item = &'a str>, is_reserved: impl Fn(&str) -> bool) -> Vec<String> {
    let wanted: Vec<_> = wanted.into_iter().map(suffix).collect();
    let mut taken = HashSet::new();
    let is_usable = |name: &str| !name.is_empty() && !is_keyword(name) && !is_reserved(name);
    let is_kept: Vec<_> = wanted.iter().map(|name| is_usable(name) && taken.insert(name.clone())).collect();
    let settle = |(mut name, is_kept): (String, bool)| {
        while !(is_kept || is_usable(&name) && taken.insert(name.clone())) {
            name.push('_');
        }
        name
    };
    wanted.into_iter().zip(is_kept).map(settle).collect()
}

/// The name of a Java package. The default is the unnamed package.
#[derive(Clone, Debug, Default)]
pub struct JavaPackage(String);

impl JavaPackage {
    pub(crate) fn is_unnamed(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.0.split_terminator('.').collect()
    }
}

impl FromStr for JavaPackage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let refuse = |why: String| Err(format!("'{}' is no name for a Java package: {why}", name.escape_debug()));
        for part in name.split('.') {
            if is_keyword(part) {
                return refuse(format!("'{part}' is a keyword"));
            } else if !part.starts_with(|c: char| !c.is_ascii_digit()) || !part.chars().all(is_name_part) {
                return refuse("it must be identifiers with dots between them".into());
            }
        }
        Ok(Self(name.to_owned()))
    }
}

impl fmt::Display for JavaPackage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
