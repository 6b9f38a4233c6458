//! Why an app is as it is: the root cause, the evidence, and what to do next.
//!
//! `gather` reads the facts from the cluster. `diagnosis` judges them, and reads nothing.

mod advice;
mod answer;
mod diagnosis;
mod facts;
mod gather;
mod leader;

pub use self::advice::{Advice, Verb};
pub use self::answer::{Cause, Evidence, NextStep, QUOTED_LOG, Why};
pub use self::diagnosis::needs_preview;
pub use self::leader::Leader;
use super::preview::Preview;
use super::reader::Environment;
use crate::api::{Application, ApplicationSet};
use crate::cluster::Client;
use crate::sync::operation;

/// It answers within ten seconds, and says what it could not read.
pub async fn explain(app: &Application, env: &Environment, preview: Option<&Preview>) -> Why {
    let app = &*operation::without_dry_run(app);
    let facts = Box::pin(gather::facts(app, env)).await;
    diagnosis::diagnose(app, &facts, preview)
}

/// As [`explain`], for a set. `home` is the client of the cluster that holds it.
pub async fn explain_set(set: &ApplicationSet, home: &Client) -> Why {
    diagnosis::diagnose_set(set, Leader::read(home, set.namespace()).await)
}
