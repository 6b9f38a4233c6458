//! What the real Helm and Kustomize quote from their input is masked, and the rest of their words is kept.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{Lab, assert_says};
use crate::source::masker;

const VALUE: &str = "open sesame, he said";
const CHART: (&str, &str) = ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
const HEAD: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n";

fn lab(files: &[(&str, &str)]) -> Lab {
    let lab = Lab::new();
    files.iter().for_each(|(path, text)| lab.write(&format!("app/{path}"), text));
    lab.commit(&[]);
    lab
}

#[track_caller]
fn assert_masked(error: &str, wanted: &str) {
    assert_says(error, wanted);
    assert!(error.contains("++++++++") && !error.contains("open") && !error.contains("sesame"), "{error}");
}

#[tokio::test]
async fn helms_error_loses_a_password_from_a_file_or_a_parameter() {
    let values = format!("password: {VALUE}");
    let alias = format!("{HEAD}stringData:\n  a: *{{{{ .Values.password }}}}\n");
    let schema = r#"{"properties": {"password": {"pattern": "^[0-9]+$"}}}"#;
    for (file, wanted) in [
        (("templates/a.yaml", alias.as_str()), "unknown anchor"),
        (("templates/a.yaml", r#"{{ fail (print "weak: " .Values.password) }}"#), "weak: "),
        (("values.schema.json", schema), "does not match pattern '^[0-9]+$'"),
    ] {
        let source = json!({"helm": {"releaseName": "web"}});
        assert_masked(&lab(&[CHART, file, ("values.yaml", &values)]).error(source).await, wanted);
        let source = json!({"helm": {"releaseName": "web", "parameters": [{"name": "password", "value": VALUE}]}});
        assert_masked(&lab(&[CHART, file]).error(source).await, wanted);
    }
}

#[tokio::test]
async fn kustomizes_error_loses_literals_patches_and_the_values_of_secrets() {
    let secret = format!("{HEAD}stringData:\n  a: {VALUE}\n");
    let target = json!({"select": {"kind": "Secret"}, "fieldPaths": ["stringData.a.b"]});
    let replacement = json!({"source": {"kind": "Secret", "fieldPath": "stringData.a"}, "targets": [target]});
    let literals = json!([format!("a={VALUE}"), "b"]);
    for (kustomization, file, wanted) in [
        (json!({"secretGenerator": [{"name": "db", "literals": literals}]}), "", "expected key=value"),
        (json!({"patches": [{"patch": format!("{secret} b: c: d")}]}), "", "unable to parse"),
        (json!({"resources": ["db.yaml"], "replacements": [replacement]}), secret.as_str(), "wrong node kind"),
    ] {
        let lab = lab(&[("kustomization.yaml", &kustomization.to_string()), ("db.yaml", file)]);
        assert_masked(&lab.error(json!({})).await, wanted);
    }
}

#[tokio::test]
async fn a_generators_env_file_is_quoted_neither_as_text_nor_as_bytes() {
    let lab = lab(&[("kustomization.yaml", "secretGenerator: [{name: db, envs: [db.env]}]")]);
    fs::write(lab.place("app/db.env"), [b"a=", VALUE.as_bytes(), b"\xff\n"].concat()).unwrap();
    lab.commit(&[]);
    let error = lab.error(json!({})).await;
    assert_masked(&error, "invalid utf8");
    assert!(!error.contains("111 112"), "{error}");
}

#[tokio::test]
async fn a_render_remembers_a_password_that_is_in_none_of_its_secrets() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: '{{ .Values.db.password }}'}";
    let values = format!("db:\n  password: {VALUE}\n  host: elsewhere\n");
    let lab = lab(&[CHART, ("templates/a.yaml", template), ("mine.yaml", &values)]);
    let rendered = lab.render(json!({"helm": {"releaseName": "web", "valueFiles": ["mine.yaml"]}})).await;
    assert_eq!(masker(&[], &[], &[rendered]).text(&format!("elsewhere: {VALUE}")), "elsewhere: ++++++++");
}

#[tokio::test]
async fn parameters_mean_what_they_mean_to_helms_own_flags() {
    let template =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  all: {{ printf \"%#v\" .Values | b64enc }}\n";
    let mine = "hosts: [{name: a, port: 1}, {name: b}]";
    let lab = lab(&[CHART, ("templates/a.yaml", template), ("values.yaml", "gone: here"), ("mine.yaml", mine)]);
    let parameters = [
        ("forced", "12", true),
        ("twice", "forced wins", true),
        ("twice", "plain loses", false),
        ("hosts[1].name", r"a\,b=c\\d", false),
        ("hosts[3].tags", "{a,2,,null}", false),
        (r"labels.example\.com/team", " two\nlines é ", false),
        ("list", "{a,b,c}", false),
        ("list[1]", "7", false),
        ("map.inner", "replaced", false),
        ("map", "TRUE", false),
        ("grid[0][1]", "deep", false),
        ("big", "10000000", false),
        ("padded", "007", false),
        ("float", "1.5", false),
        ("gone", "null", false),
        ("empty", "", false),
        ("two", "{a},other={b}", false),
        ("", "", false),
    ];
    let mut helm = Command::new(skiff_harness::program("helm"));
    helm.env_clear().env("HOME", lab.folder.path()).env("KUBECONFIG", lab.folder.path().join("none"));
    helm.current_dir(lab.repo().join("app")).args(["template", ".", "--values=mine.yaml"]);
    for (name, value, is_forced) in parameters {
        helm.arg(format!("--set{}={name}={value}", if is_forced { "-string" } else { "" }));
    }
    let output = helm.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let wanted: Value = crate::manifest::yaml::parse(str::from_utf8(&output.stdout).unwrap()).unwrap();

    let parameters = parameters.map(|(name, value, force)| json!({"name": name, "value": value, "forceString": force}));
    let source = json!({"helm": {"releaseName": "web", "valueFiles": ["mine.yaml"], "parameters": parameters}});
    assert_eq!(lab.render(source).await.objects[0].value(), wanted);
    assert_eq!(fs::read_dir(lab.cache().join("scratch")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_parameter_that_helm_cannot_read_is_named_without_its_value() {
    let parameters = json!([{"name": "config", "value": "{{sesame}}"}]);
    let error = lab(&[CHART]).error(json!({"helm": {"releaseName": "web", "parameters": parameters}})).await;
    assert!(error.contains("helm.parameters `config`") && !error.contains("sesame"), "{error}");
}
