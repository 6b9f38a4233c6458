//! Kubernetes objects, their keys and annotations, and reading YAML as Kubernetes does.

pub mod annotation;
mod body;
pub mod hook;
pub mod json;
mod key;
mod object;
pub mod patch;
pub mod secrets;
pub mod yaml;

pub use body::{Extent, Spool, use_spool};
pub use key::{Gvk, Key};
pub use object::{InvalidObject, Object, Owner};

/// Objects for unit tests.
#[cfg(test)]
pub(crate) mod sample {
    use serde_json::{Map, Value, json};

    use super::Object;

    /// An object in the namespace `prod`. An annotation's name without a slash is Argo CD's.
    pub fn object(kind: &str, name: &str, annotations: &[(&str, &str)]) -> Object {
        let full = |name: &str| if name.contains('/') { name.into() } else { format!("argocd.argoproj.io/{name}") };
        let annotations: Map<_, _> = annotations.iter().map(|(name, value)| (full(name), json!(value))).collect();
        let (api_version, namespace) = match kind {
            "Namespace" => ("v1", ""),
            "CustomResourceDefinition" => ("apiextensions.k8s.io/v1", ""),
            "Application" | "AppProject" => ("argoproj.io/v1alpha1", "argocd"),
            _ => ("v1", "prod"),
        };
        let metadata = json!({"name": name, "namespace": namespace, "annotations": annotations});
        Object::new(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})).unwrap()
    }

    /// The object after a merge patch.
    pub fn patched(object: &Object, patch: Value) -> Object {
        let mut value = object.value();
        json_patch::merge(&mut value, &patch);
        Object::new(&value).unwrap()
    }
}
