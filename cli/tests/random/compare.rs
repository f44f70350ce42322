//! Runs batches of cases on every engine, and singles out those that differ from the reference.

use crate::case::{Case, join};
use crate::engines::{Engine, Printed, write_files};
use crate::reference;
use std::path::Path;
use std::{env, fs};

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Checks the cases that `generate` makes from a run of seeds.
pub fn check_family(generate: fn(u64) -> Case, default_count: u64) {
    let first = setting("RSC_RANDOM_SEED", 0);
    let seeds: Vec<u64> = (first..first + setting("RSC_RANDOM_COUNT", default_count)).collect();
    let per_script = setting("RSC_RANDOM_BATCH", 6);
    let mut failed = Vec::new();
    for batch in seeds.chunk_by(|_, next| next % per_script != 0) {
        let cases: Vec<Case> = batch.iter().map(|&seed| generate(seed)).collect();
        let relaxed = cases.iter().all(|case| case.exact) && batch[0] / per_script % 2 == 1;
        failed.extend(failures(&cases.iter().collect::<Vec<_>>(), relaxed, &Engine::chosen()));
    }
    assert!(failed.is_empty(), "{} of {} kernels failed: seeds {}", failed.len(), seeds.len(), join(&failed, ", "));
}

/// The seeds of the cases that fail. Each is reported, and left in a folder.
fn failures(cases: &[&Case], relaxed: bool, engines: &[Engine]) -> Vec<u64> {
    let folder = tempfile::Builder::new().prefix(&format!("rsc-random-{}-", cases[0].seed)).tempdir().unwrap();
    write_files(folder.path(), cases, relaxed);
    let expected = expectation(folder.path(), cases);
    let faults: Vec<(Engine, String)> = (engines.iter())
        .filter_map(|&engine| {
            let outcome = engine.run(folder.path(), cases).and_then(|actual| difference(cases, &expected, &actual));
            Some((engine, outcome.err()?))
        })
        .collect();
    if faults.is_empty() {
        return Vec::new();
    }

    if cases.len() > 1 {
        let engines: Vec<Engine> = faults.iter().map(|&(engine, _)| engine).collect();
        let halves = cases.chunks(cases.len().div_ceil(2));
        let seeds: Vec<u64> = halves.flat_map(|half| failures(half, relaxed, &engines)).collect();
        if !seeds.is_empty() {
            return seeds;
        }
    }
    let folder = folder.keep();
    fs::write(folder.join("command"), faults[0].0.command_line(cases) + "\n").unwrap();
    let seeds: Vec<u64> = cases.iter().map(|case| case.seed).collect();
    eprintln!("seed {}, in {}:", join(&seeds, ", "), folder.display());
    for (engine, fault) in faults {
        eprintln!("  {engine}: {fault}");
    }
    seeds
}

fn expectation(folder: &Path, cases: &[&Case]) -> Printed {
    let trusts_host = env::var("RSC_RANDOM_REFERENCE").is_ok_and(|reference| reference == "host");
    let printed = if trusts_host { Engine::ALL[0].run(folder, cases) } else { reference::run(folder, cases) };
    printed.unwrap_or_else(|error| panic!("no reference for the batch of seed {}: {error}", cases[0].seed))
}

fn difference(cases: &[&Case], expected: &Printed, actual: &Printed) -> Result<(), String> {
    let lengths = |printed: &Printed| printed.iter().map(Vec::len).collect::<Vec<_>>();
    if lengths(expected) != lengths(actual) {
        return Err(format!("printed lines of {:?} numbers, not {:?}", lengths(actual), lengths(expected)));
    }
    for (name, (expected, actual)) in cases.iter().flat_map(|case| case.printed()).zip(expected.iter().zip(actual)) {
        let mut wrong = (0..expected.len()).filter(|&i| !same_number(&expected[i], &actual[i]));
        if let Some(i) = wrong.next() {
            return Err(format!("{name}[{i}] is {}, not {}; {} more differ", actual[i], expected[i], wrong.count()));
        }
    }
    Ok(())
}

/// Integers have one spelling, and floats several.
fn same_number(a: &str, b: &str) -> bool {
    let integers = a.parse::<i128>().is_ok() && b.parse::<i128>().is_ok();
    a == b || (!integers && a.parse::<f32>().is_ok_and(|a| b.parse() == Ok(a)))
}
