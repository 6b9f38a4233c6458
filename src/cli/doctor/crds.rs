//! Whether the CRDs are installed, with every field that Skiff stores.

use futures::future::join_all;
use serde_json::Value;

use super::{Check, Topic};
use crate::api;
use crate::base::text::list;
use crate::cluster::{Call, Client};

const REMEDY: &str = "install or upgrade the chart, or run `skiff crds | kubectl apply -f -`";

/// One result for each CRD.
pub async fn check(client: &Client) -> Vec<Check> {
    join_all(api::crds().into_iter().map(|(_, ours)| check_one(client, ours))).await
}

async fn check_one(client: &Client, ours: Value) -> Check {
    let name = ours["metadata"]["name"].as_str().unwrap_or_default();
    let call = Call::get(format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{name}"));
    match client.send::<Value>(call).await.map(|installed| api::missing_fields(&installed, &ours)) {
        Ok(missing) if missing.is_empty() => Topic::Crds.ok(format!("{name} has every field")),
        Ok(missing) => Topic::Crds.failed(format!("{name} lacks {}", list(missing, 5)), REMEDY),
        Err(error) if error.is_not_found() => Topic::Crds.failed(format!("{name} is not installed"), REMEDY),
        Err(error) => Topic::Crds.unreadable(name, &error),
    }
}
