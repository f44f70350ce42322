//! The `RUN:` lines of one test file.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

/// What is the same for every test.
pub struct Settings<'a> {
    pub devices: Vec<String>,
    pub definitions: &'a [(String, String)],
    /// The value of `PATH`.
    pub path: OsString,
    pub time_limit: Duration,
}

/// Runs each line in Bash, in an empty folder, until one fails.
pub fn run(name: &Path, settings: &Settings) -> Result<()> {
    let lines = run_lines(&crate::syntax::text(&fs::read(name)?))?;
    let (file, scratch) = (std::path::absolute(name)?, tempfile::tempdir()?);
    let (work, log) = (scratch.path().join("work"), scratch.path().join("log"));
    fs::create_dir(&work)?;
    for (number, line) in lines {
        let is_for_each = line.contains("%run") || line.contains("%device");
        for device in &settings.devices[..if is_for_each { settings.devices.len() } else { 1 }] {
            let command = substitute(&line, &file, &work, device, settings.definitions)?;
            let output = File::create(&log)?;
            let mut bash = Command::new("bash");
            bash.args(["-e", "-o", "pipefail", "-c", &command]).current_dir(&work);
            bash.env("PATH", &settings.path).env_remove("RSC_LOG").env_remove("CLICOLOR_FORCE");
            // A test's launches are too few for tuning in the background to be ready for any.
            bash.env("RSC_TUNE", env::var_os("RSC_TUNE").unwrap_or("immediate".into()));
            bash.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
            let mut child = bash.spawn().context("cannot start bash")?;
            let ending = match child.wait_timeout(settings.time_limit)? {
                Some(status) if status.success() => continue,
                Some(status) => status.to_string(),
                None => {
                    child.kill().and_then(|()| child.wait())?;
                    format!("stopped after {} s", settings.time_limit.as_secs())
                }
            };
            bail!("{}:{number}: {ending}\n$ {command}\n{}", name.display(), String::from_utf8_lossy(&fs::read(&log)?));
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

fn substitute(line: &str, file: &Path, work: &Path, device: &str, definitions: &[(String, String)]) -> Result<String> {
    let quote = |text: &Path| shlex::try_quote(&text.to_string_lossy()).map(String::from);
    let (source, device) = (quote(file)?, quote(device.as_ref())?);
    let mut substitutions = vec![
        ("%", "%".to_owned()),
        ("run", format!("rsc run {source} --device {device} --deny-fallback")),
        ("device", device),
        ("s", source),
        ("S", quote(file.parent().unwrap_or(file))?),
        ("t", quote(&work.join("t"))?),
        ("T", quote(work)?),
    ];
    for (name, value) in definitions {
        substitutions.push((name, quote(value.as_ref())?));
    }
    substitutions.sort_by_key(|(name, _)| std::cmp::Reverse(name.len()));
    let (mut command, mut rest) = (String::new(), line);
    while let Some((before, after)) = rest.split_once('%') {
        let found = substitutions.iter().find(|(name, _)| after.starts_with(name));
        let (name, value) = found.map_or(("", "%"), |(name, value)| (name, value));
        command.extend([before, value]);
        rest = &after[name.len()..];
    }
    Ok(command + rest)
}
