//! Decides whether a repository's last listing of refs is recent enough to use.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::refs::Refs;
use crate::source::{Freshness, Result, SourceError};

/// How long a server may be down before polls report it. A pause that it asks for does not count.
const GRACE: Duration = Duration::from_secs(180);

struct Outage {
    grace_ends: Instant,
    last_attempt: Instant,
    /// The end of the pause that the last attempt ran into.
    paused_until: Option<Instant>,
    error: SourceError,
}

/// The last good listing with the time at which it began, and the failures after it.
#[derive(Default)]
pub struct Listings {
    good: Option<(Instant, Arc<Refs>)>,
    outage: Option<Outage>,
}

impl Listings {
    /// `None` if the repository must be asked. A listing will do only if it covers the refs with these `names`.
    pub fn answer(&self, freshness: Freshness, names: &[String], now: Instant) -> Option<Result<Arc<Refs>>> {
        let is_recent = |began: Instant| freshness.since().is_none_or(|since| began >= since);
        let Some(outage) = &self.outage else {
            let good = self.good.as_ref().filter(|(began, refs)| is_recent(*began) && refs.covers(names));
            return good.map(|(_, refs)| Ok(refs.clone()));
        };
        if !is_recent(outage.last_attempt) || outage.paused_until.is_some_and(|until| until <= now) {
            return None;
        }
        Some(self.stand_in(freshness, names, now).ok_or_else(|| outage.error.clone()))
    }

    /// The last good listing, if it may be used in place of one that failed.
    pub fn stand_in(&self, freshness: Freshness, names: &[String], now: Instant) -> Option<Arc<Refs>> {
        let is_patient = matches!(freshness, Freshness::Known | Freshness::Polled(_));
        let is_brief = now < self.outage.as_ref()?.grace_ends;
        let (_, refs) = self.good.as_ref()?;
        (is_patient && is_brief && refs.covers(names)).then(|| refs.clone())
    }

    /// Notes how a listing ended, and passes it on.
    pub fn record(&mut self, began: Instant, now: Instant, outcome: Result<Refs>) -> Result<Arc<Refs>> {
        let outcome = outcome.map(Arc::new);
        match &outcome {
            Ok(refs) => *self = Self { good: Some((began, refs.clone())), outage: None },
            Err(error) => {
                let grace_ends = self.outage.as_ref().map_or(now + GRACE, |outage| outage.grace_ends);
                let error = error.clone();
                self.outage = Some(Outage { grace_ends, last_attempt: began, paused_until: None, error });
            }
        }
        outcome
    }

    /// Notes that the listing recorded last, if it failed, ran into a pause.
    pub fn record_pause(&mut self, until: Instant) {
        if let Some(outage) = &mut self.outage {
            outage.paused_until = Some(until);
            outage.grace_ends = outage.grace_ends.max(until + GRACE);
        }
    }
}

#[cfg(test)]
mod tests {
    use Freshness::{Hard, Known, Polled, Requested};

    use super::*;
    use crate::source::git::refs::Scope;

    #[test]
    fn polls_ride_out_three_minutes_of_failures_and_requests_do_not() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let succeeds =
            |listings: &Listings, freshness, now| listings.answer(freshness, &[], at(now)).map(|it| it.is_ok());
        let mut listings = Listings::default();
        assert_eq!(succeeds(&listings, Known, 0), None);

        listings.record(at(0), at(2), Ok(Refs::new(Vec::new(), Scope::Everything))).unwrap();
        assert_eq!(succeeds(&listings, Requested(at(0)), 2), Some(true));
        assert_eq!(succeeds(&listings, Polled(at(1)), 2), None, "it began too early, though it ended later");

        for second in [10, 100] {
            listings.record(at(second), at(second), Err(SourceError::new("down"))).unwrap_err();
        }
        for (freshness, now, wanted) in [
            (Known, 189, Some(true)),
            (Polled(at(100)), 189, Some(true)),
            (Polled(at(101)), 189, None),
            (Requested(at(100)), 100, Some(false)),
            (Hard(at(100)), 100, Some(false)),
            (Polled(at(100)), 190, Some(false)),
            (Known, 190, Some(false)),
        ] {
            assert_eq!(succeeds(&listings, freshness, now), wanted, "{freshness:?} at {now}");
        }

        listings.record(at(200), at(200), Ok(Refs::new(Vec::new(), Scope::Everything))).unwrap();
        listings.record(at(300), at(300), Err(SourceError::new("down again"))).unwrap_err();
        assert_eq!(succeeds(&listings, Known, 400), Some(true));
    }

    #[test]
    fn polls_ride_out_a_long_pause_and_the_server_is_asked_when_it_ends() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut listings = Listings::default();
        listings.record(at(0), at(0), Ok(Refs::new(Vec::new(), Scope::Everything))).unwrap();
        for second in [10, 900] {
            listings.record(at(second), at(second), Err(SourceError::new("paused"))).unwrap_err();
            listings.record_pause(at(1000));
        }
        for (freshness, now, wanted) in [
            (Polled(at(900)), 900, Some(true)),
            (Known, 999, Some(true)),
            (Requested(at(900)), 900, Some(false)),
            (Known, 1000, None),
        ] {
            let answer = listings.answer(freshness, &[], at(now));
            assert_eq!(answer.map(|it| it.is_ok()), wanted, "{freshness:?} at {now}");
        }

        listings.record(at(1000), at(1000), Err(SourceError::new("down"))).unwrap_err();
        assert!(listings.stand_in(Known, &[], at(1179)).is_some());
        assert!(listings.stand_in(Known, &[], at(1180)).is_none());
    }
}
