//! The clusters generator.

use std::collections::BTreeMap;

use kube::core::SelectorExt;
use serde::Deserialize;
use serde_json::json;

use super::{Params, Run, Sets};
use crate::api::StringMap;
use crate::appset::params::{StrictSelector, fields_of};
use crate::appset::template::normalize_name;
use crate::settings::KnownCluster;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ClusterChoice {
    selector: StrictSelector,
    values: StringMap,
    flat_list: bool,
}

impl Run<'_> {
    pub(super) fn of_clusters(&mut self, choice: ClusterChoice) -> Sets {
        let (selector, known) = (choice.selector.compile()?, self.clusters);
        let implied = known.implied().filter(|_| selector.selects_all());
        let mut sets = Vec::new();
        let selected = known.declared().iter().filter(|it| selector.matches(&it.labels));
        for cluster in selected.map(|it| (&it.name, it)).collect::<BTreeMap<_, _>>().into_values().chain(implied) {
            let mut set = self.shaped(describe(cluster));
            self.add_values(&mut set, &choice.values)?;
            self.push(&mut sets, set)?;
        }
        Ok(if choice.flat_list { vec![fields_of(json!({"clusters": sets}))] } else { sets })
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
