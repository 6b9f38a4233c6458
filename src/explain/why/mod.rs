//! Why an app is as it is: the root cause, the evidence, and what to do next.
//!
//! `gather` reads the facts from the cluster. `diagnosis` judges them, and reads nothing.

mod answer;
mod diagnosis;
mod facts;
mod gather;

pub use self::answer::{Cause, Evidence, NextStep, Why};
pub use self::diagnosis::needs_preview;
use super::preview::Preview;
use super::reader::Environment;
use crate::api::Application;

/// It answers within ten seconds, and says what it could not read.
pub async fn explain(app: &Application, env: &Environment, preview: Option<&Preview>) -> Why {
    let facts = Box::pin(gather::facts(app, env)).await;
    diagnosis::diagnose(app, &facts, preview)
}
