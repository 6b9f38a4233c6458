//! Git over SSH, against OpenSSH's server on loopback.

use std::fs;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::time::Instant;

use super::{Lab, assert_says};
use crate::settings::RepoAccess;
use crate::source::git::Repos;
use crate::source::request::Logins;
use crate::source::{AppFacts, Freshness, Request, Result};

/// The private and the public half of a new key.
fn key(lab: &Lab, name: &str) -> (String, String) {
    let path = lab.folder.path().join(name);
    assert!(
        Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&path).status().unwrap().success()
    );
    (fs::read_to_string(&path).unwrap(), fs::read_to_string(path.with_extension("pub")).unwrap())
}

/// Serves the repository in version 0 of Git's protocol, as `sshd` does by default.
fn serve(lab: &Lab) -> (String, RepoAccess) {
    serve_with(lab, Vec::new())
}

/// Serves the repository, with one `sshd` for each connection. Gives its URL, and what lets a client in.
fn serve_with(lab: &Lab, options: Vec<String>) -> (String, RepoAccess) {
    let ((_, host_key), (client_key, _)) = (key(lab, "host"), key(lab, "client"));
    // Only root's sshd needs this folder, and only root can make it.
    _ = fs::create_dir_all("/run/sshd");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, folder) = (listener.local_addr().unwrap().port(), lab.folder.path().display().to_string());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut sshd = Command::new("/usr/sbin/sshd");
            sshd.args(["-i", "-f", "/dev/null", "-oStrictModes=no", "-h", &format!("{folder}/host")]);
            sshd.arg(format!("-oAuthorizedKeysFile={folder}/client.pub")).args(&options).stderr(Stdio::null());
            sshd.stdin(OwnedFd::from(stream.try_clone().unwrap())).stdout(OwnedFd::from(stream));
            std::thread::spawn(move || sshd.status().unwrap());
        }
    });
    let user = String::from_utf8(Command::new("id").arg("-un").output().unwrap().stdout).unwrap();
    let access = RepoAccess {
        ssh_private_key: Some(client_key.trim().replace('\n', "\r\n")),
        known_hosts: Some(format!("[127.0.0.1]:{port} {host_key}")),
        ..RepoAccess::default()
    };
    (format!("ssh://{}@127.0.0.1:{port}{}", user.trim(), lab.repo().display()), access)
}

fn repos(lab: &Lab) -> Repos {
    Repos::new(lab.cache().join("git"), lab.sources.store.clone())
}

/// The names in the folder `app`.
async fn files(lab: &Lab, url: &str, access: &RepoAccess, target: &str) -> Result<Vec<String>> {
    let repo = repos(lab).get(url, access)?;
    let freshness = Freshness::Requested(Instant::now());
    let commit = repo.resolve(target, "", freshness).await?;
    let logins = Logins::of_request(&Request::new(AppFacts::default(), Vec::new(), &Default::default(), freshness));
    let listing = repo.read(&commit, freshness, Some(&logins), |_, tree| tree.list("app")).await??;
    Ok(listing.into_iter().map(|(name, _)| name).collect())
}

#[tokio::test]
async fn new_and_old_commits_and_submodules_are_fetched() {
    let lab = Lab::new();
    let (url, access) = serve(&lab);
    let old = lab.commit(&[("app/a", "a")]);
    lab.commit(&[("app/b", "b")]);
    assert_eq!(files(&lab, &url, &access, "main").await.unwrap(), ["a", "b"]);
    lab.commit(&[("app/c", "c")]);
    assert_eq!(files(&lab, &url, &access, "main").await.unwrap(), ["a", "b", "c"]);
    assert_eq!(files(&lab, &url, &access, &old).await.unwrap(), ["a"]);

    let library = Lab::new();
    let pinned = library.commit(&[("shared", "shared")]);
    let path = |lab: &Lab| lab.repo().display().to_string();
    lab.git(&["rm", "-rq", "app"]);
    for (library_url, is_allowed) in [(url.replace(&path(&lab), &path(&library)), true), (path(&library), false)] {
        super::submodules::pin(&lab, "app", &library_url, &pinned);
        match files(&lab, &url, &access, "main").await {
            Ok(names) => assert!(is_allowed && names == ["shared"], "{names:?}"),
            Err(error) => assert!(!is_allowed && error.to_string().contains("local submodule"), "{error}"),
        }
    }
}

#[tokio::test]
async fn a_server_that_accepts_version_2_lists_only_what_is_asked_for() {
    let lab = Lab::new();
    let trace = lab.folder.path().join("trace");
    let options = vec!["-oAcceptEnv=GIT_PROTOCOL".to_owned(), format!("-oSetEnv=GIT_TRACE_PACKET={}", trace.display())];
    let (url, access) = serve_with(&lab, options);
    lab.commit(&[("app/a", "a")]);
    lab.git(&["update-ref", "refs/pull/7/head", "HEAD"]);
    let tip = lab.commit(&[("app/b", "b")]);

    let repo = repos(&lab).get(&url, &access).unwrap();
    assert_eq!(repo.resolve("main", "", Freshness::Known).await.unwrap(), tip);
    let packets = fs::read_to_string(&trace).unwrap();
    assert!(packets.contains("command=ls-refs") && !packets.contains("refs/pull/"), "{packets}");

    assert_eq!(files(&lab, &url, &access, "main").await.unwrap(), ["a", "b"]);
    assert_eq!(files(&lab, &url, &access, "pull/7/head").await.unwrap(), ["a"]);
}

#[tokio::test]
async fn the_key_is_written_to_the_scratch_folder_and_is_gone_afterwards() {
    let lab = Lab::new();
    let (url, access) = serve(&lab);
    let tip = lab.commit(&[("app/a", "a")]);
    let repo = repos(&lab).get(&url, &access).unwrap();
    assert_eq!(repo.resolve("main", "", Freshness::Known).await.unwrap(), tip);
    assert_eq!(fs::read_dir(lab.cache().join("scratch")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_wrong_key_on_either_side_is_refused_with_the_remedy() {
    let lab = Lab::new();
    let (url, access) = serve(&lab);
    lab.commit(&[("app/a", "a")]);
    let (private, public) = key(&lab, "other");
    let host = access.known_hosts.as_deref().unwrap().split(' ').next().unwrap();
    let changed = RepoAccess { known_hosts: Some(format!("{host} {public}")), ..access.clone() };
    for (access, wanted) in [
        (RepoAccess { known_hosts: None, ..access.clone() }, "is unknown: the server shows ssh-ed25519 SHA256:"),
        (changed.clone(), "has changed: the server shows ssh-ed25519 SHA256:"),
        (RepoAccess { ssh_private_key: Some(private), ..access.clone() }, "Permission denied"),
        (RepoAccess { ssh_private_key: Some("a password".into()), ..access.clone() }, "is not a private key"),
    ] {
        assert_says(&files(&lab, &url, &access, "main").await.unwrap_err().to_string(), wanted);
    }
    assert_eq!(files(&lab, &url, &RepoAccess { insecure: true, ..changed }, "main").await.unwrap(), ["a"]);
}
