//! Where a forge shows an app's commits.

use std::collections::BTreeMap;

use crate::api::{Application, Source};
use crate::base::repo_url;
use crate::net::forge::commit_url;
use crate::settings::{ForgeKind, Settings};

const ANY_SHA: &str = "0000000000000000000000000000000000000000";

/// For each repository that the app has or had, as pages name it: the address to which a commit's hash is added.
pub fn url_prefixes(settings: &Settings, app: &Application) -> BTreeMap<String, String> {
    let earlier = app.status.history.iter().flat_map(|entry| entry.all_sources());
    let prefix = |source: &Source| {
        let named = settings.repositories.forge(&source.repo_url, app.spec.project_name()).map(|it| it.kind);
        Some((repo_url::shown(&source.repo_url), url_prefix(named, &source.repo_url)?))
    };
    app.spec.all_sources().iter().chain(earlier).filter(|it| it.chart.is_empty()).filter_map(prefix).collect()
}

fn url_prefix(named: Option<ForgeKind>, url: &str) -> Option<String> {
    let kind = named.or_else(|| public_forge(url))?;
    commit_url(kind, url, ANY_SHA)?.strip_suffix(ANY_SHA).map(str::to_owned)
}

fn public_forge(url: &str) -> Option<ForgeKind> {
    let url = repo_url::normalize(url);
    let authority = url.split_once("://").map_or(url.as_str(), |(_, rest)| rest).split('/').next()?;
    match authority.rsplit('@').next()?.split(':').next()? {
        "github.com" => Some(ForgeKind::GitHub),
        "gitlab.com" => Some(ForgeKind::GitLab),
        "codeberg.org" => Some(ForgeKind::Gitea),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_is_linked_on_a_named_or_public_forge_and_without_the_login() {
        let cases = [
            (None, "git@github.com:me/home.git", Some("https://github.com/me/home/commit/")),
            (None, "https://me:token@codeberg.org/me/home", Some("https://codeberg.org/me/home/commit/")),
            (None, "https://gitlab.com/me/lab/home.git", Some("https://gitlab.com/me/lab/home/-/commit/")),
            (None, "https://github.com.example/me/home", None),
            (None, "https://git.example/github.com/home", None),
            (Some(ForgeKind::Gitea), "https://git.example/me/home.git", Some("https://git.example/me/home/commit/")),
        ];
        for (named, url, wanted) in cases {
            assert_eq!(url_prefix(named, url).as_deref(), wanted, "{url}");
        }
    }
}
