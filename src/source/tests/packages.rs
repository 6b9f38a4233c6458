//! Chart repositories and registries, behind a server on loopback.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use data_encoding::HEXLOWER;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Lab, assert_says};
use crate::settings::RepoAccess;
use crate::source::Freshness;
use crate::source::lanes::Lane;
use crate::source::packages::Packages;

/// Serves the files. Those of a registry need the token.
async fn serve(files: Vec<(String, Vec<u8>)>) -> String {
    let files: Arc<HashMap<_, _>> = Arc::new(files.into_iter().collect());
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let router = axum::Router::new().fallback(move |uri: Uri, headers: HeaderMap| {
        let has_token = headers.get("authorization").is_some_and(|it| it == "Bearer pass");
        std::future::ready(match files.get(uri.path()) {
            _ if uri.path().starts_with("/v2/") && !has_token => {
                (StatusCode::UNAUTHORIZED, [("www-authenticate", r#"Bearer realm="/token""#)]).into_response()
            }
            Some(body) => body.clone().into_response(),
            None => StatusCode::NOT_FOUND.into_response(),
        })
    });
    tokio::spawn(async move { axum::serve(listener, router).await });
    host
}

fn archive(path: &str, text: &str) -> Vec<u8> {
    let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(text.len() as u64);
    tar.append_data(&mut header, path, text.as_bytes()).unwrap();
    tar.into_inner().unwrap()
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", HEXLOWER.encode(&Sha256::digest(bytes)))
}

#[tokio::test]
async fn a_range_takes_the_highest_chart_and_a_wrong_digest_is_refused() {
    let chart = archive("web/Chart.yaml", "name: web");
    let release = |version, digest| json!({"version": version, "urls": ["web.tgz"], "digest": digest});
    let index = json!({"entries": {"web": [release("1.9.0", digest(b"")), release("1.10.0", digest(&chart))]}});
    let host = serve(vec![("/index.yaml".into(), index.to_string().into()), ("/web.tgz".into(), chart)]).await;
    let lab = Lab::new();
    let source = lab.source(json!({"repoURL": format!("http://{host}"), "chart": "web"}));
    let package = Packages::new(lab.cache(), Arc::default()).get(&source, &RepoAccess::default()).unwrap();
    assert_eq!(package.resolve("1.x", Freshness::Known).await.unwrap(), "1.10.0");
    let read =
        |version| package.read(version, Freshness::Known, Lane::Files, |tree| tree.read("Chart.yaml", 100).unwrap());
    assert_eq!(read("1.10.0").await.unwrap().unwrap(), b"name: web");
    assert_says(&read("1.9.0").await.unwrap_err().to_string(), "its digest is");
    assert_says(&read("1.0.7").await.unwrap_err().to_string(), "1.0.7: no published version");
    assert_eq!(std::fs::read_dir(lab.cache()).unwrap().count(), 1);
}

#[tokio::test]
async fn an_artifact_is_read_with_a_token_and_its_revision_is_its_digest() {
    let layer = archive("a.yaml", "kind: ConfigMap");
    let layers = json!([{"mediaType": "application/vnd.oci.image.layer.v1.tar", "digest": digest(&layer)}]);
    let manifest = json!({"layers": layers}).to_string().into_bytes();
    let revision = digest(&manifest);
    let host = serve(vec![
        ("/token".into(), br#"{"token": "pass"}"#.to_vec()),
        ("/v2/web/tags/list".into(), br#"{"tags": ["latest", "1.0.0_b", "2.0.0"]}"#.to_vec()),
        ("/v2/web/manifests/1.0.0_b".into(), manifest.clone()),
        (format!("/v2/web/manifests/{revision}"), manifest),
        (format!("/v2/web/blobs/{}", digest(&layer)), layer),
    ])
    .await;
    let lab = Lab::new();
    let source = lab.source(json!({"repoURL": format!("oci://{host}/web")}));
    let access = RepoAccess { plain_http: true, ..RepoAccess::default() };
    let package = Packages::new(lab.cache(), Arc::default()).get(&source, &access).unwrap();
    assert_eq!(package.resolve("1.x", Freshness::Known).await.unwrap(), revision);
    let file = package.read(&revision, Freshness::Known, Lane::Files, |tree| tree.read("a.yaml", 100).unwrap()).await;
    assert_eq!(file.unwrap().unwrap(), b"kind: ConfigMap");
}
