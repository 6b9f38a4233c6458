//! The command line.

use std::path::PathBuf;

use clap::{Parser, value_parser};

use crate::steps::Step;
use crate::workload::Source;

/// Measures Skiff's release build, or any other controller, on a throwaway Kubernetes control plane.
///
/// Progress goes to stderr, and the figures to stdout as one JSON object.
#[derive(Parser)]
#[command(bin_name = "cargo benchmark")]
pub struct Options {
    /// Measure this in place of Skiff. `sh` runs it with KUBECONFIG set, and it must stay in the foreground.
    #[arg(long, value_name = "COMMAND")]
    pub controller: Option<String>,

    /// The folder with the controller's CRDs as YAML files [default: Skiff's]
    #[arg(long, value_name = "DIR")]
    pub crds: Option<PathBuf>,

    /// How many apps of ten objects there are.
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = value_parser!(u32).range(1..))]
    pub apps: u32,

    /// How the apps are written.
    #[arg(long, value_enum, default_value_t = Source::Plain)]
    pub source: Source,

    /// The steps to run after first_sync, separated by commas [default: from rest to kubectl]
    ///
    /// home_lab and api_list each have a cluster and apps of their own, and need no first_sync.
    #[arg(long, value_name = "STEPS", value_enum, value_delimiter = ',')]
    pub only: Vec<Step>,

    /// Repeat everything on fresh clusters, and print the medians.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..))]
    pub runs: u32,

    /// How long the step soak lasts.
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..))]
    pub soak_minutes: u32,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(args: &str) -> Result<Options, clap::Error> {
        Options::try_parse_from(["benchmark"].into_iter().chain(args.split_whitespace()))
    }

    #[test]
    fn steps_are_named_as_their_figures_are() {
        assert_eq!(parse("--only big_app,change_all").unwrap().only, [Step::BigApp, Step::ChangeAll]);
    }

    #[test]
    fn a_run_that_could_measure_nothing_is_refused() {
        for args in ["--only psuh", "--apps 0", "--runs 0", "--soak-minutes 0"] {
            assert!(parse(args).is_err(), "{args}");
        }
    }
}
