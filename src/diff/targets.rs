//! Turns rendered manifests into what is sent to the cluster.

use std::collections::HashMap;

use super::generated::{self, Variation};
use super::normalize::normalize;
use super::tracking;
use crate::api::{Condition, ConditionType};
use crate::base::fingerprint;
use crate::manifest::json::{self, map_at};
use crate::manifest::{Key, Object};
use crate::settings::Settings;

/// An app's manifests, placed, marked and without repeats.
#[derive(Clone, Default)]
pub struct Targets {
    pub objects: Vec<Object>,
    /// The kinds that CRDs among the manifests define, sorted by group and kind.
    pub defined: Vec<DefinedKind>,
    pub conditions: Vec<Condition>,
    /// The fields that differ from one render to the next, by position in `objects`.
    pub generated: Vec<Variation>,
    /// Keys of Secrets that were generated and are no longer rendered, as JSON pointers. They stay.
    pub retained: Vec<(Key, String)>,
    /// A digest of the objects as they were rendered.
    pub digest: u64,
    /// For each of `objects`, the digest of the manifest that it was made from.
    pub manifests: Vec<u64>,
}

/// A kind that a CRD among the manifests defines.
#[derive(Clone)]
pub struct DefinedKind {
    pub crd: Key,
    pub group: String,
    pub kind: String,
    pub namespaced: bool,
}

/// The app that the manifests belong to, and the cluster and namespace that they go to.
pub struct Placement<'a> {
    pub instance: &'a str,
    pub server: &'a str,
    pub namespace: &'a str,
    pub settings: &'a Settings,
}

impl Targets {
    /// `is_namespaced` answers from discovery, and is `None` for a kind that the cluster does not serve.
    /// `earlier` was made for the same placement and scopes, and lends the objects of the manifests that it shares.
    pub fn with_generated(
        manifests: &[Object],
        generated: &[Variation],
        placement: &Placement,
        earlier: Option<&Self>,
        is_namespaced: impl Fn(&Object) -> Option<bool>,
    ) -> Self {
        let prepared: HashMap<_, _> = earlier.iter().flat_map(|it| it.manifests.iter().zip(&it.objects)).collect();
        let mut targets = Self { defined: manifests.iter().filter_map(defined_kind).collect(), ..Self::default() };
        targets.defined.sort_by(|a, b| (&a.group, &a.kind).cmp(&(&b.group, &b.kind)));
        let mut seen: HashMap<Key, (usize, usize)> = HashMap::new();
        // For each target, the position of its manifest.
        let mut origins = Vec::new();
        for (origin, manifest) in manifests.iter().enumerate() {
            let defined = targets.definition(manifest.key()).map(|it| it.namespaced);
            let target = match prepared.get(&manifest.digest()) {
                Some(&same) if defined.is_none() => Ok(same.clone()),
                _ => prepare(manifest, placement, is_namespaced(manifest).or(defined)),
            };
            let target = match target {
                Ok(target) => target,
                Err(condition) => {
                    targets.conditions.push(condition);
                    continue;
                }
            };
            match seen.get_mut(target.key()).filter(|_| !target.key().name().is_empty()) {
                Some((position, count)) => {
                    *count += 1;
                    (targets.objects[*position], origins[*position]) = (target, origin);
                }
                None => {
                    seen.insert(target.key().clone(), (targets.objects.len(), 1));
                    targets.objects.push(target);
                    origins.push(origin);
                }
            }
        }
        targets.conditions.extend(seen.iter().filter(|(_, (_, count))| *count > 1).map(|(key, (_, count))| {
            let message = format!("Resource {key} appeared {count} times among application resources.");
            Condition::new(ConditionType::RepeatedResourceWarning, message)
        }));
        let placed =
            |it: &Variation| Some(Variation { object: origins.iter().position(|at| *at == it.object)?, ..it.clone() });
        targets.generated = generated.iter().filter_map(placed).collect();
        targets.manifests = origins.iter().map(|at| manifests[*at].digest()).collect();
        targets.digest = digest(&targets.objects);
        targets
    }

    /// With the live values of the generated fields.
    pub fn keeping(&self, cluster: &generated::Cluster) -> Self {
        let mut kept = self.clone();
        generated::keep(&mut kept.objects, &self.generated, cluster);
        kept
    }

    /// Gives a Secret those of its live keys at `pointers` that its manifest has dropped. Nothing else has their values.
    pub fn retain(&mut self, live: &Object, pointers: &[String]) {
        let Some(target) = self.objects.iter_mut().find(|it| it.key() == live.key() && it.key().is_secret()) else {
            return;
        };
        let (mut manifest, stored, before) = (target.value(), live.value(), self.retained.len());
        for pointer in pointers {
            let name = pointer.strip_prefix("/data/").filter(|name| manifest["data"][name].is_null());
            if let Some((name, value)) = name.zip(stored.pointer(pointer)) {
                map_at(&mut manifest, &["data"]).insert(name.into(), value.clone());
                self.retained.push((live.key().clone(), pointer.clone()));
            }
        }
        if self.retained.len() > before {
            *target = Object::new(&manifest).unwrap_or_else(|_| target.clone());
        }
    }

    /// The fields that keep their live values, each as the key of its object and a JSON pointer.
    pub fn generated_fields(&self) -> impl Iterator<Item = (&Key, String)> {
        let rendered =
            self.generated.iter().filter_map(|it| Some((self.objects.get(it.object)?.key(), json::pointer(&it.path))));
        rendered.chain(self.retained.iter().map(|(key, pointer)| (key, pointer.clone())))
    }

