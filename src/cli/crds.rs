//! `skiff crds`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::api;
use crate::manifest::yaml;

/// The flags of `skiff crds`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  skiff crds | kubectl apply -f -")]
pub struct Args {
    /// Write one file for each into this folder, and print nothing
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
}

pub fn main(args: &Args) -> Result<()> {
    for (name, definition) in api::crds() {
        let text = format!("---\n{}", yaml::to_string(&definition)?);
        match args.output_dir.as_ref().map(|folder| folder.join(name)) {
            Some(file) => std::fs::write(&file, text).with_context(|| format!("writing {}", file.display()))?,
            None => std::io::stdout().write_all(text.as_bytes())?,
        }
    }
    Ok(())
}
