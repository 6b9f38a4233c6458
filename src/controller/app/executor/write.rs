//! Writes one manifest: by server-side apply, by replace, or by deleting and creating.

use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use serde_json::Value;

use super::Executor;
use crate::api::ResultCode;
use crate::cluster::{ApiError, Kind};
use crate::controller::app::attempt::Step;
use crate::diff::takeover::{self, Past};
use crate::engine::apply::{Apply, CONFLICTS, Existing, require_version};
use crate::engine::verdicts::{self, Judge};
use crate::manifest::annotation::{HOOK_DIGEST, HOOK_FINALIZER, HOOK_ORIGIN, HOOK_RUN, STORED_ON_APPS};
use crate::manifest::json::{self, map_at};
use crate::manifest::{Key, Object, hook};
use crate::sync::gate::{self, Permit};
use crate::sync::hooks;
use crate::sync::method::Method;
use crate::sync::options::SyncOption;
use crate::sync::plan::{Action, Task};

/// What became of a task. `None` if it must be looked at again.
pub type TaskResult = Result<Option<(ResultCode, String)>, ApiError>;

const OWN_BINDING: &str = "Skiff does not recreate a binding that gives it its own rights; do that with kubectl";

/// Writes the manifests of one step.
#[derive(Clone, Copy)]
pub struct Applier<'a> {
    pub executor: Executor<'a>,
    pub judge: Judge<'a>,
    pub step: &'a Step,
}

/// As kubectl says it: `deployment.apps/web created`.
pub fn message(key: &Key, verb: &str) -> String {
    let dot = if key.group().is_empty() { "" } else { "." };
    format!("{}{dot}{}/{} {verb}", key.kind().to_lowercase(), key.group(), key.name())
}

pub fn done(key: &Key, verb: &str) -> TaskResult {
    Ok(Some((ResultCode::Synced, message(key, verb))))
}

/// Marks a hook with its run, and keeps it until its verdict is saved. One that is not new gets no `origin`.
pub fn mark_hook(manifest: &mut Value, run: String, origin: Option<&str>) {
    let annotations = map_at(manifest, &["metadata", "annotations"]);
    annotations.insert(HOOK_RUN.into(), run.into());
    annotations.extend(origin.map(|it| (HOOK_ORIGIN.into(), it.into())));
    let mut finalizers = json::items(manifest, "/metadata/finalizers").to_vec();
    finalizers.retain(|it| it != HOOK_FINALIZER);
    finalizers.push(HOOK_FINALIZER.into());
    map_at(manifest, &["metadata"]).insert("finalizers".into(), finalizers.into());
}

/// A parent that replaces a child Application must not end its pause or its rollback.
fn with_stored_annotations(mut manifest: Value, live: &Object) -> Value {
    let stored = live.annotations().filter(|(name, _)| live.key().is_application() && STORED_ON_APPS.contains(name));
    for (name, value) in stored {
        map_at(&mut manifest, &["metadata", "annotations"]).entry(name).or_insert(value.into());
    }
    manifest
}

impl<'a> Applier<'a> {
    pub async fn write(self, task: &Task) -> TaskResult {
        let (kind, key) = (self.kind(task).await?, task.key());
        if !kind.namespaced && !key.namespace().is_empty() {
            // The kind has only just appeared. The next step places the object anew, and checks the project again.
            return Ok(None);
        }
        let mut live = task.live.clone();
        for _ in 0..CONFLICTS {
            match self.attempt(&kind, task, live.as_ref()).await {
                Err(error) if error.code() == Some(409) => live = self.executor.objects.get(&kind, key).await?,
                outcome => return outcome,
            }
        }
        self.attempt(&kind, task, live.as_ref()).await
    }

    /// A CRD of this sync gets three seconds to be served.
    async fn kind(self, task: &Task) -> Result<Arc<Kind>, ApiError> {
        let tries = if self.step.targets.definition(task.key()).is_some() { 30 } else { 0 };
        let pauses = ConstantBuilder::new().with_delay(Duration::from_millis(100)).with_max_times(tries);
        let find = || self.judge.scope.kind(&task.object);
        find.retry(pauses).when(|error| matches!(error, ApiError::Unserved(_))).await
    }

