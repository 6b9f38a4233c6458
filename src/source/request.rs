//! What is asked of the sources, and what they answer.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::error::Lookup;
use super::{Ingredients, Platform, Result, SourceError};
use crate::api::{Application, Source, SourceType};
use crate::base::repo_url;
use crate::diff::generated::Variation;
use crate::diff::targets;
use crate::manifest::secrets::{Secrets, is_secret};
use crate::manifest::{Object, yaml};
use crate::project::Project;
use crate::settings::{RepoAccess, Settings};

/// One app's sources, to be resolved or rendered.
#[derive(Clone)]
pub struct Request {
    pub app: AppFacts,
    pub sources: Vec<Source>,
    /// An entry that is not empty replaces the `targetRevision` of the source at its index.
    pub revisions: Vec<String>,
    pub settings: Arc<Settings>,
    pub freshness: Freshness,
    /// Without it, charts are rendered with Helm's defaults.
    pub platform: Option<Arc<Platform>>,
    /// What a source's files name gets only the credentials of repositories that it permits.
    pub project: Option<Arc<Project>>,
    /// No earlier render is used, so that generated values are new.
    pub renews: bool,
}

/// What a render may know about its app.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AppFacts {
    pub name: String,
    /// The name, or `<namespace>_<name>` outside the control namespace.
    pub instance: String,
    pub project: String,
    /// The destination's namespace.
    pub namespace: String,
    pub cluster: ClusterData,
}

/// What was read from an app's cluster for its charts. Empty unless the app has opted in.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct ClusterData {
    /// In rising precedence.
    pub(super) values: Vec<ClusterValues>,
    /// With `None`, `lookup` is left to Helm, and finds nothing.
    pub answers: Option<Arc<Answers>>,
}

/// What each lookup gives: an object, a list, or an empty map.
pub type Answers = BTreeMap<Lookup, Value>;

/// Helm values from a Secret or a ConfigMap.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ClusterValues {
    pub name: String,
    pub text: Arc<str>,
    is_secret: bool,
}

impl ClusterData {
    /// Adds values that beat those added before.
    pub fn add_values(&mut self, name: &str, text: &str, is_secret: bool) {
        self.values.push(ClusterValues { name: name.into(), text: text.into(), is_secret });
    }

    /// Whether lookups are answered, and this one is not yet.
    pub fn lacks(&self, lookup: &Lookup) -> bool {
        self.answers.as_ref().is_some_and(|answers| !answers.contains_key(lookup))
    }

    pub(super) fn lookups(&self) -> Vec<Lookup> {
        self.answers.iter().flat_map(|answers| answers.keys().cloned()).collect()
    }

    /// All that came from Secrets.
    pub(super) fn secrets(&self) -> Secrets {
        let mut secrets = Secrets::default();
        for values in self.values.iter().filter(|it| it.is_secret) {
            secrets.add_content(&json!({"data": yaml::parse(&values.text).unwrap_or_default()}));
        }
        for answer in self.answers.iter().flat_map(|answers| answers.values()) {
            let objects = answer["items"].as_array().into_iter().flatten().chain([answer]);
            objects.filter(|it| is_secret(it)).for_each(|secret| secrets.add_content(secret));
        }
        secrets
    }
}

/// Shows no value.
impl fmt::Debug for ClusterData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} value files and {} lookups", self.values.len(), self.lookups().len())
    }
}

/// How recent the listing of a repository's branches and tags must be. Requests with one instant share one listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// The last listing will do, if there is one.
    Known,
    /// Begun at this instant or later. For three minutes of failures, the last good one stands in.
    Polled(Instant),
    /// Begun at this instant or later. A failure is an error at once.
    Requested(Instant),
    /// The poll of an app whose last render failed. Git is asked as for `Requested`, other servers as for `Polled`.
    Retried(Instant),
    /// As `Requested`, and no earlier render or download is used.
    Hard(Instant),
}

impl Request {
    /// For these sources at their target revisions, with no cluster and no project.
    pub fn new(app: AppFacts, sources: Vec<Source>, settings: &Arc<Settings>, freshness: Freshness) -> Self {
        let (revisions, settings) = (Vec::new(), settings.clone());
        Self { app, sources, revisions, settings, freshness, platform: None, project: None, renews: false }
    }

