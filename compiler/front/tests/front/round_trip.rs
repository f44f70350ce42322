//! Every script in the repository comes back whole from its text and from its package.
//!
//! `RSC_SCRIPTS=FOLDER` adds the scripts of another folder.

use std::path::{Path, PathBuf};

use rsc_front::Options;
use rsc_ir::{Module, package};

const FOLDERS: [&str; 5] = ["benchmarks", "compiler/build/tests", "examples", "lit-tests", "runtime/intrinsics"];

fn scripts(folder: PathBuf, extensions: &[&str]) -> impl Iterator<Item = PathBuf> {
    let files = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|file| extensions.iter().any(|extension| file.extension() == Some(extension.as_ref())))
}

fn assert_round_trips(module: &Module) {
    rsc_ir::with_deep_stack(|| {
        let (name, bytes, text) = (&module.name, package::write(module, false), module.to_string());
        let unpacked = package::read(&bytes).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(!unpacked.optimize);
        assert!(unpacked.module.to_string() == text, "the package of {name} holds another script");
        assert!(package::write(&unpacked.module, false) == bytes, "{name} packs differently the second time");
        let parsed: Module = text.parse().unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(parsed.to_string() == text, "the text of {name} reads as another script");
    });
}

#[test]
fn scripts_survive_their_text_and_their_package() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let own = FOLDERS.into_iter().flat_map(|folder| scripts(root.join(folder), &["rscript"]));
    let others =
        std::env::var_os("RSC_SCRIPTS").into_iter().flat_map(|it| scripts(it.into(), &["rs", "fs", "rscript"]));
    let compile = |path: PathBuf| rsc_front::compile(&path, &Options::default(), |path: &Path| std::fs::read(path)).0;
    // Some are there to be refused.
    let count = own.chain(others).filter_map(compile).inspect(assert_round_trips).count();
    println!("{count} scripts");
    assert!(count > 70, "only {count} scripts compile");
}

#[test]
fn the_deepest_script_loads() {
    // Each link of a short chain nests, and so does each statement, up to the limit on either.
    let chain = (0..15).map(|value| format!("if (x == {value}) total++; else ")).collect::<String>();
    let choice = (0..15).map(|value| format!("x == {value} ? total++ : ")).collect::<String>();
    let value = format!("{}0{}", format!("({choice}").repeat(250), ")".repeat(250));
    let body = format!("{}total = {value};", format!("{chain} while (total++)").repeat(145));
    let (module, report) = super::compile(format!("#pragma version(1)\nint total; void deep(int x) {{ {body} }}"));
    let bytes = package::write(&module.unwrap_or_else(|| panic!("{report:?}")), true);
    assert_eq!(package::read(&bytes).unwrap().module.invokables[0].name, "deep");
}
