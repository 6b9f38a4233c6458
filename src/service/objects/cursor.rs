//! How far a container's log has been read, so that reading it again repeats no line.

use jiff::Timestamp;

/// The server resumes a log only at a whole second, so it sends some lines again.
#[derive(Debug, Default)]
pub struct Cursor {
    newest: Option<Timestamp>,
    /// How many lines were read that have that time.
    at_newest: usize,
    /// While lines are sent again: how many of that time are still to come.
    replayed: Option<usize>,
}

impl Cursor {
    /// Prepares for a new request, and returns its `sinceTime`.
    pub fn resume(&mut self) -> Option<String> {
        self.replayed = Some(self.at_newest);
        self.newest.map(|time| time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string())
    }

    /// The time and the text of a line, unless it has been read before. A line without a time gets the last one.
    pub fn advance<'a>(&mut self, line: &'a str) -> Option<(Option<Timestamp>, &'a str)> {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (time, text) = first.parse().map_or((self.newest, line), |time| (Some(time), rest));
        match self.replayed {
            Some(_) if time < self.newest => return None,
            Some(left @ 1..) if time == self.newest => {
                self.replayed = Some(left - 1);
                return None;
            }
            // Standard output and standard error are stamped apart, so a new line may be older than the last.
            _ => self.replayed = None,
        }
        if time > self.newest {
            (self.newest, self.at_newest) = (time, 0);
        }
        self.at_newest += usize::from(time == self.newest);
        Some((time, text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each line is a digit, for tenths of a second, and a letter.
    fn read(cursor: &mut Cursor, lines: &str) -> String {
        let stamped = |line: &str| format!("2026-01-01T00:00:07.{}Z {}", &line[..1], &line[1..]);
        lines.split(' ').filter_map(|line| Some(cursor.advance(&stamped(line))?.1.to_owned())).collect()
    }

    #[test]
    fn lines_that_are_sent_again_are_dropped_and_no_others() {
        let mut cursor = Cursor::default();
        assert_eq!(read(&mut cursor, "1a 3b 3c 2d"), "abcd");
        assert_eq!(cursor.resume().as_deref(), Some("2026-01-01T00:00:07Z"));
        assert_eq!(read(&mut cursor, "1a 3b 3c 2d 3e 5f 4g"), "efg");
        cursor.resume();
        assert_eq!(read(&mut cursor, "6h"), "h", "a restarted container sends nothing again");
    }

    #[test]
    fn lines_without_a_time_are_kept_whole_and_counted() {
        let mut cursor = Cursor::default();
        assert_eq!(cursor.advance("no time"), Some((None, "no time")));
        assert_eq!(cursor.resume(), None);
        assert_eq!([cursor.advance("no time"), cursor.advance("more")], [None, Some((None, "more"))]);
    }
}
