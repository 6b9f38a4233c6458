//! Where kubectl's scanner and YAML 1.2, which the parser follows, disagree about syntax.

use granit_parser::{ErrorKind, ScanError, Span};

use super::YamlError;
use super::split::Part;

/// The text with the refused spot respelt, if kubectl accepts it: `"a"#comment`, or `\'` between double quotes.
pub fn respell(text: &str, error: &ScanError) -> Option<String> {
    let (before, rest) = text.split_at_checked(error.marker().byte_offset()?)?;
    match error.kind() {
        ErrorKind::CommentNotSeparated if rest.starts_with('#') => Some(format!("{before} {rest}")),
        ErrorKind::UnknownQuotedScalarEscape => {
            let (kept, escape) = rest.split_at_checked(find_escape(rest, '\'')?)?;
            Some(format!("{before}{kept}{}", escape.strip_prefix('\\')?))
        }
        _ => None,
    }
}

/// Refuses `\/` in the double-quoted scalar at `span`.
pub fn check_escapes(text: &str, span: &Span) -> Result<(), YamlError> {
    let source = span.byte_range().and_then(|range| text.get(range));
    match source.and_then(|source| find_escape(source, '/')) {
        Some(_) => Err(YamlError::new(r"Kubernetes does not accept the escape \/ in YAML; write / alone")),
        None => Ok(()),
    }
}

/// Refuses control characters wherever they stand, comments included.
pub fn check_characters(part: &Part) -> Result<(), YamlError> {
    let refused = |c: char| c.is_control() && !matches!(c, '\t' | '\u{85}');
    match part.text.lines().position(|line| line.contains(refused)) {
        Some(index) => {
            let message = "control characters are not allowed; remove it, or write it as an escape in double quotes";
            Err(YamlError::new(message).at(part.file_line(index + 1)))
        }
        None => Ok(()),
    }
}

/// The offset of the first backslash that escapes `wanted`, in the double-quoted scalar that starts `source`.
fn find_escape(source: &str, wanted: char) -> Option<usize> {
    let mut characters = source.char_indices().skip(1);
    while let Some((offset, character)) = characters.next() {
        if character == '"' {
            break;
        }
        if character == '\\' && characters.next()?.1 == wanted {
            return Some(offset);
        }
    }
    None
}
