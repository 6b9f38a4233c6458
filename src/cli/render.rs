//! `skiff render`.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::input;
use crate::api::{Application, ApplicationSet};
use crate::appset::plan;
use crate::engine::expansion::{Expansion, ForgeRights, Surroundings};
use crate::manifest::annotation::VALUES_FROM;
use crate::manifest::yaml;
use crate::source::{Freshness, Request, Sources};
use crate::sync::lint;
use crate::sync::options::{Options, SyncOption};

/// The flags of `skiff render`.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  skiff render -f application.yaml --repo .")]
pub struct Args {
    /// The Application, or an ApplicationSet to print the Applications of; - reads standard input
    #[arg(short, long, value_name = "APP.yaml")]
    file: PathBuf,
    /// A folder that stands in for every Git repository. It is only read
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// An argocd-cm
    #[arg(long, value_name = "CM.yaml")]
    settings: Option<PathBuf>,
}

pub async fn main(args: Args) -> Result<()> {
    let documents = input::documents(&args.file)?;
    let apps: Vec<Application> = input::of_kind(&documents, "Application", &args.file)?;
    let sets: Vec<Arc<ApplicationSet>> = input::of_kind(&documents, "ApplicationSet", &args.file)?;
    ensure!(apps.len() + sets.len() > 0, "{} holds no Application or ApplicationSet", args.file.display());
    let settings = Arc::new(input::settings(args.settings.as_deref())?);
    let cache = tempfile::tempdir().context("making a temporary folder")?;
    let sources = Sources::new(cache.path().into()).with_folder(args.repo);
    let (freshness, mut output) = (Freshness::Requested(Instant::now()), String::new());
    for app in &apps {
        let name = app.name();
        ensure!(!app.spec.all_sources().is_empty(), "the Application {name} has neither spec.source nor spec.sources");
        if Options(&app.spec.sync_policy.sync_options).has(SyncOption::HelmLookup) {
            eprintln!("warning: {name} has HelmLookup=true, but with no cluster lookup finds nothing; use skiff diff");
        }
        if app.annotation(VALUES_FROM).is_some() {
            eprintln!(
                "warning: {name} has {VALUES_FROM}, but with no cluster those values are left out; use skiff diff"
            );
        }
        let request = Request::of(app, name.into(), &settings, freshness);
        let rendered = sources.render(&request).await.with_context(|| format!("rendering {name}"))?;
        let of_manifests = rendered.objects.iter().flat_map(lint::manifest);
        for warning in lint::spec(&app.spec).into_iter().chain(of_manifests).chain(rendered.warnings) {
            eprintln!("warning: {warning}");
        }
        for object in rendered.objects.iter() {
            output += &format!("---\n{}", yaml::to_string(&object.value())?);
        }
    }
    for set in &sets {
        let around = Surroundings { sources: &sources, settings: &settings, freshness, project: &|_| None };
        output += &applications_of(set, around).await.with_context(|| format!("generating {}", set.name()))?;
    }
    // Printed last, so that a failure never leaves a partial list for a pipe to act on.
    Ok(std::io::stdout().write_all(output.as_bytes())?)
}

async fn applications_of(set: &Arc<ApplicationSet>, around: Surroundings<'_>) -> Result<String> {
    plan::Policy::of(set, around.settings)?;
    let apps = Expansion::new(ForgeRights::Anonymous).applications(set, around).await?;
    // With no cluster to ask, every project is taken to exist.
    let projects: HashSet<String> = apps.iter().map(|app| app.spec.project_name().to_owned()).collect();
    if let (_, Some(failure)) = plan::validate(set, &apps, &projects, &around.settings.clusters) {
        eprintln!("warning: {failure}");
    }
    let mut output = String::new();
    for Application { metadata, spec, .. } in apps.iter() {
        let app =
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec});
        output += &format!("---\n{}", yaml::to_string(&app)?);
    }
    Ok(output)
}
