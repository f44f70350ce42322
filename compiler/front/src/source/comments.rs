//! Finds the comments that describe a declaration or a file.

use std::ops::Range;

use super::Text;

/// The comments that stand on their own lines just above `declaration`, else the one that ends its last line.
pub fn doc(text: &Text, declaration: Range<usize>) -> Option<String> {
    let source = text.as_str();
    let bytes = |comment: &Range<u32>| comment.start as usize..comment.end as usize;
    let before = text.comments.partition_point(|comment| (comment.start as usize) < declaration.start);

    let mut chosen = Vec::new();
    let mut below = declaration.start;
    for comment in text.comments[..before].iter().rev().map(bytes) {
        let gap = source.get(comment.end..below)?;
        let adjoins = gap.trim_start().is_empty() && gap.matches('\n').count() <= 1;
        let lead = source[..comment.start].trim_end_matches([' ', '\t']);
        if !adjoins || !(lead.is_empty() || lead.ends_with('\n')) {
            break;
        }
        below = comment.start;
        chosen.push(comment);
    }
    if chosen.is_empty() {
        let after = text.comments.partition_point(|comment| (comment.start as usize) < declaration.end);
        let comment = bytes(text.comments.get(after)?);
        if text.line_and_column(comment.start).0 == text.line_and_column(declaration.end).0 {
            chosen.push(comment);
        }
    }

    join(chosen.into_iter().rev().map(|comment| &source[comment]))
}

/// The first paragraph of comments before any code, other than a licence.
pub fn file_doc(text: &Text) -> Option<String> {
    let source = text.as_str();
    let mut paragraphs: Vec<Vec<&str>> = Vec::new();
    let mut end = 0;
    for comment in &text.comments {
        let (gap, words) =
            (&source[end..comment.start as usize], &source[comment.start as usize..comment.end as usize]);
        match paragraphs.last_mut() {
            _ if !gap.trim_start().is_empty() => break,
            Some(paragraph) if gap.matches('\n').count() <= 1 => paragraph.push(words),
            _ => paragraphs.push(vec![words]),
        }
        end = comment.end as usize;
    }
    let is_licence = |doc: &str| ["Copyright", "License"].iter().any(|word| doc.contains(word));
    paragraphs.into_iter().filter_map(join).find(|doc| !is_licence(doc))
}

fn join<'a>(comments: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let lines: Vec<_> = comments.into_iter().flat_map(without_markers).collect();
    let doc = lines.join("\n");
    let doc = doc.trim();
    (!doc.is_empty()).then(|| doc.to_owned())
}

fn without_markers(comment: &str) -> impl Iterator<Item = &str> {
    let (body, decoration) = match comment.strip_prefix("/*") {
        Some(body) => (body.strip_suffix("*/").unwrap_or(body).trim_end_matches('*'), '*'),
        None => (comment, '/'),
    };
    let body = body.trim_start_matches(decoration).trim_start_matches(['!', '<']);
    body.split('\n').map(move |line| {
        let line = line.trim().trim_start_matches(decoration);
        line.strip_prefix(' ').unwrap_or(line)
    })
}
