//! The rules of a sync: when one starts, what it does next, and how it ends. Values in, values out.

pub mod approval;
pub mod auto;
pub mod auto_rollback;
pub mod cascade;
pub mod dependencies;
pub mod fights;
pub mod gate;
pub mod guard;
pub mod hooks;
pub mod inventory;
pub mod lint;
pub mod method;
pub mod operation;
pub mod options;
pub mod parent;
pub mod pause;
pub mod plan;
pub mod prerequisites;
pub mod progress;
pub mod questions;
pub mod retry;
pub mod rollback;
pub mod run_mark;
pub mod size;
pub mod status;
pub mod step;
pub mod summary;

/// Values for unit tests.
#[cfg(test)]
pub(crate) mod sample {
    use std::collections::BTreeMap;

    use serde_json::{Value, json};

    use super::inventory::Inventory;
    use crate::api::Application;
    use crate::diff::tracking;
    use crate::manifest::Object;
    use crate::settings::Tracking;

    /// The object as the app `web` would have written it.
    pub fn tracked(object: &Object) -> Object {
        let mut value = object.value();
        tracking::stamp(&mut value, object.key(), "web", "prod", &Tracking::default());
        value["metadata"]["uid"] = object.key().to_string().into();
        Object::new(&value).unwrap()
    }

    /// The inventory of the app `web`, which tracks all of `live`.
    pub fn inventory(targets: &[Object], live: &[Object]) -> Inventory {
        let live: BTreeMap<_, _> = live.iter().map(|it| (it.key().clone(), tracked(it))).collect();
        Inventory::new(targets, live, "web", &Tracking::default(), |_| true)
    }

    /// The app `web`, after a merge patch.
    pub fn app(patch: Value) -> Application {
        let mut app = json!({
            "metadata": {"name": "web", "namespace": "argocd"},
            "spec": {"project": "default", "destination": {"namespace": "prod"}, "source": {"repoURL": "file:///r"}},
        });
        json_patch::merge(&mut app, &patch);
        serde_json::from_value(app).unwrap()
    }
}
