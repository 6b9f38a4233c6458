//! What comes before any parsing: decodes a file, and cuts it at `---` lines as kubectl does.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use super::YamlError;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark. The mark is left out.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, YamlError> {
    let (text, encoding, is_damaged) = UTF_8.decode(bytes);
    let (culprit, message) = if text.contains('\0') {
        ('\0', "the file has a NUL: it is binary, UTF-32, or UTF-16 without a byte order mark; save it as UTF-8")
    } else if !is_damaged {
        return Ok(text);
    } else if encoding == UTF_8 {
        (char::REPLACEMENT_CHARACTER, "the text is neither UTF-8 nor UTF-16; save the file as UTF-8")
    } else {
        (char::REPLACEMENT_CHARACTER, "the file starts as UTF-16 but is cut short or damaged; save it as UTF-8")
    };
    let line = 1 + text.chars().take_while(|c| *c != culprit).filter(|c| *c == '\n').count();
    Err(YamlError::new(message).at(line))
}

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
#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# é🙂\nkind: Pod\n";

    fn utf16(text: &str) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes].map(|order| text.encode_utf16().flat_map(order).collect())
    }

    #[test]
    fn utf8_and_marked_utf16_are_read() {
        let marked = format!("\u{feff}{TEXT}");
        for bytes in utf16(&marked).into_iter().chain([TEXT.into(), marked.clone().into()]) {
            assert_eq!(decode(&bytes).unwrap(), TEXT);
        }
        assert_eq!(decode(b"").unwrap(), "");
    }

    #[test]
    fn a_nul_is_refused_with_its_line() {
        assert!(decode(b"a: 1\nk\0nd: Pod\n").unwrap_err().to_string().starts_with("line 2: the file has a NUL"));
        for bytes in utf16(TEXT) {
            assert!(decode(&bytes).unwrap_err().message.contains("UTF-16 without a byte order mark"));
        }
    }

    #[test]
    fn other_encodings_are_refused_with_the_cause() {
        assert_eq!(decode(b"a: 1\nb: caf\xe9\n").unwrap_err().line, Some(2));
        assert!(decode(b"\xff\xfea\0b").unwrap_err().message.contains("UTF-16"));
        assert!(decode(b"\xff\xfe\0\0a\0\0\0").unwrap_err().message.contains("UTF-32"));
    }
}
