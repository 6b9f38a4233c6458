//! Reading and writing single objects. Each answer goes into the cache, and no error shows a Secret's values.

use serde_json::{Value, json};

use super::{ApiError, Call, Cluster, Kind};
use crate::diff::{MANIFEST_MANAGER, mask};
use crate::manifest::{Key, Object};
use crate::sync::gate::Permit;

/// The field manager of everything but manifests: status, operations and finalizers.
pub const OWN_MANAGER: &str = "skiff";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Write,
    DryRun,
}

#[derive(Clone, Copy)]
pub struct Objects<'a> {
    cluster: &'a Cluster,
    user: Option<&'a str>,
}

impl<'a> Objects<'a> {
    pub(super) fn new(cluster: &'a Cluster, user: Option<&'a str>) -> Self {
        Self { cluster, user }
    }

    /// Asks the server, and not the cache.
    pub async fn get(&self, kind: &Kind, key: &Key) -> Result<Option<Object>, ApiError> {
        if !kind.can_address(key) {
            return Ok(None);
        }
        match self.exchange(kind, key, Call::get(kind.path(key.namespace(), key.name())), Mode::Write).await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map_err(|error| error.during(format_args!("reading {}", key.describe()))),
        }
    }

    /// Server-side apply, forcing conflicts.
    pub async fn apply(&self, kind: &Kind, key: &Key, manifest: &Value, mode: Mode) -> Result<Object, ApiError> {
        self.write_manifest(kind, key, Call::apply(kind.path(key.namespace(), key.name()), manifest), manifest, mode)
            .await
    }

    pub async fn create(&self, kind: &Kind, key: &Key, manifest: &Value, mode: Mode) -> Result<Object, ApiError> {
        self.write_manifest(kind, key, Call::post(kind.collection(key.namespace()), manifest), manifest, mode).await
    }

    pub async fn replace(&self, kind: &Kind, key: &Key, manifest: &Value, mode: Mode) -> Result<Object, ApiError> {
        let call = Call::put(kind.path(key.namespace(), key.name()), manifest);
        self.write_manifest(kind, key, call, manifest, mode).await
    }

    /// Sets one field of the metadata, provided that the object is still at this version.
    pub async fn set_metadata(
        &self,
        kind: &Kind,
        live: &Object,
        field: &str,
        value: Value,
    ) -> Result<Object, ApiError> {
        let key = live.key();
        let patch = json!({"metadata": {"resourceVersion": live.resource_version(), field: value}});
        let call = Call::merge_patch(kind.path(key.namespace(), key.name()), &patch).manager(OWN_MANAGER);
        let answer = self.exchange(kind, key, call.impersonate(self.user), Mode::Write).await;
        answer.and_then(required).map_err(|error| error.map_message(|message| mask::redact(&message, [live])))
    }

    /// Deletes exactly this version of this object. The caller has just read it with [`Self::get`].
    pub async fn delete(&self, kind: &Kind, live: &Object, permit: &Permit) -> Result<(), ApiError> {
        let key = live.key();
        let Some(propagation) = permit.propagation_for(live.uid()) else {
            let message = format!("{} is not among the objects that may be deleted", key.describe());
            return Err(ApiError::Refused { code: 409, reason: "Conflict".into(), message });
        };
        let options = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "propagationPolicy": propagation,
            "preconditions": {"uid": live.uid(), "resourceVersion": live.resource_version()},
        });
        let call = Call::delete(kind.path(key.namespace(), key.name()), &options).impersonate(self.user);
        match self.exchange(kind, key, call, Mode::Write).await {
            Err(error) if !error.is_not_found() => Err(error.map_message(|message| mask::redact(&message, [live]))),
            _ => Ok(()),
        }
    }

    async fn write_manifest(
        &self,
        kind: &Kind,
        key: &Key,
        call: Call,
        sent: &Value,
        mode: Mode,
    ) -> Result<Object, ApiError> {
        if !kind.can_address(key) {
            let message = match key.name() {
                "" => format!("a {} has no metadata.name; only hooks may use generateName", key.kind()),
                _ => format!("{} cannot exist: its name or namespace is empty or not allowed", key.describe()),
            };
            return Err(ApiError::Refused { code: 400, reason: "BadRequest".into(), message });
        }
        let call = call.manager(MANIFEST_MANAGER).impersonate(self.user);
        let call = if mode == Mode::DryRun { call.dry_run() } else { call };
        match self.exchange(kind, key, call, mode).await {
            Err(error @ ApiError::Refused { .. }) if key.is_secret() => {
                // A webhook may quote the stored values as well as those sent.
                let stored = self.get(kind, key).await?;
                let secrets = Object::new(sent).into_iter().chain(stored).collect::<Vec<_>>();
                Err(error.map_message(|message| mask::redact(&message, &secrets)))
            }
            other => other.and_then(required),
        }
    }

    /// `None` if the server answers with a Status, as it does for a finished delete.
    async fn exchange(&self, kind: &Kind, key: &Key, call: Call, mode: Mode) -> Result<Option<Object>, ApiError> {
        let store = || self.cluster.stores.get(&kind.gvk, self.cluster.reach.part_of(key));
        let ticket = store().map(|store| store.ticket(key)).unwrap_or_default();
        let answer = self.cluster.client.send::<Value>(call).await.and_then(|value| {
            if value["kind"] == "Status" && kind.gvk.kind != "Status" {
                return Ok(None);
            }
            Object::new(&value).map(Some).map_err(|error| ApiError::Unreadable(error.to_string()))
        });
        if let Some(store) = store().filter(|_| mode == Mode::Write) {
            match &answer {
                Ok(object) => store.absorb(ticket, key, object.as_ref()),
                Err(error) if error.is_not_found() => store.absorb(ticket, key, None),
                Err(_) => {}
            }
        }
        answer
    }
}

fn required(answer: Option<Object>) -> Result<Object, ApiError> {
    answer.ok_or_else(|| ApiError::Unreadable("it holds no object".into()))
}
