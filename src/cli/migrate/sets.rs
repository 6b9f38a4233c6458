//! Whether Skiff has the generators that an ApplicationSet uses.

use std::collections::BTreeSet;

use serde_json::Value;

use super::report::{Finding, Subject, Topic};

const GENERATORS: [&str; 5] = ["list", "git", "clusters", "matrix", "merge"];

/// Takes plain JSON, which keeps the generators that Skiff has no type for.
pub fn judge(set: &Value) -> Subject {
    let remedy = format!("rewrite it with these generators: {}", GENERATORS.join(", "));
    let lacking = generators(&set["spec"]).into_iter().filter(|name| !GENERATORS.contains(name));
    let finding = |name| Finding::new(Topic::Unsupported, format!("Skiff has no {name} generator"), &remedy);
    Subject::of(set, lacking.map(finding).collect())
}

/// Those inside `matrix` and `merge` too.
fn generators(parent: &Value) -> BTreeSet<&str> {
    let entries = parent["generators"].as_array().into_iter().flatten().filter_map(Value::as_object).flatten();
    let named = entries.filter(|(name, body)| name.as_str() != "selector" && !body.is_null());
    named.flat_map(|(name, body)| generators(body).into_iter().chain([name.as_str()])).collect()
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
        let inner = json!({"merge": {"generators": [{"scmProvider": {}}, {"pullRequest": {}}]}});
        let found = messages(json!([{"pullRequest": {}}, {"matrix": {"generators": [{"git": {}}, inner]}}]));
        assert_eq!(found, ["Skiff has no pullRequest generator", "Skiff has no scmProvider generator"]);
    }
}
