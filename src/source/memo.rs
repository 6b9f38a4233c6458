//! What is cached in memory for a while: a server's last answer, and the clients that ask for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::base::Digest;
use crate::source::{Freshness, Result};

/// Indexes are large and registries limit requests, so they are polled less often than Git.
pub const KEEP_ANSWER: Duration = Duration::from_secs(180);
/// How long a failure is cached. It doubles with each failure in a row, up to `KEEP_ANSWER`.
const KEEP_FAILURE: Duration = Duration::from_secs(10);
/// How long an expired answer stands in for a failing server.
const GRACE: Duration = Duration::from_secs(180);
const KEEP_UNUSED: Duration = Duration::from_secs(600);

struct Attempt<T> {
    began: Instant,
    ended: Instant,
    outcome: Result<Arc<T>>,
}

/// The cached outcome of one request that many apps make.
pub struct Memo<T> {
    last: Option<Attempt<T>>,
    good: Option<(Instant, Arc<T>)>,
    failures: u32,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { last: None, good: None, failures: 0 }
    }
}

impl<T> Memo<T> {
    /// Calls `ask` unless the last answer is recent enough.
    pub fn get(&mut self, freshness: Freshness, ask: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.get_at(Instant::now(), freshness, ask)
    }

    /// Whether nothing that it holds can be used again.
    pub fn is_spent(&self) -> bool {
        self.last.as_ref().is_none_or(|last| last.ended.elapsed() > KEEP_ANSWER + GRACE)
    }

    fn get_at(&mut self, now: Instant, freshness: Freshness, ask: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let demanded = match freshness {
            Freshness::Requested(since) | Freshness::Hard(since) => Some(since),
            Freshness::Known | Freshness::Polled(_) | Freshness::Retried(_) => None,
        };
        let keep_failure = KEEP_ANSWER.min(KEEP_FAILURE * (1 << self.failures.saturating_sub(1).min(5)));
        let last = self.last.take().filter(|last| match (demanded, &last.outcome) {
            (Some(since), Ok(_)) => last.began >= since,
            // Callers that queued behind a failed request share its error, or each would wait for its own timeout.
            (Some(since), Err(_)) => last.ended >= since,
            (None, Ok(_)) => now < last.ended + KEEP_ANSWER,
            (None, Err(_)) => now < last.ended + keep_failure,
        });
        let last = self.last.insert(last.unwrap_or_else(|| {
            let outcome = ask().map(Arc::new);
            self.failures = if outcome.is_ok() { 0 } else { self.failures + 1 };
            Attempt { began: now, ended: now.max(Instant::now()), outcome }
        }));
        if let Ok(answer) = &last.outcome {
            self.good = Some((last.ended, answer.clone()));
        }
        match &self.good {
            Some((at, answer)) if demanded.is_none() && now < *at + KEEP_ANSWER + GRACE => Ok(answer.clone()),
            _ => last.outcome.clone(),
        }
    }
}

/// A map that forgets what nobody holds or has asked for in ten minutes.
pub struct Recent<T>(Mutex<HashMap<Digest, (Instant, Arc<T>)>>);

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Recent<T> {
    pub fn get(&self, key: Digest, make: impl FnOnce() -> Result<Arc<T>>) -> Result<Arc<T>> {
        let mut all = self.0.lock();
        if let Some((used, known)) = all.get_mut(&key) {
            *used = Instant::now();
            return Ok(known.clone());
        }
        all.retain(|_, (used, it)| used.elapsed() < KEEP_UNUSED || Arc::strong_count(it) > 1);
        let made = make()?;
        all.insert(key, (Instant::now(), made.clone()));
        Ok(made)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::SourceError;

    #[test]
    fn an_answer_lasts_three_minutes_unless_a_refresh_is_asked_for() {
        let (start, mut memo) = (Instant::now(), Memo::default());
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut ask = |seconds, freshness, answer: Option<u8>| {
            memo.get_at(at(seconds), freshness, || answer.ok_or(SourceError::new("down"))).ok().map(|it| *it)
        };
        assert_eq!(ask(100, Freshness::Known, Some(1)), Some(1));
        assert_eq!(ask(200, Freshness::Polled(at(200)), Some(2)), Some(1));
        assert_eq!(ask(300, Freshness::Known, Some(3)), Some(3));
        assert_eq!(ask(301, Freshness::Requested(at(301)), Some(4)), Some(4));
        assert_eq!(ask(302, Freshness::Requested(at(301)), Some(5)), Some(4));
        assert_eq!(ask(303, Freshness::Hard(at(303)), None), None);
        assert_eq!(ask(600, Freshness::Known, None), Some(4));
        assert_eq!(ask(700, Freshness::Known, None), None);
    }

    #[test]
    fn a_failing_server_is_asked_less_and_less() {
        let (start, mut memo, mut asked) = (Instant::now(), Memo::<()>::default(), Vec::new());
        for second in (15..600).step_by(15) {
            let now = start + Duration::from_secs(second);
            let fail = || {
                asked.push(second);
                Err(SourceError::new("down"))
            };
            assert!(memo.get_at(now, Freshness::Retried(now), fail).is_err());
        }
        assert_eq!(asked, [15, 30, 60, 105, 195, 360, 540]);
    }
}
