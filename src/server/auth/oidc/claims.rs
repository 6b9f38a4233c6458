//! What an ID token says, and the rules that it must meet besides its signature.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::Failure;
use super::config::Config;
use super::dex::texts;
use crate::base::Time;

/// How far the provider's clock may be ahead.
const SKEW_SECONDS: i64 = 60;

/// A person whom the provider vouches for.
#[derive(Clone, Debug)]
pub struct Claims {
    /// Who the person is to the policy.
    pub subject: String,
    /// The email address if there is one, else the subject.
    pub name: String,
    pub issuer: String,
    pub expires: Time,
    all: Map<String, Value>,
}

impl Claims {
    /// The values of the claims that `scopes` names. Each may be one text or a list.
    pub fn groups(&self, scopes: &[String]) -> Vec<String> {
        let mut seen = HashSet::new();
        let groups = scopes.iter().flat_map(|scope| texts(self.all.get(scope)));
        groups.filter(|group| !group.is_empty() && seen.insert(group.clone())).collect()
    }
}

/// The payload of an ID token.
pub struct Payload(pub Map<String, Value>);

impl Payload {
    /// Reads it without any check.
    pub fn of(token: &str) -> Option<Self> {
        jsonwebtoken::dangerous::insecure_decode_claims(token).ok().map(Self)
    }

    /// Empty unless the claim is text.
    pub fn text(&self, claim: &str) -> &str {
        self.0.get(claim).and_then(Value::as_str).unwrap_or_default()
    }

    /// Long past if the token has no expiry.
    pub fn expires(&self) -> Time {
        Time::from_unix(self.seconds("exp").unwrap_or_default())
    }

    fn seconds(&self, claim: &str) -> Option<i64> {
        Some(self.0.get(claim)?.as_f64()? as i64)
    }

    /// Checks the issuer, the audience, the times and the subject.
    pub fn check(&self, config: &Config, now: Time) -> Result<(), Failure> {
        let audience = self.0.get("aud").filter(|it| !it.is_null() && it.as_array().is_none_or(|all| !all.is_empty()));
        let is_for_us = match audience {
            None => config.allows_no_audience,
            some => texts(some).iter().any(|it| config.audiences.contains(it)),
        };
        let fault = if !config.is_issuer(self.text("iss")) {
            "is from another issuer"
        } else if !is_for_us {
            "is for another client; check clientID and allowedAudiences"
        } else if self.expires() <= now {
            "has expired; check the clocks"
        } else if self.seconds("nbf").is_some_and(|start| start > now.unix() + SKEW_SECONDS) {
            "is not valid yet; check the clocks"
        } else if self.text("sub").is_empty() {
            "names no subject"
        } else {
            return Ok(());
        };
        Err(Failure::Refused(format!("the ID token {fault}")))
    }

    /// `user_info` is the provider's answer about the same subject, if the settings ask for it.
    pub fn into_claims(mut self, config: &Config, user_info: Option<Map<String, Value>>) -> Result<Claims, Failure> {
        let (issuer, expires) = (self.text("iss").to_owned(), self.expires());
        if let Some(mapping) = &config.dex {
            self.0.extend(user_info.unwrap_or_default());
            self.0 = mapping.apply(&self.0)?;
        } else if let Some(mut answer) = user_info {
            self.0.insert("groups".into(), answer.remove("groups").unwrap_or_default());
        }
        let federated = self.0.get("federated_claims").and_then(|it| it["user_id"].as_str());
        let subject = federated.filter(|id| !id.is_empty()).unwrap_or(self.text("sub")).to_owned();
        if subject.is_empty() {
            return Err(Failure::refused("the provider did not send the claim that userIDKey of dex.config names"));
        }
        let name = Some(self.text("email")).filter(|email| !email.is_empty()).unwrap_or(&subject).to_owned();
        Ok(Claims { subject, name, issuer, expires, all: self.0 })
    }
}
