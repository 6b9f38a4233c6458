//! Playing a batch of histories in two namespaces: Skiff syncs one, and kubectl applies to the other.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, namespace, to_yaml};

use super::Findings;
use super::catalog::{GROUP, Kind, definition};
use super::compare::{Difference, LAST_APPLIED, content, differences, items, unmet};
use super::history::{History, Meddling, Origin};
use super::intended::{Round, SCALED};
use super::paths::{plain, with, without};
use crate::support::{TRACKING_ID, scenario};

/// With the last two flags kubectl does not parse the server's OpenAPI document for each object, which is slow.
const APPLY: [&str; 4] = ["apply", "--filename=-", "--validate=false", "--openapi-patch=false"];

/// The contents of a namespace's objects, by name.
type Contents = HashMap<String, Value>;

pub struct Twins {
    /// Its namespace is Skiff's.
    app: Scenario,
    kubectl_namespace: String,
    /// Those that have not failed.
    histories: Vec<History>,
    has_synced: bool,
}

impl Twins {
    /// Makes both namespaces, and in them the objects that have a past.
    pub fn start(mut histories: Vec<History>) -> Self {
        let app = scenario();
        app.api.apply("", &definition());
        let list_widgets = || app.controller.plane.try_kubectl(&["get", &format!("widgets.{GROUP}")], "");
        app.eventually("kubectl knows the custom kind", || list_widgets().status.success());
        app.commit(&[]);
        app.create(json!({}));
        let kubectl_namespace = format!("{}-kubectl", app.name);
        app.api.apply("", &namespace(&kubectl_namespace));

        let mut twins = Self { app, kubectl_namespace, histories: Vec::new(), has_synced: false };
        twins.make_originals(&mut histories);
        twins.histories = histories;
        twins
    }

    /// Lets others and Git make their edits, has both tools apply, and moves the histories that fail to `findings`.
    pub fn play_round(&mut self, findings: &mut Findings) {
        let mut histories = std::mem::take(&mut self.histories);
        if histories.is_empty() {
            return;
        }
        for history in &mut histories {
            if self.has_synced || history.origin != Origin::FirstSync {
                self.let_others_edit(history);
            }
            // Until a first apply, neither tool has a record of what Git declared.
            if !history.applied.is_null() {
                history.edit_git();
            }
            history.note("-- both apply");
        }
        let before = self.contents(&self.app.name);
        let refused = self.apply_with_kubectl(&histories);
        self.sync(&mut histories, findings);
        self.has_synced = true;
        self.check_synced(&mut histories);

        let (by_skiff, by_kubectl) = (self.contents(&self.app.name), self.contents(&self.kubectl_namespace));
        for history in &mut histories {
            let [before, by_skiff, by_kubectl] =
                [&before, &by_skiff, &by_kubectl].map(|all| all.get(&history.name).unwrap_or(&Value::Null));
            let unmet = unmet(&history.manifest, &history.applied, by_skiff);
            history.problems.extend(unmet.iter().map(|place| describe(place, "Git says")));
            let is_aligned = if refused.contains(&history.name) {
                history.note("kubectl refuses");
                findings.refusals += 1;
                false
            } else {
                compare(history, before, by_skiff, by_kubectl, findings)
            };
            if !is_aligned && history.problems.is_empty() {
                self.realign(history, by_skiff);
            }
            history.applied = history.manifest.clone();
        }
        retire_failed(&mut histories, findings);
        self.histories = histories;
    }

    /// Frees the addresses and node ports, of which a long run would run out.
    pub fn clean_up(self) {
        for name in self.namespaces() {
            self.app.api.delete("Namespace", "", name);
        }
    }

    fn namespaces(&self) -> [&str; 2] {
        [&self.app.name, &self.kubectl_namespace]
    }

