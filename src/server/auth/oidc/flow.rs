//! The authorization code flow: the way to the provider, and the exchange of the code that it sends back.

use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreErrorResponseType, CoreProviderMetadata,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet,
    HttpRequest, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, RequestTokenError,
    Scope, TokenResponse,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Failure;
use super::config::Config;
use super::provider::Provider;

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;

/// What the browser keeps while it is at the provider.
#[derive(Clone, Deserialize, Serialize)]
pub struct Attempt {
    pub state: String,
    pub nonce: String,
    verifier: Option<String>,
    callback: String,
    pub return_to: String,
}

/// What a code is exchanged for. The ID token is not verified yet.
#[derive(Deserialize)]
pub struct Tokens {
    pub id_token: String,
    #[serde(default)]
    pub access_token: String,
}

/// The address of the provider's sign-in page, and what the callback will need.
pub fn begin(
    config: &Config,
    metadata: &CoreProviderMetadata,
    callback: String,
    return_to: String,
) -> Result<(String, Attempt), Failure> {
    let client = client(config, metadata, &callback)?;
    // The crate adds `openid` itself.
    let scopes = config.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new);
    let mut request = client
        .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
        .add_scopes(scopes);
    if let Some(claims) = &config.requested_claims {
        request = request.add_extra_param("claims", json!({"id_token": claims}).to_string());
    }
    for (name, value) in &config.hints {
        request = request.add_extra_param(*name, value.clone());
    }
    let mut verifier = None;
    if config.uses_pkce {
        let (challenge, secret) = PkceCodeChallenge::new_random_sha256();
        request = request.set_pkce_challenge(challenge);
        verifier = Some(secret.secret().clone());
    }
    let (url, state, nonce) = request.url();
    let attempt =
        Attempt { state: state.secret().clone(), nonce: nonce.secret().clone(), verifier, callback, return_to };
    Ok((url.into(), attempt))
}

/// Blocks. A provider may tie a client to one way of sending its secret without saying which, so both are tried.
pub fn exchange(
    provider: &Provider,
    metadata: &CoreProviderMetadata,
    attempt: &Attempt,
    code: &str,
) -> Result<Tokens, Failure> {
    let offered = metadata.token_endpoint_auth_methods_supported();
    let offers_basic = offered.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
    if provider.config.client_secret.is_some() && offers_basic {
        match redeem(provider, metadata, attempt, code, AuthType::BasicAuth) {
            Err(Miss::Client(_)) => {}
            outcome => return outcome.map_err(Miss::into_failure),
        }
    }
    redeem(provider, metadata, attempt, code, AuthType::RequestBody).map_err(Miss::into_failure)
}

/// Why an exchange gave no tokens.
enum Miss {
    /// The provider may not have recognised the client.
    Client(Failure),
    /// Sending the secret another way would not help.
    Final(Failure),
}

impl Miss {
    fn into_failure(self) -> Failure {
        let (Self::Client(failure) | Self::Final(failure)) = self;
        failure
    }
}

fn redeem(
    provider: &Provider,
    metadata: &CoreProviderMetadata,
    attempt: &Attempt,
    code: &str,
    way: AuthType,
) -> Result<Tokens, Miss> {
    let broken = |cause: &str| Failure::Broken(format!("exchanging the code with the provider: {cause}"));
    let client = client(&provider.config, metadata, &attempt.callback).map_err(Miss::Final)?.set_auth_type(way);
    let request = client.exchange_code(AuthorizationCode::new(code.to_owned()));
    let mut request = request.map_err(|_| Miss::Final(broken("it names no token endpoint")))?;
    if let Some(verifier) = &attempt.verifier {
        request = request.set_pkce_verifier(PkceCodeVerifier::new(verifier.clone()));
    }
    match request.request(&|sent: HttpRequest| provider.client.send(sent)) {
        Ok(answer) => {
            let id_token = answer.id_token().ok_or_else(|| Miss::Final(broken("it sent no ID token")))?;
            Ok(Tokens { id_token: id_token.to_string(), access_token: answer.access_token().secret().clone() })
        }
        // The crate refuses a token for the type of a claim that Skiff does not read, such as `updated_at`.
        Err(RequestTokenError::Parse(_, body)) => {
            serde_json::from_slice(&body).map_err(|_| Miss::Client(broken("its answer holds no tokens; see its log")))
        }
        Err(RequestTokenError::ServerResponse(refusal)) => {
            let mut said = refusal.to_string();
            if let Some(secret) = &provider.config.client_secret {
                said = said.replace(secret, "***");
            }
            Err(match refusal.error() {
                CoreErrorResponseType::InvalidGrant => {
                    Miss::Final(Failure::Refused(format!("the provider refused the code ({said:?}); sign in again")))
                }
                _ => Miss::Client(broken(&format!("it answered {said:?}; check clientID and clientSecret"))),
            })
        }
        Err(RequestTokenError::Request(error)) => Err(Miss::Final(broken(&error.to_string()))),
        Err(RequestTokenError::Other(cause)) => Err(Miss::Client(broken(&cause))),
    }
}

fn client(config: &Config, metadata: &CoreProviderMetadata, callback: &str) -> Result<Client, Failure> {
    let callback = RedirectUrl::new(callback.to_owned());
    let callback = callback.map_err(|error| Failure::Broken(format!("url in argocd-cm is not an address: {error}")))?;
    let (id, secret) = (ClientId::new(config.client_id.clone()), config.client_secret.clone().map(ClientSecret::new));
    Ok(CoreClient::from_provider_metadata(metadata.clone(), id, secret).set_redirect_uri(callback))
}
