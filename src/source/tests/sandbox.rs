//! What renderers can reach. These need a kernel with Landlock, and for TCP Linux 6.7.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::server::GitServer;
use super::{Lab, assert_says, names};
use crate::settings::Settings;
use crate::source::{Landlock, Request};

/// A repository with the ConfigMap `plain`, and beside it a file that holds the word `canary`.
fn lab_with_canary() -> (Lab, PathBuf) {
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "plain")]);
    let canary = lab.folder.path().join("canary");
    fs::write(&canary, "canary").unwrap();
    (lab, canary)
}

/// The objects' names, or the error.
async fn outcome(lab: &Lab, source: Value, config: &[(&str, &str)]) -> String {
    let request = Request { settings: Arc::new(Settings::of(config)), ..lab.request(source) };
    lab.sources.render(&request).await.map_or_else(|error| error.to_string(), |rendered| names(&rendered).join(","))
}

/// Renders with a plugin that names a ConfigMap by what `script` prints, and has `more` in its spec.
async fn run_plugin(lab: &Lab, script: &str, more: Value) -> String {
    let print = format!(r"name=$({script}); printf 'apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: %s}}' $name");
    let mut spec = json!({"generate": {"command": ["sh", "-ec", print]}});
    json_patch::merge(&mut spec, &more);
    outcome(lab, json!({"plugin": {"name": "it"}}), &[("plugin.it", &spec.to_string())]).await
}

/// Installs a script in a folder that is not on `PATH`.
fn install(lab: &Lab, script: &str) -> String {
    let path = lab.folder.path().join("installed");
    fs::write(&path, format!("#!/bin/bash -e\n{script}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path.display().to_string()
}

fn write_chart(lab: &Lab, folder: &str) {
    lab.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: web, version: 1.0.0}");
    lab.write(&format!("{folder}/values.yaml"), "size: 1");
    lab.commit(&[(&format!("{folder}/templates/a.yaml"), "charted")]);
}

#[tokio::test]
async fn a_plugin_reaches_nothing_of_skiffs() {
    let (lab, canary) = lab_with_canary();
    let (canary, cache) = (canary.display(), lab.cache());
    for script in [
        format!("cat {canary}"),
        format!("ln -s {canary} link; cat link"),
        format!("echo changed >{canary}"),
        format!("ls {}", cache.display()),
        format!("ls {}/scratch", cache.display()),
        format!("cat /proc/{}/environ >/dev/null", std::process::id()),
    ] {
        assert_says(&run_plugin(&lab, &script, json!({})).await, "Permission denied");
    }
}

#[tokio::test]
async fn a_plugin_has_its_workspace_and_the_systems_programs() {
    let (lab, _) = lab_with_canary();
    let script = "head -c 1 /dev/urandom >/dev/null; git init -q $HOME/git; own=$(mktemp); cp /bin/sh $own; \
                  chmod +x $own; mv $own sh; ./sh -c 'echo ran'";
    assert_eq!(run_plugin(&lab, script, json!({})).await, "ran");
}

#[tokio::test]
async fn a_plugins_spec_can_open_more() {
    let (lab, canary) = lab_with_canary();
    let (read, write) = (format!("cat {}", canary.display()), format!("echo changed >{}", canary.display()));
    assert_eq!(run_plugin(&lab, &read, json!({"readPaths": [canary, "/not/mounted"]})).await, "canary");
    assert_says(&run_plugin(&lab, &write, json!({"readPaths": [canary]})).await, "Permission denied");
    assert_says(&run_plugin(&lab, &read, json!({"readPaths": ["canary"]})).await, "must be absolute");
    assert_eq!(run_plugin(&lab, &read, json!({"unconfined": true})).await, "canary");
}

#[tokio::test]
async fn init_and_discovery_are_confined_too() {
    let (lab, canary) = lab_with_canary();
    let command = json!([install(&lab, &format!("cat {}", canary.display()))]);
    assert_says(&run_plugin(&lab, "echo made", json!({"init": {"command": command}})).await, "canary: Permission");
    let mut spec = json!({"discover": {"find": {"command": command}}});
    assert_says(&run_plugin(&lab, "echo made", spec.clone()).await, "does not match");
    spec["readPaths"] = json!([canary]);
    assert_eq!(run_plugin(&lab, "echo made", spec).await, "made");
}

#[tokio::test]
async fn without_landlock_a_plugin_must_be_unconfined_and_helm_still_runs() {
    let (mut lab, _) = lab_with_canary();
    lab.sources.tools.landlock = Landlock::Missing;
    assert_says(&run_plugin(&lab, "echo made", json!({})).await, "`unconfined: true`");
    let discovered = json!({"discover": {"find": {"command": ["ls"]}}});
    assert_says(&run_plugin(&lab, "echo made", discovered).await, "discover: this system has no Landlock");
    assert_eq!(run_plugin(&lab, "echo made", json!({"unconfined": true})).await, "made");
    write_chart(&lab, "app");
    assert_eq!(outcome(&lab, json!({"helm": {"releaseName": "web"}}), &[]).await, "charted");
}

#[tokio::test]
async fn kustomize_and_its_helm_get_neither_other_files_nor_tcp() {
    let (lab, canary) = lab_with_canary();
    lab.write("app/kustomization.yaml", "helmCharts: [{name: web, releaseName: web}]");
    write_chart(&lab, "app/charts/web");
    assert_eq!(outcome(&lab, json!({}), &[("kustomize.buildOptions", "--enable-helm")]).await, "charted");

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for (script, wanted) in [
        (format!("cat {}", canary.display()), "canary: Permission denied"),
        (format!("echo >/dev/tcp/127.0.0.1/{port}"), "connect: Permission denied"),
    ] {
        let program = install(&lab, &script);
        let source = json!({"kustomize": {"version": "own"}});
        assert_says(&outcome(&lab, source, &[("kustomize.path.own", &program)]).await, wanted);
        let options = format!("--enable-helm --helm-command {program}");
        assert_says(&outcome(&lab, json!({}), &[("kustomize.buildOptions", &options)]).await, wanted);
    }
}

#[tokio::test]
async fn helm_can_fetch_what_a_values_schema_refers_to() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/size.json", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
            _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n{\"type\": \"integer\"}");
        }
    });
    let lab = Lab::new();
    lab.write("app/values.schema.json", &json!({"properties": {"size": {"$ref": url}}}).to_string());
    write_chart(&lab, "app");
    assert_eq!(outcome(&lab, json!({"helm": {"releaseName": "web"}}), &[]).await, "charted");
}

