//! Private CAs and client certificates.

use std::sync::{Arc, LazyLock};

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use ureq::tls::{Certificate, ClientCert, PrivateKey};

use super::{HttpError, Result};

static SYSTEM: LazyLock<Vec<CertificateDer<'static>>> =
    LazyLock::new(|| rustls_native_certs::load_native_certs().certs);

pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but it is what the cluster client uses")]
    let provider = rustls::crypto::ring::default_provider();
    Arc::new(provider)
}

/// The system's CAs, and those of `pem`.
pub fn authorities(pem: &str) -> Result<Vec<Certificate<'static>>> {
    let private = certificates(pem).ok_or_else(|| {
        HttpError("this host's entry in argocd-tls-certs-cm is not a list of PEM certificates; correct it".into())
    })?;
    Ok(SYSTEM.iter().chain(&private).map(converted).collect())
}

/// Checks the pair here, since ureq takes it on trust.
pub fn client_certificate(chain: &str, key: &str) -> Result<ClientCert> {
    let bad = |fault: &str| HttpError(format!("in the repository's Secret, {fault}"));
    let bad_key = || bad("tlsClientCertKey is not a PEM private key without a passphrase");
    let chain = certificates(chain).ok_or_else(|| bad("tlsClientCertData is not a PEM certificate"))?;
    CertifiedKey::from_der(chain.clone(), private_key(key).ok_or_else(bad_key)?, &provider())
        .map_err(|error| bad(&format!("tlsClientCertKey does not fit tlsClientCertData: {error}")))?;
    let key = PrivateKey::from_pem(key.as_bytes()).map_err(|_| bad_key())?;
    Ok(ClientCert::new_with_certs(&chain.iter().map(converted).collect::<Vec<_>>(), key))
}

/// The parser's error is dropped, since it can quote the key.
pub fn private_key(pem: &str) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok()
}

/// Whether the text holds one or more PEM certificates.
pub fn is_certificate_list(pem: &str) -> bool {
    certificates(pem).is_some()
}

pub fn certificates(pem: &str) -> Option<Vec<CertificateDer<'static>>> {
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem.as_bytes()).map(|item| item.ok()).collect();
    all.filter(|all| !all.is_empty())
}

fn converted(der: &CertificateDer<'_>) -> Certificate<'static> {
    Certificate::from_der(der.as_ref()).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair() -> (String, String) {
        let key = rcgen::KeyPair::generate().unwrap();
        let params = rcgen::CertificateParams::new(["git.example".to_owned()]).unwrap();
        (params.self_signed(&key).unwrap().pem(), key.serialize_pem())
    }

    #[test]
    fn a_private_ca_is_added_to_the_systems() {
        let saved_on_windows = format!("\u{feff}{}", pair().0.replace('\n', "\r\n"));
        let saved_on_windows = crate::base::text::decode_lossy(saved_on_windows.as_bytes());
        assert_eq!(authorities(&saved_on_windows).unwrap().len(), SYSTEM.len() + 1);
        assert!(authorities("text").unwrap_err().to_string().contains("argocd-tls-certs-cm"));
    }

    #[test]
    fn a_client_certificate_needs_its_own_key() {
        let (certificate, key) = pair();
        assert!(client_certificate(&certificate, &key).is_ok());
        assert!(client_certificate(&certificate, &pair().1).unwrap_err().to_string().contains("does not fit"));
        assert!(client_certificate(&certificate, "").unwrap_err().to_string().contains("tlsClientCertKey is not"));
    }
}
