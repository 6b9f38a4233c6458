//! Colour, and the short forms of times and revisions. Colour never says anything that the words do not.

use console::Style;
use jiff::tz::TimeZone;

use super::output::{self, one_line};
use crate::api::{HealthStatus, SyncStatus};
use crate::base::Time;
use crate::explain::revision;

/// What a colour means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Good,
    Bad,
    Warn,
    Busy,
    Dim,
    Bold,
}

/// `text` in a tone, or as it is where colour is unwanted. Text from outside must be cleaned first.
pub fn paint(text: &str, tone: Tone) -> String {
    paint_if(output::has_colour(), text, tone)
}

/// As [`paint`], for text that goes to standard error.
pub fn paint_remark(text: &str, tone: Tone) -> String {
    paint_if(output::stderr_has_colour(), text, tone)
}

fn paint_if(is_wanted: bool, text: &str, tone: Tone) -> String {
    let style = match tone {
        Tone::Good => Style::new().green(),
        Tone::Bad => Style::new().red(),
        Tone::Warn => Style::new().yellow(),
        Tone::Busy => Style::new().cyan(),
        Tone::Dim => Style::new().dim(),
        Tone::Bold => Style::new().bold(),
    };
    style.force_styling(is_wanted && !text.is_empty()).apply_to(text).to_string()
}

/// A sync status, in its colour.
pub fn sync(status: SyncStatus) -> String {
    let tone = match status {
        SyncStatus::Synced => Tone::Good,
        SyncStatus::OutOfSync => Tone::Warn,
        SyncStatus::Unknown => Tone::Dim,
    };
    paint(status.as_str(), tone)
}

/// A health status, in its colour.
pub fn health(status: HealthStatus) -> String {
    let tone = match status {
        HealthStatus::Healthy => Tone::Good,
        HealthStatus::Progressing => Tone::Busy,
        HealthStatus::Missing => Tone::Warn,
        HealthStatus::Degraded => Tone::Bad,
        HealthStatus::Suspended | HealthStatus::Unknown => Tone::Dim,
    };
    paint(status.as_str(), tone)
}

/// To the minute, in the user's time zone.
pub fn time(time: Time) -> String {
    time.timestamp().to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// The revisions of an app's sources, in short and on one line.
pub fn revisions(all: &[String]) -> String {
    one_line(&revision::list(all))
}

/// `2 new, 1 changed`, without the counts that are zero.
pub fn tally<'a>(counts: impl IntoIterator<Item = (usize, &'a str)>) -> String {
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    counts.map(|(count, what)| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_keeps_every_tone() {
        for tone in [Tone::Good, Tone::Bad, Tone::Warn, Tone::Busy, Tone::Dim, Tone::Bold] {
            let painted = paint_if(true, "a", tone);
            assert!(painted != "a" && output::cell(&painted, true) == painted, "{tone:?}");
            assert_eq!(paint_if(false, "a", tone), "a");
        }
    }
}
