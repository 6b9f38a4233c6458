//! ApplicationSets that generate apps from a forge's pull requests and repositories.

use std::process::Command;

use serde_json::json;
use skiff_harness::ForgeServer;
use skiff_harness::forge_server::{Flavour, Pull, TOKEN};
use skiff_harness::manifests::{Manifest, object, secret};

use crate::sets::{
    apps, ask_for_refresh, declare_set, deleted_apps, noting, refresh_set, wait_apps, wait_set_condition,
    with_repository,
};

const SHA: &str = "0123456789abcdef0123456789abcdef01234567";

#[test]
fn pull_requests_come_and_go_and_a_failing_forge_deletes_nothing() {
    let (s, forge) = (with_repository(), ForgeServer::start(Flavour::GitHub).unwrap());
    forge.edit("home/blog", |repo| {
        let titled = Pull { title: "{{number}}".into(), ..Pull::new(1, "one", SHA) };
        repo.pulls = vec![titled, Pull::new(2, "two", SHA), Pull { is_fork: true, ..Pull::new(3, "three", SHA) }];
    });
    let token = json!({"secretName": "forge", "key": "password"});
    let github = json!({"owner": "home", "repo": "blog", "api": forge.api_url(), "tokenRef": token});
    let generator = json!({"pullRequest": {"github": github}});
    declare_set(&s, generator.clone(), "pr-{{number}}", noting("{{title}}"));
    wait_set_condition(&s, "ErrorOccurred", "does not exist");
    assert!(forge.take_requests().is_empty());

    s.declare(&secret("forge", TOKEN));
    refresh_set(&s);
    assert_eq!(apps(&s), ["pr-1: {{number}}", "pr-2: Change 2"]);

    // The pass that brings a deleted app back works from the answer that it has.
    forge.take_requests();
    let uid = || s.api.get("Application", &s.controller.namespace, "pr-2").map(|app| app["metadata"]["uid"].clone());
    let before = uid();
    s.api.delete("Application", &s.controller.namespace, "pr-2");
    s.eventually("the app is made again", || uid().is_some_and(|now| Some(now) != before));
    assert!(forge.take_requests().is_empty());

    forge.fail("pulls", 500, &[]);
    forge.edit("home/blog", |repo| repo.pulls.remove(0));
    let mut often = generator;
    often["pullRequest"]["requeueAfterSeconds"] = json!(1);
    declare_set(&s, often, "pr-{{number}}", noting("{{title}}"));
    wait_set_condition(&s, "ErrorOccurred", "listing the pull requests of home/blog");
    assert!(deleted_apps(&s).is_empty());

    forge.mend();
    wait_apps(&s, &["pr-2: Change 2"]);
    s.eventually("an unchanged list costs no body", || forge.take_requests().iter().any(|it| it.status == 304));
}

#[test]
fn a_groups_repositories_are_found_by_their_files() {
    let (s, forge) = (with_repository(), ForgeServer::start(Flavour::GitLab).unwrap());
    for (name, file) in [("home/blog", "app.yaml"), ("home/notes", "README.md")] {
        forge.edit(name, |repo| {
            repo.branches.insert("main".into(), SHA.into());
            repo.files.push(file.into());
        });
    }
    s.declare(&secret("forge", TOKEN));
    let gitlab = json!({"group": "home", "api": forge.url(), "tokenRef": {"secretName": "forge", "key": "password"}});
    let generator = json!({"scmProvider": {"gitlab": gitlab, "filters": [{"pathsExist": ["app.yaml"]}]}});
    declare_set(&s, generator, "{{repository}}", noting("{{organization}} {{branch}} {{short_sha}}"));
    wait_apps(&s, &["blog: home main 01234567"]);

    forge.fail("branches", 500, &[]);
    ask_for_refresh(&s);
    wait_set_condition(&s, "ErrorOccurred", "listing the branches of home/");
    assert!(deleted_apps(&s).is_empty());
}

#[test]
fn a_github_app_finds_its_installation_and_asks_the_server_that_its_secret_names() {
    let (s, forge) = (with_repository(), ForgeServer::start(Flavour::GitHub).unwrap());
    forge.edit("home/blog", |repo| repo.pulls = vec![Pull::new(1, "one", SHA)]);
    let folder = tempfile::tempdir().unwrap();
    let key = folder.path().join("key");
    let made = Command::new("ssh-keygen")
        .args(["-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f"])
        .arg(&key)
        .status();
    assert!(made.unwrap().success());
    s.declare(&object("v1", "Secret", "github-app").merge(json!({"stringData": {
        "githubAppID": "1",
        "githubAppPrivateKey": std::fs::read_to_string(key).unwrap(),
        "githubAppEnterpriseBaseUrl": forge.api_url(),
    }})));

    let github = json!({"owner": "home", "repo": "blog", "appSecretName": "github-app"});
    declare_set(&s, json!({"pullRequest": {"github": github}}), "pr-{{number}}", noting("{{title}}"));
    wait_apps(&s, &["pr-1: Change 1"]);
}
