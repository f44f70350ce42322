//! Within the limits a script compiles, and past them it gets a diagnostic, on a test's small stack.

use std::path::Path;

use rsc_front::{Format, Options};

use super::{compile, compile_files};

fn in_function(body: &str) -> String {
    format!("#pragma version(1)\nint a;\nvoid run() {{ {body} }}")
}

#[track_caller]
fn assert_past_limit(source: &str, what: &str) {
    let (module, report) = compile(source);
    let text = report.render(Format::Plain);
    assert!(module.is_none() && text.contains(what) && text.contains("past the limit"), "{text}");
    assert!(text.len() < 10_000, "the diagnostic quotes a whole huge line");
}

/// Each way to make a tree of about the height `count` with no brackets open.
fn chains(count: usize) -> [String; 6] {
    [
        format!("a = a{};", " + a".repeat(count)),
        format!("{}1;", "a = ".repeat(count)),
        format!("a = {}a;", "~".repeat(count)),
        format!("a = {}0;", "a ? 1 : ".repeat(count)),
        format!("{}a = 0;", "if (a == 1) a = 2; else ".repeat(count)),
        format!("a = {}a;", "(int)".repeat(count)),
    ]
}

#[test]
fn long_chains_compile() {
    for chain in chains(9_900) {
        let (module, report) = compile(in_function(&chain));
        assert!(module.is_some(), "{report:?}");
    }
}

#[test]
fn longer_chains_are_refused() {
    for chain in chains(30_000) {
        assert_past_limit(&in_function(&chain), "chained or nested");
    }
    // No one level is too long, but the tree is too high.
    let level = format!("{})", " + a".repeat(500));
    assert_past_limit(&in_function(&format!("{}a{};", "(".repeat(50), level.repeat(50))), "chained or nested");
}

#[test]
fn a_chain_is_refused_before_its_end_is_read() {
    // The syntax error at the end would be reported if the parser got there.
    for link in ["a + ", "a = ", "~", "a ? 1 : ", "if (a) ; else ", "(int)", "do ", "while (a) ", "sizeof ", "*"] {
        let report = compile(in_function(&format!("{} ] ]", link.repeat(11_000)))).1;
        let text = report.render(Format::Plain);
        assert!(report.messages().count() == 1 && text.contains("chained or nested"), "{text}");
    }
}

#[test]
fn lists_have_no_limit_of_their_own() {
    let cases: String = (0..20_000).map(|value| format!("case {value}: ")).collect();
    let body = format!("switch (a) {{ {cases} a = 1; }} {}a = 3;", "a = 2, ".repeat(20_000));
    assert!(compile(in_function(&body)).0.is_some());
}

#[test]
fn nesting_is_limited() {
    let nested = |depth: usize, open: &str, close: &str| format!("{}a{}", open.repeat(depth), close.repeat(depth));
    assert!(compile(in_function(&(nested(250, "(", ")") + " = 1;"))).0.is_some());
    assert_past_limit(&in_function(&nested(100_000, "(", ")")), "brackets");
    assert_past_limit(&in_function(&nested(100_000, "{", ";}")), "brackets");
    assert_past_limit(&in_function(&format!("int {}p;", "*".repeat(1_000))), "declarator");
    assert_past_limit(&format!("#if {}\n#endif", nested(100_000, "!", "")), "nested");
    assert_past_limit(&format!("#define F(x) x\n{}", nested(300, "F(", ")")), "macro calls");
}

#[test]
fn macros_that_explode_are_refused() {
    let doubling: String = (0..40).map(|level| format!("#define M{} M{level} M{level}\n", level + 1)).collect();
    assert_past_limit(&format!("#define M0\n{doubling}M40"), "expansion of this macro");
    let nested = |call: &str| format!("{}x{}", call.repeat(40), ")".repeat(40));
    assert_past_limit(&format!("#define D(x) x x\n{}", nested("D(")), "expansion of this macro");
    assert_past_limit(&format!("#define P(x) x##x\n#define D(x) P(x)\n{}", nested("D(")), "expansion of this macro");
    assert_past_limit(&format!("#define S(x) #x\n#define D(x) S(x)\n{}", nested("D(")), "expansion of this macro");
}

#[test]
fn includes_that_explode_are_refused() {
    assert_past_limit("#include \"test.rs\"", "'#include' is nested");
    let headers: Vec<_> =
        (0..40).map(|level| (format!("{level}"), format!("#include \"{}\"\n", level + 1).repeat(2))).collect();
    let mut files: Vec<_> = headers.iter().map(|(name, text)| (name.as_str(), text.as_bytes())).collect();
    files.push(("40", b""));
    assert!(compile_files(&files).1.render(Format::Plain).contains("included more than the limit"));
}

#[test]
fn too_many_names_are_refused() {
    let names: String = (0..=250_000).map(|number| format!("int v{number};")).collect();
    assert_past_limit(&names, "different names");
    let strings: String = (0..=250_000).map(|number| format!("\"{number}\";")).collect();
    assert_past_limit(&in_function(&strings), "different names and strings");
}

#[test]
fn a_table_may_have_more_tokens_than_code() {
    let preprocess = |source: String| {
        rsc_front::preprocess(Path::new("test.rs"), &Options::default(), |_: &Path| Ok(source.clone().into()))
    };
    let thousands = |count: usize, pair: &str| format!("#define K {}\n{}", pair.repeat(500), "K ".repeat(count));
    assert!(preprocess(thousands(1_100, "1,")).0.is_some());
    assert_past_limit(&thousands(1_001, "a;"), "1000000 tokens");
    assert_past_limit(&thousands(1_601, "1,"), "1600000 with tables");
}

#[test]
fn constants_that_take_too_long_are_refused() {
    let report = compile(in_function(&format!("a = 1{};", " < 1.0".repeat(9_000)))).1;
    assert!(report.render(Format::Plain).contains("constant expressions take more than"));
}

#[test]
fn a_flood_of_errors_is_cut_short() {
    for (mistake, notice) in
        [("@ ", "too many errors"), ("a = ; ", "too many syntax errors"), ("1 = a; ", "too many errors")]
    {
        let report = compile(in_function(&mistake.repeat(10_000))).1;
        assert!(report.messages().count() <= 51 && report.render(Format::Plain).contains(notice));
    }
}
