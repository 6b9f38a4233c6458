//! The renders that are kept for one app, with what each depends on. Those that took a program are in the store too.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, OnceLock, Weak};

use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::ingredients::Ingredients;
use super::origin::Origin;
use super::render::{MAX_OBJECTS, Output, ParsedFiles, Premises, program_identity};
use super::store::{Area, Store};
use super::tree::Inputs;
use super::{Rendered, Result, SourceError};
use crate::api::SourceType;
use crate::base::{Digest, fingerprint};
use crate::diff::generated::{self, Variation};
use crate::manifest::Object;
use crate::manifest::secrets::Secrets;

/// One for the revision being synced, one for the revision being compared.
const KEPT: usize = 2;
/// Identifies this build of Skiff. Builds may render differently, so none uses a render that another stored.
static BUILD: LazyLock<Digest> = LazyLock::new(|| program_identity("/proc/self/exe"));

/// A render that is under way. All who ask for it meanwhile get its outcome.
pub type Pending = OnceCell<Result<Rendered>>;

/// The render of one source.
#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    /// A digest of the source's spec and origin, and the app.
    pub recipe: Digest,
    /// The revision that it was rendered at.
    pub revision: String,
    pub inputs: Inputs,
    pub premises: Premises,
    source_type: SourceType,
    warnings: Vec<String>,
    generated: Vec<Variation>,
    /// The store encrypts it, as it does the objects.
    #[serde(default)]
    secrets: Secrets,
    /// The name of its objects in the store, if they are there.
    stored: Option<Digest>,
    /// Empty until they are read from the store.
    #[serde(skip)]
    objects: OnceLock<Arc<[Object]>>,
    #[serde(skip)]
    pub files: Arc<ParsedFiles>,
}

impl Part {
    /// Objects that an `earlier` render also has are shared with it, so a second render costs little memory.
    pub fn new(
        output: Output,
        recipe: Digest,
        revision: &str,
        read: (Inputs, Premises),
        earlier: &[Arc<Self>],
    ) -> Self {
        let known: HashMap<u64, &Object> =
            earlier.iter().flat_map(|it| it.objects()).map(|it| (it.digest(), it)).collect();
        let Output { source_type, mut objects, warnings, generated, secrets, mut files } = output;
        for object in objects.iter_mut().chain(files.objects_mut()) {
            if let Some(same) = known.get(&object.digest()) {
                object.clone_from(same);
            }
        }
        let (objects, files, (inputs, premises)) = (OnceLock::from(Arc::from(objects)), Arc::new(files), read);
        let (revision, stored) = (revision.into(), None);
        Self { recipe, revision, inputs, premises, source_type, warnings, generated, secrets, stored, objects, files }
    }

    /// Writes its objects to the store. If that fails, they are only rendered again after a restart.
    pub fn save(&mut self, store: &Store) {
        let mut lines = String::with_capacity(self.objects().iter().map(|it| it.size() + 1).sum::<usize>() + 64);
        for object in self.objects() {
            lines.extend([&object.json(), "\n"]);
        }
        let name = Digest::of(&(self.recipe, jiff::Timestamp::now(), fingerprint(&lines)));
        let written = store.write(Area::Objects, name, lines.into_bytes());
        self.stored = written.inspect_err(|error| tracing::warn!("{error}")).ok().map(|()| name);
    }

    pub fn is_loaded(&self) -> bool {
        self.objects.get().is_some()
    }

    /// Reads its objects from the store. Returns false if they are lost.
    pub fn load(&self, store: &Store) -> bool {
        let read = || {
            let lines = String::from_utf8(store.read(Area::Objects, self.stored?)?).ok()?;
            lines.split_terminator('\n').map(|line| Object::from_json(line).ok()).collect::<Option<Arc<_>>>()
        };
        self.is_loaded() || read().map(|objects| self.objects.set(objects)).is_some()
    }

    fn objects(&self) -> &[Object] {
        self.objects.get().map_or(&[], |objects| objects)
    }
}

/// The renders of all of an app's sources, and the manifests that they make together.
pub struct Joined {
    recipes: Vec<Digest>,
    pub parts: Vec<Arc<Part>>,
    pub rendered: Rendered,
}

/// What the store has of an app.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    /// Identifies the build of Skiff that wrote it.
    build: Digest,
    parts: Vec<Arc<Part>>,
    memory: Option<u64>,
}

/// One app's renders.
#[derive(Default)]
pub struct Renders {
    /// Keeps the app's repositories alive: one that no app holds is dropped, and its listing with it.
    pub origins: Vec<Origin>,
    /// The most memory that its renderer took last time, in bytes.
    pub memory: Option<u64>,
    /// Of all its renders in this process.
    pub used: Ingredients,
    /// The plan that these renders belong to does not render the app.
    pub is_barred: bool,
    /// The latest first.
    joined: Vec<Arc<Joined>>,
    /// From the store, and not used since. `None` until the store has been read.
    restored: Option<Vec<Arc<Part>>>,
    /// The names of the objects that the store's record lists.
    pub recorded: Vec<Digest>,
    pending: Vec<(u64, Weak<Pending>)>,
}

impl Renders {
    pub fn is_restored(&self) -> bool {
        self.restored.is_some()
    }

    pub fn restore(&mut self, record: Record) {
        if self.restored.is_none() {
            self.memory = record.memory;
            self.recorded = record.parts.iter().filter_map(|part| part.stored).collect();
            self.restored = Some(if record.build == *BUILD { record.parts } else { Vec::new() });
        }
    }

