//! The kinds that histories are about, and the values that Git and others may give their fields.
//!
//! The API server must accept any mix of these that [`is_valid`], also on top of what others added. Values are
//! spelled as the server stores them, so that a manifest can be compared with its object.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, deployment, object, widget_crd};

use super::paths::get;

/// The API group of the custom kind.
pub const GROUP: &str = "differential.example.com";

const RBAC: &str = "rbac.authorization.k8s.io";
const POD: &str = "spec/template/spec";
const MAIN: &str = "spec/template/spec/containers/name=main";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Deployment,
    Service,
    Secret,
    ConfigMap,
    Role,
    RoleBinding,
    Widget,
}

/// A place in a manifest, and the values that it may have.
pub struct Slot {
    pub path: String,
    pub choices: Vec<Value>,
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Deployment, Self::Service, Self::Secret, Self::ConfigMap, Self::Role, Self::RoleBinding, Self::Widget];

    /// The path of this kind's objects in a namespace.
    pub fn collection(self, namespace: &str) -> String {
        let version = self.api_version();
        let root = if version == "v1" { "api" } else { "apis" };
        format!("/{root}/{version}/namespaces/{namespace}/{}s", format!("{self:?}").to_lowercase())
    }

    /// The least that the API server accepts.
    pub fn bare(self, name: &str) -> Value {
        let named = object(&self.api_version(), &format!("{self:?}"), name);
        match self {
            // A paused Deployment gets no ReplicaSet, so the cluster stays idle whatever `replicas` says.
            Self::Deployment => deployment(name).image("web:1").spec(json!({"paused": true})),
            Self::Service => named.spec(json!({"ports": [{"name": "http", "port": 80}]})),
            Self::RoleBinding => named.merge(json!({"roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "reader"}})),
            Self::Widget => named.spec(json!({"owner": "team"})),
            Self::Secret | Self::ConfigMap | Self::Role => named,
        }
    }

    /// What Git may set or drop.
    pub fn slots(self) -> Vec<Slot> {
        let mut slots = match self {
            Self::Deployment => [deployment_slots(), pod_slots(), container_slots(), container_list_slots()]
                .into_iter()
                .flatten()
                .collect(),
            Self::Service => service_slots(),
            Self::Secret => secret_slots(),
            Self::ConfigMap => config_map_slots(),
            Self::Role => role_slots(),
            Self::RoleBinding => binding_slots(),
            Self::Widget => widget_slots(),
        };
        slots.extend([
            slot("metadata/labels", json!([{"tier": "web", "team": "red"}, {}, null])),
            slot("metadata/labels/tier", json!(["web", "db"])),
            slot("metadata/annotations", json!([{"note": "one", "example.com/owner": "ann"}, {}, null])),
            slot("metadata/annotations/example.com~1owner", json!(["ann", "bob", ""])),
        ]);
        slots
    }

    /// What others may add. Git never has any of it.
    pub fn additions(self) -> Vec<Slot> {
        let words = || json!(["one", "two"]);
        let mut additions = match self {
            Self::Deployment => vec![
                slot("spec/revisionHistoryLimit", json!([3])),
                slot("spec/template/metadata/annotations/theirs", words()),
                slot(format!("{POD}/containers/name=theirs"), json!([{"name": "theirs", "image": "mesh:1"}])),
                slot(format!("{POD}/volumes/name=theirs"), json!([{"name": "theirs", "emptyDir": {}}])),
                slot(format!("{MAIN}/env/name=THEIRS"), json!([{"name": "THEIRS", "value": "one"}])),
                slot(format!("{MAIN}/ports/name=theirs"), json!([{"name": "theirs", "containerPort": 7000}])),
            ],
            Self::Service => vec![slot("spec/ports/name=theirs", json!([{"name": "theirs", "port": 7000}]))],
            Self::Secret => vec![slot("data/theirs", json!(["b25l", "dHdv"]))],
            Self::ConfigMap => vec![slot("data/theirs", words())],
            Self::Role | Self::RoleBinding => Vec::new(),
            Self::Widget => vec![
                slot("spec/settings/theirs", words()),
                slot("spec/backends/name=theirs", json!([{"name": "theirs"}])),
            ],
        };
        additions.extend([slot("metadata/labels/theirs", words()), slot("metadata/annotations/theirs", words())]);
        additions
    }

    fn api_version(self) -> String {
        match self {
            Self::Deployment => "apps/v1".to_owned(),
            Self::Service | Self::Secret | Self::ConfigMap => "v1".to_owned(),
            Self::Role | Self::RoleBinding => format!("{RBAC}/v1"),
            Self::Widget => format!("{GROUP}/v1"),
        }
    }
}

/// Whether a manifest has the fields that its kind requires, and none that exclude each other.
pub fn is_valid(kind: Kind, manifest: &Value) -> bool {
    let has = |path: &str| get(manifest, path).is_some_and(|value| !value.is_null());
    let main_has = |path: &str| has(&format!("{MAIN}/{path}"));
    match kind {
        Kind::Deployment => {
            let has_handler =
                ["httpGet", "tcpSocket", "exec"].iter().any(|handler| main_has(&format!("livenessProbe/{handler}")));
            let faults = [
                !main_has("image"),
                main_has("livenessProbe") && !has_handler,
                main_has("env/name=A/value") && main_has("env/name=A/valueFrom"),
                main_has("volumeMounts/name=files") && !has(&format!("{POD}/volumes/name=files")),
                manifest["spec"]["strategy"]["type"] == "Recreate" && has("spec/strategy/rollingUpdate"),
            ];
            !faults.contains(&true)
        }
        Kind::Service => has("spec/ports/name=http/port"),
        Kind::RoleBinding => has("roleRef/name"),
        Kind::Secret | Kind::ConfigMap | Kind::Role | Kind::Widget => true,
    }
}

/// The custom kind: a structural schema with defaults, a keyed list, an atomic list and a free map.
pub fn definition() -> Value {
    let text = json!({"type": "string"});
    let backend = json!({
        "type": "object",
        "required": ["name"],
        "properties": {"name": text, "zone": text, "weight": {"type": "integer", "default": 10}},
    });
    let spec = json!({"type": "object", "properties": {
        "owner": text,
        "size": {"type": "integer", "default": 1},
        "tls": {"type": "object", "properties": {"secret": text, "mode": {"type": "string", "default": "strict"}}},
        "backends": {
            "type": "array", "items": backend, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
        },
        "hosts": {"type": "array", "items": text, "x-kubernetes-list-type": "atomic"},
        "settings": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    }});
    let mut definition = widget_crd(GROUP);
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
        json!({"type": "object", "properties": {"spec": spec}});
    definition
}

fn slot(path: impl Into<String>, choices: Value) -> Slot {
    Slot { path: path.into(), choices: serde_json::from_value(choices).expect("the choices are a list") }
}

fn deployment_slots() -> Vec<Slot> {
    let rolling = json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 2, "maxUnavailable": 1}});
    vec![
        slot("spec/replicas", json!([0, 2, 3, null])),
        slot("spec/minReadySeconds", json!([0, 5, 10])),
        slot("spec/strategy", json!([{"type": "Recreate"}, {"type": "RollingUpdate"}, rolling, {}, null])),
        slot("spec/strategy/rollingUpdate/maxSurge", json!([1, "50%"])),
        slot("spec/template/metadata/labels/tier", json!(["web", "db"])),
        slot("spec/template/metadata/annotations", json!([{"checksum": "one"}, {}, null])),
        slot("spec/template/metadata/annotations/checksum", json!(["one", "two"])),
    ]
}

