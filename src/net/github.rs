//! Trades a GitHub App's key for an installation token.

use std::collections::HashMap;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jiff::Timestamp;
use parking_lot::Mutex;
use rustls::SignatureScheme;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use url::Url;

use super::{Agents, Client, HttpError, Reply, Result, tls};
use crate::settings::{GithubApp, RepoAccess};

/// Long enough for the slowest request to finish.
const RENEW_BEFORE_SECONDS: i64 = 360;
const MAX_ANSWER_BYTES: u64 = 1 << 20;
const ACCEPT: (&str, &str) = ("Accept", "application/vnd.github+json");

/// By app, and by repository or owner if the Secret names no installation.
static TOKENS: LazyLock<Mutex<HashMap<(GithubApp, String), Token>>> = LazyLock::new(Mutex::default);

#[derive(Deserialize)]
struct Token {
    token: String,
    expires_at: Timestamp,
}

#[derive(Deserialize)]
struct Installation {
    id: u64,
}

/// A token that has some minutes left.
pub fn token(agents: &Agents, repository: &Url, app: &GithubApp, access: &RepoAccess) -> Result<String> {
    let key = key(repository, app);
    let needed_until = Timestamp::now().as_second() + RENEW_BEFORE_SECONDS;
    {
        let mut tokens = TOKENS.lock();
        tokens.retain(|_, token| token.expires_at.as_second() > needed_until);
        if let Some(kept) = tokens.get(&key) {
            return Ok(kept.token.clone());
        }
    }
    let secret = access.secret.as_deref().unwrap_or_default();
    let fresh = request(agents, repository, app, access)
        .map_err(|error| HttpError(format!("cannot get a token for the GitHub App of Secret {secret}: {error}")))?;
    let text = fresh.token.clone();
    TOKENS.lock().insert(key, fresh);
    Ok(text)
}

/// Drops a token that the server rejected before it expired.
pub fn forget(repository: &Url, app: &GithubApp) {
    TOKENS.lock().remove(&key(repository, app));
}

fn key(repository: &Url, app: &GithubApp) -> (GithubApp, String) {
    (app.clone(), if app.installation.is_some() { String::new() } else { repository.path().to_owned() })
}

fn request(agents: &Agents, repository: &Url, app: &GithubApp, access: &RepoAccess) -> Result<Token> {
    let at = |path: &str| {
        Url::parse(&format!("{}/{path}", app.api_url))
            .map_err(|error| HttpError(format!("githubAppEnterpriseBaseUrl is not a URL: {error}")))
    };
    let bearer_token = Some(signed_claim(app, Timestamp::now().as_second())?);
    let as_app = RepoAccess { bearer_token, github_app: None, ca_pem: app.ca_pem.clone(), ..access.clone() };
    let client = Client::new(agents, at("")?, &as_app);
    let installation = match &app.installation {
        Some(id) => id.clone(),
        None => {
            let name = repository.path().trim_matches('/').trim_end_matches(".git");
            let ask = |kind| client.get_with(&at(&format!("{kind}/{name}/installation"))?, &[ACCEPT], MAX_ANSWER_BYTES);
            let mut reply = ask(if name.contains('/') { "repos" } else { "orgs" })?;
            if reply.status == 404 && !name.contains('/') {
                reply = ask("users")?;
            }
            answer::<Installation>(reply)?.id.to_string()
        }
    };
    let url = at(&format!("app/installations/{installation}/access_tokens"))?;
    answer(client.post(&url, &[ACCEPT], &[], MAX_ANSWER_BYTES)?)
}

fn answer<T: DeserializeOwned>(reply: Reply) -> Result<T> {
    let status = reply.status;
    let advice = match status.as_u16() {
        200 | 201 => match serde_json::from_reader(std::io::BufReader::new(reply)) {
            Ok(value) => return Ok(value),
            Err(_) => "the body is not what GitHub's API sends; check githubAppEnterpriseBaseUrl",
        },
        401 => "check githubAppID, githubAppPrivateKey and this machine's clock",
        403 | 429 => "the installation is suspended, or over its rate limit",
        500.. => "it is out of order",
        _ => "check that the app is installed, githubAppInstallationID, and githubAppEnterpriseBaseUrl (…/api/v3)",
    };
    Err(HttpError(format!("the API answered {status}: {advice}")))
}

/// A JSON Web Token. It is dated back for clocks that differ, and GitHub allows ten minutes at most.
fn signed_claim(app: &GithubApp, now: i64) -> Result<String> {
    if app.id.is_empty() {
        return Err(HttpError("add the key githubAppID".into()));
    }
    let parts = [json!({"alg": "RS256", "typ": "JWT"}), json!({"iss": app.id, "iat": now - 60, "exp": now + 480})];
    let message = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature = tls::private_key(&app.private_key)
        .and_then(|der| tls::provider().key_provider.load_private_key(der).ok())
        .and_then(|key| key.choose_scheme(&[SignatureScheme::RSA_PKCS1_SHA256]))
        .and_then(|signer| signer.sign(message.as_bytes()).ok())
        .ok_or_else(|| HttpError("githubAppPrivateKey is not an RSA key in PEM, of 2048 to 4096 bits".into()))?;
    Ok(format!("{message}.{}", URL_SAFE_NO_PAD.encode(signature)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_kept_until_near_its_end_and_a_bad_key_is_named_but_not_shown() {
        let (id, private_key, api_url) = ("1".into(), "hunter2".into(), "http://localhost".into());
        let app = GithubApp { id, installation: Some("2".into()), private_key, api_url, ca_pem: None };
        let url = Url::parse("http://localhost/team/app").unwrap();
        let with_seconds_left = |seconds: i64| {
            let expires_at = Timestamp::from_second(Timestamp::now().as_second() + seconds).unwrap();
            TOKENS.lock().insert(key(&url, &app), Token { token: "kept".into(), expires_at });
            token(&Agents::default(), &url, &app, &RepoAccess::default())
        };
        assert_eq!(with_seconds_left(3600).unwrap(), "kept");
        let message = with_seconds_left(60).unwrap_err().to_string();
        assert!(message.contains("githubAppPrivateKey") && !message.contains("hunter2"), "{message}");
    }
}
