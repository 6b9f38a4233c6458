//! Git over HTTP: the clone, credentials, TLS, and servers that misbehave.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use skiff_harness::eventually;

use super::server::{Behaviour, GitServer};
use super::{Lab, assert_says, names};
use crate::net::{Agents, Client};
use crate::settings::{LabelledSecret, RepoAccess, Settings};
use crate::source::{Freshness, Request, SourceError};

fn served() -> (Lab, GitServer) {
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "a")]);
    let server = GitServer::start(&lab);
    (lab, server)
}

/// A request for `url`, whose repository Secret has these keys.
fn with_secret(lab: &Lab, url: &str, keys: &[(&str, &str)]) -> Request {
    let data: Vec<(&str, &str)> = keys.iter().copied().chain([("url", url)]).collect();
    let secret = LabelledSecret::of("login", "repository", &data);
    let settings = Arc::new(Settings::new(&Default::default(), &[secret]));
    Request { settings, ..lab.request(json!({"repoURL": url})) }
}

fn the_clone(lab: &Lab) -> PathBuf {
    fs::read_dir(lab.cache().join("git")).unwrap().next().unwrap().unwrap().path()
}

/// The kinds of the requests since the last call.
fn asked(server: &GitServer) -> Vec<String> {
    server.take_log().into_iter().map(|exchange| exchange.kind).collect()
}

async fn resolve(lab: &Lab, server: &GitServer, target: &str, freshness: Freshness) -> Result<String, SourceError> {
    let request = Request { freshness, ..lab.request(json!({"repoURL": server.url(), "targetRevision": target})) };
    Ok(lab.sources.resolve(&request).await?.remove(0))
}

fn afresh() -> Freshness {
    Freshness::Requested(Instant::now())
}

#[tokio::test]
async fn neither_a_poll_nor_a_push_lists_the_pull_requests() {
    let (lab, server) = served();
    let proposed = lab.git(&["rev-parse", "HEAD"]);
    let pulls: String = (1000..3000).map(|number| format!("{proposed} refs/pull/{number}/head\n")).collect();
    lab.write(".git/packed-refs", &pulls);
    let source = json!({"repoURL": server.url()});
    lab.render(source.clone()).await;
    server.take_log();

    lab.render(source.clone()).await;
    assert_eq!(asked(&server), ["POST v2"]);
    lab.commit(&[("app/a.yaml", "b")]);
    assert_eq!(names(&lab.render(source).await), ["b"]);
    assert!(server.take_log().iter().map(|exchange| exchange.sent).sum::<usize>() < 5000);
}

#[tokio::test]
async fn a_ref_that_is_no_branch_or_tag_resolves_at_once_and_stays_in_the_listing() {
    let (lab, server) = served();
    let main = lab.git(&["rev-parse", "HEAD"]);
    let proposed = lab.commit(&[("app/a.yaml", "proposed")]);
    lab.git(&["reset", "-q", "--hard", &main]);
    // A branch of the same name does not displace a pull request.
    lab.git(&["branch", "pull/2/head"]);
    let targets = [
        ("refs/pull/1/head", "refs/pull/1/head"),
        ("pull/2/head", "refs/pull/2/head"),
        ("refs/merge-requests/3/head", "refs/merge-requests/3/head"),
        ("origin/next", "refs/remotes/origin/next"),
        ("staging", "refs/staging"),
    ];
    for (_, name) in targets {
        lab.git(&["update-ref", name, &proposed]);
    }
    assert_eq!(resolve(&lab, &server, "main", Freshness::Known).await.unwrap(), main);
    for (target, _) in targets {
        assert_eq!(resolve(&lab, &server, target, Freshness::Known).await.unwrap(), proposed, "{target}");
    }
    server.take_log();

    let poll = Freshness::Polled(Instant::now());
    for (target, _) in targets {
        assert_eq!(resolve(&lab, &server, target, poll).await.unwrap(), proposed, "{target}");
    }
    assert_eq!(asked(&server), ["POST v2"]);
    let rendered = lab.render(json!({"repoURL": server.url(), "targetRevision": "pull/2/head"})).await;
    assert_eq!(names(&rendered), ["proposed"]);
}

