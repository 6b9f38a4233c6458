//! The work that faults interrupt. Hooks are Pods and deletes are in the background, since both are quick.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, namespace, pod, pvc};

use crate::support::{CLAIM, DELETION_APPROVED, database, deploy, nameless, push, push_and_be_held, settings};

/// A ConfigMap that the app would delete, had someone else not just replaced it with their own.
pub const REUSED: &str = "reused";

const BACKGROUND_CASCADE: &str = "resources-finalizer.argocd.argoproj.io/background";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Story {
    /// A second sync, with hooks, waves and a prune.
    Sync,
    /// The app's deletion, with a PreDelete hook and two waves.
    Cascade,
    /// The approval of a hold on a claim, which was given in local time, and the prunes that follow.
    Approval,
    /// A forced change of a StatefulSet, which is recreated without its claim.
    Orphaning,
    /// A rollback with a prune under self-heal, which must hold.
    Rollback,
}

pub const STORIES: [Story; 5] = [Story::Sync, Story::Cascade, Story::Approval, Story::Orphaning, Story::Rollback];

fn owner_of_claim(app: &Scenario) -> Value {
    app.get(CLAIM, "data-db-0")["metadata"]["ownerReferences"][0]["uid"].clone()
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
            Self::Approval => {
                let revision = app.commit(&[settings("1"), config_map("old"), pvc("scratch"), config_map(REUSED)]);
                app.create_automated(spec);
                app.wait_synced(&revision);
                push_and_be_held(app, &[settings("1")]);
            }
            Self::Orphaning => {
                deploy(app, &[database("1Gi"), config_map(REUSED)], spec);
                app.eventually("the claim is owned", || owner_of_claim(app).is_string());
                // A claim that the StatefulSet made anew would lack it.
                app.patch(CLAIM, "data-db-0", json!({}).label("story", "orphaning"));
                app.commit(&[database("2Gi")]);
            }
            Self::Rollback => {
                let good = app.commit(&[settings("1"), config_map("dropped")]);
                app.create_automated(spec);
                app.wait_synced(&good);
                app.wait_synced(&push(app, &[settings("2"), config_map("added"), config_map(REUSED)]));
                app.wait_idle();
                // Or self-heal would take back the object that someone replaces as the story begins.
                app.edit(json!({}).annotate("skiff/pause", "{}"));
                app.wait_condition("PauseWarning");
            }
        }
        app.refresh();
    }

    pub fn begin(self, app: &Scenario) {
        app.delete("ConfigMap", REUSED);
        app.api.create(&app.name, &config_map(REUSED).data("key", "someone else's"));
        match self {
            Self::Sync | Self::Orphaning => app.start_sync(json!({"prune": true})),
            Self::Approval => app.edit(json!({}).annotate(DELETION_APPROVED, "2999-01-01T00:00:00Z")),
            Self::Cascade => app.delete_app(),
            Self::Rollback => {
                let good = &app.status()["history"][0];
                let options = ["PrunePropagationPolicy=background"];
                let sync = json!({"revision": good["revision"], "source": good["source"], "prune": true, "syncOptions": options});
                let operation = json!({"sync": sync, "info": [{"name": "skiff/rollback", "value": "0"}]});
                let resumed = json!({"annotations": {"skiff/pause": null}});
                app.edit(json!({"metadata": resumed, "operation": operation, "status": {"operationState": null}}));
            }
        }
    }

    /// Whether it has ended, well or badly.
    pub fn is_over(self, app: &Scenario) -> bool {
        if self == Self::Orphaning {
            assert_eq!(app.get(CLAIM, "data-db-0")["metadata"]["labels"]["story"], "orphaning", "the claim was lost");
        }
        if self == Self::Orphaning && owner_of_claim(app) != app.get("apps/v1/StatefulSet", "db")["metadata"]["uid"] {
            return false;
        }
        let app = app.app();
        let status = &app["status"];
        match (self, status["operationState"]["phase"].as_str()) {
            (Self::Cascade, _) => app.is_null(),
            (Self::Rollback, Some("Succeeded")) => app["operation"].is_null(),
            (_, Some("Succeeded")) => app["operation"].is_null() && status["sync"]["status"] == "Synced",
            (_, phase) => matches!(phase, Some("Failed" | "Error")),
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
            Self::Approval => (&[REUSED, "settings"], &["delete old", "delete scratch"]),
            Self::Orphaning => (&["data", "db", REUSED], &["create db", "delete db"]),
            Self::Rollback => (&["dropped", REUSED, "settings"], &["create dropped", "delete added"]),
        }
    }
}
