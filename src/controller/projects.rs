//! Creates the default project, and lets a deleted project go once no app uses it.

use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{AppProject, AppProjectSpec, DEFAULT_PROJECT};
use crate::cluster::known::app_projects;
use crate::cluster::{ApiError, Call, OWN_MANAGER, Writer};
use crate::engine::Engine;
use crate::manifest::annotation::RESOURCES_FINALIZER;

/// Never returns.
pub async fn reconcile(engine: &Engine, writer: &Writer) {
    let mut wants_default = true;
    loop {
        let created = if wants_default { ensure_default(engine, writer, DEFAULT_PROJECT).await } else { Ok(()) };
        wants_default = created.is_err();
        match created.and(release_unused(engine, writer).await) {
            Ok(()) => engine.apps.departures.notified().await,
            Err(error) => {
                if error != ApiError::ReadOnly {
                    tracing::warn!("{error}");
                }
                tokio::time::sleep(Duration::from_secs(5)).await;
            }
        }
    }
}

/// Creates the project `name` if that is the default one and is missing.
/// An error stops the caller: where the project may not be created, nothing is synced as if it existed.
pub async fn ensure_default(engine: &Engine, writer: &Writer, name: &str) -> Result<(), ApiError> {
    if name != DEFAULT_PROJECT || engine.config.assumes_default_project || engine.listed_project(name).is_some() {
        return Ok(());
    }
    let project = json!(AppProject::new(DEFAULT_PROJECT, AppProjectSpec::unrestricted()));
    let call = Call::post(app_projects().collection(&engine.config.namespace), &project).manager(OWN_MANAGER);
    match writer.send::<Value>(call).await {
        Err(error) if !error.already_exists() => Err(error.during("creating the default project")),
        _ => Ok(()),
    }
}

async fn release_unused(engine: &Engine, writer: &Writer) -> Result<(), ApiError> {
    let projects = engine.projects.borrow().clone();
    for (name, project) in projects.iter().filter(|(_, it)| it.metadata.deletion_timestamp.is_some()) {
        let all = project.metadata.finalizers.as_deref().unwrap_or_default();
        let others: Vec<&String> = all.iter().filter(|it| *it != RESOURCES_FINALIZER).collect();
        if others.len() == all.len() || engine.apps.all().iter().any(|app| app.spec.project_name() == name) {
            continue;
        }
        let patch = json!({"metadata": {"resourceVersion": project.metadata.resource_version, "finalizers": others}});
        let call = Call::merge_patch(app_projects().path(&engine.config.namespace, name), &patch).manager(OWN_MANAGER);
        match writer.send::<Value>(call).await {
            Err(error) if !error.is_not_found() && !error.is_conflict() => {
                return Err(error.during(format_args!("releasing the project {name}")));
            }
            _ => {}
        }
    }
    Ok(())
}
