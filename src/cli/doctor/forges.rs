//! Whether each forge answers, and its token has the rights for statuses and comments.

use std::collections::BTreeSet;

use super::{Check, Topic};
use crate::base::repo_url;
use crate::net::forge::{Forge, ForgeError, Rights};
use crate::settings::{ForgeAccess, Settings};

/// One result for each repository and login with a forge. `repositories` holds URLs, each with a project.
pub async fn check(repositories: Vec<(&str, &str)>, settings: &Settings) -> Vec<Check> {
    let (mut seen, mut checks) = (BTreeSet::new(), Vec::new());
    for (url, project) in repositories {
        let Some(access) = settings.repositories.forge(url, project) else { continue };
        if seen.insert((repo_url::normalize(url), access.fingerprint())) {
            let url = url.to_owned();
            let asked = tokio::task::spawn_blocking(move || ask(&access, &url)).await;
            checks.push(asked.unwrap_or_else(|error| Topic::Repositories.failed(error, "run `skiff doctor` again")));
        }
    }
    checks
}

fn ask(access: &ForgeAccess, url: &str) -> Check {
    let secret = access.access.secret.as_deref().unwrap_or_default();
    let subject = format!("{} API for {} (Secret {secret})", access.kind, repo_url::shown(url));
    judge(&subject, Forge::for_repository(access, url).and_then(|(forge, repo)| forge.rights(&repo)))
}

fn judge(subject: &str, outcome: Result<Rights, ForgeError>) -> Check {
    let topic = Topic::Repositories;
    match outcome {
        Ok(Rights { missing, .. }) if !missing.is_empty() => topic.failed(
            format!("{subject}: the token lacks {}", missing.join(", ")),
            "grant that on the forge, or put a token that has it in forgeToken",
        ),
        Ok(Rights { unknown, .. }) if !unknown.is_empty() => {
            topic.ok(format!("{subject} answers; only a write shows if the token has {}", unknown.join(", ")))
        }
        Ok(_) => topic.ok(format!("{subject} answers, and the token may set statuses and comment")),
        Err(error @ ForgeError::RateLimited { .. }) => topic.warning(format!("{subject}: {error}"), "try again then"),
        Err(error) => {
            topic.failed(format!("{subject}: {error}"), "check forge, forgeToken and forgeApiUrl in the Secret")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_right_fails_by_name_and_an_unknown_one_does_not() {
        let lacking = judge("API", Ok(Rights { missing: vec!["write:issue"], unknown: Vec::new() }));
        assert!(lacking.remedy.is_some() && lacking.message.ends_with("lacks write:issue"));
        assert!(judge("API", Ok(Rights { missing: Vec::new(), unknown: vec!["api"] })).remedy.is_none());
    }
}
