//! One app's part of a plan that covers several.

use serde::Serialize;

use super::{PlannedAction, Preview};
use crate::sync::gate::Loss;

/// What would become of one app, or why a set's apps are not known.
#[derive(Clone, Debug, Default, Serialize)]
pub struct AppPlan {
    /// `Application`, or `ApplicationSet` for a set that fails.
    pub kind: &'static str,
    pub namespace: String,
    pub name: String,
    /// What people call it.
    #[serde(skip)]
    pub title: String,
    pub change: AppChange,
    /// The app or set that declares it.
    pub parent: Option<String>,
    pub error: Option<String>,
    /// The error came from a server or a cluster, and not from the files.
    #[serde(skip)]
    pub may_pass: bool,
    pub versions: Vec<VersionChange>,
    /// It is removed from Git, and its parent's sync would not prune it. `deletions` are then what a prune would take.
    pub stays: bool,
    /// One of its unchecked objects is the app or set itself, which a pull request's plan leaves out on purpose.
    #[serde(skip)]
    pub is_left_out: bool,
    #[serde(flatten)]
    pub preview: Preview,
}

/// What merging a pull request would do. It is safe to publish.
#[derive(Clone, Debug)]
pub enum MergePlan {
    /// The paths that conflict.
    Conflict(Vec<String>),
    Planned(Vec<AppPlan>),
}

/// How an app would differ from what is deployed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum AppChange {
    New,
    /// In its objects, or in its own spec.
    Changed,
    Removed,
    #[default]
    Unchanged,
    /// It cannot be rendered or compared.
    Failed,
}

/// A source that would ask for another revision.
#[derive(Clone, Debug, Serialize)]
pub struct VersionChange {
    /// The chart's name, or the repository's URL.
    pub source: String,
    pub from: String,
    pub to: String,
}

impl AppPlan {
    /// `control` is the namespace whose apps go by their names alone.
    pub fn new(namespace: &str, name: &str, control: &str) -> Self {
        let title = if namespace == control { name.to_owned() } else { format!("{namespace}/{name}") };
        Self { kind: "Application", namespace: namespace.into(), name: name.into(), title, ..Self::default() }
    }

    pub fn of_set(namespace: &str, name: &str) -> Self {
        Self {
            kind: "ApplicationSet",
            title: format!("ApplicationSet {name}"),
            ..Self::new(namespace, name, namespace)
        }
    }

    pub fn failed(self, error: String) -> Self {
        Self { change: AppChange::Failed, error: Some(error), ..self }
    }

    /// Whether another try may check what this one could not.
    pub fn is_unfinished(&self) -> bool {
        self.may_pass || self.preview.effects.unchecked.len() > usize::from(self.is_left_out)
    }

    /// All that would go, each once. What is held back counts too: it goes with one approval.
    pub fn losses(plans: &[Self]) -> Vec<Loss> {
        let mut losses = Vec::new();
        for preview in plans.iter().filter(|plan| !plan.stays).map(|plan| &plan.preview) {
            let is_recreated = |loss: &Loss| {
                preview.steps.iter().any(|it| it.action == PlannedAction::Recreate && it.object.key() == loss.key())
            };
            let all = preview.deletions.iter().chain(&preview.held);
            losses.extend(all.filter(|it| it.data.is_some() || !is_recreated(it)).cloned());
        }
        Loss::sort(&mut losses);
        losses
    }

    /// Such as `1 new, 2 changed`.
    pub fn tally(plans: &[Self]) -> String {
        let all = [AppChange::New, AppChange::Changed, AppChange::Removed, AppChange::Failed, AppChange::Unchanged];
        let counts = all.map(|change| (plans.iter().filter(|it| it.change == change).count(), change.word()));
        Vec::from_iter(counts.iter().filter(|it| it.0 > 0).map(|(count, word)| format!("{count} {word}"))).join(", ")
    }
}

impl AppChange {
    pub fn word(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Changed => "changed",
            Self::Removed => "removed",
            Self::Unchanged => "unchanged",
            Self::Failed => "failed",
        }
    }
}
