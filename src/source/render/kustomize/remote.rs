//! The addresses that a kustomization can name: files on the web, and folders of Git repositories.

use percent_encoding::percent_decode_str;

use crate::source::need::Remote;
use crate::source::tree::clean;

const FORGES: [&str; 4] = ["github.com", "gitlab.com", "bitbucket.org", "codeberg.org"];
const FILE_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];

/// What an entry of `resources` or `components` may be, the likelier first. As Kustomize does, an address that could
/// be either is tried as a file, and then as a repository.
pub fn resource(address: &str) -> (Remote, Option<Remote>) {
    let (file, bare) = (Remote::File { url: address.to_owned() }, address.split('?').next().unwrap_or(address));
    let Some(base) = base(address) else { return (file, None) };
    let Some((_, rest)) = bare.split_once("://").filter(|(scheme, _)| matches!(*scheme, "http" | "https")) else {
        return (base, None);
    };
    let is_on_forge = FORGES.iter().any(|host| rest.strip_prefix(host).is_some_and(|it| it.starts_with('/')));
    if FILE_ENDINGS.iter().any(|ending| bare.ends_with(ending)) || rest.contains("/releases/") {
        (file, None)
    } else if ["//", ".git/", "/_git/"].iter().any(|mark| rest.contains(mark))
        || rest.ends_with(".git")
        || (is_on_forge && !rest.contains("/raw"))
    {
        (base, None)
    } else {
        (file, Some(base))
    }
}

fn base(address: &str) -> Option<Remote> {
    let address = address.strip_prefix("git::").unwrap_or(address);
    let (address, query) = address.split_once('?').unwrap_or((address, ""));
    let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name));
    let reference = percent_decode_str(parameter("ref=").or_else(|| parameter("version=")).unwrap_or_default());
    let (server, path) = match address.split_once("://") {
        Some((scheme, rest)) => rest.split_once('/').map(|(host, path)| (format!("{scheme}://{host}/"), path))?,
        None => match address.split_once([':', '/'])? {
            (host, path) if host.contains('@') => (format!("{host}:"), path),
            (host, path) => (format!("https://{host}/"), path),
        },
    };
    let (repository, folder) = split_path(path)?;
    let (reference, folder) = (reference.decode_utf8_lossy().into_owned(), clean(folder)?);
    Some(Remote::Base { url: server + repository, reference, folder })
}

/// Where no mark ends the repository's name, it has two parts.
fn split_path(path: &str) -> Option<(&str, &str)> {
    let after = |start: usize, names: usize| {
        let end = path[start..].match_indices('/').nth(names - 1).map_or(path.len(), |(at, _)| start + at);
        path.split_at(end)
    };
    if let Some(at) = path.find("_git/") {
        Some(after(at, 2))
    } else if let Some(parts) = path.split_once("//") {
        Some(parts)
    } else if let Some(at) = path.find(".git/").or_else(|| path.strip_suffix(".git").map(str::len)) {
        Some(path.split_at(at + ".git".len()))
    } else {
        path.contains('/').then(|| after(0, 2))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(remote: &Remote) -> String {
        match remote {
            Remote::Base { url, reference, folder } => format!("{url} {folder} {reference}"),
            _ => "file".into(),
        }
    }

    #[test]
    fn an_address_is_a_file_a_repository_or_either() {
        for (address, wanted) in [
            ("github.com/o/r/config/default?ref=v1", "https://github.com/o/r config/default v1"),
            ("https://github.com/o/r/base", "https://github.com/o/r base "),
            ("git::https://g.example/a/b/c.git/base?version=a%2Fb", "https://g.example/a/b/c.git base a/b"),
            ("http://g.example:3000/a/b/c//d/e?timeout=9&ref=main", "http://g.example:3000/a/b/c d/e main"),
            ("git@g.example:o/r.git//base", "git@g.example:o/r.git base "),
            ("ssh://git@g.example:22/o/r", "ssh://git@g.example:22/o/r  "),
            ("https://dev.azure.com/o/p/_git/r/base", "https://dev.azure.com/o/p/_git/r base "),
            ("https://github.com/o/r/releases/download/v1/install.yaml", "file"),
            ("https://example.com/install", "file"),
            ("https://g.example/o/r/base?ref=v1", "file, https://g.example/o/r base v1"),
        ] {
            let (first, second) = resource(address);
            let all: Vec<_> = [first].iter().chain(&second).map(describe).collect();
            assert_eq!(all.join(", "), wanted, "{address}");
        }
    }
}
