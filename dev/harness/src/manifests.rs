//! Small manifests, and chainable changes to them: `job("migrate").hook("PreSync").image("hold").wave(-1)`.
//!
//! The start of a pod's image, or else of its name, says what becomes of it: `fail` fails, `hold` stays Pending and
//! `unpullable` sits in ImagePullBackOff; [`Scenario::release`](crate::Scenario::release) ends the last two.
//! Any other pod becomes ready, or succeeds.

use serde_json::{Value, json};

use crate::must;

/// Changes to a manifest.
pub trait Manifest: Sized {
    /// Applies a merge patch: maps are merged, lists are replaced and a null removes its key.
    fn merge(self, patch: Value) -> Self;

    /// Sets the image of a Pod's or a workload's first container.
    fn image(self, image: &str) -> Self;

    /// Sets `metadata.namespace`.
    fn in_namespace(self, namespace: &str) -> Self {
        self.merge(json!({"metadata": {"namespace": namespace}}))
    }

    /// Sets a label.
    fn label(self, key: &str, value: &str) -> Self {
        self.merge(json!({"metadata": {"labels": {key: value}}}))
    }

    /// Sets an annotation.
    fn annotate(self, key: &str, value: &str) -> Self {
        self.merge(json!({"metadata": {"annotations": {key: value}}}))
    }

    /// Puts it in a sync wave.
    fn wave(self, wave: i32) -> Self {
        self.annotate("argocd.argoproj.io/sync-wave", &wave.to_string())
    }

    /// Makes it a hook of these phases, separated by commas.
    fn hook(self, phases: &str) -> Self {
        self.annotate("argocd.argoproj.io/hook", phases)
    }

    /// Sets a hook's delete policies, separated by commas.
    fn delete_policy(self, policies: &str) -> Self {
        self.annotate("argocd.argoproj.io/hook-delete-policy", policies)
    }

    /// Sets its sync options, separated by commas.
    fn sync_options(self, options: &str) -> Self {
        self.annotate("argocd.argoproj.io/sync-options", options)
    }

    /// Sets one key of a ConfigMap's `data`.
    fn data(self, key: &str, value: &str) -> Self {
        self.merge(json!({"data": {key: value}}))
    }

    /// Merges into `spec`.
    fn spec(self, patch: Value) -> Self {
        self.merge(json!({"spec": patch}))
    }
}

impl Manifest for Value {
    fn merge(mut self, patch: Value) -> Self {
        json_patch::merge(&mut self, &patch);
        self
    }

    fn image(mut self, image: &str) -> Self {
        let pod = if self["kind"] == "Pod" { &mut self } else { &mut self["spec"]["template"] };
        pod["spec"]["containers"][0]["image"] = image.into();
        self
    }
}

/// Manifests as the documents of one YAML file.
pub fn to_yaml(manifests: &[Value]) -> String {
    let document =
        |manifest: &Value| must(serde_saphyr::to_string(manifest).map_err(|error| anyhow::anyhow!("{error}")));
    manifests.iter().map(document).collect::<Vec<_>>().join("---\n")
}

/// An object with nothing but a name.
pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

/// A Namespace.
pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name)
}

/// A ConfigMap with `key: value`.
pub fn config_map(name: &str) -> Value {
    object("v1", "ConfigMap", name).data("key", "value")
}

/// A Secret with `password` in its `stringData`.
pub fn secret(name: &str, password: &str) -> Value {
    object("v1", "Secret", name).merge(json!({"stringData": {"password": password}}))
}

/// The Secret that gives the controller a repository's settings, such as `url`, `username` and `password`.
pub fn repository_secret(name: &str, settings: Value) -> Value {
    let secret = object("v1", "Secret", name).label("argocd.argoproj.io/secret-type", "repository");
    secret.merge(json!({"stringData": settings}))
}

/// A ClusterIP Service on port 80.
pub fn service(name: &str) -> Value {
    object("v1", "Service", name).spec(json!({"selector": {"app": name}, "ports": [{"port": 80}]}))
}

/// A PersistentVolumeClaim. Nothing binds it, so it stays Pending.
pub fn pvc(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", name).spec(spec)
}

/// A Pod that runs once.
pub fn pod(name: &str) -> Value {
    object("v1", "Pod", name).merge(pod_template(name)).spec(json!({"restartPolicy": "Never"}))
}

/// A Deployment with one replica.
pub fn deployment(name: &str) -> Value {
    let spec = json!({"replicas": 1, "selector": {"matchLabels": {"app": name}}, "template": pod_template(name)});
    object("apps/v1", "Deployment", name).spec(spec)
}

/// A Job that is not tried again.
pub fn job(name: &str) -> Value {
    let template = pod_template(name).spec(json!({"restartPolicy": "Never"}));
    object("batch/v1", "Job", name).spec(json!({"backoffLimit": 0, "template": template}))
}

/// A Job that is a hook of these phases.
pub fn hook(name: &str, phases: &str) -> Value {
    job(name).hook(phases)
}

/// The definition of `GROUP/v1/Widget`, a namespaced kind that admits any field.
pub fn widget_crd(group: &str) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("widgets.{group}")).spec(json!({
        "group": group,
        "names": {"kind": "Widget", "plural": "widgets"},
        "scope": "Namespaced",
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    }))
}

/// A Widget with `spec.size: 1`.
pub fn widget(group: &str, name: &str) -> Value {
    object(&format!("{group}/v1"), "Widget", name).spec(json!({"size": 1}))
}

/// An AppProject that permits every repository, destination and namespaced kind.
pub fn project(name: &str) -> Value {
    let spec = json!({"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}]});
    object("argoproj.io/v1alpha1", "AppProject", name).spec(spec)
}

fn pod_template(name: &str) -> Value {
    json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "main", "image": "ok"}]}})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_add_up() {
        let job = hook("migrate", "PreSync").wave(-1).image("hold");
        let annotations = json!({"argocd.argoproj.io/hook": "PreSync", "argocd.argoproj.io/sync-wave": "-1"});
        assert_eq!(job["metadata"]["annotations"], annotations);
        assert_eq!(job["spec"]["template"]["spec"]["containers"], json!([{"name": "main", "image": "hold"}]));
        assert_eq!(pod("once").image("fail")["spec"]["containers"][0]["image"], "fail");
    }

    #[test]
    fn each_manifest_is_a_document() {
        assert_eq!(to_yaml(&[json!({"a": 1}), json!({"b": "c"})]), "a: 1\n---\nb: c\n");
    }
}
