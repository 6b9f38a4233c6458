//! Who is calling: passwords, tokens and sessions, for the dashboard and the API alike.

mod api_keys;
mod attempts;
mod callers;
pub mod cookies;
mod directory;
mod error;
mod keys;
mod liveness;
pub mod oidc;
mod options;
mod password;
mod revocations;
mod session;
mod sign_in;

use std::sync::Arc;

use parking_lot::Mutex;

pub use attempts::WINDOW as ATTEMPT_WINDOW;
pub use callers::Caller;
use callers::Proof;
pub use directory::Directory;
pub use error::{AuthError, SignInError, TokenError};
pub use liveness::Liveness;
pub use options::{Mode, Options, TrustedProxy, parse_network};
pub use session::{Purpose, Ticket};
pub use sign_in::Client;

use crate::access::tokens::{self, Claims, Outline};
use crate::controller::{Controller, CredentialStore, random_token};
use crate::engine::Engine;
use crate::service::Service;

/// The keys of `argocd-cm` that can configure single sign-on.
const SIGN_ON_KEYS: [&str; 2] = ["oidc.config", "dex.config"];

/// Checks passwords and tokens, and issues and revokes tokens. It asks the cluster nothing until it is used.
pub struct Auth {
    pub engine: Arc<Engine>,
    pub options: Options,
    pub sign_on: oidc::SignOn,
    pub(super) keys: keys::Keys,
    controller: Arc<Controller>,
    service: Arc<Service>,
    follower: directory::Follower,
    hasher: password::Hasher,
    attempts: attempts::Attempts,
    /// What was last logged about the configuration of sign-on.
    sign_on_problem: Mutex<Option<String>>,
}

impl Auth {
    pub fn new(engine: Arc<Engine>, controller: Arc<Controller>, service: Arc<Service>, options: Options) -> Self {
        Self {
            engine,
            options,
            sign_on: oidc::SignOn::default(),
            keys: keys::Keys::new(controller.clone()),
            controller,
            service,
            follower: directory::Follower::default(),
            hasher: password::Hasher::new(),
            attempts: attempts::Attempts::default(),
            sign_on_problem: Mutex::default(),
        }
    }

    /// The work that must run beside the routes.
    pub async fn follow(&self) {
        let directory = self.follower.follow(&self.engine, self.controller.only_observes());
        tokio::join!(self.keys.follow(self.options.needs_password()), directory);
    }

    /// The directory, with a signing key: if there is none, one is generated.
    pub async fn directory(&self) -> Result<Arc<Directory>, AuthError> {
        let directory = self.follower.get().await?;
        if !directory.signing_key.is_empty() {
            return Ok(directory);
        }
        let new = random_token().ok_or_else(AuthError::no_randomness)?;
        let (store, (secret, key)) = (self.controller.credentials(), CredentialStore::SIGNING_KEY);
        // Another replica may have been first.
        let written = store.update(secret, key, |old| if old.is_empty() { Ok(new.clone()) } else { Err(()) }).await;
        let _ = written.inspect_err(keys::complain).map_err(|_| AuthError::unusable())?;
        self.follower.once(|it| !it.signing_key.is_empty()).await
    }

    /// `None` also if the configuration is broken, which must lock out no local account. The log then says why.
    pub async fn sign_on_config(&self) -> Result<Option<oidc::Config>, AuthError> {
        self.keys.after_start().await;
        let settings = self.engine.settings();
        if SIGN_ON_KEYS.iter().all(|key| settings.raw(key).is_none()) {
            return Ok(None);
        }
        let directory = self.follower.get().await?;
        let config = oidc::Config::read(&settings, |value: &str| directory.resolve(value));
        let told = std::mem::replace(&mut *self.sign_on_problem.lock(), config.as_ref().err().cloned());
        Ok(config.unwrap_or_else(|problem| {
            if told.as_ref() != Some(&problem) {
                tracing::warn!("single sign-on is off: {problem}");
            }
            None
        }))
    }

    /// Makes an API key. An empty id is generated, and with 0 seconds the key never runs out.
    pub async fn create_token(
        &self,
        caller: &Caller,
        account: &str,
        id: &str,
        expires_in: i64,
    ) -> Result<String, TokenError> {
        api_keys::create(self, caller, account, id, expires_in).await
    }

    /// Ends this one token on every replica. One that is not valid is passed over, so strangers cannot fill the list.
    pub async fn revoke(&self, token: &str) {
        let Ok(Some(caller)) = self.admit(token).await else { return };
        // A key that has left its account's list needs no entry.
        if let Proof::ApiKey { account, id } = &caller.proof
            && !self.controller.only_observes()
        {
            match api_keys::withdraw(self, account, id).await {
                Ok(()) => {
                    // Waiting only lets the next request here be refused.
                    let _ = self.follower.once(|directory| self.local_holder(token, directory).is_none()).await;
                    return;
                }
                Err(error) => tracing::warn!("withdrawing an API key of {account}: {error}"),
            }
        }
        let Some(outline) = Outline::of(token) else { return };
        self.keys.revoke(&tokens::digest(token), caller.entry(&outline)).await;
    }

    async fn sign(&self, claims: &Claims) -> Result<String, AuthError> {
        let unfit =
            || AuthError("server.secretkey in argocd-secret cannot sign tokens; give it 32 random bytes".into());
        claims.sign(&self.directory().await?.signing_key).ok_or_else(unfit)
    }
}
