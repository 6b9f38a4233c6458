//! How one request reaches its server.

use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use super::{HttpError, Result, tls};
use crate::base::proxy::{self, BadProxy, Proxy, is_exempt};
use crate::settings::RepoAccess;

/// Requests with equal routes share connections.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    insecure: bool,
    ca_pem: Option<String>,
    /// The certificate chain and its key.
    identity: Option<(String, String)>,
    proxy: Result<Option<Proxy>, BadProxy>,
}

impl Route {
    /// The private CA counts only for the host of `home`, and the client certificate only for its origin.
    pub fn new(url: &Url, home: &Url, access: &RepoAccess) -> Self {
        let proxy = match &access.proxy {
            Some(_) if is_exempt(url, access.no_proxy.as_deref().unwrap_or_default()) => Ok(None),
            Some(own) => Proxy::parse(own, "`proxy` in the repository's Secret").map(Some),
            None => proxy::from_environment(url),
        };
        let chain = access.client_cert.clone().filter(|_| url.origin() == home.origin());
        Self {
            insecure: access.insecure,
            ca_pem: access.ca_pem.clone().filter(|_| !access.insecure && url.host() == home.host()),
            identity: chain.map(|chain| (chain, access.client_key.clone().unwrap_or_default())),
            proxy,
        }
    }

    pub fn tls(&self) -> Result<TlsConfig> {
        let roots = match &self.ca_pem {
            Some(pem) => RootCerts::new_with_certs(&tls::authorities(pem)?),
            None => RootCerts::PlatformVerifier,
        };
        let identity = self.identity.as_ref().map(|(chain, key)| tls::client_certificate(chain, key)).transpose()?;
        let builder = TlsConfig::builder().unversioned_rustls_crypto_provider(tls::provider());
        Ok(builder.root_certs(roots).client_cert(identity).disable_verification(self.insecure).build())
    }

    pub fn proxy(&self) -> Result<Option<ureq::Proxy>> {
        let chosen = self.proxy.as_ref().map_err(|error| HttpError(error.to_string()))?;
        let Some(proxy) = chosen else { return Ok(None) };
        let unusable = |_| HttpError(format!("the URL of the proxy {proxy} has characters that HTTP does not allow"));
        ureq::Proxy::new(proxy.url_with_login()).map(Some).map_err(unusable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repositorys_own_proxy_holds_except_where_its_no_proxy_says() {
        let proxy_for = |url: &str, proxy: &str| {
            let (url, no_proxy) = (Url::parse(url).unwrap(), Some("192.0.2.0/24".into()));
            Route::new(&url, &url, &RepoAccess { proxy: Some(proxy.into()), no_proxy, ..RepoAccess::default() }).proxy()
        };
        let proxy = proxy_for("https://git.example/a", " me:hunter%402@proxy.example:3128\n").unwrap().unwrap();
        assert_eq!((proxy.host(), proxy.port(), proxy.password()), ("proxy.example", 3128, Some("hunter@2")));
        assert!(proxy_for("https://192.0.2.7/a", "proxy.example:3128").unwrap().is_none());
        let error = proxy_for("https://git.example/a", "socks5://me:hunter2@proxy.example").unwrap_err().to_string();
        assert!(error.contains("`proxy` in the repository's Secret") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn another_host_gets_neither_the_ca_nor_the_certificate() {
        let access = RepoAccess { ca_pem: Some("ca".into()), client_cert: Some("me".into()), ..RepoAccess::default() };
        let [home, other] = ["https://git.example/a", "https://cdn.example/a"].map(|url| Url::parse(url).unwrap());
        let [own, foreign] = [&home, &other].map(|url| Route::new(url, &home, &access));
        assert!(own.ca_pem.is_some() && own.identity.is_some());
        assert!(foreign.ca_pem.is_none() && foreign.identity.is_none());
    }
}
