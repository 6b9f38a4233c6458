//! Probes, metrics, and the ConfigMap that the chart writes.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;
use skiff_harness::manifests::{Manifest, config_map, project};

use crate::support::{alone, deploy_automated};

#[test]
fn the_metrics_have_argo_cds_series_and_satisfy_promtool() {
    let app = alone();
    let flags = [
        "--metrics-application-labels=example.com/team",
        "--metrics-application-conditions=ConfigurationWarning",
        "--metrics-through-proxies=false",
    ];
    app.controller.restart_with(&flags);
    app.declare(&project(&app.name).spec(json!({"orphanedResources": {"warn": true}})));
    let revision = app.commit(&[config_map("settings")]);
    app.create_automated(json!({"project": app.name, "syncPolicy": {"syncOptions": ["Typo=true"]}}));
    app.edit(json!({}).label("example.com/team", "home"));
    app.wait_deployed(&revision);
    app.refresh();

    let mut stream = std::net::TcpStream::connect(app.controller.address()).unwrap();
    write!(stream, "GET /metrics HTTP/1.0\r\nX-Forwarded-For: 203.0.113.7\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(stream).unwrap().starts_with("HTTP/1.0 403"));

    let name = format!("name=\"{}\"", app.name);
    for (series, value) in [
        (
            &["argocd_app_info", "sync_status=\"Synced\"", "health_status=\"Healthy\"", "autosync_enabled=\"true\""][..],
            1.0,
        ),
        (&["argocd_app_sync_total", "phase=\"Succeeded\"", "dry_run=\"false\""], 1.0),
        (
            &[
                "argocd_app_k8s_request_total",
                "verb=\"Patch\"",
                "resource_kind=\"configmaps\"",
                "response_code=\"201\"",
            ],
            1.0,
        ),
        (&["argocd_app_labels", "label_example_com_team=\"home\""], 1.0),
        (&["argocd_app_condition", "condition=\"ConfigurationWarning\""], 1.0),
        (&["argocd_app_orphaned_resources_count"], 0.0),
    ] {
        assert_eq!(app.controller.metric(&[series, &[&name]].concat()), Some(value), "{series:?}");
    }
    assert_eq!(app.controller.metric(&["argocd_cluster_connection_status", "k8s_version=\"v1."]), Some(1.0));
    assert!(app.controller.metric(&["argocd_app_reconcile_count"]) > Some(0.0));
    assert_eq!([app.controller.http_get("/healthz").0, app.controller.http_get("/readyz").0], [200, 200]);
    assert!(app.controller.metric(&["argocd_git_request_total", "request_type=\"ls-remote\""]) > Some(0.0));

    let page = app.controller.http_get("/metrics").1;
    let shipped = [
        include_str!("../../charts/skiff/monitoring/alerts.yaml"),
        include_str!("../../charts/skiff/monitoring/dashboard.json"),
    ];
    let words = shipped.iter().flat_map(|text| text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_'));
    for series in words.filter(|it| it.starts_with("argocd_") || it.starts_with("skiff_")) {
        assert!(page.lines().any(|line| line.split(['{', ' ']).next() == Some(series)), "{series} is not exported");
    }

    let mut promtool = Command::new(skiff_harness::program("promtool"));
    let mut check = promtool.args(["check", "metrics"]).stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    check.stdin.take().unwrap().write_all(app.controller.http_get("/metrics").1.as_bytes()).unwrap();
    let verdict = check.wait_with_output().unwrap();
    assert!(verdict.status.success(), "{}", String::from_utf8_lossy(&verdict.stderr));

    app.delete_app();
    app.eventually("its series go", || app.controller.metric(&[&name]).is_none());
}

#[test]
fn reconciles_are_counted_while_nothing_changes() {
    let app = alone();
    app.controller.configure(json!({"timeout.reconciliation": "1s"}));
    deploy_automated(&app, &[config_map("settings")]);
    app.settle();
    let count = || app.controller.metric(&["argocd_app_reconcile_count"]).unwrap();
    let before = count();
    app.eventually("three polls are counted", || count() >= before + 3.0);
}

#[test]
fn the_keys_of_skiff_cm_lie_over_those_of_argocd_cm() {
    let app = alone();
    let key = "resource.customizations.health.ConfigMap";
    deploy_automated(&app, &[config_map("settings")]);
    app.controller.configure(json!({key: "return {status = 'Degraded'}"}));
    app.wait_health("Degraded");
    app.declare(
        &skiff_harness::manifests::object("v1", "ConfigMap", "skiff-cm").data(key, "return {status = 'Suspended'}"),
    );
    app.wait_health("Suspended");
    app.api.delete("ConfigMap", &app.controller.namespace, "skiff-cm");
    app.wait_health("Degraded");
}
