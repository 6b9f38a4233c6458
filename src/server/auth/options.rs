//! The flags that say what is served, and whose word is taken for who a user is.

use std::net::IpAddr;

use axum::http::{HeaderMap, HeaderName};
use ipnet::IpNet;

const LONGEST_NAME: usize = 256;

/// What the dashboard or the API lets people do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Mode {
    On,
    ReadOnly,
    Off,
}

/// The flags of the dashboard and the API.
pub struct Options {
    pub dashboard: Mode,
    pub api: Mode,
    /// With one, no password opens anything.
    pub proxy: Option<TrustedProxy>,
    /// Besides private addresses, those whose `X-Forwarded-For` is believed.
    pub forwarders: Vec<IpNet>,
}

impl Options {
    /// Whether there is anything to sign in to.
    pub fn is_open(&self) -> bool {
        self.dashboard != Mode::Off || self.api != Mode::Off
    }

    /// Whether people sign in with a password.
    pub fn needs_password(&self) -> bool {
        self.is_open() && self.proxy.is_none()
    }
}

/// A single sign-on proxy, whose word is taken for who the user is.
pub struct TrustedProxy {
    pub header: HeaderName,
    /// The header counts only on connections from these.
    pub networks: Vec<IpNet>,
}

/// Reads a network in CIDR form, or a single address.
pub fn parse_network(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    let network = text.parse::<IpNet>().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network.map_err(|_| "expected an address or a network, such as 10.0.5.0/24")
}

impl TrustedProxy {
    pub fn user(&self, peer: IpAddr, headers: &HeaderMap) -> Option<String> {
        let peer = peer.to_canonical();
        let mut values = headers.get_all(&self.header).iter();
        let name = str::from_utf8(values.next()?.as_bytes()).ok()?.trim();
        // With two, the proxy has added its header to one that the client sent.
        let is_clear = values.next().is_none() && (1..=LONGEST_NAME).contains(&name.len());
        (is_clear && self.networks.iter().any(|network| network.contains(&peer))).then(|| name.to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(peer: &str, values: &[&str]) -> Option<String> {
        let header = HeaderName::from_static("x-user");
        let line = |value: &&str| (header.clone(), http::HeaderValue::from_bytes(value.as_bytes()).unwrap());
        let headers: HeaderMap = values.iter().map(line).collect();
        let networks = ["10.1.0.0/16", " fd00::7"].map(|text| parse_network(text).unwrap()).to_vec();
        TrustedProxy { header, networks }.user(peer.parse().unwrap(), &headers)
    }

    #[test]
    fn the_header_counts_only_from_a_listed_address() {
        for peer in ["10.1.2.3", "::ffff:10.1.2.3", "fd00::7"] {
            assert_eq!(user(peer, &["zoë"]).as_deref(), Some("zoë"), "{peer}");
        }
        assert_eq!([user("10.2.0.1", &["ada"]), user("fd00::8", &["ada"])], [None, None]);
    }

    #[test]
    fn an_absent_empty_long_or_repeated_header_names_nobody() {
        let long = "a".repeat(LONGEST_NAME + 1);
        for values in [&[][..], &[" "], &[long.as_str()], &["ada", "bob"]] {
            assert_eq!(user("10.1.2.3", values), None, "{values:?}");
        }
    }

    #[test]
    fn a_host_name_is_no_network() {
        assert!(parse_network("proxy.example.com").is_err() && parse_network("10.0.0.0/33").is_err());
    }
}
