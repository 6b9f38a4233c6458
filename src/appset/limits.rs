//! How much a set may generate. A matrix multiplies, so a small spec can ask for a great deal.

use super::params::Params;
use crate::manifest::yaml;

pub const MAX_APPLICATIONS: usize = 5000;
/// The most that one generator may yield, counted before its selector filters them.
const MAX_PARAMETER_SETS: usize = 10_000;
const MAX_PARAMETERS_MIB: usize = 40;
const MAX_APPLICATIONS_MIB: usize = 64;

/// A set generates too much.
#[derive(Debug, thiserror::Error)]
pub enum LimitError {
    #[error("it yields more than the limit of {MAX_PARAMETER_SETS} sets of parameters")]
    ParameterSets,
    #[error("the set generates more than the limit of {0} MiB; split it into several")]
    TooLarge(usize),
}

/// Counts the memory of all that one stage produces.
pub struct Budget {
    most_mib: usize,
    spent: usize,
}

impl Budget {
    pub fn of_parameters() -> Self {
        Self { most_mib: MAX_PARAMETERS_MIB, spent: 0 }
    }

    pub fn of_applications() -> Self {
        Self { most_mib: MAX_APPLICATIONS_MIB, spent: 0 }
    }

    pub fn spend(&mut self, on: &Params) -> Result<(), LimitError> {
        self.spent = self.spent.saturating_add(yaml::weight(on));
        if self.spent > self.most_mib << 20 { Err(LimitError::TooLarge(self.most_mib)) } else { Ok(()) }
    }

    /// Adds a set of parameters to those of one generator, if there is room for it.
    pub fn push(&mut self, sets: &mut Vec<Params>, set: Params) -> Result<(), LimitError> {
        if sets.len() >= MAX_PARAMETER_SETS {
            return Err(LimitError::ParameterSets);
        }
        self.spend(&set)?;
        sets.push(set);
        Ok(())
    }
}