    /// The render of exactly these revisions.
    pub fn find(&self, recipes: &[Digest], revisions: &[String]) -> Option<Arc<Joined>> {
        self.joined.iter().find(|it| it.recipes == recipes && it.rendered.revisions == revisions).cloned()
    }

    /// Also covers the kept renders, which an earlier process may have made.
    pub fn ingredients(&self) -> Ingredients {
        let mut all = self.used.clone();
        for part in self.joined.iter().flat_map(|it| &it.parts) {
            all.has_decrypted |= part.premises.used_keys() || part.source_type == SourceType::Plugin;
            all.has_logged_in |= !part.premises.submodules.is_empty();
        }
        all
    }

    pub fn kept(&self) -> Vec<Rendered> {
        self.joined.iter().map(|it| it.rendered.clone()).collect()
    }

    /// The render of this request that is under way, or else one to begin.
    pub fn pending(&mut self, request: u64) -> Arc<Pending> {
        self.pending.retain(|(_, pending)| pending.strong_count() > 0);
        if let Some(pending) = self.pending.iter().filter(|(key, _)| *key == request).find_map(|(_, it)| it.upgrade()) {
            return pending;
        }
        let pending = Arc::new(Pending::new());
        self.pending.push((request, Arc::downgrade(&pending)));
        pending
    }

    /// The earlier renders of one source, the latest first, each with a revision that it holds for.
    pub fn earlier(&self, recipe: Digest) -> Vec<(Arc<Part>, String)> {
        let used = self.joined.iter().flat_map(|it| it.parts.iter().zip(&it.rendered.revisions));
        let restored = self.restored.iter().flatten().map(|part| (part, &part.revision));
        used.chain(restored).filter(|(part, _)| part.recipe == recipe).map(|(a, b)| (a.clone(), b.clone())).collect()
    }

    /// Forgets the renders of these recipes, so that their generated values cannot come back.
    pub fn discard(&mut self, recipes: &[Digest]) {
        self.joined.retain(|it| it.recipes != recipes);
        self.restored.iter_mut().for_each(|parts| parts.retain(|part| !recipes.contains(&part.recipe)));
    }

    /// Joins the parts and keeps the result.
    pub fn keep(&mut self, recipes: &[Digest], revisions: &[String], parts: Vec<Arc<Part>>) -> Result<Rendered> {
        let rendered = self.join(revisions, &parts)?;
        let is_new = |part: &Arc<Part>| !self.parts().any(|known| Arc::ptr_eq(known, part));
        if parts.iter().any(|part| part.stored.is_some() && is_new(part)) && !self.joined.is_empty() {
            self.restored = Some(Vec::new());
        }
        self.joined.retain(|it| {
            it.recipes != recipes || (it.rendered.digest != rendered.digest && it.rendered.revisions != revisions)
        });
        self.joined.truncate(KEPT - 1);
        self.joined.insert(0, Arc::new(Joined { recipes: recipes.to_vec(), parts, rendered: rendered.clone() }));
        Ok(rendered)
    }

    /// What the store should now have, if it has something else; and the objects that it no longer needs.
    pub fn record(&mut self) -> Option<(Record, Vec<Digest>)> {
        let (mut parts, mut names) = (Vec::new(), Vec::new());
        for part in self.parts() {
            if let Some(name) = part.stored.filter(|name| !names.contains(name)) {
                parts.push(part.clone());
                names.push(name);
            }
        }
        let dropped: Vec<Digest> = self.recorded.iter().filter(|it| !names.contains(it)).copied().collect();
        if dropped.is_empty() && names.len() == self.recorded.len() {
            return None;
        }
        self.recorded = names;
        Some((Record { build: *BUILD, parts, memory: self.memory }, dropped))
    }

    fn parts(&self) -> impl Iterator<Item = &Arc<Part>> {
        self.joined.iter().flat_map(|it| &it.parts).chain(self.restored.iter().flatten())
    }

    fn join(&self, revisions: &[String], parts: &[Arc<Part>]) -> Result<Rendered> {
        let all = || parts.iter().flat_map(|part| part.objects());
        let digests: Vec<u64> = all().map(Object::digest).collect();
        if digests.len() > MAX_OBJECTS {
            let count = digests.len();
            let message = format!("the app has {count} objects and the limit is {MAX_OBJECTS}; split it into several");
            return Err(SourceError::new(message));
        }
        let (digest, mut generated, mut before) = (fingerprint(&digests), Vec::new(), 0);
        for part in parts {
            generated.extend(part.generated.iter().map(|it| Variation { object: before + it.object, ..it.clone() }));
            before += part.objects().len();
        }
        let objects = match (self.joined.iter().find(|it| it.rendered.digest == digest), parts) {
            (Some(same), _) => same.rendered.objects.clone(),
            (None, [only]) => only.objects.get().cloned().unwrap_or_default(),
            (None, _) => all().cloned().collect(),
        };
        let mut secrets = Secrets::default();
        parts.iter().for_each(|part| secrets.merge(&part.secrets));
        Ok(Rendered {
            revisions: revisions.to_vec(),
            types: parts.iter().map(|part| part.source_type).collect(),
            steady_digest: generated::steady_digest(&objects, &generated, |_| true),
            objects,
            digest,
            generated: generated.into(),
            secrets: Arc::new(secrets),
            is_doubtful: parts.iter().any(|part| part.premises.is_doubtful),
            lookups: parts
                .iter()
                .map(|part| &part.premises.lookups)
                .find(|it| !it.is_empty())
                .cloned()
                .unwrap_or_default(),
            cluster_digest: 0,
            warnings: parts.iter().flat_map(|part| part.warnings.iter().cloned()).collect(),
        })
    }
}
