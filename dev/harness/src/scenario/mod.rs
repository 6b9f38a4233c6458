//! One Application, with its repository and its destination.

mod actions;
mod observe;
mod waits;

use std::sync::Arc;
use std::thread;

use serde_json::{Value, json};

use crate::manifests::{Manifest, namespace, object};
use crate::process::tail;
use crate::{Api, ControlPlane, Controller, IN_CLUSTER, Repo, must, unique_name};

/// The start of each scenario's generated name.
const PREFIX: &str = "app";

/// The Application `name`, which deploys the folder `app` of `repo` to the namespace `name`.
///
/// If the test fails, the app's status and the end of the controller's log are printed with the failure.
pub struct Scenario {
    /// Unique on the cluster, so it also suits objects that have no namespace.
    pub name: String,
    /// Starts with no commits.
    pub repo: Repo,
    /// The namespace that the Application is in.
    pub home: String,
    /// An administrator's client of the controller's cluster.
    pub api: Api,
    /// The controller that looks after the app.
    pub controller: Arc<Controller>,
    /// The destination's URL, and an administrator's client of it.
    server: String,
    destination: Api,
    audit_start: u64,
}

impl Scenario {
    /// A scenario with a fresh name. It puts nothing in the cluster yet.
    #[track_caller]
    pub fn new(controller: Arc<Controller>) -> Self {
        Self::named(controller, &unique_name(PREFIX))
    }

    #[track_caller]
    pub(crate) fn named(controller: Arc<Controller>, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            repo: must(Repo::init()),
            home: controller.namespace.clone(),
            api: controller.plane.api.clone(),
            server: IN_CLUSTER.to_owned(),
            destination: controller.plane.api.clone(),
            audit_start: controller.plane.audit_log().metadata().map_or(0, |log| log.len()),
            controller,
        }
    }

    /// Another scenario under the same controller.
    #[track_caller]
    pub fn sibling(&self) -> Self {
        Self::new(self.controller.clone())
    }

    /// Another scenario with the same name, and so the same destination. It needs a home of its own.
    #[track_caller]
    pub fn namesake_in(&self, home: &str) -> Self {
        Self::named(self.controller.clone(), &self.name).living_in(home)
    }

    /// Another scenario with the same name, in another installation.
    #[track_caller]
    pub fn namesake_under(&self, controller: Arc<Controller>) -> Self {
        Self::named(controller, &self.name)
    }

    /// Keeps the Application in the namespace `home`, which is made if need be.
    #[track_caller]
    pub fn living_in(mut self, home: &str) -> Self {
        self.api.apply("", &namespace(home));
        self.home = home.to_owned();
        self
    }

    /// Makes `plane`, under its URL, the destination. The controller needs a cluster Secret for it.
    pub fn deploying_to(mut self, plane: &ControlPlane) -> Self {
        self.server = plane.server_url();
        self.destination = plane.api.clone();
        self
    }

    /// Commits these manifests as the whole of `app/all.yaml`, and returns the commit's SHA.
    #[track_caller]
    pub fn commit(&self, manifests: &[Value]) -> String {
        self.repo.write_manifests("app/all.yaml", manifests).commit()
    }

    /// The manifest of the Application: project `default`, branch `main`, synced by hand.
    pub fn application(&self) -> Value {
        object("argoproj.io/v1alpha1", "Application", &self.name).spec(json!({
            "project": "default",
            "source": {"repoURL": self.repo.url(), "path": "app", "targetRevision": "main"},
            "destination": {"server": self.server, "namespace": self.name},
        }))
    }

    /// Creates the destination namespace, and the Application with `spec` merged into its spec.
    #[track_caller]
    pub fn create(&self, spec: Value) {
        self.destination.apply("", &namespace(&self.name));
        self.api.apply(&self.home, &self.application().spec(spec));
    }

    /// Like [`create`](Self::create), for an app that is automated with prune and selfHeal.
    #[track_caller]
    pub fn create_automated(&self, spec: Value) {
        self.create(json!({"syncPolicy": {"automated": {"prune": true, "selfHeal": true}}}).merge(spec));
    }

    /// Applies an object in the controller's namespace: an Application, an AppProject or a repository's Secret.
    #[track_caller]
    pub fn declare(&self, object: &Value) {
        self.api.apply(&self.controller.namespace, object);
    }

    fn report(&self) -> String {
        let app = self.api.try_get("Application", &self.home, &self.name);
        let app = app.ok().flatten().unwrap_or_default();
        let log = self.controller.log();
        // A shared controller's log is mostly about other tests.
        let own = tail(log.lines().filter(|line| line.contains(&self.name) || line.contains("panicked")));
        let lines = if own.is_empty() { tail(log.lines()) } else { own };
        let shown = json!({"operation": app["operation"], "status": app["status"]});
        format!("--- Application {}\n{shown:#}\n--- The controller's log\n{lines}", self.name)
    }
}

impl Drop for Scenario {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.report());
        }
        // A shared controller would go on polling a repository that is about to go.
        let (home, no_cascade) = (&self.home, json!({"metadata": {"finalizers": null}}));
        let apps = self.api.try_list("Application", &self.controller.namespace).unwrap_or_default();
        let _ = self.api.try_patch("Application", home, &self.name, no_cascade);
        let _ = self.api.try_delete("Application", home, &self.name);
        if !thread::panicking() {
            let names = apps.iter().filter_map(|app| app["metadata"]["name"].as_str());
            names.filter(|name| !name.starts_with(PREFIX)).for_each(|name| self.controller.reserve_app_name(name));
        }
    }
}
