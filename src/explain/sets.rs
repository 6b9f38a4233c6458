//! An ApplicationSet in one line, and what its trouble means for its apps.

use serde::Serialize;

use super::report::{Attention, Summary, count_objects};
use crate::api::{ApplicationSet, SetCondition};
use crate::appset::guard::Hold;
use crate::base::{Time, text};
use crate::sync::approval::{AtStake, Receipt};
use crate::sync::gate::Loss;

/// Before a name, it says that a set is meant and no app.
pub const PREFIX: &str = "appset/";
const NOTE_LENGTH: usize = 240;

/// A set as one row of a list.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SetSummary {
    pub namespace: String,
    pub name: String,
    pub attention: Attention,
    /// Empty when all is well.
    pub note: String,
    /// The names of its apps, which are in its namespace.
    pub apps: Vec<String>,
    /// What an approval would delete, data first.
    pub awaiting_approval: Vec<Loss>,
    pub conditions: Vec<SetCondition>,
    /// The resourceVersion.
    pub version: String,
}

impl SetSummary {
    pub fn of(set: &ApplicationSet) -> Self {
        let awaiting_approval = open_question(set).map(|(_, losses)| losses).unwrap_or_default();
        let (attention, mut note) = standing(set, &awaiting_approval);
        text::shorten(&mut note, NOTE_LENGTH);
        Self {
            namespace: set.namespace().into(),
            name: set.name().into(),
            attention,
            note,
            apps: set.status.iter().flat_map(|it| &it.resources).map(|row| row.name.clone()).collect(),
            awaiting_approval,
            conditions: set.status.iter().flat_map(|it| it.conditions.clone()).collect(),
            version: set.metadata.resource_version.clone().unwrap_or_default(),
        }
    }
}

fn standing(set: &ApplicationSet, awaited: &[Loss]) -> (Attention, String) {
    if let Some(error) = error(set) {
        return (Attention::Broken, error.message.clone());
    }
    if !awaited.is_empty() {
        return (Attention::Waiting, format!("Deleting {} needs approval", count_objects(awaited.len())));
    }
    if set.metadata.deletion_timestamp.is_some() {
        return (Attention::Busy, "Being deleted".into());
    }
    if is_new(set) {
        return (Attention::Busy, "Not generated yet".into());
    }
    (Attention::Fine, String::new())
}

/// Whether no controller has reported on the set.
pub fn is_new(set: &ApplicationSet) -> bool {
    set.status.as_ref().is_none_or(|status| status.conditions.is_empty())
}

/// The condition that says why the set's last pass failed.
pub fn error(set: &ApplicationSet) -> Option<&SetCondition> {
    set.status.as_ref()?.conditions.iter().find(|it| it.kind == "ErrorOccurred" && it.status == "True")
}

/// All that an approval would let go, and the earliest time that it may name. `None` if none is awaited.
pub fn open_question(set: &ApplicationSet) -> Option<(Time, Vec<Loss>)> {
    let questions = [Hold::saved(set)?.question(set)];
    let (since, losses) = (questions[0].since, AtStake::of(&set.metadata).with(&questions));
    let is_answered = Receipt::after(&set.metadata, &questions).covers_all(since, &losses);
    (!is_answered).then_some((since, losses))
}

/// Whether the set no longer generates this app, and waits for an approval to delete it.
pub fn holds(set: &ApplicationSet, app: &str) -> bool {
    let mut rows = set.status.iter().flat_map(|it| &it.resources);
    rows.any(|row| row.requires_deletion_confirmation && row.name == app) && open_question(set).is_some()
}

/// What a broken set means for an app of it. After some errors the set still writes the apps that it can.
pub fn effect_of_error(set: &ApplicationSet) -> &'static str {
    let mut conditions = set.status.iter().flat_map(|it| &it.conditions);
    let has_generated = conditions.any(|it| it.kind == "ParametersGenerated" && it.status == "True");
    if has_generated { "may be no longer updated" } else { "is no longer updated" }
}

