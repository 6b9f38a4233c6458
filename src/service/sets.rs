//! What a person can ask about ApplicationSets, and their one request: an approval.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::watch;

use super::{Hidden, Principal, Result, Right, ServiceError, Verb, abilities, approval, refuse};
use crate::api::ApplicationSet;
use crate::base::text;
use crate::cluster::known::application_sets;
use crate::cluster::{ApiError, Call, Pages, Raw, Writer};
use crate::engine::Engine;
use crate::explain::sets::{self, SetSummary};
use crate::explain::why::{self, Why};
use crate::manifest::annotation::DELETION_APPROVED;
use crate::manifest::patch::Patch;
use crate::sync::gate::Loss;

/// Each report of the controller on a set can make a write conflict.
const TRIES: usize = 10;

/// The sets of the installation's namespace. Skiff acts on no others.
pub struct Sets<'a> {
    pub(super) engine: &'a Arc<Engine>,
    pub(super) writer: &'a Writer,
}

impl Sets<'_> {
    /// Reads the sets once, for a process that does not watch them. Without their CRD there are none.
    pub async fn load(&self, who: &Principal) -> Result<Vec<Arc<ApplicationSet>>> {
        let call = Call::get(application_sets().collection(&self.engine.config.namespace));
        let pages = Pages::new(self.engine.client(), call, "ApplicationSets".into());
        let sets: Vec<Arc<ApplicationSet>> = match pages.collect(|raw: Raw| raw.parse().ok().map(Arc::new)).await {
            Err(error) if error.is_not_found() => Vec::new(),
            other => other?,
        };
        self.engine.sets.send_replace(sets.iter().map(|set| (set.name().to_owned(), set.clone())).collect());
        Ok(self.visible(who))
    }

    /// Worst first, then by name.
    pub fn list(&self, who: &Principal) -> Result<Vec<SetSummary>> {
        let mut sets: Vec<SetSummary> = self.visible(who).iter().map(|set| self.summary(who, set)).collect();
        sets.sort_by(|a, b| (a.attention, &a.name).cmp(&(b.attention, &b.name)));
        Ok(sets)
    }

    fn visible(&self, who: &Principal) -> Vec<Arc<ApplicationSet>> {
        let mut sets = Vec::from_iter(self.engine.sets.borrow().values().cloned());
        sets.retain(|set| who.may(self.engine, Right::Set(Verb::Get, set)));
        sets
    }

    /// It lists what awaits approval only for someone whom the policy lets approve it.
    fn summary(&self, who: &Principal, set: &ApplicationSet) -> SetSummary {
        let (mut summary, hidden) = (SetSummary::of(set), Hidden::within(self.engine, who, set));
        summary.apps.retain(|name| !hidden.has_name(name));
        hidden.mask(&mut summary.note);
        summary.conditions.iter_mut().for_each(|it| hidden.mask(&mut it.message));
        if hidden.has_apps() || !who.is_granted(self.engine, Right::Set(Verb::Update, set)) {
            summary.awaiting_approval.clear();
        }
        summary
    }

    /// Signals each time a set is added, changed or removed. It has all sets, so check before showing one.
    pub fn changes(&self, _: &Principal) -> Result<watch::Receiver<BTreeMap<String, Arc<ApplicationSet>>>> {
        Ok(self.engine.sets.subscribe())
    }

    pub fn get(&self, who: &Principal, name: &str) -> Result<Arc<ApplicationSet>> {
        let sets = self.visible(who);
        if let Some(set) = sets.iter().find(|set| set.name() == name) {
            return Ok(set.clone());
        }
        let hint = text::did_you_mean(name, sets.iter().map(|set| set.name()));
        refuse(format!("there is no ApplicationSet {name} in the namespace {}{hint}", self.engine.config.namespace))
    }

    /// The root cause of the set's trouble, if it has any.
    pub async fn why(&self, who: &Principal, name: &str) -> Result<Why> {
        let set = self.get(who, name)?;
        let mut why = why::explain_set(&set, self.engine.client()).await;
        abilities::drop_refused_advice(self.engine, who, &mut why);
        Hidden::within(self.engine, who, &set).mask_why(&mut why);
        Ok(why)
    }

    /// Approves the deletions that wait, unless there are more than were `shown`. Returns the set as it is then.
    pub async fn approve(&self, who: &Principal, name: &str, shown: &[Loss]) -> Result<SetSummary> {
        let seen = self.get(who, name)?;
        let path = application_sets().path(seen.namespace(), name);
        let failed = |error: ApiError| {
            ServiceError::Api(error.during(format_args!("approving the deletions of the set {name}")))
        };
        for _ in 0..TRIES {
            let set: ApplicationSet = self.engine.client().send(Call::get(path.clone())).await.map_err(failed)?;
            if set.metadata.uid != seen.metadata.uid {
                return refuse(format!("the set {name} was deleted and created again; look at it anew"));
            }
            who.require(self.engine, Right::Set(Verb::Update, &set))?;
            // Nobody approves what they cannot be shown.
            if Hidden::within(self.engine, who, &set).has_apps() {
                return Err(ServiceError::Forbidden);
            }
            let patch = Patch::from(approval_patch(&set, shown)?).at_version(set.metadata.resource_version.as_deref());
            let call = self.writer.patch(path.clone(), patch).await.map_err(failed)?;
            match self.writer.send::<ApplicationSet>(call.by_request()).await {
                Err(error) if error.is_conflict() => {}
                other => return other.map(|set| SetSummary::of(&set)).map_err(failed),
            }
        }
        refuse(format!("the set {name} changes too fast to be written to; try again"))
    }
}

/// The approval is dated by the time in the set's status, since this machine's clock may be behind the cluster's.
fn approval_patch(set: &ApplicationSet, shown: &[Loss]) -> Result<Value> {
    let Some((time, losses)) = sets::open_question(set) else {
        return refuse(format!("nothing of the set {} awaits approval", set.name()));
    };
    if let Some(unseen) = approval::unseen(&losses, shown) {
        return refuse(format!("an approval would now also delete {unseen}; look again"));
    }
    // The controller sees a new approval only if the annotation's text changes.
    let is_taken = set.annotation(DELETION_APPROVED) == Some(&time.to_string());
    let time = if is_taken { time.after(Duration::from_secs(1)) } else { time };
    Ok(json!({"metadata": {"annotations": {DELETION_APPROVED: time}}}))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::explain::sets::sample::{ASKED, broken, holding};

    #[test]
    fn an_approval_needs_a_hold_and_all_of_it_shown() {
        let shown = SetSummary::of(&holding()).awaiting_approval;
        assert_eq!(approval_patch(&holding(), &shown).unwrap()["metadata"]["annotations"][DELETION_APPROVED], ASKED);
        assert!(approval_patch(&holding(), &[]).unwrap_err().to_string().contains("would now also delete"));
        assert!(approval_patch(&broken(), &shown).unwrap_err().to_string().contains("nothing of the set"));
    }
}
