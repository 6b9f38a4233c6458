//! Fields whose live value may differ from Git's.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::counterparts::Counterparts;
use super::fields::FieldSet;
use crate::api::IgnoreDifferences;
use crate::base::glob;
use crate::manifest::Object;
use crate::manifest::annotation::{INSTALLATION_ID, TRACKING_ID};
use crate::manifest::json::{self, Path, Step};
use crate::settings::{Settings, TrackingMethod};

/// How an ignore rule names fields.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Selector<'a> {
    Pointer(&'a str),
    /// The caller evaluates these, outside this process.
    Jq(&'a str),
}

/// The rules of the app and of argocd-cm that apply to one object.
#[derive(Debug, Default, Hash)]
pub struct Rules<'a> {
    pub selectors: Vec<Selector<'a>>,
    managers: Vec<&'a str>,
}

impl<'a> Rules<'a> {
    pub fn new(target: &Object, of_app: &'a [IgnoreDifferences], settings: &'a Settings) -> Self {
        let key = target.key();
        let is_any_or = |wanted: &str, found: &str| wanted.is_empty() || wanted == found;
        let mut rules = Self::default();
        for rule in of_app {
            let kind_matches = glob::matches(&rule.group, key.group()) && glob::matches(&rule.kind, key.kind());
            if kind_matches && is_any_or(&rule.name, key.name()) && is_any_or(&rule.namespace, key.namespace()) {
                rules.add(&rule.json_pointers, &rule.jq_path_expressions, &rule.managed_fields_managers);
            }
        }
        for rule in settings.ignore_rules(key.group(), key.kind()) {
            rules.add(&rule.json_pointers, &rule.jq_path_expressions, &rule.managed_fields_managers);
        }
        if settings.compare.ignore_aggregated_roles
            && key.is("rbac.authorization.k8s.io", "ClusterRole")
            && target.value()["aggregationRule"].is_object()
        {
            rules.selectors.push(Selector::Pointer("/rules"));
        }
        rules
    }

    fn add(&mut self, pointers: &'a [String], expressions: &'a [String], managers: &'a [String]) {
        self.selectors.extend(pointers.iter().map(|pointer| Selector::Pointer(pointer)));
        self.selectors.extend(expressions.iter().map(|expression| Selector::Jq(expression)));
        self.managers.extend(managers.iter().map(String::as_str));
    }

    pub fn is_empty(&self) -> bool {
        self.selectors.is_empty() && self.managers.is_empty()
    }

    /// Gives `wanted` the live value of each field that it sets and a trusted manager owns.
    pub fn trust_managers(&self, live: &Value, wanted: &mut Value) {
        let trusted =
            |entry: &Value| entry["subresource"] != "status" && self.managers.iter().any(|it| entry["manager"] == *it);
        FieldSet::owned(live, trusted).copy_shared(live, wanted);
    }
}

/// The marks in which an object that is still tracked by the instance label may differ.
pub fn older_marks(live: &Object, target: &Object, settings: &Settings) -> Vec<Path> {
    let tracking = &settings.tracking;
    let mut paths = Vec::new();
    if tracking.method != TrackingMethod::Label && live.label(&tracking.label_key).is_some() {
        if live.annotation(TRACKING_ID).is_none() {
            paths.extend([TRACKING_ID, INSTALLATION_ID].map(|name| json::fields(&["metadata", "annotations", name])));
        }
        if target.label(&tracking.label_key).is_none() {
            paths.push(json::fields(&["metadata", "labels", &tracking.label_key]));
        }
    }
    paths
}

/// Makes an apply of `target` leave the ignored fields as they are: each takes its live value, or goes if it has none.
pub fn respect(target: &mut Value, live: &Value, in_target: Vec<Path>, in_live: &[Path]) {
    let keys = FieldSet::owned(live, |_| true);
    let original = target.clone();
    let (mut additions, mut in_git) = (Vec::new(), Counterparts::of_live(live, &original, &keys));
    for path in in_live.iter().filter(|path| may_copy(path)) {
        let Some((value, (last, parent))) = json::get(live, path).zip(path.split_last()) else { continue };
        match in_git.find(path) {
            Some((there, _)) => json::get_mut(target, &there).into_iter().for_each(|slot| *slot = value.clone()),
            None => additions.extend(in_git.find(parent).map(|it| (it, last, value))),
        }
    }
    let mut contents: HashMap<Path, HashSet<Value>> = HashMap::new();
    for ((parent, keyed), last, value) in additions {
        match (json::get_mut(target, &parent), last) {
            (Some(Value::Object(map)), Step::Field(name)) => drop(map.insert(name.clone(), value.clone())),
            // An item of a keyed list stays by itself; an atomic list is replaced whole.
            (Some(Value::Array(list)), Step::Index(_)) if !keyed => {
                let content = contents.entry(parent).or_insert_with(|| list.iter().cloned().collect());
                list.extend(content.insert(value.clone()).then(|| value.clone()));
            }
            _ => {}
        }
    }
    let mut in_cluster = Counterparts::of_target(&original, live, &keys);
    let absent = |path: &Path| {
        // A new list item has no live value to keep, so it is created as Git has it.
        let item = path.iter().rposition(|step| matches!(step, Step::Index(_))).filter(|at| at + 1 < path.len());
        let mut exists = |path: &[Step]| in_cluster.find(path).is_some();
        may_copy(path) && !exists(path) && item.is_none_or(|at| exists(&path[..=at]))
    };
    json::remove_all(target, in_target.into_iter().filter(absent).collect());
}

