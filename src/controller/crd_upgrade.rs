//! Keeps the installed CRDs able to store all that this release writes. The chart leaves installed CRDs alone.

use std::time::Duration;

use serde_json::Value;

use crate::api;
use crate::base::text;
use crate::cluster::{ApiError, Call, Kind, OWN_MANAGER, Writer};
use crate::manifest::json;

/// A refusal is reported and does not hold up the apps: the installed CRDs may well do.
pub async fn upgrade_all(writer: &Writer) {
    for (_, ours) in api::crds() {
        while let Err(error) = upgrade(writer, &ours).await {
            tracing::warn!("cannot upgrade the CRD {}: {error}", json::text(&ours, "/metadata/name"));
            if !error.is_outage() && !error.is_conflict() {
                break;
            }
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    }
}

async fn upgrade(writer: &Writer, ours: &Value) -> Result<(), ApiError> {
    let (kind, name, client) = (Kind::crds(), json::text(ours, "/metadata/name"), writer.client());
    let call = match client.send_optional::<Value>(Call::get(kind.path("", name))).await? {
        None => {
            tracing::info!("creating the CRD {name}");
            Call::post(kind.collection(""), ours)
        }
        Some(mut installed) => {
            let added = api::add_missing_fields(&mut installed, ours);
            if added.is_empty() {
                return Ok(());
            }
            tracing::info!("adding to the CRD {name}: {}", text::list(added, 5));
            Call::put(kind.path("", name), &installed)
        }
    };
    writer.send::<serde::de::IgnoredAny>(call.manager(OWN_MANAGER)).await.map(drop)
}