/// Adds to an app's summary what its set is doing to it. It changes nothing of another set's app, or of a broken one.
pub fn overlay(app: &mut Summary, set: &ApplicationSet) {
    let is_member = app.namespace == set.namespace() && app.set.as_deref() == Some(set.name());
    if !is_member || app.attention == Attention::Broken {
        return;
    }
    let note = if holds(set, &app.name) {
        format!("Its set {} no longer generates it, and deleting it needs approval", set.name())
    } else if error(set).is_some() {
        format!("Its set {} is broken, so it {}", set.name(), effect_of_error(set))
    } else {
        return;
    };
    app.attention = Attention::Waiting;
    app.note = if app.note.is_empty() { note } else { format!("{note}. {}", app.note) };
}

#[cfg(test)]
pub(crate) mod sample {
    use serde_json::{Value, json};

    use crate::api::ApplicationSet;

    pub const ASKED: &str = "2026-01-01T00:00:00Z";

    fn with(kind: &str, message: &str, rows: Value) -> ApplicationSet {
        let condition =
            json!({"type": kind, "status": "True", "reason": "Why", "message": message, "lastTransitionTime": ASKED});
        let status = serde_json::from_value(json!({"conditions": [condition], "resources": rows})).unwrap();
        ApplicationSet { status: Some(status), ..crate::appset::sample::set(json!({})) }
    }

    /// The set `all`, whose template fails.
    pub fn broken() -> ApplicationSet {
        with("ErrorOccurred", "no key nmae", json!([{"name": "web"}]))
    }

    /// The set `all`, which has the app `db`, and holds back the deletion of `web`.
    pub fn holding() -> ApplicationSet {
        let rows = json!([{"name": "db"}, {"name": "web", "requiresDeletionConfirmation": true}]);
        with("PruneGuardWarning", "It has data. Held back: web", rows)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::sample::{ASKED, broken, holding};
    use super::*;
    use crate::manifest::annotation::DELETION_APPROVED;
    use crate::sync::sample::app;

    fn overlaid(name: &str, owner: &str, attention: Attention, set: &ApplicationSet) -> (Attention, String) {
        let (name, owner, base) = (name.into(), Some(owner.into()), Summary::of(&app(json!({}))));
        let mut app = Summary { name, set: owner, attention, note: String::new(), ..base };
        overlay(&mut app, set);
        (app.attention, app.note)
    }

    #[test]
    fn a_set_is_broken_by_an_error_and_busy_until_its_first_report() {
        let summary = SetSummary::of(&broken());
        assert_eq!((summary.attention, summary.note.as_str()), (Attention::Broken, "no key nmae"));
        assert_eq!(SetSummary::of(&crate::appset::sample::set(json!({}))).attention, Attention::Busy);
    }

    #[test]
    fn a_hold_waits_until_an_approval_that_is_no_older_than_it() {
        let awaited = |time: &str| {
            let mut set = holding();
            set.metadata.annotations = Some([(DELETION_APPROVED.into(), time.into())].into());
            Vec::from_iter(SetSummary::of(&set).awaiting_approval.into_iter().map(|it| it.name))
        };
        assert_eq!(awaited("2020-01-01T00:00:00Z"), ["web"]);
        assert!(awaited(ASKED).is_empty());
    }

    #[test]
    fn only_the_apps_that_a_sets_trouble_touches_are_waiting() {
        let (attention, note) = overlaid("web", "all", Attention::Fine, &broken());
        assert!(attention == Attention::Waiting && note.ends_with("it is no longer updated"), "{note}");
        assert_eq!(overlaid("web", "all", Attention::Fine, &holding()).0, Attention::Waiting);
        assert_eq!(overlaid("db", "all", Attention::Fine, &holding()).0, Attention::Fine);
        assert_eq!(overlaid("web", "other", Attention::Fine, &broken()).0, Attention::Fine);
        assert_eq!(overlaid("web", "all", Attention::Broken, &broken()).0, Attention::Broken);
    }
}
