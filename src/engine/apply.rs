//! Sends one manifest by server-side apply, or in another way that ends the same where that cannot be used.

use serde_json::Value;

use crate::cluster::{ApiError, Kind, Objects};
use crate::diff::takeover::{self, Past};
use crate::diff::{merge, repair};
use crate::manifest::json::map_at;
use crate::manifest::{Key, Object};

pub const CONFLICTS: usize = 5;
/// The server names one unknown field at a time.
const REPAIRS: usize = 50;

/// One apply. It is a dry run unless `objects` came from a writer.
#[derive(Clone, Copy)]
pub struct Apply<'a> {
    pub objects: Objects<'a>,
    pub kind: &'a Kind,
    pub key: &'a Key,
    /// A field that the schema lacks, or a repeated variable, is an error and is not left out.
    pub strict: bool,
}

/// The live object that a manifest is written over.
#[derive(Clone, Copy)]
pub struct Existing<'a> {
    pub live: &'a Value,
    pub past: Past<'a>,
}

impl Apply<'_> {
    /// Returns the result, and what was left out of the manifest.
    pub async fn send(
        self,
        mut manifest: Value,
        existing: Option<Existing<'_>>,
    ) -> Result<(Object, Vec<String>), ApiError> {
        let mut notes = Vec::new();
        // An apply cannot empty a field. It is then only a dry run that checks the schema, and a replace follows.
        let empties = existing.is_some_and(|it| takeover::empties_a_field(it.live, &manifest, it.past));
        let objects = if empties { self.objects.dry_run() } else { self.objects };
        loop {
            let error = match objects.apply(self.kind, self.key, &manifest).await {
                Ok(result) if !empties => return Ok((result, notes)),
                Err(error) if error.is_interruption() => return Err(error),
                Err(error) if !empties || error.code() != Some(422) => error,
                _ => return Ok((self.empty_fields(manifest, existing).await?, notes)),
            };
            // A sync puts the managedFields right first. A dry run cannot, and may be refused only for that.
            let unprepared = if self.objects.is_dry_run() { existing } else { None };
            if unprepared.is_some_and(|it| takeover::has_other_versions(it.live, &manifest, it.past)) {
                return Ok((self.whole(&manifest, existing).await?, notes));
            }
            let repairs = repair::repair(&mut manifest, &error.to_string());
            if !repairs.notes.is_empty() && !self.strict && notes.len() < REPAIRS {
                notes.extend(repairs.notes);
                continue;
            }
            let has_leftovers = |it: Existing| !takeover::leftovers(it.live, it.live, &manifest, it.past).is_empty();
            let is_in_the_way = error.code() == Some(422) && unprepared.is_some_and(has_leftovers);
            if repairs.notes.is_empty() && (repairs.needs_whole_write || is_in_the_way) {
                return Ok((self.whole(&manifest, existing).await?, notes));
            }
            return Err(error);
        }
    }

    /// An apply follows the replace, so that the empty fields are ours, and go when Git drops them.
    async fn empty_fields(self, mut manifest: Value, existing: Option<Existing<'_>>) -> Result<Object, ApiError> {
        let written = self.whole(&manifest, existing).await?;
        if self.objects.is_dry_run() {
            return Ok(written);
        }
        require_version(&mut manifest, &written);
        self.objects.apply(self.kind, self.key, &manifest).await
    }

    /// Merges here, and creates or replaces.
    async fn whole(self, manifest: &Value, existing: Option<Existing<'_>>) -> Result<Object, ApiError> {
        let Self { objects, kind, key, .. } = self;
        let written = match existing {
            None => objects.create(kind, key, manifest).await?,
            Some(Existing { live, past }) => {
                let mut merged = merge::merged(live, manifest, past);
                if objects.is_dry_run()
                    && let Some(fresh) = objects.get(kind, key).await?
                {
                    // A dry run harms no newer version, and the caller looks again if there is one.
                    require_version(&mut merged, &fresh);
                }
                objects.replace(kind, key, &merged).await?
            }
        };
        self.adopt(written, manifest).await
    }

    /// Records what a create or replace wrote as applied. The write has succeeded, so a conflict must not repeat it.
    pub async fn adopt(self, mut written: Object, manifest: &Value) -> Result<Object, ApiError> {
        for _ in 0..CONFLICTS {
            let mut value = written.value();
            let Some(entries) = takeover::after_replace(&value, manifest) else { break };
            if self.objects.is_dry_run() {
                map_at(&mut value, &["metadata"]).insert("managedFields".into(), entries.into());
                return Ok(Object::new(&value).unwrap_or(written));
            }
            match self.objects.set_metadata(self.kind, &written, "managedFields", entries.into()).await {
                Ok(adopted) => return Ok(adopted),
                Err(error) if error.is_conflict() => match self.objects.get(self.kind, self.key).await? {
                    Some(fresh) => written = fresh,
                    None => break,
                },
                Err(_) => break,
            }
        }
        Ok(written)
    }
}

/// Makes the write of `manifest` fail if `live` has changed meanwhile.
pub fn require_version(manifest: &mut Value, live: &Object) {
    map_at(manifest, &["metadata"]).insert("resourceVersion".into(), live.resource_version().into());
}
