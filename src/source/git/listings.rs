//! Decides whether a repository's last listing will do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::refs::Refs;
use crate::source::{Freshness, Result, SourceError};

/// How long a server may be down before polls report it.
const GRACE: Duration = Duration::from_secs(180);

struct Outage {
    since: Instant,
    last_attempt: Instant,
    error: SourceError,
}

/// The last good listing with the time at which it began, and the failures after it.
#[derive(Default)]
pub struct Listings {
    good: Option<(Instant, Arc<Refs>)>,
    outage: Option<Outage>,
}

impl Listings {
    /// `None` if the repository must be asked.
    pub fn answer(&self, freshness: Freshness, now: Instant) -> Option<Result<Arc<Refs>>> {
        let is_recent = |began: Instant| freshness.since().is_none_or(|since| began >= since);
        match &self.outage {
            None => self.good.as_ref().filter(|(began, _)| is_recent(*began)).map(|(_, refs)| Ok(refs.clone())),
            Some(outage) if is_recent(outage.last_attempt) => {
                Some(self.stand_in(freshness, now).ok_or_else(|| outage.error.clone()))
            }
            Some(_) => None,
        }
    }

    /// The last good listing, if it may be used in place of one that failed.
    pub fn stand_in(&self, freshness: Freshness, now: Instant) -> Option<Arc<Refs>> {
        let is_patient = matches!(freshness, Freshness::Known | Freshness::Polled(_));
        let is_brief = now.saturating_duration_since(self.outage.as_ref()?.since) < GRACE;
        self.good.as_ref().filter(|_| is_patient && is_brief).map(|(_, refs)| refs.clone())
    }

    /// Notes how a listing ended, and passes it on.
    pub fn record(&mut self, began: Instant, now: Instant, outcome: Result<Refs>) -> Result<Arc<Refs>> {
        let outcome = outcome.map(Arc::new);
        match &outcome {
            Ok(refs) => *self = Self { good: Some((began, refs.clone())), outage: None },
            Err(error) => {
                let since = self.outage.as_ref().map_or(now, |outage| outage.since);
                self.outage = Some(Outage { since, last_attempt: began, error: error.clone() });
            }
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use Freshness::{Hard, Known, Polled, Requested};

    use super::*;

    #[test]
    fn polls_ride_out_three_minutes_of_failures_and_requests_do_not() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let succeeds = |listings: &Listings, freshness, now| listings.answer(freshness, at(now)).map(|it| it.is_ok());
        let mut listings = Listings::default();
        assert_eq!(succeeds(&listings, Known, 0), None);

        listings.record(at(0), at(2), Ok(Refs::from_iter([]))).unwrap();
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

        listings.record(at(200), at(200), Ok(Refs::from_iter([]))).unwrap();
        listings.record(at(300), at(300), Err(SourceError::new("down again"))).unwrap_err();
        assert_eq!(succeeds(&listings, Known, 400), Some(true));
    }
}
