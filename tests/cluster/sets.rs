//! ApplicationSets: which apps they generate, and when they change or delete one.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, object, pvc};
use skiff_harness::{GitAccess, GitServer, IN_CLUSTER, Request, Scenario};

use crate::support::{CASCADE, DELETION_APPROVED, alone, assert_says};

const SET: &str = "argoproj.io/v1alpha1/ApplicationSet";
const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";

/// Declares the scenario's set, with `spec` merged into one whose apps deploy the folder `app` by hand.
#[track_caller]
pub fn declare_set(s: &Scenario, generator: Value, name: &str, spec: Value) {
    let template = json!({"metadata": {"name": name}, "spec": s.application()["spec"]});
    let set = object("argoproj.io/v1alpha1", "ApplicationSet", &s.name);
    s.declare(&set.spec(json!({"generators": [generator], "template": template})).spec(spec));
}

/// The part of a set's spec that gives its apps the annotation `note`.
pub fn noting(text: &str) -> Value {
    json!({"template": {"metadata": {"annotations": {"note": text}}}})
}

fn list(names: &[&str]) -> Value {
    json!({"list": {"elements": names.iter().map(|name| json!({"name": name})).collect::<Vec<_>>()}})
}

fn folders(url: &str) -> Value {
    let directories = json!([{"path": "apps/*"}, {"path": "apps/draft", "exclude": true}]);
    json!({"git": {"repoURL": url, "revision": "main", "directories": directories}})
}

fn files(s: &Scenario) -> Value {
    json!({"git": {"repoURL": s.repo.url(), "revision": "main", "files": [{"path": "sites/*/site.yaml"}]}})
}

/// The part of a set's spec that has each app deploy its own folder, automatically.
fn deploying_folders() -> Value {
    json!({"template": {"spec": {"source": {"path": "{{path}}"}, "syncPolicy": {"automated": {}}}}})
}

fn add_folder(s: &Scenario, name: &str) {
    s.repo.write_manifests(&format!("apps/{name}/all.yaml"), &[config_map(name)]);
}

fn set(s: &Scenario) -> Value {
    s.api.get(SET, &s.controller.namespace, &s.name).unwrap_or_default()
}

#[track_caller]
fn edit_set(s: &Scenario, patch: Value) {
    s.api.patch(SET, &s.controller.namespace, &s.name, patch);
}

#[track_caller]
pub fn ask_for_refresh(s: &Scenario) {
    edit_set(s, json!({}).annotate(REFRESH, "true"));
}

/// Waits for a whole pass. One that fails leaves the annotation, so this suits only a set that works.
#[track_caller]
pub fn refresh_set(s: &Scenario) {
    ask_for_refresh(s);
    s.eventually("the set is refreshed", || set(s)["metadata"]["annotations"][REFRESH].is_null());
}

/// Waits until the set's condition of this type is true, and its message contains `part`.
#[track_caller]
pub fn wait_set_condition(s: &Scenario, kind: &str, part: &str) -> Value {
    s.eventually(&format!("the set's {kind} says {part:?}"), || {
        let conditions = set(s)["status"]["conditions"].as_array().cloned()?;
        let condition = conditions.into_iter().find(|it| it["type"] == kind && it["status"] == "True")?;
        condition["message"].as_str()?.contains(part).then_some(condition)
    })
}

fn app(s: &Scenario, name: &str) -> Value {
    s.api.get("Application", &s.controller.namespace, name).unwrap_or_default()
}

/// Each app as `name` or `name: note`, by name.
pub fn apps(s: &Scenario) -> Vec<String> {
    let describe = |app: &Value| {
        let parts = [&app["metadata"]["name"], &app["metadata"]["annotations"]["note"]];
        parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
    };
    s.api.list("Application", &s.controller.namespace).iter().map(describe).collect()
}

#[track_caller]
pub fn wait_apps(s: &Scenario, wanted: &[&str]) {
    s.eventually(&format!("the apps are {wanted:?}"), || apps(s) == wanted);
}

pub fn deleted_apps(s: &Scenario) -> Vec<String> {
    let is_deletion = |it: &Request| it.is_write() && it.verb == "delete" && it.resource == "applications";
    s.controller.requests().into_iter().filter(is_deletion).map(|it| it.name).collect()
}

/// A scenario with a controller, and so a list of apps, to itself.
pub fn with_repository() -> Scenario {
    let s = alone();
    // These tests give their apps the same names, and share a cluster.
    s.controller.configure(json!({"installationID": s.name}));
    s.controller.restart();
    s.apply(&config_map("bystander"));
    s.commit(&[config_map("settings")]);
    s
}

