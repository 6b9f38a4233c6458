//! `AutoRollback=true`: which faults of a release call for a rollback, and what forbids one.

use std::collections::HashMap;
use std::time::Duration;

use super::inventory::Inventory;
use super::operation;
use super::options::{Options, SyncOption};
use super::pause::Pause;
use super::rollback::Rollback;
use crate::api::{Application, Deployment, HealthStatus, OperationState, Reason, same_sources};
use crate::base::Time;
use crate::manifest::hook::{self, HookType};
use crate::manifest::{Key, Object};

/// A fault that begins later than this after a sync is not blamed on it.
const PROBATION: Duration = Duration::from_secs(600);

/// What is wrong with the release that Git declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
    /// Its automated sync has failed for good, or still runs while the app is Degraded or crashes.
    InSync,
    /// Its sync had succeeded, and the app has been Degraded or crashing since this time.
    Since(Time),
}

impl Fault {
    /// `crashing` is since when a pod crashes. `None` also if the app is not to be rolled back by itself.
    pub fn of(app: &Application, revisions: &[String], crashing: Option<Time>, now: Time) -> Option<Self> {
        let is_wanted = Options(&app.spec.sync_policy.sync_options).has(SyncOption::AutoRollback)
            && app.spec.automated().is_some()
            && app.deleted_at().is_none();
        if !is_wanted || Pause::of(app, now).is_some() || Rollback::saved(app).is_some() {
            return None;
        }
        let health = &app.status.health;
        let degraded = health.last_transition_time.filter(|_| health.status == Some(HealthStatus::Degraded));
        let since = degraded.max(crashing);
        match unfinished_sync(app) {
            Some(state) if !state.operation.initiated_by.automated || !is_of(state, app, revisions) => None,
            Some(state) if state.phase.is_finished() => (!was_stopped(state)).then_some(Self::InSync),
            Some(state) => since.filter(|since| *since >= state.started_at).map(|_| Self::InSync),
            None if app.operation.is_some() => None,
            None => {
                since.map(Self::Since).filter(|fault| app.status.history.last().is_some_and(|it| fault.is_within(it)))
            }
        }
    }

    /// Whether it is blamed on the deployment that first brought these manifests.
    pub fn follows(self, first: Option<&Deployment>) -> bool {
        match (self, first) {
            (Self::InSync, first) => first.is_none(),
            (Self::Since(since), Some(first)) => {
                first.initiated_by.automated
                    && since >= first.deploy_started_at.unwrap_or(first.deployed_at)
                    && self.is_within(first)
            }
            (Self::Since(_), None) => false,
        }
    }

    fn is_within(self, deployment: &Deployment) -> bool {
        !matches!(self, Self::Since(since) if since > deployment.deployed_at.after(PROBATION))
    }
}

/// The last sync, if it is a whole one that has not succeeded.
fn unfinished_sync(app: &Application) -> Option<&OperationState> {
    let state = app.status.operation_state.as_ref()?;
    let is_whole = !state.operation.sync.as_ref()?.is_selective();
    (is_whole && state.phase != crate::api::Phase::Succeeded).then_some(state)
}

fn is_of(state: &OperationState, app: &Application, revisions: &[String]) -> bool {
    state.sync_result.as_ref().is_some_and(|result| {
        result.all_revisions() == revisions && same_sources(result.all_sources(), app.spec.all_sources())
    })
}

/// Whether it was ended from outside. A timeout is its own failure.
fn was_stopped(state: &OperationState) -> bool {
    let reasons = || Reason::all(&state.message);
    reasons().any(|it| matches!(it, Reason::Terminated { .. } | Reason::TerminationFailed { .. }))
        && reasons().all(|it| it != Reason::ByTimeout)
}

