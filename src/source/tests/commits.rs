//! The subject, author and time of a revision.

use std::fs;
use std::sync::Arc;

use serde_json::json;

use super::server::GitServer;
use super::{Lab, names};
use crate::base::Time;
use crate::source::Commit;

/// Stores a commit byte for byte, as `git commit` would not, and reads it. `rest` follows the committer's line.
async fn crafted(author: &[u8], rest: &[u8]) -> Commit {
    let lab = Lab::new();
    let tree = format!("tree {}\nauthor ", lab.git(&["write-tree"]));
    let stamps: &[u8] = b" <a@example.com> 1600000000 +0000\ncommitter Bot <b@example.com> 1700000000 +0100\n";
    fs::write(lab.place("object"), [tree.as_bytes(), author, stamps, rest].concat()).unwrap();
    let sha = lab.git(&["hash-object", "-w", "-t", "commit", "--literally", "object"]);
    lab.sources.commit(&lab.request(json!({"targetRevision": sha}))).await.unwrap()
}

fn commit_saying(lab: &Lab, name: &str) -> String {
    lab.commit(&[("app/a.yaml", name)]);
    lab.git(&["commit", "-q", "--amend", "-m", name]);
    lab.git(&["rev-parse", "HEAD"])
}

#[tokio::test]
async fn a_commit_gives_its_subject_author_and_time() {
    let at = Some(Time::from_unix(1_700_000_000));
    let wanted = Commit { subject: "Add a cache".into(), author: "Zoë".into(), at };
    assert_eq!(crafted("Zoë".as_bytes(), b"\nAdd a cache\r\n\r\nIt was slow.\r\n").await, wanted);
    assert_eq!(crafted(b"Ada", b"\n").await.subject, "");
}

#[tokio::test]
async fn other_encodings_are_decoded_and_bad_bytes_replaced() {
    let declared = crafted(b"Zo\xeb", b"encoding ISO-8859-1\n\nCaf\xe9\n").await;
    assert_eq!([declared.author, declared.subject], ["Zoë", "Café"]);
    let undeclared = crafted(b"Zo\xeb", b"\nCaf\xe9\n").await;
    assert_eq!([undeclared.author, undeclared.subject], ["Zo\u{fffd}", "Caf\u{fffd}"]);
}

#[tokio::test]
async fn the_texts_are_short_and_cannot_steer_a_terminal() {
    let long = "é".repeat(100_000);
    let commit = crafted(long.as_bytes(), format!("\na\x1b[2J{long}\n").as_bytes()).await;
    assert!(commit.subject.starts_with("a [2Jé"), "{}", commit.subject);
    for text in [commit.subject, commit.author] {
        assert!(text.len() <= 200 && text.ends_with("é..."), "{text}");
    }
}

#[tokio::test]
async fn an_old_commit_is_fetched_once_and_later_ones_still_arrive() {
    let lab = Lab::new();
    let old = commit_saying(&lab, "old");
    commit_saying(&lab, "new");
    let server = GitServer::start(&lab);
    let source = json!({"repoURL": server.url()});
    lab.render(source.clone()).await;

    let mut request = lab.request(source.clone());
    request.revisions = vec![old];
    for _ in 0..2 {
        assert_eq!(lab.sources.commit(&request).await.unwrap().subject, "old");
        assert_eq!(lab.sources.counters().fetches, 2);
    }
    commit_saying(&lab, "newest");
    assert_eq!(names(&lab.render(source).await), ["newest"]);
}

#[tokio::test]
async fn the_apps_render_stays_remembered() {
    let lab = Lab::new();
    commit_saying(&lab, "current");
    let before = lab.render(json!({})).await;

    let former = Lab::new();
    commit_saying(&former, "former");
    assert_eq!(lab.sources.commit(&former.request(json!({}))).await.unwrap().subject, "former");

    assert!(Arc::ptr_eq(&lab.render(json!({})).await.objects, &before.objects));
    assert_eq!(lab.sources.counters().renders, 1);
}

#[tokio::test]
async fn it_is_of_the_first_git_source_if_that_can_be_read() {
    let lab = Lab::new();
    let old = commit_saying(&lab, "old");
    commit_saying(&lab, "new");
    let server = GitServer::start(&lab);
    let mut request = lab.request(json!({"repoURL": server.url(), "path": null, "chart": "web"}));
    request.revisions = vec!["1.0.0".into(), old];
    assert_eq!(lab.sources.commit(&request).await, None);

    request.sources.push(lab.source(json!({})));
    assert_eq!(lab.sources.commit(&request).await.unwrap().subject, "old");

    request.revisions[1] = "e".repeat(40);
    assert_eq!(lab.sources.commit(&request).await, None);
}
