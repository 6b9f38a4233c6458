//! Who sent a webhook, whether it is genuine, and which repository it is about.

use std::borrow::Cow;

use axum::http::HeaderMap;
use data_encoding::HEXLOWER_PERMISSIVE;
use ring::hmac;
use serde::Deserialize;

const LONGEST_URL: usize = 2048;

/// A way to name and sign events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Provider {
    /// Also Gitea and Forgejo, which descend from it.
    Gogs,
    GitHub,
    GitLab,
}

/// What a webhook tells of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    /// A branch or tag has moved.
    Push,
    PullRequest,
    Other,
}

/// Gitea and Forgejo send GitHub's header too, so the order matters.
const EVENT_HEADERS: [(&str, Provider); 5] = [
    ("x-forgejo-event", Provider::Gogs),
    ("x-gitea-event", Provider::Gogs),
    ("x-gogs-event", Provider::Gogs),
    ("x-github-event", Provider::GitHub),
    ("x-gitlab-event", Provider::GitLab),
];

impl Provider {
    /// The sender, and its event.
    pub fn of(headers: &HeaderMap) -> Option<(Self, Event)> {
        let (provider, event) = EVENT_HEADERS.iter().find_map(|(name, it)| Some((*it, headers.get(*name)?)))?;
        let event = match event.to_str().unwrap_or_default() {
            "push" | "create" | "delete" | "Push Hook" | "Tag Push Hook" | "System Hook" => Event::Push,
            "pull_request" | "pull_request_sync" | "Merge Request Hook" => Event::PullRequest,
            _ => Event::Other,
        };
        Some((provider, event))
    }

    /// The key of its secret in `argocd-secret`.
    pub fn secret_key(self) -> &'static str {
        match self {
            Self::Gogs => "webhook.gogs.secret",
            Self::GitHub => "webhook.github.secret",
            Self::GitLab => "webhook.gitlab.secret",
        }
    }

    /// Whether the sender knows the secret. The comparison takes constant time.
    pub fn verifies(self, secret: &str, headers: &HeaderMap, body: &[u8]) -> bool {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let header = |name: &str| headers.get(name).map(|value| value.as_bytes());
        let signature = match self {
            Self::Gogs => ["x-forgejo-signature", "x-gitea-signature", "x-gogs-signature"].into_iter().find_map(header),
            Self::GitHub => header("x-hub-signature-256").and_then(|value| value.strip_prefix(b"sha256=")),
            // GitLab sends the secret itself. Comparing digests hides its length too.
            Self::GitLab => {
                let wanted = hmac::sign(&key, secret.as_bytes());
                return header("x-gitlab-token").is_some_and(|it| hmac::verify(&key, it, wanted.as_ref()).is_ok());
            }
        };
        let signature = signature.and_then(|hex| HEXLOWER_PERMISSIVE.decode(hex).ok());
        signature.is_some_and(|signature| hmac::verify(&key, body, &signature).is_ok())
    }
}

#[derive(Deserialize)]
struct Payload {
    repository: Option<Addresses>,
    project: Option<Addresses>,
}

#[derive(Deserialize)]
struct Addresses {
    html_url: Option<String>,
    clone_url: Option<String>,
    ssh_url: Option<String>,
    web_url: Option<String>,
    git_http_url: Option<String>,
    git_ssh_url: Option<String>,
}

/// The addresses of the repository that was pushed to, from JSON or from a form that holds it. None if malformed.
pub fn pushed_urls(body: &[u8]) -> Option<Vec<String>> {
    let json: Cow<str> = match body.starts_with(b"payload=") {
        true => url::form_urlencoded::parse(body).next()?.1,
        false => String::from_utf8_lossy(body),
    };
    let payload: Payload = serde_json::from_str(&json).ok()?;
    let all = payload.repository.into_iter().chain(payload.project);
    let urls = all.flat_map(|it| [it.html_url, it.clone_url, it.ssh_url, it.web_url, it.git_http_url, it.git_ssh_url]);
    Some(urls.flatten().filter(|url| url.len() <= LONGEST_URL).collect())
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderName;

    use super::*;

    // Test case 2 of RFC 4231.
    const SECRET: &str = "Jefe";
    const BODY: &[u8] = b"what do ya want for nothing?";
    const DIGEST: &str = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";

    fn headers(pairs: &[(&'static str, &str)]) -> HeaderMap {
        pairs.iter().map(|&(name, value)| (HeaderName::from_static(name), value.parse().unwrap())).collect()
    }

    #[test]
    fn only_a_sender_that_knows_the_secret_is_believed() {
        for (provider, name, proof) in [
            (Provider::GitHub, "x-hub-signature-256", format!("sha256={DIGEST}")),
            (Provider::Gogs, "x-gogs-signature", DIGEST.to_owned()),
            (Provider::Gogs, "x-gitea-signature", DIGEST.to_owned()),
            (Provider::Gogs, "x-forgejo-signature", DIGEST.to_owned()),
            (Provider::GitLab, "x-gitlab-token", SECRET.to_owned()),
        ] {
            let genuine = headers(&[(name, &proof)]);
            assert!(provider.verifies(SECRET, &genuine, BODY), "{name}");
            assert!(!provider.verifies("another", &genuine, BODY), "{name}");
            assert!(!provider.verifies(SECRET, &headers(&[(name, "")]), BODY), "{name}");
            assert!(!provider.verifies(SECRET, &headers(&[]), BODY), "{name}");
        }
    }

    #[test]
    fn gitea_is_not_taken_for_github_nor_a_ping_for_a_push() {
        let gitea = headers(&[("x-github-event", "push"), ("x-gitea-event", "push")]);
        assert_eq!(Provider::of(&gitea), Some((Provider::Gogs, Event::Push)));
        assert_eq!(Provider::of(&headers(&[("x-github-event", "ping")])), Some((Provider::GitHub, Event::Other)));
        let merge_request = headers(&[("x-gitlab-event", "Merge Request Hook")]);
        assert_eq!(Provider::of(&merge_request), Some((Provider::GitLab, Event::PullRequest)));
        assert_eq!(Provider::of(&headers(&[])), None);
    }

    #[test]
    fn addresses_come_from_json_or_a_form_and_not_from_rubbish() {
        assert_eq!(pushed_urls(br#"{"project": {"web_url": "a"}}"#).unwrap(), ["a"]);
        assert_eq!(pushed_urls(b"payload=%7B%22repository%22:%7B%22ssh_url%22:%22a%22%7D%7D").unwrap(), ["a"]);
        for body in ["", "null", r#"{"repository": 1}"#, "payload=%", &"[".repeat(100_000)] {
            assert_eq!(pushed_urls(body.as_bytes()), None);
        }
    }
}
