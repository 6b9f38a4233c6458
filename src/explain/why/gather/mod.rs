//! Reads the facts. What cannot be read is noted, and the rest is read all the same.

mod suspect;

use std::cmp::Reverse;
use std::time::Duration;

use futures::future::join_all;
use serde::Deserialize;
use serde_json::Value;

use super::facts::{self, Closed, Facts, Unready, is_pending_deletion, time_at};
use super::leader::Leader;
use crate::api::{Application, ApplicationSet, ResourceStatus};
use crate::base::Time;
use crate::cluster::known::application_sets;
use crate::cluster::{ApiError, Call};
use crate::explain::reader::Environment;
use crate::explain::reader::{Error, Part, Reader};
use crate::explain::report::{ObjectRef, Summary};
use crate::project::{ClusterId, Project, SyncKind};
use crate::sync::operation;

const TIMEOUT: Duration = Duration::from_secs(9);
const AT_ONCE: usize = 4;
const MOST_ROWS: usize = 200;
const MOST_WINDOW_CHANGES: usize = 200;

pub async fn facts(app: &Application, env: &Environment) -> Facts {
    let now = Time::now();
    let cluster = env.settings.clusters.resolve(&app.spec.destination).ok();
    let id = cluster.map(|it| ClusterId { server: it.server.clone(), name: it.name.clone() });
    let mut facts = Facts {
        now,
        control_namespace: env.control_namespace.clone(),
        cluster_is_skipped: cluster.is_some_and(|it| it.is_skipped()),
        closed: env.project.as_ref().zip(id).and_then(|(project, id)| closed(app, project, &id, now)),
        ..Facts::default()
    };
    let (leader, set, objects) = tokio::join!(
        Leader::read(&env.home, &env.control_namespace),
        tokio::time::timeout(TIMEOUT, read_set(app, env)),
        tokio::time::timeout(TIMEOUT, read_objects(app, env, &mut facts)),
    );
    facts.leader = leader;
    let is_late = objects.is_err() || set.is_err();
    match set {
        Ok(Ok(set)) => facts.set = set,
        Ok(Err(error)) => facts.unread.push(error.to_string()),
        Err(_) => {}
    }
    if is_late {
        facts.unread.push(format!("the cluster did not give all answers in {} s", TIMEOUT.as_secs()));
    }
    facts.unread.sort();
    facts.unread.dedup();
    facts
}

fn closed(app: &Application, project: &Project, cluster: &ClusterId, now: Time) -> Option<Closed> {
    let running = app.status.operation_state.as_ref().filter(|_| operation::is_running(app));
    let manual = running.map_or(app.spec.automated().is_none(), |it| !it.operation.initiated_by.automated);
    let at = |manual: bool, time: Time| project.window(app, cluster, SyncKind { manual, started_at: None }, time);
    let present = Some(at(manual, now)).filter(|it| !it.open)?;
    let changes = std::iter::successors(present.changes_at, |time| at(manual, *time).changes_at);
    let opens_at = changes.take(MOST_WINDOW_CHANGES).find(|time| at(manual, *time).open);
    Some(Closed { opens_at, admits_manual: at(true, now).open, problems: present.problems })
}

/// Only the sets of the controller's namespace are acted on, so the status of another says nothing.
async fn read_set(app: &Application, env: &Environment) -> Result<Option<ApplicationSet>, ApiError> {
    let (kind, home) = (application_sets(), env.control_namespace.as_str());
    let Some(name) = Summary::of(app).set else { return Ok(None) };
    if app.namespace() != home || !kind.can_address(&kind.key(home, &name)) {
        return Ok(None);
    }
    let set = env.home.send_optional(Call::get(kind.path(home, &name)).once()).await;
    set.map_err(|error| error.during(format_args!("reading the ApplicationSet {name}")))
}

