//! Label selectors, read strictly.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube::core::Selector;
use serde::Deserialize;

use crate::api::StringMap;

/// A label selector that refuses a misspelt field. `LabelSelector` skips one, and would then select everything.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct StrictSelector {
    match_labels: Option<StringMap>,
    match_expressions: Option<Vec<LabelSelectorRequirement>>,
}

/// A selector has an expression that Kubernetes would refuse.
#[derive(Debug, thiserror::Error)]
#[error("{0}; use In or NotIn with values, Exists or DoesNotExist")]
pub struct SelectorError(String);

impl StrictSelector {
    /// The selector, ready to match labels.
    pub fn compile(self) -> Result<Selector, SelectorError> {
        let Self { match_labels, match_expressions } = self;
        Selector::try_from(LabelSelector { match_labels, match_expressions }).map_err(|error| SelectorError(error.0))
    }
}
