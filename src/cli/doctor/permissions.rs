//! Whether the identity in use could run the controller.

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::{Check, Topic};
use crate::base::text::list;
use crate::cluster::{ApiError, Call, Client};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const REMEDY: &str = "if Skiff runs as this identity, bind it to cluster-admin; else run `skiff doctor` in Skiff's pod";

/// What the controller needs whatever its apps deploy: group, resource and verbs.
type Need = (&'static str, &'static str, &'static [&'static str]);

const IN_OWN_NAMESPACE: [Need; 7] = [
    ("argoproj.io", "applications", &["get", "list", "watch", "patch"]),
    ("argoproj.io", "appprojects", &["list", "watch", "create"]),
    ("", "configmaps", &["get", "list", "watch", "create", "patch"]),
    ("", "secrets", &["get", "list", "watch"]),
    ("", "pods", &["list", "watch"]),
    ("", "events", &["create"]),
    ("coordination.k8s.io", "leases", &["get", "list", "watch", "create", "update"]),
];
const CLUSTER_WIDE: [Need; 2] = [
    ("apiextensions.k8s.io", "customresourcedefinitions", &["get", "list", "watch"]),
    ("apiregistration.k8s.io", "apiservices", &["list", "watch"]),
];
/// A dashboard that is off, or behind a proxy, can do without.
const FOR_THE_DASHBOARD: Need = ("", "secrets", &["create", "patch"]);

/// Fails if the controller's own needs are not met, and warns if apps cannot deploy every kind.
pub async fn check(client: &Client, namespace: &str) -> Check {
    review(client, namespace).await.unwrap_or_else(|error| Topic::Permissions.unreadable("its own rights", &error))
}

async fn review(client: &Client, namespace: &str) -> Result<Check, ApiError> {
    if denied(client, "", ("*", "*", &["*"])).await?.is_none() {
        return Ok(Topic::Permissions.ok("this identity may do everything"));
    }
    let needs = IN_OWN_NAMESPACE.map(|need| (namespace, need)).into_iter().chain(CLUSTER_WIDE.map(|need| ("", need)));
    let answers = try_join_all(needs.map(|(namespace, need)| denied(client, namespace, need))).await?;
    let lacking: Vec<String> = answers.into_iter().flatten().collect();
    let also = denied(client, namespace, FOR_THE_DASHBOARD).await?;
    let also = also.map(|it| format!("; the dashboard's password needs {it}")).unwrap_or_default();
    Ok(if lacking.is_empty() {
        let message = format!("this identity can run the controller, but cannot deploy every kind{also}");
        Topic::Permissions.warning(message, REMEDY)
    } else {
        Topic::Permissions.failed(format!("this identity may not {}{also}", list(lacking, usize::MAX)), REMEDY)
    })
}

/// The part of a need that is refused, as in `list/watch secrets`.
async fn denied(client: &Client, namespace: &str, (group, resource, verbs): Need) -> Result<Option<String>, ApiError> {
    let mut refused = Vec::new();
    for verb in verbs {
        let request = json!({"namespace": namespace, "group": group, "resource": resource, "verb": verb});
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": request},
        });
        let answer: Value = client.send(Call::review(REVIEWS.into(), &review)).await?;
        if answer["status"]["allowed"] != true {
            refused.push(*verb);
        }
    }
    Ok((!refused.is_empty()).then(|| format!("{} {resource}", refused.join("/"))))
}
