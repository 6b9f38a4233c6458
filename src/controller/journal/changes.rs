//! What one write changed, field by field, and whose edit it overwrote.

use serde_json::{Value, json};

use super::differences::{self, Difference, Side};
use super::secrecy::Screen;
use super::writes::Write;
use crate::base::mask::MASK;
use crate::base::text;
use crate::cluster::OWN_MANAGER;
use crate::diff::MANIFEST_MANAGER;
use crate::diff::fields::{self, FieldSet};
use crate::explain::journal::{FieldChange, Kind, ObjectChange};
use crate::manifest::annotation::{HOOK_DIGEST, HOOK_ORIGIN, HOOK_RUN, LAST_APPLIED, REFRESH, STORED_ON_APPS};
use crate::manifest::json::{self, Step};
use crate::manifest::{Object, annotation};

const MOST_FIELDS: usize = 12;
/// Fields beyond this are counted without being looked at.
const MOST_COMPARED: usize = 500;
const LONGEST_TEXT: usize = 240;
const LONGEST_PATCH: usize = 4 << 10;
const KEPT_METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];
const BOOKKEEPING: [&str; 8] = [
    LAST_APPLIED,
    REFRESH,
    HOOK_RUN,
    HOOK_ORIGIN,
    HOOK_DIGEST,
    annotation::INSTALLATION_ID,
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
];

/// An object without its bookkeeping, and who manages its fields.
struct Version {
    content: Value,
    managers: Vec<(String, FieldSet)>,
}

impl Version {
    fn of(object: &Object) -> Self {
        let mut content = object.value();
        let manager = |entry: &Value| (json::text(entry, "/manager").to_owned(), FieldSet::of(entry));
        let managers = fields::entries(&content).iter().map(manager).collect();
        json::remove(&mut content, &json::fields(&["status"]));
        if object.key().is_application() {
            json::remove(&mut content, &json::fields(&["operation"]));
        }
        if object.key().is_secret() {
            // So that the first key, and the last, is named like any other.
            json::map_at(&mut content, &["data"]);
        }
        let metadata = json::map_at(&mut content, &["metadata"]);
        metadata.retain(|name, _| KEPT_METADATA.contains(&name.as_str()));
        if let Some(Value::Object(annotations)) = metadata.get_mut("annotations") {
            annotations.retain(|name, _| !BOOKKEEPING.iter().chain(&STORED_ON_APPS).any(|it| it == name));
            if annotations.is_empty() {
                metadata.remove("annotations");
            }
        }
        Self { content, managers }
    }

    /// Who set this field, unless Skiff has a share in it.
    fn foreign_manager(&self, path: &[Step]) -> Option<&str> {
        let owners = self.managers.iter().filter(|(_, owned)| owned.covers(&self.content, path));
        let names = Vec::from_iter(owners.map(|(name, _)| name.as_str()));
        if names.iter().any(|name| [MANIFEST_MANAGER, OWN_MANAGER].contains(name)) {
            return None;
        }
        names.last().copied()
    }
}

/// `None` for an update of nothing but bookkeeping.
pub fn of(write: &Write, kind: Kind, screen: &Screen<'_>) -> Option<ObjectChange> {
    let change = ObjectChange { object: (&write.key).into(), change: write.change, ..ObjectChange::default() };
    let Some(versions) = &write.versions else { return Some(change) };
    let [before, after] = versions.each_ref().map(Version::of);
    let mut all = differences::between(&before.content, &after.content);
    let unseen = all.len().saturating_sub(MOST_COMPARED);
    all.truncate(MOST_COMPARED);
    // Someone else wrote these between Skiff's read and its write.
    all.retain(|it| it.new.value.is_none() || after.foreign_manager(&it.new.path).is_none());
    if all.is_empty() && unseen == 0 {
        return None;
    }
    let manager = |it: &Difference<'_>| it.old.value.and(before.foreign_manager(&it.old.path));
    let is_secret = |it: &Difference<'_>| {
        write.key.is_secret()
            || screen.hides_field(&before.content, &it.old.path)
            || screen.hides_field(&after.content, &it.new.path)
    };
    // A field that was removed has no manager. Only a heal shows that Git had it all along.
    let is_hand_edit = |it: &Difference<'_>| manager(it).is_some() || (kind == Kind::Heal && it.old.value.is_none());
    all.sort_by_cached_key(|it| (!is_hand_edit(it), it.pointer().contains("/metadata/")));

    let field = |it: &Difference<'_>| {
        // If one side is secret, the other is likely an earlier or later secret that nothing here knows.
        let [old, new] = if is_secret(it) { [&it.old, &it.new].map(masked) } else { excerpts(it) };
        let manager = manager(it).map(|name| shortened(name.to_owned()));
        FieldChange { pointer: shortened(screen.text(&it.pointer())), old, new, manager }
    };
    let fields = Vec::from_iter(all.iter().take(MOST_FIELDS).map(field));
    let edits = Vec::from_iter(all.iter().filter(|it| is_hand_edit(it)));
    let mut patch = None;
    if unseen == 0 && !edits.iter().any(|it| is_secret(it)) {
        patch = Some(differences::reversal(&after.content, &edits)).filter(|it| may_keep(it, &after.content, screen));
    }
    Some(ObjectChange { more: unseen + all.len() - fields.len(), fields, patch, ..change })
}

/// A patch that shifts the items of a list also quotes fields that did not change.
fn may_keep(patch: &json_patch::Patch, patched: &Value, screen: &Screen<'_>) -> bool {
    let (steps, mut result) = (json!(patch), patched.clone());
    if patch.is_empty() || steps.to_string().len() > LONGEST_PATCH || json_patch::patch(&mut result, patch).is_err() {
        return false;
    }
    json::items(&steps, "").iter().all(|step| {
        let path = json::resolve(&result, json::text(step, "/path")).unwrap_or_default();
        let sets_secret = step["op"] != "remove" && screen.hides_field(&result, &path);
        !sets_secret && !screen.hides(&step["path"]) && !screen.hides(&step["value"])
    })
}

fn masked(side: &Side<'_>) -> Option<Value> {
    side.value.map(|_| MASK.into())
}

fn shortened(mut text: String) -> String {
    text::shorten(&mut text, LONGEST_TEXT);
    text
}

/// Long values become text, which starts shortly before the place where they differ.
fn excerpts(difference: &Difference<'_>) -> [Option<Value>; 2] {
    let values = [difference.old.value, difference.new.value];
    let texts = values.map(|value| value.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned)));
    if texts.iter().flatten().all(|text| text.len() <= LONGEST_TEXT) {
        return values.map(Option::<&Value>::cloned);
    }
    let shared = match &texts {
        [Some(old), Some(new)] => old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count(),
        _ => 0,
    };
    let excerpt = |text: String| match text.floor_char_boundary(shared.saturating_sub(LONGEST_TEXT / 4)) {
        0 => shortened(text),
        start => shortened(format!("...{}", &text[start..])),
    };
    texts.map(|text| text.map(|it| excerpt(it).into()))
}
