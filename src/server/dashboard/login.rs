//! Signing in with the password, and out again.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::sync::{Mutex, Semaphore};

use super::session::{self, Session, Signer};
use super::{Refusal, Shared, attempts};
use crate::base::Time;
use crate::cluster::ApiError;
use crate::controller::{Controller, Credentials, Password, random_token};

/// How long a session can outlive its password.
const FRESH_FOR: Duration = Duration::from_secs(5);
/// The highest bcrypt cost that is accepted. Each step doubles the work, and this one takes seconds.
const HIGHEST_COST: u32 = 15;

type Reading = Result<Arc<Credentials>, ApiError>;

/// The password and the session key, read when they are needed.
pub struct Keys {
    last: Mutex<Option<(Instant, Reading)>>,
    /// Stands in for the session key where no Secret may be written. Its sessions end with this process.
    spare_key: Option<String>,
    hashing: Arc<Semaphore>,
}

impl Keys {
    pub fn new() -> Self {
        Self { last: Mutex::new(None), spare_key: random_token(), hashing: Arc::new(Semaphore::new(1)) }
    }

    /// Whether the session has not run out, and was begun under the present password.
    pub async fn accepts(&self, controller: &Controller, session: &Session) -> Result<bool, Refusal> {
        let credentials = self.read(controller, FRESH_FOR).await?;
        Ok(self.signer_of(&credentials).is_some_and(|signer| signer.accepts(session, Time::now())))
    }

    fn signer_of(&self, credentials: &Credentials) -> Option<Signer> {
        let (Password::Hash { hash: text, .. } | Password::Generated(text)) = credentials.password.as_ref()?;
        Some(Signer::new(credentials.session_key.as_ref().or(self.spare_key.as_ref())?, text))
    }

    async fn read(&self, controller: &Controller, max_age: Duration) -> Result<Arc<Credentials>, Refusal> {
        let mut last = self.last.lock().await;
        let reading = match last.clone() {
            Some((at, reading)) if at.elapsed() < max_age => reading,
            older => {
                let reading = match (controller.credentials().read().await, older) {
                    // People need the dashboard most while the API server is down.
                    (Err(error), Some((_, Ok(known)))) if error.is_outage() => Ok(known),
                    (fresh, _) => fresh.map(Arc::new),
                };
                *last = Some((Instant::now(), reading.clone()));
                reading.inspect_err(complain)
            }
        };
        reading.map_err(|_| unusable())
    }

    /// Reads afresh, and on the leader makes up for a Secret that was deleted.
    async fn renew(&self, controller: &Controller) -> Result<Arc<Credentials>, Refusal> {
        let known = self.read(controller, Duration::ZERO).await?;
        if known.is_complete() || !controller.credentials().may_write() {
            return Ok(known);
        }
        match controller.credentials().complete(&known).await.inspect_err(complain) {
            Err(_) if known.password.is_none() => Err(unusable()),
            _ => self.read(controller, Duration::ZERO).await,
        }
    }

    async fn matches(&self, password: &Password, offered: String) -> Result<bool, Refusal> {
        let (hash, origin) = match password {
            // Digests have one length, so the comparison does not tell the password's.
            Password::Generated(text) => {
                return Ok(Sha256::digest(text)[..].ct_eq(&Sha256::digest(offered)[..]).into());
            }
            Password::Hash { hash, origin } => (hash.clone(), origin),
        };
        let malformed = || Refusal::unavailable(format!("{origin} must be a bcrypt hash of cost 4 to {HIGHEST_COST}"));
        if !hash.parse::<bcrypt::HashParts>().is_ok_and(|parts| parts.get_cost() <= HIGHEST_COST) {
            return Err(malformed());
        }
        // The hashing thread owns the permit, since it keeps running if the browser hangs up.
        let permit = self.hashing.clone().acquire_owned().await;
        let check = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            bcrypt::verify(offered, &hash).ok()
        });
        check.await.ok().flatten().ok_or_else(malformed)
    }
}

fn complain(error: &ApiError) {
    tracing::warn!("the dashboard's sign-in: {error}");
}

/// Strangers can see this, so it leaves out the cause.
fn unusable() -> Refusal {
    Refusal::unavailable("Skiff cannot read or write the dashboard's Secrets; its log says why")
}

fn no_password(controller: &Controller) -> Refusal {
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
    if !dashboard.attempts.admit(peer.ip(), Instant::now()) {
        let refusal = Refusal::new(StatusCode::TOO_MANY_REQUESTS, "too many attempts; try again in a minute");
        return Ok(([(header::RETRY_AFTER, attempts::WINDOW.as_secs().to_string())], refusal).into_response());
    }
    let (keys, controller) = (&dashboard.keys, &*dashboard.controller);
    let credentials = keys.renew(controller).await?;
    let (Some(password), Some(signer)) = (&credentials.password, keys.signer_of(&credentials)) else {
        return Err(no_password(controller));
    };
    if !keys.matches(password, form.password).await? {
        tracing::warn!("a wrong password for the dashboard came from {}", peer.ip());
        return Err(Refusal::new(StatusCode::UNAUTHORIZED, "wrong password"));
    }
    dashboard.attempts.forgive(peer.ip());
    Ok(with_cookie(session::cookie(Some(&signer.begin(Time::now())), &headers)))
}

/// `POST /api/logout`.
pub async fn sign_out(headers: HeaderMap) -> Response {
    with_cookie(session::cookie(None, &headers))
}

fn with_cookie(cookie: String) -> Response {
    (StatusCode::NO_CONTENT, [(header::SET_COOKIE, cookie)]).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn check(password: Password, offered: &str) -> Option<bool> {
        Keys::new().matches(&password, offered.into()).await.ok()
    }

    #[tokio::test]
    async fn only_the_whole_password_matches() {
        let hash = bcrypt::hash("open sesame", 4).unwrap();
        for (offered, expected) in [("open sesame", true), ("open", false), ("", false), (hash.as_str(), false)] {
            assert_eq!(check(Password::Hash { hash: hash.clone(), origin: "" }, offered).await, Some(expected));
            assert_eq!(check(Password::Generated("open sesame".into()), offered).await, Some(expected));
        }
    }

    #[tokio::test]
    async fn a_hash_that_is_none_or_would_take_hours_is_an_error() {
        for hash in ["hunter2".to_owned(), bcrypt::hash("hunter2", 4).unwrap().replacen("$04$", "$31$", 1)] {
            assert_eq!(check(Password::Hash { hash, origin: "" }, "hunter2").await, None);
        }
    }
}
