//! `cargo benchmark`: measures a controller from outside, on a throwaway control plane. See `docs/performance.md`.

mod figures;
mod history;
mod home_lab;
mod mirror;
mod options;
mod procfs;
mod sightings;
mod stage;
mod steps;
mod subject;
mod usage;
mod workload;

use std::panic;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;

use figures::Figures;
use options::Options;
use stage::Stage;
use steps::Step;
use subject::Subject;
use workload::Fleet;

fn main() -> ExitCode {
    let options = Options::parse();
    // The harness panics when a request fails. Its message is all that a reader needs.
    panic::set_hook(Box::new(|failure| eprintln!("The benchmark failed: {}", failure.payload_as_str().unwrap_or("?"))));
    match run(&options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("The benchmark failed: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let subject = Subject::choose(options)?;
    let mut runs = Vec::new();
    for number in 1..=options.runs {
        let mut figures = Figures::default();
        for steps in Step::by_stage(&options.only) {
            eprintln!("Run {number} of {}: starting a control plane", options.runs);
            figures.append(run_on_new_stage(&steps, &subject, options)?);
        }
        runs.push(figures);
    }
    println!("{}", serde_json::to_string_pretty(&Figures::medians(&runs))?);
    Ok(())
}

fn run_on_new_stage(steps: &[Step], subject: &Subject, options: &Options) -> Result<Figures> {
    let fleet = Fleet::new("app", 0..options.apps, options.source)?;
    let mut stage = Stage::start(subject)?;
    eprintln!("The controller logs to {} until the run ends", stage.controller.log_path().display());
    let mut figures = Figures::default();
    for step in steps {
        eprintln!("{step}");
        let measured = step.run(&mut stage, &fleet, options).with_context(|| format!("in the step {step}"))?;
        // A controller that has ended would have the best figures of all.
        stage.controller.check()?;
        eprintln!("  {}", serde_json::to_string(&measured)?);
        figures.append(measured);
    }
    Ok(figures)
}
