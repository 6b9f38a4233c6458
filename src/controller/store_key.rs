//! The secret from which the key of the store on disk is derived. It is kept in the cluster, away from that disk.

use data_encoding::BASE64;
use futures::FutureExt;
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::credentials::random_token;
use crate::cluster::{ApiError, Call, OWN_MANAGER, Writer};
use crate::engine::stored_settings::secrets;
use crate::source::KeySource;

const SECRET: &str = "skiff-cache";
const KEY: &str = "key";

/// Reads the Secret when a render is first stored, and creates it if there is none.
pub fn source(writer: Writer, namespace: String) -> KeySource {
    Box::new(move || {
        let (writer, namespace) = (writer.clone(), namespace.clone());
        async move {
            let secret = read_or_create(&writer, &namespace).await;
            let complain = |error: &ApiError| tracing::debug!("renders will not outlast a restart: {:?}", error.code());
            Some(secret.inspect_err(complain).ok()?.data?.remove(KEY)?.0).filter(|key| !key.is_empty())
        }
        .boxed()
    })
}

async fn read_or_create(writer: &Writer, namespace: &str) -> Result<Secret, ApiError> {
    match writer.client().send(Call::get(secrets().path(namespace, SECRET)).once()).await {
        Err(error) if error.is_not_found() => {}
        found => return found,
    }
    let metadata = json!({"name": SECRET, "labels": {"app.kubernetes.io/name": "skiff"}});
    let data = json!({KEY: random_token().map(|token| BASE64.encode(token.as_bytes()))});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
    writer.send(Call::post(secrets().collection(namespace), &secret).manager(OWN_MANAGER).once()).await
}
