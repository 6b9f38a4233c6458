//! The reconciler of one Application. Each time it is woken it makes one pass: compare, decide, sync, save.
//!
//! All that a pass depends on is in the cluster and in Git. What is kept between passes only spares work.

mod attempt;
mod auto_rollback;
mod automation;
mod delete_hooks;
mod deletion;
mod draft;
mod executor;
mod flow;
mod masking;
mod notices;
mod reconciler;
mod store;
mod sync_run;
mod terminate;
mod wave;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tokio::task::JoinSet;

use self::reconciler::AppReconciler;
use super::context::Context;
use crate::engine::registry::Handle;
use crate::engine::requeue::RECHECK;

/// Runs a task for each app. Never returns.
pub async fn supervise(context: &Arc<Context>) {
    let (apps, mut tasks) = (&context.engine.apps, JoinSet::new());
    apps.renew_all();
    loop {
        for handle in apps.take_new() {
            tasks.spawn(handle.requests.clone().over(keep_running(context.clone(), handle)));
        }
        tokio::select! {
            () = apps.arrivals.notified() => {}
            Some(_) = tasks.join_next() => {}
        }
    }
}

/// Runs until the Application is gone. A bug that one app's data sets off stops no other app.
async fn keep_running(context: Arc<Context>, handle: Arc<Handle>) {
    while AssertUnwindSafe(AppReconciler::new(&context, &handle).run()).catch_unwind().await.is_err() {
        tracing::error!(app = handle.app().name(), "the work on this app crashed, and starts over; please report this");
        tokio::time::sleep(RECHECK).await;
    }
    context.engine.sources.forget(&handle.instance);
}
