//! Sources that need a server of their own, a login, a key or a process to contain them.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use skiff_harness::manifests::{Manifest, object, repository_secret};
use skiff_harness::{ChartRepository, GitAccess, GitServer, IN_CLUSTER, Registry, Repo, Scenario, program};

use crate::support::{SKIFF, alone, assert_hides, assert_says, live_version, settings};

/// The chart `web`, whose ConfigMap `settings` shows the chart's version and the value `color`.
fn web_chart() -> Repo {
    let chart = Repo::init().unwrap();
    let template = settings("{{ .Chart.Version }}").data("color", "{{ .Values.color }}");
    chart.write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 0.0.0\n");
    chart.write("web/values.yaml", "color: red\n").write("web/templates/settings.yaml", template.to_string());
    chart
}

fn sops_fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/source/render/sops/fixtures").join(name))
        .unwrap()
}

/// Runs `skiff render` on the folder `app` of `checkout`.
fn render(checkout: &Path) -> Output {
    let home = tempfile::tempdir().unwrap();
    let app = object("argoproj.io/v1alpha1", "Application", "web").spec(json!({
        "project": "default",
        "source": {"repoURL": format!("file://{}", checkout.display()), "path": "app"},
        "destination": {"server": IN_CLUSTER, "namespace": "web"},
    }));
    fs::write(home.path().join("app.yaml"), app.to_string()).unwrap();
    let mut skiff = Command::new(SKIFF);
    skiff.args(["render", "--file", "app.yaml", "--repo"]).arg(checkout).current_dir(home.path());
    skiff.env_clear().env("HOME", home.path()).env("PATH", program("helm").parent().unwrap());
    skiff.output().unwrap()
}

#[track_caller]
fn render_error(checkout: &Path) -> String {
    let Output { status, stdout, stderr } = render(checkout);
    let message = String::from_utf8(stderr).unwrap();
    assert_eq!(status.code(), Some(1), "{message}");
    assert_eq!(String::from_utf8_lossy(&stdout), "");
    message
}

#[track_caller]
fn wait_version(s: &Scenario, version: &str) {
    s.eventually(&format!("version {version} is deployed"), || live_version(s) == version);
}

#[test]
fn a_chart_in_a_registry_follows_its_version_range() {
    let (registry, chart) = (Registry::start().unwrap(), web_chart());
    let publish = |version: &str| registry.publish(&chart.path().join("web"), version);
    publish("1.9.0");
    publish("2.0.0");
    let s = alone();
    let url = registry.location();
    let access = json!({"url": url, "type": "helm", "enableOCI": "true", "insecureOCIForceHttp": "true"});
    s.declare(&repository_secret(&s.name, access));
    s.create_automated(json!({"source": {"repoURL": url, "path": null, "chart": "web", "targetRevision": "1.x"}}));
    s.wait_deployed("1.9.0");
    assert_eq!(live_version(&s), "1.9.0");

    publish("1.10.0");
    s.refresh();
    s.wait_deployed("1.10.0");
    assert_eq!(live_version(&s), "1.10.0");
}

#[test]
fn a_chart_at_an_oci_url_is_deployed_by_tag_and_can_be_pinned_to_its_digest() {
    let (registry, chart) = (Registry::start().unwrap(), web_chart());
    for version in ["1.0.0", "2.0.0"] {
        registry.publish(&chart.path().join("web"), version);
    }
    let s = alone();
    let url = format!("oci://{}/web", registry.location());
    s.declare(&repository_secret(&s.name, json!({"url": url, "type": "oci", "insecureOCIForceHttp": "true"})));
    s.create_automated(json!({"source": {"repoURL": url, "path": ".", "targetRevision": "1.0.0"}}));
    wait_version(&s, "1.0.0");
    let digest = s.eventually("the revision is a digest", || {
        s.status()["sync"]["revision"].as_str().filter(|revision| revision.starts_with("sha256:")).map(str::to_owned)
    });
    s.wait_deployed(&digest);

    for (target, version) in [("2.0.0", "2.0.0"), (digest.as_str(), "1.0.0")] {
        s.edit(json!({"spec": {"source": {"targetRevision": target}}}));
        wait_version(&s, version);
    }
}

#[test]
fn a_private_authority_is_trusted_as_soon_as_it_is_in_the_config_map() {
    let s = alone();
    let revision = s.commit(&[settings("trusted")]);
    let server = GitServer::start(&s.repo, GitAccess { password: None, tls: true });
    s.create_automated(json!({"source": {"repoURL": server.url()}}));
    assert_says(&s.wait_condition("ComparisonError"), &[&server.url(), "certificate of 127.0.0.1"]);
    assert_eq!(server.request_count(), 0);

    s.declare(&object("v1", "ConfigMap", "argocd-tls-certs-cm").data("127.0.0.1", server.authority_pem()));
    s.wait_deployed(&revision);
    assert_eq!(live_version(&s), "trusted");
}

