//! Cuts a file at `---` lines before any parsing, as kubectl does.

use super::YamlError;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text between two separators, with every line ended by LF.
pub struct Part {
    pub first_line: usize,
    pub text: String,
}

impl Part {
    /// The line in the file of a line in this part; both count from 1.
    pub fn file_line(&self, line: usize) -> usize {
        self.first_line + line.saturating_sub(1)
    }
}

/// A line ends in LF, CRLF or CR.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}

pub fn parts(text: &str) -> impl Iterator<Item = Result<Part, YamlError>> {
    let mut lines = lines(text).zip(1..).peekable();
    std::iter::from_fn(move || {
        let first_line = lines.peek()?.1;
        let mut text = String::new();
        for (line, number) in lines.by_ref() {
            // Files that were joined together keep a mark at the start of each.
            let unmarked = line.trim_start_matches(BYTE_ORDER_MARK);
            match unmarked.strip_prefix("---").map(str::trim) {
                Some(rest) if rest.is_empty() || rest.starts_with('#') => break,
                Some(_) => return Some(Err(YamlError::new("only a comment may follow --- on its line").at(number))),
                None => text.push_str(if number == first_line { unmarked } else { line }),
            }
            text.push('\n');
        }
        Some(Ok(Part { first_line, text }))
    })
}
