//! The Secrets that declare repositories, clusters and SOPS keys.

use std::collections::BTreeMap;
use std::fmt;

use super::reader::not_among;

/// The label that says what a Secret declares.
pub const SECRET_TYPE_LABEL: &str = "argocd.argoproj.io/secret-type";

pub(super) const REPOSITORY: &str = "repository";
pub(super) const REPO_CREDS: &str = "repo-creds";
pub(super) const CLUSTER: &str = "cluster";
pub(super) const SOPS_AGE: &str = "sops-age";
const OWN_TYPES: [&str; 4] = [REPOSITORY, REPO_CREDS, CLUSTER, SOPS_AGE];
/// Argo CD uses these for pushing commits and for ApplicationSet generators.
const OTHER_TYPES: [&str; 3] = ["repository-write", "repo-write-creds", "scm-creds"];

/// A Secret of the control namespace that carries [`SECRET_TYPE_LABEL`].
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct LabelledSecret {
    pub name: String,
    /// The label's value.
    pub secret_type: String,
    /// The decoded values.
    pub data: BTreeMap<String, String>,
    pub labels: BTreeMap<String, String>,
    /// Without last-applied, which repeats the values.
    pub annotations: BTreeMap<String, String>,
}

impl fmt::Debug for LabelledSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, secret_type, .. } = self;
        f.debug_struct("LabelledSecret").field("name", name).field("secret_type", secret_type).finish_non_exhaustive()
    }
}

impl LabelledSecret {
    /// A value that is not empty, without the line end that `echo` and editors add.
    pub fn value(&self, key: &str) -> Option<&str> {
        self.data.get(key).map(|value| value.trim_end_matches(['\r', '\n'])).filter(|value| !value.is_empty())
    }

    /// Whether it declares one repository, and not a prefix of many.
    pub fn is_repository(&self) -> bool {
        self.secret_type == REPOSITORY
    }

    /// Why the Secret has no effect.
    pub(super) fn problem(&self) -> Option<String> {
        let lacks = |key: &str| self.value(key).is_none().then(|| format!("add the key {key}"));
        let complaint = match self.secret_type.as_str() {
            REPOSITORY | REPO_CREDS => lacks("url")?,
            CLUSTER => lacks("server")?,
            SOPS_AGE if AgeKeys::of([&self.data]).0.is_empty() => "add a line that starts with AGE-SECRET-KEY-".into(),
            SOPS_AGE => return None,
            other if OTHER_TYPES.contains(&other) => return None,
            other => format!("its label {SECRET_TYPE_LABEL}: {}", not_among(other, &OWN_TYPES)),
        };
        Some(format!("Secret {} is ignored: {complaint}", self.name))
    }

    /// A Secret with these values.
    #[cfg(test)]
    pub(crate) fn of(name: &str, secret_type: &str, data: &[(&str, &str)]) -> Self {
        Self { name: name.into(), secret_type: secret_type.into(), data: super::string_map(data), ..Self::default() }
    }
}

/// The age identities that decrypt SOPS files, and whose apps may use them. Never to be shown.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct AgeKeys(Vec<AgeKey>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct AgeKey {
    identity: String,
    /// Without one, it serves every project.
    project: Option<String>,
}

impl AgeKeys {
    /// The identities in the data of these Secrets.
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
        self.0.extend(identities.map(|it| AgeKey { identity: it.to_owned(), project: project.map(str::to_owned) }));
    }

    /// The identities that the apps of a project may use.
    pub fn for_project(&self, project: &str) -> Vec<String> {
        let usable = self.0.iter().filter(|key| key.project.as_deref().is_none_or(|own| own == project));
        usable.map(|key| key.identity.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_prints_no_data() {
        let printed = format!("{:?}", LabelledSecret::of("git", REPOSITORY, &[("password", "hunter2")]));
        assert!(printed.contains("git") && !printed.contains("hunter2"));
    }

    #[test]
    fn a_secret_with_no_effect_is_named_with_its_fix() {
        let problem = |secret_type| LabelledSecret::of("git", secret_type, &[("server", "x")]).problem();
        assert_eq!(problem(REPOSITORY).unwrap(), "Secret git is ignored: add the key url");
        assert!(problem("repo-cred").unwrap().ends_with("did you mean repo-creds?"));
        assert!(problem(SOPS_AGE).unwrap().contains("AGE-SECRET-KEY-"));
        assert_eq!((problem(CLUSTER), problem("scm-creds")), (None, None));
    }
}
