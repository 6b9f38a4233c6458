//! Which hooks a sync runs, and under which names.

use std::collections::HashMap;

use super::inventory::{Entry, Inventory, Role};
use super::plan::Task;
use crate::api::{Application, OperationState, SyncPhase, SyncRequest};
use crate::base::{Digest, Time};
use crate::diff::targets::Targets;
use crate::manifest::annotation::TRACKING_ID;
use crate::manifest::hook::{self, HookType};
use crate::manifest::json::map_at;
use crate::manifest::{Key, Object};

/// The hooks that this operation runs, once for each of their phases, and named.
pub fn runs(targets: &Targets, state: &OperationState) -> Vec<(SyncPhase, Object)> {
    if !state.operation.sync.as_ref().is_some_and(SyncRequest::runs_hooks) {
        return Vec::new();
    }
    let revision = state.sync_result.as_ref().map(|result| result.revision.as_str()).unwrap_or_default();
    let revision: String = revision.trim_start_matches("sha256:").chars().take(7).collect();
    let mut runs = Vec::new();
    for &(name, kind) in hook::TYPES {
        // The hook types that a sync runs are named after its phases.
        let Some(phase) = SyncPhase::parse(name) else { continue };
        let hooks = of_type(&targets.objects, kind, &format!("{revision}-{phase}"), state.started_at.unix());
        runs.extend(hooks.into_iter().map(|hook| (phase, hook)));
    }
    runs
}

/// The hooks of one type. A nameless one gets a name that follows from `run` and `time`, so that a restart cannot
/// create it twice.
pub fn of_type(manifests: &[Object], kind: HookType, run: &str, time: i64) -> Vec<Object> {
    let mut namesakes: HashMap<(&Key, &str), usize> = HashMap::new();
    let mut hooks = Vec::new();
    for hook in manifests.iter().filter(|it| hook::is_hook(it) && hook::types(it).contains(&kind)) {
        if !hook.key().name().is_empty() {
            hooks.push(hook.clone());
            continue;
        }
        let earlier = namesakes.entry((hook.key(), hook.generate_name())).or_default();
        let mut value = hook.value();
        map_at(&mut value, &["metadata"]).insert("name".into(), name(hook, run, time, *earlier).into());
        hooks.push(Object::new(&value).unwrap_or_else(|_| hook.clone()));
        *earlier += 1;
    }
    hooks
}

/// Argo CD's form where that is valid and not taken. Else a digest stands for all that does not fit.
fn name(hook: &Object, run: &str, time: i64, namesakes: usize) -> String {
    let longest = match hook.key().kind() {
        "CronJob" => 52,
        // These names become the values of labels.
        "Job" | "Workflow" | "Service" | "Namespace" => 63,
        _ => 253,
    };
    let prefix = hook.generate_name();
    let stem = format!("{prefix}{}", run.to_lowercase());
    let plain = format!("{stem}-{time}");
    if namesakes == 0 && plain.len() <= longest && plain.split('.').all(is_label) {
        return plain;
    }
    let suffix = format!("{:08x}-{time}", Digest::of_text(&format!("{stem} {namesakes}")).short());
    format!("{}{suffix}", &prefix[..prefix.floor_char_boundary(longest - suffix.len())])
}

fn is_label(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(|c| is_plain(c) || c == '-')
}

/// Whether none of the app's objects exists, but for what a first sync that failed has left. Namespaces and CRDs
/// outlast an app, so they count only if that is all it has.
pub fn is_first_install(app: &Application, inventory: &Inventory) -> bool {
    let objects = || inventory.entries.iter().filter(|it| matches!(it.role, Role::Declared | Role::Extraneous));
    let outlasts = |key: &Key| key.is_namespace() || key.is_crd();
    let has_others = objects().any(|it| !outlasts(it.key()));
    let never_succeeded = app.status.history.is_empty() && app.spec.revision_history_limit != Some(0);
    let is_from_a_try = |live: &Object| never_succeeded && was_made_for(app, live);
    let counts = |entry: &Entry| {
        entry.live.as_ref().is_some_and(|live| !(is_from_a_try(live) || (has_others && outlasts(live.key()))))
    };
    objects().next().is_some() && !objects().any(counts)
}

