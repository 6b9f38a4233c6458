//! Changing the case of letters and words.

use super::Entry;
use super::args::text;

/// This family's functions.
pub const FUNCTIONS: &[Entry] = &[
    ("upper", 1, |a| text(a.text(0)?.to_uppercase())),
    ("lower", 1, |a| text(a.text(0)?.to_lowercase())),
    ("title", 1, |a| text(initials(a.text(0)?, |c| !c.is_alphanumeric() && c != '_', str::to_uppercase))),
    ("untitle", 1, |a| text(initials(a.text(0)?, char::is_whitespace, str::to_lowercase))),
    ("swapcase", 1, |a| text(a.text(0)?.chars().map(swap).collect::<String>())),
    ("snakecase", 1, |a| text(lower_words(a.text(0)?, '_'))),
    ("kebabcase", 1, |a| text(lower_words(a.text(0)?, '-'))),
    ("camelcase", 1, |a| text(initials(a.text(0)?, is_connector, str::to_uppercase).replace(is_connector, ""))),
];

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
    fn words_change_case() {
        check(r#"list (title "my-app x") (untitle "My App") (swapcase "aB")"#, "[My-App X my app Ab]");
        check(
            r#"list (snakecase "HTTPServer") (kebabcase "firstName_x") (camelcase "http_server")"#,
            "[http_server first-name-x HttpServer]",
        );
    }
}
