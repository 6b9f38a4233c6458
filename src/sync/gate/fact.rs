//! What the gate knows of one live object.

use std::collections::HashSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diff::{MANIFEST_MANAGER, tracking};
use crate::manifest::annotation::{HELM_RESOURCE_POLICY, LAST_APPLIED};
use crate::manifest::{Key, Object, json};
use crate::settings::Tracking;
use crate::sync::options::{Options, Removal};

/// One live object: what it goes with, what it takes along, and whether it holds data.
#[derive(Clone, Debug)]
pub struct Fact {
    pub uid: String,
    /// Empty for the cluster on which the delete is made.
    pub cluster: Arc<str>,
    pub key: Key,
    /// By UID.
    pub owners: Vec<String>,
    /// The app that tracks it.
    pub app: Option<String>,
    /// Whether it stays when that app is deleted. `None` if the app's options decide.
    pub is_kept: Option<bool>,
    /// The other apps that declare it.
    pub heirs: Vec<String>,
    pub data: Option<Data>,
    pub takes: Takes,
}

/// Why an object cannot be made again from Git.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Data {
    /// A Namespace, claim, volume or CRD.
    Storage,
    /// A Secret with a key that Git does not give.
    Keys,
    /// A Secret with values that its chart made up.
    Generated,
    /// An app with a delete hook, whose CRDs have objects.
    DeleteHook,
    /// An app whose objects cannot be seen.
    Unknown,
}

/// What goes with an object, apart from its dependents and a Namespace's contents.
#[derive(Clone, Debug, PartialEq)]
pub enum Takes {
    /// Most kinds take nothing more.
    Nothing,
    /// A CRD takes the objects of its kind.
    Kind { group: String, kind: String },
    /// An Application declares nothing once it is gone, and may take its objects on a cluster.
    App { instance: String, cascade: Option<Arc<str>>, keeps_by_default: bool },
}

impl Data {
    /// For a list of objects. The kind says enough of storage.
    pub fn remark(self) -> Option<&'static str> {
        match self {
            Self::Storage => None,
            Self::Keys => Some("has keys that Git does not give"),
            Self::Generated => Some("has generated values"),
            Self::DeleteHook => Some("has a delete hook, and its CRDs have objects"),
            Self::Unknown => Some("what it would take cannot be seen"),
        }
    }
}

impl Fact {
    /// The object's metadata is enough.
    pub fn of(object: &Object, cluster: &Arc<str>, marks: &Tracking) -> Self {
        let app = tracking::manager_of(object, marks).filter(|_| !tracking::is_borrowed(object, marks));
        let stays_by = |default: &str| Options(&[default.into()]).delete(object) == Removal::Forbidden;
        let is_kept = match object.annotation(HELM_RESOURCE_POLICY) == Some("keep") || object.key().is_crd() {
            true => Some(true),
            false => Some(stays_by("")).filter(|stays| *stays == stays_by("Delete=false")),
        };
        let data = data(object, app.is_some());
        Self { cluster: cluster.clone(), app: app.map(str::to_owned), is_kept, data, ..Self::unknown(object) }
    }

    pub(super) fn unknown(object: &Object) -> Self {
        Self {
            uid: object.uid().into(),
            cluster: "".into(),
            key: object.key().clone(),
            owners: object.owners().iter().map(|it| it.uid.clone()).collect(),
            app: None,
            is_kept: None,
            heirs: Vec::new(),
            data: Some(Data::Unknown),
            takes: Takes::Nothing,
        }
    }

    /// Kubernetes makes these by itself, so nobody would miss them.
    pub(super) fn is_fixture(&self) -> bool {
        let key = &self.key;
        let is_automatic = matches!(key.kind(), "Event" | "Endpoints" | "EndpointSlice" | "Lease" | "PodMetrics")
            || (key.is("", "ServiceAccount") && key.name() == "default")
            || (key.is("", "ConfigMap") && key.name() == "kube-root-ca.crt");
        is_automatic && self.app.is_none()
    }
}

fn data(object: &Object, is_tracked: bool) -> Option<Data> {
    let key = object.key();
    if key.is_secret() {
        let is_token = object.annotation("kubernetes.io/service-account.name").is_some();
        let is_sealed_in_git = object.owners().iter().any(|it| it.kind == "SealedSecret");
        return (!is_token && !is_sealed_in_git && has_own_keys(&object.value(), is_tracked)).then_some(Data::Keys);
    }
    // The claim of an ephemeral volume is meant to go with its pod.
    let is_ephemeral = key.is("", "PersistentVolumeClaim")
        && object.owners().iter().any(|it| it.kind == "Pod" && key.name().starts_with(&format!("{}-", it.name)));
    (key.is_storage() && !is_ephemeral).then_some(Data::Storage)
}

/// The field managers tell which keys there are, and which of them a sync wrote.
fn has_own_keys(secret: &Value, is_tracked: bool) -> bool {
    fn names<'a>(of: &'a Value, prefix: &'a str) -> impl Iterator<Item = &'a str> {
        let maps = ["data", "stringData"].map(|field| of[format!("{prefix}{field}")].as_object());
        maps.into_iter().flatten().flat_map(|map| map.keys()).filter_map(move |name| name.strip_prefix(prefix))
    }
    let entries = json::items(secret, "/metadata/managedFields");
    let applied = secret["metadata"]["annotations"][LAST_APPLIED].as_str().filter(|_| is_tracked);
    let applied: Value = applied.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let synced = entries.iter().filter(|it| it["manager"] == MANIFEST_MANAGER);
    let given: HashSet<&str> = synced.flat_map(|it| names(&it["fieldsV1"], "f:")).chain(names(&applied, "")).collect();
    entries.iter().flat_map(|it| names(&it["fieldsV1"], "f:")).chain(names(secret, "")).any(|it| !given.contains(it))
}
