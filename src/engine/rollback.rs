//! The renders that a rollback needs: of the deployment that it holds, of what it left, and of where it may go.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use super::manifests::{Manifests, Unrendered};
use super::preview::Detached;
use super::scope::Scope;
use super::snapshot::Failure;
use crate::api::{Application, Condition, ConditionType, Deployment, SyncRequest, sources_digest};
use crate::base::Time;
use crate::source::Rendered;
use crate::sync::rollback::{self, Left, Rollback};

/// After this, the default of a rollback is chosen by revisions alone.
const PATIENCE: Duration = Duration::from_secs(30);

/// The steady digest of what a rollback left, with the time of that rollback. It only spares a render.
#[derive(Default)]
pub struct LeftRender(Option<(Time, u64)>);

impl LeftRender {
    /// Ends the app's rollback if Git's `newest` render differs from what was left. In doubt it holds: an outage
    /// must not bring a bad release back.
    pub async fn follow(&mut self, scope: &Scope, app: &mut Application, newest: &Rendered, manifests: &mut Manifests) {
        let Some(mut rollback) = Rollback::saved(app).filter(|_| !newest.is_doubtful) else { return };
        let (left, now) = (&rollback.left, Left::new(app.spec.all_sources(), &newest.revisions));
        let deployed = app.status.history.iter().map(|it| it.all_sources());
        let sources = deployed.chain([app.spec.all_sources()]).find(|it| sources_digest(it) == left.sources);
        let digest = match (self.0, sources) {
            _ if *left == now => Some(newest.steady_digest),
            (Some((at, digest)), _) if at == rollback.at => Some(digest),
            (_, Some(sources)) if scope.objections(sources).is_empty() => {
                match manifests.at(scope, app, sources, &left.revisions).await {
                    Ok(left) => Some(left.steady_digest),
                    Err(Unrendered::Failed(_)) if rollback.is_released => None,
                    Err(_) => return,
                }
            }
            _ => None,
        };
        let is_same = digest == Some(newest.steady_digest);
        (self.0, rollback.left) = (is_same.then_some((rollback.at, newest.steady_digest)), now);
        Rollback::save(app, is_same.then_some(&rollback));
    }
}

/// The manifests of the deployment that a rollback holds.
pub async fn held(
    scope: &Scope,
    app: &Application,
    rollback: &Rollback,
    manifests: &mut Manifests,
) -> Result<Rendered, Failure> {
    let lost = || {
        let name = app.name();
        Failure::comparison(format!(
            "deployment {} has left the history; end the rollback: skiff resume {name}",
            rollback.to
        ))
    };
    render(scope, app, rollback.deployment(app).ok_or_else(lost)?, manifests).await
}

/// The manifests of an earlier deployment, if the project still permits its sources.
pub async fn render(
    scope: &Scope,
    app: &Application,
    deployment: &Deployment,
    manifests: &mut Manifests,
) -> Result<Rendered, Failure> {
    let sources = Some(deployment.all_sources()).filter(|it| !it.is_empty()).unwrap_or(app.spec.all_sources());
    if let Some(objection) = scope.objections(sources).pop() {
        return Err(Failure::Error(Condition::new(ConditionType::InvalidSpecError, objection)));
    }
    Ok(manifests.at(scope, app, sources, deployment.all_revisions()).await?)
}

/// The id that a rollback goes to by default. Commits to other apps leave deployments that change nothing, and those
/// are passed over.
pub async fn default_target(engine: &Arc<Engine>, app: &Application) -> Option<i64> {
    let first = rollback::candidates(app).next()?.id;
    let differing = async {
        let now = rollback::running(app).and(app.status.history.last())?;
        let (sources, revisions) = (now.all_sources().to_vec(), now.all_revisions().to_vec());
        let mut it =
            Detached::render(engine, app, &SyncRequest { sources, revisions, ..SyncRequest::default() }).await.ok()?;
        for candidate in Vec::from_iter(rollback::candidates(app)) {
            let old = render(&it.scope, app, candidate, &mut it.caches.manifests).await;
            if !old.is_ok_and(|old| old.steady_digest == it.rendered.steady_digest) {
                return Some(candidate.id);
            }
        }
        None
    };
    Some(tokio::time::timeout(PATIENCE, Box::pin(differing)).await.ok().flatten().unwrap_or(first))
}
