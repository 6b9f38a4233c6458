//! Jsonnet files in a plain folder.

use serde_json::json;

use super::{Lab, assert_says, names};

const MAP: &str = "function(name) {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}}";

#[tokio::test]
async fn jsonnet_takes_variables_and_libraries_and_follows_a_changed_import() {
    let lab = Lab::new();
    lab.write("vendor/map.libsonnet", MAP);
    lab.write("name.txt", "one");
    let code = "# import 'gone'\nfunction(n) std.map(import 'map.libsonnet', [std.extVar('app') + n, importstr '../name.txt'])";
    lab.write("app/main.jsonnet", code);
    lab.commit(&[("app/a.yaml", "a")]);
    let source = json!({"directory": {"jsonnet": {
        "libs": ["vendor"],
        "extVars": [{"name": "app", "value": "$ARGOCD_APP_NAME"}],
        "tlas": [{"name": "n", "value": "1 + 1", "code": true}],
    }}});
    assert_eq!(names(&lab.render(source.clone()).await), ["a", "web2", "one"]);
    lab.write("name.txt", "two");
    lab.commit(&[]);
    assert_eq!(names(&lab.render(source).await), ["a", "web2", "two"]);
}

#[tokio::test]
async fn jsonnet_that_fails_names_the_file_and_the_cause() {
    let lab = Lab::new();
    for (code, wanted) in [
        ("error 'choose a cluster'", "choose a cluster"),
        ("import 'gone.libsonnet'", "no such file"),
        ("importstr '../../outside'", "outside the repository"),
        ("importstr '/outside'", "absolute"),
        ("[[]]", "not an object"),
    ] {
        lab.write("app/main.jsonnet", code);
        lab.commit(&[]);
        let message = lab.error(json!({})).await;
        assert_says(&message, "app/main.jsonnet");
        assert_says(&message, wanted);
    }
}