/// Status and the server's own metadata are not ours to send, and the tracking mark must stay.
fn may_copy(path: &[Step]) -> bool {
    let is =
        |at: usize, names: &[&str]| matches!(path.get(at), Some(Step::Field(name)) if names.contains(&name.as_str()));
    if is(0, &["metadata"]) {
        return is(1, &["labels", "annotations", "finalizers"]) && path.len() > 2 && !is(2, &[TRACKING_ID]);
    }
    !path.is_empty() && !is(0, &["status", "apiVersion", "kind"])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::object;

    fn respected(mut target: Value, live: Value, pointers: &[&str]) -> Value {
        let paths = |value: &Value| pointers.iter().filter_map(|it| json::resolve(value, it)).collect::<Vec<_>>();
        let in_target = paths(&target);
        respect(&mut target, &live, in_target, &paths(&live));
        target
    }

    #[test]
    fn an_omitted_group_means_core_and_names_are_exact() {
        let settings = Settings::default();
        for (group, name, applies) in [("", "", true), ("*", "a", true), ("apps", "", false), ("", "a*", false)] {
            let rule = IgnoreDifferences {
                group: group.into(),
                kind: "Config*".into(),
                name: name.into(),
                json_pointers: vec!["/data".into()],
                ..Default::default()
            };
            assert_eq!(
                !Rules::new(&object("ConfigMap", "a", &[]), &[rule], &settings).is_empty(),
                applies,
                "{group} {name}"
            );
        }
    }

    #[test]
    fn ignored_fields_follow_their_item_and_a_new_item_keeps_gits_value() {
        let target = json!({"spec": [{"name": "new", "weight": 1}, {"name": "old", "weight": 1, "host": "git"}]});
        let live = json!({"spec": [{"name": "old", "weight": 9, "host": "live"}]});
        assert_eq!(
            respected(target, live, &["/spec/0/weight", "/spec/1/weight"]),
            json!({"spec": [{"name": "new", "weight": 1}, {"name": "old", "weight": 9, "host": "git"}]})
        );
    }

    #[test]
    fn ignored_fields_follow_their_key_through_a_list_of_thousands() {
        let port = |number: usize, weight: usize| json!({"port": number, "weight": weight});
        let owned: serde_json::Map<_, _> =
            (0..5000).map(|at| (format!(r#"k:{{"port":{at}}}"#), json!({"f:weight": {}}))).collect();
        let live = json!({
            "metadata": {"managedFields": [{"fieldsV1": {"f:spec": owned}}]},
            "spec": (0..5000).map(|at| port(at, at)).collect::<Value>(),
        });
        let target = json!({"spec": (0..5000).rev().map(|at| port(at, 1)).collect::<Value>()});
        let pointers: Vec<String> = (0..5000).map(|at| format!("/spec/{at}/weight")).collect();
        let result = respected(target, live, &pointers.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(result["spec"], (0..5000).rev().map(|at| port(at, at)).collect::<Value>());
    }

    #[test]
    fn an_ignored_item_of_an_atomic_list_is_added_once() {
        let (target, live) = (json!({"spec": ["b"]}), json!({"spec": ["a", "b", "c", "c"]}));
        assert_eq!(respected(target, live, &["/spec/1", "/spec/2", "/spec/3"]), json!({"spec": ["b", "c"]}));
    }

    #[test]
    fn a_field_that_live_lacks_goes_and_status_is_never_copied() {
        let live = json!({"spec": {"theirs": 2}, "status": {"a": 1}});
        let pointers = ["/spec/ours", "/spec/theirs", "/status"];
        assert_eq!(respected(json!({"spec": {"ours": 1}}), live, &pointers), json!({"spec": {"theirs": 2}}));
    }
}
