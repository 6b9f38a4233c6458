//! The lines of a policy.

use regex::RegexBuilder;

use crate::base::glob;

const LARGEST_REGEX: usize = 256 * 1024;

/// How the patterns of a policy are read.
#[derive(Clone, Copy, Debug, Default)]
pub enum MatchMode {
    #[default]
    Glob,
    Regex,
}

#[derive(Debug)]
enum Pattern {
    Glob(String),
    /// `None` if it is malformed.
    Regex(Option<regex::Regex>),
}

impl Pattern {
    fn new(text: &str, mode: MatchMode) -> Self {
        match mode {
            MatchMode::Glob => Self::Glob(text.into()),
            MatchMode::Regex => Self::Regex(RegexBuilder::new(text).size_limit(LARGEST_REGEX).build().ok()),
        }
    }

    fn matches(&self, text: &str) -> Option<bool> {
        match self {
            Self::Glob(pattern) => Some(glob::matches(pattern, text)),
            Self::Regex(regex) => regex.as_ref().map(|it| it.is_match(text)),
        }
    }
}

/// A `p` line.
#[derive(Debug)]
pub struct Rule {
    pub subject: String,
    /// For the resource, the action and the object.
    patterns: [Pattern; 3],
    pub allows: bool,
}

impl Rule {
    /// A malformed regular expression allows nothing and denies everything.
    pub fn covers(&self, request: [&str; 3]) -> bool {
        self.patterns.iter().zip(request).all(|(pattern, text)| pattern.matches(text).unwrap_or(!self.allows))
    }
}

/// One line of a policy.
pub enum Line {
    Rule(Rule),
    Member { subject: String, role: String },
    Blank,
}

impl Line {
    /// `None` if it is malformed.
    pub fn parse(line: &str, mode: MatchMode) -> Option<Self> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Some(Self::Blank);
        }
        let fields = fields(line)?;
        match Vec::from_iter(fields.iter().map(String::as_str))[..] {
            ["g", subject, role] => Some(Self::Member { subject: subject.into(), role: role.into() }),
            ["p", subject, resource, action, object, effect @ ("allow" | "deny")] => {
                let patterns = [resource, action, object].map(|it| Pattern::new(it, mode));
                Some(Self::Rule(Rule { subject: subject.into(), patterns, allows: effect == "allow" }))
            }
            _ => None,
        }
    }
}

/// Policies put a space before a quoted field, and the `csv` crate would then take the quotes for text.
fn fields(mut rest: &str) -> Option<Vec<String>> {
    let mut fields = Vec::new();
    loop {
        rest = rest.trim_start();
        let (field, after) = match rest.strip_prefix('"') {
            Some(quoted) => unquote(quoted)?,
            None => {
                let (field, after) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
                (!field.contains('"')).then(|| (field.trim_end().to_owned(), after))?
            }
        };
        fields.push(field);
        if after.is_empty() {
            return Some(fields);
        }
        rest = after.trim_start().strip_prefix(',')?;
    }
}

/// The text up to the closing quote, and what follows it. Two quotes stand for one.
fn unquote(mut rest: &str) -> Option<(String, &str)> {
    let mut field = String::new();
    loop {
        let (text, after) = rest.split_once('"')?;
        field.push_str(text);
        let Some(more) = after.strip_prefix('"') else { return Some((field, after)) };
        field.push('"');
        rest = more;
    }
}
