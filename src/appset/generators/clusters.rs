//! The clusters generator.

use std::collections::BTreeMap;

use kube::core::SelectorExt;
use serde::Deserialize;
use serde_json::json;

use super::{Params, Run, Sets};
use crate::api::StringMap;
use crate::appset::params::{fields_of, normalize_name};
use crate::settings::{KnownCluster, StrictSelector};

/// Yields a set for each known cluster that it selects.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ClusterGenerator {
    selector: StrictSelector,
    values: StringMap,
    flat_list: bool,
}

impl ClusterGenerator {
    pub fn sets(self, run: &mut Run) -> Sets {
        let selector = self.selector.compile()?;
        let implied = run.clusters.implied().filter(|_| selector.selects_all());
        let mut sets = Vec::new();
        let selected = run.clusters.declared().iter().filter(|it| selector.matches(&it.labels));
        for cluster in selected.map(|it| (&it.name, it)).collect::<BTreeMap<_, _>>().into_values().chain(implied) {
            let mut set = run.shaped(describe(cluster));
            run.add_values(&mut set, &self.values)?;
            run.budget.push(&mut sets, set)?;
        }
        Ok(if self.flat_list { vec![fields_of(json!({"clusters": sets}))] } else { sets })
    }
}

fn describe(cluster: &KnownCluster) -> Params {
    let KnownCluster { name, server, project, labels, annotations, .. } = cluster;
    let mut set =
        fields_of(json!({"name": name, "nameNormalized": normalize_name(name), "server": server, "project": project}));
    // Only the implied cluster has no labels.
    if !labels.is_empty() {
        set.insert("metadata".into(), json!({"labels": labels, "annotations": annotations}));
    }
    set
}
