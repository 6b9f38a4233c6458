//! Deleting the Applications that a set no longer generates, and letting a deleted set go.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::api::ObjectMeta;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::Interrupt;
use super::apps::Setbacks;
use super::keeper::Keeper;
use crate::api::Application;
use crate::appset::Reason;
use crate::appset::guard::{self, Hold};
use crate::appset::plan::{self, Ownership, Policy};
use crate::base::Time;
use crate::cluster::{ApiError, Call};
use crate::controller::applications;
use crate::controller::consequences::Owners;
use crate::manifest::Key;
use crate::manifest::annotation::{DELETION_APPROVED, RESOURCES_FINALIZER};
use crate::settings::Clusters;
use crate::sync::guard::Consequences;

/// What one round of deletions knows.
struct Round<'a> {
    clusters: &'a Clusters,
    surplus: &'a [Arc<Application>],
    approved: BTreeSet<String>,
    held: BTreeSet<String>,
    /// Who owns data. It is looked up when first needed.
    owners: Option<Owners>,
}

#[derive(Deserialize)]
struct List {
    items: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    metadata: ObjectMeta,
}

impl Keeper {
    pub(super) async fn delete_apps(
        &mut self,
        surplus: &[Arc<Application>],
        clusters: &Clusters,
        is_current: impl Fn() -> bool,
    ) -> Result<(), Interrupt> {
        let (waiting, approved) = match Hold::saved(&self.set) {
            Some(hold) if hold.is_approved(&self.set) => (BTreeSet::new(), hold.apps),
            hold => (hold.map(|it| it.apps).unwrap_or_default(), BTreeSet::new()),
        };
        let (mut round, mut setbacks) =
            (Round { clusters, surplus, approved, held: BTreeSet::new(), owners: None }, Setbacks::default());
        for app in surplus {
            if waiting.contains(app.name()) && self.is_guarded(app, clusters) {
                round.held.insert(app.name().to_owned());
                continue;
            }
            self.is_confirmed = false;
            self.confirm().await?;
            if !is_current() {
                return Err(Interrupt::Stale);
            }
            let outcome = self.delete_app(app.name(), &mut round).await;
            if outcome.is_err() && round.approved.contains(app.name()) {
                // Its approval lasts as long as it is part of the hold.
                round.held.insert(app.name().to_owned());
            }
            setbacks.note(outcome)?;
        }
        let is_new = !round.held.is_subset(&Hold::saved(&self.set).map(|old| old.apps).unwrap_or_default());
        if is_new && self.set.annotation(DELETION_APPROVED).is_some() {
            // It was given for something else, though it may be dated in the future.
            self.patch_set("", json!({"metadata": {"annotations": {DELETION_APPROVED: null}}})).await?;
        }
        self.hold = Hold::on(round.held, &self.set, Time::now());
        setbacks.verdict(Reason::Delete)
    }

    fn is_guarded(&self, app: &Application, clusters: &Clusters) -> bool {
        self.controller.config.prune_guard && guard::covers(app) && clusters.resolve(&app.spec.destination).is_ok()
    }

    async fn delete_app(&self, name: &str, round: &mut Round<'_>) -> Result<(), Interrupt> {
        let failed = |error: ApiError| Interrupt::of(error, Reason::Delete, format!("deleting the Application {name}"));
        let fresh = self.read_app(name, Reason::Delete).await?;
        let Some(mut app) = fresh.filter(|app| plan::is_deletable(&self.set, app)) else { return Ok(()) };
        if self.is_guarded(&app, round.clusters)
            && !round.approved.contains(name)
            && let Some(victim) = self.victim(&app, round).await.map_err(failed)?
        {
            tracing::warn!(set = self.set.name(), app = name, "not deleted, as {} would go with it", victim.describe());
            round.held.insert(name.to_owned());
            return Ok(());
        }
        let others: Vec<&String> = app.finalizers().iter().filter(|it| !it.starts_with(RESOURCES_FINALIZER)).collect();
        if others.len() < app.finalizers().len() && round.clusters.resolve(&app.spec.destination).is_err() {
            // No cascade can reach a cluster that is no longer known, so it would wait for ever.
            let patch = json!({"metadata": {"finalizers": others}});
            app = Arc::new(self.patch_app(&app.metadata, patch).await.map_err(failed)?);
        }
        let preconditions = json!({"uid": app.metadata.uid, "resourceVersion": app.metadata.resource_version});
        let options = json!({"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": preconditions});
        match self.controller.cluster.client.send::<IgnoredAny>(Call::delete(self.app_path(name), &options)).await {
            Err(error) if !error.is_not_found() => return Err(failed(error)),
            _ => tracing::info!(set = self.set.name(), app = name, "deleted the Application"),
        }
        Ok(())
    }

    async fn victim(&self, app: &Application, round: &mut Round<'_>) -> Result<Option<Key>, ApiError> {
        let owners = match round.owners.take() {
            Some(owners) => owners,
            None => {
                let doomed = round.surplus.iter().map(|app| applications().key(app.namespace(), app.name())).collect();
                self.controller.owners_of_data(&self.controller.cluster, doomed).await?
            }
        };
        let find_app = |key: &Key| self.controller.app_at(key);
        let owners = &round.owners.insert(owners).victims;
        let doubt = owners.get(&applications().key(app.namespace(), app.name())).cloned();
        Ok(doubt.or_else(|| guard::victim(app, &Consequences { owners, find_app: &find_app })))
    }

    /// Kubernetes deletes a set's apps after it. A set that may not delete, and has the finalizer, frees them first.
    pub(super) async fn release(&mut self) -> Result<(), Interrupt> {
        let set = self.set.clone();
        let all = set.metadata.finalizers.as_deref().unwrap_or_default();
        let others: Vec<&String> = all.iter().filter(|it| *it != RESOURCES_FINALIZER).collect();
        if others.len() == all.len() {
            return Ok(());
        }
        if !Policy::of(&set, &self.controller.settings()).is_ok_and(|policy| policy.deletes) {
            self.disown().await.map_err(|error| Interrupt::of(error, Reason::Update, "freeing the Applications"))?;
        }
        self.patch_set("", json!({"metadata": {"finalizers": others}})).await
    }

    /// From a fresh list, since an app that the cache lacks would be deleted.
    async fn disown(&self) -> Result<(), ApiError> {
        let call = Call::get(applications().collection(self.set.namespace()));
        for Item { metadata } in self.controller.cluster.client.send::<List>(call).await?.items {
            if Ownership::of(&metadata, &self.set) == Ownership::Ours {
                let patch = json!({"metadata": {"ownerReferences": plan::owners_without(&self.set, &metadata)}});
                self.patch_app(&metadata, patch).await?;
            }
        }
        Ok(())
    }
}
