//! What the journal says of one sync, heal or request.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::Phase;
use crate::base::Time;
use crate::explain::report::ObjectRef;

/// One thing that was done to an app. All its text was masked before it was stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// Names the entry within its journal.
    pub id: String,
    /// When it began.
    pub at: Time,
    pub kind: Kind,
    pub by: String,
    /// One for each source.
    pub revisions: Vec<String>,
    /// `None` for what is no sync, and for a sync whose end is not recorded.
    pub outcome: Option<Phase>,
    pub note: String,
    pub changes: Vec<ObjectChange>,
    /// How many more objects were changed than are listed.
    pub more: usize,
}

/// What an entry is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Sync,
    Heal,
    Rollback,
    Pause,
    Resume,
    Approval,
    /// A person's action on an object, such as a restart.
    Action,
}

/// One write to one object.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ObjectChange {
    pub object: ObjectRef,
    pub change: Change,
    /// Only an update has any.
    pub fields: Vec<FieldChange>,
    /// How many more fields were changed than are listed.
    pub more: usize,
    /// The JSON patch that brings back a hand edit which this write overwrote.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch: Option<json_patch::Patch>,
    /// `patch` as a kubectl command. It is made on reading, so that an edit of the ConfigMap cannot plant a command.
    #[serde(skip_deserializing)]
    pub undo: Option<String>,
}

/// What a write did to an object. Those that explain the most come first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Change {
    #[default]
    Update,
    Delete,
    Create,
}

/// One field's value before and after a write. `None` is a field that was not there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FieldChange {
    pub pointer: String,
    pub old: Option<Value>,
    pub new: Option<Value>,
    /// The field manager that had set the old value, unless that was Skiff.
    pub manager: Option<String>,
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Sync => "Sync",
            Self::Heal => "Heal",
            Self::Rollback => "Rollback",
            Self::Pause => "Pause",
            Self::Resume => "Resume",
            Self::Approval => "Approval",
            Self::Action => "Action",
        }
    }

    /// Whether it runs as an operation, and so has an outcome.
    pub fn is_operation(self) -> bool {
        matches!(self, Self::Sync | Self::Heal | Self::Rollback)
    }
}

impl Change {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Update => "changed",
            Self::Delete => "deleted",
            Self::Create => "created",
        }
    }
}

impl FieldChange {
    /// The old and the new value for people: text without quotes, and anything else as JSON.
    pub fn shown(&self) -> [String; 2] {
        [&self.old, &self.new].map(|value| match value {
            None => "nothing".into(),
            Some(Value::String(text)) if !text.is_empty() => text.clone(),
            Some(other) => other.to_string(),
        })
    }
}
