use serde_json::json;

use super::*;
use crate::manifest::sample::{object, patched};

const HEAD: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n";

fn masked(file: &str, text: &str) -> String {
    let mut secrets = Secrets::default();
    secrets.search_text(file);
    secrets.masker().text(text).replace(mask::MASK, "#")
}

#[test]
fn a_secret_is_found_wherever_it_is_written_even_if_the_file_is_broken() {
    let patch = |patch: String| json!({"patches": [{"patch": patch}]}).to_string();
    for file in [
        format!("{HEAD}stringdata:\n  a: hush\n"),
        format!("{HEAD}data:\n  a: aHVzaA==\n"),
        format!("{HEAD}stringData:\n  a: |\n    level: loud\n    db_password: hush\n"),
        format!("{HEAD}data:\n  a: hush\n b: c: d\n"),
        r#"{"kind": "Secret", "data": {"a": "hush""#.into(),
        "secretGenerator: [{name: db, literals: [a=hush]}]".into(),
        patch(format!("{HEAD}stringData:\n  a: hush\n b: c: d")),
        patch(r#"[{"op": "add", "path": "/data/a", "value": "hush"}]"#.into()),
        "db: {rootPassword: hush, level: loud}".into(),
        "level: loud\nAPI_TOKEN: 'hush' # old\na: b: c".into(),
        "parameters: [{name: db.password, value: hush}, {name: level, value: loud}]".into(),
        "env:\n- name: DB_PASS\n  value: hush\n- name: LEVEL\n  value: loud\na: b: c".into(),
        "url: postgres://me:h%75sh@db/loud".into(),
        "repoURL: me:hush@host".into(),
    ] {
        assert_eq!(masked(&file, "loud hush"), "loud #", "{file}");
    }
}

#[test]
fn the_names_of_secrets_and_keys_are_no_secrets() {
    let file = "{existingSecret: login2024, tls: {secret: s3-tls}, passwordKey: db-password, key: dedicated, \
                target: {kind: Secret, name: shop}, clientSecret: c1i3nt5ecret}";
    let names = "login2024 s3-tls db-password dedicated shop";
    assert_eq!(masked(file, &format!("{names} c1i3nt5ecret")), format!("{names} #"));
}

#[test]
fn a_patch_of_a_config_map_is_no_secret() {
    let patch = json!({"target": {"kind": "ConfigMap"}, "patch": "[{op: add, path: /data/level, value: loud}]"});
    assert_eq!(masked(&json!({"patches": [patch]}).to_string(), "loud"), "loud");
}

#[test]
fn only_what_the_objects_do_not_hold_is_kept_beside_them() {
    let secret = patched(&object("Secret", "db", &[]), json!({"data": {"a": "aHVzaA=="}}));
    let mut secrets = Secrets::default();
    ["hush", "true", "other value"].into_iter().for_each(|value| secrets.add(value));
    assert_eq!(Vec::from_iter(secrets.beyond(&[secret]).0), ["other value"]);
}
