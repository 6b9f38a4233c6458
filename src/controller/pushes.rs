//! Turns news of a push into an early poll.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::sync::mpsc::Receiver;

use crate::cluster::{Call, known};
use crate::engine::Engine;

/// How long the rest of a burst is waited for.
const GATHER: Duration = Duration::from_millis(300);
/// The pause after a burst, which bounds the load that webhooks can put on Git servers.
const REST: Duration = Duration::from_secs(2);

pub async fn follow(engine: &Engine, mut pushes: Receiver<Vec<String>>) {
    while let Some(mut urls) = pushes.recv().await {
        tokio::time::sleep(GATHER).await;
        for _ in 0..pushes.len() {
            urls.extend(pushes.try_recv().unwrap_or_default());
        }
        let pushed: HashSet<String> = urls.iter().filter_map(|url| host_and_path(url)).collect();
        if has_app_in(engine, &pushed) || may_have_set_in(engine, &pushed).await {
            tracing::debug!("polling after a push");
            engine.poll.send_replace(Instant::now());
        } else {
            tracing::info!("ignoring a push: no Application or ApplicationSet reads its repository");
        }
        tokio::time::sleep(REST).await;
    }
}

fn has_app_in(engine: &Engine, pushed: &HashSet<String>) -> bool {
    let apps = engine.apps.all();
    apps.iter().any(|app| app.spec.all_sources().iter().any(|it| is_among(&it.repo_url, pushed)))
}

async fn may_have_set_in(engine: &Engine, pushed: &HashSet<String>) -> bool {
    let path = known::application_sets().collection(&engine.config.namespace);
    match engine.client().send::<Value>(Call::get(path.as_str())).await {
        Ok(list) => list["items"].as_array().into_iter().flatten().any(|set| reads(&set["spec"]["generators"], pushed)),
        // A needless poll is better than a lost push.
        Err(error) => error.code() != Some(404),
    }
}

/// Whether a Git generator, at any depth, may read one of these repositories. A templated URL may be any.
fn reads(generators: &Value, pushed: &HashSet<String>) -> bool {
    generators.as_array().into_iter().flatten().any(|generator| {
        generator["git"]["repoURL"].as_str().is_some_and(|url| url.contains("{{") || is_among(url, pushed))
            || ["matrix", "merge"].iter().any(|kind| reads(&generator[kind]["generators"], pushed))
    })
}

fn is_among(url: &str, pushed: &HashSet<String>) -> bool {
    host_and_path(url).is_some_and(|host_and_path| pushed.contains(&host_and_path))
}

/// The host and path of a repository, which its web, HTTP and SSH addresses share.
pub fn host_and_path(url: &str) -> Option<String> {
    let url = url.trim().to_lowercase();
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/')?,
        None => url.split_once(':')?,
    };
    let host = authority.rsplit('@').next()?;
    let host = host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).map_or(host, |(host, _)| host);
    let host = ["ssh.", "altssh."].iter().find_map(|prefix| host.strip_prefix(prefix)).unwrap_or(host);
    let path = path.trim_matches('/');
    Some(format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pushed() -> HashSet<String> {
        host_and_path("https://git.example/team/repo").into_iter().collect()
    }

    #[test]
    fn every_address_of_a_repository_matches_and_no_other() {
        for url in [
            "http://me:secret@Git.Example:8080/Team/Repo.git/",
            "git@git.example:team/repo.git",
            "ssh://git@altssh.git.example:443/team/repo",
        ] {
            assert!(is_among(url, &pushed()), "{url}");
        }
        for url in ["https://git.example/team/repo2", "https://other.example/team/repo", "https://git.example", ""] {
            assert!(!is_among(url, &pushed()), "{url}");
        }
    }

    #[test]
    fn nested_and_templated_git_generators_count() {
        let nested = |url| json!([{"list": {}}, {"matrix": {"generators": [{"git": {"repoURL": url}}]}}]);
        assert!(reads(&nested("git@git.example:team/repo"), &pushed()));
        assert!(reads(&nested("{{ .url }}"), &pushed()));
        assert!(!reads(&nested("git@git.example:team/other"), &pushed()));
    }
}
