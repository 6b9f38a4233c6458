//! How long Argo CD's API takes to list all apps.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use skiff_harness::eventually;
use skiff_harness::manifests::{Manifest, object};

use crate::figures::{Figures, median, mib};
use crate::stage::{HOME, Stage, in_parallel, timed};
use crate::workload::{FIRST_VERSION, Fleet, Source};

const TRIES: usize = 21;

/// One app is synced. The others are copies of it, status included, that the controller is told to leave alone.
pub fn api_list(stage: &Stage, fleet: &Fleet) -> Result<Figures> {
    let original = Fleet::new("original", 0..1, Source::Plain)?;
    let (name, revision) = (&original.names[0], original.commit_all(FIRST_VERSION));
    stage.create_app(&original.application(name));
    stage.await_settled(name, &revision)?;
    let synced = stage.plane.api.get("Application", HOME, name).context("the app is gone")?;
    in_parallel(&fleet.names[1..], |name| {
        let copy = fleet.application(name).merge(json!({"status": synced["status"]}));
        stage.create_app(&copy.annotate("argocd.argoproj.io/skip-reconcile", "true"));
    });
    for settings in [
        object("v1", "ConfigMap", "argocd-cm").data("users.anonymous.enabled", "true"),
        object("v1", "ConfigMap", "argocd-rbac-cm").data("policy.default", "role:readonly"),
    ] {
        stage.plane.api.apply(HOME, &settings.label("app.kubernetes.io/part-of", "argocd"));
    }
    let address = address(stage)?;
    let count = |body: Vec<u8>| Some(serde_json::from_slice::<Value>(&body).ok()?["items"].as_array()?.len());
    eventually("the API lists all apps", || list(address).ok().and_then(count) == Some(fleet.names.len()));
    let times: Result<Vec<f64>> = (0..TRIES).map(|_| timed(|| list(address).map(drop))).collect();
    let size = mib(list(address)?.len() as u64);
    Ok(Figures::of([("api_list_ms", median(times?) * 1000.0), ("api_list_answer_mib", size)]))
}

fn address(stage: &Stage) -> Result<SocketAddr> {
    let log = fs::read_to_string(stage.controller.log_path())?;
    let logged = log.rsplit_once("listening on http://").and_then(|(_, rest)| rest.split_whitespace().next());
    let address = logged.and_then(|it| it.parse::<SocketAddr>().ok()).filter(|it| it.ip().is_loopback());
    address.context("the controller logs no loopback address, as Skiff does")
}

/// The answer's body. With HTTP/1.0 it ends where the connection does.
fn list(address: SocketAddr) -> Result<Vec<u8>> {
    let (mut connection, mut answer) = (TcpStream::connect(address)?, Vec::new());
    connection.set_read_timeout(Some(Duration::from_secs(30)))?;
    connection.write_all(b"GET /api/v1/applications HTTP/1.0\r\n\r\n")?;
    connection.read_to_end(&mut answer)?;
    ensure!(answer.get(9..12) == Some(b"200".as_slice()), "the API said {:.200}", String::from_utf8_lossy(&answer));
    let head = answer.windows(4).position(|it| it == b"\r\n\r\n").context("the answer has no body")?;
    Ok(answer.split_off(head + 4))
}
