//! Creating and updating a set's Applications.

use std::collections::HashSet;
use std::sync::Arc;

use kube::api::ObjectMeta;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Interrupt;
use super::reconciler::SetReconciler;
use crate::api::Application;
use crate::appset::Reason;
use crate::appset::plan::{self, Ownership, Policy};
use crate::appset::update::{self, Update};
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call, OWN_MANAGER};
use crate::diff::ignore::Selector;
use crate::engine::registry;
use crate::manifest::json::{self, Path};
use crate::manifest::patch::Patch;

/// What went wrong with single apps, while the others proceeded.
#[derive(Default)]
pub struct Setbacks {
    messages: Vec<String>,
    is_stale: bool,
}

impl Setbacks {
    /// Passes on what would stop the other apps too.
    pub fn note(&mut self, outcome: Result<(), Interrupt>) -> Result<(), Interrupt> {
        match outcome {
            Err(Interrupt::Failed(failure)) => self.messages.push(failure.message),
            Err(Interrupt::Stale) => self.is_stale = true,
            other => return other,
        }
        Ok(())
    }

    pub fn verdict(self, reason: Reason) -> Result<(), Interrupt> {
        match reason.summary(&self.messages) {
            _ if self.is_stale => Err(Interrupt::Stale),
            Some(failure) => Err(failure.into()),
            None => Ok(()),
        }
    }
}

/// One write to an Application.
enum Write {
    Create,
    Patch(Arc<Application>, Patch),
}

impl SetReconciler {
    pub(super) async fn write_apps(&mut self, apps: &[&Application], policy: Policy) -> Result<(), Interrupt> {
        let reason = if policy.updates { Reason::Update } else { Reason::Create };
        let (earlier, mut setbacks, mut writes) = (std::mem::take(&mut self.settled), Setbacks::default(), Vec::new());
        for &app in apps {
            let write = self.write_for(app, policy, &earlier).await;
            setbacks.note(write.map(|write| writes.extend(write.map(|write| (app, write)))))?;
        }
        // After the apps were read: an app that the set's deletion has orphaned by then must not be adopted again.
        if !writes.is_empty() {
            self.confirm().await?;
        }
        for (app, write) in writes {
            let outcome = match write {
                Write::Create => self.create(app).await,
                Write::Patch(live, patch) => self.update(app, &live, patch).await,
            };
            let doing = format!("writing the Application {}", app.name());
            setbacks.note(outcome.map_err(|error| Interrupt::of(error, reason, doing)))?;
        }
        setbacks.verdict(reason)
    }

    async fn write_for(
        &mut self,
        app: &Application,
        policy: Policy,
        settled: &HashSet<u64>,
    ) -> Result<Option<Write>, Interrupt> {
        let (set, name) = (self.set.clone(), app.name());
        let live = match self.engine.apps.find(name) {
            None => self.read_app(name, Reason::Update).await?,
            known => known,
        };
        let Some(live) = live else { return Ok(Some(Write::Create)) };
        match Ownership::of(&live.metadata, &set) {
            Ownership::Foreign(owner) if !plan::succeeds_owner(&set, &live.metadata, &self.engine.apps.all()) => {
                let message = format!("the Application {name} belongs to {owner}; generate it in one place only");
                return Err(Reason::Update.because(message).into());
            }
            // It is created anew once it has gone.
            _ if live.deleted_at().is_some() => return Ok(None),
            Ownership::Ours if !policy.updates => return Ok(None),
            _ => {}
        }
        let (mut update, ignored) = (Update::new(&set, app, &live), update::ignored(&set, name));
        if update.live == update.wanted {
            return Ok(None);
        }
        let digest = update.digest(&ignored);
        if !settled.contains(&digest) {
            for selector in &ignored {
                let in_live = self.paths(selector, &update.live).await?;
                let in_wanted = self.paths(selector, &update.wanted).await?;
                update.ignore(in_live, in_wanted);
            }
            if let Some(patch) = update.patch() {
                return Ok(Some(Write::Patch(live, patch)));
            }
        }
        self.settled.insert(digest);
        Ok(None)
    }

    async fn paths(&self, selector: &Selector<'_>, app: &Value) -> Result<Vec<Path>, Interrupt> {
        match selector {
            Selector::Pointer(pointer) => Ok(Vec::from_iter(json::resolve(app, pointer))),
            Selector::Jq(expression) => self.engine.scripts.jq_paths(expression, app).await.map_err(|error| {
                let name = json::text(app, "/metadata/name");
                Reason::Update.because(format!("ignoreApplicationDifferences: {expression} on {name}: {error}")).into()
            }),
        }
    }

    async fn create(&self, app: &Application) -> Result<(), ApiError> {
        let mut metadata = app.metadata.clone();
        metadata.owner_references = Some(plan::owners_with(&self.set, &metadata));
        let body = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": app.spec});
        let call = Call::post(applications().collection(self.set.namespace()), &body).manager(OWN_MANAGER);
        self.writer.send::<IgnoredAny>(call).await?;
        tracing::info!(set = self.set.name(), app = app.name(), "created the Application");
        Ok(())
    }

    async fn update(&mut self, app: &Application, live: &Application, patch: Patch) -> Result<(), ApiError> {
        let stored = self.patch_app(&live.metadata, patch).await?;
        tracing::info!(set = self.set.name(), app = app.name(), "updated the Application");
        self.settled.insert(Update::new(&self.set, app, &stored).digest(&update::ignored(&self.set, app.name())));
        Ok(())
    }

    /// Patches exactly the version that has this metadata.
    pub(super) async fn patch_app(&self, live: &ObjectMeta, patch: Patch) -> Result<Application, ApiError> {
        let name = live.name.as_deref().unwrap_or_default();
        let patch = patch.at_version(live.resource_version.as_deref());
        self.writer.send(self.writer.patch(self.app_path(name), patch).await?).await.map(registry::slim)
    }

    /// Asks the server, and not the cache.
    pub(super) async fn read_app(&self, name: &str, reason: Reason) -> Result<Option<Arc<Application>>, Interrupt> {
        let found = self.engine.client().send_optional(Call::get(self.app_path(name))).await;
        let app =
            found.map_err(|error| Interrupt::of(error, reason, format_args!("reading the Application {name}")))?;
        Ok(app.map(registry::slim).map(Arc::new))
    }

    pub(super) fn app_path(&self, name: &str) -> String {
        applications().path(self.set.namespace(), name)
    }
}