    pub fn definition(&self, key: &Key) -> Option<&DefinedKind> {
        let at = self.defined.partition_point(|it| (it.group.as_str(), it.kind.as_str()) < (key.group(), key.kind()));
        self.defined.get(at).filter(|defined| key.is(&defined.group, &defined.kind))
    }
}

/// A digest of the objects that does not depend on their order.
pub fn digest<'a>(objects: impl IntoIterator<Item = &'a Object>) -> u64 {
    let mut digests: Vec<u64> = objects.into_iter().map(Object::digest).collect();
    digests.sort_unstable();
    fingerprint(&digests)
}

fn defined_kind(manifest: &Object) -> Option<DefinedKind> {
    let crd = manifest.key().is_crd().then(|| manifest.value())?;
    Some(DefinedKind {
        crd: manifest.key().with_namespace(""),
        group: json::text(&crd, "/spec/group").into(),
        kind: json::text(&crd, "/spec/names/kind").into(),
        namespaced: json::text(&crd, "/spec/scope") != "Cluster",
    })
}

fn prepare(manifest: &Object, placement: &Placement, namespaced: Option<bool>) -> Result<Object, Condition> {
    let written = manifest.key();
    if placement.settings.is_excluded(written.group(), written.kind(), placement.server) {
        let (group, kind, name) = (written.group(), written.kind(), written.name());
        let message = format!("Resource {group}/{kind} {name} is excluded in the settings");
        return Err(Condition::new(ConditionType::ExcludedResourceWarning, message));
    }
    let key = written.with_namespace(match (namespaced, written.namespace()) {
        (Some(false), _) => "",
        (_, "") => placement.namespace,
        (_, namespace) => namespace,
    });
    let invalid = |message| Condition::new(ConditionType::InvalidSpecError, message);
    if namespaced == Some(true) && key.namespace().is_empty() {
        let (name, gvk) = (key.name(), manifest.gvk());
        return Err(invalid(format!("Namespace for {name} {gvk} is missing. Set spec.destination.namespace.")));
    }
    let mut value = manifest.value();
    normalize(&mut value);
    let metadata = map_at(&mut value, &["metadata"]);
    match key.namespace() {
        "" => metadata.remove("namespace"),
        namespace => metadata.insert("namespace".into(), namespace.into()),
    };
    // An unmarked CRD is never pruned, and so never takes every object of its kind with it.
    if !key.is_crd() {
        tracking::stamp(&mut value, &key, placement.instance, placement.namespace, &placement.settings.tracking);
    }
    Object::new(&value).map_err(|error| invalid(format!("{} is invalid: {error}", key.describe())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::annotation::TRACKING_ID;
    use crate::manifest::sample::{object, patched};

    fn targets(manifests: &[Object], namespace: &str, namespaced: Option<bool>) -> Targets {
        let placement = Placement { instance: "web", server: "here", namespace, settings: &Settings::default() };
        let is_namespaced = |manifest: &Object| if manifest.key().is_crd() { Some(false) } else { namespaced };
        Targets::with_generated(manifests, &[], &placement, None, is_namespaced)
    }

    fn unplaced(kind: &str) -> Object {
        patched(&object(kind, "a", &[]), json!({"metadata": {"namespace": null}}))
    }

    #[test]
    fn of_two_manifests_that_land_on_one_key_the_last_wins() {
        let second = patched(&object("ConfigMap", "a", &[]), json!({"data": {"from": "second"}}));
        let targets = targets(&[unplaced("ConfigMap"), second], "prod", Some(true));
        assert_eq!(targets.objects.len(), 1);
        assert_eq!(targets.objects[0].value()["data"]["from"], "second");
        assert_eq!(targets.conditions[0].kind, ConditionType::RepeatedResourceWarning);
    }

    #[test]
    fn a_crd_is_not_marked_and_tells_the_scope_of_its_kind() {
        let spec = json!({"spec": {"group": "", "names": {"kind": "Widget"}, "scope": "Cluster"}});
        let crd = patched(&object("CustomResourceDefinition", "widgets", &[]), spec);
        let targets = targets(&[crd, object("Widget", "a", &[])], "prod", None);
        assert_eq!(targets.objects[0].annotation(TRACKING_ID), None);
        assert_eq!(targets.objects[1].key().namespace(), "");
    }

    #[test]
    fn each_kind_finds_its_own_crd() {
        let crd =
            |kind| patched(&object("CustomResourceDefinition", kind, &[]), json!({"spec": {"names": {"kind": kind}}}));
        let targets = targets(&["D", "A", "C"].map(crd), "prod", None);
        let found = |kind| targets.definition(&Key::new("", kind, "", "x")).map(|it| it.crd.name());
        assert_eq!(["A", "B", "C", "D", "E"].map(found), [Some("A"), None, Some("C"), Some("D"), None]);
    }

    #[test]
    fn a_namespaced_object_with_nowhere_to_go_is_an_error() {
        assert_eq!(targets(&[unplaced("Secret")], "", Some(true)).conditions[0].kind, ConditionType::InvalidSpecError);
    }

    #[test]
    fn string_data_wins_over_data_and_nulls_go() {
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"uid": "x", "labels": null},
            "data": {"a": "b2xk", "empty": null}, "stringData": {"a": "new"}});
        normalize(&mut secret);
        assert_eq!(
            secret,
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {}, "data": {"a": "bmV3", "empty": ""}})
        );
    }
}
