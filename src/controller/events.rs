//! Kubernetes Events about Applications. They are posted in the background, and dropped if they pile up.

use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::{Mutex, mpsc};

use super::Controller;
use crate::api::{Application, OperationState, Phase};
use crate::base::mask::Masker;
use crate::base::{Time, text};
use crate::cluster::{Call, OWN_MANAGER, known};

const BACKLOG: usize = 2000;
/// Alerts that were written for Argo CD select on this.
const COMPONENT: &str = "argocd-application-controller";

pub struct Events {
    sender: mpsc::Sender<Call>,
    receiver: Mutex<mpsc::Receiver<Call>>,
}

#[derive(Clone, Debug)]
pub struct Event {
    reason: &'static str,
    is_warning: bool,
    message: String,
}

impl Default for Events {
    fn default() -> Self {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        Self { sender, receiver: Mutex::new(receiver) }
    }
}

impl Event {
    pub fn automated_start(revisions: &[String]) -> Self {
        let message = format!("Initiated automated sync to '{}'", revisions.join(", "));
        Self { reason: "OperationStarted", is_warning: false, message }
    }

    pub fn completed(state: &OperationState) -> Self {
        let partial = state.operation.sync.as_ref().is_some_and(|sync| sync.is_selective());
        let what = if partial { "Partial sync operation" } else { "Sync operation" };
        let to =
            state.sync_result.as_ref().map(|it| format!(" to {}", it.all_revisions().join(", "))).unwrap_or_default();
        let is_warning = state.phase != Phase::Succeeded;
        let outcome = if is_warning { format!("failed: {}", state.message) } else { "succeeded".into() };
        Self { reason: "OperationCompleted", is_warning, message: format!("{what}{to} {outcome}") }
    }

    pub fn deletion_failed(error: &str) -> Self {
        Self {
            reason: "StatusRefreshed",
            is_warning: true,
            message: format!("Unable to delete application resources: {error}"),
        }
    }

    pub fn mask(&mut self, masker: &Masker) {
        masker.apply(&mut self.message);
    }

    pub fn changes(old: &Application, new: &Application) -> impl Iterator<Item = Self> {
        let words = |app: &Application| {
            [app.status.sync_status().map(|it| it.as_str()), app.status.health.status.map(|it| it.as_str())]
        };
        let pairs = ["sync", "health"].into_iter().zip(words(old).into_iter().zip(words(new)));
        pairs.filter(|(_, (old, new))| old != new).map(|(what, (old, new))| {
            let message = format!("Updated {what} status: {} -> {}", old.unwrap_or_default(), new.unwrap_or_default());
            Self { reason: "ResourceUpdated", is_warning: false, message }
        })
    }
}

impl Events {
    pub fn publish(&self, app: &Application, mut event: Event) {
        text::shorten(&mut event.message, 1024);
        if event.is_warning {
            tracing::warn!(app = app.name(), "{}", event.message);
        } else {
            tracing::info!(app = app.name(), "{}", event.message);
        }
        let (now, destination) = (Time::now(), &app.spec.destination);
        let prefix: String = app.name().chars().take(200).collect();
        let name = format!("{}.{:x}", prefix.trim_end_matches(['.', '-']), jiff::Timestamp::now().as_nanosecond());
        let body = json!({
            "metadata": {"name": name, "annotations": {"dest-server": destination.server, "dest-namespace": destination.namespace}},
            "involvedObject": {
                "apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "namespace": app.namespace(),
                "name": app.name(), "uid": app.metadata.uid, "resourceVersion": app.metadata.resource_version,
            },
            "type": if event.is_warning { "Warning" } else { "Normal" },
            "reason": event.reason, "message": event.message, "source": {"component": COMPONENT},
            "count": 1, "firstTimestamp": now, "lastTimestamp": now,
        });
        let path = known::events().collection(app.namespace());
        let _ = self.sender.try_send(Call::post(path, &body).manager(OWN_MANAGER));
    }
}

impl Controller {
    /// Never returns.
    pub(super) async fn post_events(&self) {
        let mut receiver = self.events.receiver.lock().await;
        while let Some(call) = receiver.recv().await {
            if let Err(error) = self.cluster.client.send::<IgnoredAny>(call).await {
                tracing::debug!("an event was not posted: {error}");
            }
        }
    }
}
