//! Big apps, extreme values and runaway scripts: each works, or fails only its own app.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, service};

use crate::support::{
    alone, assert_says, commit_change, deploy, deploy_automated, drift, invalid_config_map, push, redeploy, scenario,
    wait_healed,
};

fn config_maps(count: usize) -> Vec<Value> {
    (0..count).map(|number| config_map(&format!("map-{number:05}"))).collect()
}

/// The other app has no ConfigMap, so no script of these tests applies to it.
#[track_caller]
fn assert_another_app_deploys(s: &Scenario) {
    let other = s.sibling();
    deploy_automated(&other, &[service("web")]);
    assert_eq!(other.condition("ComparisonError"), None);
}

#[track_caller]
fn judge_config_maps_by(s: &Scenario, script: &str) {
    s.controller.configure(json!({
        "resource.customizations.health.ConfigMap": script,
        "resource.customizations.useOpenLibs.ConfigMap": "true",
    }));
}

#[track_caller]
fn ignore_by_jq(s: &Scenario, expression: &str) {
    s.edit(json!({"spec": {"ignoreDifferences": [{"kind": "ConfigMap", "jqPathExpressions": [expression]}]}}));
    s.refresh();
}

#[test]
fn an_app_of_hundreds_of_objects_is_synced_healed_and_pruned() {
    let s = alone();
    deploy_automated(&s, &config_maps(300));
    assert_eq!(s.status()["resources"].as_array().map(Vec::len), Some(300));
    assert_eq!(s.written().len(), 300);

    drift(&s, "map-00150");
    wait_healed(&s, "map-00150");
    s.wait_deployed(&push(&s, &config_maps(297)));
    let mut deleted = s.deleted();
    deleted.sort();
    assert_eq!(deleted, ["map-00297", "map-00298", "map-00299"]);
}

#[test]
fn an_app_of_too_many_objects_is_refused_and_changes_nothing() {
    let s = scenario();
    deploy_automated(&s, &[config_map("settings")]);
    let writes = s.writes();

    let list = json!({"apiVersion": "v1", "kind": "List", "items": config_maps(10_001)});
    s.repo.write("app/all.yaml", list.to_string()).commit();
    s.settle();
    assert_says(&s.condition("ComparisonError"), &["10001 objects", "the limit is 10000"]);
    assert_eq!(s.writes(), writes);
}

#[test]
fn an_object_too_big_for_an_annotation_needs_no_option() {
    let s = scenario();
    let dashboard = |panel: &str| config_map("dashboard").data("panels", &panel.repeat(100_000));
    deploy(&s, &[dashboard("old")], json!({}));
    redeploy(&s, &[dashboard("new")]);
    assert!(s.get("ConfigMap", "dashboard")["data"] == dashboard("new")["data"]);
}

#[test]
fn the_widest_waves_keep_their_order_and_leave_room_for_a_last_prune() {
    let s = scenario();
    let in_wave = |name: &str, wave: i128| config_map(name).annotate("argocd.argoproj.io/sync-wave", &wave.to_string());
    let manifests = [
        in_wave("a-top", i64::MAX.into()),
        in_wave("no-integer", i128::MAX),
        in_wave("z-bottom", i64::MIN.into()),
        in_wave("old", 1),
    ];
    deploy(&s, &manifests, json!({"syncPolicy": {"syncOptions": ["PruneLast=true"]}}));
    assert_eq!(s.written(), ["z-bottom", "no-integer", "old", "a-top"]);

    commit_change(&s, &manifests[..3]);
    assert_eq!(s.sync_with(json!({"prune": true})), "Succeeded");
    assert_eq!(s.deleted(), ["old"]);
}

#[test]
fn extreme_and_empty_values_in_a_spec_leave_the_app_able_to_recover() {
    let retry = |limit: i64, duration: &str, factor: i64| {
        let backoff = json!({"duration": duration, "maxDuration": duration, "factor": factor});
        json!({"revisionHistoryLimit": limit, "syncPolicy": {"retry": {"limit": limit, "backoff": backoff}}})
    };
    let blank = retry(1, "", 0).merge(json!({
        "project": "",
        "source": {"targetRevision": ""},
        "syncPolicy": {"syncOptions": ["=", ""]},
        "ignoreDifferences": [{"kind": "", "jsonPointers": [""], "managedFieldsManagers": [""]}],
    }));
    let s = alone();
    for spec in [retry(-5, "2s", -2), retry(i64::MAX, &i64::MAX.to_string(), i64::MAX), retry(3, "a week", 2), blank] {
        let app = s.sibling();
        app.commit(&[invalid_config_map("settings")]);
        app.create_automated(spec);
        app.eventually("an attempt fails", || app.operation()["finishedAt"].is_string());
        app.wait_deployed(&push(&app, &[config_map("settings")]));
    }
}

