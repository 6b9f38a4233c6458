//! Telling whether a sync would still apply what a page showed.

use data_encoding::HEXLOWER;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::api::Application;
use crate::explain::preview::{Change, ObjectDiff, Preview};

/// A preview, and the digest that a sync may send back as `seen`.
#[derive(Serialize)]
pub struct Digested {
    #[serde(flatten)]
    preview: Preview,
    digest: String,
}

impl Digested {
    pub fn new(app: &Application, preview: Preview) -> Self {
        Self { digest: digest(app, &preview), preview }
    }
}

/// The same on every replica. It leaves out live values, which may keep moving while the person reads.
pub fn digest(app: &Application, preview: &Preview) -> String {
    let mut diffs: Vec<&ObjectDiff> = preview.diffs.iter().collect();
    diffs.sort_by_key(|diff| &diff.object);
    let mut hash = Sha256::new();
    hash.update(json!([preview.revisions, app.spec.all_sources(), app.spec.destination]).to_string());
    for diff in diffs {
        hash.update(json!([diff.object, diff.change, desired_side(diff)]).to_string());
    }
    HEXLOWER.encode(&hash.finalize()[..16])
}

fn desired_side(diff: &ObjectDiff) -> Value {
    match diff.change {
        Change::Create => json!(diff.patch),
        Change::Update => diff.fields.iter().map(|field| json!([field.pointer, field.desired])).collect(),
        Change::Prune => Value::Null,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diff::compare::differences;
    use crate::manifest::Key;
    use crate::sync::sample::app;

    fn digest_of(revision: &str, path: &str, live: &str, desired: &str) -> String {
        let [live, desired] = [live, desired].map(|value| json!({"kind": "ConfigMap", "data": {"key": value}}));
        let paths = differences(&desired, &live, &[]);
        let diff = ObjectDiff::update(
            &Default::default(),
            &Key::new("", "ConfigMap", "", "a"),
            &live,
            &live,
            &desired,
            &paths,
        );
        let app = app(json!({"spec": {"source": {"repoURL": "https://git.example/a", "path": path}}}));
        digest(&app, &Preview { revisions: vec![revision.into()], diffs: vec![diff], ..Preview::default() })
    }

    #[test]
    fn the_digest_follows_what_would_be_applied_and_not_what_it_replaces() {
        let seen = digest_of("1", "app", "old", "new");
        assert_eq!(seen, digest_of("1", "app", "edited", "new"));
        assert_ne!(seen, digest_of("2", "app", "old", "new"));
        assert_ne!(seen, digest_of("1", "other", "old", "new"));
        assert_ne!(seen, digest_of("1", "app", "old", "newer"));
    }
}
