//! Takes secrets out of text: known values in any spelling, and what can be told by its shape.

mod folded;
#[cfg(test)]
mod tests;
pub mod urls;

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use self::folded::Folded;

pub const MASK: &str = "++++++++";
/// This much of a value's start is masked even if the rest does not follow. It also bounds the work at each byte.
const TELLING_START: usize = 32;
const SHORTEST_VALUE: usize = 4;
const SHORTEST_PIECE: usize = 8;
/// Values that many Secrets hold beside the real secret, and that messages need.
const COMMON_WORDS: &str = "true false null none admin administrator root user username password secret token default \
    enabled disabled disable require required localhost http https debug info warn warning error production staging \
    prod test main master helm string postgres postgresql mysql mariadb redis";
/// What stands before and after a quote in a Go program's error. The end of the line also ends it.
const QUOTE_FRAMES: [(&str, char); 7] = [
    ("unknown anchor '", '\''),
    ("cannot unmarshal !!str `", '`'),
    ("cannot decode !!str `", '`'),
    ("invalid map key: ", '\n'),
    ("]: line [", ']'),
    ("[]byte{", '}'),
    ("[]uint8{", '}'),
];

/// Masks known values, and secrets that show by their shape. It has no `Debug`, so that it cannot be logged.
#[derive(Default)]
pub struct Masker {
    /// Each is [`Folded`]. A sorted set finds the start of a value that was cut short, which an automaton of whole values cannot.
    spellings: BTreeSet<Vec<u8>>,
    /// The annotations of a Secret that are hidden like its values, where a whole object is shown.
    pub secret_annotations: Vec<String>,
}

/// Whether masking this value would hide nothing, and only shred messages: a flag, a port or an everyday word.
pub fn is_common(value: &str) -> bool {
    let value = value.trim();
    value.len() < SHORTEST_VALUE
        || (value.len() <= 5 && value.bytes().all(|byte| byte.is_ascii_digit()))
        || COMMON_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(value))
}

impl Masker {
    /// Also adds the pieces that may be quoted alone: the value's lines, and its words that look random.
    pub fn add(&mut self, value: &str) {
        if is_common(value) {
            return;
        }
        self.add_even_if_common(value);
        let lines = value.lines().map(str::trim).filter(|line| !line.ends_with([':', '{', '[']));
        let words = value.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
        for piece in lines.chain(words.filter(|word| looks_random(word.as_bytes()))) {
            if piece.len() >= SHORTEST_PIECE && !is_common(piece) {
                self.insert(piece);
            }
        }
    }

    /// Adds the whole value, plain and in base64.
    pub fn add_even_if_common(&mut self, value: &str) {
        let encoded = BASE64_STANDARD.encode(value);
        for spelling in [value, &encoded, encoded.trim_end_matches('=')] {
            self.insert(spelling);
        }
    }

    /// Takes back a value that is public anyway, such as an object's name.
    pub fn spare(&mut self, name: &str) {
        if !self.spellings.is_empty() {
            self.spellings.remove(&Folded::of(name).bytes);
        }
    }

    /// The text with masks in place of its secrets. A mask that is already there stays as it is.
    pub fn text(&self, text: &str) -> String {
        let text = replace(text, self.find(text), MASK);
        urls::masked_text(&replace(&text, go_quotes(&text), MASK))
    }

    /// As [`Self::text`], in place.
    pub fn apply(&self, text: &mut String) {
        *text = self.text(text);
    }

    /// Masks every string in a tree.
    pub fn tree(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.apply(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.tree(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.tree(item)),
            _ => {}
        }
    }

    fn insert(&mut self, spelling: &str) {
        self.spellings.extend(Some(Folded::of(spelling).bytes).filter(|bytes| !bytes.is_empty()));
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        let (mut found, mut at) = (Vec::new(), 0);
        if self.spellings.is_empty() {
            return found;
        }
        let text = Folded::of(text);
        while at < text.bytes.len() {
            if text.bytes[at..].starts_with(MASK.as_bytes()) {
                at += MASK.len();
            } else if let Some(length) = self.length_at(&text, at) {
                found.push(text.original(at..at + length));
                at += length;
            } else {
                at += 1;
            }
        }
        found
    }

    /// The length of the secret that starts here, if one does.
    fn length_at(&self, text: &Folded, at: usize) -> Option<usize> {
        let rest = &text.bytes[at..];
        let before = self.spellings.range::<[u8], _>((Unbounded, Included(rest))).next_back();
        let after = self.spellings.range::<[u8], _>((Excluded(rest), Unbounded)).next();
        let in_common = |spelling: &Vec<u8>| spelling.iter().zip(rest).take_while(|(a, b)| a == b).count();
        let shared = before.into_iter().chain(after).map(in_common).max()?;
        if shared >= TELLING_START {
            return Some(shared);
        }
        (1..=shared).rev().find(|&length| {
            let (start, next) = rest.split_at(length);
            let is_cut = length >= SHORTEST_VALUE && next.starts_with(b"...");
            (is_cut || self.spellings.contains(start)) && (is_distinctive(start) || text.is_word(at..at + length))
        })
    }
}

/// Where Go programs quote their input in a form that cannot be matched with a value: in part, or byte by byte.
fn go_quotes(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (opening, closing) in QUOTE_FRAMES {
        let mut done = 0;
        while let Some(at) = text[done..].find(opening) {
            let start = done + at + opening.len();
            done = text[start..].find([closing, '\n']).map_or(text.len(), |length| start + length);
            found.push(start..done);
        }
    }
    found
}

fn looks_random(word: &[u8]) -> bool {
    word.iter().any(u8::is_ascii_digit) && word.iter().any(u8::is_ascii_alphabetic)
}

/// Whether it cannot be part of another word by chance.
fn is_distinctive(spelling: &[u8]) -> bool {
    spelling.len() >= 12 || (spelling.len() >= 6 && looks_random(spelling))
}

/// Ranges that overlap get one mask.
fn replace(text: &str, mut ranges: Vec<Range<usize>>, mask: &str) -> String {
    ranges.sort_by_key(|range| range.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for range in ranges.into_iter().filter(|range| !range.is_empty()) {
        if let Some(between) = text.get(done..range.start) {
            masked.extend([between, mask]);
        }
        done = done.max(range.end);
    }
    masked + text.get(done..).unwrap_or_default()
}
