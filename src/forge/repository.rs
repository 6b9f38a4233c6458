//! What the reporter's tasks share: the installation, and each repository that it reports to.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

use super::board::Board;
use super::remote::{Call, Remote};
use super::usage::Usage;
use crate::engine::Engine;
use crate::service::{Plans, Principal, Service};

const GIT_PATIENCE: Duration = Duration::from_secs(60);

/// The installation that reports.
pub struct Context {
    pub engine: Arc<Engine>,
    pub service: Arc<Service>,
    pub who: Principal,
    pub board: Mutex<Board>,
    /// Tells of each change of the board.
    pub changes: watch::Sender<()>,
}

impl Context {
    pub fn edit<T>(&self, change: impl FnOnce(&mut Board) -> T) -> T {
        let outcome = change(&mut self.board.lock());
        self.changes.send_replace(());
        outcome
    }

    /// Tells apart installations that share a repository.
    pub fn installation(&self) -> String {
        format!("{}/{}", self.engine.config.namespace, self.engine.settings().raw("installationID").unwrap_or_default())
    }

    /// The address of a page of the dashboard, if `argocd-cm` says where that is.
    pub fn link(&self, page: &str) -> Option<String> {
        let settings = self.engine.settings();
        let url = settings.raw("url")?.trim().trim_end_matches('/');
        (url.starts_with("https://") || url.starts_with("http://")).then(|| format!("{url}/{page}"))
    }
}

/// A repository that is in use and has a forge.
pub struct Repository {
    /// The host and path.
    pub name: String,
    pub url: String,
    /// Whose login is used.
    pub project: String,
    pub remote: Remote,
    pub usage: Mutex<Usage>,
    /// Asks for a poll.
    pub poked: Notify,
    /// The commit of each branch, at the last listing.
    pub tips: watch::Sender<BTreeMap<String, String>>,
    /// Held while a pull request's report is written, so that a stale one never lands after a newer one.
    pub writing: tokio::sync::Mutex<()>,
    default_branch: Mutex<Option<String>>,
    is_unlisted: AtomicBool,
}

impl Repository {
    pub fn new(name: String, (url, project): (String, String), remote: Remote, usage: Usage) -> Self {
        Self {
            name,
            url,
            project,
            remote,
            usage: Mutex::new(usage),
            poked: Notify::new(),
            tips: watch::Sender::default(),
            writing: tokio::sync::Mutex::default(),
            default_branch: Mutex::default(),
            is_unlisted: AtomicBool::new(false),
        }
    }

    pub fn default_branch(&self) -> Option<String> {
        self.default_branch.lock().clone()
    }

    /// Asks the forge, and notes the default branch. In doubt, a repository is public.
    pub async fn is_public(&self) -> bool {
        let Some(info) = self.remote.call(Call::Describe, |forge, id| forge.repository(id)).await else { return true };
        *self.default_branch.lock() = Some(info.default_branch).filter(|it| !it.is_empty());
        info.is_public
    }

    /// Brings `tips` up to date. Returns whether that worked.
    pub async fn list_branches(&self, cx: &Context) -> bool {
        let plans = Plans::of(&cx.service);
        let listing = tokio::time::timeout(GIT_PATIENCE, plans.branch_tips(&cx.who, &self.url, &self.project)).await;
        let listing = listing.map_err(|_| "no answer".to_owned()).and_then(|it| it.map_err(|why| why.to_string()));
        let was_unlisted = self.is_unlisted.swap(listing.is_err(), Ordering::Relaxed);
        match listing {
            Ok(tips) => {
                self.tips.send_replace(tips);
                true
            }
            Err(why) => {
                if !was_unlisted {
                    tracing::warn!("cannot list the branches of {}, and will try again: {why}", self.name);
                }
                false
            }
        }
    }
}
