//! Signing in with a password, and out again.

use std::net::SocketAddr;

use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;

use super::access::{Session, Viewer};
use super::{Refusal, Shared};
use crate::access::accounts::ADMIN;
use crate::server::auth::{ATTEMPT_WINDOW, Client, Purpose, SignInError, cookies};

/// The body of a sign-in.
#[derive(Deserialize)]
pub struct Form {
    /// Empty means `admin`.
    #[serde(default)]
    username: String,
    password: String,
}

/// `POST /api/login`.
pub async fn sign_in(
    State(dashboard): State<Shared>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(form): Json<Form>,
) -> Response {
    let (auth, client) = (&dashboard.auth, Client { peer: peer.ip(), headers: &headers });
    let outcome = if form.username.is_empty() || form.username == ADMIN {
        let tickets = auth.sign_in_as_admin(&client, &form.password).await;
        tickets.map(|tickets| tickets.iter().map(|it| it.purpose.cookie(Some(it), &headers)).collect::<Vec<_>>())
    } else {
        // A session of admin would go before the token.
        let token = auth.sign_in(&client, &form.username, &form.password).await;
        token.map(|token| [cookies::set(&token, &headers), vec![Purpose::Session.cookie(None, &headers)]].concat())
    };
    match outcome {
        Ok(cookies) => with_cookies(cookies),
        Err(SignInError::Wrong) => Refusal::new(StatusCode::UNAUTHORIZED, "wrong password").into_response(),
        Err(error @ SignInError::TooMany) => {
            let refusal = Refusal::new(StatusCode::TOO_MANY_REQUESTS, error.to_string());
            ([(header::RETRY_AFTER, ATTEMPT_WINDOW.as_secs().to_string())], refusal).into_response()
        }
        Err(SignInError::BehindProxy) => {
            Refusal::forbidden("this dashboard has no password; open it through its sign-on proxy").into_response()
        }
        Err(SignInError::Unavailable(error)) => Refusal::from(error).into_response(),
    }
}

/// `POST /api/logout`.
pub async fn sign_out(
    State(dashboard): State<Shared>,
    Extension(viewer): Extension<Viewer>,
    headers: HeaderMap,
) -> Response {
    let mut cleared = vec![Purpose::Session.cookie(None, &headers)];
    if let Some(Session::Admin(ticket)) = &viewer.session {
        dashboard.auth.keys.revoke(&ticket.id, ticket.entry()).await;
    }
    if let Some(token) = cookies::token(&headers) {
        dashboard.auth.revoke(&token).await;
        cleared.extend(cookies::clear(&headers));
    }
    with_cookies(cleared)
}

fn with_cookies(cookies: Vec<String>) -> Response {
    (StatusCode::NO_CONTENT, AppendHeaders(cookies.into_iter().map(|it| (header::SET_COOKIE, it)))).into_response()
}
