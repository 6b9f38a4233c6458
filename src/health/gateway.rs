//! The Gateway API.

use serde_json::Value;

use super::Health;
use super::condition::Conditions;
use crate::api::HealthStatus::{Degraded, Healthy, Progressing};
use crate::manifest::json::{items, text};

/// A GatewayClass is Healthy once a controller has accepted its current spec.
pub fn class(object: &Value) -> Health {
    const WAITING: &str = "Waiting for GatewayClass status";
    match Conditions::of(object).get("Accepted").filter(|accepted| !accepted.is_outdated(object)) {
        Some(accepted) if accepted.is_true() => accepted.gives_or(Healthy, "GatewayClass is accepted"),
        Some(accepted) if accepted.status == "False" => accepted.gives_or(Degraded, "GatewayClass is not accepted"),
        Some(accepted) => accepted.gives_or(Progressing, WAITING),
        None => Health::new(Progressing, WAITING),
    }
}

/// A Gateway is Healthy if nothing holds up either it or a listener.
pub fn gateway(object: &Value) -> Health {
    let (own, listeners) = (Conditions::of(object), items(object, "/status/listeners"));
    let of_listener = |listener: &Value| obstacle(object, Conditions::within(listener), "Listener");
    obstacle(object, own, "Gateway")
        .or_else(|| listeners.iter().find_map(of_listener).map(|health| labelled("Listener", health)))
        .unwrap_or_else(|| unobstructed(object, !own.is_empty() || !listeners.is_empty()))
}

/// A route is judged by the parents that have seen its current spec.
pub fn route(object: &Value) -> Health {
    let mut is_reported = false;
    for parent in items(object, "/status/parents") {
        let conditions = Conditions::within(parent);
        if conditions.is_empty() || conditions.iter().any(|condition| condition.is_outdated(object)) {
            continue;
        }
        if let Some(health) = obstacle(object, conditions, "Route") {
            return labelled(&format!("Parent {}", text(parent, "/parentRef/name")), health);
        }
        is_reported = true;
    }
    unobstructed(object, is_reported)
}

/// What keeps a gateway, a listener or a route from carrying traffic.
fn obstacle(object: &Value, conditions: Conditions<'_>, noun: &str) -> Option<Health> {
    if let Some(failed) = conditions.with("ResolvedRefs", "False").or_else(|| conditions.with("Accepted", "False")) {
        // The failure of an earlier spec must not fail the sync that mends it.
        let status = if failed.reason == "Pending" || failed.is_outdated(object) { Progressing } else { Degraded };
        return Some(failed.gives_or(status, &format!("Failed condition: {}", failed.kind)));
    }
    let pending = conditions.get("Programmed").filter(|programmed| !programmed.is_true())?;
    Some(pending.gives_or(Progressing, &format!("{noun} is still being programmed")))
}

fn labelled(label: &str, health: Health) -> Health {
    Health::new(health.status, format!("{label}: {}", health.message))
}

fn unobstructed(object: &Value, is_reported: bool) -> Health {
    let kind = text(object, "/kind");
    if is_reported {
        Health::new(Healthy, format!("{kind} is healthy"))
    } else {
        Health::new(Progressing, format!("Waiting for {kind} status"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::health::sample::{assert_by_conditions, assert_by_patches, conditions, verdict};

    const CLASS: &str = "gateway.networking.k8s.io/v1/GatewayClass";
    const GATEWAY: &str = "gateway.networking.k8s.io/v1/Gateway";
    const HTTP_ROUTE: &str = "gateway.networking.k8s.io/v1/HTTPRoute";
    const GRPC_ROUTE: &str = "gateway.networking.k8s.io/v1/GRPCRoute";

    fn accepted(status: &str, generation: u64) -> Value {
        json!([{"type": "Accepted", "status": status, "observedGeneration": generation}])
    }

    fn with_parents(conditions: &[Value]) -> Value {
        let parent = |conditions: &Value| json!({"parentRef": {"name": "edge"}, "conditions": conditions});
        json!({"metadata": {"generation": 2}, "status": {"parents": conditions.iter().map(parent).collect::<Value>()}})
    }

    #[test]
    fn a_class_follows_its_current_accepted_condition() {
        let cases = [
            (json!({"status": {"conditions": accepted("True", 2)}}), "Healthy: GatewayClass is accepted"),
            (json!({"status": {"conditions": accepted("False", 2)}}), "Degraded: GatewayClass is not accepted"),
            (json!({"status": {"conditions": accepted("False", 1)}}), "Progressing: Waiting for GatewayClass status"),
            (json!({"status": {"conditions": conditions("Accepted=Unknown")}}), "Progressing: about Accepted"),
        ];
        assert_by_patches(CLASS, json!({"metadata": {"generation": 2}}), &cases);
    }

    #[test]
    fn a_gateway_puts_failures_before_programming() {
        let cases = [
            ("", "Progressing: Waiting for Gateway status"),
            ("Accepted=False ResolvedRefs=False", "Degraded: about ResolvedRefs"),
            ("Programmed=False Accepted=False", "Degraded: about Accepted"),
            ("Accepted=False/Pending", "Progressing: about Accepted"),
            ("Accepted=True Programmed=Unknown", "Progressing: about Programmed"),
            ("Accepted=True Programmed=True", "Healthy: Gateway is healthy"),
        ];
        assert_by_conditions(GATEWAY, &cases);
    }

    #[test]
    fn one_listener_holds_up_its_gateway() {
        let pending = json!({"conditions": [{"type": "Programmed", "status": "False"}]});
        let fields = json!({"status": {"conditions": conditions("Programmed=True"), "listeners": [{}, pending]}});
        assert_eq!(verdict(GATEWAY, fields), "Progressing: Listener: Listener is still being programmed");
    }

    #[test]
    fn a_route_needs_every_parent_that_reports() {
        let cases = [
            (with_parents(&[json!([])]), "Progressing: Waiting for HTTPRoute status"),
            (with_parents(&[json!([]), accepted("True", 2)]), "Healthy: HTTPRoute is healthy"),
            (
                with_parents(&[accepted("True", 2), accepted("False", 2)]),
                "Degraded: Parent edge: Failed condition: Accepted",
            ),
            (with_parents(&[conditions("Programmed=False")]), "Progressing: Parent edge: about Programmed"),
        ];
        assert_by_patches(HTTP_ROUTE, json!({}), &cases);
    }

    #[test]
    fn the_failure_of_an_earlier_spec_does_not_count() {
        let outdated = with_parents(&[accepted("False", 1)]);
        assert_eq!(verdict(HTTP_ROUTE, outdated.clone()), "Progressing: Waiting for HTTPRoute status");
        assert_eq!(verdict(GRPC_ROUTE, outdated), "Progressing: Waiting for GRPCRoute status");
        let gateway = json!({"metadata": {"generation": 2}, "status": {"conditions": accepted("False", 1)}});
        assert_eq!(verdict(GATEWAY, gateway), "Progressing: Failed condition: Accepted");
    }
}
