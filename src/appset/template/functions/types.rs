//! Asking for a value's type, and converting it.

use gotmpl::Value;

use super::Entry;
use super::args::{flag, identity, printed_items, text, texts};
use crate::appset::template::value::{to_float, to_int};

/// This family's functions.
pub const FUNCTIONS: &[Entry] = &[
    ("kindOf", 1, |a| text(kind(a.any(0)?))),
    ("kindIs", 2, |a| flag(a.text(0)? == kind(a.any(1)?))),
    ("typeOf", 1, |a| text(go_type(a.any(0)?))),
    ("typeIs", 2, |a| flag(a.text(0)? == go_type(a.any(1)?))),
    ("typeIsLike", 2, |a| flag(a.text(0)? == go_type(a.any(1)?))),
    ("deepEqual", 2, |a| flag(identity(a.any(0)?) == identity(a.any(1)?))),
    ("toString", 1, |a| text(a.any(0)?.to_string())),
    ("toStrings", 1, |a| texts(printed_items(a.any(0)?))),
    ("atoi", 1, |a| Ok(Value::Int(a.text(0)?.parse().unwrap_or(0)))),
    ("int", 1, |a| Ok(Value::Int(to_int(a.any(0)?)))),
    ("int64", 1, |a| Ok(Value::Int(to_int(a.any(0)?)))),
    ("float64", 1, |a| Ok(Value::Float(to_float(a.any(0)?)))),
    ("toDecimal", 1, |a| Ok(Value::Int(i64::from_str_radix(&a.any(0)?.to_string(), 8).unwrap_or(0)))),
];

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Nil => "invalid",
        Value::List(_) => "slice",
        other => other.type_name(),
    }
}

fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Nil => "<nil>",
        Value::List(_) => "[]interface {}",
        Value::Map(_) => "map[string]interface {}",
        other => other.type_name(),
    }
}

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn types_have_their_go_names() {
        check(
            r#"list (kindOf .replicas) (kindOf .hosts) (kindIs "invalid" .absent) (typeOf .name)"#,
            "[float64 slice true string]",
        );
        check(
            r#"list (int "12") (int "x") (int "0") (atoi "08") (toDecimal "0777") (deepEqual .hosts (list "a" "b"))"#,
            "[12 0 0 8 511 true]",
        );
    }
}
