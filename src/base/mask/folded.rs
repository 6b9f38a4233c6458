//! Text without its spaces, quotes and escapes. A value then reads the same however JSON, YAML or Go has printed it.

use std::ops::Range;

/// The remaining characters of a text, and the way back to their positions in it.
pub struct Folded {
    pub bytes: Vec<u8>,
    /// For each byte, where its character is in the original.
    spans: Vec<Range<usize>>,
}

impl Folded {
    pub fn of(text: &str) -> Self {
        let (mut folded, mut at) = (Self { bytes: Vec::new(), spans: Vec::new() }, 0);
        while let Some((character, length)) = text.get(at..).and_then(first) {
            if !(character.is_whitespace() || character.is_control() || "\\\"'\u{fffd}".contains(character)) {
                folded.bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
                folded.spans.resize(folded.bytes.len(), at..at + length);
            }
            at += length;
        }
        folded
    }

    /// Where these bytes are in the original. The range is not empty.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        self.spans[range.start].start..self.spans[range.end - 1].end
    }

    /// Whether these bytes are not part of a longer word. Letters alone can also be part of a name, as in `web-db`.
    pub fn is_word(&self, range: Range<usize>) -> bool {
        let joiners: &[u8] = if self.bytes[range.clone()].iter().all(u8::is_ascii_alphabetic) { b"-_" } else { b"" };
        let is_in_word = |at: usize| self.bytes[at].is_ascii_alphanumeric() || joiners.contains(&self.bytes[at]);
        let touches_next = |at: usize| self.spans.get(at + 1).is_some_and(|next| next.start == self.spans[at].end);
        let goes_back = range.start.checked_sub(1).is_some_and(|at| touches_next(at) && is_in_word(at));
        let goes_on = touches_next(range.end - 1) && is_in_word(range.end);
        !goes_back && !goes_on
    }
}

/// The first character, with an escape resolved, and its length. Text that was quoted twice has more backslashes.
fn first(text: &str) -> Option<(char, usize)> {
    let rest = text.trim_start_matches('\\');
    let backslashes = text.len() - rest.len();
    if backslashes == 0 {
        return text.chars().next().map(|character| (character, character.len_utf8()));
    }
    let code = |digits: usize| {
        let number = u32::from_str_radix(rest.get(1..=digits)?, 16).ok()?;
        Some((char::from_u32(number)?, backslashes + 1 + digits))
    };
    let escape = match rest.chars().next() {
        Some('a' | 'b' | 'f' | 'n' | 'r' | 't' | 'v') => Some((' ', backslashes + 1)),
        // Go writes a byte like this if it is a control character or not UTF-8.
        Some('x') => code(2).map(|(_, length)| (' ', length)),
        Some('u') => code(4),
        Some('U') => code(8),
        _ => None,
    };
    escape.or(Some(('\\', backslashes)))
}
