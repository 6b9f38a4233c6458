//! Names what a copy from a web page or a chat leaves in a text: no-break spaces and Markdown fences.
//!
//! To a parser such a space is a letter, so it misreads the text or fails with words about something else.

use std::ops::RangeInclusive;

use super::YamlError;
use super::split::Part;

/// Refuses an unquoted scalar at `offset` that was meant as structure. What follows `key: ` is a value, and is spared.
pub fn check_scalar(text: &str, offset: usize, scalar: &str) -> Result<(), YamlError> {
    let before = text.get(..offset).unwrap_or_default();
    let lead = before.trim_end_matches(' ');
    if lead.is_empty() || lead.ends_with('\n') {
        return in_line(scalar).map_or(Ok(()), Err);
    }
    if lead.ends_with(['-', '{', '[', ',']) || before.ends_with(':') {
        return misplaced_space(scalar).map_or(Ok(()), Err);
    }
    Ok(())
}

/// The first such cause in these lines of a part, which count from 1.
pub fn in_lines(part: &Part, lines: RangeInclusive<usize>) -> Option<YamlError> {
    let mut suspects = part.text.lines().zip(1..).filter(|(_, number)| lines.contains(number));
    suspects.find_map(|(line, number)| Some(in_line(line)?.at(part.file_line(number))))
}

/// The cause at a byte of a line, counted from 1, at which a JSON parser gave up.
pub fn at_column(line: &str, column: usize) -> Option<YamlError> {
    fence(line).or_else(|| leading_space(line.get(column.checked_sub(1)?..)?))
}

/// Whether a character looks like a space, and is none to a parser.
pub fn is_false_space(character: char) -> bool {
    matches!(character, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}')
}

fn in_line(line: &str) -> Option<YamlError> {
    fence(line).or_else(|| misplaced_space(line))
}

fn fence(line: &str) -> Option<YamlError> {
    let line = line.trim();
    let is_language = |word: &str| word.trim().chars().all(|c| c.is_ascii_alphanumeric());
    let is_fence = line.starts_with("```") || line.strip_prefix("~~~").is_some_and(is_language);
    is_fence.then(|| YamlError::paste("this is a Markdown code fence; remove the fences, and any prose around them"))
}

/// As indentation, after a dash, or after the colon of a key.
fn misplaced_space(entry: &str) -> Option<YamlError> {
    let entry = entry.trim_start_matches([' ', '-']);
    let after_key = entry.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-_./\"'".contains(c));
    leading_space(entry).or_else(|| leading_space(after_key.strip_prefix(':')?))
}

fn leading_space(text: &str) -> Option<YamlError> {
    let space = text.chars().next().filter(|c| is_false_space(*c))?;
    let name = if matches!(space, '\u{a0}' | '\u{2007}' | '\u{202f}') { "no-break" } else { "typographic" };
    Some(YamlError::paste(format!(
        "a {name} space (U+{:04X}) stands where a plain space belongs, as after a copy from a web page; replace each \
         one, or quote the value that it is part of",
        u32::from(space)
    )))
}
