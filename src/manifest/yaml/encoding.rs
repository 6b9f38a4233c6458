//! From the bytes that an editor or a shell saved to text.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use super::YamlError;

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
