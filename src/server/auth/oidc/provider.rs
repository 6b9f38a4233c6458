//! A provider's endpoints and keys: fetched at first use, and kept while it is down.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::Request;
use openidconnect::core::CoreProviderMetadata;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{OwnedMutexGuard, Semaphore};
use tokio::task::spawn_blocking;

use super::Failure;
use super::config::Config;
use super::keys::Keys;
use crate::net::IssuerClient;
use crate::settings::Trust;

/// The wait after a fetch that failed or did not help. Forged tokens can cause no more fetches than this allows.
pub const PAUSE: Duration = Duration::from_secs(5);
/// After this time a use fetches again in the background, so that a key which was withdrawn stops working.
const FRESH_FOR: Duration = Duration::from_secs(600);
/// Each request that waits for the provider holds a thread.
const MAX_REQUESTS: usize = 16;

/// What a provider publishes.
pub struct Published {
    pub metadata: CoreProviderMetadata,
    pub keys: Keys,
    fetched: Instant,
}

#[derive(Default)]
struct Known {
    published: Option<Arc<Published>>,
    /// Why the last fetch failed.
    failure: Option<Failure>,
    paused_until: Option<Instant>,
}

/// The provider of one configuration.
pub struct Provider {
    pub config: Config,
    pub client: IssuerClient,
    known: Mutex<Known>,
    turn: Arc<tokio::sync::Mutex<()>>,
    requests: Arc<Semaphore>,
}

impl Provider {
    pub fn new(config: Config, trust: Trust) -> Self {
        let client = IssuerClient::new(config.root_ca.clone(), config.skips_tls_check, trust);
        let requests = Arc::new(Semaphore::new(MAX_REQUESTS));
        Self { config, client, known: Mutex::default(), turn: Arc::default(), requests }
    }

    /// What is published, fetched again if what is known does not suit. Only a caller whom it does not suit waits.
    pub async fn published(self: &Arc<Self>, suits: impl Fn(&Published) -> bool) -> Result<Arc<Published>, Failure> {
        let suitable = || {
            let published = self.known.lock().published.clone();
            published.filter(|it| suits(it))
        };
        if let Some(published) = suitable() {
            if published.fetched.elapsed() > FRESH_FOR
                && !self.is_paused()
                && let Ok(turn) = self.turn.clone().try_lock_owned()
            {
                let provider = self.clone();
                spawn_blocking(move || provider.refresh(turn));
            }
            return Ok(published);
        }
        let turn = self.turn.clone().lock_owned().await;
        if let Some(published) = suitable() {
            return Ok(published);
        }
        if !self.is_paused() {
            let provider = self.clone();
            let _ = spawn_blocking(move || provider.refresh(turn)).await;
            if let Some(published) = suitable() {
                self.known.lock().paused_until = None;
                return Ok(published);
            }
        }
        let failure = self.known.lock().failure.clone();
        Err(failure.unwrap_or_else(|| Failure::refused("the ID token is not signed by any of the provider's keys")))
    }

    /// Runs blocking requests off the runtime.
    pub async fn ask<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let busy = |_| Failure::Broken("too many requests are waiting for the provider; try again".into());
        let (permit, provider) = (self.requests.clone().try_acquire_owned().map_err(busy)?, self.clone());
        let outcome = spawn_blocking(move || {
            let _permit = permit;
            work(&provider)
        });
        outcome.await.unwrap_or_else(|_| Err(Failure::Broken("the request to the provider was cut short".into())))
    }

    /// Blocks. It is a refusal only if the provider rejects `access_token`.
    pub fn get_json(&self, url: &str, access_token: Option<&str>) -> Result<Value, Failure> {
        let broken = |cause: String| Failure::Broken(format!("reading {url}: {cause}"));
        let mut request = Request::get(url).header("accept", "application/json");
        if let Some(token) = access_token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request.body(Vec::new()).map_err(|error| broken(error.to_string()))?;
        let answer = self.client.send(request).map_err(|error| broken(error.to_string()))?;
        match answer.status().as_u16() {
            200 => serde_json::from_slice(answer.body()).map_err(|_| broken("the answer is not JSON".into())),
            401 | 403 if access_token.is_some() => Err(Failure::refused("the provider has ended the session")),
            _ => Err(broken(format!("it answered {}; check the address, and the provider's log", answer.status()))),
        }
    }

    fn is_paused(&self) -> bool {
        self.known.lock().paused_until.is_some_and(|end| Instant::now() < end)
    }

    /// It keeps the turn and saves the outcome itself, so a caller that hangs up cannot cause a second fetch.
    fn refresh(&self, _turn: OwnedMutexGuard<()>) {
        let outcome = self.fetch();
        let mut known = self.known.lock();
        known.paused_until = Some(Instant::now() + PAUSE);
        match outcome {
            Ok(published) => (known.published, known.failure) = (Some(Arc::new(published)), None),
            Err(failure) => {
                if known.failure.as_ref() != Some(&failure) {
                    tracing::warn!("single sign-on: {failure}");
                }
                known.failure = Some(failure);
            }
        }
    }

    fn fetch(&self) -> Result<Published, Failure> {
        let url = format!("{}/.well-known/openid-configuration", self.config.issuer.trim_end_matches('/'));
        let metadata: CoreProviderMetadata = serde_json::from_value(self.get_json(&url, None)?)
            .map_err(|error| Failure::Broken(format!("{url} does not describe a provider: {error}; check issuer")))?;
        let issuer = metadata.issuer().as_str();
        if !self.config.is_issuer(issuer) {
            return Err(Failure::Broken(format!("{url} names the issuer {issuer:?}; use that as issuer")));
        }
        let keys = Keys::read(&self.get_json(metadata.jwks_uri().as_str(), None)?);
        if keys.is_empty() {
            return Err(Failure::Broken(format!("{issuer:?} publishes no key; give the client a signing key there")));
        }
        Ok(Published { metadata, keys, fetched: Instant::now() })
    }
}
