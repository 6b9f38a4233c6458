//! A fresh cluster with the controller on it, and all that steps do to them.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, object, project};
use skiff_harness::{ControlPlane, Repo, ShellController, eventually};

use crate::figures::mib;
use crate::mirror::Mirror;
use crate::sightings::{App, Settings, Sighting};
use crate::subject::Subject;
use crate::usage::{Usage, folder_bytes};

/// The controller's namespace.
pub const HOME: &str = "argocd";

/// Argo CD needs over ten minutes for 500 apps.
const PATIENCE: Duration = Duration::from_secs(25 * 60);

pub struct Stage {
    // Fields are dropped in order: the watches end before their cluster does.
    apps: Mirror<App>,
    settings: Mirror<Settings>,
    pub usage: Usage,
    pub controller: ShellController,
    pub plane: Arc<ControlPlane>,
    repos: Vec<Repo>,
}

impl Stage {
    pub fn start(subject: &Subject) -> Result<Self> {
        let plane = ControlPlane::start_with_crds(&subject.crds)?;
        let controller = ShellController::prepare(plane.clone(), HOME, &subject.command)?;
        // Argo CD does not work without these.
        for manifest in [
            object("v1", "ConfigMap", "argocd-cm"),
            object("v1", "Secret", "argocd-secret").merge(json!({"stringData": {"server.secretkey": "benchmark"}})),
            project("default").spec(json!({"clusterResourceWhitelist": [{"group": "*", "kind": "*"}]})),
        ] {
            plane.api.apply(HOME, &manifest.label("app.kubernetes.io/part-of", "argocd"));
        }
        let (apps, settings) = (Mirror::start(plane.api.clone()), Mirror::start(plane.api.clone()));
        Ok(Self { apps, settings, usage: Usage::of(controller.start()?), controller, plane, repos: Vec::new() })
    }

    /// Sends SIGTERM to each of its processes, and waits until all have ended.
    pub fn stop_controller(&self) {
        let ids = self.usage.processes().into_iter().filter_map(|process| Pid::from_raw(process.id.try_into().ok()?));
        for id in ids {
            // It may have ended with its parent.
            let _ = kill_process(id, Signal::TERM);
        }
        eventually("the controller ends on SIGTERM", || self.usage.processes().is_empty());
        self.controller.kill();
    }

    pub fn start_controller(&mut self) -> Result<()> {
        self.usage = Usage::of(self.controller.start()?);
        Ok(())
    }

    /// The controller's requests since an audit mark, without watches and Leases.
    pub fn requests_after(&self, mark: u64) -> f64 {
        let requests = self.controller.requests_after(mark);
        requests.iter().filter(|request| request.verb != "watch" && request.resource != "leases").count() as f64
    }

    /// The size of the controller's cache and temporary files.
    pub fn cache_mib(&self) -> f64 {
        mib(folder_bytes(&self.controller.temporary_folder()))
    }

    /// Keeps a repository until the run ends, for an app that stays.
    pub fn keep(&mut self, repo: Repo) {
        self.repos.push(repo);
    }

    pub fn create_app(&self, application: &Value) {
        self.plane.api.apply(HOME, application);
    }

    /// Deletes an Application, and waits until it is gone.
    pub fn delete_app(&self, app: &str) -> Result<()> {
        self.plane.api.delete("Application", HOME, app);
        self.wait(&self.apps, app, "gone", |seen| seen.is_none())
    }

    pub fn refresh(&self, app: &str) {
        let request = json!({}).annotate("argocd.argoproj.io/refresh", "normal");
        self.plane.api.patch("Application", HOME, app, request);
    }

    /// Edits the app's settings by hand, and returns the version that a heal brings back.
    pub fn drift(&self, app: &str) -> Result<String> {
        let before = self.settings.get(app).with_context(|| format!("{app} has no settings"))?;
        let edited = self.plane.api.patch("ConfigMap", app, "settings", json!({}).data("version", "drift"));
        let edit: u64 = edited["metadata"]["resourceVersion"].as_str().unwrap_or_default().parse()?;
        // Until the mirror has seen the edit, the old copy would pass for a healed one.
        let has_seen = |seen: &Settings| seen.metadata().resource_version.parse().is_ok_and(|at: u64| at >= edit);
        self.wait(&self.settings, app, "edited", |seen| seen.is_some_and(has_seen))?;
        Ok(before.version().to_owned())
    }

    /// Milliseconds from a refresh request until a committed version is live. Returns once the app has settled.
    pub fn time_push(&self, app: &str, version: &str, revision: &str) -> Result<f64> {
        let seconds = timed(|| {
            self.refresh(app);
            self.await_version(app, version)
        })?;
        self.await_settled(app, revision)?;
        Ok(seconds * 1000.0)
    }

    /// Milliseconds from an edit by hand until it is undone.
    pub fn time_heal(&self, app: &str) -> Result<f64> {
        Ok(timed(|| self.await_version(app, &self.drift(app)?))? * 1000.0)
    }

    pub fn await_settled(&self, app: &str, revision: &str) -> Result<()> {
        let goal = format!("Synced and Healthy at {revision}");
        self.wait(&self.apps, app, &goal, |seen| seen.is_some_and(|seen| seen.is_settled_at(revision)))
    }

    /// For an app whose revision is not one commit, or does not matter.
    pub fn await_settled_anywhere(&self, app: &str) -> Result<()> {
        self.wait(&self.apps, app, "Synced and Healthy", |seen| seen.is_some_and(App::is_settled))
    }

    pub fn await_version(&self, app: &str, version: &str) -> Result<()> {
        let goal = format!("at version {version}");
        self.wait(&self.settings, app, &goal, |seen| seen.is_some_and(|seen| seen.version() == version))
    }

    fn wait<T: Sighting>(
        &self,
        on: &Mirror<T>,
        app: &str,
        goal: &str,
        check: impl Fn(Option<&T>) -> bool,
    ) -> Result<()> {
        let (start, mut seconds) = (Instant::now(), 0);
        while !on.wait(app, Duration::from_secs(1), &check) {
            self.controller.check()?;
            ensure!(start.elapsed() < PATIENCE, "{app} was never {goal}. Its Application: {}", self.describe(app));
            seconds += 1;
            if seconds % 60 == 0 {
                eprintln!("  after {seconds} s, {app} is not yet {goal}: {}", self.describe(app));
            }
        }
        Ok(())
    }

    fn describe(&self, app: &str) -> Value {
        let status = &self.plane.api.get("Application", HOME, app).unwrap_or_default()["status"];
        json!({
            "sync": status["sync"]["status"],
            "health": status["health"]["status"],
            "phase": status["operationState"]["phase"],
            "message": status["operationState"]["message"],
            "conditions": status["conditions"],
        })
    }
}

/// How many seconds an action takes.
pub fn timed(action: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    action()?;
    Ok(start.elapsed().as_secs_f64())
}

/// Works through the items roughly in order, eight at a time.
pub fn in_parallel<T: Sync>(items: &[T], action: impl Fn(&T) + Sync) {
    const WORKERS: usize = 8;
    let action = &action;
    thread::scope(|scope| {
        for worker in 0..WORKERS {
            scope.spawn(move || items.iter().skip(worker).step_by(WORKERS).for_each(action));
        }
    });
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;

    #[test]
    fn each_item_is_worked_on_once() {
        let (items, done): (Vec<u32>, _) = ((0..21).collect(), Mutex::new(Vec::new()));
        in_parallel(&items, |item| done.lock().push(*item));
        done.lock().sort_unstable();
        assert_eq!(done.into_inner(), items);
    }
}