fn pod_slots() -> Vec<Slot> {
    let at = |path: &str, choices: Value| slot(format!("{POD}/{path}"), choices);
    let alias = |ip: &str, host: &str| json!({"ip": ip, "hostnames": [host]});
    let (db, cache, queue) = (alias("10.0.0.1", "db"), alias("10.0.0.2", "cache"), alias("10.0.0.1", "queue"));
    let spot = json!({"key": "spot", "operator": "Exists"});
    let gpu = json!({"key": "gpu", "value": "large", "effect": "NoSchedule"});
    let sources = json!([
        {"name": "files", "emptyDir": {}},
        {"name": "files", "emptyDir": {"medium": "Memory"}},
        {"name": "files", "configMap": {"name": "files"}},
        {"name": "files", "secret": {"secretName": "files"}},
        {"name": "files", "persistentVolumeClaim": {"claimName": "files"}},
    ]);
    let proxies = json!([
        {"name": "proxy", "image": "proxy:1"},
        {"name": "proxy", "image": "proxy:2", "args": ["--quiet"], "env": [{"name": "MODE", "value": "edge"}]},
    ]);
    vec![
        at("securityContext", json!([{"runAsUser": 1000, "fsGroup": 2000}, {"runAsNonRoot": true}, {}, null])),
        at("nodeSelector", json!([{"disk": "ssd", "zone": "east"}, {}, null])),
        at("nodeSelector/disk", json!(["ssd", "hdd"])),
        at("tolerations", json!([[spot], [gpu], [spot, gpu], [], null])),
        at("hostAliases", json!([[db], [queue], [db, cache], [db, queue], [db, cache, queue]])),
        at("volumes", json!([[sources[2], {"name": "scratch", "emptyDir": {}}], [], null])),
        at("volumes/name=files", sources),
        at("containers/name=proxy", proxies),
    ]
}

