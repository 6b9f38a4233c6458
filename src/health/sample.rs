//! Objects and verdicts for unit tests.

use serde_json::{Value, json};

use super::{Check, check};
use crate::manifest::Object;
use crate::settings::Settings;

/// An object named `web` with these fields. `kind` starts with the API version, as in `apps/v1/Deployment`.
pub fn object(kind: &str, fields: Value) -> Object {
    let (api_version, kind) = kind.rsplit_once('/').unwrap();
    let mut value = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web"}});
    json_patch::merge(&mut value, &fields);
    Object::new(&value).unwrap()
}

/// The verdict under default settings, as `Status`, `Status: message`, `none` or `error: text`.
pub fn verdict(kind: &str, fields: Value) -> String {
    match check(&object(kind, fields), &Settings::default()) {
        Check::Done(Ok(Some(health))) if health.message.is_empty() => health.status.to_string(),
        Check::Done(Ok(Some(health))) => format!("{}: {}", health.status, health.message),
        Check::Done(Ok(None)) => "none".into(),
        Check::Done(Err(error)) => format!("error: {error}"),
        Check::Script(_) => panic!("default settings have no scripts"),
    }
}

/// Conditions from words of the form `Type=Status` or `Type=Status/Reason`. Each has the message `about Type`.
pub fn conditions(words: &str) -> Value {
    let condition = |word: &str| {
        let (kind, rest) = word.split_once('=').unwrap();
        let (status, reason) = rest.split_once('/').unwrap_or((rest, ""));
        json!({"type": kind, "status": status, "reason": reason, "message": format!("about {kind}")})
    };
    words.split_whitespace().map(condition).collect()
}

/// Asserts the verdict for each set of [`conditions`].
#[track_caller]
pub fn assert_by_conditions(kind: &str, cases: &[(&str, &str)]) {
    for &(words, expected) in cases {
        assert_eq!(verdict(kind, json!({"status": {"conditions": conditions(words)}})), expected, "{kind}: {words}");
    }
}

/// Asserts the verdict for `base` after each merge patch.
#[track_caller]
pub fn assert_by_patches(kind: &str, base: Value, cases: &[(Value, &str)]) {
    for (patch, expected) in cases {
        let mut fields = base.clone();
        json_patch::merge(&mut fields, patch);
        assert_eq!(verdict(kind, fields), *expected, "{kind}: {patch}");
    }
}

/// A patch that sets these [`conditions`].
pub fn reporting(words: &str) -> Value {
    json!({"status": {"conditions": conditions(words)}})
}

/// A patch that sets one condition, with this message.
pub fn saying(word: &str, message: &str) -> Value {
    let mut patch = reporting(word);
    patch["status"]["conditions"][0]["message"] = message.into();
    patch
}

/// A patch that sets these [`conditions`], and makes the first describe an earlier generation.
pub fn outdated(words: &str) -> Value {
    let mut patch = reporting(words);
    patch["metadata"] = json!({"generation": 2});
    patch["status"]["conditions"][0]["observedGeneration"] = 1.into();
    patch
}
