//! All that a render may depend on apart from its tree, and a record of what it did depend on.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::api::Source;
use crate::base::fingerprint;
use crate::project::Project;
use crate::settings::Settings;
use crate::source::{AppFacts, Result, SourceError};

/// How long what was read from the network without a pin is trusted.
const REMOTE_LIFETIME: Duration = Duration::from_secs(180);

/// What a chart can ask about the cluster.
#[derive(Debug, Default, Hash, PartialEq)]
pub struct Platform {
    /// Such as `1.34.3`.
    pub version: String,
    /// Each `group/version` and `group/version/Kind`, sorted.
    pub api_versions: Vec<String>,
    /// API versions that are down, and whose kinds are not known.
    pub down: Vec<String>,
}

/// Files with their paths, by the `$ref/...` entry that names them.
pub type RefFiles = BTreeMap<String, Vec<(String, Vec<u8>)>>;

/// A render begins among the quick readings. If it comes to need a program, it stops, and starts over among the slow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Programs {
    Barred,
    Wanted,
    Admitted,
}

/// One source of one app, at one revision.
pub struct Job {
    pub source: Source,
    pub app: AppFacts,
    pub settings: Arc<Settings>,
    pub refs: RefFiles,
    pub project: Option<Arc<Project>>,
    revision: String,
    platform: Option<Arc<Platform>>,
    used_revision: AtomicBool,
    used_platform: AtomicBool,
    used_remote: AtomicBool,
    programs: Mutex<Programs>,
}

/// What must still be so for a render to be used again.
#[derive(Default)]
pub struct Premises {
    revision: Option<String>,
    platform: Option<u64>,
    expires: Option<Instant>,
    refs: u64,
    /// It asked about the cluster while a part of the answer was unknown.
    pub is_doubtful: bool,
}

impl Premises {
    /// For the revisions that it was made of.
    pub fn still_hold(&self, platform: Option<&Platform>) -> bool {
        self.platform.is_none_or(|then| then == fingerprint(&platform))
            && self.expires.is_none_or(|end| Instant::now() < end)
    }

    pub fn hold_for(&self, job: &Job) -> bool {
        self.still_hold(job.platform.as_deref())
            && self.revision.as_ref().is_none_or(|then| *then == job.revision)
            && self.refs == fingerprint(&job.refs)
    }
}

impl Job {
    pub fn new(
        source: Source,
        app: AppFacts,
        settings: Arc<Settings>,
        revision: String,
        platform: Option<Arc<Platform>>,
    ) -> Self {
        let [used_revision, used_platform, used_remote] = [false; 3].map(AtomicBool::new);
        Self {
            source,
            app,
            settings,
            refs: RefFiles::new(),
            project: None,
            revision,
            platform,
            used_revision,
            used_platform,
            used_remote,
            programs: Mutex::new(Programs::Barred),
        }
    }

    /// Fails until programs are admitted.
    pub fn ask_for_programs(&self) -> Result<()> {
        if self.may_run_programs() {
            return Ok(());
        }
        *self.programs.lock() = Programs::Wanted;
        Err(SourceError::new("it waits for its turn to run a program"))
    }

    /// Returns whether they were asked for. If so, the render so far is void.
    pub fn admit_programs(&self) -> bool {
        std::mem::replace(&mut *self.programs.lock(), Programs::Admitted) == Programs::Wanted
    }

    /// Whether they have been admitted.
    pub fn may_run_programs(&self) -> bool {
        *self.programs.lock() == Programs::Admitted
    }

    /// A tool is on unless `argocd-cm` turns it off.
    pub fn is_enabled(&self, key: &str) -> bool {
        let is_false = |value: &str| ["false", "f", "0"].iter().any(|no| value.trim().eq_ignore_ascii_case(no));
        !self.settings.raw(key).is_some_and(is_false)
    }

