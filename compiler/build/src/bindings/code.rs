//! Writes lines of Rust, indented by their brackets, and a script's comments as docs.

/// Adds a formatted line to a [`RustWriter`].
macro_rules! emit {
    ($code:expr) => { $code.line("") };
    ($code:expr, $($format:tt)+) => { $code.line(&format!($($format)+)) };
}
pub(super) use emit;

#[derive(Default)]
pub struct RustWriter {
    text: String,
    depth: usize,
}

impl RustWriter {
    /// An empty line separates items; it is left out at the start of a block.
    pub fn line(&mut self, line: &str) {
        if line.is_empty() {
            if !self.text.ends_with("{\n") {
                self.text.push('\n');
            }
            return;
        }
        self.depth -= usize::from(line.starts_with(['}', ']', ')']));
        self.push(line);
        self.depth += usize::from(line.ends_with(['{', '[', '(']));
    }

    fn push(&mut self, line: &str) {
        self.text.extend(std::iter::repeat_n("    ", self.depth).chain([line.trim_end(), "\n"]));
    }

    /// Documents the next item with a script's `comment`, then our own `summary`. Either may be empty.
    pub fn doc(&mut self, comment: &str, summary: &str) {
        let mut lines: Vec<_> = comment.trim().lines().map(as_markdown).collect();
        if !lines.is_empty() && !summary.is_empty() {
            lines.push(String::new());
        }
        lines.extend(summary.lines().map(str::to_owned));
        for line in lines {
            self.push(&format!("/// {line}"));
        }
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Keeps a line of a comment mere text: no link, HTML or code block, which rustdoc would run as a test.
fn as_markdown(line: &str) -> String {
    let reorders_text = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let words = line.split(|c: char| c.is_whitespace() || c.is_control() || reorders_text(c));
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    let has_code_spans = line.matches('`').count() % 2 == 0 && !line.contains("``");
    let mut text = String::with_capacity(line.len());
    let mut is_in_code = false;
    for character in line.chars() {
        match character {
            '`' if has_code_spans => is_in_code = !is_in_code,
            '`' | '\\' | '[' | ']' | '<' | '>' | '~' | '*' | '#' if !is_in_code => text.push('\\'),
            _ => {}
        }
        text.push(character);
    }
    text
}