    /// For the app's own sources, at their target revisions.
    pub fn of(app: &Application, instance: String, settings: &Arc<Settings>, freshness: Freshness) -> Self {
        let (project, namespace) = (app.spec.project_name().into(), app.spec.destination.namespace.clone());
        let facts = AppFacts { name: app.name().into(), instance, project, namespace, cluster: ClusterData::default() };
        Self::new(facts, app.spec.all_sources().to_vec(), settings, freshness)
    }

    /// The revision that is asked of the source at `index`.
    pub(super) fn target(&self, index: usize) -> &str {
        let asked = self.revisions.get(index).filter(|it| !it.is_empty());
        asked.or(self.sources.get(index).map(|source| &source.target_revision)).map_or("", |it| it.trim())
    }
}

impl Freshness {
    pub(super) fn since(self) -> Option<Instant> {
        match self {
            Self::Known => None,
            Self::Polled(since) | Self::Requested(since) | Self::Retried(since) | Self::Hard(since) => Some(since),
        }
    }
}

/// The manifests of all of an app's sources.
#[derive(Clone, Debug, Default)]
pub struct Rendered {
    /// One for each source.
    pub revisions: Vec<String>,
    /// One for each source.
    pub types: Vec<SourceType>,
    /// In the order of the sources and their files, repeats included.
    pub objects: Arc<[Object]>,
    /// A hash of the objects' content. It means nothing to another process.
    pub digest: u64,
    /// As `digest`, without the values that are generated.
    pub steady_digest: u64,
    /// The fields that differ between two renders of the same input.
    pub generated: Arc<[Variation]>,
    /// Input that was skipped or doubted, though the user may have meant it to count.
    pub warnings: Vec<String>,
    /// The secret values in its input that are in none of its Secrets, for masking.
    pub secrets: Arc<Secrets>,
    /// A chart may have left objects out because an API is down. Nothing may be pruned by it.
    pub is_doubtful: bool,
    /// The lookups that its charts had answers to.
    pub lookups: Vec<Lookup>,
    /// A hash of the [`ClusterData`], set by whoever read that.
    pub cluster_digest: u64,
}

impl Rendered {
    /// For manifests that come from no source.
    pub fn of(objects: Vec<Object>) -> Self {
        let digest = targets::digest(&objects);
        Self { objects: objects.into(), digest, steady_digest: digest, ..Self::default() }
    }
}

/// The credentials for what a source's files name. Whoever can commit chooses those addresses, so a login is given
/// only for one that the app's project permits.
#[derive(Clone)]
pub(super) struct Logins {
    settings: Arc<Settings>,
    project_name: String,
    project: Option<Arc<Project>>,
    /// With no cluster there are no projects.
    is_offline: bool,
    /// The URLs of the submodules that got a login during this request.
    lent: Arc<Mutex<BTreeSet<String>>>,
    used: Arc<Mutex<Ingredients>>,
}

impl Logins {
    pub fn of_request(request: &Request) -> Self {
        let Request { settings, app, project, platform, .. } = request;
        let (settings, project_name, project) = (settings.clone(), app.project.clone(), project.clone());
        let is_offline = platform.is_none();
        Self { settings, project_name, project, is_offline, lent: Arc::default(), used: Arc::default() }
    }

    /// The remotes and submodules that were asked for during this request.
    pub fn used(&self) -> Ingredients {
        self.used.lock().clone()
    }

    fn note(&self, url: &str, has_logged_in: bool) {
        self.used.lock().add(Ingredients { has_logged_in, hosts: [repo_url::host(url)].into(), has_decrypted: false });
    }

    fn give(&self, url: &str) -> RepoAccess {
        let access = self.stored(url);
        self.note(url, access.has_credentials());
        access
    }

    pub fn of(&self, url: &str) -> RepoAccess {
        if self.permits(url) { self.give(url) } else { self.anonymous(url) }
    }

    /// Only what it takes to trust the server.
    pub fn anonymous(&self, url: &str) -> RepoAccess {
        self.note(url, false);
        let RepoAccess { ca_pem, known_hosts, .. } = self.stored(url);
        RepoAccess { ca_pem, known_hosts, ..RepoAccess::default() }
    }

    /// A registry's Secret has the scheme if its type is `oci`, and lacks it if its type is `helm`.
    pub fn of_registry(&self, address: &str) -> RepoAccess {
        let bare = self.of(address);
        if bare.secret.is_some() { bare } else { self.of(&format!("oci://{address}")) }
    }