fn container_slots() -> Vec<Slot> {
    let at = |path: &str, choices: Value| slot(format!("{MAIN}/{path}"), choices);
    let probes = json!([
        {"httpGet": {"path": "/healthz", "port": 8080}},
        {"httpGet": {"port": 8080}, "periodSeconds": 5, "failureThreshold": 6},
        {"tcpSocket": {"port": 8080}},
        {"exec": {"command": ["check"]}, "initialDelaySeconds": 3},
        null,
    ]);
    let resources = json!({"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"memory": "128Mi"}});
    let locked = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    vec![
        at("image", json!(["web:1", "web:2"])),
        at("imagePullPolicy", json!(["Always", "IfNotPresent", null])),
        at("args", json!([["--verbose"], ["--verbose", "--port=8080"], [], null])),
        at("livenessProbe", probes),
        at("livenessProbe/periodSeconds", json!([5, 20])),
        at("resources", json!([resources, {"limits": {"cpu": "1"}}, {}, null])),
        at("resources/requests/cpu", json!(["100m", "200m"])),
        at("resources/limits", json!([{"cpu": "500m", "memory": "256Mi"}, {}, null])),
        at("securityContext", json!([locked, {"runAsUser": 0}, {}, null])),
        at("securityContext/runAsUser", json!([0, 1000])),
    ]
}

fn container_list_slots() -> Vec<Slot> {
    let at = |path: &str, choices: Value| slot(format!("{MAIN}/{path}"), choices);
    let var = |name: &str, value: &str| json!({"name": name, "value": value});
    let from = |source: Value| json!({"name": "A", "valueFrom": source});
    let sourced = json!([
        var("A", "one"),
        from(json!({"fieldRef": {"fieldPath": "metadata.name"}})),
        from(json!({"secretKeyRef": {"name": "keys", "key": "a"}})),
        from(json!({"configMapKeyRef": {"name": "keys", "key": "a", "optional": true}})),
    ]);
    let (a, again, b) = (var("A", "one"), var("A", "two"), var("B", "one"));
    let port = |name: &str, number: u16| json!({"name": name, "containerPort": number});
    let over = |name: &str, protocol: &str| port(name, 8080).merge(json!({"protocol": protocol}));
    let mounts = json!([
        {"name": "files", "mountPath": "/files"},
        {"name": "files", "mountPath": "/files", "readOnly": true},
        {"name": "files", "mountPath": "/srv"},
    ]);
    vec![
        at("env", json!([[a, b], [b, sourced[2]], [a, again, b], [], null])),
        at("env/name=A", sourced),
        at("env/name=A/value", json!(["one", "two", ""])),
        at("env/name=B", json!([b, var("B", "two")])),
        at(
            "ports",
            json!([[port("http", 8080), port("metrics", 9090)], [port("http", 8080), port("web", 8080)], null]),
        ),
        at("ports/name=http", json!([port("http", 8080), port("http", 8081), over("http", "TCP")])),
        at("ports/name=metrics", json!([port("metrics", 9090), port("metrics", 8080), over("metrics", "UDP")])),
        at("volumeMounts/name=files", mounts),
    ]
}

fn service_slots() -> Vec<Slot> {
    let port = |name: &str, number: u16| json!({"name": name, "port": number});
    let (http, udp) = (port("http", 80), port("dns-udp", 53).merge(json!({"protocol": "UDP"})));
    vec![
        slot("spec/type", json!(["ClusterIP", "NodePort", "LoadBalancer", null])),
        slot("spec/sessionAffinity", json!(["ClientIP", "None"])),
        slot("spec/selector", json!([{"app": "web", "tier": "front"}, {"app": "db"}, {}, null])),
        slot("spec/selector/tier", json!(["front", "back"])),
        slot("spec/ports", json!([[http], [http, port("metrics", 9090)], [http, port("dns", 53), udp]])),
        slot("spec/ports/name=http/port", json!([80, 81, 82])),
        slot("spec/ports/name=http/targetPort", json!([8080, "http", null])),
        slot("spec/ports/port=9090", json!([port("metrics", 9090), port("stats", 9090)])),
        slot("spec/ports/name=dns-udp", json!([udp])),
    ]
}

fn secret_slots() -> Vec<Slot> {
    vec![
        slot("data", json!([{"user": "b25l", "token": "dHdv"}, {}, null])),
        slot("data/user", json!(["b25l", "dHdv"])),
        slot("data/token", json!(["b25l", "dHdv"])),
        slot("stringData", json!([{"token": "three", "password": "four"}, {}, null])),
        slot("stringData/token", json!(["three", "four"])),
        slot("stringData/password", json!(["three", "four"])),
        slot("type", json!(["Opaque"])),
    ]
}

fn config_map_slots() -> Vec<Slot> {
    vec![
        slot("data", json!([{"mode": "fast", "app.conf": "a = 1"}, {}, null])),
        slot("data/mode", json!(["fast", "slow", ""])),
        slot("data/app.conf", json!(["a = 1", "a = 2"])),
        slot("binaryData/blob", json!(["b25l", "dHdv"])),
    ]
}

fn role_slots() -> Vec<Slot> {
    let pods = json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]});
    let one_pod = json!({"apiGroups": [""], "resources": ["pods"], "resourceNames": ["web"], "verbs": ["get"]});
    let jobs = json!({"apiGroups": ["batch"], "resources": ["jobs"], "verbs": ["create"]});
    vec![slot("rules", json!([[pods], [one_pod], [pods, jobs], [jobs], [], null]))]
}