    /// The build variables. A caller that lets the revision reach the output also calls [`Self::note_revision`].
    pub fn variables(&self) -> Vec<(String, String)> {
        let (source, short) = (&self.source, |length| self.revision.chars().take(length).collect());
        let all = [
            ("NAME", self.app.instance.clone()),
            ("NAMESPACE", self.app.namespace.clone()),
            ("PROJECT_NAME", self.app.project.clone()),
            ("REVISION", self.revision.clone()),
            ("REVISION_SHORT", short(7)),
            ("REVISION_SHORT_8", short(8)),
            ("SOURCE_PATH", source.path.clone()),
            ("SOURCE_REPO_URL", source.repo_url.clone()),
            ("SOURCE_TARGET_REVISION", source.target_revision.clone()),
        ];
        all.map(|(name, value)| (format!("ARGOCD_APP_{name}"), value)).into()
    }

    /// Replaces `$X` and `${X}` by build variables, an unknown one by nothing, and `$$` by `$`.
    pub fn expand(&self, text: &str) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let word = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
            let (name, tail) =
                after.strip_prefix('{').and_then(|it| it.split_once('}')).unwrap_or(after.split_at(word));
            if tail.len() == after.len() {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            }
            if name.starts_with("ARGOCD_APP_REVISION") {
                self.note_revision();
            }
            expanded.extend(self.variables().into_iter().find(|(known, _)| known == name).map(|(_, value)| value));
            rest = tail;
        }
        expanded + rest
    }

    /// Whether the app's project lets it use a repository's credentials. With no cluster there are no projects.
    pub fn permits(&self, url: &str) -> bool {
        let spellings = [url, url.trim_start_matches("oci://"), url.trim_end_matches('/')];
        self.project
            .as_ref()
            .map_or(self.platform.is_none(), |it| spellings.iter().any(|url| it.permits_repository(url)))
    }

    pub fn note_revision(&self) {
        self.used_revision.store(true, Ordering::Relaxed);
    }

    /// Says that something was read from the network without a pin.
    pub fn note_remote(&self) {
        self.used_remote.store(true, Ordering::Relaxed);
    }

    /// `None` with no cluster.
    pub fn platform(&self) -> Option<&Platform> {
        self.used_platform.store(true, Ordering::Relaxed);
        self.platform.as_deref()
    }

    /// The files that a `$ref/...` entry of the spec names. None, if they are missing.
    pub fn ref_files(&self, entry: &str) -> Result<&[(String, Vec<u8>)]> {
        self.refs.get(entry).map(Vec::as_slice).ok_or_else(|| {
            let name = entry.split('/').next().unwrap_or(entry);
            SourceError::new(format!("{entry}: no source of this app has the ref {name}; add one to spec.sources"))
        })
    }

    /// What the render has depended on so far.
    pub fn premises(&self) -> Premises {
        let used = |flag: &AtomicBool| flag.load(Ordering::Relaxed);
        Premises {
            revision: used(&self.used_revision).then(|| self.revision.clone()),
            platform: used(&self.used_platform).then(|| fingerprint(&self.platform.as_deref())),
            expires: used(&self.used_remote).then(|| Instant::now() + REMOTE_LIFETIME),
            refs: fingerprint(&self.refs),
            is_doubtful: used(&self.used_platform) && self.platform.as_ref().is_some_and(|it| !it.down.is_empty()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(revision: &str) -> Job {
        let app = AppFacts { instance: "web".into(), ..AppFacts::default() };
        Job::new(Source::default(), app, Arc::default(), revision.into(), None)
    }

    #[test]
    fn variables_expand_and_other_dollars_stay() {
        let text = "$ARGOCD_APP_NAME-${ARGOCD_APP_REVISION_SHORT} $$HOME [$HOME] 5$ $";
        assert_eq!(job("0123456789").expand(text), "web-0123456 $HOME [] 5$ $");
    }

    #[test]
    fn a_dependency_gets_credentials_only_where_the_project_permits() {
        let project = crate::project::sample::project(serde_json::json!({"sourceRepos": ["registry.example/ours/*"]}));
        let job = Job { project: Some(Arc::new(project)), ..job("a") };
        assert!(
            job.permits("oci://registry.example/ours/charts") && !job.permits("oci://registry.example/theirs/charts")
        );
    }

    #[test]
    fn only_a_render_that_used_the_revision_is_tied_to_it() {
        let first = job("a");
        first.expand("$ARGOCD_APP_NAME");
        assert!(first.premises().hold_for(&job("b")));
        first.expand("$ARGOCD_APP_REVISION");
        assert!(!first.premises().hold_for(&job("b")) && first.premises().hold_for(&job("a")));
    }
}
