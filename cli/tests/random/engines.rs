//! The ways in which rsc can run a script.

use crate::case::{Case, join};
use crate::places;
use std::path::Path;
use std::process::Command;
use std::{env, fmt, fs};

/// What a run printed: a line for each array, with its numbers as text.
pub type Printed = Vec<Vec<String>>;

#[derive(Clone, Copy, PartialEq)]
pub struct Engine {
    pub vulkan: bool,
    pub android: bool,
    pub optimize: bool,
}

impl Engine {
    /// The host engine at `-O0` comes first.
    pub const ALL: [Self; 6] = [
        Self { vulkan: false, android: false, optimize: false },
        Self { vulkan: false, android: false, optimize: true },
        Self { vulkan: true, android: false, optimize: false },
        Self { vulkan: true, android: false, optimize: true },
        Self { vulkan: true, android: true, optimize: false },
        Self { vulkan: true, android: true, optimize: true },
    ];

    /// Those that the environment asks for.
    pub fn chosen() -> Vec<Self> {
        let wanted = env::var("RSC_RANDOM_ENGINES").unwrap_or_default();
        let chosen: Vec<Self> = Self::ALL.into_iter().filter(|engine| engine.to_string().contains(&wanted)).collect();
        assert!(!chosen.is_empty(), "no engine's name contains {wanted:?}");
        chosen
    }

    /// Runs the cases of a folder that [`write_files`] has filled. Fails if a kernel leaves Vulkan.
    pub fn run(self, folder: &Path, cases: &[&Case]) -> Result<Printed, String> {
        let mut command = Command::new(places::rsc());
        command.args(self.arguments(cases)).current_dir(folder).env("RSC_VALIDATE", places::validation());
        command.envs([self.variable()]);
        let (printed, log) = capture(&mut command)?;
        if let Some(line) =
            log.lines().find(|line| self.vulkan && line.starts_with("time: ") && line.ends_with(" host"))
        {
            return Err(format!("{} ran on the host engine", line.split(' ').nth(1).unwrap_or_default()));
        }
        Ok(printed)
    }

    /// One profile is tuned as for huge launches, and the other as for the small ones that these are.
    fn variable(self) -> (&'static str, &'static str) {
        if self.android { ("RSC_PROFILE", "android") } else { ("RSC_TUNE", "eager") }
    }

    fn arguments(self, cases: &[&Case]) -> Vec<String> {
        let device = if self.vulkan { "vulkan" } else { "host" };
        let mut options = vec!["run", "script.rscript", "-w", "--time", "--device", device];
        options.extend((!self.optimize).then_some("-O0"));
        options.extend(self.android.then_some("--profile=android"));
        options.into_iter().map(String::from).chain(cases.iter().flat_map(|case| case.arguments())).collect()
    }

    /// What a person would type to run the cases.
    pub fn command_line(self, cases: &[&Case]) -> String {
        let (name, value) = self.variable();
        format!("{name}={value} rsc {}", join(self.arguments(cases), " "))
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.vulkan { "vulkan" } else { "host" })?;
        f.write_str(if self.android { " android" } else { " desktop" })?;
        f.write_str(if self.optimize { " optimised" } else { " -O0" })
    }
}

/// Writes the cases as one script, with a file for each buffer.
pub fn write_files(folder: &Path, cases: &[&Case], relaxed: bool) {
    let precision = if relaxed { "#pragma rs_fp_relaxed\n" } else { "" };
    let script = format!("#pragma version(1)\n{precision}{}", join(cases.iter().map(|case| case.text()), "\n"));
    fs::write(folder.join("script.rscript"), script).unwrap();
    for buffer in cases.iter().flat_map(|case| &case.buffers) {
        fs::write(folder.join(format!("{}.npy", buffer.name)), buffer.npy()).unwrap();
    }
}

/// Runs a program that prints arrays, and gives them with its standard error.
pub fn capture(command: &mut Command) -> Result<(Printed, String), String> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| format!("cannot run {program}: {error}"))?;
    let log = String::from_utf8_lossy(&output.stderr).into_owned();
    if !output.status.success() {
        let complaints = log.lines().filter(|line| !line.starts_with("time: ")).take(20);
        return Err(format!("{program} failed ({}):\n{}", output.status, join(complaints, "\n")));
    }
    let numbers = |line: &str| line.trim_matches(['[', ']']).split(',').map(|number| number.trim().into()).collect();
    Ok((String::from_utf8_lossy(&output.stdout).lines().map(numbers).collect(), log))
}
