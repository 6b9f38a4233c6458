//! The apps that a command is for: by name, or by a label selector.

use anyhow::{Result, ensure};
use kube::core::{Selector, SelectorExt};

use super::session::Session;
use crate::api::Application;
use crate::base::labels;

/// Names, or a selector.
#[derive(clap::Args)]
pub struct Apps {
    /// NAME or NAMESPACE/NAME. Several may be given
    #[arg(value_name = "APP")]
    pub names: Vec<String>,
    /// The apps with these labels, such as tier=web
    #[arg(short = 'l', long, value_parser = selector, conflicts_with = "names")]
    pub selector: Option<Selector>,
}

/// An empty one is most often a variable that was not set, and must not mean all apps.
fn selector(text: &str) -> Result<Selector> {
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(labels::selector(text)?)
}

impl Apps {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.selector.is_none()
    }

    /// Whether exactly one app was named. Its report is then no list.
    pub fn is_single(&self) -> bool {
        self.names.len() == 1
    }

    /// Each app once. It fails, before anything is done, if a name is unknown or nothing is selected.
    pub async fn resolve(&self, session: &Session) -> Result<Vec<Application>> {
        ensure!(!self.is_empty(), "name an app, or select some with -l");
        let mut apps = Vec::new();
        if let Some(selector) = &self.selector {
            apps = session.apps().await?;
            apps.retain(|app| selector.matches(&app.metadata.labels.clone().unwrap_or_default()));
            ensure!(!apps.is_empty(), "no app has the labels {selector}");
        }
        for name in &self.names {
            let app = session.app(name).await?;
            if apps.iter().all(|known| known.metadata.uid != app.metadata.uid) {
                apps.push(app);
            }
        }
        Ok(apps)
    }
}
