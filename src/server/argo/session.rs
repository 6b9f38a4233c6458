//! The methods that issue and end tokens.

use serde::Deserialize;
use serde_json::json;

use super::call::{Call, Reply};
use super::catalog::without_empty;
use super::status::{Code, Status};
use crate::server::auth::{Client, SignInError, TokenError, cookies};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Login {
    username: String,
    password: String,
}

/// Gives a token for a password. The REST adapter also sets it as the cookie.
pub async fn create(call: Call) -> Result<Reply, Status> {
    let (login, client) = (call.parse::<Login>()?, Client { peer: call.peer, headers: &call.headers });
    let token = call.api.auth.sign_in(&client, &login.username, &login.password).await.map_err(|error| {
        let code = match error {
            SignInError::Wrong | SignInError::BehindProxy => Code::Unauthenticated,
            SignInError::TooMany => Code::ResourceExhausted,
            SignInError::Unavailable(_) => Code::Unavailable,
        };
        Status::new(code, error.to_string())
    })?;
    Ok(Reply::One(json!({"token": token})))
}

/// Ends the cookie's session. A bearer token may be an API key that others share, so it is left alone.
pub async fn delete(call: Call) -> Result<Reply, Status> {
    if let Some(token) = cookies::token(&call.headers) {
        call.api.auth.revoke(&token).await;
    }
    Ok(Reply::One(json!({"token": ""})))
}

pub async fn user_info(call: Call) -> Result<Reply, Status> {
    let Some(caller) = call.caller.filter(|it| !it.is_anonymous) else { return Ok(Reply::One(json!({}))) };
    let info = json!({"loggedIn": true, "username": caller.who.name, "iss": caller.issuer, "groups": caller.groups});
    Ok(Reply::One(without_empty(info)))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct NewKey {
    name: String,
    id: String,
    expires_in: i64,
}

/// Makes an API key for an account.
pub async fn create_token(call: Call) -> Result<Reply, Status> {
    let (caller, key) = (call.caller.as_ref().ok_or_else(Status::unauthenticated)?, call.parse::<NewKey>()?);
    let token = call.api.auth.create_token(caller, &key.name, &key.id, key.expires_in).await.map_err(|error| {
        let code = match error {
            TokenError::Forbidden => Code::PermissionDenied,
            TokenError::NoSuchAccount(_) => Code::NotFound,
            TokenError::Refused(_) => Code::Unknown,
            TokenError::Unavailable(_) => Code::Unavailable,
        };
        Status::new(code, error.to_string())
    })?;
    Ok(Reply::One(json!({"token": token})))
}
