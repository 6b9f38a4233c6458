//! When one sync window is active.

use std::time::Duration;

use croner::parser::{CronParser, Seconds};
use croner::{Cron, CronError};
use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use crate::base::{Time, duration};

/// Why a sync window cannot be read.
#[derive(Debug, thiserror::Error)]
pub(super) enum WindowError {
    #[error("write allow or deny as its kind, not {0:?}")]
    Kind(String),
    #[error("write its schedule as five cron fields, such as \"0 22 * * *\", not {0:?} ({1})")]
    Schedule(String, CronError),
    #[error("write its duration in h, m or s, such as 1h30m, not {0:?}")]
    Duration(String),
    #[error("its schedule never comes round; check the day and month ({0})")]
    Never(CronError),
}

/// Recurring stretches of time. Each includes its first second and not its last.
pub(super) struct Schedule {
    cron: Cron,
    length: Duration,
    zone: TimeZone,
}

/// How a schedule stands at one moment.
pub(super) struct Phase {
    pub active: bool,
    /// When the latest stretch ends, or else when the next begins.
    pub until: Time,
}

impl Schedule {
    pub fn new(schedule: &str, length: &str, zone: TimeZone) -> Result<Self, WindowError> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).sloppy_ranges(true).build();
        let cron = parser.parse(schedule).map_err(|error| WindowError::Schedule(schedule.into(), error))?;
        // A bare `8` more likely means hours than seconds.
        let is_plain = length.ends_with(['h', 'm', 's']) && !length.starts_with('-');
        match duration::parse(length) {
            Ok(length) if is_plain => Ok(Self { cron, length, zone }),
            _ => Err(WindowError::Duration(length.into())),
        }
    }

    pub fn at(&self, time: Time) -> Result<Phase, WindowError> {
        let moment = time.timestamp().to_zoned_datetime(self.zone.clone());
        let end = occurrence(self.cron.find_previous_occurrence(&moment, true))?.after(self.length);
        if time < end {
            return Ok(Phase { active: true, until: end });
        }
        Ok(Phase { active: false, until: occurrence(self.cron.find_next_occurrence(&moment, false))? })
    }
}

fn occurrence(found: Result<ZonedDateTime, CronError>) -> Result<Time, WindowError> {
    Ok(Time::from_unix(found.map_err(WindowError::Never)?.timestamp().as_second()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn phase(schedule: &Schedule, time: &str) -> (bool, String) {
        let Phase { active, until } = schedule.at(time.parse().unwrap()).unwrap();
        (active, until.to_string())
    }

    #[test]
    fn a_stretch_includes_its_start_and_not_its_end() {
        let night = Schedule::new("0 22 * * *", "4h", TimeZone::UTC).unwrap();
        assert_eq!(phase(&night, "2026-01-05T21:59:59Z"), (false, "2026-01-05T22:00:00Z".into()));
        assert_eq!(phase(&night, "2026-01-05T22:00:00Z"), (true, "2026-01-06T02:00:00Z".into()));
        assert_eq!(phase(&night, "2026-01-06T02:00:00Z"), (false, "2026-01-06T22:00:00Z".into()));
    }

    #[test]
    fn the_zone_is_followed_into_summer_time() {
        let morning = Schedule::new("0 9 * * *", "1h", TimeZone::get("Europe/Berlin").unwrap()).unwrap();
        assert_eq!(phase(&morning, "2026-03-28T08:30:00Z"), (true, "2026-03-28T09:00:00Z".into()));
        assert_eq!(phase(&morning, "2026-03-28T12:00:00Z"), (false, "2026-03-29T07:00:00Z".into()));
    }

    #[test]
    fn a_step_may_start_at_a_single_value_and_days_may_have_names() {
        let schedule = Schedule::new("5/15 * * * mon-fri", "1m", TimeZone::UTC).unwrap();
        assert_eq!(phase(&schedule, "2026-01-05T10:10:00Z"), (false, "2026-01-05T10:20:00Z".into()));
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]
        #[test]
        fn a_daily_window_agrees_with_arithmetic(
            hour in 0..24_i64,
            minutes in 1..2000_i64,
            now in 1_700_000_000..1_900_000_000_i64,
        ) {
            let schedule = Schedule::new(&format!("0 {hour} * * *"), &format!("{minutes}m"), TimeZone::UTC).unwrap();
            let phase = schedule.at(Time::from_unix(now)).unwrap();
            prop_assert_eq!(phase.active, (now - hour * 3600).rem_euclid(86_400) < minutes * 60);
            prop_assert!(phase.until.unix() > now);
        }
    }
}
