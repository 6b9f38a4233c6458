//! Which Applications a set may write, and which it has to delete.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Resource;
use kube::api::ObjectMeta;

use super::render::is_valid_name;
use super::{Failure, Reason};
use crate::api::{Application, ApplicationSet};
use crate::settings::{Clusters, SET_POLICY_KEY, Settings};

/// What a set may do besides creating.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub updates: bool,
    pub deletes: bool,
}

impl Policy {
    /// What both the set and the settings permit.
    pub fn of(set: &ApplicationSet, settings: &Settings) -> Result<Self, Failure> {
        let own = Self::parse("syncPolicy.applicationsSync", &set.spec.sync_policy.applications_sync)?;
        let all = Self::parse(SET_POLICY_KEY, settings.raw(SET_POLICY_KEY).unwrap_or_default().trim())?;
        Ok(Self { updates: own.updates && all.updates, deletes: own.deletes && all.deletes })
    }

    /// An unknown word is an error: it was most likely meant to forbid something.
    fn parse(field: &str, word: &str) -> Result<Self, Failure> {
        let (updates, deletes) = match word {
            "" | "sync" => (true, true),
            "create-only" => (false, false),
            "create-update" => (true, false),
            "create-delete" => (false, true),
            other => {
                return Err(Reason::Generation
                    .because(format!("{field} is {other}; use sync, create-only, create-update or create-delete")));
            }
        };
        Ok(Self { updates, deletes })
    }
}

/// Whose an existing Application is.
#[derive(Debug, PartialEq)]
pub enum Ownership {
    Ours,
    /// It has no controller, or an earlier set of our name: the set adopts it.
    Free,
    /// With its controller's kind and name.
    Foreign(String),
}

impl Ownership {
    /// Of the Application that has this metadata.
    pub fn of(app: &ObjectMeta, set: &ApplicationSet) -> Self {
        match app.owner_references.iter().flatten().find(|owner| owner.controller == Some(true)) {
            Some(owner) if Some(&owner.uid) == set.metadata.uid.as_ref() => Self::Ours,
            Some(owner) if owner.kind != "ApplicationSet" || owner.name != set.name() => {
                Self::Foreign(format!("{} {}", owner.kind, owner.name))
            }
            _ => Self::Free,
        }
    }
}

/// The app's owners, with the set as its controller.
pub fn owners_with(set: &ApplicationSet, app: &ObjectMeta) -> Vec<OwnerReference> {
    let ours = set.controller_owner_ref(&()).map(|it| OwnerReference { block_owner_deletion: Some(true), ..it });
    owners_without(set, app).into_iter().filter(|it| it.controller != Some(true)).chain(ours).collect()
}

/// Whether `set` replaces the set that owns the app: one parent app declares `set`, and no longer the owner.
pub fn succeeds_owner(set: &ApplicationSet, app: &ObjectMeta, parents: &[Arc<Application>]) -> bool {
    let owner =
        app.owner_references.iter().flatten().find(|it| it.controller == Some(true) && it.kind == "ApplicationSet");
    let lists = |parent: &Application, name: &str, is_left_over: bool| {
        let rows = parent.status.resources.iter().filter(|row| row.name == name && row.namespace == set.namespace());
        rows.filter(|row| row.key().is_set()).any(|row| row.requires_pruning == is_left_over)
    };
    owner.is_some_and(|old| parents.iter().any(|it| lists(it, &old.name, true) && lists(it, set.name(), false)))
}

/// The app's other owners.
pub fn owners_without(set: &ApplicationSet, app: &ObjectMeta) -> Vec<OwnerReference> {
    let all = app.owner_references.iter().flatten();
    all.filter(|owner| owner.kind != "ApplicationSet" || owner.name != set.name()).cloned().collect()
}

