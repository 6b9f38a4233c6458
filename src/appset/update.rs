//! The patch that makes a live Application what its set wants. It never reaches the status or the operation.

use serde_json::{Value, json};

use super::plan::{self, Ownership};
use super::render::normalized;
use crate::api::{Application, ApplicationSet, ApplicationSpec, StringMap};
use crate::base::fingerprint;
use crate::diff::ignore::Selector;
use crate::manifest::annotation::{REFRESH, STORED_ON_APPS};
use crate::manifest::json::{self, Path, Step};
use crate::manifest::patch::Patch;

/// Written by people and controllers, for other controllers to read.
const PRESERVED: [&str; 3] = ["notified.notifications.argoproj.io", "argocd.argoproj.io/hydrate", REFRESH];
/// The app's own controller adds and removes these as its hooks come and go.
const HOOK_FINALIZERS: [&str; 2] =
    ["pre-delete-finalizer.argocd.argoproj.io", "post-delete-finalizer.argocd.argoproj.io"];

/// The fields that a set governs, as they are and as they should be.
pub struct Update {
    pub live: Value,
    pub wanted: Value,
}

impl Update {
    /// Preserved labels, annotations and finalizers already have their live values in `wanted`.
    pub fn new(set: &ApplicationSet, generated: &Application, live: &Application) -> Self {
        let (ours, theirs, preserved) = (&generated.metadata, &live.metadata, &set.spec.preserved_fields);
        let labels = preserving(&ours.labels, &theirs.labels, preserved.labels.iter().map(String::as_str));
        let kept = preserved.annotations.iter().map(String::as_str).chain(PRESERVED).chain(STORED_ON_APPS);
        let mut annotations = preserving(&ours.annotations, &theirs.annotations, kept);
        if live.annotation(REFRESH).is_none() {
            // It is removed once it is acted on, so putting it back would never end.
            annotations.remove(REFRESH);
        }
        let is_adopted = Ownership::of(theirs, set) != Ownership::Ours;
        let owners = if is_adopted { Some(plan::owners_with(set, theirs)) } else { theirs.owner_references.clone() };
        let view = |labels: StringMap, annotations: StringMap, finalizers: &[String], owners: Value, spec| {
            let metadata = json!({
                "name": live.name(),
                "labels": labels,
                "annotations": annotations,
                "finalizers": finalizers,
                "ownerReferences": owners,
            });
            json!({"metadata": metadata, "spec": normalized(spec)})
        };
        let [live_labels, live_annotations] =
            [&theirs.labels, &theirs.annotations].map(|it| it.clone().unwrap_or_default());
        Self {
            live: view(live_labels, live_annotations, live.finalizers(), json!(theirs.owner_references), &live.spec),
            wanted: view(labels, annotations, &finalizers(generated, live), json!(owners), &generated.spec),
        }
    }

    /// A digest that changes only with the live app, the wanted one, or the rules that apply to them.
    pub fn digest(&self, ignored: &[Selector]) -> u64 {
        fingerprint(&(self.live.to_string(), self.wanted.to_string(), ignored))
    }

    /// Gives `wanted` the live values of what one selector found on each side. Copying them, and not just leaving
    /// them out, keeps a field inside a list that is replaced for another reason.
    pub fn ignore(&mut self, mut in_live: Vec<Path>, mut in_wanted: Vec<Path>) {
        in_live.sort();
        in_wanted.sort();
        let values = in_live.iter().map(|path| json::get(&self.live, path));
        if in_live.len() == in_wanted.len() {
            for (path, value) in in_wanted.iter().zip(values) {
                if let Some((target, value)) = json::get_mut(&mut self.wanted, path).zip(value) {
                    target.clone_from(value);
                }
            }
            return;
        }
        json::remove_all(&mut self.wanted, in_wanted);
        for (path, value) in in_live.iter().zip(values) {
            value.and_then(|value| insert(&mut self.wanted, path, value));
        }
    }

    /// `None` if it would change nothing.
    pub fn patch(mut self) -> Option<Patch> {
        // Ignoring a field can leave an empty map around it, which the live side does not show.
        if let Ok(spec) = serde_json::from_value::<ApplicationSpec>(self.wanted["spec"].clone()) {
            json::map_at(&mut self.wanted, &[]).insert("spec".into(), json!(normalized(&spec)));
        }
        let patch = Patch::between(&self.live, self.wanted);
        (patch.applied_to(self.live.clone()) != self.live).then_some(patch)
    }
}

