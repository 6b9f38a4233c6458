//! How one request reaches its server.

use std::net::IpAddr;

use ureq::Proxy;
use ureq::tls::{RootCerts, TlsConfig};
use url::{Host, Url};

use super::tls;
use crate::settings::RepoAccess;
use crate::source::{Result, SourceError};

/// Requests with equal routes share connections.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    insecure: bool,
    ca_pem: Option<String>,
    /// The certificate chain and its key.
    identity: Option<(String, String)>,
    via: Via,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Via {
    Direct,
    Environment,
    Proxy(String),
}

impl Route {
    /// The private CA counts only for the host of `home`, and the client certificate only for its origin.
    pub fn new(url: &Url, home: &Url, access: &RepoAccess) -> Self {
        let via = match &access.proxy {
            Some(_) if is_exempt(url, access.no_proxy.as_deref().unwrap_or_default()) => Via::Direct,
            Some(proxy) => Via::Proxy(proxy.trim().to_owned()),
            None if is_loopback(url) => Via::Direct,
            None => Via::Environment,
        };
        let chain = access.client_cert.clone().filter(|_| url.origin() == home.origin());
        Self {
            insecure: access.insecure,
            ca_pem: access.ca_pem.clone().filter(|_| !access.insecure && url.host() == home.host()),
            identity: chain.map(|chain| (chain, access.client_key.clone().unwrap_or_default())),
            via,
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

    pub fn proxy(&self) -> Result<Option<Proxy>> {
        let bad = || SourceError::new("`proxy` in the repository's Secret is not an http:// or https:// URL");
        match &self.via {
            Via::Direct => Ok(None),
            Via::Environment => Ok(Proxy::try_from_env()),
            Via::Proxy(url) if url.to_lowercase().starts_with("socks") => Err(bad()),
            Via::Proxy(url) => Proxy::new(url).map(Some).map_err(|_| bad()),
        }
    }
}

fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(_) => None,
    }
}

fn is_loopback(url: &Url) -> bool {
    address(url).is_some_and(|address| address.is_loopback()) || url.host_str() == Some("localhost")
}

/// Whether `no_proxy` covers this URL: by `*`, by a domain with its subdomains, or by a range of addresses.
pub fn is_exempt(url: &Url, no_proxy: &str) -> bool {
    let host = url.host_str().unwrap_or_default();
    let with_port = format!("{host}:{}", url.port_or_known_default().unwrap_or_default());
    no_proxy.to_lowercase().split(',').map(str::trim).filter(|entry| !entry.is_empty()).any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']);
        let covers = |name: &str| name.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
        entry == "*" || covers(host) || covers(&with_port) || is_in_range(url, entry) == Some(true)
    })
}

fn is_in_range(url: &Url, range: &str) -> Option<bool> {
    let (base, length) = range.split_once('/')?;
    let (difference, width) = match (address(url)?, base.parse::<IpAddr>().ok()?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (u128::from(a.to_bits() ^ b.to_bits()), 32_u32),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits() ^ b.to_bits(), 128),
        _ => return None,
    };
    Some(difference.checked_shr(width.checked_sub(length.parse().ok()?)?).unwrap_or(0) == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_takes_domains_ports_and_ranges() {
        let exempt = |host: &str, list| is_exempt(&Url::parse(&format!("https://{host}/a")).unwrap(), list);
        for list in ["*", "a, Git.example", ".example", "*.example", "git.example:443"] {
            assert!(exempt("git.example", list), "{list}");
        }
        for list in ["", "it.example", "git.example:80", "0.0.0.0/0"] {
            assert!(!exempt("git.example", list), "{list}");
        }
        assert!(exempt("192.0.2.7", "192.0.2.0/24") && !exempt("192.0.2.7", "192.0.2.8/29,192.0.2.7/99"));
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
