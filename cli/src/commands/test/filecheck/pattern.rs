//! One pattern: text with `{{regex}}`, `[[NAME:regex]]`, `[[NAME]]` and `[[@LINE+1]]` in it.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

pub type Variables = HashMap<String, String>;

pub struct Pattern {
    pub text: String,
    /// Its line in the check file.
    pub line: usize,
    /// Whether brackets and braces are plain text.
    pub literal: bool,
    pub full_line: bool,
}

impl Pattern {
    /// The first match within a range of the input. It defines the pattern's variables.
    pub fn find(&self, input: &str, within: Range<usize>, variables: &mut Variables) -> Result<Option<Range<usize>>> {
        let haystack = &input[..within.end];
        if !self.full_line && (self.literal || !self.text.contains("{{") && !self.text.contains("[[")) {
            let start = haystack[within.start..].find(&self.text).map(|offset| within.start + offset);
            return Ok(start.map(|start| start..start + self.text.len()));
        }
        let regex = Regex::new(&self.translate(variables)?)?;
        let Some(captures) = regex.captures_at(haystack, within.start) else { return Ok(None) };
        for name in regex.capture_names().flatten() {
            variables.insert(name.to_owned(), captures[name].to_owned());
        }
        Ok(captures.get(0).map(|whole| whole.range()))
    }

    fn translate(&self, variables: &Variables) -> Result<String> {
        let (mut regex, mut rest) = (String::new(), self.text.as_str());
        while let Some(first) = rest.chars().next() {
            let special = if self.literal { None } else { self.special(rest, &regex, variables)? };
            let (part, length) = special.unwrap_or((regex_lite::escape(&rest[..first.len_utf8()]), first.len_utf8()));
            regex += &part;
            rest = &rest[length..];
        }
        Ok(if self.full_line { format!("(?m)^ *{regex} *$") } else { format!("(?m){regex}") })
    }

    /// The regex for the braces or brackets at the start of `text`, and their length.
    fn special(&self, text: &str, before: &str, variables: &Variables) -> Result<Option<(String, usize)>> {
        if let Some(rest) = text.strip_prefix("{{") {
            let body = until_pair(rest, "}}").context("`{{` is not closed")?;
            return Ok(Some((format!("(?:{body})"), body.len() + 4)));
        }
        // Brackets that no name follows are text, as in the JSON `[[1,2],[3,4]]`.
        let starts_name = |rest: &&str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_@#".contains(c));
        let Some(rest) = text.strip_prefix("[[").filter(starts_name) else { return Ok(None) };
        let (name, _) = rest.split_once("]]").context("`[[` is not closed")?;
        if let Some((name, _)) = name.split_once(':') {
            let body = until_pair(&rest[name.len() + 1..], "]]").unwrap_or_default();
            return Ok(Some((format!("(?P<{name}>{body})"), name.len() + body.len() + 5)));
        }
        let value = if let Some(offset) = name.trim_start_matches('#').strip_prefix("@LINE") {
            let offset = if offset.is_empty() { 0 } else { offset.replace(' ', "").parse()? };
            self.line.saturating_add_signed(offset).to_string()
        } else {
            ensure!(!before.contains(&format!("(?P<{name}>")), "`{name}` is used on the line that defines it");
            variables.get(name).with_context(|| format!("`{name}` is not defined"))?.clone()
        };
        Ok(Some((regex_lite::escape(&value), name.len() + 4)))
    }
}

/// The text before a closing pair, with any brackets or braces that it needs to close its own, as in `a{2}}}`.
fn until_pair<'a>(text: &'a str, pair: &str) -> Option<&'a str> {
    let (close, open) = if pair == "}}" { ('}', '{') } else { (']', '[') };
    let count = |body: &str, c: char| body.matches(c).count() - body.matches(&format!("\\{c}")).count();
    let mut end = text.find(pair)?;
    while count(&text[..end], open) > count(&text[..end], close) && text[end + 1..].starts_with(pair) {
        end += 1;
    }
    Some(&text[..end])
}
