//! Starting and ending syncs.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Application, NamedValue, Operation, Retry, SelectedResource, SyncStrategy};
use crate::base::mask::MASK;
use crate::explain::report::ObjectRef;
use crate::manifest::{json, secrets};
use crate::server::argo::{Call, Code, Reply, Status, shown};
use crate::service::{AppEdits, SyncExtras, SyncOrder, Syncs};
use crate::source::parse_manifests;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SyncMessage {
    revision: String,
    revisions: Vec<String>,
    /// Counted from 1.
    source_positions: Vec<usize>,
    prune: bool,
    dry_run: bool,
    strategy: Option<SyncStrategy>,
    resources: Vec<ObjectRef>,
    sync_options: Option<SyncOptions>,
    retry_strategy: Option<Retry>,
    infos: Vec<Info>,
    manifests: Vec<String>,
}

/// Some clients send the list without the message around it.
#[derive(Deserialize)]
#[serde(untagged)]
enum SyncOptions {
    Bare(Vec<String>),
    Wrapped {
        #[serde(default)]
        items: Vec<String>,
    },
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info {
    name: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RollbackMessage {
    /// Clients leave out a zero, which is the id of the first deployment.
    #[serde(default)]
    id: i64,
    #[serde(default)]
    prune: bool,
    #[serde(default)]
    dry_run: bool,
}

impl SyncMessage {
    fn into_order(self, has_many_sources: bool) -> Result<SyncOrder, Status> {
        let invalid = |why: &str| Err(Status::new(Code::InvalidArgument, why));
        if self.revisions.len() != self.source_positions.len() || self.source_positions.contains(&0) {
            return invalid("each of the revisions needs one of the sourcePositions, which count from 1");
        }
        if self.resources.iter().any(|it| it.kind.is_empty() || it.name.is_empty()) {
            return invalid("each of the resources needs a kind and a name");
        }
        if has_masked_secret(&self.manifests) {
            return invalid("a Secret among the manifests holds masks; write the real values in their place");
        }
        let mut revisions = Vec::from_iter(self.source_positions.iter().map(|it| it - 1).zip(self.revisions));
        if !has_many_sources {
            revisions.push((0, self.revision));
        } else if !self.revision.is_empty() && revisions.is_empty() {
            return invalid("the application has several sources; use revisions and sourcePositions");
        }
        revisions.retain(|(_, revision)| !revision.is_empty());
        let extras = SyncExtras {
            strategy: self.strategy,
            sync_options: self.sync_options.map(|(SyncOptions::Bare(items) | SyncOptions::Wrapped { items })| items),
            retry: self.retry_strategy,
            info: self.infos.into_iter().map(|Info { name, value }| NamedValue { name, value }).collect(),
            manifests: self.manifests,
        };
        let (resources, prune, dry_run) = (self.resources, self.prune, self.dry_run);
        Ok(SyncOrder { revisions, history_id: None, resources, prune, dry_run, extras })
    }
}

/// Manifests that cannot be read are left for the sync to report.
fn has_masked_secret(manifests: &[String]) -> bool {
    let is_mask = |value: &Value| value.as_str().is_some_and(|it| it.starts_with(MASK));
    let has_mask = |content: &Value| is_mask(content) || content.as_object().is_some_and(|it| it.values().any(is_mask));
    let is_masked = |it: Value| secrets::is_secret(&it) && (has_mask(&it["data"]) || has_mask(&it["stringData"]));
    parse_manifests(manifests).is_ok_and(|objects| objects.iter().any(|it| is_masked(it.value())))
}

/// The sync that a patch of `operation` stands for. Who asked, and the sources, are not the caller's to say.
pub fn order_of(operation: Value, app: &Application) -> Result<SyncOrder, Status> {
    let invalid = |why: &str| Status::new(Code::InvalidArgument, why);
    let operation: Operation = serde_json::from_value(operation).map_err(|_| invalid("the operation is malformed"))?;
    let sync = operation.sync.ok_or_else(|| invalid("the operation needs a sync"))?;
    if !sync.all_sources().is_empty() && sync.all_sources() != app.spec.all_sources() {
        return Err(invalid("an operation cannot bring its own sources; change the spec, or roll back"));
    }
    // A patch works on the app as it is shown, where manifests are masked.
    if !sync.manifests.is_empty() {
        return Err(invalid("an operation cannot bring its own manifests; send them with a sync"));
    }
    let selected = |SelectedResource { group, kind, namespace, name }| ObjectRef { group, kind, namespace, name };
    let message = SyncMessage {
        revision: sync.revision,
        source_positions: (1..=sync.revisions.len()).collect(),
        revisions: sync.revisions,
        prune: sync.prune,
        dry_run: sync.dry_run,
        strategy: sync.sync_strategy,
        resources: sync.resources.into_iter().map(selected).collect(),
        sync_options: Some(sync.sync_options).filter(|it| !it.is_empty()).map(SyncOptions::Bare),
        retry_strategy: Some(operation.retry).filter(|it| *it != Retry::default()),
        infos: operation.info.into_iter().map(|NamedValue { name, value }| Info { name, value }).collect(),
        manifests: Vec::new(),
    };
    message.into_order(app.spec.has_many_sources())
}

async fn start(call: &Call, app: &Application, order: SyncOrder) -> Result<Reply, Status> {
    let started = Box::pin(Syncs::of(&call.api.service).start(call.who()?, app, order)).await?;
    Ok(Reply::One(shown::application(&started)))
}

pub async fn sync(mut call: Call) -> Result<Reply, Status> {
    json::drop_null_fields(&mut call.input, &[]);
    let app = call.app().await?;
    let order = call.parse::<SyncMessage>()?.into_order(app.spec.has_many_sources())?;
    start(&call, &app, order).await
}

pub async fn rollback(call: Call) -> Result<Reply, Status> {
    let app = call.app().await?;
    let RollbackMessage { id, prune, dry_run } = call.parse()?;
    start(&call, &app, SyncOrder { history_id: Some(id), prune, dry_run, ..SyncOrder::default() }).await
}

pub async fn terminate(call: Call) -> Result<Reply, Status> {
    let (app, service) = (call.app().await?, &call.api.service);
    let written = service.terminate(call.who()?, &app, None).await?;
    AppEdits::of(service).note(written);
    Ok(Reply::One(json!({})))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order(message: Value, has_many_sources: bool) -> Option<SyncOrder> {
        serde_json::from_value::<SyncMessage>(message).unwrap().into_order(has_many_sources).ok()
    }

    #[test]
    fn options_come_bare_or_wrapped_and_nothing_is_pruned_unasked() {
        for options in [json!(["Replace=true"]), json!({"items": ["Replace=true"]})] {
            let order = order(json!({"syncOptions": options}), false).unwrap();
            assert_eq!(order.extras.sync_options.unwrap(), ["Replace=true"]);
            assert!(!order.prune && order.revisions.is_empty());
        }
    }

    #[test]
    fn each_revision_needs_its_source() {
        let second = order(json!({"revisions": ["v2"], "sourcePositions": [2]}), true).unwrap();
        assert_eq!(second.revisions, [(1, "v2".to_owned())]);
        assert!(order(json!({"revisions": ["v2"], "sourcePositions": [0]}), true).is_none());
        assert!(order(json!({"revisions": ["v2"]}), true).is_none());
        assert!(order(json!({"revision": "v2"}), true).is_none());
    }

    #[test]
    fn masks_are_never_synced() {
        let secret = |value: &str| {
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": value}}).to_string()
        };
        assert!(order(json!({"manifests": [secret("aHVzaA==")]}), false).is_some());
        assert!(order(json!({"manifests": [secret("++++++++++++")]}), false).is_none());
        let patched = |sync: Value| order_of(json!({"sync": sync}), &Application::default()).is_ok();
        assert!(patched(json!({"prune": true})) && !patched(json!({"manifests": [secret("aHVzaA==")]})));
    }
}
