use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::diff::normalize::normalize;

fn object(kind: &str, name: &str, mut body: Value) -> Object {
    json_patch::merge(&mut body, &json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}));
    normalize(&mut body);
    Object::new(&body).unwrap()
}

fn secret(name: &str, data: Value) -> Object {
    object("Secret", name, json!({"stringData": data}))
}

/// What is wanted of `chart` where the cluster has `live`.
fn wanted(chart: impl Fn(&str) -> Vec<Object>, live: &[Object], inputs_changed: bool) -> Vec<Value> {
    let (mut first, second) = (chart("Fk3jQ9xPa1Lm"), chart("z7TtW2cVb8Hy"));
    let live = live.iter().map(|it| (it.key().clone(), it.clone())).collect();
    let found = variations(&first, &second);
    keep(&mut first, &found, &Cluster { live: &live, is_tracked: &|_| true, inputs_changed });
    values(&first)
}

fn values(objects: &[Object]) -> Vec<Value> {
    objects.iter().map(Object::value).collect()
}

const OLD: &str = "0ldPassw0rdX";

fn database(host: &'static str) -> impl Fn(&str) -> Vec<Object> {
    move |password| {
        vec![
            object("Webhook", "check", json!({"hooks": [{"name": "a", "caBundle": BASE64_STANDARD.encode(password)}]})),
            object("ConfigMap", "env", json!({"data": {"url": format!("pg://me:{password}@{host}/db")}})),
            secret("db", json!({"password": password, "host": host})),
        ]
    }
}

#[test]
fn a_live_value_takes_the_rendered_one_s_place_everywhere_and_the_rest_follows_git() {
    assert_eq!(wanted(database("new"), &database("old")(OLD), true), values(&database("new")(OLD)));
    assert_eq!(wanted(database("new"), &database("old")(OLD)[2..], true), values(&database("new")(OLD)));
}

#[test]
fn deleting_the_secret_renews_its_copies() {
    assert_eq!(wanted(database("a"), &database("a")(OLD)[..2], false), values(&database("a")("Fk3jQ9xPa1Lm")));
}

#[test]
fn deleting_the_secret_restarts_its_pods_also_once_it_is_back() {
    let chart = |password: &str| {
        let checksum: String = password.chars().rev().collect();
        let pods = json!({"spec": {"template": {"metadata": {"annotations": {"checksum": checksum}}}}});
        vec![object("Deployment", "web", pods), secret("db", json!({"password": password}))]
    };
    let (old, new) = (chart(OLD), chart("Fk3jQ9xPa1Lm"));
    assert_eq!(wanted(chart, &old, false), values(&old));
    assert_eq!(wanted(chart, &old[..1], false), values(&new));
    assert_eq!(wanted(chart, &[old[0].clone(), new[1].clone()], false), values(&new));
}

#[test]
fn a_hook_secret_that_is_gone_renews_nothing() {
    let chart = |password: &str| {
        let hook = json!({"metadata": {"annotations": {"helm.sh/hook": "pre-install"}}, "stringData": {"p": password}});
        vec![object("Secret", "init", hook), object("ConfigMap", "env", json!({"data": {"p": password}}))]
    };
    assert_eq!(wanted(chart, &chart(OLD)[1..], false), values(&chart(OLD)));
}

#[test]
fn secrets_that_have_come_apart_each_keep_their_own() {
    let chart = |password: &str| ["a", "b", "c"].map(|name| secret(name, json!({"p": password}))).to_vec();
    let live = [secret("a", json!({"p": "one1"})), secret("b", json!({"p": "two2"}))];
    let expected = [live[0].clone(), live[1].clone(), secret("c", json!({"p": "one1"}))];
    assert_eq!(wanted(chart, &live, false), values(&expected));
}

