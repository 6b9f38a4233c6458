//! What people have decided about an app: its pause, its rollback and their approvals, as conditions and in the journal.

use crate::api::{Application, ConditionType, Reason};
use crate::base::Time;
use crate::controller::journal::{Record, pauses};
use crate::engine::requeue::Requeue;
use crate::explain::journal::Kind;
use crate::explain::revision;
use crate::manifest::annotation::{ASKED_BY, PAUSE};
use crate::sync::approval::Receipt;
use crate::sync::pause::Pause;
use crate::sync::rollback::Rollback;
use crate::sync::{questions, status};

/// Brings the conditions up to date, and drops a pause that has run out. Returns when the pause ends.
pub fn post(app: &mut Application, now: Time) -> Requeue {
    let pause = Pause::of(app, now);
    if pause.is_none() && app.annotation(PAUSE).is_some_and(|it| it.starts_with('{')) {
        app.annotate(PAUSE, None);
    }
    app.annotate(ASKED_BY, None);
    status::set_condition(&mut app.status, ConditionType::PauseWarning, pause.as_ref().map(Pause::describe), now);
    let held = Rollback::holding(app).map(|rollback| {
        let at = rollback.deployment(app).map(|it| revision::list(it.all_revisions())).unwrap_or_default();
        let (what, name) = (rollback.describe(), app.name());
        format!("{what}, at {at}. It stays there until Git renders differently, or you run: skiff resume {name}")
    });
    if held.is_some() || says_held(app) {
        status::set_condition(&mut app.status, ConditionType::RollbackWarning, held, now);
    }
    Requeue::at(pause.and_then(|it| it.until))
}

/// The same condition also says why an automatic rollback was not made.
fn says_held(app: &Application) -> bool {
    let warning = app.status.condition(ConditionType::RollbackWarning);
    warning.is_some_and(|it| !matches!(Reason::parse(&it.message), Some(Reason::NotRolledBack { .. })))
}

/// The journal's records of a save that turned `old` into `new`. They follow the status, so a restart repeats none.
pub fn records(old: &Application, new: &Application) -> Vec<Record> {
    let asker = old.annotation(ASKED_BY).unwrap_or_default();
    let record = |kind, by: &str, note: String| Record { note, ..Record::new(kind, by.to_owned()) };
    let mut records = pauses::saved(old, new);
    if says_held(old) && !says_held(new) {
        let why = if Rollback::saved(new).is_some() { "" } else { ", since Git renders differently" };
        records.push(record(Kind::Resume, asker, format!("The rollback has ended{why}")));
    }
    let (before, now) = (Receipt::of(&old.metadata), Receipt::of(&new.metadata));
    if now.approval != before.approval
        && let Some(question) = questions::standing(old).into_iter().find(|it| it.is_asked && now.answers(it.since))
    {
        let objects = crate::base::text::list(question.keys.iter().map(|it| it.describe()), 10);
        records.push(record(Kind::Approval, asker, format!("Approved the deletion of {objects}")));
    }
    records
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sync::sample;

    #[test]
    fn a_pause_is_posted_and_recorded_once_and_goes_when_it_runs_out() {
        let end = Time::now().after(std::time::Duration::from_secs(60));
        let pause = json!({"by": "ann", "until": end}).to_string();
        let asked = sample::app(json!({"metadata": {"annotations": {PAUSE: pause}}}));
        let after = |app: &Application, now| {
            let mut next = app.clone();
            let _ = post(&mut next, now);
            (Vec::from_iter(records(app, &next).into_iter().map(|it| (it.kind, it.by))), next)
        };
        let (first, paused) = after(&asked, Time::now());
        assert_eq!(first, [(Kind::Pause, "ann".to_owned())]);
        assert_eq!(after(&paused, Time::now()).0, []);
        let (last, resumed) = after(&paused, end);
        assert_eq!(last, [(Kind::Resume, String::new())]);
        assert!(resumed.annotation(PAUSE).is_none() && resumed.status.conditions.is_empty());
        assert_eq!(after(&asked, end).0, [first, last].concat(), "it ran out before it was seen");
    }
}
