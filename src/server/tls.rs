//! The server's certificate, which is read from the cluster when a peer asks for TLS.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use rustls::ServerConfig;
use tokio::sync::Mutex;
use tokio_rustls::TlsAcceptor;

use crate::cluster::Call;
use crate::cluster::known::{config_maps, secrets};
use crate::engine::Engine;
use crate::engine::stored_settings::{ARGO_CD_SECRET, FLAGS_OF_ARGO_CD, decoded};
use crate::net::tls::{certificates, private_key, provider};

/// The first that holds a certificate and a key is used.
const SECRETS: [&str; 2] = ["argocd-server-tls", ARGO_CD_SECRET];
/// Turns TLS off. `argocd login --plaintext` tries TLS first, and stops at a certificate that it does not trust.
const INSECURE: &str = "server.insecure";
/// After this, the next handshake reads the Secrets again.
const FRESH_FOR: Duration = Duration::from_secs(5);
const READ_DEADLINE: Duration = Duration::from_secs(5);

/// A certificate chain and its key, as PEM, and the Secret that holds them.
pub(super) struct Pair {
    pub secret: &'static str,
    pub chain: String,
    pub key: String,
}

/// `None` also if TLS is turned off. The error says why it is not known whether there is a pair.
pub(super) type Reading = Result<Option<Pair>, String>;

/// The certificate to serve. It follows renewals.
pub struct Certificates {
    read: Box<dyn Fn() -> BoxFuture<'static, Reading> + Send + Sync>,
    state: Mutex<State>,
}

impl Certificates {
    pub fn new(engine: Arc<Engine>) -> Self {
        Self::read_by(move || read_pair(engine.clone()).boxed())
    }

    pub(super) fn read_by(read: impl Fn() -> BoxFuture<'static, Reading> + Send + Sync + 'static) -> Self {
        Self { read: Box::new(read), state: Mutex::default() }
    }

    /// `None` while there is no certificate, in which case the log says why.
    pub async fn acceptor(&self) -> Option<TlsAcceptor> {
        let mut state = self.state.lock().await;
        if state.read_at.is_none_or(|at| at.elapsed() >= FRESH_FOR) {
            let reading = tokio::time::timeout(READ_DEADLINE, (self.read)()).await;
            if let Some(problem) = state.take_in(reading.unwrap_or(Err("the API server did not answer".into()))) {
                tracing::warn!("{problem}");
            }
        }
        state.config.clone().map(TlsAcceptor::from)
    }
}

#[derive(Default)]
struct State {
    read_at: Option<Instant>,
    config: Option<Arc<ServerConfig>>,
    problem: Option<String>,
}

impl State {
    /// Returns a problem only when it is new. The last certificate stays while the next cannot be read or used.
    fn take_in(&mut self, reading: Reading) -> Option<String> {
        self.read_at = Some(Instant::now());
        let problem = match reading {
            Ok(Some(pair)) => configure(&pair).map(|config| self.config = Some(Arc::new(config))).err(),
            Ok(None) => {
                self.config = None;
                Some(format!(
                    "refused a TLS connection, since there is no certificate or TLS is off: connect without TLS, as \
                     with argocd --plaintext, or put tls.crt and tls.key in the Secret {} and see that \
                     {FLAGS_OF_ARGO_CD} does not set {INSECURE}",
                    SECRETS[0]
                ))
            }
            Err(cause) => Some(format!("cannot read the TLS certificate: {cause}")),
        };
        let before = std::mem::replace(&mut self.problem, problem);
        if before == self.problem { None } else { self.problem.clone() }
    }
}

async fn read_pair(engine: Arc<Engine>) -> Reading {
    let call = Call::get(config_maps().path(&engine.config.namespace, FLAGS_OF_ARGO_CD));
    let flags = engine.client().send_optional::<ConfigMap>(call).await;
    let flags = flags.map_err(|error| error.during(format_args!("reading {FLAGS_OF_ARGO_CD}")).to_string())?;
    if flags.and_then(|it| it.data?.remove(INSECURE)).is_some_and(|it| it.trim().eq_ignore_ascii_case("true")) {
        return Ok(None);
    }
    for secret in SECRETS {
        let call = Call::get(secrets().path(&engine.config.namespace, secret));
        let found = engine.client().send_optional::<Secret>(call).await;
        let found = found.map_err(|error| error.during(format_args!("reading {secret}")).to_string())?;
        let mut data = found.as_ref().map(decoded).unwrap_or_default();
        data.retain(|_, value| !value.is_empty());
        if let (Some(chain), Some(key)) = (data.remove("tls.crt"), data.remove("tls.key")) {
            return Ok(Some(Pair { secret, chain, key }));
        }
    }
    Ok(None)
}

fn configure(pair: &Pair) -> Result<ServerConfig, String> {
    let bad = |fault: &str| format!("cannot serve TLS with the Secret {}: {fault}; correct it", pair.secret);
    let chain = certificates(&pair.chain).ok_or_else(|| bad("tls.crt is not a PEM certificate"))?;
    let key = private_key(&pair.key).ok_or_else(|| bad("tls.key is not a PEM private key without a passphrase"))?;
    let mut config = ServerConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .map_err(|error| bad(&format!("tls.key does not fit tls.crt: {error}")))?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair() -> Pair {
        let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        Pair { secret: SECRETS[0], chain: made.cert.pem(), key: made.signing_key.serialize_pem() }
    }

    #[test]
    fn a_certificate_stays_until_it_is_renewed_or_removed() {
        let mut state = State::default();
        assert_eq!(state.take_in(Ok(Some(pair()))), None);
        let first = state.config.clone().unwrap();
        assert!(state.take_in(Err("no route".into())).unwrap().contains("no route"));
        assert!(state.take_in(Ok(Some(Pair { key: pair().key, ..pair() }))).unwrap().contains("does not fit"));
        assert!(Arc::ptr_eq(&first, state.config.as_ref().unwrap()));

        assert_eq!(state.take_in(Ok(Some(pair()))), None);
        assert!(!Arc::ptr_eq(&first, state.config.as_ref().unwrap()));

        assert!(state.take_in(Ok(None)).unwrap().contains("argocd-server-tls"));
        assert_eq!(state.take_in(Ok(None)), None, "the warning is given once");
        assert!(state.config.is_none());
    }
}
