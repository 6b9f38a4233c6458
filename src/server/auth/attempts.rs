//! The limits on guessing the password. They refuse only the guesser, and at worst make others wait.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use axum::http::HeaderMap;
use ipnet::IpNet;
use parking_lot::Mutex;

pub const WINDOW: Duration = Duration::from_secs(60);
const PER_SENDER: usize = 10;
/// With more failures than this in the window, addresses are probably forged, and attempts are spaced by `PACE`.
const CROWD: usize = 30;
const PACE: Duration = Duration::from_millis(500);
const MOST_REMEMBERED: usize = 1024;

/// Whom an attempt is counted against.
#[derive(Clone, PartialEq)]
pub enum Sender {
    Address(IpAddr),
    /// A browser that has signed in before, by the id in its cookie.
    Device(String),
}

impl Sender {
    /// One IPv6 host can use a whole /64.
    pub fn at(address: IpAddr) -> Self {
        Self::Address(match address.to_canonical() {
            IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
            other => other,
        })
    }
}

/// The last minute's sign-ins that failed or still run.
#[derive(Default)]
pub struct Attempts {
    recent: Mutex<VecDeque<(Instant, Sender)>>,
    queue: tokio::sync::Mutex<()>,
}

impl Attempts {
    /// Counts an attempt before it is checked, so that parallel ones cannot pass the limit together.
    pub fn admit(&self, sender: &Sender, now: Instant) -> bool {
        let mut recent = self.recent.lock();
        recent.retain(|(at, _)| now.duration_since(*at) < WINDOW);
        if recent.iter().filter(|(_, it)| it == sender).count() >= PER_SENDER {
            return false;
        }
        if recent.len() == MOST_REMEMBERED {
            recent.pop_front();
        }
        recent.push_back((now, sender.clone()));
        true
    }

    /// Waits until the attempt may be checked. Strangers go one at a time, and a known browser goes past them.
    pub async fn turn(&self, sender: &Sender) -> Option<tokio::sync::MutexGuard<'_, ()>> {
        if matches!(sender, Sender::Device(_)) {
            return None;
        }
        let turn = self.queue.lock().await;
        if self.recent.lock().len() > CROWD {
            tokio::time::sleep(PACE).await;
        }
        Some(turn)
    }

    /// Takes back one attempt, which had the right password.
    pub fn forgive(&self, sender: &Sender) {
        let mut recent = self.recent.lock();
        if let Some(at) = recent.iter().rposition(|(_, it)| it == sender) {
            recent.remove(at);
        }
    }
}

/// Who is behind the proxies. Each appends its peer to `X-Forwarded-For`, so only the end of that list can be believed.
pub fn client_address(peer: IpAddr, headers: &HeaderMap, forwarders: &[IpNet]) -> IpAddr {
    let is_proxy = |address: &IpAddr| is_private(*address) || forwarders.iter().any(|it| it.contains(address));
    let peer = peer.to_canonical();
    if !is_proxy(&peer) {
        return peer;
    }
    let lines = headers.get_all("x-forwarded-for").iter().rev();
    let mut hops = lines.flat_map(|line| line.as_bytes().rsplit(|it| *it == b',')).map_while(parse_hop).peekable();
    let last = hops.peek().copied();
    hops.find(|hop| !is_proxy(hop)).or(last).unwrap_or(peer)
}

/// Some proxies add the port.
fn parse_hop(text: &[u8]) -> Option<IpAddr> {
    let text = str::from_utf8(text).ok()?.trim();
    let address = text.parse::<IpAddr>().or_else(|_| text.parse::<SocketAddr>().map(|it| it.ip()));
    Some(address.ok()?.to_canonical())
}

fn is_private(address: IpAddr) -> bool {
    match address {
        // Some clusters take their pods' addresses from the shared range, 100.64.0.0/10.
        IpAddr::V4(it) => it.is_private() || it.is_loopback() || matches!(it.octets(), [100, 64..=127, ..]),
        IpAddr::V6(it) => it.is_unique_local() || it.is_loopback(),
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    fn at(address: &str) -> Sender {
        Sender::at(address.parse().unwrap())
    }

    fn admitted(attempts: &Attempts, now: Instant, address: impl Fn(u16) -> String) -> usize {
        (0..2000).filter(|number| attempts.admit(&at(&address(*number)), now)).count()
    }

    #[test]
    fn one_address_is_limited_for_a_minute_and_others_are_not() {
        let (attempts, now) = (Attempts::default(), Instant::now());
        assert_eq!(admitted(&attempts, now, |_| "192.0.2.1".into()), PER_SENDER);
        assert_eq!(admitted(&attempts, now, |number| format!("2001:db8::{number}")), PER_SENDER);
        assert_eq!(admitted(&attempts, now + WINDOW / 2, |_| "192.0.2.1".into()), 0);
        assert_eq!(admitted(&attempts, now + WINDOW, |_| "192.0.2.1".into()), PER_SENDER);
    }

    #[tokio::test]
    async fn many_addresses_slow_strangers_down_and_hold_no_known_browser() {
        let (attempts, owner) = (Attempts::default(), at("192.0.2.1"));
        assert!(attempts.turn(&owner).now_or_never().is_some());
        assert_eq!(admitted(&attempts, Instant::now(), |number| format!("2001:db8:{number}::")), 2000);
        assert_eq!(attempts.recent.lock().len(), MOST_REMEMBERED);
        let began = Instant::now();
        let _turn = attempts.turn(&owner).await;
        assert!(began.elapsed() >= PACE);
        assert!(attempts.turn(&Sender::Device("a".into())).now_or_never().is_some());
    }

    #[test]
    fn a_success_takes_back_only_itself() {
        let (attempts, now) = (Attempts::default(), Instant::now());
        admitted(&attempts, now, |_| "192.0.2.1".into());
        attempts.forgive(&at("192.0.2.1"));
        assert_eq!(admitted(&attempts, now, |_| "192.0.2.1".into()), 1);
    }

    #[test]
    fn the_client_is_the_last_hop_that_is_no_proxy() {
        for (peer, lines, expected) in [
            ("192.0.2.1", &["192.0.2.9"][..], "192.0.2.1"),
            ("10.0.0.1", &[], "10.0.0.1"),
            ("::ffff:10.0.0.1", &["192.0.2.8, 192.0.2.9, 10.0.0.2"], "192.0.2.9"),
            ("127.0.0.1", &["192.0.2.8", "[2001:db8::1]:443"], "2001:db8::1"),
            ("203.0.113.1", &["192.0.2.9, 203.0.113.2"], "192.0.2.9"),
            ("10.0.0.1", &["192.168.1.5, 192.168.1.6"], "192.168.1.6"),
            ("10.0.0.1", &["192.0.2.9, unknown"], "10.0.0.1"),
        ] {
            let line = |it: &&str| (http::HeaderName::from_static("x-forwarded-for"), it.parse().unwrap());
            let headers: HeaderMap = lines.iter().map(line).collect();
            let client = client_address(peer.parse().unwrap(), &headers, &["203.0.113.0/24".parse().unwrap()]);
            assert_eq!(client.to_string(), expected, "{peer} {lines:?}");
        }
    }
}
