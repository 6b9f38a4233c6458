//! What a policy lets someone see and do in the dashboard.

use serde_json::json;
use skiff_harness::manifests::{Manifest, deployment, object};

use crate::dashboard_api::Visitor;
use crate::support::argo::Argo;
use crate::support::{deploy, scenario};

#[test]
fn each_request_needs_its_own_right_and_a_hidden_app_looks_missing() {
    let s = scenario();
    deploy(&s, &[deployment("web")], json!({}));
    let line = |action: &str| format!("p, ME, applications, {action}, default/{}, allow", s.name);
    let visitor = |suffix: &str, lines: &[&str]| {
        let token = Argo::account(&s, suffix, lines).token;
        Visitor::stranger(&s).with("authorization", &format!("Bearer {token}"))
    };
    let path = format!("/api/apps/{}/{}", s.home, s.name);
    let post = |who: &Visitor, what: &str| {
        let body = if matches!(what, "sync" | "approve") { json!({"shown": []}) } else { json!({}) };
        who.post(&format!("{path}/{what}"), body).code
    };

    let viewer = visitor("viewer", &[&line("get")]);
    s.eventually("the viewer sees the app", || viewer.get(&path).code == 200);
    let may = json!({"refresh": true, "sync": false, "logs": false, "restart": false});
    assert_eq!(viewer.get(&path).json(200)["summary"]["may"], may);
    for what in ["sync", "terminate", "resume", "approve", "restart"] {
        assert_eq!(post(&viewer, what), 403, "{what}");
    }
    assert_eq!(viewer.get(&format!("{path}/logs?kind=Pod&namespace=a&name=b")).code, 403);
    assert_eq!(post(&viewer, "refresh"), 204);

    let operator = visitor("operator", &[&line("get"), &line("action/apps/Deployment/restart")]);
    s.eventually("the operator sees the app", || operator.get(&path).code == 200);
    assert_eq!([post(&operator, "sync"), post(&operator, "restart")], [403, 200]);

    let nobody = visitor("nobody", &[]);
    assert_eq!([nobody.get(&path).code, post(&nobody, "refresh")], [404, 404]);
    assert_eq!(nobody.get("/api/session").json(200)["restricted"], true);
}

#[test]
fn the_api_shows_no_hidden_child_through_its_parent() {
    let s = scenario();
    let name = format!("{}-child", s.name);
    let child = object("argoproj.io/v1alpha1", "Application", &name).spec(s.application()["spec"].take());
    let child = child.merge(json!({"metadata": {"namespace": s.home}, "spec": {"project": "absent"}}));
    s.commit(&[child]);
    s.create(json!({}));
    assert_eq!(s.sync(), "Succeeded");
    s.refresh();
    let line = format!("p, ME, applications, get, default/{}, allow", s.name);
    let (admin, viewer) = (Argo::admin(&s), Argo::account(&s, "viewer", &[&line]));
    let app = format!("/api/v1/applications/{}", s.name);
    admin.get(&format!("/api/v1/applications/{name}"));
    for part in ["resource-tree", "managed-resources", "manifests", "manifests?revision=main"] {
        let shows = |who: &Argo| who.get(&format!("{app}/{part}")).to_string().contains(&name);
        assert!(shows(&admin) && !shows(&viewer), "{part}");
    }
    let whole = format!("{app}/resource?group=argoproj.io&kind=Application&namespace={}&resourceName={name}", s.home);
    assert_eq!([&admin, &viewer].map(|who| who.send("GET", &whole, None).0), [200, 400]);
}
