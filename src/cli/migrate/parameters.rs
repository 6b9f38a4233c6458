//! What becomes of the keys of `argocd-cmd-params-cm`.

use serde_json::json;

use super::report::{Installation, Topic};
use crate::api::StringMap;
use crate::base::text::list;
use crate::settings::SET_POLICY_KEY;

const MOST_NAMED: usize = 10;

/// Turns keys into chart values, and reports those whose effect would be missed.
pub fn judge(parameters: &StringMap, found: &mut Installation) {
    let mut ignored = Vec::new();
    for (key, value) in parameters.iter().map(|(key, value)| (key.as_str(), value.trim())) {
        if let Some((loss, remedy)) = loss(key, value) {
            found.find(Topic::Parameters, format!("argocd-cmd-params-cm sets {key}, and Skiff {loss}"), remedy);
            continue;
        }
        match (key, value) {
            // Skiff reads these where they are.
            (SET_POLICY_KEY | "server.insecure", _) | (_, "") => {}
            ("application.namespaces", _) => {
                let patterns = Vec::from_iter(value.split(',').map(str::trim).filter(|it| !it.is_empty()));
                found.values.insert("applicationNamespaces".into(), json!(patterns));
            }
            ("controller.sync.timeout.seconds", _) if value.parse::<u32>().is_ok_and(|it| it > 0) => {
                found.values.insert("syncTimeout".into(), json!(format!("{value}s")));
            }
            ("controller.log.format", "text" | "json")
            | ("controller.log.level", "error" | "warn" | "info" | "debug") => {
                found.values.entry("log").or_insert(json!({}))[key.trim_start_matches("controller.log.")] =
                    json!(value);
            }
            _ => ignored.push(key.to_owned()),
        }
    }
    if !ignored.is_empty() {
        let message = format!("Skiff does not read these keys of argocd-cmd-params-cm: {}", list(&ignored, MOST_NAMED));
        found.note(Topic::Parameters, message, "nothing, if they only tune Argo CD's own processes");
    }
}

/// What Skiff does otherwise than this key asks, and the remedy.
fn loss(key: &str, value: &str) -> Option<(&'static str, &'static str)> {
    let is_on = value.eq_ignore_ascii_case("true");
    Some(match key {
        "server.rootpath" | "server.basehref" if !matches!(value, "" | "/") => {
            ("serves only at the root of a host", "give it a host name of its own, and correct url in argocd-cm")
        }
        "server.disable.auth" if is_on => (
            "asks everyone to sign in",
            "set users.anonymous.enabled in argocd-cm, and policy.default in argocd-rbac-cm",
        ),
        "applicationsetcontroller.namespaces" if !value.is_empty() => {
            ("reads ApplicationSets only in its own namespace", "move them there")
        }
        "applicationsetcontroller.enable.progressive.syncs" if is_on => {
            ("has no RollingSync", "order the apps with skiff/depends-on")
        }
        "applicationsetcontroller.dryrun" if is_on => {
            ("would create and delete the apps of ApplicationSets", "remove the sets that are not meant to act")
        }
        "hydrator.enabled" if is_on => ("has no hydrator", "give those apps a plain source"),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judged(pairs: &[(&str, &str)]) -> Installation {
        let mut found = Installation::default();
        judge(&pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(), &mut found);
        found
    }

    #[test]
    fn keys_become_values_and_others_are_named_without_theirs() {
        let found = judged(&[
            ("application.namespaces", "team-*, lab"),
            ("controller.log.format", "json"),
            ("controller.sync.timeout.seconds", "90"),
            ("otlp.headers", "token=hunter2"),
        ]);
        let wanted =
            json!({"applicationNamespaces": ["team-*", "lab"], "log": {"format": "json"}, "syncTimeout": "90s"});
        assert_eq!(json!(found.values), wanted);
        assert!(found.findings.is_empty() && found.notes[0].message.contains("otlp.headers"));
        assert!(!json!(found).to_string().contains("hunter2"));
    }

    #[test]
    fn a_key_is_a_finding_only_where_it_has_an_effect() {
        assert!(judged(&[("server.basehref", "/"), ("server.disable.auth", "false")]).findings.is_empty());
        assert_eq!(judged(&[("server.rootpath", "/argocd"), ("server.disable.auth", "true")]).findings.len(), 2);
    }
}
