//! Passwords, certificates and checksums that a renderer makes up keep their live values.

use std::fs;

use serde_json::{Value, json};
use skiff_harness::Scenario;

use crate::support::{alone, assert_says, assert_stays_synced, install_widgets, printed, scenario, skiff, uid};

const TEMPLATE: &str = r#"{{- $password := randAlphaNum 20 }}
apiVersion: v1
kind: Secret
metadata:
  name: db
  annotations: {{ .Values.annotations | toJson }}
stringData:
  password: {{ $password | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: client}
data:
  url: pg://me:{{ $password }}@{{ .Values.host }}/db
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum: {{ print $password .Values.host | sha256sum | quote }}
    spec:
      containers: [{name: main, image: ok}]
"#;

fn commit_chart(s: &Scenario, folder: &str, values: Value) -> String {
    s.repo.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: web, version: 1.0.0}");
    s.repo.write(&format!("{folder}/values.yaml"), values.to_string());
    s.repo.write(&format!("{folder}/templates/all.yaml"), TEMPLATE).commit()
}

fn deploy(s: &Scenario, spec: Value) {
    let revision = commit_chart(s, "app", json!({"host": "one"}));
    s.create_automated(spec);
    s.wait_deployed(&revision);
}

fn password(s: &Scenario) -> String {
    let encoded = s.get("Secret", "db")["data"]["password"].as_str().unwrap_or_default().to_owned();
    String::from_utf8(data_encoding::BASE64.decode(encoded.as_bytes()).unwrap()).unwrap()
}

fn url(s: &Scenario) -> Value {
    s.get("ConfigMap", "client")["data"]["url"].clone()
}

fn checksum(s: &Scenario) -> Value {
    s.get("Deployment", "web")["spec"]["template"]["metadata"]["annotations"]["checksum"].clone()
}

#[test]
fn nothing_is_written_after_a_hard_refresh_a_new_crd_a_setting_or_a_restart_with_no_cache() {
    let s = alone();
    deploy(&s, json!({}));
    let writes = s.written();
    s.hard_refresh();
    install_widgets(&s);
    s.controller.configure(json!({"helm.valuesFileSchemes": "https"}));
    assert_stays_synced(&s);
    s.controller.kill();
    fs::remove_dir_all(s.controller.cache_dir().join("store")).unwrap();
    s.repo.write("elsewhere.txt", "").commit();
    s.controller.restart();
    assert_stays_synced(&s);
    assert_eq!(s.written(), writes);
    assert_eq!(s.status()["conditions"], Value::Null);
}

#[test]
fn a_restart_renders_nothing_again() {
    let s = alone();
    deploy(&s, json!({}));
    s.controller.restart();
    assert_stays_synced(&s);
    assert_eq!(s.controller.metric(&["skiff_renders_total"]), Some(0.0));
}

#[test]
fn a_change_of_values_keeps_the_password_and_restarts_the_pods_once() {
    let s = scenario();
    deploy(&s, json!({}));
    let (first, old_checksum) = (password(&s), checksum(&s));
    let revision = commit_chart(&s, "app", json!({"host": "two"}));
    s.refresh();
    s.wait_deployed(&revision);
    assert_eq!((password(&s), url(&s)), (first.clone(), json!(format!("pg://me:{first}@two/db"))));
    let new_checksum = checksum(&s);
    assert_ne!(new_checksum, old_checksum);
    s.hard_refresh();
    assert_stays_synced(&s);
    assert_eq!(checksum(&s), new_checksum);
    assert_eq!(s.resource("Secret", "db")["generatedFields"], json!(["/data/password"]));
    assert_says(&printed(&skiff(&s, &["status", &s.name])), &["Generated", "Secret db", "/data/password"]);
}

#[test]
fn deleting_the_secret_gives_a_new_password_everywhere() {
    let s = scenario();
    deploy(&s, json!({}));
    let first = password(&s);
    s.delete("Secret", "db");
    s.eventually("a new password is in use", || {
        let now = password(&s);
        !now.is_empty() && now != first && url(&s) == format!("pg://me:{now}@one/db")
    });
}

#[test]
fn a_secret_that_is_a_hook_keeps_its_password_through_the_next_sync() {
    let s = scenario();
    let values = |host| json!({"host": host, "annotations": {"helm.sh/hook": "pre-install,pre-upgrade"}});
    let revision = commit_chart(&s, "app", values("one"));
    s.create_automated(json!({}));
    s.wait_deployed(&revision);
    let first = password(&s);
    let revision = commit_chart(&s, "app", values("two"));
    s.refresh();
    s.wait_deployed(&revision);
    assert_eq!((password(&s), url(&s)), (first.clone(), json!(format!("pg://me:{first}@two/db"))));
}

#[test]
fn the_option_lets_each_render_replace_the_password() {
    let s = scenario();
    deploy(&s, json!({"syncPolicy": {"syncOptions": ["KeepGeneratedValues=false"]}}));
    let first = password(&s);
    s.hard_refresh();
    s.eventually("the password is replaced", || password(&s) != first);
}

#[test]
fn kustomize_and_plugins_keep_their_values_too() {
    let s = alone();
    let print = r#"echo "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: p$$-$(date +%s)}}" | sed '1i #'"#;
    let plugin = json!({"generate": {"command": ["sh", "-c", print]}});
    s.controller.configure(json!({"kustomize.buildOptions": "--enable-helm", "plugin.maker": plugin.to_string()}));
    let by_plugin = s.sibling();
    s.repo.write("app/kustomization.yaml", "helmCharts: [{name: web, releaseName: web, includeCRDs: true}]");
    let revisions =
        [commit_chart(&s, "app/charts/web", json!({"host": "one"})), by_plugin.repo.write("app/a", "").commit()];
    s.create_automated(json!({}));
    by_plugin.create_automated(json!({"source": {"plugin": {"name": "maker"}}}));
    for (app, revision) in [&s, &by_plugin].into_iter().zip(revisions) {
        app.wait_deployed(&revision);
        let before = (password(app), uid(app, "Secret", "db"));
        app.hard_refresh();
        assert_stays_synced(app);
        assert_eq!((password(app), uid(app, "Secret", "db")), before);
    }
}
