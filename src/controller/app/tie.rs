//! An app's hold on its cluster. It keeps the connection open, and tells when that is lost or made anew.

use std::sync::Arc;

use tokio::sync::watch;

use crate::controller::Controller;
use crate::controller::sites::{Link, Site};
use crate::settings::KnownCluster;

/// The default is the cluster that Skiff runs in.
#[derive(Default)]
pub struct Tie(Option<(Arc<Site>, watch::Receiver<Option<Link>>)>);

impl Tie {
    pub async fn connect(&mut self, controller: &Controller, known: &KnownCluster) -> Link {
        self.0 = controller.site(known).map(|site| (site.clone(), site.link.clone()));
        let Some((site, news)) = &mut self.0 else { return Ok(controller.home.clone()) };
        let first = site.connection().await;
        news.borrow_and_update().clone().unwrap_or(first)
    }

    /// Returns when [`Self::connect`] would give another answer.
    pub async fn changed(&mut self) {
        match &mut self.0 {
            Some((_, news)) if news.has_changed().is_ok() => drop(news.changed().await),
            _ => std::future::pending().await,
        }
    }
}
