//! Crossplane's own kinds, and the managed resources of its providers.

use serde_json::Value;

use super::Health;
use super::condition::{Conditions, current, unreported};
use crate::api::HealthStatus::{Degraded, Healthy, Progressing, Suspended};

/// Kinds that only hold settings, and never get a status that could be awaited.
const SETTINGS: &[&str] =
    &["ClusterProviderConfig", "ClusterProviderConfigUsage", "ProviderConfig", "ProviderConfigUsage", "StoreConfig"];

/// A package says that it is unhealthy in these words while its pod starts or its dependencies are installed.
const INSTALLING: &[&str] = &[
    "deployment has no condition",
    "deployment is unavailable",
    "missing dependencies",
    "not healthy yet",
    "\"Unknown\"",
];

/// The check for a kind, if it is Crossplane's. The group counts too: a provider can have its own kind Function.
pub fn check_for(group: &str, kind: &str) -> Option<fn(&Value) -> Health> {
    if !group.ends_with(".crossplane.io") && !group.ends_with(".upbound.io") {
        return None;
    }
    match (group, kind) {
        ("pkg.crossplane.io", "Configuration" | "Function" | "Provider") => Some(package),
        ("pkg.crossplane.io", "ControllerConfig" | "DeploymentRuntimeConfig" | "ImageConfig") => Some(settings),
        ("apiextensions.crossplane.io", "CompositeResourceDefinition") => Some(definition),
        ("apiextensions.crossplane.io", "Composition" | "CompositionRevision" | "EnvironmentConfig") => Some(settings),
        ("apiextensions.crossplane.io", "Usage") => Some(managed),
        // Their other kinds have no Ready condition, so a wave would wait for ever.
        ("apiextensions.crossplane.io" | "ops.crossplane.io" | "pkg.crossplane.io" | "pkg.upbound.io", _) => None,
        _ if SETTINGS.contains(&kind) => Some(settings),
        _ => Some(managed),
    }
}

fn settings(_: &Value) -> Health {
    Health::new(Healthy, "")
}

fn package(object: &Value) -> Health {
    if let Some(paused) = paused(object) {
        return paused;
    }
    if let Some(unhealthy) = current(object, "Healthy", "False") {
        let is_installing = unhealthy.message.is_empty() || INSTALLING.iter().any(|it| unhealthy.message.contains(it));
        return unhealthy.gives_or(if is_installing { Progressing } else { Degraded }, unhealthy.reason);
    }
    if let Some(pending) = current(object, "Installed", "False") {
        return pending.gives_or(Progressing, pending.reason);
    }
    match current(object, "Installed", "True").and(current(object, "Healthy", "True")) {
        Some(healthy) => healthy.gives(Healthy),
        None => unreported(object),
    }
}

/// A definition that offers a claim has two kinds to serve.
fn definition(object: &Value) -> Health {
    let conditions = Conditions::of(object);
    let is_offered = object["spec"]["claimNames"].is_null() || conditions.with("Offered", "True").is_some();
    match conditions.with("Established", "True") {
        Some(established) if is_offered => established.gives(Healthy),
        _ => unreported(object),
    }
}

/// Synced tells whether the provider could act on the spec, and Ready whether the external resource can be used.
fn managed(object: &Value) -> Health {
    if let Some(paused) = paused(object) {
        return paused;
    }
    let conditions = Conditions::of(object);
    if conditions.get("Synced").is_some_and(|synced| synced.is_outdated(object)) {
        return unreported(object);
    }
    if let Some(failure) = conditions.with("Synced", "False").or(conditions.with("LastAsyncOperation", "False")) {
        // A reference cannot be resolved until the resource that it names has been created.
        let is_waiting = failure.message.contains("cannot resolve references");
        return failure.gives_or(if is_waiting { Progressing } else { Degraded }, failure.reason);
    }
    match conditions.get("Ready") {
        Some(ready) if ready.is_true() => ready.gives(Healthy),
        Some(ready) => ready.gives_or(Progressing, ready.reason),
        None => unreported(object),
    }
}

fn paused(object: &Value) -> Option<Health> {
    let synced = Conditions::of(object).get("Synced").filter(|synced| synced.reason == "ReconcilePaused")?;
    Some(synced.gives_or(Suspended, "Reconciliation is paused"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::health::sample::{assert_by_patches, conditions, outdated, reporting, saying, verdict};

    #[test]
    fn the_group_and_the_kind_tell_what_is_awaited() {
        for (kind, health) in [
            ("apiextensions.crossplane.io/v1/Composition", "Healthy"),
            ("pkg.crossplane.io/v1beta1/DeploymentRuntimeConfig", "Healthy"),
            ("aws.upbound.io/v1beta1/ProviderConfig", "Healthy"),
            ("helm.m.crossplane.io/v1beta1/ClusterProviderConfig", "Healthy"),
            ("eks.aws.upbound.io/v1beta1/IdentityProviderConfig", "Progressing: Waiting for IdentityProviderConfig"),
            ("ops.crossplane.io/v1alpha1/CronOperation", "none"),
            ("notcrossplane.io/v1/Bucket", "none"),
        ] {
            assert_eq!(verdict(kind, json!({})), health, "{kind}");
        }
    }

    #[test]
    fn a_package_is_progressing_while_its_pod_starts() {
        let cases = [
            (reporting("Installed=True"), "Progressing: Waiting for Provider"),
            (reporting("Installed=False/UnpackingPackage"), "Progressing: about Installed"),
            (saying("Healthy=False", "deployment is unavailable"), "Progressing: deployment is unavailable"),
            (saying("Healthy=False", "cannot unpack package"), "Degraded: cannot unpack package"),
            (reporting("Installed=True Healthy=True"), "Healthy: about Healthy"),
            (outdated("Healthy=True Installed=True"), "Progressing: Waiting for Provider"),
        ];
        assert_by_patches("pkg.crossplane.io/v1/Provider", json!({}), &cases);
    }

    #[test]
    fn a_definition_waits_for_its_claim_too() {
        let with_claim =
            |words: &str| json!({"spec": {"claimNames": {"kind": "Db"}}, "status": {"conditions": conditions(words)}});
        let cases = [
            (reporting("Established=True"), "Healthy: about Established"),
            (with_claim("Established=True"), "Progressing: Waiting for CompositeResourceDefinition"),
            (with_claim("Established=True Offered=True"), "Healthy: about Established"),
        ];
        assert_by_patches("apiextensions.crossplane.io/v1/CompositeResourceDefinition", json!({}), &cases);
    }

    #[test]
    fn a_managed_resource_is_degraded_only_if_its_provider_fails() {
        let cases = [
            (reporting("Synced=True Ready=False/Creating"), "Progressing: about Ready"),
            (reporting("Synced=True Ready=True"), "Healthy: about Ready"),
            (reporting("Synced=False/ReconcileError Ready=True"), "Degraded: about Synced"),
            (reporting("Synced=True LastAsyncOperation=False"), "Degraded: about LastAsyncOperation"),
            (reporting("Synced=False/ReconcilePaused Ready=True"), "Suspended: about Synced"),
            (saying("Synced=False", "cannot resolve references"), "Progressing: cannot resolve references"),
            (outdated("Synced=True Ready=True"), "Progressing: Waiting for Function"),
        ];
        assert_by_patches("lambda.aws.upbound.io/v1beta1/Function", json!({}), &cases);
    }
}
