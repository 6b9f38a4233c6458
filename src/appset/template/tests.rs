use serde_json::{Map, Value, json};

use super::{Engine, TemplateError};

fn params() -> Map<String, Value> {
    let params = json!({
        "name": "blog", "replicas": 2, "hosts": ["a", "b"], "chart": {"name": "web"}, "metadata": {"labels": {}},
        "path.basename": "{{name}}", "tricky": "x\"\nproject: other",
    });
    serde_json::from_value(params).unwrap()
}

fn go(text: &str) -> Result<String, TemplateError> {
    Engine::new(true, &[]).unwrap().render_text(text, &params())
}

/// Asserts what one Go action prints.
#[track_caller]
pub fn check(action: &str, expected: &str) {
    assert_eq!(go(&["{{ ", action, " }}"].concat()).unwrap(), expected);
}

#[track_caller]
fn refused(text: &str, reason: &str) {
    let error = go(text).unwrap_err().to_string();
    assert!(error.contains(reason), "{error}");
}

#[test]
fn flat_tags_are_replaced_once_or_left_as_written() {
    let text = "{{ name }} {{path.basename}} {{ other }} {{replicas}} {{name";
    let rendered = Engine::new(false, &[]).unwrap().render_text(text, &params());
    assert_eq!(rendered.unwrap(), "blog {{name}} {{ other }} {{replicas}} {{name");
}

#[test]
fn a_parameter_stays_inside_its_string() {
    for (go_template, dot) in [(false, ""), (true, ".")] {
        let tag = |name: &str| ["{{", dot, name, "}}"].concat();
        let template = json!({tag("name"): [tag("tricky"), 1]});
        let rendered = Engine::new(go_template, &[]).unwrap().render_value(&template, &params());
        assert_eq!(rendered.unwrap(), json!({"blog": ["x\"\nproject: other", 1]}));
    }
}

#[test]
fn a_missing_key_is_an_error_on_request_and_names_its_field() {
    check(".size", "<no value>");
    check(r#"index .metadata.labels "env""#, "");
    let strict = Engine::new(true, &["missingkey=error".into()]).unwrap();
    let error = strict.render_value(&json!({"spec": {"sources": [{"path": "{{ .size }}"}]}}), &params()).unwrap_err();
    assert!(error.to_string().starts_with(r#"spec.sources[0].path: map has no entry for key "size""#), "{error}");
    assert!(Engine::new(true, &["missingkey=eror".into()]).unwrap_err().to_string().contains("missingkey=eror"));
}

#[test]
fn text_around_actions_is_kept() {
    assert_eq!(go("é {{ .name }} {").unwrap(), "é blog {");
    assert_eq!(go("éééééé {{- if .name }}a{{ else if 1 }}b{{ end -}} \n").unwrap(), "ééééééa");
    assert_eq!(go(r#"{{ define "x" }}<{{ . }}>{{ end }}{{ template "x" .name }}"#).unwrap(), "<blog>");
}

#[test]
fn mistakes_are_errors() {
    for name in ["env", "expandenv", "getHostByName", "lowr"] {
        refused(&["{{ if false }}{{ ", name, " 1 }}{{ end }}"].concat(), &format!("function {name:?} not defined"));
    }
    refused("{{ if .name }}a", "unbalanced");
    refused("a{{ end }}b", "unbalanced");
    refused("{{ lower .absent }}", "error calling lower: argument 1 must be a string");
    refused("{{ div 1 0 }}", "division by zero");
    refused(r#"{{ $_ := set .chart "a" 1 }}"#, "only a variable");
}

#[test]
fn set_changes_its_variable() {
    let text = "{{ $d := dict }}{{ range .hosts }}{{ $_ := set $d . 1 }}{{ end }}{{ $d }}";
    assert_eq!(go(text).unwrap(), "map[a:1 b:1]");
}

#[test]
fn runaway_templates_meet_a_limit() {
    let grow = |step: &str| ["{{ $x := `a` }}{{ range 1000 }}{{ $x = ", step, " }}{{ end }}"].concat();
    for text in [
        "{{ until 9999999999 }}",
        "{{ repeat 9999999999 `ab` }}",
        "{{ indent 9999999999 `a` }}",
        "{{ range 99999 }}{{ range 99999 }}{{ end }}{{ end }}",
        "{{ $x := repeat 99999 `a` }}{{ range 99 }}{{ $x }}{{ end }}",
        "{{ $x := repeat 99999 `a` }}{{ replace `` $x $x }}",
        "{{ define `a` }}{{ template `a` }}{{ end }}{{ template `a` }}",
        "{{ regexMatch `(a{1000}){1000}` `a` }}",
        &grow("print $x $x"),
        &grow("list $x $x"),
        &grow("list $x"),
        &["{{ if 0 }}", &"{{ else if 0 }}".repeat(9999), "{{ end }}"].concat(),
    ] {
        refused(text, "limit");
    }
    refused(&["{{ ", &"(".repeat(9999), " }}"].concat(), "depth");
}

#[test]
fn a_patch_merges_maps_replaces_lists_and_keeps_the_project() {
    let engine = Engine::new(true, &[]).unwrap();
    let mut app =
        json!({"metadata": {"finalizers": ["a"]}, "spec": {"project": "p", "list": [1], "gone": 1, "kept": 1}});
    let patch = "metadata: {finalizers: [b]}\nspec: {project: q, list: [{{ .replicas }}], gone: null}";
    engine.apply_patch(&mut app, patch, &params()).unwrap();
    let expected = json!({"metadata": {"finalizers": ["b", "a"]}, "spec": {"project": "p", "list": [2], "kept": 1}});
    assert_eq!(app, expected);

    engine.apply_patch(&mut app, "{{ if false }}spec: {}{{ end }}", &params()).unwrap();
    for bad in ["- a", "a: [", "spec:", "spec: {$patch: other}"] {
        assert!(engine.apply_patch(&mut app, bad, &params()).unwrap_err().to_string().starts_with("templatePatch: "));
    }
    assert_eq!(app, expected);
}
