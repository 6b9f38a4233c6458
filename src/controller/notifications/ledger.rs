//! What has been said about all apps, and how their news is bundled.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::rule::{Event, Told};
use crate::api::Application;
use crate::base::Time;
use crate::settings::Service;

/// When more apps than this have the same news at once, as when Git is down, people get it in one message.
const BURST: usize = 10;

/// One message to be sent.
pub struct Notice {
    pub event: Event,
    /// As it was then.
    pub app: Arc<Application>,
    /// The other apps of a burst.
    pub others: Vec<Arc<Application>>,
    pub at: Time,
}

/// What has been said about each app. Apps go by UID, so that one which is made anew starts afresh.
pub struct Ledger(HashMap<Option<String>, Entry>);

#[derive(Default)]
struct Entry {
    /// The resourceVersion that was last looked at.
    version: Option<String>,
    told: Told,
}

impl Ledger {
    /// As if all that is wrong had been told already.
    pub fn seeded(apps: &[Arc<Application>], now: Time) -> Self {
        let entry =
            |app: &Application| Entry { version: app.metadata.resource_version.clone(), told: Told::seeded(app, now) };
        Self(apps.iter().map(|app| (app.metadata.uid.clone(), entry(app))).collect())
    }

    /// When to look again even if no app changes.
    pub fn due(&self) -> Option<Time> {
        self.0.values().filter_map(|entry| entry.told.due()).min()
    }

    /// The news of `apps`. All other apps are forgotten.
    pub fn look(&mut self, apps: &[Arc<Application>], service: Service, now: Time) -> Vec<Notice> {
        let mut known = std::mem::take(&mut self.0);
        let mut news = BTreeMap::<Event, Vec<Arc<Application>>>::new();
        for app in apps {
            let mut entry = known.remove(&app.metadata.uid).unwrap_or_default();
            if entry.version != app.metadata.resource_version || entry.told.due().is_some_and(|due| due <= now) {
                entry.version.clone_from(&app.metadata.resource_version);
                for event in entry.told.look(app, now) {
                    news.entry(event).or_default().push(app.clone());
                }
            }
            self.0.insert(app.metadata.uid.clone(), entry);
        }
        news.into_iter().flat_map(|(event, apps)| bundle(event, apps, service, now)).collect()
    }
}

/// A program behind a plain webhook gets each app by itself.
fn bundle(event: Event, mut apps: Vec<Arc<Application>>, service: Service, at: Time) -> Vec<Notice> {
    let is_burst = apps.len() > BURST && service != Service::Webhook;
    let mut others = if is_burst { apps.split_off(1) } else { Vec::new() };
    apps.into_iter().map(|app| Notice { event, app, others: std::mem::take(&mut others), at }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::sync::sample;

    fn app(uid: usize, status: Value) -> Arc<Application> {
        Arc::new(sample::app(json!({"metadata": {"uid": uid.to_string(), "resourceVersion": "1"}, "status": status})))
    }

    fn degraded(uids: std::ops::Range<usize>) -> Vec<Arc<Application>> {
        uids.map(|uid| app(uid, json!({"health": {"status": "Degraded"}}))).collect()
    }

    /// How many apps each notice is about.
    fn sizes(ledger: &mut Ledger, apps: &[Arc<Application>], service: Service, second: i64) -> Vec<usize> {
        ledger.look(apps, service, Time::from_unix(second)).iter().map(|it| 1 + it.others.len()).collect()
    }

    #[test]
    fn an_app_that_was_there_is_no_news_and_its_namesake_is() {
        let mut ledger = Ledger::seeded(&degraded(0..1), Time::from_unix(0));
        assert!(sizes(&mut ledger, &degraded(0..1), Service::Ntfy, 1).is_empty());
        assert_eq!(sizes(&mut ledger, &degraded(1..2), Service::Ntfy, 2), [1]);
        assert_eq!(Vec::from_iter(ledger.0.into_keys()), ["1"]);
    }

    #[test]
    fn an_error_falls_due_without_any_change() {
        let apps = [app(0, json!({"conditions": [{"type": "ComparisonError", "message": "no"}]}))];
        let mut ledger = Ledger::seeded(&apps, Time::from_unix(0));
        assert_eq!(ledger.due(), Some(Time::from_unix(60)));
        assert!(sizes(&mut ledger, &apps, Service::Ntfy, 59).is_empty());
        assert_eq!((sizes(&mut ledger, &apps, Service::Ntfy, 60), ledger.due()), (vec![1], None));
    }

    #[test]
    fn a_burst_is_one_message_except_for_a_program() {
        let told = |count, service| sizes(&mut Ledger(HashMap::new()), &degraded(0..count), service, 0);
        assert_eq!(told(BURST, Service::Slack), [1; BURST]);
        assert_eq!(told(BURST + 1, Service::Slack), [BURST + 1]);
        assert_eq!(told(BURST + 1, Service::Webhook), [1; BURST + 1]);
    }
}
