//! Asking for a value's type or emptiness, choosing by it, and converting it.

use gotmpl::Value;

use super::args::{flag, identity, printed_items, text, texts};
use super::{ANY, Entry};
use crate::appset::template::fault::Fault;
use crate::appset::template::value::{to_float, to_int};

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
    ("default", ANY, |a| Ok(a.0.get(1).filter(|given| given.is_truthy()).unwrap_or(a.any(0)?).clone())),
    ("empty", 1, |a| flag(!a.any(0)?.is_truthy())),
    ("coalesce", ANY, |a| Ok(a.0.iter().find(|value| value.is_truthy()).cloned().unwrap_or(Value::Nil))),
    ("all", ANY, |a| flag(a.0.iter().all(Value::is_truthy))),
    ("any", ANY, |a| flag(a.0.iter().any(Value::is_truthy))),
    ("ternary", 3, |a| a.any(usize::from(!a.flag(2)?)).cloned()),
    ("fail", 1, |a| Err(Fault::Failed(a.text(0)?.chars().take(1000).collect()))),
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

    #[test]
    fn empty_values_give_way() {
        check(
            r#"list (.absent | default "x") (.name | default "x") (coalesce 0 "" 3) (empty list)"#,
            "[x blog 3 true]",
        );
        check(r#"list (ternary "a" "b" false) (all 1 0) (any 1 0)"#, "[b false true]");
    }
}
