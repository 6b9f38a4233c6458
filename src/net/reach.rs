//! Whether anyone can reach a host, or only those on its network.

use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;

const PATIENCE: Duration = Duration::from_secs(5);

/// Among them those of carrier-grade NAT, which Tailscale uses, and of benchmarks, which proxies hand out.
const PRIVATE: [&str; 11] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "::/127",
    "fc00::/7",
    "fe80::/10",
];

/// Whether all of its addresses are public ones. Without an answer from the DNS, they are not.
pub async fn is_on_internet(host: &str) -> bool {
    let found = tokio::time::timeout(PATIENCE, tokio::net::lookup_host((host, 0))).await;
    matches!(found.map(|it| it.map(|mut all| all.all(|it| !is_private(it.ip())))), Ok(Ok(true)))
}

fn is_private(address: IpAddr) -> bool {
    PRIVATE.iter().filter_map(|it| it.parse::<IpNet>().ok()).any(|network| network.contains(&address.to_canonical()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_public_address_is_on_the_internet() {
        for host in ["localhost", "10.43.0.7", "192.168.1.2", "100.100.1.1", "::1", "fd00::1", "::ffff:172.16.0.1", ""]
        {
            assert!(!is_on_internet(host).await, "{host}");
        }
        assert!(is_on_internet("203.0.113.7").await && is_on_internet("2001:db8::7").await);
    }
}
