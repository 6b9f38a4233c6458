//! Which Secret's credentials go to which repository.

use std::fmt;

use super::forges::{ForgeAccess, ForgeKeys};
use super::secrets::{REPO_CREDS, REPOSITORY};
use super::{LabelledSecret, RepoAccess, Trust};
use crate::base::repo_url::normalize;

/// The `repository` and `repo-creds` Secrets.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Repositories {
    exact: Vec<Entry>,
    by_prefix: Vec<Entry>,
    pub(super) trust: Trust,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Entry {
    url: String,
    normalized: String,
    project: Option<String>,
    /// What a chart's dependencies may call it.
    name: Option<String>,
    kind: String,
    access: RepoAccess,
    forge: Result<Option<ForgeKeys>, String>,
}

/// A repository, as its Secret describes it.
pub struct KnownRepository {
    /// It can hold a password.
    pub url: String,
    /// `git`, `helm` or `oci`.
    pub kind: String,
    pub name: String,
    pub project: String,
    pub insecure: bool,
    pub enable_oci: bool,
}

/// Leaves out the URLs, which can hold a password.
impl fmt::Debug for Repositories {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.exact.iter().chain(&self.by_prefix).map(|entry| &entry.access)).finish()
    }
}

impl Repositories {
    pub(super) fn new(secrets: &[LabelledSecret]) -> Self {
        let entries = |secret_type: &str| {
            let of_type = secrets.iter().filter(|secret| secret.secret_type == secret_type);
            let mut entries: Vec<Entry> = of_type.filter_map(Entry::new).collect();
            // Longest URL first. Among equals the name decides, so that the order of a listing does not.
            entries.sort_by(|a, b| (b.normalized.len(), &a.access.secret).cmp(&(a.normalized.len(), &b.access.secret)));
            entries
        };
        Self { exact: entries(REPOSITORY), by_prefix: entries(REPO_CREDS), trust: Trust::default() }
    }

    /// From the project's own Secret for this URL, else from one of no project. If that has no credentials, the
    /// `repo-creds` with the longest prefix supplies them.
    pub fn access(&self, url: &str, project: &str) -> RepoAccess {
        let normalized = normalize(url);
        let own = self.find(project, |entry| entry.normalized == normalized);
        let mut access = own.map(|entry| entry.access.clone()).unwrap_or_default();
        if !access.has_credentials()
            && let Some(shared) = self.by_prefix.iter().find(|entry| is_prefix(&entry.normalized, &normalized))
        {
            access = access.filled_from(&shared.access);
        }
        self.trust.add_to(&mut access, url);
        access
    }

    /// From the repository's Secret if that names a forge, else from the `repo-creds` with the longest prefix that
    /// does. `None` also if those keys have a problem.
    pub fn forge(&self, url: &str, project: &str) -> Option<ForgeAccess> {
        let normalized = normalize(url);
        let names_forge = |entry: &&Entry| !matches!(entry.forge, Ok(None));
        let (entry, mut access) = match self.find(project, |it| it.normalized == normalized).filter(names_forge) {
            Some(own) => (own, self.access(url, project)),
            None => {
                let shared =
                    self.by_prefix.iter().filter(names_forge).find(|it| is_prefix(&it.normalized, &normalized))?;
                (shared, shared.access.clone())
            }
        };
        let ForgeKeys { kind, api_url, token } = entry.forge.clone().ok()?.filter(|keys| keys.has_login(&access))?;
        if token.is_some() {
            access.secret.clone_from(&entry.access.secret);
        }
        access.ca_pem = self.trust.authority_of(api_url.as_deref().unwrap_or(&normalized));
        if let Some(app) = &mut access.github_app {
            app.ca_pem = self.trust.authority_of(&app.api_url);
        }
        Some(ForgeAccess { kind, api_url, token: token.map(Into::into), access })
    }

    /// Whether any Secret names a forge.
    pub fn has_forges(&self) -> bool {
        self.exact.iter().chain(&self.by_prefix).any(|entry| matches!(entry.forge, Ok(Some(_))))
    }

