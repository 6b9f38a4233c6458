//! What a person can do with single objects of an app: act on them, and read their logs.

mod action;
mod actor;
mod container;
mod cursor;
mod follow;
mod logs;

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::{self, BoxStream};

pub use self::action::Action;
pub(super) use self::action::workloads;
use self::actor::Actor;
use self::logs::LogSource;
pub use self::logs::{LogLine, LogQuery};
use super::{Journal, Principal, Result, Right, Verb, refuse};
use crate::api::Application;
use crate::cluster::Writer;
use crate::engine::Engine;
use crate::explain::journal::Kind;
use crate::explain::report::ObjectRef;

/// Reaches only objects that are proven to be the app's, and that its project permits.
pub struct Objects<'a> {
    pub(super) engine: &'a Arc<Engine>,
    pub(super) writer: &'a Writer,
}

impl Objects<'_> {
    /// Returns a sentence that says what was done.
    pub async fn act(&self, who: &Principal, app: &Application, object: &ObjectRef, action: Action) -> Result<String> {
        who.require(self.engine, Right::App(action.verb(object), app))?;
        let title = object.key().describe();
        if !Action::of(&object.group, &object.kind).contains(&action) {
            return refuse(format!("{title} cannot be {}", action.limit()));
        }
        let actor = Actor::new(self.engine, self.writer, app).await?;
        let Some(target) = actor.find(object).await? else { return refuse(format!("{title} does not exist")) };
        let done = Box::pin(actor.perform(action, target)).await?;
        self.note(who, app, done.clone()).await;
        Ok(done)
    }

    /// Restarts the app's workloads, other than hooks, and returns them. If one is paused, none is restarted.
    pub async fn restart(&self, who: &Principal, app: &Application) -> Result<Vec<ObjectRef>> {
        who.require_writable()?;
        who.require(self.engine, Right::App(Verb::Get, app))?;
        for object in &workloads(app) {
            who.require(self.engine, Right::App(Action::Restart.verb(object), app))?;
        }
        let actor = Actor::new(self.engine, self.writer, app).await?;
        let mut targets = Vec::new();
        for object in workloads(app) {
            let Some(target) = actor.find(&object).await? else { continue };
            action::check_restart(&target.live)?;
            targets.push((object, target));
        }
        if targets.is_empty() {
            return refuse(format!(
                "{} has no workload to restart: no Deployment, StatefulSet or DaemonSet",
                app.name()
            ));
        }
        let (mut restarted, mut sentences, mut failure) = (Vec::new(), Vec::new(), None);
        for (object, target) in targets {
            match Box::pin(actor.perform(Action::Restart, target)).await {
                Ok(done) => sentences.push(done),
                Err(error) => {
                    failure = Some(error);
                    break;
                }
            }
            restarted.push(object);
        }
        let done = sentences.join(" ");
        if !done.is_empty() {
            self.note(who, app, done.clone()).await;
        }
        match failure {
            None => Ok(restarted),
            Some(error) if done.is_empty() => Err(error),
            Some(error) => refuse(format!("{error}. Before that: {done}")),
        }
    }

    /// The logs of the app's pods, masked. What has been written so far comes first, merged by time.
    ///
    /// An error in the stream is a warning, such as one about a single container, and more lines may follow it.
    pub async fn logs(
        &self,
        who: &Principal,
        app: &Application,
        query: LogQuery,
    ) -> Result<BoxStream<'static, Result<LogLine>>> {
        who.require(self.engine, Right::Logs(app))?;
        let mut source = LogSource::new(self.engine.clone(), app.clone(), query);
        let (containers, warning) = source.first_containers().await?;
        if source.query.follows() {
            follow::check_count(&containers)?;
        }
        let (backlog, cursors) = source.backlog(&containers).await?;
        let backlog = stream::iter(warning.map(Err).into_iter().chain(backlog));
        if !source.query.follows() {
            return Ok(backlog.boxed());
        }
        Ok(backlog.chain(follow::follow(source, cursors)).boxed())
    }

    async fn note(&self, who: &Principal, app: &Application, done: String) {
        Journal { engine: self.engine, writer: self.writer }.note(who, app, Kind::Action, done).await;
    }
}
