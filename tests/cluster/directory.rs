//! Which files of a folder are read, and that a folder which cannot be read changes nothing in the cluster.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, to_yaml};

use crate::support::{assert_says, scenario};

/// The names of the objects that the app declares, in alphabetical order.
fn declared(s: &Scenario) -> Vec<String> {
    let status = s.status();
    let rows = status["resources"].as_array().into_iter().flatten();
    let mut names: Vec<_> = rows.map(|row| row["name"].as_str().unwrap().to_owned()).collect();
    names.sort();
    names
}

/// A deployed, automated app. Its next commit changes one object and drops the other, if that commit can be read.
fn app_with_a_change_ahead() -> Scenario {
    let s = scenario();
    let revision = s.commit(&[config_map("changed"), config_map("dropped")]);
    s.create_automated(json!({}));
    s.wait_deployed(&revision);
    s.repo.write_manifests("app/all.yaml", &[config_map("changed").data("key", "new")]);
    s
}

#[track_caller]
fn assert_refused(s: &Scenario, reason: &[&str]) {
    s.settle();
    assert_says(&s.condition("ComparisonError"), reason);
    assert_eq!(s.status()["sync"]["status"], "Unknown");
    assert_eq!(s.get("ConfigMap", "changed")["data"]["key"], "value");
    assert!(s.exists("ConfigMap", "dropped"));
    assert_eq!(s.deleted(), [""; 0]);
}

/// Commits one more file, which must be refused, and takes it out of the work tree again.
#[track_caller]
fn assert_file_refused(s: &Scenario, path: &str, content: impl AsRef<[u8]>, reason: &[&str]) {
    s.repo.write(path, content).commit();
    assert_refused(s, reason);
    s.repo.remove(path);
}

#[track_caller]
fn assert_the_change_goes_through(s: &Scenario) {
    let revision = s.repo.commit();
    s.refresh();
    s.wait_deployed(&revision);
    assert_eq!(s.condition("ComparisonError"), None);
    assert_eq!(s.get("ConfigMap", "changed")["data"]["key"], "new");
    assert!(!s.exists("ConfigMap", "dropped"));
}

#[test]
fn recurse_include_and_exclude_choose_the_files() {
    let s = scenario();
    for (path, name) in [
        ("app/top.yaml", "top"),
        ("app/short.yml", "short"),
        ("app/notes.txt", "notes"),
        ("app/prod/eu/deep.yaml", "deep"),
        ("app/test/trial.yaml", "trial"),
        ("other/outside.yaml", "outside"),
    ] {
        s.repo.write_manifests(path, &[config_map(name)]);
    }
    s.repo.commit();
    s.create(json!({}));

    let choose = |directory: Value| {
        let options = json!({"recurse": false, "include": "", "exclude": ""}).merge(directory);
        s.edit(json!({"spec": {"source": {"directory": options}}}));
        s.refresh();
        declared(&s)
    };
    assert_eq!(choose(json!({})), ["short", "top"]);
    assert_eq!(choose(json!({"recurse": true})), ["deep", "short", "top", "trial"]);
    assert_eq!(choose(json!({"recurse": true, "include": "{prod/*,*.yml}"})), ["deep", "short"]);
    assert_eq!(choose(json!({"recurse": true, "include": "*.yaml", "exclude": "test/*"})), ["deep", "top"]);
    assert_eq!(s.status()["sourceType"], "Directory");

    assert_eq!(choose(json!({"include": "*.yamll"})), [""; 0]);
    assert_says(&s.condition("ConfigurationWarning"), &["`*.yamll` selects no file"]);
}

#[test]
fn files_are_read_as_editors_save_them() {
    let s = scenario();
    let manifest = |name: &str| {
        format!(
            "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  text: |\n    café\n    noir\n"
        )
    };
    let wide = |name: &str, to_bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("\u{feff}{}", manifest(name)).encode_utf16().flat_map(to_bytes).collect()
    };
    s.repo.write("app/crlf.yaml", (manifest("crlf-1") + &manifest("crlf-2")).replace('\n', "\r\n"));
    s.repo.write("app/cr.yaml", (manifest("cr-1") + &manifest("cr-2")).replace('\n', "\r"));
    s.repo.write("app/bom.yaml", format!("\u{feff}{}", manifest("bom")));
    s.repo.write("app/little.yaml", wide("little-endian", u16::to_le_bytes));
    s.repo.write("app/big.yaml", wide("big-endian", u16::to_be_bytes));
    let revision = s.repo.commit();
    s.create_automated(json!({}));
    s.wait_deployed(&revision);

    for name in ["crlf-1", "crlf-2", "cr-1", "cr-2", "bom", "little-endian", "big-endian"] {
        assert_eq!(s.get("ConfigMap", name)["data"]["text"], "café\nnoir\n", "{name}");
    }
}

