//! An `ignoreDifferences` customization.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::error::KeyError;
use super::reader::{from_value, from_yaml, not_among};

const FIELDS: [&str; 3] = ["jsonPointers", "jqPathExpressions", "managedFieldsManagers"];
const SHAPE: &str = "a map with the lists jsonPointers, jqPathExpressions or managedFieldsManagers";

/// Fields of one kind whose live value may differ from Git's, in every app.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IgnoreRule {
    /// Fields by JSON pointer.
    pub json_pointers: Vec<String>,
    /// Fields by jq path.
    pub jq_path_expressions: Vec<String>,
    /// Field managers whose edits are trusted.
    pub managed_fields_managers: Vec<String>,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

impl IgnoreRule {
    /// Reads the rule from a map, or from YAML text that holds one.
    pub(super) fn parse(written: &Value) -> Result<Self, KeyError> {
        match written {
            Value::String(text) => from_yaml(text, SHAPE),
            other => from_value(other.clone(), SHAPE),
        }
    }

    /// The first part of the rule that has no effect.
    pub(super) fn flaw(&self) -> Option<KeyError> {
        let unknown_field = self.unknown.keys().next().map(|name| not_among(name, &FIELDS));
        unknown_field.or_else(|| self.json_pointers.iter().map(String::as_str).find_map(pointer_flaw))
    }
}

fn pointer_flaw(pointer: &str) -> Option<KeyError> {
    if !pointer.starts_with('/') {
        return Some(KeyError::RelativePointer(pointer.into()));
    }
    ["/metadata/labels/", "/metadata/annotations/"].into_iter().find_map(|map| {
        let (before, name) = pointer.split_once(map).filter(|(_, name)| name.contains('/'))?;
        let escaped = format!("{before}{map}{}", name.replace('/', "~1"));
        Some(KeyError::UnescapedPointer { pointer: pointer.into(), escaped })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(text: &str) -> IgnoreRule {
        IgnoreRule::parse(&text.into()).unwrap()
    }

    #[test]
    fn a_misspelt_list_is_named_and_the_others_still_count() {
        let rule = rule("jsonPointer: [/a]\nmanagedFieldsManagers: [hpa]");
        assert_eq!(rule.managed_fields_managers, ["hpa"]);
        assert!(rule.flaw().unwrap().to_string().ends_with("did you mean jsonPointers?"));
    }

    #[test]
    fn a_pointer_that_cannot_match_is_named_with_its_fix() {
        let flaw = |pointer| rule(&format!("jsonPointers: [{pointer}]")).flaw().map(|it| it.to_string());
        assert!(flaw("spec.replicas").unwrap().contains("like /spec/replicas"));
        assert!(flaw("/metadata/labels/example.com/zone").unwrap().ends_with("/metadata/labels/example.com~1zone"));
        assert_eq!(flaw("/metadata/labels/example.com~1zone"), None);
    }
}
