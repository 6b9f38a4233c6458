//! An object that a delete would take, as people are told of it. It is stored, and part of the JSON output.

use serde::{Deserialize, Serialize};

use super::Approves;
use super::fact::Data;
use crate::manifest::Key;

/// An object that a delete would take.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Loss {
    pub group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Empty for the cluster on which the delete is made.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cluster: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data: Option<Data>,
    /// The deleted object that it goes with, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub through: Option<String>,
    /// The app that tracks an object which goes with another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app: Option<String>,
}

impl From<&Key> for Loss {
    fn from(key: &Key) -> Self {
        let [group, kind, namespace, name] = [key.group(), key.kind(), key.namespace(), key.name()].map(str::to_owned);
        Self { group, kind, namespace, name, data: key.is_storage().then_some(Data::Storage), ..Self::default() }
    }
}

impl Loss {
    pub fn key(&self) -> Key {
        Key::new(&self.group, &self.kind, &self.namespace, &self.name)
    }

    /// What is neither data nor any app's needs no approval of its own: such things come and go all the time.
    pub fn is_agreed(&self, approves: Approves) -> bool {
        (self.through.is_some() && self.data.is_none() && self.app.is_none()) || approves(self)
    }

    /// Its kind and name, and its cluster if that is another.
    pub fn title(&self) -> String {
        let title = self.key().describe();
        if self.cluster.is_empty() { title } else { format!("{title} on {}", self.cluster) }
    }

    /// With all that is known of it.
    pub fn describe(&self) -> String {
        let remark = self.data.and_then(Data::remark).map(|it| format!(" ({it})")).unwrap_or_default();
        let through = self.through.as_ref().map(|it| format!(" along with {it}")).unwrap_or_default();
        format!("{}{remark}{through}", self.title())
    }

    /// Data first, then what is deleted by name. Each object stays once.
    pub fn sort(losses: &mut Vec<Self>) {
        let mut seen = std::collections::HashSet::new();
        losses.retain(|it| seen.insert((it.cluster.clone(), it.key())));
        losses.sort_by_cached_key(|it| (it.data.is_none(), it.through.is_some(), it.cluster.clone(), it.key()));
    }
}
