//! Takes secrets out of a draft's messages, on their way to the status, Events, the log and notifications.

use std::collections::HashSet;

use super::draft::Draft;
use crate::api::{ApplicationStatus, ConditionType, ResultCode};
use crate::base::mask::Masker;
use crate::controller::events::AppEvent;

/// It costs next to nothing unless the draft says something new.
pub fn mask_draft(draft: &mut Draft, masker: impl FnOnce(&Draft) -> Masker) {
    let known: HashSet<&str> = messages(&draft.saved.status).collect();
    if draft.events.is_empty() && messages(&draft.app.status).all(|it| known.contains(it)) {
        return;
    }
    let masker = masker(draft);
    draft.events.iter_mut().filter_map(AppEvent::failure).for_each(|text| masker.apply(text));
    mask_status(&mut draft.app.status, &draft.saved.status, &masker);
}

fn messages(status: &ApplicationStatus) -> impl Iterator<Item = &str> {
    let conditions = status.conditions.iter().map(|it| &it.message);
    let healths = status.resources.iter().filter_map(|row| Some(&row.health.as_ref()?.message));
    let states = status.operation_state.iter();
    let operation = states.flat_map(|state| state.results().iter().map(|row| &row.message).chain([&state.message]));
    conditions.chain(healths).chain(operation).map(String::as_str)
}

/// Each pass words its findings anew. Once masked they must equal those that were saved, or every pass would write.
///
/// What says why an object is not pruned is left alone: it only names objects, and later passes read it back.
fn mask_status(status: &mut ApplicationStatus, saved: &ApplicationStatus, masker: &Masker) {
    let known: HashSet<&str> = messages(saved).collect();
    let mask = |message: &mut String| {
        if !known.contains(message.as_str()) {
            masker.apply(message);
        }
    };
    let mut has_changed = false;
    for condition in status.conditions.iter_mut().filter(|it| it.kind != ConditionType::PruneGuardWarning) {
        let unmasked = condition.message.clone();
        mask(&mut condition.message);
        if condition.message != unmasked {
            let same = saved.conditions.iter().find(|it| it.kind == condition.kind && it.message == condition.message);
            condition.last_transition_time = same.map_or(condition.last_transition_time, |it| it.last_transition_time);
            has_changed = true;
        }
    }
    if has_changed {
        status.conditions.sort_by(|a, b| (a.kind, &a.message).cmp(&(b.kind, &b.message)));
        status.conditions.dedup();
    }
    status.resources.iter_mut().filter_map(|row| row.health.as_mut()).for_each(|health| mask(&mut health.message));
    if let Some(state) = &mut status.operation_state {
        mask(&mut state.message);
        let rows = state.sync_result.iter_mut().flat_map(|result| &mut result.resources);
        rows.filter(|row| row.status != Some(ResultCode::PruneSkipped)).for_each(|row| mask(&mut row.message));
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::Condition;
    use crate::base::Time;
    use crate::sync::status::set_conditions;

    fn masker() -> Masker {
        let mut masker = Masker::default();
        masker.add("hunter2");
        masker
    }

    #[test]
    fn every_message_of_a_status_is_masked() {
        let row = json!({"group": "", "version": "v1", "kind": "Pod", "namespace": "", "name": "a",
            "message": "bad hunter2", "health": {"message": "bad hunter2"}});
        let state = json!({"operation": {}, "phase": "Failed", "startedAt": Time::from_unix(1),
            "message": "bad hunter2", "syncResult": {"revision": "", "resources": [row]}});
        let conditions = json!([{"type": "SyncError", "message": "bad hunter2"}]);
        let all = json!({"conditions": conditions, "resources": [row], "operationState": state});
        let mut status = crate::sync::sample::app(json!({"status": all})).status;
        mask_status(&mut status, &ApplicationStatus::default(), &masker());
        assert_eq!(Vec::from_iter(messages(&status)), ["bad ++++++++"; 4]);
    }

    #[test]
    fn the_same_findings_give_the_same_status_at_the_next_pass() {
        let pass = |saved: &ApplicationStatus, now: i64| {
            let (mut status, kind) = (saved.clone(), ConditionType::DryRunWarning);
            let found = ["hunter2 is bad", "a is bad"].map(|message| Condition::new(kind, message));
            set_conditions(&mut status, &[kind], found.into(), Time::from_unix(now));
            mask_status(&mut status, saved, &masker());
            status
        };
        let first = pass(&ApplicationStatus::default(), 1);
        assert_eq!(pass(&first, 2), first);
    }
}
