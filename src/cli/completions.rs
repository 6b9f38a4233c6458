//! `skiff completions`.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

/// The flags of `skiff completions`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  source <(skiff completions bash)   in ~/.bashrc
  source <(skiff completions zsh)    in ~/.zshrc, after compinit
  skiff completions fish > ~/.config/fish/completions/skiff.fish")]
pub struct Args {
    /// The shell that the script is for
    #[arg(value_enum)]
    shell: Shell,
}

/// Prints the script.
pub fn main(args: &Args) -> Result<()> {
    // Into a buffer, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::Cli::command(), "skiff", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}
