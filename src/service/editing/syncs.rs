//! Syncs and rollbacks that start without a question.

use std::sync::Arc;
use std::time::Instant;

use super::error::{EditError, Result};
use super::known;
use crate::api::{Application, Source, SyncRequest};
use crate::base::{Time, text};
use crate::explain::actions;
use crate::explain::preview::{PlannedAction, Preview, SyncIntent};
use crate::explain::report::ObjectRef;
use crate::project::{ClusterId, Project, SyncKind};
use crate::service::{Principal, Right, Service, ServiceError, SyncExtras, SyncMode, Verb, check_sync};
use crate::source::{Freshness, Request};
use crate::sync::gate::{Data, Loss};
use crate::sync::options::{Options, SyncOption};

const GOING_AHEAD: &str =
    "To go ahead, use `skiff sync --prune` or the dashboard, which ask first, or the sync option PruneGuard=false";

/// A sync or a rollback, as a program asks for it.
#[derive(Default)]
pub struct SyncOrder {
    /// By the position of the source, from 0. The others are synced to their target revisions.
    pub revisions: Vec<(usize, String)>,
    /// A rollback to this entry of the history.
    pub history_id: Option<i64>,
    pub resources: Vec<ObjectRef>,
    pub prune: bool,
    pub dry_run: bool,
    pub extras: SyncExtras,
}

/// Starts syncs for callers that cannot be shown what would be deleted.
pub struct Syncs<'a> {
    service: &'a Service,
}

impl<'a> Syncs<'a> {
    pub fn of(service: &'a Service) -> Self {
        Self { service }
    }

    /// Pins the sync to commits and asks for it, unless it would take data.
    pub async fn start(&self, who: &Principal, app: &Application, order: SyncOrder) -> Result<Arc<Application>> {
        let (service, engine) = (self.service, &self.service.engine);
        who.require(engine, Right::App(Verb::Sync, app))?;
        if !order.extras.manifests.is_empty() {
            who.require(engine, Right::App(Verb::Override, app))?;
        }
        let project = self.open_project(app).await?;
        let mut intent = SyncIntent {
            revisions: revisions(app, &order)?,
            history_id: order.history_id,
            resources: order.resources.clone(),
            prune: Some(order.prune),
            manual: true,
        };
        check_sync(app, &intent)?;
        let stated = actions::request(app, &intent).map_err(ServiceError::from)?;
        // An earlier deployment has its commits already.
        if intent.revisions.is_empty() && !stated.all_revisions().is_empty() {
            intent.revisions = stated.all_revisions().to_vec();
        } else {
            intent.revisions = self.resolve(app, project, &intent.revisions).await?;
        }
        if !order.dry_run {
            self.guard(app, &intent, &order.extras).await?;
        }
        let mode = if order.dry_run { SyncMode::DryRun } else { SyncMode::Unseen };
        let prepared = service.prepare_sync(who, app, &intent, mode).await?.with(order.extras);
        Ok(known::note(engine, service.sync(who, app, &prepared, &[]).await?))
    }

    /// The app's project, if its windows let a person's sync pass.
    async fn open_project(&self, app: &Application) -> Result<Project> {
        let (engine, name, project_name) = (&self.service.engine, app.name(), app.spec.project_name());
        let refused = |why: String| EditError::refused(format!("{name} cannot be synced: {why}"));
        let stated = engine.project(project_name).await?;
        let stated = stated.ok_or_else(|| refused(format!("the project {project_name} does not exist")))?;
        let settings = engine.settings();
        let project = Project::effective(&stated, |name| engine.listed_project(name), &settings);
        project.check_user(app, &engine.config.namespace).map_err(|why| refused(why.to_string()))?;
        let known = settings.clusters.resolve(&app.spec.destination).map_err(|why| refused(why.to_string()))?;
        let cluster = ClusterId { server: known.server.clone(), name: known.name.clone() };
        let window = project.window(app, &cluster, SyncKind { manual: true, started_at: None }, Time::now());
        if window.open {
            return Ok(project);
        }
        let problems: String = window.problems.iter().map(|it| format!("; {it}")).collect();
        Err(EditError::WindowClosed(format!(
            "cannot sync {name}: blocked by sync window of the project {project_name}{problems}"
        )))
    }

    async fn resolve(&self, app: &Application, project: Project, revisions: &[String]) -> Result<Vec<String>> {
        let engine = &self.service.engine;
        let refused = |why: String| {
            let why = engine.masker(app, Vec::new()).text(&why);
            EditError::refused(format!("finding the revision of {} to sync: {why}", app.name()))
        };
        let objections = project.check_sources(app.spec.all_sources());
        if !objections.is_empty() {
            return Err(refused(objections.join("; ")));
        }
        let (instance, now) = (app.instance(&engine.config.namespace), Freshness::Requested(Instant::now()));
        let request = Request::of(app, instance, &engine.settings(), now);
        let request = Request { revisions: revisions.to_vec(), project: Some(Arc::new(project)), ..request };
        Box::pin(engine.sources.resolve(&request)).await.map_err(|why| refused(why.to_string()))
    }

