//! Indexes `library/*.rsh` by name. This module is part of the build script, not of the crate.
//!
//! The files are RenderScript with `//` comments, object-like `#define`s, and this notation:
//!
//! - `@for T in char short long@21` repeats what stands before the matching `@end`, with `$T` replaced by each value.
//!   `@21` is the first API level of that value. `T:U in char:uchar short:ushort` binds in step, `;` separates nested
//!   loops, `_` is the empty value, and a macro stands for its text.
//!   `@set widths _ 2 3 4` names a list, which `%widths` stands for.
//! - The other clauses of such a line are `api 14..20` or `api 24..`; `only full` or `only relaxed`, for a variant
//!   that serves scripts of one precision; and `arithmetic script` or `arithmetic relaxed`, for float operators that
//!   follow the script's precision or are always relaxed. Otherwise they are exact.
//! - A prototype that ends in `= operation;` is a primitive (see `primitive.rs`).
//! - `static` makes a function or table private, and so does a leading `_` for a macro. Private functions and tables
//!   get the prefix `__rsc_` wherever their name appears.
//!
//! A definition starts in the first column and ends with the line on which its braces balance.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;
use std::{fs, io};

/// Reads the `.rsh` files in `library` and writes `library_index.rs` to `out_dir`.
pub fn generate(library: &Path, out_dir: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", library.display());
    let mut paths = fs::read_dir(library)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rsh"));
    paths.sort();
    let sources = paths.iter().map(fs::read_to_string).collect::<io::Result<Vec<_>>>()?;

    let mut library = Library::default();
    for line in sources.iter().flat_map(|source| code_lines(source)) {
        library.read_definition(line);
    }
    for source in &sources {
        library.read_items(source);
    }
    fs::write(out_dir.join("library_index.rs"), library.index())
}

fn code_lines(source: &str) -> impl Iterator<Item = &str> {
    source.lines().map(|line| line.split_once("//").map_or(line, |(code, _)| code).trim()).filter(|l| !l.is_empty())
}

/// One combination of the enclosing loops' values, with the clauses in force.
#[derive(Clone)]
struct Instance<'a> {
    bindings: Vec<(&'a str, &'a str)>,
    first_api: u32,
    last_api: &'a str,
    only: &'a str,
    arithmetic: &'a str,
}

impl Instance<'_> {
    fn substitute(&self, text: &str) -> String {
        self.bindings.iter().fold(text.to_owned(), |text, (name, value)| text.replace(&format!("${name}"), value))
    }
}

/// A declaration or a function template.
struct Item<'a> {
    text: String,
    instances: Vec<Instance<'a>>,
}

#[derive(Default)]
struct Library<'a> {
    macros: BTreeMap<&'a str, &'a str>,
    sets: BTreeMap<&'a str, Vec<&'a str>>,
    items: Vec<Item<'a>>,
}

impl<'a> Library<'a> {
    fn read_definition(&mut self, line: &'a str) {
        if let Some(definition) = line.strip_prefix("#define ") {
            let (name, text) = definition.split_once(' ').unwrap_or((definition, ""));
            self.macros.insert(name, text.trim());
        } else if let Some(definition) = line.strip_prefix("@set ") {
            let mut words = definition.split_whitespace();
            self.sets.entry(words.next().expect("`@set` needs a name")).or_default().extend(words);
        }
    }

    fn read_items(&mut self, source: &'a str) {
        let outermost = Instance { bindings: Vec::new(), first_api: 0, last_api: "", only: "", arithmetic: "" };
        let mut scopes = vec![vec![outermost]];
        let mut text = String::new();
        for line in code_lines(source).filter(|line| !line.starts_with("#define ") && !line.starts_with("@set ")) {
            let instances = scopes.last().expect("`@end` closes nothing").clone();
            if line == "@end" {
                scopes.pop();
            } else if let Some(clauses) = line.strip_prefix('@') {
                scopes.push(clauses.split(';').fold(instances, |instances, clause| self.apply(clause, instances)));
            } else {
                text.extend([if text.is_empty() { "" } else { " " }, line]);
                if text.ends_with([';', '}']) && text.matches('{').count() == text.matches('}').count() {
                    self.items.push(Item { text: std::mem::take(&mut text), instances });
                }
            }
        }
        assert!(scopes.len() == 1 && text.is_empty(), "a library file ends inside a block or a definition: {text}");
    }

