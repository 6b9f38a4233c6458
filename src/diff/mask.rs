//! Keeps a Secret's values out of messages, diffs and pages.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::manifest::annotation::LAST_APPLIED;
use crate::manifest::{Object, json};

pub const MASK: &str = "++++++++";
/// Shorter values are masked only where they stand as a word, or they would shred the message.
const DISTINCTIVE_LENGTH: usize = 6;

/// An object as people may see it: with no field managers, no last-applied copy and none of a Secret's values.
pub fn shown(object: &Value) -> Value {
    shown_pair(object, &Value::Null).0
}

/// As [`shown`], for two versions of an object. The masks of a Secret's key differ if its values do.
pub fn shown_pair(old: &Value, new: &Value) -> (Value, Value) {
    let secrets: Vec<Object> = [old, new].into_iter().filter_map(|it| Object::new(it).ok()).collect();
    let is_secret = [old, new].iter().any(|it| it["kind"] == "Secret" && !json::text(it, "/apiVersion").contains('/'));
    let show = |side: &Value| {
        let mut side = side.clone();
        json::remove(&mut side, &json::fields(&["metadata", "managedFields"]));
        json::remove(&mut side, &json::fields(&["metadata", "annotations", LAST_APPLIED]));
        if !is_secret {
            return side;
        }
        for field in ["data", "stringData"] {
            match side.get_mut(field) {
                Some(Value::Object(values)) => values.iter_mut().for_each(|(key, value)| {
                    let is_changed = old[field].get(key).is_some_and(|before| before != value);
                    *value = if is_changed { format!("{MASK} (changed)").into() } else { MASK.into() };
                }),
                Some(other) => *other = MASK.into(),
                None => {}
            }
        }
        // Some tools keep a copy of the values here.
        let annotations = side.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut);
        for value in annotations.into_iter().flat_map(|all| all.values_mut()) {
            *value = redact(value.as_str().unwrap_or_default(), &secrets).into();
        }
        side
    };
    (show(old), show(new))
}

/// The API server and admission webhooks can echo what was sent, and what is stored.
pub fn redact<'a>(message: &str, objects: impl IntoIterator<Item = &'a Object>) -> String {
    let mut values = Vec::new();
    for secret in objects.into_iter().filter(|object| object.key().is_secret()) {
        collect(&secret.value(), &mut values);
    }
    values.retain(|value| !value.is_empty());
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values.iter().fold(message.to_owned(), |message, value| mask(&message, value))
}

fn collect(secret: &Value, values: &mut Vec<String>) {
    spellings(&secret["data"], values);
    spellings(&secret["stringData"], values);
    let last_applied = secret["metadata"]["annotations"][LAST_APPLIED].as_str();
    if let Some(earlier) = last_applied.and_then(|text| serde_json::from_str::<Value>(text).ok()) {
        spellings(&earlier["data"], values);
        spellings(&earlier["stringData"], values);
    }
}

fn spellings(value: &Value, values: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.values().for_each(|inner| spellings(inner, values)),
        Value::Array(items) => items.iter().for_each(|inner| spellings(inner, values)),
        Value::String(text) => {
            let decoded = BASE64_STANDARD.decode(text).ok().and_then(|bytes| String::from_utf8(bytes).ok());
            for form in decoded.iter().chain([text]) {
                let escaped = Value::from(form.as_str()).to_string();
                values.extend([form.trim().to_owned(), escaped[1..escaped.len() - 1].to_owned()]);
            }
            values.push(BASE64_STANDARD.encode(text));
        }
        Value::Null => {}
        scalar => values.push(scalar.to_string()),
    }
}

fn mask(message: &str, value: &str) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for (at, _) in message.match_indices(value) {
        let end = at + value.len();
        let in_a_word =
            message[..at].ends_with(char::is_alphanumeric) || message[end..].starts_with(char::is_alphanumeric);
        if value.len() >= DISTINCTIVE_LENGTH || !in_a_word {
            masked.extend([&message[done..at], MASK]);
            done = end;
        }
    }
    masked + &message[done..]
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
}
