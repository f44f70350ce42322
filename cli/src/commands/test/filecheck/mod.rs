//! The usual part of LLVM's FileCheck: <https://llvm.org/docs/CommandGuide/FileCheck.html>.

mod pattern;

use std::ffi::OsString;
use std::io::Read;
use std::ops::Range;
use std::path::PathBuf;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Parser;
use pattern::{Pattern, Variables};
use regex_lite::Regex;

#[derive(Parser)]
struct Options {
    check_file: PathBuf,
    #[arg(long, alias = "check-prefixes", value_delimiter = ',', default_value = "CHECK")]
    check_prefix: Vec<String>,
    #[arg(long)]
    input_file: Option<PathBuf>,
    #[arg(long)]
    implicit_check_not: Vec<String>,
    #[arg(long)]
    match_full_lines: bool,
    #[arg(long)]
    strict_whitespace: bool,
    #[arg(long)]
    allow_empty: bool,
    #[arg(short = 'D')]
    define: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
    Count(u32),
}

struct Check {
    kind: Kind,
    pattern: Pattern,
}

pub fn main(args: Vec<OsString>) -> Result<()> {
    let options = Options::try_parse_from(["FileCheck".into()].into_iter().chain(args))?;
    let mut input = Vec::new();
    match &options.input_file {
        Some(file) => input = fs::read(file)?,
        None => drop(io::stdin().read_to_end(&mut input)?),
    }
    let checks = fs::read(&options.check_file).with_context(|| options.check_file.display().to_string())?;
    verify(&crate::syntax::text(&checks), &String::from_utf8_lossy(&input), &options)
}

fn verify(check_file: &str, input: &str, options: &Options) -> Result<()> {
    ensure!(options.allow_empty || !input.is_empty(), "the input is empty");
    let checks = parse(&options.canonical(check_file), options)?;
    let implicit = options.implicit_check_not.iter().map(|text| Check {
        kind: Kind::Not,
        pattern: Pattern { text: text.clone(), line: 0, literal: false, full_line: false },
    });
    let defined = options.define.iter().filter_map(|definition| definition.split_once('='));
    let mut matcher = Matcher {
        input: &options.canonical(input),
        variables: defined.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        implicit: &implicit.collect::<Vec<_>>(),
    };
    // Labels are found first, and keep the checks between them from straying.
    let mut start = 0;
    for block in checks.split_inclusive(|check| check.kind == Kind::Label) {
        let label = block.last().filter(|check| check.kind == Kind::Label);
        let rest = start..matcher.input.len();
        let end = label.map_or(Ok(rest.end), |label| matcher.expect(label, rest).map(|found| found.end))?;
        matcher.block(block, start..end)?;
        start = end;
    }
    matcher.forbid(&[], start..matcher.input.len())
}

impl Options {
    /// The text with each run of blanks as one space.
    fn canonical(&self, text: &str) -> String {
        let text = text.replace("\r\n", "\n");
        if self.strict_whitespace {
            return text;
        }
        let mut characters: Vec<char> = text.replace('\t', " ").chars().collect();
        characters.dedup_by(|next, previous| *next == ' ' && *previous == ' ');
        characters.into_iter().collect()
    }
}

fn parse(text: &str, options: &Options) -> Result<Vec<Check>> {
    let prefixes = options.check_prefix.iter().map(|prefix| regex_lite::escape(prefix)).collect::<Vec<_>>().join("|");
    let suffixes = r"NEXT|SAME|EMPTY|NOT|DAG|LABEL|COUNT-[1-9]\d*";
    let directive = Regex::new(&format!(r"(?:^|[^\w-])(RUN|COM|{prefixes})(?:-({suffixes}))?(\{{LITERAL\}})?:(.*)"))?;
    let mut unused = options.check_prefix.clone();
    let mut checks = Vec::new();
    for (line, text) in (1..).zip(text.lines()) {
        let Some(parts) = directive.captures(text).filter(|parts| !["RUN", "COM"].contains(&&parts[1])) else {
            continue;
        };
        unused.retain(|prefix| *prefix != parts[1]);
        let kind = match parts.get(2).map(|suffix| suffix.as_str()) {
            None => Kind::Plain,
            Some("NEXT") => Kind::Next,
            Some("SAME") => Kind::Same,
            Some("EMPTY") => Kind::Empty,
            Some("NOT") => Kind::Not,
            Some("DAG") => Kind::Dag,
            Some("LABEL") => Kind::Label,
            Some(count) => Kind::Count(count["COUNT-".len()..].parse()?),
        };
        let text = parts[4].trim().to_owned();
        ensure!(text.is_empty() == (kind == Kind::Empty), "line {line}: -EMPTY takes no pattern, and all else one");
        let full_line = options.match_full_lines && kind != Kind::Not;
        checks.push(Check { kind, pattern: Pattern { text, line, literal: parts.get(3).is_some(), full_line } });
    }
    ensure!(unused.is_empty(), "there is no check with the prefix {}", unused.join(" or "));
    Ok(checks)
}

struct Matcher<'a> {
    input: &'a str,
    variables: Variables,
    implicit: &'a [Check],
}

