//! Keeps a Secret's values out of messages, diffs and pages.

use serde_json::Value;

use crate::base::mask::MASK;
use crate::manifest::annotation::{LAST_APPLIED, LAST_SYNC};
use crate::manifest::secrets::{self, Secrets};
use crate::manifest::{Object, json};

/// An object as people may see it: with no field managers, no last-applied copy and none of a Secret's values, to which
/// those of its `secret_annotations` belong.
pub fn shown(object: &Value, secret_annotations: &[String]) -> Value {
    shown_pair(object, &Value::Null, secret_annotations).0
}

/// As [`shown`], for two versions of an object. The masks of a Secret's key differ if its values do.
pub fn shown_pair(old: &Value, new: &Value, secret_annotations: &[String]) -> (Value, Value) {
    let masker = [old, new].into_iter().any(secrets::is_secret).then(|| {
        let mut secrets = Secrets::default();
        [old, new].into_iter().for_each(|side| secrets.add_content(side));
        secrets.strict_masker()
    });
    let show = |side: &Value| {
        let mut side = side.clone();
        json::remove(&mut side, &json::fields(&["metadata", "managedFields"]));
        json::remove(&mut side, &json::fields(&["metadata", "annotations", LAST_APPLIED]));
        hide_synced_manifests(&mut side);
        let Some(masker) = &masker else { return side };
        for (field, value) in side.as_object_mut().into_iter().flatten() {
            if secrets::is_content(field) {
                mask_content(field, value, &old[field]);
            }
        }
        for name in secret_annotations {
            let path = json::fields(&["metadata", "annotations", name]);
            if let Some(value) = json::get_mut(&mut side, &path) {
                mask_value(value, json::get(old, &path));
            }
        }
        for (field, value) in side.get_mut("metadata").and_then(Value::as_object_mut).into_iter().flatten() {
            match field.to_lowercase().as_str() {
                // Some tools keep a copy of the values here.
                "annotations" => masker.tree(value),
                // They were indented by mistake.
                "data" | "stringdata" => *value = MASK.into(),
                _ => {}
            }
        }
        side
    };
    (show(old), show(new))
}

/// An Application keeps the manifests that a sync brought along as text, and they may be Secrets.
fn hide_synced_manifests(object: &mut Value) {
    json::remove(object, &json::fields(&["metadata", "annotations", LAST_SYNC]));
    if json::text(object, "/kind") != "Application" {
        return;
    }
    for pointer in ["/operation/sync/manifests", "/status/operationState/operation/sync/manifests"] {
        if let Some(Value::Array(manifests)) = object.pointer_mut(pointer) {
            manifests.fill(MASK.into());
        }
    }
}

/// Shows the keys of `data` and `stringData`. Any other field is masked whole, since its keys may be secret values.
fn mask_content(field: &str, content: &mut Value, before: &Value) {
    match content {
        Value::Object(values) if matches!(field, "data" | "stringData") => {
            values.iter_mut().for_each(|(key, value)| mask_value(value, before.get(key)));
        }
        other => *other = MASK.into(),
    }
}

fn mask_value(value: &mut Value, before: Option<&Value>) {
    let is_changed = before.is_some_and(|before| before != value);
    *value = if is_changed { format!("{MASK} (changed)").into() } else { MASK.into() };
}

/// The API server and admission webhooks can echo what was sent, and what is stored.
pub fn redact<'a>(message: &str, objects: impl IntoIterator<Item = &'a Object>) -> String {
    Secrets::of(objects).strict_masker().text(message)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};

    #[test]
    fn values_are_masked_in_every_spelling_and_other_words_are_spared() {
        let secret = patched(
            &object("Secret", "a", &[]),
            json!({"data": {"a": "aHVzaCJodXNo", "b": "aW0="}, "stringData": {"pin": 4711}}),
        );
        let message = r#"immutable: aHVzaCJodXNo, hush"hush, hush\"hush, im, Value:4711"#;
        assert_eq!(redact(message, [&secret]), format!("immutable: {MASK}, {MASK}, {MASK}, {MASK}, Value:{MASK}"));
    }

    #[test]
    fn a_secrets_misspelt_or_misplaced_fields_are_masked_whole() {
        let secret = |content: Value| {
            json!({"apiVersion": "v1", "kind": "Secret", "type": "Opaque", "stringdata": content, "password": content,
                "metadata": {"name": "db", "stringData": content}})
        };
        assert_eq!(shown(&secret(json!({"a": "hush"})), &[]), secret(MASK.into()));
    }

    #[test]
    fn an_application_shows_no_manifest_that_a_sync_brought_along() {
        let operation = json!({"sync": {"manifests": ["hush"]}});
        let app = json!({"kind": "Application", "metadata": {"annotations": {LAST_SYNC: "hush", "note": "kept"}},
            "operation": operation, "status": {"operationState": {"operation": operation}}});
        let text = shown(&app, &[]).to_string();
        assert!(text.contains("kept") && !text.contains("hush"), "{text}");
    }

    #[test]
    fn a_listed_annotation_is_masked_on_a_secret_and_its_change_still_shows() {
        let of =
            |kind: &str, pin: &str| json!({"kind": kind, "metadata": {"annotations": {"pin": pin, "note": "kept"}}});
        let pair = |kind| shown_pair(&of(kind, "1"), &of(kind, "2"), &["pin".into(), "absent".into()]);
        assert_eq!(pair("Secret"), (of("Secret", MASK), of("Secret", &format!("{MASK} (changed)"))));
        assert_eq!(pair("ConfigMap"), (of("ConfigMap", "1"), of("ConfigMap", "2")));
    }
}
