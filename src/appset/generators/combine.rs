//! The generators that combine others: matrix and merge.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Params, Run, Sets};
use crate::appset::params::overlay;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    generators: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Merge {
    generators: Vec<Value>,
    merge_keys: Vec<String>,
}

impl Run<'_> {
    pub(super) fn matrix(&mut self, matrix: Matrix, depth: usize) -> Sets {
        let [first, second] = matrix.generators.as_slice() else {
            return Err(format!("expected exactly two generators, found {}", matrix.generators.len()));
        };
        let mut sets = Vec::new();
        for outer in self.child(0, first, depth)? {
            self.outer.push(outer.clone());
            let inner = self.child(1, second, depth);
            self.outer.pop();
            for mut set in inner? {
                let clashes =
                    |key: &&String| !self.is_go && set.get(*key).is_some_and(|it| Some(it) != outer.get(*key));
                if let Some(key) = outer.keys().find(clashes) {
                    return Err(format!(
                        "found duplicate key {key} with different value; rename it, or set pathParamPrefix"
                    ));
                }
                overlay(&mut set, &outer);
                self.push(&mut sets, set)?;
            }
        }
        Ok(sets)
    }

    pub(super) fn merge(&mut self, merge: Merge, depth: usize) -> Sets {
        let ([first, others @ ..], 2.., 1..) =
            (merge.generators.as_slice(), merge.generators.len(), merge.merge_keys.len())
        else {
            return Err("expected two or more generators, and at least one of mergeKeys".into());
        };
        let mut sets = self.child(0, first, depth)?;
        let places = by_key(&sets, &merge.merge_keys, 0)?;
        for (index, generator) in (1..).zip(others) {
            let winners = self.child(index, generator, depth)?;
            for (key, at) in by_key(&winners, &merge.merge_keys, index)? {
                if let Some((set, winner)) =
                    places.get(&key).and_then(|place| sets.get_mut(*place)).zip(winners.get(at))
                {
                    overlay(set, winner);
                }
            }
        }
        Ok(sets)
    }

    fn child(&mut self, index: usize, generator: &Value, depth: usize) -> Sets {
        self.sets(generator, depth).map_err(|error| format!("generators[{index}]: {error}"))
    }
}

/// The place of each set, by the values of its merge keys.
fn by_key(sets: &[Params], keys: &[String], child: usize) -> Result<HashMap<String, usize>, String> {
    let mut places = HashMap::new();
    for (at, set) in sets.iter().enumerate() {
        let key = Value::Object(keys.iter().map(|key| (key.clone(), json!(set.get(key)))).collect()).to_string();
        if places.insert(key.clone(), at).is_some() {
            return Err(format!("generators[{child}]: several sets of parameters have {key}; add to mergeKeys"));
        }
    }
    Ok(places)
}
