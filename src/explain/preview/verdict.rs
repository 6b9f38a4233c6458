//! Whether a plan is fit to merge.

use serde::Serialize;

use super::{AppChange, AppPlan};

/// The judgement of a whole plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum Verdict {
    NoChange,
    NoProblem,
    /// Never empty. The worst comes first.
    CheckFirst(Vec<Fault>),
}

/// Why a person should look before merging. A warning is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Fault {
    Failed,
    DataLoss,
    Refused,
    /// No answer was to be had on an object, so the same plan may pass later.
    Unchecked,
}

impl Verdict {
    pub fn of(plans: &[AppPlan]) -> Self {
        // What is held back counts too: it goes with one approval.
        let loses_data = |it: &AppPlan| {
            !it.stays && it.preview.deletions.iter().chain(&it.preview.held).any(|loss| loss.data.is_some())
        };
        let faults = [
            (Fault::Failed, plans.iter().any(|it| it.change == AppChange::Failed)),
            (Fault::DataLoss, plans.iter().any(loses_data)),
            (Fault::Refused, plans.iter().any(|it| !it.preview.effects.refusals.is_empty())),
            (Fault::Unchecked, plans.iter().any(|it| !it.preview.effects.unchecked.is_empty())),
        ];
        let faults: Vec<Fault> = faults.into_iter().filter(|it| it.1).map(|it| it.0).collect();
        match faults.is_empty() {
            false => Self::CheckFirst(faults),
            true if plans.iter().all(|it| it.change == AppChange::Unchanged) => Self::NoChange,
            true => Self::NoProblem,
        }
    }

    /// Whether something is known to be wrong, and not just unchecked.
    pub fn fails(&self) -> bool {
        matches!(self, Self::CheckFirst(faults) if faults.iter().any(|it| *it != Fault::Unchecked))
    }

    /// The line for a commit status: the headline, and how many apps change.
    pub fn description(plans: &[AppPlan]) -> String {
        match Self::of(plans) {
            verdict @ Self::NoChange => verdict.headline(),
            verdict => {
                let warns = plans.iter().any(|it| it.preview.other_warnings().next().is_some());
                format!(
                    "{}. Apps: {}{}",
                    verdict.headline(),
                    AppPlan::tally(plans),
                    if warns { ". See the warnings" } else { "" }
                )
            }
        }
    }

    /// One line, with no text from Git or the cluster.
    pub fn headline(&self) -> String {
        match self {
            Self::NoChange => "No app changes".into(),
            Self::NoProblem => "No problem found".into(),
            Self::CheckFirst(faults) => {
                format!("Check first: {}", Vec::from_iter(faults.iter().map(|it| it.clause())).join(", and "))
            }
        }
    }
}

impl Fault {
    pub fn clause(self) -> &'static str {
        match self {
            Self::Failed => "an app cannot be planned",
            Self::DataLoss => "data would be lost",
            Self::Refused => "an object would be refused",
            Self::Unchecked => "an object could not be checked",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::ApiError;
    use crate::manifest::Key;

    #[test]
    fn a_schema_error_is_a_refusal_and_an_outage_is_no_pass() {
        let verdict = |code, message: &str, is_new| {
            let mut plan = AppPlan { change: AppChange::Changed, ..AppPlan::new("ns", "web", "ns") };
            let error = ApiError::Refused { code, reason: String::new(), message: message.into() };
            plan.preview.effects.note_failure(&Key::new("apps", "Deployment", "ns", "web"), &error, is_new);
            Verdict::of(&[plan])
        };
        let [refused, unchecked] = [Fault::Refused, Fault::Unchecked].map(|it| Verdict::CheckFirst(vec![it]));
        for is_new in [false, true] {
            assert_eq!(verdict(500, "failed to create typed patch object", is_new), refused);
            assert_eq!(verdict(500, "failed calling webhook", is_new), unchecked);
            assert_eq!(verdict(403, "User \"ci\" cannot patch", is_new), unchecked);
        }
        assert_eq!(verdict(403, "serviceaccount \"web\" not found", true), Verdict::NoProblem);
        assert_eq!(verdict(403, "exceeded quota: small", true), refused);
        assert!(refused.fails() && !unchecked.fails());
        assert_eq!(Verdict::of(&[]), Verdict::NoChange);
    }
}
