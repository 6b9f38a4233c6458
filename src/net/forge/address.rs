//! Where a repository's API and pages are.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

use super::error::ForgeError;
use super::types::RepoId;
use crate::base::repo_url::is_scp_form;
use crate::settings::ForgeKind;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The page of a commit. `None` unless the URL is a forge's and `sha` is one.
pub fn commit_url(kind: ForgeKind, repo_url: &str, sha: &str) -> Option<String> {
    let (origin, path) = split(repo_url)?;
    let infix = if kind == ForgeKind::GitLab { "-/commit" } else { "commit" };
    let is_sha = !sha.is_empty() && sha.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_sha.then(|| format!("{origin}/{path}/{infix}/{sha}"))
}

/// The API's address, and the repository's name there.
pub fn locate(kind: ForgeKind, repo_url: &str, api_url: Option<&str>) -> Result<(String, RepoId), ForgeError> {
    let unusable = || ForgeError::Address("the repository's URL must be HTTP or SSH, and end in owner/name");
    let (origin, path) = split(repo_url).ok_or_else(unusable)?;
    let (rest, name) = path.rsplit_once('/').ok_or_else(unusable)?;
    let (root, owner) = if kind == ForgeKind::GitLab {
        // Groups nest, so only the API's address can tell a sub-path from a group.
        let api = api_url.and_then(|url| Url::parse(url).ok()).filter(|_| repo_url.trim().starts_with("http"));
        let root = api.as_ref().map_or("", |url| url.path().trim_end_matches('/').trim_end_matches("/api/v4"));
        ("", rest.strip_prefix(&format!("{}/", root.trim_start_matches('/'))).unwrap_or(rest))
    } else {
        rest.rsplit_once('/').unwrap_or(("", rest))
    };
    let api = match (api_url, kind, origin.strip_prefix("https://")) {
        (Some(given), ..) => given.to_owned(),
        (None, ForgeKind::GitHub, Some(host)) if host == "github.com" || host.ends_with(".ghe.com") => {
            format!("https://api.{host}")
        }
        (None, ForgeKind::GitHub, _) => format!("{origin}/api/v3"),
        (None, ..) => format!("{origin}/{root}"),
    };
    Ok((api, RepoId(percent_decode_str(&format!("{owner}/{name}")).decode_utf8_lossy().into_owned())))
}

/// With no login or query. GitLab's and Gitea's may be given without `/api/v4` or `/api/v1`.
pub fn api_base(kind: ForgeKind, api_url: &str) -> Result<Url, ForgeError> {
    let url = Url::parse(api_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = crate::net::bare(url.ok_or(ForgeError::Address("it must start with https:// or http://"))?);
    let suffix = match kind {
        ForgeKind::GitHub => "",
        ForgeKind::GitLab => "/api/v4",
        ForgeKind::Gitea => "/api/v1",
    };
    let path = url.path().trim_end_matches('/');
    let path = format!("{}{suffix}/", path.strip_suffix(suffix).unwrap_or(path));
    url.set_path(&path);
    Ok(url)
}

/// As one segment of a path, or one value of a query.
pub fn encoded(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

/// As several segments of a path.
pub fn encoded_path(path: &str) -> String {
    path.split('/').map(encoded).collect::<Vec<_>>().join("/")
}

/// The origin of the forge's pages, and the path without `.git`.
fn split(repo_url: &str) -> Option<(String, String)> {
    let text = repo_url.trim();
    let text = if is_scp_form(text) { format!("ssh://{}", text.replacen(':', "/", 1)) } else { text.to_owned() };
    let url = Url::parse(&text).ok()?;
    let origin = match (url.scheme(), url.host_str()?.to_lowercase().as_str()) {
        (_, "ssh.github.com" | "www.github.com") => "https://github.com".to_owned(),
        (_, "altssh.gitlab.com") => "https://gitlab.com".to_owned(),
        ("http" | "https", _) => url.origin().ascii_serialization(),
        ("ssh", host) => format!("https://{host}"),
        _ => return None,
    };
    let path = url.path().trim_matches('/');
    Some((origin, path.strip_suffix(".git").unwrap_or(path).to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::ForgeKind::{GitHub, GitLab, Gitea};

    #[test]
    fn the_api_and_the_name_follow_from_the_repositorys_url() {
        for (kind, url, given, api, id) in [
            (GitHub, "git@github.com:Me/lab.git", None, "https://api.github.com/", "Me/lab"),
            (GitHub, "https://me:pw@git.example/me/lab/", None, "https://git.example/api/v3/", "me/lab"),
            (GitLab, "ssh://git@git.example:2222/a/b/c.git", None, "https://git.example/api/v4/", "a/b/c"),
            (GitLab, "https://x.example/gl/a/b", Some("https://x.example/gl"), "https://x.example/gl/api/v4/", "a/b"),
            (Gitea, "http://x.example:3000/git/a/b.git", None, "http://x.example:3000/git/api/v1/", "a/b"),
            (Gitea, "git@x.example:a/b", Some("https://y.example/g/api/v1/"), "https://y.example/g/api/v1/", "a/b"),
        ] {
            let (found, repo) = locate(kind, url, given).unwrap();
            assert_eq!((api_base(kind, &found).unwrap().as_str(), repo.0.as_str()), (api, id), "{url}");
        }
        assert!(locate(Gitea, "file:///a/b", None).is_err());
        let page = commit_url(GitLab, "https://me:pw@x.example/a/b.git", "ab12");
        assert_eq!(page.as_deref(), Some("https://x.example/a/b/-/commit/ab12"));
    }
}
