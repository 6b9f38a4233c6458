//! A moment as Kubernetes stores it.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use regex::Regex;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The start of the year 0, before which RFC 3339 cannot write a time.
const EARLIEST: i64 = -62_167_219_200;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// Why a text is no time.
#[derive(Debug, thiserror::Error)]
#[error("expected a time such as 2026-03-01T12:00:00Z")]
pub struct InvalidTime;

/// Whole seconds in UTC, so that a value read back from the cluster equals the one written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now().as_second())
    }

    /// Stops at the first and the last moment that can be written.
    pub fn from_unix(seconds: i64) -> Self {
        Self(seconds.clamp(EARLIEST, Timestamp::MAX.as_second()))
    }

    pub fn unix(self) -> i64 {
        self.0
    }

    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_second(self.0).unwrap_or_default()
    }

    /// Rounds up to a whole second, and stops at the last moment that can be written.
    pub fn after(self, wait: Duration) -> Self {
        let seconds = i64::try_from(wait.as_nanos().div_ceil(1_000_000_000)).unwrap_or(i64::MAX);
        Self::from_unix(self.0.saturating_add(seconds))
    }

    /// Zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_secs(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }

    /// How long to sleep until the clock shows this time.
    pub fn remaining(self) -> Duration {
        Duration::try_from(self.timestamp().duration_since(Timestamp::now())).unwrap_or_default()
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl FromStr for Time {
    type Err = InvalidTime;

    /// Reads all that the API server takes for a `date-time`. A `Timestamp` ends a day before the year 9999 does, and
    /// allows fewer offsets and digits.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = "^([0-9-]{10}[Tt ][0-9:]{8})(?:.[0-9]+)?(?:[Zz]|([+-])([0-9]{2}):?([0-9]{2}))(?:[Tt]|$)";
            Regex::new(pattern).expect("the pattern is valid")
        });
        let parts = FORM.captures(text).ok_or(InvalidTime)?;
        let part = |index| parts.get(index).map_or("", |found| found.as_str());
        let number = |index| part(index).parse::<i64>().unwrap_or(0);
        let local = part(1).parse::<DateTime>().map_err(|_| InvalidTime)?.duration_since(EPOCH).as_secs();
        let offset = number(3) * 3600 + number(4) * 60;
        Ok(Self::from_unix(if part(2) == "-" { local + offset } else { local - offset }))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl schemars::JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({"type": "string", "format": "date-time"})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_offset_and_fraction_is_read_and_whole_utc_seconds_are_written() {
        let time: Time = "2026-03-01T13:00:05.75+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2026-03-01T12:00:05Z");
    }

    #[test]
    fn whatever_the_api_server_accepts_is_read_and_is_written_in_a_form_that_it_accepts() {
        let last = Time::from_unix(i64::MAX).to_string();
        for (text, wanted) in [
            ("9999-12-31T23:59:59Z", last.as_str()),
            ("9999-12-31T23:59:59-23:59", last.as_str()),
            ("0000-01-01T00:00:00+23:59", "0000-01-01T00:00:00Z"),
            ("2026-03-01t12:00:05,1234567890123z", "2026-03-01T12:00:05Z"),
            ("2026-03-01T12:00:05-48:90", "2026-03-03T13:30:05Z"),
        ] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), wanted);
        }
        for text in ["", "true", "2026-03-01", "2026-03-01T12:00:05", "2026-02-30T12:00:05Z"] {
            assert!(text.parse::<Time>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_wait_is_rounded_up_and_never_overflows() {
        assert_eq!(Time::from_unix(10).after(Duration::from_millis(1)).unix(), 11);
        assert!(Time::from_unix(10).after(Duration::MAX).to_string().starts_with("9999"));
    }
}
