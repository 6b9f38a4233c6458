//! Signed tokens that were withdrawn before they ran out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::Time;

/// How many entries there may be for sessions.
const MOST: usize = 256;
const MOST_OF_ONE_SUBJECT: usize = 16;
/// The subject of the dashboard's cookies for `admin`. Every other subject has a colon.
pub const DASHBOARD_ADMIN: &str = "dashboard";

/// What the list knows of a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub subject: String,
    pub issued: Time,
    pub expires: Time,
    /// It ends when all sessions do. An API key or a project's token does not.
    pub is_session: bool,
}

/// The revoked tokens, each kept until it would have run out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revocations {
    /// By id.
    tokens: BTreeMap<String, Entry>,
    /// By subject. Each stands for all of the subject's tokens that were issued no later.
    ended: BTreeMap<String, Entry>,
}

impl Revocations {
    /// `None` if the text is damaged. No token can then be trusted.
    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() { Some(Self::default()) } else { serde_json::from_str(text).ok() }
    }

    pub fn text(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn contains(&self, id: &str, token: &Entry) -> bool {
        self.tokens.contains_key(id) || self.has_ended(token)
    }

    /// The token is added even if the list is full.
    pub fn revoke(&mut self, id: &str, token: Entry, now: Time) {
        self.tokens.insert(id.to_owned(), token);
        self.shorten(now);
    }

    /// Merging the same list again changes nothing, so replicas come to rest.
    pub fn merge(&mut self, other: &Self, now: Time) {
        self.tokens.extend(other.tokens.clone());
        other.ended.values().for_each(|entry| self.end(entry));
        self.shorten(now);
    }

    /// Drops the entries that `other` holds.
    pub fn subtract(&mut self, other: &Self) {
        self.tokens.retain(|id, _| !other.tokens.contains_key(id));
        self.ended.retain(|subject, entry| other.ended.get(subject) != Some(&*entry));
    }

    /// The caller must then end all sessions, and forget them.
    pub fn is_full(&self) -> bool {
        self.tokens.values().chain(self.ended.values()).filter(|it| it.is_session).count() > MOST
    }

    pub fn forget_sessions(&mut self) {
        self.retain(|it| !it.is_session);
    }

    fn retain(&mut self, is_kept: impl Fn(&Entry) -> bool) {
        self.tokens.retain(|_, entry| is_kept(entry));
        self.ended.retain(|_, entry| is_kept(entry));
    }

    fn has_ended(&self, token: &Entry) -> bool {
        self.ended.get(&token.subject).is_some_and(|end| token.issued <= end.issued)
    }

    fn end(&mut self, token: &Entry) {
        let end = self.ended.entry(token.subject.clone()).or_insert_with(|| token.clone());
        (end.issued, end.expires) = (end.issued.max(token.issued), end.expires.max(token.expires));
    }

    /// Drops what has run out, and gives a subject with too many entries one for all, so that nobody can fill the list.
    fn shorten(&mut self, now: Time) {
        self.retain(|it| now < it.expires);
        let mut counts = BTreeMap::<String, usize>::new();
        for token in self.tokens.values() {
            *counts.entry(token.subject.clone()).or_default() += 1;
        }
        for (id, token) in std::mem::take(&mut self.tokens) {
            if counts[&token.subject] > MOST_OF_ONE_SUBJECT || self.has_ended(&token) {
                self.end(&token);
            } else {
                self.tokens.insert(id, token);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1000;

    fn session(subject: &str, issued: i64) -> Entry {
        let (issued, expires) = (Time::from_unix(issued), Time::from_unix(NOW + 10));
        Entry { subject: subject.into(), issued, expires, is_session: true }
    }

    fn sign_outs(subject: &str, issued: std::ops::Range<i64>) -> Revocations {
        let mut list = Revocations::default();
        issued.for_each(|at| list.revoke(&format!("{subject}{at}"), session(subject, at), Time::from_unix(NOW)));
        list
    }

    #[test]
    fn many_sign_outs_end_only_the_older_sessions_of_their_subject() {
        assert!(!sign_outs("ada", 1..17).contains("other", &session("ada", 1)));
        let list = sign_outs("ada", 0..300);
        assert!(!list.is_full() && list.tokens.len() <= MOST_OF_ONE_SUBJECT);
        assert!((0..300).all(|at| list.contains(&format!("ada{at}"), &session("ada", at))));
        assert!(!list.contains("later", &session("ada", 300)) && !list.contains("bob", &session("bob", 0)));
    }

    #[test]
    fn a_second_merge_changes_nothing() {
        let (mut saved, unsaved) = (sign_outs("ada", 0..10), sign_outs("ada", 10..20));
        saved.merge(&unsaved, Time::from_unix(NOW));
        let once = saved.clone();
        saved.merge(&unsaved, Time::from_unix(NOW));
        assert_eq!((saved.tokens.len(), &saved), (0, &once));
    }

    #[test]
    fn a_full_list_gets_room_by_time_or_by_forgetting_sessions_but_keeps_other_tokens() {
        let (mut list, now) = (Revocations::default(), Time::from_unix(NOW));
        let lasting = Entry { is_session: false, ..session("proj:a:ci", 0) };
        list.revoke("ci", lasting.clone(), now);
        (0..=MOST).for_each(|number| list.merge(&sign_outs(&format!("{number}:"), 0..1), now));
        assert!(list.is_full());
        let mut later = list.clone();
        later.shorten(lasting.expires);
        assert_eq!(later, Revocations::default());
        list.forget_sessions();
        assert!(!list.is_full() && list.contains("ci", &lasting));
    }

    #[test]
    fn a_list_survives_its_text_and_a_damaged_one_is_not_empty() {
        let list = sign_outs("ada", 0..20);
        assert_eq!(Revocations::parse(&list.text()), Some(list));
        assert_eq!(Revocations::parse("{\"a\""), None);
    }
}
