//! Carries out actions on an app's cluster, with the rights that its syncs have.

use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use super::action::{self, Action};
use crate::api::Application;
use crate::base::text;
use crate::cluster::{self, ApiError, Kind, Writer};
use crate::engine::connection::Connection;
use crate::engine::connections::RemoteCluster;
use crate::engine::heirs::{self, Inquiry};
use crate::engine::{Engine, consequences};
use crate::explain::evidence;
use crate::explain::reader::{Environment, Reader};
use crate::explain::report::ObjectRef;
use crate::manifest::{Object, json};
use crate::service::{Result, ServiceError, refuse};
use crate::settings::Impersonation;
use crate::sync::gate::{self, Cause, Loss};
use crate::sync::options::Propagation;

/// The status of a pod that crashes changes often, and each change makes a delete conflict.
const DELETE_TRIES: usize = 5;

/// Acts for one app.
pub struct Actor<'a> {
    engine: &'a Engine,
    writer: &'a Writer,
    app: &'a Application,
    environment: Environment,
    connection: Arc<Connection>,
    /// Whom to write as, if not as Skiff.
    user: Option<String>,
    /// Keeps the connection open.
    _remote: Option<Arc<RemoteCluster>>,
}

/// An object that is proven to be the app's, as the server has just given it.
pub struct Target {
    kind: Arc<Kind>,
    pub live: Object,
}

fn refused(why: impl ToString) -> ServiceError {
    ServiceError::Refused(why.to_string())
}

impl<'a> Actor<'a> {
    pub async fn new(engine: &'a Engine, writer: &'a Writer, app: &'a Application) -> Result<Self> {
        let settings = engine.settings();
        let known = settings.clusters.resolve(&app.spec.destination).map_err(refused)?;
        let (connection, remote) = engine.connections.connect(known).await.map_err(refused)?;
        let environment = engine.environment(app).await;
        Reader::new(app, &environment)?;
        let user = account(app, &environment)?;
        Ok(Self { engine, writer, app, environment, connection, user, _remote: remote })
    }

    /// `None` if the app declares the object and it does not exist.
    pub async fn find(&self, object: &ObjectRef) -> Result<Option<Target>> {
        let Some((kind, key)) = evidence::locate(self.app, &self.environment, object).await? else { return Ok(None) };
        Ok(self.objects().get(&kind, &key).await?.map(|live| Target { kind, live }))
    }

    /// Returns a sentence that says what was done.
    pub async fn perform(&self, action: Action, target: Target) -> Result<String> {
        let (Target { kind, live }, now) = (&target, Timestamp::now());
        let title = live.key().describe();
        if live.is_deleting() {
            return refuse(format!("{title} is being deleted already"));
        }
        match action {
            Action::Restart => {
                action::check_restart(live)?;
                let answer = self.objects().patch(kind, live, &action::restart_patch(live, now)).await;
                answer.map_err(|error| error.during(format_args!("restarting {title}")))?;
                if action::updates_on_delete(live) {
                    return Ok(format!("Marked {title} for a restart. It updates OnDelete, so delete its pods."));
                }
                Ok(format!("Restarted {title}."))
            }
            Action::Refresh => {
                let answer = self.objects().patch(kind, live, &action::refresh_patch(live, now)).await;
                answer.map_err(|error| error.during(format_args!("refreshing {title}")))?;
                Ok(format!("Asked {title} to fetch its values again."))
            }
            Action::RunNow => self.run(live, now).await,
            Action::DeletePod => self.delete(target).await.map(|()| format!("Deleted {title}.")),
        }
    }

    fn objects(&self) -> cluster::Objects<'_> {
        self.writer.objects(&self.connection.cluster, self.user.as_deref()).by_request()
    }

    async fn run(&self, cron_job: &Object, now: Timestamp) -> Result<String> {
        let job = action::job_of(cron_job, &self.environment.settings.tracking, now);
        let (title, jobs) = (cron_job.key().describe(), Kind::known("batch", "v1", "Job", "jobs", true));
        let key = jobs.key(cron_job.key().namespace(), json::text(&job, "/metadata/name"));
        if !Reader::new(self.app, &self.environment)?.permits(&key) {
            return refuse(format!(
                "{title} cannot be run: the project {} permits no Job",
                self.app.spec.project_name()
            ));
        }
        let answer = self.objects().create(&jobs, &key, &job).await;
        answer.map_err(|error| error.during(format_args!("running {title}")))?;
        Ok(format!("Started {} from {title}.", key.describe()))
    }

    async fn delete(&self, Target { kind, mut live }: Target) -> Result<()> {
        let title = live.key().describe();
        let failed = |error: ApiError| error.during(format_args!("deleting {title}"));
        for _ in 0..DELETE_TRIES {
            let (engine, connection, asker) = (self.engine, &self.connection, Some(self.app));
            let inquiry =
                Inquiry { engine, connection, asker, expected: &[], since: Instant::now(), patience: heirs::PATIENCE };
            let (doomed, propagation) = (std::slice::from_ref(&live), Propagation::Background);
            let facts = Box::pin(consequences::gather(inquiry, doomed, propagation)).await.map_err(failed)?;
            // A pod is deleted so that another takes its place. Nobody has agreed to lose data with it.
            let verdict = gate::verdict(doomed, propagation, Cause::Recreate { by_hand: false, adopts: false }, &facts);
            if !verdict.permit.covers(&live) {
                let data = text::list(verdict.spared.iter().filter(|it| it.data.is_some()).map(Loss::title), 5);
                return refuse(format!(
                    "{title} is not deleted, since data would go with it: {data}; if that may go, use kubectl"
                ));
            }
            match self.objects().delete(&kind, &live, &verdict.permit).await {
                Err(error) if error.is_conflict() => {}
                other => return Ok(other.map_err(failed)?),
            }
            match self.objects().get(&kind, live.key()).await? {
                Some(fresh) if fresh.uid() == live.uid() && !fresh.is_deleting() => live = fresh,
                _ => return refuse(format!("{title} was deleted by someone else meanwhile")),
            }
        }
        refuse(format!("{title} changes too fast to be deleted; try again"))
    }
}

/// The service account that the app's project gives it, where impersonation is on.
fn account(app: &Application, environment: &Environment) -> Result<Option<String>> {
    let (mode, namespace) = (&environment.settings.impersonation, &app.spec.destination.namespace);
    if *mode == Impersonation::Off {
        return Ok(None);
    }
    let (Some(project), Ok((_, cluster))) = (&environment.project, &environment.destination) else {
        return Err(evidence::Error::NotOfApp.into());
    };
    let account = project.service_account(cluster, namespace, app.namespace()).map_err(refused)?;
    if account.is_none() && *mode == Impersonation::Enforced {
        return refuse(format!(
            "the project {} has no service account for the namespace {namespace} on {}; add one to its \
             destinationServiceAccounts",
            app.spec.project_name(),
            cluster.server
        ));
    }
    Ok(account)
}
