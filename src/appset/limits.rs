//! How much a set may generate. A matrix multiplies, so a small spec can ask for a great deal.

use super::error::GeneratorError;
use super::params::Params;
use crate::manifest::yaml;

pub const MAX_APPLICATIONS: usize = 5000;
/// The most that one generator may yield, counted before its selector filters them.
const MAX_PARAMETER_SETS: usize = 10_000;
pub const MAX_PARAMETERS_MIB: usize = 40;
pub const MAX_APPLICATIONS_MIB: usize = 64;

/// Counts the memory of all that one stage produces.
pub struct Budget {
    most_mib: usize,
    spent: usize,
}

impl Budget {
    pub fn new(most_mib: usize) -> Self {
        Self { most_mib, spent: 0 }
    }

    pub fn spend(&mut self, on: &Params) -> Result<(), GeneratorError> {
        self.spent = self.spent.saturating_add(yaml::weight(on));
        if self.spent > self.most_mib << 20 { Err(GeneratorError::TooLarge(self.most_mib)) } else { Ok(()) }
    }

    /// Adds a set of parameters to those of one generator, if there is room for it.
    pub fn push(&mut self, sets: &mut Vec<Params>, set: Params) -> Result<(), GeneratorError> {
        if sets.len() >= MAX_PARAMETER_SETS {
            return Err(GeneratorError::TooManySets(MAX_PARAMETER_SETS));
        }
        self.spend(&set)?;
        sets.push(set);
        Ok(())
    }
}
