//! Generators: each yields sets of parameters.
//!
//! The CRD lets any field through, so they are read strictly here: a misspelt `elements` must not mean "no apps".

mod clusters;
mod combine;
mod git;
mod list;
mod templating;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use kube::core::SelectorExt;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::limits::{Budget, MAX_PARAMETER_SETS};
use super::params::{self, Params, StrictSelector};
use super::template::Engine;
use super::{Listing, Query};
use crate::api::ApplicationSetSpec;
use crate::manifest::json;
use crate::settings::Clusters;

const DEFAULT_REQUEUE_SECONDS: u64 = 180;
const MAX_REQUEUE_SECONDS: u64 = 365 * 24 * 3600;

type Sets = Result<Vec<Params>, String>;

/// One evaluation of a set's generators.
pub struct Run<'a> {
    pub engine: &'a Engine,
    pub is_go: bool,
    pub project: &'a str,
    pub clusters: &'a Clusters,
    pub listings: &'a BTreeMap<Query, Arc<Listing>>,
    /// What Git has yet to answer. While there is any, the results are incomplete and must not be used.
    pub missing: BTreeSet<Query>,
    pub budget: Budget,
    /// For each matrix whose second child is running, the current set of its first child. The outermost is first.
    pub outer: Vec<Params>,
}

impl Run<'_> {
    /// The sets of a generator that lies inside `depth` others.
    pub fn sets(&mut self, generator: &Value, depth: usize) -> Sets {
        let kinds: Vec<_> = kinds(generator).collect();
        if kinds.is_empty() || (depth > 0 && kinds.len() > 1) {
            return Err("expected exactly one of list, git, clusters, matrix and merge; for all clusters, write \
                        `clusters: {}`"
                .into());
        }
        let selector =
            self.settings::<StrictSelector>(&generator["selector"]).map_err(|error| format!("selector: {error}"))?;
        let selector = selector.compile()?;
        let mut all = Vec::new();
        for (kind, body) in kinds {
            all.extend(self.of_kind(kind, body, depth).map_err(|error| format!("{kind}: {error}"))?);
        }
        all.retain(|set| selector.selects_all() || selector.matches(&params::flatten(set)));
        Ok(all)
    }

    fn of_kind(&mut self, kind: &str, body: &Value, depth: usize) -> Sets {
        match kind {
            "list" => self.list(self.settings(body)?),
            "git" => self.git(self.settings(body)?),
            "clusters" => self.of_clusters(self.settings(body)?),
            "matrix" | "merge" if depth > 1 => Err("matrix and merge may be nested one level deep only".into()),
            "matrix" => self.matrix(self.settings(body)?, depth + 1),
            "merge" => self.merge(self.settings(body)?, depth + 1),
            _ => Err("Skiff does not support this generator; use list, git, clusters, matrix or merge".into()),
        }
    }

    fn push(&mut self, sets: &mut Vec<Params>, set: Params) -> Result<(), String> {
        if sets.len() >= MAX_PARAMETER_SETS {
            return Err(format!("it yields more than the limit of {MAX_PARAMETER_SETS} sets of parameters"));
        }
        self.budget.spend(&set)?;
        sets.push(set);
        Ok(())
    }

    /// Structured parameters in the form that the template mode reads.
    fn shaped(&self, set: Params) -> Params {
        if self.is_go { set } else { params::flatten(&set).into_iter().map(|(key, it)| (key, it.into())).collect() }
    }
}

/// The kinds that a generator names, each with its settings.
pub fn kinds(generator: &Value) -> impl Iterator<Item = (&String, &Value)> {
    generator.as_object().into_iter().flatten().filter(|(kind, body)| *kind != "selector" && !body.is_null())
}

/// A null counts as absent. A generator's `template` is the renderer's business.
fn parse<T: DeserializeOwned>(body: &Value) -> Result<T, String> {
    if !body.is_object() && !body.is_null() {
        return Err("expected a map of settings".into());
    }
    let fields = body.as_object().into_iter().flatten().filter(|(name, it)| *name != "template" && !it.is_null());
    let fields: Params = fields.map(|(name, it)| (name.clone(), it.clone())).collect();
    serde_path_to_error::deserialize(Value::Object(fields)).map_err(|error| error.to_string())
}

/// How long the set's Git generators may go without a look at their repositories. `None` is for ever.
pub fn requeue_interval(spec: &ApplicationSetSpec) -> Option<Duration> {
    fn shortest(generators: &[Value]) -> Option<u64> {
        let of_kind = |(kind, body): (&String, &Value)| match kind.as_str() {
            "git" => Some(body["requeueAfterSeconds"].as_u64().unwrap_or(DEFAULT_REQUEUE_SECONDS)),
            _ => shortest(json::items(body, "/generators")),
        };
        generators.iter().flat_map(kinds).filter_map(of_kind).filter(|seconds| *seconds > 0).min()
    }
    shortest(&spec.generators).map(|seconds| Duration::from_secs(seconds.min(MAX_REQUEUE_SECONDS)))
}
