//! An app whose pods crash or cannot start is broken, though its workload only says Progressing.

use serde_json::json;
use skiff_harness::manifests::{Manifest, deployment};

use crate::support::{assert_says, attention, deploy_automated, push, scenario};

#[test]
fn a_pod_that_starts_to_crash_or_cannot_pull_breaks_its_app_until_it_is_mended() {
    let s = scenario();
    deploy_automated(&s, &[deployment("web")]);
    let container = json!({
        "name": "main", "image": "ok", "imageID": "", "ready": false, "restartCount": 9,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
    });
    let status = json!({"conditions": [{"type": "Ready", "status": "False"}], "containerStatuses": [container]});
    let pod = s.api.list("Pod", &s.name).remove(0);
    s.patch("Pod", &format!("{}/status", pod["metadata"]["name"].as_str().unwrap()), json!({"status": status}));
    assert_says(&s.wait_condition("PodWarning"), &["Deployment", "keeps crashing", "OOMKilled"]);
    assert_eq!((attention(&s), &s.status()["health"]["status"]), ("Broken".into(), &json!("Progressing")));

    push(&s, &[deployment("web").image("unpullable")]);
    s.eventually("the new fault is named", || s.condition("PodWarning").is_some_and(|it| it.contains("cannot pull")));

    push(&s, &[deployment("web").image("mended")]);
    s.eventually("it is fine again", || attention(&s) == "Fine");
}
