//! Submodules.

use std::sync::Arc;

use serde_json::json;

use super::server::{Behaviour, GitServer};
use super::{Lab, assert_says, names};
use crate::project::sample::project;
use crate::settings::{LabelledSecret, Settings};
use crate::source::Request;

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

#[tokio::test]
async fn a_submodule_gets_a_login_only_while_the_project_permits_it() {
    for login_in_url in ["", "me:right@"] {
        let lab = Lab::new();
        // The server gives this one repository under every name.
        pin(&lab, "app/lib", "../library.git", &lab.commit(&[("a.yaml", "private")]));
        let server = GitServer::start(&lab);
        server.behave(Behaviour::Private);
        let url = server.url().replace("://", &format!("://{login_in_url}"));
        let library = url.replace("repo.git", "library.git");
        let login = [("url", url.as_str()), ("username", "me"), ("password", "right")];
        let secrets = Vec::from_iter(login_in_url.is_empty().then(|| LabelledSecret::of("git", "repository", &login)));
        let settings = Arc::new(Settings::new(&Default::default(), &secrets));
        let render = async |app: &str, permitted: &[&str]| {
            let request = lab.request_of(app, json!({"repoURL": url, "path": "app/lib"}));
            let project = Some(Arc::new(project(json!({"sourceRepos": permitted}))));
            lab.sources.render(&Request { settings: settings.clone(), project, ..request }).await
        };
        assert_eq!(names(&render("ours", &[&url, &library]).await.unwrap()), ["private"]);
        // Neither the clone nor the render that the login gave is of use without it.
        for app in ["theirs", "ours"] {
            let message = render(app, &[&url]).await.unwrap_err().to_string();
            assert_says(&message, "authentication is required");
            assert_says(&message, "library.git in sourceRepos");
        }
        server.behave(Behaviour::Public);
        assert_eq!(names(&render("theirs", &[&url]).await.unwrap()), ["private"]);
    }
}
