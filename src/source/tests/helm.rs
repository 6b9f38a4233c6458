//! Charts in Git, rendered by the real Helm.

use serde_json::json;

use super::{Lab, assert_says, names};

/// A chart whose one ConfigMap is named by this template action.
fn write_chart(lab: &Lab, folder: &str, action: &str, more: &str) {
    lab.write(&format!("{folder}/Chart.yaml"), &format!("apiVersion: v2\nname: {folder}\nversion: 1.0.0\n{more}"));
    let template = format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ {action} }}}}\n");
    lab.write(&format!("{folder}/templates/map.yaml"), &template);
}

#[tokio::test]
async fn parameters_beat_inline_values_which_beat_files_in_their_order() {
    let lab = Lab::new();
    write_chart(&lab, "app", r#"list .Release.Name .Values.a .Values.b .Values.c | join "-""#, "");
    lab.write("envs/z.yaml", "a: top");
    lab.write("envs/n/c.yaml", "{a: nested, b: nested}");
    lab.commit(&[]);
    let helm = json!({
        "releaseName": "web",
        "valueFiles": ["../envs/**/*.yaml"],
        "valuesObject": {"b": "inline", "c": "inline"},
        "parameters": [{"name": "c", "value": "set"}],
    });
    assert_eq!(names(&lab.render(json!({"helm": helm})).await), ["web-nested-inline-set"]);
}

#[tokio::test]
async fn a_value_file_must_exist_in_the_repository() {
    let lab = Lab::new();
    write_chart(&lab, "app", ".Chart.Name", "");
    lab.commit(&[]);
    for (file, wanted) in [("../../a.yaml", "outside repository"), ("a.yaml", "not exist"), ("*.yml", "no files")] {
        assert_says(&lab.error(json!({"helm": {"releaseName": "web", "valueFiles": [file]}})).await, wanted);
    }
}

#[tokio::test]
async fn a_path_may_start_with_a_build_variable_but_not_with_an_unknown_ref() {
    let lab = Lab::new();
    write_chart(&lab, "app", r#"list .Values.a .Values.b .Values.c .Values.d | join "-""#, "");
    lab.write("app/web.yaml", "a: bare");
    lab.write("app/web/v.yaml", "b: braced");
    lab.write("app/$.yaml", "c: escaped");
    lab.write("app/web/d.txt", "file");
    lab.commit(&[]);
    let helm = json!({
        "releaseName": "web",
        "valueFiles": ["$ARGOCD_APP_NAME.yaml", "${ARGOCD_APP_NAME}/v.yaml", "$$.yaml"],
        "fileParameters": [{"name": "d", "path": "$ARGOCD_APP_NAME/d.txt"}],
    });
    assert_eq!(names(&lab.render(json!({"helm": helm})).await), ["bare-braced-escaped-file"]);
    for file in ["$values/app/web.yaml", "${values}/app/web.yaml"] {
        let helm = json!({"releaseName": "web", "valueFiles": [file], "ignoreMissingValueFiles": true});
        assert_says(&lab.error(json!({"helm": helm})).await, "no source of this app has the ref");
    }
}

#[tokio::test]
async fn a_local_dependency_comes_from_the_repository_only() {
    let lab = Lab::new();
    let needs = |path: &str| format!("dependencies: [{{name: lib, version: 1.0.0, repository: 'file://{path}'}}]");
    let source = json!({"helm": {"releaseName": "web"}});
    write_chart(&lab, "lib", ".Chart.Name", "");
    write_chart(&lab, "app", ".Chart.Name", &needs("../lib"));
    lab.commit(&[]);
    assert_eq!(names(&lab.render(source.clone()).await), ["lib", "app"]);
    write_chart(&lab, "app", ".Chart.Name", &needs("../../lib"));
    lab.commit(&[]);
    assert_says(&lab.error(source).await, "outside the repository");
}

#[tokio::test]
async fn what_differs_between_renders_by_chance_or_by_the_time_is_found_with_no_warning() {
    for action in ["randAlpha 20 | lower", r#"printf "at-%s" (now | unixEpoch)"#] {
        let lab = Lab::new();
        write_chart(&lab, "app", action, "");
        lab.commit(&[]);
        let rendered = lab.render(json!({"helm": {"releaseName": "web"}})).await;
        assert_eq!((format!("{:?}", rendered.generated), rendered.warnings), ("[/metadata/name]".into(), Vec::new()));
    }
}

#[tokio::test]
async fn a_schema_that_is_skipped_may_refer_to_a_file() {
    let lab = Lab::new();
    write_chart(&lab, "app", ".Chart.Name", "");
    lab.write("app/values.schema.json", r#"{"$ref": "schemas/size.json"}"#);
    lab.commit(&[]);
    assert_eq!(
        names(&lab.render(json!({"helm": {"releaseName": "web", "skipSchemaValidation": true}})).await),
        ["app"]
    );
}

#[tokio::test]
async fn a_chart_that_would_lose_a_template_or_read_what_is_not_its_own_is_refused() {
    let pointer =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: 'version https://git-lfs.github.com/spec/v1'}";
    let encoded = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\n\
                   data: {a: {{ print \"version https://git-lfs.github.com\" \"/spec/v1\" | b64enc }} }";
    for (file, content, values, wanted) in [
        ("templates/a.yaml", Some(encoded), json!([]), "Git LFS pointer"),
        ("templates/a.yaml", None, json!([]), "is a link to nothing"),
        ("templates/a.yaml", Some(pointer), json!([]), "Git LFS pointer"),
        ("values.schema.json", Some(r#"{"$ref": "file:///absent.json"}"#), json!([]), "refers to a local file"),
        ("values.yaml", Some(""), json!(["file:///etc/hostname"]), "is not allowed for value files"),
    ] {
        let lab = Lab::new();
        lab.write("app/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
        match content {
            Some(content) => lab.write(&format!("app/{file}"), content),
            None => lab.link(&format!("app/{file}"), "gone.yaml"),
        }
        lab.commit(&[]);
        assert_says(&lab.error(json!({"helm": {"releaseName": "web", "valueFiles": values}})).await, wanted);
    }
}

#[tokio::test]
async fn pasted_values_are_refused_wherever_they_are() {
    const PASTED: &str = "extra:\n \u{a0}enabled: true\n";
    for (file, mut helm) in [
        ("values.yaml", json!({})),
        ("home.yaml", json!({"valueFiles": ["home.yaml"]})),
        ("unused.yaml", json!({"values": PASTED})),
    ] {
        let lab = Lab::new();
        write_chart(&lab, "app", ".Chart.Name", "");
        lab.write(&format!("app/{file}"), PASTED);
        lab.commit(&[]);
        helm["releaseName"] = "web".into();
        assert_says(&lab.error(json!({"helm": helm})).await, "line 2: a no-break space");
    }
}

#[tokio::test]
async fn values_from_the_cluster_beat_files_lose_to_inline_values_and_are_masked() {
    let lab = Lab::new();
    write_chart(&lab, "app", r#"list .Values.a .Values.b .Values.c | join "-""#, "");
    lab.write("app/templates/fail.yaml", "{{ if .Values.fails }}{{ fail .Values.d }}{{ end }}");
    lab.write("app/more.yaml", "{a: file, b: file}");
    lab.commit(&[]);
    let request = |values: serde_json::Value| {
        let helm = json!({"releaseName": "web", "valueFiles": ["more.yaml"], "valuesObject": values});
        let mut request = lab.request(json!({"helm": helm}));
        request.app.cluster.add_values("Secret/a", "{b: read, c: read, d: tr0ub4dor-and-3}", true);
        request
    };
    let rendered = lab.sources.render(&request(json!({"c": "inline"}))).await.unwrap();
    assert_eq!(names(&rendered), ["file-read-inline"]);
    assert!(!rendered.secrets.masker().text("is tr0ub4dor-and-3").contains("tr0ub4dor"));
    let error = lab.sources.render(&request(json!({"fails": true}))).await.unwrap_err().to_string();
    assert!(error.contains("fail.yaml") && !error.contains("tr0ub4dor"), "{error}");
}

#[tokio::test]
async fn a_lookup_in_a_packed_library_or_in_tpl_asks_and_is_then_answered_with_data() {
    let lab = Lab::new();
    write_chart(&lab, "app", r#"list (include "port" .) (tpl .Values.text .) (len .Values.text) | join "-""#, "");
    let text = r#"{{ (lookup "v1" "Service" "a" (print "t" "pl")).note | len }}"#;
    lab.write("app/values.yaml", &json!({"text": text}).to_string());
    let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, text) in [
        ("lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0, type: library}"),
        ("lib/templates/_a.tpl", r#"{{ define "port" }}p{{ (lookup "v1" "Service" "a" "lib").port }}{{ end }}"#),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    std::fs::write(lab.place("app/charts/lib.tgz"), archive.into_inner().unwrap().finish().unwrap()).unwrap();
    lab.commit(&[]);
    let mut request = lab.request(json!({"helm": {"releaseName": "web"}}));
    request.app.cluster.answers = Some(Default::default());
    for name in ["lib", "tpl"] {
        let lookup = *lab.sources.render(&request).await.unwrap_err().unanswered.unwrap();
        assert_eq!(lookup, ["v1", "Service", "a", name]);
        let answer = json!({"port": 12_000_000, "note": "{{ fail \"é\" }}\n\u{7f}", "more": [{"a": null}, 1.5]});
        std::sync::Arc::make_mut(request.app.cluster.answers.as_mut().unwrap()).insert(lookup, answer);
    }
    let rendered = lab.sources.render(&request).await.unwrap();
    assert_eq!(names(&rendered), [format!("p12000000-17-{}", text.len())]);
    assert_eq!(rendered.lookups.len(), 2);
}