    async fn attempt(self, kind: &Kind, task: &Task, live: Option<&Object>) -> TaskResult {
        let (target, key, mut manifest) = (&task.object, task.key(), task.object.value());
        if task.is_hook() {
            let (run, origin) = (self.step.attempt.mark(task.phase()).to_string(), self.step.origin.as_str());
            // With the very same run, it is left from another sync that began in the same second.
            let is_new =
                live.is_none_or(|it| gate::is_new_hook(it, Some(origin)) && it.annotation(HOOK_RUN) != Some(&run));
            mark_hook(&mut manifest, run, is_new.then_some(origin));
            if hook::runs_to_an_end(target) {
                map_at(&mut manifest, &["metadata", "annotations"])
                    .insert(HOOK_DIGEST.into(), hooks::digest(target).into());
            }
        }
        if task.action == Action::CreateNamespace && target.annotations().next().is_none() {
            // An apply would drop the labels that an earlier sync gave a namespace that turns out to exist.
            return match self.executor.objects.create(kind, key, &manifest).await {
                Err(error) if error.already_exists() => done(key, "unchanged"),
                created => created.and_then(|_| done(key, "created")),
            };
        }
        let Some(live) = live else {
            return self.create(kind, task, manifest, self.step.options().has_for(target, SyncOption::Replace)).await;
        };
        let actual = live.value();
        let method = Method::of(&self.step.request, target, live, takeover::changes_role(&actual, &manifest));
        if matches!(method, Method::ApplyOrRecreate | Method::Recreate) && live.is_deleting() {
            return Ok(None);
        }
        let respects = self.step.options().has(SyncOption::RespectIgnoreDifferences)
            && !task.is_hook()
            && !self.judge.rules(target).is_empty();
        if respects {
            self.judge.respect(target, &mut manifest, &actual).await?;
        }
        let deployed = self.judge.basis.deployed.get(key).map(Object::value);
        let migration = verdicts::migration(self.judge.app, self.step.options());
        let past = Past { migration, ..self.judge.past(kind, deployed.as_ref()) };
        let keeps_replicas = self.judge.keep_replicas(key, &mut manifest, &actual, past).await?;
        if matches!(method, Method::Replace | Method::Recreate) {
            let mut objection = None;
            if method == Method::Recreate {
                match self.permit(task, live).await? {
                    Ok(permit) => return self.recreate(kind, task, (live, &permit), manifest, true).await,
                    Err(why) => objection = Some(why),
                }
            }
            require_version(&mut manifest, live);
            let sent = with_stored_annotations(manifest.clone(), live);
            let replaced = self.executor.objects.replace(kind, key, &sent).await.map_err(|error| match objection {
                Some(why) if error.code() == Some(422) => error.map_message(|message| format!("{message}. {why}")),
                _ => error,
            });
            self.note(task, Some(live), Some(&self.sender(kind, task).adopt(replaced?, &manifest).await?));
            return done(key, "replaced");
        }

        let taken = match takeover::before_apply(&actual, &manifest, past) {
            Some(entries) => self.executor.objects.set_metadata(kind, live, "managedFields", entries.into()).await?,
            None => live.clone(),
        };
        let actual = if taken.digest() == live.digest() { actual } else { taken.value() };
        let mut sent = manifest.clone();
        if respects || keeps_replicas {
            require_version(&mut sent, &taken);
        }
        match self.apply(kind, task, sent, Some(Existing { live: &actual, past })).await {
            Err(error) if error.code() == Some(422) && method == Method::ApplyOrRecreate => {
                match self.permit(task, live).await? {
                    Err(objection) => Err(error.map_message(|message| format!("{message}. {objection}"))),
                    Ok(permit) => self.recreate(kind, task, (live, &permit), manifest, false).await,
                }
            }
            Ok(applied) if applied.resource_version() == live.resource_version() => done(key, "unchanged"),
            applied => {
                self.note(task, Some(live), Some(&applied?));
                done(key, "configured")
            }
        }
    }

    /// A hook's runs are no change of the app.
    fn note(self, task: &Task, before: Option<&Object>, after: Option<&Object>) {
        if !task.is_hook() {
            self.step.writes.note(before, after);
        }
    }

    fn sender(self, kind: &'a Kind, task: &'a Task) -> Apply<'a> {
        let strict = self.step.options().is_strict(&task.object);
        Apply { objects: self.executor.objects, kind, key: task.key(), strict }
    }

    async fn apply(
        self,
        kind: &Kind,
        task: &Task,
        manifest: Value,
        existing: Option<Existing<'_>>,
    ) -> Result<Object, ApiError> {
        let (result, notes) = self.sender(kind, task).send(manifest, existing).await?;
        if task.action == Action::Apply {
            self.judge.note_applied(kind, &task.object, &result, &notes);
        }
        Ok(result)
    }

    async fn create(self, kind: &Kind, task: &Task, manifest: Value, plainly: bool) -> TaskResult {
        if plainly && task.action != Action::CreateNamespace {
            let created = self.executor.objects.create(kind, task.key(), &manifest).await?;
            self.sender(kind, task).adopt(created, &manifest).await?;
        } else {
            self.apply(kind, task, manifest, None).await?;
        }
        self.note(task, None, Some(&task.object));
        done(task.key(), if task.action == Action::CreateNamespace { "serverside-applied" } else { "created" })
    }

    /// The permit to delete this object and create it again, or why there is none.
    async fn permit(self, task: &Task, live: &Object) -> Result<Result<Permit, String>, ApiError> {
        let (key, context) = (live.key(), self.executor.context);
        let is_skiff = |subject: &Value| {
            subject["kind"] == "ServiceAccount"
                && subject["name"] == *context.config.service_account
                && subject["namespace"] == *context.engine.config.namespace
        };
        if key.group() == "rbac.authorization.k8s.io" && json::items(&live.value(), "/subjects").iter().any(is_skiff) {
            return Ok(Err(OWN_BINDING.into()));
        }
        // No question lists the hooks that a sync by hand replaces.
        let by_hand = !self.step.automated && !task.is_hook();
        let verdict = self.judge.recreation(&task.object, live, by_hand).await?;
        Ok(if verdict.permit.covers(live) { Ok(verdict.permit) } else { Err(verdicts::objection(&verdict.spared)) })
    }

    async fn recreate(
        self,
        kind: &Kind,
        task: &Task,
        (live, permit): (&Object, &Permit),
        manifest: Value,
        plainly: bool,
    ) -> TaskResult {
        // A typo also fails as "immutable". Only a manifest that could be created may cost the live object.
        match self.executor.objects.dry_run().create(kind, task.key(), &manifest).await {
            Err(error) if !error.already_exists() => return Err(error),
            _ => {}
        }
        if !self.executor.delete(live, permit, |_| true).await? {
            return Ok(None);
        }
        self.note(task, Some(live), None);
        if self.executor.objects.get(kind, task.key()).await?.is_some() {
            return Ok(None);
        }
        self.create(kind, task, manifest, plainly).await
    }
}