#[tokio::test]
async fn a_target_that_does_not_exist_is_looked_for_once() {
    let (lab, server) = served();
    for _ in 0..3 {
        let error = resolve(&lab, &server, "mian", Freshness::Known).await.unwrap_err();
        assert_says(&error.to_string(), "did you mean main?");
    }
    assert_eq!(asked(&server), ["GET v2", "POST v2", "POST v2"]);
}

#[tokio::test]
async fn a_listing_follows_the_server_from_one_version_to_the_other() {
    let (lab, server) = served();
    for (behaviour, wanted) in [
        (Behaviour::Public, vec!["GET v2", "POST v2"]),
        (Behaviour::Old, vec!["POST v2", "GET v2"]),
        (Behaviour::Old, vec!["GET v2"]),
        (Behaviour::Forgetful, vec!["GET v2", "POST v2", "GET v0"]),
        (Behaviour::Public, vec!["GET v2", "POST v2"]),
        (Behaviour::Public, vec!["POST v2"]),
    ] {
        server.behave(behaviour);
        let tip = lab.commit(&[("app/a.yaml", "a")]);
        assert_eq!(resolve(&lab, &server, "main", afresh()).await.unwrap(), tip);
        assert_eq!(asked(&server), wanted);
    }
    server.behave(Behaviour::Old);
    assert_eq!(names(&lab.render(json!({"repoURL": server.url()})).await), ["a"]);
}

#[tokio::test]
async fn a_repository_is_followed_each_time_that_it_moves() {
    let (lab, server) = served();
    let source = json!({"repoURL": server.url()});
    lab.render(source.clone()).await;
    let homes = [served(), served()];
    for ((home, its_server), name) in homes.iter().zip(["b", "c"]) {
        home.commit(&[("app/a.yaml", name)]);
        server.behave(Behaviour::Redirect(format!("{}/info/refs", its_server.url())));
        assert_eq!(names(&lab.render(source.clone()).await), [name]);
    }
}

#[tokio::test]
async fn during_a_pause_nothing_is_sent_polls_keep_their_commit_and_a_refresh_gives_the_time() {
    let (lab, server) = served();
    let commit = resolve(&lab, &server, "main", afresh()).await.unwrap();
    server.take_log();
    server.behave(Behaviour::Busy(429, 600));
    let first = resolve(&lab, &server, "main", afresh()).await.unwrap_err();
    assert_says(&first.to_string(), "429 Too Many Requests and asked for a pause");
    assert_says(&first.to_string(), "is not asked again until 20");

    server.behave(Behaviour::Public);
    assert_eq!(resolve(&lab, &server, "main", Freshness::Polled(Instant::now())).await.unwrap(), commit);
    assert_eq!(resolve(&lab, &server, "main", afresh()).await.unwrap_err(), first);
    assert_eq!(resolve(&lab, &server, "pull/1/head", Freshness::Known).await.unwrap_err(), first);
    assert_eq!(asked(&server), ["POST v2"]);
}

#[test]
fn a_pause_holds_for_one_login_at_one_origin() {
    let ((lab, server), agents) = (served(), Agents::default());
    let other = GitServer::start(&lab);
    let is_answered = |url: String, password: &str| {
        let access = RepoAccess { password: Some(password.to_owned()), ..RepoAccess::default() };
        let client = Client::new(&agents, url.parse().unwrap(), &access);
        client.get_with(client.url(), &[], 1 << 20).is_ok()
    };
    server.behave(Behaviour::Busy(503, 600));
    assert!(!is_answered(server.url(), "mine"));
    server.behave(Behaviour::Public);
    assert!(!is_answered(format!("{}/beside", server.url()), "mine"));
    assert!(is_answered(server.url(), "yours") && is_answered(other.url(), "mine"));
    assert_eq!(asked(&server).len(), 2);
}

