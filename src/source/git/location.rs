//! What a `repoURL` points at.

use std::path::PathBuf;

use url::Url;

use super::ssh::Address;
use crate::base::repo_url::is_scp_form;
use crate::source::{Result, SourceError};

/// A repository that can be reached.
pub enum Location {
    Local(PathBuf),
    Http(Url),
    Ssh(Address),
}

impl Location {
    /// Whether the protocol, host and port are the same.
    pub fn shares_server_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Local(_), Self::Local(_)) => true,
            (Self::Http(one), Self::Http(other)) => one.origin() == other.origin(),
            (Self::Ssh(one), Self::Ssh(other)) => {
                one.host().eq_ignore_ascii_case(other.host()) && one.port() == other.port()
            }
            _ => false,
        }
    }

    /// The error does not repeat the URL.
    pub fn parse(text: &str) -> Result<Self> {
        let refuse = |why: &str| Err(SourceError::new(why));
        if is_scp_form(text) || text.starts_with("ssh://") {
            return Address::parse(text).map(Self::Ssh);
        }
        let url = match Url::parse(text) {
            Ok(url) => url,
            Err(error) if text.contains("://") => return refuse(&format!("the URL is not valid: {error}")),
            Err(_) => return refuse("repoURL must start with https://, http://, ssh:// or file://"),
        };
        match url.scheme() {
            "file" => match url.to_file_path() {
                Ok(path) => Ok(Self::Local(path)),
                Err(()) => refuse("a file URL needs an absolute path, as in file:///srv/repo"),
            },
            // Most often the rest of a password, whose start would be taken for the host.
            "http" | "https" if url.path().contains('@') || url.query().is_some() || url.fragment().is_some() => {
                refuse("the URL has `@`, `?` or `#` after the host; percent-encode it, or put the login in a Secret")
            }
            "http" | "https" => Ok(Self::Http(url)),
            _ => refuse("repoURL must start with https://, http://, ssh:// or file://"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_is_its_protocol_host_and_port() {
        for (one, other, wanted) in [
            ("https://host/a", "https://HOST:443/b", true),
            ("git@host:a", "ssh://host:22/b", true),
            ("https://host/a", "http://host/a", false),
            ("https://host/a", "https://host:8443/a", false),
            ("git@host:a", "git@other:a", false),
            ("https://host/a", "file:///a", false),
        ] {
            let shares = Location::parse(one).unwrap().shares_server_with(&Location::parse(other).unwrap());
            assert_eq!(shares, wanted, "{one} and {other}");
        }
    }

    #[test]
    fn a_file_url_is_decoded() {
        let parsed = Location::parse("file:///srv/my%20repo");
        assert!(matches!(parsed, Ok(Location::Local(path)) if path.as_os_str() == "/srv/my repo"));
    }

    #[test]
    fn what_cannot_be_reached_is_refused_without_showing_a_login() {
        for (url, wanted) in [
            ("ssh://git:hush@host/repo", "SSH"),
            ("git://host/repo", "must start with"),
            ("me:hush@host/repo", "must start with"),
            ("file://relative/repo", "absolute"),
            ("https://me:hush/x@host/repo", "not valid"),
            ("https://me:12/hush@host/repo", "percent-encode"),
            ("https://host/repo?token=hush", "percent-encode"),
        ] {
            let message = format!("{}: {}", crate::base::repo_url::shown(url), Location::parse(url).err().unwrap());
            assert!(message.contains(wanted) && !message.contains("hush"), "{message}");
        }
    }
}
