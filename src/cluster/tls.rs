//! TLS settings for a cluster, whose client certificate may be of X.509 version 1, as MicroK8s issues them.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::client::{ConfigExt, RustlsTlsError};
use kube::config::AuthInfo;
use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use secrecy::ExposeSecret;

use crate::base::proxy::BadProxy;

/// Why no client could be made for a cluster.
#[derive(Debug, thiserror::Error)]
pub(super) enum SetupError {
    #[error(transparent)]
    Proxy(#[from] BadProxy),
    #[error("{0}")]
    Invalid(&'static str),
    /// Its text may quote credentials.
    #[error(transparent)]
    Kube(Box<kube::Error>),
}

impl From<kube::Error> for SetupError {
    fn from(error: kube::Error) -> Self {
        Self::Kube(Box::new(error))
    }
}

/// The server is verified in the same way whatever the client certificate is.
pub(super) fn client_config(config: &Config) -> Result<ClientConfig, SetupError> {
    match config.rustls_client_config() {
        // rustls parses the client certificate only to compare its key, and it can parse only version 3.
        Err(kube::Error::RustlsTls(RustlsTlsError::InvalidPrivateKey(rustls::Error::InvalidCertificate(_)))) => {
            with_unparsed_certificate(config)
        }
        other => Ok(other?),
    }
}

fn with_unparsed_certificate(config: &Config) -> Result<ClientConfig, SetupError> {
    let mut anonymous = config.clone();
    let user = &mut anonymous.auth_info;
    user.client_certificate = None;
    user.client_certificate_data = None;
    user.client_key = None;
    user.client_key_data = None;
    let mut tls = anonymous.rustls_client_config()?;

    let identity = identity(&config.auth_info, tls.crypto_provider())
        .ok_or(SetupError::Invalid("the client certificate or its key cannot be read"))?;
    if !holds_its_key(&identity) {
        return Err(SetupError::Invalid("the client key does not fit the client certificate"));
    }
    tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
    Ok(tls)
}

fn identity(user: &AuthInfo, provider: &CryptoProvider) -> Option<CertifiedKey> {
    let chain = pem(user.client_certificate_data.as_deref(), user.client_certificate.as_deref())?;
    let key = pem(user.client_key_data.as_ref().map(|data| data.expose_secret()), user.client_key.as_deref())?;
    let chain = CertificateDer::pem_slice_iter(&chain).collect::<Result<Vec<_>, _>>().ok()?;
    let key = provider.key_provider.load_private_key(PrivateKeyDer::from_pem_slice(&key).ok()?).ok()?;
    Some(CertifiedKey::new(chain, key))
}

/// As in any kubeconfig, inline data wins over a file.
fn pem(data: Option<&str>, file: Option<&str>) -> Option<Vec<u8>> {
    match data {
        Some(data) => BASE64_STANDARD.decode(data).ok(),
        None => std::fs::read(file?).ok(),
    }
}

/// A certificate of any version holds its public key in this one encoding, so finding it needs no parser.
fn holds_its_key(identity: &CertifiedKey) -> bool {
    let (Some(certificate), Some(public)) = (identity.cert.first(), identity.key.public_key()) else { return false };
    let public: &[u8] = &public;
    certificate.windows(public.len()).any(|bytes| bytes == public)
}
