//! Every request passes here. What is not listed as public needs a viewer.

use std::net::{IpAddr, SocketAddr};

use axum::Json;
use axum::body::to_bytes;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::{Dashboard, Refusal, Shared, pages, stream};

const SIGN_IN_PAGE: [&str; 4] = ["/login", "/assets/login.js", "/assets/app.css", "/assets/icon.svg"];
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'";
/// An answer gets each of these that it lacks.
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];
const LONGEST_REJECTION: usize = 4096;

/// The middleware around the whole dashboard.
pub async fn guard(
    State(dashboard): State<Shared>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = answer(&dashboard, peer.ip(), request, next).await.into_response();
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

async fn answer(dashboard: &Shared, peer: IpAddr, request: Request, next: Next) -> Result<Response, Refusal> {
    let (mut head, body) = request.into_parts();
    let only_reads = [Method::GET, Method::HEAD].contains(&head.method);
    if !only_reads {
        check_sender(&head.headers)?;
    }
    let is_public = if only_reads { SIGN_IN_PAGE.contains(&head.uri.path()) } else { head.uri.path() == "/api/login" };
    if !is_public {
        let path = head.uri.path();
        match dashboard.viewer(peer, &head.headers).await {
            Ok(Some(viewer)) => drop(head.extensions.insert(viewer)),
            Ok(None) => return Ok(turn_away(dashboard, &head.method, &head.uri)),
            // While no session can be checked, the page must load to say so. Its files tell nothing of the cluster.
            Err(_) if only_reads && !pages::is_under(path, "api") => {}
            Err(_) if only_reads && path == stream::PATH && !dashboard.liveness().is_in_touch() => {
                return Ok(stream::state_only(dashboard));
            }
            Err(refusal) => return Err(refusal),
        }
    }
    with_json_error(next.run(Request::from_parts(head, body)).await).await
}

fn turn_away(dashboard: &Dashboard, method: &Method, uri: &Uri) -> Response {
    if !pages::is_page(method, uri) {
        let (error, sign_in) = match dashboard.auth.options.proxy {
            Some(_) => ("sign in through the sign-on proxy first", "proxy"),
            None => ("sign in first", "password"),
        };
        return (StatusCode::UNAUTHORIZED, Json(json!({"error": error, "signIn": sign_in}))).into_response();
    }
    let wanted = uri.path_and_query().map_or("/", |it| it.as_str());
    Redirect::to(&format!("/login?next={}", utf8_percent_encode(wanted, NON_ALPHANUMERIC))).into_response()
}

/// Another site's page can add no header without a preflight, which is never granted.
/// The origin is checked as well, in case that fails.
fn check_sender(headers: &HeaderMap) -> Result<(), Refusal> {
    let text = |name: &str| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let is_our_host = |host: &str| [text("host"), text("x-forwarded-host")].contains(&Some(host));
    let is_ours = match (text("sec-fetch-site"), text("origin")) {
        // The browser's own verdict holds even where a proxy rewrites Host.
        (Some(site), _) => site == "same-origin",
        (None, Some(origin)) => origin.split_once("://").is_some_and(|(_, host)| is_our_host(host)),
        (None, None) => true,
    };
    match (is_ours, text("x-skiff")) {
        (true, Some("1")) => Ok(()),
        (true, _) => Err(Refusal::forbidden("the header X-Skiff: 1 is missing")),
        (false, _) => Err(Refusal::forbidden("the request comes from another site")),
    }
}

/// Gives the router's own rejections, which are plain text, the form of all other errors.
async fn with_json_error(response: Response) -> Result<Response, Refusal> {
    let status = response.status();
    let media_type = response.headers().get(header::CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    let is_ours = media_type == b"application/json" || media_type.starts_with(b"text/html");
    if is_ours || !(status.is_client_error() || status.is_server_error()) {
        return Ok(response);
    }
    let said = to_bytes(response.into_body(), LONGEST_REJECTION).await.unwrap_or_default();
    let text = if said.is_empty() { status.to_string() } else { String::from_utf8_lossy(&said).into_owned() };
    Err(Refusal::new(status, text))
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderName;

    use super::*;

    fn is_accepted(extra: &[(&'static str, &'static str)]) -> bool {
        let all = [("host", "skiff.example:8080"), ("x-skiff", "1")].into_iter().chain(extra.iter().copied());
        let headers = all.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
        check_sender(&headers.collect::<HeaderMap>()).is_ok()
    }

    #[test]
    fn our_own_pages_and_programs_may_post() {
        assert!(is_accepted(&[]));
        assert!(is_accepted(&[("origin", "http://skiff.example:8080")]));
        assert!(is_accepted(&[("origin", "https://outer.example"), ("x-forwarded-host", "outer.example")]));
        assert!(is_accepted(&[("origin", "https://outer.example"), ("sec-fetch-site", "same-origin")]));
    }

    #[test]
    fn another_site_port_or_subdomain_may_not() {
        for origin in ["null", "https://other.example", "http://skiff.example:9090", "http://skiff.example"] {
            assert!(!is_accepted(&[("origin", origin)]), "{origin}");
        }
        assert!(!is_accepted(&[("sec-fetch-site", "cross-site")]) && !is_accepted(&[("sec-fetch-site", "same-site")]));
        assert!(check_sender(&HeaderMap::new()).is_err());
    }
}
