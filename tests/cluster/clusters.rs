//! Apps whose destination is another cluster, which a cluster Secret describes.
//!
//! A second control plane is slow to start, so in most tests the controller's own API server plays the other cluster,
//! under its URL and with another identity. A controller can know a URL only once, so each test has its own.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, config_map, deployment, namespace, object, pvc};
use skiff_harness::{ControlPlane, Controller, IN_CLUSTER, Scenario, eventually, unique_name};

use crate::support::{
    CASCADE, SKIFF, TRACKING_ID, alone, approve_deletions, assert_hides, assert_says, binding, child_manifest,
    delete_with_cascade, deploy_automated, drift, finalizer, live_version, owned_by, push, scenario, settings, uid,
    wait_app_gone, wait_healed, wait_sync_of,
};

const SECRET: &str = "edge-login";
const NAME: &str = "edge";
const ACCOUNT: &str = "deployer";
const CLAIM: &str = "PersistentVolumeClaim";
const SKIP: &str = "argocd.argoproj.io/skip-reconcile";

/// The other cluster, with a ServiceAccount there, and the controller that deploys to it.
struct Remote {
    plane: Arc<ControlPlane>,
    controller: Arc<Controller>,
    account_home: String,
    token: String,
}

impl Remote {
    /// A second control plane. The account has all rights.
    fn real() -> Self {
        let plane = ControlPlane::start(SKIFF).expect("a second cluster starts");
        Self::without_rights(plane, alone().controller.clone()).with_all_rights()
    }

    /// The controller's own API server. The account has no rights.
    fn played() -> Self {
        let controller = alone().controller.clone();
        Self::without_rights(controller.plane.clone(), controller)
    }

    fn without_rights(plane: Arc<ControlPlane>, controller: Arc<Controller>) -> Self {
        let account_home = unique_name("access");
        plane.api.apply("", &namespace(&account_home));
        plane.api.apply(&account_home, &object("v1", "ServiceAccount", ACCOUNT));
        let token = plane.api.token_for(&account_home, ACCOUNT).expect("the account gets a token");
        Self { plane, controller, account_home, token }
    }

    fn with_all_rights(self) -> Self {
        let everywhere = json!({"kind": "ClusterRoleBinding", "metadata": {"name": self.account_home}});
        self.plane.api.apply("", &binding("cluster-admin", &self.account_home, ACCOUNT).merge(everywhere));
        self.wait_for_rights("");
        self
    }

    /// Makes a namespace in which the account may do anything.
    fn grant(&self, name: &str) {
        self.plane.api.apply("", &namespace(name));
        self.plane.api.apply(name, &binding("cluster-admin", &self.account_home, ACCOUNT));
        self.wait_for_rights(name);
    }

    fn wait_for_rights(&self, namespace: &str) {
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}).spec(json!({
            "user": format!("system:serviceaccount:{}:{ACCOUNT}", self.account_home),
            "resourceAttributes": {"namespace": namespace, "verb": "list", "resource": "secrets"},
        }));
        eventually("the account has its rights", || self.plane.api.create("", &review)["status"]["allowed"] == true);
    }

    /// A `config` that works, with `changes` merged in.
    fn config(&self, changes: Value) -> String {
        let tls = json!({"caData": BASE64_STANDARD.encode(self.plane.authority())});
        json!({"bearerToken": self.token, "tlsClientConfig": tls}).merge(changes).to_string()
    }

    /// A cluster Secret that works, with `keys` merged in.
    fn secret(&self, name: &str, keys: Value) -> Value {
        let usual = json!({"name": NAME, "server": self.plane.server_url(), "config": self.config(json!({}))});
        let secret = object("v1", "Secret", name).label("argocd.argoproj.io/secret-type", "cluster");
        secret.merge(json!({"stringData": usual.merge(keys)}))
    }

    fn register(&self, keys: Value) {
        self.controller.plane.api.apply(&self.controller.namespace, &self.secret(SECRET, keys));
    }

    fn app(&self) -> Scenario {
        self.local_app().deploying_to(&self.plane)
    }

    fn local_app(&self) -> Scenario {
        Scenario::new(self.controller.clone())
    }

    /// Names, in the order in which the account deleted them.
    fn deleted(&self) -> Vec<String> {
        let requests = self.plane.requests_of(&self.account_home, ACCOUNT).into_iter();
        let deletes = requests.filter(|request| request.is_write() && request.verb == "delete");
        let mut names: Vec<String> = deletes.map(|request| request.name).collect();
        names.dedup();
        names
    }

    #[track_caller]
    fn wait_connection_status(&self, wanted: f64) {
        let server = format!("server=\"{}\"", self.plane.server_url());
        eventually(&format!("the connection status is {wanted}"), || {
            self.controller.metric(&["argocd_cluster_connection_status", &server]) == Some(wanted)
        });
    }
}

