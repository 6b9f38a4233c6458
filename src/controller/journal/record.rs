//! What is handed to the journal, and how it becomes a stored part.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::json;

use super::changes;
use super::secrecy::Screen;
use super::writes::Writes;
use crate::api::Phase;
use crate::base::mask::Masker;
use crate::base::text;
use crate::explain::journal::{Entry, Kind, ObjectChange};
use crate::source::Rendered;

const MOST_OBJECTS: usize = 60;
/// For the changes of one part.
const MOST_BYTES: usize = 16 << 10;
const LONGEST_NOTE: usize = 1000;
const LONGEST_NAME: usize = 200;

/// An entry of the journal, or one part of it.
pub struct Record {
    /// When the entry began, in nanoseconds since 1970. All parts of one sync have the same.
    pub id: u128,
    pub kind: Kind,
    pub by: String,
    pub revisions: Vec<String>,
    pub outcome: Option<Phase>,
    pub note: String,
    pub writes: Writes,
    /// Their secrets are masked.
    pub renders: Vec<Rendered>,
    /// The app is unlikely to have a journal yet. A wrong guess costs one request.
    pub is_first: bool,
}

/// The time in nanoseconds. No two calls give the same.
pub(super) fn fresh_id() -> u128 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(u64::try_from(jiff::Timestamp::now().as_nanosecond()).unwrap_or(0), Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed).into()
}

impl Record {
    /// A new entry that begins now.
    pub fn new(kind: Kind, by: impl Into<String>) -> Self {
        Self {
            id: fresh_id(),
            kind,
            by: by.into(),
            revisions: Vec::new(),
            outcome: None,
            note: String::new(),
            writes: Writes::default(),
            renders: Vec::new(),
            is_first: false,
        }
    }

    /// Whether it is a part of a sync that tells nothing.
    pub(super) fn is_blank(&self) -> bool {
        self.kind.is_operation() && self.outcome.is_none() && self.note.is_empty() && self.writes.is_empty()
    }

    /// Masked and bounded. `masker` knows the app's secrets.
    pub(super) fn into_part(self, masker: &Masker) -> Entry {
        let Self { kind, mut by, mut revisions, outcome, note, writes, .. } = self;
        let noted = writes.into_noted();
        let screen = Screen::new(masker, noted.writes.iter().flat_map(|it| it.versions.iter().flatten()));
        let mut changes = Vec::from_iter(noted.writes.iter().filter_map(|it| changes::of(it, kind, &screen)));
        let more = noted.more + keep_the_telling(&mut changes);
        let mut note = screen.text(&note);
        text::shorten(&mut note, LONGEST_NOTE);
        revisions.iter_mut().chain([&mut by]).for_each(|name| text::shorten(name, LONGEST_NAME));
        Entry { kind, by, revisions, outcome, note, changes, more, ..Entry::default() }
    }
}

/// Keeps what fits, hand edits first and creates last, in the order of the writes. Returns how many did not fit.
fn keep_the_telling(changes: &mut Vec<ObjectChange>) -> usize {
    let (count, mut bytes) = (changes.len(), 0);
    let mut ranked = Vec::from_iter(changes.drain(..).enumerate());
    ranked.sort_by_key(|(_, it)| (it.fields.iter().all(|field| field.manager.is_none()), it.change));
    ranked.truncate(MOST_OBJECTS);
    ranked.retain(|(_, change)| {
        let with_it = bytes + json!(change).to_string().len();
        if with_it <= MOST_BYTES {
            bytes = with_it;
        }
        with_it <= MOST_BYTES
    });
    ranked.sort_by_key(|(at, _)| *at);
    changes.extend(ranked.into_iter().map(|(_, change)| change));
    count - changes.len()
}