    /// Fails if the sync would take data, or if that cannot be told.
    async fn guard(&self, app: &Application, intent: &SyncIntent, extras: &SyncExtras) -> Result<()> {
        let (engine, name) = (&self.service.engine, app.name());
        let stated = actions::request(app, intent).map_err(ServiceError::from)?;
        let request = SyncRequest {
            sync_strategy: extras.strategy.clone().or(stated.sync_strategy.clone()),
            sync_options: extras.sync_options.clone().unwrap_or(stated.sync_options.clone()),
            manifests: extras.manifests.clone(),
            ..stated
        };
        let is_lifted = [&request.sync_options, &app.spec.sync_policy.sync_options]
            .into_iter()
            .any(|options| Options(options).has(SyncOption::NoPruneGuard));
        if is_lifted || !engine.config.prune_guard || !may_take_data(app, &request) {
            return Ok(());
        }
        let preview = engine.preview_request(app, &request, true).await.map_err(|why| {
            EditError::refused(format!("what a sync of {name} would delete cannot be listed: {why}. {GOING_AHEAD}"))
        })?;
        let lost = lost_data(&preview);
        if lost.is_empty() {
            return Ok(());
        }
        let lost = text::list(lost.into_iter().map(Loss::describe), 10);
        Err(EditError::refused(format!("a sync of {name} would delete data: {lost}. {GOING_AHEAD}")))
    }
}

/// One revision for each source, or none if the order names none. Fails for what automation would undo at once.
fn revisions(app: &Application, order: &SyncOrder) -> Result<Vec<String>> {
    let (name, sources) = (app.name(), app.spec.all_sources());
    if let Some(entry) = order.extras.info.iter().find(|it| it.name.starts_with("skiff/")) {
        return Err(EditError::invalid(format!(
            "the info {} has a name that is Skiff's own; choose another",
            entry.name
        )));
    }
    let is_automated = app.spec.automated().is_some() && !order.dry_run;
    if is_automated && !order.extras.manifests.is_empty() {
        return Err(EditError::refused(format!("{name} takes no local manifests while its sync is automated")));
    }
    if order.revisions.is_empty() {
        return Ok(Vec::new());
    }
    let target =
        |it: &Source| if it.target_revision.is_empty() { "HEAD".to_owned() } else { it.target_revision.clone() };
    let mut all: Vec<String> = sources.iter().map(target).collect();
    for (at, revision) in &order.revisions {
        let Some(slot) = all.get_mut(*at) else {
            return Err(EditError::invalid(format!("{name} has no source at position {}", at + 1)));
        };
        if is_automated && slot != revision {
            return Err(EditError::refused(format!(
                "cannot sync {name} to {revision}: its automated sync follows {slot}; roll back, or turn automation off"
            )));
        }
        slot.clone_from(revision);
    }
    Ok(all)
}

/// Without prune, a person's sync takes data only by recreating the very object that holds it.
fn may_take_data(app: &Application, request: &SyncRequest) -> bool {
    let has_data = app.status.resources.iter().map(|row| row.key()).any(|key| key.is_storage() || key.is_secret());
    request.prune || request.forces() || has_data
}

fn lost_data(preview: &Preview) -> Vec<&Loss> {
    // A sync gives the generated values to the object that takes a Secret's place.
    let is_restored = |loss: &Loss| {
        loss.data == Some(Data::Generated)
            && preview.steps.iter().any(|it| it.action == PlannedAction::Recreate && it.object.key() == loss.key())
    };
    preview.deletions.iter().filter(|it| it.data.is_some() && !is_restored(it)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::{Automated, NamedValue};
    use crate::sync::sample::app;

    fn with_two_sources(is_automated: bool) -> Application {
        let mut app = app(json!({}));
        app.spec.sources = vec![Source { target_revision: "main".into(), ..Source::default() }, Source::default()];
        app.spec.sync_policy.automated = is_automated.then(Automated::default);
        app
    }

    fn order(at: usize, revision: &str) -> SyncOrder {
        SyncOrder { revisions: vec![(at, revision.into())], ..SyncOrder::default() }
    }

    #[test]
    fn a_revision_replaces_only_the_target_of_its_source() {
        let app = with_two_sources(false);
        assert_eq!(revisions(&app, &order(0, "v2")).unwrap(), ["v2", "HEAD"]);
        assert!(revisions(&app, &order(2, "v2")).unwrap_err().to_string().contains("position 3"));
    }

    #[test]
    fn an_automated_app_takes_another_revision_only_in_a_dry_run() {
        let app = with_two_sources(true);
        assert!(revisions(&app, &order(0, "main")).is_ok());
        assert!(revisions(&app, &order(0, "v2")).is_err());
        assert!(revisions(&app, &SyncOrder { dry_run: true, ..order(0, "v2") }).is_ok());
    }

    #[test]
    fn an_info_cannot_make_a_sync_a_rollback() {
        let mut order = SyncOrder::default();
        order.extras.info.push(NamedValue { name: "skiff/rollback".into(), value: "1".into() });
        assert!(revisions(&with_two_sources(false), &order).is_err());
    }
}