impl Matcher<'_> {
    fn block(&mut self, checks: &[Check], Range { mut start, end }: Range<usize>) -> Result<()> {
        let mut forbidden = Vec::new();
        for group in checks.chunk_by(|a, b| a.kind == Kind::Dag && b.kind == Kind::Dag) {
            let check = &group[0];
            let found = match check.kind {
                Kind::Not => {
                    forbidden.push(check);
                    continue;
                }
                Kind::Dag => self.any_order(group, start..end)?,
                Kind::Empty => match self.input[start..end].split_once('\n') {
                    Some((line, rest)) if rest.is_empty() || rest.starts_with('\n') => {
                        start + line.len() + 1..start + line.len() + 1
                    }
                    _ => return Err(self.failure(check, "the next line is not empty", start)),
                },
                _ => self.expect(check, start..end)?,
            };
            self.forbid(&std::mem::take(&mut forbidden), start..found.start)?;
            match (check.kind, self.input[start..found.start].matches('\n').count()) {
                (Kind::Next, 0 | 2..) => return Err(self.failure(check, "the match is not on the next line", start)),
                (Kind::Same, 1..) => return Err(self.failure(check, "the match is not on the same line", start)),
                _ => start = found.end,
            }
            if let Kind::Count(count) = check.kind {
                start = (1..count).try_fold(start, |start, _| self.expect(check, start..end).map(|found| found.end))?;
            }
        }
        self.forbid(&forbidden, start..end)
    }

    /// From the first to the last of the matches of a group of `-DAG` checks, no two of which overlap.
    fn any_order(&mut self, checks: &[Check], within: Range<usize>) -> Result<Range<usize>> {
        let mut taken: Vec<Range<usize>> = Vec::new();
        for check in checks {
            let mut found = self.expect(check, within.clone())?;
            while let Some(other) = taken.iter().find(|other| other.start < found.end && found.start < other.end) {
                found = self.expect(check, other.end..within.end)?;
            }
            taken.push(found);
        }
        Ok(taken.into_iter().reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(within))
    }

    fn find(&mut self, check: &Check, within: Range<usize>) -> Result<Option<Range<usize>>> {
        let found = check.pattern.find(self.input, within, &mut self.variables);
        found.with_context(|| format!("the check at line {}", check.pattern.line))
    }

    fn expect(&mut self, check: &Check, within: Range<usize>) -> Result<Range<usize>> {
        self.find(check, within.clone())?.ok_or_else(|| self.failure(check, "there is no match", within.start))
    }

    fn forbid(&mut self, checks: &[&Check], within: Range<usize>) -> Result<()> {
        for check in checks.iter().copied().chain(self.implicit) {
            if let Some(found) = self.find(check, within.clone())? {
                bail!(self.failure(check, "it must not match, but does", found.start));
            }
        }
        Ok(())
    }

    fn failure(&self, check: &Check, problem: &str, at: usize) -> anyhow::Error {
        let first = self.input[..at].matches('\n').count();
        let lines = (1..).zip(self.input.lines()).skip(first).take(30);
        let excerpt: String = lines.map(|(number, line)| format!("\n{number:5} | {line:.400}")).collect();
        anyhow!("the check at line {}, `{}`: {problem}, from here:{excerpt}", check.pattern.line, check.pattern.text)
    }
}

/// Each kind of check must accept one input and refuse another, or tests would pass in vain.
#[test]
fn each_kind_of_check_accepts_and_refuses() {
    const CASES: [[&str; 5]; 16] = [
        ["order", "", "C: a\nC: b", "a\nx\nb", "b\na"],
        ["blanks", "", "C: a  b", "a \t b", "ab"],
        ["next", "", "C: a\nC-NEXT: b", "a\nb", "a\n\nb"],
        ["next-not-same", "", "C: a\nC-NEXT: b", "a\nb", "a b"],
        ["same", "", "C: a\nC-SAME: b", "a b", "a\nb"],
        ["empty", "", "C: a\nC-EMPTY:\nC-NEXT: b", "a\n\nb", "a\nx\nb"],
        ["not", "", "C: a\nC-NOT: x\nC: b\nC-NOT: y", "x y a b x", "a x b"],
        ["not-at-end", "", "C: a\nC-NOT: y", "y a", "a\ny"],
        ["dag", "", "C-DAG: a\nC-DAG: b\nC-DAG: a\nC: z", "b a a z", "b a z a"],
        ["label", "", "C-LABEL: f\nC: a\nC-LABEL: g", "f a g", "f g a g"],
        ["count", "", "C-COUNT-3: a\nC: b", "a a\na b", "a a b"],
        ["regex", "", "C: {{^[0-9]{2}}}.{{$}}", "x\n12.\n", "x12.\n12x"],
        ["variable", "", "C: [[V:%[a-z]+[0-9]]] =\nC: use [[V]]", "%a1 = \nuse %a1", "%a1 = \nuse %b1"],
        ["line", "", "\nC: at [[@LINE+1]] [[#@LINE]] [[1]]", "at 3 2 [[1]]", "at 2 2 [[1]]"],
        ["full-lines", "--match-full-lines", "C{LITERAL}: [[a]]", " [[a]] ", "[[a]] b"],
        ["implicit", "--implicit-check-not=x", "C: a x\nC-LABEL: b", "a x b", "a x b x"],
    ];
    for [name, flag, checks, good, bad] in CASES {
        let options =
            Options::parse_from(["FileCheck", "-", "--check-prefix=C"].into_iter().chain(flag.split_whitespace()));
        assert!(verify(checks, good, &options).is_ok() && verify(checks, bad, &options).is_err(), "{name}");
    }
}
