//! The secrets that Skiff generates: admin's password, the keys of sessions and tokens, and that of the store on disk.

use std::collections::BTreeMap;
use std::time::Duration;

use data_encoding::{BASE32_NOPAD, BASE64, HEXLOWER};
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, future};
use k8s_openapi::api::core::v1::Secret;
use ring::hmac::{self, HMAC_SHA256};
use ring::rand::{SecureRandom, SystemRandom};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::access::accounts::{ADMIN, Account};
use crate::base::Time;
use crate::cluster::known::secrets;
use crate::cluster::{ApiError, Call, Change, OWN_MANAGER, Selection, Write, Writer, watch};
use crate::engine::Engine;
use crate::engine::stored_settings::{ARGO_CD_SECRET, SKIFF_SECRET, decoded};
use crate::manifest::secrets::Secrets;
use crate::settings::Settings;
use crate::source::KeySource;

const OWN_SECRET: &str = "skiff-dashboard";
const PASSWORD: &str = "password";
const PASSWORD_CHANGED: &str = "admin.passwordMtime";
const SESSION_KEY: &str = "sessionKey";
const PASSWORD_TAG: &str = "passwordTag";
const REVOKED: &str = "revokedSessions";
const ALL_ENDED: &str = "allSessionsEnded";
const SIGNING_KEY: &str = "signingKey";
const STORE_SECRET: &str = "skiff-cache";
const STORE_KEY: &str = "key";
const READING_DEADLINE: Duration = Duration::from_secs(10);
/// Each other writer of a Secret can make a write conflict.
const TRIES: usize = 8;

/// Keys and values of a Secret.
type Data<'a> = BTreeMap<&'a str, String>;

/// What a sign-in is checked against. It has no `Debug`, so that it cannot be logged.
pub enum Password {
    /// A bcrypt hash, and the key and Secret that hold it.
    Hash { hash: String, origin: &'static str },
    /// The password in the dashboard's own Secret.
    Generated(String),
}

impl Password {
    /// The hash that `skiff-secret` or `argocd-secret` supplies.
    pub(super) fn supplied(skiff: Option<&Secret>, argo_cd: Option<&Secret>, settings: &Settings) -> Option<Self> {
        let hash = |secret: Option<&Secret>, key, origin| value(secret?, key).map(|hash| Self::Hash { hash, origin });
        let argo_cd = if is_admin_disabled(settings) { None } else { argo_cd };
        hash(skiff, "dashboard.passwordHash", "dashboard.passwordHash in skiff-secret")
            .or_else(|| hash(argo_cd, "admin.password", "admin.password in argocd-secret"))
    }

    /// When `argocd-secret` says that it was last changed.
    pub(super) fn changed(argo_cd: &Secret) -> Option<String> {
        value(argo_cd, PASSWORD_CHANGED)
    }

