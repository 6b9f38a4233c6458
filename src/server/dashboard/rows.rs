//! Apps as the pages show them: each summary, with what its Application alone cannot tell.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use super::{Dashboard, Refusal};
use crate::api::{Application, ApplicationSet};
use crate::base::fingerprint;
use crate::explain::report::{Attention, Summary};
use crate::explain::sets;
use crate::service::{Abilities, Principal};

/// One app in the list.
#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    summary: Summary,
    /// Changes whenever the app's diff may have. It is text, since a JavaScript number cannot hold it.
    stamp: String,
    may: Abilities,
}

/// Makes the rows for one viewer, from the sets as they are now.
pub struct Rows<'a> {
    dashboard: &'a Dashboard,
    who: &'a Principal,
    sets: BTreeMap<String, Arc<ApplicationSet>>,
}

impl<'a> Rows<'a> {
    pub fn new(dashboard: &'a Dashboard, who: &'a Principal) -> Result<Self, Refusal> {
        let sets = dashboard.service.sets().changes(who)?.borrow().clone();
        Ok(Self { dashboard, who, sets })
    }

    pub fn row(&self, app: &Application) -> Result<Row, Refusal> {
        // The stamp is taken first: if it is older than the rest, the page only asks once more.
        let stamp = format!("{:x}", self.dashboard.service.stamp(self.who, app)?);
        let hidden = self.dashboard.service.hidden(self.who, app);
        let mut summary = Summary { version: self.version(app), ..Summary::of(&hidden.app(app)) };
        if let Some(set) = self.owner(app).filter(|_| !hidden.has_set()) {
            sets::overlay(&mut summary, set);
        }
        if !summary.skipped && self.dashboard.controller.skips(app) {
            summary.skipped = true;
            summary.attention = Attention::Waiting;
            summary.note = "Paused: its cluster's Secret has skip-reconcile".into();
        }
        Ok(Row { summary, stamp, may: self.dashboard.service.abilities(self.who, app) })
    }

    /// Changes whenever the app's row does, and costs much less to work out.
    pub fn fingerprint(&self, app: &Application) -> Result<u64, Refusal> {
        let stamp = self.dashboard.service.stamp(self.who, app)?;
        let set_version = self.owner(app).map(|set| &set.metadata.resource_version);
        let rights = (self.dashboard.service.abilities(self.who, app), self.dashboard.service.hidden(self.who, app));
        Ok(fingerprint(&(self.version(app), stamp, rights, set_version, self.dashboard.controller.skips(app))))
    }

    fn owner(&self, app: &Application) -> Option<&ApplicationSet> {
        app.metadata.owner_references.iter().flatten().find_map(|owner| {
            let set = self.sets.get(&owner.name)?;
            (set.metadata.uid.as_ref() == Some(&owner.uid)).then_some(&**set)
        })
    }

    /// Changes whenever the app does. An observer's verdict is never saved, so it moves no resourceVersion.
    fn version(&self, app: &Application) -> String {
        let stored = app.metadata.resource_version.clone().unwrap_or_default();
        match self.dashboard.controller.only_observes() {
            true => format!("{stored}-{:x}", fingerprint(&serde_json::to_vec(&app.status).unwrap_or_default())),
            false => stored,
        }
    }
}