/// Creates an app with prune and selfHeal whose destination is a cluster's name.
#[track_caller]
fn create_by_name(app: &Scenario, name: &str) {
    let policy = json!({"automated": {"prune": true, "selfHeal": true}});
    app.create(json!({"destination": {"server": null, "name": name}, "syncPolicy": policy}));
}

/// Waits until the sync status is Unknown because of a condition whose message has all these parts.
#[track_caller]
fn wait_error(app: &Scenario, kind: &str, parts: &[&str]) {
    app.eventually(&format!("the app is Unknown, and its {kind} says {parts:?}"), || {
        let said = app.condition(kind).is_some_and(|message| parts.iter().all(|part| message.contains(part)));
        said && app.status()["sync"]["status"] == "Unknown"
    });
}

#[track_caller]
fn wait_recovered(app: &Scenario, revision: &str) {
    app.wait_deployed(revision);
    assert_eq!([app.condition("ComparisonError"), app.condition("InvalidSpecError")], [None, None]);
}

#[test]
fn a_cluster_that_is_down_holds_up_only_its_own_apps_and_they_catch_up_when_it_returns() {
    let remote = Remote::real();
    remote.register(json!({}));
    let (changed, doomed, local) = (remote.app(), remote.app(), remote.local_app());
    deploy_automated(&changed, &[settings("1"), deployment("web"), config_map("removed")]);
    deploy_automated(&doomed, &[config_map("cascaded")]);
    deploy_automated(&local, &[settings("1")]);
    remote.wait_connection_status(1.0);
    let uids = || [uid(&changed, "ConfigMap", "settings"), uid(&changed, "Deployment", "web")];
    let before = uids();

    remote.plane.stop_api_server();
    wait_error(&changed, "ComparisonError", &[remote.plane.server_url().trim_start_matches("https://")]);
    changed.wait_health("Unknown");
    remote.wait_connection_status(0.0);

    let revision = changed.commit(&[settings("2"), deployment("web")]);
    delete_with_cascade(&doomed);
    doomed.wait_condition("DeletionError");
    local.wait_deployed(&push(&local, &[settings("2")]));
    assert_eq!(live_version(&local), "2");
    assert_eq!(doomed.app()["metadata"]["finalizers"], json!([CASCADE]));

    remote.plane.restart_api_server();
    wait_recovered(&changed, &revision);
    wait_app_gone(&doomed);
    remote.wait_connection_status(1.0);
    assert_eq!(live_version(&changed), "2");
    assert_eq!(uids(), before);
    assert!(!changed.exists("ConfigMap", "removed") && !doomed.exists("ConfigMap", "cascaded"));
    let mut deleted = remote.deleted();
    deleted.sort();
    deleted.dedup();
    assert_eq!(deleted, ["cascaded", "removed"]);

    drift(&changed, "settings");
    wait_healed(&changed, "settings");
    assert_eq!([changed.writes(), doomed.writes()].concat(), [], "the first cluster holds only the Applications");
}

