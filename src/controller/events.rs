//! Kubernetes Events about Applications. They are posted in the background, and dropped if they pile up.

use serde::de::IgnoredAny;
use serde_json::json;
use tokio::sync::{Mutex, mpsc};

use crate::api::{Application, HealthStatus, OperationState, Phase, SyncStatus};
use crate::base::{Time, text};
use crate::cluster::{Call, OWN_MANAGER, Write, Writer, known};

const BACKLOG: usize = 2000;
/// Alerts that were written for Argo CD select on this.
const COMPONENT: &str = "argocd-application-controller";

/// The Events that wait to be posted.
pub struct Events {
    sender: mpsc::Sender<Call<Write>>,
    receiver: Mutex<mpsc::Receiver<Call<Write>>>,
}

/// Something that has happened to an app.
#[derive(Clone, Debug, PartialEq)]
pub enum AppEvent {
    /// Skiff has started a sync by itself.
    AutomatedSyncStarted { revisions: Vec<String> },
    /// `failure` is the message of a sync that did not succeed.
    SyncEnded { is_partial: bool, revisions: Option<Vec<String>>, failure: Option<String> },
    /// The app's objects could not be deleted, with the error.
    DeletionFailed(String),
    /// The old status, then the new one.
    SyncStatusChanged(Option<SyncStatus>, Option<SyncStatus>),
    /// The old health, then the new one.
    HealthChanged(Option<HealthStatus>, Option<HealthStatus>),
}

impl Default for Events {
    fn default() -> Self {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        Self { sender, receiver: Mutex::new(receiver) }
    }
}

impl AppEvent {
    pub fn sync_ended(state: &OperationState) -> Self {
        Self::SyncEnded {
            is_partial: state.operation.sync.as_ref().is_some_and(|sync| sync.is_selective()),
            revisions: state.sync_result.as_ref().map(|it| it.all_revisions().to_vec()),
            failure: (state.phase != Phase::Succeeded).then(|| state.message.clone()),
        }
    }

    /// The text of what went wrong, which may quote a secret.
    pub fn failure(&mut self) -> Option<&mut String> {
        match self {
            Self::SyncEnded { failure, .. } => failure.as_mut(),
            Self::DeletionFailed(error) => Some(error),
            _ => None,
        }
    }

    pub fn changes(old: &Application, new: &Application) -> impl Iterator<Item = Self> {
        let (old, new) = (&old.status, &new.status);
        let sync = (old.sync_status() != new.sync_status())
            .then(|| Self::SyncStatusChanged(old.sync_status(), new.sync_status()));
        let health = (old.health.status != new.health.status)
            .then_some(Self::HealthChanged(old.health.status, new.health.status));
        sync.into_iter().chain(health)
    }

    /// The reason and the message of its Kubernetes Event, in Argo CD's words.
    fn describe(&self) -> (&'static str, String) {
        let updated = |what, old: Option<&str>, new: Option<&str>| {
            let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
            ("ResourceUpdated", format!("Updated {what} status: {old} -> {new}"))
        };
        match self {
            Self::AutomatedSyncStarted { revisions } => {
                ("OperationStarted", format!("Initiated automated sync to '{}'", revisions.join(", ")))
            }
            Self::SyncEnded { is_partial, revisions, failure } => {
                let what = if *is_partial { "Partial sync operation" } else { "Sync operation" };
                let to = revisions.as_ref().map(|it| format!(" to {}", it.join(", "))).unwrap_or_default();
                let outcome = failure.as_ref().map_or("succeeded".into(), |it| format!("failed: {it}"));
                ("OperationCompleted", format!("{what}{to} {outcome}"))
            }
            Self::DeletionFailed(error) => {
                ("StatusRefreshed", format!("Unable to delete application resources: {error}"))
            }
            Self::SyncStatusChanged(old, new) => updated("sync", old.map(|it| it.as_str()), new.map(|it| it.as_str())),
            Self::HealthChanged(old, new) => updated("health", old.map(|it| it.as_str()), new.map(|it| it.as_str())),
        }
    }
}

impl Events {
    pub fn publish(&self, app: &Application, mut event: AppEvent) {
        let (is_warning, (reason, mut message)) = (event.failure().is_some(), event.describe());
        text::shorten(&mut message, 1024);
        if is_warning {
            tracing::warn!(app = app.name(), "{message}");
        } else {
            tracing::info!(app = app.name(), "{message}");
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
            "type": if is_warning { "Warning" } else { "Normal" },
            "reason": reason, "message": message, "source": {"component": COMPONENT},
            "count": 1, "firstTimestamp": now, "lastTimestamp": now,
        });
        let path = known::events().collection(app.namespace());
        let _ = self.sender.try_send(Call::post(path, &body).manager(OWN_MANAGER));
    }

    /// Never returns.
    pub async fn post(&self, writer: &Writer) {
        let mut receiver = self.receiver.lock().await;
        while let Some(call) = receiver.recv().await {
            if let Err(error) = writer.send::<IgnoredAny>(call).await {
                tracing::debug!("an event was not posted: {error}");
            }
        }
    }
}
