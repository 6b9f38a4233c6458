//! Approvals. One counts for the objects that stood in question when it appeared, and for nothing later.
//!
//! What is in question, and what an approval was for, are kept in annotations: Argo CD's schema has no field for them.

use std::collections::BTreeSet;
use std::time::Duration;

use kube::api::ObjectMeta;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::gate::Loss;
use crate::base::{Digest, Time};
use crate::manifest::Key;
use crate::manifest::annotation::{APPROVAL_RECEIPT, AT_STAKE, DELETION_APPROVED};

/// An annotation has room for this many. Whoever approves more than that is not asked again about a single one.
const MOST_LISTED: usize = 500;
/// Clocks differ by this much without anybody's mistake.
const SKEW: Duration = Duration::from_secs(60);

/// Deletions that wait for an approval which is dated `since` or later.
pub struct Question {
    pub since: Time,
    /// The sync or deletion has reached these objects, and waits for the approval.
    pub is_asked: bool,
    pub keys: Vec<Key>,
}

/// All that an approval would let go, as last worked out.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AtStake {
    pub objects: Vec<Loss>,
    /// How many did not fit.
    pub more: usize,
}

/// What an approval was for.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// The annotation's text.
    pub approval: String,
    /// When the latest question was asked that it answered.
    asked: Option<Time>,
    /// By digest. `None` if there were too many to list.
    objects: Option<BTreeSet<String>>,
}

fn text<'a>(metadata: &'a ObjectMeta, name: &str) -> Option<&'a str> {
    metadata.annotations.as_ref()?.get(name).map(String::as_str)
}

fn read<T: DeserializeOwned + Default>(metadata: &ObjectMeta, name: &str) -> T {
    text(metadata, name).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

fn write<T: Serialize + Default + PartialEq>(metadata: &mut ObjectMeta, name: &str, value: &T) {
    match serde_json::to_string(value).ok().filter(|_| *value != T::default()) {
        Some(text) => drop(metadata.annotations.get_or_insert_default().insert(name.into(), text)),
        None => drop(metadata.annotations.as_mut().map(|all| all.remove(name))),
    }
}

fn digest(loss: &Loss) -> String {
    Digest::of_text(&format!("{}/{}", loss.cluster, loss.key())).to_string()[..12].to_owned()
}

impl AtStake {
    pub fn of(metadata: &ObjectMeta) -> Self {
        read(metadata, AT_STAKE)
    }

    pub fn record(metadata: &mut ObjectMeta, mut objects: Vec<Loss>) {
        Loss::sort(&mut objects);
        let more = objects.len().saturating_sub(MOST_LISTED);
        objects.truncate(MOST_LISTED);
        write(metadata, AT_STAKE, &Self { objects, more });
    }

    /// With the objects of these questions, data first.
    pub fn with<'a>(&self, questions: impl IntoIterator<Item = &'a Question>) -> Vec<Loss> {
        let named = questions.into_iter().flat_map(|it| &it.keys).map(Loss::from);
        let mut losses = self.objects.iter().cloned().chain(named).collect();
        Loss::sort(&mut losses);
        losses
    }
}

impl Receipt {
    /// For the approval that stands now. One that was changed or taken away covers nothing.
    pub fn of(metadata: &ObjectMeta) -> Self {
        let receipt: Self = read(metadata, APPROVAL_RECEIPT);
        if text(metadata, DELETION_APPROVED) == Some(&receipt.approval) { receipt } else { Self::default() }
    }

    /// Binds an approval that has just appeared to the questions that stand, and forgets those that have ended.
    pub fn after(metadata: &ObjectMeta, questions: &[Question]) -> Self {
        let (Some(approval), receipt) = (text(metadata, DELETION_APPROVED), Self::of(metadata)) else {
            return Self::default();
        };
        let spent = Self { approval: approval.into(), ..Self::default() };
        if receipt.approval == approval {
            return if questions.is_empty() { spent } else { receipt };
        }
        let time = approval.parse::<Time>().ok();
        let answered = || questions.iter().filter(|it| time.is_some_and(|time| time >= it.since));
        let Some(asked) = answered().map(|it| it.since).max() else { return spent };
        let at_stake = AtStake::of(metadata);
        let losses = at_stake.with(answered());
        let objects = (losses.len() + at_stake.more <= MOST_LISTED).then(|| losses.iter().map(digest).collect());
        Self { asked: Some(asked), objects, ..spent }
    }

    pub fn settle(metadata: &mut ObjectMeta, questions: &[Question]) {
        write(metadata, APPROVAL_RECEIPT, &Self::after(metadata, questions));
    }

    /// Whether it was for a question that has stood `since` then.
    pub fn answers(&self, since: Time) -> bool {
        self.asked.is_some_and(|asked| since <= asked)
    }

