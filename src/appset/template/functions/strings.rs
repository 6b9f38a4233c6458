//! Cutting, joining and testing strings, and changing their case.

use gotmpl::Value;

use super::args::{Args, Outcome, dict, flag, printed, printed_items, text, texts};
use super::{ANY, Entry};
use crate::appset::params::normalize_name;
use crate::appset::template::budget::check_size;
use crate::appset::template::fault::Fault;

pub const FUNCTIONS: &[Entry] = &[
    ("trim", 1, |a| text(a.text(0)?.trim())),
    ("trimAll", 2, trim_all),
    ("trimall", 2, trim_all),
    ("trimPrefix", 2, |a| text(a.text(1)?.strip_prefix(a.text(0)?).unwrap_or(a.text(1)?))),
    ("trimSuffix", 2, |a| text(a.text(1)?.strip_suffix(a.text(0)?).unwrap_or(a.text(1)?))),
    ("nospace", 1, |a| text(a.text(0)?.replace(char::is_whitespace, ""))),
    ("contains", 2, |a| flag(a.text(1)?.contains(a.text(0)?))),
    ("hasPrefix", 2, |a| flag(a.text(1)?.starts_with(a.text(0)?))),
    ("hasSuffix", 2, |a| flag(a.text(1)?.ends_with(a.text(0)?))),
    ("repeat", 2, repeat),
    ("replace", 3, |a| text(replace(a.text(2)?, a.text(0)?, a.text(1)?)?)),
    ("substr", 3, substr),
    ("trunc", 2, trunc),
    ("abbrev", 2, abbrev),
    ("initials", 1, |a| text(a.text(0)?.split_whitespace().filter_map(|w| w.chars().next()).collect::<String>())),
    ("indent", 2, |a| text(indent(a)?)),
    ("nindent", 2, |a| text(format!("\n{}", indent(a)?))),
    ("wrap", 2, |a| wrap(a.text(1)?, a.size(0)?, "\n", false)),
    ("wrapWith", 3, |a| wrap(a.text(2)?, a.size(0)?, a.text(1)?, true)),
    ("cat", ANY, |a| text(printed(a.0).join(" "))),
    ("squote", ANY, |a| text(printed(a.0).iter().map(|item| format!("'{item}'")).collect::<Vec<_>>().join(" "))),
    ("plural", 3, |a| text(a.text(usize::from(a.int(2)? != 1))?)),
    ("join", 2, join),
    ("splitList", 2, |a| texts(split(a.text(1)?, a.text(0)?, usize::MAX))),
    ("split", 2, |a| numbered(texts(split(a.text(1)?, a.text(0)?, usize::MAX))?)),
    ("splitn", 3, |a| numbered(texts(split(a.text(2)?, a.text(0)?, a.int(1)?.try_into().unwrap_or(usize::MAX)))?)),
    ("normalize", 1, |a| text(normalize_name(a.text(0)?))),
    ("slugify", 3, slug),
    ("upper", 1, |a| text(a.text(0)?.to_uppercase())),
    ("lower", 1, |a| text(a.text(0)?.to_lowercase())),
    ("title", 1, |a| text(initials(a.text(0)?, |c| !c.is_alphanumeric() && c != '_', str::to_uppercase))),
    ("untitle", 1, |a| text(initials(a.text(0)?, char::is_whitespace, str::to_lowercase))),
    ("swapcase", 1, |a| text(a.text(0)?.chars().map(swap).collect::<String>())),
    ("snakecase", 1, |a| text(lower_words(a.text(0)?, '_'))),
    ("kebabcase", 1, |a| text(lower_words(a.text(0)?, '-'))),
    ("camelcase", 1, |a| text(initials(a.text(0)?, is_connector, str::to_uppercase).replace(is_connector, ""))),
];

fn trim_all(args: Args) -> Outcome {
    let unwanted: std::collections::HashSet<char> = args.text(0)?.chars().collect();
    text(args.text(1)?.trim_matches(|letter: char| unwanted.contains(&letter)))
}

fn repeat(args: Args) -> Outcome {
    let (count, piece) = (args.size(0)?, args.text(1)?);
    check_size(count.saturating_mul(piece.len()))?;
    text(piece.repeat(count))
}

fn replace(whole: &str, old: &str, new: &str) -> Result<String, Fault> {
    check_size(whole.matches(old).count().saturating_mul(new.len()))?;
    Ok(whole.replace(old, new))
}

/// Positions count bytes, as in Go. A character that is cut in two becomes U+FFFD.
fn cut(whole: &str, start: usize, end: usize) -> Result<String, Fault> {
    let bytes =
        whole.as_bytes().get(start..end).ok_or_else(|| Fault::Failed("the range is outside the string".into()))?;
    Ok(String::from_utf8_lossy(bytes).into_owned())
}

fn substr(args: Args) -> Outcome {
    let whole = args.text(2)?;
    let end = usize::try_from(args.int(1)?).unwrap_or(usize::MAX).min(whole.len());
    text(cut(whole, usize::try_from(args.int(0)?).unwrap_or(0), end)?)
}

fn trunc(args: Args) -> Outcome {
    let (count, whole) = (args.int(0)?, args.text(1)?);
    let kept = usize::try_from(count.unsigned_abs()).unwrap_or(usize::MAX).min(whole.len());
    let start = if count < 0 { whole.len() - kept } else { 0 };
    text(cut(whole, start, start + kept)?)
}

fn abbrev(args: Args) -> Outcome {
    let (width, whole) = (usize::try_from(args.int(0)?).unwrap_or(0), args.text(1)?);
    if width < 4 || whole.len() <= width { text(whole) } else { text(cut(whole, 0, width - 3)? + "...") }
}

