//! Asks the other apps on a cluster whether they take objects over, before those are deleted.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use futures::future;

use super::Engine;
use super::cluster_data::{self, Access, Reader};
use super::connection::Connection;
use crate::api::{Application, SyncReport, SyncStatus, same_sources};
use crate::base::{fingerprint, repo_url};
use crate::manifest::{Key, Object};
use crate::project::ClusterId;
use crate::source::{Freshness, Request};
use crate::sync::rollback::Rollback;

/// How long an app has to answer. After that, what it may take over is put off.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// For an app whose silence puts nothing off.
const BRIEF_PATIENCE: Duration = Duration::from_secs(2);

/// Who asks, and whom besides the known apps.
#[derive(Clone, Copy)]
pub struct Inquiry<'a> {
    pub engine: &'a Engine,
    /// Where the objects are.
    pub connection: &'a Arc<Connection>,
    /// The app whose sync or deletion it is.
    pub asker: Option<&'a Application>,
    /// Apps as they are about to be, or as the watch has yet to report them.
    pub expected: &'a [Application],
    /// No older listing of a repository will do.
    pub since: Instant,
    pub patience: Duration,
}

/// How sure it is that an app declares some objects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Certainty {
    Declares,
    /// It cannot be rendered, so it may declare them.
    Broken,
    /// It has not answered in time.
    Silent,
}

/// Which of the objects in question one app may take over.
pub struct Reply {
    pub keys: HashSet<Key>,
    pub certainty: Certainty,
    /// The reply overrides the app's status while that has one of these [`standing`]s. None for an expected app.
    pub valid: Vec<u64>,
}

/// Changes when the app has been compared with something else.
pub fn standing(app: &Application) -> u64 {
    fingerprint(&app.status.sync.as_ref().map(|sync| (sync.status, sync.all_revisions())))
}

/// Those of the keys that the app's status lists as declared.
pub fn listed(app: &Application, keys: &HashSet<Key>) -> HashSet<Key> {
    let declared = app.status.resources.iter().filter(|row| !row.requires_pruning);
    declared.map(|row| row.key()).filter(|it| keys.contains(it)).collect()
}

fn declared(app: &Application, manifests: &[Object], keys: &HashSet<Key>) -> HashSet<Key> {
    let possible_keys = |manifest: &Object| {
        let (key, default) = (manifest.key(), app.spec.destination.namespace.as_str());
        [key.with_namespace(if key.namespace().is_empty() { default } else { key.namespace() }), key.with_namespace("")]
    };
    manifests.iter().flat_map(possible_keys).filter(|it| keys.contains(it)).collect()
}

fn is_precious(key: &Key) -> bool {
    key.is_storage() || key.is_secret()
}

fn shares_repository(one: &Application, other: &Application) -> bool {
    let urls = |app: &Application| -> HashSet<String> {
        app.spec.all_sources().iter().map(|it| repo_url::normalize(it.repo_url.trim_end_matches('/'))).collect()
    };
    !urls(one).is_disjoint(&urls(other))
}

/// Whether the listing that the asker has just acted on is the other app's too.
fn shares_listing(asker: &Application, other: &Application) -> bool {
    let targets = |app: &Application| -> HashSet<(String, String)> {
        app.spec.all_sources().iter().map(|it| (it.repo_url.clone(), it.target_revision.clone())).collect()
    };
    asker.deleted_at().is_none() && asker.spec.project == other.spec.project && targets(asker) == targets(other)
}

/// The app's last comparison, if it is about the present spec.
fn comparison(app: &Application) -> Option<&SyncReport> {
    let sync = app.status.sync.as_ref()?;
    let compared = sync.compared_to.as_ref().filter(|it| it.destination == app.spec.destination)?;
    same_sources(compared.all_sources(), app.spec.all_sources()).then_some(sync)
}

/// Those of the keys, on the cluster at `server`, that this app could take over at all.
pub fn takeable(engine: &Engine, app: &Application, server: &str, mut keys: HashSet<Key>) -> HashSet<Key> {
    match is_on(engine, app, server) {
        Some(true) => {}
        Some(false) => keys.clear(),
        None => keys.retain(is_precious),
    }
    keys
}

/// Whether the app deploys to the cluster at `server`. An unknown destination counts as yes; `None` if it cannot be told.
fn is_on(engine: &Engine, app: &Application, server: &str) -> Option<bool> {
    let settings = engine.settings();
    let destination = settings.clusters.resolve(&app.spec.destination);
    destination.map_or(Some(true), |it| engine.connections.is_same_cluster(&it.server, server))
}

/// What each app that stays makes of these keys, by its name in tracking marks.
pub async fn ask(inquiry: Inquiry<'_>, keys: &HashSet<Key>, leaving: &HashSet<String>) -> HashMap<String, Reply> {
    let (engine, settings) = (inquiry.engine, inquiry.engine.settings());
    let (control, known) = (&engine.config.namespace, engine.apps.all());
    let mut apps: HashMap<String, &Application> = known.iter().map(|it| (it.instance(control), &**it)).collect();
    for app in inquiry.expected {
        let known = apps.entry(app.instance(control)).or_insert(app);
        if known.spec != app.spec && known.deleted_at().is_none() {
            *known = app;
        }
    }
    apps.retain(|instance, app| !keys.is_empty() && !leaving.contains(instance) && app.deleted_at().is_none());
    let clusters = apps.values().filter_map(|app| settings.clusters.resolve(&app.spec.destination).ok()).collect();
    engine.connections.identify(inquiry.connection, clusters).await;
    let (server, mut asking) = (&inquiry.connection.cluster.scope.server, Vec::new());
    for (instance, app) in apps {
        let may_take = is_on(engine, app, server).unwrap_or_else(|| keys.iter().any(is_precious));
        asking.extend(may_take.then(|| ask_one(inquiry, instance, app, keys)));
    }
    future::join_all(asking).await.into_iter().flatten().collect()
}

