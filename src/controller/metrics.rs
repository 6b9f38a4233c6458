//! The metrics, under Argo CD's names so that alerts and boards made for it keep working.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::Context;
use crate::api::{Application, IN_CLUSTER_NAME, IN_CLUSTER_SERVER};
use crate::base::exposition::{Exposition, Type};
use crate::base::repo_url;
use crate::cluster::WatchedKind;
use crate::engine::connections::Connections;
use crate::engine::registry::Handle;
use crate::source::{GitRequest, GitTraffic};

/// Each with its handle, and its destination's server.
type Apps = [(Arc<Application>, Arc<Handle>, String)];

struct ClusterFigures<'a> {
    server: (&'a str, &'a str),
    name: &'a str,
    version: String,
    is_up: bool,
    kinds: Vec<WatchedKind>,
}

fn labels<'a>(app: &'a Application, more: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    [&[("namespace", app.namespace()), ("name", app.name()), ("project", app.spec.project_name())], more].concat()
}

fn flag(value: bool) -> &'static str {
    if value { "true" } else { "false" }
}

/// A standby reports only on itself, so that no app is counted twice.
pub fn page(context: &Context, is_leading: bool) -> String {
    let (mut page, engine) = (Exposition::default(), &*context.engine);
    page.family("skiff_build_info", Type::Gauge, "Skiff's version.")
        .sample(&[("version", env!("CARGO_PKG_VERSION"))], 1.0);
    page.family("skiff_leader", Type::Gauge, "Whether this replica does the work.").sample(&[], is_leading.into());
    let git = engine.sources.counters();
    page.family("skiff_git_listings_total", Type::Counter, "Listings of a repository's refs.")
        .sample(&[], git.listings as f64);
    page.family("skiff_git_fetches_total", Type::Counter, "Fetches from a repository.").sample(&[], git.fetches as f64);
    page.family("skiff_renders_total", Type::Counter, "Renders of a source.").sample(&[], git.renders as f64);
    if is_leading || context.config.observe {
        let settings = engine.settings();
        let describe = |handle: Arc<Handle>| {
            let app = handle.newest_verdict();
            let destination = &app.spec.destination;
            let server = settings.clusters.resolve(destination).map_or(&destination.server, |it| &it.server);
            let server = repo_url::redacted(server).to_string();
            (app, handle, server)
        };
        let apps: Vec<_> =
            engine.apps.handles().into_iter().map(describe).filter(|(app, ..)| !engine.is_skipped(app)).collect();
        states(&mut page, &apps);
        activity(&mut page, &apps);
        chosen_details(context, &mut page, &apps);
        clusters(&engine.connections, &mut page);
        repositories(engine.sources.git_traffic(), &mut page);
    }
    page.into_text()
}