#[test]
fn the_objects_of_a_namesake_that_the_other_cluster_deploys_itself_are_left_alone() {
    let remote = Remote::real();
    remote.register(json!({}));
    let (app, theirs) = (remote.app(), &remote.account_home);
    let namesake = app.application().spec(json!({"destination": {"server": IN_CLUSTER, "namespace": theirs}}));
    let id = format!("{}:/ConfigMap:{theirs}/theirs", app.name);
    remote.plane.api.apply(theirs, &namesake);
    remote.plane.api.apply(theirs, &config_map("theirs").annotate(TRACKING_ID, &id));

    deploy_automated(&app, &[settings("1"), config_map("old")]);
    assert_says(&app.wait_condition("ConfigurationWarning"), &[&format!("{theirs}/{}", app.name)]);
    app.wait_deployed(&push(&app, &[settings("2")]));
    assert_eq!(remote.deleted(), ["old"]);
}

#[test]
fn a_child_app_is_held_back_if_its_cascade_would_take_a_claim_in_another_cluster() {
    let remote = Remote::real();
    remote.register(json!({}));
    let (child, parent) = (remote.app(), remote.local_app());
    let revision = child.commit(&[config_map("database")]);
    parent.commit(&[config_map("kept"), child_manifest(&child).merge(finalizer(CASCADE))]);
    // The garbage collector, which a foreground delete needs, may take half a minute to learn of a custom kind.
    parent.create_automated(json!({"syncPolicy": {"syncOptions": ["PrunePropagationPolicy=background"]}}));
    child.wait_deployed(&revision);
    child.apply(&pvc("data").merge(owned_by(&child, "database")));
    assert_eq!(child.api.get("Namespace", "", &child.name), None, "CreateNamespace acts on the destination");

    assert_eq!(wait_sync_of(&parent, &push(&parent, &[config_map("kept")])), "Succeeded");
    parent.settle();
    let warning = parent.wait_condition("PruneGuardWarning");
    assert_says(&warning, &[&format!("{CLAIM} {}/data on edge along with Application", child.name)]);
    assert_eq!(child.app()["metadata"]["deletionTimestamp"], Value::Null);
    assert!(child.exists(CLAIM, "data"));

    approve_deletions(&parent);
    wait_app_gone(&child);
    child.wait_gone(CLAIM, "data");
}

#[test]
fn a_cascading_child_that_another_controller_manages_is_held_back() {
    let parent = scenario();
    let spec = json!({"spec": {"project": "default", "destination": {"name": "in-cluster"}}});
    let stranger =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "stranger"}});
    let revision = parent.commit(&[config_map("kept"), stranger.merge(spec).merge(finalizer(CASCADE))]);
    parent.create_automated(json!({}));
    assert_eq!(wait_sync_of(&parent, &revision), "Succeeded");

    push(&parent, &[config_map("kept")]);
    assert_says(&parent.wait_condition("PruneGuardWarning"), &["stranger (what it would take cannot be seen)"]);
    assert!(parent.exists("Application", "stranger"));
}

#[test]
fn an_object_is_handed_over_to_an_app_whose_cluster_is_not_known_just_now() {
    let remote = Remote::played().with_all_rights();
    remote.register(json!({}));
    let (giver, taker) = (remote.app(), remote.app());
    giver.api.apply("", &namespace(&giver.name));
    let moved = config_map("moved").merge(json!({"metadata": {"namespace": giver.name}}));
    let revision = taker.commit(std::slice::from_ref(&moved));
    create_by_name(&taker, NAME);
    taker.wait_deployed(&revision);
    taker.edit(json!({"spec": {"destination": {"name": "misspelt"}}}));
    taker.wait_condition("InvalidSpecError");
    let revision = giver.commit(&[config_map("kept"), moved]);
    giver.create_automated(json!({}));
    giver.wait_deployed(&revision);

    assert_eq!(wait_sync_of(&giver, &push(&giver, &[config_map("kept"), config_map("marker")])), "Succeeded");
    assert!(giver.exists("ConfigMap", "moved"));
}

#[test]
fn an_app_that_names_its_cluster_is_synced_healed_pruned_and_deleted_as_the_secrets_user() {
    let remote = Remote::played().with_all_rights();
    remote.register(json!({"server": format!("{}/", remote.plane.server_url())}));
    let app = remote.app();
    let revision = app.commit(&[settings("1"), config_map("removed")]);
    create_by_name(&app, NAME);
    app.wait_deployed(&revision);

    drift(&app, "settings");
    wait_healed(&app, "settings");
    app.wait_deployed(&push(&app, &[settings("2")]));
    assert_eq!(live_version(&app), "2");

    delete_with_cascade(&app);
    wait_app_gone(&app);
    assert_eq!(remote.deleted(), ["removed", "settings"]);
    assert_eq!(app.writes(), [], "the controller's own identity is not used");
}

