//! Finding a revision, and reaching a Git server.

use serde_json::{Value, json};
use skiff_harness::manifests::repository_secret;
use skiff_harness::{Fault, GitAccess, GitServer, Scenario};

use crate::support::{alone, assert_hides, assert_says, live_version, scenario, settings};

fn commit_version(s: &Scenario, version: &str) -> String {
    s.commit(&[settings(version)])
}

/// Serves the repository, and creates an automated app that reads it from there.
fn serve(s: &Scenario, access: GitAccess) -> GitServer {
    let server = GitServer::start(&s.repo, access);
    s.create_automated(json!({"source": {"repoURL": server.url()}}));
    server
}

#[track_caller]
fn point_at(s: &Scenario, source: Value) {
    s.edit(json!({"spec": {"source": source}}));
    s.refresh();
}

#[track_caller]
fn wait_error(s: &Scenario, cause: &str) -> String {
    s.eventually(&format!("the error says: {cause}"), || {
        s.condition("ComparisonError").filter(|message| message.contains(cause))
    })
}

#[test]
fn a_revision_is_a_branch_a_tag_a_sha_or_a_range_of_tags() {
    let s = scenario();
    let [old, annotated, candidate] = ["v1.9.0", "v1.10.0", "v2.0.0-rc.1"].map(|version| commit_version(&s, version));
    s.repo.git(&["tag", "v1.9.0", &old]);
    s.repo.git(&["tag", "--message=A release", "v1.10.0", &annotated]);
    s.repo.git(&["tag", "v2.0.0-rc.1", &candidate]);
    s.repo.git(&["branch", "release/old", &old]);
    let newest = commit_version(&s, "newest");
    let server = GitServer::start(&s.repo, GitAccess::default());
    s.create(json!({}));

    for url in [s.repo.url(), server.url()] {
        for (target, commit) in [
            ("", &newest),
            ("HEAD", &newest),
            (&candidate[..8], &candidate),
            (old.as_str(), &old),
            ("release/old", &old),
            ("v1.10.0", &annotated),
            ("~1.9", &old),
            (">=1.0.0", &annotated),
            (">=1.0.0-0", &candidate),
        ] {
            point_at(&s, json!({"repoURL": url, "targetRevision": target}));
            let sync = &s.status()["sync"];
            assert_eq!(sync["revision"], commit.as_str(), "{target:?} in {url}");
            assert_eq!(sync["status"], "OutOfSync", "{target:?} in {url}");
        }
    }
}

#[test]
fn pushes_force_pushes_and_new_tags_are_followed_over_http() {
    let s = scenario();
    let first = commit_version(&s, "first");
    let _server = serve(&s, GitAccess::default());
    s.wait_deployed(&first);
    let assert_follows = |revision: &str, version: &str| {
        s.refresh();
        s.wait_deployed(revision);
        assert_eq!(live_version(&s), version);
    };
    assert_follows(&commit_version(&s, "pushed"), "pushed");

    s.repo.git(&["reset", "--quiet", "--hard", &first]);
    assert_follows(&commit_version(&s, "rewritten"), "rewritten");

    s.repo.tag("v1.0.0");
    point_at(&s, json!({"targetRevision": "1.x"}));
    let minor = commit_version(&s, "minor");
    s.repo.tag("v1.1.0");
    commit_version(&s, "major");
    s.repo.tag("v2.0.0");
    assert_follows(&minor, "minor");
}

#[test]
fn a_revision_that_does_not_exist_is_explained_and_deletes_nothing() {
    let s = scenario();
    let revision = commit_version(&s, "first");
    s.create_automated(json!({}));
    s.wait_deployed(&revision);

    let absent = "1".repeat(40);
    for (target, reason) in [
        ("mian", "there is no such branch or tag; did you mean main?"),
        ("3.x", "no tag is in that range"),
        (absent.as_str(), "there is no such commit"),
    ] {
        point_at(&s, json!({"targetRevision": target}));
        let expected = format!("unable to resolve '{target}' to a commit SHA in {}: {reason}", s.repo.url());
        assert_says(&s.condition("ComparisonError"), &[&expected]);
        assert_eq!(s.status()["sync"]["status"], "Unknown");
    }
    s.settle();
    assert_eq!(live_version(&s), "first");
}

