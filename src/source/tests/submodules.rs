//! Submodules.

use serde_json::json;

use super::{Lab, assert_says, names};

/// Commits `commit` as the submodule at `path`.
pub(super) fn pin(lab: &Lab, path: &str, url: &str, commit: &str) -> String {
    lab.write(".gitmodules", &format!("[submodule \"it\"]\n\tpath = {path}\n\turl = {url}\n"));
    lab.git(&["add", ".gitmodules"]);
    lab.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{path}")]);
    lab.git(&["commit", "-qm", "pin"]);
    lab.git(&["rev-parse", "HEAD"])
}

#[tokio::test]
async fn nested_submodules_are_read_at_their_pinned_commits() {
    let (lab, library) = (Lab::new(), Lab::new());
    let url = format!("file://{}", library.repo().display());
    let first = library.commit(&[("deep/a.yaml", "one")]);
    let second = library.commit(&[("deep/a.yaml", "two")]);
    pin(&lab, "app/lib", &url, &first);
    assert_eq!(names(&lab.render(json!({"directory": {"recurse": true}})).await), ["one"]);
    pin(&lab, "app/lib", &url, &second);
    assert_eq!(names(&lab.render(json!({"directory": {"recurse": true}})).await), ["two"]);
    pin(&lab, "app/lib", &url, &pin(&library, "inner", "../repo", &first));
    assert_eq!(names(&lab.render(json!({"path": "app/lib/inner/deep"})).await), ["one"]);
}

#[tokio::test]
async fn a_missing_commit_fails_only_the_sources_that_reach_it() {
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "a")]);
    pin(&lab, "app/lib", "../repo", &"1".repeat(40));
    assert_eq!(names(&lab.render(json!({})).await), ["a"]);
    let message = lab.error(json!({"directory": {"recurse": true}})).await;
    assert_says(&message, "app/lib is a Git submodule");
    assert_says(&message, "no such commit");
}
