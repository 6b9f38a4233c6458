//! The parts of an Application that an edit may set.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::{Application, ApplicationSpec, StringMap, same_sources};
use crate::manifest::annotation::{LAST_APPLIED, REFRESH, STORED_ON_APPS};
use crate::manifest::patch::Patch;
use crate::sync::cascade::{self, Stage};

/// What a person declares of an app. It has no place for an operation, a status or an owner.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Draft {
    pub labels: StringMap,
    pub annotations: StringMap,
    pub finalizers: Vec<String>,
    #[serde(skip)]
    pub spec: ApplicationSpec,
}

/// These record requests that need rights of their own, or are not shown and so cannot be sent back.
fn is_reserved(annotation: &str) -> bool {
    STORED_ON_APPS.contains(&annotation) || [REFRESH, LAST_APPLIED].contains(&annotation)
}

impl Draft {
    pub fn of(app: &Application) -> Self {
        Self {
            labels: app.metadata.labels.clone().unwrap_or_default(),
            annotations: app.metadata.annotations.clone().unwrap_or_default(),
            finalizers: app.finalizers().to_vec(),
            spec: app.spec.clone(),
        }
    }

    /// The app as it would be. Reserved annotations keep their stored values.
    pub(super) fn applied_to(self, stored: &Application) -> Application {
        let Self { labels, mut annotations, finalizers, spec } = self;
        annotations.retain(|name, _| !is_reserved(name));
        annotations.extend(Self::of(stored).annotations.into_iter().filter(|(name, _)| is_reserved(name)));
        let mut app = Application { metadata: stored.metadata.clone(), spec, ..Application::default() };
        app.metadata.labels = Some(labels).filter(|it| !it.is_empty());
        app.metadata.annotations = Some(annotations).filter(|it| !it.is_empty());
        app.metadata.finalizers = Some(finalizers).filter(|it| !it.is_empty());
        app
    }

    /// For an upsert, which leaves the labels and annotations of others, and the finalizers of delete hooks.
    pub(super) fn over(mut self, stored: &Application) -> Self {
        let Self { mut labels, mut annotations, .. } = Self::of(stored);
        labels.append(&mut self.labels);
        annotations.append(&mut self.annotations);
        for (name, stage) in cascade::stages(stored) {
            if !matches!(stage, Stage::Cascade(_)) && !self.finalizers.iter().any(|it| it == name) {
                self.finalizers.push(name.into());
            }
        }
        Self { labels, annotations, ..self }
    }

    /// Whether the app already has all that this declares.
    pub(super) fn is_met_by(&self, stored: &Application) -> bool {
        let had = Self::of(stored);
        let rest = |spec: &ApplicationSpec| ApplicationSpec {
            project: spec.project_name().into(),
            source: None,
            sources: Vec::new(),
            ..spec.clone()
        };
        rest(&self.spec) == rest(&had.spec)
            && same_sources(self.spec.all_sources(), had.spec.all_sources())
            && self.labels.iter().all(|(name, value)| had.labels.get(name) == Some(value))
            && self
                .annotations
                .iter()
                .all(|(name, value)| is_reserved(name) || had.annotations.get(name) == Some(value))
            && self.finalizers.iter().all(|it| had.finalizers.contains(it))
    }
}

/// Names only what differs, so that stored fields which Skiff or the client does not know stay.
pub fn difference(stored: &Application, wanted: &Application) -> Patch {
    let declared = |app: &Application| -> Value {
        let Draft { labels, annotations, finalizers, spec } = Draft::of(app);
        json!({"metadata": {"labels": labels, "annotations": annotations, "finalizers": finalizers}, "spec": spec})
    };
    Patch::between(&declared(stored), declared(wanted)).at_version(stored.metadata.resource_version.as_deref())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::annotation::{DELETION_APPROVED, PAUSE, RESOURCES_FINALIZER};
    use crate::sync::sample::app;

    #[test]
    fn an_edit_neither_sets_nor_drops_a_reserved_annotation() {
        let stored = app(json!({"metadata": {"resourceVersion": "7", "annotations": {PAUSE: "{}", "old": "1"}}}));
        let annotations = [(DELETION_APPROVED, "now"), (REFRESH, "hard"), ("new", "2")];
        let draft = Draft { annotations: annotations.map(|(k, v)| (k.into(), v.into())).into(), ..Draft::of(&stored) };
        assert_eq!(
            difference(&stored, &draft.applied_to(&stored)).merge,
            json!({"metadata": {"resourceVersion": "7", "annotations": {"old": null, "new": "2"}}})
        );
    }

    #[test]
    fn an_upsert_keeps_what_others_added_but_not_a_cascade() {
        let hook = "pre-delete-finalizer.argocd.argoproj.io";
        let stored = app(json!({"metadata": {"labels": {"a": "1"}, "finalizers": [RESOURCES_FINALIZER, hook]}}));
        let mut draft = Draft { spec: stored.spec.clone(), ..Draft::default() };
        assert!(draft.is_met_by(&stored));
        draft.labels.insert("b".into(), "2".into());
        assert!(!draft.is_met_by(&stored));
        let merged = draft.over(&stored);
        assert_eq!((json!(merged.labels), json!(merged.finalizers)), (json!({"a": "1", "b": "2"}), json!([hook])));
    }
}
