//! ApplicationSets: from generators and a template to Applications, and what to change so that those exist.
//!
//! `generators` yield parameters, `render` makes an Application of each set of them, `plan` and `update` compare
//! those with the live ones, `guard` holds back deletions, and `status` reports. Values in, values out.

mod error;
pub mod forge_query;
mod generators;
pub mod guard;
mod limits;
mod params;
pub mod plan;
mod query;
mod render;
pub mod status;
pub mod template;
pub mod update;

pub use generators::{asks_forge, has_templated_forge, requeue_interval, unsupported_provider};
pub use query::{Listing, Listings, Patterns, Query, Wanted};
pub use render::{Generated, generate};

use crate::base::mask::Masker;
use crate::base::text;

/// The annotation that makes a set ask Git and its forges at once.
pub const REFRESH: &str = "argocd.argoproj.io/application-set-refresh";

const MAX_MESSAGE_BYTES: usize = 4000;

/// Why a set's Applications are not as it says.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
}

/// The stage that failed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    Generation,
    Template,
    Validation,
    Create,
    Update,
    Delete,
}

impl Reason {
    /// A failure of this stage. The URLs that it names lose their logins and queries.
    pub fn because(self, message: impl ToString) -> Failure {
        let mut message = Masker::default().text(&message.to_string());
        text::shorten(&mut message, MAX_MESSAGE_BYTES);
        Failure { reason: self, message }
    }

    /// One failure that stands for all these messages, if there are any.
    pub fn summary(self, messages: &[String]) -> Option<Failure> {
        Some(match messages.split_last()? {
            (only, []) => self.because(only),
            (last, others) => self.because(format!("{last} (and {} more)", others.len())),
        })
    }

    /// Whether it is unknown which Applications are wanted, so that none may be touched.
    pub fn stops_the_pass(self) -> bool {
        matches!(self, Self::Generation | Self::Template)
    }
}

/// Values for unit tests.
#[cfg(test)]
pub(crate) mod sample {
    use serde_json::{Value, json};

    use crate::api::{ApplicationSet, IN_CLUSTER_SERVER};

    /// The set `all`, after a merge patch of its spec.
    pub fn set(patch: Value) -> ApplicationSet {
        let app = json!({"project": "default", "destination": {"server": IN_CLUSTER_SERVER, "namespace": "prod"}});
        let mut spec = json!({"generators": [], "template": {"metadata": {"name": "{{name}}"}, "spec": app}});
        json_patch::merge(&mut spec, &patch);
        let metadata = json!({"name": "all", "namespace": "argocd", "uid": "1"});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_shows_no_login() {
        let failure = Reason::Validation.because("https://me:hush@host/a is not valid");
        assert_eq!(failure.message, "https://***@host/a is not valid");
    }
}
