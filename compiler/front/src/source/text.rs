//! A file's text after the first two phases of translation: one kind of line end, and spliced lines joined.

use std::ops::Range;

/// The text of a file, with what it takes to name its places as they were before lines were joined.
#[derive(Debug, Default)]
pub struct Text {
    joined: String,
    /// Where each line of the file starts.
    line_starts: Vec<u32>,
    /// The bytes that continue a character, so that a column is found without a scan of its line.
    continuations: Vec<u32>,
    /// In order. The lexer fills this in.
    pub comments: Vec<Range<u32>>,
}

impl Text {
    pub fn new(text: &str) -> Self {
        let mut rest = text.strip_prefix('\u{feff}').unwrap_or(text);
        let mut joined = String::with_capacity(rest.len());
        let mut line_starts = vec![0];
        while let Some(end) = rest.bytes().position(|byte| matches!(byte, b'\n' | b'\r')) {
            let line = &rest[..end];
            // Like clang, we take a backslash as a splice even with blanks after it.
            match line.trim_end_matches([' ', '\t']).strip_suffix('\\') {
                Some(spliced) => joined.push_str(spliced),
                None => joined.extend([line, "\n"]),
            }
            line_starts.push(joined.len() as u32);
            rest = &rest[end + if rest[end..].starts_with("\r\n") { 2 } else { 1 }..];
        }
        joined.push_str(rest);
        let continuations = match joined.is_ascii() {
            true => Vec::new(),
            false => (0..joined.len() as u32).filter(|&at| !joined.is_char_boundary(at as usize)).collect(),
        };
        Self { joined, line_starts, continuations, comments: Vec::new() }
    }

    pub fn as_str(&self) -> &str {
        &self.joined
    }

    /// The line and column of a byte, each counted from 1.
    pub fn line_and_column(&self, offset: usize) -> (u32, u32) {
        let offset = offset as u32;
        let line = self.line_starts.partition_point(|&start| start <= offset);
        let characters_before = |offset: u32| offset - self.continuations.partition_point(|&at| at < offset) as u32;
        (line as u32, characters_before(offset) - characters_before(self.line_starts[line - 1]) + 1)
    }

    /// The bytes of a line, counted from 1, without its end.
    pub fn line(&self, line: u32) -> Option<Range<usize>> {
        let start = *self.line_starts.get(line.checked_sub(1)? as usize)? as usize;
        let end = self.line_starts.get(line as usize).map_or(self.joined.len(), |&next| next as usize);
        Some(start..start + self.joined[start..end].trim_end_matches('\n').len())
    }

    /// The bytes of the word that starts at a line and column. They are none if no word starts there.
    pub fn word_at(&self, line: u32, column: u32) -> Option<Range<usize>> {
        let line = self.line(line)?;
        let (offset, _) = self.joined[line.clone()].char_indices().nth(column.checked_sub(1)? as usize)?;
        let start = line.start + offset;
        let after = self.joined[start..line.end].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        Some(start..line.end - after.len())
    }
}
