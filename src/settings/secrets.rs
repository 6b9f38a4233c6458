//! The Secrets that declare repositories, clusters and SOPS keys.

use std::collections::BTreeMap;
use std::fmt;

use super::AgeKeys;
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
    /// The Secret's name.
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
            SOPS_AGE if AgeKeys::of([&self.data]).is_empty() => "add a line that starts with AGE-SECRET-KEY-".into(),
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
