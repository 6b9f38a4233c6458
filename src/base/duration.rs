//! Durations as Argo CD's fields spell them.
//!
//! jiff's parser has another grammar: it refuses Go's `.5h`, `1.5h30m` and `30s1m`, and accepts `1m 30s`.

use std::time::Duration;

/// A text that is neither whole seconds nor a Go duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unable to parse {0} as a duration")]
pub struct InvalidDuration(String);

/// Reads whole seconds (`90`) or Go's form (`1m30s`, `1.5h`). A negative one counts as zero.
pub fn parse(text: &str) -> Result<Duration, InvalidDuration> {
    if let Ok(seconds) = text.parse::<i64>() {
        return Ok(Duration::from_secs(u64::try_from(seconds).unwrap_or(0)));
    }
    let length = sum_of_parts(text.strip_prefix(['-', '+']).unwrap_or(text));
    let length = length.ok_or_else(|| InvalidDuration(text.to_owned()))?;
    Ok(if text.starts_with('-') { Duration::ZERO } else { length })
}

fn sum_of_parts(mut rest: &str) -> Option<Duration> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = Duration::ZERO;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let seconds = match unit {
            "ns" => 1e-9,
            "us" | "µs" | "μs" => 1e-6,
            "ms" => 1e-3,
            "s" => 1.0,
            "m" => 60.0,
            "h" => 3600.0,
            _ => return None,
        };
        total = total.checked_add(Duration::try_from_secs_f64(number.parse::<f64>().ok()? * seconds).ok()?)?;
        if tail.is_empty() {
            return Some(total);
        }
        rest = tail;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_and_go_durations_are_read() {
        for (text, millis) in [("90", 90_000), ("1m30s", 90_000), ("1.5h", 5_400_000), ("500ms", 500), ("-3s", 0)] {
            assert_eq!(parse(text), Ok(Duration::from_millis(millis)), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "soon", "1d", "s", "1.5", "1m 30s", "1..2s", "99999999999999999999999h"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
