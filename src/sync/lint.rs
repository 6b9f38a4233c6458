//! Finds settings that would be silently ignored, and says how to fix them.

use super::options::{Level, OPTIONS, Options, SyncOption};
use crate::api::{ApplicationSpec, IgnoreDifferences};
use crate::base::text::did_you_mean;
use crate::manifest::annotation::{self, HOOK, HOOK_DELETE_POLICY, SYNC_OPTIONS, SYNC_WAVE};
use crate::manifest::{Object, hook};

pub fn spec(spec: &ApplicationSpec) -> Vec<String> {
    let policy = &spec.sync_policy;
    let mut problems: Vec<String> = policy.sync_options.iter().filter_map(|it| option(it, Level::App)).collect();
    problems.extend(spec.ignore_differences.iter().flat_map(ignore_rule));
    if spec.source_hydrator.is_some() {
        problems.push("spec.sourceHydrator is not acted on; point spec.source at the hydrated branch".into());
    }
    if policy.managed_namespace_metadata.is_some() && !Options(&policy.sync_options).has(SyncOption::CreateNamespace) {
        problems.push("managedNamespaceMetadata has no effect without the sync option CreateNamespace=true".into());
    }
    problems
}

pub fn manifest(object: &Object) -> Vec<String> {
    let mut problems: Vec<String> =
        annotation::entries(object, SYNC_OPTIONS).filter_map(|it| option(it, Level::Object)).collect();
    if let Some(wave) = object.annotation(SYNC_WAVE).filter(|wave| wave.parse::<i64>().is_err()) {
        problems.push(format!("the sync wave {wave:?} is no whole number, and is ignored"));
    }
    problems.extend(unknown_words(object, HOOK, "hook type", hook::TYPES));
    problems.extend(unknown_words(object, HOOK_DELETE_POLICY, "hook delete policy", hook::DELETE_POLICIES));
    problems.into_iter().map(|problem| format!("{}: {problem}", object.key().describe())).collect()
}

fn unknown_words<T>(object: &Object, name: &str, what: &str, known: &[(&str, T)]) -> Vec<String> {
    let words = || known.iter().map(|(word, _)| *word);
    let unknown = annotation::entries(object, name).filter(|entry| words().all(|word| word != *entry));
    unknown.map(|entry| format!("unknown {what} {entry:?}{}", did_you_mean(entry, words()))).collect()
}

fn option(entry: &str, found_on: Level) -> Option<String> {
    let (name, value) = entry.split_once('=').unwrap_or((entry, ""));
    let Some((_, level, values)) = OPTIONS.iter().find(|(known, ..)| *known == name) else {
        let hint = did_you_mean(name.trim(), OPTIONS.iter().map(|it| it.0));
        return Some(format!("unknown sync option {entry:?}{hint}"));
    };
    if !values.contains(&value) {
        return Some(format!("the sync option {entry:?} is ignored: {name} takes {}", values.join(" or ")));
    }
    let right_level = match level {
        Level::App if found_on == Level::Object => "the Application's syncOptions",
        Level::Object if found_on == Level::App => "an object's sync-options annotation",
        _ => return None,
    };
    (value != "false").then(|| format!("the sync option {entry:?} only has an effect in {right_level}"))
}

fn ignore_rule(rule: &IgnoreDifferences) -> Vec<String> {
    let mut problems: Vec<String> = rule.json_pointers.iter().filter_map(|it| pointer(it)).collect();
    if rule.group == "core" || rule.group == "v1" {
        problems.push(format!("group: {} matches nothing; leave group out for core kinds", rule.group));
    } else if let Some((group, _)) = rule.group.split_once('/') {
        problems.push(format!("group: {} matches nothing; write {group}, without the version", rule.group));
    }
    problems.into_iter().map(|problem| format!("ignoreDifferences for {}: {problem}", rule.kind)).collect()
}

/// Labels and annotations hold only text, so a pointer that goes deeper has a slash that belongs to the name.
fn pointer(pointer: &str) -> Option<String> {
    if !pointer.starts_with('/') {
        return Some(format!("the pointer {pointer:?} matches nothing; it must start with /"));
    }
    ["/metadata/labels/", "/metadata/annotations/", "/matchLabels/", "/nodeSelector/"].iter().find_map(|map| {
        let (before, name) = pointer.split_once(map).filter(|(_, name)| name.contains('/'))?;
        Some(format!("the pointer {pointer} matches nothing; write {before}{map}{}", name.replace('/', "~1")))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::object;
    use crate::sync::sample::app;

    #[test]
    fn each_mistake_in_a_spec_is_named_with_its_fix() {
        let options = ["ServerSideAply=true", "Prune=False", "Force=true", "PruneLast=true"];
        let rule = json!({"group": "core", "kind": "Service", "jsonPointers": ["/metadata/labels/example.com/zone", "/spec/a/b"]});
        let problems =
            spec(&app(json!({"spec": {"syncPolicy": {"syncOptions": options}, "ignoreDifferences": [rule]}})).spec);
        let fixes = [
            "did you mean ServerSideApply?",
            "true or false or confirm",
            "annotation",
            "example.com~1zone",
            "core kinds",
        ];
        assert_eq!(problems.len(), fixes.len(), "{problems:?}");
        assert!(problems.iter().zip(fixes).all(|(problem, fix)| problem.ends_with(fix)), "{problems:?}");
    }

    #[test]
    fn each_mistake_in_a_manifest_names_its_object() {
        let annotations = [("sync-wave", "1.5"), ("hook", "Presync,PostSync"), ("hook-delete-policy", "HookSuceeded")];
        let problems = manifest(&object("Job", "a", &annotations));
        assert_eq!(problems.len(), 3);
        assert_eq!(problems[1], "Job prod/a: unknown hook type \"Presync\"; did you mean PreSync?");
        assert!(manifest(&object("Job", "a", &[("sync-options", "Force=true, Replace=true")])).is_empty());
    }
}
