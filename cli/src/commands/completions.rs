//! `rsc completions`: a completion script for a shell.

use anyhow::Result;

use crate::console;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(rsc completions bash)")]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut whole: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut whole, "rsc", &mut script);
    console::print_with(|out| out.write_all(&script))
}
