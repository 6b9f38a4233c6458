use serde_json::json;

use super::*;

/// A Synced and Healthy app of one Deployment, with `changes` merged in.
fn app(changes: &Value) -> Application {
    let mut app = json!({
        "metadata": {"name": "shop", "namespace": "argocd"},
        "spec": {"project": "default", "destination": {}},
        "status": {
            "sync": {"status": "Synced", "revision": "abc"},
            "health": {"status": "Healthy"},
            "resources": [row("web", json!({}))],
        },
    });
    json_patch::merge(&mut app, changes);
    serde_json::from_value(app).unwrap()
}

fn row(name: &str, changes: Value) -> Value {
    let mut row = json!({"kind": "Deployment", "namespace": "prod", "name": name, "status": "Synced"});
    json_patch::merge(&mut row, &changes);
    row
}

fn with_rows(rows: &[Value]) -> Value {
    json!({"status": {"resources": rows}})
}

fn with_condition(kind: &str) -> Value {
    json!({"status": {"conditions": [{"type": kind, "message": "why"}]}})
}

fn found(stored: &Value, seen: &Value) -> Vec<String> {
    let findings = judge(&app(stored), &app(seen), "argocd").findings;
    findings.iter().map(|it| format!("{}: {}", it.topic, it.message)).collect()
}

#[test]
fn hooks_and_health_that_argo_cd_did_not_store_are_no_difference() {
    let stored = with_rows(&[row("web", json!({})), row("migrate", json!({"hook": true}))]);
    let seen = with_rows(&[row("web", json!({"health": {"status": "Healthy"}}))]);
    assert!(found(&stored, &seen).is_empty());
}

#[test]
fn verdicts_are_compared_for_the_app_and_each_object() {
    let stored = with_rows(&[row("web", json!({"health": {"status": "Healthy"}})), row("gone", json!({}))]);
    let rows = [row("web", json!({"status": "OutOfSync"})), row("stray", json!({"requiresPruning": true}))];
    let seen =
        json!({"status": {"sync": {"status": "OutOfSync"}, "health": {"status": "Degraded"}, "resources": rows}});
    let wanted = [
        "verdict: the app is Synced for Argo CD, and OutOfSync for Skiff",
        "verdict: Deployment prod/gone is Synced for Argo CD, and no part of the app for Skiff",
        "verdict: Deployment prod/stray is no part of the app for Argo CD, and left over for Skiff",
        "verdict: Deployment prod/web is Synced for Argo CD, and OutOfSync for Skiff",
        "verdict: the app is Healthy for Argo CD, and Degraded for Skiff",
        "verdict: Deployment prod/web is Healthy for Argo CD, and not judged for Skiff",
    ];
    assert_eq!(found(&stored, &seen), wanted);
}

#[test]
fn another_revision_no_verdict_or_an_error_is_said_in_place_of_the_verdicts() {
    let newer = json!({"status": {"sync": {"status": "OutOfSync", "revision": "def"}}});
    assert_eq!(found(&json!({}), &newer), ["revision: Argo CD last compared [abc], and Skiff finds [def]"]);
    assert_eq!(found(&json!({"status": null}), &newer), ["incomplete: Argo CD has left no verdict to compare with"]);
    let mut broken = with_condition("ComparisonError");
    broken["status"]["sync"] = json!({"status": "Unknown"});
    assert_eq!(found(&json!({}), &broken), ["unsupported: ComparisonError: why"]);
}

#[test]
fn conditions_count_unless_they_are_argo_cds_too() {
    let (none, failed) = (json!({}), with_condition("SyncError"));
    assert_eq!(found(&none, &with_condition("ConfigurationWarning")), ["unsupported: ConfigurationWarning: why"]);
    assert_eq!(found(&none, &failed), ["hold: SyncError: why"]);
    assert!(found(&failed, &failed).is_empty());
    assert!(found(&none, &with_condition("OrphanedResourceWarning")).is_empty());
}

#[test]
fn a_sync_names_what_it_would_change_and_prune() {
    let stored = with_rows(&[row("web", json!({"status": "OutOfSync"})), row("old", json!({"requiresPruning": true}))]);
    let syncing = |sync: Value, changes: Value| {
        let mut seen = stored.clone();
        seen["operation"] = json!({"sync": sync});
        json_patch::merge(&mut seen, &changes);
        found(&stored, &seen)
    };
    let full = "sync: Skiff would start a full sync, with any hooks, at once, changing Deployment prod/web";
    let prune = "delete: that sync could prune Deployment prod/old";
    assert_eq!(syncing(json!({}), json!({})), [full]);
    assert_eq!(syncing(json!({"prune": true}), json!({})), [full, prune]);

    let heal = json!({"prune": true, "resources": [{"kind": "Deployment", "name": "web"}]});
    assert_eq!(syncing(heal, json!({})), ["sync: Skiff would start a self-heal at once, changing Deployment prod/web"]);

    let (hold, mut held) = ("hold: PruneGuardWarning: why", with_condition("PruneGuardWarning"));
    held["status"]["conditions"][0]["lastTransitionTime"] = "2025-01-01T00:00:00Z".into();
    assert_eq!(syncing(json!({"prune": true}), held.clone()), [hold, full]);
    held["metadata"] = json!({"annotations": {"argocd.argoproj.io/deletion-approved": "2025-01-02T00:00:00Z"}});
    assert_eq!(syncing(json!({"prune": true}), held), [hold, full, prune]);
}

#[test]
fn work_that_argo_cd_has_begun_is_reported() {
    let syncing = json!({"operation": {"sync": {}}});
    assert_eq!(found(&syncing, &syncing), ["sync: a sync is under way, and Skiff would continue it"]);
    let finalizers = ["resources-finalizer.argocd.argoproj.io"];
    let deleting = json!({"metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z", "finalizers": finalizers}});
    assert_eq!(found(&deleting, &deleting), ["delete: the app is being deleted, and Skiff would delete its objects"]);
}

#[test]
fn argo_cds_own_app_is_known_by_its_controller_or_its_settings() {
    for (kind, namespace, name, wanted) in [
        ("StatefulSet", "argocd", "argocd-application-controller", true),
        ("Deployment", "argocd", "cd-argocd-application-controller", true),
        ("ConfigMap", "argocd", "argocd-cm", true),
        ("ConfigMap", "other", "argocd-cm", false),
        ("Deployment", "argocd", "argocd-applicationset-controller", false),
    ] {
        let rows = with_rows(&[row(name, json!({"kind": kind, "namespace": namespace}))]);
        assert_eq!(found(&rows, &rows).iter().any(|it| it.starts_with("self-managed")), wanted, "{namespace}/{name}");
    }
}

#[test]
fn an_app_elsewhere_is_reported_unless_another_installation_has_it() {
    for (namespace, controller, wanted) in
        [("team", Some("argocd"), true), ("team", None, true), ("team", Some("team"), false), ("argocd", None, false)]
    {
        let app = json!({"metadata": {"namespace": namespace}, "status": {"controllerNamespace": controller}});
        assert_eq!(judge_outsider(&app, "argocd").is_some(), wanted, "{app}");
    }
}
