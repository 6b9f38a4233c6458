//! Charts that read their cluster, by `lookup` and by `skiff/values-from`.

use serde_json::{Value, json};
use skiff_harness::Scenario;

use crate::support::{assert_says, scenario};

/// A chart whose ConfigMap `out` holds what this action gives.
fn commit_chart(s: &Scenario, action: &str) -> String {
    s.repo.write("app/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\ndata:\n";
    s.repo.write("app/templates/out.yaml", format!("{head}  seen: {{{{ {action} | quote }}}}\n")).commit()
}

fn put(s: &Scenario, kind: &str, name: &str, data: Value) {
    let field = if kind == "Secret" { "stringData" } else { "data" };
    s.apply(&json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: data}));
}

#[track_caller]
fn sync_and_expect(s: &Scenario, seen: &str) {
    s.refresh();
    assert_eq!(s.sync(), "Succeeded");
    assert_eq!(s.get("ConfigMap", "out")["data"]["seen"], seen);
}

fn wait_error(s: &Scenario, part: &str) {
    s.eventually(part, || s.condition("ComparisonError").is_some_and(|it| it.contains(part)));
}

#[test]
fn lookup_is_opt_in_follows_the_cluster_and_stays_within_the_project() {
    let s = scenario();
    let found = r#"(lookup "v1" "ConfigMap" .Release.Namespace "in" | dig "data" "a" "none")"#;
    let missing = r#"(lookup "v1" "Secret" .Release.Namespace "no" | len) (lookup "no.example/v1" "No" "" "" | len)"#;
    commit_chart(&s, &format!(r#"list {found} {missing} | join " ""#));
    put(&s, "ConfigMap", "in", json!({"a": "one"}));
    s.create(json!({}));
    sync_and_expect(&s, "none 0 0");

    s.edit(json!({"spec": {"syncPolicy": {"syncOptions": ["HelmLookup=true"]}}}));
    s.wait_sync_status("OutOfSync");
    sync_and_expect(&s, "one 0 0");
    put(&s, "ConfigMap", "in", json!({"a": "two"}));
    sync_and_expect(&s, "two 0 0");

    let destinations = json!([{"server": "*", "namespace": s.name}]);
    s.declare(&json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "AppProject",
        "metadata": {"name": s.name},
        "spec": {"sourceRepos": ["*"], "destinations": destinations},
    }));
    s.edit(json!({"spec": {"project": s.name}}));
    commit_chart(&s, r#"lookup "v1" "ConfigMap" "kube-system" "any""#);
    s.refresh();
    wait_error(&s, "namespace kube-system is not permitted");

    s.repo.write(
        "app/templates/_list.tpl",
        r#"{{ define "others" }}{{ range (lookup "v1" "ConfigMap" "" "").items }}
        {{- if or (ne .metadata.namespace $.Release.Namespace) (eq .metadata.name "in") }}{{ .metadata.name }}{{ end }}
        {{- end }}{{ end }}"#,
    );
    commit_chart(&s, r#"include "others" ."#);
    sync_and_expect(&s, "in");
}

#[test]
fn values_come_from_secrets_and_config_maps_and_a_bad_one_is_an_error_that_shows_no_value() {
    let s = scenario();
    commit_chart(&s, r#"list .Values.a .Values.b | join " ""#);
    put(&s, "ConfigMap", "site", json!({"values.yaml": "{a: site, b: site}", "other": ""}));
    s.create(json!({}));
    s.edit(json!({"metadata": {"annotations": {"skiff/values-from": "ConfigMap/site, Secret/db"}}}));
    wait_error(&s, "Secret/db");

    put(&s, "Secret", "db", json!({"any": "b: [tr0ub4dor-and-3"}));
    s.refresh();
    wait_error(&s, "no valid YAML map");
    assert!(!s.app().to_string().contains("tr0ub4dor"));

    put(&s, "Secret", "db", json!({"any": "b: tr0ub4dor-and-3"}));
    sync_and_expect(&s, "site tr0ub4dor-and-3");
    commit_chart(&s, "fail .Values.b");
    s.refresh();
    assert_says(&s.wait_condition("ComparisonError"), &["out.yaml"]);
    assert!(!s.app().to_string().contains("tr0ub4dor"));
}
