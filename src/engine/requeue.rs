//! When to look at something again even if nothing happens.

use std::time::{Duration, Instant};

use crate::base::Time;

/// How soon to look again after an error that no watch will report the end of.
pub const RECHECK: Duration = Duration::from_secs(10);
const LONGEST: Duration = Duration::from_secs(24 * 3600);

/// When the next pass is due. The default is never. `a | b` is the earlier of two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Requeue(Option<Instant>);

impl Requeue {
    pub fn after(wait: impl Into<Option<Duration>>) -> Self {
        Self(wait.into().map(|wait| Instant::now() + wait.min(LONGEST)))
    }

    /// Just after the clock has passed this time.
    pub fn at(time: impl Into<Option<Time>>) -> Self {
        Self::after(time.into().map(|time| time.remaining() + Duration::from_millis(5)))
    }

    pub async fn due(self) {
        match self.0 {
            Some(due) => tokio::time::sleep_until(due.into()).await,
            None => std::future::pending().await,
        }
    }
}

impl std::ops::BitOr for Requeue {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0.into_iter().chain(other.0).min())
    }
}

impl std::ops::BitOrAssign for Requeue {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earliest_wake_up_wins_and_never_is_the_latest() {
        let (soon, late) = (Requeue::after(RECHECK), Requeue::after(Duration::MAX));
        assert_eq!([soon | late, late | soon, Requeue::default() | soon], [soon; 3]);
    }
}
