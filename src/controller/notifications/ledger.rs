//! What has been said about all apps, and how their news is bundled.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use super::rule::{Event, Told};
use crate::api::Application;
use crate::base::Time;
use crate::settings::Service;

/// When more apps than this have the same news at once, as when Git is down, people get it in one message.
const BURST: usize = 10;

/// What has been said about each app that has had trouble, by UID.
pub type Record = BTreeMap<String, Told>;

/// Who gets a message. People get a burst as one; a program behind a plain webhook gets each app by itself.
#[derive(Clone, Copy)]
pub enum Audience {
    All,
    People,
    Programs,
}

impl Audience {
    pub fn includes(self, service: Service) -> bool {
        match self {
            Self::All => true,
            Self::People => service != Service::Webhook,
            Self::Programs => service == Service::Webhook,
        }
    }
}

/// One message to be sent.
pub struct Notice {
    pub event: Event,
    /// As it was then.
    pub app: Arc<Application>,
    /// The other apps of a burst.
    pub others: Vec<Arc<Application>>,
    pub audience: Audience,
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

    /// Goes on from what was saved, so that all which has changed since is news.
    pub fn restored(record: Record, now: Time) -> Self {
        Self(
            record
                .into_iter()
                .map(|(uid, told)| (Some(uid), Entry { version: None, told: told.resumed(now) }))
                .collect(),
        )
    }

    /// What [`Self::restored`] needs.
    pub fn record(&self) -> Record {
        let troubled = self.0.iter().filter(|(_, entry)| entry.told != Told::default());
        troubled.filter_map(|(uid, entry)| Some((uid.clone()?, entry.told.clone()))).collect()
    }

    /// When to look again even if no app changes.
    pub fn due(&self) -> Option<Time> {
        self.0.values().filter_map(|entry| entry.told.due()).min()
    }

    /// The news of `apps`. All other apps are forgotten.
    pub fn look(&mut self, apps: &[Arc<Application>], now: Time) -> Vec<Notice> {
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
        news.into_iter().flat_map(|(event, apps)| bundle(event, &apps, now)).collect()
    }
}

fn bundle(event: Event, apps: &[Arc<Application>], at: Time) -> Vec<Notice> {
    let notice = |app: &Arc<Application>, others: &[Arc<Application>], audience| Notice {
        event,
        app: app.clone(),
        others: others.to_vec(),
        audience,
        at,
    };
    let burst =
        apps.split_first().filter(|_| apps.len() > BURST).map(|(app, others)| notice(app, others, Audience::People));
    let audience = if burst.is_some() { Audience::Programs } else { Audience::All };
    burst.into_iter().chain(apps.iter().map(|app| notice(app, &[], audience))).collect()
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
        let notices = ledger.look(apps, Time::from_unix(second));
        notices.iter().filter(|it| it.audience.includes(service)).map(|it| 1 + it.others.len()).collect()
    }

    #[test]
    fn an_app_that_was_there_is_no_news_and_its_namesake_is() {
        let mut ledger = Ledger::seeded(&degraded(0..1), Time::from_unix(0));
        assert!(sizes(&mut ledger, &degraded(0..1), Service::Ntfy, 1).is_empty());
        assert_eq!(sizes(&mut ledger, &degraded(1..2), Service::Ntfy, 2), [1]);
        assert_eq!(Vec::from_iter(ledger.0.into_keys().flatten()), ["1"]);
    }

    #[test]
    fn after_a_restart_only_what_has_changed_is_news() {
        let (now, healthy) = (Time::from_unix(0), |uid| app(uid, json!({"health": {"status": "Healthy"}})));
        let record = Ledger::seeded(&[degraded(0..2), vec![healthy(2)]].concat(), now).record();
        assert_eq!(Vec::from_iter(record.keys()), ["0", "1"]);
        let mut ledger = Ledger::restored(serde_json::from_value(json!(record)).unwrap(), now);
        let notices = ledger.look(&[vec![healthy(0)], degraded(1..3)].concat(), now);
        let news = Vec::from_iter(notices.iter().map(|it| (it.event, it.app.metadata.uid.as_deref().unwrap())));
        assert_eq!(news, [(Event::Degraded, "2"), (Event::Recovered, "0")]);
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
