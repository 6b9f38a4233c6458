//! The CustomResourceDefinitions.

use kube::CustomResourceExt;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{AppProject, AppProjectStatus, ApplicationStatus, DeclaredApplication, Operation};
use crate::manifest::json::map_at;

/// Each definition, with the name of its file in `crds/`.
pub fn crds() -> Vec<(&'static str, Value)> {
    let application = [("operation", schema::<Operation>()), ("status", schema::<ApplicationStatus>())];
    vec![
        ("application.yaml", definition::<DeclaredApplication>(application)),
        ("appproject.yaml", definition::<AppProject>([("status", schema::<AppProjectStatus>())])),
    ]
}

fn definition<R: CustomResourceExt>(beside_spec: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let mut crd = json!(R::crd());
    let labels = json!({"app.kubernetes.io/name": R::crd_name(), "app.kubernetes.io/part-of": "argocd"});
    map_at(&mut crd, &["metadata"]).insert("labels".into(), labels);
    if let Some(root) = crd.pointer_mut("/spec/versions/0/schema/openAPIV3Schema") {
        map_at(root, &["properties"]).extend(beside_spec.into_iter().map(|(name, schema)| (name.into(), schema)));
        let envelope = [("apiVersion", "string"), ("kind", "string"), ("metadata", "object")];
        map_at(root, &["properties"]).extend(envelope.map(|(name, kind)| (name.into(), json!({"type": kind}))));
        tidy(root);
    }
    crd
}

fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

/// Without `nullable` and `default`, the API server drops a null and adds nothing, as it does for Argo CD.
fn tidy(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, _| !["nullable", "default", "title"].contains(&keyword.as_str()));
    for (keyword, nested) in keywords {
        match (keyword.as_str(), nested) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(tidy),
            ("items" | "additionalProperties", nested) => tidy(nested),
            _ => {}
        }
    }
}
