//! Writes preprocessed tokens as text that compiles to the same script.

use crate::lexer::{self, Kind, Token};
use crate::limits;
use crate::session::Session;

const DEEPEST_INDENT: usize = 80;

/// Keeps the source's line breaks and indentation, and leaves out its blank lines.
pub fn print(session: &mut Session, tokens: &[Token]) -> Option<String> {
    let mut text = String::new();
    let mut line = None;
    let mut previous: Option<Token> = None;
    for &token in tokens {
        let spelling = session.name(token.symbol);
        let position = session.sources.position(token.span)?;
        // A macro's arguments may lie on later lines than its name, so only a step forward breaks the line.
        let is_new_line = line.is_none_or(|(file, line)| file != position.file || line < position.line);
        if is_new_line {
            line = Some((position.file, position.line));
        }
        match previous {
            Some(previous) if !is_new_line && previous.kind != Kind::Pragma && token.kind != Kind::Pragma => {
                if token.follows_space || would_merge(session.name(previous.symbol), spelling) {
                    text.push(' ');
                }
            }
            _ => {
                text.extend(previous.map(|_| '\n'));
                let indent = if is_new_line && token.kind != Kind::Pragma { position.column as usize - 1 } else { 0 };
                text.extend(std::iter::repeat_n(' ', indent.min(DEEPEST_INDENT)));
            }
        }
        text += spelling;
        previous = Some(token);
        if text.len() > 2 * limits::SOURCE_BYTES {
            let message = format!("the preprocessed text is past the limit of {} MiB", limits::SOURCE_BYTES >> 19);
            session.error(token.span, message);
            return None;
        }
    }
    text.extend(previous.map(|_| '\n'));
    Some(text)
}

fn would_merge(left: &str, right: &str) -> bool {
    let start_of_ellipsis = left == "." && right == ".";
    start_of_ellipsis || lexer::first_token(&[left, right].concat()).is_some_and(|(_, length)| length != left.len())
}
