//! The files that the browser runs. They are compiled into the binary as they are written, with no build step.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use super::{Refusal, Shared};

/// One file of the dashboard.
struct Asset {
    media_type: &'static str,
    body: &'static str,
}

macro_rules! assets {
    ($( $media_type:literal: $($name:literal)*; )*) => {
        &[$($( ($name, Asset { media_type: $media_type, body: include_str!(concat!("assets/", $name)) }), )*)*]
    };
}

static ASSETS: &[(&str, Asset)] = assets! {
    "text/html; charset=utf-8": "index.html" "login.html";
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "app.css" "detail.css" "graph.css" "list.css" "parts.css" "pulls.css" "tabs.css";
    "text/javascript; charset=utf-8":
        "actions.js" "advice.js" "api.js" "app-header.js" "app-page.js" "banner.js" "commits.js" "dialog.js" "diff.js"
        "dom.js" "events.js" "feed.js" "format.js" "graph.js" "history.js" "icons.js" "inspector.js" "journal.js"
        "list-filter.js" "list-page.js" "list-rows.js" "login.js" "logs.js" "main.js" "object-actions.js" "pause.js"
        "plan.js" "pull-plan.js" "pulls.js" "relatives.js" "router.js" "sets.js" "status.js" "stream.js"
        "sync-dialog.js" "timeline.js" "toast.js" "why.js" "widgets.js" "yaml.js";
};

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
    if dashboard.auth.options.proxy.is_some() && dashboard.viewer(peer.ip(), &headers).await?.is_some() {
        return Ok(Redirect::to("/").into_response());
    }
    let page = find("login.html")?;
    let has_sign_on = dashboard.auth.sign_on_config().await.is_ok_and(|config| config.is_some());
    let body =
        if has_sign_on { page.body.replace("id=\"sign-on\" hidden", "id=\"sign-on\"") } else { page.body.into() };
    Ok(([(header::CONTENT_TYPE, page.media_type)], body).into_response())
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

/// The answer to any path that is no route. The page's script says that there is nothing, and leads back to the list.
pub async fn unknown(method: Method, uri: Uri) -> Result<Response, Refusal> {
    if !is_page(&method, &uri) {
        return Err(nothing_here());
    }
    Ok((StatusCode::NOT_FOUND, whole(find("index.html")?)).into_response())
}

/// Whether a browser would show the answer to a person.
pub fn is_page(method: &Method, uri: &Uri) -> bool {
    [Method::GET, Method::HEAD].contains(method) && !is_under(uri.path(), "api") && !is_under(uri.path(), "assets")
}

pub fn is_under(path: &str, folder: &str) -> bool {
    path.split('/').nth(1) == Some(folder)
}

fn nothing_here() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "there is nothing at this address")
}

fn find(name: &str) -> Result<&'static Asset, Refusal> {
    ASSETS.iter().find(|(known, _)| *known == name).map(|(_, asset)| asset).ok_or_else(nothing_here)
}

fn whole(asset: &'static Asset) -> Response {
    ([(header::CONTENT_TYPE, asset.media_type)], asset.body).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_but_the_types_is_served() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/server/dashboard/assets");
        for entry in std::fs::read_dir(folder).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let is_for_browsers = !name.ends_with(".d.ts") && !name.starts_with('.');
            assert_eq!(find(&name).is_ok(), is_for_browsers, "{name}");
        }
    }

    #[test]
    fn no_script_turns_text_into_markup() {
        for (name, asset) in ASSETS {
            for sink in ["innerHTML", "outerHTML", "insertAdjacentHTML", "document.write"] {
                assert!(!asset.body.contains(sink), "{name} uses {sink}");
            }
        }
    }
}
