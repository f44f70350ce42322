//! The options that several subcommands take.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, ValueHint};
use rsc_front::{Warning, Warnings};
use rsc_runtime::DeviceChoice;
use rsc_spirv::Profile;

// What the front end needs.
#[derive(Args, Clone)]
#[command(next_help_heading = "Compiler options")]
pub struct SourceOptions {
    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub define: Vec<String>,
    /// Compile as for this Android API level [default: 24, with the calls that older levels allow]
    #[arg(long, value_name = "N")]
    pub target_api: Option<u32>,
    /// Print no warnings
    #[arg(short = 'w', overrides_with = "no_warnings")]
    pub no_warnings: bool,
    /// -Wno-NAME drops one kind of warning; -Werror makes all errors, -Werror=NAME one, -Wno-error=NAME all but one
    #[arg(short = 'W', value_name = "FLAG", value_parser = warning_flag)]
    warning_flags: Vec<(Option<Warning>, Warnings)>,
    /// How to print diagnostics
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub message_format: MessageFormat,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum MessageFormat {
    Human,
    Json,
}

// What the back end needs.
#[derive(Args)]
#[command(next_help_heading = "Compiler options")]
pub struct CodeOptions {
    /// -O0 gives one cell to each thread and runs no optional pass; 1 to 3 are alike
    #[arg(short = 'O', value_name = "LEVEL", default_value = "3", overrides_with = "level")]
    #[arg(value_parser = clap::value_parser!(u8).range(..=3))]
    pub level: u8,
    /// The devices that the module must load on; android assumes no 64-bit types, and portable is for naga and SPIRV-Cross
    #[arg(long, default_value = "desktop", value_parser = profile())]
    pub profile: Profile,
    /// Fail if a kernel or a reduction would fall back to the host engine
    #[arg(long)]
    pub deny_fallback: bool,
}

fn profile() -> impl TypedValueParser<Value = Profile> {
    const ALL: [Profile; 3] = [Profile::Desktop, Profile::Android, Profile::Portable];
    let named = |name: String| ALL.into_iter().find(|profile| profile.name() == name).expect("it is a possible value");
    PossibleValuesParser::new(ALL.map(Profile::name)).map(named)
}

/// What follows `-W`: the kind of warning that it names, if not all, and what becomes of it.
fn warning_flag(flag: &str) -> Result<(Option<Warning>, Warnings), String> {
    let forms = [("error=", Warnings::Deny), ("no-error=", Warnings::Report), ("no-", Warnings::Ignore)];
    match forms.into_iter().find_map(|(start, fate)| Some((flag.strip_prefix(start)?, fate))) {
        None if flag == "error" => Ok((None, Warnings::Deny)),
        Some(("error", Warnings::Ignore)) => Ok((None, Warnings::Report)),
        Some((name, fate)) => Ok((Some(name.parse()?), fate)),
        None => Err("every warning is on; expected -Werror, -Wno-NAME, -Werror=NAME or -Wno-error=NAME".into()),
    }
}

impl SourceOptions {
    pub fn for_front_end(&self) -> rsc_front::Options {
        let mut options = rsc_front::Options::default();
        options.include_paths.clone_from(&self.include);
        options.defines.clone_from(&self.define);
        options.target_api = self.target_api;
        for &(kind, fate) in &self.warning_flags {
            match kind {
                Some(kind) => options.named_warnings.push((kind, fate)),
                None => options.warnings = fate,
            }
        }
        if self.no_warnings {
            options.warnings = Warnings::Ignore;
        }
        options
    }
}

impl CodeOptions {
    pub fn for_back_end(&self) -> rsc_spirv::Options {
        let mut options = rsc_spirv::Options::default();
        options.optimize = self.level > 0;
        options.profile = self.profile;
        options
    }
}

/// What `--device` asks for, else `RSC_DEVICE`.
pub fn device_choice(argument: Option<&str>) -> DeviceChoice {
    argument.map_or_else(DeviceChoice::from_env, |text| {
        let Ok(choice) = text.parse();
        choice
    })
}
