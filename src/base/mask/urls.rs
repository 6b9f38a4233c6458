//! Finds the logins and query values of URLs, however malformed they are.

use std::ops::Range;

const MASK: &str = "***";
/// Parameters that say which revision or service is meant, and hold no secret.
const PLAIN_PARAMETERS: [&str; 5] = ["ref", "version", "timeout", "submodules", "service"];

/// Where the secret parts of URLs are.
#[derive(Default)]
pub struct Parts {
    pub logins: Vec<Range<usize>>,
    pub query_values: Vec<Range<usize>>,
}

/// What is being read. In a known URL any `@` may end a login, since people paste passwords with a raw `/` or `@`.
/// A word of free text may be no URL at all, so it is held to stricter rules.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Url,
    Word,
}

/// One URL, without its login and query values.
pub fn masked(url: &str) -> String {
    Parts::of_url(url).hidden_in(url)
}

/// A text, without the logins and query values of the URLs in it.
pub fn masked_text(text: &str) -> String {
    Parts::of_text(text).hidden_in(text)
}

impl Parts {
    pub fn of_url(url: &str) -> Self {
        let mut parts = Self::default();
        parts.read(url, 0, Subject::Url);
        parts
    }

    pub fn of_text(text: &str) -> Self {
        let (mut parts, mut at) = (Self::default(), 0);
        let is_gap = |c: char| c.is_ascii_control() || " \"<>`".contains(c);
        for word in text.split(is_gap) {
            if word.contains(['@', '?']) {
                let bare = word.trim_start_matches(['(', '[', '\'']);
                let start = at + word.len() - bare.len();
                parts.read(bare.trim_end_matches([')', ']', '\'', '.', ',', ':', ';', '\\']), start, Subject::Word);
            }
            at += word.len() + 1;
        }
        parts
    }

    fn hidden_in(self, text: &str) -> String {
        super::replace(text, [self.logins, self.query_values].concat(), MASK)
    }

    fn read(&mut self, word: &str, offset: usize, subject: Subject) {
        let Some(first) = word.find("://") else {
            self.logins.extend(login_without_scheme(word, subject).map(|length| offset..offset + length));
            if word.split('?').next().is_some_and(|path| path.contains('/')) {
                self.read_query(word, offset, false);
            }
            return;
        };
        let most = if subject == Subject::Url { 2 } else { usize::MAX };
        let mut pieces = word.splitn(most, "://");
        let (mut scheme, mut start) = (pieces.next().unwrap_or_default(), offset + first + 3);
        for rest in pieces {
            self.logins.extend(login(scheme, rest, subject).map(|length| start..start + length));
            (scheme, start) = (rest, start + rest.len() + 3);
        }
        self.read_query(&word[first..], offset + first, true);
    }

    fn read_query(&mut self, url: &str, offset: usize, has_scheme: bool) {
        let Some((address, query)) = url.split_once('?') else { return };
        let mut start = offset + address.len() + 1;
        for pair in query.split('&') {
            let name_length = match pair.split_once('=') {
                Some((name, value)) if PLAIN_PARAMETERS.contains(&name) && !value.contains('=') => None,
                Some((name, _)) => Some(name.len() + 1),
                // With an `@` it is the end of a password, and the host.
                None => (has_scheme && !pair.contains('@')).then_some(0),
            };
            self.query_values.extend(name_length.map(|length| start + length..start + pair.len()));
            start += pair.len() + 1;
        }
    }
}

/// Splits at the last `@` that does not begin an image's digest.
fn split_at_login(text: &str) -> Option<(&str, &str)> {
    let mut splits = text.rmatch_indices('@').map(|(at, _)| (&text[..at], &text[at + 1..]));
    splits.find(|(_, address)| !address.starts_with("sha256:") && !address.starts_with("sha512:"))
}

/// The length of the login at the start of `rest`. An SSH user is no secret.
fn login(scheme: &str, rest: &str, subject: Subject) -> Option<usize> {
    let (login, _) = split_at_login(rest)?;
    if scheme.ends_with("file") || (scheme.ends_with("ssh") && !login.contains(':')) {
        return None;
    }
    let host = login.split(['/', '?', '#']).next().unwrap_or_default();
    (subject == Subject::Url || host == login || host.contains([':', '@'])).then_some(login.len())
}

/// `git@host:path` has no login. In a text, neither has a user's name such as `oidc:me@example.com`.
fn login_without_scheme(word: &str, subject: Subject) -> Option<usize> {
    let (login, address) = split_at_login(word)?;
    let has_password = login.split('@').next().is_some_and(|user| user.contains(':'));
    let is_login = match subject {
        Subject::Url => has_password || !word.contains(':'),
        Subject::Word => has_password && address.contains('/'),
    };
    is_login.then_some(login.len())
}