#[test]
fn a_health_script_reads_no_file_and_no_variable() {
    let s = alone();
    s.controller.set_env("TEST_TOKEN", "walnut");
    s.controller.restart();
    s.repo.write("private.lua", "return 'walnut'");
    deploy(&s, &[config_map("settings")], json!({}));

    let script = r#"
        local file = "FOLDER/private.lua"
        local attempts = {
          function() return "control" end,
          function() return os.getenv("TEST_TOKEN") end,
          function() return require("os").getenv("TEST_TOKEN") end,
          function() return io.open(file):read("*a") end,
          function() return require("io").open(file):read("*a") end,
          function() return dofile(file) end,
          function() return loadfile(file)() end,
          function() package.path = "FOLDER/?.lua" return require("private") end,
        }
        local found = {}
        for _, attempt in ipairs(attempts) do
          local worked, text = pcall(attempt)
          if worked and text then found[#found + 1] = text end
        end
        return { status = "Suspended", message = table.concat(found, ", ") }
    "#;
    judge_config_maps_by(&s, &script.replace("FOLDER", s.repo.path().to_str().unwrap()));
    s.wait_health("Suspended");
    assert_eq!(s.resource("ConfigMap", "settings")["health"]["message"], "control");
}

#[test]
fn a_jq_expression_reads_no_file_and_no_variable() {
    let s = alone();
    s.controller.set_env("TEST_FIELD", "key");
    s.controller.restart();
    s.repo.write("private.jq", "def field: .data.key;");
    deploy(&s, &[config_map("settings")], json!({}));
    commit_change(&s, &[config_map("settings").data("key", "new")]);

    // Each would hide the difference if it could read what it asks for.
    let from_file = format!(r#"include "private" {{search: {}}}; field"#, json!(s.repo.path()));
    for expression in [r#".data[env.TEST_FIELD // "none"]"#, r#".data[$ENV.TEST_FIELD // "none"]"#, &from_file] {
        ignore_by_jq(&s, expression);
        assert_ne!(s.status()["sync"]["status"], "Synced", "{expression}");
    }
    ignore_by_jq(&s, r#".data[env.TEST_FIELD // "key"]"#);
    assert_eq!(s.status()["sync"]["status"], "Synced");
}

#[test]
fn a_health_script_that_eats_memory_or_recurses_fails_only_its_app() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    for (script, causes) in [
        ("local text = 'x' while true do text = text .. text end", ["48 MiB", "out of memory"]),
        ("local function deeper() return 1 + deeper() end return deeper()", ["48 MiB", "stack"]),
    ] {
        judge_config_maps_by(&s, script);
        let error = s.wait_condition("ComparisonError");
        assert!(causes.iter().any(|cause| error.contains(cause)), "{error}");
        assert_another_app_deploys(&s);

        judge_config_maps_by(&s, "return { status = 'Healthy' }");
        s.eventually("the app recovers", || s.condition("ComparisonError").is_none());
    }
}

#[test]
fn a_jq_expression_that_eats_memory_or_recurses_fails_only_its_app() {
    let s = alone();
    deploy(&s, &[config_map("settings")], json!({}));
    commit_change(&s, &[config_map("settings").data("key", "new")]);
    for runaway in ["reduce range(40) as $step (.; . + .)", "def deeper: 1 + deeper; deeper"] {
        ignore_by_jq(&s, &format!(".data.key | select({runaway})"));
        assert_says(&s.condition("ConfigurationWarning"), &[runaway, "ignores nothing", "look for"]);
        assert_eq!(s.status()["sync"]["status"], "OutOfSync");
    }
    assert_another_app_deploys(&s);
}

#[test]
fn a_renderer_that_would_exceed_the_memory_limit_is_ended_and_only_its_app_fails() {
    let greedy = alone();
    let plugin = json!({"generate": {"command": ["sh", "-c", "head -c 400M /dev/zero | tail"]}});
    greedy.controller.configure(json!({"plugin.greedy": plugin.to_string()}));
    greedy.controller.restart_with(&["--memory-limit", "128Mi"]);
    let modest = greedy.sibling();
    greedy.commit(&[config_map("a")]);
    let revision = modest.repo.write("app/kustomization.yaml", "configMapGenerator: [{name: a}]").commit();
    greedy.create_automated(json!({"source": {"plugin": {"name": "greedy"}}}));
    modest.create_automated(json!({}));
    assert_says(
        &greedy.wait_condition("ComparisonError"),
        &["was stopped", "limit of 128 MiB", "resources.limits.memory"],
    );
    modest.wait_deployed(&revision);
}
