//! Local accounts: `argocd-cm` declares them, and `argocd-secret` holds their passwords and lists their API keys.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::tokens::{Claims, Subject};
use crate::base::text::is_false;
use crate::base::{Time, duration};
use crate::settings::Settings;

pub const ADMIN: &str = "admin";
const USUAL_SESSION: Duration = Duration::from_secs(24 * 3600);

/// An account as it is declared.
#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub name: String,
    pub is_enabled: bool,
    pub may_log_in: bool,
    pub may_have_keys: bool,
}

/// An entry in an account's list of API keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ApiKey {
    pub id: String,
    pub iat: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exp: Option<i64>,
}

impl ApiKey {
    /// Reads the stored list. `None` if it is damaged.
    pub fn list(text: &str) -> Option<Vec<Self>> {
        if text.trim().is_empty() {
            return Some(Vec::new());
        }
        serde_json::from_str::<Option<Vec<Self>>>(text).ok().map(Option::unwrap_or_default)
    }
}

/// The key of `argocd-secret` that holds this field of an account.
pub fn secret_key(account: &str, field: &str) -> String {
    if account == ADMIN { format!("{ADMIN}.{field}") } else { format!("accounts.{account}.{field}") }
}

impl Account {
    pub fn find(settings: &Settings, name: &str) -> Option<Self> {
        let (declared, is_admin) = (settings.raw(&format!("accounts.{name}")), name == ADMIN);
        // With a colon, the name could pass for a role in the policy.
        if name.contains(['.', ':']) || (declared.is_none() && !is_admin) {
            return None;
        }
        let has = |capability| declared.is_some_and(|it| it.split(',').any(|it| it.trim() == capability));
        Some(Self {
            name: name.into(),
            is_enabled: !settings.raw(&secret_key(name, "enabled")).is_some_and(is_false),
            may_log_in: is_admin || has("login"),
            may_have_keys: has("apiKey"),
        })
    }

    /// Whether a token of this account, whose signature and times hold, is valid. `secret` is `argocd-secret`.
    pub fn accepts(&self, claims: &Claims, secret: &BTreeMap<String, String>) -> bool {
        let field = |name| secret.get(&secret_key(&self.name, name)).map_or("", |it| it.trim());
        let is_listed = || ApiKey::list(field("tokens")).is_some_and(|keys| keys.iter().any(|it| it.id == claims.jti));
        let is_allowed = match claims.subject() {
            Some(Subject::Login(_)) => self.may_log_in,
            Some(Subject::ApiKey(_)) => self.may_have_keys && is_listed(),
            _ => false,
        };
        let is_recent = is_after_change(field("passwordMtime"), claims.iat);
        self.is_enabled && is_allowed && is_recent && !claims.jti.is_empty()
    }
}

/// Whether something issued at this second is no older than a `passwordMtime`. Nothing is, if that is no time.
pub fn is_after_change(changed: &str, issued: i64) -> bool {
    changed.is_empty() || changed.parse::<Time>().is_ok_and(|it| it.unix() <= issued)
}

/// How long the token that a password buys is valid.
pub fn session_duration(settings: &Settings) -> Duration {
    let chosen = settings.raw("users.session.duration").and_then(|it| duration::parse(it.trim()).ok());
    chosen.filter(|it| !it.is_zero()).unwrap_or(USUAL_SESSION)
}

/// Whether a caller with no valid token gets the default role.
pub fn admits_strangers(settings: &Settings) -> bool {
    settings.raw("users.anonymous.enabled").is_some_and(|it| it.trim() == "true")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(config: &[(&str, &str)], secret: &[(&str, &str)], sub: &str, id: &str) -> bool {
        let claims = Claims::new(sub.into(), id.into(), Time::from_unix(60), None);
        let secret = secret.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let account = Account::find(&Settings::of(config), sub.split(':').next().unwrap());
        account.is_some_and(|it| it.accepts(&claims, &secret))
    }

    #[test]
    fn a_session_needs_an_enabled_account_that_may_log_in_and_an_id() {
        let ada = ("accounts.ada", "apiKey, login");
        assert!(accepts(&[ada], &[], "ada:login", "a") && accepts(&[], &[], "admin:login", "a"));
        assert!(!accepts(&[ada], &[], "ada:login", "") && !accepts(&[ada], &[], "bob:login", "a"));
        assert!(!accepts(&[("accounts.ada", "apiKey")], &[], "ada:login", "a"));
        assert!(!accepts(&[ada, ("accounts.ada.enabled", "false")], &[], "ada:login", "a"));
        assert!(!accepts(&[("admin.enabled", "false")], &[], "admin:login", "a"));
        assert!(!accepts(&[("accounts.ada.enabled", "login")], &[], "ada.enabled:login", "a"));
    }

    #[test]
    fn an_api_key_must_be_listed_and_allowed() {
        let (admin, listed) = (("accounts.admin", "apiKey"), ("admin.tokens", r#"[{"id": "a", "iat": 1}]"#));
        assert!(accepts(&[admin], &[listed], "admin", "a"));
        assert!(!accepts(&[admin], &[listed], "admin", "b") && !accepts(&[], &[listed], "admin", "a"));
        assert!(!accepts(&[admin], &[("admin.tokens", "[{")], "admin", "a"));
    }

    #[test]
    fn a_new_password_ends_older_tokens() {
        for (changed, expected) in [("1970-01-01T00:01:00Z", true), ("1970-01-01T00:01:01Z", false), ("soon", false)] {
            assert_eq!(accepts(&[], &[("admin.passwordMtime", changed)], "admin:login", "a"), expected, "{changed}");
        }
    }

    #[test]
    fn a_session_lasts_a_day_unless_a_duration_is_set() {
        let of = |text| session_duration(&Settings::of(&[("users.session.duration", text)])).as_secs();
        assert_eq!([of("2h"), of("long"), of("0")], [7200, 86400, 86400]);
    }
}
