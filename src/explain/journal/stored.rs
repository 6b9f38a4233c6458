//! The journal as its ConfigMap holds it. Each key is one part of an entry, and is written once, so a writer needs no
//! read and may repeat itself.

use std::collections::BTreeMap;
use std::fmt;

use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::{Value, json};

use super::entry::{Entry, Kind};
use super::undo;
use crate::api::Application;
use crate::base::{Digest, Time};
use crate::cluster::known::config_maps;
use crate::cluster::{ApiError, Call, Client};

/// A journal that outgrows `MOST` is cut down to `KEPT`, so that few writes need a second request.
const MOST: Size = Size { entries: 50, bytes: 128 << 10 };
const KEPT: Size = Size { entries: 40, bytes: 96 << 10 };
/// The latest heals are kept like any other entry. The rest go first, so that a fight cannot push out the syncs.
const HEALS: Size = Size { entries: 10, bytes: 32 << 10 };
/// Of an app's name, so that the ConfigMap's stays within 253 characters.
const LONGEST_NAME: usize = 200;

/// The `data` of a journal's ConfigMap: an [`Entry`] in JSON at each [`PartKey`].
pub type Parts = BTreeMap<String, String>;

/// Where one app's journal is. An app that is created again under the same name gets another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    pub namespace: String,
    pub app: String,
    uid: String,
}

/// Names one part of an entry. Both numbers are nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PartKey {
    /// When the entry began.
    pub entry: u128,
    /// When this part was recorded.
    pub part: u128,
}

#[derive(Clone, Copy, Default)]
struct Size {
    entries: usize,
    bytes: usize,
}

/// The parts of one entry, oldest first, as key and text.
struct Group<'a> {
    id: u128,
    parts: Vec<(&'a str, &'a str)>,
}

impl Address {
    /// `None` for an app that is not from a cluster.
    pub fn of(app: &Application) -> Option<Self> {
        Some(Self { namespace: app.namespace().into(), app: app.name().into(), uid: app.metadata.uid.clone()? })
    }

    fn name(&self) -> String {
        let start = |text: &str, length| text.chars().take(length).collect::<String>();
        format!("skiff-journal-{}-{}", start(&self.app, LONGEST_NAME).trim_end_matches('.'), start(&self.uid, 8))
    }

    pub fn path(&self) -> String {
        config_maps().path(&self.namespace, &self.name())
    }

    /// A new journal. The app owns it, so Kubernetes deletes it with the app.
    pub fn manifest(&self, parts: &Parts) -> Value {
        let owner =
            json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "name": self.app, "uid": self.uid});
        let metadata = json!({"name": self.name(), "labels": {"skiff/journal": "true"}, "ownerReferences": [owner]});
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": parts})
    }
}

impl PartKey {
    fn parse(text: &str) -> Option<Self> {
        let (entry, part) = text.split_once('.')?;
        Some(Self { entry: entry.parse().ok()?, part: part.parse().ok()? })
    }
}

impl fmt::Display for PartKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.entry, self.part)
    }
}

impl Size {
    fn add(&mut self, group: &Group<'_>) {
        self.entries += 1;
        self.bytes += group.parts.iter().map(part_bytes).sum::<usize>();
    }

    fn is_within(self, limit: Self) -> bool {
        self.entries <= limit.entries && self.bytes <= limit.bytes
    }
}

impl Group<'_> {
    /// A part that cannot be read, such as one of a kind that a later release wrote, is left out.
    fn entry(&self) -> Option<Entry> {
        let parts = self.parts.iter().filter_map(|(_, text)| serde_json::from_str(text).ok());
        let mut entry = parts.reduce(merged)?;
        entry.id = format!("{:08x}", Digest::of_text(&self.id.to_string()).short());
        entry.at = Time::from_unix(i64::try_from(self.id / 1_000_000_000).unwrap_or(i64::MAX));
        entry.changes.iter_mut().for_each(|change| change.undo = undo::command(change));
        Some(entry)
    }
}

fn part_bytes((key, text): &(&str, &str)) -> usize {
    key.len() + text.len()
}

fn merged(mut entry: Entry, later: Entry) -> Entry {
    entry.changes.extend(later.changes);
    entry.more = entry.more.saturating_add(later.more);
    entry.outcome = later.outcome.or(entry.outcome);
    if !later.revisions.is_empty() {
        entry.revisions = later.revisions;
    }
    if later.outcome.is_some() || !later.note.is_empty() {
        entry.note = later.note;
    }
    entry
}

/// Newest first, by when each was first recorded: an entry's own time may be in whole seconds.
fn groups(parts: &Parts) -> Vec<Group<'_>> {
    let sorted: BTreeMap<_, _> =
        parts.iter().filter_map(|(key, text)| Some((PartKey::parse(key)?, (key.as_str(), text.as_str())))).collect();
    let mut groups: Vec<(u128, Group<'_>)> = Vec::new();
    for (key, part) in sorted {
        match groups.last_mut() {
            Some((_, group)) if group.id == key.entry => group.parts.push(part),
            _ => groups.push((key.part, Group { id: key.entry, parts: vec![part] })),
        }
    }
    groups.sort_by_key(|(first, _)| *first);
    groups.into_iter().rev().map(|(_, group)| group).collect()
}

