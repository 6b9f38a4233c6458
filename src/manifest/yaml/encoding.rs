//! From the bytes that an editor or a shell saved to text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::YamlError;

/// The text of a file in UTF-8 or UTF-16, with or without a byte order mark. The mark is left out.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, YamlError> {
    if matches!(bytes, [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..]) {
        return Err(YamlError::new("the file is UTF-32; save it as UTF-8"));
    }
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (guess(bytes), 0));
    let body = bytes.get(mark..).unwrap_or_default();
    if encoding == UTF_8 {
        return str::from_utf8(body).map(Cow::Borrowed).map_err(|error| {
            let line = 1 + body.iter().take(error.valid_up_to()).filter(|byte| **byte == b'\n').count();
            YamlError::new("the text is neither UTF-8 nor UTF-16; save the file as UTF-8").at(line)
        });
    }
    let text = encoding.decode_without_bom_handling_and_without_replacement(body);
    text.ok_or_else(|| YamlError::new("the file starts as UTF-16 but is cut short or damaged; save it as UTF-8"))
}

/// In UTF-16, one byte of each ASCII character is zero. A stray zero in UTF-8 must not be taken for that.
fn guess(bytes: &[u8]) -> &'static Encoding {
    let pairs = || bytes.as_chunks::<2>().0.iter().take(512);
    let little = pairs().filter(|pair| matches!(pair, [1..=255, 0])).count();
    let big = pairs().filter(|pair| matches!(pair, [0, 1..=255])).count();
    if little.max(big) * 4 <= pairs().count() {
        UTF_8
    } else if little > big {
        UTF_16LE
    } else {
        UTF_16BE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf8_and_utf16_are_read_with_and_without_a_mark() {
        let text = "# é🙂\nkind: Pod\n";
        for saved in [text.to_owned(), format!("\u{feff}{text}")] {
            let little: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = saved.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [saved.into_bytes(), little, big] {
                assert_eq!(decode(&bytes).unwrap(), text);
            }
        }
        assert_eq!(decode(b"").unwrap(), "");
    }

    #[test]
    fn a_stray_zero_does_not_make_a_file_utf16() {
        assert_eq!(decode(b"k\0nd: ConfigMap\n").unwrap(), "k\0nd: ConfigMap\n");
    }

    #[test]
    fn other_encodings_are_refused_with_the_cause() {
        assert_eq!(decode(b"a: 1\nb: caf\xe9\n").unwrap_err().line, Some(2));
        assert!(decode(b"\xff\xfea\0b").unwrap_err().message.contains("UTF-16"));
        assert!(decode(b"\xff\xfe\0\0a\0\0\0").unwrap_err().message.contains("UTF-32"));
    }
}
