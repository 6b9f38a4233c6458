//! All that a render may depend on apart from its tree, and a record of what it did depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{ParsedFiles, Tools, program_identity};
use crate::api::Source;
use crate::base::Digest;
use crate::settings::Settings;
use crate::source::error::Lookup;
use crate::source::need::Pin;
use crate::source::platform::{Apis, Platform};
use crate::source::store::Store;
use crate::source::{AppFacts, Request};

/// Files with their paths, by the `$ref/...` entry that names them.
pub type RefFiles = BTreeMap<String, Vec<(String, Vec<u8>)>>;

/// One source of one app, at one revision.
pub struct Job {
    pub source: Source,
    pub app: AppFacts,
    pub refs: RefFiles,
    pub store: Arc<Store>,
    pub tools: Tools,
    /// Those of the source's last render.
    pub earlier_files: Arc<ParsedFiles>,
    settings: Arc<Settings>,
    revision: String,
    platform: Option<Arc<Platform>>,
    uses: Mutex<Uses>,
}

/// What a render has read so far.
#[derive(Clone, Default)]
struct Uses {
    revision: bool,
    platform: Option<Apis>,
    settings: SettingsRead,
    programs: BTreeSet<String>,
    pins: Vec<Pin>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct SettingsRead {
    /// Of keys in `argocd-cm`.
    prefixes: BTreeSet<String>,
    age_keys: bool,
}

/// What must still be so for a render to be used again.
#[derive(Default, Serialize, Deserialize)]
pub struct Premises {
    revision: Option<String>,
    platform: Option<(Apis, Option<Digest>)>,
    settings: Option<(SettingsRead, Digest)>,
    programs: Vec<(String, Digest)>,
    refs: Digest,
    pub pins: Vec<Pin>,
    /// The URLs of the submodules that got a login. The project must still permit them.
    #[serde(default)]
    pub submodules: BTreeSet<String>,
    /// The render asked for the cluster's APIs while the discovery of some was failing.
    pub is_doubtful: bool,
    /// The lookups that had answers. The answers are part of the recipe.
    #[serde(default)]
    pub lookups: Vec<Lookup>,
}

impl SettingsRead {
    fn digest(&self, settings: &Settings) -> Digest {
        let values: Vec<_> = self.prefixes.iter().flat_map(|prefix| settings.keys_with_prefix(prefix)).collect();
        Digest::of(&(values, self.age_keys.then_some(&settings.age_keys)))
    }
}

impl Premises {
    /// Whether the render asked for the age keys.
    pub fn used_keys(&self) -> bool {
        self.settings.as_ref().is_some_and(|(read, _)| read.age_keys)
    }

    /// Whether the cluster and the settings still give what the render read. Revisions and pins are not checked.
    pub fn still_hold(&self, platform: Option<&Platform>, settings: &Settings) -> bool {
        self.platform.as_ref().is_none_or(|(apis, then)| *then == platform.map(|it| it.digest(apis)))
            && self.settings.as_ref().is_none_or(|(read, then)| *then == read.digest(settings))
    }

    /// Whether the render can stand for this job. The caller checks the pins.
    pub fn hold_for(&self, job: &Job) -> bool {
        self.still_hold(job.platform.as_deref(), &job.settings)
            && self.revision.as_ref().is_none_or(|then| *then == job.revision)
            && self.refs == Digest::of(&job.refs)
            && self.programs.iter().all(|(program, then)| *then == program_identity(program))
    }
}

impl Job {
    /// Whether it has asked for the age keys.
    pub fn has_decrypted(&self) -> bool {
        self.uses.lock().settings.age_keys
    }

    pub fn new(source: Source, revision: String, request: &Request, store: Arc<Store>) -> Self {
        let (app, settings, platform) = (request.app.clone(), request.settings.clone(), request.platform.clone());
        let (refs, tools, earlier_files) = (RefFiles::new(), Tools::detect(), Arc::default());
        Self { source, app, refs, store, tools, earlier_files, settings, revision, platform, uses: Mutex::default() }
    }

