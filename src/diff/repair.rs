//! Leaves out what server-side apply refuses and a client-side apply would have let pass.

use serde_json::Value;

use super::lists::key_field;
use crate::manifest::json::{self, Path, Step};

const UNKNOWN_FIELD: &str = ": field not declared in schema";
const REPEATED_KEY: &str = ": duplicate entries for key ";

/// What the server's refusal of an apply says can be done about it.
#[derive(Debug, Default, PartialEq)]
pub struct Repairs {
    /// What was left out of the manifest.
    pub notes: Vec<String>,
    /// A list repeats a key on purpose, as for one port with two names. Server-side apply cannot write that.
    pub needs_whole_write: bool,
}

/// Edits the manifest as the server's refusal suggests.
pub fn repair(manifest: &mut Value, refusal: &str) -> Repairs {
    let mut repairs = Repairs::default();
    for line in refusal.lines() {
        if let Some((before, _)) = line.split_once(UNKNOWN_FIELD)
            && let Some((location, path)) = find(manifest, before)
        {
            json::remove(manifest, &path);
            repairs.notes.push(format!("{location} is not in the schema and was left out"));
        } else if let Some((before, key)) = line.split_once(REPEATED_KEY)
            && let Some((location, path)) = find(manifest, before)
            && let Some(Value::Array(items)) = json::get_mut(manifest, &path)
            && let Some(key) = key.rfind(']').map(|end| &key[..=end])
        {
            let repeats: Vec<&Value> = items.iter().filter(|item| has_key(item, key)).collect();
            let mut count = repeats.len();
            if !location.ends_with(".env") && repeats.iter().any(|item| *item != repeats[0]) {
                repairs.needs_whole_write = true;
            } else if count > 1 {
                repairs.notes.push(format!("{location} repeats {key}; the last one was kept"));
                items.retain(|item| {
                    let goes = count > 1 && has_key(item, key);
                    count -= usize::from(goes);
                    !goes
                });
            }
        }
    }
    repairs
}

/// The message ends in a path such as `.spec.containers[name="main"].env`.
fn find<'a>(manifest: &Value, message: &'a str) -> Option<(&'a str, Path)> {
    let starts = message.match_indices('.').filter(|(at, _)| *at == 0 || message[..*at].ends_with(' '));
    starts.map(|(at, _)| &message[at..]).find_map(|location| Some((location, follow(manifest, location)?)))
}

/// Field names may hold dots, so the text is matched against the manifest and not parsed.
fn follow(value: &Value, location: &str) -> Option<Path> {
    let then = |step: Step, inner: &Value, rest: &str| Some([vec![step], follow(inner, rest)?].concat());
    match value {
        _ if location.is_empty() => Some(Path::new()),
        Value::Object(map) => map.iter().find_map(|(name, inner)| {
            then(Step::Field(name.clone()), inner, location.strip_prefix('.')?.strip_prefix(name.as_str())?)
        }),
        Value::Array(items) => {
            let (key, rest) = location.split_at(location.find(']')? + 1);
            let named = |(at, item): &(usize, &Value)| key == format!("[{at}]") || has_key(item, key);
            items.iter().enumerate().filter(named).find_map(|(at, item)| then(Step::Index(at), item, rest))
        }
        _ => None,
    }
}

/// `key` is `[port=80,protocol="TCP"]`, or `[="text"]` in a set.
fn has_key(item: &Value, key: &str) -> bool {
    let Some(key) = key.strip_prefix('[').and_then(|key| key.strip_suffix(']')) else { return false };
    key.split(',').all(|part| {
        let Some((field, text)) = part.split_once('=') else { return false };
        let found = if field.is_empty() { item } else { key_field(item, field) };
        serde_json::from_str::<Value>(text).is_ok_and(|wanted| wanted == *found)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_unknown_field_is_found_through_keyed_lists_and_dotted_names() {
        let mut manifest = json!({"spec": {"ports": [{"port": 53, "protocol": "UDP"}, {"port": 53, "a.b": 1}]}});
        let refusal = r#"failed to create typed patch object (a/b; /v1, Kind=Service): .spec.ports[port=53,protocol="TCP"].a.b: field not declared in schema"#;
        assert_eq!(repair(&mut manifest, refusal).notes.len(), 1);
        assert_eq!(manifest["spec"]["ports"][1], json!({"port": 53}));
    }

    #[test]
    fn of_repeated_keys_the_last_is_kept() {
        let mut manifest = json!({"env": [{"name": "A", "value": "1"}, {"name": "B"}, {"name": "A", "value": "2"}]});
        assert_eq!(repair(&mut manifest, "errors:\n  .env: duplicate entries for key [name=\"A\"]").notes.len(), 1);
        assert_eq!(manifest["env"], json!([{"name": "B"}, {"name": "A", "value": "2"}]));
    }

    #[test]
    fn any_other_refusal_changes_nothing() {
        assert!(repair(&mut json!({"spec": {"a": 1}}), ".spec.a: expected string, got 1") == Repairs::default());
    }

    #[test]
    fn one_port_with_two_names_loses_neither() {
        let ports = json!({"ports": [{"port": 80, "name": "http"}, {"port": 80, "name": "metrics"}]});
        let mut manifest = ports.clone();
        let repairs = repair(&mut manifest, r#".ports: duplicate entries for key [port=80,protocol="TCP"]"#);
        assert_eq!((repairs, manifest), (Repairs { notes: vec![], needs_whole_write: true }, ports));
    }
}
