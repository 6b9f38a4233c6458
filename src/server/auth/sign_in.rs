//! From a password to a session.

use std::net::IpAddr;
use std::time::Instant;

use axum::http::HeaderMap;

use super::Auth;
use super::attempts::{self, Sender};
use super::error::{AuthError, SignInError};
use super::session::{Purpose, Signer, Ticket};
use crate::access::accounts::{ADMIN, Account, session_duration};
use crate::access::tokens::Claims;
use crate::base::Time;
use crate::controller::{Credentials, Password, random_token};

/// Where an attempt comes from.
pub struct Client<'a> {
    pub peer: IpAddr,
    pub headers: &'a HeaderMap,
}

impl Auth {
    /// Gives a token for the password of a local account.
    pub async fn sign_in(&self, client: &Client<'_>, user: &str, password: &str) -> Result<String, SignInError> {
        let may_log_in =
            || Account::find(&self.engine.settings(), user).is_some_and(|it| it.is_enabled && it.may_log_in);
        let signer = self.attempt(client, user, password, may_log_in).await?;
        let id = random_token().ok_or_else(AuthError::no_randomness)?;
        let lifetime = session_duration(&self.engine.settings());
        let mut claims = Claims::new(format!("{user}:login"), id, Time::now(), Some(lifetime));
        if user == ADMIN {
            claims.seal = Some(signer.ok_or_else(AuthError::unusable)?.seal());
        }
        Ok(self.sign(&claims).await?)
    }

    /// Gives the dashboard's cookies for admin's password: the session, and the mark of a known browser.
    pub async fn sign_in_as_admin(&self, client: &Client<'_>, password: &str) -> Result<[Ticket; 2], SignInError> {
        let signer = self.attempt(client, ADMIN, password, || true).await?.ok_or_else(AuthError::unusable)?;
        let ticket = |purpose| random_token().map(|id| signer.issue(purpose, id, Time::now()));
        let (session, device) =
            ticket(Purpose::Session).zip(ticket(Purpose::Device)).ok_or_else(AuthError::no_randomness)?;
        Ok([session, device])
    }

    /// Checks a password within the limits on guessing. It returns the signer of admin's password, if there is one.
    async fn attempt(
        &self,
        client: &Client<'_>,
        user: &str,
        password: &str,
        may_log_in: impl Fn() -> bool,
    ) -> Result<Option<Signer>, SignInError> {
        if self.options.proxy.is_some() {
            return Err(SignInError::BehindProxy);
        }
        let address = attempts::client_address(client.peer, client.headers, &self.options.forwarders);
        let sender = match Ticket::from_cookie(Purpose::Device, client.headers) {
            Some(device) if self.keys.check(&device).await? => Sender::Device(device.id),
            _ => Sender::at(address),
        };
        // An attempt that cannot be checked yet must not count as a guess.
        self.keys.after_start().await.require_data()?;
        if !self.attempts.admit(&sender, Instant::now()) {
            return Err(SignInError::TooMany);
        }
        let _turn = self.attempts.turn(&sender).await;
        let (credentials, signer) = self.keys.renew().await?;
        let matches = match (user, &credentials.password) {
            (ADMIN, Some(own)) => self.hasher.matches(own, password.into()).await?,
            (ADMIN, None) if credentials.is_admin_disabled => false,
            (ADMIN, None) => return Err(self.no_password().into()),
            _ => self.matches_account(&credentials, user, password).await,
        };
        if !matches || !may_log_in() {
            tracing::warn!("a wrong password came from {address}");
            return Err(SignInError::Wrong);
        }
        self.attempts.forgive(&sender);
        Ok(signer)
    }

    async fn matches_account(&self, credentials: &Credentials, user: &str, password: &str) -> bool {
        let own = credentials.account_hashes.get(user);
        // An unknown name is checked against someone else's hash, so that it takes as long as a known one.
        let Some(hash) = own.or_else(|| credentials.account_hashes.values().next()) else { return false };
        let hash = Password::Hash { hash: hash.clone(), origin: "each accounts.NAME.password in argocd-secret" };
        let matches = self.hasher.matches(&hash, password.into()).await;
        matches.inspect_err(|error| tracing::warn!("signing in: {error}")).unwrap_or(false) && own.is_some()
    }

    fn no_password(&self) -> AuthError {
        if self.controller.credentials().may_write() {
            return AuthError::unusable();
        }
        let why = match self.controller.only_observes() {
            true => "Skiff generates no password while it only observes",
            false => "there is no password yet, and this replica does not lead, so it cannot generate one",
        };
        AuthError(format!("{why}; supply a bcrypt hash as the key dashboard.passwordHash of the Secret skiff-secret"))
    }
}
