//! Regular expressions.

use regex::{Regex, RegexBuilder};

use super::Entry;
use super::args::{Args, Outcome, flag, text, texts};
use crate::appset::template::budget::check_size;
use crate::appset::template::fault::Fault;

const MAX_PATTERN_KIB: usize = 4;
const MAX_COMPILED_KIB: usize = 256;
const MAX_SUBJECT_KIB: usize = 32;

pub const FUNCTIONS: &[Entry] = &[
    ("regexMatch", 2, |a| flag(compile(a)?.is_match(a.text(1)?))),
    ("regexFind", 2, |a| text(compile(a)?.find(a.text(1)?).map_or("", |found| found.as_str()))),
    ("regexFindAll", 3, |a| texts(compile(a)?.find_iter(a.text(1)?).take(most(a)?).map(|found| found.as_str()))),
    ("regexReplaceAll", 3, |a| replace(a, a.text(2)?)),
    ("regexReplaceAllLiteral", 3, |a| replace(a, &a.text(2)?.replace('$', "$$"))),
    ("regexSplit", 3, split),
    ("regexQuoteMeta", 1, quote),
];

fn most(args: Args) -> Result<usize, Fault> {
    Ok(usize::try_from(args.int(2)?).unwrap_or(usize::MAX))
}

fn compile(args: Args) -> Result<Regex, Fault> {
    if args.text(0)?.len() > MAX_PATTERN_KIB * 1024 || args.text(1)?.len() > MAX_SUBJECT_KIB * 1024 {
        return Err(Fault::RegexLimit { pattern_kib: MAX_PATTERN_KIB, text_kib: MAX_SUBJECT_KIB });
    }
    let compiled = RegexBuilder::new(&from_go(args.text(0)?)).size_limit(MAX_COMPILED_KIB * 1024).build();
    compiled.map_err(|error| Fault::Failed(error.to_string()))
}

/// In Go, `\w` and its kin are ASCII only, and `\<` and `\>` are plain characters.
fn from_go(pattern: &str) -> String {
    let (mut translated, mut letters) = (String::new(), pattern.chars());
    while let Some(letter) = letters.next() {
        let escaped = if letter == '\\' { letters.next() } else { None };
        match escaped {
            Some('d') => translated.push_str("[0-9]"),
            Some('D') => translated.push_str("[^0-9]"),
            Some('w') => translated.push_str("[[:word:]]"),
            Some('W') => translated.push_str("[[:^word:]]"),
            Some('s') => translated.push_str(r"[\t\n\f\r ]"),
            Some('S') => translated.push_str(r"[^\t\n\f\r ]"),
            Some('b') => translated.push_str(r"(?-u:\b)"),
            Some(plain @ ('<' | '>')) => translated.push(plain),
            _ => translated.extend(std::iter::once(letter).chain(escaped)),
        }
    }
    translated
}

fn replace(args: Args, replacement: &str) -> Outcome {
    let (regex, subject) = (compile(args)?, args.text(1)?);
    // Matches do not overlap, so each `$1` copies the subject at most once.
    let copied = replacement.matches('$').count().saturating_mul(subject.len());
    check_size(regex.find_iter(subject).count().saturating_mul(replacement.len()).saturating_add(copied))?;
    text(regex.replace_all(subject, replacement))
}

/// An empty match at either end adds no empty part.
fn split(args: Args) -> Outcome {
    let (regex, subject, most) = (compile(args)?, args.text(1)?, most(args)?);
    let inner = |found: &regex::Match| !found.is_empty() || (found.start() > 0 && found.end() < subject.len());
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in regex.find_iter(subject).filter(inner).take(most.saturating_sub(1)) {
        parts.extend(subject.get(start..found.start()));
        start = found.end();
    }
    parts.extend(subject.get(start..));
    texts(parts.into_iter().take(most))
}

fn quote(args: Args) -> Outcome {
    let escape = |letter: char| r"\.+*?()|[]{}^$".contains(letter).then_some('\\').into_iter().chain([letter]);
    text(args.text(0)?.chars().flat_map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn patterns_match_as_in_go() {
        check(r#"regexReplaceAll `^(\d+)-([\w-]+)` "10-my-app" "${2}.$1""#, "my-app.10");
        check(
            r#"list (regexMatch `^\w$` "é") (regexFind "[0-9]+" "a12") (regexFindAll "." "abc" 2)"#,
            "[false 12 [a b]]",
        );
        check(
            r#"list (regexSplit "z+" "pizza" -1) (regexReplaceAllLiteral "a" "ab" "$1") (regexQuoteMeta "a-b.c")"#,
            r#"[[pi a] $1b a-b\.c]"#,
        );
    }
}
