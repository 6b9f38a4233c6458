//! The images that an object runs, and the addresses that it serves.

use serde_json::Value;

use crate::manifest::annotation::LINK_PREFIX;
use crate::manifest::{Object, json};

pub fn images(object: &Object) -> Vec<String> {
    let pod = match object.key().kind() {
        "Pod" => "/spec",
        "CronJob" => "/spec/jobTemplate/spec/template/spec",
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "ReplicationController" | "Job" | "Rollout" => {
            "/spec/template/spec"
        }
        _ => return Vec::new(),
    };
    let value = object.value();
    let containers =
        ["initContainers", "containers"].iter().flat_map(|list| json::items(&value, &format!("{pod}/{list}")));
    let mut images: Vec<String> = containers.filter_map(|it| it["image"].as_str()).map(str::to_owned).collect();
    images.sort();
    images.dedup();
    images
}

pub fn urls(object: &Object) -> Vec<String> {
    let links = object.annotations().filter(|(name, _)| name.starts_with(LINK_PREFIX));
    let mut urls: Vec<String> = links.map(|(_, url)| url.to_owned()).collect();
    if object.key().is("networking.k8s.io", "Ingress") {
        urls.extend(ingress_urls(&object.value()));
    }
    urls
}

fn ingress_urls(ingress: &Value) -> Vec<String> {
    let has_certificate =
        json::items(ingress, "/spec/tls").iter().any(|tls| !json::text(tls, "/secretName").is_empty());
    let scheme = if has_certificate { "https" } else { "http" };
    let balancer = &ingress["status"]["loadBalancer"]["ingress"][0];
    let balancer_host = balancer["hostname"].as_str().or(balancer["ip"].as_str());
    let mut urls = Vec::new();
    for rule in json::items(ingress, "/spec/rules") {
        let Some(host) = rule["host"].as_str().or(balancer_host) else { continue };
        let paths = json::items(rule, "/http/paths").iter().map(|it| json::text(it, "/path"));
        urls.extend(paths.map(|path| format!("{scheme}://{host}{path}")));
    }
    urls
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::manifest::sample::{object, patched};

    #[test]
    fn images_are_sorted_and_distinct() {
        let pod = json!({"initContainers": [{"image": "b"}], "containers": [{"image": "b"}, {"image": "a"}]});
        assert_eq!(
            images(&patched(&object("Job", "a", &[]), json!({"spec": {"template": {"spec": pod}}}))),
            ["a", "b"]
        );
    }

    #[test]
    fn an_ingress_gives_its_links_and_paths() {
        let spec = json!({"tls": [{"secretName": "tls"}], "rules": [{"host": "a.example", "http": {"paths": [{"path": "/x"}]}}]});
        let linked = object("Ingress", "a", &[("link.argocd.argoproj.io/docs", "https://docs.example")]);
        let ingress = patched(&linked, json!({"apiVersion": "networking.k8s.io/v1", "spec": spec}));
        assert_eq!(urls(&ingress), ["https://docs.example", "https://a.example/x"]);
    }
}
