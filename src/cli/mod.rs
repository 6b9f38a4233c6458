//! The command line: one file for each subcommand.

mod config;
mod crds;
mod doctor;
mod health;
mod home;
mod input;
mod logging;
mod migrate;
mod output;
mod render;
mod run;
mod session;
mod spelling;
mod target;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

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
    /// Check the cluster, the controller, the tools and every repository
    Doctor(doctor::Args),
    /// Prepare the switch from Argo CD
    Migrate(migrate::Args),
    /// Print each setting, and where it comes from
    Config(config::Args),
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
        Some(word) if word == script::jsonnet::COMMAND => script::jsonnet::serve().map_err(Into::into),
        _ => execute(&parse()),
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

/// Exits on a mistake, and after printing help.
fn parse() -> ArgMatches {
    Cli::command().try_get_matches().unwrap_or_else(|error| spelling::advise(error, &Cli::command()).exit())
}

fn execute(matches: &ArgMatches) -> Result<()> {
    let command = Cli::from_arg_matches(matches)?.command;
    let flags = matches.subcommand().map_or(matches, |(_, flags)| flags);
    match command {
        Command::Run(_) | Command::Config(_) => spelling::check_variables(&Cli::command())?,
        Command::Doctor(_) => spelling::warn_of_variables(&Cli::command()),
        _ => {}
    }
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Run(args) => run::main(args).await,
            Command::Doctor(args) => doctor::main(args).await,
            Command::Migrate(args) => migrate::main(args).await,
            Command::Config(args) => config::main(args, flags).await,
            Command::Crds(args) => crds::main(&args),
            Command::Render(args) => render::main(args).await,
            Command::Health(args) => health::main(args).await,
        }
    });
    // A fetch that is still under way must not delay the exit.
    runtime.shutdown_background();
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_of_all_subcommands_fit_together() {
        Cli::command().debug_assert();
    }

    #[test]
    fn every_flag_of_run_is_documented_with_its_variable() {
        let (cli, manual) = (Cli::command(), include_str!("../../docs/settings.md"));
        for flag in cli.find_subcommand("run").unwrap().get_arguments() {
            let (name, variable) = (flag.get_long().unwrap(), flag.get_env().unwrap().display());
            assert!(manual.contains(&format!("`--{name}` | `{variable}`")), "add --{name} to docs/settings.md");
        }
    }
}
