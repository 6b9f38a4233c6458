//! Colour, and the short forms of times and revisions. Colour never says anything that the words do not.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::sync::LazyLock;

use jiff::tz::TimeZone;

use super::output::one_line;
use crate::api::{HealthStatus, SyncStatus};
use crate::base::Time;
use crate::explain::revision;

/// Ends a tone.
pub const RESET: &str = "\x1b[0m";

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

impl Tone {
    const ALL: [Self; 6] = [Self::Good, Self::Bad, Self::Warn, Self::Busy, Self::Dim, Self::Bold];

    fn code(self) -> &'static str {
        match self {
            Self::Good => "\x1b[32m",
            Self::Bad => "\x1b[31m",
            Self::Warn => "\x1b[33m",
            Self::Busy => "\x1b[36m",
            Self::Dim => "\x1b[2m",
            Self::Bold => "\x1b[1m",
        }
    }
}

/// Whether standard output is a terminal that understands escape codes. Unit tests see the same text everywhere.
pub fn is_screen() -> bool {
    understands_codes(&std::io::stdout())
}

fn understands_codes(stream: &impl IsTerminal) -> bool {
    !cfg!(test) && stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Whether [`paint`] adds colour.
pub fn has_colour() -> bool {
    static WANTED: LazyLock<bool> = LazyLock::new(|| wants_colour(is_screen(), std::env::var_os("NO_COLOR")));
    *WANTED
}

fn wants_colour(is_screen: bool, no_color: Option<OsString>) -> bool {
    is_screen && no_color.is_none_or(|value| value.is_empty())
}

/// `text` in a tone, or as it is where colour is unwanted. Text from outside must be cleaned first.
pub fn paint(text: &str, tone: Tone) -> String {
    paint_if(has_colour(), text, tone)
}

/// As [`paint`], for text that goes to standard error.
pub fn paint_remark(text: &str, tone: Tone) -> String {
    paint_if(wants_colour(understands_codes(&std::io::stderr()), std::env::var_os("NO_COLOR")), text, tone)
}

fn paint_if(is_wanted: bool, text: &str, tone: Tone) -> String {
    if is_wanted && !text.is_empty() { format!("{}{text}{RESET}", tone.code()) } else { text.into() }
}

/// The code that `text` starts with, if it is one that [`paint`] writes.
pub fn leading_code(text: &str) -> Option<&'static str> {
    Tone::ALL.into_iter().map(Tone::code).chain([RESET]).find(|code| text.starts_with(code))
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
    fn colour_needs_a_terminal_and_no_objection() {
        assert!(wants_colour(true, None) && wants_colour(true, Some("".into())));
        assert!(!wants_colour(true, Some("1".into())) && !wants_colour(true, Some("0".into())));
        assert!(!wants_colour(false, None));
    }
}