#[test]
fn a_server_is_asked_again_when_its_pause_is_over() {
    let (_lab, server) = served();
    let client = Client::new(&Agents::default(), server.url().parse().unwrap(), &RepoAccess::default());
    let is_answered = || client.get_with(client.url(), &[], 1 << 20).is_ok();
    server.behave(Behaviour::Busy(429, 1));
    let began = Instant::now();
    assert!(!is_answered());
    server.behave(Behaviour::Public);
    eventually("the pause is over", is_answered);
    assert!(began.elapsed() >= Duration::from_secs(1) && client.paused_until().is_some());
    assert_eq!(asked(&server).len(), 2);
}

#[tokio::test]
async fn the_clone_is_shallow_and_follows_pushes_and_force_pushes() {
    let (lab, server) = served();
    let first = lab.git(&["rev-parse", "HEAD"]);
    let source = json!({"repoURL": server.url()});
    for name in ["b", "c"] {
        lab.commit(&[("app/a.yaml", name)]);
        assert_eq!(names(&lab.render(source.clone()).await), [name]);
    }
    lab.git(&["reset", "-q", "--hard", &first]);
    lab.commit(&[("app/b.yaml", "instead")]);
    assert_eq!(names(&lab.render(source).await), ["a", "instead"]);
    let clone = git2::Repository::open_bare(the_clone(&lab)).unwrap();
    assert!(clone.find_commit(first.parse().unwrap()).is_err());
}

#[tokio::test]
async fn a_commit_that_was_overtaken_after_the_listing_is_still_fetched() {
    let (lab, server) = served();
    let request = lab.request(json!({"repoURL": server.url()}));
    lab.sources.resolve(&request).await.unwrap();
    lab.commit(&[("app/a.yaml", "newer")]);
    assert_eq!(names(&lab.sources.render(&request).await.unwrap()), ["a"]);
}

#[tokio::test]
async fn a_commit_in_the_clone_needs_no_server_even_after_a_restart() {
    let (lab, server) = served();
    let mut request = lab.request(json!({"repoURL": server.url()}));
    request.revisions = lab.sources.render(&request).await.unwrap().revisions;
    server.behave(Behaviour::Status(500));
    assert_eq!(names(&super::sources(lab.cache()).render(&request).await.unwrap()), ["a"]);
}

#[tokio::test]
async fn a_clone_with_too_many_packs_starts_afresh() {
    let (lab, server) = served();
    let source = json!({"repoURL": server.url()});
    lab.render(source.clone()).await;
    let packs = the_clone(&lab).join("objects/pack");
    for number in 0..200 {
        fs::write(packs.join(format!("filler-{number}")), "").unwrap();
    }
    lab.commit(&[("app/a.yaml", "b")]);
    assert_eq!(names(&lab.render(source).await), ["b"]);
    assert_eq!(fs::read_dir(packs).unwrap().count(), 2, "one pack and its index");
}

#[tokio::test]
async fn a_damaged_clone_is_rebuilt() {
    let (lab, server) = served();
    let source = json!({"repoURL": server.url()});
    lab.render(source.clone()).await;
    for (part, name) in [("config", "b"), ("shallow", "c"), ("refs/skiff/base", "d"), ("objects/pack", "e")] {
        let part = the_clone(&lab).join(part);
        let files = fs::read_dir(&part).map_or(vec![part], |files| files.map(|it| it.unwrap().path()).collect());
        for file in files {
            fs::remove_file(&file).unwrap();
            fs::write(&file, "[garbage").unwrap();
        }
        lab.commit(&[("app/a.yaml", name)]);
        assert_eq!(names(&lab.render(source.clone()).await), [name]);
    }
}

#[tokio::test]
async fn a_poll_rides_out_a_failure_that_a_refresh_reports() {
    let (lab, server) = served();
    let source = json!({"repoURL": server.url()});
    lab.render(source.clone()).await;
    server.behave(Behaviour::Status(500));
    let poll = Request { freshness: Freshness::Polled(Instant::now()), ..lab.request(source.clone()) };
    assert_eq!(names(&lab.sources.render(&poll).await.unwrap()), ["a"]);
    assert_says(&lab.error(source).await, "500");
}

