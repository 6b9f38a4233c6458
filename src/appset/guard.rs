//! The prune guard for sets: an Application that would take data with it, or is one of many, waits for an approval.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::generators;
use crate::api::{Application, ApplicationSet, Reason};
use crate::base::{Time, text};
use crate::manifest::annotation::DELETION_APPROVED;
use crate::manifest::{Key, Object};
use crate::sync::approval::{AtStake, Question, Receipt};
use crate::sync::cascade;
use crate::sync::gate::{self, Cause, Facts, Loss, Verdict};
use crate::sync::guard;
use crate::sync::options::{Options, Propagation::Background, SyncOption};

/// The type of the condition that tells of a hold.
pub(super) const WARNING: &str = "PruneGuardWarning";
const LOSS: &str = "These Applications are no longer generated, but deleting them would delete what may hold data";
const SWEEPING: &str = "The set no longer generates";

/// Deletions that wait for an approval. It is saved as the warning, and as flags in `status.resources`.
#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub since: Time,
    pub reason: String,
    pub apps: BTreeSet<String>,
}

/// The apps that a set no longer generates, and that the guard covers.
pub struct Surplus<'a> {
    pub set: &'a ApplicationSet,
    pub apps: &'a [&'a Arc<Application>],
    /// The same apps, as the objects that the deletion gate judges.
    pub doomed: &'a [Object],
    /// How many apps the set does generate.
    pub generated: usize,
}

impl Hold {
    /// The hold in the set's status.
    pub fn saved(set: &ApplicationSet) -> Option<Self> {
        let status = set.status.as_ref()?;
        let warning = status.conditions.iter().find(|it| it.kind == WARNING)?;
        let held = status.resources.iter().filter(|row| row.requires_deletion_confirmation);
        Some(Self {
            since: warning.last_transition_time?,
            reason: guard::saved_reason(&warning.message).into(),
            apps: held.map(|row| row.name.clone()).collect(),
        })
    }

    /// The same hold, on those of its apps that are left.
    pub fn narrowed(mut self, left: &BTreeSet<String>) -> Option<Self> {
        self.apps.retain(|it| left.contains(it));
        (!self.apps.is_empty()).then_some(self)
    }

    pub fn question(&self, set: &ApplicationSet) -> Question {
        let keys = self.apps.iter().map(|name| Key::new("argoproj.io", "Application", set.namespace(), name));
        Question { since: self.since, is_asked: true, keys: keys.collect() }
    }

    pub(super) fn message(&self, set: &ApplicationSet) -> String {
        let AtStake { objects, more } = AtStake::of(&set.metadata);
        let detail = &format!(
            "{}{}. To delete them, run: kubectl -n {} annotate --overwrite applicationset {} \
             {DELETION_APPROVED}=$(date -u +%Y-%m-%dT%H:%M:%SZ)",
            text::list(&self.apps, 30),
            guard::going_along(&objects, more),
            set.namespace(),
            set.name(),
        );
        Reason::Held { reason: &self.reason, detail }.into()
    }
}

impl Surplus<'_> {
    /// The gate's verdict, and the hold on the apps that need an approval, whether or not they have one.
    pub fn judge(&self, facts: &Facts, now: Time) -> (Verdict, Option<Hold>) {
        let (saved, receipt) = (Hold::saved(self.set), Receipt::of(&self.set.metadata));
        let (many, reason) = self.sweeping(facts, saved.as_ref()).unwrap_or_else(|| (HashSet::new(), LOSS.into()));
        let is_sweeping = |key: &Key| many.contains(key.name());
        let verdict = |approves: gate::Approves| {
            gate::verdict(self.doomed, Background, Cause::Surplus { is_sweeping: &is_sweeping, approves }, facts)
        };
        let unasked = verdict(&|_| false).permit;
        let held = self.doomed.iter().filter(|it| !unasked.covers(it));
        let apps: BTreeSet<String> = held.map(|it| it.key().name().to_owned()).collect();
        let approves = |loss: &Loss| saved.as_ref().is_some_and(|it| receipt.covers(it.since, loss));
        // A hold that gains an app starts anew, so that an earlier approval does not cover it.
        let since = saved.as_ref().filter(|it| apps.is_subset(&it.apps)).map_or(now, |it| it.since);
        (verdict(&approves), (!apps.is_empty()).then_some(Hold { since, reason, apps }))
    }

    /// If too many apps would go at once: their names, and the reason to show. An app whose objects all pass to
    /// other apps does not count.
    fn sweeping(&self, facts: &Facts, saved: Option<&Hold>) -> Option<(HashSet<&str>, String)> {
        let cascading: HashSet<String> =
            facts.losses(self.doomed, Background).into_iter().filter_map(|it| it.app).collect();
        let counts = |app: &&&Arc<Application>| {
            cascading.contains(app.name()) && !app.spec.sync_policy.automated.as_ref().is_some_and(|it| it.allow_empty)
        };
        let mut names: HashSet<&str> = self.apps.iter().filter(counts).map(|it| it.name()).collect();
        let (count, all) = (names.len(), self.apps.len() + self.generated);
        // A folder that was moved looks just like this, however few apps there are.
        let discovers = generators::discovers(&self.set.spec);
        if guard::is_most(count, all) || (self.generated == 0 && count > 1 && discovers) {
            return Some((names, format!("{SWEEPING} {count} of its {all} Applications")));
        }
        let earlier = saved.filter(|it| it.reason.starts_with(SWEEPING))?;
        names.retain(|it| earlier.apps.contains(*it));
        (!names.is_empty()).then(|| (names, earlier.reason.clone()))
    }
}

