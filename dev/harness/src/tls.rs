//! Certificates for servers on loopback, and clients that trust them.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
    PKCS_ECDSA_P256_SHA256,
};
use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivatePkcs8KeyDer;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

/// A server's certificate for 127.0.0.1 and localhost, signed by an authority made for it alone.
pub(crate) struct Identity {
    pub authority: rcgen::Certificate,
    pub certificate: rcgen::Certificate,
    pub key: KeyPair,
}

impl Identity {
    pub fn generate() -> Result<Self> {
        let mut signer = CertificateParams::default();
        signer.distinguished_name.push(DnType::CommonName, "Skiff test authority");
        signer.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        signer.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let signer_key = new_key()?;
        let authority = signer.self_signed(&signer_key)?;

        let mut server = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        server.distinguished_name.push(DnType::CommonName, "localhost");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        server.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate = server.signed_by(&key, &Issuer::new(signer, signer_key))?;
        Ok(Self { authority, certificate, key })
    }

    pub fn server_config(&self) -> Result<Arc<ServerConfig>> {
        let key = PrivatePkcs8KeyDer::from(self.key.serialize_der());
        let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        Ok(Arc::new(builder.with_no_client_auth().with_single_cert(vec![self.certificate.der().clone()], key.into())?))
    }

    /// Roots under which this certificate, and no other, is valid.
    pub fn roots(&self) -> RootCerts {
        RootCerts::new_with_certs(&[Certificate::from_der(self.authority.der()).to_owned()])
    }
}

pub(crate) fn new_key() -> Result<KeyPair> {
    Ok(KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?)
}

pub(crate) fn client_config(roots: RootCerts) -> TlsConfig {
    TlsConfig::builder().unversioned_rustls_crypto_provider(provider()).root_certs(roots).build()
}

#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but needs only a C compiler to build")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
