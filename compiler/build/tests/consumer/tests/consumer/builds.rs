//! What a build writes, and what it refuses.

use std::fs;
use std::path::Path;

use rsc_build::Build;
use tempfile::tempdir;

const RECURSIVE: &str = "#pragma version(1)
static int depth(int n) { return n ? 1 + depth(n - 1) * depth(n - 2) : 0; }
int RS_KERNEL deep(int in) { return depth(in); }";

pub fn write(folder: &Path, name: &str, text: &str) {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

#[test]
fn output_is_the_same_wherever_it_is_built() {
    let build = || {
        let folder = tempdir().unwrap();
        let root = folder.path();
        write(root, "headers/where.rsh", "static void say(void) { rsDebug(__FILE__, 1); }");
        write(root, "kernels/b/one.rs", "#pragma version(1)\n#include <where.rsh>\nvoid run() { say(); }");
        write(root, "kernels/a/one.rscript", include_str!("../../kernels/type.rscript"));
        write(root, "kernels/.#open.rs", "an editor's file");
        Build::new().include(root.join("headers")).compile_into([root.join("kernels")], root).unwrap();
        let files = ["scripts.rs", "scripts.0.rspkg", "scripts.1.rspkg"];
        files.map(|name| fs::read(root.join("rsc").join(name)).unwrap())
    };
    let first = build();
    assert!(first == build());
    assert!(String::from_utf8_lossy(&first[0]).contains("pub use self::one_2::One2;"));
}

#[test]
fn the_errors_of_every_script_are_reported_and_nothing_is_written() {
    let folder = tempdir().unwrap();
    write(folder.path(), "a.rscript", "#pragma version(1)\nint a = 1");
    write(folder.path(), "b.rscript", "#pragma version(1)\nflaot b;");
    write(folder.path(), "c.rscript", "#pragma version(1)\nint c;");
    let error = Build::new().compile_into([folder.path()], folder.path()).unwrap_err().to_string();
    assert!(
        error.contains("a.rscript:2:10") && error.contains("b.rscript:2:1") && error.contains("flaot b;"),
        "{error}"
    );
    assert!(!folder.path().join("rsc").exists());
}

#[test]
fn falling_back_to_the_host_warns_or_fails() {
    let folder = tempdir().unwrap();
    write(folder.path(), "deep.rscript", RECURSIVE);
    let compile = |build: &mut Build| build.compile_into([folder.path().join("deep.rscript")], folder.path());
    let output = compile(&mut Build::new()).unwrap();
    assert!(
        matches!(output.warnings(), [only] if only.contains("runs on the host") && only.contains("deep.rscript:2:"))
    );
    assert!(compile(Build::new().ignore_warnings()).unwrap().warnings().is_empty());
    assert!(compile(Build::new().deny_warnings()).unwrap_err().to_string().contains("runs on the host"));
    assert!(compile(Build::new().deny_fallback()).unwrap_err().to_string().contains("runs on the host"));
}

#[test]
fn a_path_with_no_script_is_an_error() {
    let folder = tempdir().unwrap();
    let error = |path: &Path| Build::new().compile_into([path], folder.path()).unwrap_err().to_string();
    assert!(error(folder.path()).contains("holds no .rscript"));
    assert!(error(&folder.path().join("kernel")).contains("no such file"));
}
