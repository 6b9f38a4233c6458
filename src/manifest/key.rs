//! What names a kind, and what names an object.

use std::fmt;
use std::sync::Arc;

/// A kind in one version of its API.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gvk {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Gvk {
    pub fn new(group: &str, version: &str, kind: &str) -> Self {
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }
}

impl fmt::Display for Gvk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}, Kind={}", self.group, self.version, self.kind)
    }
}

/// Group, kind, namespace and name. It sorts and prints as `group/kind/namespace/name`, and is cheap to clone.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    text: Arc<str>,
    /// Where kind, namespace and name begin. A bad manifest may hold slashes of its own.
    starts: [u32; 3],
}

impl Key {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        let kind_at = group.len() + 1;
        let namespace_at = kind_at + kind.len() + 1;
        let starts = [kind_at, namespace_at, namespace_at + namespace.len() + 1].map(|at| at as u32);
        Self { text: [group, kind, namespace, name].join("/").into(), starts }
    }

    pub fn group(&self) -> &str {
        &self.text[..self.start(0) - 1]
    }

    pub fn kind(&self) -> &str {
        &self.text[self.start(0)..self.start(1) - 1]
    }

    /// Empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        &self.text[self.start(1)..self.start(2) - 1]
    }

    pub fn name(&self) -> &str {
        &self.text[self.start(2)..]
    }

    fn start(&self, part: usize) -> usize {
        self.starts[part] as usize
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    pub fn is_namespace(&self) -> bool {
        self.is("", "Namespace")
    }

    pub fn is_secret(&self) -> bool {
        self.is("", "Secret")
    }

    pub fn is_crd(&self) -> bool {
        self.is("apiextensions.k8s.io", "CustomResourceDefinition")
    }

    pub fn is_application(&self) -> bool {
        self.is("argoproj.io", "Application")
    }

    pub fn is_project(&self) -> bool {
        self.is("argoproj.io", "AppProject")
    }

    pub fn is_set(&self) -> bool {
        self.is("argoproj.io", "ApplicationSet")
    }

    /// Whether objects of this kind hold a user's data, or the objects that do.
    pub fn is_storage(&self) -> bool {
        self.is_crd()
            || (self.group().is_empty()
                && matches!(self.kind(), "Namespace" | "PersistentVolumeClaim" | "PersistentVolume"))
    }

    pub fn with_namespace(&self, namespace: &str) -> Self {
        Self::new(self.group(), self.kind(), namespace, self.name())
    }

    /// For people: `Deployment prod/web`, or `Namespace prod`.
    pub fn describe(&self) -> String {
        match self.namespace() {
            "" => format!("{} {}", self.kind(), self.name()),
            namespace => format!("{} {namespace}/{}", self.kind(), self.name()),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_survive_slashes_of_their_own() {
        let key = Key::new("", "Config/Map", "a/b", "c/d");
        assert_eq!((key.group(), key.kind(), key.namespace(), key.name()), ("", "Config/Map", "a/b", "c/d"));
        assert_ne!(Key::new("", "K", "a/b", "c"), Key::new("", "K", "a", "b/c"));
    }
}
