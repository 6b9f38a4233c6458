//! What merging a working tree would do to every app that it touches.
//!
//! The `walk` goes from parents and sets down to their children, and fills in the `family`: all apps as they would be.
//! An engine that has those in its registry then previews each, so an object that moves is handed over, not pruned.

mod caution;
mod children;
mod family;
mod outcome;
mod provenance;
mod publication;
mod repositories;
mod walk;

use std::collections::BTreeSet;
use std::sync::Arc;

use futures::{StreamExt, stream};

use self::family::{Family, Id, Unchecked};
pub use self::outcome::of_app;
use self::provenance::Provenance;
use self::publication::Publication;
pub use self::repositories::stand_in;
use self::walk::Walk;
use super::{Engine, PREVIEWS};
use crate::explain::preview::{AppPlan, MergePlan};
use crate::manifest::Key;
use crate::source::{Merge, MergeRequest, SourceError, StandIn, Upstream};

const MAX_NEW: usize = 1000;

/// Why there is no plan at all. One app's failure is part of a plan.
#[derive(Debug, thiserror::Error)]
pub enum PlanError {
    #[error(
        "the folder is no clone of a repository that an app uses, and could stand in for any of {0}; \
         give it a remote with the repository's URL, or name an app that has only one"
    )]
    WhichRepository(String),
    #[error("the folder lies inside a checkout, and the apps' paths start at its top; give --repo {0}")]
    Subfolder(String),
    #[error("none of the apps' paths ({0}) is in the folder; give the top of a checkout of their repository")]
    Unrelated(String),
    #[error("the folder leads to more than {MAX_NEW} new apps and sets; look for a parent that declares ever new ones")]
    Endless,
    #[error("looking for Applications in the folder: {0}")]
    Folder(#[from] SourceError),
    #[error("merging the pull request: {0}")]
    Merge(SourceError),
    #[error("reading the folder was interrupted: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

/// The apps that the folder adds, changes or removes, parents first. With apps `named`, by their names in tracking
/// marks, it is those, changed or not, and the changed ones below them. `prune` is as for a sync that prunes.
pub async fn plan(
    engine: &Engine,
    stand_in: StandIn,
    named: &BTreeSet<String>,
    prune: bool,
) -> Result<Vec<AppPlan>, PlanError> {
    let stand_in = Arc::new(stand_in);
    let (_, plans) = walk_and_report(&engine.for_plan(stand_in.clone()), &stand_in, named, prune).await?;
    Ok(plans.into_iter().map(|(_, plan)| plan).collect())
}

/// What merging a pull request would do, with nothing in it that its readers may not see. An error may pass.
pub async fn merge(live: &Engine, request: &MergeRequest) -> Result<MergePlan, PlanError> {
    let hopeless = |why: String| {
        let plan = AppPlan { kind: "PullRequest", ..AppPlan::new("", "the pull request", "") };
        Ok(MergePlan::Planned(vec![plan.failed(why)]))
    };
    let upstream =
        Upstream::of(&live.sources, &live.settings(), &request.repo_url, &request.project).map_err(PlanError::Merge)?;
    let merged = match upstream.merge(request).await.map_err(PlanError::Merge)? {
        Merge::Clean(merged) => merged,
        Merge::Conflict(paths) => return Ok(MergePlan::Conflict(paths)),
        Merge::Unrelated => {
            return hopeless("no commit that it shares with its base branch was found; rebase it".into());
        }
    };
    let stand_in = Arc::new(upstream.stand_in(request, merged.clone()).await.map_err(PlanError::Merge)?);
    let planned = live.for_plan(stand_in.clone());
    let (family, plans) = match walk_and_report(&planned, &stand_in, &BTreeSet::new(), false).await {
        Err(PlanError::Endless) => return hopeless(format!("it leads to more than {MAX_NEW} new apps and sets")),
        outcome => outcome?,
    };
    merged.check().await.map_err(PlanError::Merge)?;
    let public = match request.is_public {
        true => {
            let nodes = Vec::from_iter(plans.iter().flat_map(|(id, _)| family.lineage(id)));
            Some(Provenance::of(live, &planned, &request.repo_url, &nodes).await)
        }
        false => None,
    };
    let publication = Publication { live, planned: &planned, family: &family, public };
    let publish = |(at, (id, mut plan)): (usize, (Id, AppPlan))| {
        publication.screen(&id, at + 1, &mut plan);
        if let Some(Unchecked::Itself(why) | Unchecked::Children(why)) = family.get(&id).and_then(|it| it.unchecked) {
            let key = Key::new("argoproj.io", plan.kind, &plan.namespace, &plan.name);
            let before = plan.preview.effects.unchecked.len();
            plan.preview.effects.leave_unchecked(&key, why.into());
            plan.is_left_out = plan.preview.effects.unchecked.len() > before;
        }
        plan
    };
    Ok(MergePlan::Planned(plans.into_iter().enumerate().map(publish).collect()))
}

/// `engine` is the plan's own.
async fn walk_and_report(
    engine: &Arc<Engine>,
    stand_in: &StandIn,
    named: &BTreeSet<String>,
    prune: bool,
) -> Result<(Family, Vec<(Id, AppPlan)>), PlanError> {
    let named: BTreeSet<Id> = named.iter().cloned().map(Id::App).collect();
    let mut family = Family::live(engine);
    Walk { engine, stand_in, named: &named }.run(&mut family).await?;
    family.register(engine);

    let mut ids: Vec<&Id> = family.ids().filter(|id| named.is_empty() || family.is_within(id, &named)).collect();
    ids.sort_by_cached_key(|id| family.lineage(id).len());
    let report = outcome::Report { engine, stand_in, family: &family, prune };
    let mut plans = Vec::new();
    for id in ids.iter().copied() {
        plans.push(report.of(id, named.contains(id)));
    }
    let plans: Vec<_> = stream::iter(plans).buffered(PREVIEWS).collect().await;
    let plans = ids.into_iter().zip(plans).filter_map(|(id, plan)| Some((id.clone(), plan?))).collect();
    Ok((family, plans))
}
