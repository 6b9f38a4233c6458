//! How much a set may generate. A matrix multiplies, so a small spec can ask for a great deal.

use super::params::Params;
use crate::manifest::yaml;

pub const MAX_APPLICATIONS: usize = 5000;
/// Of one generator, before its selector.
pub const MAX_PARAMETER_SETS: usize = 10_000;
const MAX_PARAMETERS_MIB: usize = 40;
const MAX_APPLICATIONS_MIB: usize = 64;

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

    pub fn spend(&mut self, on: &Params) -> Result<(), String> {
        self.spent = self.spent.saturating_add(yaml::weight(on));
        if self.spent > self.most_mib << 20 {
            let most = self.most_mib;
            return Err(format!("the set generates more than the limit of {most} MiB; split it into several"));
        }
        Ok(())
    }
}
