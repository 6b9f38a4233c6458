//! Whether Skiff has the generators that an ApplicationSet uses.

use std::collections::BTreeSet;

use serde_json::Value;

use super::report::{Finding, Subject, Topic};
use crate::appset::unsupported_provider;

const GENERATORS: [&str; 7] = ["list", "git", "clusters", "pullRequest", "scmProvider", "matrix", "merge"];

/// Takes plain JSON, which keeps the generators that Skiff has no type for.
pub fn judge(set: &Value) -> Subject {
    let remedy = format!("rewrite it with these generators: {}", GENERATORS.join(", "));
    let remedy = remedy + "; the providers are github, gitlab and gitea";
    let lacking = lacking(&set["spec"]).into_iter();
    let finding = |name| Finding::new(Topic::Unsupported, format!("Skiff has no {name} generator"), &remedy);
    Subject::of(set, lacking.map(finding).collect())
}

/// Those inside `matrix` and `merge` too.
fn lacking(parent: &Value) -> BTreeSet<String> {
    let entries = parent["generators"].as_array().into_iter().flatten().filter_map(Value::as_object).flatten();
    let named = entries.filter(|(name, body)| name.as_str() != "selector" && !body.is_null());
    let own = |name: &String, body: &Value| {
        if GENERATORS.contains(&name.as_str()) {
            unsupported_provider(body).map(|provider| format!("{provider} {name}"))
        } else {
            Some(name.clone())
        }
    };
    named.flat_map(|(name, body)| lacking(body).into_iter().chain(own(name, body))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn messages(generators: Value) -> Vec<String> {
        judge(&json!({"spec": {"generators": generators}})).findings.into_iter().map(|it| it.message).collect()
    }

    #[test]
    fn known_generators_and_selectors_pass() {
        let known =
            json!([{"list": {}, "selector": {}, "plugin": null}, {"merge": {"generators": [{"clusters": {}}]}}]);
        assert!(messages(known).is_empty());
        assert!(messages(json!("no list")).is_empty());
    }

    #[test]
    fn each_lacking_generator_is_named_once_at_any_depth() {
        let inner = json!({"merge": {"generators": [{"scmProvider": {"bitbucket": {}}}, {"plugin": {}}]}});
        let found =
            messages(json!([{"plugin": {}}, {"matrix": {"generators": [{"pullRequest": {"gitea": {}}}, inner]}}]));
        assert_eq!(found, ["Skiff has no bitbucket scmProvider generator", "Skiff has no plugin generator"]);
    }
}