    fn make_originals(&self, histories: &mut [History]) {
        let (mut created, mut applied, mut by_argo_cd) = (Vec::new(), Vec::new(), Vec::new());
        for history in histories.iter_mut().filter(|history| history.origin != Origin::FirstSync) {
            let original = history.draw_original();
            for home in self.namespaces() {
                let twin = original.clone().in_namespace(home);
                match history.origin {
                    Origin::KubectlCreate => created.push(twin),
                    Origin::KubectlApply => applied.push(twin),
                    Origin::ArgoCd => by_argo_cd.push(twin.annotate(TRACKING_ID, &self.tracking_id(history))),
                    Origin::Helm => drop(self.app.api.as_manager("helm").create(home, &twin)),
                    Origin::Flux => drop(self.app.api.as_manager("kustomize-controller").apply(home, &twin)),
                    Origin::FirstSync => {}
                }
            }
            if matches!(history.origin, Origin::KubectlApply | Origin::ArgoCd) {
                history.applied = original;
            }
        }
        let run = |args: &[&str], manifests: &[Value]| {
            if !manifests.is_empty() {
                self.app.controller.plane.kubectl(args, &to_yaml(manifests));
            }
        };
        run(&["create", "--filename=-", "--validate=false"], &created);
        run(&APPLY, &applied);
        run(&[APPLY.as_slice(), &["--field-manager=argocd-controller"]].concat(), &by_argo_cd);
    }

    fn tracking_id(&self, history: &History) -> String {
        let version = plain(&history.manifest["apiVersion"]);
        let group = version.split_once('/').map_or("", |(group, _)| group);
        format!("{app}:{group}/{:?}:{app}/{}", history.kind, history.name, app = self.app.name)
    }

    fn let_others_edit(&self, history: &mut History) {
        for meddling in history.draw_meddling() {
            let [in_skiffs, in_kubectls] = self.namespaces().map(|home| self.meddle(history, home, &meddling));
            assert_eq!(in_skiffs, in_kubectls, "an edit by others took effect in only one twin of:\n{history}");
            if in_skiffs {
                history.note(match meddling {
                    Meddling::Set(path, value) => format!("others set {path} to {value}"),
                    Meddling::Remove(path) => format!("others remove {path}"),
                    Meddling::Scale => format!("an autoscaler scales to {SCALED}"),
                });
            }
        }
    }

    /// False if the edit does not fit the object as it is, such as the removal of a volume that is mounted.
    fn meddle(&self, history: &History, home: &str, meddling: &Meddling) -> bool {
        let path = format!("{}/{}", history.kind.collection(home), history.name);
        let live = self.send("GET", &path);
        let edited = match meddling {
            Meddling::Set(field, value) => with(&live, field, value),
            Meddling::Remove(field) => without(&live, field),
            Meddling::Scale => {
                let (scale, patch) = (format!("{}/scale", history.name), json!({"spec": {"replicas": SCALED}}));
                self.app.api.as_manager("autoscaler").patch("Deployment", home, &scale, patch);
                return true;
            }
        };
        let Some(edited) = edited else { return false };
        let patch = json!(json_patch::diff(&live, &edited));
        let body = Some(("application/json-patch+json", &patch));
        let reply = self.app.api.send("PATCH", &format!("{path}?fieldManager=others"), body).unwrap();
        if reply.code == 422 {
            return false;
        }
        reply.accepted().unwrap();
        true
    }

    /// Returns the names of the objects that kubectl refused.
    fn apply_with_kubectl(&self, histories: &[History]) -> HashSet<String> {
        let args = [APPLY.as_slice(), &["--output=name", "--namespace", &self.kubectl_namespace]].concat();
        let output = self.app.controller.plane.try_kubectl(&args, &to_yaml(&manifests(histories)));
        let (printed, complaints) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let accepted: HashSet<_> = printed.lines().filter_map(|line| Some(line.split_once('/')?.1)).collect();
        let names = histories.iter().map(|history| history.name.clone());
        let refused: HashSet<_> = names.filter(|name| !accepted.contains(name.as_str())).collect();
        for name in &refused {
            assert!(complaints.contains(&format!("{name:?}")), "kubectl did not get to {name}:\n{complaints}");
        }
        refused
    }