/// Whether Skiff has made this object since the Application was created.
fn was_made_for(app: &Application, live: &Object) -> bool {
    let created = |metadata: &serde_json::Value| metadata["creationTimestamp"].as_str()?.parse::<Time>().ok();
    let (object, app) = (created(&live.value()["metadata"]), created(&serde_json::json!(app.metadata)));
    live.annotation(TRACKING_ID).is_some() && app.is_some() && object >= app
}

/// Whether Helm would run this hook in an upgrade, and not in an install.
pub fn is_for_upgrades(task: &Task) -> bool {
    match task.phase() {
        SyncPhase::PreSync => task.is_hook() && hook::is_helm_only(&task.object, "pre-upgrade", "pre-install"),
        SyncPhase::PostSync => task.is_hook() && hook::is_helm_only(&task.object, "post-upgrade", "post-install"),
        SyncPhase::Sync | SyncPhase::SyncFail => false,
    }
}

/// Stands for a hook's manifest in an annotation of its run.
pub fn digest(hook: &Object) -> String {
    Digest::of_text(&hook.json()).to_string()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};
    use crate::sync::plan::tests::{plan, state};
    use crate::sync::sample::{app, inventory};

    fn names(revision: &str, prefixes: &[&str]) -> Vec<String> {
        let nameless =
            |prefix| patched(&object("Job", "", &[("hook", "PreSync")]), json!({"metadata": {"generateName": prefix}}));
        let targets = Targets { objects: prefixes.iter().map(nameless).collect(), ..Targets::default() };
        let mut state = state(SyncRequest::default());
        state.sync_result.as_mut().unwrap().revision = revision.into();
        runs(&targets, &state).iter().map(|(_, hook)| hook.key().name().to_owned()).collect()
    }

    #[test]
    fn a_nameless_hook_is_named_after_its_operation() {
        assert_eq!(names("1A2B3C4D5E", &["migrate-"]), ["migrate-1a2b3c4-presync-1700000000"]);
        assert_eq!(names("sha256:1a2b3c4d", &["migrate-"]), ["migrate-1a2b3c4-presync-1700000000"]);
    }

    #[test]
    fn generated_names_are_valid_short_and_distinct() {
        let (long_a, long_b) = ("x".repeat(60) + "a-", "x".repeat(60) + "b-");
        for revision in ["1a2b3c4d", "1.2.3+build", "v1.100.0", ""] {
            let mut names = names(revision, &["same-", "same-", "same-", &long_a, &long_b]);
            assert!(names.iter().all(|it| it.len() <= 63 && it.split('.').all(is_label)), "{names:?}");
            names.sort();
            names.dedup();
            assert_eq!(names.len(), 5, "{names:?}");
        }
    }

    #[test]
    fn a_namespace_that_is_left_from_earlier_does_not_make_an_install_an_upgrade() {
        let manifests = [object("Namespace", "prod", &[]), object("ConfigMap", "a", &[])];
        assert!(is_first_install(&app(json!({})), &inventory(&manifests, &manifests[..1])));
        assert!(!is_first_install(&app(json!({})), &inventory(&manifests, &manifests[1..])));
        assert!(!is_first_install(&app(json!({})), &inventory(&manifests[..1], &manifests[..1])));
    }

    #[test]
    fn a_helm_hook_is_for_upgrades_in_each_phase_that_it_lacks_for_installs() {
        let phases = |annotations| {
            let hook = patched(&object("Job", "a", &[]), json!({"metadata": {"annotations": annotations}}));
            plan(&SyncRequest::default(), &[hook], &[]).iter().map(is_for_upgrades).collect::<Vec<_>>()
        };
        assert_eq!(phases(json!({"helm.sh/hook": "pre-upgrade,post-install,post-upgrade"})), [true, false]);
        assert_eq!(phases(json!({"helm.sh/hook": "pre-upgrade", "argocd.argoproj.io/hook": "PreSync"})), [false]);
    }

    #[test]
    fn what_a_failed_first_sync_has_left_does_not_make_the_next_an_upgrade() {
        let created = |year| json!({"metadata": {"creationTimestamp": format!("{year}-01-01T00:00:00Z")}});
        let is_first = |app: &Application, year| {
            let manifests = [patched(&object("ConfigMap", "a", &[]), created(year))];
            is_first_install(app, &inventory(&manifests, &manifests))
        };
        let mut app = app(created(2020));
        assert!(is_first(&app, 2021) && !is_first(&app, 2019));
        app.status.history.push(Default::default());
        assert!(!is_first(&app, 2021));
    }
}
