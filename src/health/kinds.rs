//! Which check belongs to which kind.

use serde_json::Value;

use super::{Health, HealthError, argo, crossplane, gateway, monitoring, operators, platform, pod, postgres, workload};
use crate::manifest::Object;

/// Runs Skiff's own check. An object whose kind has none is not parsed.
pub fn judge(object: &Object) -> Result<Option<Health>, HealthError> {
    let check: fn(&Value) -> Health = match (object.key().group(), object.key().kind()) {
        ("", "PersistentVolumeClaim") => platform::claim,
        ("", "Pod") => pod::pod,
        ("", "Service") => platform::service,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => platform::definition,
        ("apiregistration.k8s.io", "APIService") => platform::api_service,
        ("apps", "DaemonSet") => workload::daemon_set,
        ("apps", "Deployment") => workload::deployment,
        ("apps", "ReplicaSet") => workload::replica_set,
        ("apps", "StatefulSet") => workload::stateful_set,
        ("autoscaling", "HorizontalPodAutoscaler") => return platform::autoscaler(&object.value()).map(Some),
        ("batch", "CronJob") => workload::cron_job,
        ("batch", "Job") => workload::job,
        ("extensions" | "networking.k8s.io", "Ingress") => platform::load_balancer,
        ("policy", "PodDisruptionBudget") => platform::disruption_budget,

        ("acid.zalan.do", "postgresql") => postgres::zalando,
        ("argoproj.io", "ApplicationSet") => argo::application_set,
        ("argoproj.io", "Rollout") => argo::rollout,
        ("argoproj.io", "Workflow") => argo::workflow,
        ("bitnami.com", "SealedSecret") => operators::sealed_secret,
        ("cert-manager.io", "Certificate") => operators::certificate,
        ("cert-manager.io", "ClusterIssuer") => |it| operators::ready_or(it, "Initializing ClusterIssuer"),
        ("cert-manager.io", "Issuer") => |it| operators::ready_or(it, "Initializing issuer"),
        ("external-secrets.io", "ClusterExternalSecret") => operators::cluster_external_secret,
        ("external-secrets.io", "ClusterSecretStore" | "ExternalSecret" | "PushSecret" | "SecretStore") => {
            operators::ready
        }
        ("gateway.networking.k8s.io", "Gateway") => gateway::gateway,
        ("gateway.networking.k8s.io", "GatewayClass") => gateway::class,
        ("gateway.networking.k8s.io", "GRPCRoute" | "HTTPRoute") => gateway::route,
        ("grafana.integreatly.org", "Grafana") => monitoring::grafana,
        ("grafana.integreatly.org", "GrafanaDashboard" | "GrafanaDatasource") => monitoring::grafana_content,
        ("k8s.keycloak.org", "Keycloak") => operators::keycloak,
        ("kafka.strimzi.io", "Kafka" | "KafkaTopic") => operators::strimzi,
        ("monitoring.coreos.com", "Prometheus") => monitoring::prometheus,
        ("onepassword.com", "OnePasswordItem") => operators::ready,
        ("opentelemetry.io", "OpenTelemetryCollector") => monitoring::collector,
        ("postgresql.cnpg.io", "Cluster") => postgres::cloud_native,
        ("snapshot.storage.k8s.io", "VolumeSnapshot") => operators::volume_snapshot,
        (group, kind) => return Ok(crossplane::check_for(group, kind).map(|check| check(&object.value()))),
    };
    Ok(Some(check(&object.value())))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use serde_json::json;

    use super::*;
    use crate::api::HealthStatus;
    use crate::health::sample::object;

    const KINDS: &str = "v1/Pod v1/Service v1/PersistentVolumeClaim apps/v1/DaemonSet apps/v1/Deployment \
        apps/v1/ReplicaSet apps/v1/StatefulSet autoscaling/v2/HorizontalPodAutoscaler batch/v1/CronJob batch/v1/Job \
        policy/v1/PodDisruptionBudget argoproj.io/v1alpha1/Rollout cert-manager.io/v1/Certificate \
        gateway.networking.k8s.io/v1/Gateway gateway.networking.k8s.io/v1/HTTPRoute postgresql.cnpg.io/v1/Cluster \
        grafana.integreatly.org/v1beta1/Grafana opentelemetry.io/v1beta1/OpenTelemetryCollector \
        kafka.strimzi.io/v1/Kafka pkg.crossplane.io/v1/Provider s3.aws.upbound.io/v1beta1/Bucket";

    const FIELDS: &str = "replicas updatedReplicas readyReplicas observedGeneration updateStrategy type status phase \
        conditions containerStatuses listeners parents lastScheduleTime lastSuccessfulTime";

    fn one_of(words: &'static str) -> impl Strategy<Value = &'static str> {
        select(words.split_whitespace().collect::<Vec<_>>())
    }

    fn tree() -> impl Strategy<Value = Value> {
        let leaf = select(vec![json!(null), json!(true), json!("True"), json!(1), json!(i64::MIN), json!(i64::MAX)]);
        leaf.prop_recursive(3, 32, 8, |inner| {
            prop_oneof![
                proptest::collection::vec(inner.clone(), 0..3).prop_map(Value::Array),
                proptest::collection::btree_map(one_of(FIELDS), inner, 0..8).prop_map(|fields| json!(fields)),
            ]
        })
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn an_object_of_any_shape_gets_a_verdict(kind in one_of(KINDS), spec in tree(), status in tree()) {
            let fields = json!({"spec": spec, "status": status});
            let health = judge(&object(kind, fields)).unwrap().unwrap();
            prop_assert_ne!(health.status, HealthStatus::Missing);
        }
    }
}
