//! Finds the change that came before a fault.

use std::time::Duration;

use super::entry::{Change, Entry, FieldChange, Kind, ObjectChange};
use crate::api::{Application, ConditionType, HealthStatus};
use crate::base::{Time, text};
use crate::explain::revision;
use crate::explain::why::{Cause, Evidence, Why};

/// A change that was followed by this long without the fault is no suspect.
const LONGEST_DELAY: Duration = Duration::from_secs(24 * 3600);
/// A fault can show in the status a moment before the write that caused it is recorded.
const RECORDING_DELAY: Duration = Duration::from_secs(1);
const LONGEST_VALUE: usize = 120;

/// Whether this is a fault of a workload, a hook or an object's health.
pub fn may_follow_a_change(cause: Cause) -> bool {
    use Cause::*;
    let of_pod = matches!(cause, ImagePull | CrashLoop | OutOfMemory | MissingConfig | Unschedulable | NotReady);
    let of_start = matches!(cause, CannotStart | PodFailed | QuotaExceeded | PodsRefused | VolumePending);
    of_pod || of_start || matches!(cause, Unhealthy | ObjectNotReady | ChildUnhealthy | HookFailed)
}

/// The last change before the fault began, and the last one since. `entries` are newest first.
pub fn evidence(app: &Application, why: &Why, entries: &[Entry]) -> Vec<Evidence> {
    let changes = || entries.iter().filter_map(|entry| Some((entry, likeliest(entry, why)?)));
    let note = |text| Evidence { object: None, text, lines: Vec::new() };
    let Some(began) = began(app, why.cause) else {
        let last = changes().next().map(|(entry, change)| (entry.at, clause(entry, change)));
        return Vec::from_iter(last.map(|(at, clause)| note(format!("At {at}, {clause}"))));
    };
    let is_before = |entry: &Entry| entry.at <= began.after(RECORDING_DELAY);
    let mut evidence = Vec::new();
    if let Some((entry, change)) = changes().find(|(entry, _)| is_before(entry)) {
        let delay = began.since(entry.at);
        if delay <= LONGEST_DELAY {
            evidence.push(note(format!("This began {} after {}", span(delay), clause(entry, change))));
        }
    }
    if let Some((entry, change)) = changes().find(|(entry, _)| !is_before(entry)) {
        evidence.push(note(format!("Since this began, {}", clause(entry, change))));
    }
    evidence
}

fn began(app: &Application, cause: Cause) -> Option<Time> {
    let status = &app.status;
    if cause == Cause::HookFailed {
        return status.operation_state.as_ref()?.finished_at;
    }
    if let Some(warning) = status.conditions.iter().find(|it| it.kind == ConditionType::PodWarning) {
        return warning.last_transition_time;
    }
    match status.health.status? {
        HealthStatus::Progressing | HealthStatus::Degraded => status.health.last_transition_time,
        _ => None,
    }
}

/// An update before anything else, and then one of an object that the answer names. A heal counts only for those.
fn likeliest<'a>(entry: &'a Entry, why: &Why) -> Option<&'a ObjectChange> {
    let is_named = |change: &ObjectChange| {
        let name = change.object.key().describe();
        let goes_on = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || c == '-');
        why.summary.split(&name).skip(1).any(|rest| !goes_on(rest))
            || why.evidence.iter().any(|it| it.object.as_ref() == Some(&change.object))
    };
    let changes = entry.changes.iter().filter(|change| entry.kind != Kind::Heal || is_named(change));
    // A hook is deleted and created again in each sync, and only its creation runs anything.
    let is_made_again = |change: &ObjectChange| {
        change.change == Change::Delete
            && entry.changes.iter().any(|it| it.change == Change::Create && it.object == change.object)
    };
    changes.min_by_key(|it| (it.change != Change::Update, !is_named(it), is_made_again(it), it.change))
}

/// `commit 1a2b3c4 changed the image of Deployment prod/web from a to b`.
fn clause(entry: &Entry, change: &ObjectChange) -> String {
    let revisions = revision::list(&entry.revisions);
    let actor = match (entry.kind, entry.revisions.as_slice()) {
        (Kind::Heal, _) => "a heal".into(),
        (_, []) => "a sync".into(),
        (Kind::Rollback, _) => format!("the rollback to {revisions}"),
        (_, [one]) if revision::is_sha(one) => format!("commit {revisions}"),
        _ => format!("the sync to {revisions}"),
    };
    let object = change.object.key().describe();
    let is_image = |field: &FieldChange| field.pointer.ends_with("/image");
    let telling = change.fields.iter().min_by_key(|it| (!is_image(it), it.pointer.contains("/metadata/")));
    let clause = match telling {
        None => format!("{actor} {} {object}", change.change.verb()),
        Some(field) => {
            let what = if is_image(field) { "the image" } else { &field.pointer };
            let [mut old, mut new] = field.shown();
            [&mut old, &mut new].into_iter().for_each(|value| text::shorten(value, LONGEST_VALUE));
            let values = if old == new { String::new() } else { format!(" from {old} to {new}") };
            format!("{actor} changed {what} of {object}{values}")
        }
    };
    clause.replace(char::is_control, " ")
}

fn span(length: Duration) -> String {
    match length.as_secs() {
        seconds @ 0..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3600),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    const BEGAN: i64 = 1_000_000;

    fn entry(kind: &str, seconds: i64, name: &str) -> Entry {
        let fields = json!([{"pointer": "/spec/replicas"}, {"pointer": "/spec/image", "old": "a", "new": "b"}]);
        let change = |name| json!({"object": {"kind": "Deployment", "name": name}, "fields": fields});
        let (at, changes) = (Time::from_unix(BEGAN + seconds), [change("we"), change(name)]);
        from_value(json!({"kind": kind, "at": at, "revisions": ["1a2b3c4d".repeat(5)], "changes": changes})).unwrap()
    }

    fn said(entries: &[Entry]) -> Vec<String> {
        let mut app = Application::default();
        app.status.health.status = Some(HealthStatus::Degraded);
        app.status.health.last_transition_time = Some(Time::from_unix(BEGAN));
        let summary = "Deployment web keeps crashing.".into();
        let why = Why { cause: Cause::CrashLoop, summary, evidence: Vec::new(), next: Vec::new() };
        evidence(&app, &why, entries).into_iter().map(|it| it.text).collect()
    }

    #[test]
    fn the_last_change_before_a_fault_is_named_but_not_a_heal_of_something_else() {
        let entries = [entry("Heal", -5, "db"), entry("Sync", -40, "web"), entry("Sync", -90, "web")];
        let expected = "This began 40 s after commit 1a2b3c4 changed the image of Deployment web from a to b";
        assert_eq!(said(&entries), [expected]);
    }

    #[test]
    fn neither_an_old_change_nor_a_later_one_is_blamed() {
        let entries = [entry("Heal", 60, "web"), entry("Sync", -200_000, "web")];
        assert_eq!(said(&entries), ["Since this began, a heal changed the image of Deployment web from a to b"]);
    }
}
