//! Reads the facts. What cannot be read is noted, and the rest is read all the same.

mod suspect;

use std::cmp::Reverse;
use std::time::Duration;

use futures::future::join_all;
use serde::Deserialize;
use serde_json::Value;

use super::facts::{self, Closed, Facts, Leader, Unready, is_pending_deletion, time_at};
use crate::api::{Application, ResourceStatus};
use crate::base::Time;
use crate::cluster::Call;
use crate::cluster::known::{LEASE_NAME, leases};
use crate::explain::reader::Environment;
use crate::explain::reader::{Error, Part, Reader};
use crate::explain::report::{ObjectRef, Summary};
use crate::manifest::json;
use crate::project::{ClusterId, Project, SyncKind};
use crate::sync::operation;

const TIMEOUT: Duration = Duration::from_secs(9);
const AT_ONCE: usize = 4;
const MOST_ROWS: usize = 200;
/// Far longer than a Lease lasts, since the caller's clock may be off.
const SILENCE: Duration = Duration::from_secs(60);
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
    let (leader, objects) = tokio::join!(
        tokio::time::timeout(TIMEOUT, read_leader(env, now)),
        tokio::time::timeout(TIMEOUT, read_objects(app, env, &mut facts)),
    );
    facts.leader = leader.unwrap_or_default();
    if objects.is_err() {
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

async fn read_leader(env: &Environment, now: Time) -> Leader {
    match env.home.send::<Value>(Call::get(leases().path(&env.control_namespace, LEASE_NAME)).once()).await {
        Ok(lease) => leader(&lease, now),
        Err(error) if error.is_not_found() => Leader::Never,
        Err(_) => Leader::Unknown,
    }
}

fn leader(lease: &Value, now: Time) -> Leader {
    let renewed = time_at(lease, "/spec/renewTime");
    let is_held = !json::text(lease, "/spec/holderIdentity").is_empty();
    if is_held && renewed.is_some_and(|it| now.since(it) < SILENCE) { Leader::Alive } else { Leader::Gone(renewed) }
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

    #[test]
    fn a_lease_that_was_given_up_or_has_lapsed_has_no_leader() {
        let lease = |holder: &str| json!({"spec": {"holderIdentity": holder, "renewTime": at("09:00")}});
        assert_eq!(leader(&lease("a"), at("09:00")), Leader::Alive);
        assert_eq!(leader(&lease("a"), at("09:02")), Leader::Gone(Some(at("09:00"))));
        assert_eq!(leader(&lease(""), at("09:00")), Leader::Gone(Some(at("09:00"))));
    }
}