    /// The password or its hash, as it is stored.
    pub fn text(&self) -> &str {
        let (Self::Hash { hash: text, .. } | Self::Generated(text)) = self;
        text
    }
}

fn is_admin_disabled(settings: &Settings) -> bool {
    Account::find(settings, ADMIN).is_none_or(|it| !it.is_enabled)
}

/// A value that was made from a file ends in a line break, so it is trimmed.
fn value(secret: &Secret, key: &str) -> Option<String> {
    decoded(secret).get(key).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
}

/// What the Secrets hold for signing in.
pub struct Credentials {
    /// That of `admin`.
    pub password: Option<Password>,
    /// `admin.passwordMtime`, or empty.
    pub password_changed: String,
    /// The bcrypt hash of each other account, by its name.
    pub account_hashes: BTreeMap<String, String>,
    /// No session that began until then is valid.
    pub all_ended: Option<Time>,
    /// Only a hash that the user supplies can then be admin's password.
    pub is_admin_disabled: bool,
    pub session_key: Option<String>,
    /// The sessions that were signed out, as the dashboard wrote them.
    pub revoked: String,
    /// Tells under which password the session key has been used.
    password_tag: Option<String>,
    /// The resourceVersion of the dashboard's own Secret, if that exists.
    version: Option<String>,
}

impl Credentials {
    fn new(skiff: &Secret, argo_cd: &Secret, own: &Secret, settings: &Settings) -> Self {
        let is_admin_disabled = is_admin_disabled(settings);
        let generated = value(own, PASSWORD).filter(|_| !is_admin_disabled).map(Password::Generated);
        let hashes = decoded(argo_cd).into_iter().filter_map(|(key, hash)| {
            Some((key.strip_prefix("accounts.")?.strip_suffix(".password")?.to_owned(), hash.trim().to_owned()))
        });
        Self {
            password: Password::supplied(Some(skiff), Some(argo_cd), settings).or(generated),
            password_changed: Password::changed(argo_cd).unwrap_or_default(),
            account_hashes: hashes.filter(|(_, hash)| !hash.is_empty()).collect(),
            all_ended: value(own, ALL_ENDED).and_then(|it| it.parse().ok()),
            is_admin_disabled,
            session_key: value(own, SESSION_KEY),
            revoked: value(own, REVOKED).unwrap_or_default(),
            password_tag: value(own, PASSWORD_TAG),
            version: own.metadata.resource_version.clone(),
        }
    }

    /// Whether the session key has been used at all.
    pub fn is_tagged(&self) -> bool {
        self.password_tag.is_some()
    }

    /// Whether the session key was used under another password. Its sessions would be valid again if that came back.
    pub fn has_new_password(&self) -> bool {
        self.password_tag.as_ref().zip(self.session_key.as_ref()).is_some_and(|(tag, key)| *tag != self.tag(key))
    }

    fn tag(&self, session_key: &str) -> String {
        let tagged = format!("tag:{}", self.password.as_ref().map_or("", Password::text));
        HEXLOWER.encode(hmac::sign(&hmac::Key::new(HMAC_SHA256, session_key.as_bytes()), tagged.as_bytes()).as_ref())
    }

    /// Whether nothing is left to generate.
    pub fn is_complete(&self) -> bool {
        !self.lacks_password() && self.session_key.is_some()
    }

    fn lacks_password(&self) -> bool {
        self.password.is_none() && !self.is_admin_disabled
    }
}

/// 160 random bits, as letters and digits. `None` if the system has no source of them.
pub fn random_token() -> Option<String> {
    let mut bytes = [0; 20];
    SystemRandom::new().fill(&mut bytes).ok()?;
    Some(BASE32_NOPAD.encode(&bytes).to_lowercase())
}

/// The Secrets that hold the dashboard's password and session key.
#[derive(Clone, Copy)]
pub struct CredentialStore<'a> {
    pub(super) engine: &'a Engine,
    pub(super) writer: &'a Writer,
}