    /// A Git repository with no Secret of its own gets that of `neighbour`, a repository on the same server.
    pub fn of_repository(&self, url: &str, neighbour: Option<&str>) -> RepoAccess {
        let lender = neighbour.filter(|_| self.stored(url).secret.is_none() && self.permits(url));
        lender.map_or_else(|| self.of(url), |lender| self.give(lender))
    }

    /// Whether the submodule at `url` may have its parent's login. If so, that is noted.
    pub fn lend_to_submodule(&self, url: &str) -> bool {
        let is_permitted = self.permits(url);
        self.note(url, is_permitted);
        if is_permitted {
            self.lent.lock().insert(url.to_owned());
        }
        is_permitted
    }

    pub fn lent_to_submodules(&self) -> BTreeSet<String> {
        self.lent.lock().clone()
    }

    /// The URL of the chart repository whose Secret has this `name`.
    pub fn url_named(&self, name: &str) -> Result<String> {
        self.settings.repositories.helm_url_named(name, &self.project_name).ok_or_else(|| {
            SourceError::new(format!(
                "a dependency needs the repository named `{name}`; add a repository Secret of type helm with that \
                 name, or give the dependency a URL"
            ))
        })
    }

    /// People write a chart repository with and without a final slash.
    fn stored(&self, url: &str) -> RepoAccess {
        let find = |url: &str| self.settings.repositories.access(url, &self.project_name);
        let (stated, bare) = (find(url), url.trim_end_matches('/'));
        let others = || [bare.to_owned(), format!("{bare}/")].iter().map(|it| find(it)).find(|it| it.secret.is_some());
        if stated.secret.is_some() { stated } else { others().unwrap_or(stated) }
    }

    pub fn permits(&self, url: &str) -> bool {
        if self.project.is_some() && leads_elsewhere(url) {
            return false;
        }
        let bare = url.trim_start_matches("oci://");
        let spellings = [url, bare, url.trim_end_matches('/'), &format!("oci://{bare}")];
        self.project.as_ref().map_or(self.is_offline, |it| spellings.iter().any(|url| it.permits_repository(url)))
    }
}

/// `ours/../theirs` matches a pattern for `ours`, and is sent as `theirs`. URL parsers also drop tabs.
fn leads_elsewhere(url: &str) -> bool {
    let url = percent_decode_str(url.trim()).decode_utf8_lossy();
    url.contains(char::is_control) || url.split(['/', '\\']).any(|name| matches!(name, "." | ".."))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::settings::LabelledSecret;

    #[test]
    fn an_address_that_climbs_out_of_a_permitted_one_is_not_permitted() {
        let project = crate::project::sample::project(json!({"sourceRepos": ["https://git.example/ours/**"]}));
        let request = Request::new(AppFacts::default(), Vec::new(), &Arc::default(), Freshness::Known);
        let logins = Logins::of_request(&Request { project: Some(Arc::new(project)), ..request });
        assert!(logins.permits("https://git.example/ours/a/b"));
        for climb in ["../", "%2E%2e/", "..\\", ".\t./"] {
            assert!(!logins.permits(&format!("https://git.example/ours/{climb}theirs")), "{climb}");
        }
    }

    #[test]
    fn a_login_is_given_only_where_the_project_permits() {
        let secret = |url| LabelledSecret::of(url, "repo-creds", &[("url", url), ("password", "p")]);
        let settings = Settings::new(&Default::default(), &[secret("r.example"), secret("https://git.example/home")]);
        let project = json!({"sourceRepos": ["r.example/ours/*", "https://git.example/base"]});
        let request = Request::new(AppFacts::default(), Vec::new(), &Arc::new(settings), Freshness::Known);
        let project = Some(Arc::new(crate::project::sample::project(project)));
        let logins = Logins::of_request(&Request { project, ..request });
        assert!(logins.of_registry("r.example/theirs/charts").password.is_none());
        assert!(!logins.used().has_logged_in);
        assert!(logins.of_registry("r.example/ours/charts").password.is_some());
        assert!(logins.used().has_logged_in);
        assert!(logins.of_repository("https://git.example/base", Some("https://git.example/home")).password.is_some());
        assert!(logins.of_repository("https://git.example/other", Some("https://git.example/home")).password.is_none());
    }
}
