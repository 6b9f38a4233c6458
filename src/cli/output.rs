//! What subcommands print: aligned text for people, or JSON for programs.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;

const GAP: usize = 2;

/// The choices of `--output`.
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

/// One line for each row, with the columns aligned.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [impl AsRef<str>; N]>) -> String {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| one_line(cell.as_ref()))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let mut text = String::new();
    for row in &rows {
        let padded = |(cell, width): (&String, usize)| cell.clone() + &" ".repeat(width - cell.chars().count() + GAP);
        text += row.iter().zip(widths).map(padded).collect::<String>().trim_end();
        text.push('\n');
    }
    text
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
    fn columns_line_up_and_no_line_ends_in_spaces() {
        let rows = [["NAME", "VALUE", "NOTE"], ["é", "a\r\n  b\u{1b}", ""], ["", "", "last"]];
        assert_eq!(table(rows), "NAME  VALUE  NOTE\né     a b\n             last\n");
    }
}
