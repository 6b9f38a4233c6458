//! The command line: one file for each subcommand.

mod access;
mod acting;
mod approve;
mod apps;
#[cfg(target_os = "linux")]
mod code_pages;
mod completions;
mod config;
mod crds;
mod diff;
mod doctor;
mod exit;
mod health;
mod heap;
mod history;
mod home;
mod input;
mod journal;
mod logging;
mod logs;
mod migrate;
mod output;
mod pause;
mod plan;
mod preview;
mod refresh;
mod render;
mod restart;
mod rollback;
mod run;
mod session;
mod spelling;
mod status;
mod style;
mod sync;
mod target;
mod terminate;
mod wait;
mod why;

use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::script;

const EPILOGUE: &str = "\
Examples:
  skiff status              is all well?
  skiff why web             what is wrong with web?
  skiff plan --repo .       what would merging this checkout do?

Exit codes, from status to terminate:
  0  all is well
  1  the answer is no: a difference, a fault, a failed sync, a timeout, or you declined
  2  the command failed: no cluster, no such app, a source that cannot be rendered
The other commands exit with 1 on a failure. All exit with 2 on a mistake in the arguments.";

/// Keeps a Kubernetes cluster in step with Git, from Argo CD's Applications.
#[derive(Parser)]
#[command(name = "skiff", version, after_help = EPILOGUE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show all apps and sets, worst first, or one app down to its pods
    Status(status::Args),
    /// Say what is wrong with an app or a set, and what to do about it
    #[command(after_help = why::EXAMPLES)]
    Why(target::AppQuery),
    /// Show how apps differ from their sources, field by field
    #[command(after_help = diff::EXAMPLES)]
    Diff(preview::PreviewArgs),
    /// Show what a sync would do, step by step
    #[command(after_help = plan::EXAMPLES)]
    Plan(preview::PreviewArgs),
    /// Sync apps, and follow their progress
    Sync(sync::Args),
    /// Wait until apps are Synced and Healthy
    Wait(wait::Args),
    /// Compare apps with their sources now
    Refresh(refresh::Args),
    /// List an app's deployments
    History(history::Args),
    /// Sync an app to an earlier deployment
    Rollback(rollback::Args),
    /// Show what syncs and heals changed, and who paused or approved
    Journal(journal::Args),
    /// Show what an app's pods have written
    Logs(logs::Args),
    /// Roll the pods of apps
    Restart(restart::Args),
    /// Stop an app's automated syncs and heals
    Pause(pause::PauseArgs),
    /// End an app's pause or rollback
    #[command(after_help = "Example:\n  skiff resume db")]
    Resume(pause::ResumeArgs),
    /// Approve the deletions that wait for a person
    Approve(approve::Args),
    /// End an app's running sync
    Terminate(terminate::Args),
    /// Run the controller
    Run(run::Args),
    /// Check the cluster, the controller, the tools and every repository
    Doctor(doctor::Args),
    /// Prepare the switch from Argo CD
    #[command(subcommand)]
    Migrate(migrate::Command),
    /// Print each setting, and where it comes from
    Config(config::Args),
    /// Print the CustomResourceDefinitions
    Crds(crds::Args),
    /// Print an Application's manifests, with no cluster
    Render(render::Args),
    /// Print an object's health, with no cluster
    Health(health::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    /// The exit code of an error. The commands about apps keep 1 for an answer of no.
    fn on_error(&self) -> u8 {
        match self {
            Self::Run(_) | Self::Doctor(_) | Self::Migrate(_) | Self::Config(_) => exit::FAILURE,
            Self::Crds(_) | Self::Render(_) | Self::Health(_) => exit::FAILURE,
            _ => exit::TROUBLE,
        }
    }
}

pub fn main() -> ExitCode {
    let (outcome, on_error) = match std::env::args_os().nth(1) {
        Some(word) if word == script::WORKER_COMMAND => (script::serve().map_err(Into::into), exit::FAILURE),
        Some(word) if word == script::jsonnet::COMMAND => (script::jsonnet::serve().map_err(Into::into), exit::FAILURE),
        _ => {
            output::detect_terminal();
            let matches = Cli::command().try_get_matches();
            let matches = matches.unwrap_or_else(|error| spelling::advise(error, &Cli::command()).exit());
            let command = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
            let on_error = command.on_error();
            (execute(command, &matches), on_error)
        }
    };
    exit::code(outcome, on_error).into()
}

fn execute(command: Command, matches: &ArgMatches) -> Result<()> {
    let flags = matches.subcommand().map_or(matches, |(_, flags)| flags);
    match command {
        Command::Run(_) | Command::Config(_) => spelling::check_variables(&Cli::command(), true)?,
        Command::Doctor(_) => spelling::check_variables(&Cli::command(), false)?,
        _ => {}
    }
    heap::configure();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Status(args) => status::main(args).await,
            Command::Why(args) => why::main(args).await,
            Command::Diff(args) => args.answer(diff::text).await,
            Command::Plan(args) => args.answer(plan::text).await,
            Command::Sync(args) => sync::main(args).await,
            Command::Wait(args) => wait::main(args).await,
            Command::Refresh(args) => refresh::main(args).await,
            Command::History(args) => history::main(args).await,
            Command::Rollback(args) => rollback::main(args).await,
            Command::Journal(args) => journal::main(args).await,
            Command::Logs(args) => logs::main(args).await,
            Command::Restart(args) => restart::main(args).await,
            Command::Pause(args) => pause::pause(args).await,
            Command::Resume(args) => pause::resume(args).await,
            Command::Approve(args) => approve::main(args).await,
            Command::Terminate(args) => terminate::main(args).await,
            Command::Run(args) => run::main(args).await,
            Command::Doctor(args) => doctor::main(args).await,
            Command::Migrate(command) => migrate::main(command).await,
            Command::Config(args) => config::main(args, flags).await,
            Command::Crds(args) => crds::main(&args),
            Command::Render(args) => render::main(args).await,
            Command::Health(args) => health::main(args).await,
            Command::Completions(args) => completions::main(&args),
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
    fn every_subcommand_has_an_example_in_its_help_and_a_place_in_the_manual() {
        let (cli, manual) = (Cli::command(), include_str!("../../docs/cli.md"));
        for command in cli.get_subcommands() {
            let call = format!("skiff {}", command.get_name());
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains("Example") && help.contains(&call), "add an example to {call} --help");
            assert!(manual.contains(&format!("`{call}")), "add {call} to docs/cli.md");
        }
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
