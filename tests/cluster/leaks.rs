//! No secret reaches a status, an Event, the log or the command line's output.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, deployment, project, secret};

use crate::support::argo::Argo;
use crate::support::{alone, assert_hides, assert_says, printed, scenario, settings, skiff};

const PASSWORD: &str = "pw-4f9a1c77e2";
const MASK: &str = "++++++++";

/// The status's copies of the spec do not count.
#[track_caller]
fn assert_shown_nowhere(s: &Scenario) {
    let said = json!([s.status()["conditions"], s.operation()["message"], s.results(), s.events()]);
    assert_hides(&said.to_string(), PASSWORD);
    assert_hides(&s.controller.log(), PASSWORD);
    for command in ["status", "why", "diff"] {
        assert_hides(&printed(&skiff(s, &[command, &s.name])), PASSWORD);
    }
}

/// A Deployment that the API server refuses, quoting the password.
fn refused() -> Value {
    deployment("web").spec(json!({"strategy": {"type": PASSWORD}}))
}

#[test]
fn the_refusal_of_another_kind_does_not_quote_a_secrets_value() {
    let s = scenario();
    s.commit(&[secret("db", PASSWORD), refused()]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Failed");
    assert_says(&s.result("Deployment", "web")["message"], &["spec.strategy", MASK]);
    assert_shown_nowhere(&s);
}

#[test]
fn a_masked_condition_keeps_its_time() {
    let s = scenario();
    s.commit(&[secret("db", PASSWORD), deployment("web")]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Succeeded");
    s.commit(&[secret("db", PASSWORD), refused()]);
    s.refresh();
    assert_says(&s.wait_condition("DryRunWarning"), &["spec.strategy", MASK]);
    let before = s.status()["conditions"].clone();
    // Times are in whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    s.settle();
    assert_eq!(s.status()["conditions"], before);
    assert_shown_nowhere(&s);
}

#[test]
fn a_charts_error_does_not_quote_a_password_parameter() {
    let s = scenario();
    s.repo.write("app/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    s.repo.write("app/templates/a.yaml", r#"{{ fail (print "too weak: " .Values.db.password) }}"#).commit();
    s.create(json!({"source": {"helm": {"parameters": [{"name": "db.password", "value": PASSWORD}]}}}));
    assert_says(&s.wait_condition("ComparisonError"), &[&format!("too weak: {MASK}")]);
    assert_shown_nowhere(&s);
}

#[test]
fn a_refused_repository_is_named_without_its_login_or_query() {
    for url in [format!("me:{PASSWORD}@git.example/a"), format!("https://git.example/a?token={PASSWORD}")] {
        let s = scenario();
        s.commit(&[settings("1")]);
        s.declare(&project(&s.name).spec(json!({"sourceRepos": []})));
        s.create(json!({"project": s.name, "source": {"repoURL": url}}));
        s.eventually("the project refuses it", || {
            s.condition("InvalidSpecError").is_some_and(|it| it.contains("git.example/a"))
        });
        assert_shown_nowhere(&s);
    }
}

#[test]
fn an_annotation_that_the_settings_call_sensitive_is_in_no_diff_or_manifest() {
    let s = alone();
    s.controller.configure(json!({"resource.sensitive.mask.annotations": "other, example.com/pin"}));
    let pinned = |name: &str, version: u8| {
        let annotations = json!({"example.com/pin": format!("{PASSWORD}-{name}{version}"), "note": "in-plain-sight"});
        secret(name, "unrelated").merge(json!({"metadata": {"annotations": annotations}}))
    };
    s.commit(&[pinned("changed", 1), pinned("dropped", 1)]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Succeeded");
    s.commit(&[pinned("changed", 2), pinned("added", 1)]);
    s.refresh();

    let (argo, app) = (Argo::admin(&s), format!("/api/v1/applications/{}", s.name));
    let live = format!("resource?version=v1&kind=Secret&namespace={}&resourceName=changed", s.name);
    let answers =
        ["managed-resources", "manifests", &live].map(|route| argo.get(&format!("{app}/{route}")).to_string());
    for shown in answers.iter().chain([&printed(&skiff(&s, &["diff", &s.name]))]) {
        assert_says(shown, &["example.com/pin", "in-plain-sight"]);
        assert_hides(shown, PASSWORD);
    }
}
