//! What Git has for an app, and how the cluster differs from it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::answers::{invalid, passes};
use crate::explain::report::ObjectRef;
use crate::explain::states::{self, States};
use crate::manifest::Key;
use crate::manifest::json::{items, text};
use crate::server::argo::catalog::without_empty;
use crate::server::argo::{Call, Reply, Status};
use crate::service::Inspection;

pub async fn managed_resources(call: Call) -> Result<Reply, Status> {
    let fields = ["/group", "/kind", "/namespace", "/name"];
    let [group, kind, namespace, name] = fields.map(|it| text(&call.input, it).to_owned());
    let app = call.app().await?;
    let is_wanted = |key: &Key| {
        passes(&group, key.group())
            && passes(&kind, key.kind())
            && passes(&namespace, key.namespace())
            && passes(&name, key.name())
    };
    let all = Inspection::of(&call.api.service).states(call.who()?, &app, &is_wanted).await?;
    Ok(Reply::list(json!({}), all.into_iter().map(resource_diff)))
}

fn resource_diff(states: States) -> Value {
    let ObjectRef { group, kind, namespace, name } = states.object;
    without_empty(json!({
        "group": group, "kind": kind, "namespace": namespace, "name": name, "modified": states.modified,
        "targetState": states.target, "liveState": states.live,
        "normalizedLiveState": states.normalized, "predictedLiveState": states.predicted,
    }))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManifestQuery {
    revision: String,
    revisions: Vec<String>,
    /// Counted from 1.
    source_positions: Vec<i64>,
}

impl ManifestQuery {
    /// One for each source, of which an empty one means the target revision. None if no revision is asked for.
    fn revisions(self, sources: usize) -> Result<Vec<String>, Status> {
        if self.revisions.len() != self.source_positions.len() {
            return Err(invalid("give one of sourcePositions for each of revisions"));
        }
        if !self.revision.is_empty() && self.revisions.is_empty() {
            if sources > 1 {
                return Err(invalid("the app has several sources, so give revisions and sourcePositions"));
            }
            return Ok(vec![self.revision]);
        }
        let mut all = vec![String::new(); if self.revisions.is_empty() { 0 } else { sources }];
        for (revision, position) in self.revisions.into_iter().zip(self.source_positions) {
            let slot = usize::try_from(position).ok().and_then(|it| all.get_mut(it.checked_sub(1)?));
            *slot.ok_or_else(|| invalid(format!("a source's position is from 1 to {sources}, not {position}")))? =
                revision;
        }
        Ok(all)
    }
}

pub async fn manifests(call: Call) -> Result<Reply, Status> {
    let app = call.app().await?;
    let revisions = call.parse::<ManifestQuery>()?.revisions(app.spec.all_sources().len())?;
    let manifests = Inspection::of(&call.api.service).manifests(call.who()?, &app, revisions).await?;
    Ok(Reply::One(without_empty(json!({"manifests": manifests}))))
}

/// The client sends back states and targets that it was given. Those hold the result of a dry run already, and masks
/// that must not be sent to the cluster, so they are only merged.
pub async fn server_side_diff(call: Call) -> Result<Reply, Status> {
    call.app().await?;
    let (lives, targets) = (items(&call.input, "/liveResources"), items(&call.input, "/targetManifests"));
    if lives.len() != targets.len() {
        return Err(invalid("give one of targetManifests for each of liveResources"));
    }
    let mut diffs = Vec::new();
    for (it, target) in lives.iter().zip(targets) {
        let (live, predicted) = states::merge(state(&it["liveState"])?, &state(target)?);
        diffs.push(without_empty(json!({
            "group": it["group"], "kind": it["kind"], "namespace": it["namespace"], "name": it["name"],
            "modified": live != predicted, "liveState": live.to_string(), "targetState": predicted.to_string(),
        })));
    }
    let modified = diffs.iter().any(|it| it["modified"] == true);
    Ok(Reply::list(json!({"modified": modified}), diffs))
}

fn state(text: &Value) -> Result<Value, Status> {
    let Some(text) = text.as_str().filter(|it| !it.is_empty()) else { return Ok(Value::Null) };
    serde_json::from_str(text).map_err(|_| invalid("a live state or a target manifest is not JSON"))
}

pub async fn revision_metadata(call: Call) -> Result<Reply, Status> {
    let app = call.app().await?;
    // Clients send 0 for the present sources, though a deployment may have that id too.
    let sources = match call.input["versionId"].as_i64().filter(|id| *id > 0) {
        None => app.spec.all_sources(),
        Some(id) => {
            let deployment = app.status.history.iter().find(|it| it.id == id);
            deployment.ok_or_else(|| invalid(format!("{} has no deployment {id}", app.name())))?.all_sources()
        }
    };
    let index = call.input["sourceIndex"].as_i64().unwrap_or_default();
    let source = usize::try_from(index).ok().and_then(|it| sources.get(it));
    let source = source.ok_or_else(|| invalid(format!("{} has no source with the index {index}", app.name())))?;
    let revision = text(&call.input, "/revision");
    let commit = Inspection::of(&call.api.service).commit(call.who()?, &app, source, revision).await?;
    Ok(Reply::One(json!(commit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revisions_go_to_the_sources_at_their_positions() {
        let of = |query: Value| ManifestQuery::deserialize(query).unwrap().revisions(2).ok();
        assert_eq!(of(json!({})), Some(Vec::new()));
        assert_eq!(of(json!({"revisions": ["v2"], "sourcePositions": [2]})).unwrap(), ["", "v2"]);
        for positions in [json!([0]), json!([3]), json!([-1]), json!([])] {
            assert_eq!(of(json!({"revisions": ["v2"], "sourcePositions": positions})), None);
        }
        assert_eq!(of(json!({"revision": "v2"})), None);
    }
}
