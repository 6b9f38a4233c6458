//! An SSH repository's URL, taken apart so that no piece of it can be read as an option or a command.

use percent_encoding::percent_decode_str;
use url::Url;

use crate::source::{Result, SourceError};

/// Where a repository is, and as whom to log in.
pub struct Address {
    /// The user, host and port.
    pub server: Url,
    path: String,
}

impl Address {
    /// Takes `ssh://user@host:port/path` and `user@host:path`. The error does not repeat the URL.
    pub fn parse(text: &str) -> Result<Self> {
        let parts = match text.strip_prefix("ssh://") {
            Some(rest) => rest.split_once('/').map(|(server, path)| {
                let path = percent_decode_str(path).decode_utf8_lossy();
                (server, if path.starts_with('~') { path.into_owned() } else { format!("/{path}") })
            }),
            None => text.split_once(':').map(|(server, path)| (server, path.to_owned())),
        };
        let address = parts.and_then(|(server, path)| {
            Some(Self { server: Url::parse(&format!("ssh://{server}")).ok()?, path }).filter(Self::is_plain)
        });
        address.ok_or_else(|| {
            SourceError::new("an SSH URL must look like git@host:team/repo.git or ssh://git@host:22/team/repo.git")
        })
    }

    fn is_plain(&self) -> bool {
        let is_name = |name: &str| {
            !name.is_empty()
                && !name.starts_with('-')
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte))
        };
        is_name(self.user())
            && is_name(self.host())
            && self.server.password().is_none()
            && !self.path.is_empty()
            && !self.path.starts_with('-')
            && !self.path.contains(char::is_control)
    }

    pub fn user(&self) -> &str {
        Some(self.server.username()).filter(|user| !user.is_empty()).unwrap_or("git")
    }

    pub fn host(&self) -> &str {
        self.server.host_str().unwrap_or_default().trim_matches(['[', ']'])
    }

    pub fn port(&self) -> u16 {
        self.server.port().unwrap_or(22)
    }

    /// What the server's shell is to run.
    pub fn command(&self) -> String {
        format!("git-upload-pack '{}'", self.path.replace('\'', r"'\''").replace('!', r"'\!'"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_are_taken_apart() {
        for (url, wanted) in [
            ("me@host:team/it's.git", r"me host 22 git-upload-pack 'team/it'\''s.git'"),
            ("ssh://host:2222/my%20repo", "git host 2222 git-upload-pack '/my repo'"),
            ("ssh://me@[::1]/~/repo", "me ::1 22 git-upload-pack '~/repo'"),
        ] {
            let it = Address::parse(url).unwrap();
            assert_eq!(format!("{} {} {} {}", it.user(), it.host(), it.port(), it.command()), wanted);
        }
    }

    #[test]
    fn nothing_that_looks_like_an_option_is_taken() {
        for url in ["ssh://-v/repo", "-v@host:repo", "git@host:--help", "ssh://me:hush@host/repo", "ssh://host"] {
            assert!(Address::parse(url).is_err(), "{url}");
        }
    }
}