/// The generated apps that may be written, and what is wrong with the others.
pub fn validate<'a>(
    set: &ApplicationSet,
    generated: &'a [Application],
    projects: &HashSet<String>,
    clusters: &Clusters,
) -> (Vec<&'a Application>, Option<Failure>) {
    let fault = |app: &Application| {
        let project = app.spec.project_name();
        let fault = if !is_valid_name(app.name()) {
            "a name takes up to 253 of a-z, 0-9, - and . only; use a normalized parameter".into()
        } else if !projects.contains(project) {
            format!("application references project {project} which does not exist")
        } else {
            format!("application destination spec is invalid: {}", clusters.resolve(&app.spec.destination).err()?)
        };
        Some(format!("{:?}: {fault}", app.name()))
    };
    let mut by_name: BTreeMap<&str, Vec<&Application>> = BTreeMap::new();
    generated.iter().for_each(|app| by_name.entry(app.name()).or_default().push(app));
    let (mut valid, mut faults) = (Vec::new(), Vec::new());
    for (name, apps) in by_name {
        if apps.len() > 1 {
            faults.push(format!("ApplicationSet {} contains applications with duplicate name: {name}", set.name()));
        } else if let Some(fault) = fault(apps[0]) {
            faults.push(fault);
        } else {
            valid.push(apps[0]);
        }
    }
    (valid, Reason::Validation.summary(&faults))
}

/// The apps that the set owns and no longer generates. An invalid app still counts as generated.
pub fn surplus(set: &ApplicationSet, generated: &[Application], live: &[Arc<Application>]) -> Vec<Arc<Application>> {
    let wanted: HashSet<&str> = generated.iter().map(Application::name).collect();
    // A name that failed to render, such as a misspelt `{{key}}`, may stand for any of the existing apps.
    if !wanted.iter().all(|name| is_valid_name(name)) {
        return Vec::new();
    }
    live.iter().filter(|app| !wanted.contains(app.name()) && is_deletable(set, app)).cloned().collect()
}

/// Whether the app is the set's, and not yet on its way out.
pub fn is_deletable(set: &ApplicationSet, app: &Application) -> bool {
    Ownership::of(&app.metadata, set) == Ownership::Ours && app.deleted_at().is_none()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::appset::sample::set;
    use crate::sync::sample::app;

    fn named(name: &str) -> Application {
        app(json!({"metadata": {"name": name}, "spec": {"destination": {"name": "in-cluster"}}}))
    }

    fn owned(name: &str, owner: &str, uid: &str) -> Arc<Application> {
        let owner =
            json!({"apiVersion": "v1", "kind": "ApplicationSet", "name": owner, "uid": uid, "controller": true});
        Arc::new(app(json!({"metadata": {"name": name, "ownerReferences": [owner]}})))
    }

    #[test]
    fn only_owned_apps_that_are_not_generated_are_surplus() {
        let set = set(json!({}));
        let live =
            [owned("kept", "all", "1"), owned("gone", "all", "1"), owned("old", "all", "0"), named("free").into()];
        let names = |generated: &[Application]| -> Vec<String> {
            surplus(&set, generated, &live).iter().map(|it| it.name().to_owned()).collect()
        };
        assert_eq!(names(&[named("kept"), named("kept")]), ["gone"]);
        assert!(names(&[named("{{nmae}}")]).is_empty());
    }

    #[test]
    fn an_app_of_another_controller_is_not_adopted() {
        let of = |owner, uid| Ownership::of(&owned("a", owner, uid).metadata, &set(json!({})));
        assert_eq!([of("all", "1"), of("all", "0")], [Ownership::Ours, Ownership::Free]);
        assert_eq!(of("other", "2"), Ownership::Foreign("ApplicationSet other".into()));
    }

    #[test]
    fn invalid_apps_are_skipped_and_the_others_proceed() {
        let mut apps = ["Bad", "good", "lost", "nowhere", "twice", "twice"].map(named);
        apps[2].spec.project = "missing".into();
        apps[3].spec.destination.name = "moon".into();
        let (valid, failure) =
            validate(&set(json!({})), &apps, &HashSet::from(["default".into()]), &Clusters::default());
        assert_eq!(valid, [&apps[1]]);
        assert!(failure.unwrap().message.ends_with("duplicate name: twice (and 3 more)"));
    }

    #[test]
    fn a_misspelt_policy_permits_nothing() {
        let of = |word| Policy::of(&set(json!({"syncPolicy": {"applicationsSync": word}})), &Settings::default());
        let cautious = Settings::of(&[(SET_POLICY_KEY, "create-only")]);
        assert_eq!(Policy::of(&set(json!({})), &cautious), Ok(Policy { updates: false, deletes: false }));
        assert_eq!(of("create-update"), Ok(Policy { updates: true, deletes: false }));
        assert!(of("create-onyl").is_err());
    }
}
