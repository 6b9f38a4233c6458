//! When an object runs: its wave, its hook types and their delete policies, in Argo CD's words or Helm's.

use super::Object;
use super::annotation::{self, entries};

/// When a hook runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HookType {
    PreSync,
    Sync,
    PostSync,
    SyncFail,
    Skip,
    PreDelete,
    PostDelete,
}

/// When a hook's live object is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeletePolicy {
    BeforeHookCreation,
    HookSucceeded,
    HookFailed,
}

pub const TYPES: &[(&str, HookType)] = &[
    ("PreSync", HookType::PreSync),
    ("Sync", HookType::Sync),
    ("PostSync", HookType::PostSync),
    ("SyncFail", HookType::SyncFail),
    ("Skip", HookType::Skip),
    ("PreDelete", HookType::PreDelete),
    ("PostDelete", HookType::PostDelete),
];

const HELM_TYPES: &[(&str, HookType)] = &[
    ("pre-install", HookType::PreSync),
    ("pre-upgrade", HookType::PreSync),
    ("post-install", HookType::PostSync),
    ("post-upgrade", HookType::PostSync),
    ("pre-delete", HookType::PreDelete),
    ("post-delete", HookType::PostDelete),
];

pub const DELETE_POLICIES: &[(&str, DeletePolicy)] = &[
    ("BeforeHookCreation", DeletePolicy::BeforeHookCreation),
    ("HookSucceeded", DeletePolicy::HookSucceeded),
    ("HookFailed", DeletePolicy::HookFailed),
];

const HELM_DELETE_POLICIES: &[(&str, DeletePolicy)] = &[
    ("before-hook-creation", DeletePolicy::BeforeHookCreation),
    ("hook-succeeded", DeletePolicy::HookSucceeded),
    ("hook-failed", DeletePolicy::HookFailed),
];

fn known<T: Copy>(object: &Object, name: &str, words: &[(&str, T)]) -> Vec<T> {
    let meaning = |entry| words.iter().find(|(word, _)| *word == entry).map(|(_, meaning)| *meaning);
    entries(object, name).filter_map(meaning).collect()
}

/// An object with a hook annotation of no known type is a hook too: one that never runs.
pub fn is_hook(object: &Object) -> bool {
    match object.annotation(annotation::HOOK) {
        Some(_) => !is_skipped(object),
        None => object.annotation(annotation::HELM_HOOK).is_some_and(|value| value != "crd-install"),
    }
}

/// Whether the hook is a task that finishes, unlike a ConfigMap or a Role that other hooks use.
pub fn runs_to_an_end(object: &Object) -> bool {
    matches!(object.key().kind(), "Job" | "Pod" | "Workflow")
}

pub fn is_skipped(object: &Object) -> bool {
    let types = known(object, annotation::HOOK, TYPES);
    !types.is_empty() && types.iter().all(|kind| *kind == HookType::Skip)
}

pub fn types(object: &Object) -> Vec<HookType> {
    let mut types = known(object, annotation::HOOK, TYPES);
    let overrides_helm = types.iter().any(|kind| *kind <= HookType::Skip);
    let helm = known(object, annotation::HELM_HOOK, HELM_TYPES);
    types.extend(helm.into_iter().filter(|kind| !overrides_helm || *kind > HookType::Skip));
    types.sort();
    types.dedup();
    types
}

/// Whether Helm's hook annotation lists `event` and not `other`, and Argo CD's does not override it.
pub fn is_helm_only(object: &Object, event: &str, other: &str) -> bool {
    let has = |word| entries(object, annotation::HELM_HOOK).any(|entry| entry == word);
    has(event) && !has(other) && known(object, annotation::HOOK, TYPES).iter().all(|kind| *kind > HookType::Skip)
}

pub fn has_policy(object: &Object, policy: DeletePolicy) -> bool {
    let mut stated = known(object, annotation::HOOK_DELETE_POLICY, DELETE_POLICIES);
    stated.extend(known(object, annotation::HELM_HOOK_DELETE_POLICY, HELM_DELETE_POLICIES));
    stated.contains(&policy) || (stated.is_empty() && policy == DeletePolicy::BeforeHookCreation)
}

pub fn wave(object: &Object) -> i64 {
    let number = |name| object.annotation(name)?.parse().ok();
    number(annotation::SYNC_WAVE).or_else(|| number(annotation::HELM_HOOK_WEIGHT)).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::sample::object;

    #[test]
    fn an_argo_type_overrides_helms_but_not_its_delete_hooks() {
        let both = object("Job", "a", &[("hook", "PostSync"), ("helm.sh/hook", "pre-install, pre-delete")]);
        assert_eq!(types(&both), [HookType::PostSync, HookType::PreDelete]);
    }

    #[test]
    fn a_helm_test_is_a_hook_that_never_runs_and_skip_is_no_hook() {
        let test = object("Pod", "a", &[("helm.sh/hook", "test")]);
        assert!(is_hook(&test) && types(&test).is_empty());
        assert!(!is_hook(&object("Pod", "a", &[("hook", "Skip")])));
        assert!(!is_hook(&object("Pod", "a", &[("helm.sh/hook", "crd-install")])));
    }

    #[test]
    fn any_stated_policy_removes_the_default() {
        assert!(has_policy(&object("Job", "a", &[]), DeletePolicy::BeforeHookCreation));
        let stated = object("Job", "a", &[("helm.sh/hook-delete-policy", "hook-failed")]);
        assert!(
            has_policy(&stated, DeletePolicy::HookFailed) && !has_policy(&stated, DeletePolicy::BeforeHookCreation)
        );
    }

    #[test]
    fn a_wave_that_is_no_integer_falls_back_to_helms_weight() {
        assert_eq!(wave(&object("Job", "a", &[("sync-wave", "2.5"), ("helm.sh/hook-weight", "-4")])), -4);
        assert_eq!(wave(&object("Job", "a", &[("sync-wave", " 1")])), 0);
    }
}
