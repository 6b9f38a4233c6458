//! `Sources` against real repositories, on disk and behind a server on loopback.

mod commits;
mod directory;
mod helm;
mod jsonnet;
mod kustomize;
mod masking;
mod merges;
mod packages;
mod plugin;
mod remote;
mod reuse;
mod revisions;
#[cfg(target_os = "linux")]
mod sandbox;
mod server;
mod sops;
mod ssh;
mod submodules;

use std::fs;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::{Value, json};
use skiff_harness::git_in;
use tempfile::TempDir;

use super::{AppFacts, Freshness, Rendered, Request, Sources};
use crate::api::Source;

/// A repository, and `Sources` with an empty cache.
struct Lab {
    folder: TempDir,
    sources: Sources,
}

impl Lab {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let lab = Self { sources: sources(folder.path().join("cache")), folder };
        fs::create_dir(lab.repo()).unwrap();
        lab.git(&["init", "-q", "-b", "main"]);
        lab
    }

    fn repo(&self) -> PathBuf {
        self.folder.path().join("repo")
    }

    fn cache(&self) -> PathBuf {
        self.folder.path().join("cache")
    }

    fn git(&self, arguments: &[&str]) -> String {
        let output = git_in(&self.repo()).args(arguments).output().unwrap();
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn place(&self, path: &str) -> PathBuf {
        let path = self.repo().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn write(&self, path: &str, text: &str) {
        fs::write(self.place(path), text).unwrap();
    }

    fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(target, self.place(path)).unwrap();
    }

    /// Commits all that was written, and a ConfigMap for each path and name.
    fn commit(&self, config_maps: &[(&str, &str)]) -> String {
        for (path, name) in config_maps {
            self.write(path, &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}).to_string());
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// The repository's folder `app`, with these fields changed.
    fn source(&self, fields: Value) -> Source {
        let mut source = json!({"repoURL": format!("file://{}", self.repo().display()), "path": "app"});
        json_patch::merge(&mut source, &fields);
        serde_json::from_value(source).unwrap()
    }

    fn request(&self, fields: Value) -> Request {
        let app = AppFacts { instance: "web".into(), ..AppFacts::default() };
        Request::new(app, vec![self.source(fields)], &Default::default(), Freshness::Requested(Instant::now()))
    }

    /// As `request`, for the app of this name.
    fn request_of(&self, app: &str, fields: Value) -> Request {
        let mut request = self.request(fields);
        request.app.instance = app.into();
        request
    }

    async fn render(&self, fields: Value) -> Rendered {
        self.sources.render(&self.request(fields)).await.unwrap()
    }

    async fn error(&self, fields: Value) -> String {
        self.sources.render(&self.request(fields)).await.unwrap_err().to_string()
    }
}

/// Helm and Kustomize are the harness's. Jsonnet runs in this process, since a test's executable is no worker.
fn sources(cache: PathBuf) -> Sources {
    let mut sources = Sources::new(cache);
    sources.tools.locate =
        |name| if matches!(name, "helm" | "kustomize") { skiff_harness::program(name) } else { name.into() };
    sources.tools.jsonnet = |program, _, _| Ok(crate::script::jsonnet::evaluate(program));
    sources
}

fn names(rendered: &Rendered) -> Vec<&str> {
    rendered.objects.iter().map(|object| object.key().name()).collect()
}

#[track_caller]
fn assert_says(message: &str, wanted: &str) {
    assert!(message.contains(wanted), "`{wanted}` is not in: {message}");
}

#[test]
fn rendering_can_move_between_threads() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let lab = Lab::new();
    lab.commit(&[("app/a.yaml", "a")]);
    let rendered = runtime.block_on(runtime.spawn(async move { lab.render(json!({})).await })).unwrap();
    assert_eq!(names(&rendered), ["a"]);
}