fn entries(parts: &Parts) -> Vec<Entry> {
    groups(parts).iter().filter_map(Group::entry).collect()
}

/// The app's entries, newest first.
pub async fn read(client: &Client, app: &Application) -> Result<Vec<Entry>, ApiError> {
    let Some(address) = Address::of(app) else { return Ok(Vec::new()) };
    let stored = client.send_optional::<ConfigMap>(Call::get(address.path())).await;
    let stored = stored.map_err(|error| error.during(format_args!("reading the journal of {}", app.name())))?;
    Ok(entries(&stored.and_then(|it| it.data).unwrap_or_default()))
}

/// The keys to remove, so that the journal stays within its limits.
pub fn surplus(parts: &Parts) -> Vec<String> {
    let (groups, mut whole) = (groups(parts), Size::default());
    groups.iter().for_each(|group| whole.add(group));
    if whole.is_within(MOST) {
        return Vec::new();
    }
    let mut heals = Size::default();
    let (old_heals, others): (Vec<_>, Vec<_>) = groups.iter().partition(|group| {
        if group.entry().is_none_or(|entry| entry.kind != Kind::Heal) {
            return false;
        }
        heals.add(group);
        heals.entries > 1 && !heals.is_within(HEALS)
    });
    let (mut kept, mut surplus) = (Size::default(), Vec::new());
    for group in others.into_iter().chain(old_heals) {
        let parts = without_middle(&group.parts, &mut surplus);
        kept.add(&Group { id: group.id, parts: parts.clone() });
        if kept.entries > 1 && !kept.is_within(KEPT) {
            surplus.extend(parts.iter().map(|(key, _)| (*key).to_owned()));
        }
    }
    surplus
}

/// An entry may take half of the room. A larger one keeps its first part and its latest ones.
fn without_middle<'a>(parts: &[(&'a str, &'a str)], surplus: &mut Vec<String>) -> Vec<(&'a str, &'a str)> {
    let mut parts = parts.to_vec();
    while parts.len() > 2 && parts.iter().map(part_bytes).sum::<usize>() > KEPT.bytes / 2 {
        surplus.push(parts.remove(1).0.to_owned());
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Phase;

    fn part(entry: u128, part: u128, content: Value) -> (String, String) {
        (PartKey { entry, part }.to_string(), content.to_string())
    }

    fn trimmed(mut parts: Parts) -> Parts {
        for key in surplus(&parts) {
            parts.remove(&key);
        }
        parts
    }

    #[test]
    fn the_parts_of_an_entry_are_merged_and_what_is_unreadable_is_left_out() {
        let change = |name: &str| json!([{"object": {"name": name}, "undo": "planted"}]);
        let parts = Parts::from([
            part(9, 9, json!({"changes": change("a"), "more": 1})),
            part(9, 12, json!({"changes": change("b"), "more": 2, "outcome": "Failed"})),
            part(10, 10, json!({"kind": "Pause"})),
            part(11, 11, json!({"kind": "Novelty"})),
            ("readme".into(), "{}".into()),
        ]);
        let [pause, sync] = entries(&parts).try_into().unwrap();
        assert_eq!((pause.kind, sync.outcome, sync.more), (Kind::Pause, Some(Phase::Failed), 3));
        let changes = Vec::from_iter(sync.changes.iter().map(|it| (it.object.name.as_str(), it.undo.is_some())));
        assert_eq!(changes, [("a", false), ("b", false)]);
        assert_ne!(pause.id, sync.id);
    }

    #[test]
    fn a_fight_does_not_push_out_the_syncs_nor_the_syncs_a_new_heal() {
        let journal = |syncs: u128, all: u128| {
            let kind = |at| if at < syncs { "Sync" } else { "Heal" };
            let parts = (0..all).map(|at| part(at, at, json!({"kind": kind(at), "note": at.to_string()})));
            Vec::from_iter(entries(&trimmed(parts.collect())).into_iter().map(|it| it.note.parse::<u32>().unwrap()))
        };
        assert_eq!(journal(5, 50).len(), 50);
        assert_eq!(journal(5, 100), Vec::from_iter((0..5).chain(65..100).rev()));
        assert_eq!(journal(59, 60), Vec::from_iter((20..60).rev()));
    }

    #[test]
    fn a_huge_entry_keeps_its_ends_and_leaves_room_for_others() {
        let huge = (1..=30).map(|at| part(1, at, json!({"note": "x".repeat(10_000)})));
        let parts = trimmed(huge.chain([part(0, 0, json!({}))]).collect());
        assert_eq!(Vec::from_iter(parts.keys()), ["0.0", "1.1", "1.28", "1.29", "1.30"]);
    }

    #[test]
    fn the_longest_name_of_an_app_gives_a_valid_name() {
        let app = format!("{}.{}", "a".repeat(199), "b".repeat(53));
        let name = Address { namespace: "argocd".into(), app, uid: "12345678-9abc".into() }.name();
        assert!(name.len() <= 253 && name.ends_with("a-12345678"), "{name}");
    }
}
