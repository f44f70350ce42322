//! The `RUN:` lines of one test file.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};

use crate::{places, tools};

const TIME_LIMIT: Duration = Duration::from_secs(600);

/// Runs each line in Bash, in an empty folder, until one fails.
pub fn run(file: &Path, links: &Path) -> Result<()> {
    let lines = run_lines(&String::from_utf8_lossy(&fs::read(file)?))?;
    let scratch = tempfile::tempdir()?;
    let (work, log) = (scratch.path().join("work"), scratch.path().join("log"));
    fs::create_dir(&work)?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([links.to_owned()].into_iter().chain(env::split_paths(&inherited)))?;

    for (number, line) in lines {
        let is_for_both = line.contains("%run") || line.contains("%device");
        for device in &["host", "vulkan"][..if is_for_both { 2 } else { 1 }] {
            let command = substitute(&line, file, &work, device)?;
            let output = File::create(&log)?;
            let mut bash = Command::new("bash");
            bash.args(["-e", "-o", "pipefail", "-c", &command]).current_dir(&work);
            bash.env("PATH", &path).env("RSC_BIN", places::rsc()).env("RSC_VALIDATE", places::validation());
            bash.env(tools::SCRATCH, scratch.path()).env_remove("RSC_LOG").env_remove("CLICOLOR_FORCE");
            let status = wait(bash.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output))?;

            let complaints = tools::complaints(scratch.path());
            if !status.success() || !complaints.is_empty() {
                let output = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
                bail!("{}:{number}: {status}\n$ {command}\n{output}{complaints}", file.display());
            }
        }
    }
    Ok(())
}

/// Each command with the number of its first line. One that ends in `\` goes on in the next.
fn run_lines(text: &str) -> Result<Vec<(usize, String)>> {
    let mut commands: Vec<(usize, String)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let Some((_, command)) = line.split_once("RUN:") else { continue };
        match commands.last_mut() {
            Some((_, open)) if open.ends_with('\\') => open.replace_range(open.len() - 1.., command.trim_end()),
            _ => commands.push((number, command.trim().to_owned())),
        }
    }
    let (number, last) = commands.last().context("the file has no RUN line; files that are no tests go in Inputs/")?;
    ensure!(!last.ends_with('\\'), "the RUN line at line {number} is not continued");
    Ok(commands)
}

fn substitute(line: &str, file: &Path, work: &Path, device: &str) -> Result<String> {
    let quote = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from);
    let source = quote(file)?;
    let substitutions = [
        ("%", "%".to_owned()),
        ("run", format!("rsc run {source} --device {device} --deny-fallback")),
        ("root", quote(&places::repository())?),
        ("device", device.to_owned()),
        ("s", source),
        ("S", quote(file.parent().unwrap_or(file))?),
        ("t", quote(&work.join("t"))?),
        ("T", quote(work)?),
    ];
    let (mut command, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once('%') {
        let found = substitutions.iter().find(|(name, _)| after.starts_with(name));
        let (name, value) = found.map_or(("", "%"), |(name, value)| (name, value));
        command.extend([before, value]);
        rest = &after[name.len()..];
    }
    Ok(command + rest)
}

fn wait(command: &mut Command) -> Result<ExitStatus> {
    let mut child = command.spawn().context("cannot start bash")?;
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if start.elapsed() > TIME_LIMIT {
            child.kill()?;
        }
        thread::sleep(Duration::from_millis(5));
    }
}
