//! The CustomResourceDefinitions.

use kube::CustomResourceExt;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::{AppProject, AppProjectStatus, ApplicationSet, ApplicationStatus, DeclaredApplication, Operation};
use crate::manifest::json::map_at;

/// Each definition, with the name of its file in `crds/`.
pub fn crds() -> Vec<(&'static str, Value)> {
    let application = [("operation", schema::<Operation>()), ("status", schema::<ApplicationStatus>())];
    vec![
        ("application.yaml", definition::<DeclaredApplication>(application)),
        ("applicationset.yaml", definition::<ApplicationSet>([])),
        ("appproject.yaml", definition::<AppProject>([("status", schema::<AppProjectStatus>())])),
    ]
}

/// The fields of `ours` that an installed CRD would drop from what is stored.
pub fn missing_fields(installed: &Value, ours: &Value) -> Vec<String> {
    add_missing_fields(&mut installed.clone(), ours)
}

/// Adds those fields, and returns their paths. It removes none: a newer Argo CD may have stored more than we know.
pub fn add_missing_fields(installed: &mut Value, ours: &Value) -> Vec<String> {
    let (wanted, mut added) = (&ours["spec"]["versions"][0], Vec::new());
    let versions = installed.pointer_mut("/spec/versions").and_then(Value::as_array_mut).into_iter().flatten();
    for schema in
        versions.filter(|it| it["name"] == wanted["name"]).filter_map(|it| it.pointer_mut("/schema/openAPIV3Schema"))
    {
        extend(schema, &wanted["schema"]["openAPIV3Schema"], "", &mut added);
    }
    added
}

fn extend(schema: &mut Value, wanted: &Value, path: &str, added: &mut Vec<String>) {
    if let Some(items) = schema.get_mut("items") {
        return extend(items, &wanted["items"], &format!("{path}[]"), added);
    }
    if schema["type"] != "object"
        || schema["x-kubernetes-preserve-unknown-fields"] == true
        || !schema["additionalProperties"].is_null()
    {
        return;
    }
    for (name, wanted) in wanted["properties"].as_object().into_iter().flatten() {
        let (properties, path) = (map_at(schema, &["properties"]), format!("{path}.{name}"));
        match properties.get_mut(name) {
            Some(known) => extend(known, wanted, &path, added),
            None => {
                properties.insert(name.clone(), wanted.clone());
                added.push(path);
            }
        }
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_upgrade_adds_our_fields_and_keeps_others() {
        let (_, ours) = crds().remove(0);
        let mut installed = ours.clone();
        assert!(missing_fields(&installed, &ours).is_empty());
        let pointer = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/sources/items/properties";
        let fields = installed.pointer_mut(pointer).unwrap().as_object_mut().unwrap();
        fields.remove("ref");
        fields.insert("newer".into(), json!({"type": "string"}));
        assert_eq!(add_missing_fields(&mut installed, &ours), [".spec.sources[].ref"]);
        assert_eq!(missing_fields(&ours, &installed), [".spec.sources[].newer"]);
    }
}
