//! Single apps that are large, or whose repository is.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;
use skiff_harness::manifests::config_map;
use skiff_harness::{GitAccess, GitServer, Repo};

use crate::figures::{Figures, median};
use crate::history;
use crate::stage::{HOME, Stage, timed};
use crate::workload::{FIRST_VERSION, Fleet, Source, application, settings};

const BIG_APP_FILES: u32 = 50;

pub fn big_app(stage: &Stage) -> Result<Figures> {
    const APP: &str = "big";
    let repo = Repo::init()?;
    let write = |file, version: &str| repo.write_manifests(&format!("{APP}/{file}.yaml"), &big_file(file, version));
    for file in 0..BIG_APP_FILES {
        write(file, FIRST_VERSION);
    }
    let mut figures = first_sync(stage, APP, &repo.url(), &repo.commit())?;
    sleep(Duration::from_secs(30));
    let rest = stage.usage.memory_mib();
    let stored = stage.plane.api.get("Application", HOME, APP).context("the Application is gone")?;
    figures.append(Figures::of([
        ("rest_mib", rest),
        ("application_kib", stored.to_string().len() as f64 / 1024.0),
        ("push_ms", pushes(stage, APP, |version| write(0, version).commit())?),
        // Only once, since controllers delay repeated heals of one app.
        ("heal_ms", stage.time_heal(APP)?),
    ]));
    stage.delete_app(APP)?;
    Ok(figures.prefixed("big_app"))
}

pub fn long_history(stage: &Stage) -> Result<Figures> {
    let fleet = Fleet::new("history", 0..2, Source::Plain)?;
    history::bury(&fleet.repo, 500)?;
    let server = GitServer::start(&fleet.repo, GitAccess::default());
    let mut figures = small_app(stage, &fleet, &fleet.names[0], &server.url())?.prefixed("long_history");
    figures.append(small_app(stage, &fleet, &fleet.names[1], &fleet.repo.url())?.prefixed("long_history_file"));
    Ok(figures)
}

pub fn many_files(stage: &Stage) -> Result<Figures> {
    let fleet = Fleet::new("files", 0..1, Source::Plain)?;
    for number in 0..10_000 {
        let path = format!("other-{}/{number}.yaml", number / 10);
        fleet.repo.write_manifests(&path, &[config_map(&format!("other-{number}"))]);
    }
    Ok(small_app(stage, &fleet, &fleet.names[0], &fleet.repo.url())?.prefixed("many_files"))
}

/// Measures one app of the fleet, whose repository is at `url`, and removes its Application.
fn small_app(stage: &Stage, fleet: &Fleet, app: &str, url: &str) -> Result<Figures> {
    let mut figures = first_sync(stage, app, url, &fleet.commit(app, FIRST_VERSION))?;
    figures.append(Figures::of([("push_ms", pushes(stage, app, |version| fleet.commit(app, version))?)]));
    stage.delete_app(app)?;
    Ok(figures)
}

fn first_sync(stage: &Stage, app: &str, url: &str, revision: &str) -> Result<Figures> {
    stage.usage.reset_peak();
    let (memory, cache, cpu) = (stage.usage.memory_mib(), stage.cache_mib(), stage.usage.cpu_seconds());
    let seconds = timed(|| {
        stage.create_app(&application(app, url));
        stage.await_settled(app, revision)
    })?;
    Ok(Figures::of([
        ("sync_s", seconds),
        ("cpu_s", stage.usage.cpu_seconds() - cpu),
        ("before_mib", memory),
        ("peak_mib", stage.usage.peak_mib()),
        ("cache_mib", stage.cache_mib() - cache),
    ]))
}

/// The median of five pushes. `commit` takes a version and returns its revision.
fn pushes(stage: &Stage, app: &str, commit: impl Fn(&str) -> String) -> Result<f64> {
    let versions = (1..=5).map(|number| format!("v{number}"));
    let times = versions.map(|version| stage.time_push(app, &version, &commit(&version)));
    Ok(median(times.collect::<Result<Vec<_>>>()?))
}

/// A hundred ConfigMaps. The first of the first file is the app's settings.
fn big_file(file: u32, version: &str) -> Vec<Value> {
    let manifest = |number| if number == 0 { settings(version) } else { config_map(&format!("item-{number}")) };
    (file * 100..(file + 1) * 100).map(manifest).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn the_big_app_has_5000_objects_with_its_settings_in_the_first_file() {
        let manifests = (0..BIG_APP_FILES).flat_map(|file| big_file(file, "a"));
        let names: HashSet<String> = manifests.map(|manifest| manifest["metadata"]["name"].to_string()).collect();
        assert_eq!(names.len(), 5000);
        assert!(big_file(0, "a").contains(&settings("a")));
    }
}
