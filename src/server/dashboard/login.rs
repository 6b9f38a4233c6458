//! Signing in with the password, and out again.

use std::net::SocketAddr;
use std::time::Instant;

use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Extension, Json};
use serde::Deserialize;

use super::access::Viewer;
use super::attempts::{self, Sender};
use super::session::{Purpose, Ticket};
use super::{Refusal, Shared, keys};
use crate::base::Time;
use crate::controller::{Controller, random_token};

fn no_password(controller: &Controller) -> Refusal {
    if controller.credentials().may_write() {
        return keys::unusable();
    }
    let why = match controller.only_observes() {
        true => "Skiff generates no password while it only observes",
        false => "there is no password yet, and this replica does not lead, so it cannot generate one",
    };
    let remedy = "supply a bcrypt hash as the key dashboard.passwordHash of the Secret skiff-secret";
    Refusal::unavailable(format!("{why}; {remedy}"))
}

/// The body of a sign-in.
#[derive(Deserialize)]
pub struct Form {
    password: String,
}

/// `POST /api/login`.
pub async fn sign_in(
    State(dashboard): State<Shared>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Json(form): Json<Form>,
) -> Result<Response, Refusal> {
    if dashboard.options.proxy.is_some() {
        return Err(Refusal::forbidden("this dashboard has no password; open it through its sign-on proxy"));
    }
    let address = attempts::client_address(peer.ip(), &headers, &dashboard.options.forwarders);
    let sender = match Ticket::from_cookie(Purpose::Device, &headers) {
        Some(device) if dashboard.keys.check(&device).await? => Sender::Device(device.id),
        _ => Sender::at(address),
    };
    // An attempt that cannot be checked yet must not count as a guess.
    dashboard.keys.after_start().await.require_data()?;
    if !dashboard.attempts.admit(&sender, Instant::now()) {
        let refusal = Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too many attempts; try again in a minute");
        return Ok(([(header::RETRY_AFTER, attempts::WINDOW.as_secs().to_string())], refusal).into_response());
    }
    let _turn = dashboard.attempts.turn(&sender).await;
    let (credentials, signer) = dashboard.keys.renew().await?;
    let (Some(password), Some(signer)) = (&credentials.password, signer) else {
        return Err(no_password(&dashboard.controller));
    };
    if !dashboard.hasher.matches(password, form.password).await? {
        tracing::warn!("a wrong password for the dashboard came from {address}");
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "wrong password"));
    }
    dashboard.attempts.forgive(&sender);
    let cookie = |purpose: Purpose| {
        let id = random_token().ok_or_else(|| Refusal::unavailable("the system has no source of random numbers"))?;
        Ok::<_, Refusal>((header::SET_COOKIE, purpose.cookie(Some(&signer.issue(purpose, id, Time::now())), &headers)))
    };
    Ok((StatusCode::NO_CONTENT, AppendHeaders([cookie(Purpose::Session)?, cookie(Purpose::Device)?])).into_response())
}

/// `POST /api/logout`.
pub async fn sign_out(
    State(dashboard): State<Shared>,
    Extension(viewer): Extension<Viewer>,
    headers: HeaderMap,
) -> Response {
    if let Some(session) = &viewer.session {
        dashboard.keys.revoke(session).await;
    }
    (StatusCode::NO_CONTENT, [(header::SET_COOKIE, Purpose::Session.cookie(None, &headers))]).into_response()
}
