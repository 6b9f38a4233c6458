//! Which proxy a request goes through. The variables mean what they mean to Go programs, such as kubectl and Helm.

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use percent_encoding::percent_decode_str;
use url::{Host, Position, Url};

/// An HTTP or HTTPS proxy. It is printed without its login.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Proxy(Url);

/// A proxy setting that is no usable URL. It names the setting and not its value, which may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{setting} is not an http:// or https:// URL")]
pub struct BadProxy {
    pub setting: &'static str,
}

impl Proxy {
    /// Reads the value of `setting`. Without a scheme it is an HTTP proxy.
    pub fn parse(value: &str, setting: &'static str) -> Result<Self, BadProxy> {
        let scheme = if value.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{}", value.trim())).map_err(|_| BadProxy { setting })?;
        // A raw `/`, `?` or `#` in a password ends the host early, so the password's start would be shown as the port.
        let has_split_login = url[Position::BeforePath..].contains('@');
        if has_split_login || !matches!(url.scheme(), "http" | "https") {
            return Err(BadProxy { setting });
        }
        Ok(Self(url))
    }

    /// For connecting, never for a message.
    pub fn url_with_login(&self) -> &str {
        self.0.as_str()
    }

    /// `user:password`, with its escapes decoded.
    pub fn login(&self) -> Option<Vec<u8>> {
        let login = format!("{}:{}", self.0.username(), self.0.password().unwrap_or_default());
        (login != ":").then(|| percent_decode_str(&login).collect())
    }

    /// Whether the connection to the proxy itself is encrypted.
    pub fn uses_tls(&self) -> bool {
        self.0.scheme() == "https"
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.origin().ascii_serialization())
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The proxy that this process's variables give for `url`.
pub fn from_environment(url: &Url) -> Result<Option<Proxy>, BadProxy> {
    choose(url, |name| std::env::var(name).ok())
}

fn choose(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, BadProxy> {
    let first_set = |names: [&'static str; 2]| {
        names.into_iter().find_map(|name| Some((name, variable(name).filter(|value| !value.trim().is_empty())?)))
    };
    let proxy = match url.scheme() {
        "https" => first_set(["HTTPS_PROXY", "https_proxy"]),
        "http" => first_set(["HTTP_PROXY", "http_proxy"]),
        _ => None,
    };
    let Some((name, value)) = proxy else { return Ok(None) };
    let (_, no_proxy) = first_set(["NO_PROXY", "no_proxy"]).unwrap_or_default();
    let service_host = variable("KUBERNETES_SERVICE_HOST").unwrap_or_default();
    if is_loopback(url) || is_own_api_server(url, &service_host) || is_exempt(url, &no_proxy) {
        return Ok(None);
    }
    Proxy::parse(&value, name).map(Some)
}

fn address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.to_canonical()),
        Host::Domain(_) => None,
    }
}

fn is_loopback(url: &Url) -> bool {
    address(url).is_some_and(|address| address.is_loopback()) || url.domain() == Some("localhost")
}

/// Go would use the proxy here. But these addresses exist only inside the cluster, where a proxy seldom is.
fn is_own_api_server(url: &Url, service_host: &str) -> bool {
    match url.domain() {
        Some(name) => name == "kubernetes.default.svc" || name.eq_ignore_ascii_case(service_host),
        None => service_host.parse::<IpAddr>().is_ok_and(|own| address(url) == Some(own)),
    }
}

/// Whether an entry of `no_proxy`, a list with commas, covers this URL. An entry that makes no sense covers nothing.
pub fn is_exempt(url: &Url, no_proxy: &str) -> bool {
    no_proxy.to_lowercase().split(',').any(|entry| covers(entry.trim(), url))
}

fn covers(entry: &str, url: &Url) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(range) = entry.parse::<IpNet>() {
        return address(url).is_some_and(|address| range.contains(&address));
    }
    let (host, port) = split_port(entry);
    if host.is_empty() || port.is_some_and(|port| Some(port) != url.port_or_known_default()) {
        return false;
    }
    if let Ok(listed) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return address(url) == Some(listed.to_canonical());
    }
    let Some(name) = url.domain() else { return false };
    // `.example` and `*.example` cover only the subdomains. `example` covers itself too.
    match host.strip_prefix("*.").or_else(|| host.strip_prefix('.')) {
        Some(parent) => is_subdomain(name, parent),
        None => name == host || is_subdomain(name, host),
    }
}

fn split_port(entry: &str) -> (&str, Option<u16>) {
    let Some((host, port)) = entry.rsplit_once(':') else { return (entry, None) };
    let is_bare_ipv6 = host.contains(':') && !host.ends_with(']');
    match port.parse() {
        Ok(port) if !is_bare_ipv6 => (host, Some(port)),
        _ => (entry, None),
    }
}

