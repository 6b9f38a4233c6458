//! Generators: each yields sets of parameters.
//!
//! The CRD lets any field through, so they are read strictly here: a misspelt `elements` must not mean "no apps".

mod clusters;
mod combine;
mod forge;
mod git;
mod list;
mod pull_request;
mod scm_provider;
mod templating;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use kube::core::SelectorExt;
use serde_json::Value;

use super::error::GeneratorError;
use super::forge_query::{ForgeAnswers, ForgeQuery};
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
use pull_request::PullRequests;
use scm_provider::ScmProvider;

const DEFAULT_REQUEUE_SECONDS: u64 = 180;
const MAX_REQUEUE_SECONDS: u64 = 365 * 24 * 3600;
const OTHER_PROVIDERS: [&str; 5] = ["bitbucket", "bitbucketServer", "azuredevops", "azureDevOps", "awsCodeCommit"];

type Sets = Result<Vec<Params>, GeneratorError>;

/// The generators that Skiff has.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    List,
    Git,
    Clusters,
    PullRequest,
    ScmProvider,
    Matrix,
    Merge,
}

impl Kind {
    fn named(name: &str) -> Result<Self, GeneratorError> {
        match name {
            "list" => Ok(Self::List),
            "git" => Ok(Self::Git),
            "clusters" => Ok(Self::Clusters),
            "pullRequest" => Ok(Self::PullRequest),
            "scmProvider" => Ok(Self::ScmProvider),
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
    forge_answers: &'a ForgeAnswers,
    /// As `missing`, for the forges.
    pub missing_of_forges: HashSet<ForgeQuery>,
}

impl<'a> Run<'a> {
    pub fn new(
        engine: &'a Engine,
        clusters: &'a Clusters,
        project: &'a str,
        answers: &'a Listings,
        forge_answers: &'a ForgeAnswers,
    ) -> Self {
        let budget = Budget::new(MAX_PARAMETERS_MIB);
        Self {
            engine,
            outer: Vec::new(),
            clusters,
            budget,
            project,
            answers,
            missing: BTreeSet::new(),
            forge_answers,
            missing_of_forges: HashSet::new(),
        }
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
        if let Some(provider) = unsupported_provider(body) {
            return Err(GeneratorError::UnsupportedProvider(provider));
        }
        match kind {
            Kind::List => self.settings::<List>(body)?.sets(self),
            Kind::Git => self.settings::<Git>(body)?.sets(self),
            Kind::Clusters => self.settings::<ClusterGenerator>(body)?.sets(self),
            Kind::PullRequest => self.settings::<PullRequests>(body)?.sets(self),
            Kind::ScmProvider => self.settings::<ScmProvider>(body)?.sets(self),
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

/// The forge that a generator's settings name, if Argo CD has it and Skiff has not.
pub fn unsupported_provider(settings: &Value) -> Option<&'static str> {
    OTHER_PROVIDERS.into_iter().find(|name| !settings[*name].is_null())
}

/// The settings of each generator of these kinds, at any depth.
fn of_kinds<'a>(generators: &'a [Value], wanted: &[Kind]) -> Vec<&'a Value> {
    let within = generators.iter().flat_map(kinds).flat_map(|(name, body)| match Kind::named(name) {
        Ok(kind) if wanted.contains(&kind) => vec![body],
        _ => of_kinds(json::items(body, "/generators"), wanted),
    });
    within.collect()
}

/// Whether the set finds its apps by a search, which a moved folder or a token with fewer rights leaves empty.
pub fn discovers(spec: &ApplicationSetSpec) -> bool {
    !of_kinds(&spec.generators, &[Kind::Git, Kind::ScmProvider]).is_empty()
}

/// Whether the set has a generator that asks a forge.
pub fn asks_forge(spec: &ApplicationSetSpec) -> bool {
    !of_kinds(&spec.generators, &[Kind::PullRequest, Kind::ScmProvider]).is_empty()
}

/// Whether another generator's parameters can choose what a forge is asked, where it is, or the Secret for it.
pub fn has_templated_forge(spec: &ApplicationSetSpec) -> bool {
    let generators = of_kinds(&spec.generators, &[Kind::PullRequest, Kind::ScmProvider]);
    let mut fields = generators.into_iter().filter_map(Value::as_object).flatten();
    fields.any(|(name, it)| {
        name.contains("{{") || (name != "values" && name != "template" && it.to_string().contains("{{"))
    })
}

/// How long the set's Git generators may go without a look at their repositories. `None` is for ever.
pub fn requeue_interval(spec: &ApplicationSetSpec) -> Option<Duration> {
    let seconds = |git: &Value| git["requeueAfterSeconds"].as_u64().unwrap_or(DEFAULT_REQUEUE_SECONDS);
    let shortest =
        of_kinds(&spec.generators, &[Kind::Git]).into_iter().map(seconds).filter(|seconds| *seconds > 0).min()?;
    Some(Duration::from_secs(shortest.min(MAX_REQUEUE_SECONDS)))
}
