//! Choosing between values.

use gotmpl::Value;

use super::args::flag;
use super::{ANY, Entry};
use crate::appset::template::fault::Fault;

/// This family's functions.
pub const FUNCTIONS: &[Entry] = &[
    ("default", ANY, |a| Ok(a.0.get(1).filter(|given| given.is_truthy()).unwrap_or(a.any(0)?).clone())),
    ("empty", 1, |a| flag(!a.any(0)?.is_truthy())),
    ("coalesce", ANY, |a| Ok(a.0.iter().find(|value| value.is_truthy()).cloned().unwrap_or(Value::Nil))),
    ("all", ANY, |a| flag(a.0.iter().all(Value::is_truthy))),
    ("any", ANY, |a| flag(a.0.iter().any(Value::is_truthy))),
    ("ternary", 3, |a| a.any(usize::from(!a.flag(2)?)).cloned()),
    ("fail", 1, |a| Err(Fault::Raised(a.text(0)?.chars().take(1000).collect()))),
];

#[cfg(test)]
mod tests {
    use crate::appset::template::tests::check;

    #[test]
    fn empty_values_give_way() {
        check(
            r#"list (.absent | default "x") (.name | default "x") (coalesce 0 "" 3) (empty list)"#,
            "[x blog 3 true]",
        );
        check(r#"list (ternary "a" "b" false) (all 1 0) (any 1 0)"#, "[b false true]");
    }
}
