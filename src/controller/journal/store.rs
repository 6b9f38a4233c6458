//! Adds parts to a journal's ConfigMap.

use k8s_openapi::api::core::v1::ConfigMap;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::record::Record;
use crate::api::Application;
use crate::cluster::known::config_maps;
use crate::cluster::{ApiError, Call, OWN_MANAGER, Write, Writer};
use crate::engine::Engine;
use crate::explain::journal::{self, Address, PartKey, Parts};

/// The key and the text that store a record. `part` is when it was made.
pub fn encode(engine: &Engine, app: &Application, mut record: Record, part: u128) -> (String, String) {
    let (key, masker) = (PartKey { entry: record.id, part }, engine.masker(app, std::mem::take(&mut record.renders)));
    let mut part = json!(record.into_part(&masker));
    if let Value::Object(fields) = &mut part {
        // A reader takes these from the key.
        fields.retain(|name, _| name != "id" && name != "at");
    }
    (key.to_string(), part.to_string())
}

/// Stores what a person has asked for at once, in any process: it needs no Lease, and is not retried.
pub async fn record_now(engine: &Engine, writer: &Writer, app: &Application, record: Record) -> Result<(), ApiError> {
    let Some(address) = Address::of(app) else { return Ok(()) };
    let part = record.id;
    append(writer, &address, &Parts::from([encode(engine, app, record, part)]), false, Call::by_request).await
}

/// It is safe to repeat. With `is_first`, it begins by creating the ConfigMap. Each request goes through `prepare`.
pub async fn append(
    writer: &Writer,
    address: &Address,
    parts: &Parts,
    is_first: bool,
    prepare: fn(Call<Write>) -> Call<Write>,
) -> Result<(), ApiError> {
    let own = |call: Call<Write>| prepare(call.manager(OWN_MANAGER));
    let patch = |data: Value| own(Call::merge_patch(address.path(), &json!({"data": data})));
    let patched = if is_first { None } else { Some(writer.send(patch(json!(parts))).await) };
    let stored: ConfigMap = match patched.filter(|it| !it.as_ref().is_err_and(ApiError::is_not_found)) {
        Some(patched) => patched?,
        None => {
            let create = Call::post(config_maps().collection(&address.namespace), &address.manifest(parts));
            match writer.send(own(create)).await {
                Err(error) if error.already_exists() => writer.send(patch(json!(parts))).await?,
                created => created?,
            }
        }
    };
    let surplus = journal::surplus(&stored.data.unwrap_or_default());
    if !surplus.is_empty() {
        let removals = Map::from_iter(surplus.into_iter().map(|key| (key, Value::Null)));
        writer.send::<IgnoredAny>(patch(removals.into())).await?;
    }
    Ok(())
}
