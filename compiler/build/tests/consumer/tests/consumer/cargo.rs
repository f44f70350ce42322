//! What Cargo makes of a build: when it runs it again, and how it shows diagnostics.

use std::process::Command;

use super::builds::write;

const MANIFEST: &str = "[package]\nname = 'app'\nedition = '2024'\n[workspace]";
const BUILD_SCRIPT: &str = r#"fn main() {
    let status = std::process::Command::new(env!("COMPILE_KERNELS")).status().unwrap();
    std::process::exit(status.code().unwrap());
}"#;
const MAIN: &str = r#"fn main() { print!("{}", include_str!(concat!(env!("OUT_DIR"), "/rsc/scripts.rs"))); }"#;

#[test]
fn sources_and_headers_trigger_a_rebuild_and_nothing_else_does() {
    let folder = tempfile::Builder::new().prefix("an app").tempdir().unwrap();
    let app = folder.path();
    let run = || {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["run", "--offline", "--color=never", "--target-dir=target"]).current_dir(app);
        let output = cargo.env("COMPILE_KERNELS", env!("CARGO_BIN_EXE_compile-kernels")).output().unwrap();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    write(app, "Cargo.toml", MANIFEST);
    write(app, "build.rs", BUILD_SCRIPT);
    write(app, "src/main.rs", MAIN);
    write(app, "kernels/top.rscript", "#pragma version(1)\n#include \"outer.rsh\"\nconst int ANSWER = VALUE;");
    write(app, "headers/outer.rsh", "#include \"deep/inner.rsh\"");
    write(app, "headers/deep/inner.rsh", "#define VALUE 41");
    let (bindings, log) = run();
    assert!(bindings.contains("ANSWER: i32 = 41;"), "{log}");

    write(app, "README.md", "Not a source.");
    write(app, "headers/unused.rsh", "// Not included.");
    let (_, log) = run();
    assert!(!log.contains("Compiling"), "{log}");

    write(app, "headers/deep/inner.rsh", "#define VALUE 42");
    assert!(run().0.contains("ANSWER: i32 = 42;"));

    write(app, "kernels/new.rscript", "#pragma version(1)\n#pragma rs_fp_relaxd");
    let (bindings, log) = run();
    assert!(bindings.contains("pub struct New"));
    let is_warned = |text| log.lines().any(|line| line.starts_with("warning: app") && line.contains(text));
    assert!(is_warned("kernels/new.rscript:2:9") && is_warned("#pragma rs_fp_relaxd"), "{log}");

    write(app, "headers/deep/inner.rsh", "#define VALUE 42 +");
    let (bindings, log) = run();
    assert!(
        bindings.is_empty() && log.contains("const int ANSWER = VALUE;") && log.contains("top.rscript:3:"),
        "{log}"
    );
}
