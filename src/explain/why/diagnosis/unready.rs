//! Objects that have no health check, and say themselves that they are not ready.

use super::{Case, because};
use crate::explain::why::facts::Unready;
use crate::explain::why::{Cause, Why};

/// For an app with nothing else to explain.
pub(super) fn as_cause(case: &Case) -> Option<Why> {
    let (first, others) = case.facts.unready.split_first()?;
    let why = Why::new(Cause::ObjectNotReady, statement(first))
        .noting(Some(&first.object), "Its Ready condition is False, which no health check reads")
        .listing(None, "Not ready either", others.iter().map(statement));
    Some(why.then(case.describe("Look at it", &first.object)))
}

/// Many operators say the same while they start something, so it displaces no other finding.
pub(super) fn as_evidence(case: &Case, why: Why) -> Why {
    why.listing(None, "Not ready, by their own conditions", case.facts.unready.iter().map(statement))
}

fn statement(unready: &Unready) -> String {
    let Unready { object, reason, message } = unready;
    format!("{} is not ready{}{}", object.key().describe(), because(reason), because(message))
}
