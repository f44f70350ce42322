//! The library is parsed only where it is used, so these tests use all of it.

use std::fmt::Write;
use std::path::Path;

use super::*;
use crate::{Format, Options};

/// Compiles a call of each public overload whose newest API level is `level`, and gives their number.
fn compile_overloads(level: u32, relaxed: bool) -> usize {
    let mut source = format!("#pragma version(1)\n#pragma {}\n", if relaxed { "rs_fp_relaxed" } else { "rs_fp_full" });
    let public = names().flat_map(|name| overloads(name, relaxed));
    let chosen: Vec<_> = public.filter(|overload| level == Options::NEWEST_API.min(*overload.api.end())).collect();
    for Overload { id, name, parameters, .. } in &chosen {
        let locals: String = parameters.iter().enumerate().map(|(i, ty)| format!("{ty} a{i}; ")).collect();
        let arguments: Vec<_> = (0..parameters.len()).map(|i| format!("a{i}")).collect();
        writeln!(source, "void call{id}(void) {{ {locals}{name}({}); }}", arguments.join(", ")).unwrap();
    }
    let options = Options { target_api: Some(level), ..Options::default() };
    let (module, report) = crate::compile(Path::new("all.rscript"), &options, |_: &Path| Ok(source.clone().into()));
    let module = module.unwrap_or_else(|| panic!("{}", report.render(Format::Plain)));
    rsc_ir::package::read(&rsc_ir::package::write(&module, true)).unwrap();
    chosen.len()
}

#[test]
fn every_overload_compiles_in_both_precisions() {
    let count = |relaxed| [13, 20, 23, 24].map(|level| compile_overloads(level, relaxed));
    let full = count(false);
    assert_eq!(full, count(true));
    assert_eq!(full.iter().sum::<usize>(), names().map(|name| overloads(name, false).len()).sum::<usize>());
}

#[test]
fn no_signature_is_defined_twice() {
    for (name, relaxed) in FUNCTIONS.iter().flat_map(|&(name, _)| [(name, false), (name, true)]) {
        let all = overloads(name, relaxed);
        for (i, overload) in all.iter().enumerate() {
            assert!(all[..i].iter().all(|other| other.parameters != overload.parameters), "{overload:?}");
        }
    }
}

#[test]
fn searched_lists_are_sorted() {
    assert!(ARITHMETIC_TYPES.is_sorted() && GRAPHICS_TYPES.is_sorted());
}
