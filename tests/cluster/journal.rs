//! The journal: what syncs and heals changed, and the change that came before a fault.

use serde_json::{Value, json};
use skiff_harness::Scenario;
use skiff_harness::manifests::{Manifest, config_map, deployment, secret};

use crate::support::{assert_hides, assert_says, deploy_automated, printed, push, scenario, skiff};

const PASSWORDS: [&str; 2] = ["pw-first-4f9a1c", "pw-second-77e2b0"];

fn json_of(s: &Scenario, command: &str) -> Value {
    let output = skiff(s, &[command, &s.name, "-o", "json"]);
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", printed(&output)))
}

/// Waits for an entry that has succeeded and whose changes mention `word`.
#[track_caller]
fn wait_entry(s: &Scenario, word: &str) -> Value {
    s.eventually(&format!("the journal tells of {word}"), || {
        let is_it = |entry: &&Value| entry["outcome"] == "Succeeded" && entry["changes"].to_string().contains(word);
        json_of(s, "journal").as_array().unwrap().iter().find(is_it).cloned()
    })
}

fn stored(s: &Scenario) -> Value {
    let name = format!("skiff-journal-{}-{}", s.name, &s.app()["metadata"]["uid"].as_str().unwrap()[..8]);
    s.api.get("ConfigMap", &s.home, &name).unwrap()
}

#[test]
fn the_journal_keeps_a_hand_edit_and_a_commit_and_no_secret_and_costs_nothing_at_rest() {
    let s = scenario();
    let login = |at: usize| [secret("login", PASSWORDS[at]), config_map("copy").data("line", PASSWORDS[at])];
    deploy_automated(&s, &[&login(0)[..], &[deployment("web"), config_map("old")]].concat());

    s.api.as_manager("night-scaler").patch("Deployment", &s.name, "web", json!({"spec": {"replicas": 3}}));
    let heal = wait_entry(&s, "night-scaler");
    assert_eq!(heal["kind"], "Heal");
    let field = json!({"pointer": "/spec/replicas", "old": 3, "new": 1, "manager": "night-scaler"});
    assert_eq!(heal["changes"][0]["fields"], json!([field]));
    let patch = r#"[{"op":"replace","path":"/spec/replicas","value":3}]"#;
    let command = format!("kubectl -n {} patch deployment.apps/web --type json -p '{patch}'\n", s.name);
    assert_eq!(printed(&skiff(&s, &["journal", &s.name, "--patch", heal["id"].as_str().unwrap()])), command);

    let revision = push(&s, &[&login(1)[..], &[deployment("web")]].concat());
    s.wait_deployed(&revision);
    assert_eq!(wait_entry(&s, "/data/password")["revisions"], json!([revision]));
    wait_entry(&s, "Delete");
    let text = printed(&skiff(&s, &["journal", &s.name]));
    assert_says(&text, &["3 (set by night-scaler) -> 1", &format!("deleted ConfigMap {}/old", s.name), "/data/line"]);

    let journal = stored(&s);
    PASSWORDS.iter().for_each(|password| assert_hides(&journal.to_string(), password));
    assert_eq!(journal["metadata"]["ownerReferences"][0]["uid"], s.app()["metadata"]["uid"]);
    s.settle();
    assert_eq!(stored(&s), journal);
    assert!(s.requests().iter().all(|it| !it.name.starts_with("skiff-journal-") || it.verb != "get"));
    let name = stored(&s)["metadata"]["name"].clone();
    let first = s.controller.requests().into_iter().find(|it| name == it.name.as_str()).unwrap();
    assert_eq!((first.verb.as_str(), first.code), ("create", 201));
}

#[test]
fn why_names_the_commit_before_a_fault_and_a_full_journal_is_trimmed() {
    let s = scenario();
    deploy_automated(&s, &[deployment("web").image("web:1")]);
    wait_entry(&s, "Create");
    let old = Value::from_iter((1..=60).map(|at| (format!("{at}.{at}"), r#"{"kind": "Pause"}"#)));
    s.api.patch("ConfigMap", &s.home, stored(&s)["metadata"]["name"].as_str().unwrap(), json!({"data": old}));

    let revision = push(&s, &[deployment("web").image("unpullable:2")]);
    let change =
        format!("commit {} changed the image of Deployment {}/web from web:1 to unpullable:2", &revision[..7], s.name);
    s.eventually("why names the change", || json_of(&s, "why")["evidence"].to_string().contains(&change));
    s.eventually("the journal is trimmed", || json_of(&s, "journal").as_array().unwrap().len() == 40);
}
