//! Issuing and withdrawing API keys. `argocd-secret` lists the valid ones, as under Argo CD.

use std::time::Duration;

use super::Auth;
use super::callers::Caller;
use super::error::{AuthError, TokenError};
use super::keys::complain;
use crate::access::accounts::{Account, ApiKey, secret_key};
use crate::access::tokens::Claims;
use crate::base::Time;
use crate::controller::random_token;
use crate::engine::stored_settings::ARGO_CD_SECRET;
use crate::service::{Right, Verb};

const MOST_KEYS: usize = 256;
const LONGEST_ID: usize = 128;

pub async fn create(auth: &Auth, caller: &Caller, name: &str, id: &str, seconds: i64) -> Result<String, TokenError> {
    let is_own = caller.account() == Some(name);
    if caller.who.is_read_only() || !(is_own || auth.service.may(&caller.who, Right::Account(Verb::Update, name))) {
        return Err(TokenError::Forbidden);
    }
    let account = Account::find(&auth.engine.settings(), name).ok_or_else(|| TokenError::NoSuchAccount(name.into()))?;
    if !account.may_have_keys {
        return refuse(format!(
            "account '{name}' does not have apiKey capability; add it to accounts.{name} in argocd-cm"
        ));
    }
    let (Ok(seconds), true) = (u64::try_from(seconds), id.len() <= LONGEST_ID) else {
        return refuse(format!("a key's lifetime cannot be negative, and its id has at most {LONGEST_ID} characters"));
    };
    let id = if id.is_empty() { random_token().ok_or_else(AuthError::no_randomness)? } else { id.to_owned() };
    let lifetime = (seconds > 0).then(|| Duration::from_secs(seconds));
    let claims = Claims::new(format!("{name}:apiKey"), id.clone(), Time::now(), lifetime);
    let (token, entry) = (auth.sign(&claims).await?, ApiKey { id, iat: claims.iat, exp: claims.exp });
    edit_list(auth, name, |keys| add(keys, &entry)).await?;
    tracing::info!("{:?} made the API key {:?} for the account {name}", caller.who.name, entry.id);
    // The key is stored either way. Waiting only lets its first use succeed.
    let _ = auth.follower.once(|directory| account.accepts(&claims, &directory.secret) || !account.is_enabled).await;
    Ok(token)
}

pub async fn withdraw(auth: &Auth, account: &str, id: &str) -> Result<(), TokenError> {
    edit_list(auth, account, |keys| Ok(keys.into_iter().filter(|it| it.id != id).collect())).await
}

fn refuse<T>(why: String) -> Result<T, TokenError> {
    Err(TokenError::Refused(why))
}

fn add(mut keys: Vec<ApiKey>, new: &ApiKey) -> Result<Vec<ApiKey>, TokenError> {
    keys.retain(|it| it.exp.is_none_or(|exp| exp == 0 || exp > new.iat));
    if keys.iter().any(|it| it.id == new.id) {
        return refuse(format!("the account already has a token with the id {:?}; choose another", new.id));
    }
    if keys.len() >= MOST_KEYS {
        return refuse(format!("the account has {MOST_KEYS} API keys; remove some from its list in {ARGO_CD_SECRET}"));
    }
    keys.push(new.clone());
    Ok(keys)
}

async fn edit_list(
    auth: &Auth,
    account: &str,
    edit: impl Fn(Vec<ApiKey>) -> Result<Vec<ApiKey>, TokenError>,
) -> Result<(), TokenError> {
    let (store, key) = (auth.controller.credentials(), secret_key(account, "tokens"));
    let rewrite = |text: &str| match ApiKey::list(text) {
        Some(keys) => edit(keys).map(|keys| serde_json::json!(keys).to_string()),
        None => refuse(format!("{key} in {ARGO_CD_SECRET} is no JSON list of keys; mend or remove it")),
    };
    store.update(ARGO_CD_SECRET, &key, rewrite).await.inspect_err(complain).map_err(|_| AuthError::unusable())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_unique_the_list_is_bounded_and_what_has_run_out_makes_room() {
        let key = |id: usize, iat| ApiKey { id: id.to_string(), iat, exp: Some(iat + 10) };
        let full: Vec<_> = (0..MOST_KEYS).map(|id| key(id, 0)).collect();
        assert!(add(vec![key(0, 0)], &key(0, 1)).is_err());
        assert!(add(full.clone(), &key(MOST_KEYS, 9)).is_err());
        assert_eq!(add(full, &key(MOST_KEYS, 10)).unwrap(), [key(MOST_KEYS, 10)]);
    }
}
