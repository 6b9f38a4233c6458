//! What leads to Argo CD's server, and what scrapes Argo CD.

use serde_json::{Map, Value, json};

use super::reading::Reading;
use super::report::{Installation, Topic};
use crate::cluster::Call;

const SERVER: &str = "argocd-server";
const NAME_LABEL: &str = "app.kubernetes.io/name";
/// Each kind, with its group and version, and its plural.
const ROUTES: [(&str, &str, &str); 6] = [
    ("Ingress", "networking.k8s.io/v1", "ingresses"),
    ("HTTPRoute", "gateway.networking.k8s.io/v1", "httproutes"),
    ("GRPCRoute", "gateway.networking.k8s.io/v1", "grpcroutes"),
    ("IngressRoute", "traefik.io/v1alpha1", "ingressroutes"),
    ("IngressRouteTCP", "traefik.io/v1alpha1", "ingressroutetcps"),
    ("IngressRoute", "traefik.containo.us/v1alpha1", "ingressroutes"),
];
/// Annotations of these makers give a Service its address or protocol. Others could hold anything, and are not printed.
const ADDRESS_MAKERS: [&str; 6] = ["metallb.", "lbipam.", "kube-vip.", "external-dns.", "tailscale.", "traefik."];

/// The Services of Argo CD's namespace, and the routes and ServiceMonitors of all.
#[derive(Default)]
pub struct Stored {
    services: Vec<Value>,
    /// Each with its kind.
    routes: Vec<(&'static str, Value)>,
    monitors: Vec<Value>,
}

impl Stored {
    pub async fn read(reading: &mut Reading<'_>) -> Self {
        let call = Call::get(format!("/api/v1/namespaces/{}/services", reading.namespace));
        let services = reading.list("the Services", call, Some::<Value>).await;
        let mut routes = Vec::new();
        for (kind, version, plural) in ROUTES {
            let call = Call::get(format!("/apis/{version}/{plural}"));
            routes.extend(reading.list(plural, call, |route: Value| Some((kind, route))).await);
        }
        let call = Call::get("/apis/monitoring.coreos.com/v1/servicemonitors");
        let monitors = reading.list("the ServiceMonitors", call, Some::<Value>).await;
        Self { services, routes, monitors }
    }
}

/// `home` is Argo CD's namespace.
pub fn judge(stored: &Stored, home: &str, found: &mut Installation) {
    routes(stored, home, found);
    let monitors = Vec::from_iter(stored.monitors.iter().filter(|it| scrapes_argo_cd(it, home)));
    for monitor in &monitors {
        let message = format!("{} scrapes Argo CD, and will find nothing", describe("ServiceMonitor", monitor));
        found.note(
            Topic::Metrics,
            message,
            "set serviceMonitor as below; rules that select Argo CD's job keep working",
        );
    }
    if let Some(monitor) = monitors.first() {
        let is_argo_cds =
            |key: &str| ["app.kubernetes.io/", "helm.sh/", "argocd."].iter().any(|it| key.starts_with(it));
        let labels = entries(&monitor["metadata"]["labels"], |key| !is_argo_cds(key));
        found.values.insert("serviceMonitor".into(), json!({"enabled": true, "labels": labels}));
    }
}

fn routes(stored: &Stored, home: &str, found: &mut Installation) {
    // Argo CD's chart starts the name with the release's.
    let is_server = |it: &&Value| it["metadata"]["name"] == SERVER || it["metadata"]["labels"][NAME_LABEL] == SERVER;
    let servers = Vec::from_iter(stored.services.iter().filter(is_server));
    let service = servers.iter().find(|it| it["metadata"]["name"] == SERVER).or(servers.first());
    let name = service.and_then(|it| it["metadata"]["name"].as_str()).unwrap_or(SERVER);
    let leads_there = |route: &Value| {
        let namespace = route["metadata"]["namespace"].as_str().unwrap_or_default();
        names_service(&route["spec"], namespace, (home, name))
    };
    let routes = Vec::from_iter(stored.routes.iter().filter(|(_, route)| leads_there(route)));
    let remedy = format!("delete Argo CD's Service {name} and set argocdServer as below");
    for (kind, route) in &routes {
        found.note(Topic::Route, format!("{} leads to the Service {name}", describe(kind, route)), &remedy);
    }
    if service.is_none() && routes.is_empty() {
        return;
    }
    let mut values = json!({"enabled": true, "name": name});
    if let Some(service) = service {
        if let Some(kind @ ("NodePort" | "LoadBalancer")) = service["spec"]["type"].as_str() {
            values["type"] = json!(kind);
        }
        let gives_address = |key: &str| ADDRESS_MAKERS.iter().any(|it| key.starts_with(it));
        let annotations = entries(&service["metadata"]["annotations"], gives_address);
        if !annotations.is_empty() {
            values["annotations"] = Value::Object(annotations);
        }
    }
    found.values.insert("argocdServer".into(), values);
}

/// Whether a backend at any depth is the Service with this namespace and name. `namespace` is the route's.
fn names_service(part: &Value, namespace: &str, wanted: (&str, &str)) -> bool {
    let is_wanted = |it: &Value| it["name"] == wanted.1 && it["namespace"].as_str().unwrap_or(namespace) == wanted.0;
    match part {
        Value::Array(items) => items.iter().any(|it| names_service(it, namespace, wanted)),
        Value::Object(fields) => fields.iter().any(|(key, value)| match key.as_str() {
            "service" => is_wanted(value),
            "backendRefs" | "services" => value.as_array().is_some_and(|all| all.iter().any(is_wanted)),
            _ => names_service(value, namespace, wanted),
        }),
        _ => false,
    }
}

fn scrapes_argo_cd(monitor: &Value, home: &str) -> bool {
    let namespaces = &monitor["spec"]["namespaceSelector"];
    let reaches_home = match namespaces["matchNames"].as_array() {
        Some(names) => names.iter().any(|it| it == home),
        None => monitor["metadata"]["namespace"] == home,
    };
    let selector = &monitor["spec"]["selector"];
    let is_skiffs = selector["matchLabels"][NAME_LABEL] == "skiff";
    (reaches_home || namespaces["any"] == true) && !is_skiffs && selector.to_string().contains("argocd")
}

fn entries(map: &Value, keep: impl Fn(&str) -> bool) -> Map<String, Value> {
    let kept = map.as_object().into_iter().flatten().filter(|(key, _)| keep(key.as_str()));
    kept.map(|(key, value)| (key.clone(), value.clone())).collect()
}

fn describe(kind: &str, object: &Value) -> String {
    let field = |name: &str| object["metadata"][name].as_str().unwrap_or_default();
    format!("{kind} {}/{}", field("namespace"), field("name"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn object(namespace: &str, spec: Value) -> Value {
        json!({"metadata": {"namespace": namespace, "name": "it", "labels": {"release": "prom", NAME_LABEL: "x"}}, "spec": spec})
    }

    fn judged(stored: &Stored) -> Installation {
        let mut found = Installation::default();
        judge(stored, "argocd", &mut found);
        found
    }

    #[test]
    fn routes_count_only_if_they_lead_to_the_server_in_argo_cds_namespace() {
        let ingress = json!({"rules": [{"http": {"paths": [{"backend": {"service": {"name": SERVER}}}]}}]});
        let routes = vec![
            ("Ingress", object("argocd", ingress.clone())),
            ("Ingress", object("other", ingress)),
            (
                "HTTPRoute",
                object("edge", json!({"rules": [{"backendRefs": [{"name": SERVER, "namespace": "argocd"}]}]})),
            ),
            ("IngressRoute", object("argocd", json!({"routes": [{"services": [{"name": SERVER}]}]}))),
        ];
        let found = judged(&Stored { routes, ..Stored::default() });
        assert_eq!(found.notes.len(), 3);
        assert_eq!(json!(found.values), json!({"argocdServer": {"enabled": true, "name": SERVER}}));
        assert!(judged(&Stored::default()).values.is_empty());
    }

    #[test]
    fn the_values_keep_the_services_address_and_the_labels_that_prometheus_selects() {
        let annotations = json!({"metallb.io/loadBalancerIPs": "192.0.2.7", "note": "hunter2"});
        let metadata = json!({"name": "cd-argocd-server", "labels": {NAME_LABEL: SERVER}, "annotations": annotations});
        let services = vec![json!({"metadata": metadata, "spec": {"type": "LoadBalancer"}})];
        let monitor = |name: &str| object("argocd", json!({"selector": {"matchLabels": {NAME_LABEL: name}}}));
        let found =
            judged(&Stored { services, monitors: vec![monitor("skiff"), monitor("argocd-metrics")], routes: vec![] });
        let address = json!({"metallb.io/loadBalancerIPs": "192.0.2.7"});
        let server =
            json!({"enabled": true, "name": "cd-argocd-server", "type": "LoadBalancer", "annotations": address});
        assert_eq!((&found.values["argocdServer"], found.notes.len()), (&server, 1));
        assert_eq!(found.values["serviceMonitor"], json!({"enabled": true, "labels": {"release": "prom"}}));
    }
}
