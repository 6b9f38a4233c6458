//! `skiff restart`: rolls the pods of apps.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::acting::selection::Selector;
use super::acting::several::worst;
use super::acting::{remark, tidy};
use super::apps::Apps;
use super::exit::TROUBLE;
use super::logs::in_tree;
use super::output::{Output, one_line};
use super::session::Session;
use super::target::Target;
use crate::api::Application;
use crate::explain::report::ObjectRef;
use crate::service::{Action, Principal};

/// The flags of `skiff restart`.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  skiff restart web                                 Its Deployments, StatefulSets and DaemonSets
  skiff restart web --resource Deployment:worker    Only this one
  skiff restart -l tier=media                       Those of several apps

It does not wait for the new pods; `skiff wait` does. An app that fails does not stop the others.")]
pub struct Args {
    #[command(flatten)]
    apps: Apps,
    /// Only this workload of the one app. May be repeated
    #[arg(long, value_name = "[GROUP:]KIND:[NAMESPACE/]NAME")]
    resource: Vec<Selector>,
    /// How to print the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    target: Target,
}

/// What became of one app.
#[derive(Serialize)]
struct Report {
    namespace: String,
    name: String,
    restarted: Vec<ObjectRef>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

pub async fn main(Args { apps, resource, output, target }: Args) -> Result<()> {
    ensure!(resource.is_empty() || apps.is_single(), "--resource needs exactly one app, by its name");
    let session = Session::open(&target).await?;
    let (mut chosen, mut reports) = (apps.resolve(&session).await?, Vec::new());
    if apps.selector.is_some() {
        chosen.retain(has_workload);
        ensure!(!chosen.is_empty(), "the apps with these labels have no workload to restart");
    }
    let user = session.named_user().await;
    for app in chosen {
        let mut restarted = Vec::new();
        let error =
            restart(&session, &user, &app, &resource, &mut restarted).await.err().map(|it| tidy(it).to_string());
        reports.push(Report { namespace: app.namespace().into(), name: app.name().into(), restarted, error });
    }
    let printed = match reports.as_slice() {
        [one] if apps.is_single() => output.print(one, text),
        _ => output.print(&reports, |all| all.iter().map(text).collect()),
    };
    let failures = reports.iter().filter_map(|report| Some((&report.name, report.error.as_ref()?)));
    failures.clone().for_each(|(name, error)| remark(&format!("error: cannot restart {name}: {error}")));
    worst(printed, failures.map(|_| TROUBLE))
}

fn has_workload(app: &Application) -> bool {
    let mut keys = app.status.resources.iter().filter(|row| !row.hook).map(|row| row.key());
    keys.any(|key| Action::of(key.group(), key.kind()).contains(&Action::Restart))
}

async fn restart(
    session: &Session,
    user: &Principal,
    app: &Application,
    only: &[Selector],
    done: &mut Vec<ObjectRef>,
) -> Result<()> {
    let service = session.loaded_service().await;
    if only.is_empty() {
        done.extend(service.objects().restart(user, app).await?);
        return Ok(());
    }
    for object in BTreeSet::from_iter(in_tree(session, app, only).await?) {
        service.objects().act(user, app, &object, Action::Restart).await?;
        done.push(object);
    }
    Ok(())
}

fn text(report: &Report) -> String {
    let line = |it: &ObjectRef| one_line(&format!("{}: restarted {}", report.name, it.key().describe())) + "\n";
    report.restarted.iter().map(line).collect()
}
