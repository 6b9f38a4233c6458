//! Label selectors in their text form, as `kubectl -l` takes them.

use std::collections::BTreeSet;

use kube::core::{Expression, Selector};

/// A selector that cannot be read. Skipping the part would select more than was meant.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("cannot read {0:?} of the selector; write KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B), KEY or !KEY")]
pub struct InvalidSelector(String);

/// Reads requirements that are separated by commas. An empty text selects everything.
pub fn selector(text: &str) -> Result<Selector, InvalidSelector> {
    if text.trim().is_empty() {
        return Ok(Selector::default());
    }
    let mut is_in_list = false;
    let parts = text.split(|c| {
        is_in_list = (is_in_list || c == '(') && c != ')';
        c == ',' && !is_in_list
    });
    parts.map(|part| requirement(part.trim()).ok_or_else(|| InvalidSelector(part.into()))).collect()
}

fn requirement(text: &str) -> Option<Expression> {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
    let value = |text: &str| text.trim().chars().all(is_in_name).then(|| text.trim().to_owned());
    let values = |list: &str| -> Option<BTreeSet<String>> {
        list.trim().strip_prefix('(')?.strip_suffix(')')?.split(',').map(value).collect()
    };
    if let Some(key) = text.strip_prefix('!') {
        return value(key).filter(|it| !it.is_empty()).map(Expression::DoesNotExist);
    }
    let (key, rest) = text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()));
    let (key, rest) = (Some(key.to_owned()).filter(|it| !it.is_empty())?, rest.trim_start());
    Some(if rest.is_empty() {
        Expression::Exists(key)
    } else if let Some(rest) = rest.strip_prefix("!=") {
        Expression::NotEqual(key, value(rest)?)
    } else if let Some(rest) = rest.strip_prefix("==").or(rest.strip_prefix('=')) {
        Expression::Equal(key, value(rest)?)
    } else if let Some(list) = rest.strip_prefix("notin") {
        Expression::NotIn(key, values(list)?)
    } else {
        Expression::In(key, values(rest.strip_prefix("in")?)?)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use kube::core::SelectorExt;

    use super::*;

    #[test]
    fn every_form_selects_as_kubectl_does() {
        let labels = BTreeMap::from([("tier".to_owned(), "web".to_owned()), ("a.io/lab".to_owned(), "1".to_owned())]);
        let selects = |text| selector(text).unwrap().matches(&labels);
        for text in ["", "tier=web", "tier == web, a.io/lab", "tier!=db", "tier in (db, web),!x", "x notin (a,b)"] {
            assert!(selects(text), "{text}");
        }
        for text in ["tier=db", "tier=web,x", "!tier", "tier notin (web)", "x in (a)", "tier="] {
            assert!(!selects(text), "{text}");
        }
    }

    #[test]
    fn a_part_that_cannot_be_read_selects_nothing() {
        for text in ["tier=web,", "tier web", "=web", "!", "tier in web", "tier in (a", "a=b=c", "a>1"] {
            assert!(selector(text).is_err(), "{text}");
        }
    }
}
