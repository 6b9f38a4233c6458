//! `cargo demo`: a first day with Skiff, on a throwaway control plane.

mod dashboard;
mod steps;
mod terminal;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, panic};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use skiff_harness::{ControlPlane, Controller, FirstDay};

use dashboard::Dashboard;

/// Shows a first day with Skiff on a throwaway Kubernetes control plane, then stays up until Ctrl-C.
#[derive(Parser)]
#[command(bin_name = "cargo demo")]
struct Options {
    /// Stop after the last step.
    #[arg(long)]
    exit: bool,
}

fn main() -> ExitCode {
    let options = Options::parse();
    // A step that goes wrong panics, as a test does. Its message is all that a reader needs.
    panic::set_hook(Box::new(|failure| eprintln!("\nThe demo failed: {}", failure.payload_as_str().unwrap_or("?"))));
    match run(&options) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("\nThe demo failed: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: &Options) -> Result<()> {
    let skiff = build_skiff()?;
    println!("Starting etcd, kube-apiserver and kube-controller-manager on loopback.");
    println!("They are real, but there is no node: no container runs, and a stand-in marks pods ready.");
    println!("Your own kubeconfig and cluster are not used.");
    let plane = ControlPlane::start(&skiff)?;
    println!("Starting `skiff run` in the namespace argocd.");
    let day = FirstDay::new(Controller::start(plane, "argocd", &[])?);

    let Dashboard { address, password } = Dashboard::find(&day);
    println!("To watch, open the dashboard at {address} with the password {password}");

    steps::show_all(&day);

    if !options.exit {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        invite(&day, &skiff, &address, &password);
        signals.forever().next();
    }
    println!("\nStopping everything and removing its files.");
    Ok(())
}

/// Cargo builds an example without its package's binary.
fn build_skiff() -> Result<PathBuf> {
    let skiff = terminal::skiff_path();
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // With the examples, the dependencies keep the features that they were just built with.
    cargo.args(["build", "--bins", "--examples", "--manifest-path"]);
    cargo.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml"));
    cargo.args(skiff.ends_with("release/skiff").then_some("--release"));
    // Build scripts watch the variables that `cargo run` sets, and would run again.
    for (name, _) in env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|prefix| name.to_string_lossy().starts_with(*prefix)) {
            cargo.env_remove(name);
        }
    }
    ensure!(cargo.status().context("starting cargo")?.success(), "skiff did not build");
    Ok(skiff)
}

fn invite(day: &FirstDay, skiff: &Path, address: &str, password: &str) {
    let plane = &day.controller.plane;
    let (kubeconfig, log) = (plane.kubeconfig(), day.controller.log_path());
    println!(
        "
The cluster stays up until you press Ctrl-C. Open its dashboard:

    {address}
    Password: {password}

Or try it in another terminal:

    export KUBECONFIG='{kubeconfig}'
    export PATH='{build}':'{tools}':\"$PATH\"

    skiff status -n argocd
    skiff status -n argocd web
    skiff why -n argocd web
    skiff journal -n argocd web
    kubectl -n web delete deployment web    # Skiff puts it back
    tail -f '{log}'

Or change the repository, which Skiff looks at every 15 seconds:

    cd '{repo}'
    git revert --no-edit HEAD               # goes back to nginx:1.28.0",
        kubeconfig = kubeconfig.display(),
        build = skiff.parent().unwrap_or(Path::new("")).display(),
        tools = plane.kubectl_path().parent().unwrap_or(Path::new("")).display(),
        log = log.display(),
        repo = day.repo.path().display(),
    );
}
