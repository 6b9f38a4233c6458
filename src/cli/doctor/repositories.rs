//! Whether each repository answers, with the credentials that the controller would use, and has the revisions that
//! apps ask for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use futures::{StreamExt, stream};
use kube::api::ObjectMeta;
use serde::Deserialize;

use super::{Check, Topic, forges};
use crate::api::{ApplicationSpec, Source};
use crate::base::repo_url;
use crate::base::text::list;
use crate::cluster::{Call, Client, Pages, known};
use crate::engine::StoredSettings;
use crate::settings::{LabelledSecret, Settings};
use crate::source::{AppFacts, Freshness, Request, Sources};

const AT_ONCE: usize = 8;
/// An Application's status can be 1 MiB, and in a pod this process shares the controller's memory limit.
const PAGE_SIZE: &str = "20";

#[derive(Deserialize)]
struct App {
    metadata: ObjectMeta,
    spec: ApplicationSpec,
}

/// One question to a repository. The project chooses the credentials.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Probe {
    url: String,
    project: String,
    chart: String,
    /// Without one, it is enough that the repository answers.
    revision: Option<String>,
    tag_prefix: String,
}

/// The Applications and Secrets that a result is about.
type Users = BTreeSet<String>;

/// One result for each repository, and one more for each further way in which it fails.
pub async fn check(client: &Client, namespace: &str, stored: StoredSettings) -> Vec<Check> {
    let first = Call::get(known::applications().collection(namespace)).param("limit", PAGE_SIZE);
    let apps: Vec<App> = match Pages::new(client, first, "them".into()).collect(Some).await {
        Ok(apps) => apps,
        Err(error) if error.is_not_found() => return vec![Topic::Repositories.skipped_after(Topic::Crds)],
        Err(error) => return vec![Topic::Repositories.unreadable("the Applications", &error)],
    };
    let declared = stored.secrets.iter().filter(|secret| secret.is_repository());
    let (git, others): (Vec<_>, Vec<_>) = declared.partition(|secret| is_git(secret));
    let probes = probes(&apps, &git);
    let in_git = probes.keys().filter(|it| it.chart.is_empty()).map(|it| (it.url.as_str(), it.project.as_str()));
    let of_forges = forges::check(in_git.collect(), &stored.settings).await;
    let mut checks = ask_all(probes, Arc::new(stored.settings)).await;
    checks.extend(of_forges);
    for secret in others {
        checks.push(Topic::Repositories.skipped(format!("Secret {} is not for a Git repository", secret.name)));
    }
    if checks.is_empty() {
        checks.push(Topic::Repositories.ok("no Application or Secret names one"));
    }
    checks
}

fn is_git(secret: &LabelledSecret) -> bool {
    secret.value("type").is_none_or(|kind| kind.trim().eq_ignore_ascii_case("git"))
}

fn probes(apps: &[App], secrets: &[&LabelledSecret]) -> BTreeMap<Probe, Users> {
    let mut probes = BTreeMap::<Probe, Users>::new();
    for App { metadata, spec } in apps {
        for source in spec.all_sources() {
            let user = format!("Application {}", metadata.name.as_deref().unwrap_or_default());
            probes.entry(Probe::of_source(source, spec.project_name())).or_default().insert(user);
        }
    }
    for secret in secrets {
        let Some(url) = secret.value("url") else { continue };
        let project = secret.value("project").unwrap_or_default().into();
        let probe = Probe { url: url.trim().into(), project, ..Probe::default() };
        probes.entry(probe).or_default().insert(format!("Secret {}", secret.name));
    }
    probes
}

async fn ask_all(probes: BTreeMap<Probe, Users>, settings: Arc<Settings>) -> Vec<Check> {
    let cache = match tempfile::tempdir() {
        Ok(cache) => cache,
        Err(error) => {
            let message = format!("cannot make a temporary folder: {error}");
            return vec![Topic::Repositories.failed(message, "set TMPDIR to a folder that can be written")];
        }
    };
    // With one instant for all, the probes of a repository share one listing.
    let (sources, freshness) = (Sources::new(cache.path().into()), Freshness::Requested(Instant::now()));
    let asking = probes.keys().enumerate().map(|(index, it)| it.ask(&sources, it.request(index, &settings, freshness)));
    let failures: Vec<Option<String>> = stream::iter(asking).buffered(AT_ONCE).collect().await;

    let mut results = BTreeMap::<_, Users>::new();
    for ((probe, users), failure) in probes.into_iter().zip(failures) {
        results.entry((probe.url, failure)).or_default().extend(users);
    }
    results.into_iter().map(|((url, failure), users)| judge(&url, failure, &users)).collect()
}

impl Probe {
    fn of_source(source: &Source, project: &str) -> Self {
        let revision = source.target_revision.trim();
        // A full SHA resolves to itself, without a word to the repository.
        let is_pinned = revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        Self {
            url: source.repo_url.trim().into(),
            project: project.into(),
            chart: source.chart.clone(),
            revision: (!is_pinned).then(|| revision.into()),
            tag_prefix: source.tag_prefix.clone(),
        }
    }

    fn request(&self, index: usize, settings: &Arc<Settings>, freshness: Freshness) -> Request {
        let source = Source {
            repo_url: self.url.clone(),
            path: ".".into(),
            chart: self.chart.clone(),
            target_revision: self.revision.clone().unwrap_or_default(),
            tag_prefix: self.tag_prefix.clone(),
            ..Source::default()
        };
        let app = AppFacts { instance: index.to_string(), project: self.project.clone(), ..AppFacts::default() };
        Request::new(app, vec![source], settings, freshness)
    }

    /// What went wrong, if anything.
    async fn ask(&self, sources: &Sources, request: Request) -> Option<String> {
        let message = sources.resolve(&request).await.err()?.to_string();
        let cause = message.split_once("source 1 of 1: ").map_or(message.as_str(), |(_, cause)| cause);
        let has_answered = cause.starts_with("unable to resolve");
        (self.revision.is_some() || !has_answered).then(|| cause.to_owned())
    }
}

fn judge(url: &str, failure: Option<String>, users: &Users) -> Check {
    let (shown, users) = (repo_url::shown(url), list(users, 3));
    let Some(cause) = failure else { return Topic::Repositories.ok(format!("{shown} answers ({users})")) };
    let message =
        if cause.contains(&shown) { format!("{cause} ({users})") } else { format!("{shown}: {cause} ({users})") };
    let folder = url::Url::parse(url).ok().filter(|url| url.scheme() == "file").and_then(|url| url.to_file_path().ok());
    let remedy = if folder.is_some_and(|folder| !folder.exists()) {
        "it may exist only in Skiff's pod: run `skiff doctor` there, and mount the folder if it is missing there too"
    } else {
        "check the URL, the revision and the credentials; if only the cluster can reach it, run this in Skiff's pod"
    };
    Topic::Repositories.failed(message, remedy)
}