#[test]
fn a_wrapper_chart_gets_its_dependency_from_a_chart_repository() {
    let (charts, chart) = (ChartRepository::start().unwrap(), web_chart());
    for version in ["1.0.0", "1.2.0", "2.0.0"] {
        charts.publish(&chart.path().join("web"), version);
    }
    let dependency = json!({"name": "web", "version": "1.x", "repository": charts.url()});
    let wrapper = json!({"apiVersion": "v2", "name": "wrapper", "version": "1.0.0", "dependencies": [dependency]});
    let repo = Repo::init().unwrap();
    repo.write("app/Chart.yaml", wrapper.to_string()).write("app/values.yaml", "web: {color: blue}\n").commit();

    let Output { status, stdout, stderr } = render(repo.path());
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    assert_says(&String::from_utf8(stdout).unwrap(), &["name: settings", "1.2.0", "color: blue"]);
    assert_eq!(repo.git(&["status", "--porcelain"]), "", "the checkout is only read");
}

#[test]
fn a_remote_base_is_fetched_with_the_repositorys_password() {
    let s = alone();
    let password = "right-walnut";
    let server = GitServer::start(&s.repo, GitAccess { password: Some(password), tls: false });
    s.repo.write("base/kustomization.yaml", "resources: [all.yaml]\n");
    s.repo.write_manifests("base/all.yaml", &[settings("remote")]).commit();
    s.repo.tag("v1");
    // Only the tag has the base, so it must come from the server.
    let kustomization = json!({"resources": [format!("{}//base?ref=v1", server.url())]});
    let revision = s.repo.remove("base").write("app/kustomization.yaml", kustomization.to_string()).commit();
    let login = json!({"url": server.url(), "username": GitServer::USER, "password": password});
    s.declare(&repository_secret(&s.name, login));
    s.create_automated(json!({"source": {"repoURL": server.url()}}));
    s.wait_deployed(&revision);
    assert_eq!(live_version(&s), "remote");

    let shown = json!([s.status(), s.events(), s.controller.log()]).to_string();
    assert_hides(&shown, password);
    assert_hides(&shown, &format!("{}:{password}", GitServer::USER));
}

#[test]
fn a_ksops_generator_is_decrypted_once_the_key_is_in_its_secret() {
    let s = alone();
    let from = json!({"metadata": {"name": "login"}, "files": ["note.txt"], "envs": ["variables.env"]});
    let generator = object("viaduct.ai/v1", "ksops", "secrets").merge(json!({"secretFrom": [from]}));
    for name in ["note.txt", "variables.env"] {
        s.repo.write(&format!("app/{name}"), sops_fixture(name));
    }
    s.repo.write("app/kustomization.yaml", "generators: [secrets.yaml]\n");
    let revision = s.repo.write_manifests("app/secrets.yaml", &[generator]).commit();
    s.create_automated(json!({}));
    assert_says(&s.wait_condition("ComparisonError"), &["sops-age"]);
    assert!(!s.exists("Secret", "login"));

    let key = sops_fixture("throwaway-key.txt");
    s.declare(&object("v1", "Secret", "sops-age").merge(json!({"stringData": {"keys.txt": key}})));
    s.wait_deployed(&revision);
    let encoded = |text: &str| Value::from(BASE64_STANDARD.encode(text));
    let wanted = json!({"note.txt": encoded("hello\n"), "USER": encoded("me"), "QUOTED": encoded("a b")});
    assert_eq!(s.get("Secret", "login")["data"], wanted);

    let shown = json!([s.status(), s.events(), s.controller.log()]).to_string();
    assert_hides(&shown, "hello\n");
    assert_hides(&shown, key.lines().find(|line| line.starts_with("AGE-SECRET-KEY-1")).unwrap());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux enforces the memory limit")]
fn jsonnet_that_eats_memory_is_stopped_and_told_the_limit() {
    // It asks for 512 MiB, so a limit that does not work fails the test and spares the machine.
    let code = "local grow(text, times) = if times == 0 then text else grow(std.join('', [text, text]), times - 1);
        {size: std.length(grow('x', 29))}";
    let repo = Repo::init().unwrap();
    repo.write("app/main.jsonnet", code);
    assert_says(&render_error(repo.path()), &["app/main.jsonnet", "it was stopped", "96 MiB of memory"]);
}

#[test]
fn jsonnet_cannot_import_a_file_beside_the_repository() {
    let around = Repo::init().unwrap();
    around.write("outside.libsonnet", settings("outside").to_string());
    let absolute = around.path().join("outside.libsonnet");
    for (path, reason) in [
        ("../../outside.libsonnet", "the path leads outside the repository"),
        (absolute.to_str().unwrap(), "imports must stay inside the repository"),
    ] {
        around.write("checkout/app/main.jsonnet", format!("import '{path}'"));
        assert_says(&render_error(&around.path().join("checkout")), &["app/main.jsonnet", path, reason]);
    }
}
