//! The generators that combine others: matrix and merge.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{GeneratorError, Params, Run, Sets};
use crate::appset::params::overlay;

/// Yields every set of its first child joined with every set of its second.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    generators: Vec<Value>,
}

/// Yields the sets of its first child, overlaid by those of the others that have the same merge keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Merge {
    generators: Vec<Value>,
    merge_keys: Vec<String>,
}

impl Matrix {
    pub fn sets(self, run: &mut Run, depth: usize) -> Sets {
        let [first, second] = self.generators.as_slice() else {
            return Err(GeneratorError::MatrixSize(self.generators.len()));
        };
        let is_go = run.engine.is_go();
        let mut sets = Vec::new();
        for outer in run.sets(0, first, depth)? {
            run.outer.push(outer.clone());
            let inner = run.sets(1, second, depth);
            run.outer.pop();
            for mut set in inner? {
                let clashes = |key: &&String| !is_go && set.get(*key).is_some_and(|it| Some(it) != outer.get(*key));
                if let Some(key) = outer.keys().find(clashes) {
                    return Err(GeneratorError::MatrixClash(key.clone()));
                }
                overlay(&mut set, &outer);
                run.budget.push(&mut sets, set)?;
            }
        }
        Ok(sets)
    }
}

impl Merge {
    pub fn sets(self, run: &mut Run, depth: usize) -> Sets {
        let (first, others) = match self.generators.as_slice() {
            [first, others @ ..] if !others.is_empty() && !self.merge_keys.is_empty() => (first, others),
            _ => return Err(GeneratorError::MergeSize),
        };
        let mut sets = run.sets(0, first, depth)?;
        let positions = by_key(&sets, &self.merge_keys, 0)?;
        for (index, generator) in (1..).zip(others) {
            let winners = run.sets(index, generator, depth)?;
            for (key, at) in by_key(&winners, &self.merge_keys, index)? {
                if let Some(&position) = positions.get(&key) {
                    overlay(&mut sets[position], &winners[at]);
                }
            }
        }
        Ok(sets)
    }
}

/// The position of each set, by the values of its merge keys.
fn by_key(sets: &[Params], keys: &[String], child: usize) -> Result<HashMap<String, usize>, GeneratorError> {
    let mut positions = HashMap::new();
    for (at, set) in sets.iter().enumerate() {
        let key = Value::Object(keys.iter().map(|key| (key.clone(), json!(set.get(key)))).collect()).to_string();
        if positions.insert(key.clone(), at).is_some() {
            return Err(GeneratorError::MergeKeyRepeats { child, key });
        }
    }
    Ok(positions)
}