/// Why the app may not go back from the manifests `new` to `old`: the old release might not work with its data.
pub fn obstacle(app: &Application, inventory: &Inventory, old: &[Object], new: &[Object]) -> Option<String> {
    let old: HashMap<&Key, &Object> = old.iter().map(|it| (it.key(), it)).collect();
    // Labels change with each version of a chart.
    let is_changed = |new: &&Object| old.get(new.key()).is_none_or(|old| old.value()["spec"] != new.value()["spec"]);
    // A child app would be downgraded with no look at its own migrations.
    let holds_data = |it: &&Object| {
        let key = it.key();
        key.is_crd() || key.is("", "PersistentVolumeClaim") || key.is_application() || key.is_set()
    };
    if let Some(object) = new.iter().filter(holds_data).find(is_changed) {
        return Some(format!("the release changed {}", object.key().describe()));
    }
    let has_succeeded = |job: &&Object| {
        let mut entries = inventory.entries.iter().filter(|it| it.key().is("batch", "Job"));
        entries.any(|it| {
            it.key().name() == job.key().name()
                && it.health.as_ref().is_some_and(|it| it.status != HealthStatus::Degraded)
        })
    };
    let plain_jobs = new.iter().filter(|it| it.key().is("batch", "Job") && !hook::is_hook(it));
    let plain = plain_jobs.filter(is_changed).find(has_succeeded).map(|job| job.key().describe());
    let is_early = |it: &&Object| [HookType::PreSync, HookType::Sync].iter().any(|kind| hook::types(it).contains(kind));
    let hook = match unfinished_sync(app) {
        Some(state) => operation::early_job(state),
        None => {
            inventory.hooks.iter().filter(is_early).find(|it| hook::runs_to_an_end(it)).map(|it| it.key().describe())
        }
    };
    hook.or(plain).map(|job| format!("{job} has run, and may have changed data"))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::manifest::annotation::{PAUSE, ROLLBACK};
    use crate::sync::sample;

    fn at(seconds: i64) -> Time {
        Time::from_unix(seconds)
    }

    /// Its automated sync of `b` ran from second 100 to 110.
    fn app(phase: &str, patch: Value) -> Application {
        let by = json!({"automated": true});
        let result = json!({"revision": "b", "source": {"repoURL": "file:///r"}});
        let mut app = json!({
            "spec": {"syncPolicy": {"automated": {}, "syncOptions": ["AutoRollback=true"]}},
            "status": {
                "history": [{"id": 0, "deployStartedAt": at(100), "deployedAt": at(110), "initiatedBy": by}],
                "operationState": {"operation": {"sync": {}, "initiatedBy": by}, "phase": phase, "startedAt": at(100), "syncResult": result},
            },
        });
        json_patch::merge(&mut app, &patch);
        sample::app(app)
    }

    fn fault(app: &Application, crashing: Option<i64>) -> Option<Fault> {
        Fault::of(app, &["b".into()], crashing.map(at), at(1000))
    }

    #[test]
    fn a_failed_sync_counts_unless_someone_has_stepped_in() {
        assert_eq!(fault(&app("Failed", json!({})), None), Some(Fault::InSync));
        for patch in [
            json!({"spec": {"syncPolicy": {"syncOptions": []}}}),
            json!({"metadata": {"annotations": {PAUSE: "{}"}}}),
            json!({"metadata": {"annotations": {ROLLBACK: r#"{"isReleased": true}"#}}}),
            json!({"status": {"operationState": {"message": "Operation terminated"}}}),
            json!({"status": {"operationState": {"operation": {"initiatedBy": {"automated": false}}}}}),
            json!({"status": {"operationState": {"syncResult": {"revision": "a"}}}}),
        ] {
            assert_eq!(fault(&app("Failed", patch.clone()), None), None, "{patch}");
        }
    }

    #[test]
    fn a_crash_counts_from_the_start_of_the_sync_until_ten_minutes_after_it() {
        let (done, running) = (app("Succeeded", json!({})), app("Running", json!({})));
        let is_blamed = |since| fault(&done, Some(since)).is_some_and(|it| it.follows(done.status.history.last()));
        assert_eq!([99, 100, 710, 711].map(is_blamed), [false, true, true, false]);
        assert_eq!([None, Some(99), Some(100)].map(|it| fault(&running, it)), [None, None, Some(Fault::InSync)]);
    }

    #[test]
    fn a_changed_claim_or_a_job_that_ran_is_in_the_way() {
        let object = |value: Value| Object::new(&value).unwrap();
        let claim = |label: &str, size: &str| {
            let metadata = json!({"name": "data", "labels": {"chart": label}});
            [object(
                json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": {"size": size}}),
            )]
        };
        let (done, nothing) = (app("Succeeded", json!({})), Inventory::default());
        assert_eq!(obstacle(&done, &nothing, &claim("1", "1Gi"), &claim("2", "1Gi")), None);
        assert!(obstacle(&done, &nothing, &claim("1", "1Gi"), &claim("1", "2Gi")).unwrap().contains("data"));

        let hooked = |phase: &str| {
            let metadata = json!({"name": "migrate", "annotations": {"argocd.argoproj.io/hook": phase}});
            sample::inventory(&[object(json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}))], &[])
        };
        assert!(obstacle(&done, &hooked("PreSync"), &[], &[]).unwrap().contains("migrate"));
        assert_eq!(obstacle(&done, &hooked("PostSync"), &[], &[]), None);
        assert_eq!(obstacle(&app("Failed", json!({})), &hooked("PreSync"), &[], &[]), None);
    }

    #[test]
    fn a_migration_of_an_earlier_failed_release_or_a_changed_child_is_in_the_way() {
        let migrate = json!({"group": "batch", "version": "v1", "kind": "Job", "namespace": "prod", "name": "migrate",
            "hookType": "PreSync", "hookPhase": "Succeeded"});
        let mut failed = app("Failed", json!({"status": {"operationState": {"syncResult": {"resources": [migrate]}}}}));
        let next = json!({"sync": {"syncOptions": ["AutoRollback=true"]}});
        operation::begin(&mut failed, serde_json::from_value(next).unwrap(), at(200));
        assert!(obstacle(&failed, &Inventory::default(), &[], &[]).unwrap().contains("migrate"));

        let child = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "db"}});
        let (done, child) = (app("Succeeded", json!({})), [Object::new(&child).unwrap()]);
        assert!(obstacle(&done, &Inventory::default(), &[], &child).unwrap().contains("Application db"));
    }
}
