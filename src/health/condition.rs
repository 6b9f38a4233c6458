//! Status conditions, and the tables that turn them into a verdict.

use serde_json::Value;

use super::Health;
use crate::api::HealthStatus;
use crate::manifest::json::{items, text};

/// One entry of a list of conditions. What is absent, or of the wrong type, is empty.
#[derive(Clone, Copy)]
pub struct Condition<'a> {
    pub kind: &'a str,
    pub status: &'a str,
    pub reason: &'a str,
    pub message: &'a str,
    observed_generation: Option<i64>,
}

impl<'a> Condition<'a> {
    fn read(value: &'a Value) -> Self {
        Self {
            kind: text(value, "/type"),
            // Early Keycloak operators write a boolean.
            status: match value["status"] {
                Value::Bool(true) => "True",
                Value::Bool(false) => "False",
                _ => text(value, "/status"),
            },
            reason: text(value, "/reason"),
            message: text(value, "/message"),
            observed_generation: value["observedGeneration"].as_i64(),
        }
    }

    /// Whether the status is `True`. One that is not may be `Unknown` as well as `False`.
    pub fn is_true(self) -> bool {
        self.status == "True"
    }

    /// Whether it is known to describe another generation of the object.
    pub fn is_outdated(self, object: &Value) -> bool {
        let generation = object["metadata"]["generation"].as_i64();
        self.observed_generation.zip(generation).is_some_and(|(observed, current)| observed != current)
    }

    /// A verdict with this condition's message.
    pub fn gives(self, status: HealthStatus) -> Health {
        Health::new(status, self.message)
    }

    /// Like [`Self::gives`], with a message to use if the condition has none.
    pub fn gives_or(self, status: HealthStatus, fallback: &str) -> Health {
        Health::new(status, if self.message.is_empty() { fallback } else { self.message })
    }
}

/// A condition's type and status, and the health that they mean.
pub type Rule = (&'static str, &'static str, HealthStatus);

/// A list of conditions.
#[derive(Clone, Copy)]
pub struct Conditions<'a>(pub &'a [Value]);

impl<'a> Conditions<'a> {
    /// An object's `status.conditions`.
    pub fn of(object: &'a Value) -> Self {
        Self::within(&object["status"])
    }

    /// The `conditions` of a part of a status, such as a listener.
    pub fn within(part: &'a Value) -> Self {
        Self(items(part, "/conditions"))
    }

    /// Whether nothing has been reported.
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// The conditions in the order of the list.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Condition<'a>> {
        self.0.iter().map(Condition::read)
    }

    /// The first of this type.
    pub fn get(self, kind: &str) -> Option<Condition<'a>> {
        self.iter().find(|condition| condition.kind == kind)
    }

    /// The first of this type and status.
    pub fn with(self, kind: &str, status: &str) -> Option<Condition<'a>> {
        self.iter().find(|condition| condition.kind == kind && condition.status == status)
    }
}

/// Whether `status.observedGeneration` is known to trail the spec.
pub fn is_behind(object: &Value) -> bool {
    let generations = object["status"]["observedGeneration"].as_i64().zip(object["metadata"]["generation"].as_i64());
    generations.is_some_and(|(observed, current)| observed < current)
}

/// The first condition of this type and status, unless it describes an earlier spec.
pub fn current<'a>(object: &'a Value, kind: &str, status: &str) -> Option<Condition<'a>> {
    Conditions::of(object).with(kind, status).filter(|found| !is_behind(object) && !found.is_outdated(object))
}

/// The verdict on an object of which its operator has said nothing that counts.
pub fn unreported(object: &Value) -> Health {
    Health::new(HealthStatus::Progressing, format!("Waiting for {}", text(object, "/kind")))
}

/// The verdict of the first rule that a condition meets; until one does, Progressing with the message `waiting`.
/// A failure of an earlier spec does not count, or it would fail the sync that mends it.
pub fn by_rules(object: &Value, rules: &[Rule], waiting: &str) -> Health {
    let met = rules.iter().find_map(|&(kind, status, health)| match health {
        HealthStatus::Degraded => Some(current(object, kind, status)?.gives(health)),
        _ => Some(Conditions::of(object).with(kind, status)?.gives(health)),
    });
    met.unwrap_or_else(|| Health::new(HealthStatus::Progressing, waiting))
}

/// The verdict of the first rule that a condition about the present spec meets.
pub fn by_current_rules(object: &Value, rules: &[Rule]) -> Health {
    let met = rules.iter().find_map(|&(kind, status, health)| Some(current(object, kind, status)?.gives(health)));
    met.unwrap_or_else(|| unreported(object))
}
