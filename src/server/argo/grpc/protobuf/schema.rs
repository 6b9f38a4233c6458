//! The table of methods and messages, which is parsed at first use.

use std::collections::BTreeMap;
use std::sync::LazyLock;

static SCHEMA: LazyLock<Schema> =
    LazyLock::new(|| Schema::parse(include_str!("messages.txt")).expect("a test parses the table"));

/// Why a message cannot be converted. It names fields, and never quotes a value.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConversionError(pub(super) String);

impl ConversionError {
    pub(super) fn within(self, field: &Field) -> Self {
        if field.is_inline() { self } else { Self(format!("{}: {}", field.name, self.0)) }
    }
}

/// A type of message. None contains itself, so the table bounds how deeply messages nest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Message(usize);

impl Message {
    pub(super) fn fields(self) -> &'static [Field] {
        &SCHEMA.messages[self.0]
    }
}

/// What a method takes and answers.
#[derive(Clone, Copy)]
pub struct Signature {
    pub request: Message,
    pub answer: Message,
}

/// Finds a method by a name such as `version.VersionService/Version`.
pub fn signature(method: &str) -> Option<Signature> {
    SCHEMA.methods.get(method).copied()
}

#[cfg(test)]
pub(super) fn signatures() -> impl Iterator<Item = Signature> {
    SCHEMA.methods.values().copied()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Bool,
    Int,
    /// Seconds and nanoseconds; RFC 3339 in JSON.
    Time,
    /// A message whose one field holds JSON text.
    Json,
    /// Kubernetes' IntOrString.
    IntOrText,
    Message(Message),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    One,
    List,
    Map,
}

/// What a field's zero value means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Presence {
    /// The same as no value. Go writes such fields even when they are not set.
    Implicit,
    Explicit,
    /// Go refuses a message that lacks the field.
    Required,
}

pub(super) struct Field {
    pub number: u32,
    pub name: &'static str,
    pub kind: Kind,
    pub shape: Shape,
    pub presence: Presence,
    pub is_yaml: bool,
}

impl Field {
    pub fn is_inline(&self) -> bool {
        self.name == "^"
    }

    fn parse(word: &'static str, find: impl Fn(&str) -> Option<Message>) -> Option<Self> {
        let (number, rest) = word.split_once('=')?;
        let (marked, kind) = rest.split_once(':').unwrap_or((rest, ""));
        let kind = match kind {
            "" => Kind::Text,
            "bool" => Kind::Bool,
            "int" => Kind::Int,
            "time" => Kind::Time,
            "json" => Kind::Json,
            "int-or-text" => Kind::IntOrText,
            name => Kind::Message(find(name)?),
        };
        let name = marked.trim_end_matches(['[', ']', '{', '}', '?', '!', '~']);
        let marks = &marked[name.len()..];
        let shape = match marks.get(..2) {
            Some("[]") => Shape::List,
            Some("{}") => Shape::Map,
            _ => Shape::One,
        };
        let presence = match marks.chars().last() {
            Some('?') => Presence::Explicit,
            Some('!') => Presence::Required,
            _ => Presence::Implicit,
        };
        Some(Self { number: number.parse().ok()?, name, kind, shape, presence, is_yaml: marks == "~" })
    }
}

struct Schema {
    methods: BTreeMap<&'static str, Signature>,
    messages: Vec<Vec<Field>>,
}

impl Schema {
    fn parse(table: &'static str) -> Option<Self> {
        let mut rows: Vec<Vec<&str>> = Vec::new();
        for line in table.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            if !line.starts_with(' ') {
                rows.push(Vec::new());
            }
            rows.last_mut()?.extend(line.split_whitespace());
        }
        let (methods, messages): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row[0].contains('/'));
        let find = |name: &str| messages.iter().position(|row| row[0] == name).map(Message);
        let mut schema = Self { methods: BTreeMap::new(), messages: Vec::new() };
        for row in &methods {
            let [name, request, answer] = row[..] else { return None };
            schema.methods.insert(name, Signature { request: find(request)?, answer: find(answer)? });
        }
        for row in &messages {
            schema.messages.push(row[1..].iter().map(|&word| Field::parse(word, find)).collect::<Option<_>>()?);
        }
        Some(schema)
    }
}
