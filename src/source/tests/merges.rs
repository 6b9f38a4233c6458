//! The merge result of a pull request, from a shallow clone.

use std::sync::Arc;

use serde_json::json;

use super::server::GitServer;
use super::{Lab, names};
use crate::source::{Merge, MergeRequest, Upstream};

#[tokio::test]
async fn a_merge_has_both_sides_spares_other_apps_and_reports_conflicts() {
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "a"), ("other/a.yaml", "a")]);
    lab.git(&["checkout", "-q", "-b", "clash"]);
    let clash = lab.commit(&[("app/base.yaml", "clash")]);
    lab.git(&["checkout", "-q", "-b", "topic", "main"]);
    let head_sha = lab.commit(&[("app/head.yaml", "head")]);
    lab.git(&["checkout", "-q", "main"]);
    for _ in 0..20 {
        lab.commit(&[]);
    }
    let base_sha = lab.commit(&[("app/base.yaml", "base"), ("other/b.yaml", "b")]);
    let server = GitServer::start(&lab);
    let (repo_url, base_branch) = (server.url(), "main".to_owned());
    let pull = MergeRequest { repo_url, base_branch, base_sha, head_sha, ..MergeRequest::default() };
    let request = |path: &str, target: &str| {
        lab.request(json!({"repoURL": server.url(), "path": path, "targetRevision": target}))
    };
    let upstream = Upstream::of(&lab.sources, &request("app", "").settings, &server.url(), "").unwrap();

    let Merge::Clean(merged) = upstream.merge(&pull).await.unwrap() else { panic!("it merges cleanly") };
    let sources = lab.sources.for_plan(Arc::new(upstream.stand_in(&pull, merged).await.unwrap()));
    assert_eq!(names(&sources.render(&request("app", "HEAD")).await.unwrap()), ["a", "base", "head"]);
    assert_eq!(names(&sources.render(&request("app", "clash")).await.unwrap()), ["a", "clash"]);
    assert!(sources.is_unchanged(&request("other", "main"), &[String::new()]).await);
    assert!(!sources.is_unchanged(&request("app", "main"), &[String::new()]).await);
    let is_spared =
        async |path: &str, revisions: &[String]| sources.is_unchanged(&request(path, "main"), revisions).await;
    assert!(is_spared("missing", &[]).await && !is_spared("missing", &[String::new()]).await);
    assert!(!is_spared("app", &[]).await);

    let conflict = upstream.merge(&MergeRequest { head_sha: clash, ..pull }).await.unwrap();
    assert!(matches!(conflict, Merge::Conflict(paths) if paths == ["app/base.yaml"]));
}

#[tokio::test]
async fn a_broken_app_is_touched_only_by_a_change_to_what_it_reads() {
    let lab = Lab::new();
    for folder in ["edited", "grown", "alone"] {
        lab.write(&format!("{folder}/a.yaml"), "apiVersion: v1\nkind: ConfigMap\nmetadata: [");
    }
    let base_sha = lab.commit(&[("gone/a.yaml", "a")]);
    lab.git(&["checkout", "-q", "-b", "topic"]);
    lab.git(&["rm", "-rq", "gone"]);
    lab.write("edited/a.yaml", "apiVersion: v1\nkind: Secret\nmetadata: [");
    let head_sha = lab.commit(&[("grown/b.yaml", "b")]);
    lab.git(&["checkout", "-q", "main"]);
    let server = GitServer::start(&lab);
    let pull = MergeRequest {
        repo_url: server.url(),
        base_branch: "main".into(),
        base_sha,
        head_sha,
        ..MergeRequest::default()
    };
    let request = |path: &str| lab.request(json!({"repoURL": server.url(), "path": path, "targetRevision": "main"}));
    let upstream = Upstream::of(&lab.sources, &request("").settings, &server.url(), "").unwrap();
    let Merge::Clean(merged) = upstream.merge(&pull).await.unwrap() else { panic!("it merges cleanly") };
    let sources = lab.sources.for_plan(Arc::new(upstream.stand_in(&pull, merged).await.unwrap()));

    for (path, is_spared) in [("alone", true), ("edited", false), ("grown", false), ("gone", false)] {
        assert_eq!(sources.is_unchanged(&request(path), &[]).await, is_spared, "{path}");
    }
}
