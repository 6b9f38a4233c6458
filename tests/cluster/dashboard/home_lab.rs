//! Ten apps as someone might run them at home, most of them well.

use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, deployment, hook, object, project, pvc, secret, service};
use skiff_harness::{ControlPlane, Controller, Scenario};

use super::visit::commit_as;
use crate::support::SKIFF;

/// The stand-in kubelet goes by how an image begins: pods from the first crash, and those from the second never start.
const CRASHING_REGISTRY: &str = "failover.home.arpa";
const SLOW_REGISTRY: &str = "holding.home.arpa";

const CRASH_LOG: &str = "\
[init-start] paperless-ngx docker container starting...
[init-redis-wait] Waiting for Redis to report ready
[init-redis-wait] Connected to Redis broker
[init-db-wait] Waiting for PostgreSQL to start...
Traceback (most recent call last):
  File \"/usr/src/paperless/src/manage.py\", line 11, in <module>
    execute_from_command_line(sys.argv)
django.db.utils.OperationalError: password authentication failed for user \"paperless\"
";

/// The apps exist for as long as this does.
pub struct HomeLab {
    pub healthy: Scenario,
    pub crashing: Scenario,
    /// Synced by hand, with a history and a change that waits.
    pub out_of_sync: Scenario,
    pub held: Scenario,
    pub syncing: Scenario,
    _others: Vec<Scenario>,
}

impl HomeLab {
    /// It has a cluster to itself, since its names are not unique.
    pub fn deploy() -> Self {
        let controller = Controller::start(ControlPlane::start(SKIFF).unwrap(), "argocd", &[]).unwrap();
        for name in ["home", "media", "platform"] {
            controller.plane.api.apply(&controller.namespace, &project(name));
        }
        let app = |name: &str| {
            let mut s = Scenario::new(controller.clone());
            s.name = name.into();
            s
        };
        let others = [
            ("cert-manager", "platform", "quay.io/jetstack/cert-manager-controller:v1.17.1"),
            ("traefik", "platform", "traefik:v3.3.4"),
            ("pihole", "platform", "pihole/pihole:2025.03.0"),
            ("vaultwarden", "home", "vaultwarden/server:1.33.2"),
            ("navidrome", "media", "deluan/navidrome:0.55.1"),
        ];
        let others = others.map(|(name, project, image)| {
            let s = app(name);
            s.wait_deployed(&begin(&s, project, &[server(name, image), service(name)]));
            s
        });
        Self {
            healthy: jellyfin(app("jellyfin")),
            crashing: paperless(app("paperless")),
            out_of_sync: grafana(app("grafana")),
            held: home_assistant(app("home-assistant")),
            syncing: immich(app("immich")),
            _others: others.into(),
        }
    }
}

fn server(name: &str, image: &str) -> Value {
    deployment(name).spec(json!({"template": {"spec": {"containers": [{"name": name, "image": image}]}}}))
}

fn config(name: &str, data: Value) -> Value {
    config_map(name).merge(json!({"data": null})).merge(json!({"data": data}))
}

