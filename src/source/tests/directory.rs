//! Which files a source selects, and which sources are refused.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;

use super::{Lab, assert_says, names};
use crate::settings::Settings;
use crate::source::Sources;

#[tokio::test]
async fn files_are_selected_by_extension_depth_and_globs() {
    let lab = Lab::new();
    lab.commit(&[("app/z.yml", "z"), ("app/.a.json", "a"), ("app/m/n/o.yaml", "o"), ("app/b.YAML", "b")]);
    assert_eq!(names(&lab.render(json!({})).await), ["a", "z"]);
    for (directory, wanted) in [
        (json!({"recurse": true}), vec!["a", "o", "z"]),
        (json!({"recurse": true, "include": "*.yaml"}), vec!["o"]),
        (json!({"recurse": true, "include": "*.{yaml,yml}", "exclude": "m/*"}), vec!["z"]),
    ] {
        assert_eq!(names(&lab.render(json!({"directory": directory})).await), wanted);
    }
    let nothing = lab.render(json!({"directory": {"include": "{*.yml"}})).await;
    assert_says(&nothing.warnings.concat(), "selects no file");
}

#[tokio::test]
async fn a_file_with_an_upper_case_extension_is_skipped_with_a_warning() {
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "a"), ("app/b.YAML", "b")]);
    let rendered = lab.render(json!({})).await;
    assert_eq!(names(&rendered), ["a"]);
    assert_says(&rendered.warnings.concat(), "app/b.YAML is skipped");
}

#[tokio::test]
async fn a_source_that_cannot_be_rendered_is_never_an_empty_app() {
    let lab = Lab::new();
    lab.write("chart/Chart.yaml", "name: web");
    lab.write("overlay/kustomization.yaml", "resources: [absent.yaml]");
    lab.write("code/main.jsonnet", "[");
    let large = format!("# +argocd:skip-file-rendering{}", " ".repeat(6_000_000));
    lab.write("huge/a.yaml", &large);
    lab.write("huge/b.yaml", &large);
    lab.commit(&[("app/a.yaml", "a")]);
    for (source, wanted) in [
        (json!({"path": "apps"}), "apps: app path does not exist; did you mean app?"),
        (json!({"path": "/app"}), "app path is absolute"),
        (json!({"path": "app/../.."}), "app path outside root"),
        (json!({"path": "app/a.yaml"}), "app path is not a directory"),
        (json!({"path": ""}), "path is required"),
        (json!({"path": "chart", "helm": {"releaseName": "web"}}), "helm failed"),
        (json!({"path": "overlay", "directory": {}}), "absent.yaml"),
        (json!({"path": "code"}), "code/"),
        (json!({"path": "huge"}), "huge/b.yaml: exceeded max combined manifest file size"),
        (json!({"plugin": {}}), "no plugin's discovery rule matches"),
        (json!({"helm": {"releaseName": "a"}, "directory": {"recurse": true}}), "defined: Helm, Directory"),
    ] {
        assert_says(&lab.error(source).await, wanted);
    }
}

#[tokio::test]
async fn a_tool_that_is_turned_off_leaves_a_plain_folder() {
    let lab = Lab::new();
    lab.write("app/Chart.yaml", "name: web");
    lab.write("app/main.jsonnet", "[]");
    lab.commit(&[("app/a.yaml", "a")]);
    let config = BTreeMap::from(["helm.enable", "jsonnet.enable"].map(|key| (key.to_owned(), "false".to_owned())));
    let mut request = lab.request(json!({}));
    request.settings = Arc::new(Settings::new(&config, &[]));
    assert_eq!(names(&lab.sources.render(&request).await.unwrap()), ["a"]);
}

#[tokio::test]
async fn override_files_win_over_the_spec_but_cannot_move_the_source() {
    let lab = Lab::new();
    lab.write("app/.argocd-source.yaml", "path: other\ndirectory: {recurse: true, exclude: a.yaml}");
    lab.write("app/.argocd-source-web.yaml", "directory: {exclude: b.yaml}");
    lab.commit(&[("app/a.yaml", "a"), ("app/b.yaml", "b"), ("app/sub/c.yaml", "c")]);
    assert_eq!(names(&lab.render(json!({})).await), ["a", "c"]);
}

