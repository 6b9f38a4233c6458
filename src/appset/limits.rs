//! How much a set may generate. A matrix multiplies, so a small spec can ask for a great deal.

use serde_json::Value;

use super::params::Params;

pub const MAX_APPLICATIONS: usize = 5000;
/// Of one generator, before its selector.
pub const MAX_PARAMETER_SETS: usize = 10_000;
const MAX_MIB: usize = 64;
/// About what a value costs in memory, apart from its text.
const NODE_BYTES: usize = 32;

/// Counts the size of all that one stage produces.
#[derive(Default)]
pub struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, on: &Params) -> Result<(), String> {
        self.0 = self.0.saturating_add(weight_of_map(on));
        if self.0 > MAX_MIB << 20 {
            return Err(format!("the set generates more than the limit of {MAX_MIB} MiB; split it into several"));
        }
        Ok(())
    }
}

fn weight_of_map(map: &Params) -> usize {
    NODE_BYTES + map.iter().map(|(key, value)| key.len() + weight(value)).sum::<usize>()
}

fn weight(value: &Value) -> usize {
    match value {
        Value::Object(map) => weight_of_map(map),
        Value::Array(items) => NODE_BYTES + items.iter().map(weight).sum::<usize>(),
        Value::String(text) => NODE_BYTES + text.len(),
        _ => NODE_BYTES,
    }
}