    /// Whether it was for this loss, in a question that has stood `since` then.
    pub fn covers(&self, since: Time, loss: &Loss) -> bool {
        self.answers(since) && self.objects.as_ref().is_none_or(|objects| objects.contains(&digest(loss)))
    }

    pub fn covers_all(&self, since: Time, losses: &[Loss]) -> bool {
        losses.iter().all(|loss| loss.is_agreed(&|loss| self.covers(since, loss)))
    }
}

/// What is wrong with the approval's time, and when that ends.
pub fn problem(metadata: &ObjectMeta, now: Time) -> Option<(String, Option<Time>)> {
    const RIGHT_WAY: &str = "$(date -u +%Y-%m-%dT%H:%M:%SZ)";
    let Ok(time) = text(metadata, DELETION_APPROVED)?.parse::<Time>() else {
        let message = format!("the annotation {DELETION_APPROVED} is no time, and approves nothing; use {RIGHT_WAY}");
        return Some((message, None));
    };
    (time > now.after(SKEW)).then(|| {
        let message = format!(
            "the annotation {DELETION_APPROVED} lies in the future, at {time}. It counted only for what awaited \
             approval when it was set. Remove it, and give the next one in UTC: {RIGHT_WAY}"
        );
        (message, Some(time))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(name: &str) -> Key {
        Key::new("", "PersistentVolumeClaim", "prod", name)
    }

    fn asking(since: i64, names: &[&str]) -> [Question; 1] {
        [Question { since: Time::from_unix(since), is_asked: true, keys: names.iter().map(|it| claim(it)).collect() }]
    }

    fn approve(metadata: &mut ObjectMeta, time: i64) {
        metadata
            .annotations
            .get_or_insert_default()
            .insert(DELETION_APPROVED.into(), Time::from_unix(time).to_string());
    }

    fn covers(metadata: &ObjectMeta, since: i64, name: &str) -> bool {
        Receipt::of(metadata).covers(Time::from_unix(since), &Loss::from(&claim(name)))
    }

    #[test]
    fn an_approval_in_the_future_counts_for_what_stood_and_for_nothing_later() {
        let mut metadata = ObjectMeta::default();
        approve(&mut metadata, 9999);
        Receipt::settle(&mut metadata, &asking(10, &["scratch"]));
        assert!(covers(&metadata, 10, "scratch"));
        Receipt::settle(&mut metadata, &asking(10, &["scratch", "photos"]));
        assert!(!covers(&metadata, 10, "photos"), "the question grew within the same second");
        assert!(!covers(&metadata, 11, "scratch"), "the same name is asked about anew");
        Receipt::settle(&mut metadata, &[]);
        Receipt::settle(&mut metadata, &asking(10, &["scratch"]));
        assert!(!covers(&metadata, 10, "scratch"));
    }

    #[test]
    fn an_approval_that_is_early_old_or_withdrawn_counts_for_nothing() {
        let mut metadata = ObjectMeta::default();
        approve(&mut metadata, 9999);
        Receipt::settle(&mut metadata, &[]);
        Receipt::settle(&mut metadata, &asking(10, &["data"]));
        assert!(!covers(&metadata, 10, "data"));
        for (time, counts) in [(9, false), (10, true)] {
            approve(&mut metadata, time);
            Receipt::settle(&mut metadata, &asking(10, &["data"]));
            assert_eq!(covers(&metadata, 10, "data"), counts);
        }
        metadata.annotations.as_mut().unwrap().remove(DELETION_APPROVED);
        assert!(!covers(&metadata, 10, "data"));
    }

    #[test]
    fn what_goes_along_is_bound_too_and_any_number_can_be_approved() {
        for count in [2, 3 * MOST_LISTED] {
            let mut metadata = ObjectMeta::default();
            AtStake::record(&mut metadata, (0..count).map(|it| Loss::from(&claim(&it.to_string()))).collect());
            approve(&mut metadata, 10);
            Receipt::settle(&mut metadata, &asking(10, &[]));
            assert!((0..count).all(|it| covers(&metadata, 10, &it.to_string())));
            assert!(metadata.annotations.unwrap().values().map(String::len).sum::<usize>() < 100_000);
        }
    }

    #[test]
    fn a_receipt_that_was_stored_keeps_its_meaning() {
        assert_eq!(digest(&Loss::from(&claim("data"))), "9124149612ad");
    }

    #[test]
    fn a_time_in_the_future_or_no_time_is_reported() {
        let (mut metadata, now) = (ObjectMeta::default(), Time::from_unix(1000));
        approve(&mut metadata, 1030);
        assert_eq!(problem(&metadata, now), None);
        approve(&mut metadata, 8200);
        assert!(problem(&metadata, now).unwrap().0.contains("lies in the future"));
        metadata.annotations = Some([(DELETION_APPROVED.to_owned(), "true".to_owned())].into());
        assert!(problem(&metadata, now).unwrap().0.contains("is no time"));
    }
}
