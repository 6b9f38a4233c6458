//! Helpers for text and messages.

use std::fmt::Display;

/// Bytes as an editor saved them: UTF-8, or UTF-16 with a byte order mark.
/// The mark is left out, and a damaged sequence becomes U+FFFD.
pub fn decode_lossy(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = candidates.into_iter().map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
    scored.filter(|(distance, known)| *distance <= known.len().div_ceil(4)).min().map(|(_, known)| known)
}

/// `; did you mean X?`, or nothing.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map(|known| format!("; did you mean {known}?")).unwrap_or_default()
}

/// Whether a setting has one of the spellings that Argo CD takes for false.
pub fn is_false(text: &str) -> bool {
    ["false", "f", "0"].iter().any(|it| text.trim().eq_ignore_ascii_case(it))
}

/// Cuts `text` to about `limit` bytes, marking the cut.
pub fn shorten(text: &mut String, limit: usize) {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit.saturating_sub(3)));
        text.push_str(&"..."[..limit.min(3)]);
    }
}

/// `a, b and 3 more`.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// An error and its causes on one line, without repeats.
pub fn causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_is_obeyed_and_left_out() {
        for bytes in ["é".as_bytes(), "\u{feff}é".as_bytes(), b"\xff\xfe\xe9\0"] {
            assert_eq!(decode_lossy(bytes), "é");
        }
    }

    #[test]
    fn only_a_near_word_is_suggested() {
        assert_eq!(nearest("presync", ["PostSync", "PreSync"]), Some("PreSync"));
        assert_eq!(nearest("banana", ["PostSync", "PreSync"]), None);
    }

    #[test]
    fn shortening_keeps_characters_whole_and_is_stable() {
        let mut text = "ééééé".to_owned();
        shorten(&mut text, 8);
        shorten(&mut text, 8);
        assert_eq!(text, "éé...");
    }

    #[test]
    fn a_long_list_counts_the_rest() {
        assert_eq!(list(1..=5, 2), "1, 2 and 3 more");
    }
}
