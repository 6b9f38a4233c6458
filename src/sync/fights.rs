//! Notices when self-heal and another controller keep undoing each other.

use std::collections::BTreeMap;
use std::time::Duration;

use super::inventory::Entry;
use crate::api::{Condition, ConditionType, Reason};
use crate::base::Time;
use crate::manifest::Key;

const WINDOW: Duration = Duration::from_secs(600);
const ROUNDS: usize = 3;

/// The recent self-heals of each field.
#[derive(Default)]
pub struct Fights(BTreeMap<(Key, String), Rounds>);

#[derive(Default)]
struct Rounds {
    times: Vec<Time>,
    manager: Option<String>,
}

impl Fights {
    pub fn note_heal<'a>(&mut self, healed: impl Iterator<Item = &'a Entry>, now: Time) {
        for entry in healed {
            for difference in &entry.differences {
                let rounds = self.0.entry((entry.key().clone(), difference.pointer.clone())).or_default();
                rounds.times.push(now);
                rounds.manager.clone_from(&difference.manager);
            }
        }
    }

    /// The warnings, and when to look again.
    pub fn warnings(&mut self, now: Time) -> (Vec<Condition>, Option<Time>) {
        self.0.retain(|_, rounds| {
            rounds.times.retain(|time| now.since(*time) < WINDOW);
            !rounds.times.is_empty()
        });
        let fights = || self.0.iter().filter(|(_, rounds)| rounds.times.len() >= ROUNDS);
        let warnings = fights().map(|((key, pointer), rounds)| {
            let manager = rounds.manager.as_deref().unwrap_or("Something");
            let what =
                &format!("{manager} keeps changing {pointer} of {}, and self-heal keeps undoing it", key.describe());
            let (group, kind, name) = (key.group(), key.kind(), key.name());
            let rule = &format!("{{group: \"{group}\", kind: {kind}, name: {name}, jsonPointers: [\"{pointer}\"]}}");
            let message = String::from(Reason::Fight { what, rule });
            Condition::new(ConditionType::FieldConflictWarning, message)
        });
        (warnings.collect(), fights().filter_map(|(_, rounds)| Some(rounds.times.first()?.after(WINDOW))).min())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::compare::Difference;
    use crate::manifest::sample::object;
    use crate::sync::sample::inventory;

    #[test]
    fn the_third_heal_in_ten_minutes_is_a_fight() {
        let mut drifted = inventory(&[object("Deployment", "web", &[])], &[]);
        drifted.entries[0].differences =
            vec![Difference { pointer: "/spec/replicas".into(), manager: Some("hpa".into()) }];
        let mut fights = Fights::default();
        for (second, warnings) in [(0, 0), (10, 0), (20, 1)] {
            fights.note_heal(drifted.entries.iter(), Time::from_unix(second));
            assert_eq!(fights.warnings(Time::from_unix(second)).0.len(), warnings);
        }
        let (warnings, until) = fights.warnings(Time::from_unix(30));
        assert!(warnings[0].message.starts_with("hpa keeps changing /spec/replicas of Deployment prod/web"));
        assert!(fights.warnings(until.unwrap()).0.is_empty());
    }
}
