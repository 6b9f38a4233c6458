//! `skiff doctor`. It only reads.

mod check;
mod cluster;
mod forges;
mod machine;
mod permissions;
mod repositories;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::access::{self, POLICY_REMEDY, SIGN_ON_REMEDY};
use super::config;
use super::output::{Output, table};
use super::target::Target;
use crate::cluster::Client;
use crate::engine::{StoredSettings, read_settings};
use crate::settings::Settings;
use crate::source::Landlock;
use check::{Check, Status, Topic};

/// The flags of `skiff doctor`.
#[derive(clap::Args)]
#[command(after_help = "Example, with the controller's own rights, tools and network:\n  \
                        kubectl -n argocd exec deploy/skiff -- skiff doctor")]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// How the results are printed
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    checks: Vec<Check>,
}

pub async fn main(args: Args) -> Result<()> {
    let (mut checks, tools) = tokio::join!(examine(&args.target), machine::check_tools());
    checks.extend(tools);
    checks.push(machine::check_sandbox(Landlock::detect()));
    checks.sort_by_key(|check| check.name);
    let failed = checks.iter().filter(|check| check.status == Status::Failed).count();
    let report = Report { ok: failed == 0, checks };
    let printed = args.output.print(&report, Report::text);
    // Before the outcome of printing, so that a closed pipe does not hide a failure.
    ensure!(report.ok, "{failed} of {} checks failed", report.checks.len());
    printed
}

async fn examine(target: &Target) -> Vec<Check> {
    let (client, namespace) = match target.connect().await {
        Ok(connected) => connected,
        Err(error) => {
            let remedy = "point KUBECONFIG at a file that kubectl can use, and pick one of its contexts with --context";
            return Topic::Kubeconfig.failed(error, remedy).with_the_rest_skipped();
        }
    };
    let kubeconfig = Topic::Kubeconfig.ok(format!("{}, namespace {namespace}", client.server()));
    let server = match cluster::check_server(&client).await {
        Ok(found) => found,
        Err(failure) => return [kubeconfig].into_iter().chain(failure.with_the_rest_skipped()).collect(),
    };
    let (crds, permissions, lease, rival, sources) = tokio::join!(
        cluster::check_crds(&client),
        permissions::check(&client, &namespace),
        cluster::check_lease(&client, &namespace),
        cluster::check_argo_cd(&client, &namespace),
        examine_settings_and_repositories(&client, &namespace),
    );
    [kubeconfig, permissions, lease, rival].into_iter().chain(server).chain(crds).chain(sources).collect()
}

async fn examine_settings_and_repositories(client: &Client, namespace: &str) -> Vec<Check> {
    match read_settings(client, namespace).await {
        Ok(stored) => {
            let mut checks = check_settings(&stored, check_access(client, namespace, &stored.settings).await);
            checks.extend(repositories::check(client, namespace, stored).await);
            checks
        }
        Err(error) => Topic::Settings.unreadable("the settings", &error).with_the_rest_skipped(),
    }
}

/// A failure each for a policy and a sign-on that the server would reject.
async fn check_access(client: &Client, namespace: &str, settings: &Settings) -> Vec<Check> {
    let stored = match access::Stored::read(client, namespace).await {
        Ok(stored) => stored,
        Err(error) => return vec![Topic::Settings.unreadable("the policy and the sign-on", &error)],
    };
    let policy = stored.policy_problem().map(|problem| Topic::Settings.failed(problem, POLICY_REMEDY));
    let sign_on = stored.has_sign_on(settings).err().map(|problem| Topic::Settings.failed(problem, SIGN_ON_REMEDY));
    policy.into_iter().chain(sign_on).collect()
}

fn check_settings(stored: &StoredSettings, access_failures: Vec<Check>) -> Vec<Check> {
    if stored.settings.problems.is_empty() && access_failures.is_empty() {
        let (keys, secrets) = (stored.keys.len(), stored.secrets.len());
        return vec![Topic::Settings.ok(format!("no problems (keys: {keys}, labelled Secrets: {secrets})"))];
    }
    let remedy = "correct or remove it; what is in skiff-cm comes from the chart's values";
    let judge = |(problem, stops_syncs): (String, bool)| {
        if stops_syncs { Topic::Settings.failed(problem, remedy) } else { Topic::Settings.warning(problem, remedy) }
    };
    config::problems(stored).map(judge).chain(access_failures).collect()
}

impl Report {
    fn text(&self) -> String {
        table(self.checks.iter().flat_map(|check| {
            let remedy = check.remedy.as_ref().map(|remedy| [String::new(), String::new(), format!("fix: {remedy}")]);
            [[check.status.word().into(), check.name.to_string(), check.message.clone()]].into_iter().chain(remedy)
        }))
    }
}
