//! The files that the browser runs.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use super::assets::{self, Asset};
use super::{Refusal, Shared};

/// Every page but the sign-in: its script reads the path.
pub async fn index() -> Result<Response, Refusal> {
    find("index.html").map(whole)
}

/// `GET /login`.
pub async fn login(
    State(dashboard): State<Shared>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    // Someone who has just come back through the proxy has no password to type.
    if dashboard.options.proxy.is_some() && dashboard.viewer(peer.ip(), &headers).await?.is_some() {
        return Ok(Redirect::to("/").into_response());
    }
    find("login.html").map(whole)
}

/// A browser may keep an asset, and asks each time whether it is still current.
pub async fn asset(Path(name): Path<String>, headers: HeaderMap) -> Result<Response, Refusal> {
    let asset = find(&name)?;
    let tag = format!("\"{}\"", HEXLOWER.encode(&Sha256::digest(asset.body)[..12]));
    // A proxy that compresses puts `W/` before the tag.
    let is_current = headers.get(header::IF_NONE_MATCH).is_some_and(|it| it.as_bytes().ends_with(tag.as_bytes()));
    let answer = if is_current { StatusCode::NOT_MODIFIED.into_response() } else { whole(asset) };
    Ok(([(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "private, no-cache")], answer).into_response())
}

/// Any path that is no route.
pub async fn not_found() -> Refusal {
    nothing_here()
}

fn nothing_here() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "there is nothing at this address")
}

fn find(name: &str) -> Result<&'static Asset, Refusal> {
    assets::find(name).ok_or_else(nothing_here)
}

fn whole(asset: &'static Asset) -> Response {
    ([(header::CONTENT_TYPE, asset.media_type)], asset.body).into_response()
}
