//! The health, images and addresses of live objects, worked out once for each version of each.

use std::collections::{BTreeSet, HashMap};

use crate::api::{HealthStatus, Summary};
use crate::base::fingerprint;
use crate::health::{self, Check, Health};
use crate::manifest::{Key, Object};
use crate::script::{ScriptError, Scripts};
use crate::settings::Settings;
use crate::sync::inventory::{Inventory, Role};
use crate::sync::summary;

/// The health of each live object, for the version that was last examined.
#[derive(Default)]
pub struct HealthCache(HashMap<Key, Known>);

struct Known {
    inputs: u64,
    health: Result<Option<Health>, ScriptError>,
    images: Vec<String>,
    urls: Vec<String>,
}

/// `None` for a kind with no check.
pub async fn health_of(object: &Object, settings: &Settings, scripts: &Scripts) -> Result<Option<Health>, ScriptError> {
    match health::check(object, settings) {
        Check::Done(health) => health.map_err(|error| ScriptError::Failed(error.to_string())),
        Check::Script(script) => {
            let answer = scripts.health(&script.source, script.open_libs, &object.json()).await?;
            Ok(answer.map(|it| Health::from_script(&it.status, &it.message)))
        }
    }
}

/// What [`HealthCache::examine`] found.
#[derive(Default)]
pub struct Examination {
    pub health: HashMap<Key, Health>,
    /// The first check that failed.
    pub error: Option<String>,
    /// A script could not be started, and is worth trying again.
    pub is_incomplete: bool,
}

impl HealthCache {
    /// Also fills in the health of the inventory's entries.
    pub async fn examine(&mut self, inventory: &mut Inventory, settings: &Settings, scripts: &Scripts) -> Examination {
        let mut found = Examination::default();
        // A script that runs away on one object is not given the time of all the others of its kind.
        let mut runaways: HashMap<(&str, &str), ScriptError> = HashMap::new();
        for (key, live) in &inventory.live {
            let inputs = fingerprint(&(live.digest(), settings.fingerprint));
            let is_current = |it: &Known| it.inputs == inputs && !matches!(it.health, Err(ScriptError::Unavailable(_)));
            if !self.0.get(key).is_some_and(is_current) {
                let health = match runaways.get(&(key.group(), key.kind())) {
                    Some(error) => Err(error.clone()),
                    None => health_of(live, settings, scripts).await,
                };
                if let Err(error @ (ScriptError::Limit(_) | ScriptError::Unavailable(_))) = &health {
                    runaways.insert((key.group(), key.kind()), error.clone());
                }
                let known = Known { inputs, health, images: summary::images(live), urls: summary::urls(live) };
                self.0.insert(key.clone(), known);
            }
            let health = self.0[key].health.clone().unwrap_or_else(|error| {
                found.is_incomplete |= matches!(error, ScriptError::Unavailable(_));
                found
                    .error
                    .get_or_insert_with(|| format!("error setting app health: checking {}: {error}", key.describe()));
                Some(Health::new(HealthStatus::Unknown, error.to_string()))
            });
            found.health.extend(health.map(|health| (key.clone(), health)));
        }
        for entry in inventory.entries.iter_mut().filter(|entry| entry.live.is_some()) {
            entry.health = found.health.get(entry.key()).cloned();
        }
        found
    }

    /// Whether these newer versions of objects would be reported otherwise than the ones last examined.
    pub async fn would_change(&self, objects: &[Object], settings: &Settings, scripts: &Scripts) -> bool {
        for object in objects {
            let Some(known) = self.0.get(object.key()) else { return true };
            let health = health_of(object, settings, scripts).await;
            if health.is_err() || health.ok() != known.health.clone().ok() || summary::urls(object) != known.urls {
                return true;
            }
        }
        false
    }

    /// Also forgets the objects that are not in this inventory.
    pub fn summary(&mut self, inventory: &Inventory) -> Summary {
        self.0.retain(|key, _| inventory.live.contains_key(key));
        let entries = inventory.entries.iter().filter(|entry| entry.role != Role::Borrowed);
        let known: Vec<&Known> = entries.filter_map(|entry| self.0.get(entry.key())).collect();
        let distinct = |part: fn(&Known) -> &Vec<String>| {
            known.iter().flat_map(|it| part(it)).cloned().collect::<BTreeSet<_>>().into_iter().collect()
        };
        Summary {
            images: distinct(|it| &it.images),
            external_urls: distinct(|it| &it.urls),
            is_app_of_apps: inventory.with_role(Role::Declared).any(|entry| entry.key().is_application()),
        }
    }
}