    /// One object that is refused can keep a sync from writing any, so the sync is repeated without those that fail.
    fn sync(&self, histories: &mut Vec<History>, findings: &mut Findings) {
        while !histories.is_empty() {
            self.app.commit(&manifests(histories));
            self.app.refresh();
            if self.app.sync_with(json!({"prune": true})) == "Succeeded" {
                return;
            }
            let results = self.app.results();
            for history in histories.iter_mut() {
                let failed = results.iter().filter(|row| row["name"] == history.name && row["status"] == "SyncFailed");
                history.problems.extend(failed.map(|row| format!("the sync fails: {}", plain(&row["message"]))));
            }
            assert!(retire_failed(histories, findings) > 0, "the sync failed, and blames no object");
        }
    }

    fn check_synced(&self, histories: &mut [History]) {
        // The first comparisons may come before the controller's watches have shown it all of its own writes.
        let is_synced = (0..5).any(|_| {
            self.app.refresh();
            self.app.status()["sync"]["status"] == "Synced"
        });
        if is_synced || histories.is_empty() {
            return;
        }
        let status = self.app.status();
        for history in histories.iter_mut() {
            let row = items(&status["resources"]).iter().find(|row| row["name"] == history.name);
            if row.is_none_or(|row| row["status"] != "Synced") {
                history.problems.push("the object is not Synced after its sync".to_owned());
            }
        }
        let is_explained = histories.iter().any(|history| !history.problems.is_empty());
        assert!(is_explained || status["sync"]["status"] == "Synced", "all objects are Synced, but the app is not");
    }

    /// Replaces kubectl's twin with a copy of Skiff's, so that the history can go on. Nothing is lost by that:
    /// all that kubectl knows of an object's past is in the last-applied annotation.
    fn realign(&self, history: &mut History, by_skiff: &Value) {
        self.send("DELETE", &format!("{}/{}", history.kind.collection(&self.kubectl_namespace), history.name));
        let copy = by_skiff.clone().annotate(LAST_APPLIED, &history.manifest.to_string());
        self.app.api.create(&self.kubectl_namespace, &copy);
        history.note("kubectl's twin is replaced with a copy of Skiff's");
    }

    fn contents(&self, home: &str) -> Contents {
        let mut contents = Contents::new();
        for kind in Kind::ALL {
            let list = self.send("GET", &kind.collection(home));
            // The items of a built-in kind's list do not say what they are.
            let header = json!({"apiVersion": list["apiVersion"], "kind": format!("{kind:?}")});
            for live in items(&list["items"]) {
                contents.insert(plain(&live["metadata"]["name"]), content(&live.clone().merge(header.clone())));
            }
        }
        contents
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str) -> Value {
        self.app.api.send(method, path, None).unwrap().accepted().unwrap()
    }
}

/// Records each difference as intended or as a problem, and returns whether the twins are sure to be alike.
fn compare(
    history: &mut History,
    before: &Value,
    by_skiff: &Value,
    by_kubectl: &Value,
    findings: &mut Findings,
) -> bool {
    let round = Round::new(history, before, by_kubectl);
    let differences = differences(by_kubectl, by_skiff);
    let mut sentences = HashSet::new();
    for difference in &differences {
        match round.excuse(difference) {
            Some(sentence) => drop(sentences.insert(sentence)),
            None => history.problems.push(describe(difference, "kubectl has")),
        }
    }
    findings.comparisons += 1;
    for sentence in sentences {
        *findings.intended.entry(sentence).or_default() += 1;
    }
    differences.is_empty() && !round.is_irregular()
}

fn describe(Difference { pointer, expected, found }: &Difference, source: &str) -> String {
    let shown = |value: &Value| if value.is_null() { "nothing".to_owned() } else { value.to_string() };
    format!("{pointer}: {source} {}, Skiff has {}", shown(expected), shown(found))
}

/// Returns how many it moved to `findings`. The next sync prunes their objects.
fn retire_failed(histories: &mut Vec<History>, findings: &mut Findings) -> usize {
    let earlier = findings.failures.len();
    findings.failures.extend(histories.extract_if(.., |history| !history.problems.is_empty()));
    findings.failures.len() - earlier
}

fn manifests(histories: &[History]) -> Vec<Value> {
    histories.iter().map(|history| history.manifest.clone()).collect()
}