/// The inquiry's connection serves an app only if that is its very destination.
fn access(inquiry: Inquiry<'_>, app: &Application, request: &Request) -> Result<Access, String> {
    if inquiry.engine.sources.is_untrusted() {
        return Err("sources that are not trusted may not read the cluster".into());
    }
    let known = request.settings.clusters.resolve(&app.spec.destination).map_err(|why| why.to_string())?;
    let cluster = inquiry.connection.cluster.clone();
    if known.server != cluster.scope.server {
        return Err("the app has another destination".into());
    }
    let cluster_id = ClusterId { server: known.server.clone(), name: known.name.clone() };
    Ok(Access { cluster, cluster_id, project: request.project.clone().ok_or("the app has no project")? })
}

async fn ask_one(
    inquiry: Inquiry<'_>,
    instance: String,
    app: &Application,
    keys: &HashSet<Key>,
) -> Option<(String, Reply)> {
    let (engine, settings) = (inquiry.engine, inquiry.engine.settings());
    let project = engine.effective_project(app.spec.project_name(), &settings);
    if project.as_ref().is_some_and(|it| it.check_user(app, &engine.config.namespace).is_err()) {
        return None;
    }
    let freshness = match inquiry.asker.is_some_and(|it| shares_listing(it, app)) {
        true => Freshness::Known,
        false => Freshness::Requested(inquiry.since),
    };
    let is_kin = inquiry.asker.is_some_and(|it| shares_repository(it, app));
    let namespace = &app.spec.destination.namespace;
    let is_near = |key: &Key| match key.namespace() {
        "" => key.is_namespace() && key.name() == namespace,
        own => own == namespace,
    };
    let answer = Box::pin(async {
        // A spec from a pull request is rendered only if the plan has taken it in, and found it fit.
        let is_planned = || {
            engine
                .apps
                .handle(&instance)
                .is_some_and(|it| same_sources(it.app().spec.all_sources(), app.spec.all_sources()))
        };
        if engine.sources.is_untrusted() && (engine.sources.is_barred(&instance) || !is_planned()) {
            return Err(Vec::new());
        }
        let request = Request::of(app, instance.clone(), &settings, freshness);
        let request = Request { platform: inquiry.connection.platform().await.ok(), project, ..request };
        let reader = Reader::of(app, &settings, || access(inquiry, app, &request));
        // Under a rollback the status lists the old deployment, and the app may want the objects of either.
        let is_held = Rollback::holding(app).is_some();
        // A status does not tell what was read from the cluster for it, but a pull request has nothing better.
        let trusts_status = reader.is_none() || engine.sources.is_untrusted();
        match comparison(app).map(|it| (it.status, it.all_revisions())) {
            // A failure is never cached, and its own task tries again at each poll.
            Some((SyncStatus::Unknown, known))
                if engine.sources.resolve(&request).await.is_ok_and(|it| it == known) =>
            {
                Err(known.to_vec())
            }
            Some((SyncStatus::Synced | SyncStatus::OutOfSync, known))
                if trusts_status && !is_held && engine.sources.is_unchanged(&request, known).await =>
            {
                Ok(listed(app, keys))
            }
            _ => match cluster_data::render(&engine.sources, &request, reader.as_ref()).await {
                Ok(rendered) if is_held => Ok(&declared(app, &rendered.objects, keys) | &listed(app, keys)),
                Ok(rendered) => Ok(declared(app, &rendered.objects, keys)),
                Err(error) => Err(error.revisions),
            },
        }
    });
    let matters = is_kin || keys.iter().any(is_near);
    let patience = if matters { inquiry.patience } else { inquiry.patience.min(BRIEF_PATIENCE) };
    let (in_status, mut valid) = (listed(app, keys), vec![standing(app)]);
    let guess =
        |may: &dyn Fn(&Key) -> bool| keys.iter().filter(|it| may(it) || in_status.contains(it)).cloned().collect();
    let (certainty, claimed): (_, HashSet<Key>) = match tokio::time::timeout(patience, answer).await {
        Ok(Ok(declared)) => (Certainty::Declares, declared),
        // The commit that broke it may be the one that moved them there.
        Ok(Err(revisions)) => {
            valid.push(fingerprint(&Some((SyncStatus::Unknown, revisions.as_slice()))));
            (Certainty::Broken, guess(&|key| is_near(key) && (is_kin || is_precious(key))))
        }
        Err(_) => (Certainty::Silent, guess(&|key| is_near(key) || (is_kin && is_precious(key)))),
    };
    match engine.apps.handle(&instance) {
        Some(handle) if handle.app().spec != app.spec => valid.clear(),
        Some(handle) if claimed != in_status => {
            handle.is_behind.store(true, Ordering::Relaxed);
            handle.wake.notify_one();
        }
        Some(_) => {}
        None if engine.sources.is_untrusted() => valid.clear(),
        None => {
            // It has no task that would clear what the render has left.
            engine.sources.forget(&instance);
            valid.clear();
        }
    }
    // Most apps have nothing to do with these objects.
    let is_concerned = !claimed.is_empty() || !in_status.is_empty();
    let keys = takeable(engine, app, &inquiry.connection.cluster.scope.server, claimed);
    is_concerned.then_some((instance, Reply { keys, certainty, valid }))
}
