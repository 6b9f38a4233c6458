//! The age identities that decrypt SOPS files, and whose apps may use them.

use std::collections::BTreeMap;

/// Never to be shown.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct AgeKeys(Vec<Key>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    identity: String,
    /// Without one, it serves every project.
    project: Option<String>,
}

impl AgeKeys {
    /// Those of the Secrets with these values.
    pub(super) fn of<'a>(secrets: impl IntoIterator<Item = &'a BTreeMap<String, String>>) -> Self {
        let mut keys = Self::default();
        secrets.into_iter().for_each(|data| keys.add(data));
        keys
    }

    /// Adds the identities on any line of a Secret's values. Its key `project` limits them.
    pub(super) fn add(&mut self, data: &BTreeMap<String, String>) {
        let project = data.get("project").map(|name| name.trim()).filter(|name| !name.is_empty());
        let lines = data.values().flat_map(|text| text.lines()).map(str::trim);
        let identities = lines.filter(|line| line.starts_with("AGE-SECRET-KEY-"));
        self.0.extend(identities.map(|it| Key { identity: it.to_owned(), project: project.map(str::to_owned) }));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The identities that the apps of a project may use.
    pub fn for_project(&self, project: &str) -> Vec<String> {
        let usable = self.0.iter().filter(|key| key.project.as_deref().is_none_or(|own| own == project));
        usable.map(|key| key.identity.clone()).collect()
    }
}
