//! The work that faults interrupt. Hooks are Pods and deletes are in the background, since both are quick.

use serde_json::json;
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, namespace, pod};

use crate::support::{deploy, nameless, settings};

/// A ConfigMap that the app would delete, had someone else not just replaced it with their own.
pub const REUSED: &str = "reused";

const BACKGROUND_CASCADE: &str = "resources-finalizer.argocd.argoproj.io/background";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Story {
    /// A second sync, with hooks, waves and a prune.
    Sync,
    /// The app's deletion, with a PreDelete hook and two waves.
    Cascade,
}

impl Story {
    /// Brings the app to rest at the point where the story begins.
    pub fn prepare(self, app: &Scenario) {
        app.api.apply("", &namespace(&app.name));
        // No Pod is admitted without it.
        app.wait_object("ServiceAccount", "default");
        let spec = json!({"syncPolicy": {"syncOptions": ["PrunePropagationPolicy=background"]}});
        match self {
            Self::Sync => {
                let migrate = pod("migrate").hook("PreSync").delete_policy("BeforeHookCreation");
                let smoke = nameless(pod("smoke")).hook("PostSync").delete_policy("HookSucceeded");
                deploy(app, &[migrate.clone(), settings("1"), config_map("old"), config_map(REUSED)], spec);
                app.commit(&[migrate, settings("2"), config_map("added").wave(1), smoke]);
            }
            Self::Cascade => {
                let backup = pod("backup").hook("PreDelete").delete_policy("HookSucceeded");
                let kept = config_map("kept").sync_options("Delete=false");
                deploy(app, &[backup, kept, config_map("low"), config_map("high").wave(1), config_map(REUSED)], spec);
                app.eventually("the hook has its finalizers", || app.app()["metadata"]["finalizers"].is_array());
                app.edit(json!([{"op": "add", "path": "/metadata/finalizers/-", "value": BACKGROUND_CASCADE}]));
            }
        }
        app.refresh();
    }

    pub fn begin(self, app: &Scenario) {
        app.delete("ConfigMap", REUSED);
        app.api.create(&app.name, &config_map(REUSED).data("key", "someone else's"));
        match self {
            Self::Sync => app.start_sync(json!({"prune": true})),
            Self::Cascade => app.delete_app(),
        }
    }

    /// Whether it has ended, well or badly.
    pub fn is_over(self, app: &Scenario) -> bool {
        let app = app.app();
        let status = &app["status"];
        match (self, status["operationState"]["phase"].as_str()) {
            (Self::Cascade, _) => app.is_null(),
            (Self::Sync, Some("Succeeded")) => app["operation"].is_null() && status["sync"]["status"] == "Synced",
            (Self::Sync, phase) => matches!(phase, Some("Failed" | "Error")),
        }
    }

    /// The objects that a clean run leaves, and what it creates and deletes, each in the order of the alphabet.
    pub fn expected(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Self::Sync => (
                &["added", "migrate", REUSED, "settings"],
                &["create added", "create migrate", "create smoke", "delete migrate", "delete old", "delete smoke"],
            ),
            Self::Cascade => (&["kept", REUSED], &["create backup", "delete backup", "delete high", "delete low"]),
        }
    }
}
