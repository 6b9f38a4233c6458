//! ApplicationSets. Each has a task of its own, so a slow repository holds up no other.

mod apps;
mod deletion;
mod reconciler;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio::sync::watch::Sender;
use tokio::task::{AbortHandle, JoinSet};

use self::reconciler::SetReconciler;
use super::context::Context;
use crate::api::ApplicationSet;
use crate::appset::{Failure, Reason};
use crate::cluster::ApiError;

/// Why a pass, or its work on one app, ended early.
enum Interrupt {
    /// Something changed after it was read.
    Stale,
    /// The API server gave no verdict.
    Unanswered(ApiError),
    Failed(Failure),
}

impl Interrupt {
    fn of(error: ApiError, reason: Reason, doing: impl std::fmt::Display) -> Self {
        if error.is_conflict() || error.already_exists() {
            Self::Stale
        } else if error.is_interruption() {
            Self::Unanswered(error)
        } else {
            Self::Failed(reason.because(error.during(doing)))
        }
    }
}

impl From<Failure> for Interrupt {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// The running tasks, by the UID of their set. Dropping it ends them.
#[derive(Default)]
struct Tasks {
    all: JoinSet<()>,
    by_uid: HashMap<String, (Sender<Arc<ApplicationSet>>, AbortHandle)>,
}

impl Tasks {
    fn follow(&mut self, context: &Arc<Context>, sets: &BTreeMap<String, Arc<ApplicationSet>>) {
        let mut earlier = std::mem::take(&mut self.by_uid);
        for set in sets.values() {
            let uid = set.metadata.uid.clone().unwrap_or_default();
            let (sender, task) = earlier.remove(&uid).filter(|(_, task)| !task.is_finished()).unwrap_or_else(|| {
                let sender = Sender::new(set.clone());
                let task = self.all.spawn(SetReconciler::new(context, sender.subscribe()).run());
                (sender, task)
            });
            sender.send_if_modified(|known| {
                let old = std::mem::replace(known, set.clone());
                !Arc::ptr_eq(&old, set) && desired_state(&old) != desired_state(set)
            });
            self.by_uid.insert(uid, (sender, task));
        }
        earlier.values().for_each(|(_, task)| task.abort());
        while self.all.try_join_next().is_some() {}
    }
}

/// All that a pass acts on. The status is left out, or each report would start another pass.
fn desired_state(set: &ApplicationSet) -> impl PartialEq + '_ {
    (&set.spec, &set.metadata.annotations, &set.metadata.finalizers, &set.metadata.deletion_timestamp)
}

/// Never returns. For the leader only, once the apps and Secrets have been listed.
pub async fn supervise(context: &Arc<Context>) {
    let (mut sets, mut tasks) = (context.engine.sets.subscribe(), Tasks::default());
    loop {
        tasks.follow(context, &sets.borrow_and_update());
        // The engine outlives this task, so the channel stays open.
        let _ = sets.changed().await;
    }
}