#[test]
fn a_list_makes_owned_apps_whose_parameters_stay_text() {
    let s = with_repository();
    let elements = json!([{"name": "blog", "text": "a\"\nproject: other"}, {"name": "wiki", "text": "{{name}}"}]);
    declare_set(&s, json!({"list": {"elements": elements}}), "{{ name }}", noting("{{text}} {{unknown}}"));
    wait_apps(&s, &["blog: a\"\nproject: other {{unknown}}", "wiki: {{name}} {{unknown}}"]);
    wait_set_condition(&s, "ResourcesUpToDate", "generated successfully");

    let blog = app(&s, "blog");
    assert_eq!(blog["spec"]["project"], "default");
    assert_eq!(blog["metadata"]["finalizers"], json!([CASCADE]));
    assert_eq!(blog["metadata"]["ownerReferences"][0]["uid"], set(&s)["metadata"]["uid"]);

    declare_set(&s, list(&["wiki"]), "{{name}}", noting("changed"));
    wait_apps(&s, &["wiki: changed"]);
    s.api.delete("Application", &s.controller.namespace, "wiki");
    s.eventually("a deleted app comes back", || {
        let wiki = app(&s, "wiki");
        wiki.is_object() && wiki["metadata"]["deletionTimestamp"].is_null()
    });
}

#[test]
fn polls_follow_the_folders_and_write_nothing_at_rest() {
    let s = with_repository();
    s.controller.configure(json!({"timeout.reconciliation": "1s"}));
    let server = GitServer::start(&s.repo, GitAccess::default());
    for name in ["books", "draft", ".hidden"] {
        add_folder(&s, name);
    }
    s.repo.commit();
    declare_set(&s, folders(&server.url()), "{{path.basename}}", deploying_folders());
    wait_apps(&s, &["books"]);
    s.wait_object("ConfigMap", "books");

    add_folder(&s, "weather");
    let revision = s.repo.remove("apps/books").commit();
    wait_apps(&s, &["weather"]);
    s.wait_gone("ConfigMap", "books");
    s.eventually("the new app is synced", || {
        let status = &app(&s, "weather")["status"];
        status["operationState"]["phase"] == "Succeeded"
            && status["sync"]["status"] == "Synced"
            && status["sync"]["revision"] == revision
    });

    let writes_after_polls = |polls: usize| {
        let goal = server.request_count() + polls;
        s.eventually("the repository is polled", || server.request_count() >= goal);
        s.controller.requests().into_iter().filter(|it| it.is_write() && it.resource != "leases").collect::<Vec<_>>()
    };
    // The first polls give the set's status time to follow its apps.
    let before = writes_after_polls(3);
    assert_eq!(writes_after_polls(3), before);
}

