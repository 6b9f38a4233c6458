//! Deleting the Applications that a set no longer generates, and letting a deleted set go.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use kube::api::{ObjectList, ObjectMeta, PartialObjectMeta};
use serde_json::json;

use super::Interrupt;
use super::apps::Setbacks;
use super::reconciler::SetReconciler;
use crate::api::Application;
use crate::appset::Reason;
use crate::appset::guard::{self, Hold};
use crate::appset::plan::{self, Ownership, Policy};
use crate::base::Time;
use crate::cluster::known::applications;
use crate::cluster::{ApiError, Call};
use crate::engine::heirs::{self, Inquiry};
use crate::manifest::Object;
use crate::manifest::annotation::RESOURCES_FINALIZER;
use crate::manifest::patch::merge_patch;
use crate::settings::Clusters;
use crate::sync::approval::{AtStake, Receipt};
use crate::sync::gate::{self, Cause, Facts, Permit, Verdict};
use crate::sync::options::Propagation::Background;

/// The app's metadata, as the gate takes it.
fn outline(app: &Application) -> Option<Object> {
    Object::new(&json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": app.metadata})).ok()
}

impl SetReconciler {
    /// Binds a new approval to the hold that stands.
    pub(super) async fn settle_approval(&mut self) -> Result<(), Interrupt> {
        let questions = Vec::from_iter(Hold::saved(&self.set).map(|hold| hold.question(&self.set)));
        self.annotate(|metadata| Receipt::settle(metadata, &questions)).await
    }

    async fn annotate(&mut self, edit: impl FnOnce(&mut ObjectMeta)) -> Result<(), Interrupt> {
        let mut metadata = self.set.metadata.clone();
        edit(&mut metadata);
        if metadata == self.set.metadata {
            return Ok(());
        }
        self.patch_set("", json!({"metadata": merge_patch(&json!(self.set.metadata), json!(metadata))})).await
    }

    /// Of the `generated` apps, only those that were `written` can take anything over.
    pub(super) async fn delete_apps(
        &mut self,
        surplus: &[Arc<Application>],
        (generated, written): (usize, &[Application]),
        clusters: &Clusters,
        is_current: impl Fn() -> bool,
    ) -> Result<(), Interrupt> {
        let is_guarded = |app: &&Arc<Application>| self.engine.config.prune_guard && guard::covers(app);
        let (guarded, others): (Vec<_>, Vec<_>) = surplus.iter().partition(is_guarded);
        let free = Vec::from_iter(others.iter().filter_map(|it| outline(it)));
        let free = gate::verdict(&free, Background, Cause::Asked, &Facts::default()).permit;
        let began = Instant::now();
        let (mut verdict, mut hold) = self.judge(&guarded, generated, written).await?;
        if !verdict.going.is_empty() && !self.stakes.is_newer_than(began) {
            self.stakes.forget();
            (verdict, hold) = self.judge(&guarded, generated, written).await?;
        }
        let (mut setbacks, mut left) = (Setbacks::default(), BTreeSet::new());
        let turns = others.iter().map(|it| (it, &free)).chain(guarded.iter().map(|it| (it, &verdict.permit)));
        for (app, permit) in Vec::from_iter(turns) {
            if permit.propagation_for(app.metadata.uid.as_deref().unwrap_or_default()).is_none() {
                left.insert(app.name().to_owned());
                continue;
            }
            self.is_confirmed = false;
            self.confirm().await?;
            if !is_current() {
                return Err(Interrupt::Stale);
            }
            let outcome = self.delete_app(app, clusters, permit).await;
            // Its approval lasts as long as it is part of the hold.
            left.extend(outcome.is_err().then(|| app.name().to_owned()));
            setbacks.note(outcome)?;
        }
        self.hold = hold.and_then(|hold| hold.narrowed(&left));
        let at_stake = if self.hold.is_some() { verdict.spared } else { Vec::new() };
        self.annotate(|metadata| AtStake::record(metadata, at_stake)).await?;
        setbacks.verdict(Reason::Delete)
    }

    async fn judge(
        &mut self,
        apps: &[&Arc<Application>],
        generated: usize,
        written: &[Application],
    ) -> Result<(Verdict, Option<Hold>), Interrupt> {
        let (engine, doomed) = (self.engine.clone(), Vec::from_iter(apps.iter().filter_map(|it| outline(it))));
        let (since, patience, mut facts) = (Instant::now(), heirs::PATIENCE, Arc::default());
        if doomed.is_empty() {
            self.stakes.forget();
        } else {
            let connection = &engine.connections.home;
            let inquiry = Inquiry { engine: &engine, connection, asker: None, expected: written, since, patience };
            let found = self.stakes.facts(inquiry, &doomed, Background).await;
            (facts, self.again) =
                found.map_err(|error| Interrupt::of(error, Reason::Delete, "finding what a delete would take"))?;
        }
        let surplus = guard::Surplus { set: &self.set, apps, doomed: &doomed, generated };
        Ok(surplus.judge(&facts, Time::now()))
    }

    async fn delete_app(&self, judged: &Application, clusters: &Clusters, permit: &Permit) -> Result<(), Interrupt> {
        let name = judged.name();
        let failed = |error: ApiError| Interrupt::of(error, Reason::Delete, format!("deleting the Application {name}"));
        let fresh = self.read_app(name, Reason::Delete).await?;
        let Some(mut app) = fresh.filter(|app| plan::is_deletable(&self.set, app)) else { return Ok(()) };
        if (&app.metadata.uid, app.finalizers(), &app.spec) != (&judged.metadata.uid, judged.finalizers(), &judged.spec)
        {
            return Err(Interrupt::Stale);
        }
        let others: Vec<&String> = app.finalizers().iter().filter(|it| !it.starts_with(RESOURCES_FINALIZER)).collect();
        if others.len() < app.finalizers().len() && clusters.resolve(&app.spec.destination).is_err() {
            // No cascade can reach a cluster that is no longer known, so it would wait for ever.
            let patch = json!({"metadata": {"finalizers": others}});
            app = Arc::new(self.patch_app(&app.metadata, patch.into()).await.map_err(failed)?);
        }
        let Some(live) = outline(&app) else { return Ok(()) };
        self.writer.objects(self.engine.home(), None).delete(&applications(), &live, permit).await.map_err(failed)?;
        tracing::info!(set = self.set.name(), app = name, "deleted the Application");
        Ok(())
    }

    /// Kubernetes deletes a set's apps after it. A set that may not delete, and has the finalizer, frees them first.
    pub(super) async fn release(&mut self) -> Result<(), Interrupt> {
        let set = self.set.clone();
        let all = set.metadata.finalizers.as_deref().unwrap_or_default();
        let others: Vec<&String> = all.iter().filter(|it| *it != RESOURCES_FINALIZER).collect();
        if others.len() == all.len() {
            return Ok(());
        }
        if !Policy::of(&set, &self.engine.settings()).is_ok_and(|policy| policy.deletes) {
            self.disown().await.map_err(|error| Interrupt::of(error, Reason::Update, "freeing the Applications"))?;
        }
        self.patch_set("", json!({"metadata": {"finalizers": others}})).await
    }

    /// From a fresh list, since an app that the cache lacks would be deleted.
    async fn disown(&self) -> Result<(), ApiError> {
        let call = Call::get(applications().collection(self.set.namespace()));
        for PartialObjectMeta { metadata, .. } in
            self.engine.client().send::<ObjectList<PartialObjectMeta>>(call).await?
        {
            if Ownership::of(&metadata, &self.set) == Ownership::Ours {
                let patch = json!({"metadata": {"ownerReferences": plan::owners_without(&self.set, &metadata)}});
                self.patch_app(&metadata, patch.into()).await?;
            }
        }
        Ok(())
    }
}
