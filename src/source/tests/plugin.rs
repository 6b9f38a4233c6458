//! Plugins, with shell scripts as their commands.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Lab, assert_says, names};
use crate::settings::Settings;

/// Renders with one plugin, `maker`, and gives the objects' names or the error.
async fn outcome(discover: Value, source: Value) -> String {
    let lab = Lab::new();
    lab.write("word", "made");
    lab.write("app/deep/er/x.cue", "");
    lab.commit(&[("app/a.yaml", "plain")]);
    let print =
        r#"echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: $(cat copy)$ARGOCD_ENV_TAIL}}" | sed '1i # made'"#;
    let spec = json!({
        "version": "v1",
        "discover": discover,
        "init": {"command": ["cp", "../word", "copy"]},
        "generate": {"command": ["sh", "-c"], "args": [print]},
    });
    let mut request = lab.request(source);
    request.settings = Arc::new(Settings::of(&[("plugin.maker", &spec.to_string())]));
    lab.sources.render(&request).await.map_or_else(|error| error.to_string(), |rendered| names(&rendered).join(","))
}

#[tokio::test]
async fn a_named_plugin_runs_init_then_generate_with_its_variables() {
    let plugin = json!({"name": "maker-v1", "env": [{"name": "TAIL", "value": "-$ARGOCD_APP_NAME"}]});
    assert_eq!(outcome(json!({}), json!({"plugin": plugin})).await, "made-web");
}

#[tokio::test]
async fn discovery_decides_between_a_plugin_and_a_plain_folder() {
    for (rule, wanted) in [
        (json!({}), "plain"),
        (json!({"fileName": "./deep/*/x.cue"}), "made"),
        (json!({"fileName": "*.cue"}), "plain"),
        (json!({"find": {"glob": "**/*.cue"}}), "made"),
        (json!({"find": {"command": ["ls"]}}), "made"),
        (json!({"find": {"command": ["false"]}}), "plain"),
    ] {
        assert_eq!(outcome(rule.clone(), json!({})).await, wanted, "{rule}");
    }
}

#[tokio::test]
async fn a_plugin_that_is_unknown_unfit_or_unable_to_answer_is_an_error() {
    assert_says(&outcome(json!({}), json!({"plugin": {"name": "other"}})).await, "plugin other is not defined");
    assert_says(&outcome(json!({"fileName": "no"}), json!({"plugin": {"name": "maker"}})).await, "does not match");
    assert_says(&outcome(json!({"find": {"command": ["./missing"]}}), json!({})).await, "plugin maker: discover");
}
