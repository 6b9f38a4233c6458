//! The limit on guessing the password.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv6Addr};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub const WINDOW: Duration = Duration::from_secs(60);
const PER_ADDRESS: usize = 10;
const OVERALL: usize = 30;

/// The last minute's sign-ins that failed or still run. The overall limit bounds their number.
#[derive(Default)]
pub struct Attempts(Mutex<VecDeque<(Instant, IpAddr)>>);

impl Attempts {
    /// Counts an attempt before it is checked, so that parallel ones cannot pass the limit together.
    pub fn admit(&self, address: IpAddr, now: Instant) -> bool {
        let (mut recent, sender) = (self.0.lock(), sender(address));
        recent.retain(|(at, _)| now.duration_since(*at) < WINDOW);
        let has_room = recent.len() < OVERALL && recent.iter().filter(|(_, it)| *it == sender).count() < PER_ADDRESS;
        if has_room {
            recent.push_back((now, sender));
        }
        has_room
    }

    /// Takes back one attempt, which had the right password.
    pub fn forgive(&self, address: IpAddr) {
        let mut recent = self.0.lock();
        if let Some(at) = recent.iter().rposition(|(_, it)| *it == sender(address)) {
            recent.remove(at);
        }
    }
}

/// One IPv6 host can use a whole /64.
fn sender(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & (u128::MAX << 64)).into(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(attempts: &Attempts, now: Instant, address: impl Fn(u8) -> String) -> usize {
        (0..=u8::MAX).filter(|number| attempts.admit(address(*number).parse().unwrap(), now)).count()
    }

    #[test]
    fn one_address_is_limited_for_a_minute_and_others_are_not() {
        let (attempts, now) = (Attempts::default(), Instant::now());
        assert_eq!(admitted(&attempts, now, |_| "192.0.2.1".into()), PER_ADDRESS);
        assert_eq!(admitted(&attempts, now, |number| format!("2001:db8::{number}")), PER_ADDRESS);
        assert_eq!(admitted(&attempts, now + WINDOW / 2, |_| "192.0.2.1".into()), 0);
        assert_eq!(admitted(&attempts, now + WINDOW, |_| "192.0.2.1".into()), PER_ADDRESS);
    }

    #[test]
    fn many_addresses_share_one_limit() {
        let attempts = Attempts::default();
        assert_eq!(admitted(&attempts, Instant::now(), |number| format!("192.0.2.{number}")), OVERALL);
        assert_eq!(attempts.0.lock().len(), OVERALL);
    }

    #[test]
    fn a_success_takes_back_only_itself() {
        let (attempts, now) = (Attempts::default(), Instant::now());
        admitted(&attempts, now, |_| "192.0.2.1".into());
        attempts.forgive("192.0.2.1".parse().unwrap());
        assert_eq!(admitted(&attempts, now, |_| "192.0.2.1".into()), 1);
    }
}