#[test]
fn a_matrix_of_files_and_a_list_feeds_go_templates_and_a_patch() {
    let s = with_repository();
    s.repo.write("sites/Attic/site.yaml", "owner: {name: ada}\nhistory: 3\nparts: [dns, vpn]\n");
    s.repo.write("sites/shed/site.yaml", "owner: {}\nhistory: 5\nparts: [dns]\n").commit();
    let parts = json!({"list": {"elements": [], "elementsYaml": "{{ range .parts }}- part: {{ . }}\n{{ end }}"}});
    let spec = noting(r#"{{ .owner.name | default "nobody" | upper }}"#)
        .merge(json!({"goTemplate": true, "templatePatch": "spec: {revisionHistoryLimit: {{ .history }} }"}));
    let matrix = json!({"matrix": {"generators": [files(&s), parts]}});
    declare_set(&s, matrix, "{{ .path.basenameNormalized }}-{{ .part }}", spec);

    wait_apps(&s, &["attic-dns: ADA", "attic-vpn: ADA", "shed-dns: NOBODY"]);
    assert_eq!(app(&s, "shed-dns")["spec"]["revisionHistoryLimit"], 5);
}

#[test]
fn clusters_follow_their_secrets_and_a_merge_overrides_only_what_matches() {
    let s = with_repository();
    let overrides = json!([{"name": "home", "values": {"size": "big"}}, {"name": "nowhere"}]);
    let generators = json!([{"clusters": {"values": {"size": "small"}}}, {"list": {"elements": overrides}}]);
    let merge = json!({"merge": {"mergeKeys": ["name"], "generators": generators}});
    declare_set(&s, merge, "{{name}}", noting("{{values.size}}"));
    wait_apps(&s, &["in-cluster: small"]);

    let secret = object("v1", "Secret", "home").label("argocd.argoproj.io/secret-type", "cluster");
    s.declare(&secret.merge(json!({"stringData": {"name": "home", "server": IN_CLUSTER, "config": "{}"}})));
    wait_apps(&s, &["home: big"]);
}

#[test]
fn a_policy_limits_changes_and_preserved_fields_outlast_an_update() {
    let s = with_repository();
    let declare = |policy: &str, names: &[&str]| {
        let spec = noting(policy).merge(json!({
            "syncPolicy": {"applicationsSync": policy, "preserveResourcesOnDeletion": true},
            "preservedFields": {"labels": ["kept"]},
            "ignoreApplicationDifferences": [{"jsonPointers": ["/spec/revisionHistoryLimit"]}],
        }));
        declare_set(&s, list(names), "{{name}}", spec);
        refresh_set(&s);
    };
    declare("sync", &["a", "b"]);
    wait_apps(&s, &["a: sync", "b: sync"]);
    declare("create-only", &["a", "c"]);
    wait_apps(&s, &["a: sync", "b: sync", "c: create-only"]);

    let by_hand = json!({}).label("kept", "yes").label("lost", "yes").spec(json!({"revisionHistoryLimit": 2}));
    s.api.patch("Application", &s.controller.namespace, "a", by_hand);
    declare("create-update", &["a"]);
    wait_apps(&s, &["a: create-update", "b: sync", "c: create-only"]);
    let updated = app(&s, "a");
    assert_eq!(updated["metadata"]["labels"], json!({"kept": "yes"}));
    assert_eq!(updated["spec"]["revisionHistoryLimit"], 2);
    assert!(!updated["metadata"]["finalizers"].to_string().contains(CASCADE));

    declare("create-delete", &["a"]);
    wait_apps(&s, &["a: create-update"]);
}

#[test]
fn an_error_or_an_unknown_generator_changes_no_app() {
    let s = with_repository();
    let go = |note: &str| noting(note).merge(json!({"goTemplate": true, "goTemplateOptions": ["missingkey=error"]}));
    declare_set(&s, list(&["budget", "vault"]), "{{ .name }}", go("first"));
    wait_apps(&s, &["budget: first", "vault: first"]);

    s.repo.write("sites/good/site.yaml", "name: shop\n").write("sites/torn/site.yaml", "name: [\n").commit();
    for (generator, note, cause) in [
        (files(&s), "second", "sites/torn/site.yaml"),
        (files(&s).merge(json!({"git": {"revision": "no-such-branch"}})), "second", "no-such-branch"),
        (list(&["budget", "shop"]), "{{ .colour }}", "colour"),
        (list(&["budget", "shop"]), "{{ shout .name }}", "shout"),
        (json!({"plugin": {"configMapRef": {"name": "absent"}}}), "second", "plugin"),
    ] {
        declare_set(&s, generator, "{{ .name }}", go(note));
        wait_set_condition(&s, "ErrorOccurred", cause);
        assert_eq!(apps(&s), ["budget: first", "vault: first"], "{cause}");
    }

    declare_set(&s, list(&["budget", "vault"]), "{{ .name }}", go("mended"));
    wait_apps(&s, &["budget: mended", "vault: mended"]);
    wait_set_condition(&s, "ResourcesUpToDate", "generated successfully");
    assert!(deleted_apps(&s).is_empty());
}

#[test]
fn the_guard_holds_an_app_with_a_claim_until_the_set_is_approved() {
    let s = with_repository();
    add_folder(&s, "backup");
    s.repo.write_manifests("apps/photos/all.yaml", &[pvc("library")]).commit();
    declare_set(&s, folders(&s.repo.url()), "{{path.basename}}", deploying_folders());
    s.eventually("the claim is deployed", || app(&s, "photos")["status"]["sync"]["status"] == "Synced");
    edit_set(&s, json!({}).annotate(DELETION_APPROVED, "2020-01-01T00:00:00Z"));

    add_folder(&s, "whiteboard");
    s.repo.remove("apps/photos").commit();
    ask_for_refresh(&s);
    let warning = wait_set_condition(&s, "PruneGuardWarning", "photos");
    assert_says(&warning, &["library", DELETION_APPROVED]);
    refresh_set(&s);
    wait_apps(&s, &["backup", "photos", "whiteboard"]);
    assert!(deleted_apps(&s).is_empty() && s.deleted().is_empty());

    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
    edit_set(&s, json!({}).annotate(DELETION_APPROVED, &now));
    wait_apps(&s, &["backup", "whiteboard"]);
    s.wait_gone("PersistentVolumeClaim", "library");
}
