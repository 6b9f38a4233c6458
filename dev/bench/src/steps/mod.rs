//! The steps of a run, and their order.

mod api_list;
mod home_lab;
mod large;
mod soak;
mod standard;

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use crate::figures::Figures;
use crate::options::Options;
use crate::stage::Stage;
use crate::workload::Fleet;

/// In the order in which they run. Those that leave most behind in the controller come last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Step {
    FirstSync,
    Rest,
    Push,
    Heal,
    Waves,
    Poll,
    ChangeAll,
    Crowd,
    Restart,
    Kubectl,
    Soak,
    ManyFiles,
    LongHistory,
    BigApp,
    HomeLab,
    ApiList,
}

impl Step {
    /// The chosen steps, in groups that share a cluster and a controller.
    pub fn by_stage(only: &[Self]) -> Vec<Vec<Self>> {
        let (apart, fleet): (Vec<_>, Vec<_>) = Self::chosen(only).into_iter().partition(Self::has_own_apps);
        let needs_fleet = only.is_empty() || !only.iter().all(Self::has_own_apps);
        needs_fleet.then_some(fleet).into_iter().chain(apart.into_iter().map(|step| vec![step])).collect()
    }

    /// Such a step shares its stage with none, since the fleet would count towards its figures.
    fn has_own_apps(&self) -> bool {
        matches!(self, Self::HomeLab | Self::ApiList)
    }

    /// The first sync, then the steps in `only` or, if there are none, the standard ones.
    fn chosen(only: &[Self]) -> Vec<Self> {
        let is_wanted = |step: &Self| if only.is_empty() { *step <= Self::Kubectl } else { only.contains(step) };
        Self::value_variants().iter().copied().filter(|step| *step == Self::FirstSync || is_wanted(step)).collect()
    }

    pub fn run(self, stage: &mut Stage, fleet: &Fleet, options: &Options) -> Result<Figures> {
        match self {
            Self::FirstSync => standard::first_sync(stage, fleet),
            Self::Rest => standard::rest(stage),
            Self::Push => standard::push(stage, fleet),
            Self::Heal => standard::heal(stage, fleet),
            Self::Waves => standard::waves(stage),
            Self::Poll => standard::poll(stage, fleet),
            Self::ChangeAll => standard::change_all(stage, fleet),
            Self::Crowd => Ok(standard::crowd(stage)),
            Self::Restart => standard::restart(stage, fleet),
            Self::Kubectl => Ok(standard::kubectl(stage, fleet)),
            Self::Soak => soak::soak(stage, fleet, options.source, Duration::from_mins(options.soak_minutes.into())),
            Self::ManyFiles => large::many_files(stage),
            Self::LongHistory => large::long_history(stage),
            Self::BigApp => large::big_app(stage),
            Self::HomeLab => home_lab::home_lab(stage),
            Self::ApiList => api_list::api_list(stage, fleet),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, output: &mut fmt::Formatter) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| output.write_str(value.get_name()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(only: &[Step]) -> String {
        Step::chosen(only).iter().map(Step::to_string).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn the_long_steps_run_only_when_named() {
        assert_eq!(chosen(&[]), "first_sync rest push heal waves poll change_all crowd restart kubectl");
    }

    #[test]
    fn named_steps_follow_the_first_sync_once_each_and_in_order() {
        assert_eq!(chosen(&[Step::BigApp, Step::Push, Step::Push]), "first_sync push big_app");
        assert_eq!(chosen(&[Step::FirstSync]), "first_sync");
    }

    #[test]
    fn a_step_with_its_own_apps_has_a_stage_to_itself() {
        assert_eq!(Step::by_stage(&[Step::ApiList, Step::HomeLab]), [[Step::HomeLab], [Step::ApiList]]);
        assert_eq!(Step::by_stage(&[Step::Push]), [[Step::FirstSync, Step::Push]]);
        assert_eq!(Step::by_stage(&[Step::HomeLab]), [[Step::HomeLab]]);
        assert_eq!(Step::by_stage(&[Step::HomeLab, Step::FirstSync]), [[Step::FirstSync], [Step::HomeLab]]);
    }
}
