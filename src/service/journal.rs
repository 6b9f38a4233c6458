//! An app's journal: reading it, and adding what a person did.

use std::sync::Arc;
use std::time::Duration;

use super::{Hidden, Principal, Result, Right, Verb};
use crate::api::Application;
use crate::cluster::Writer;
use crate::controller::journal::{Record, record_now};
use crate::engine::Engine;
use crate::explain::journal::{self, Entry, Kind};

/// How long an action's answer may wait for its record.
const PATIENCE: Duration = Duration::from_secs(3);

/// The journals of the apps.
pub struct Journal<'a> {
    pub(super) engine: &'a Arc<Engine>,
    pub(super) writer: &'a Writer,
}

impl Journal<'_> {
    /// Newest first.
    pub async fn entries(&self, who: &Principal, app: &Application) -> Result<Vec<Entry>> {
        who.require(self.engine, Right::App(Verb::Get, app))?;
        let hidden = Hidden::around(self.engine, who, app);
        let mut entries = journal::read(self.engine.client(), app).await?;
        entries.retain(|entry| !hidden.is_named_in(entry));
        Ok(entries)
    }

    /// Records what `who` has just done.
    pub async fn note(&self, who: &Principal, app: &Application, kind: Kind, note: String) {
        if who.is_read_only() {
            return;
        }
        self.add(app, Record { note, ..Record::new(kind, who.name.as_str()) }).await;
    }

    /// What was done stands even if it cannot be recorded, so a failure is only logged.
    pub(super) async fn add(&self, app: &Application, record: Record) {
        let failure = match tokio::time::timeout(PATIENCE, record_now(self.engine, self.writer, app, record)).await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("the API server did not answer in {PATIENCE:?}"),
        };
        tracing::warn!(app = app.name(), "the action was done, but is not in the journal: {failure}");
    }
}
