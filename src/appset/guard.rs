//! The prune guard for sets: an Application that would take data with it is deleted only after an approval.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use crate::api::{Application, ApplicationSet};
use crate::base::{Time, text};
use crate::manifest::Key;
use crate::manifest::annotation::DELETION_APPROVED;
use crate::sync::cascade;
use crate::sync::guard::{self, Consequences};
use crate::sync::options::{NO_PRUNE_GUARD, Options};

/// The type of the condition that tells of a hold.
pub(super) const WARNING: &str = "PruneGuardWarning";

/// Saved as the warning's time and as flags in `status.resources`.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub since: Time,
    pub apps: BTreeSet<String>,
}

impl Hold {
    /// The hold in the set's status.
    pub fn saved(set: &ApplicationSet) -> Option<Self> {
        let status = set.status.as_ref()?;
        let since = status.conditions.iter().find(|it| it.kind == WARNING)?.last_transition_time?;
        let held = status.resources.iter().filter(|row| row.requires_deletion_confirmation);
        Some(Self { since, apps: held.map(|row| row.name.clone()).collect() })
    }

    /// The hold on these apps. One that grows is a new hold, and needs a new approval.
    pub fn on(apps: BTreeSet<String>, set: &ApplicationSet, now: Time) -> Option<Self> {
        let same = Self::saved(set).filter(|saved| apps.is_subset(&saved.apps));
        // An approval from before the hold must not count, even within one second.
        let fresh = if approval(set) == Some(now) { Time::from_unix(now.unix() + 1) } else { now };
        (!apps.is_empty()).then(|| Self { since: same.map_or(fresh, |saved| saved.since), apps })
    }

    /// Whether the set carries an approval that was given for this hold.
    pub fn is_approved(&self, set: &ApplicationSet) -> bool {
        approval(set).is_some_and(|approval| approval >= self.since)
    }

    pub(super) fn message(&self, set: &ApplicationSet, owned: &[Arc<Application>]) -> String {
        let rows = owned.iter().filter(|app| self.apps.contains(app.name())).flat_map(|app| &app.status.resources);
        let data = text::list(rows.map(|row| row.key()).filter(Key::holds_data).map(|key| key.describe()), 10);
        let data = if data.is_empty() { data } else { format!(" (with {data})") };
        format!(
            "These Applications are no longer generated, but deleting them would delete a Namespace or a volume, which \
             may hold data. Held back: {}{data}. To delete them, run: kubectl -n {} annotate --overwrite applicationset {} \
             {DELETION_APPROVED}=$(date -u +%Y-%m-%dT%H:%M:%SZ)",
            text::list(&self.apps, 30),
            set.namespace(),
            set.name(),
        )
    }
}

fn approval(set: &ApplicationSet) -> Option<Time> {
    set.annotation(DELETION_APPROVED)?.parse().ok()
}

/// Whether deleting the app deletes its objects, and it has not opted out of the guard.
pub fn covers(app: &Application) -> bool {
    cascade::propagation(app).is_some() && !Options(&app.spec.sync_policy.sync_options).has(NO_PRUNE_GUARD)
}

/// A Namespace or volume that the app's cascade would reach, be it through an owner or a child Application.
pub fn victim(app: &Application, consequences: &Consequences) -> Option<Key> {
    guard::victim(guard::cascaded(app), consequences, &mut HashSet::new())
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use serde_json::json;

    use super::*;
    use crate::appset::sample::set;
    use crate::appset::status;
    use crate::manifest::annotation::RESOURCES_FINALIZER;
    use crate::sync::sample::app;

    fn holding(group: &str, kind: &str) -> Application {
        let rows = json!([{"group": group, "kind": kind, "namespace": "prod", "name": "x"}]);
        app(json!({"metadata": {"finalizers": [RESOURCES_FINALIZER]}, "status": {"resources": rows}}))
    }

    #[test]
    fn data_is_found_however_it_would_go() {
        let claim = Key::new("", "PersistentVolumeClaim", "prod", "x");
        let owners = HashMap::from([(Key::new("db.io", "Cluster", "prod", "x"), claim.clone())]);
        let find_app = |_: &Key| Some(Arc::new(holding("db.io", "Cluster")));
        let consequences = Consequences { owners: &owners, find_app: &find_app };
        for (group, kind) in [("", "PersistentVolumeClaim"), ("db.io", "Cluster"), ("argoproj.io", "Application")] {
            assert_eq!(victim(&holding(group, kind), &consequences), Some(claim.clone()), "{kind}");
        }
        assert_eq!(victim(&holding("", "ConfigMap"), &consequences), None);
    }

    #[test]
    fn the_warning_names_the_data_of_the_held_apps_only() {
        let (set, owned) = (set(json!({})), [Arc::new(holding("", "PersistentVolumeClaim"))]);
        let message =
            |held: &str| Hold { since: Time::from_unix(0), apps: [held.to_owned()].into() }.message(&set, &owned);
        assert!(message("web").contains("Held back: web (with PersistentVolumeClaim prod/x)."));
        assert!(message("other").contains("Held back: other."));
    }

    #[test]
    fn an_approval_counts_for_the_hold_that_it_followed_only() {
        let (mut set, at) = (set(json!({})), Time::from_unix);
        let hold = Hold::on(BTreeSet::from(["web".into()]), &set, at(10)).unwrap();
        set.status = Some(status::report(&set, &[Arc::new(app(json!({})))], None, Some(&hold), at(10)));
        assert_eq!(Hold::saved(&set), Some(hold.clone()));
        assert!(!hold.is_approved(&set));
        set.metadata.annotations = serde_json::from_value(json!({DELETION_APPROVED: at(20)})).unwrap();
        assert!(Hold::on(hold.apps, &set, at(20)).unwrap().is_approved(&set));
        assert!(!Hold::on(BTreeSet::from(["web".into(), "more".into()]), &set, at(20)).unwrap().is_approved(&set));
    }
}
