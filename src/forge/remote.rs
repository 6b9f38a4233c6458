//! Calls to one repository on its forge. A failure is logged once, and a missing right is seldom asked for again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::net::forge::{CommitStatus, Forge, ForgeError, RepoId};

/// How long a call rests after the forge has refused it for lack of a right.
const REST: Duration = Duration::from_secs(600);

/// The kinds of call, which fail apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    Describe,
    ListPulls,
    ReadStatus,
    WriteStatus,
    ReadComment,
    WriteComment,
}

impl Call {
    fn words(self) -> &'static str {
        match self {
            Self::Describe => "read the description",
            Self::ListPulls => "list the pull requests",
            Self::ReadStatus => "read commit statuses",
            Self::WriteStatus => "set commit statuses",
            Self::ReadComment => "read comments",
            Self::WriteComment => "write comments",
        }
    }
}

#[derive(Default)]
struct Troubles {
    refused_at: BTreeMap<Call, Instant>,
    warned_rights: BTreeSet<&'static str>,
    failing: BTreeSet<Call>,
}

/// One repository on its forge.
pub struct Remote {
    name: String,
    client: Arc<(Forge, RepoId)>,
    troubles: Mutex<Troubles>,
}

impl Remote {
    pub fn new(name: String, client: (Forge, RepoId)) -> Self {
        Self { name, client: Arc::new(client), troubles: Mutex::default() }
    }

    pub fn comment_limit(&self) -> usize {
        self.client.0.comment_limit()
    }

    pub fn is_refused(&self, call: Call) -> bool {
        self.troubles.lock().refused_at.get(&call).is_some_and(|at| at.elapsed() < REST)
    }

    /// None if the call failed, which the log then tells of.
    pub async fn call<T: Send + 'static>(
        &self,
        call: Call,
        work: impl FnOnce(&Forge, &RepoId) -> Result<T, ForgeError> + Send + 'static,
    ) -> Option<T> {
        if self.is_refused(call) {
            return None;
        }
        let client = self.client.clone();
        let answer = tokio::task::spawn_blocking(move || work(&client.0, &client.1)).await.ok()?;
        let (mut troubles, name, doing) = (self.troubles.lock(), &self.name, call.words());
        match &answer {
            Ok(_) => {
                troubles.failing.remove(&call);
            }
            Err(ForgeError::MissingRight { right, .. }) => {
                troubles.refused_at.insert(call, Instant::now());
                if troubles.warned_rights.insert(*right) {
                    tracing::warn!(
                        "cannot {doing} of {name}: the token lacks the right {right}; grant it, or put a token that has it in forgeToken"
                    );
                }
            }
            Err(error) => {
                if troubles.failing.insert(call) {
                    tracing::warn!("cannot {doing} of {name}, and will try again: {error}");
                }
            }
        }
        answer.ok()
    }

    /// The outer None is a failure.
    pub async fn status(&self, sha: &str, context: &str) -> Option<Option<CommitStatus>> {
        let sha = sha.to_owned();
        let all = self.call(Call::ReadStatus, move |forge, id| forge.statuses(id, &sha)).await?;
        Some(all.into_iter().find(|it| it.context == context))
    }

    /// Writes the status unless the commit has it. Returns whether it has it now.
    pub async fn ensure_status(&self, sha: &str, pull: Option<u64>, status: CommitStatus) -> bool {
        if self.is_refused(Call::WriteStatus) {
            return false;
        }
        let Some(earlier) = self.status(sha, &status.context).await else { return false };
        let stored = self.client.0.as_stored(&status);
        if earlier.is_some_and(|it| it.state == stored.state && it.description == stored.description) {
            return true;
        }
        let sha = sha.to_owned();
        self.call(Call::WriteStatus, move |forge, id| forge.set_status(id, &sha, pull, &status)).await.is_some()
    }
}
