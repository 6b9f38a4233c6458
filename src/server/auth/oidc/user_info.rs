//! The answers of the provider's userinfo endpoint. Asking needs the access token of a sign-in in a browser.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Failure;
use super::config::UserInfo;
use super::provider::{PAUSE, Provider};
use crate::base::Time;

const MAX_PEOPLE: usize = 1000;

/// The right to ask about one person.
#[derive(Clone, Deserialize, Serialize)]
pub struct Grant {
    pub issuer: String,
    pub subject: String,
    pub access_token: String,
    /// When the ID token that came with it expires, in Unix time.
    pub expires: i64,
}

type Answer = Result<Map<String, Value>, Failure>;

struct Person {
    grant: Grant,
    /// The last answer, and when it was asked for.
    last: Mutex<Option<(Instant, Answer)>>,
    turn: tokio::sync::Mutex<()>,
}

/// Those who signed in lately, by issuer and subject.
#[derive(Default)]
pub struct People(Mutex<HashMap<(String, String), Arc<Person>>>);

impl People {
    /// Keeps the grant unless one that lasts as long is known.
    pub fn offer(&self, grant: Grant) {
        let key = (grant.issuer.clone(), grant.subject.clone());
        let is_news = self.0.lock().get(&key).is_none_or(|known| known.grant.expires < grant.expires);
        if is_news {
            self.replace(grant);
        }
    }

    /// Forgets what was known of the grant's subject.
    pub fn replace(&self, grant: Grant) {
        let (mut people, now) = (self.0.lock(), Time::now().unix());
        people.retain(|_, person| person.grant.expires > now);
        if people.len() >= MAX_PEOPLE {
            people.clear();
        }
        let key = (grant.issuer.clone(), grant.subject.clone());
        people.insert(key, Arc::new(Person { grant, last: Mutex::default(), turn: Default::default() }));
    }

    /// The provider's claims about a person. While it is down or being asked, its last answer stands.
    pub async fn claims(&self, provider: &Arc<Provider>, source: &UserInfo, issuer: &str, subject: &str) -> Answer {
        let person = self.0.lock().get(&(issuer.to_owned(), subject.to_owned())).cloned();
        let person = person.filter(|person| person.grant.expires > Time::now().unix());
        let person = person.ok_or_else(|| Failure::refused("the groups are not known; sign in with a browser"))?;
        let last = || person.last.lock().clone();
        let _turn = match (person.turn.try_lock(), last()) {
            (Ok(turn), _) => turn,
            (Err(_), Some((_, answer))) => return answer,
            (Err(_), None) => person.turn.lock().await,
        };
        let before = last();
        if let Some((asked, answer)) = &before {
            let fresh_for = if matches!(answer, Err(Failure::Broken(_))) { Some(PAUSE) } else { source.fresh_for };
            if fresh_for.is_none_or(|time| asked.elapsed() < time) {
                return answer.clone();
            }
        }
        let answer = match (ask(provider, source, person.grant.clone()).await, before) {
            (Err(Failure::Broken(_)), Some((_, Ok(claims)))) => Ok(claims),
            (answer, _) => answer,
        };
        *person.last.lock() = Some((Instant::now(), answer.clone()));
        answer
    }
}

async fn ask(provider: &Arc<Provider>, source: &UserInfo, grant: Grant) -> Answer {
    let published = provider.published(|_| true).await?;
    let url = source.url.clone().or_else(|| Some(published.metadata.userinfo_endpoint()?.as_str().to_owned()));
    let url = url.ok_or_else(|| Failure::Broken("the provider names no userinfo endpoint; set userInfoPath".into()))?;
    let Grant { subject, access_token, .. } = grant;
    match provider.ask(move |provider| provider.get_json(&url, Some(&access_token))).await? {
        Value::Object(claims) if claims.get("sub").and_then(Value::as_str) == Some(subject.as_str()) => Ok(claims),
        _ => Err(Failure::refused("the provider's userinfo is about someone else than the ID token")),
    }
}