#[tokio::test]
async fn a_remote_base_has_no_way_to_name_a_program() {
    let chart = |fields: Value| json!({"helmCharts": [fields]});
    let generator = |config: Value| json!({"generators": [config.to_string()]});
    let function = json!({"name": "f", "annotations": {"config.kubernetes.io/function": "exec: {path: /bin/true}"}});
    let builtin = json!({"apiVersion": "builtin", "kind": "HelmChartInflationGenerator", "metadata": {"name": "g"},
        "name": "web", "configHome": "."});
    for (kustomization, wanted) in [
        (chart(json!({"name": "web", "releaseName": "web"})), "charted"),
        (json!({"helmGlobals": {"configHome": "."}}), "could make Helm run programs"),
        (generator(builtin), "could make Helm run programs"),
        (json!({"helmChartInflationGenerator": [{"chartName": "web", "helmBin": "/bin/true"}]}), "is not supported"),
        (json!({"helmGlobals": {"helmCommand": "/bin/true"}}), "unknown field"),
        (chart(json!({"name": "web", "releaseName": "--post-renderer=/bin/true"})), "is not a valid name"),
        (generator(json!({"apiVersion": "a.example/v1", "kind": "F", "metadata": function})), "plugins disabled"),
    ] {
        let (lab, base) = (Lab::new(), Lab::new());
        base.write("base/kustomization.yaml", &kustomization.to_string());
        write_chart(&base, "base/charts/web");
        let server = GitServer::start(&base);
        lab.write("app/kustomization.yaml", &format!("resources: ['{}//base?ref=main']", server.url()));
        lab.commit(&[]);
        let options = [("kustomize.buildOptions", "--enable-helm --enable-alpha-plugins --enable-exec")];
        assert_says(&outcome(&lab, json!({}), &options).await, wanted);
    }
}
