//! What a run comes to, without the names, times and versions that differ between runs.

use serde_json::{Value, json};
use skiff_harness::{Request, Scenario};

use crate::support::{CLAIM, TRACKING_ID};

pub struct Ending {
    /// Null once it is deleted.
    pub app: Value,
    /// Sorted by name.
    pub objects: Vec<Value>,
    /// Each create and delete in the audit log, such as `create migrate`, sorted. A hook's run is a create.
    pub acts: Vec<String>,
}

impl Ending {
    /// Leaves out the first `earlier` writes, which set the story up.
    pub fn read(app: &Scenario, earlier: usize) -> Self {
        let mut objects: Vec<Value> = objects(app).iter().map(describe_object).collect();
        objects.sort_by_key(|object| object["name"].to_string());
        let mut acts: Vec<String> = app.writes().iter().skip(earlier).filter_map(describe_act).collect();
        acts.sort();
        Self { app: describe_app(&app.app()), objects, acts }
    }

    pub fn assert_matches(&self, clean: &Self) {
        assert_eq!(self.acts, clean.acts, "the hook runs and deletes differ from the clean run's");
        assert_eq!(json!(self.objects).to_string(), json!(clean.objects).to_string(), "the objects differ");
        assert_eq!(self.app.to_string(), clean.app.to_string(), "the Application differs");
    }
}

/// Whether an object in the app's namespace has a finalizer, or is still being deleted.
pub fn has_loose_ends(app: &Scenario) -> bool {
    let is_held = |it: &Value| !it.is_null() && *it != json!(["kubernetes.io/pvc-protection"]);
    let is_loose = |metadata: &Value| is_held(&metadata["finalizers"]) || !metadata["deletionTimestamp"].is_null();
    objects(app).iter().any(|object| is_loose(&object["metadata"]))
}

fn objects(app: &Scenario) -> Vec<Value> {
    let all =
        ["ConfigMap", "Pod", CLAIM, "apps/v1/StatefulSet"].into_iter().flat_map(|kind| app.api.list(kind, &app.name));
    all.filter(|object| !["kube-root-ca.crt", "db-0"].iter().any(|it| object["metadata"]["name"] == *it)).collect()
}

/// In the stories, only a generated name has a hyphen.
fn stem(name: &str) -> &str {
    name.split_once('-').map_or(name, |(stem, _)| stem)
}

fn describe_object(object: &Value) -> Value {
    let metadata = &object["metadata"];
    json!({
        "name": metadata["name"].as_str().map(stem),
        "tracked": metadata["annotations"][TRACKING_ID].is_string(),
        "finalizers": metadata["finalizers"],
        "data": object["data"],
        "phase": object["status"]["phase"],
    })
}

fn describe_app(app: &Value) -> Value {
    if app.is_null() {
        return Value::Null;
    }
    let status = &app["status"];
    let conditions: Vec<&Value> = status["conditions"].as_array().into_iter().flatten().map(|it| &it["type"]).collect();
    json!({
        "phase": status["operationState"]["phase"],
        "sync": status["sync"]["status"],
        "health": status["health"]["status"],
        "history": status["history"].as_array().map(Vec::len),
        "conditions": conditions,
        "finalizers": app["metadata"]["finalizers"],
    })
}

fn describe_act(write: &Request) -> Option<String> {
    match (write.verb.as_str(), write.code) {
        ("delete", _) => Some(format!("delete {}", stem(&write.name))),
        (_, 201) => Some(format!("create {}", stem(&write.name))),
        _ => None,
    }
}
