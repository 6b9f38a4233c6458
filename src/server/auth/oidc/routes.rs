//! The browser's way in and out.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use subtle::ConstantTimeEq;

use super::Failure;
use super::addresses::Addresses;
use super::claims::Payload;
use super::config::Config;
use super::flow::{self, Attempt};
use super::sealed::{ATTEMPT, GRANT};
use crate::base::Time;
use crate::base::text::shorten;
use crate::server::auth::{Auth, cookies};

const CALLBACK: &str = "/auth/callback";
/// The callback that the provider knows from Dex.
const DEX_CALLBACK: &str = "/api/dex/callback";
const TIME_AT_PROVIDER: Duration = Duration::from_secs(300);
const MAX_MESSAGE: usize = 1000;

/// The routes that begin and end a session. They need no token.
pub fn routes(auth: Arc<Auth>) -> Router {
    Router::new()
        .route("/auth/login", get(login))
        .route(CALLBACK, get(callback))
        .route(DEX_CALLBACK, get(callback))
        .route("/auth/logout", get(logout).post(logout))
        .with_state(auth)
}

async fn login(State(auth): State<Arc<Auth>>, uri: Uri, headers: HeaderMap) -> Result<Response, Failure> {
    let (config, key) = set_up(&auth).await?;
    let settings = auth.engine.settings();
    let addresses = Addresses::read(&settings);
    let return_to = addresses.return_to(&parameter(&uri, "return_url").unwrap_or_default()).ok_or_else(|| {
        Failure::refused("return_url must be a path, or lie under url or additionalUrls of argocd-cm")
    })?;
    let no_url = || Failure::Broken("url is not set in argocd-cm; set it to Skiff's public address".into());
    let main = addresses.main().ok_or_else(no_url)?;
    let callback = match config.dex {
        Some(_) => format!("{main}{DEX_CALLBACK}"),
        None => format!("{}{CALLBACK}", addresses.of_host(host(&uri, &headers)).unwrap_or(main)),
    };
    let published = auth.sign_on.provider(&config, &settings).published(|_| true).await?;
    let (page, attempt) = flow::begin(&config, &published.metadata, callback, return_to)?;
    let cookie = ATTEMPT.set(&key, &attempt, Time::now().after(TIME_AT_PROVIDER), &headers);
    let no_key = || Failure::Broken("the sign-in cannot be encrypted; check server.secretkey in argocd-secret".into());
    redirect(&page, vec![cookie.ok_or_else(no_key)?])
}

async fn callback(State(auth): State<Arc<Auth>>, uri: Uri, headers: HeaderMap) -> Result<Response, Failure> {
    let (config, key) = set_up(&auth).await?;
    if let Some(error) = parameter(&uri, "error") {
        let detail = parameter(&uri, "error_description").unwrap_or_default();
        return Err(Failure::Refused(format!("the provider answered {:?}", format!("{error} {detail}").trim_end())));
    }
    let state = parameter(&uri, "state").unwrap_or_default();
    let attempt = ATTEMPT.open::<Attempt>(&key, &headers, Time::now());
    let attempt = attempt.filter(|it| it.state.as_bytes().ct_eq(state.as_bytes()).into()).ok_or_else(|| {
        Failure::refused("this browser did not begin it at this address in the last five minutes; sign in again")
    })?;
    let code = parameter(&uri, "code").ok_or_else(|| Failure::refused("the provider sent no code; sign in again"))?;

    let (provider, return_to) = (auth.sign_on.provider(&config, &auth.engine.settings()), attempt.return_to.clone());
    let outcome = auth.sign_on.finish(&provider, attempt, code).await;
    let (token, grant) = outcome.inspect_err(|failure| tracing::warn!("single sign-on: {failure}"))?;
    let mut lines = cookies::set(&token, &headers);
    lines.extend(grant.and_then(|grant| GRANT.set(&key, &grant, Time::from_unix(grant.expires), &headers)));
    lines.push(ATTEMPT.clear(&headers));
    redirect(&return_to, lines)
}

async fn logout(State(auth): State<Arc<Auth>>, uri: Uri, headers: HeaderMap) -> Result<Response, Failure> {
    let Some(token) = cookies::token(&headers) else {
        return Ok(text(StatusCode::BAD_REQUEST, "You are not signed in.".into()));
    };
    // Only a token that passes is revoked, and passing may take the grant in the other cookie.
    if let Ok(directory) = auth.directory().await {
        auth.sign_on.recall(&directory.signing_key, &headers);
    }
    auth.revoke(&token).await;
    let addresses = Addresses::read(&auth.engine.settings());
    let here = addresses.of_host(host(&uri, &headers));
    let config = auth.sign_on_config().await.ok().flatten();
    // A local account's token must not be sent to the provider.
    let config = config.filter(|config| Payload::of(&token).is_some_and(|it| config.is_issuer(it.text("iss"))));
    let target = match config.and_then(|config| config.logout_url) {
        Some(url) => {
            let back = here.or(addresses.main()).unwrap_or_default();
            url.replace("{{logoutRedirectURL}}", back).replace("{{token}}", &token)
        }
        None => here.unwrap_or("/").to_owned(),
    };
    let mut lines = cookies::clear(&headers);
    lines.push(GRANT.clear(&headers));
    redirect(&target, lines)
}

/// The settings, and the key of the cookies. Strangers see the error, so it leaves out the cause.
async fn set_up(auth: &Auth) -> Result<(Config, Vec<u8>), Failure> {
    let unusable = || Failure::Broken("Skiff cannot use its sign-on settings; its log says why".into());
    let config = auth.sign_on_config().await.map_err(|_| unusable())?;
    let config = config.ok_or_else(|| Failure::refused("argocd-cm has no usable oidc.config"))?;
    Ok((config, auth.directory().await.map_err(|_| unusable())?.signing_key.clone()))
}

fn parameter(uri: &Uri, name: &str) -> Option<String> {
    let mut pairs = url::form_urlencoded::parse(uri.query()?.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// HTTP/2 has the host in the URI.
fn host<'a>(uri: &'a Uri, headers: &'a HeaderMap) -> &'a str {
    let named = headers.get(header::HOST).and_then(|host| host.to_str().ok());
    named.or_else(|| Some(uri.authority()?.as_str())).unwrap_or_default()
}

fn redirect(target: &str, cookies: Vec<String>) -> Result<Response, Failure> {
    let value = |text: &str| {
        HeaderValue::from_str(text).map_err(|_| Failure::Broken("an address has characters that HTTP forbids".into()))
    };
    let mut response = text(StatusCode::SEE_OTHER, String::new());
    response.headers_mut().insert(header::LOCATION, value(target)?);
    for cookie in cookies {
        response.headers_mut().append(header::SET_COOKIE, value(&cookie)?);
    }
    Ok(response)
}

/// Plain text, since it may quote the request or the provider.
fn text(status: StatusCode, body: String) -> Response {
    let headers = [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (status, headers, body).into_response()
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, mut reason) = match self {
            Self::Refused(reason) => (StatusCode::BAD_REQUEST, reason),
            Self::Broken(reason) => (StatusCode::INTERNAL_SERVER_ERROR, reason),
        };
        shorten(&mut reason, MAX_MESSAGE);
        text(status, format!("Single sign-on failed: {reason}.\n"))
    }
}
