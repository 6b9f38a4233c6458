//! A text that is generated only in part, such as a configuration file or a URL with a password in it.
//!
//! Keeping such a text whole would hide every later change to the rest of it, so only its holes take live values.

use std::collections::HashSet;

/// What comes before a generated value, and what comes after one.
const OPENERS: &[char] = &[' ', '\t', ':', '=', '"', '\'', ',', '/', '>', '('];
const CLOSERS: &[char] = &[' ', '\t', '\r', '\n', ':', '"', '\'', ',', '@', ';', '&', '<', ')'];
/// Fewer common characters may be chance.
const MIN_CONTEXT: usize = 4;
/// A live word of a hole's length is taken for its value only if it is this long.
const MIN_WORD: usize = 8;

/// One generated value: in the first render, in the second, and as it is to be.
pub struct Choice {
    pub first: String,
    pub second: String,
    pub kept: String,
}

/// A line that differs between two renders.
struct Hole<'a> {
    before: &'a str,
    first: &'a str,
    second: &'a str,
    after: &'a str,
}

/// `first`, with the values that `live` has in its holes; and those values. `None` if `live` is of another shape.
pub fn fill(first: &str, second: &str, live: &str) -> Option<(String, Vec<Choice>)> {
    let (ours, theirs) = (lines(first), lines(second));
    if ours.len() != theirs.len() {
        return None;
    }
    let steady: HashSet<&str> = ours.iter().zip(&theirs).filter(|(a, b)| a == b).map(|(a, _)| a.trim_end()).collect();
    let mut spare: Vec<&str> = lines(live).into_iter().filter(|line| !steady.contains(line.trim_end())).collect();
    let (mut filled, mut choices) = (String::new(), Vec::new());
    for (a, b) in ours.iter().zip(&theirs) {
        if a == b {
            filled += a;
            continue;
        }
        let hole = Hole::between(a, b);
        let line = match hole.take_from(&mut spare) {
            Some(line) => line,
            None if steady.is_empty() => return None,
            // The line is new, or its key was renamed.
            None => hole.with(hole.lookalike(&spare, first).unwrap_or(hole.first)),
        };
        if let Some(kept) = line.strip_prefix(hole.before).and_then(|rest| rest.strip_suffix(hole.after)) {
            choices.push(Choice { first: hole.first.into(), second: hole.second.into(), kept: kept.into() });
        }
        filled += &line;
    }
    Some((filled, choices))
}

/// Whether the text is more than one generated value.
pub fn has_context(first: &str, second: &str) -> bool {
    !skeleton(first, second).trim().is_empty()
}

/// The text without what is generated. Digits before a hole go too: they are the start of a time.
pub fn skeleton(first: &str, second: &str) -> String {
    let (ours, theirs) = (lines(first), lines(second));
    let steady = |(a, b): (&&str, &&str)| {
        if a == b {
            return (*a).to_owned();
        }
        let hole = Hole::between(a, b);
        hole.before.replace(|c: char| c.is_ascii_digit(), "") + hole.after
    };
    if ours.len() == theirs.len() { ours.iter().zip(&theirs).map(steady).collect() } else { String::new() }
}

/// With their line ends. A PEM block is one line, since two certificates have lines in common.
fn lines(text: &str) -> Vec<&str> {
    let (mut lines, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let from = if is_pem(rest) { rest.find("-----END ").unwrap_or(rest.len()) } else { 0 };
        let (line, tail) = rest.split_at(rest[from..].find('\n').map_or(rest.len(), |at| from + at + 1));
        lines.push(line);
        rest = tail;
    }
    lines
}

fn is_pem(line: &str) -> bool {
    line.trim_start_matches([' ', '\t']).starts_with("-----BEGIN ")
}

impl<'a> Hole<'a> {
    fn between(a: &'a str, b: &'a str) -> Self {
        let common = a.char_indices().zip(b.chars()).find(|((_, x), y)| x != y).map_or(0, |((at, _), _)| at);
        let start = a[..common].rfind(OPENERS).map_or(0, |at| at + 1);
        let (rest_a, rest_b) = (&a[start..], &b[start..]);
        let tail = rest_a.chars().rev().zip(rest_b.chars().rev()).take_while(|(x, y)| x == y);
        let tail = &rest_a[rest_a.len() - tail.map(|(x, _)| x.len_utf8()).sum::<usize>()..];
        let after = tail.find(CLOSERS).map_or("", |at| &tail[at..]);
        if is_pem(a) || a[..start].trim().len() + after.trim().len() < MIN_CONTEXT {
            return Self { before: "", first: a, second: b, after: "" };
        }
        let cut = |rest: &'a str| &rest[..rest.len() - after.len()];
        Self { before: &a[..start], first: cut(rest_a), second: cut(rest_b), after }
    }

    fn with(&self, value: &str) -> String {
        [self.before, value, self.after].concat()
    }

    /// This line with the live value. The live line is the one in `spare` that shares the longest start with it.
    fn take_from(&self, spare: &mut Vec<&str>) -> Option<String> {
        if self.before.trim().is_empty() {
            let is_alike = |line: &&str| match self.after.trim_end() {
                "" if is_pem(self.first) => is_pem(line),
                "" => line.trim().len() == self.first.trim().len(),
                after => line.trim_end().ends_with(after),
            };
            return spare.iter().position(is_alike).map(|at| spare.remove(at).to_owned());
        }
        let starts = self.before.rmatch_indices(OPENERS).map(|(at, _)| &self.before[..=at]);
        let mut starts = starts.filter(|start| *start == self.before || start.trim().len() >= MIN_CONTEXT);
        let (start, at) = starts.find_map(|start| Some((start, spare.iter().position(|it| it.starts_with(start))?)))?;
        let rest = &spare.remove(at)[start.len()..];
        let value = match (rest.strip_suffix(self.after), self.after.chars().next()) {
            (Some(value), _) => value,
            (None, Some(closer)) if start == self.before => rest.split(closer).next().unwrap_or(rest),
            (None, _) => return Some([start, rest].concat()),
        };
        Some([start, value, self.after].concat())
    }

    /// A word of the live text that is as long as this hole's value, and that the new text lacks.
    fn lookalike<'b>(&self, spare: &[&'b str], rendered: &str) -> Option<&'b str> {
        let mut words = spare.iter().flat_map(|line| line.split(|c| CLOSERS.contains(&c) || c == '='));
        words.find(|word| word.len() >= MIN_WORD && word.len() == self.first.len() && !rendered.contains(word))
    }
}
