//! What a sync would mean for workloads, and what would stand in its way.

use serde::Serialize;
use serde_json::Value;

use crate::cluster::ApiError;
use crate::explain::report::ObjectRef;
use crate::manifest::Key;
use crate::manifest::json::{self, Path};

const POD_SPECS: [&str; 3] = ["/spec/template/spec", "/spec/jobTemplate/spec/template/spec", "/spec"];

/// What a person wants to know before reading any diff.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Effects {
    pub refusals: Vec<Refusal>,
    /// The objects of which it is not known whether they would be accepted.
    pub unchecked: Vec<Refusal>,
    pub images: Vec<ImageChange>,
    /// The workloads whose pods would be replaced.
    pub restarts: Vec<ObjectRef>,
    /// Only a plan of a folder has any. Elsewhere they are among the diffs.
    pub moves: Vec<Move>,
    /// They join those of the preview.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// An object that a sync could not apply, and why.
#[derive(Clone, Debug, Serialize)]
pub struct Refusal {
    pub object: ObjectRef,
    pub reason: String,
}

/// A container that would run another image.
#[derive(Clone, Debug, Serialize)]
pub struct ImageChange {
    pub object: ObjectRef,
    pub container: String,
    pub from: String,
    pub to: String,
}

/// An object that another app would take over.
#[derive(Clone, Debug, Serialize)]
pub struct Move {
    pub object: ObjectRef,
    pub to: String,
}

impl Effects {
    /// `paths` are where the two sides differ.
    pub fn note_update(&mut self, key: &Key, live: &Value, desired: &Value, paths: &[Path]) {
        let before = images(live);
        for (container, to) in images(desired) {
            if let Some((_, from)) = before.iter().find(|(name, image)| *name == container && *image != to) {
                let [container, from, to] = [container, *from, to].map(str::to_owned);
                self.images.push(ImageChange { object: key.into(), container, from, to });
            }
        }
        let rolls = ["Deployment", "StatefulSet", "DaemonSet"].iter().any(|kind| key.is("apps", kind))
            && json::text(desired, "/spec/updateStrategy/type") != "OnDelete";
        if rolls && paths.iter().any(|path| json::pointer(path).starts_with("/spec/template/")) {
            self.restarts.push(key.into());
        }
    }

    /// Takes in the error of a dry run.
    pub fn note_failure(&mut self, key: &Key, error: &ApiError, is_new: bool) {
        let reason = error.to_string();
        match (error, error.code()) {
            _ if error.is_outage() => self.leave_unchecked(key, reason),
            // It is about the rights of whoever asks, and not about the object.
            (_, Some(403)) if reason.contains("User \"") => self.leave_unchecked(key, reason),
            // What it needs, such as a ServiceAccount, may be new too.
            (_, Some(403 | 404)) if is_new && ["found", "not exist"].iter().any(|it| reason.contains(it)) => {}
            (ApiError::NotSent(_), _) | (_, Some(400 | 403 | 413 | 422 | 500..)) => self.refuse(key, reason),
            _ => self.leave_unchecked(key, reason),
        }
    }

    /// An object is listed once, with its first reason.
    pub fn refuse(&mut self, key: &Key, reason: String) {
        let object = ObjectRef::from(key);
        self.unchecked.retain(|it| it.object != object);
        if self.refusals.iter().all(|it| it.object != object) {
            self.refusals.push(Refusal { object, reason });
        }
    }

    pub fn leave_unchecked(&mut self, key: &Key, reason: String) {
        let object = ObjectRef::from(key);
        if self.refusals.iter().chain(&self.unchecked).all(|it| it.object != object) {
            self.unchecked.push(Refusal { object, reason });
        }
    }

    pub fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.warnings.extend(other.warnings);
        self.unchecked.extend(other.unchecked);
        self.refusals.extend(other.refusals);
        self.images.extend(other.images);
        self.restarts.extend(other.restarts);
        self.moves.extend(other.moves);
    }

    /// The texts that may quote a manifest, to be masked.
    pub fn texts(&mut self) -> Vec<&mut String> {
        let images = self.images.iter_mut().flat_map(|it| [&mut it.container, &mut it.from, &mut it.to]);
        self.refusals
            .iter_mut()
            .chain(&mut self.unchecked)
            .map(|it| &mut it.reason)
            .chain(images)
            .chain(&mut self.warnings)
            .collect()
    }
}

/// Each container's name and image.
fn images(object: &Value) -> Vec<(&str, &str)> {
    let specs = POD_SPECS.iter().filter_map(|pointer| object.pointer(pointer));
    let containers = specs.flat_map(|spec| [&spec["initContainers"], &spec["containers"]]).filter_map(Value::as_array);
    containers.flatten().filter_map(|it| Some((it["name"].as_str()?, it["image"].as_str()?))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::diff::compare::differences;

    #[test]
    fn a_new_image_restarts_a_deployment_and_more_replicas_do_not() {
        let web = |replicas: i32, image: &str| json!({"spec": {"replicas": replicas, "template": {"spec": {"containers": [{"name": "main", "image": image}]}}}});
        let effects = |desired: Value| {
            let (mut effects, live, key) =
                (Effects::default(), web(1, "a:1"), Key::new("apps", "Deployment", "", "web"));
            effects.note_update(&key, &live, &desired, &differences(&desired, &live, &[]));
            (Vec::from_iter(effects.images.iter().map(|it| format!("{} {}", it.from, it.to))), effects.restarts.len())
        };
        assert_eq!(effects(web(1, "a:2")), (vec!["a:1 a:2".to_owned()], 1));
        assert_eq!(effects(web(2, "a:1")), (vec![], 0));
    }
}
