//! Waiting for a condition, with a deadline.

use std::thread;
use std::time::{Duration, Instant};

/// Long enough for a loaded two-core machine. Only a failing test waits it out.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

/// What a check returns: `false` and `None` mean "not yet".
pub trait Outcome {
    /// What the wait returns.
    type Value;

    /// The value, once the check has passed.
    fn reached(self) -> Option<Self::Value>;
}

impl Outcome for bool {
    type Value = ();

    fn reached(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;

    fn reached(self) -> Option<T> {
        self
    }
}

/// Repeats `check` until it passes, and fails the test if it never does.
#[track_caller]
pub fn eventually<O: Outcome>(what: &str, check: impl FnMut() -> O) -> O::Value {
    match poll(PATIENCE, check) {
        Some(value) => value,
        None => panic!("waited {} s in vain for this: {what}", PATIENCE.as_secs()),
    }
}

/// Repeats `check` until it passes or `patience` runs out.
pub(crate) fn poll<O: Outcome>(patience: Duration, mut check: impl FnMut() -> O) -> Option<O::Value> {
    let start = Instant::now();
    loop {
        let value = check().reached();
        if value.is_some() || start.elapsed() >= patience {
            return value;
        }
        // Long waits ask less often, which leaves the processor to those being waited for.
        thread::sleep((start.elapsed() / 5).clamp(Duration::from_millis(10), Duration::from_millis(200)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_returns_the_first_value() {
        let mut answers = [None, None, Some(3), Some(4)].into_iter();
        assert_eq!(eventually("a value", || answers.next().flatten()), 3);
    }

    #[test]
    fn a_wait_ends_at_its_deadline() {
        assert_eq!(poll(Duration::ZERO, || false), None);
    }
}
