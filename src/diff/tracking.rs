//! The label and the annotation that say which app a live object belongs to.

use serde_json::Value;

use super::{MANIFEST_MANAGER, fields};
use crate::manifest::annotation::{INSTALLATION_ID, TRACKING_ID};
use crate::manifest::json::map_at;
use crate::manifest::{Key, Object, hook};
use crate::settings::{Tracking, TrackingMethod};

const LABEL_LIMIT: usize = 63;

/// Marks a manifest as this app's. A cluster-scoped object is named with the destination's namespace.
pub fn stamp(manifest: &mut Value, key: &Key, instance: &str, destination: &str, tracking: &Tracking) {
    let mut set = |map, name: &str, value: &str| {
        map_at(manifest, &["metadata", map]).insert(name.into(), value.into());
    };
    if tracking.method == TrackingMethod::Label {
        return set("labels", &tracking.label_key, instance);
    }
    let namespace = if key.namespace().is_empty() { destination } else { key.namespace() };
    set("annotations", TRACKING_ID, &format!("{instance}:{}/{}:{namespace}/{}", key.group(), key.kind(), key.name()));
    if !tracking.installation_id.is_empty() {
        set("annotations", INSTALLATION_ID, &tracking.installation_id);
    }
    if tracking.method == TrackingMethod::AnnotationAndLabel {
        let cut = &instance[..instance.floor_char_boundary(LABEL_LIMIT)];
        set("labels", &tracking.label_key, cut.trim_end_matches(|c: char| !c.is_ascii_alphanumeric()));
    }
}

/// The instance name of the app that this object is marked for.
pub fn app_of<'a>(live: &'a Object, tracking: &Tracking) -> Option<&'a str> {
    if tracking.method == TrackingMethod::Label {
        return live.label(&tracking.label_key);
    }
    let ours = live.annotation(INSTALLATION_ID).unwrap_or_default() == tracking.installation_id;
    parse_id(live).filter(|_| ours).map(|(instance, _)| instance)
}

/// The app that may delete this object: the one it is marked for, unless another object owns it.
pub fn manager_of<'a>(live: &'a Object, tracking: &Tracking) -> Option<&'a str> {
    app_of(live, tracking).filter(|_| live.owners().is_empty())
}

/// Whether the marks were copied from another object, as replicators and controllers do. Needs the whole object.
pub fn is_borrowed(live: &Object, tracking: &Tracking) -> bool {
    if is_made_by_a_controller(live) {
        return true;
    }
    if tracking.method == TrackingMethod::Label {
        return false;
    }
    let key = live.key();
    parse_id(live).is_none_or(|(_, named)| {
        // A hook is marked before it is given its generated name.
        let same_name = named.name() == key.name() || (named.name().is_empty() && hook::is_hook(live));
        let same_namespace = key.namespace().is_empty() || named.namespace() == key.namespace();
        !(same_name && same_namespace && key.is(named.group(), named.kind()))
    })
}

/// Some objects inherit labels but get no owner reference. A StatefulSet's claims are among them.
fn is_made_by_a_controller(live: &Object) -> bool {
    let key = live.key();
    let may_inherit = key.is("", "Endpoints")
        || key.is("", "PersistentVolumeClaim")
        || key.is("operators.coreos.com", "ClusterServiceVersion")
        || (key.is_secret() && live.annotation("kubernetes.io/service-account.uid").is_some());
    let was_synced = || fields::entries(&live.value()).iter().any(|entry| entry["manager"] == MANIFEST_MANAGER);
    may_inherit && live.annotation(TRACKING_ID).is_none() && !was_synced()
}

fn parse_id(live: &Object) -> Option<(&str, Key)> {
    fn halves(part: &str) -> Option<(&str, &str)> {
        part.split_once('/').filter(|(_, second)| !second.contains('/'))
    }
    let mut parts = live.annotation(TRACKING_ID)?.splitn(3, ':');
    let instance = parts.next()?;
    let ((group, kind), (namespace, name)) = (halves(parts.next()?)?, halves(parts.next()?)?);
    Some((instance, Key::new(group, kind, namespace, name)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};

    fn stamped(object: &Object, instance: &str, tracking: &Tracking) -> Object {
        let mut value = object.value();
        stamp(&mut value, object.key(), instance, "home", tracking);
        Object::new(&value).unwrap()
    }

    fn by(method: TrackingMethod) -> Tracking {
        Tracking { method, ..Tracking::default() }
    }

    #[test]
    fn a_cluster_scoped_object_is_named_with_the_destination_and_colons_survive() {
        let live = stamped(&object("Namespace", "a:b", &[]), "web", &Tracking::default());
        assert_eq!(live.annotation(TRACKING_ID), Some("web:/Namespace:home/a:b"));
        assert!(!is_borrowed(&live, &Tracking::default()));
    }

    #[test]
    fn a_copy_is_borrowed_and_an_owned_object_has_no_manager() {
        let tracking = Tracking::default();
        let live = stamped(&object("Secret", "a", &[]), "web", &tracking);
        assert!(is_borrowed(&patched(&live, json!({"metadata": {"namespace": "other"}})), &tracking));
        assert_eq!(manager_of(&patched(&live, json!({"metadata": {"ownerReferences": [{}]}})), &tracking), None);
    }

    #[test]
    fn another_installations_marks_do_not_count() {
        let other = Tracking { installation_id: "other".into(), ..Tracking::default() };
        let live = stamped(&object("Secret", "a", &[]), "web", &other);
        assert_eq!((app_of(&live, &other), app_of(&live, &Tracking::default())), (Some("web"), None));
    }

    #[test]
    fn the_label_beside_an_annotation_is_cut_to_a_valid_value() {
        let tracking = by(TrackingMethod::AnnotationAndLabel);
        let live = stamped(&object("Secret", "a", &[]), &format!("{}-tail", "a".repeat(62)), &tracking);
        assert_eq!(live.label(&tracking.label_key), Some("a".repeat(62).as_str()));
    }

    #[test]
    fn a_claim_that_only_inherited_the_label_is_borrowed() {
        let tracking = by(TrackingMethod::Label);
        let claim = stamped(&object("PersistentVolumeClaim", "data-db-0", &[]), "web", &tracking);
        assert!(is_borrowed(&claim, &tracking));
        let synced = patched(&claim, json!({"metadata": {"managedFields": [{"manager": MANIFEST_MANAGER}]}}));
        assert!(!is_borrowed(&synced, &tracking));
    }
}