fn is_subdomain(name: &str, parent: &str) -> bool {
    name.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const BOTH: [(&str, &str); 2] = [("HTTPS_PROXY", "http://secure:3128"), ("HTTP_PROXY", "http://plain:3128")];

    /// The proxy as it is printed, `direct`, or the error.
    fn chosen(url: &str, variables: &[(&str, &str)]) -> String {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        match choose(&Url::parse(url).unwrap(), variable) {
            Ok(Some(proxy)) => proxy.to_string(),
            Ok(None) => "direct".into(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn each_scheme_has_its_own_variable_and_upper_case_wins() {
        assert_eq!(chosen("https://git.example", &BOTH), "http://secure:3128");
        assert_eq!(chosen("http://git.example", &BOTH), "http://plain:3128");
        assert_eq!(chosen("http://git.example", &BOTH[..1]), "direct");
        assert_eq!(chosen("ssh://git.example", &BOTH), "direct");
        for (upper, wanted) in [("upper:1", "http://upper:1"), ("", "http://lower:1")] {
            assert_eq!(chosen("https://git.example", &[("https_proxy", "lower:1"), ("HTTPS_PROXY", upper)]), wanted);
        }
        for name in ["NO_PROXY", "no_proxy"] {
            assert_eq!(chosen("https://git.example", &[BOTH[0], (name, "example")]), "direct");
        }
    }

    #[test]
    fn loopback_and_the_pods_own_api_server_are_never_proxied() {
        for host in ["localhost:6443", "127.0.0.2", "[::1]", "[::ffff:127.0.0.1]", "kubernetes.default.svc"] {
            assert_eq!(chosen(&format!("https://{host}"), &BOTH), "direct", "{host}");
        }
        for (own, host) in
            [("192.0.2.1", "192.0.2.1"), ("2001:db8::1", "[2001:db8::1]"), ("api.example", "api.example")]
        {
            let in_pod = [BOTH[0], ("KUBERNETES_SERVICE_HOST", own)];
            assert_eq!(chosen(&format!("https://{host}"), &in_pod), "direct", "{host}");
            assert_eq!(chosen("https://192.0.2.2", &in_pod), "http://secure:3128");
        }
    }

    #[test]
    fn no_proxy_takes_domains_addresses_ports_and_ranges() {
        let cases: [(&str, &[&str], &[&str]); 4] = [
            (
                "git.example",
                &["*", "a,, Git.example ,", "example", ".example", "*.example", "git.example:443", ".example:443"],
                &["", ",", ".", ":443", "it.example", ".git.example", "*.git.example", "git.example:80", "0.0.0.0/0"],
            ),
            ("git.example:8443", &["git.example", "example:8443"], &["git.example:443", "git.example:x"]),
            (
                "192.0.2.7:6443",
                &["192.0.2.7", "192.0.2.7:6443", "192.0.2.0/24", "192.0.2.9/24"],
                &["192.0.2.7:443", "192.0.2.8/29", "192.0.2.7/99", "2.7", "::/0"],
            ),
            (
                "[2001:db8::7]",
                &["2001:DB8::7", "[2001:db8::7]", "[2001:db8:0::7]:443", "2001:db8::/32"],
                &["2001:db8::7:443", "[2001:db8::7]:80", "2001:db9::/32"],
            ),
        ];
        for (host, covering, others) in cases {
            let url = Url::parse(&format!("https://{host}/a")).unwrap();
            for list in covering {
                assert!(is_exempt(&url, list), "{list} must cover {host}");
            }
            for list in others {
                assert!(!is_exempt(&url, list), "{list} must not cover {host}");
            }
        }
    }

    #[test]
    fn a_login_is_decoded_and_never_printed() {
        let proxy = Proxy::parse("https://me:hunter%402@proxy.example:3128/", "it").unwrap();
        assert_eq!(proxy.login().unwrap(), b"me:hunter@2");
        assert_eq!([format!("{proxy}"), format!("{proxy:?}")], ["https://proxy.example:3128"; 2]);
        assert!(proxy.uses_tls());
        assert_eq!(Proxy::parse("proxy.example:3128", "it").unwrap().login(), None);
    }

    #[test]
    fn a_bad_proxy_is_refused_by_name_where_it_would_be_used() {
        for value in ["socks5://me:hunter2@proxy", "http://me:hunter2@", "http://me:1234/hunter2@proxy"] {
            let variables = [("https_proxy", value)];
            assert_eq!(chosen("https://git.example", &variables), "https_proxy is not an http:// or https:// URL");
            assert_eq!(chosen("https://localhost", &variables), "direct");
        }
    }
}
