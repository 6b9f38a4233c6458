//! Looks up what a deletion would take with it, on every cluster that its cascade would reach.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Controller;
use crate::api::Application;
use crate::cluster::{ApiError, Cluster};
use crate::manifest::Key;
use crate::sync::guard;

impl Controller {
    pub(super) fn app_at(&self, key: &Key) -> Option<Arc<Application>> {
        self.apps.at(key.namespace(), key.name()).map(|handle| handle.app())
    }

    /// The owners of data on `here`, where the doomed objects are, and on the clusters of the Applications among
    /// them, however deep. Every object on a cluster that cannot be asked counts as an owner.
    pub(super) async fn owners_of_data(&self, here: &Cluster, doomed: Vec<Key>) -> Result<HashMap<Key, Key>, ApiError> {
        let (mut owners, settings) = (here.owners_of_data().await?, self.settings());
        let mut was_asked = HashMap::from([(here.reach.server.clone(), true)]);
        let (mut ahead, mut visited) = (doomed, HashSet::new());
        while let Some(key) = ahead.pop() {
            let Some(app) = self.app_at(&key).filter(|_| key.is_application() && visited.insert(key)) else { continue };
            let cascaded = guard::cascaded(&app);
            let Ok(known) = settings.clusters.resolve(&app.spec.destination) else { continue };
            if !cascaded.is_empty() && !was_asked.contains_key(&known.server) {
                let found = match self.connect(known).await {
                    Ok(connection) => connection.cluster.owners_of_data().await.ok(),
                    Err(_) => None,
                };
                was_asked.insert(known.server.clone(), found.is_some());
                owners.extend(found.into_iter().flatten());
            }
            if was_asked.get(&known.server) == Some(&false) {
                let unknown = Key::new("", "Object", "", "on a cluster that cannot be asked");
                owners.extend(cascaded.iter().map(|key| (key.clone(), unknown.clone())));
            }
            ahead.extend(cascaded.into_iter().filter(Key::is_application));
        }
        Ok(owners)
    }
}