fn indent(args: Args) -> Result<String, Fault> {
    check_size(args.size(0)?)?;
    let margin = " ".repeat(args.size(0)?);
    Ok(format!("{margin}{}", replace(args.text(1)?, "\n", &format!("\n{margin}"))?))
}

fn wrap(whole: &str, width: usize, newline: &str, break_words: bool) -> Outcome {
    let (width, mut rest, mut lines) = (width.max(1), whole.as_bytes(), Vec::new());
    let is_space = |byte: &u8| *byte == b' ';
    while let Some(window) = rest.get(..=width) {
        let (end, skip) = match window.iter().rposition(is_space) {
            _ if window.starts_with(b" ") => (0, 1),
            Some(space) => (space, 1),
            None if break_words => (width, 0),
            None => match rest.iter().position(is_space) {
                Some(space) => (space, 1),
                None => break,
            },
        };
        let (line, after) = rest.split_at(end);
        if !line.is_empty() {
            lines.extend_from_slice(line);
            lines.extend_from_slice(if newline.is_empty() { "\n" } else { newline }.as_bytes());
            check_size(lines.len())?;
        }
        rest = after.get(skip..).unwrap_or_default();
    }
    lines.extend_from_slice(rest);
    text(String::from_utf8_lossy(&lines))
}

fn join(args: Args) -> Outcome {
    let (separator, items) = (args.text(0)?, printed_items(args.any(1)?));
    check_size(separator.len().saturating_mul(items.len()))?;
    text(items.join(separator))
}

/// An empty separator splits between characters.
fn split<'a>(whole: &'a str, separator: &'a str, most: usize) -> impl Iterator<Item = &'a str> {
    let by_character = separator.is_empty();
    let parts = whole.splitn(most.saturating_add(usize::from(by_character)), separator);
    parts.filter(move |part| !(by_character && part.is_empty()))
}

fn numbered(parts: Value) -> Outcome {
    let Value::List(parts) = parts else { return Ok(parts) };
    dict(parts.iter().enumerate().map(|(index, part)| (format!("_{index}").into(), part.clone())).collect())
}

fn slug(args: Args) -> Outcome {
    let last = args.0.len().saturating_sub(1);
    let max = if last > 0 { args.size(0)? } else { 50 };
    text(slugify(args.text(last)?, max, last < 2 || args.flag(1)?))
}

/// Words joined by single dashes, cut to `max` characters, between words if `whole_words`.
fn slugify(name: &str, max: usize, whole_words: bool) -> String {
    let mut name = normalize_name(name);
    if !whole_words {
        name.truncate(max);
    }
    let mut slug = name.split(['-', '.']).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    if max > 0 && slug.len() > max {
        slug.truncate(slug.get(..=max).and_then(|head| head.rfind('-')).unwrap_or(max));
    }
    slug
}

fn is_connector(letter: char) -> bool {
    letter == '-' || letter == '_' || letter.is_whitespace()
}

fn initials(whole: &str, ends_word: fn(char) -> bool, change: fn(&str) -> String) -> String {
    let change_word = |word: &str| {
        let mut letters = word.chars();
        change(&letters.next().map(String::from).unwrap_or_default()) + letters.as_str()
    };
    whole.split_inclusive(ends_word).map(change_word).collect()
}

fn swap(letter: char) -> String {
    if letter.is_uppercase() { letter.to_lowercase().collect() } else { letter.to_uppercase().collect() }
}

/// A word starts at a capital after a small letter or digit, and at the last capital of a run: `HTTP|Server`.
fn lower_words(whole: &str, connector: char) -> String {
    let (mut words, mut previous, mut letters) = (String::new(), ' ', whole.chars().peekable());
    while let Some(letter) = letters.next() {
        let before_small = letters.peek().is_some_and(|next| next.is_lowercase());
        if letter.is_uppercase() && previous.is_alphanumeric() && (!previous.is_uppercase() || before_small) {
            words.push(connector);
        }
        words.extend(if is_connector(letter) { connector } else { letter }.to_lowercase());
        previous = letter;
    }
    words
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn strings_are_cut_and_joined() {
        check(r#"trimAll "$" "$5$" | repeat 2 | replace "5" "ab""#, "abab");
        check(
            r#"list (trunc 2 "hello") (trunc -2 "hello") (substr 1 -1 "hello") (abbrev 5 "hello world")"#,
            "[he lo ello he...]",
        );
        check(r#"list (split "/" "a/b")._1 (splitn "/" 2 "a/b/c")._1 (splitList "" "xy" | join "+")"#, "[b b/c x+y]");
        check(r#"wrapWith 5 "|" "ab cd efghijk""#, "ab cd|efghi|jk");
        check(r#"cat (squote "a") nil (plural "one" "many" 2) (indent 1 "x")"#, "'a' many  x");
        check(r#"normalize "-My_App.v2!""#, "my-app.v2");
        check(
            r#"list (slugify "A.b__c") (slugify 9 "feat/long-name") (slugify 7 false "feat/long")"#,
            "[a-b-c feat-long feat-lo]",
        );
    }

    #[test]
    fn words_change_case() {
        check(r#"list (title "my-app x") (untitle "My App") (swapcase "aB")"#, "[My-App X my app Ab]");
        check(
            r#"list (snakecase "HTTPServer") (kebabcase "firstName_x") (camelcase "http_server")"#,
            "[http_server first-name-x HttpServer]",
        );
    }
}
