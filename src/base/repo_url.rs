//! Comparing and showing repository URLs.

pub use super::mask::urls::masked as redacted;

/// The form in which two URLs are compared. Never use it to connect or to report.
pub fn normalize(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let url = if is_scp_form(&url) { url.replacen(':', "/", 1) } else { url };
    let url = url.strip_suffix(".git").unwrap_or(&url);
    url.strip_prefix("ssh://").unwrap_or(url).to_owned()
}

/// Whether this is `user@host:path`.
pub fn is_scp_form(url: &str) -> bool {
    !url.contains("://") && url.split_once(':').is_some_and(|(login, _)| login.contains('@'))
}

/// The URL for messages: as [`redacted`], and without its query.
pub fn shown(text: &str) -> String {
    let mut shown = redacted(text);
    shown.truncate(shown.find('?').unwrap_or(shown.len()));
    shown
}

/// The host of a URL, of a registry's bare address or of `git@host:path`, in lower case.
pub fn host(url: &str) -> String {
    let rest = url.trim().split_once("://").map_or(url.trim(), |(_, rest)| rest);
    let authority = rest.split(['/', '?']).next().and_then(|it| it.rsplit('@').next()).unwrap_or_default();
    let host = match authority.strip_prefix('[') {
        Some(address) => address.split(']').next(),
        None => authority.split(':').next(),
    };
    host.unwrap_or_default().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_compare_equal() {
        assert_eq!(normalize(" Git@Host:Team/Repo.git "), normalize("ssh://git@host/team/repo"));
        assert_ne!(normalize("https://host/repo/"), normalize("https://host/repo"));
    }

    #[test]
    fn logins_are_hidden_but_an_ssh_user_is_not() {
        assert_eq!(redacted("https://me:p/@ss@host/repo"), "https://***@host/repo");
        assert_eq!(redacted("https://token@host/repo"), "https://***@host/repo");
        assert_eq!(redacted("ssh://git@host/repo"), "ssh://git@host/repo");
    }

    #[test]
    fn the_host_is_found_in_every_form_of_address() {
        let urls =
            ["https://me:pw@Lab.example:8443/a", "lab.example/charts", "git@lab.example:a/b", "oci://lab.example"];
        assert_eq!(urls.map(host), ["lab.example"; 4]);
        assert_eq!(host("http://[fd00::1]:80/a"), "fd00::1");
    }
}
