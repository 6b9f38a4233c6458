//! `skiff render`.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::input;
use crate::api::Application;
use crate::manifest::yaml;
use crate::source::{Freshness, Request, Sources};
use crate::sync::lint;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  skiff render -f application.yaml --repo .")]
pub struct Args {
    /// The Application; - reads standard input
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
    let apps: Vec<Application> = input::of_kind(&args.file, "Application")?;
    let settings = Arc::new(input::settings(args.settings.as_deref())?);
    let cache = tempfile::tempdir().context("making a temporary folder")?;
    let sources = match args.repo {
        Some(folder) => Sources::with_folder(cache.path().into(), folder),
        None => Sources::new(cache.path().into()),
    };
    let (freshness, mut output) = (Freshness::Requested(Instant::now()), String::new());
    for app in &apps {
        ensure!(
            !app.spec.all_sources().is_empty(),
            "the Application {} has neither spec.source nor spec.sources",
            app.name()
        );
        let request = Request::of(app, app.name().into(), &settings, freshness);
        let rendered = sources.render(&request).await.with_context(|| format!("rendering {}", app.name()))?;
        let of_manifests = rendered.objects.iter().flat_map(lint::manifest);
        for warning in lint::spec(&app.spec).into_iter().chain(of_manifests).chain(rendered.warnings) {
            eprintln!("warning: {warning}");
        }
        for object in rendered.objects.iter() {
            output += &format!("---\n{}", yaml::to_string(&object.value())?);
        }
    }
    // Printed last, so that a failure never leaves a partial list for a pipe to act on.
    Ok(std::io::stdout().write_all(output.as_bytes())?)
}