#[test]
fn json_lists_and_links_are_read_and_other_yaml_is_passed_over() {
    let s = scenario();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [config_map("item-1"), config_map("item-2")]});
    s.repo.write("app/one.json", config_map("json").to_string()).write_manifests("app/list.yaml", &[list]);
    s.repo.write_manifests("common/base.yaml", &[config_map("linked")]).symlink("app/link.yaml", "../common/base.yaml");
    s.repo.write("app/values.yaml", "replicas: 2\n").write("app/empty.yaml", "# Nothing yet\n---\n");
    s.repo.write("app/draft.yaml", format!("# +argocd:skip-file-rendering\n{}", to_yaml(&[config_map("draft")])));
    s.repo.commit();
    s.create(json!({}));
    s.refresh();
    assert_eq!(declared(&s), ["item-1", "item-2", "json", "linked"]);
    assert_eq!(s.status()["conditions"], Value::Null);
}

#[test]
fn a_broken_manifest_is_named_with_its_line_and_changes_nothing() {
    let s = app_with_a_change_ahead();
    let good = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: extra\n";
    let second_is_broken = format!("{good}---\n{good}data:\n  key: a: b\n");
    assert_file_refused(&s, "app/extra.yaml", second_is_broken, &["app/extra.yaml", "line 11"]);
    assert_file_refused(&s, "app/extra.yaml", good.replace("kind", "Kind"), &["app/extra.yaml", "no `kind`"]);
    let latin_1 = [good.as_bytes(), b"# caf\xe9\n".as_slice()].concat();
    assert_file_refused(&s, "app/extra.yaml", latin_1, &["line 5", "save the file as UTF-8"]);
    assert_file_refused(&s, "app/package.json", r#"{"name": "web"}"#, &["app/package.json", "directory.exclude"]);

    assert_eq!(s.sync_with(json!({"prune": true})), "Error");
    assert_refused(&s, &["app/package.json"]);
    assert_the_change_goes_through(&s);
}

#[test]
fn a_path_that_is_no_folder_of_the_repository_is_not_an_empty_app() {
    let s = app_with_a_change_ahead();
    s.repo.git(&["mv", "app", "apps"]);
    s.repo.commit();
    assert_refused(&s, &["app: app path does not exist; did you mean apps?"]);

    for (path, reason) in [("/apps", "is absolute"), ("../apps", "outside root"), ("apps/all.yaml", "not a directory")]
    {
        s.edit(json!({"spec": {"source": {"path": path}}}));
        assert_refused(&s, &[path, reason]);
    }
    s.edit(json!({"spec": {"source": {"path": "apps"}}}));
    assert_the_change_goes_through(&s);
}

#[test]
fn a_source_of_another_type_that_fails_to_render_is_not_read_as_plain_manifests() {
    let s = app_with_a_change_ahead();
    for (path, content, reason) in [
        ("app/Chart.yaml", "name: web\n", "chart.metadata.version is required"),
        ("app/kustomization.yaml", "resources: [absent.yaml]\n", "absent.yaml"),
        ("app/.argocd-source.yaml", "plugin: {name: custom}\n", "custom"),
        ("app/main.jsonnet", "error 'out of order'\n", "out of order"),
    ] {
        assert_file_refused(&s, path, content, &[reason]);
    }
    assert_the_change_goes_through(&s);
}

#[test]
fn monstrous_files_are_refused_by_name_and_change_nothing() {
    let s = app_with_a_change_ahead();
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 9].join(", "));
    let aliases = format!("kind: ConfigMap\nl0: &l0 leaf\n{}", (1..12).map(level).collect::<String>());
    assert_file_refused(&s, "app/aliases.yaml", aliases, &["app/aliases.yaml", "excessive aliasing"]);
    let deep = format!("nest: {}{}\n", "[".repeat(5000), "]".repeat(5000));
    assert_file_refused(&s, "app/deep.yaml", deep, &["app/deep.yaml", "more than 100 levels deep"]);
    assert_file_refused(&s, "app/huge.yaml", "#".repeat(10_000_001), &["app/huge.yaml", "10000000 bytes"]);

    for (target, reason) in [("link.yaml", "form a loop"), ("../../outside.yaml", "out-of-bounds")] {
        s.repo.symlink("app/link.yaml", target).commit();
        assert_refused(&s, &["app/link.yaml", reason]);
        s.repo.remove("app/link.yaml");
    }
    assert_the_change_goes_through(&s);
}
