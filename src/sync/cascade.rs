//! Deleting an Application: its finalizers, and which of its objects go next.

use std::collections::HashSet;

use super::inventory::{Entry, Inventory, Role};
use super::options::{Options, Propagation, Removal};
use crate::api::Application;
use crate::manifest::annotation::{HELM_RESOURCE_POLICY, RESOURCES_FINALIZER};
use crate::manifest::hook::{self, HookType};
use crate::manifest::{Key, Object};

/// What a finalizer asks for, in the order in which it is done.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    Hooks(HookType),
    Cascade(Propagation),
    Cleanup(HookType),
}

const STAGES: &[(&str, Stage)] = &[
    ("pre-delete-finalizer.argocd.argoproj.io", Stage::Hooks(HookType::PreDelete)),
    ("resources-finalizer.argocd.argoproj.io/background", Stage::Cascade(Propagation::Background)),
    ("resources-finalizer.argocd.argoproj.io/foreground", Stage::Cascade(Propagation::Foreground)),
    (RESOURCES_FINALIZER, Stage::Cascade(Propagation::Foreground)),
    ("post-delete-finalizer.argocd.argoproj.io", Stage::Hooks(HookType::PostDelete)),
    ("pre-delete-finalizer.argocd.argoproj.io/cleanup", Stage::Cleanup(HookType::PreDelete)),
    ("post-delete-finalizer.argocd.argoproj.io/cleanup", Stage::Cleanup(HookType::PostDelete)),
];