    fn apply(&self, clause: &'a str, mut instances: Vec<Instance<'a>>) -> Vec<Instance<'a>> {
        let level = |text: &str| text.parse::<u32>().unwrap_or_else(|_| panic!("bad API level in `{clause}`"));
        let words: Vec<&str> = clause.split_whitespace().collect();
        match words[..] {
            ["api", range] => {
                let (first, last) = range.split_once("..").expect("`api` takes a range");
                for instance in &mut instances {
                    (instance.first_api, instance.last_api) = (instance.first_api.max(level(first)), last);
                }
            }
            ["only", only @ ("full" | "relaxed")] => instances.iter_mut().for_each(|instance| instance.only = only),
            ["arithmetic", kind @ ("script" | "relaxed")] => instances.iter_mut().for_each(|i| i.arithmetic = kind),
            ["for", names, "in", ref values @ ..] | [names, "in", ref values @ ..] => {
                let values = values.iter().flat_map(|value| match value.strip_prefix('%') {
                    Some(set) => self.sets[set].clone(),
                    None => vec![*value],
                });
                let values: Vec<_> = values.map(|value| value.split_once('@').unwrap_or((value, "0"))).collect();
                let bind = |mut instance: Instance<'a>, (value, first): (&'a str, &str)| {
                    let parts = value.split(':').map(|part| self.loop_value(part));
                    instance.bindings.extend(names.split(':').zip(parts));
                    instance.first_api = instance.first_api.max(level(first));
                    instance
                };
                return instances.iter().flat_map(|i| values.iter().map(|value| bind(i.clone(), *value))).collect();
            }
            _ => panic!("unknown clause `{clause}`"),
        }
        instances
    }

    fn loop_value(&self, word: &'a str) -> &'a str {
        if word == "_" { "" } else { self.macros.get(word).unwrap_or(&word) }
    }

    /// The names of private functions and tables.
    fn private_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for item in self.items.iter().filter(|item| item.text.starts_with("static ")) {
            let name = last_word(item.text.split(['(', '[']).next().unwrap_or_default());
            names.extend(item.instances.iter().map(|instance| instance.substitute(name)));
        }
        names
    }

    /// Expands macros and gives private names their prefix.
    fn expand(&self, text: &str, is_private: &dyn Fn(&str) -> bool) -> String {
        let mut expanded = String::new();
        for piece in text.split_inclusive(|c| !is_word_character(c)) {
            let word = piece.trim_end_matches(|c| !is_word_character(c));
            match self.macros.get(word) {
                Some(replacement) => expanded += &self.expand(replacement, is_private),
                None if is_private(word) => expanded.extend(["__rsc_", word]),
                None => expanded += word,
            }
            expanded += &piece[word.len()..];
        }
        expanded
    }

    fn index(&self) -> String {
        let private = self.private_names();
        let mut index = Index::default();
        for item in &self.items {
            let text = self.expand(&item.text, &|word| private.contains(&item.instances[0].substitute(word)));
            if text.starts_with("typedef ") || text.split('(').next().is_some_and(|head| head.contains('[')) {
                item.instances.iter().for_each(|instance| index.add_declaration(instance.substitute(&text)));
            } else {
                index.add_function(text.strip_prefix("static ").unwrap_or(&text), &item.instances);
            }
        }
        let macros = self.macros.iter().filter(|(name, _)| !name.starts_with('_'));

        let mut out = String::new();
        table(&mut out, "MACROS", "(&str, &str)", macros);
        table(&mut out, "DECLARATIONS", "&str", &index.declarations);
        table(&mut out, "DECLARED_NAMES", "(&str, u32)", &index.declared_names);
        table(&mut out, "TYPE_NAMES", "(&str, u32)", &index.type_names);
        table(&mut out, "TAGS", "(&str, u32)", &index.tags);
        table(&mut out, "TEMPLATES", "&str", &index.templates);
        table(&mut out, "FUNCTIONS", "(&str, &str)", &index.functions);
        out
    }
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

