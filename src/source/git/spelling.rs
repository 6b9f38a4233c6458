//! Telling that two URLs name one repository.

use url::Url;

use crate::base::repo_url::is_scp_form;

/// The parts of a URL that say which repository it is.
struct Spelling {
    is_ssh: bool,
    host: String,
    port: Option<u16>,
    path: String,
}

impl Spelling {
    fn of(text: &str) -> Option<Self> {
        let url = match text.trim() {
            path if path.starts_with('/') => Url::from_file_path(path).ok()?,
            scp if is_scp_form(scp) => Url::parse(&format!("ssh://{}", scp.replacen(':', "/", 1))).ok()?,
            url => Url::parse(url).ok()?,
        };
        let (is_ssh, host) = (url.scheme() == "ssh", url.host_str().unwrap_or_default().to_lowercase());
        let path = url.path().trim_matches('/');
        let path = match host.is_empty() {
            true => path.trim_end_matches("/.git").to_owned(),
            false => path.to_lowercase().trim_end_matches(".git").to_owned(),
        };
        Some(Self { is_ssh, host, port: url.port().filter(|port| !is_ssh || *port != 22), path })
    }
}

/// A server has one port for SSH and another for HTTP, so ports count only within a protocol.
pub fn is_same_repository(one: &str, other: &str) -> bool {
    one == other
        || Spelling::of(one).zip(Spelling::of(other)).is_some_and(|(one, other)| {
            one.host == other.host && one.path == other.path && (one.is_ssh != other.is_ssh || one.port == other.port)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn protocol_login_and_suffix_do_not_count_but_host_path_and_port_do() {
        let web = "https://git.example/me/lab";
        for same in
            ["git@git.example:me/lab.git", "ssh://git@Git.example:2222/me/lab", "https://u:p@git.example/Me/lab/"]
        {
            assert!(is_same_repository(web, same), "{same}");
        }
        for other in ["https://git.example/me/lab2", "https://git.example:8443/me/lab", "git@else:me/lab", "/me/lab"] {
            assert!(!is_same_repository(web, other), "{other}");
        }
        assert!(is_same_repository("/srv/my lab", "file:///srv/my%20lab/.git"));
    }
}
