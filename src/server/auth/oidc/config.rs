//! `oidc.config`, or a `dex.config` that amounts to one. Reading it does no I/O.

use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use super::dex::{self, Mapping};
use super::fields::Fields;
use crate::base::duration;
use crate::net::is_certificate_list;
use crate::settings::Settings;

/// The provider, and Skiff's client at it. It holds the client's secret, so it has no `Debug`.
#[derive(Clone, PartialEq)]
pub struct Config {
    name: String,
    pub(super) issuer: String,
    pub(super) client_id: String,
    pub(super) client_secret: Option<String>,
    cli_client_id: Option<String>,
    pub(super) scopes: Vec<String>,
    pub(super) requested_claims: Option<Value>,
    /// More for the query of the provider's sign-in page.
    pub(super) hints: Vec<(&'static str, String)>,
    pub(super) audiences: Vec<String>,
    pub(super) allows_no_audience: bool,
    pub(super) uses_pkce: bool,
    pub(super) user_info: Option<UserInfo>,
    pub(super) root_ca: Option<String>,
    pub(super) skips_tls_check: bool,
    pub(super) logout_url: Option<String>,
    /// Set if this came from `dex.config`.
    pub(super) dex: Option<Mapping>,
}

/// Where the claims are that the ID token lacks.
#[derive(Clone, Default, PartialEq)]
pub(super) struct UserInfo {
    /// `None` is the endpoint that discovery names.
    pub url: Option<String>,
    /// `None` keeps an answer for as long as the ID token is valid.
    pub fresh_for: Option<Duration>,
}

impl Config {
    /// `None` if sign-on is not set up. `resolve` gets the values that start with `$`. An error quotes no value.
    pub fn read(settings: &Settings, resolve: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let fields = |key: &'static str| Fields::parse(key, settings.raw(key).unwrap_or_default(), &resolve);
        let oidc = fields("oidc.config")?;
        let mut config = if !oidc.is_empty() {
            Self::from_oidc(&oidc)?
        } else if let Some((name, connector)) = dex::connector(&fields("dex.config")?)? {
            Self::from_connector(name, &connector)?
        } else {
            return Ok(None);
        };
        config.skips_tls_check |= settings.raw("oidc.tls.insecure.skip.verify").is_some_and(|it| it.trim() == "true");
        Ok(Some(config))
    }

    /// What the sign-in page calls the provider.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The `oidcConfig` of the API's settings, which anyone may read.
    pub fn public(&self) -> Value {
        let mut shown =
            json!({"name": self.name, "issuer": self.issuer, "clientID": self.client_id, "scopes": self.scopes});
        if let Some(id) = &self.cli_client_id {
            shown["cliClientID"] = json!(id);
        }
        if let Some(claims) = &self.requested_claims {
            shown["idTokenClaims"] = claims.clone();
        }
        if self.uses_pkce {
            shown["enablePKCEAuthentication"] = json!(true);
        }
        shown
    }

    /// A slash at the end is easily added or lost in the settings, so it does not count.
    pub(super) fn is_issuer(&self, issuer: &str) -> bool {
        issuer.trim_end_matches('/') == self.issuer.trim_end_matches('/')
    }

    /// The keys that both forms have.
    fn client(name: Option<String>, fields: &Fields, scopes: Vec<String>) -> Result<Self, String> {
        let (issuer, client_id) = (fields.required("issuer")?, fields.required("clientID")?);
        check_url(fields, "issuer", &issuer)?;
        let client_secret = fields.text("clientSecret")?;
        let others = scopes.into_iter().filter(|scope| scope != "openid");
        Ok(Self {
            name: name.unwrap_or_else(|| "single sign-on".into()),
            issuer,
            audiences: vec![client_id.clone()],
            client_id,
            uses_pkce: client_secret.is_none(),
            client_secret,
            cli_client_id: None,
            scopes: ["openid".to_owned()].into_iter().chain(others).collect(),
            requested_claims: None,
            hints: Vec::new(),
            allows_no_audience: false,
            user_info: None,
            root_ca: None,
            skips_tls_check: false,
            logout_url: None,
            dex: None,
        })
    }