/// Whether deleting the app does more than remove it, and it has not opted out of the guard.
pub fn covers(app: &Application) -> bool {
    cascade::stages(app).next().is_some() && !Options(&app.spec.sync_policy.sync_options).has(SyncOption::NoPruneGuard)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::appset::sample::set;
    use crate::appset::status;
    use crate::settings::Tracking;
    use crate::sync::gate::{Fact, Takes};
    use crate::sync::sample::app;

    fn object(api: &str, kind: &str, namespace: &str, name: &str) -> Object {
        let metadata = json!({"namespace": namespace, "name": name, "uid": format!("{kind}{name}")});
        Object::new(&json!({"apiVersion": api, "kind": kind, "metadata": metadata})).unwrap()
    }

    /// Each app has one object of this kind. Returns the apps that may go, and the hold.
    fn judge(set: &mut ApplicationSet, kinds: &[&str], generated: usize, now: i64) -> (usize, Option<Hold>) {
        let (mut facts, mut apps, mut doomed) = (Facts::default(), Vec::new(), Vec::new());
        for (number, kind) in kinds.iter().enumerate() {
            let (name, fact) = (format!("a{number}"), |it: &Object| Fact::of(it, &"".into(), &Tracking::default()));
            let takes = Takes::App { instance: name.clone(), cascade: Some("".into()), keeps_by_default: false };
            doomed.push(object("argoproj.io/v1alpha1", "Application", set.namespace(), &name));
            facts.add([Fact { takes, ..fact(&doomed[number]) }]);
            facts.add([Fact { app: Some(name.clone()), ..fact(&object("v1", kind, "prod", &name)) }]);
            apps.push(Arc::new(app(json!({"metadata": {"name": name}}))));
        }
        let surplus = Surplus { set, apps: &Vec::from_iter(&apps), doomed: &doomed, generated };
        let (verdict, hold) = surplus.judge(&facts, Time::from_unix(now));
        AtStake::record(&mut set.metadata, verdict.spared);
        set.status = Some(status::report(set, &apps, None, hold.as_ref(), Time::from_unix(now)));
        (doomed.iter().filter(|it| verdict.permit.covers(it)).count(), hold)
    }

    const CLAIM: &str = "PersistentVolumeClaim";

    #[test]
    fn only_the_app_with_data_is_held_and_the_warning_names_the_data() {
        let mut set = set(json!({}));
        let (permitted, hold) = judge(&mut set, &["ConfigMap", CLAIM], 9, 10);
        assert_eq!((permitted, Hold::saved(&set)), (1, hold.clone()));
        let message = hold.unwrap().message(&set);
        assert!(message.contains("Held back: a1. With them would go: PersistentVolumeClaim prod/a1."), "{message}");
    }

    #[test]
    fn most_of_the_apps_are_held_and_stay_so_when_the_set_grows() {
        let maps = ["ConfigMap"; 5];
        assert_eq!(judge(&mut set(json!({})), &maps, 5, 10).0, 5);
        assert_eq!(judge(&mut set(json!({})), &maps[1..], 1, 10).0, 4);
        let mut set = set(json!({}));
        assert_eq!(judge(&mut set, &maps, 4, 10).0, 0);
        assert_eq!(judge(&mut set, &maps, 20, 20).1.unwrap().since.unix(), 10);
    }

    #[test]
    fn a_git_generator_that_finds_nothing_is_held_however_few_apps_it_had() {
        let mut set = set(json!({}));
        set.spec.generators = vec![json!({"git": {"repoURL": "file:///r"}})];
        assert_eq!(judge(&mut set, &["ConfigMap"; 2], 0, 10).0, 0);
    }

    #[test]
    fn an_approval_counts_for_the_hold_that_it_followed_only() {
        let mut set = set(json!({}));
        let question = judge(&mut set, &[CLAIM], 9, 10).1.unwrap().question(&set);
        let annotations = set.metadata.annotations.get_or_insert_default();
        annotations.insert(DELETION_APPROVED.into(), Time::from_unix(9999).to_string());
        Receipt::settle(&mut set.metadata, &[question]);
        assert_eq!(judge(&mut set, &[CLAIM, CLAIM], 9, 20).0, 1);
    }
}