#[test]
fn an_unknown_cluster_is_an_invalid_spec_and_nothing_in_it_is_deleted() {
    let remote = Remote::played().with_all_rights();
    let (by_server, by_name) = (remote.app(), remote.app());
    let revisions = [&by_server, &by_name].map(|app| app.commit(&[settings("1")]));
    by_server.create_automated(json!({}));
    create_by_name(&by_name, NAME);
    let wait_unknown = || {
        wait_error(&by_server, "InvalidSpecError", &[&remote.plane.server_url()]);
        wait_error(&by_name, "InvalidSpecError", &[NAME]);
    };
    wait_unknown();

    remote.register(json!({}));
    wait_recovered(&by_server, &revisions[0]);
    wait_recovered(&by_name, &revisions[1]);

    by_server.api.delete("Secret", &remote.controller.namespace, SECRET);
    wait_unknown();
    by_server.settle();
    delete_with_cascade(&by_name);
    wait_app_gone(&by_name);
    assert_eq!([remote.deleted(), by_server.deleted(), by_name.deleted()].concat(), [""; 0]);
    assert!(by_server.exists("ConfigMap", "settings") && by_name.exists("ConfigMap", "settings"));
}

#[test]
fn a_name_that_two_clusters_have_is_an_invalid_spec() {
    let remote = Remote::played().with_all_rights();
    remote.register(json!({}));
    let app = remote.app();
    let revision = app.commit(&[settings("1")]);
    create_by_name(&app, NAME);
    app.wait_deployed(&revision);

    let other_url = remote.plane.server_url().replace("127.0.0.1", "localhost");
    app.declare(&remote.secret("namesake", json!({"server": other_url})));
    wait_error(&app, "InvalidSpecError", &[NAME]);

    app.api.delete("Secret", &remote.controller.namespace, "namesake");
    wait_recovered(&app, &revision);
    assert_eq!(remote.deleted(), [""; 0]);
}

#[test]
fn a_config_that_does_not_work_is_reported_without_its_token_until_it_is_corrected() {
    let remote = Remote::played().with_all_rights();
    remote.register(json!({}));
    let app = remote.app();
    let revision = deploy_automated(&app, &[settings("1")]);

    let wrong_token = "a-token-that-nobody-issued";
    for (config, parts) in [
        (format!("bearerToken: {}", remote.token), &[SECRET][..]),
        // A parser's complaint about a type quotes the value.
        (json!(remote.token).to_string(), &[SECRET]),
        (remote.config(json!({"awsAuthConfig": {"clusterName": NAME}})), &[SECRET, "awsAuthConfig"]),
        (remote.config(json!({"proxyUrl": remote.plane.server_url()})), &[SECRET, "proxyUrl"]),
        (remote.config(json!({"bearerToken": wrong_token})), &[]),
    ] {
        remote.register(json!({"config": config}));
        wait_error(&app, "ComparisonError", parts);
        let shown = format!("{} {} {}", app.status(), json!(app.events()), app.controller.log());
        assert_hides(&shown, &remote.token);
        assert_hides(&shown, wrong_token);

        remote.register(json!({}));
        wait_recovered(&app, &revision);
    }
    drift(&app, "settings");
    wait_healed(&app, "settings");
    assert_eq!(remote.deleted(), [""; 0]);
}

#[test]
fn a_client_certificate_signs_in() {
    let remote = Remote::played();
    let (certificate, key) = remote.plane.client_certificate();
    let tls = json!({"certData": BASE64_STANDARD.encode(certificate), "keyData": BASE64_STANDARD.encode(&key)});
    remote.register(json!({"config": remote.config(json!({"bearerToken": null, "tlsClientConfig": tls}))}));
    let app = remote.app();
    deploy_automated(&app, &[settings("1")]);
    assert_eq!(app.writes(), [], "the controller's own identity is not used");
    assert_hides(&app.controller.log(), &key);
}

