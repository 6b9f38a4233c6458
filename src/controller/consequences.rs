//! Looks up what a deletion would take with it, on every cluster that its cascade would reach.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;

use super::Controller;
use crate::api::{Application, IN_CLUSTER_SERVER, SyncStatus};
use crate::base::fingerprint;
use crate::cluster::{ApiError, Cluster, Reach};
use crate::manifest::Key;
use crate::sync::{cascade, guard};

/// Objects whose deletion would, or may, take data with it. Each has that data, or a phrase in its place.
#[derive(Default)]
pub struct Owners {
    pub victims: HashMap<Key, Key>,
    /// A cluster could not be asked, so the answer may change with no other sign.
    pub is_incomplete: bool,
}

impl Owners {
    /// For an Application that cascades, and that this controller does not manage.
    pub fn add_stranger(&mut self, app: &Key) {
        self.victims.insert(app.clone(), unknown("of an app that Skiff does not manage"));
    }
}

fn unknown(phrase: &str) -> Key {
    Key::new("", "objects", "", phrase)
}

impl Controller {
    pub(super) fn app_at(&self, key: &Key) -> Option<Arc<Application>> {
        self.apps.at(key.namespace(), key.name()).map(|handle| handle.app())
    }

    /// The owners of data on `here`, where the doomed objects are, and on the clusters of the Applications among
    /// them, however deep.
    pub(super) async fn owners_of_data(&self, here: &Cluster, doomed: Vec<Key>) -> Result<Owners, ApiError> {
        let (mut owners, settings) =
            (Owners { victims: here.owners_of_data().await?, ..Owners::default() }, self.settings());
        let (began, mut asked) = (Instant::now(), HashMap::from([(fingerprint(&here.reach), true)]));
        let (mut ahead, mut visited) = (doomed, HashSet::new());
        while let Some(key) = ahead.pop() {
            let is_new = key.is_application() && visited.insert(key.clone());
            let Some(app) = self.app_at(&key).filter(|app| is_new && cascade::propagation(app).is_some()) else {
                continue;
            };
            let Ok(known) = settings.clusters.resolve(&app.spec.destination) else { continue };
            let (place, site) = (fingerprint(&Reach::of(known)), self.site(known));
            let connection = match &site {
                Some(site) => site.connection().await.ok(),
                None => Some(self.home.clone()),
            };
            if let Some(connection) = connection.as_ref().filter(|_| !asked.contains_key(&place)) {
                let found = connection.cluster.owners_of_data().await;
                asked.insert(place, found.is_ok());
                owners.victims.extend(found.into_iter().flatten());
            }
            let mut is_known = connection.is_some() && asked.get(&place) == Some(&true);
            // Its status cannot say what it holds, but its cascade would find out.
            let is_silent =
                app.status.resources.is_empty() && app.status.sync_status().unwrap_or_default() == SyncStatus::Unknown;
            if let Some(connection) = connection.filter(|_| is_known && is_silent) {
                let kinds = connection.cluster.tracked_kinds(&settings, began).await;
                is_known = kinds.is_ok();
                if kinds.is_ok_and(|kinds| kinds.contains_key(&app.instance(&self.config.namespace))) {
                    owners.victims.insert(key.clone(), unknown("that its status does not list"));
                }
            }
            if !is_known {
                owners.is_incomplete = true;
                owners.victims.insert(key, unknown("on a cluster that cannot be asked"));
            }
            for child in guard::cascaded(&app).into_iter().filter(Key::is_application) {
                if known.server != IN_CLUSTER_SERVER || !self.config.manages(child.namespace()) {
                    owners.add_stranger(&child);
                }
                ahead.push(child);
            }
        }
        Ok(owners)
    }
}
