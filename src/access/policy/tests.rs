use serde_json::json;

use super::*;

fn policy(data: &[(&str, &str)]) -> Policy {
    Policy::parse(&data.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect())
}

fn user(subject: &str, groups: &[&str]) -> Identity {
    Identity { subject: subject.into(), groups: groups.iter().map(|it| it.to_string()).collect(), is_local: false }
}

fn app<'a>(action: &'a str, object: &'a str) -> Request<'a> {
    Request { resource: Resource::Applications, action, object, project: None }
}

fn rights(policy: &Policy, who: &Identity) -> [bool; 2] {
    ["get", "sync"].map(|action| policy.allows(who, app(action, "lab/web")))
}

#[test]
fn roles_nest_across_keys_even_in_a_circle_and_fields_may_be_quoted() {
    let policy = policy(&[
        ("policy.csv", "# viewers\n\np, role:a, applications, get, lab/*, allow\ng, role:a, role:b"),
        ("policy.x.csv", "g, role:b, role:a\ng, \"cn=x,\"\"y\", role:b\ng, bob, role:admin"),
    ]);
    assert_eq!(rights(&policy, &user("ann", &["cn=x,\"y"])), [true, false]);
    assert!(!policy.allows(&user("role:a", &[]), app("get", "other/web")));
    assert_eq!([rights(&policy, &user("bob", &[])), rights(&policy, &user("ann", &[]))], [[true; 2], [false; 2]]);
}

#[test]
fn a_deny_binds_only_its_own_subject_and_a_group_needs_a_role() {
    let lines = "g, ann, role:admin\np, ann, *, *, *, deny\ng, guests, role:readonly\np, loose, *, *, *, allow";
    let plain = policy(&[("policy.csv", lines)]);
    assert_eq!(rights(&plain, &user("ann", &["loose"])), [false, false]);
    assert_eq!(rights(&plain, &user("ann", &["guests"])), [true, false]);
    let open = policy(&[("policy.csv", lines), ("policy.default", "role:readonly")]);
    assert_eq!([rights(&open, &user("ann", &[])), rights(&open, &Identity::default())], [[true, false]; 2]);
}

#[test]
fn a_broken_policy_leaves_only_the_local_admin() {
    for line in ["p, a, b, c, d", "p, a, b, c, d, Deny", "g, a", "g, \"a, b", "g, a\"b, c", "x, a, b"] {
        let policy = policy(&[("policy.csv", line), ("policy.default", "role:admin")]);
        assert!(policy.problem().unwrap().contains("line 1 of policy.csv"), "{line}");
        assert_eq!(rights(&policy, &user("admin", &[])), [false; 2]);
        assert_eq!(rights(&policy, &Identity { is_local: true, ..user("admin", &[]) }), [true; 2]);
    }
}

#[test]
fn a_malformed_regular_expression_never_widens_rights() {
    let lines = "p, a, applications, get|sync, ^lab/, allow\np, a, applications, sync, (, deny\np, b, .*, .*, (, allow";
    let policy = policy(&[("policy.csv", lines), ("policy.matchMode", "regex")]);
    assert_eq!([rights(&policy, &user("a", &[])), rights(&policy, &user("b", &[]))], [[true, false], [false; 2]]);
}

#[test]
fn scopes_are_a_list() {
    assert_eq!(policy(&[]).scopes(), ["groups"]);
    assert_eq!(policy(&[("scopes", "[cognito:groups, email]")]).scopes(), ["cognito:groups", "email"]);
    assert!(policy(&[("scopes", "a: b")]).problem().is_some());
}

#[test]
fn a_project_s_role_counts_only_there_and_only_for_itself() {
    let lines = ["p, proj:lab:dev, applications, sync, */*, allow", "g, devs, role:admin"];
    let spec = json!({"roles": [{"name": "dev", "groups": ["devs"], "policies": lines}]});
    let project = AppProject::new("lab", serde_json::from_value(spec).unwrap());
    let (policy, within) = (Policy::default(), |action| Request { project: Some(&project), ..app(action, "lab/web") });
    for who in [user("ann", &["devs"]), user("proj:lab:dev", &[])] {
        assert!(policy.allows(&who, within("sync")) && !policy.allows(&who, within("get")));
        assert!(policy.allows(&who, Request { resource: Resource::Projects, object: "lab", ..within("get") }));
        assert!(!policy.allows(&who, app("sync", "other/web")));
    }
    assert!(!policy.allows(&user("proj:other:dev", &[]), within("sync")));
}