impl CredentialStore<'_> {
    /// The Secret and the key in it that sign tokens where Argo CD has left no `server.secretkey`.
    pub const SIGNING_KEY: (&'static str, &'static str) = (OWN_SECRET, SIGNING_KEY);

    pub fn may_write(&self) -> bool {
        self.writer.client().may_write()
    }

    pub fn is_admin_disabled(&self) -> bool {
        is_admin_disabled(&self.engine.settings())
    }

    /// Reads the Secrets afresh.
    pub async fn read(&self) -> Result<Credentials, ApiError> {
        let reading = async {
            // Until the settings are read, a disabled admin would look enabled.
            self.engine.until_ready().await;
            let (skiff, argo_cd, own) =
                tokio::try_join!(self.secret(SKIFF_SECRET), self.secret(ARGO_CD_SECRET), self.secret(OWN_SECRET))?;
            Ok(Credentials::new(&skiff, &argo_cd, &own, &self.engine.settings()))
        };
        let late = || ApiError::Unreachable("the password cannot be read yet; Skiff's log says why".into());
        tokio::time::timeout(READING_DEADLINE, reading).await.unwrap_or_else(|_| Err(late()))
    }

    /// Signals each change of the dashboard's own Secret, and each time that the watch has had to list it.
    pub fn changes(&self) -> BoxStream<'static, ()> {
        let selection = Selection {
            namespace: Some(self.engine.config.namespace.clone()),
            fields: Some(format!("metadata.name={OWN_SECRET}")),
            metadata_only: true,
            labels: None,
        };
        let is_news =
            |change: &Change| future::ready(matches!(change, Change::Ready | Change::Put(_) | Change::Removed(_)));
        watch(self.engine.client(), &secrets(), selection).filter(is_news).map(drop).boxed()
    }

    /// Generates what `known` lacks. Only the leader may.
    pub async fn complete(&self, known: &Credentials) -> Result<(), ApiError> {
        let missing = [(PASSWORD, known.lacks_password()), (SESSION_KEY, known.session_key.is_none())];
        let missing = missing.into_iter().filter(|(_, is_missing)| *is_missing);
        let data: Data = missing.filter_map(|(key, _)| Some((key, random_token()?))).collect();
        if data.is_empty() {
            return Ok(());
        }
        self.write(OWN_SECRET, known.version.as_deref(), &data, |call| call).await?;
        if data.contains_key(PASSWORD) {
            tracing::info!("the dashboard's password is in the Secret {}/{OWN_SECRET}", self.engine.config.namespace);
        }
        Ok(())
    }

    /// Stores the key that signs sessions under the present password, and those that were signed out. Any replica may.
    /// With `ends_all`, all sessions so far are ended.
    pub async fn save_sessions(
        &self,
        known: &Credentials,
        key: &str,
        revoked: String,
        ends_all: bool,
    ) -> Result<(), ApiError> {
        let mut data = Data::from([(SESSION_KEY, key.to_owned()), (PASSWORD_TAG, known.tag(key)), (REVOKED, revoked)]);
        data.extend(ends_all.then(|| (ALL_ENDED, Time::now().to_string())));
        self.write(OWN_SECRET, known.version.as_deref(), &data, Call::by_request).await
    }

    /// Sets one key of a Secret to what `edit` makes of its value, which is empty if there is none, and starts over if
    /// someone else writes meanwhile. Any replica may. If `edit` fails, nothing is written.
    pub async fn update<E>(
        &self,
        name: &str,
        key: &str,
        edit: impl Fn(&str) -> Result<String, E>,
    ) -> Result<Result<(), E>, ApiError> {
        for _ in 0..TRIES {
            let secret = self.secret(name).await?;
            let data = match edit(&value(&secret, key).unwrap_or_default()) {
                Ok(new) => Data::from([(key, new)]),
                Err(refusal) => return Ok(Err(refusal)),
            };
            match self.write(name, secret.metadata.resource_version.as_deref(), &data, Call::by_request).await {
                Err(error) if matches!(error.code(), Some(404 | 409)) => {}
                outcome => return outcome.map(Ok),
            }
        }
        Err(ApiError::Unreachable(format!("the Secret {name} changes too fast to be written")))
    }

    /// Fails with 409 if the Secret is no longer at `version`. With none, it is created.
    async fn write(
        &self,
        name: &str,
        version: Option<&str>,
        data: &Data<'_>,
        adjust: fn(Call<Write>) -> Call<Write>,
    ) -> Result<(), ApiError> {
        let encoded: Data = data.iter().map(|(key, value)| (*key, BASE64.encode(value.as_bytes()))).collect();
        let namespace = &self.engine.config.namespace;
        let call = match version {
            Some(version) => {
                let patch = json!({"metadata": {"resourceVersion": version}, "data": encoded});
                Call::merge_patch(secrets().path(namespace, name), &patch)
            }
            None => create_secret(namespace, name, json!(encoded)),
        };
        let Err(error) = self.writer.send::<IgnoredAny>(adjust(call.manager(OWN_MANAGER))).await else { return Ok(()) };
        // The server's text can quote what was sent.
        let mut secrets = Secrets::default();
        encoded.values().for_each(|value| secrets.add(value));
        let error = error.map_message(|text| secrets.masker().text(&text));
        Err(error.during(format_args!("writing the Secret {name}")))
    }

    /// Returns once the dashboard has a password, or cannot be given one.
    pub(super) async fn provide(&self) {
        loop {
            match async { self.complete(&self.read().await?).await }.await {
                Ok(()) => return,
                Err(error) if error.code() == Some(409) => tokio::time::sleep(Duration::from_millis(100)).await,
                Err(error) if error.is_outage() => tokio::time::sleep(Duration::from_secs(5)).await,
                Err(error) => return tracing::warn!("the dashboard has no password: {error}"),
            }
        }
    }

    /// An empty one if there is none.
    async fn secret(&self, name: &str) -> Result<Secret, ApiError> {
        let call = Call::get(secrets().path(&self.engine.config.namespace, name)).once();
        let found = self.engine.client().send_optional::<Secret>(call).await;
        Ok(found.map_err(|error| error.during(format_args!("reading the Secret {name}")))?.unwrap_or_default())
    }
}

