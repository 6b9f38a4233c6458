//! Keeping an Application small enough to be stored.

use serde::Serialize;

use super::inventory::Inventory;
use super::status::MESSAGE_LIMIT;
use crate::api::{Application, ApplicationStatus};
use crate::base::text;
use crate::manifest::Object;

/// etcd takes 1.5 MiB. The rest is for conditions and managedFields.
const STORED_LIMIT: usize = 1_500_000;
/// Past this, messages get shorter.
const STATUS_LIMIT: usize = 900 * 1024;
/// In the spec, last-applied, the comparison, the operation, its state, its result and one entry of the history.
const COPIES_OF_SOURCES: usize = 7;

fn size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(0, |json| json.len())
}

/// The server takes tenths of a second to store such an app, so a plain sync of it is recorded after its writes.
pub fn is_slow_to_save(app: &Application) -> bool {
    app.status.resources.len() >= 1000
}

/// Why no sync of this app could be recorded, if its rows would not fit.
pub fn excess(app: &Application, inventory: &Inventory) -> Option<String> {
    let objects = || inventory.entries.iter().map(|entry| &entry.object).chain(&inventory.hooks);
    let sources = COPIES_OF_SOURCES * size(&app.spec.all_sources());
    let total = sources + objects().map(size_of_rows).sum::<usize>();
    let remedy = match sources > total / 2 {
        true => "Split its inline values off into a value file",
        false => "Split it into several apps",
    };
    (total > STORED_LIMIT).then(|| {
        let (count, needed, limit) = (objects().count(), total / 1024, STORED_LIMIT / 1024);
        format!(
            "the status of this app of {count} objects would take {needed} KiB, and Kubernetes stores {limit}. {remedy}"
        )
    })
}

/// An object has a row among the resources and one in a sync's result. Outside the core group, most have a health too.
fn size_of_rows(object: &Object) -> usize {
    let key = object.key();
    let names = [key.group(), object.version(), key.kind(), key.namespace(), key.name()].map(str::len);
    2 * names.iter().sum::<usize>() + if key.group().is_empty() { 200 } else { 290 }
}

/// Shortens messages, and then the history, until the app can be stored. Rows stay: a sync resumes from them.
pub fn fit(app: &mut Application) {
    if let Some(state) = &mut app.status.operation_state {
        text::shorten(&mut state.message, MESSAGE_LIMIT);
    }
    shorten_rows(&mut app.status, MESSAGE_LIMIT);
    let mut status_size = size(&app.status);
    for limit in [512, 64, 0] {
        if status_size > STATUS_LIMIT {
            status_size -= shorten_rows(&mut app.status, limit);
        }
    }
    // Each entry of the history repeats the inline values.
    let mut total = status_size + 2 * size(&app.spec) + size(&app.operation);
    let history = &mut app.status.history;
    while total > STORED_LIMIT && history.len() > 1 {
        total -= size(&history.remove(0));
    }
}

/// Returns how many bytes that saved.
fn shorten_rows(status: &mut ApplicationStatus, limit: usize) -> usize {
    let healths = status.resources.iter_mut().filter_map(|row| Some(&mut row.health.as_mut()?.message));
    let results = status.operation_state.iter_mut().flat_map(|state| &mut state.sync_result);
    let messages = healths.chain(results.flat_map(|result| &mut result.resources).map(|row| &mut row.message));
    let saved = |message: &mut String| {
        let before = message.len();
        text::shorten(message, limit);
        before - message.len()
    };
    messages.map(saved).sum()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::{OperationState, ResourceResult, SyncResult};
    use crate::manifest::sample::object;
    use crate::sync::sample::{app, inventory};

    #[test]
    fn a_huge_status_loses_words_and_no_rows() {
        let resources = vec![ResourceResult { message: "x".repeat(5000), ..Default::default() }; 2000];
        let mut app = app(json!({}));
        app.status.operation_state = Some(OperationState {
            sync_result: Some(SyncResult { resources, ..Default::default() }),
            ..Default::default()
        });
        fit(&mut app);
        assert!(size(&app.status) <= STATUS_LIMIT);
        assert_eq!(app.status.operation_state.unwrap().results().len(), 2000);
    }

    #[test]
    fn large_inline_values_cost_the_oldest_history() {
        let source = json!({"repoURL": "r", "helm": {"values": "x".repeat(200_000)}});
        let history: Vec<_> =
            (0..10).map(|id| json!({"id": id, "deployedAt": "2020-01-01T00:00:00Z", "source": source})).collect();
        let mut app = app(json!({"spec": {"source": source}, "status": {"history": history}}));
        fit(&mut app);
        assert_eq!(Vec::from_iter(app.status.history.iter().map(|it| it.id)), [5, 6, 7, 8, 9]);
    }

    #[test]
    fn an_app_whose_rows_cannot_be_stored_is_told_to_split() {
        let excess_of = |count| {
            let objects: Vec<_> =
                (0..count).map(|number| object("ConfigMap", &format!("item-{number}"), &[])).collect();
            excess(&app(json!({})), &inventory(&objects, &[]))
        };
        assert_eq!(excess_of(5000), None);
        assert!(excess_of(8000).unwrap().ends_with("Split it into several apps"));
    }
}
