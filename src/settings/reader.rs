//! Reads keys of `argocd-cm`, and collects what is wrong with them.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::selector::SelectorError;
use crate::base::text::{did_you_mean, shorten};
use crate::manifest::json;
use crate::manifest::yaml::{self, YamlError};

/// A complaint can quote its input, and ends up in the status of every app.
const MAX_COMPLAINT_BYTES: usize = 400;
/// Argo CD has keys that Skiff leaves alone, so only one this close to a known key counts as misspelt.
const MAX_TYPOS: usize = 2;
const PROBLEM_PREFIX: &str = "argocd-cm key ";

/// Why a key's value has no effect, with the likely fix.
#[derive(Debug, thiserror::Error)]
pub(super) enum KeyError {
    #[error("write true or false, not {0:?}")]
    NotBoolean(String),
    #[error("{word:?} is not one of {choices}{suggestion}")]
    UnknownWord { word: String, choices: String, suggestion: String },
    #[error("write a duration such as 30s or 3m, or 0 to stop polling, not {0:?}")]
    NotInterval(String),
    #[error("its YAML cannot be read: {0}")]
    Yaml(#[from] YamlError),
    /// What the YAML should hold, and how it differs.
    #[error("write {0} ({1})")]
    Shape(&'static str, serde_json::Error),
    #[error("the labelSelector of {0}: {1}")]
    Selector(String, SelectorError),
    #[error("write group/Kind, with no version")]
    VersionInMapKey,
    #[error("write <group>_<Kind>, with one underscore and no version")]
    VersionInSplitKey,
    #[error("end the key with .<group>_<Kind>, .<Kind> or .all")]
    NoKind,
    #[error("this matches nothing; name a kind of the core group by {0} alone")]
    CoreGroup(String),
    #[error("write a map with health.lua or ignoreDifferences")]
    CustomizationNotMap,
    #[error("write the script as text, after `health.lua: |`")]
    ScriptNotText,
    #[error("the pointer {0:?} matches nothing; write it like /spec/replicas")]
    RelativePointer(String),
    #[error("the pointer {pointer} matches nothing; write {escaped}")]
    UnescapedPointer { pointer: String, escaped: String },
}

/// The data of `argocd-cm`, the keys that were asked for, and what is wrong with their values.
pub(super) struct Reader<'a> {
    pub config: &'a BTreeMap<String, String>,
    pub known_keys: Vec<&'static str>,
    complaints: BTreeMap<String, String>,
    pub blocking_problems: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(config: &'a BTreeMap<String, String>) -> Self {
        Self { config, known_keys: Vec::new(), complaints: BTreeMap::new(), blocking_problems: Vec::new() }
    }

    /// The key's text, unless it is absent or blank.
    pub fn text(&mut self, key: &'static str) -> Option<&'a str> {
        self.known_keys.push(key);
        self.config.get(key).map(String::as_str).filter(|text| !text.trim().is_empty())
    }

    /// Reads a key whose default is a safe guess.
    pub fn parsed<T>(&mut self, key: &'static str, parse: impl FnOnce(&str) -> Result<T, KeyError>) -> Option<T> {
        parse(self.text(key)?).map_err(|complaint| self.complain(key, complaint.to_string())).ok()
    }

    /// Reads a key that limits what Skiff may touch, so that no guess is safe: a bad value blocks all syncs.
    pub fn critical<T>(&mut self, key: &'static str, parse: impl FnOnce(&str) -> Result<T, KeyError>) -> Option<T> {
        let value = self.parsed(key, parse);
        if let Some(complaint) = self.complaints.get_mut(key) {
            complaint.push_str("; nothing is synced until this is corrected");
            self.blocking_problems.push(problem(key, complaint));
        }
        value
    }

    /// Only the first complaint about a key is kept.
    pub fn complain(&mut self, key: &str, mut complaint: String) {
        shorten(&mut complaint, MAX_COMPLAINT_BYTES);
        self.complaints.entry(key.to_owned()).or_insert(complaint);
    }

    /// The complaints so far, and the keys that look like a misspelling of one that was read.
    pub fn problems(&self) -> impl Iterator<Item = String> {
        let misspelt = self.config.keys().filter_map(|key| {
            let meant = self.meant_by(key)?;
            Some(problem(key, &format!("no such setting exists; did you mean {meant}?")))
        });
        self.complaints.iter().map(|(key, complaint)| problem(key, complaint)).chain(misspelt)
    }

    fn meant_by(&self, key: &str) -> Option<&'static str> {
        let similar = self.known_keys.iter().filter(|known| known.len().abs_diff(key.len()) <= MAX_TYPOS);
        let typos = |known: &str| strsim::osa_distance(&key.to_lowercase(), &known.to_lowercase());
        let (count, nearest) = similar.map(|known| (typos(known), *known)).min()?;
        (count <= MAX_TYPOS && nearest != key).then_some(nearest)
    }
}

fn problem(key: &str, complaint: &str) -> String {
    format!("{PROBLEM_PREFIX}{key}: {complaint}")
}

/// The key that one of the settings' problems is about, unless it is about a Secret.
pub fn key_of_problem(problem: &str) -> Option<&str> {
    Some(problem.strip_prefix(PROBLEM_PREFIX)?.split_once(':')?.0)
}

/// The spellings that Go accepts.
pub(super) fn boolean(text: &str) -> Result<bool, KeyError> {
    match text.trim() {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        other => Err(KeyError::NotBoolean(other.into())),
    }
}

/// The value that `word` names.
pub(super) fn one_of<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, KeyError> {
    let found = choices.iter().find(|(name, _)| *name == word);
    let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>();
    found.map(|(_, value)| *value).ok_or_else(|| not_among(word, &names()))
}

/// The complaint about an unknown word.
pub(super) fn not_among(word: &str, names: &[&str]) -> KeyError {
    let suggestion = did_you_mean(word, names.iter().copied());
    KeyError::UnknownWord { word: word.into(), choices: names.join(", "), suggestion }
}

/// Reads YAML text. `shape` says what it should hold, for the complaint.
pub(super) fn from_yaml<T: DeserializeOwned + Default>(text: &str, shape: &'static str) -> Result<T, KeyError> {
    from_value(yaml::parse(text)?, shape)
}

/// As in Go, a null is the same as an absent field.
pub(super) fn from_value<T: DeserializeOwned + Default>(mut value: Value, shape: &'static str) -> Result<T, KeyError> {
    json::drop_null_fields(&mut value, &[]);
    let read = serde_json::from_value::<Option<T>>(value);
    read.map(Option::unwrap_or_default).map_err(|error| KeyError::Shape(shape, error))
}

#[cfg(test)]
mod tests {
    use crate::settings::Settings;

    #[test]
    fn a_misspelt_key_is_named_with_its_fix() {
        assert_eq!(
            Settings::of(&[("resource.exclusion", "[]")]).problems,
            ["argocd-cm key resource.exclusion: no such setting exists; did you mean resource.exclusions?"]
        );
    }

    #[test]
    fn other_keys_of_argo_cd_are_no_problem() {
        let keys = ["timeout.hard.reconciliation", "timeout.reconciliation.jitter", "admin.enabled", "url"];
        assert_eq!(Settings::of(&keys.map(|key| (key, "0"))).problems, [""; 0]);
    }

    #[test]
    fn yaml_may_hold_only_comments_or_null_fields_and_end_lines_with_crlf() {
        for text in ["# none yet\n", "- kinds: [Secret]\r\n  clusters:\r\n"] {
            assert_eq!(Settings::of(&[("resource.exclusions", text)]).problems, [""; 0], "{text}");
        }
    }

    #[test]
    fn a_long_bad_value_gives_a_short_problem() {
        let settings = Settings::of(&[("cluster.inClusterEnabled", &"x".repeat(100_000))]);
        assert!(settings.problems[0].len() < 600);
    }
}