#[tokio::test]
async fn each_way_of_failing_has_its_own_message_with_the_url() {
    let (lab, server) = served();
    for (behaviour, wanted) in [
        (Behaviour::Private, "authentication is required"),
        (Behaviour::Status(404), "does not exist"),
        (Behaviour::Status(200), "not a Git server"),
        (Behaviour::Redirect(format!("{}/login", server.url())), "login page"),
        (Behaviour::Redirect(format!("{}/info/refs", server.url())), "more than 5 times"),
    ] {
        server.behave(behaviour);
        let message = lab.error(json!({"repoURL": server.url()})).await;
        assert_says(&message, wanted);
        assert_says(&message, &server.url());
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let message = lab.error(json!({"repoURL": format!("http://localhost:{port}/repo")})).await;
    assert_says(&message, "connection refused by localhost");
    assert_says(&message, &format!("127.0.0.1:{port}"));
}

#[test]
fn a_silent_server_is_given_up_on() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url: url::Url = format!("http://{}/repo", listener.local_addr().unwrap()).parse().unwrap();
    let client = Client::new(&Agents::new(Duration::from_millis(20)), url.clone(), &RepoAccess::default());
    assert_says(&client.get_with(&url, &[], 1).err().unwrap().to_string(), "stalled");
}

#[tokio::test]
async fn a_wrong_password_is_blamed_on_its_source_and_never_shown() {
    let (lab, server) = served();
    server.behave(Behaviour::Private);
    let written = lab.request(json!({"repoURL": server.url().replace("//", "//me:hush@")}));
    for (request, wanted) in [
        (with_secret(&lab, &server.url(), &[("password", "hush")]), "rejected the credentials of Secret login"),
        (written, "rejected the credentials in repoURL"),
    ] {
        let message = lab.sources.render(&request).await.unwrap_err().to_string();
        assert!(message.contains(wanted) && !message.contains("hush"), "{message}");
    }
}

#[tokio::test]
async fn another_project_cannot_read_what_credentials_let_in() {
    let (lab, server) = served();
    server.behave(Behaviour::Private);
    let mut request = with_secret(&lab, &server.url(), &[("username", "me"), ("password", "right"), ("project", "a")]);
    request.app.project = "a".into();
    request.revisions = lab.sources.render(&request).await.unwrap().revisions;

    request.app.project = "b".into();
    let clone = format!("file://{}", the_clone(&lab).display());
    assert_says(&lab.sources.render(&request).await.unwrap_err().to_string(), "authentication is required");
    request.sources[0].repo_url = clone;
    assert_says(&lab.sources.render(&request).await.unwrap_err().to_string(), "own cache");
}

#[tokio::test]
async fn a_redirect_to_another_origin_is_followed_without_credentials() {
    let (lab, server) = served();
    let other = GitServer::start(&lab);
    server.behave(Behaviour::Redirect(format!("{}/info/refs?service=git-upload-pack", other.url())));
    let request = with_secret(&lab, &server.url(), &[("username", "me"), ("password", "right")]);
    assert_eq!(names(&lab.sources.render(&request).await.unwrap()), ["a"]);
    assert!(server.saw_a_login() && !other.saw_a_login());
}

#[tokio::test]
async fn a_self_signed_server_gets_no_password_unless_the_repository_is_insecure() {
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "a")]);
    let server = GitServer::start_with_tls(&lab);
    let error = lab.sources.render(&with_secret(&lab, &server.url(), &[("password", "hush")])).await.unwrap_err();
    assert_says(&error.to_string(), "certificate");
    assert!(!server.saw_a_login());

    let insecure = with_secret(&lab, &server.url(), &[("insecure", "true")]);
    assert_eq!(names(&lab.sources.render(&insecure).await.unwrap()), ["a"]);
    server.behave(Behaviour::Redirect(format!("{}/info/refs", server.url().replace("https", "http"))));
    let again = Request { freshness: Freshness::Requested(Instant::now()), ..insecure };
    assert_says(&lab.sources.render(&again).await.unwrap_err().to_string(), "not HTTPS");
}
