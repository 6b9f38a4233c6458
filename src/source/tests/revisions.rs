//! What a `targetRevision` means, on disk and over HTTP alike.

use serde_json::json;

use super::server::GitServer;
use super::{Lab, assert_says, names};

#[tokio::test]
async fn every_kind_of_revision_leads_to_its_commit() {
    let lab = Lab::new();
    let untagged = lab.commit(&[("app/a.yaml", "untagged")]);
    let tagged = lab.commit(&[("app/a.yaml", "tagged")]);
    lab.git(&["tag", "-am", "release", "v1.2.0"]);
    lab.git(&["tag", "light"]);
    lab.git(&["branch", "feature/x"]);
    let tip = lab.commit(&[("app/a.yaml", "tip")]);
    let server = GitServer::start(&lab);
    for url in [lab.source(json!({})).repo_url, server.url()] {
        for (target, commit, name) in [
            ("", &tip, "tip"),
            ("main", &tip, "tip"),
            ("feature/x", &tagged, "tagged"),
            ("light", &tagged, "tagged"),
            ("v1.2.0", &tagged, "tagged"),
            ("1.*", &tagged, "tagged"),
            (&untagged[..8], &untagged, "untagged"),
            (untagged.as_str(), &untagged, "untagged"),
        ] {
            let rendered = lab.render(json!({"repoURL": url, "targetRevision": target})).await;
            assert_eq!((&rendered.revisions[0], names(&rendered)), (commit, vec![name]), "{target} in {url}");
        }
        for target in ["mian".to_owned(), "abcdef12".to_owned(), "e".repeat(40)] {
            let message = lab.error(json!({"repoURL": url, "targetRevision": target})).await;
            assert_says(&message, &format!("unable to resolve '{target}' to a commit SHA"));
        }
    }
}

#[tokio::test]
async fn a_requested_revision_wins_over_the_target() {
    let lab = Lab::new();
    let old = lab.commit(&[("app/a.yaml", "old")]);
    lab.commit(&[("app/a.yaml", "new")]);
    let mut request = lab.request(json!({}));
    request.revisions = vec![old];
    assert_eq!(names(&lab.sources.render(&request).await.unwrap()), ["old"]);
    assert_eq!(lab.sources.counters().listings, 0);
}

#[tokio::test]
async fn what_is_no_repository_or_an_empty_one_is_named() {
    let lab = Lab::new();
    let server = GitServer::start(&lab);
    assert_says(&lab.error(json!({})).await, "the repository is empty");
    assert_says(&lab.error(json!({"repoURL": server.url()})).await, "the repository is empty");
    lab.commit(&[("app/a.yaml", "a")]);
    for (folder, wanted) in [("app", "not the top folder"), ("absent", "cannot open")] {
        assert_says(&lab.error(json!({"repoURL": format!("file://{}/{folder}", lab.repo().display())})).await, wanted);
    }
}
