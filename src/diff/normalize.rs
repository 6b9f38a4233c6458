//! A manifest in the form that server-side apply handles well.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::manifest::json::{self, map_at};
use crate::manifest::patch::HELM_VALUES;

/// Removes what server-side apply would trip over, and what an export from a cluster carries.
pub fn normalize(manifest: &mut Value) {
    let is_core = |kind: &str| manifest["apiVersion"] == "v1" && manifest["kind"] == kind;
    let (is_secret, is_config_map) = (is_core("Secret"), is_core("ConfigMap"));
    if is_secret {
        fold_string_data(manifest);
    }
    if let Some(Value::Object(data)) = manifest.get_mut("data").filter(|_| is_secret || is_config_map) {
        data.values_mut().filter(|value| value.is_null()).for_each(|value| *value = "".into());
    }
    for field in ["uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"] {
        json::remove(manifest, &json::fields(&["metadata", field]));
    }
    json::remove(manifest, &json::fields(&["metadata", "annotations", crate::manifest::annotation::LAST_APPLIED]));
    // In a child Application's Helm values, a null removes one of the chart's defaults.
    json::drop_null_fields(manifest, &[HELM_VALUES]);
    drop_placeholders(manifest);
}

/// Another controller fills these in, and an apply would empty them again.
fn drop_placeholders(manifest: &mut Value) {
    let configs = match json::text(manifest, "/kind") {
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            (0..json::items(manifest, "/webhooks").len()).map(|at| format!("/webhooks/{at}/clientConfig")).collect()
        }
        "CustomResourceDefinition" => vec!["/spec/conversion/webhook/clientConfig".to_owned()],
        "APIService" => vec!["/spec".to_owned()],
        "ClusterRole" if manifest["aggregationRule"].is_object() && json::items(manifest, "/rules").is_empty() => {
            json::remove(manifest, &json::fields(&["rules"]));
            return;
        }
        _ => return,
    };
    // Charts write nothing, or a line break in base64.
    let is_blank = |bundle: &str| BASE64_STANDARD.decode(bundle.trim()).is_ok_and(|it| it.trim_ascii().is_empty());
    for pointer in configs {
        if let Some(Value::Object(config)) = manifest.pointer_mut(&pointer) {
            config.retain(|name, value| name != "caBundle" || !value.as_str().is_some_and(is_blank));
        }
    }
}

/// The server records no owner for the `data` that it derives, so a key removed from `stringData` would stay.
fn fold_string_data(secret: &mut Value) {
    let is_text = |value: &Value| value.is_string() || value.is_null();
    // Anything else is left for the server to refuse.
    let Some(plain) = secret["stringData"].as_object().filter(|map| map.values().all(is_text)).cloned() else { return };
    json::remove(secret, &json::fields(&["stringData"]));
    for (name, text) in plain {
        map_at(secret, &["data"]).insert(name, BASE64_STANDARD.encode(text.as_str().unwrap_or_default()).into());
    }
}
