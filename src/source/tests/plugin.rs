//! Plugins, with shell scripts as their commands.

use std::fs;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};

use super::{Lab, assert_says, names};
use crate::settings::Settings;
use crate::source::Request;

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

#[tokio::test]
async fn slow_programs_hold_up_no_plain_app_of_their_repository() {
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "a")]);
    let running = lab.folder.path().join("running");
    fs::create_dir(&running).unwrap();
    let script = r#"touch "$0/$ARGOCD_APP_NAME"; while [ -d "$0" ]; do sleep 0.02; done; cat a.yaml"#;
    let spec = json!({"unconfined": true, "generate": {"command": ["sh", "-c"], "args": [script, running]}});
    let settings = Arc::new(Settings::of(&[("plugin.slow", &spec.to_string())]));
    let slow = ["one", "two", "three"]
        .map(|app| Request { settings: settings.clone(), ..lab.request_of(app, json!({"plugin": {"name": "slow"}})) });
    let plain = async {
        let once_two_run = async {
            while fs::read_dir(&running).unwrap().count() < 2 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            lab.render(json!({})).await
        };
        let rendered = tokio::time::timeout(Duration::from_secs(60), once_two_run).await;
        fs::remove_dir_all(&running).unwrap();
        rendered.expect("the plain app is rendered while the programs run")
    };
    let (slow, plain) = tokio::join!(join_all(slow.iter().map(|request| lab.sources.render(request))), plain);
    for rendered in slow.into_iter().map(Result::unwrap).chain([plain]) {
        assert_eq!(names(&rendered), ["a"]);
    }
    assert_eq!(lab.sources.counters().renders, 4);
}