    /// One message for each Secret whose key `forge` has no effect.
    pub(super) fn forge_problems(&self) -> impl Iterator<Item = String> {
        let exact = self.exact.iter().map(|it| (it, self.access(&it.url, it.project.as_deref().unwrap_or_default())));
        exact.chain(self.by_prefix.iter().map(|it| (it, it.access.clone()))).filter_map(|(entry, access)| {
            let complaint = match &entry.forge {
                Err(complaint) => complaint.as_str(),
                Ok(Some(keys)) if !keys.has_login(&access) => "there is no token for the API; add the key forgeToken",
                Ok(_) => return None,
            };
            Some(format!("Secret {}: the key forge is ignored: {complaint}", entry.access.secret.as_ref()?))
        })
    }

    /// One for each `repository` Secret.
    pub fn known(&self) -> Vec<KnownRepository> {
        let known = |entry: &Entry| KnownRepository {
            url: entry.url.clone(),
            kind: entry.kind.clone(),
            name: entry.name.clone().unwrap_or_default(),
            project: entry.project.clone().unwrap_or_default(),
            insecure: entry.access.insecure,
            enable_oci: entry.access.enable_oci,
        };
        self.exact.iter().map(known).collect()
    }

    /// The private CAs and SSH host keys of all hosts.
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// The URL of the repository whose Secret has this `name`: the project's own, else one of no project.
    pub fn helm_url_named(&self, name: &str, project: &str) -> Option<String> {
        self.find(project, |entry| entry.name.as_deref() == Some(name)).map(|entry| entry.url.clone())
    }

    /// The project's own matching repository, else one of no project.
    fn find(&self, project: &str, matches: impl Fn(&Entry) -> bool) -> Option<&Entry> {
        let of = |project| self.exact.iter().find(|entry| matches(entry) && entry.project.as_deref() == project);
        of(Some(project)).or_else(|| of(None))
    }

    /// The repositories whose Secret names this project.
    pub fn urls_of_project(&self, project: &str) -> impl Iterator<Item = &str> {
        let own = self.exact.iter().filter(move |entry| entry.project.as_deref() == Some(project));
        own.map(|entry| entry.url.as_str())
    }
}

impl Entry {
    fn new(secret: &LabelledSecret) -> Option<Self> {
        let url = secret.value("url").map(str::trim).filter(|url| !url.is_empty())?;
        let project = secret.value("project").map(str::to_owned);
        let name = secret.value("name").map(str::to_owned);
        let kind = secret.value("type").unwrap_or("git").trim().to_owned();
        let (access, forge) = (RepoAccess::new(secret), ForgeKeys::read(secret));
        Some(Self { url: url.to_owned(), normalized: normalize(url), project, name, kind, access, forge })
    }
}

/// A prefix may end anywhere in the path, but not within the host: the credentials for `https://git.example` must
/// not go to `https://git.example.org`.
fn is_prefix(prefix: &str, url: &str) -> bool {
    let Some(rest) = url.strip_prefix(prefix) else { return false };
    let address = prefix.split_once("://").map_or(prefix, |(_, address)| address);
    let rest_of_host = rest.split('/').next().unwrap_or_default();
    let is_port = rest_of_host.strip_prefix(':').is_some_and(|port| port.parse::<u16>().is_ok());
    prefix.ends_with('/') || address.contains('/') || rest_of_host.is_empty() || is_port
}

#[cfg(test)]
mod tests {
    use super::*;

    const URL: &str = "https://git.example/team/app.git";

    fn secret(name: &str, secret_type: &str, url: &str, more: &[(&str, &str)]) -> LabelledSecret {
        LabelledSecret::of(name, secret_type, &[&[("url", url)][..], more].concat())
    }

    #[test]
    fn a_projects_secret_beats_a_shared_one_and_serves_no_other_project() {
        let own = secret("own", REPOSITORY, URL, &[("project", "a"), ("password", "1")]);
        let shared = secret("shared", REPOSITORY, "HTTPS://git.example/team/app", &[("password", "2")]);
        let both = Repositories::new(&[shared, own.clone()]);
        assert_eq!(both.access(URL, "a").password.as_deref(), Some("1"));
        assert_eq!(both.access(URL, "b").password.as_deref(), Some("2"));
        assert_eq!(Repositories::new(&[own]).access(URL, "b"), RepoAccess::default());
        assert_eq!(both.urls_of_project("a").collect::<Vec<_>>(), [URL]);
        assert_eq!(both.urls_of_project("").count(), 0);
    }