/// What `ignoreApplicationDifferences` says of the app of this name.
pub fn ignored<'a>(set: &'a ApplicationSet, name: &str) -> Vec<Selector<'a>> {
    let mut selectors = Vec::new();
    for rule in set.spec.ignore_application_differences.iter().filter(|it| it.name.is_empty() || it.name == name) {
        selectors.extend(rule.json_pointers.iter().map(|it| Selector::Pointer(it)));
        selectors.extend(rule.jq_path_expressions.iter().map(|it| Selector::Jq(it)));
    }
    selectors
}

fn preserving<'a>(
    wanted: &Option<StringMap>,
    live: &Option<StringMap>,
    keys: impl Iterator<Item = &'a str>,
) -> StringMap {
    let mut map = wanted.clone().unwrap_or_default();
    map.extend(keys.filter_map(|key| Some((key.to_owned(), live.as_ref()?.get(key)?.clone()))));
    map
}

/// In the live order, so that order alone is no difference.
fn finalizers(generated: &Application, live: &Application) -> Vec<String> {
    let is_of_hooks = |name: &String| HOOK_FINALIZERS.iter().any(|it| name.starts_with(it));
    let kept = live.finalizers().iter().filter(|it| is_of_hooks(it) || generated.finalizers().contains(it));
    let added = generated.finalizers().iter().filter(|it| !is_of_hooks(it) && !live.finalizers().contains(it));
    kept.chain(added).cloned().collect()
}

/// Adds a value and the maps around it. It replaces nothing, and brings back no list item just to hold a field.
fn insert(into: &mut Value, path: &[Step], value: &Value) -> Option<()> {
    match path {
        [] => {}
        [Step::Field(name)] => _ = into.as_object_mut()?.entry(name.clone()).or_insert_with(|| value.clone()),
        [Step::Index(index)] => {
            let items = into.as_array_mut()?;
            items.insert(items.len().min(*index), value.clone());
        }
        [Step::Index(index), rest @ ..] => insert(into.get_mut(*index)?, rest, value)?,
        [Step::Field(name), rest @ ..] => {
            let empty = if matches!(rest, [Step::Index(_), ..]) { json!([]) } else { json!({}) };
            insert(into.as_object_mut()?.entry(name.clone()).or_insert(empty), rest, value)?;
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::appset::sample::set;
    use crate::manifest::annotation::DELETION_APPROVED;
    use crate::sync::sample::app;

    fn patch(wanted: Value, live: Value, pointers: &[&str]) -> Option<Value> {
        let (set, mut live) = (set(json!({"preservedFields": {"labels": ["kept"]}})), app(live));
        live.metadata.owner_references = Some(plan::owners_with(&set, &live.metadata));
        let mut update = Update::new(&set, &app(wanted), &live);
        for pointer in pointers {
            let [live, wanted] = [&update.live, &update.wanted].map(|it| Vec::from_iter(json::resolve(it, pointer)));
            update.ignore(live, wanted);
        }
        update.patch().map(|it| it.merge)
    }

    #[test]
    fn strays_go_while_preserved_fields_and_the_status_stay() {
        let metadata = json!({
            "labels": {"kept": "live", "stray": "1"},
            "annotations": {DELETION_APPROVED: "now"},
            "finalizers": [HOOK_FINALIZERS[1]],
        });
        let live =
            json!({"metadata": metadata, "operation": {"sync": {}}, "status": {"health": {"status": "Healthy"}}});
        let wanted = json!({"metadata": {"labels": {"kept": "template"}}});
        assert_eq!(patch(wanted, live, &[]), Some(json!({"metadata": {"labels": {"stray": null}}})));
    }

    #[test]
    fn an_ignored_field_may_be_absent_on_either_side() {
        let automated = json!({"spec": {"syncPolicy": {"automated": {"prune": true}}}});
        assert_eq!(patch(automated.clone(), json!({}), &["/spec/syncPolicy/automated"]), None);
        assert_eq!(patch(json!({}), automated.clone(), &["/spec/syncPolicy/automated"]), None);
        assert!(patch(automated, json!({}), &[]).is_some());
    }

    #[test]
    fn an_ignored_field_outlasts_a_change_elsewhere_in_its_list() {
        let sources =
            |path, revision| json!({"spec": {"sources": [{"repoURL": "r", "path": path, "targetRevision": revision}]}});
        let found = patch(sources("new", "main"), sources("old", "fix"), &["/spec/sources/0/targetRevision"]);
        assert_eq!(found, Some(sources("new", "fix")));
    }

    #[test]
    fn a_free_app_is_adopted() {
        let patch = Update::new(&set(json!({})), &app(json!({})), &app(json!({}))).patch().unwrap().merge;
        assert_eq!(json::text(&patch, "/metadata/ownerReferences/0/uid"), "1");
    }
}