    fn from_oidc(fields: &Fields) -> Result<Self, String> {
        let scopes = list_or(fields, "requestedScopes", &["profile", "email", "groups"])?;
        let mut config = Self::client(fields.text("name")?, fields, scopes)?;
        config.cli_client_id = fields.text("cliClientID")?;
        config.audiences.extend(config.cli_client_id.clone());
        let allowed = fields.list("allowedAudiences")?;
        if !allowed.is_empty() {
            config.audiences = allowed;
        }
        config.allows_no_audience = fields.flag("skipAudienceCheckWhenTokenHasNoAudience")?;
        config.uses_pkce |= fields.flag("enablePKCEAuthentication")?;
        config.requested_claims = Some(fields.get("requestedIDTokenClaims").clone()).filter(Value::is_object);
        config.hints.extend(fields.text("domainHint")?.map(|hint| ("domain_hint", hint)));
        config.root_ca = checked_ca(fields, "rootCA", fields.text("rootCA")?)?;
        config.logout_url = fields.text("logoutURL")?;
        if fields.flag("enableUserInfoGroups")? {
            config.user_info = Some(UserInfo::read(fields, &config.issuer)?);
        }
        if fields.get("azure")["useWorkloadIdentity"] == true {
            return Err(fields.fault("azure.useWorkloadIdentity", "is not supported; remove it, and set clientSecret"));
        }
        Ok(config)
    }

    fn from_connector(name: Option<String>, fields: &Fields) -> Result<Self, String> {
        let mut config = Self::client(name, fields, list_or(fields, "scopes", &["profile", "email"])?)?;
        config.uses_pkce |= fields.text("pkceChallenge")?.is_some();
        config.user_info = fields.flag("getUserInfo")?.then(UserInfo::default);
        config.root_ca = checked_ca(fields, "rootCAs", dex::root_ca(fields)?)?;
        config.skips_tls_check = fields.flag("insecureSkipVerify")?;
        let classes = fields.list("acrValues")?;
        if !classes.is_empty() {
            config.hints.push(("acr_values", classes.join(" ")));
        }
        config.dex = Some(Mapping::read(fields)?);
        Ok(config)
    }
}

impl UserInfo {
    fn read(fields: &Fields, issuer: &str) -> Result<Self, String> {
        let base = fields.text("userInfoBaseURL")?.unwrap_or_else(|| issuer.to_owned());
        check_url(fields, "userInfoBaseURL", &base)?;
        let join = |path: String| format!("{}/{}", base.trim_end_matches('/'), path.trim_start_matches('/'));
        let fresh_for = fields.text("userInfoCacheExpiration")?.map(|text| duration::parse(&text)).transpose();
        let fresh_for = fresh_for.map_err(|_| fields.fault("userInfoCacheExpiration", "must be a time such as 5m"))?;
        Ok(Self { url: fields.text("userInfoPath")?.map(join), fresh_for: fresh_for.filter(|time| !time.is_zero()) })
    }
}

fn list_or(fields: &Fields, key: &str, default: &[&str]) -> Result<Vec<String>, String> {
    let given = fields.list(key)?;
    Ok(if given.is_empty() { default.iter().map(|it| (*it).to_owned()).collect() } else { given })
}

fn check_url(fields: &Fields, key: &str, text: &str) -> Result<(), String> {
    let is_plain = |url: Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
    if Url::parse(text).is_ok_and(is_plain) {
        return Ok(());
    }
    Err(fields.fault(key, "must be an https:// or http:// address without a login"))
}

fn checked_ca(fields: &Fields, key: &str, pem: Option<String>) -> Result<Option<String>, String> {
    match pem {
        Some(pem) if !is_certificate_list(&pem) => Err(fields.fault(key, "must hold PEM certificates")),
        pem => Ok(pem),
    }
}
