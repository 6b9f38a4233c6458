//! Editing a status: its conditions, its size, and the patch that stores it.

use serde_json::{Map, Value};

use crate::api::{ApplicationStatus, Condition, ConditionType, HealthStatus};
use crate::base::{Time, text};

/// etcd takes 1.5 MiB. The rest is for the spec and the metadata.
const SIZE_LIMIT: usize = 900 * 1024;
const MESSAGE_LIMIT: usize = 4096;
const CONDITIONS_OF_A_TYPE: usize = 20;

/// Replaces all conditions of these types. One whose message is unchanged keeps its time.
pub fn set_conditions(status: &mut ApplicationStatus, types: &[ConditionType], mut new: Vec<Condition>, now: Time) {
    new.sort_by(|a, b| (a.kind, &a.message).cmp(&(b.kind, &b.message)));
    new.dedup();
    let mut all: Vec<Condition> = status.conditions.iter().filter(|old| !types.contains(&old.kind)).cloned().collect();
    for group in new.chunk_by(|a, b| a.kind == b.kind) {
        let hidden = group.len().saturating_sub(CONDITIONS_OF_A_TYPE);
        let rest = (hidden > 0).then(|| Condition::new(group[0].kind, format!("and {hidden} more like these")));
        for mut condition in group.iter().take(CONDITIONS_OF_A_TYPE).cloned().chain(rest) {
            text::shorten(&mut condition.message, MESSAGE_LIMIT);
            let old =
                status.conditions.iter().find(|old| old.kind == condition.kind && old.message == condition.message);
            let time = condition.last_transition_time.or(old.and_then(|old| old.last_transition_time));
            all.push(Condition { last_transition_time: time.or(Some(now)), ..condition });
        }
    }
    all.sort_by(|a, b| (a.kind, &a.message).cmp(&(b.kind, &b.message)));
    status.conditions = all;
}

/// Sets or clears the one condition of a type.
pub fn set_condition(status: &mut ApplicationStatus, kind: ConditionType, message: Option<String>, now: Time) {
    set_conditions(status, &[kind], message.map(|it| Condition::new(kind, it)).into_iter().collect(), now);
}

pub fn set_health(status: &mut ApplicationStatus, health: HealthStatus, now: Time) {
    if status.health.status != Some(health) {
        (status.health.status, status.health.last_transition_time) = (Some(health), Some(now));
    }
}

/// Shortens messages until the status can be stored. Rows are never dropped: they are the app's memory.
pub fn fit(status: &mut ApplicationStatus) {
    for limit in [MESSAGE_LIMIT, 512, 64, 0] {
        let healths = status.resources.iter_mut().filter_map(|row| row.health.as_mut());
        healths.for_each(|health| text::shorten(&mut health.message, limit));
        if let Some(state) = &mut status.operation_state {
            text::shorten(&mut state.message, MESSAGE_LIMIT);
            let rows = state.sync_result.iter_mut().flat_map(|result| &mut result.resources);
            rows.for_each(|row| text::shorten(&mut row.message, limit));
        }
        if serde_json::to_vec(status).is_ok_and(|json| json.len() <= SIZE_LIMIT) {
            return;
        }
    }
}

/// The merge patch that turns `old` into `new`. What `new` lacks is nulled, so that nothing stale survives.
pub fn merge_patch(old: &Value, new: Value) -> Value {
    let (Value::Object(old), Value::Object(_)) = (old, &new) else { return new };
    let mut patch: Map<String, Value> =
        old.keys().filter(|it| new.get(it).is_none()).map(|it| (it.clone(), Value::Null)).collect();
    let Value::Object(new) = new else { return new };
    for (name, value) in new {
        match old.get(&name) {
            Some(before) if *before == value => {}
            Some(before) => drop(patch.insert(name, merge_patch(before, value))),
            None => drop(patch.insert(name, value)),
        }
    }
    patch.into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::api::{OperationState, ResourceResult, SyncResult};

    #[test]
    fn an_unchanged_condition_keeps_its_time_and_other_types_stay() {
        let mut status = ApplicationStatus::default();
        set_condition(&mut status, ConditionType::SyncError, Some("a".into()), Time::from_unix(1));
        set_condition(&mut status, ConditionType::ComparisonError, Some("b".into()), Time::from_unix(2));
        set_condition(&mut status, ConditionType::SyncError, Some("a".into()), Time::from_unix(3));
        let seen: Vec<_> =
            status.conditions.iter().map(|it| (it.message.as_str(), it.last_transition_time.unwrap().unix())).collect();
        assert_eq!(seen, [("b", 2), ("a", 1)]);
    }

    #[test]
    fn a_huge_status_loses_words_and_no_rows() {
        let resources = vec![ResourceResult { message: "x".repeat(5000), ..Default::default() }; 2000];
        let state =
            OperationState { sync_result: Some(SyncResult { resources, ..Default::default() }), ..Default::default() };
        let mut status = ApplicationStatus { operation_state: Some(state), ..Default::default() };
        fit(&mut status);
        assert!(json!(status).to_string().len() <= SIZE_LIMIT);
        assert_eq!(status.operation_state.unwrap().results().len(), 2000);
    }

    fn tree() -> impl Strategy<Value = Value> {
        (0..3).prop_map(Value::from).prop_recursive(3, 20, 3, |inner| {
            prop::collection::btree_map("[a-c]", inner, 0..4).prop_map(|fields| json!(fields))
        })
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn the_patch_leads_from_old_to_new(mut old in tree(), new in tree()) {
            let patch = merge_patch(&old, new.clone());
            json_patch::merge(&mut old, &patch);
            prop_assert_eq!(old, new);
        }
    }
}
