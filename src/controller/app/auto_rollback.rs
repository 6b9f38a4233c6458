//! Whether an app with `AutoRollback=true` goes back, and where to.

use crate::api::{Application, ConditionType, Deployment, NamedValue, Operation, Reason};
use crate::base::{Time, fingerprint};
use crate::engine::compare::Comparison;
use crate::engine::manifests::Manifests;
use crate::engine::rollback::render;
use crate::engine::scope::Scope;
use crate::engine::snapshot::Failure;
use crate::sync::auto_rollback::{self, Fault};
use crate::sync::{auto, operation, rollback};

/// What becomes of a release that has a fault.
#[derive(Clone, Debug, Default)]
pub enum Verdict {
    /// It has none, or is not to blame for it.
    #[default]
    Stay,
    /// An earlier deployment is being rendered, and wakes the app.
    Pending,
    Decline(String),
    GoBack(Box<Operation>),
}

/// The last verdict, with a digest of what it was about. Finding one takes renders.
#[derive(Default)]
pub struct AutoRollback(Option<(u64, Verdict)>);

impl AutoRollback {
    pub async fn judge(
        &mut self,
        scope: &Scope,
        app: &Application,
        comparison: &Comparison,
        manifests: &mut Manifests,
    ) -> Verdict {
        let Some(fault) = Fault::of(app, &comparison.rendered.revisions, comparison.crashing, Time::now()) else {
            self.0 = None;
            return Verdict::Stay;
        };
        let sync = app.status.operation_state.as_ref().map(|it| (it.started_at, it.phase, operation::early_job(it)));
        let spec = serde_json::json!(app.spec.sync_policy);
        let inputs =
            fingerprint(&(fault, sync, spec, comparison.rendered.digest, app.status.history.last().map(|it| it.id)));
        if let Some((_, verdict)) = self.0.as_ref().filter(|(known, _)| *known == inputs) {
            return verdict.clone();
        }
        let (verdict, is_final) = Box::pin(search(scope, app, fault, comparison, manifests)).await;
        self.0 = is_final.then(|| (inputs, verdict.clone()));
        verdict
    }
}

/// Walks back to the last deployment with other manifests. The verdict is not final if a render is missing.
async fn search(
    scope: &Scope,
    app: &Application,
    fault: Fault,
    comparison: &Comparison,
    manifests: &mut Manifests,
) -> (Verdict, bool) {
    let decline = |why: &str| Verdict::Decline(Reason::NotRolledBack { why }.into());
    let mut first = None;
    for deployment in app.status.history.iter().rev() {
        match render(scope, app, deployment, manifests).await {
            Ok(old) if old.steady_digest == comparison.rendered.steady_digest => first = Some(deployment),
            Err(Failure::Unrendered) => return (Verdict::Pending, false),
            _ if !fault.follows(first) => return (Verdict::Stay, true),
            Err(error) => {
                return (decline(&format!("deployment {} cannot be rendered: {error}", deployment.id)), false);
            }
            Ok(old) => {
                let advice = |why| format!("{why}. If going back is safe, run: skiff rollback {}", app.name());
                let obstacle =
                    auto_rollback::obstacle(app, &comparison.inventory, &old.objects, &comparison.rendered.objects);
                return (obstacle.map_or_else(|| going_back(app, deployment), |why| decline(&advice(why))), true);
            }
        }
    }
    (if fault.follows(first) { decline("there is no earlier deployment") } else { Verdict::Stay }, true)
}

fn going_back(app: &Application, to: &Deployment) -> Verdict {
    let Some(policy) = app.spec.automated() else { return Verdict::Stay };
    let mut operation = auto::full_sync(app, policy, to.all_revisions());
    if let Some(request) = &mut operation.sync {
        (request.revision, request.revisions) = (to.revision.clone(), to.revisions.clone());
        if !to.all_sources().is_empty() {
            (request.source, request.sources) = (to.source.clone(), to.sources.clone());
        }
    }
    // No message is quoted, since those of this pass are not masked yet. The journal has them.
    let cause = match &app.status.operation_state {
        Some(state) if state.phase.is_failure() => "the sync failed",
        _ if app.status.condition(ConditionType::PodWarning).is_some() => "a pod crashed or could not start",
        _ => "the app became Degraded",
    };
    operation.info = rollback::marks(app, to.id);
    operation.info.push(NamedValue { name: rollback::CAUSE.into(), value: cause.into() });
    Verdict::GoBack(Box::new(operation))
}
