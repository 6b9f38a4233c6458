//! Anchored patterns with `*`, `**`, `?`, `[a-z]`, `[!a]` and `{a,b}`. A malformed one matches nothing.
//!
//! Patterns are matched in place: a compiled automaton for each would cost more memory than a whole app.

/// Braces multiply: a pattern with more alternatives than this counts as malformed.
const MAX_ALTERNATIVES: usize = 256;

/// `*` matches any text, dots and slashes included.
pub fn matches(pattern: &str, text: &str) -> bool {
    pattern == "*" || matches_with(pattern, text, None)
}

/// `*` and `?` stop at `/`; `**` does not.
pub fn matches_path(pattern: &str, text: &str) -> bool {
    matches_with(pattern, text, Some('/'))
}

fn matches_with(pattern: &str, text: &str, separator: Option<char>) -> bool {
    if !pattern.contains(['*', '?', '[', '{', '\\']) {
        return pattern == text;
    }
    let text: Vec<char> = text.chars().collect();
    alternatives(pattern).is_some_and(|all| all.iter().any(|one| reaches_end(one, &text, separator) == Some(true)))
}

fn alternatives(pattern: &str) -> Option<Vec<String>> {
    let (mut open, mut plain) = (vec![pattern.to_owned()], Vec::new());
    for _ in 0..2 * MAX_ALTERNATIVES {
        let Some(next) = open.pop() else { return Some(plain) };
        match first_braces(&next)?.as_slice() {
            cuts @ [start, .., end] if open.len() + cuts.len() <= MAX_ALTERNATIVES => {
                let choices = cuts.windows(2).map(|cut| &next[cut[0] + 1..cut[1]]);
                open.extend(choices.map(|choice| format!("{}{choice}{}", &next[..*start], &next[end + 1..])));
            }
            [] => plain.push(next),
            _ => return None,
        }
    }
    None
}

/// Where the first `{`, its commas and its `}` are. Empty if there is none; `None` if it is not closed.
fn first_braces(pattern: &str) -> Option<Vec<usize>> {
    let (mut cuts, mut depth) = (Vec::new(), 0_usize);
    let mut chars = pattern.char_indices();
    while let Some((at, c)) = chars.next() {
        match (c, depth) {
            ('\\', _) => drop(chars.next()),
            ('{', 0) | (',' | '}', 1) => cuts.push(at),
            _ => {}
        }
        match (c, depth) {
            ('{', _) => depth += 1,
            ('}', 1) => return Some(cuts),
            ('}', 2..) => depth -= 1,
            _ => {}
        }
    }
    cuts.is_empty().then_some(cuts)
}

/// Tracks every position that the pattern so far can end at, so time is the product of both lengths at worst.
fn reaches_end(pattern: &str, text: &[char], separator: Option<char>) -> Option<bool> {
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    let mut rest = pattern.chars();
    while let Some(token) = rest.next() {
        match token {
            '*' => {
                let stop = if rest.as_str().starts_with('*') { None } else { separator };
                for (at, c) in text.iter().enumerate() {
                    reached[at + 1] |= reached[at] && Some(*c) != stop;
                }
            }
            '?' => advance(&mut reached, text, |c| Some(c) != separator),
            '[' => {
                let (class, tail) = rest.as_str().split_once(']')?;
                advance(&mut reached, text, |c| in_class(class, c));
                rest = tail.chars();
            }
            _ => {
                let literal = if token == '\\' { rest.next()? } else { token };
                advance(&mut reached, text, |c| c == literal);
            }
        }
    }
    reached.pop()
}

fn advance(reached: &mut [bool], text: &[char], accepts: impl Fn(char) -> bool) {
    for (at, c) in text.iter().enumerate().rev() {
        reached[at + 1] = reached[at] && accepts(*c);
    }
    reached[0] = false;
}

fn in_class(class: &str, c: char) -> bool {
    let listed = class.strip_prefix(['!', '^']);
    let members: Vec<char> = listed.unwrap_or(class).chars().collect();
    let in_range = members.windows(3).any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&c));
    let is_dash = c == '-' && (class.ends_with('-') || members.first() == Some(&'-'));
    (in_range || is_dash || (c != '-' && members.contains(&c))) != listed.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_matches_what_it_says() {
        for (pattern, yes, no) in [
            ("*.yaml", "a/b.yaml", "a.yml"),
            ("{web.yaml,extra/*.{yml,json}}", "extra/a.json", "db.yaml"),
            ("v[0-9][!a]?", "v1bc", "v1ac"),
            (r"a\*", "a*", "ab"),
            ("", "", "a"),
        ] {
            assert!(matches(pattern, yes) && !matches(pattern, no), "{pattern}");
        }
    }

    #[test]
    fn in_a_path_only_two_stars_cross_a_slash() {
        assert!(!matches_path("https://host/*", "https://host/team/repo"));
        assert!(matches_path("https://host/**.git", "https://host/team/repo.git"));
    }

    #[test]
    fn malformed_and_explosive_patterns_match_nothing() {
        assert!(!matches("{a", "{a") && !matches("[a", "a"));
        assert!(!matches(&"{a,a}".repeat(40), &"a".repeat(40)));
        assert!(!matches(&format!("{}b", "*a".repeat(200)), &"a".repeat(400)));
    }
}