fn create_secret(namespace: &str, name: &str, data: Value) -> Call<Write> {
    let metadata = json!({"name": name, "labels": {"app.kubernetes.io/name": "skiff"}});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data});
    Call::post(secrets().collection(namespace), &secret)
}

/// The secret from which the key of the store on disk is derived. It is kept in the cluster, away from that disk.
/// Its Secret is read when a render is first stored, and created if there is none.
pub fn store_key_source(writer: Writer, namespace: String) -> KeySource {
    Box::new(move || {
        let (writer, namespace) = (writer.clone(), namespace.clone());
        async move {
            let secret = store_secret(&writer, &namespace).await;
            let complain = |error: &ApiError| tracing::debug!("renders will not outlast a restart: {:?}", error.code());
            Some(secret.inspect_err(complain).ok()?.data?.remove(STORE_KEY)?.0).filter(|key| !key.is_empty())
        }
        .boxed()
    })
}

async fn store_secret(writer: &Writer, namespace: &str) -> Result<Secret, ApiError> {
    match writer.client().send(Call::get(secrets().path(namespace, STORE_SECRET)).once()).await {
        Err(error) if error.is_not_found() => {}
        found => return found,
    }
    let data = json!({STORE_KEY: random_token().map(|token| BASE64.encode(token.as_bytes()))});
    writer.send(create_secret(namespace, STORE_SECRET, data).manager(OWN_MANAGER).once()).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secret(key: &str, value: &str) -> Secret {
        serde_json::from_value(json!({"metadata": {}, "data": {key: BASE64.encode(value.as_bytes())}})).unwrap()
    }

    #[test]
    fn skiffs_hash_wins_over_argo_cds_which_wins_over_the_generated_password() {
        let chosen = |skiff, argo_cd, own| {
            let (skiff, argo_cd) = (secret("dashboard.passwordHash", skiff), secret("admin.password", argo_cd));
            let credentials = Credentials::new(&skiff, &argo_cd, &secret(PASSWORD, own), &Settings::default());
            credentials.password.map(|it| it.text().to_owned())
        };
        assert_eq!(chosen("a\r\n", "b", "c").as_deref(), Some("a"));
        assert_eq!(chosen("", "b", "c").as_deref(), Some("b"));
        assert_eq!(chosen("", "", "c").as_deref(), Some("c"));
        assert_eq!(chosen("", "", "\n"), None);
    }

    #[test]
    fn tokens_are_long_and_differ() {
        let [one, other] = [random_token(), random_token()].map(Option::unwrap);
        assert!(one.len() == 32 && one != other);
    }
}
