//! The controller's log, on standard error.

use std::io::{self, IsTerminal, Write};

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::output::Output;
use crate::base::mask::urls;

/// Takes logins and queries out of the URLs in a line. It is given each line in one piece.
struct Masked<W>(W);

impl<W: Write> Write for Masked<W> {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.write_all(urls::masked_text(&String::from_utf8_lossy(line)).as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Only Skiff's own lines pass: the Kubernetes client logs whole answers, Secrets among them.
pub fn start(format: Output, level: Level) {
    let log = tracing_subscriber::registry().with(Targets::new().with_target("skiff", level));
    let lines = tracing_subscriber::fmt::layer().with_writer(|| Masked(io::stderr())).with_target(false);
    let has_colour = io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    match format {
        Output::Text => log.with(lines.with_ansi(has_colour)).init(),
        Output::Json => log.with(lines.json().flatten_event(true)).init(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_loses_its_logins_and_stays_valid_json() {
        let line = |url: &str| json!({"message": format!("cannot read \"{url}\"")}).to_string();
        let mut log = Masked(Vec::new());
        log.write_all(line("https://me:hush@host/a?token=hush").as_bytes()).unwrap();
        assert_eq!(String::from_utf8(log.0).unwrap(), line("https://***@host/a?token=***"));
    }
}