/// A claim, for which a volume is made.
fn claim(s: &Scenario, name: &str) -> Value {
    let nfs = json!({"server": "nas.home.arpa", "path": format!("/{name}")});
    let volume = json!({"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "nfs": nfs});
    s.api.apply("", &object("v1", "PersistentVolume", name).spec(volume));
    pvc(name).spec(json!({"volumeName": name}))
}

/// Makes the first commit, and an automated app of it.
fn begin(s: &Scenario, project: &str, manifests: &[Value]) -> String {
    let revision = commit_as(s, &format!("Add {}", s.name), manifests);
    s.create_automated(json!({"project": project}));
    revision
}

fn change(s: &Scenario, subject: &str, manifests: &[Value]) -> String {
    let revision = commit_as(s, subject, manifests);
    s.refresh();
    revision
}

fn jellyfin(s: Scenario) -> Scenario {
    let backend = json!({"service": {"name": "jellyfin", "port": {"number": 80}}});
    let paths = json!([{"path": "/", "pathType": "Prefix", "backend": backend}]);
    let rules = json!({"rules": [{"host": "jellyfin.home.arpa", "http": {"paths": paths}}]});
    let ingress = object("networking.k8s.io/v1", "Ingress", "jellyfin").spec(rules);
    let web = server("jellyfin", "jellyfin/jellyfin:10.10.6");
    let revision = begin(&s, "media", &[web, service("jellyfin"), ingress, claim(&s, "jellyfin-config")]);
    s.wait_object("Ingress", "jellyfin");
    s.patch("Ingress", "jellyfin/status", json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.10"}]}}}));
    s.wait_deployed(&revision);
    s
}

fn paperless(s: Scenario) -> Scenario {
    let image = format!("{CRASHING_REGISTRY}/paperless-ngx:2.14.7");
    let web = server("paperless", &image).spec(json!({"progressDeadlineSeconds": 1}));
    let database = [server("postgres", "postgres:17.4"), service("postgres"), secret("postgres", "not shown")];
    s.wait_synced(&begin(&s, "home", &[database.as_slice(), &[web, service("paperless")]].concat()));
    s.set_pod_log("paperless", CRASH_LOG);
    s.wait_health("Degraded");

    let waiting = json!({"reason": "CrashLoopBackOff", "message": "back-off 5m0s restarting failed container"});
    let container = json!({
        "name": "paperless", "image": image, "ready": false, "restartCount": 7,
        "state": {"waiting": waiting},
        "lastState": {"terminated": {"reason": "Error", "exitCode": 1}},
    });
    s.set_pod_status("paperless", json!({"phase": "Running", "containerStatuses": [container]}));
    let pod = &s.get("Pod", &s.wait_pod("paperless"))["metadata"];
    s.apply(&object("v1", "Event", "back-off").merge(json!({
        "involvedObject": {"apiVersion": "v1", "kind": "Pod", "namespace": s.name, "name": pod["name"], "uid": pod["uid"]},
        "type": "Warning",
        "reason": "BackOff",
        "message": "Back-off restarting failed container paperless",
        "count": 31,
    })));
    s
}

fn grafana(s: Scenario) -> Scenario {
    let at = |version: &str, theme: &str| {
        let settings = config("grafana-env", json!({"GF_USERS_DEFAULT_THEME": theme, "TZ": "Europe/Oslo"}));
        vec![server("grafana", &format!("grafana/grafana:{version}")), service("grafana"), settings]
    };
    let with_graphite = |version: &str, theme: &str| {
        [at(version, theme), vec![config("graphite-source", json!({"url": "http://graphite:8080"}))]].concat()
    };
    let first = commit_as(&s, "Add grafana", &with_graphite("11.4.0", "light"));
    s.create(json!({"project": "platform"}));
    let sync = |revision: String| {
        assert_eq!(s.sync(), "Succeeded");
        s.wait_deployed(&revision);
    };
    sync(first);
    sync(change(&s, "Use the dark theme on the hallway display", &with_graphite("11.4.0", "dark")));
    sync(change(&s, "Update grafana to 11.5.2", &with_graphite("11.5.2", "dark")));
    change(&s, "Update grafana to 11.6.0, and drop Graphite", &at("11.6.0", "system"));
    s.wait_sync_status("OutOfSync");
    s
}

fn home_assistant(s: Scenario) -> Scenario {
    let web = server("home-assistant", "ghcr.io/home-assistant/home-assistant:2025.3.4");
    let kept = [web, service("home-assistant"), claim(&s, "home-assistant-config")];
    let zigbee = [server("zigbee2mqtt", "koenkk/zigbee2mqtt:2.1.3"), claim(&s, "zigbee2mqtt-data")];
    s.wait_deployed(&begin(&s, "home", &[kept.as_slice(), &zigbee].concat()));
    change(&s, "Move from Zigbee2MQTT to ZHA", &kept);
    s.wait_condition("PruneGuardWarning");
    s
}

fn immich(s: Scenario) -> Scenario {
    let at = |registry: &str, version: &str| {
        let image = |part: &str| format!("{registry}/immich-app/immich-{part}:{version}");
        [
            hook("back-up-database", "PreSync").image("postgres:16.8"),
            server("postgres", "postgres:16.8"),
            server("valkey", "valkey/valkey:8.0.2"),
            server("immich-server", &image("server")).wave(1),
            service("immich-server").wave(1),
            server("immich-machine-learning", &image("machine-learning")).wave(2),
        ]
    };
    s.wait_deployed(&begin(&s, "media", &at("ghcr.io", "v1.129.0")));
    change(&s, "Update immich to v1.130.3", &at(SLOW_REGISTRY, "v1.130.3"));
    s.eventually("wave 1 is awaited", || s.result("Deployment", "immich-server")["hookPhase"] == "Running");
    s
}