#[test]
fn a_password_inside_a_text_stays_while_the_text_changes() {
    for (old, new) in [
        ("level = info\nkey = %\n", "level = debug\nport = 1\nkey = %\n"),
        ("a: 1\npass: %\n", "a: 1\npassword: %\n"),
        ("redis://default:%@old:6379", "redis://default:%@new:6379"),
        (r#"{"token":"%","size":1}"#, r#"{"token":"%","size":2}"#),
        ("a: 1\n-----BEGIN K-----\nsame\n%\n-----END K-----\n", "a: 2\n-----BEGIN K-----\nsame\n%\n-----END K-----\n"),
    ] {
        let chart = |text: &str, password: &str| vec![secret("file", json!({"f": text.replace('%', password)}))];
        assert_eq!(wanted(|it| chart(new, it), &chart(old, OLD), true), values(&chart(new, OLD)), "{new}");
    }
}

#[test]
fn a_time_in_a_file_does_not_freeze_the_file() {
    let file =
        |time: &str, size: u8| object("ConfigMap", "c", json!({"data": {"f": format!("# at {time}\nsize: {size}\n")}}));
    let chart = |it: &str| vec![file(&format!("2026-05-01 10:00:0{}", u8::from(it.starts_with('F'))), 2)];
    assert_eq!(wanted(chart, &[file("2025-01-01 09:09:09", 1)], true), values(&[file("2025-01-01 09:09:09", 2)]));
}

#[test]
fn a_new_generated_line_gets_the_new_value() {
    let chart = |password: &str| vec![secret("file", json!({"f": format!("a: 1\nkey: {password}\n")}))];
    assert_eq!(wanted(chart, &[secret("file", json!({"f": "a: 1\n"}))], true), values(&chart("Fk3jQ9xPa1Lm")));
}

#[test]
fn items_of_a_list_are_found_wherever_they_have_moved() {
    let pod = |token: &str, more: bool| {
        let (mut env, mut args) =
            (vec![json!({"name": "T", "value": format!("{token}!")})], vec![format!("--id={token}")]);
        if more {
            env.insert(0, json!({"name": "A", "value": "a"}));
            args.insert(0, "--verbose".into());
        }
        vec![object("Pod", "p", json!({"spec": {"env": env, "args": args}}))]
    };
    assert_eq!(wanted(|it| pod(it, true), &pod(OLD, false), true), values(&pod(OLD, true)));
}

#[test]
fn a_checksum_on_pods_changes_only_with_the_inputs() {
    let chart = |sum: &str| {
        vec![object("Deployment", "d", json!({"spec": {"template": {"metadata": {"annotations": {"sum": sum}}}}}))]
    };
    assert_eq!(wanted(chart, &chart(OLD), false), values(&chart(OLD)));
    assert_eq!(wanted(chart, &chart(OLD), true), values(&chart("Fk3jQ9xPa1Lm")));
}

#[test]
fn a_generated_name_stays_with_its_references_but_a_job_s_does_not() {
    let chart = |id: &str| {
        let name = format!("db-{}", id.to_lowercase());
        vec![secret(&name, json!({"p": format!("{id}{id}")})), object("Pod", "p", json!({"spec": {"secret": name}}))]
    };
    assert_eq!(wanted(chart, &chart(OLD), true), values(&chart(OLD)));
    let job = |id: &str| vec![object("Job", &format!("run-{id}"), json!({}))];
    assert_eq!(wanted(job, &job(OLD), true), values(&job("Fk3jQ9xPa1Lm")));
}

#[test]
fn another_order_is_not_a_generated_value() {
    let chart =
        |a: &str, b: &str| [object("ConfigMap", "c", json!({"data": {"k": format!("{a},{b}")}, "list": [a, b]}))];
    assert!(variations(&chart("x", "y"), &chart("y", "x")).is_empty());
}

#[test]
fn the_steady_digest_follows_git_and_not_chance() {
    let digest = |host, a: &str, b: &str| {
        let first = database(host)(a);
        steady_digest(&first, &variations(&first, &database(host)(b)), |_| true)
    };
    assert_eq!(digest("a", "Fk3jQ9xP", "z7TtW2cV"), digest("a", "m1Lp0Aqq", "Yh8bVc2W"));
    assert_ne!(digest("a", "Fk3jQ9xP", "z7TtW2cV"), digest("b", "Fk3jQ9xP", "z7TtW2cV"));
}

proptest! {
    #![proptest_config(crate::base::seeded())]

    #[test]
    fn a_whole_generated_value_never_changes(a in "[ -~é]{10,24}", b in "[ -~é]{10,24}", old in "[ -~é\n]{1,30}") {
        let (mut first, live) = (vec![secret("s", json!({"p": a}))], secret("s", json!({"p": old})));
        let found = variations(&first, &[secret("s", json!({"p": b}))]);
        let all = BTreeMap::from([(live.key().clone(), live.clone())]);
        keep(&mut first, &found, &Cluster { live: &all, is_tracked: &|_| true, inputs_changed: true });
        prop_assert_eq!(first[0].value(), live.value());
    }

    #[test]
    fn no_text_makes_filling_panic(a in "[ab:= \né@\"]{0,16}", b in "[ab:= \né@\"]{0,16}", live in "[ab:= \né@\"]{0,16}") {
        if let Some((filled, _)) = text::fill(&a, &a, &live) {
            prop_assert_eq!(filled, a.clone());
        }
        text::fill(&a, &b, &live);
    }
}
