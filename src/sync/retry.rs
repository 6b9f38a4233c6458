//! How long to wait before trying again.

use std::time::Duration;

use crate::api::{OperationState, Retry};
use crate::base::Time;
use crate::base::duration::{self, InvalidDuration};

const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(180);

/// `first × factor^(attempt - 1)`, at most `cap`.
pub fn backoff(first: Duration, factor: i64, cap: Duration, attempt: i64) -> Duration {
    let exponent = i32::try_from(attempt.saturating_sub(1).max(0)).unwrap_or(i32::MAX);
    let seconds = first.as_secs_f64() * (factor.max(0) as f64).powi(exponent).min(f64::MAX);
    Duration::try_from_secs_f64(seconds).unwrap_or(cap).min(cap)
}

/// The wait after this many failures of something that has no policy of its own.
pub fn default_delay(failures: i64) -> Duration {
    backoff(FIRST_WAIT, 2, LONGEST_WAIT, failures)
}

/// The wait before retry number `count`.
pub fn delay(retry: &Retry, count: i64) -> Result<Duration, InvalidDuration> {
    let policy = retry.backoff.clone().unwrap_or_default();
    let read = |text: &str, default| if text.is_empty() { Ok(default) } else { duration::parse(text) };
    let cap = Some(read(&policy.max_duration, LONGEST_WAIT)?).filter(|cap| !cap.is_zero());
    Ok(backoff(read(&policy.duration, FIRST_WAIT)?, policy.factor.unwrap_or(2), cap.unwrap_or(Duration::MAX), count))
}

/// When an operation that waits for a retry goes on. Never in the second in which it failed, or it would spin.
pub fn due(state: &OperationState) -> Option<Time> {
    let wait = delay(&state.operation.retry, state.retry_count).unwrap_or(FIRST_WAIT);
    Some(state.finished_at.filter(|_| state.waits_for_retry())?.after(wait.max(Duration::from_secs(1))))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::api::Backoff;

    fn policy(duration: &str, factor: i64, max_duration: &str) -> Retry {
        let backoff = Backoff { duration: duration.into(), factor: Some(factor), max_duration: max_duration.into() };
        Retry { backoff: Some(backoff), ..Retry::default() }
    }

    fn seconds(retry: &Retry) -> Vec<u64> {
        (1..=7).map(|count| delay(retry, count).unwrap().as_secs()).collect()
    }

    #[test]
    fn the_first_retry_waits_the_plain_duration() {
        assert_eq!(seconds(&policy("10s", 2, "5m")), [10, 20, 40, 80, 160, 300, 300]);
        assert_eq!(seconds(&Retry::default()), [5, 10, 20, 40, 80, 160, 180]);
        assert_eq!(seconds(&policy("100", 3, "0"))[6], 72_900);
    }

    #[test]
    fn a_bad_duration_is_named() {
        assert_eq!(delay(&policy("soon", 2, ""), 1).unwrap_err().to_string(), "unable to parse soon as a duration");
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn waits_grow_and_stay_under_the_cap(first: u32, factor in 1..=i64::MAX, cap: u32, attempt in 1..i64::MAX) {
            let wait = |attempt| backoff(Duration::from_secs(first.into()), factor, Duration::from_secs(cap.into()), attempt);
            prop_assert_eq!(wait(1).as_secs(), u64::from(first.min(cap)));
            for attempt in [attempt, attempt % 40] {
                prop_assert!(wait(attempt) <= wait(attempt + 1) && wait(attempt + 1).as_secs() <= cap.into());
            }
        }

        #[test]
        fn no_policy_overflows(duration: i64, factor: i64, count: i64) {
            let wait = delay(&policy(&duration.unsigned_abs().to_string(), factor, "0"), count);
            prop_assert!(wait.is_err() || wait.is_ok_and(|wait| Time::from_unix(1).after(wait) >= Time::from_unix(1)));
        }
    }
}