#[test]
fn a_program_that_prints_a_credential_signs_in() {
    let remote = Remote::played().with_all_rights();
    let version = "client.authentication.k8s.io/v1beta1";
    let credential = json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": "%s"}});
    let script = format!("printf '{credential}' \"$LOGIN\"");
    let exec = json!({"apiVersion": version, "command": "sh", "args": ["-c", script], "env": {"LOGIN": remote.token}});
    remote.register(json!({"config": remote.config(json!({"bearerToken": null, "execProviderConfig": exec}))}));
    let app = remote.app();
    deploy_automated(&app, &[settings("1")]);
    assert_eq!(app.writes(), [], "the controller's own identity is not used");
    assert_hides(&app.controller.log(), &remote.token);
}

#[test]
fn rights_in_the_listed_namespaces_are_enough_to_sync_heal_and_prune() {
    let remote = Remote::played();
    let (app, second) = (remote.app(), unique_name("second"));
    remote.grant(&app.name);
    remote.grant(&second);
    remote.register(json!({"namespaces": format!("{},{second}", app.name)}));
    let (far, removed) = (config_map("far").in_namespace(&second), config_map("removed").in_namespace(&second));
    deploy_automated(&app, &[settings("1"), far.clone(), removed]);

    drift(&app, "settings");
    wait_healed(&app, "settings");
    app.api.delete("ConfigMap", &second, "far");
    app.eventually("the second namespace is healed", || app.api.get("ConfigMap", &second, "far"));

    app.wait_deployed(&push(&app, &[settings("2"), far]));
    assert_eq!(live_version(&app), "2");
    assert_eq!(remote.deleted(), ["removed"]);
}

#[test]
fn what_lies_outside_the_listed_namespaces_is_refused_even_with_the_rights_for_it() {
    let remote = Remote::played().with_all_rights();
    let (app, outside) = (remote.app(), unique_name("outside"));
    app.api.apply("", &namespace(&outside));
    remote.register(json!({"namespaces": app.name}));
    deploy_automated(&app, &[settings("1")]);

    push(&app, &[config_map("stray").in_namespace(&outside)]);
    wait_error(&app, "ComparisonError", &["is not managed", &outside]);
    app.settle();
    assert_eq!(app.api.get("ConfigMap", &outside, "stray"), None);

    let revision = push(&app, &[settings("1"), object("rbac.authorization.k8s.io/v1", "ClusterRole", &app.name)]);
    wait_error(&app, "ComparisonError", &["is not managed", "ClusterRole"]);
    app.settle();
    assert!(!app.exists("ClusterRole", &app.name));

    remote.register(json!({"namespaces": app.name, "clusterResources": "true"}));
    wait_recovered(&app, &revision);
    assert!(app.exists("ClusterRole", &app.name));
    assert_eq!(remote.deleted(), [""; 0]);
}

#[test]
fn skip_reconcile_on_the_secret_pauses_the_apps_of_that_cluster() {
    let remote = Remote::played().with_all_rights();
    remote.register(json!({}));
    let (paused, local) = (remote.app(), remote.local_app());
    deploy_automated(&paused, &[settings("1")]);

    paused.declare(&remote.secret(SECRET, json!({})).annotate(SKIP, "true"));
    let series = ["argocd_app_info", &format!("name=\"{}\"", paused.name)];
    paused.eventually("the app leaves the metrics", || paused.controller.metric(&series).is_none());
    drift(&paused, "settings");
    paused.edit(json!({}).annotate("argocd.argoproj.io/refresh", "normal"));
    deploy_automated(&local, &[settings("1")]);
    local.settle();
    assert_eq!(paused.get("ConfigMap", "settings")["data"]["key"], "drifted");
    assert_eq!(paused.app()["metadata"]["annotations"]["argocd.argoproj.io/refresh"], "normal");

    remote.register(json!({}));
    wait_healed(&paused, "settings");
}
