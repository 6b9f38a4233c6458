//! `skiff migrate check`: what would change if Skiff took Argo CD's place. It sends only reads and dry runs.

mod access;
mod apps;
mod extras;
mod network;
mod parameters;
mod reading;
mod report;
mod sets;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::access::Stored;
use super::config;
use super::output::Output;
use super::target::{AppNamespaces, Target, promptly};
use crate::cluster::{Call, Writer, known};
use crate::controller::survey;
use crate::engine::{Config, read_settings};
use reading::Reading;
use report::{Finding, Installation, Report, Subject, Topic};

const EXAMPLE: &str = "Example, while Argo CD still runs:\n  skiff migrate check -n argocd";

/// The subcommands of `skiff migrate`.
#[derive(clap::Subcommand)]
#[command(after_help = EXAMPLE)]
pub enum Command {
    /// Report, app by app, what would change under Skiff. It writes nothing, and exits with 1 if anything needs attention
    #[command(after_help = EXAMPLE)]
    Check {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        app_namespaces: AppNamespaces,
        /// How the results are printed
        #[arg(short, long, value_enum, default_value = "text")]
        output: Output,
    },
}

/// Prints the report, and fails if it has a finding.
pub async fn main(Command::Check { target, app_namespaces, output }: Command) -> Result<()> {
    let (writer, namespace) = target.connect_to_write().await?;
    let report = examine(&writer, &namespace, app_namespaces.patterns()).await?;
    let printed = output.print(&report, Report::text);
    // Before the outcome of printing, so that a closed pipe does not hide a finding.
    ensure!(report.ok, "not ready to switch: see the findings");
    printed
}

async fn examine(writer: &Writer, namespace: &str, application_namespaces: Vec<String>) -> Result<Report> {
    let client = writer.client();
    let stored = promptly(client, read_settings(client, namespace)).await?;
    let findings = config::problems(&stored).map(settings_finding).collect();
    let mut installation = Installation { findings, ..Installation::default() };
    let mut reading = Reading::new(client, namespace);
    match Stored::read(client, namespace).await {
        Ok(read) => access::judge(&stored.settings, &read, &mut installation),
        Err(error) => reading.fail(&error),
    }
    extras::judge(&stored.settings, &reading.config_map("argocd-notifications-cm").await, &mut installation);
    network::judge(&network::Stored::read(&mut reading).await, namespace, &mut installation);
    parameters::judge(&reading.config_map("argocd-cmd-params-cm").await, &mut installation);

    let cache = tempfile::tempdir().context("cannot make a folder for clones; set TMPDIR")?;
    let cache_dir = cache.path().to_owned();
    let config = Config { namespace: namespace.into(), application_namespaces, cache_dir, ..Config::default() };
    let observations = survey(writer.clone(), config.clone()).await?;
    let mut applications: Vec<Subject> =
        observations.iter().map(|it| apps::judge(&it.stored, &it.seen, namespace)).collect();
    if applications.is_empty() {
        let message = format!("the namespace {namespace} has no Applications");
        installation.find(Topic::Incomplete, message, "name Argo CD's namespace with --namespace");
    }

    let everywhere = known::applications().collection("");
    let outsider = |app: Value| apps::judge_outsider(&app, namespace).filter(|it| !config.manages(&it.namespace));
    let outsiders = reading.list("the Applications of other namespaces", Call::get(everywhere), outsider).await;
    applications.extend(outsiders);
    let sets = known::application_sets().collection(namespace);
    let sets = reading.list("the ApplicationSets", Call::get(sets), |set: Value| Some(sets::judge(&set))).await;
    installation.findings.extend(reading.failures);
    Ok(Report::new(installation, applications, sets))
}

fn settings_finding((problem, stops_syncs): (String, bool)) -> Finding {
    let remedy = if stops_syncs { "correct it: until then Skiff syncs nothing" } else { "correct or remove it" };
    Finding::new(Topic::Settings, problem, remedy)
}
