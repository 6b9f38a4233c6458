//! Deleting an app, or one of its objects, by name.

use std::slice;
use std::sync::Arc;

use serde_json::json;

use super::error::{EditError, Result};
use super::known;
use crate::api::Application;
use crate::base::text;
use crate::cluster::ApiError;
use crate::cluster::known::applications;
use crate::engine::connections::ClusterSubscription;
use crate::engine::consequences;
use crate::engine::registry::Handle;
use crate::engine::scope::Scope;
use crate::explain::report::ObjectRef;
use crate::explain::{evidence, journal};
use crate::manifest::annotation::RESOURCES_FINALIZER;
use crate::service::{Principal, Right, Service, ServiceError, Verb};
use crate::sync::gate::{self, Cause, Facts, Loss};
use crate::sync::options::Propagation;

/// Each change of a status makes a delete conflict.
const TRIES: usize = 20;

/// What becomes of a deleted app's objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cascade {
    /// They stay.
    Off,
    /// They go, in the way that the app's finalizer says if it has one.
    On,
    Foreground,
    Background,
}

impl Cascade {
    /// The finalizers that bring it about.
    fn finalizers(self, present: &[String]) -> Vec<String> {
        let is_cascade = |name: &String| name.split('/').next() == Some(RESOURCES_FINALIZER);
        let ending = match self {
            Self::On if present.iter().any(is_cascade) => return present.to_vec(),
            Self::Off => None,
            Self::On => Some(""),
            Self::Foreground => Some("/foreground"),
            Self::Background => Some("/background"),
        };
        let others = present.iter().filter(|it| !is_cascade(it)).cloned();
        others.chain(ending.map(|it| format!("{RESOURCES_FINALIZER}{it}"))).collect()
    }
}

/// Deletes that a person has asked for by name.
pub struct Removals<'a> {
    service: &'a Service,
}

impl<'a> Removals<'a> {
    pub fn of(service: &'a Service) -> Self {
        Self { service }
    }

    /// Deletes the Application. Its objects are left to the controller's cascade, as after `kubectl delete`.
    pub async fn app(&self, who: &Principal, seen: &Application, cascade: Cascade) -> Result<()> {
        let Service { engine, writer, .. } = self.service;
        who.require(engine, Right::App(Verb::Delete, seen))?;
        let (kind, name) = (applications(), seen.name());
        let (key, objects) = (kind.key(seen.namespace(), name), writer.objects(engine.home(), None).by_request());
        for _ in 0..TRIES {
            let Some(mut live) = objects.get(&kind, &key).await? else { return Ok(()) };
            let fresh: Application = serde_json::from_value(live.value()).map_err(ApiError::from)?;
            if fresh.metadata.uid != seen.metadata.uid {
                return Err(EditError::refused(format!("{name} was deleted and created again; look at it anew")));
            }
            who.require(engine, Right::App(Verb::Delete, &fresh))?;
            let finalizers = cascade.finalizers(live.finalizers());
            // An object that is being deleted takes no new finalizer.
            let sets_finalizers = finalizers != live.finalizers() && (!live.is_deleting() || cascade == Cascade::Off);
            let attempt = async {
                if sets_finalizers {
                    live = objects.set_metadata(&kind, &live, "finalizers", json!(finalizers)).await?;
                }
                if live.is_deleting() {
                    return Ok(());
                }
                let permit =
                    gate::verdict(slice::from_ref(&live), Propagation::Background, Cause::Asked, &Facts::default())
                        .permit;
                objects.delete(&kind, &live, &permit).await
            };
            let outcome: Result<(), ApiError> = attempt.await;
            match outcome {
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(error.during(format_args!("deleting {name}")).into()),
                Ok(()) => {
                    tracing::info!(app = name, user = who.name.as_str(), ?cascade, "deleted by request");
                    known::until(engine, seen, |known| known.is_none_or(|it| it.deleted_at().is_some())).await;
                    return Ok(());
                }
            }
        }
        Err(EditError::refused(format!("{name} changes too fast to be deleted; try again")))
    }

    /// Deletes an object of the app's tree, with the rights that its syncs have, unless other data would go along.
    pub async fn object(
        &self,
        who: &Principal,
        app: &Application,
        object: &ObjectRef,
        propagation: Propagation,
    ) -> Result<()> {
        let Service { engine, writer, .. } = self.service;
        who.require(engine, Right::App(Verb::DeleteObject(object), app))?;
        let title = object.key().describe();
        let failed = |error: ApiError| error.during(format_args!("deleting {title}"));
        let handle = Arc::new(Handle::new(app.instance(&engine.config.namespace), app.clone()));
        let mut subscription = ClusterSubscription::default();
        let scope = Scope::resolve(engine, &handle, app, &mut subscription).await?.map_err(EditError::refused)?;
        let user = scope.user(app).map_err(EditError::refused)?;
        let objects = writer.objects(&scope.cluster, user.as_deref()).by_request();
        let missing = || EditError::invalid(format!("{title} does not exist"));
        let located = evidence::locate(app, &engine.environment(app).await, object).await;
        let (kind, key) = located.map_err(ServiceError::from)?.ok_or_else(missing)?;
        // A namespace that the object does not have must not get it past a rule of the policy.
        who.require(engine, Right::App(Verb::DeleteObject(&ObjectRef::from(&key)), app))?;
        let mut live = objects.get(&kind, &key).await?.ok_or_else(missing)?;
        for _ in 0..TRIES {
            if live.is_deleting() {
                return Ok(());
            }
            let doomed = slice::from_ref(&live);
            let facts = Box::pin(consequences::gather(scope.inquiry(app, &[]), doomed, propagation)).await;
            let facts = facts.map_err(|why| {
                EditError::refused(format!("{title} is not deleted, since what would go along cannot be listed: {why}"))
            })?;
            let verdict = gate::verdict(doomed, propagation, Cause::Named, &facts);
            if !verdict.permit.covers(&live) {
                let data = text::list(verdict.spared.iter().filter(|it| it.data.is_some()).map(Loss::describe), 10);
                return Err(EditError::refused(format!(
                    "{title} is not deleted, since data would go: {data}; delete that by name first, or use kubectl"
                )));
            }
            match objects.delete(&kind, &live, &verdict.permit).await {
                Err(error) if error.is_conflict() => {}
                Err(error) => return Err(failed(error).into()),
                Ok(()) => {
                    self.service.journal().note(who, app, journal::Kind::Action, format!("Deleted {title}.")).await;
                    return Ok(());
                }
            }
            match objects.get(&kind, &key).await? {
                Some(fresh) if fresh.uid() == live.uid() => live = fresh,
                _ => return Err(EditError::refused(format!("{title} was deleted by someone else meanwhile"))),
            }
        }
        Err(EditError::refused(format!("{title} changes too fast to be deleted; try again")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cascade_sets_its_own_finalizer_and_leaves_the_others() {
        let (other, background) = ("example.com/hold".to_owned(), format!("{RESOURCES_FINALIZER}/background"));
        let present = [background, other.clone()];
        assert_eq!(Cascade::On.finalizers(&[]), [RESOURCES_FINALIZER]);
        assert_eq!(Cascade::On.finalizers(&present), present);
        assert_eq!(Cascade::Off.finalizers(&present), ["example.com/hold"]);
        assert_eq!(Cascade::Foreground.finalizers(&present), [other, format!("{RESOURCES_FINALIZER}/foreground")]);
    }
}
