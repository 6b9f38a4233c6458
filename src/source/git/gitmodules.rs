//! What `.gitmodules` says: where each submodule comes from.

use crate::base::repo_url::is_scp_form;

/// The URL of the submodule at `path`, as it is written.
pub fn url_of(text: &str, path: &str) -> Option<String> {
    let mut sections: Vec<(Option<String>, Option<String>)> = Vec::new();
    for line in text.lines().map(str::trim) {
        if line.starts_with('[') {
            sections.push((None, None));
        } else if let (Some((key, rest)), Some((path, url))) = (line.split_once('='), sections.last_mut()) {
            match key.trim().to_ascii_lowercase().as_str() {
                "path" => *path = Some(value(rest)),
                "url" => *url = Some(value(rest)),
                _ => {}
            }
        }
    }
    sections.into_iter().rfind(|(named, _)| named.as_deref().is_some_and(|it| it.trim_end_matches('/') == path))?.1
}

/// A value without its quotes, escapes and comment.
fn value(written: &str) -> String {
    let (mut value, mut is_quoted, mut letters) = (String::new(), false, written.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '"' => is_quoted = !is_quoted,
            '\\' => value.extend(letters.next()),
            '#' | ';' if !is_quoted => break,
            _ => value.push(letter),
        }
    }
    value.trim().to_owned()
}

/// The full URL of a submodule. `None` if a relative one climbs above the parent's host.
pub fn resolve(parent: &str, url: &str) -> Option<String> {
    if url.starts_with('/') {
        return Some(format!("file://{url}"));
    }
    if !url.starts_with("./") && !url.starts_with("../") {
        return Some(url.to_owned());
    }
    let (start, path) = if is_scp_form(parent) {
        let (host, path) = parent.split_once(':')?;
        (format!("{host}:{}", if path.starts_with('/') { "/" } else { "" }), path)
    } else {
        let (scheme, rest) = parent.split_once("://")?;
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        (format!("{scheme}://{host}/"), path)
    };
    Some(start + &crate::source::tree::clean(&format!("{path}/{url}"))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submodule_is_found_by_its_path() {
        let text = "[submodule \"a\"]\r\n\tURL = ../a.git ; old\r\n\tpath = \"lib/a #1\"\r\n\
                    [submodule \"b\"]\r\n\tpath = b\r\n#\turl = ../b.git\r\n";
        assert_eq!(url_of(text, "lib/a #1").as_deref(), Some("../a.git"));
        assert_eq!(url_of(text, "b"), None);
        assert_eq!(url_of(text, "a"), None);
    }

    #[test]
    fn a_relative_url_stays_on_the_parents_host() {
        for (parent, url, wanted) in [
            ("https://host/team/app.git/", "../lib.git", Some("https://host/team/lib.git")),
            ("git@host:team/app.git", "../../other/lib", Some("git@host:other/lib")),
            ("git@host:/srv/app", "./lib", Some("git@host:/srv/app/lib")),
            ("file:///srv/app", "../lib", Some("file:///srv/lib")),
            ("https://host/app", "../../elsewhere/lib", None),
            ("https://host/app", "/srv/lib", Some("file:///srv/lib")),
        ] {
            assert_eq!(resolve(parent, url).as_deref(), wanted, "{parent} and {url}");
        }
    }
}
