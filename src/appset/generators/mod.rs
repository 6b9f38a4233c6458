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

use std::collections::BTreeSet;
use std::time::Duration;

use kube::core::SelectorExt;
use serde_json::Value;

use super::error::GeneratorError;
use super::limits::{Budget, MAX_PARAMETERS_MIB};
use super::params::{self, Params};
use super::template::Engine;
use super::{Listings, Query};
use crate::api::ApplicationSetSpec;
use crate::manifest::json;
use crate::settings::{Clusters, StrictSelector};
use clusters::ClusterGenerator;
use combine::{Matrix, Merge};
use git::Git;
use list::List;

const DEFAULT_REQUEUE_SECONDS: u64 = 180;
const MAX_REQUEUE_SECONDS: u64 = 365 * 24 * 3600;

type Sets = Result<Vec<Params>, GeneratorError>;

/// The generators that Skiff has.
#[derive(Clone, Copy)]
enum Kind {
    List,
    Git,
    Clusters,
    Matrix,
    Merge,
}

impl Kind {
    fn named(name: &str) -> Result<Self, GeneratorError> {
        match name {
            "list" => Ok(Self::List),
            "git" => Ok(Self::Git),
            "clusters" => Ok(Self::Clusters),
            "matrix" => Ok(Self::Matrix),
            "merge" => Ok(Self::Merge),
            _ => Err(GeneratorError::Unsupported),
        }
    }
}

/// One evaluation of a set's generators.
pub struct Run<'a> {
    engine: &'a Engine,
    /// For each matrix whose second child is running, the current set of its first child. The outermost is first.
    outer: Vec<Params>,
    clusters: &'a Clusters,
    budget: Budget,
    /// Whose credentials Git may use.
    project: &'a str,
    answers: &'a Listings,
    /// What Git has yet to answer. While there is any, the generators' results are incomplete and must not be used.
    pub missing: BTreeSet<Query>,
}

impl<'a> Run<'a> {
    pub fn new(engine: &'a Engine, clusters: &'a Clusters, project: &'a str, answers: &'a Listings) -> Self {
        let budget = Budget::new(MAX_PARAMETERS_MIB);
        Self { engine, outer: Vec::new(), clusters, budget, project, answers, missing: BTreeSet::new() }
    }

    /// The sets of a generator that has this index in its list, and lies inside `depth` other generators.
    pub fn sets(&mut self, index: usize, generator: &Value, depth: usize) -> Sets {
        self.selected(generator, depth).map_err(|error| error.at(format!("generators[{index}]")))
    }

    fn selected(&mut self, generator: &Value, depth: usize) -> Sets {
        let kinds: Vec<_> = kinds(generator).collect();
        if kinds.is_empty() || (depth > 0 && kinds.len() > 1) {
            return Err(GeneratorError::NotOneKind);
        }
        let selector = self.settings::<StrictSelector>(&generator["selector"]);
        let selector = selector.map_err(|error| error.at("selector"))?.compile()?;
        let mut all = Vec::new();
        for (name, body) in kinds {
            let sets = Kind::named(name).and_then(|kind| self.of_kind(kind, body, depth));
            all.extend(sets.map_err(|error| error.at(name))?);
        }
        all.retain(|set| selector.selects_all() || selector.matches(&params::flatten(set)));
        Ok(all)
    }

    fn of_kind(&mut self, kind: Kind, body: &Value, depth: usize) -> Sets {
        match kind {
            Kind::List => self.settings::<List>(body)?.sets(self),
            Kind::Git => self.settings::<Git>(body)?.sets(self),
            Kind::Clusters => self.settings::<ClusterGenerator>(body)?.sets(self),
            Kind::Matrix | Kind::Merge if depth > 1 => Err(GeneratorError::TooDeep),
            Kind::Matrix => self.settings::<Matrix>(body)?.sets(self, depth + 1),
            Kind::Merge => self.settings::<Merge>(body)?.sets(self, depth + 1),
        }
    }
}

/// The kinds that a generator names, each with its settings.
pub fn kinds(generator: &Value) -> impl Iterator<Item = (&String, &Value)> {
    generator.as_object().into_iter().flatten().filter(|(kind, body)| *kind != "selector" && !body.is_null())
}

/// The settings of each Git generator among these, at any depth.
pub fn of_git(generators: &[Value]) -> Vec<&Value> {
    let within = generators.iter().flat_map(kinds).flat_map(|(name, body)| match Kind::named(name) {
        Ok(Kind::Git) => vec![body],
        _ => of_git(json::items(body, "/generators")),
    });
    within.collect()
}

/// How long the set's Git generators may go without a look at their repositories. `None` is for ever.
pub fn requeue_interval(spec: &ApplicationSetSpec) -> Option<Duration> {
    let seconds = |git: &Value| git["requeueAfterSeconds"].as_u64().unwrap_or(DEFAULT_REQUEUE_SECONDS);
    let shortest = of_git(&spec.generators).into_iter().map(seconds).filter(|seconds| *seconds > 0).min()?;
    Some(Duration::from_secs(shortest.min(MAX_REQUEUE_SECONDS)))
}