    #[test]
    fn the_longest_prefix_fills_in_only_missing_credentials() {
        let repositories = Repositories::new(&[
            secret("host", REPO_CREDS, "https://git.example", &[("password", "1")]),
            secret("team", REPO_CREDS, "https://git.example/team", &[("bearerToken", "2\n")]),
            secret("app", REPOSITORY, URL, &[("insecure", "true")]),
            secret("lib", REPOSITORY, "https://git.example/team/lib", &[("username", "me")]),
        ]);
        let (secret, bearer_token) = (Some("team".to_owned()), Some("2".to_owned()));
        assert_eq!(
            repositories.access(URL, "a"),
            RepoAccess { secret, bearer_token, insecure: true, ..RepoAccess::default() }
        );
        assert_eq!(repositories.access("https://git.example/team/lib", "a").secret.as_deref(), Some("lib"));
        assert_eq!(repositories.access("https://git.example/other", "a").secret.as_deref(), Some("host"));
    }

    #[test]
    fn a_repository_keeps_its_proxy_and_is_found_by_name_in_its_project() {
        let repositories = Repositories::new(&[
            secret("host", REPO_CREDS, "https://git.example", &[("password", "1"), ("proxy", "shared")]),
            secret("app", REPOSITORY, URL, &[("proxy", "own"), ("name", "charts"), ("project", "a")]),
        ]);
        let access = repositories.access(URL, "a");
        assert_eq!((access.password.as_deref(), access.proxy.as_deref()), (Some("1"), Some("own")));
        assert_eq!(repositories.helm_url_named("charts", "a").as_deref(), Some(URL));
        assert_eq!(repositories.helm_url_named("charts", "b"), None);
    }

    #[test]
    fn forge_keys_leave_the_access_to_git_alone_and_a_bad_one_names_its_secret() {
        let with = |keys: &[(&str, &str)]| Repositories::new(&[secret("git", REPO_CREDS, "https://git.example", keys)]);
        let good = with(&[("password", "1"), ("forge", "Forgejo"), ("forgeToken", "hunter2")]);
        assert_eq!(good.access(URL, "a"), with(&[("password", "1")]).access(URL, "a"));
        let forge = good.forge(URL, "a").unwrap();
        assert!(forge.kind == crate::settings::ForgeKind::Gitea && !format!("{forge:?}").contains("hunter2"));
        assert!(good.forge("https://git.example.org/a/b", "a").is_none() && good.forge_problems().count() == 0);
        for (word, wanted) in [("githb", "did you mean github"), ("gitlab", "forgeToken")] {
            let bad = with(&[("forge", word)]);
            let problem = bad.forge_problems().next().unwrap();
            assert!(problem.starts_with("Secret git") && problem.contains(wanted), "{problem}");
            assert!(bad.forge(URL, "a").is_none());
        }
    }

    #[test]
    fn a_prefix_never_reaches_another_host() {
        for (rest, served) in
            [("", true), ("/a", true), (":8443/a", true), (".org/a", false), (":1@b.example/a", false)]
        {
            assert_eq!(is_prefix("https://git.example", &format!("https://git.example{rest}")), served, "{rest}");
        }
        assert!(is_prefix("https://git.example/team-", "https://git.example/team-a/app"));
    }

    #[test]
    fn the_order_of_secrets_does_not_matter() {
        let [a, b] = ["a", "b"].map(|name| secret(name, REPOSITORY, URL, &[("password", name)]));
        assert_eq!(Repositories::new(&[a.clone(), b.clone()]), Repositories::new(&[b, a]));
    }

    #[test]
    fn credentials_are_never_printed() {
        let login = ["username", "password", "bearerToken"].map(|key| (key, "hunter2"));
        let repositories = Repositories::new(&[secret("git", REPOSITORY, "https://me:hunter2@git.example/a", &login)]);
        let printed = format!("{repositories:?}");
        assert!(printed.contains("git") && !printed.contains("hunter2"));
    }
}
