//! Lines of Java, and the comments among them.

/// Adds a formatted line to a [`Code`].
macro_rules! emit {
    ($code:expr) => { $code.add(String::new()) };
    ($code:expr, $($format:tt)+) => { $code.add(format!($($format)+)) };
}
pub(crate) use emit;

/// Lines with no indentation yet.
#[derive(Default)]
pub struct Code(Vec<String>);

impl Code {
    /// An empty line separates members, so none starts a block.
    pub fn add(&mut self, line: String) {
        if !line.is_empty() || self.0.last().is_some_and(|last| !last.ends_with('{')) {
            self.0.push(line);
        }
    }

    /// Documents the next member with a script's `comment`, then our own `summary`. Either may be empty.
    pub fn javadoc(&mut self, comment: &str, summary: &str) {
        let mut lines: Vec<_> = comment.trim().lines().map(as_html).collect();
        if !summary.is_empty() {
            let paragraph = if lines.is_empty() { "" } else { "<p>" };
            lines.push(format!("{paragraph}{summary}"));
        }
        match lines.as_slice() {
            [] => {}
            [line] => emit!(self, "/** {line} */"),
            _ => {
                emit!(self, "/**");
                lines.iter().for_each(|line| emit!(self, " * {line}"));
                emit!(self, " */");
            }
        }
    }

    /// The text, indented by its braces.
    pub fn finish(self) -> String {
        let (mut text, mut depth) = (String::new(), 0);
        for line in &self.0 {
            depth -= usize::from(line.starts_with('}'));
            text += format!("{}{line}", "    ".repeat(depth)).trim_end();
            text.push('\n');
            depth += usize::from(is_code(line) && line.ends_with('{'));
        }
        text
    }
}

/// Whether a line that we wrote is neither empty nor part of a comment.
pub fn is_code(line: &str) -> bool {
    line.trim_start().starts_with(|first| !matches!(first, '/' | '*'))
}

/// Keeps a line mere text in a comment: no end of it, no tag, no HTML, and no `\u`, which Java reads even there.
pub fn as_html(line: &str) -> String {
    let mut text = String::with_capacity(line.len());
    for character in line.trim().chars() {
        match character {
            '&' => text += "&amp;",
            '<' => text += "&lt;",
            '>' => text += "&gt;",
            '/' if text.ends_with('*') => text += "&#47;",
            _ if character.is_control() => text.push(' '),
            '\\' | '@' | '\u{80}'.. => text += &format!("&#{};", u32::from(character)),
            _ => text.push(character),
        }
    }
    text
}