#[test]
fn a_private_repository_opens_to_its_secret_and_the_password_never_shows() {
    let s = scenario();
    let (right, wrong) = ("right-hazelnut", "wrong-hazelnut");
    let revision = commit_version(&s, "private");
    let server = serve(&s, GitAccess { password: Some(right), tls: false });
    let log_in = |password: &str| {
        let settings = json!({"url": server.url(), "username": GitServer::USER, "password": password});
        s.declare(&repository_secret(&s.name, settings));
    };
    assert_says(&wait_error(&s, "authentication is required"), &[&server.url(), "401"]);

    log_in(wrong);
    assert_says(&wait_error(&s, &format!("rejected the credentials of Secret {}", s.name)), &[&server.url()]);
    let rejected = s.status();

    log_in(right);
    s.wait_deployed(&revision);
    let shown = json!([rejected, s.status(), s.events(), s.controller.log()]).to_string();
    for password in [right, wrong] {
        assert_hides(&shown, password);
        assert_hides(&shown, &format!("{}:{password}", GitServer::USER));
    }
}

#[test]
fn a_password_in_the_url_is_used_and_left_out_of_messages() {
    let s = scenario();
    let (right, wrong) = ("right-chestnut", "wrong-chestnut");
    let revision = commit_version(&s, "private");
    let server = GitServer::start(&s.repo, GitAccess { password: Some(right), tls: false });
    let url_with = |password: &str| server.url().replace("://", &format!("://{}:{password}@", GitServer::USER));

    s.create_automated(json!({"source": {"repoURL": url_with(wrong)}}));
    let message = wait_error(&s, "rejected the credentials in repoURL");
    point_at(&s, json!({"repoURL": url_with(right)}));
    s.wait_deployed(&revision);

    let shown = json!([message, s.events(), s.controller.log()]).to_string();
    assert_hides(&shown, right);
    assert_hides(&shown, wrong);
}

#[test]
fn a_private_authority_is_refused_until_it_is_trusted_or_the_check_is_waived() {
    let s = alone();
    let revision = commit_version(&s, "waived");
    let server = serve(&s, GitAccess { password: None, tls: true });
    assert_says(&wait_error(&s, "certificate of 127.0.0.1"), &[&server.url(), "SSL_CERT_FILE", "insecure"]);
    assert_eq!(server.request_count(), 0);

    s.declare(&repository_secret(&s.name, json!({"url": server.url(), "insecure": "true"})));
    s.wait_deployed(&revision);
    s.api.delete("Secret", &s.controller.namespace, &s.name);
    wait_error(&s, "certificate of 127.0.0.1");

    let authority = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(authority.path(), server.authority_pem()).unwrap();
    s.controller.set_env("SSL_CERT_FILE", authority.path().to_str().unwrap());
    let revision = commit_version(&s, "trusted");
    s.controller.restart();
    s.wait_deployed(&revision);
}

#[test]
fn each_failure_of_a_server_has_its_own_message_and_deletes_nothing() {
    let s = scenario();
    let revision = commit_version(&s, "first");
    let server = serve(&s, GitAccess::default());
    s.wait_deployed(&revision);

    let listing = format!("cannot list refs of {}", server.url());
    for (fault, reason) in [
        (Fault::ServerError, "the server answered 500"),
        (Fault::LoginPage, "check for a login page"),
        (Fault::HangUp, "the connection to 127.0.0.1"),
    ] {
        server.set_fault(Some(fault));
        s.refresh();
        assert_says(&s.condition("ComparisonError"), &[&listing, reason]);
        assert_eq!(s.status()["sync"]["status"], "Unknown");
    }
    server.set_fault(None);
    s.refresh();
    s.wait_deployed(&revision);

    drop(server);
    s.refresh();
    assert_says(&wait_error(&s, "connection refused by 127.0.0.1 (127.0.0.1:"), &[&listing]);
    assert_eq!(live_version(&s), "first");
}

#[test]
fn a_server_that_stalls_holds_up_only_its_own_app() {
    let s = scenario();
    let revision = commit_version(&s, "slow");
    let server = GitServer::start(&s.repo, GitAccess::default());
    server.set_fault(Some(Fault::Stall));
    s.create_automated(json!({"source": {"repoURL": server.url()}}));
    s.eventually("the server is asked", || server.request_count() > 0);

    let other = s.sibling();
    let other_revision = commit_version(&other, "quick");
    other.create_automated(json!({}));
    other.wait_deployed(&other_revision);
    assert_eq!(s.condition("ComparisonError"), None, "the other app must not have waited for a timeout");

    server.set_fault(None);
    s.wait_deployed(&revision);
}