    /// A key of `argocd-cm`.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.uses.lock().settings.prefixes.insert(key.to_owned());
        self.settings.raw(key)
    }

    /// The keys of `argocd-cm` that start so, with their values.
    pub fn settings_under(&self, prefix: &'static str) -> impl Iterator<Item = (&str, &str)> {
        self.uses.lock().settings.prefixes.insert(prefix.to_owned());
        self.settings.keys_with_prefix(prefix)
    }

    /// The identities that may decrypt this app's SOPS files.
    pub fn age_keys(&self) -> Vec<String> {
        self.uses.lock().settings.age_keys = true;
        self.settings.age_keys.for_project(&self.app.project)
    }

    /// A tool is on unless `argocd-cm` turns it off.
    pub fn is_enabled(&self, key: &str) -> bool {
        !self.setting(key).is_some_and(crate::base::text::is_false)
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

    pub fn note_revision(&self) {
        self.uses.lock().revision = true;
    }

    /// Makes the render depend on this program's file, so that an upgrade of Helm renders anew.
    pub fn note_program(&self, program: &str) {
        self.uses.lock().programs.insert(program.to_owned());
    }

    pub fn note_pins(&self, pins: Vec<Pin>) {
        self.uses.lock().pins = pins;
    }

    /// `None` with no cluster. The render then depends on all of it, unless [`Self::narrow_platform`] follows.
    pub fn platform(&self) -> Option<&Platform> {
        self.uses.lock().platform = Some(Apis::All);
        self.platform.as_deref()
    }

    /// Says that the charts could have asked only for these APIs.
    pub fn narrow_platform(&self, apis: Apis) {
        self.uses.lock().platform.iter_mut().for_each(|used| *used = apis.clone());
    }

    /// What the render has depended on so far.
    pub fn premises(&self) -> Premises {
        let Uses { revision, platform: apis, settings, programs, pins } = self.uses.lock().clone();
        let (platform, settings_digest) = (self.platform.as_deref(), settings.digest(&self.settings));
        let asks = apis.as_ref().is_some_and(|apis| *apis != Apis::None);
        Premises {
            revision: revision.then(|| self.revision.clone()),
            platform: apis.map(|apis| (apis.clone(), platform.map(|it| it.digest(&apis)))),
            settings: Some((settings, settings_digest)),
            programs: programs.iter().map(|program| (program.clone(), program_identity(program))).collect(),
            refs: Digest::of(&self.refs),
            pins,
            submodules: BTreeSet::new(),
            lookups: self.app.cluster.lookups(),
            is_doubtful: asks && platform.is_some_and(|it| !it.down.is_empty()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Freshness;

    fn job(revision: &str, config: &[(&str, &str)]) -> Job {
        let app = AppFacts { instance: "web".into(), ..AppFacts::default() };
        let request = Request::new(app, Vec::new(), &Arc::new(Settings::of(config)), Freshness::Known);
        Job::new(Source::default(), revision.into(), &request, Arc::new(Store::new("unused".into())))
    }

    #[test]
    fn variables_expand_and_other_dollars_stay() {
        let text = "$ARGOCD_APP_NAME-${ARGOCD_APP_REVISION_SHORT} $$HOME [$HOME] 5$ $";
        assert_eq!(job("0123456789", &[]).expand(text), "web-0123456 $HOME [] 5$ $");
    }

    #[test]
    fn only_a_render_that_used_the_revision_depends_on_it() {
        let first = job("a", &[]);
        first.expand("$ARGOCD_APP_NAME");
        assert!(first.premises().hold_for(&job("b", &[])));
        first.expand("$ARGOCD_APP_REVISION");
        assert!(!first.premises().hold_for(&job("b", &[])) && first.premises().hold_for(&job("a", &[])));
    }

    #[test]
    fn a_render_depends_on_the_settings_that_it_read_even_if_they_were_absent() {
        let first = job("a", &[]);
        first.is_enabled("helm.enable");
        assert!(first.premises().hold_for(&job("a", &[("timeout.reconciliation", "1m")])));
        assert!(!first.premises().hold_for(&job("a", &[("helm.enable", "false")])));
    }
}
