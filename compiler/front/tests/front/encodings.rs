//! A file as people really save it gives the same result as a clean one.

use rsc_front::Format;

use super::compile;

const SCRIPT: &str = "// Copyright someone.

// Scales things.

#pragma version(1)
#define TWICE(x) \\
    (2 * (x))
/**
 * The factor.
 */
float gain = TWICE(3);
int offset; ///< Added last.
float RS_KERNEL scale(float in) {
    return in * gain + offset; // TRAILER
}
";

fn outcome(source: impl AsRef<[u8]>) -> String {
    let (module, report) = compile(source);
    format!("{:?}", module.unwrap_or_else(|| panic!("{report:?}")))
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let clean = outcome(SCRIPT);
    assert_eq!(outcome(format!("\u{feff}{SCRIPT}")), clean);
    assert_eq!(outcome(SCRIPT.replace('\n', "\r\n")), clean);
    assert_eq!(outcome(SCRIPT.replace('\n', "\r")), clean);
    assert_eq!(outcome(SCRIPT.replace("\\\n", "\\ \t\n")), clean);
    assert_eq!(outcome(SCRIPT.trim_end()), clean);
}

#[test]
fn a_comment_may_hold_any_bytes() {
    let (before, after) = SCRIPT.split_once("TRAILER").unwrap();
    let noise: Vec<u8> = (0..=255).filter(|byte| !b"\r\n".contains(byte)).collect();
    assert_eq!(outcome([before.as_bytes(), &noise, after.as_bytes()].concat()), outcome(SCRIPT));
}

#[test]
fn lines_may_be_spliced_anywhere() {
    let line = "float gain = 1.5e1f /* comment */ + sizeof \"text\";";
    let spliced: String = line.chars().flat_map(|character| [character, '\\', '\n']).collect();
    let module = compile(format!("#pra\\\ngma version(1)\n{spliced}\n")).0.unwrap();
    assert_eq!(module.globals.iter().find(|global| global.name == "gain").unwrap().initial, 20_f32.to_le_bytes());
}

#[test]
fn comments_become_docs() {
    let module = compile(SCRIPT).0.unwrap();
    let docs: Vec<_> = module.globals.iter().map(|global| global.doc.as_str()).collect();
    assert_eq!((module.name.as_str(), module.doc.as_str()), ("test", "Scales things."));
    assert_eq!(docs, ["The factor.", "Added last."]);
    assert_eq!(module.kernels[0].doc, "");
}

#[test]
fn columns_count_characters_and_control_codes_are_not_echoed() {
    let text = compile("#pragma version(1)\r\n/* é\x1b[2J */ int a = ;").1.render(Format::Plain);
    assert!(text.contains("test.rs:2:21") && !text.contains('\x1b'), "{text}");
}

#[test]
fn utf16_is_named_as_the_cause() {
    let bytes: Vec<_> = "\u{feff}int a;".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(compile(bytes).1.render(Format::Plain).contains("save the file as UTF-8"));
}
