//! The secrets that Skiff generates: the dashboard's password and session key, and the key of the store on disk.

use std::collections::BTreeMap;
use std::time::Duration;

use data_encoding::{BASE32_NOPAD, BASE64};
use futures::FutureExt;
use k8s_openapi::api::core::v1::Secret;
use ring::rand::{SecureRandom, SystemRandom};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::cluster::known::secrets;
use crate::cluster::{ApiError, Call, OWN_MANAGER, Write, Writer};
use crate::engine::Engine;
use crate::engine::stored_settings::{ARGO_CD_SECRET, SKIFF_SECRET, decoded};
use crate::manifest::secrets::Secrets;
use crate::source::KeySource;

const OWN_SECRET: &str = "skiff-dashboard";
const PASSWORD: &str = "password";
const SESSION_KEY: &str = "sessionKey";
const STORE_SECRET: &str = "skiff-cache";
const STORE_KEY: &str = "key";
const READING_DEADLINE: Duration = Duration::from_secs(10);

/// What a sign-in is checked against. It has no `Debug`, so that it cannot be logged.
pub enum Password {
    /// A bcrypt hash, and the key and Secret that hold it.
    Hash { hash: String, origin: &'static str },
    /// The password in the dashboard's own Secret.
    Generated(String),
}

/// What the Secrets hold for the dashboard.
pub struct Credentials {
    pub password: Option<Password>,
    pub session_key: Option<String>,
    /// The resourceVersion of the dashboard's own Secret, if that exists.
    version: Option<String>,
}

impl Credentials {
    fn new(skiff: &Secret, argo_cd: &Secret, own: &Secret) -> Self {
        // A value that was made from a file ends in a line break.
        let value = |secret: &Secret, key: &str| {
            decoded(secret).get(key).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
        };
        let hash = |secret: &Secret, key: &str, origin| value(secret, key).map(|hash| Password::Hash { hash, origin });
        let password = hash(skiff, "dashboard.passwordHash", "dashboard.passwordHash in skiff-secret")
            .or_else(|| hash(argo_cd, "admin.password", "admin.password in argocd-secret"))
            .or_else(|| value(own, PASSWORD).map(Password::Generated));
        Self { password, session_key: value(own, SESSION_KEY), version: own.metadata.resource_version.clone() }
    }

    /// Whether nothing is left to generate.
    pub fn is_complete(&self) -> bool {
        self.password.is_some() && self.session_key.is_some()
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
    pub fn may_write(&self) -> bool {
        self.writer.client().may_write()
    }

    /// Reads the Secrets afresh.
    pub async fn read(&self) -> Result<Credentials, ApiError> {
        let reading = async {
            // Until the settings are read, a disabled admin would look enabled.
            self.engine.until_ready().await;
            let (skiff, argo_cd, own) =
                tokio::try_join!(self.secret(SKIFF_SECRET), self.secret(ARGO_CD_SECRET), self.secret(OWN_SECRET))?;
            let is_disabled = self.engine.settings().raw("admin.enabled").is_some_and(crate::base::text::is_false);
            Ok(Credentials::new(&skiff, &if is_disabled { Secret::default() } else { argo_cd }, &own))
        };
        let late = || ApiError::Unreachable("the password cannot be read yet; Skiff's log says why".into());
        tokio::time::timeout(READING_DEADLINE, reading).await.unwrap_or_else(|_| Err(late()))
    }

    /// Generates what `known` lacks. Only the leader may.
    pub async fn complete(&self, known: &Credentials) -> Result<(), ApiError> {
        let mut data = BTreeMap::new();
        for (key, is_missing) in [(PASSWORD, known.password.is_none()), (SESSION_KEY, known.session_key.is_none())] {
            data.extend(random_token().filter(|_| is_missing).map(|token| (key, BASE64.encode(token.as_bytes()))));
        }
        if data.is_empty() {
            return Ok(());
        }
        let namespace = &self.engine.config.namespace;
        let call = match &known.version {
            Some(version) => {
                let patch = json!({"metadata": {"resourceVersion": version}, "data": data});
                Call::merge_patch(secrets().path(namespace, OWN_SECRET), &patch)
            }
            None => create_secret(namespace, OWN_SECRET, json!(data)),
        };
        match self.writer.send::<IgnoredAny>(call.manager(OWN_MANAGER)).await {
            Ok(_) if data.contains_key(PASSWORD) => {
                tracing::info!("the dashboard's password is in the Secret {namespace}/{OWN_SECRET}");
                Ok(())
            }
            // The server's text can quote what was sent.
            Err(error) if error.code() != Some(409) => {
                let mut secrets = Secrets::default();
                data.values().for_each(|value| secrets.add(value));
                let error = error.map_message(|text| secrets.masker().text(&text));
                Err(error.during(format_args!("writing the Secret {OWN_SECRET}")))
            }
            _ => Ok(()),
        }
    }

    /// Returns once the dashboard has a password, or cannot be given one.
    pub(super) async fn provide(&self) {
        loop {
            match async { self.complete(&self.read().await?).await }.await {
                Ok(()) => return,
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
            let password = Credentials::new(&skiff, &argo_cd, &secret(PASSWORD, own)).password;
            password.map(|(Password::Hash { hash: text, .. } | Password::Generated(text))| text)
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
