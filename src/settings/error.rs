//! What can be wrong with a key of `argocd-cm`.

use super::selector::SelectorError;
use crate::manifest::yaml::YamlError;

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
