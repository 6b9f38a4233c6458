use serde_json::{Value, json};

use super::{application, restore};
use crate::api::Application;

fn source() -> Value {
    let parameters = json!([{"name": "replicas", "value": "2"}, {"name": "db.password", "value": "hush-1"}]);
    let helm = json!({"parameters": parameters, "values": "token: hush-2\n", "valuesObject": {"pass": 4711}});
    json!({"repoURL": "https://me:hush-3@example.com/a.git?t=hush-4", "path": "a", "helm": helm})
}

fn stored() -> Application {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"a": "hush"}});
    let app = json!({
        "metadata": {"name": "a", "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hush",
            "skiff/last-sync": "hush"}},
        "spec": {"project": "default", "destination": {}, "source": source()},
        "operation": {"sync": {"source": source(), "manifests": [secret.to_string()]}},
        "status": {"history": [{"id": 1, "deployedAt": "2026-01-01T00:00:00Z", "source": source()}]},
    });
    serde_json::from_str(&app.to_string()).unwrap()
}

#[test]
fn no_credential_is_shown_and_the_rest_is() {
    let shown = application(&stored());
    assert!(["hush", "4711"].iter().all(|it| !shown.to_string().contains(it)), "{shown}");
    assert_eq!(shown["spec"]["source"]["helm"]["parameters"][0], json!({"name": "replicas", "value": "2"}));
    assert_eq!(shown["status"]["history"][0]["source"], shown["spec"]["source"]);
}

#[test]
fn masks_that_come_back_are_restored_even_if_they_moved() {
    let mut sent = application(&stored())["spec"].take();
    let (mut moved, mut wanted) = (sent["source"].take(), source());
    for source in [&mut moved, &mut wanted] {
        source["helm"]["parameters"].as_array_mut().unwrap().remove(0);
        source["path"] = "b".into();
    }
    sent["sources"] = json!([moved, {"repoURL": "https://example.com/b.git"}]);
    assert!(restore(&mut sent, &stored()).is_ok());
    assert_eq!(sent["sources"][0], wanted);
}

#[test]
fn a_mask_of_no_stored_value_is_refused() {
    for (pointer, text) in [
        ("/spec/source/repoURL", "https://***@example.org/a.git"),
        ("/spec/source/helm/values", "token: ++++++++\nmore: 1\n"),
        ("/spec/source/helm/parameters/1/name", "other.password"),
    ] {
        let mut sent = application(&stored());
        *sent.pointer_mut(pointer).unwrap() = text.into();
        assert!(restore(&mut sent, &stored()).is_err(), "{pointer}");
    }
}