async fn read_objects(app: &Application, env: &Environment, facts: &mut Facts) {
    let mut wanted = facts::worth_a_look(app);
    let is_child = |row: &&ResourceStatus| {
        row.key().is_application() && (row.namespace.as_str(), row.name.as_str()) != (app.namespace(), app.name())
    };
    let children: Vec<&ResourceStatus> = app.status.resources.iter().filter(is_child).collect();
    let leaving = may_be_leaving(app);
    let unjudged = facts::unjudged(app);
    if wanted.is_empty() && children.is_empty() && leaving.is_empty() && unjudged.is_empty() {
        return;
    }
    let reader = match Reader::new(app, env) {
        Ok(reader) => reader,
        Err(error) => return facts.unread.push(error.to_string()),
    };
    let terminating = |row: &ResourceStatus, live: Value| {
        time_at(&live, "/metadata/deletionTimestamp").map(|_| (ObjectRef::from(&row.key()), row.version.clone()))
    };
    let terminating = read_rows(reader, &leaving, Part::Metadata, &terminating, &mut facts.unread).await;
    for found in terminating.into_iter().take(AT_ONCE) {
        if !wanted.contains(&found) {
            wanted.push(found);
        }
    }
    for batch in wanted.chunks(AT_ONCE) {
        let looks: Vec<_> = batch.iter().map(|(object, version)| suspect::look_at(reader, object, version)).collect();
        for (suspect, unread) in join_all(looks).await {
            facts.suspects.extend(suspect);
            facts.unread.extend(unread);
        }
    }
    let summary = |_: &ResourceStatus, live: Value| Application::deserialize(live).ok().map(|it| Summary::of(&it));
    facts.children = read_rows(reader, &children, Part::Whole, &summary, &mut facts.unread).await;
    let unready = |row: &ResourceStatus, live: Value| Unready::of(row, &live);
    facts.unready = read_rows(reader, &unjudged, Part::Whole, &unready, &mut facts.unread).await;
}

/// No comparison updates the rows of an app that is being deleted, so any of them may be the one that stays.
fn may_be_leaving(app: &Application) -> Vec<&ResourceStatus> {
    let is_deleted = app.deleted_at().is_some();
    let mut rows: Vec<_> = app.status.resources.iter().filter(|it| is_deleted || is_pending_deletion(it)).collect();
    rows.sort_by_key(|row| Reverse(row.sync_wave));
    rows
}

/// Keeps only what `digest` makes of each live object.
async fn read_rows<T>(
    reader: Reader<'_>,
    rows: &[&ResourceStatus],
    part: Part,
    digest: &(dyn Fn(&ResourceStatus, Value) -> Option<T> + Sync),
    unread: &mut Vec<String>,
) -> Vec<T> {
    if rows.len() > MOST_ROWS {
        unread.push(format!("only {MOST_ROWS} of {} objects were looked at", rows.len()));
    }
    let mut found = Vec::new();
    for batch in rows.chunks(AT_ONCE).take(MOST_ROWS / AT_ONCE) {
        let objects: Vec<ObjectRef> = batch.iter().map(|row| (&row.key()).into()).collect();
        let reads: Vec<_> = objects.iter().zip(batch).map(|(it, row)| reader.get(it, &row.version, part)).collect();
        for (row, answer) in batch.iter().zip(join_all(reads).await) {
            match answer {
                Ok(live) => found.extend(live.and_then(|live| digest(row, live))),
                Err(Error::NotOfApp) => {}
                Err(Error::Unavailable(why)) => unread.push(why),
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::project::sample::{cluster, project};
    use crate::sync::sample::app;

    fn at(time: &str) -> Time {
        format!("2026-03-02T{time}:00Z").parse().unwrap()
    }

    #[test]
    fn a_window_opens_when_the_last_of_those_that_overlap_has_ended() {
        let deny =
            |schedule: &str| json!({"kind": "deny", "schedule": schedule, "duration": "2h", "applications": ["*"]});
        let project = project(json!({"syncWindows": [deny("0 9 * * *"), deny("0 10 * * *")]}));
        let opening = |now| closed(&app(json!({})), &project, &cluster(), at(now)).map(|it| it.opens_at);
        assert_eq!(opening("09:30"), Some(Some(at("12:00"))));
        assert_eq!(opening("13:00"), None);
    }
}
