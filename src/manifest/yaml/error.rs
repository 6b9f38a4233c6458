//! What went wrong in a YAML text, told without quoting it: the text may be a Secret.

use granit_parser::ErrorKind;

use super::limits;

/// Why a text could not be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", .line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct YamlError {
    /// Counted from 1 at the top of the file.
    pub line: Option<usize>,
    /// Never holds a value from the file.
    pub message: String,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    Syntax,
    Limit,
    Paste,
}

impl YamlError {
    /// Whether the text was refused for its depth, its weight or its aliases, and may well be valid YAML.
    pub fn is_limit(&self) -> bool {
        self.cause == Cause::Limit
    }

    pub(super) fn is_paste(&self) -> bool {
        self.cause == Cause::Paste
    }

    pub(super) fn paste(message: impl Into<String>) -> Self {
        Self { cause: Cause::Paste, ..Self::new(message) }
    }

    pub(super) fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into(), cause: Cause::Syntax }
    }

    pub(super) fn limit(message: impl Into<String>) -> Self {
        Self { cause: Cause::Limit, ..Self::new(message) }
    }

    /// Sets the line, unless a more exact one is already known.
    pub(super) fn at(self, line: usize) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }

    pub(super) fn syntax(kind: &ErrorKind) -> Self {
        match kind {
            ErrorKind::RecursionLimitExceeded => limits::too_deep(),
            ErrorKind::UnexpectedCharacter { .. } => Self::new("a value cannot start with this character; quote it"),
            ErrorKind::UnknownAnchor => {
                Self::new("an alias names no anchor of this document; quote a value that starts with *")
            }
            ErrorKind::MappingValueNotAllowed => {
                Self::new("mapping values are not allowed here; check the indentation, or quote a value with a colon")
            }
            other => Self::new(other.to_string()),
        }
    }

    /// Serde's messages quote the value, so only the parts that come from the type are kept.
    pub(super) fn wrong_shape(error: &serde_path_to_error::Error<serde_json::Error>) -> Self {
        let cause = error.inner().to_string();
        let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| cause.starts_with(prefix));
        let problem = match cause.rsplit_once(", expected ") {
            _ if starts_with(&["missing field", "unknown field"]) => cause.clone(),
            Some((_, wanted))
                if starts_with(&["invalid type", "invalid value", "invalid length", "unknown variant"]) =>
            {
                format!("expected {wanted}")
            }
            _ => "the value is not valid here".to_owned(),
        };
        match error.path().iter().next() {
            Some(_) => Self::new(format!("{}: {problem}", error.path())),
            None => Self::new(problem),
        }
    }
}
