//! The controller's log, on standard error.

use std::io::IsTerminal;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Only Skiff's own lines pass: the Kubernetes client logs whole answers, Secrets among them.
pub fn start(format: Format, level: Level) {
    let log = tracing_subscriber::registry().with(Targets::new().with_target("skiff", level));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let has_colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    match format {
        Format::Text => log.with(lines.with_ansi(has_colour)).init(),
        Format::Json => log.with(lines.json().flatten_event(true)).init(),
    }
}