fn last_word(text: &str) -> &str {
    text.trim_end().rsplit(|c| !is_word_character(c)).next().unwrap_or_default()
}

/// Splits `const float *name` into `const float*` and `name`.
fn split_declarator(text: &str) -> (String, &str) {
    let (text, name) = (text.trim(), last_word(text));
    (text[..text.len() - name.len()].trim().replace(" *", "*"), name)
}

fn table(out: &mut String, name: &str, row_type: &str, rows: impl IntoIterator<Item: std::fmt::Debug>) {
    let rows: Vec<_> = rows.into_iter().collect();
    writeln!(out, "static {name}: &[{row_type}] = &{rows:#?};").expect("a string accepts any text");
}

#[derive(Default)]
struct Index {
    declarations: Vec<String>,
    declared_names: BTreeMap<String, usize>,
    type_names: BTreeMap<String, usize>,
    tags: BTreeMap<String, usize>,
    templates: Vec<String>,
    /// For each name, one line for each overload; `Overload::decode` reads them.
    functions: BTreeMap<String, String>,
    overloads: usize,
}

impl Index {
    fn add_declaration(&mut self, text: String) {
        let id = self.declarations.len();
        let name = if let Some(definition) = text.strip_prefix("typedef ") {
            if let Some((head, members)) = definition.split_once('{') {
                self.tags.extend(head.split_whitespace().nth(1).map(|tag| (tag.to_owned(), id)));
                if head.starts_with("enum") {
                    let enumerators = members.split(',').filter_map(|member| member.split_once('='));
                    self.declared_names.extend(enumerators.map(|(name, _)| (name.trim().to_owned(), id)));
                }
            }
            let name = last_word(text.trim_end_matches(';'));
            self.type_names.insert(name.to_owned(), id);
            name
        } else {
            last_word(text.split('[').next().unwrap_or_default())
        };
        self.declared_names.insert(name.to_owned(), id);
        self.declarations.push(text);
    }

    fn add_function(&mut self, text: &str, instances: &[Instance]) {
        let (prototype, body) = text.split_once(')').unwrap_or_else(|| panic!("not a function: {text}"));
        let operation = body.trim().strip_prefix("= ").map(|operation| operation.trim_end_matches(';'));
        let template = self.templates.len();
        self.templates
            .push(operation.map_or_else(|| text.to_owned(), |name| format!("={}", name.replace("__rsc_", ""))));

        for instance in instances {
            assert!(!instance.substitute(text).contains('$'), "unbound variable in: {text}");
            let prototype = instance.substitute(prototype);
            let (head, parameters) = prototype.split_once('(').unwrap_or_else(|| panic!("not a function: {text}"));
            let (mut types, name) = split_declarator(head);
            for parameter in parameters.split(',').filter(|parameter| *parameter != "void") {
                types.extend(["|", &split_declarator(parameter).0]);
            }
            let bindings: Vec<_> = instance.bindings.iter().map(|(name, value)| format!("{name}{value}")).collect();
            let bindings = bindings.join(";");
            let Instance { first_api, last_api, only, arithmetic, .. } = instance;
            let id = self.overloads;
            self.overloads += 1;
            let record = format!("{only}|{arithmetic}|{id}|{first_api}|{last_api}|{template}|{bindings}|{types}\n");
            self.functions.entry(name.to_owned()).or_default().push_str(&record);
        }
    }
}