fn chosen_details(context: &Context, page: &mut Exposition, apps: &Apps) {
    let sanitize = |key: &String| format!("label_{}", key.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
    let names: BTreeMap<String, &String> =
        context.config.metric_labels.iter().map(|key| (sanitize(key), key)).collect();
    page.family("argocd_app_labels", Type::Gauge, "The chosen labels of each app.");
    for (app, ..) in apps.iter().filter(|_| !names.is_empty()) {
        let value = |key: &String| app.metadata.labels.as_ref().and_then(|all| all.get(key)).map_or("", String::as_str);
        let chosen: Vec<_> = names.iter().map(|(name, key)| (name.as_str(), value(key))).collect();
        page.sample(&labels(app, &chosen), 1.0);
    }
    page.family("argocd_app_condition", Type::Gauge, "How many conditions of a chosen type an app has.");
    for (app, ..) in apps {
        let chosen = |kind: &str| context.config.metric_conditions.iter().any(|it| it == kind);
        for same in app.status.conditions.chunk_by(|a, b| a.kind == b.kind).filter(|it| chosen(it[0].kind.as_str())) {
            page.sample(&labels(app, &[("condition", same[0].kind.as_str())]), same.len() as f64);
        }
    }
    let all = [("namespace", context.engine.config.namespace.as_str()), ("dest_server", IN_CLUSTER_SERVER)];
    page.family("argocd_app_reconcile", Type::Histogram, "Seconds that a pass or a poll of an app takes.")
        .histogram(&all, &context.passes.lock());
}

fn clusters(connections: &Connections, page: &mut Exposition) {
    let mut all =
        BTreeMap::from([(IN_CLUSTER_SERVER.to_owned(), (IN_CLUSTER_NAME.to_owned(), Some(connections.home.clone())))]);
    for remote in connections.remotes() {
        let connection = remote.state.borrow().clone().and_then(Result::ok);
        all.insert(repo_url::redacted(&remote.server).to_string(), (remote.name.clone(), connection));
    }
    let clusters: Vec<_> = all
        .iter()
        .map(|(server, (name, connection))| ClusterFigures {
            server: ("server", server),
            name,
            version: connection.as_ref().map(|it| it.version.lock().clone()).unwrap_or_default(),
            is_up: connection.as_ref().is_some_and(|it| it.cluster.client.was_answered()),
            kinds: connection.as_ref().map(|it| it.cluster.watched_kinds()).unwrap_or_default(),
        })
        .collect();
    page.family("argocd_cluster_info", Type::Gauge, "Each cluster in use.");
    for it in &clusters {
        page.sample(&[it.server, ("k8s_version", &it.version), ("name", it.name)], 1.0);
    }
    page.family("argocd_cluster_connection_status", Type::Gauge, "Whether the last request was answered.");
    for it in &clusters {
        page.sample(&[it.server, ("k8s_version", &it.version)], it.is_up.into());
    }
    let mut gauge = |name, help, figure: fn(&[WatchedKind]) -> f64| {
        page.family(name, Type::Gauge, help);
        for it in &clusters {
            page.sample(&[it.server], figure(&it.kinds));
        }
    };
    gauge("argocd_cluster_api_resources", "Kinds that are watched.", |kinds| kinds.len() as f64);
    gauge("argocd_cluster_api_resource_objects", "Objects in the cache.", |kinds| {
        kinds.iter().map(|kind| kind.objects).sum::<usize>() as f64
    });
    gauge("argocd_cluster_cache_age_seconds", "Time since the oldest watch was opened.", |kinds| {
        kinds.iter().map(|kind| kind.age.as_secs()).max().unwrap_or(0) as f64
    });
    page.family("argocd_cluster_events_total", Type::Counter, "Watch events.");
    for cluster in &clusters {
        let mut events: BTreeMap<(&str, &str), u64> = BTreeMap::new();
        cluster.kinds.iter().for_each(|it| *events.entry((&it.gvk.group, &it.gvk.kind)).or_default() += it.events);
        for ((group, kind), count) in events {
            page.sample(&[cluster.server, ("group", group), ("kind", kind)], count as f64);
        }
    }
}

fn repositories(traffic: &GitTraffic, page: &mut Exposition) {
    let all = traffic.figures();
    page.family("argocd_git_request_total", Type::Counter, "Requests to each Git repository.");
    for ((repo, request), figures) in &all {
        page.sample(&[("repo", repo.as_str()), ("request_type", request.as_str())], figures.durations.count() as f64);
    }
    page.family("argocd_git_request_duration_seconds", Type::Histogram, "Seconds that a Git request takes.");
    for ((repo, request), figures) in &all {
        page.histogram(&[("repo", repo.as_str()), ("request_type", request.as_str())], &figures.durations);
    }
    for (name, help, wanted) in [
        ("argocd_git_lsremote_fail_total", "Listings of refs that failed.", GitRequest::LsRemote),
        ("argocd_git_fetch_fail_total", "Fetches that failed.", GitRequest::Fetch),
    ] {
        page.family(name, Type::Counter, help);
        for ((repo, _), figures) in all.iter().filter(|((_, request), _)| *request == wanted) {
            // One request serves all revisions of a repository.
            page.sample(&[("repo", repo.as_str()), ("revision", "")], figures.failures as f64);
        }
    }
}

fn states(page: &mut Exposition, apps: &Apps) {
    page.family("argocd_app_info", Type::Gauge, "Each app, and how it stands.");
    for (app, _, server) in apps {
        let source = app.spec.all_sources().first();
        let repo = source.map(|it| repo_url::normalize(&repo_url::shown(&it.repo_url))).unwrap_or_default();
        let operation = match (app.deleted_at(), &app.operation) {
            (Some(_), _) => "delete",
            (None, Some(_)) => "sync",
            (None, None) => "",
        };
        let details = [
            ("autosync_enabled", flag(app.spec.automated().is_some())),
            ("repo", &repo),
            ("dest_server", server.as_str()),
            ("dest_namespace", &app.spec.destination.namespace),
            ("sync_status", app.status.sync_status().unwrap_or_default().as_str()),
            ("health_status", app.status.health.status.unwrap_or_default().as_str()),
            ("operation", operation),
        ];
        page.sample(&labels(app, &details), 1.0);
    }
    page.family("argocd_app_orphaned_resources_count", Type::Untyped, "Objects of no app in the app's namespace.");
    for (app, handle, _) in apps {
        handle.counts.lock().orphans.inspect(|count| page.sample(&labels(app, &[]), *count as f64));
    }
}

fn activity(page: &mut Exposition, apps: &Apps) {
    page.family("argocd_app_sync_total", Type::Counter, "Finished syncs.");
    for (app, handle, server) in apps {
        for ((phase, dry_run), count) in &handle.counts.lock().syncs {
            let details = [("dest_server", server.as_str()), ("phase", phase.as_str()), ("dry_run", flag(*dry_run))];
            page.sample(&labels(app, &details), *count as f64);
        }
    }
    page.family("argocd_app_sync_duration_seconds_total", Type::Counter, "Time spent in finished syncs.");
    for (app, handle, server) in apps {
        page.sample(&labels(app, &[("dest_server", server.as_str())]), handle.counts.lock().sync_seconds as f64);
    }
    page.family("argocd_app_k8s_request_total", Type::Counter, "Requests to the API server for each app.");
    for (app, handle, server) in apps {
        for (class, count) in handle.requests.counts() {
            let code = class.code.to_string();
            let details = [
                ("server", server.as_str()),
                ("response_code", &code),
                ("verb", class.verb),
                ("resource_kind", &class.resource),
                ("resource_namespace", &class.namespace),
                ("dry_run", flag(class.dry_run)),
            ];
            page.sample(&labels(app, &details), count as f64);
        }
    }
}
