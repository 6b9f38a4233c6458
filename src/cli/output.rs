//! What subcommands print: aligned text for people, or JSON for programs.

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use console::measure_text_width as width;
use serde::Serialize;

const GAP: usize = 2;
const RESET: &str = "\x1b[0m";

static STDOUT_IS_SCREEN: AtomicBool = AtomicBool::new(false);
static STDERR_IS_SCREEN: AtomicBool = AtomicBool::new(false);

/// Notes which streams go to a terminal that understands escape codes. Until this is called, all text is plain.
pub fn detect_terminal() {
    let understands_codes = std::env::var_os("TERM").is_none_or(|name| name != "dumb");
    STDOUT_IS_SCREEN.store(understands_codes && std::io::stdout().is_terminal(), Relaxed);
    STDERR_IS_SCREEN.store(understands_codes && std::io::stderr().is_terminal(), Relaxed);
}

/// Whether text for standard output is coloured.
pub fn has_colour() -> bool {
    wants_colour(STDOUT_IS_SCREEN.load(Relaxed), std::env::var_os("NO_COLOR"))
}

pub fn stderr_has_colour() -> bool {
    wants_colour(STDERR_IS_SCREEN.load(Relaxed), std::env::var_os("NO_COLOR"))
}

fn wants_colour(is_screen: bool, no_color: Option<OsString>) -> bool {
    is_screen && no_color.is_none_or(|value| value.is_empty())
}

/// The choices of `--output` and `--log-format`.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}

impl Output {
    /// Prints a report to standard output.
    pub fn print<T: Serialize>(self, report: &T, as_text: impl FnOnce(&T) -> String) -> Result<()> {
        let text = match self {
            Self::Text => as_text(report),
            Self::Json => serde_json::to_string_pretty(report)? + "\n",
        };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}

/// One line for each row, with the columns aligned. Each cell is made one line, and keeps its colours.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [impl AsRef<str>; N]>) -> String {
    aligned(rows.into_iter().map(|row| row.map(|text| cell(text.as_ref(), has_colour()))))
}

/// As [`table`], for cells that are clean already and whose spaces matter. A column with nothing in it takes no room.
pub fn aligned<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = rows.into_iter().collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| width(&row[column])).max().unwrap_or(0));
    let mut text = String::new();
    for row in &rows {
        let cells = row.iter().zip(widths).filter(|(_, room)| *room > 0);
        let padded = |(cell, room): (&String, usize)| cell.clone() + &" ".repeat(room - width(cell) + GAP);
        text += cells.map(padded).collect::<String>().trim_end();
        text.push('\n');
    }
    text
}

/// `text` on one line, with no escape code but those of Skiff's own colours. No colour runs on into what follows.
pub fn cell(text: &str, has_colour: bool) -> String {
    let is_colour = |at: usize| {
        let code = text[at..].strip_prefix("\x1b[").and_then(|rest| rest.split_once('m'));
        has_colour && matches!(code, Some(("0" | "1" | "2" | "31" | "32" | "33" | "36", _)))
    };
    let spaced: String =
        text.char_indices().map(|(at, c)| if c.is_control() && !is_colour(at) { ' ' } else { c }).collect();
    let line = spaced.split_whitespace().collect::<Vec<_>>().join(" ");
    if line.contains('\x1b') && !line.ends_with(RESET) { line + RESET } else { line }
}

/// `line`, ending in `…` if it was wider than `columns`.
pub fn cut(line: &str, columns: usize) -> String {
    console::truncate_str(line, columns, "…").into_owned()
}

/// The columns and rows of the terminal that standard output goes to.
pub fn screen_size() -> Option<(usize, usize)> {
    let size = rustix::termios::tcgetwinsize(std::io::stdout()).ok()?;
    (STDOUT_IS_SCREEN.load(Relaxed) && size.ws_col > 0 && size.ws_row > 0)
        .then(|| (size.ws_col.into(), size.ws_row.into()))
}

/// A line of a log or a file: it keeps its spaces, and a control character shows as `\u{fffd}`.
pub fn printable(line: &str) -> String {
    line.replace('\t', "    ").replace(char::is_control, "\u{fffd}")
}

/// The words of `text`. Control characters go too: text from a cluster or a server must not drive the terminal.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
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

    #[test]
    fn columns_line_up_and_no_line_ends_in_spaces() {
        let rows = [["NAME", "VALUE", "NOTE"], ["é", "a\r\n  b\u{1b}", ""], ["", "", "last"]];
        assert_eq!(table(rows), "NAME  VALUE  NOTE\né     a b\n             last\n");
    }

    #[test]
    fn colour_takes_no_room_and_neither_does_an_empty_column() {
        let rows = [["\x1b[32mok\x1b[0m", "", "a"], ["long", "", "b"]].map(|row| row.map(|text| cell(text, true)));
        assert_eq!(aligned(rows), "\x1b[32mok\x1b[0m    a\nlong  b\n");
    }

    #[test]
    fn a_cell_keeps_no_code_but_a_colour_and_that_only_on_a_terminal() {
        assert_eq!(cell("a\x1b[2J\x1b]0;title\x07\u{9b}b\x1b[31mc", true), "a [2J ]0;title b\x1b[31mc\x1b[0m");
        assert_eq!(cell("\x1b[31mred", false), "[31mred");
    }

    #[test]
    fn a_cut_counts_what_is_seen_and_ends_the_colour() {
        assert_eq!(cut("\x1b[31méabc\x1b[0m", 4), "\x1b[31méabc\x1b[0m");
        assert_eq!(cut("\x1b[31méabc\x1b[0m", 3), "\x1b[31méa…\x1b[0m");
    }

    #[test]
    fn a_log_line_keeps_its_indent_and_cannot_drive_the_terminal() {
        assert_eq!(printable("\t a\x1b[2J\r"), "     a\u{fffd}[2J\u{fffd}");
    }
}
