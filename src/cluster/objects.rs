//! Reading and writing single objects. Each answer goes into the cache, and no error shows a Secret's values.

use serde_json::{Value, json};

use super::error::optional;
use super::{ApiError, Call, Cluster, Kind, Result, Write, Writer};
use crate::diff::{MANIFEST_MANAGER, mask};
use crate::manifest::{Key, Object};
use crate::sync::gate::Permit;

/// The field manager of everything but manifests: status, operations and finalizers.
pub const OWN_MANAGER: &str = "skiff";

/// The objects of one cluster. Without a [`Writer`], every write is a dry run.
#[derive(Clone, Copy)]
pub struct Objects<'a> {
    pub(super) cluster: &'a Cluster,
    pub(super) writer: Option<&'a Writer>,
    pub(super) user: Option<&'a str>,
    pub(super) is_requested: bool,
}

impl Objects<'_> {
    pub fn dry_run(self) -> Self {
        Self { writer: None, ..self }
    }

    /// For writes that a person asked for. They need no Lease, and what they create is in Skiff's own name.
    pub fn by_request(self) -> Self {
        Self { is_requested: true, ..self }
    }

    pub fn is_dry_run(&self) -> bool {
        self.writer.is_none()
    }

    /// Asks the server, and not the cache.
    pub async fn get(&self, kind: &Kind, key: &Key) -> Result<Option<Object>> {
        if !kind.can_address(key) {
            return Ok(None);
        }
        let answer = optional(self.absorb(kind, key, self.cluster.client.send(Call::get(kind.path_of(key)))).await);
        answer.map(Option::flatten).map_err(|error| error.during(format_args!("reading {}", key.describe())))
    }

    /// Server-side apply, forcing conflicts.
    pub async fn apply(&self, kind: &Kind, key: &Key, manifest: &Value) -> Result<Object> {
        self.write_manifest(kind, key, Call::apply(kind.path_of(key), manifest), manifest).await
    }

    pub async fn create(&self, kind: &Kind, key: &Key, manifest: &Value) -> Result<Object> {
        self.write_manifest(kind, key, Call::post(kind.collection(key.namespace()), manifest), manifest).await
    }

    pub async fn replace(&self, kind: &Kind, key: &Key, manifest: &Value) -> Result<Object> {
        self.write_manifest(kind, key, Call::put(kind.path_of(key), manifest), manifest).await
    }

    /// Sets one field of the metadata, provided that the object is still at this version.
    pub async fn set_metadata(&self, kind: &Kind, live: &Object, field: &str, value: Value) -> Result<Object> {
        self.patch(kind, live, &json!({"metadata": {"resourceVersion": live.resource_version(), field: value}})).await
    }

    /// A merge patch in Skiff's own name.
    pub async fn patch(&self, kind: &Kind, live: &Object, patch: &Value) -> Result<Object> {
        let key = live.key();
        let call = Call::merge_patch(kind.path_of(key), patch).manager(OWN_MANAGER);
        let answer = self.write(kind, key, call).await;
        answer.and_then(required).map_err(|error| error.map_message(|message| mask::redact(&message, [live])))
    }

    /// Deletes exactly this version of this object. The caller has just read it with [`Self::get`].
    pub async fn delete(&self, kind: &Kind, live: &Object, permit: &Permit) -> Result<()> {
        let key = live.key();
        // The server would ignore a dry run that is not asked for in the body.
        let Some(propagation) = self.writer.and(permit.propagation_for(live.uid())) else {
            let message = format!("{} is not among the objects that may be deleted", key.describe());
            return Err(ApiError::NotSent(message));
        };
        let options = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "propagationPolicy": propagation,
            "preconditions": {"uid": live.uid(), "resourceVersion": live.resource_version()},
        });
        let answer = optional(self.write(kind, key, Call::delete(kind.path_of(key), &options)).await);
        answer.map(drop).map_err(|error| error.map_message(|message| mask::redact(&message, [live])))
    }

    async fn write_manifest(&self, kind: &Kind, key: &Key, call: Call<Write>, sent: &Value) -> Result<Object> {
        if !kind.can_address(key) {
            let message = match key.name() {
                "" => format!("a {} has no metadata.name; only hooks may use generateName", key.kind()),
                _ => format!("{} cannot exist: its name or namespace is empty or not allowed", key.describe()),
            };
            return Err(ApiError::NotSent(message));
        }
        let manager = if self.is_requested { OWN_MANAGER } else { MANIFEST_MANAGER };
        match self.write(kind, key, call.manager(manager)).await {
            Err(error @ ApiError::Refused { .. }) if key.is_secret() => {
                // A webhook may quote the stored values as well as those sent.
                let stored = self.get(kind, key).await?;
                let secrets = Object::new(sent).into_iter().chain(stored).collect::<Vec<_>>();
                Err(error.map_message(|message| mask::redact(&message, &secrets)))
            }
            other => other.and_then(required),
        }
    }

    async fn write(&self, kind: &Kind, key: &Key, call: Call<Write>) -> Result<Option<Object>> {
        let (client, call) = (&self.cluster.client, call.impersonate(self.user));
        let call = if self.is_requested { call.by_request() } else { call };
        match self.writer {
            Some(writer) => self.absorb(kind, key, writer.send_to(client, call)).await,
            None => object_in(client.send(call.dry_run()).await?, kind),
        }
    }

    /// Sends the request, and gives its answer to the cache.
    async fn absorb(
        &self,
        kind: &Kind,
        key: &Key,
        request: impl Future<Output = Result<Value>>,
    ) -> Result<Option<Object>> {
        let store = || self.cluster.stores.get(&kind.gvk, self.cluster.scope.part_of(key));
        let ticket = store().map(|store| store.ticket(key)).unwrap_or_default();
        let answer = request.await.and_then(|value| object_in(value, kind));
        if let Some(store) = store() {
            match &answer {
                Ok(object) => store.absorb(ticket, key, object.as_ref()),
                Err(error) if error.is_not_found() => store.absorb(ticket, key, None),
                Err(_) => {}
            }
        }
        answer
    }
}

/// `None` if the server answers with a Status, as it does for a finished delete.
fn object_in(answer: Value, kind: &Kind) -> Result<Option<Object>> {
    if answer["kind"] == "Status" && kind.gvk.kind != "Status" {
        return Ok(None);
    }
    Object::new(&answer).map(Some).map_err(|error| ApiError::Unreadable(error.to_string()))
}

fn required(answer: Option<Object>) -> Result<Object> {
    answer.ok_or_else(|| ApiError::Unreadable("it holds no object".into()))
}
