//! Verifying the provider's tokens, with what this replica has learnt from it.

use std::sync::Arc;

use http::HeaderMap;
use parking_lot::Mutex;

use super::Failure;
use super::claims::{Claims, Payload};
use super::config::Config;
use super::flow::{self, Attempt};
use super::keys::asymmetric_header;
use super::provider::Provider;
use super::sealed::GRANT;
use super::user_info::{Grant, People};
use crate::base::Time;
use crate::settings::{Settings, Trust};

const MAX_TOKEN_BYTES: usize = 64 << 10;

/// The caches of single sign-on. They are empty until someone uses it.
#[derive(Default)]
pub struct SignOn {
    provider: Mutex<Option<(Trust, Arc<Provider>)>>,
    people: People,
}

impl SignOn {
    /// The claims of a valid ID token. A token for another issuer, audience or time causes no request.
    pub async fn verify(&self, config: &Config, settings: &Settings, token: &str) -> Option<Claims> {
        let provider = self.provider(config, settings);
        let payload = verified(&provider, token).await.ok()?;
        self.claims(&provider, payload).await.ok()
    }

    /// Takes the access token for userinfo from a request's cookies, since the sign-in may have been at another
    /// replica or before a restart. Call it before [`Self::verify`].
    pub fn recall(&self, signing_key: &[u8], headers: &HeaderMap) {
        if let Some(grant) = GRANT.open(signing_key, headers, Time::now()) {
            self.people.offer(grant);
        }
    }

    pub(super) fn provider(&self, config: &Config, settings: &Settings) -> Arc<Provider> {
        let (mut current, trust) = (self.provider.lock(), settings.repositories.trust());
        match &*current {
            Some((trusted, provider)) if trusted == trust && provider.config == *config => provider.clone(),
            _ => current.insert((trust.clone(), Arc::new(Provider::new(config.clone(), trust.clone())))).1.clone(),
        }
    }

    /// Turns the code of a callback into a verified ID token, and a grant if the settings ask for userinfo.
    pub(super) async fn finish(
        &self,
        provider: &Arc<Provider>,
        attempt: Attempt,
        code: String,
    ) -> Result<(String, Option<Grant>), Failure> {
        let (published, nonce) = (provider.published(|_| true).await?, attempt.nonce.clone());
        let tokens = provider.ask(move |it| flow::exchange(it, &published.metadata, &attempt, &code)).await?;
        let payload = verified(provider, &tokens.id_token).await?;
        if payload.text("nonce") != nonce {
            return Err(Failure::refused("the ID token belongs to another sign-in; sign in again"));
        }
        let grant = provider.config.user_info.is_some().then(|| Grant {
            issuer: payload.text("iss").to_owned(),
            subject: payload.text("sub").to_owned(),
            access_token: tokens.access_token.clone(),
            expires: payload.expires().unix(),
        });
        if let Some(grant) = &grant {
            self.people.replace(grant.clone());
        }
        self.claims(provider, payload).await?;
        Ok((tokens.id_token, grant))
    }

    async fn claims(&self, provider: &Arc<Provider>, payload: Payload) -> Result<Claims, Failure> {
        let user_info = match &provider.config.user_info {
            Some(source) => Some(self.people.claims(provider, source, payload.text("iss"), payload.text("sub")).await?),
            None => None,
        };
        payload.into_claims(&provider.config, user_info)
    }
}

async fn verified(provider: &Arc<Provider>, token: &str) -> Result<Payload, Failure> {
    if token.len() > MAX_TOKEN_BYTES {
        return Err(Failure::refused("the ID token is over 64 KiB; have the provider send fewer groups"));
    }
    let unsigned = || Failure::refused("the ID token has no public-key signature; give the client a signing key");
    let (header, payload) = asymmetric_header(token).zip(Payload::of(token)).ok_or_else(unsigned)?;
    payload.check(&provider.config, Time::now())?;
    let published = provider.published(|it| it.keys.signed(token, &header)).await?;
    if payload.text("iss") != published.metadata.issuer().as_str() {
        return Err(Failure::refused("the ID token is from another issuer"));
    }
    Ok(payload)
}