/// The stages that are left, each with its finalizer.
pub fn stages(app: &Application) -> impl Iterator<Item = (&'static str, Stage)> + '_ {
    STAGES.iter().copied().filter(|(name, _)| app.finalizers().iter().any(|it| it == name))
}

/// `None` if deleting the app leaves its objects.
pub fn propagation(app: &Application) -> Option<Propagation> {
    stages(app).find_map(|(_, stage)| match stage {
        Stage::Cascade(propagation) => Some(propagation),
        _ => None,
    })
}

pub fn set_finalizer(app: &mut Application, name: &str, wanted: bool) {
    let mut finalizers = app.finalizers().to_vec();
    if finalizers.iter().any(|it| it == name) != wanted {
        finalizers.retain(|it| it != name);
        finalizers.extend(wanted.then(|| name.to_owned()));
        app.metadata.finalizers = Some(finalizers).filter(|all| !all.is_empty());
    }
}

/// Gives the app the finalizers that its delete hooks need, and takes away the others.
pub fn follow_hooks(app: &mut Application, hooks: &[Object]) {
    for (name, stage) in STAGES {
        if let Stage::Hooks(kind) | Stage::Cleanup(kind) = stage {
            set_finalizer(app, name, hooks.iter().any(|it| hook::types(it).contains(kind)));
        }
    }
}

/// What an app's cascading deletion does next.
#[derive(Debug)]
pub enum Next<'a> {
    /// Nothing is left to delete.
    Done,
    /// These are still terminating, or needed by an app that is.
    Wait(Vec<&'a Object>),
    /// These go next, once those that are `asking` have an approval. All that is `left` goes in the end.
    Delete { now: Vec<&'a Object>, asking: Vec<&'a Object>, left: Vec<&'a Object> },
}

/// `inventory` holds no manifests, so that the cascade does not depend on Git. `all_apps` matters only if the
/// inventory holds an AppProject: one that a staying app uses is spared, and one that a leaving app uses waits.
pub fn next<'a>(
    app: &Application,
    inventory: &'a Inventory,
    all_apps: &[Application],
    control_namespace: &str,
) -> Next<'a> {
    let is_leaving = |user: &Application| {
        user.deleted_at().is_some() && (user.namespace(), user.name()) != (app.namespace(), app.name())
    };
    let uses: HashSet<(&str, bool)> =
        all_apps.iter().map(|user| (user.spec.project_name(), is_leaving(user))).collect();
    let is_used = |key: &Key, leaving: bool| {
        key.is_project() && key.namespace() == control_namespace && uses.contains(&(key.name(), leaving))
    };
    let options = Options(&app.spec.sync_policy.sync_options);
    let goes = |entry: &&Entry| {
        let (live, key) = (&entry.object, entry.key());
        let is_the_app = key.is_application() && (key.namespace(), key.name()) == (app.namespace(), app.name());
        let is_kept =
            live.annotation(HELM_RESOURCE_POLICY) == Some("keep") || options.delete(live) == Removal::Forbidden;
        let is_needed = entry.claimed_by.is_some() || is_used(key, false);
        entry.role != Role::Borrowed && !key.is_crd() && !is_the_app && !is_kept && !is_needed
    };
    let doomed: Vec<&Object> = inventory.entries.iter().filter(goes).map(|entry| &entry.object).collect();
    let those = |test: &dyn Fn(&Object) -> bool| doomed.iter().copied().filter(|it| test(it)).collect::<Vec<_>>();

    let terminating = those(&Object::is_deleting);
    if !terminating.is_empty() {
        return Next::Wait(terminating);
    }
    // The rows tell of options that are in Git and have not been synced.
    let flagged = app.status.resources.iter().filter(|row| row.requires_deletion_confirmation && !row.requires_pruning);
    let flagged: HashSet<Key> = flagged.map(|row| row.key()).collect();
    let asks = |it: &Object| {
        flagged.contains(it.key()) || [options.delete(it), options.prune(it)].contains(&Removal::OnApproval)
    };
    // An app cannot finish its own deletion without its project, so projects go last.
    let turn = |it: &Object| (!it.key().is_project(), hook::wave(it));
    match doomed.iter().map(|it| turn(it)).max() {
        Some((false, _)) if doomed.iter().any(|it| is_used(it.key(), true)) => Next::Wait(doomed),
        Some(first) => Next::Delete { now: those(&|it| turn(it) == first), asking: those(&asks), left: doomed },
        None => Next::Done,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};
    use crate::sync::sample::{app, inventory};

    fn next_of(live: &[Object]) -> String {
        let rows =
            json!([{"kind": "Job", "namespace": "prod", "name": "in-git", "requiresDeletionConfirmation": true}]);
        let app =
            app(json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}, "status": {"resources": rows}}));
        let user =
            |project, metadata| crate::sync::sample::app(json!({"metadata": metadata, "spec": {"project": project}}));
        let leaving = json!({"name": "child", "deletionTimestamp": "2026-01-01T00:00:00Z"});
        let users = [user("used", json!({"name": "other", "namespace": "team"})), user("left", leaving)];
        match next(&app, &inventory(&[], live), &users, "argocd") {
            Next::Delete { asking, .. } if !asking.is_empty() => format!("Confirm({asking:?})"),
            Next::Delete { now, .. } => format!("Delete({now:?})"),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn the_highest_wave_goes_first_and_projects_last() {
        let project = object("AppProject", "p", &[("sync-wave", "9")]);
        let live = [project.clone(), object("Job", "low", &[]), object("Job", "high", &[("sync-wave", "1")])];
        assert_eq!(next_of(&live), "Delete([/Job/prod/high])");
        assert_eq!(next_of(&[project]), "Delete([argoproj.io/AppProject/argocd/p])");
        assert_eq!(next_of(&[object("AppProject", "left", &[])]), "Wait([argoproj.io/AppProject/argocd/left])");
    }

    #[test]
    fn what_is_kept_or_needed_stays() {
        let live = [
            object("Job", "a", &[("sync-options", "Delete=false")]),
            object("Job", "b", &[("helm.sh/resource-policy", "keep")]),
            object("CustomResourceDefinition", "c", &[]),
            object("Application", "web", &[]),
            object("AppProject", "used", &[]),
        ];
        assert_eq!(next_of(&live), "Done");
    }

    #[test]
    fn a_terminating_or_unconfirmed_object_holds_everything() {
        let plain = object("Job", "a", &[("sync-wave", "5")]);
        let leaving =
            patched(&object("Job", "b", &[]), json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}));
        assert_eq!(next_of(&[plain.clone(), leaving]), "Wait([/Job/prod/b])");
        assert_eq!(next_of(&[object("Job", "in-git", &[])]), "Confirm([/Job/prod/in-git])");
        assert_eq!(
            next_of(&[plain, object("Job", "c", &[("sync-options", "Delete=confirm")])]),
            "Confirm([/Job/prod/c])"
        );
    }

    #[test]
    fn hook_finalizers_follow_the_hooks_and_leave_others() {
        let mut app = app(json!({"metadata": {"finalizers": ["example.com/mine"]}}));
        follow_hooks(&mut app, &[object("Job", "a", &[("hook", "PostDelete")])]);
        let left: Vec<_> = stages(&app).map(|(_, stage)| stage).collect();
        assert_eq!(left, [Stage::Hooks(HookType::PostDelete), Stage::Cleanup(HookType::PostDelete)]);
        follow_hooks(&mut app, &[]);
        assert_eq!(app.finalizers(), ["example.com/mine"]);
    }
}
