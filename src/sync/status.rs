//! Editing a status: its conditions and its health.

use crate::api::{ApplicationStatus, Condition, ConditionType, HealthStatus};
use crate::base::{Time, text};

pub(super) const MESSAGE_LIMIT: usize = 4096;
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

#[cfg(test)]
mod tests {
    use super::*;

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
}
