//! What the pages ask about a pull request.

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};

use super::access::Viewer;
use super::{Refusal, Shared};
use crate::explain::preview::{AppChange, AppPlan, Verdict};
use crate::sync::gate::Loss;

/// The repository, as the list of pull requests names it.
#[derive(Deserialize)]
pub struct Within {
    repository: String,
}

/// The plan of a pull request.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Planned<'a> {
    headline: String,
    needs_check: bool,
    tally: String,
    losses: Vec<Loss>,
    apps: Vec<&'a AppPlan>,
}

impl<'a> Planned<'a> {
    fn of(plans: &'a [AppPlan]) -> Self {
        let verdict = Verdict::of(plans);
        Self {
            headline: verdict.headline(),
            needs_check: matches!(verdict, Verdict::CheckFirst(_)),
            tally: AppPlan::tally(plans),
            losses: AppPlan::losses(plans),
            apps: plans.iter().filter(|it| it.change != AppChange::Unchanged || has_remarks(it)).collect(),
        }
    }
}

fn has_remarks(plan: &AppPlan) -> bool {
    !plan.preview.warnings.is_empty() || matches!(Verdict::of(std::slice::from_ref(plan)), Verdict::CheckFirst(_))
}

/// `GET /api/pulls/{number}`. The answer is `null` while there is no plan.
pub async fn plan(
    State(dashboard): State<Shared>,
    Extension(Viewer { who, .. }): Extension<Viewer>,
    Path(number): Path<u64>,
    Query(Within { repository }): Query<Within>,
) -> Result<Response, Refusal> {
    dashboard.liveness().require_data()?;
    // The answer must not tell a hidden pull request from a missing one.
    if !dashboard.reporter.pulls(&who).iter().any(|it| it.repository == repository && it.number == number) {
        return Err(Refusal::new(StatusCode::NOT_FOUND, format!("there is no open pull request {number}")));
    }
    let plans = dashboard.reporter.plan(&who, &repository, number);
    Ok(Json(plans.as_ref().map(|plans| Planned::of(plans))).into_response())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unchanged_app_is_only_counted() {
        let plans = [AppPlan::new("ns", "same", "ns"), AppPlan::new("ns", "broken", "ns").failed("no chart".into())];
        let planned = Planned::of(&plans);
        assert_eq!(Vec::from_iter(planned.apps.iter().map(|it| it.name.as_str())), ["broken"]);
        assert_eq!((planned.needs_check, planned.tally.as_str()), (true, "1 failed, 1 unchanged"));
    }

    #[test]
    fn what_a_parent_and_its_child_both_lose_is_listed_once() {
        let mut plans = ["root", "child"].map(|name| AppPlan::new("ns", name, "ns"));
        plans.iter_mut().for_each(|it| it.preview.deletions.push(Loss { name: "data".into(), ..Loss::default() }));
        assert_eq!(Planned::of(&plans).losses.len(), 1);
    }
}