#[tokio::test]
async fn links_are_followed_only_within_the_repository() {
    let lab = Lab::new();
    for (link, target) in [
        ("app/linked.yaml", "../alias/a.yaml"),
        ("alias", "common"),
        ("app/folder", "../common"),
        ("app/dangling.yaml", "absent"),
        ("absolute/a.yaml", "/a.yaml"),
        ("out-and-in/a.yaml", "../../repo/common/a.yaml"),
        ("loop/a.yaml", "a.yaml"),
    ] {
        lab.link(link, target);
    }
    lab.commit(&[("common/a.yaml", "a")]);
    let stand_in = Sources::new(lab.cache()).with_folder(Some(lab.repo()));
    for sources in [&lab.sources, &stand_in] {
        let rendered = sources.render(&lab.request(json!({"directory": {"recurse": true}}))).await.unwrap();
        assert_eq!(names(&rendered), ["a"]);
        assert_says(&rendered.warnings.concat(), "app/dangling.yaml");
        for (path, wanted) in
            [("absolute", "file: absolute/a.yaml"), ("out-and-in", "out-of-bounds"), ("loop", "a loop")]
        {
            assert_says(&sources.render(&lab.request(json!({"path": path}))).await.unwrap_err().to_string(), wanted);
        }
    }
}

#[tokio::test]
async fn a_submodule_is_an_error_where_it_could_hold_manifests() {
    let lab = Lab::new();
    let pinned = lab.commit(&[("app/a.yaml", "a")]);
    lab.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{pinned},app/lib")]);
    lab.git(&["commit", "-qm", "pin"]);
    for source in [json!({"directory": {"recurse": true}}), json!({"path": "app/lib/base"})] {
        assert_says(&lab.error(source).await, "app/lib is a Git submodule");
    }
    for directory in
        [json!({}), json!({"recurse": true, "exclude": "lib/*"}), json!({"recurse": true, "include": "a.*"})]
    {
        assert_eq!(names(&lab.render(json!({"directory": directory})).await), ["a"]);
    }
}

#[tokio::test]
async fn several_sources_are_joined_and_one_failure_fails_all() {
    let lab = Lab::new();
    let commit = lab.commit(&[("app/a.yaml", "a"), ("more/b.yaml", "b")]);
    let mut request = lab.request(json!({"path": "more"}));
    request.sources.extend([lab.source(json!({"path": "", "ref": "values"})), lab.source(json!({}))]);
    let rendered = lab.sources.render(&request).await.unwrap();
    assert_eq!((names(&rendered), rendered.types.len()), (vec!["b", "a"], 3));

    request.sources.push(lab.source(json!({"path": "absent"})));
    let error = lab.sources.render(&request).await.unwrap_err();
    assert_says(&error.to_string(), "source 4 of 4");
    assert_eq!(error.revisions, vec![commit; 4]);
}

#[tokio::test]
async fn a_folder_stands_in_for_any_repository_with_what_is_not_committed() {
    let lab = Lab::new();
    let commit = lab.commit(&[("app/a.yaml", "a")]);
    let request = lab.request(json!({"repoURL": "git@git.example:team/repo.git", "targetRevision": "v9"}));
    let sources = Sources::new(lab.cache()).with_folder(Some(lab.repo()));
    assert_eq!(sources.render(&request).await.unwrap().revisions, [commit]);

    lab.write("app/a.yaml", "");
    assert!(sources.render(&request).await.unwrap().objects.is_empty());
    std::fs::remove_dir_all(lab.repo().join(".git")).unwrap();
    assert_eq!(sources.resolve(&request).await.unwrap(), ["0".repeat(40)]);
    assert!(!lab.cache().exists());
}
