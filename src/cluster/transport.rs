//! The way from a request to the API server: the proxy, TLS, deadlines and the login.
//!
//! kube's own stack has another rule for proxies than Git requests have, and refuses version 1 client certificates.

use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderValue, Uri};
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use kube::Config;
use kube::client::{Body, ConfigExt, RustlsTlsError};
use kube::config::AuthInfo;
use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use secrecy::ExposeSecret;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceBuilder, ServiceExt};
use url::Url;

use crate::base::proxy::{self, BadProxy, Proxy};
use crate::base::text::causes;

/// For the connection, the proxy's answer and the handshake together.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than a watch lasts, so that it only ends a connection that died in silence.
const READ_TIMEOUT: Duration = Duration::from_secs(330);

/// Opens a stream to a host, directly or through a proxy. One type for both keeps one HTTP client in the binary.
type Dialer = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;

/// `proxy_url` is the kubeconfig's own. It wins over HTTPS_PROXY and NO_PROXY, as it does for kubectl.
///
/// A program that prints the credentials runs here, and blocks.
pub(super) fn client(config: Config, proxy_url: Option<&str>) -> Result<kube::Client, SetupError> {
    let proxy = match (proxy_url, Url::parse(&config.cluster_url.to_string())) {
        (Some(stated), _) => Some(Proxy::parse(stated, "the kubeconfig's proxy-url")?),
        (None, Ok(server)) => proxy::from_environment(&server)?,
        (None, Err(_)) => None,
    };
    let dialer = proxy.map(through).transpose()?.unwrap_or_else(direct);
    let login = config.auth_layer()?;

    let mut connector = TimeoutConnector::new(with_tls(dialer, &config)?);
    connector.set_connect_timeout(Some(CONNECT_TIMEOUT));
    connector.set_read_timeout(Some(READ_TIMEOUT));
    connector.set_write_timeout(config.write_timeout);
    let pool: legacy::Client<_, Body> =
        legacy::Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);

    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(login)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(kube::Client::new(service, config.default_namespace))
}

fn direct() -> Dialer {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    let plain = ServiceExt::<Uri>::map_response(tcp, MaybeHttpsStream::<TokioIo<TcpStream>>::Http);
    Dialer::new(ServiceExt::<Uri>::map_err(plain, BoxError::from))
}

fn through(proxy: Proxy) -> Result<Dialer, SetupError> {
    let address: Uri = proxy.to_string().parse().map_err(|_| BadProxy { setting: "the proxy's address" })?;
    // An HTTPS proxy is checked against the system's CAs. The cluster's CA and client certificate are not for it.
    let to_proxy =
        if proxy.uses_tls() { Dialer::new(Config::new(address.clone()).rustls_https_connector()?) } else { direct() };
    let mut tunnel = Tunnel::new(address, to_proxy);
    if let Some(login) = proxy.login() {
        let header = HeaderValue::from_str(&format!("Basic {}", BASE64_STANDARD.encode(login)));
        tunnel = tunnel.with_auth(header.expect("base64 is valid in a header"));
    }
    Ok(Dialer::new(ServiceExt::<Uri>::map_err(tunnel, move |error| -> BoxError {
        format!("through the proxy {proxy}: {}", causes(&error)).into()
    })))
}

fn with_tls(dialer: Dialer, config: &Config) -> Result<HttpsConnector<Dialer>, SetupError> {
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls_config(config)?).https_or_http();
    if let Some(name) = config.tls_server_name.clone() {
        let name = ServerName::try_from(name).map_err(|_| SetupError::Invalid("tls-server-name is not a host name"))?;
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name));
    }
    Ok(builder.enable_http1().wrap_connector(dialer))
}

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

/// The client certificate may be of X.509 version 1, as MicroK8s issues them.
/// The server is verified in the same way whatever the client certificate is.
fn tls_config(config: &Config) -> Result<ClientConfig, SetupError> {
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
