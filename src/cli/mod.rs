//! The command line: one file for each subcommand.

mod crds;
mod health;
mod input;
mod logging;
mod render;
mod run;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::script;

/// Keeps a Kubernetes cluster in step with Git, from Argo CD's Applications.
#[derive(Parser)]
#[command(name = "skiff", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the controller
    Run(run::Args),
    /// Print the CustomResourceDefinitions
    Crds(crds::Args),
    /// Print an Application's manifests, with no cluster
    Render(render::Args),
    /// Print an object's health, with no cluster
    Health(health::Args),
}

pub fn main() -> ExitCode {
    let outcome = match std::env::args_os().nth(1) {
        Some(word) if word == script::WORKER_COMMAND => script::serve().map_err(Into::into),
        _ => execute(Cli::parse().command),
    };
    let is_closed_pipe = |error: &anyhow::Error| {
        error.downcast_ref::<std::io::Error>().is_some_and(|it| it.kind() == ErrorKind::BrokenPipe)
    };
    match outcome {
        Err(error) if !is_closed_pipe(&error) => {
            eprintln!("error: {}", crate::base::text::causes(&*error));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn execute(command: Command) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Run(args) => run::main(args).await,
            Command::Crds(args) => crds::main(&args),
            Command::Render(args) => render::main(args).await,
            Command::Health(args) => health::main(args).await,
        }
    });
    // A fetch that is still under way must not delay the exit.
    runtime.shutdown_background();
    outcome
}
