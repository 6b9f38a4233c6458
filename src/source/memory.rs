//! What is remembered for one app: its last renders, with what each of them read.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use tokio::sync::OnceCell;

use super::origin::Origin;
use super::render::{Output, Platform, Premises};
use super::tree::Inputs;
use super::{Rendered, Result, SourceError};
use crate::api::SourceType;
use crate::base::fingerprint;
use crate::manifest::Object;

/// One for the revision being synced, one for the revision being compared.
const KEPT_RENDERS: usize = 2;
const MAX_OBJECTS: usize = 10_000;

/// A render that is under way. All who ask for it meanwhile get its outcome.
pub type Pending = OnceCell<Result<Rendered>>;

/// The render of one source.
#[derive(Default)]
pub struct Part {
    pub inputs: Inputs,
    pub premises: Premises,
    source_type: SourceType,
    objects: Arc<[Object]>,
    warnings: Vec<String>,
}

impl Part {
    /// Objects that an `earlier` render also has are shared with it, so a second render costs little memory.
    pub fn new(output: Output, inputs: Inputs, premises: Premises, earlier: &[Arc<Self>]) -> Self {
        let known: HashMap<u64, &Object> =
            earlier.iter().flat_map(|part| part.objects.iter()).map(|object| (object.digest(), object)).collect();
        let share = |object: Object| known.get(&object.digest()).map_or(object, |&same| same.clone());
        let objects = output.objects.into_iter().map(share).collect();
        Self { inputs, premises, source_type: output.source_type, objects, warnings: output.warnings }
    }
}

struct Kept {
    recipe: u64,
    parts: Vec<Arc<Part>>,
    rendered: Rendered,
}

/// One app's share of the cache.
#[derive(Default)]
pub struct Memory {
    origins: Vec<Origin>,
    /// The latest first.
    renders: Vec<Kept>,
    pending: Vec<(u64, Weak<Pending>)>,
}

impl Memory {
    /// Keeps the app's repositories alive: one that no app holds is dropped, and its listing with it.
    pub fn hold(&mut self, origins: &[Origin]) {
        origins.clone_into(&mut self.origins);
    }

    /// The render of exactly these revisions.
    pub fn recall(&self, recipe: u64, revisions: &[String], platform: Option<&Platform>) -> Option<Rendered> {
        let same = self.renders.iter().find(|kept| kept.recipe == recipe && kept.rendered.revisions == revisions);
        same.filter(|kept| kept.parts.iter().all(|part| part.premises.still_hold(platform)))
            .map(|kept| kept.rendered.clone())
    }

    /// The render of exactly these revisions that is under way, or else one to begin.
    pub fn pending(&mut self, recipe: u64, revisions: &[String], platform: Option<&Platform>) -> Arc<Pending> {
        let wanted = fingerprint(&(recipe, revisions, platform));
        self.pending.retain(|(_, pending)| pending.strong_count() > 0);
        if let Some(pending) = self.pending.iter().filter(|(key, _)| *key == wanted).find_map(|(_, it)| it.upgrade()) {
            return pending;
        }
        let pending = Arc::new(Pending::new());
        self.pending.push((wanted, Arc::downgrade(&pending)));
        pending
    }

    /// The last render of one source, and a revision that it holds for.
    pub fn latest(&self, recipe: u64, index: usize) -> Option<(String, Arc<Part>)> {
        let kept = self.renders.iter().find(|kept| kept.recipe == recipe)?;
        kept.rendered.revisions.get(index).cloned().zip(kept.parts.get(index).cloned())
    }

    /// Earlier renders of one source, at whichever revision.
    pub fn parts(&self, recipe: u64, index: usize) -> Vec<Arc<Part>> {
        let same = self.renders.iter().filter(|kept| kept.recipe == recipe);
        same.filter_map(|kept| kept.parts.get(index).cloned()).collect()
    }

    /// Joins the parts and remembers the result.
    pub fn keep(&mut self, recipe: u64, revisions: &[String], parts: Vec<Arc<Part>>) -> Result<Rendered> {
        let objects = || parts.iter().flat_map(|part| part.objects.iter());
        let digests: Vec<u64> = objects().map(Object::digest).collect();
        if digests.len() > MAX_OBJECTS {
            let count = digests.len();
            let message = format!("the app has {count} objects and the limit is {MAX_OBJECTS}; split it into several");
            return Err(SourceError::new(message));
        }
        let digest = fingerprint(&digests);
        let same = self.renders.iter().find(|kept| kept.rendered.digest == digest);
        let rendered = Rendered {
            revisions: revisions.to_vec(),
            types: parts.iter().map(|part| part.source_type).collect(),
            objects: match (same, parts.as_slice()) {
                (Some(kept), _) => kept.rendered.objects.clone(),
                (None, [only]) => only.objects.clone(),
                (None, _) => objects().cloned().collect(),
            },
            digest,
            is_doubtful: parts.iter().any(|part| part.premises.is_doubtful),
            warnings: parts.iter().flat_map(|part| part.warnings.iter().cloned()).collect(),
        };
        self.renders.retain(|kept| kept.recipe != recipe || kept.rendered.digest != digest);
        self.renders.truncate(KEPT_RENDERS - 1);
        self.renders.insert(0, Kept { recipe, parts, rendered: rendered.clone() });
        Ok(rendered)
    }
}
