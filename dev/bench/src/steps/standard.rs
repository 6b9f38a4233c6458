//! The steps that run by default.

use std::panic::resume_unwind;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};
use skiff_harness::Repo;
use skiff_harness::manifests::{Manifest, config_map, namespace, object};

use crate::figures::{Figures, median};
use crate::stage::{Stage, in_parallel, timed};
use crate::workload::{FIRST_VERSION, Fleet, application, objects};

/// How many apps a latency is the median of.
const TRIES: usize = 9;

/// How long memory gets to follow a change.
const AFTERMATH: Duration = Duration::from_secs(20);

pub fn first_sync(stage: &mut Stage, fleet: &Fleet) -> Result<Figures> {
    // Keeps the controller's start out of the time.
    sync_small_app(stage, "warm-up", &[config_map("only")])?;

    let revision = fleet.commit_all(FIRST_VERSION);
    let (mark, cpu) = (stage.controller.audit_mark()?, stage.usage.cpu_seconds());
    let seconds = timed(|| {
        in_parallel(&fleet.names, |name| stage.create_app(&fleet.application(name)));
        fleet.names.iter().try_for_each(|name| stage.await_settled(name, &revision))
    })?;
    Ok(Figures::of([
        ("first_sync_s", seconds),
        ("first_sync_cpu_s", stage.usage.cpu_seconds() - cpu),
        ("first_sync_requests", stage.requests_after(mark)),
        ("first_sync_peak_mib", stage.usage.peak_mib()),
    ]))
}

pub fn rest(stage: &Stage) -> Result<Figures> {
    const MINUTES: u32 = 3;
    sleep(Duration::from_secs(10));
    let (mark, cpu) = (stage.controller.audit_mark()?, stage.usage.cpu_seconds());
    sleep(Duration::from_mins(MINUTES.into()));
    Ok(Figures::of([
        ("rest_mib", stage.usage.memory_mib()),
        ("rest_requests_per_min", stage.requests_after(mark) / f64::from(MINUTES)),
        ("rest_cpu_ms_per_min", (stage.usage.cpu_seconds() - cpu) * 1000.0 / f64::from(MINUTES)),
    ]))
}

pub fn push(stage: &Stage, fleet: &Fleet) -> Result<Figures> {
    let times = fleet.first(TRIES).iter().map(|name| stage.time_push(name, "pushed", &fleet.commit(name, "pushed")));
    Ok(Figures::of([("push_to_applied_ms", median(times.collect::<Result<Vec<_>>>()?))]))
}

/// Each app drifts once, since controllers delay repeated heals.
pub fn heal(stage: &Stage, fleet: &Fleet) -> Result<Figures> {
    let mut times = Vec::new();
    for name in fleet.last(TRIES) {
        times.push(stage.time_heal(name)?);
        sleep(Duration::from_secs(1));
    }
    Ok(Figures::of([("drift_to_healed_ms", median(times))]))
}

pub fn waves(stage: &mut Stage) -> Result<Figures> {
    let manifests: Vec<Value> = (0..5).map(|wave| config_map(&format!("wave-{wave}")).wave(wave)).collect();
    Ok(Figures::of([("five_waves_s", sync_small_app(stage, "waves", &manifests)?)]))
}

pub fn poll(stage: &Stage, fleet: &Fleet) -> Result<Figures> {
    let times: Result<Vec<f64>> = thread::scope(|scope| {
        let mut waits = Vec::new();
        for name in fleet.first(TRIES) {
            fleet.commit(name, "polled");
            waits.push(scope.spawn(|| timed(|| stage.await_version(name, "polled"))));
            // Spreads the commits over the controller's polling interval.
            sleep(Duration::from_secs(7));
        }
        waits.into_iter().map(|wait| wait.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    });
    Ok(Figures::of([("poll_to_applied_s", median(times?))]))
}

pub fn change_all(stage: &Stage, fleet: &Fleet) -> Result<Figures> {
    let renders = || stage.controller.metric("skiff_renders_total");
    let renders_before = renders();
    let revision = fleet.commit_all("all");
    let mark = stage.controller.audit_mark()?;
    let seconds = timed(|| {
        in_parallel(&fleet.names, |name| stage.refresh(name));
        fleet.names.iter().try_for_each(|name| stage.await_version(name, "all"))?;
        fleet.names.iter().try_for_each(|name| stage.await_settled(name, &revision))
    })?;
    let mut figures = Figures::of([("change_all_s", seconds), ("change_all_requests", stage.requests_after(mark))]);
    if let Some((before, after)) = renders_before.zip(renders()) {
        figures.append(Figures::of([("change_all_renders_per_app", (after - before) / fleet.names.len() as f64)]));
    }
    Ok(figures)
}

pub fn crowd(stage: &Stage) -> Figures {
    let (api, text) = (&stage.plane.api, "x".repeat(10_000));
    api.apply("", &namespace("crowd"));
    let before = stage.usage.memory_mib();
    in_parallel(&Vec::from_iter(0..5000_usize), |number| {
        let (kind, field) = [("ConfigMap", "data"), ("Secret", "stringData")][number % 2];
        api.apply("crowd", &object("v1", kind, &format!("n{number}")).merge(json!({field: {"text": text}})));
    });
    sleep(AFTERMATH);
    Figures::of([("crowd_added_mib", stage.usage.memory_mib() - before)])
}

pub fn restart(stage: &mut Stage, fleet: &Fleet) -> Result<Figures> {
    stage.stop_controller();
    let drifted = fleet.last(3);
    let versions = drifted.iter().map(|name| stage.drift(name)).collect::<Result<Vec<_>>>()?;
    let seconds = timed(|| {
        stage.start_controller()?;
        drifted.iter().zip(&versions).try_for_each(|(name, version)| stage.await_version(name, version))
    })?;
    sleep(AFTERMATH);
    Ok(Figures::of([("restart_to_healed_s", seconds), ("restart_peak_mib", stage.usage.peak_mib())]))
}

/// What the fleet's objects cost on this machine with no controller involved.
pub fn kubectl(stage: &Stage, fleet: &Fleet) -> Figures {
    let mut items = Vec::new();
    for home in fleet.names.iter().map(|name| format!("bare-{name}")) {
        items.push(namespace(&home));
        items.extend(objects(FIRST_VERSION).into_iter().map(|object| object.in_namespace(&home)));
    }
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string();
    let start = Instant::now();
    stage.plane.kubectl(&["apply", "--server-side", "--filename=-"], &list);
    Figures::of([("kubectl_apply_s", start.elapsed().as_secs_f64())])
}

/// Seconds until a new app, with a repository of its own and no sync options, has settled.
fn sync_small_app(stage: &mut Stage, name: &str, manifests: &[Value]) -> Result<f64> {
    let repo = Repo::init()?;
    let revision = repo.write_manifests(&format!("{name}/all.yaml"), manifests).commit();
    let policy = json!({"syncPolicy": {"automated": {"prune": null, "selfHeal": null}, "syncOptions": null}});
    let application = application(name, &repo.url()).spec(policy);
    stage.keep(repo);
    timed(|| {
        stage.plane.api.apply("", &namespace(name));
        stage.create_app(&application);
        stage.await_settled(name, &revision)
    })
}