fn binding_slots() -> Vec<Slot> {
    let robot = json!({"kind": "ServiceAccount", "name": "robot", "namespace": "elsewhere"});
    // The API server fills in the user's `apiGroup`.
    let user = json!({"kind": "User", "name": "ann"});
    let group = json!({"kind": "Group", "name": "staff", "apiGroup": RBAC});
    vec![
        slot("subjects", json!([[robot], [user], [robot, user], [user, group], [], null])),
        slot("roleRef/name", json!(["reader", "writer"])),
    ]
}

fn widget_slots() -> Vec<Slot> {
    let (east, west) = (json!({"name": "east", "weight": 5, "zone": "one"}), json!({"name": "west"}));
    vec![
        slot("spec/size", json!([1, 2, 3, null])),
        slot("spec/tls", json!([{"secret": "cert"}, {"secret": "cert", "mode": "loose"}, {}, null])),
        slot("spec/tls/mode", json!(["strict", "loose"])),
        slot("spec/backends", json!([[east, west], [west], [], null])),
        slot("spec/backends/name=east", json!([east, {"name": "east"}])),
        slot("spec/backends/name=east/weight", json!([5, 20, null])),
        slot("spec/hosts", json!([["one"], ["one", "two"], [], null])),
        slot("spec/settings", json!([{"level": "debug", "cache": {"size": 5, "shared": true}}, {}])),
        slot("spec/settings/level", json!(["debug", "info", 3])),
        slot("spec/settings/cache", json!([{"size": 5}, {"size": 9, "paths": ["one", "two"]}, {}])),
    ]
}
