//! The projects whose rules other projects inherit.

use std::collections::BTreeMap;

use kube::core::{Selector, SelectorExt};
use serde::Deserialize;

use super::reader::{KeyError, from_yaml};
use super::selector::StrictSelector;

/// A project whose rules are added to those of each project that it selects.
#[derive(Clone, Debug, PartialEq)]
pub struct GlobalProject {
    /// The AppProject that holds the rules.
    pub name: String,
    selector: Selector,
}

impl GlobalProject {
    /// Whether a project with these labels inherits from this one.
    pub fn selects(&self, labels: &BTreeMap<String, String>) -> bool {
        self.selector.matches(labels)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Entry {
    project_name: String,
    #[serde(default)]
    label_selector: StrictSelector,
}

pub(super) fn parse(text: &str) -> Result<Vec<GlobalProject>, KeyError> {
    let entries: Vec<Entry> = from_yaml(text, "a list of entries with projectName and labelSelector")?;
    let compile = |Entry { project_name: name, label_selector }| {
        let selector = label_selector.compile().map_err(|error| KeyError::Selector(name.clone(), error))?;
        Ok(GlobalProject { name, selector })
    };
    entries.into_iter().map(compile).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::{Settings, string_map};

    #[test]
    fn a_selector_picks_by_label_and_an_absent_one_picks_all() {
        let text = "
- projectName: strict
  labelSelector:
    matchExpressions: [{key: tier, operator: In, values: [prod]}]
- projectName: common
";
        let projects = parse(text).unwrap();
        let selected = |tier| projects.iter().filter(move |global| global.selects(&string_map(&[("tier", tier)])));
        assert_eq!(selected("prod").count(), 2);
        assert_eq!(selected("test").map(|global| global.name.as_str()).collect::<Vec<_>>(), ["common"]);
    }

    #[test]
    fn an_unreadable_entry_stops_syncs() {
        for text in [
            "- labelSelector: {}",
            "- {projectName: a, labelSelector: {matchLabel: {tier: prod}}}",
            "- {projectName: a, labelSelector: {matchExpressions: [{key: tier, operator: Is}]}}",
        ] {
            assert_eq!(Settings::of(&[("globalProjects", text)]).unsafe_to_sync.len(), 1, "{text}");
        }
    }
}
